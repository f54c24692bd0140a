"""What the daemon assumes of any ACP agent. Each built-in harness overrides what it does differently."""

import re
import shlex
from collections.abc import Collection
from typing import ClassVar, Literal, NamedTuple

from acpmux_actors.core.mail import text_block
from acpmux_actors.core.retry import Failure
from acpmux_actors.core.vocabulary import LARGEST, Access, Asking, Json
from acpmux_actors.presets import failures
from acpmux_actors.protocol import options, usage
from acpmux_actors.protocol.acp import dig
from acpmux_actors.protocol.sandbox import AgentFolder
from acpmux_actors.protocol.tools import SERVER

COMPACTED_SHARE = 0.7

Tools = Collection[str]  # the names of acpmux's own

_NAMED_AS_OURS = re.compile(rf"{SERVER}[\W_]+(\w+)")
_OUR_COMMANDS = re.compile(r"\bacpmux (send|wait)\b")


class Launching(NamedTuple):
    asking: Asking
    tools: Tools
    speaks_acp: bool = False  # the program has been seen to, so it may be a wrapper that adds the word
    sandboxed: bool = False


class Launch(NamedTuple):
    argv: list[str]
    env: dict[str, str]
    files: dict[str, str]
    merged: Json | None = None  # a variable -> JSON to merge into what the user may have in it


class FileAccess(NamedTuple):
    kind: Literal["read", "edit"]
    paths: list[str]  # all that it touches, as the agent gave them; none if that cannot be told


class ShellCommand(NamedTuple):
    line: str
    directory: str | None = "."  # from the session's. None if unclear, and then no rule allows it

    @classmethod
    def of(cls, line: object, directory: object = None) -> "ShellCommand | None":
        line = shlex.join(line) if isinstance(line, list) and all(isinstance(x, str) for x in line) else line
        return cls(line, str(directory or ".")) if isinstance(line, str) else None


def named_paths(tool_call: Json) -> list[str]:
    """The paths of its locations and diffs, or none if one of them is unclear."""
    locations, content = (tool_call.get(field) or [] for field in ("locations", "content"))
    if not (isinstance(locations, list) and isinstance(content, list)):
        return []
    paths = [dig(each, "path") for each in locations + [c for c in content if dig(c, "type") == "diff"]]
    clear = [path for path in paths if isinstance(path, str) and path and not path.startswith("~")]
    return list(dict.fromkeys(clear)) if clear == paths else []


def is_compaction_call(call: Json) -> bool:
    """The two adapters of @agentclientprotocol show a compaction as a tool call."""
    shown = call.get("kind"), call.get("title"), call.get("status")
    return shown == ("think", "Compact conversation", "completed")


class Preset:
    program: ClassVar[list[str]] = []
    package = ""  # on npm
    agent_name = ""  # in its answer to `initialize`
    install = "Check its argv under `harnesses` in config.json."
    login = "Log in with the agent's own command, then try again."
    mode: str | None = None  # the one in which the agent asks before it acts
    asking_modes: ClassVar[list[str]] = []  # all in which it does; none if that is unknown
    sandboxed_mode: str | None = None  # in its place, if that has a sandbox, which cannot start inside ours
    folders: ClassVar[list[AgentFolder]] = []  # what it must write in a sandbox
    tool_limit_ms = 60_000
    result_bytes = 32_000  # how much of a tool's result, in all its blocks, reaches the model uncut
    result_lines = 1_500
    distrusts_results = False  # its model is told to ignore directives in them, unless the prompt says not to
    project_files: ClassVar[list[str]] = []  # settings that run code or allow things before anyone is asked
    reads_last_block = False  # only there does it look for a prompt's mentions and commands
    waits_before_loop = LARGEST  # it takes the next identical call for a loop, and ends the turn
    reports_tokens = False
    reports_cost = False
    saves_cost_at_exit = False  # so a kill loses what that process added, and a fork starts from nothing
    fork_keeps_directory = False  # its copy of a conversation works where the original did
    reports_call_starts = False  # it gives a model call's usage when that starts, as well as when it ends
    has_own_allow_rules = False  # which only `asking` overrides, when a process starts
    can_ask_for_every_command = False
    cancel_leaves_commands = False  # so only stopping the process ends them
    always_covers_any_file = False  # allowing an edit "always" ends its asking about others, as a mode does
    makes_no_folders = False  # an allowed edit fails if the folder of its file is missing
    forgets_cut_turns = False  # it may drop a failed or cancelled turn from its conversation, prompt and all

    def launch(self, program: list[str], how: Launching) -> Launch:
        return Launch(program, {}, {})

    def own_program(self, program: list[str], conversation: str) -> list[str] | None:
        """The agent's own terminal program, on that conversation. `program` is the one that speaks ACP."""
        return None

    def inert_blocks(self, text: str) -> list[Json]:
        """Text that the person did not write, in a form from which the agent takes no command or file."""
        return [text_block(text)]

    def file_access(self, tool_call: Json, earlier: Json) -> FileAccess | None:
        """None unless the request is to read or edit files. `earlier` is the call as it was before that."""
        kind = tool_call.get("kind")
        if kind not in ("read", "search", "edit"):
            return None
        return FileAccess("edit" if kind == "edit" else "read", named_paths(tool_call))

    def shell_command(self, tool_call: Json, earlier: Json) -> ShellCommand | None:
        """What a request would run. `earlier` is the call as the agent showed it before it asked."""
        given = tool_call.get("rawInput") if tool_call.get("kind") == "execute" else None
        return ShellCommand.of(dig(given, "command"), dig(given, "cwd"))

    def asks_early(self, tool_call: Json, earlier: Json) -> bool:
        """Whether the request has overtaken an update that is needed to judge it."""
        return False

    def other_access(self, tool_call: Json) -> Access | None:
        """Of a request that is not for files."""
        if tool_call.get("kind") == "think":
            return "read"
        return "server" if self.may_call_server(tool_call) else None

    def may_call_server(self, tool_call: Json) -> bool:
        """ACP has no kind for an MCP tool."""
        return tool_call.get("kind") not in ("execute", "fetch", "delete", "move")

    def is_our_call(self, tool_call: Json, tools: Tools) -> bool:
        """Whether a call that the agent shows is one to acpmux's tools. It grants nothing."""
        label = f"{tool_call.get('name')} {tool_call.get('title')}"
        return any(name in tools for name in _NAMED_AS_OURS.findall(label))

    def session_meta(self, asking: Asking, sandboxed: bool = False) -> Json | None:
        return None

    def is_our_tool(self, tool_call: Json, tools: Tools) -> bool:
        """Proof enough to approve it, which a title that the model wrote is not."""
        return False

    def is_other_work(self, tool_call: Json, tools: Tools) -> bool:
        return not (self.is_our_call(tool_call, tools) or _OUR_COMMANDS.search(str(tool_call.get("title"))))

    def has_compacted(self, update: Json, message: str, used_before: int) -> bool:
        """`update` is a whole tool call or a usage update, and `message` what the agent said just before.

        ACP has no stable word for a compaction, but otherwise a context only grows.
        """
        return 0 < (usage.count(update.get("used")) or 0) < used_before * COMPACTED_SHARE

    def goes_on_asking(self, elicitation: Json) -> bool:
        """Whether its turn goes on while this question is open, so that an answer could start another."""
        return False

    def signals_idle(self, update: Json) -> bool:
        return False

    def signals_error(self, update: Json) -> bool:
        """Whether the turn has failed, though it will end as `end_turn` with the error as its text."""
        return False

    def tokens(self, prompt_result: Json) -> int | None:
        """What one turn used."""
        return usage.count(dig(prompt_result, "usage", "totalTokens"))

    def model(self, offered: Json) -> str | None:
        """The one in use, as a price table names it, if the agent's options tell."""
        return usage.model_name(options.current(offered, options.MODEL))

    def model_named(self, update: Json) -> str | None:
        """The same, if a usage update tells."""
        return None

    def failure(self, error: Json, now: int) -> Failure:
        return failures.classify(error, now, self.login)
