"""Running the check, and what its result means: for the tip, for the changes, and for flaky tests."""

from acpmux_actors.core import checks
from acpmux_actors.core.checks import Tests
from acpmux_actors.core.errors import Refusal
from acpmux_actors.core.landing import Trial
from acpmux_actors.core.limits import MOST_TESTS
from acpmux_actors.features.work import records as r
from acpmux_actors.features.work import wording
from acpmux_actors.features.work.landing import notes
from acpmux_actors.features.work.landing.context import LandingContext, scratch_name
from acpmux_actors.protocol import events
from acpmux_actors.protocol import jobs as j

MOST_RERUNS = 2
REMEMBERED_FAILURES = 20
FEW_TESTS = 3  # so many that fail once on the tip are flaky, and no outage


def seek(ctx: LandingContext, run: Trial) -> None:
    """For a run that has just been built. The check runs only if its answer is not known."""
    state = ctx.state
    same = next((each for each in state.runs if each.is_inferred and each.content == run.content), None)
    if not ctx.tree.check:
        run.is_good = True
        state.runs.append(run)
    elif same and same.ids == run.ids and len(run.ids) == 1 and not same.broken:
        same.is_inferred = False  # with tests to name, a run of its own can still show them to be flaky
    else:
        state.runs = [each for each in state.runs if each.ids != run.ids]
        check(ctx, run)


def check(ctx: LandingContext, run: Trial, delay_ms: int = 0) -> None:
    state, tree, settings = ctx.state, ctx.tree, ctx.runtime.settings
    state.current, state.checking_since = run, ctx.runtime.now + delay_ms
    state.check_runs += 1
    looks_for_names = run.is_whole or run.leaves_out_named
    files = sorted({file for files in run.files for file in files}) if looks_for_names else []
    how = tree.check or "", tree.setup or settings.worktree_setup, settings.check_timeout_ms
    ctx.start(
        j.Check(state.checkout, scratch_name(ctx.root), run.commit, *how, state.check_runs, files), delay_ms
    )
    authors = [each.name for each in state.changes_of(run)]
    ctx.log("check_started", events.CheckStarted(state.check_runs, run.commit, authors))


def checked(ctx: LandingContext, run: Trial, result: j.Checked) -> None:
    state, tip, tests = ctx.state, ctx.state.verdict, result.tests
    run.passes, run.output, run.log = result.code == 0, result.output, result.log
    if result.code is None:
        run.output += "\n[It ran out of time, and was ended.]"
    if result.note:
        run.output += f"\n[{result.note}]"
    run.tests = (len(tests.passed), len(tests.failed)) if tests else None
    tip_tests = ctx.tests_at(state.tip)
    if run.ids:
        _note_flaky(ctx, run, tests)
    judgement = checks.judge(tip.passes, tip_tests, run.passes, tests, state.flaky) if tip else "no_worse"
    run.is_good, run.unjudged = judgement != "worse", judgement == "unjudged"
    run.broken = [] if run.is_good else checks.broken(tip_tests, tests)[:MOST_TESTS]
    counts = run.tests or (None, None)
    ctx.log(
        "check_finished",
        events.CheckFinished(state.check_runs, run.passes, run.is_good, result.code, run.log, *counts),
    )
    is_flaky = bool(run.broken) and set(run.broken) <= set(state.flaky)
    if not tip:
        _tip_checked_first(ctx, run, result)
    elif not run.ids:
        if run.passes and not tip.passes:
            _tip_passes_after_all(ctx, run, tests)
        _tip_checked_again(ctx, run, is_flaky)
    elif is_flaky and state.reruns < MOST_RERUNS:
        state.reruns += 1
    else:
        _changes_checked(ctx, run, result)


def _note_flaky(ctx: LandingContext, run: Trial, tests: Tests | None) -> None:
    state = ctx.state
    earlier, passed = state.failures.pop(run.content, []), set(tests.passed if tests else ())
    state.add_flaky([test for test in earlier if test in passed])
    if tests and tests.failed:
        state.failures = dict([*state.failures.items()][1 - REMEMBERED_FAILURES :])
        state.failures[run.content] = checks.broken(ctx.tests_at(state.tip), tests)[:MOST_TESTS]


def _changes_checked(ctx: LandingContext, run: Trial, result: j.Checked) -> None:
    state, named = ctx.state, set(result.named)
    run.named = [each for each, files in zip(run.ids, run.files, strict=True) if named.intersection(files)]
    state.runs.append(run)
    state.reruns, state.is_tip_fresh = 0, False
    if run.is_good:
        state.blamed = []
        ctx.keep_tests(run.commit, result.tests)


def _tip_checked_first(ctx: LandingContext, run: Trial, result: j.Checked) -> None:
    state = ctx.state
    if not state.has_run and (result.code is None or result.code in checks.CANNOT_RUN):
        ctx.pause(notes.cannot_run(ctx.root.name, run, result))
        return
    ctx.keep_tests(state.tip, result.tests)
    if not state.has_run:
        ctx.keep_tests(r.FAILED, None)
        state.passed_at_start, state.tests_at_start = run.passes, run.tests
        ctx.runtime.tell(state.root_id, r.FirstOutput())
    state.verdict, state.has_run = run, True
    note_lost_tests(ctx, result.tests)
    if not run.passes and not (result.tests and result.tests.is_usable):
        ctx.note(notes.cannot_judge(run))


def _tip_passes_after_all(ctx: LandingContext, run: Trial, tests: Tests | None) -> None:
    """What was only no worse than a failing tip must now be judged again."""
    state = ctx.state
    earlier = ctx.tests_at(state.tip)
    state.add_flaky(earlier.failed if earlier else [])
    ctx.keep_tests(state.tip, tests)
    state.verdict, state.runs = run, [each for each in state.runs if each.passes or not each.is_good]


def _tip_checked_again(ctx: LandingContext, run: Trial, is_flaky: bool) -> None:
    state = ctx.state
    if run.is_good or is_flaky:
        if state.sick_runs == 1 and len(state.sick_tests) <= FEW_TESTS:
            state.add_flaky(state.sick_tests)
        state.sick_runs, state.is_tip_fresh, state.blamed = 0, not state.sick_runs, []
        return
    for author in state.blamed:
        ctx.runtime.tell(author, r.Refund())
    state.runs = [each for each in state.runs if each.is_good]
    state.blamed, state.failures, state.sick_tests = [], {}, run.broken
    state.sick_runs += 1
    if state.sick_runs == 1:
        ctx.note(f"{notes.TIP_IS_WORSE}\n{wording.output_of(run)}")
    if state.merge and state.merge.is_queued:
        ctx.refuse_merge(Refusal("merge.failed", f"{notes.TIP_IS_WORSE}."))


def blame(ctx: LandingContext, run: Trial) -> None:
    """The tip is checked first if a wrong blame would be the second in a row, or could not be undone.

    Also if the check never ran, as when its setup failed or the repository was out of reach.
    """
    state = ctx.state
    (change,) = state.changes_of(run)
    if (state.blamed or change.is_last_attempt or not run.log) and not state.is_tip_fresh:
        check(ctx, Trial(commit=state.tip))
        return
    if change.author and not state.is_tip_fresh:
        state.blamed.append(change.author)
    ctx.settle(change, r.SendBack(wording.broke(run), broken=run.broken))


def note_lost_tests(ctx: LandingContext, tests: Tests | None) -> None:
    """Every failure on a tip counts, since the first check may not have reached all the tests."""
    failed = (ctx.tests_at(r.FAILED) or Tests()).failed
    ctx.state.lost_tests = checks.lost(failed, tests)[:MOST_TESTS]
    if tests and tests.failed:
        ctx.keep_tests(r.FAILED, Tests(failed=list(dict.fromkeys(failed + tests.failed))))
