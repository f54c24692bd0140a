"""What the daemon assumes of any ACP agent. Each built-in harness overrides what it does differently."""

import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime
from typing import ClassVar, NamedTuple

from acpmux_actors.core.retry import Failure
from acpmux_actors.core.vocabulary import LARGEST, Json
from acpmux_actors.protocol import jsonrpc, tools
from acpmux_actors.protocol.acp import dig

AUTH_REQUIRED = -32000
QUOTA_EXCEEDED = -32003

_LIMIT = re.compile(
    r"rate.?limit|usage.?limit|quota|too many requests|resource.exhausted|hit your .*limit|\b429\b"
)
_LOGIN = re.compile(r"auth|log ?in|api.key")
_BAD_KEY = re.compile(
    r"(invalid|incorrect|missing) (x-)?api.key|api.key (is )?(not valid|invalid|missing)|unauthorized"
)
_BUSY = re.compile(r"\bbusy\b|already (running|processing|in progress)|(prompt|turn) (is )?in progress")
_PASSING = re.compile(
    r"overload|unavailable|timed? ?out|transport|network|connection|disconnect|socket|econn|fetch failed"
    r"|ebusy|(resource|device|file|database|server|service|model) (is )?busy"
    r"|server.(had an )?error|temporar|at capacity|\b(500|502|503|504|529)\b"
)
_OUR_TOOLS = re.compile(rf"{tools.SERVER}[\W_]+({'|'.join(tools.TOOLS)})\b|\bacpmux (send|wait)\b")


class Launch(NamedTuple):
    argv: list[str]
    env: dict[str, str]
    files: dict[str, str]


class Preset:
    program: ClassVar[list[str]] = []
    install = "Check its argv under `harnesses` in config.json."
    login = "Log in with the agent's own command, then try again."
    mode: str | None = None  # the one in which the agent asks before it acts
    tool_limit_ms = 60_000
    reports_tokens = False
    has_own_allow_rules = False  # which only a process started `strict` overrides
    cancel_leaves_commands = False  # so only stopping the process ends them
    forgets_cut_turns = False  # it may drop a failed or cancelled turn from its conversation, prompt and all

    def launch(self, program: list[str], env: Mapping[str, str], strict: bool) -> Launch:
        """`env` is what the agent would get; the result holds only what to lay over it. May refuse."""
        return Launch(program, {}, {})

    def session_meta(self, strict: bool) -> Json | None:
        return None

    def is_our_tool(self, tool_call: Json) -> bool:
        """Proof enough to approve it, which a title that the model wrote is not."""
        return False

    def is_other_work(self, tool_call: Json) -> bool:
        label = f"{tool_call.get('name')} {tool_call.get('title')}"
        return not self.is_our_tool(tool_call) and not _OUR_TOOLS.search(label)

    def signals_idle(self, update: Json) -> bool:
        return False

    def signals_error(self, update: Json) -> bool:
        """Whether the turn has failed, though it will end as `end_turn` with the error as its text."""
        return False

    def tokens(self, prompt_result: Json) -> int | None:
        """What one turn used."""
        total = dig(prompt_result, "usage", "totalTokens")
        return total if isinstance(total, int) and 0 <= total < 1 << 40 else None

    def reset_at(self, error: Json, now: int) -> int | None:
        """When a usage limit ends, if the error says."""
        stated = dig(error, "data", "resetsAt")
        if isinstance(stated, str):
            with suppress(ValueError):
                stated = datetime.fromisoformat(stated).timestamp()
        if not isinstance(stated, int | float) or not 0 < stated < LARGEST:
            return None
        return int(stated if stated > now / 100 else stated * 1000)  # it may be in seconds

    def failure(self, error: Json, now: int) -> Failure:
        """Classifies a JSON-RPC error."""
        message = str(error.get("message") or "The agent answered with an error.")[:2000]
        if (data := error.get("data")) is not None:
            message += f" {jsonrpc.encode(data).decode()[:1000]}"
        code, words = error.get("code"), message.lower()
        if code in (QUOTA_EXCEEDED, 429) or _LIMIT.search(words):
            return Failure("limit", message, self.reset_at(error, now))
        if _PASSING.search(f"{code} {words}"):
            return Failure("passing", message)
        if _BUSY.search(words):
            return Failure("busy", message)
        if code == 401 or (_LOGIN if code == AUTH_REQUIRED else _BAD_KEY).search(words):
            return Failure("lasting", f"{message.rstrip('.')}. {self.login}", reason="auth.required")
        return Failure("lasting", message)
