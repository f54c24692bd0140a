from tests.cli.watching import terminal

QUESTION = "[s]kip: "


def test_requests_are_listed_with_their_command_and_answered_by_kind(acpmux, client, logged):
    client.new("lead", "sh echo ran\nask\nask")
    request = logged("lead", "permission_request").msg.permission_id
    listing = acpmux("pending").stdout
    assert "$ echo ran\n" in listing
    assert f"acpmux session allow lead {request}" in listing
    assert "acpmux pending" in acpmux("session", "allow", "lead", "no-such-id", code=1).stderr
    assert acpmux.json("session", "allow", "lead", request)["optionId"] == "allow-once"
    logged("lead", "permission_request", nth=2)
    assert acpmux.json("session", "deny", "lead")["optionId"] == "reject-once"
    logged("lead", "permission_request", nth=3)
    assert acpmux.json("session", "allow", "lead", "--always")["optionId"] == "allow-always"
    assert client.wait("lead").text.strip() == "allowed"


def test_run_asks_a_grandchilds_request_at_the_terminal(acpmux, client):
    with terminal(acpmux, "run", "-n", "lead", "spawn a spawn b sh echo deep") as screen:
        question = screen.expect(QUESTION)
        assert "lead/a/b asks permission" in question
        assert "$ echo deep" in question
        screen.type("maybe\n")
        screen.expect(QUESTION)
        screen.type("y\n")
        assert screen.exit_code() == 0
    assert client.last("lead/a/b").text == "deep\n"


def test_what_was_typed_before_a_question_does_not_answer_it(acpmux, client):
    client.new("lead", "hang")
    with terminal(acpmux, "send", "lead", "echo thinking\nask") as screen:
        screen.expect("queued")
        screen.type("y\n")
        screen.expect("y\r\n")
        client.send("lead", "echo make way", interrupt=True)
        assert "thinking" in screen.expect(QUESTION)
        screen.type("n\n")
        screen.expect("denied")


def test_attach_asks_for_the_whole_tree_and_notices_an_answer_from_elsewhere(acpmux, client):
    client.new("lead")
    client.new("lane", parent="lead")
    with terminal(acpmux, "attach", "lead/lane") as screen:
        client.send("lead", "ask First\nask Second")
        assert "lead asks permission: First" in screen.expect(QUESTION)
        client.deny("lead")
        screen.expect("Answered elsewhere")
        assert "Second" in screen.expect(QUESTION)
        screen.type("s\n")
        screen.expect("Left open")
        screen.type("\x03")
        assert screen.exit_code() == 130
    assert [request.tool_call.title for request in client.pending()] == ["Second"]


def test_allowing_the_wrong_session_names_the_descendant_that_asks(acpmux, client, logged):
    client.new("lead")
    client.new("lane", "ask", parent="lead")
    logged("lead/lane", "permission_request")
    assert "but lead/lane has one" in acpmux("session", "allow", "lead", code=1).stderr
    assert len(client.pending()) == 1


def test_an_ephemeral_run_offers_no_way_to_answer_later(acpmux):
    said = acpmux("run", "--ephemeral", "ask", code=5).stderr
    assert "choose a --policy" in said
    assert "`acpmux" not in said
    with terminal(acpmux, "run", "--ephemeral", "ask") as screen:
        screen.expect("[n]o: ")
        screen.type("\x04")
        screen.expect("denied")
        assert screen.exit_code() == 0


def test_rules_come_from_options_and_from_answers_and_can_be_removed(acpmux, client, logged):
    rules = ["--allow", "echo *", "--deny", "touch *"]
    assert "'touch *' forbids it" in acpmux("run", *rules, "sh echo ran\nsh touch x").stdout
    acpmux("new", "-n", "lead", *rules, "sh true 1\nsh true 2")
    logged("lead", "permission_request")
    assert "--tree: allow 'true *'" in acpmux("pending").stdout
    assert "The tree now allows 'true *'" in acpmux("session", "allow", "lead", "--tree").stdout
    assert client.wait("lead", until_person=True).state == "done"
    assert acpmux.json("session", "rules", "lead", "--remove", "echo *")["allow"] == ["true *"]
    assert acpmux("session", "rules", "lead").stdout.split()[2:] == [
        "allow",
        "true",
        "*",
        "deny",
        "touch",
        "*",
    ]
    assert "is no rule" in acpmux("session", "rules", "lead", "--allow", "a; b", code=1).stderr


def test_an_option_is_picked_by_its_id_and_a_reason_reaches_the_agent(acpmux, client, logged):
    client.new("lead", "ask\nask")
    logged("lead", "permission_request")
    assert "--option allow-always" in acpmux("pending").stdout
    assert "reject-once" in acpmux("session", "deny", "lead", "--option", "allow-always", code=1).stderr
    assert acpmux.json("session", "allow", "lead", "--option", "allow-always")["optionId"] == "allow-always"
    logged("lead", "permission_request", nth=2)
    acpmux("session", "deny", "lead", "--reason", "Not that file.")
    assert "Not that file." in client.wait("lead").text


def test_the_terminal_takes_a_rule_an_option_or_a_reason(acpmux, client):
    with terminal(acpmux, "run", "-n", "lead", "sh true 1\nsh true 2\nask\nask") as screen:
        for keys in "t\n", "2\n", "w\n":
            screen.expect(QUESTION)
            screen.type(keys)
        screen.expect("tell the agent: ")
        screen.type("Not That\n")
        assert screen.exit_code() == 0
    decisions = [
        (each.msg.by, each.msg.option_id) for each in client.events("lead", kinds=["permission_decision"])
    ]
    assert decisions[1:] == [("rule", "allow-once"), ("person", "allow-always"), ("person", "reject-once")]
    assert "Not That" in client.last("lead").text
