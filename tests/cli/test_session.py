from tests.cli.watching import terminal


def test_the_turn_cap_is_read_set_turned_off_and_cleared(acpmux, client):
    client.new("lead")

    def turn_cap(*options):
        return acpmux("session", "turn-cap", "lead", *options).stdout

    assert turn_cap() == "no turn cap\n"
    assert acpmux("session", "coordinator", "lead", "--on").stdout == "coordinator; turn cap 20 min\n"
    assert turn_cap() == "turn cap 20 min (default)\n"
    assert turn_cap("--minutes", 10) == "turn cap 10 min (this session's)\n"
    assert acpmux.json("session", "turn-cap", "lead")["turnCapMs"] == 600_000
    assert turn_cap("--off") == "no turn cap (turned off for this session)\n"
    assert turn_cap("--clear") == "turn cap 20 min (default)\n"
    assert acpmux.json("session", "coordinator", "lead", "--off")["effectiveTurnCapMs"] is None


def test_a_trees_limits_are_read_and_set(acpmux, client):
    acpmux("new", "-n", "lead", "--capacity", 3, "--max-turns", 50, "--policy", "deny-all")

    def session(verb, *options):
        return acpmux("session", verb, "lead", *options).stdout

    assert session("capacity") == "capacity 3: 0 of 3 slots in use\n"
    assert session("capacity", 4) == "capacity 4: 0 of 4 slots in use\n"
    assert session("budget", "--tokens", 9000) == "budget 50 turns, 9,000 tokens; spent 0 turns\n"
    assert session("budget", "--clear") == "no budget; spent 0 turns\n"
    assert session("policy") == "deny-all\n"
    assert session("policy", "ask") == "ask\n"
    assert client.info("lead").policy == "ask"


def test_a_tree_is_cancelled_resumed_forked_and_removed(acpmux, client):
    client.new("lead")
    client.new("lane", "hang", parent="lead")
    acpmux("session", "cancel", "lead", "--tree")
    assert acpmux.json("wait", "lead", "--tree", code=1)["state"] == "paused"
    acpmux("session", "resume", "lead")
    assert not any(summary.paused for summary in client.sessions())
    client.wait("lead", tree=True)
    assert acpmux("session", "fork", "lead", "-n", "twin").stdout == "twin\n"
    assert "--tree" in acpmux("session", "rm", "lead", code=1).stderr
    acpmux("session", "rm", "lead", "--tree")
    assert [summary.name for summary in client.sessions()] == ["twin"]


def test_resume_says_what_it_left_paused(acpmux, client):
    client.new("lead")
    client.new("lane", parent="lead")
    client.cancel("lead/lane")
    done = acpmux("session", "resume", "lead")
    assert done.stdout == "lead was not paused\n"
    assert "Still paused: 1 descendant. Add --tree" in done.stderr


def test_the_way_out_of_a_used_up_budget_is_at_the_root_and_names_its_cost(acpmux, client):
    client.new("lead", max_turns=1)
    client.new("lane", parent="lead")
    client.ask("lead", "hello")
    client.send("lead/lane", "hello")
    advice = "`acpmux session resume lead`, which renews a spent budget"
    assert advice in acpmux("tree", "lead/lane").stdout
    done = acpmux("session", "resume", "lead/lane")
    assert done.stdout.startswith("lead/lane is paused again")
    assert advice in done.stderr
    assert "lead is still paused" in acpmux("session", "budget", "lead", "--max-turns", 9).stderr
    assert acpmux("session", "resume", "lead").stdout == "resumed lead\n"
    assert client.wait("lead", tree=True).state == "done"


def test_times_and_counts_take_units(acpmux, client):
    acpmux("new", "-n", "lead", "--max-turns", "500k", "--max-tokens", "1.5M")
    assert client.info("lead").tree.budget == {"turns": 500_000, "tokens": 1_500_000, "cost": None}
    assert acpmux.json("session", "turn-cap", "lead", "--minutes", "2h")["turnCapMs"] == 7_200_000
    assert acpmux.json("wait", "lead", "--timeout", "2d")["state"] == "done"
    client.send("lead", "hang")
    assert "within 0.06 s" in acpmux("send", "lead", "hi", "--timeout", "0.001m", code=3).stderr


def test_a_tree_is_shared_at_creation_or_later(acpmux):
    acpmux("new", "-n", "lead", "--shared")
    assert acpmux("session", "share", "lead").stdout == "shared\n"
    assert acpmux("session", "share", "lead", "--off").stdout == "not shared\n"
    reply = acpmux("run", "--policy", "approve-all", f"sh {acpmux.program} last lead").stdout
    assert "session share" in reply
    assert "exit 5" in reply


def test_cancel_names_the_descendants_that_go_on(acpmux, client):
    client.new("lead")
    client.new("busy", "hang", parent="lead")
    client.new("quiet", parent="lead")
    advice = "Still at work: lead/busy. Stop those too with `acpmux session cancel lead --tree`."
    assert advice in acpmux("session", "cancel", "lead").stderr
    assert acpmux("session", "cancel", "lead", "--tree").stderr == ""


def test_rm_asks_at_a_terminal_before_it_ends_work_or_drops_mail(acpmux, client):
    client.new("lead", "hang")
    client.send("lead", "later")
    client.new("quiet")
    with terminal(acpmux, "session", "rm", "lead") as screen:
        assert "ends the work of lead and drops" in screen.expect("Keep it: ")
        screen.type("\n")
        assert screen.exit_code() == 1
    assert len(client.sessions()) == 2
    for args in ["quiet"], ["lead", "--yes"]:
        with terminal(acpmux, "session", "rm", *args) as screen:
            assert screen.exit_code() == 0
    assert client.sessions() == []


def test_a_tree_that_lost_its_environment_takes_that_of_the_shell_that_resumes_it(acpmux, client):
    client.new("lead", policy="approve-all")
    acpmux("daemon", "stop")
    acpmux("send", "lead", "--from", "ci", "--no-wake", "note", env={"FLAVOUR": "plum"})
    acpmux("session", "resume", "lead", env={"FLAVOUR": "plum"})
    assert "plum" in acpmux("send", "lead", "sh echo $FLAVOUR", env={"FLAVOUR": "quince"}).stdout
