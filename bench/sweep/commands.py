"""The cases for commands, each timed as a whole process."""

import os
import select
import subprocess
from collections.abc import Callable, Iterator
from functools import partial
from time import monotonic

import click

from acpmux_actors.cli.root import acpmux
from bench.rig.checks import check
from bench.rig.subjects import ACPMUX
from bench.sweep.case import (
    BOARD,
    DEEP,
    HOME,
    LEAD,
    LINES,
    LOG,
    MAILBOX,
    MESSAGE,
    POSTS,
    REPLY,
    REPOSITORY,
    TREE,
    TYPO,
    Action,
    Case,
)
from bench.sweep.stage import Stage
from tests.rig.waiting import PATIENCE_SECONDS


def _names(command: click.Command, path: tuple[str, ...] = ()) -> Iterator[str]:
    if path and (not isinstance(command, click.Group) or command.invoke_without_command):
        yield " ".join(path)
    if isinstance(command, click.Group):
        context = click.Context(command)
        for name in command.list_commands(context):
            if inner := command.get_command(context, name):
                yield from _names(inner, (*path, name))


NAMES = list(_names(acpmux))


def command(
    name: str, given: str, words: str | Callable[[Stage], str] = "", status: int = 0, spoils: bool = False
) -> Case:
    def prepare(stage: Stage) -> Action:
        argv = _argv(stage, name, words)
        stdin = stage.text if given == MESSAGE else "echo hi"
        return partial(stage.acpmux.run, argv, stdin.encode() if "-" in argv else b"", status)

    return Case("command", name, given, prepare, spoils)


def endless(
    name: str, given: str, words: str | Callable[[Stage], str], shows: str, stops_daemon: bool = False
) -> Case:
    """A command that never ends by itself is timed on a terminal, until it shows some text."""

    def prepare(stage: Stage) -> Action:
        if stops_daemon:
            stage.stop()
        return partial(_until_shown, stage, _argv(stage, name, words), shows.encode())

    return Case("command", name, given, prepare, spoils=stops_daemon)


def _argv(stage: Stage, name: str, words: str | Callable[[Stage], str]) -> list[str]:
    return [ACPMUX, *name.split(), *(words(stage) if callable(words) else words).split()]


def _until_shown(stage: Stage, argv: list[str], text: bytes) -> float:
    start, (screen, terminal), shown = monotonic(), os.openpty(), b""
    env = stage.acpmux.env | {"TERM": "xterm-256color", "COLUMNS": "120", "LINES": "40"}
    with subprocess.Popen(argv, env=env, stdin=terminal, stdout=terminal, stderr=terminal) as child:
        os.close(terminal)
        try:
            while text not in shown:
                left = start + PATIENCE_SECONDS - monotonic()
                check(left > 0 and select.select([screen], [], [], left)[0], f"it never showed {text!r}")
                shown = shown[-len(text) :] + os.read(screen, 1 << 16)
            return (monotonic() - start) * 1000
        finally:
            child.kill()
            os.close(screen)


def _doctor(stage: Stage) -> float:
    """With a PATH that has no real agent. The problem that it finds is that ours leaves the tools alone."""
    return stage.acpmux.run(["env", f"PATH={stage.cwd}", ACPMUX, "doctor"], status=1)


def _serve_host(stage: Stage) -> float:
    return stage.acpmux.run([ACPMUX, "host"], b"0123abcd\n")


def _list_for_editor(stage: Stage) -> float:
    start, editor = monotonic(), stage.acpmux.spawn([ACPMUX, "acp"])
    editor.call("initialize", protocolVersion=1)
    check(editor.call("session/list")["sessions"], "it listed no session")
    return (monotonic() - start) * 1000


def _log_with_last_word(stage: Stage) -> str:
    stage.peer.turn("log", "echo farewell")
    return "log"


def _stopped(stage: Stage) -> str:
    stage.stop()
    return ""


def _exported(stage: Stage) -> str:
    stage.acpmux.run([ACPMUX, "export", "log", "-o", "log.gz"])
    return "log.gz"


CASES = [
    command("run", HOME, "-"),
    command("run", MESSAGE, "-"),
    command("new", HOME),
    command("new", TREE, "--parent lead"),
    command("send", LOG, "log -"),
    command("send", MESSAGE, "sink --no-wait -"),
    command("send", MAILBOX, "lead --from sender-0 -"),
    command("send", f"{MAILBOX}, a steer", "lead --steer --no-wait Proceed"),
    command("ls", HOME),
    command("ls", f"{HOME}, --json", "--json"),
    command("tree", HOME),
    command("tree", LEAD, "lead"),
    command("timeline", LEAD, "lead -o timeline.svg"),
    command("timeline", LOG, "log -o timeline.svg"),
    Case("command", "acp", f"{HOME}, session/list", lambda stage: partial(_list_for_editor, stage)),
    command("last", REPLY, "talker"),
    endless("attach", LOG, "log", "turn completed"),
    endless("attach", f"{LEAD}, --json", "lead --json", "seq"),
    endless("top", HOME, "", "TURNS"),
    endless("top", LOG, _log_with_last_word, "farewell"),
    endless("web", HOME, "", "#ticket="),
    command("tree", DEEP, "lead/a"),
    command("report", DEEP, "lead/a"),
    command("timeline", DEEP, "lead/a -o timeline.svg"),
    command("wait", DEEP, "lead/a --tree"),
    command("session cancel", DEEP, "lead/a --tree", spoils=True),
    command("session rm", DEEP, "lead/a --tree", spoils=True),
    command("session tail", LINES, lambda stage: f"{stage.printer} --since 0 --full"),
    command("report", LINES, lambda stage: stage.printer),
    command("search", LINES, lambda stage: f"word {stage.printer}"),
    command("export", LINES, lambda stage: f"{stage.printer} -o printer.gz"),
    command("answer", TREE, lambda stage: f"{stage.questioning()} Yes"),
    command("wait", REPLY, "talker"),
    command("wait", LEAD, "lead --tree --timeout 0.001", status=3),
    command("pending", HOME),
    command("session info", LOG, "log"),
    command("session info", LEAD, "lead"),
    command("session info", TYPO, "lead/lane-0000x", status=4),
    command("search", f"{HOME}, no match", "quince"),
    command("search", f"{HOME}, a word of the protocol", "session"),
    command("search", f"{HOME}, not in ASCII", "Привет"),
    command("search", f"{HOME}, many matches", "review"),
    command("models", "none", "fake"),
    command("session model", LOG, "log --mode plan"),
    command("session open", TREE, Stage.openable),
    command("session tail", LOG, "log"),
    command("session tail", f"{LOG}, from its start", "log --since 0"),
    command("session tail", f"{LOG}, from its start, --json", "log --since 0 --json"),
    command("session tail", f"{LOG}, --failures", "log --failures"),
    command("session tail", LEAD, "lead"),
    command("session queue list", MAILBOX, "lead"),
    command("session queue remove", MAILBOX, lambda stage: f"lead {stage.held()}"),
    command("session queue send-now", MAILBOX, lambda stage: f"lead {stage.held()}"),
    command("session queue clear", MAILBOX, "lead", spoils=True),
    command("session allow", TREE, lambda stage: " ".join(stage.asking())),
    command("session deny", TREE, lambda stage: " ".join(stage.asking())),
    command("session turn-cap", LEAD, "lead"),
    command("session coordinator", LEAD, "lead --on"),
    command("session capacity", LEAD, "lead 100"),
    command("session budget", LEAD, "lead --turns 1000000"),
    command("session policy", LEAD, "lead approve-reads", spoils=True),
    command("session rules", LEAD, "lead --allow make"),
    command("session share", LEAD, "lead --on"),
    command("session check", BOARD, lambda stage: f"{stage.board} true"),
    command("tree", BOARD, lambda stage: stage.board),
    command("wait", BOARD, lambda stage: f"{stage.board} --tree --timeout 0.001", status=3),
    command("task add", BOARD, lambda stage: f"{stage.board} {stage.name()} hold"),
    command("task ls", BOARD, lambda stage: stage.board),
    command("task cancel", BOARD, Stage.waiting_task),
    command("task retry", BOARD, Stage.cancelled_task),
    command("report", LEAD, "lead"),
    command("report", LOG, "log"),
    command("report", BOARD, lambda stage: stage.board),
    command("diff", f"{REPOSITORY}, a worktree", lambda stage: f"{stage.board}/first"),
    command("diff", REPOSITORY, Stage.result, spoils=True),
    command("merge", REPOSITORY, Stage.result, spoils=True),
    command("clean", REPOSITORY, Stage.merged, spoils=True),
    command("export", LOG, "log -o log.gz"),
    command("export", LEAD, "lead -o lead.gz"),
    command("import", LOG, lambda stage: f"{_exported(stage)} -n {stage.name()}", spoils=True),
    command("prune", f"{HOME}, --dry-run", "--older-than 0s --dry-run"),
    command("prune", HOME, "--older-than 0s", spoils=True),
    command("trust", HOME),
    command("session cancel", LEAD, "lead --tree", spoils=True),
    command("session resume", LEAD, lambda stage: f"{stage.paused()} --tree", spoils=True),
    command("session fork", LOG, "log"),
    command("session rm", LEAD, "lead --tree", spoils=True),
    command("forum announce", POSTS, "--key style Indent"),
    command("forum rules", POSTS),
    command("forum retire", POSTS, Stage.rule),
    command("offers", POSTS),
    command("offers accept", POSTS, Stage.offer),
    command("offers dismiss", POSTS, Stage.offer),
    command("daemon start", LEAD, _stopped, spoils=True),
    endless("daemon run", LEAD, "", "listens on", stops_daemon=True),
    command("daemon status", HOME),
    command("daemon restart", LEAD, spoils=True),
    command("daemon stop", LEAD, spoils=True),
    command("daemon schema", "none"),
    Case("command", "doctor", HOME, lambda stage: partial(_doctor, stage)),
    Case("command", "host", "none", lambda stage: partial(_serve_host, stage)),
    command("demo", "none"),
    command("simulate", "none", "--seeds 3"),
    command("completion", "none", "bash"),
]
