"""The slice of seeds that every test run checks."""

import pytest

from acpmux_actors.harness.simulation.coverage import FAULTS, FEATURES
from acpmux_actors.harness.simulation.sweep import SweepTally, sweep


@pytest.mark.timeout(400)
def test_every_promise_holds_while_every_fault_and_feature_happens():
    tally = SweepTally()
    for outcome in sweep(range(150)):
        assert not outcome.violation, f"acpmux simulate --seed {outcome.seed}\n{outcome.violation}"
        tally.add(outcome)
    assert [what for what in (*FAULTS, *FEATURES) if not tally.happened[what]] == []
