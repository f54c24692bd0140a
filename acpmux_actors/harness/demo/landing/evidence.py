"""What git and the log say of the landing, and the promises held against that."""

from collections import Counter
from typing import NamedTuple

from acpmux_actors.client.results import Event, Tasks
from acpmux_actors.harness.demo.landing.project import DemoProject
from acpmux_actors.harness.demo.promises import Promise


class Evidence(NamedTuple):
    tasks: list[str]
    merges: list[str]  # whose work each first-parent commit of main is
    built_on: list[bool]  # for each `after`: whether the later task began on top of the earlier's merge
    conflicted: dict[str, bool]  # by file: whether main has every line that any task first added to it
    broke: list[str]  # sent back for tests that its first commit fails by itself
    clashed: list[str]  # sent back for tests, though its first commit passes them all
    tips: list[bool]  # for each tip: whether a check had passed on that very commit
    checks: int
    tests: tuple[int, int]  # those that pass and fail on main, run afresh
    branches: list[str]
    turns: int  # the coordinator's


def gather(project: DemoProject, board: Tasks, log: list[Event]) -> Evidence:
    git = project.git
    history = git("log", "--first-parent", "--format=%H %s", f"{board.start}..main").splitlines()
    merges = [line.partition(":")[0].split() for line in history]
    merge_of = {name: commit for commit, name in merges}
    first = {
        name: git("rev-list", "--no-merges", "--topo-order", f"{commit}^..{commit}").split()[-1]
        for commit, name in merges
    }

    def is_kept(path: str) -> bool:
        patches = git("show", "--format=", *first.values(), "--", path).splitlines()
        added = {line[1:] for line in patches if line.startswith("+") and not line.startswith("+++")}
        return added <= set(git("show", f"main:{path}").splitlines())

    sent_back = [event.msg for event in log if event.kind == "sent_back"]
    fails_alone = {
        each.name: bool(project.run_tests(first[each.name])[1]) for each in sent_back if each.get("broken")
    }
    return Evidence(
        tasks=[task.name for task in board.tasks],
        merges=[name for _, name in merges],
        built_on=[
            git.succeeds("merge-base", "--is-ancestor", merge_of[earlier], first[task.name])
            for task in board.tasks
            for earlier in task.after
        ],
        conflicted={path: is_kept(path) for each in sent_back for path in each.get("conflicts", ())},
        broke=[name for name, fails in fails_alone.items() if fails],
        clashed=[name for name, fails in fails_alone.items() if not fails],
        tips=checked_tips(log),
        checks=sum(event.kind == "check_finished" for event in log),
        tests=project.run_tests("main"),
        branches=git("for-each-ref", "--format=%(refname:short)", "refs/heads").split(),
        turns=sum(event.kind == "turn_started" for event in log),
    )


def checked_tips(log: list[Event]) -> list[bool]:
    """Changes that land together are logged in a row, and the last is the tip."""
    checked, passed, tips, previous = {}, set(), list[bool](), ""
    for event in log:
        if event.kind == "check_started":
            checked[event.msg.number] = event.msg.commit
        elif event.kind == "check_finished" and event.msg.passes:
            passed.add(checked[event.msg.number])
        elif event.kind == "landed":
            tips[len(tips) - (previous == "landed") :] = [event.msg.commit in passed]
        previous = event.kind if event.kind in ("landed", "check_finished") else previous
    return tips


def figures(found: Evidence) -> dict[str, int]:
    return {
        "tasks": len(found.tasks),
        "merges": len(found.merges),
        "dependencies": len(found.built_on),
        "builtOn": sum(found.built_on),
        "conflicts": len(found.conflicted),
        "brokeATest": len(found.broke),
        "failedOnlyTogether": len(found.clashed),
        "tips": len(found.tips),
        "checkedTips": sum(found.tips),
        "checks": found.checks,
        "testsPassed": found.tests[0],
        "testsFailed": found.tests[1],
        "branches": len(found.branches),
        "coordinatorTurns": found.turns,
    }


def promises(found: Evidence) -> list[Promise]:
    said = [
        (
            Counter(found.tasks) == Counter(found.merges),
            "Each task landed once",
            "{tasks} tasks, {merges} merges",
        ),
        (
            all(found.built_on),
            "Each began on top of what it came after",
            "{builtOn} of {dependencies} dependencies",
        ),
        (
            bool(found.conflicted) and all(found.conflicted.values()),
            "A conflict went back, and lost no line",
            _listed(list(found.conflicted)),
        ),
        (
            bool(found.broke),
            "A change that broke a test went back",
            f"{_listed(found.broke)}, which fails alone",
        ),
        (
            bool(found.clashed),
            "So did one of two that fail together",
            f"{_listed(found.clashed)}, which passes alone",
        ),
        (
            bool(found.tips) and all(found.tips),
            "Every result had passed the check",
            "{checkedTips} of {tips} tips, in {checks} checks",
        ),
        (found.turns == 2, "The coordinator only planned and summed up", "{coordinatorTurns} turns"),
        (
            found.tests[0] > 0 == found.tests[1] and len(found.branches) == 1,
            "One green branch is left",
            f"{_listed(found.branches)}: {{testsPassed}} tests pass, {{testsFailed}} fail",
        ),
    ]
    return [Promise(kept, claim, evidence.format_map(figures(found))) for kept, claim, evidence in said]


def _listed(names: list[str]) -> str:
    return ", ".join(name.rpartition("/")[2] for name in names) or "none"
