"""The presets' pure functions. The frames are ones that the real agents sent, cut to what matters."""

import json
from datetime import datetime

import pytest

from acpmux_actors.presets import REAL
from acpmux_actors.presets.gemini import Gemini


def ms(time):
    return int(datetime.fromisoformat(time).timestamp() * 1000)


NOW = ms("2027-01-02T09:14:00Z")
TOO_LARGE = "Request too large for gpt-5 on tokens per min (TPM): Limit 30000, Requested 50000."


def internal(message, **data):
    return {"code": -32603, "message": f"Internal error: {message}", "data": data}


def from_opencode(message):
    return internal(message, service="session", errorName="APIError")


@pytest.mark.parametrize(
    ("harness", "error", "kind"),
    [
        ("claude", internal("API Error: 400 scripted failure", errorKind="unknown"), "lasting"),
        ("claude", internal("API Error: 529 Overloaded.", errorKind="server_error"), "passing"),
        (
            "claude",
            internal("API Error: Request rejected (429) · Slow down", errorKind="rate_limit"),
            "limit",
        ),
        ("codex", {"message": '{"type": "error", "error": {"type": "invalid_request_error"}}'}, "lasting"),
        ("codex", {"message": "unexpected status 529 <unknown status code>: Overloaded"}, "passing"),
        ("codex", {"message": "Selected model is at capacity. Please try a different model."}, "passing"),
        ("codex", {"message": "experiencing high demand, which may cause temporary errors."}, "passing"),
        ("codex", {"message": "exceeded retry limit, last status: 429 Too Many Requests"}, "limit"),
        ("codex", {"message": "unexpected status 520 <unknown status code>: Unknown"}, "passing"),
        ("codex", {"message": "Codex ran out of room in the model's context window."}, "passing"),
        ("codex", {"message": "unexpected status 404 Not Found: that model is unavailable"}, "lasting"),
        ("claude", internal("API Error: 408 Slow", errorKind="unknown"), "passing"),
        ("claude", internal("API Error: 400 tools.0.timeout: 500 is not a string"), "lasting"),
        ("claude", internal("API Error: 400 tools.0.name: `rate_limit` is taken"), "lasting"),
        ("claude", internal("API Error: Unable to connect to API (ENOTFOUND)"), "passing"),
        ("claude", internal("Failed to refresh OAuth token: another process is refreshing it"), "passing"),
        ("claude", internal("EDQUOT: disk quota exceeded, write"), "lasting"),
        ("gemini", {"code": 520, "message": '{"error":{"message":"Unknown"}}'}, "passing"),
        ("claude", internal("API Error: API returned an empty or malformed response (HTTP 200)"), "passing"),
        ("claude", internal(f"API Error: Request rejected (429) · {TOO_LARGE}"), "lasting"),
        ("opencode", from_opencode(TOO_LARGE), "lasting"),
        ("opencode", from_opencode("Unknown error"), "passing"),
        ("opencode", from_opencode("<html><head><title>Error</title></head></html>"), "passing"),
        ("opencode", from_opencode("Something went wrong"), "passing"),
        ("opencode", from_opencode("An error occurred. You can retry your request."), "passing"),
        ("opencode", from_opencode("An internal error has occurred. Please try again later."), "passing"),
        ("codex", {"message": "unexpected status 400 Bad Request: Unknown error"}, "lasting"),
        ("opencode", from_opencode("scripted failure"), "lasting"),
        ("opencode", from_opencode("The model is overloaded"), "passing"),
        ("opencode", from_opencode("Rate limit reached"), "limit"),
        ("gemini", {"code": 400, "message": '{"error":{"message":"scripted failure"}}'}, "lasting"),
        ("gemini", {"code": 500, "message": '{"error":{"message":"oops"}}'}, "passing"),
        ("gemini", {"code": 429, "message": "You have exhausted your capacity on this model."}, "limit"),
    ],
)
def test_an_error_is_classified(harness, error, kind):
    failure = REAL[harness].failure(error, NOW)
    assert (failure.kind, failure.reason, failure.needs) == (kind, "turn.failed", None)
    assert error["message"] in failure.message


@pytest.mark.parametrize(
    ("harness", "error"),
    [
        ("claude", {"code": -32000, "message": "Authentication required"}),
        ("codex", {"code": -32000, "message": "Authentication required"}),
        ("codex", {"message": "unexpected status 403 Forbidden: OAuth token has been revoked"}),
        ("codex", {"message": "Your access token could not be refreshed. Please log out and sign in again."}),
        ("claude", internal("API Error: 403 No access", errorKind="authentication_failed")),
        ("claude", internal("API Error: 400 This organization has been disabled.")),
        ("opencode", from_opencode("Invalid API key. Please try again later.")),
        ("opencode", from_opencode("invalid x-api-key")),
        ("opencode", from_opencode("OAuth token has expired. Please obtain a new token.")),
        ("gemini", {"code": 400, "message": "API key expired. Please renew the API key."}),
        ("opencode", internal("OpenCode service failure", service="session")),
        ("gemini", {"code": -32000, "message": "Gemini API key is missing or not configured."}),
    ],
)
def test_a_missing_login_comes_with_the_remedy(harness, error):
    failure = REAL[harness].failure(error, NOW)
    assert failure.needs == "login"
    assert failure.message.endswith(REAL[harness].login)


UNPAID = "You exceeded your current quota, please check your plan and billing details."
SPEND_LIMIT = (
    "You have reached your specified API usage limits. You will regain access on 2027-02-01 at 00:00 UTC."
)
CODEX_LIMIT = "You've hit your usage limit. Upgrade to Pro, purchase more credits"


@pytest.mark.parametrize(
    ("harness", "error"),
    [
        ("claude", internal("Credit balance is too low", errorKind="billing_error")),
        ("claude", internal("API Error: 402 Add more", errorKind="unknown")),
        ("codex", {"message": "Quota exceeded. Check your plan and billing details."}),
        ("claude", internal("API Error: Extra usage is required for long context", errorKind="rate_limit")),
        ("claude", internal("API Error: 429 Usage credits are required for long context requests.")),
        ("codex", {"message": "Your workspace is out of credits."}),
        ("codex", {"message": "You hit your spend cap set in your workspace."}),
        ("codex", {"message": "To use Codex with your ChatGPT plan, upgrade to Plus."}),
        ("opencode", from_opencode(UNPAID)),
        ("gemini", {"code": 429, "message": f"{UNPAID}\n* Quota exceeded, limit: 0\nPlease retry in 44s."}),
    ],
)
def test_an_account_without_credit_needs_the_person(harness, error):
    assert REAL[harness].failure(error, NOW).needs == "payment"


@pytest.mark.parametrize(
    ("error", "is_brief"),
    [
        ({"message": "exceeded retry limit, last status: 429 Too Many Requests"}, True),
        (internal("API Error: Request rejected (429) · Slow down", errorKind="rate_limit"), True),
        (internal("You've hit your weekly limit", errorKind="rate_limit"), False),
        ({"code": 429, "message": "You have exhausted your daily quota on this model."}, False),
    ],
)
def test_a_limit_on_the_rate_is_told_from_one_on_usage(error, is_brief):
    failure = REAL["claude"].failure(error, NOW)
    assert (failure.kind, failure.is_brief) == ("limit", is_brief)


def claude_limit(resets):
    return internal(f"You've hit your 5-hour limit · resets {resets}", errorKind="rate_limit")


def quota(resets_at):
    return {"code": -32003, "message": "Quota exceeded", "data": {"resetsAt": resets_at}}


@pytest.mark.parametrize(
    ("harness", "error", "reset"),
    [
        ("codex", quota("2027-01-02T14:14:30.000Z"), "2027-01-02T14:14:30Z"),
        ("codex", quota("soon"), None),
        ("claude", quota("2027-01-04T00:00:00.000Z"), "2027-01-04T00:00:00Z"),
        ("claude", claude_limit("2:14pm (UTC)"), "2027-01-02T14:15:00Z"),
        ("claude", claude_limit("12pm (Europe/Paris)"), "2027-01-02T11:01:00Z"),
        ("claude", claude_limit("12am (UTC)"), "2027-01-03T00:01:00Z"),
        ("claude", claude_limit("9:10am (UTC)"), "2027-01-02T09:11:00Z"),
        ("claude", claude_limit("2pm (Nowhere/Known)"), None),
        ("claude", claude_limit("Jan 5, 2pm (UTC)"), "2027-01-05T14:01:00Z"),
        ("claude", claude_limit("Jul 5 at 2:30am (Europe/Paris)"), "2027-07-05T00:31:00Z"),
        ("claude", claude_limit("Jan 1, 2pm (UTC)"), "2028-01-01T14:01:00Z"),
        ("claude", claude_limit("Jan 7, 2028, 3:19pm (UTC)"), "2028-01-07T15:20:00Z"),
        ("claude", claude_limit("Feb 30, 2pm (UTC)"), None),
        ("claude", internal(f"API Error: 400 {SPEND_LIMIT}"), "2027-02-01T00:00:00Z"),
        (
            "codex",
            {"message": f"{CODEX_LIMIT} or try again at Jan 7th, 2027 3:18 PM."},
            "2027-01-07T15:19:00",
        ),
        (
            "codex",
            {"message": f"{CODEX_LIMIT} or try again in 2 days 3 hours 1 minute."},
            "2027-01-04T12:15:00Z",
        ),
        ("codex", {"message": f"{CODEX_LIMIT} or try again later."}, None),
        (
            "opencode",
            from_opencode("Rate limit reached. Please try again in 1.5s."),
            "2027-01-02T09:14:01.5Z",
        ),
        (
            "opencode",
            from_opencode("Rate limit reached. Please try again in 250ms."),
            "2027-01-02T09:14:00.25Z",
        ),
        ("gemini", {"code": 429, "message": "Your quota will reset after 2h3m10s."}, "2027-01-02T11:17:10Z"),
        (
            "gemini",
            {"code": 429, "message": f"{UNPAID}\nPlease retry in 44.09s.\nSuggested retry after 60s."},
            "2027-01-02T09:15:00Z",
        ),
        (
            "gemini",
            {"code": 429, "message": "Exhausted\nSuggested retry after 7200s."},
            "2027-01-02T11:14:00Z",
        ),
    ],
)
def test_a_limits_stated_reset_is_read(harness, error, reset):
    failure = REAL[harness].failure(error, NOW)
    assert (failure.kind, failure.reset_at) == ("limit", reset and ms(reset))


TOOLS = ["ListAgents"]
OUR_CALLS = {
    "claude": {
        "name": "mcp__acpmux__ListAgents",
        "title": "acpmux: ListAgents",
        "_meta": {"claudeCode": {"toolName": "mcp__acpmux__ListAgents"}},
    },
    "codex": {
        "title": "acpmux: ListAgents",
        "rawInput": {"server": "acpmux", "tool": "ListAgents", "arguments": {}},
        "_meta": {"is_mcp_tool_call": True},
    },
    "opencode": {"title": "acpmux_ListAgents", "kind": "other", "rawInput": {}},
    "gemini": {
        "toolCallId": "mcp_acpmux_ListAgents__mcp_acpmux_ListAgents_1798880258672_0",
        "title": "ListAgents (acpmux MCP Server)",
        "_meta": {"gemini-cli": {"mcp": {"server_name": "acpmux", "tool_name": "ListAgents"}}},
    },
}


@pytest.mark.parametrize("harness", ["claude", "codex", "gemini"])  # OpenCode never asks about ours
def test_only_the_agents_own_marks_prove_a_tool_to_be_ours(harness):
    preset, call = REAL[harness], OUR_CALLS[harness]
    assert preset.is_our_tool(call, TOOLS)
    assert not preset.is_our_tool(call | {"_meta": {}}, TOOLS)
    assert not preset.is_our_tool(json.loads(json.dumps(call).replace("acpmux", "acpmux2")), TOOLS)
    assert not preset.is_our_tool(json.loads(json.dumps(call).replace("acpmux", "acpmux__2")), TOOLS)


@pytest.mark.parametrize("harness", REAL)
def test_our_tools_are_not_other_work(harness):
    assert not REAL[harness].is_other_work(OUR_CALLS[harness], TOOLS)
    assert REAL[harness].is_other_work(
        {"toolCallId": "call_1", "title": "make test", "kind": "execute"}, TOOLS
    )


@pytest.mark.parametrize("harness", REAL)
def test_a_call_that_only_resembles_ours_is_not_ours(harness):
    preset, call = REAL[harness], OUR_CALLS[harness]
    assert preset.is_our_call(call, TOOLS)
    assert not preset.is_our_call(json.loads(json.dumps(call).replace("acpmux", "my_acpmux")), TOOLS)
    assert not preset.is_our_call(json.loads(json.dumps(call).replace("acpmux", "acpmux_2")), TOOLS)
    assert not preset.is_our_call(
        {"toolCallId": "call_1", "title": "acpmux_ListAgents", "kind": "execute"}, TOOLS
    )


@pytest.mark.parametrize(
    ("status", "idle", "error"),
    [("active", False, False), ("idle", True, False), ("systemError", True, True)],
)
def test_codexs_thread_status_tells_how_a_turn_went(status, idle, error):
    update = {"sessionUpdate": "session_info_update", "_meta": {"codex": {"threadStatus": {"type": status}}}}
    assert (REAL["codex"].signals_idle(update), REAL["codex"].signals_error(update)) == (idle, error)


def test_geminis_auto_is_priced_as_its_cheapest_candidate_until_a_turn_ends():
    auto = {"modelId": "auto", "description": "Let it decide: gemini-3.1-pro-preview, gemini-3.8-flash"}
    offered = {"models": {"availableModels": [auto], "currentModelId": "auto"}}
    assert Gemini().model(offered) == "gemini-3.8-flash"
