"""JSON-RPC 2.0, one message a line."""

import re
from typing import Any, TypeVar

import msgspec
from msgspec import Raw, Struct

from acpmux_actors.core.errors import Refusal
from acpmux_actors.protocol.validation import explain

T = TypeVar("T")

encode = msgspec.json.encode
_encode_lines = msgspec.json.Encoder().encode_lines
BAD_JSON = (msgspec.DecodeError, RecursionError)
_NULL = Raw(b"null")

# An escaped backslash, a whole surrogate pair, or (in the group) half of one.
_SURROGATES = re.compile(rb"\\\\|\\ud[89ab]..\\ud[c-f]..|(\\ud[89a-f][0-9a-f]{2})", re.IGNORECASE)
_ANY_SURROGATE = re.compile(rb"\\u[dD]")


class RpcMessage(Struct):
    """A request, notification or response. A part that is absent is an empty Raw, and so false."""

    jsonrpc: Raw = Raw()
    id: Raw = Raw()
    method: str | None = None
    params: Raw = Raw()
    result: Raw = Raw()
    error: Raw = Raw()

    @property
    def failed(self) -> bool:
        return _is_present(self.error)


class _Identified(Struct):
    id: Raw = Raw()


def _is_present(raw: Raw) -> bool:
    return bool(raw) and raw != _NULL


decode = msgspec.json.Decoder(RpcMessage).decode


def mend(data: bytes) -> bytes:
    """Makes U+FFFD of invalid UTF-8, and of the half emoji that Node emits when it cuts a string."""
    if not data.isascii():
        data = data.decode(errors="replace").encode()
    if _ANY_SURROGATE.search(data):
        data = _SURROGATES.sub(lambda match: rb"\ufffd" if match[1] else match[0], data)
    return data


def read_request(line: bytes) -> RpcMessage:
    try:
        return decode(line)
    except msgspec.ValidationError as error:
        raise Refusal(
            "request.invalid", f"Not a JSON-RPC message: {error}. Send one object a line."
        ) from None
    except BAD_JSON as error:
        raise Refusal("json.invalid", f"{error}. Send one JSON-RPC object a line.") from None


def id_of(line: bytes) -> bytes:
    """The id of a line that is not a valid request, if it has one."""
    try:
        return bytes(msgspec.json.decode(line, type=_Identified).id)
    except BAD_JSON:
        return b""


def parse(raw: Raw, shape: type[T], of: str) -> T:
    try:
        return msgspec.json.decode(raw if _is_present(raw) else b"{}", type=shape)
    except BAD_JSON as error:
        raise Refusal("params.invalid", f"Bad parameters for {of}: {explain(error, shape)}") from None


def request(request_id: int | str, method: str, params: Any) -> bytes:
    return encode({"jsonrpc": "2.0", "id": request_id, "method": method, "params": params}) + b"\n"


def notification(method: str, params: Any) -> bytes:
    """It may hold an agent's longest line, which adding a newline would copy."""
    return _encode_lines([{"jsonrpc": "2.0", "method": method, "params": params}])


def response(request_id: Raw | bytes, result: Any) -> bytes:
    """A Refusal becomes an error response."""
    outcome = {"error": result.to_json()} if isinstance(result, Refusal) else {"result": result}
    return encode({"jsonrpc": "2.0", "id": Raw(request_id or b"null"), **outcome}) + b"\n"
