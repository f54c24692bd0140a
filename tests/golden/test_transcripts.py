"""A change of behaviour shows as a diff. Rewrite the files with: ACPMUX_REWRITE=1 bin/test tests/golden"""

import os
from pathlib import Path

import pytest

from tests.golden.recording import record
from tests.golden.scenarios import SCENARIOS

TRANSCRIPTS = Path(__file__).with_name("transcripts")
SEEDS = 3  # several, so that a scenario with a race in it fails now, and not after some unrelated change


@pytest.mark.parametrize("scenario", SCENARIOS, ids=lambda scenario: scenario.__name__)
def test_a_scenario_goes_as_its_transcript_says(scenario):
    file = TRANSCRIPTS / f"{scenario.__name__}.txt"
    if os.environ.get("ACPMUX_REWRITE") == "1":
        file.write_text(record(scenario, 0))
    for seed in range(SEEDS):
        assert record(scenario, seed) == file.read_text(), f"seed {seed}. {__doc__}"
