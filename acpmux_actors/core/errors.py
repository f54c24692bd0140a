"""The one way to say no."""

from typing import Any

INVALID_PARAMS = -32602
NOT_FOUND = -32002
REFUSED = -32010
IF_UPGRADED = "If acpmux was upgraded since the daemon started, run `acpmux daemon restart`."

_CODES = {
    "json.invalid": -32700,
    "request.invalid": -32600,
    "method.unknown": -32601,
    "params.invalid": INVALID_PARAMS,
    "name.invalid": INVALID_PARAMS,
    "steer.unavailable": INVALID_PARAMS,
    "turn.failed": -32603,
    "internal": -32603,
    "auth.required": -32000,
}


class IllegalMove(Exception):
    """A state machine was asked for a transition that it does not have, which is a bug."""


class MissingField(AttributeError):
    """A result lacks a field that was asked for, as an older daemon's may."""


class Refusal(Exception):
    """A request that is not carried out. The message gives the cause and the remedy."""

    def __init__(self, reason: str, message: str, **data: Any) -> None:
        super().__init__(message)
        self.reason = reason
        self.message = message
        self.data = data

    @classmethod
    def of_bug(cls, error: Exception) -> "Refusal":
        return cls(
            "internal", f"acpmux failed on this ({type(error).__name__}). Its daemon.log has the details."
        )

    @property
    def code(self) -> int:
        return NOT_FOUND if self.reason.endswith(".not_found") else _CODES.get(self.reason, REFUSED)

    def to_json(self) -> dict[str, Any]:
        return {"code": self.code, "message": self.message, "data": {"reason": self.reason, **self.data}}
