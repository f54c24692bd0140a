"""Checks frames against the official SDK's models, which are generated from ACP's schema."""

import json
from functools import cache

from acp import schema
from pydantic import TypeAdapter

# Each method's parameters and result.
METHODS = {
    "initialize": (schema.InitializeRequest, schema.InitializeResponse),
    "session/new": (schema.NewSessionRequest, schema.NewSessionResponse),
    "session/load": (schema.LoadSessionRequest, schema.LoadSessionResponse),
    "session/resume": (schema.ResumeSessionRequest, schema.ResumeSessionResponse),
    "session/fork": (schema.ForkSessionRequest, schema.ForkSessionResponse),
    "session/list": (schema.ListSessionsRequest, schema.ListSessionsResponse),
    "session/prompt": (schema.PromptRequest, schema.PromptResponse),
    "session/cancel": (schema.CancelNotification, None),
    "session/close": (schema.CloseSessionRequest, schema.CloseSessionResponse),
    "session/delete": (schema.DeleteSessionRequest, schema.DeleteSessionResponse),
    "session/set_mode": (schema.SetSessionModeRequest, schema.SetSessionModeResponse),
    "session/set_config_option": (
        schema.SetSessionConfigOptionBooleanRequest | schema.SetSessionConfigOptionSelectRequest,
        schema.SetSessionConfigOptionResponse,
    ),
    "session/update": (schema.SessionNotification, None),
    "session/request_permission": (schema.RequestPermissionRequest, schema.RequestPermissionResponse),
    "elicitation/create": (schema.CreateElicitationRequest, schema.CreateElicitationResponse),
    "$/cancel_request": (schema.CancelRequestNotification, None),
}
_adapter = cache(TypeAdapter)


def check(frame, asked):
    """`asked` gives the method of each request that the frame may answer. ACP leaves `_` methods open."""
    assert frame["jsonrpc"] == "2.0"
    assert set(frame) - {"jsonrpc", "id"} in ({"method", "params"}, {"result"}, {"error"}), frame
    if "error" in frame:
        _fits(schema.Error, frame["error"])
    elif not (method := frame.get("method") or asked[frame["id"]]).startswith("_"):
        params, result = METHODS[method]
        if "method" in frame:
            assert ("id" in frame) == (result is not None), frame
            _fits(params, frame["params"])
        else:
            _fits(result, frame["result"])


def _fits(model, value):
    """Stricter than the SDK is on the wire, where it mends what it can."""
    _adapter(model).validate_json(
        json.dumps(value), strict=True, extra="forbid", by_alias=True, by_name=False
    )
