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
