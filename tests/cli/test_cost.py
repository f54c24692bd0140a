"""What the commands show of cost, and its budget."""


def test_cost_is_shown_and_budgeted(acpmux, client):
    said = acpmux("run", "-n", "lead", "--max-cost", "$2", "context 50000\ncost 2.5\nhang", code=1).stderr
    assert "lead used 1 turn, 50,000 tokens, $2.50." in said
    assert "the tree has spent $2.50, and its budget is $2.00" in said
    assert acpmux("session", "budget", "lead", "--cost", "9.5").stdout.startswith(
        "budget $9.50; spent 1 turn"
    )
    client.resume("lead")
    client.new("silent", "echo hi", parent="lead")
    assert "$2.50 and some unknown cost" in acpmux("wait", "lead", "--tree").stderr
    for command in "ls", "tree":
        lead, silent = acpmux(command).stdout.splitlines()[-2:]
        assert ("$2.50" in lead, "unknown" in silent) == (True, True)
    assert "25% full: 50,000 of 200,000 tokens" in acpmux("session", "info", "lead").stdout
    assert "US dollars above 0" in acpmux("new", "--max-cost", "0", code=2).stderr


def test_a_fallback_is_checked_and_shown(acpmux):
    assert "nobody" in acpmux("new", "--fallback", "nobody", code=1).stderr
    acpmux("new", "-n", "lead", "--fallback", "codex/large")
    assert "codex/large" in acpmux("session", "info", "lead").stdout
