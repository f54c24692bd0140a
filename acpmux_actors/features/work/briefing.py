"""What a coordinator, a child or a session in a worktree is told of its place, whenever it may not know."""

from collections.abc import Iterator

from acpmux_actors.actors import hooks
from acpmux_actors.actors.session.actor import HANDLERS
from acpmux_actors.actors.session.agent import sandbox
from acpmux_actors.actors.session.context import Context
from acpmux_actors.core import names
from acpmux_actors.core.mail import Mail
from acpmux_actors.core.money import dollars
from acpmux_actors.core.report import quoted
from acpmux_actors.core.state import TreeState
from acpmux_actors.features.work import records as r
from acpmux_actors.features.work import wording
from acpmux_actors.store.store import LANDINGS

FIRST_OUTPUT_CHARS = 700
BRIEF_CHARS = 16_000


@hooks.turn_starting
def brief(ctx: Context) -> None:
    state = ctx.state
    has_role = state.coordinator or state.parent_id or state.branch or state.policy == "sandboxed"
    if state.is_briefed or not (has_role or state.imported_at or state.briefed_as):
        return
    state.is_briefed = True
    for earlier in list(ctx.mailbox.briefings.values()):
        ctx.unqueue(earlier)
    _enqueue(ctx, _paragraphs(ctx, ctx.runtime.store.tree(state.root_id)))


@hooks.forgot
def note_forgetting(ctx: Context) -> None:
    ctx.state.is_briefed = False


@hooks.calling_tool
def brief_in_the_turn(ctx: Context) -> None:
    """Any earlier, the model might take it for a new message, and answer it in place of its final one."""
    brief(ctx)
    for mail in ctx.mailbox.briefings.values():
        ctx.mailbox.let_steer(mail)


def give_first_output(ctx: Context, _: r.FirstOutput) -> None:
    """A coordinator that has begun without it gets it in that turn, if its agent can take it."""
    if ctx.state.turn and ctx.state.coordinator:
        ctx.mailbox.let_steer(_enqueue(ctx, _check_output(ctx, "on the starting commit")))


HANDLERS[r.FirstOutput] = give_first_output


def _enqueue(ctx: Context, paragraphs: Iterator[str]) -> Mail:
    return ctx.enqueue_text("briefing", "\n".join(paragraphs), wake=False, goes_first=True)


def _paragraphs(ctx: Context, tree: TreeState) -> Iterator[str]:
    state, work, parent = ctx.state, ctx.state.work, names.parent_of(ctx.state.name)
    is_task, lands = bool(work and work.task), bool(work and work.lands)
    if state.turn_count:
        yield "This is a reminder, and needs no answer. Go on with your work."
    elif state.briefed_as:
        yield (
            f"Your conversation so far is a copy of that of {state.briefed_as}, which goes on without you. "
            "What follows replaces what you were told there of your name, task, directory and check."
        )
    if parent:
        giver = "the person" if work and work.is_persons_task else f"your parent, {parent}"
        yield (
            f"You are {state.name}. Your {'task' if is_task else 'brief'} is the message from {giver}. The "
            "person set up this tree of agents, so it is their delegated work: carry it out without asking "
            "for leave."
        )
    else:
        role = "the coordinator of a tree of agents" if state.coordinator else "an agent"
        yield f"You are {state.name}, {role} that the person runs with acpmux."
    if state.branch:
        yield (
            f"Your directory is {state.cwd}, a git worktree of your own. Stay in it: where a path names "
            "another checkout, use the same file here. Do not switch branches or push."
        )
    else:
        yield f"Your directory is {state.cwd}. Stay in it."
    if (ctx.runtime.store.find(state.root_id) if parent else state).imported_at:
        yield (
            "This tree was imported without its files. Earlier edits and commits, and the work of tasks that "
            "are done, may not be in this directory. Look before you build on them."
        )
    if state.policy == "sandboxed":
        yield _what_it_may_write(ctx, tree)
    if lands:
        yield (
            f"When {'your task is' if is_task else 'any changes of your own are'} complete, call Finish and "
            "end your turn. You need not commit. acpmux commits the changes and merges them with the others' "
            f"work{', if the check allows it' if tree.check else ''}. If they conflict or break something, "
            "you are told."
        )
    elif state.branch:
        yield (
            "When your changes are complete, call Finish and end your turn. You need not commit: that does "
            "it."
        )
    elif is_task:
        yield "When your task is complete, call Finish and end your turn."
    if is_task:
        yield "If you cannot go on, call Finish with `blocked` and say what you need."
    elif not parent:
        yield "If you cannot go on until the person decides, call AskPerson. Only saying so alerts nobody."
    if tree.check and state.branch:
        yield (
            f"The check is `{tree.check[:500]}{'...' * (len(tree.check) > 500)}`. You can run it yourself"
            f"{', without its $ACPMUX_JUNIT option' * ('ACPMUX_JUNIT' in tree.check)}. "
            "Tests that others are fixing may still fail. Break no test that passes, and remove or skip none."
        )
    if state.coordinator:
        yield from _for_a_coordinator(ctx, tree)
    reader = "Finish's summary" if is_task else "Your final message"
    yield f"{reader} should say what you did, how you tested it, and what is left."
    if state.turn_count:
        yield from _after_forgetting(ctx, tree)


def _what_it_may_write(ctx: Context, tree: TreeState) -> str:
    added = [ctx.runtime.settings.move_dir(path, None, ctx.state.host) for path in tree.writable]
    own = ["your directory"] if sandbox.may_write_cwd(ctx) else []
    return (
        f"You are in a sandbox, so commands need no approval. You can write only in "
        f"{names.listed([*own, *added, '$TMPDIR'])}{'' if own else ', and not in your directory'}. Other "
        "writes fail on purpose, in /tmp and with sudo too: do not work around that. Install packages in a "
        "virtual environment or node_modules of your own."
    )


def _for_a_coordinator(ctx: Context, tree: TreeState) -> Iterator[str]:
    limits = [
        f"{most:,} {what}" for most, what in ((tree.max_turns, "turns"), (tree.max_tokens, "tokens")) if most
    ]
    if tree.max_cost:
        limits.append(f"{dollars(tree.max_cost)} for all its agents together")
    yield (
        "Split the work with one AddTasks call, in parts that touch different files, and then end your "
        "turn. Each brief must stand alone, since a worker sees nothing of your conversation. Do not wait "
        "or poll: you are woken with a summary. If the work is too small to split, do it yourself."
    )
    if tree.worktrees:
        yield "Each worker has its own worktree, so give relative paths. acpmux merges their work for you."
    yield (
        f"Up to {tree.capacity} tasks run at once, and the rest queue. "
        + (f"The tree's budget is {' and '.join(limits)}. " if limits else "")
        + f"Harnesses you can use: {names.listed([*dict.fromkeys((ctx.state.harness, *tree.harnesses))])}."
    )
    yield from _check_output(ctx, "so far")


def _check_output(ctx: Context, when: str) -> Iterator[str]:
    landing = ctx.runtime.store[LANDINGS].get(ctx.state.root_id)
    if landing and (verdict := landing.verdict):
        yield (
            f"The check {'passes' if verdict.passes else 'fails'} {when}. "
            f"{wording.output_of(verdict, FIRST_OUTPUT_CHARS)}"
        )


def _after_forgetting(ctx: Context, tree: TreeState) -> Iterator[str]:
    """A summary of its conversation may have dropped its plan, or its own task."""
    state, store = ctx.state, ctx.runtime.store
    if tree.helpers and any(task.adder == state.name for task in store[r.TASKS].each(state.root_id)):
        yield "You have added tasks already. ListTasks shows them: do not add them again."
    if store.below(state.name, limit=1):
        yield "ListAgents shows your children."
    if state.work and state.work.task and state.has_history:
        yield f"Your brief was: {quoted(r.brief_of(store, state.root_id, state.work.task), BRIEF_CHARS)}"
