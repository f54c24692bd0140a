"""The model, mode and effort of a session."""


def in_use(swarm, name="a"):
    summary = swarm.summary(name)
    return summary.model, summary.mode


def test_a_listing_shows_what_the_agent_uses_though_nothing_was_chosen(swarm):
    swarm.new("a")
    assert in_use(swarm) == ("small", "default")
    swarm.ask("a", "context 100 claude-haiku-4-5")
    assert in_use(swarm) == ("claude-haiku-4-5", "default")
    swarm.call("session/set_config_option", sessionId="a", configId="model", value="large")
    assert in_use(swarm) == ("large", "default")


def test_a_model_that_the_agent_changes_to_is_shown_and_outlasts_its_process(swarm):
    async def switch(turn):
        offered = [{"value": each, "name": each} for each in ("small", "large")]
        model = {
            "id": "model",
            "name": "Model",
            "type": "select",
            "currentValue": "large",
            "options": offered,
        }
        if turn.number == 1:
            turn.update("config_option_update", configOptions=[model])
        return turn.choices["model"]

    swarm.script({"a": switch})
    swarm.new("a", model="small")
    swarm.ask("a", "/model large")
    assert swarm.summary("a").model == "large"
    swarm.advance(24 * 3600)
    assert (swarm.info("a").pid, swarm.ask("a", "which?").text) == (None, "large")


def test_a_summary_has_the_time_that_its_turns_took(swarm):
    swarm.new("a")
    for _ in range(2):
        swarm.ask("a", "sleep 30")
        swarm.advance(100)
    assert 60_000 <= swarm.summary("a").worked_ms < 61_000
