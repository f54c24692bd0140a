import json

from tests.cli.watching import terminal

ASKS = "call AskPerson " + json.dumps({"question": "Which\x1b[2J one?", "options": ["Postgres", "SQLite"]})


def test_with_no_terminal_a_run_ends_with_the_command_that_answers(acpmux, client):
    said = acpmux("run", "-n", "lead", f"spawn a {ASKS}", code=5).stderr
    (question,) = acpmux.json("pending")["questions"]
    command = f"acpmux answer lead/a {question['questionId']} TEXT"
    assert command in said.splitlines()[-1]
    assert acpmux.json("tree")["questions"] == [question]
    for shown in said, acpmux("pending").stdout, acpmux("tree").stdout:
        assert (command in shown, r"Which\x1b[2J one?" in shown, "\x1b" in shown) == (True, True, False)
    assert "2. SQLite" in said

    assert "Give TEXT" in acpmux("answer", "lead/a", question["questionId"], code=2).stderr
    assert "quotes" in acpmux("answer", "lead/a", "one", "two", "three", code=2).stderr
    assert acpmux.json("answer", "lead/a", question["questionId"], "2")["answer"] == "SQLite"
    acpmux("wait", "lead", "--tree")
    assert "My answer: SQLite" in client.last("lead/a").text
    log = acpmux("session", "tail", "lead/a").stdout
    assert ("asks you: Which" in log, "question answered: SQLite" in log) == (True, True)
    assert "no open question" in acpmux("answer", "lead/a", "again", code=1).stderr


def test_a_question_can_be_declined(acpmux, client):
    (remedy,) = json.loads(acpmux("run", "--json", "-n", "lead", ASKS, code=5).stdout)["remedies"]
    assert "acpmux answer lead" in remedy
    assert acpmux.json("answer", "lead", "--decline")["answer"] is None
    assert "Decide for yourself" in client.wait("lead").text


def test_run_asks_at_the_terminal_and_stays_for_the_work_that_follows(acpmux):
    with terminal(acpmux, "run", ASKS) as screen:
        assert "2. SQLite" in screen.expect("skips): ")
        screen.type("Use DuckDB\n")
        screen.expect("My answer: Use DuckDB")
        assert screen.exit_code() == 0


def test_a_skipped_question_stays_open(acpmux, client):
    with terminal(acpmux, "run", ASKS) as screen:
        screen.expect("skips): ")
        screen.type("\n")
        assert screen.exit_code() == 5
    assert len(client.questions()) == 1
