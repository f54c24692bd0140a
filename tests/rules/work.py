"""A virtual project for the tests of tasks and landing. Each file is a test, which fails if it says "bad"."""

from acpmux_actors.harness import CheckRun
from tests.rules.support import seen

RESULT = "acpmux/lead"


def tests_of(files, *, names_files=True, has_report=True, seconds=60):
    """A file that says "hates X" fails only beside a file X, and one that says "skip" is no test."""
    passes = {
        f"suite::{path}": "bad" not in text and not any(text.strip() == f"hates {other}" for other in files)
        for path, text in files.items()
        if "skip" not in text
    }
    failing = [name.removeprefix("suite::") for name, is_ok in passes.items() if not is_ok]
    output = "".join(f"FAILED {path if names_files else 'something'}\n" for path in failing)
    return CheckRun(int(bool(failing)), output or "all pass", passes if has_report else None, seconds)


tests_of.__test__ = False


def landing_tree(swarm, text=None, *, files=None, check=tests_of, **options):
    """A root, `lead`, whose check is `test`."""
    swarm.repository.commit(files or {"readme": "ok"})
    swarm.repository.checks["test"] = check
    return swarm.new("lead", text, check="test", **options)


def add(swarm, briefs, **after):
    """The person's tasks, as {name: brief}. In a brief, "; " starts a new command."""
    swarm.add_tasks("lead", listed(briefs, **after))


def listed(briefs, **after):
    return [
        {"name": name, "brief": brief.replace("; ", "\n"), "after": after.get(name, "").split()}
        for name, brief in briefs.items()
    ]


def adding(briefs, **after):
    """A script that adds tasks in its first turn, and after that only reads."""

    async def script(turn):
        if turn.number == 1:
            await turn.add_tasks(*listed(briefs, **after))
        return "planned"

    return script


def task(swarm, name):
    return next(each for each in swarm.tasks("lead").tasks if each.name == f"lead/{name}")


def states(swarm):
    return {each.name.removeprefix("lead/"): each.state for each in swarm.tasks("lead").tasks}


def landed(swarm):
    """The tasks on the result branch, in order."""
    messages = [commit.message for commit in swarm.repository.log(RESULT) if len(commit.parents) == 2]
    return [message.partition(":")[0].removeprefix("lead/") for message in messages]


def notices(swarm, name):
    return [mail.body for mail in seen(swarm[f"lead/{name}".rstrip("/")], "landing notice")]


def summaries(swarm, name="lead"):
    return [mail.body for mail in seen(swarm[name], "task summary")]


def done(swarm):
    return swarm.wait("lead", tree=True)
