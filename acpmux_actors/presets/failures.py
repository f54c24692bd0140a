"""What an agent's error says about trying again."""

import re

from acpmux_actors.core.retry import Failure
from acpmux_actors.core.vocabulary import Json
from acpmux_actors.presets import resets
from acpmux_actors.protocol import jsonrpc

AUTH_REQUIRED = -32000
QUOTA_EXCEEDED = -32003
PAYMENT = "The account needs credit or another plan, or the agent needs another login."

_STATUS = re.compile(r"(?:status|api error|http)\W{1,3}([45]\d\d)\b")
_PASSING_STATUSES = {408, 409, 425, *range(500, 600)} - {501, 505}
_UNPAID = re.compile(
    r"plan and billing|billing.error|insufficient.(quota|credits?|balance|funds)|credit balance"
    r"|out of credits|spend cap|with your chatgpt plan|(extra usage is|usage credits are) required"
)
_NO_QUOTA = re.compile(r"\blimit: 0\b")  # Gemini's word for a model that the plan lacks
_TOO_LARGE = re.compile(r"request too large for")  # for a whole minute's tokens, so no wait helps
_USAGE_LIMIT = re.compile(
    r"usage.?limit|hit your .*limit|exhausted your|(daily|per.?day).{0,20}(limit|quota)|limit.*per.?day"
)
_RATE_LIMIT = re.compile(r"rate.?limit|(?<!disk )quota|too many requests|resource.exhausted|\b429\b")
_LOGIN = re.compile(r"auth|log ?in|api.key")
_BAD_LOGIN = re.compile(
    r"(invalid|incorrect|missing) (x-)?api.key|api.key (is )?(not valid|invalid|missing|expired)|unauthorized"
    r"|token (has been |has |is |was )?(expired|revoked|already used)|token refresh failed|invalid_grant"
    r"|could not (be refreshed|refresh)|authentication.failed|organization has been disabled"
)
_BUSY = re.compile(r"\bbusy\b|already (running|processing|in progress)|(prompt|turn) (is )?in progress")
_PASSING = re.compile(
    r"overload|unavailable|timed? ?out|transport|network|connection|disconnect|socket|econn|fetch failed"
    r"|(unable to|cannot) connect|enotfound|eai_again|error sending request|bad gateway"
    r"|ebusy|(resource|device|file|database|server|service|model) (is )?busy"
    r"|server.(had an )?error|temporar|at capacity|process is refreshing|\b(500|502|503|504|529)\b"
)
# What a server in trouble, or one that stands before it, says. Many an error that lasts ends so too.
_VAGUE = re.compile(
    r"unknown error|<html|malformed response|something went wrong|try again later|retry your request"
)


def classify(error: Json, now: int, login: str) -> Failure:
    """`error` is a JSON-RPC error, and `login` says how to log in."""
    message = str(error.get("message") or "The agent answered with an error.")[:2000]
    if (data := error.get("data")) is not None:
        message += f" {jsonrpc.encode(data).decode()[:1000]}"
    code, words, reset_at = error.get("code"), message.lower(), resets.stated(error, now)
    status = _status(code, words)
    if _NO_QUOTA.search(words) or (not reset_at and (status == 402 or _UNPAID.search(words))):
        return Failure("passing", f"{message.rstrip('.')}. {PAYMENT}", needs="payment")
    if _TOO_LARGE.search(words):
        return Failure("lasting", message)
    is_used_up = code == QUOTA_EXCEEDED or _USAGE_LIMIT.search(words)
    if is_used_up and (reset_at or status in (None, 403, 429)):
        return Failure("limit", message, reset_at)
    if status == 429 or (status not in range(400, 500) and _RATE_LIMIT.search(words)):
        return Failure("limit", message, reset_at, is_brief=True)
    # The words of a request that was refused are often the request's own.
    if status in _PASSING_STATUSES or (not status and _PASSING.search(words)):
        return Failure("passing", message)
    if not status and _BUSY.search(words):
        return Failure("busy", message)
    if status == 401 or (_LOGIN if code == AUTH_REQUIRED else _BAD_LOGIN).search(words):
        return Failure("passing", f"{message.rstrip('.')}. {login}", reason="auth.required", needs="login")
    return Failure("passing" if not status and _VAGUE.search(words) else "lasting", message)


def _status(code: object, words: str) -> int | None:
    """The HTTP status with which the model's API answered."""
    if isinstance(code, int) and 400 <= code < 600:
        return code
    return int(found[1]) if (found := _STATUS.search(words)) else None
