"""What the person is told about landing."""

from acpmux_actors.core.landing import LandingState, Trial
from acpmux_actors.features.work import wording
from acpmux_actors.protocol.jobs import Checked

TIP_IS_WORSE = (
    "Landing waits, because the check has got worse on work that had passed. It is tried again by itself"
)


def waiting_reason(state: LandingState) -> str | None:
    if state.checked_out_in:
        return checked_out(state)
    return TIP_IS_WORSE if state.sick_runs else None


def checked_out(state: LandingState) -> str:
    return (
        f"Landing waits while {state.branch} is checked out in {state.checked_out_in}. Switch that to "
        "another branch"
    )


def cannot_run(root: str, run: Trial, result: Checked) -> str:
    cause = "ran past checkTimeoutMs" if result.code is None else f"cannot run (exit {result.code})"
    said = run.output.strip()[-500:]
    return f"the check {cause}. Set another with `acpmux session check {root} CMD`. It said: {said}"


def cannot_judge(run: Trial) -> str:
    return (
        "The check fails and gives no usable report, so it cannot tell a good "
        "change from a bad one, and changes land unjudged until it passes. To do better, have it write "
        "JUnit XML to $ACPMUX_JUNIT and go on past errors, as `pytest --continue-on-collection-errors "
        f'--junitxml="$ACPMUX_JUNIT"` does.\n{wording.output_of(run)}'
    )
