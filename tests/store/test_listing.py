"""The index of the sessions that a daemon must load."""

import pytest


@pytest.mark.virtual
def test_a_query_in_the_middle_of_a_change_does_not_drop_a_session_from_the_index(swarm):
    swarm.new("lead")
    swarm.advance(hours=1)
    store = swarm.world.daemon.engine.runtime.store
    state = store.find("lead")
    state.deadlines["retry"] = swarm.now + 1
    store.put_session(state)
    retry_at = state.deadlines.pop("retry")
    list(store.live())
    state.deadlines["retry"] = retry_at
    store.put_session(state, relisted=False)
    assert [each.name for each in store.live()] == ["lead"]
