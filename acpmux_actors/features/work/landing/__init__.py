"""One per tree that lands: checks the queued changes together, and moves the result branch.

It has one job at the host at a time. `actor.py` takes the messages, `steps.py` starts the job that the record
then calls for, and `branch.py` and `verdicts.py` take in what git and the check found.
"""

from acpmux_actors.features.work.landing.actor import Landing
from acpmux_actors.features.work.landing.context import scratch_name
from acpmux_actors.features.work.landing.notes import waiting_reason

__all__ = ["Landing", "scratch_name", "waiting_reason"]
