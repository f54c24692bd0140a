"""The landing queue: what reaches the result branch, what goes back, and how many checks that takes."""

from contextlib import contextmanager
from functools import partial

import pytest

from acpmux_actors.core.landing import Trial, next_candidate
from acpmux_actors.harness import CheckRun
from tests.rules.support import notified, refused, seen
from tests.rules.work import (
    RESULT,
    add,
    adding,
    done,
    landed,
    landing_tree,
    notices,
    states,
    summaries,
    task,
    tests_of,
)

pytestmark = pytest.mark.virtual


def mending(text="mended"):
    """A script that follows its brief, and writes `text` over its own file when that comes back."""

    async def script(turn):
        path = turn.memory.setdefault("path", turn.text.split()[0])
        turn.files[path] = turn.text.partition(" ")[2] if turn.number == 1 else text
        await turn.finish(f"wrote {path}")

    return script


async def stubborn(turn):
    turn.files["x"] = f"bad {turn.number}"
    await turn.finish()


def test_tasks_land_as_one_merge_each_and_nothing_of_the_persons_changes(swarm):
    swarm.script({"lead": adding({"a": "write a one; finish made a", "b": "write b two; finish"}, b="a")})
    landing_tree(swarm, "plan", coordinator=True)
    main = swarm.repository.branches["main"]
    waited = done(swarm)
    repository = swarm.repository
    assert (waited.state, waited.branch, landed(swarm)) == ("done", RESULT, ["a", "b"])
    assert repository.files(RESULT) == {"readme": "ok", "a": "one\n", "b": "two\n"}
    assert (repository.branches["main"], repository.checkout.files) == (main, {"readme": "ok"})
    assert task(swarm, "b").commit == repository.branches[RESULT] == repository.checked[-1][0]
    assert repository[repository[RESULT].parents[1]].parents == (task(swarm, "a").commit,)
    assert len(swarm["lead"].turns) == 2 and "check passes" in summaries(swarm)[0]
    assert list(repository.worktrees) == [swarm.info("lead").branch]
    assert [each.agent.name for each in swarm.world.processes()] == ["lead"]


def test_the_adders_worktree_has_the_landed_work_at_its_next_turn(swarm):
    async def lead(turn):
        await adding({"a": "write a one; finish"})(turn)
        return " ".join(sorted(turn.files))

    swarm.script({"lead": lead})
    landing_tree(swarm, "plan")
    done(swarm)
    assert swarm["lead"].replies == ["readme", "a readme"]


def test_a_task_that_changed_nothing_is_done_without_a_check(swarm):
    landing_tree(swarm)
    add(swarm, {"a": "finish"})
    assert (done(swarm).state, task(swarm, "a").changed_nothing) == ("done", True)
    assert swarm.tasks("lead").check_runs == 1


def test_worktrees_without_a_check_land_what_merges(swarm):
    swarm.new("lead", worktrees=True)
    add(swarm, {"a": "write a bad; finish"})
    assert (done(swarm).state, landed(swarm), swarm.tasks("lead").check_runs) == ("done", ["a"], 0)


def test_a_worker_holds_no_slot_while_its_change_waits(swarm):
    landing_tree(swarm, capacity=1)
    add(swarm, {name: f"write {name} ok; finish" for name in "abc"})
    assert set(states(swarm).values()) == {"landing"}
    assert (done(swarm).state, swarm.tasks("lead").check_runs) == ("done", 2)


@pytest.mark.parametrize(
    ("bad", "names_files", "most"),
    [([], True, 1), ([18], True, 3), ([18], False, 7), ([5, 18, 27], True, 6), ([5, 18, 27], False, 18)],
)
def test_thirty_changes_take_few_checks(swarm, bad, names_files, most):
    swarm.script({"lead/*": give_up_when_sent_back})
    landing_tree(swarm, check=partial(tests_of, names_files=names_files), capacity=1)
    add(swarm, {f"t{n}": f"f{n:02} {'bad' if n in bad else 'ok'}" for n in range(1, 31)})
    done(swarm)
    assert landed(swarm) == [f"t{n}" for n in range(1, 31) if n not in bad]
    assert swarm.tasks("lead").check_runs - 1 <= most
    assert [name for name in states(swarm) if notices(swarm, name)] == [f"t{n}" for n in bad]


async def give_up_when_sent_back(turn):
    await (mending()(turn) if turn.number == 1 else turn.finish("no", blocked=True))


def test_a_change_that_breaks_a_test_goes_back_with_the_test_and_the_output(swarm):
    swarm.script({"lead/*": mending()})
    landing_tree(swarm)
    add(swarm, {"a": "a bad", "b": "b ok"})
    assert (done(swarm).state, landed(swarm), task(swarm, "a").attempts) == ("done", ["b", "a"], 1)
    (notice,) = notices(swarm, "a")
    assert "suite::a" in notice and "FAILED a" in notice and ".log" in notice


@pytest.mark.parametrize("names_files", [True, False])
@pytest.mark.parametrize("briefs", [{"a": "a hates b", "b": "b ok"}, {"a": "a ok", "b": "b hates a"}])
def test_of_two_that_fail_only_together_the_earlier_lands(swarm, briefs, names_files):
    swarm.script({"lead/*": give_up_when_sent_back})
    landing_tree(swarm, check=partial(tests_of, names_files=names_files), capacity=1)
    add(swarm, briefs)
    done(swarm)
    assert states(swarm) == {"a": "done", "b": "blocked"}


def test_a_conflict_goes_back_with_both_sides_and_again_while_the_markers_stay(swarm):
    async def second(turn):
        turn.note(turn.files.get("x"))
        turn.files["x"] = {1: "from b", 3: "from a and b"}.get(turn.number) or turn.files["x"]
        await turn.finish()

    swarm.script({"lead/b": second})
    landing_tree(swarm, capacity=1)
    add(swarm, {"a": "write x from a; finish", "b": "go"})
    assert (done(swarm).state, swarm.repository.files(RESULT)["x"]) == ("done", "from a and b")
    assert all("from a" in each and "from b" in each for each in swarm["lead/b"].notes[1:])
    assert ["conflict markers" in each for each in notices(swarm, "b")] == [True, True]


@pytest.mark.parametrize(("version", "text"), [("mine", None), ("theirs", "edited\n")])
def test_a_conflict_without_markers_needs_a_choice(swarm, version, text):
    async def deleter(turn):
        if turn.number == 1:
            del turn.files["x"]
        await turn.finish(keep=[{"path": "x", "version": version}] * (turn.number == 3))

    swarm.script({"lead/b": deleter})
    landing_tree(swarm, files={"x": "ok", "y": "ok"}, capacity=1)
    add(swarm, {"a": "write x edited; finish", "b": "go"})
    assert (done(swarm).state, swarm.repository.files(RESULT).get("x")) == ("done", text)
    assert ["has no markers" in each for each in notices(swarm, "b")] == [True, True]


def test_a_change_that_never_passes_fails_after_three_attempts_and_keeps_its_work(swarm):
    swarm.script({"lead/a": stubborn})
    landing_tree(swarm)
    add(swarm, {"a": "go"})
    waited = done(swarm)
    assert (waited.state, task(swarm, "a").state, task(swarm, "a").attempts) == ("failed", "failed", 3)
    assert waited.unlanded == {"lead/a": ["x"]}
    assert swarm.repository.files(swarm.info("lead/a").branch)["x"] == "bad 3"
    assert [each.task for each in notified(swarm, "task_failed")] == ["lead/a"]
    swarm.advance(hours=24)
    assert len(swarm["lead/a"].turns) == 3
    swarm.script({"lead/a": lambda turn: write_and_finish(turn, "x", "ok")})
    swarm.retry_task("lead/a")
    assert (done(swarm).state, task(swarm, "a").attempts) == ("done", 0)


async def write_and_finish(turn, path, text):
    turn.files[path] = text
    await turn.finish()


def test_attempts_survive_being_blocked(swarm):
    async def script(turn):
        await (turn.finish("help", blocked=True) if turn.number == 2 else stubborn(turn))

    swarm.script({"lead/a": script})
    landing_tree(swarm)
    add(swarm, {"a": "go"})
    done(swarm)
    swarm.send("lead/a", "go on")
    done(swarm)
    assert (task(swarm, "a").state, len(swarm["lead/a"].turns)) == ("failed", 4)


@pytest.mark.parametrize("seconds", [10, 70])
def test_cancelled_work_does_not_land(swarm, seconds):
    landing_tree(swarm)
    add(swarm, {"a": "write a ok; finish", "b": "write b ok; finish"})
    swarm.advance(seconds)
    swarm.cancel_task("lead/a")
    assert (done(swarm).state, landed(swarm)) == ("done", ["b"])


def test_work_that_was_merged_by_hand_leaves_the_queue(swarm):
    landing_tree(swarm)
    add(swarm, {"a": "write a ok; finish"})
    repository = swarm.repository
    repository.move(RESULT, by_hand := repository.branches[swarm.info("lead/a").branch])
    assert (done(swarm).state, repository.branches[RESULT]) == ("done", by_hand)
    assert repository.checked[-1][0] == by_hand


def test_a_result_that_somebody_has_moved_is_checked_and_built_on(swarm):
    landing_tree(swarm)
    add(swarm, {"a": "write a ok; finish"})
    swarm.advance(70)
    moved = swarm.repository.commit({"theirs": "ok"}, RESULT)
    assert done(swarm).state == "done"
    assert swarm.repository[RESULT].parents[0] == moved
    assert [commit for commit, _ in swarm.repository.checked[-2:]] == [moved, swarm.repository[RESULT].id]


def test_landing_waits_while_the_result_is_checked_out(swarm):
    landing_tree(swarm)
    swarm.repository.checked_out[RESULT] = "/elsewhere"
    add(swarm, {"a": "write a ok; finish"})
    waited = swarm.wait("lead", tree=True, until_person=True)
    assert (waited.state, landed(swarm)) == ("needs_person", [])
    assert "/elsewhere" in waited.reason
    swarm.repository.checked_out.clear()
    assert (done(swarm).state, landed(swarm), swarm.tasks("lead").check_runs) == ("done", ["a"], 2)


def test_nothing_lands_in_a_paused_tree(swarm):
    landing_tree(swarm)
    add(swarm, {"a": "write a ok; finish"})
    swarm.cancel("lead", tree=True)
    swarm.advance(hours=1)
    assert (done(swarm).state, landed(swarm)) == ("paused", [])
    swarm.resume("lead", tree=True)
    assert (done(swarm).state, landed(swarm)) == ("done", ["a"])


@pytest.mark.parametrize("ran", [CheckRun(127, "pytest: not found"), CheckRun(0, seconds=7_200)])
def test_a_check_that_cannot_run_pauses_the_tree_and_blames_nobody(swarm, ran):
    landing_tree(swarm, check=lambda files: ran)
    add(swarm, {"a": "write a ok; finish"})
    waited = done(swarm)
    assert (waited.state, landed(swarm), task(swarm, "a").attempts) == ("paused", [], 0)
    assert "acpmux session check lead" in waited.reason
    swarm.repository.checks["better"] = tests_of
    swarm.set_check("lead", "better")
    assert (done(swarm).state, landed(swarm)) == ("done", ["a"])


def test_a_change_that_stops_the_check_from_running_is_blamed(swarm):
    swarm.script({"lead/a": stubborn})
    landing_tree(swarm, check=lambda files: CheckRun(127) if "x" in files else tests_of(files))
    add(swarm, {"a": "go"})
    assert (done(swarm).state, landed(swarm)) == ("failed", [])


def test_only_the_person_sets_the_check(swarm):
    landing_tree(swarm)
    with refused("permission.person_required"):
        swarm.client("lead").set_check("lead", "true")
    assert swarm.client("lead").set_check("lead").check == "test"


def test_on_a_failing_tip_a_change_lands_if_it_breaks_nothing_that_passed(swarm):
    swarm.script({"lead/*": give_up_when_sent_back})
    landing_tree(swarm, files={"p": "ok", "q": "ok", "x": "bad", "y": "bad"}, capacity=1)
    add(swarm, {"fix": "x ok", "breaks": "p bad", "skips": "q skip"})
    assert (done(swarm).state, landed(swarm)) == ("needs_person", ["fix"])
    listing = swarm.tasks("lead")
    assert (listing.passes, listing.tests_passed, listing.tests_failed) == (False, 3, 1)


def test_on_a_failing_tip_a_run_with_no_report_fails(swarm):
    swarm.script({"lead/*": give_up_when_sent_back})
    landing_tree(
        swarm, files={"p": "ok", "q": "bad"}, check=lambda fs: tests_of(fs, has_report="a" not in fs)
    )
    add(swarm, {"a": "a ok"})
    done(swarm)
    assert not landed(swarm)


def test_a_failing_check_with_no_report_lands_changes_unjudged_until_it_passes(swarm):
    swarm.script({"lead/*": give_up_when_sent_back})
    landing_tree(swarm, files={"x": "bad"}, check=partial(tests_of, has_report=False))
    add(swarm, {"a": "a ok", "fix": "x ok", "c": "c bad"}, fix="a", c="fix")
    done(swarm)
    assert [(name, task(swarm, name).unjudged) for name in landed(swarm)] == [("a", True), ("fix", False)]
    assert "ACPMUX_JUNIT" in swarm["lead"].events("landing_note")[0].msg.text


def test_a_failing_test_that_was_skipped_needs_the_person(swarm):
    landing_tree(swarm, files={"p": "ok", "x": "bad"})
    add(swarm, {"a": "write x skip; finish"})
    waited = done(swarm)
    assert (waited.state, task(swarm, "a").lost_tests) == ("needs_person", ["suite::x"])
    with refused("merge.tests_lost"):
        swarm.merge("lead")
    assert swarm.merge("lead", accept_lost_tests=True).has_changed


@pytest.mark.parametrize(
    "first", [CheckRun(4, "cannot import"), CheckRun(1, "", {"p": True, "suite": False})]
)
def test_a_skipped_failing_test_needs_the_person_though_the_first_check_did_not_reach_it(swarm, first):
    def check(files):
        reports = tests_of(files)
        return reports._replace(tests=reports.tests | {"p": True}) if "import" in files else first

    landing_tree(swarm, files={"x": "bad"}, check=check)
    add(swarm, {"mend": "write import ok; finish", "cheat": "write x skip; finish"}, cheat="mend")
    assert (done(swarm).state, swarm.tasks("lead").lost_tests) == ("needs_person", ["suite::x"])
    with refused("merge.tests_lost"):
        swarm.merge("lead")


def test_an_outage_costs_no_attempts_and_landing_goes_on_by_itself(swarm):
    is_down = []

    def check(files):
        return CheckRun(1, "no database", {"suite::readme": False}, 60) if is_down else tests_of(files)

    swarm.script({"lead/*": mending("ok")})
    landing_tree(swarm, check=check)
    swarm.advance(61)
    is_down.append(True)
    add(swarm, {name: f"{name} ok" for name in "abc"})
    swarm.advance(hours=6)
    assert "got worse" in swarm.tasks("lead").waiting
    assert [each.attempts for each in swarm.tasks("lead").tasks] == [0, 0, 0]
    assert swarm.tasks("lead").check_runs < 35
    is_down.clear()
    assert (done(swarm).state, sorted(landed(swarm))) == ("done", ["a", "b", "c"])


def test_a_test_that_passes_and_fails_on_the_same_content_is_listed_as_flaky(swarm):
    failures = [2, 4]

    def check(files):
        is_ok = len(swarm.world.repository.checked) + 1 not in failures
        return CheckRun(int(not is_ok), "", {"suite::readme": True, "suite::moody": is_ok}, 60)

    swarm.script({"lead/*": mending("ok")})
    landing_tree(swarm, check=check)
    add(swarm, {"a": "a ok", "b": "b ok"}, b="a")
    assert (done(swarm).state, swarm.tasks("lead").flaky) == ("done", ["suite::moody"])
    assert not notices(swarm, "b")


def test_a_tip_that_passes_when_it_is_checked_again_takes_no_failing_change(swarm):
    def check(files):
        ran, is_first = tests_of(files), not swarm.world.repository.checked
        return CheckRun(ran.code or int(is_first), ran.output, ran.tests | {"suite::moody": not is_first}, 60)

    swarm.configure(landAttempts=1)  # so the tip is checked again before each blame
    landing_tree(swarm, check=check)
    add(swarm, {"a": "write readme bad; finish"})
    done(swarm)
    add(swarm, {"b": "write new bad; finish"})
    done(swarm)
    assert (landed(swarm), swarm.tasks("lead").passes) == ([], True)


def test_one_agent_with_a_check_works_until_it_passes(swarm):
    async def solo(turn):
        await write_and_finish(turn, next(path for path in turn.files if turn.files[path] == "bad"), "ok")

    swarm.script({"lead": solo})
    landing_tree(swarm, "fix it", files={"p": "ok", "x": "bad", "y": "bad", "z": "bad"})
    assert (done(swarm).state, len(swarm["lead"].turns)) == ("done", 3)
    assert "FAILED z" in notices(swarm, "")[-1]


def test_a_root_is_woken_three_times_for_a_failing_tip_and_never_without_a_prompt(swarm):
    landing_tree(swarm, files={"p": "ok", "x": "bad"})
    assert (done(swarm).state, swarm["lead"].turns) == ("failed", [])
    swarm.send("lead", "echo hello")
    assert (done(swarm).state, len(notices(swarm, ""))) == ("failed", 3)


def test_a_root_with_unlanded_work_is_reminded_once(swarm):
    landing_tree(swarm, "write a ok")
    waited = done(swarm)
    assert (waited.state, waited.unlanded) == ("needs_person", {"lead": ["a"]})
    assert len(notices(swarm, "")) == 1


def test_a_root_that_repairs_its_work_and_forgets_finish_is_reminded(swarm):
    async def lead(turn):
        turn.files["a"] = "bad" if turn.number == 1 else "ok"
        if turn.number != 2:
            await turn.finish()

    swarm.script({"lead": lead})
    landing_tree(swarm, "go")
    assert (done(swarm).state, landed(swarm)) == ("done", ["lead"])


def test_tasks_are_told_of_unlanded_files_or_wait_for_them_after_a_finish(swarm):
    async def lead(turn):
        if turn.number == 1:
            turn.files["plan"] = "ok"
            turn.note(await turn.add_tasks({"name": "early", "brief": "look"}))
            await turn.work(5)
            await turn.finish()
            turn.note(await turn.add_tasks({"name": "late", "brief": "look"}))

    swarm.script({"lead": lead, "lead/*": lambda turn: turn.finish(" ".join(sorted(turn.files)))})
    landing_tree(swarm, "go")
    assert done(swarm).state == "done"
    assert [note.get("unlanded") for note in swarm["lead"].notes] == [["plan"], None]
    assert [each.summary for each in swarm.tasks("lead").tasks] == ["readme", "plan readme"]


def test_mail_to_a_done_task_gives_it_a_new_worktree_at_the_same_path(swarm):
    landing_tree(swarm)
    add(swarm, {"a": "write a ok; finish", "b": "write b ok; finish"}, b="a")
    done(swarm)
    path = swarm.info("lead/a").cwd

    async def look(turn):
        return f"{turn.cwd} {sorted(turn.files)}"

    swarm.script({"lead/a": look})
    assert swarm.ask("lead/a", "look").text == f"{path} ['a', 'b', 'readme']"
    assert (done(swarm).state, landed(swarm)) == ("done", ["a", "b"])


def test_a_child_is_committed_for_and_does_not_land(swarm):
    landing_tree(swarm, "spawn child write a ok; finish")
    done(swarm)
    assert not landed(swarm)
    assert swarm.repository.files(swarm.info("lead/child").branch)["a"] == "ok\n"


def test_a_task_of_a_root_on_another_machine_is_refused(swarm):
    swarm.add_host("far")
    swarm.new("lead", host="far", worktrees=True)
    with refused("task.invalid"):
        swarm.add_tasks("lead", [{"name": "a", "brief": "finish"}])


@pytest.mark.parametrize("point", ["before commit", "after commit", "after send"])
@pytest.mark.parametrize("skip", range(0, 40, 4))
def test_a_crash_at_any_step_loses_nothing_and_lands_nothing_twice_or_unchecked(swarm, point, skip):
    swarm.script({"lead/*": lambda turn: write_and_finish(turn, turn.name, "ok" if mended(turn) else "bad")})
    landing_tree(swarm)
    add(swarm, {"a": "go", "b": "go", "c": "go"}, c="a")
    swarm.crash_daemon_at(point, skip)
    assert (done(swarm).state, sorted(landed(swarm))) == ("done", ["a", "b", "c"])
    assert swarm.repository[RESULT].id in [commit for commit, ran in swarm.repository.checked if not ran.code]


def mended(turn):
    return turn.name != "lead/b" or any("not landed" in mail.body for mail in turn.mail)


@contextmanager
def moving(swarm):
    """The check has passed, and the branch has yet to move."""
    world = swarm.world
    runs = len(world.repository.checked)
    world.clock.run_until(lambda: len(world.repository.checked) > runs)
    world.job_ms = 10**7
    swarm.advance(ms=1)
    world.job_ms = 0
    yield
    swarm.advance(hours=3)


def queued(swarm):
    """The task `a` is being checked, and `b` comes after it."""
    landing_tree(swarm)
    swarm.advance(61)
    add(swarm, {"a": "write a ok; finish", "b": "write b ok; finish"}, b="a")


@pytest.mark.parametrize(("is_in_the_way", "state"), [(False, "done"), (True, "cancelled")])
def test_a_worker_that_is_removed_as_its_work_lands_leaves_its_task_to_the_move(swarm, is_in_the_way, state):
    queued(swarm)
    with moving(swarm):
        swarm.remove("lead/a")
        swarm.repository.checked_out.update({RESULT: "/elsewhere"} if is_in_the_way else {})
    swarm.repository.checked_out.clear()
    done(swarm)
    assert (states(swarm), landed(swarm)) == ({"a": state, "b": state}, [] if is_in_the_way else ["a", "b"])


def test_a_task_that_finishes_again_as_its_work_lands_is_done_only_with_the_later_work(swarm):
    queued(swarm)
    with moving(swarm):
        swarm.ask("lead/a", "write later bad\nfinish")
    done(swarm)
    assert (landed(swarm), states(swarm)["b"]) == (["a"], "waiting")


def test_a_held_task_that_was_cancelled_can_be_retried_after_its_adders_work_has_landed(swarm):
    async def lead(turn):
        if turn.number == 1:
            await write_and_finish(turn, "plan", "ok")
            await turn.add_tasks({"name": "a", "brief": "finish"})

    swarm.script({"lead": lead})
    landing_tree(swarm, "go")
    swarm.cancel_task("lead/a")
    done(swarm)
    swarm.retry_task("lead/a")
    assert (done(swarm).state, states(swarm)) == ("done", {"a": "done"})


def test_a_worker_that_comes_to_rest_first_thing_in_a_new_daemon_is_reminded(swarm):
    landing_tree(swarm)
    swarm.advance(61)
    add(swarm, {"a": "work 5"})
    swarm.world.job_ms = 10**7
    swarm.advance(6)
    swarm.crash_daemon()
    swarm.world.job_ms = 0
    swarm.advance(hours=6)
    assert states(swarm) == {"a": "blocked"}


def test_a_child_that_is_removed_in_its_turn_reports_without_waiting_for_git(swarm):
    landing_tree(swarm, "spawn child hang")
    swarm.remove("lead/child")
    done(swarm)
    assert ["interrupted" in mail.body for mail in seen(swarm["lead"], "report")] == [True]


def test_a_task_does_not_wait_for_the_work_of_an_adder_that_is_cancelled(swarm):
    async def adder(turn):
        await write_and_finish(turn, "plan", "ok")
        await turn.add_tasks({"name": "inner", "brief": "go"})

    swarm.script({"lead/a": adder, "lead/a/inner": lambda turn: turn.finish()})
    landing_tree(swarm)
    add(swarm, {"a": "go"})
    swarm.cancel_task("lead/a")
    swarm.retry_task("lead/a/inner")
    done(swarm)
    assert states(swarm) == {"a": "cancelled", "a/inner": "done"}


def test_a_failed_task_that_is_cancelled_after_a_power_cut_does_not_keep_its_tree_at_work(swarm):
    async def unlucky(turn):
        await turn.work(5)
        turn.overloaded()

    swarm.configure(autoResumeDelaysMs=[])
    swarm.script({"lead/a": unlucky})
    landing_tree(swarm)
    add(swarm, {"a": "go"})
    swarm.world.job_ms = 10**7
    swarm.advance(6)
    swarm.lose_power()
    swarm.cancel_task("lead/a")
    assert done(swarm).state == "paused"


def test_a_result_that_the_person_has_broken_since_is_not_said_to_pass(swarm):
    landing_tree(swarm)
    add(swarm, {"a": "write a ok; finish"})
    assert done(swarm).state == "done"
    swarm.repository.checked_out[RESULT] = "/project"
    swarm.repository.commit({"a": "bad"}, RESULT)
    assert (done(swarm).state, swarm.tasks("lead").passes) == ("failed", False)


def test_the_person_is_told_of_a_change_to_a_file_that_the_check_names(swarm):
    swarm.repository.checks["sh ./check.sh"] = tests_of
    swarm.new("lead", check="sh ./check.sh")
    add(swarm, {"a": "write check.sh true; finish", "b": "write b ok; finish"})
    done(swarm)
    assert [each.msg.text.split(",")[0] for each in swarm["lead"].events("landing_note")] == [
        "lead/a has changed check.sh"
    ]


def test_a_failing_batch_is_not_checked_again_when_a_deferred_change_comes_back_ahead_of_it():
    runs = [Trial(ids=[6, 7, 11], is_inferred=True), Trial(ids=[6, 7], skipped=[4])]
    assert next_candidate([4, 6, 7, 11], runs).ids == [4, 6, 7, 11]


def test_mail_to_a_worker_whose_start_waits_for_git_gets_a_receipt(swarm):
    landing_tree(swarm)
    add(swarm, {"a": "go"})
    done(swarm)
    swarm.kill_agent("lead/a")
    swarm.world.job_ms = 5_000
    assert swarm.send("lead/a", "one more thing").delivery == "queued"


def test_the_persons_word_gives_a_done_tasks_worker_its_attempts_again(swarm):
    landing_tree(swarm)
    add(swarm, {"a": "write a ok; finish"})
    done(swarm)
    for _ in range(4):
        swarm.send("lead/a", "write a bad\nfinish")
        swarm.wait("lead", tree=True)
        assert "Attempts left: 2." in swarm["lead/a"].mail[-1].body
