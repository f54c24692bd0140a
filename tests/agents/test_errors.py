"""A model API's errors, as each agent passes them on."""

import time

import pytest

from acpmux_actors import Refusal
from tests.agents import user as files
from tests.agents.model import PATIENCE_SECONDS, HttpError
from tests.agents.watching import finish, outcomes

FIRST_DELAY_MS, LAST_DELAY_MS = 600_000, 3_600_000
AT_ONCE = {"retry-after": "0"}  # for an agent's own retries

BAD_REQUEST = HttpError(400, {"type": "invalid_request_error", "message": "The prompt is malformed"})
OVERLOADED = HttpError(503, {"code": "server_is_overloaded", "message": "The model is overloaded"}, AT_ONCE)
RATE_LIMITED = HttpError(429, {"type": "rate_limit_error", "message": "Rate limit reached"}, AT_ONCE)
UNKNOWN_520 = HttpError(520, {"message": "Unknown error"}, AT_ONCE)
UNPAID = HttpError(
    429, {"type": "insufficient_quota", "message": "Check your plan and billing details"}, AT_ONCE
)
BAD_KEY = HttpError(401, {"type": "authentication_error", "message": "invalid x-api-key"})

LOGIN = {
    "claude": "claude-agent-acp --cli auth login",
    "codex": "codex-acp cli login",
    "opencode": "opencode auth login",
    "gemini": "Run `gemini`",
}


@pytest.fixture
def config():
    return {"autoResumeDelaysMs": [FIRST_DELAY_MS, LAST_DELAY_MS]}


def fail(client, model, error):
    """Returns the refusal of a prompt that meets this error, and the turn's result."""
    with pytest.raises(Refusal) as refused:
        client.ask("a", model.script(error))
    result = client.events("a", kinds=["turn_result"])[-1]
    assert result.msg.outcome == "errored"
    return refused.value, result


def test_errors_are_errors_and_only_those_that_pass_are_retried(client, model, harness):
    def meet(error):
        refusal, result = fail(client, model, error)
        assert client.ask("a", model.script("well again")).text == "well again"
        return refusal, result.msg.get("retryAt") and result.msg.retry_at - result.at

    client.new("a", harness=harness)
    refusal, delay = meet(BAD_REQUEST)
    assert "The prompt is malformed" in refusal.message
    assert delay is None
    assert meet(OVERLOADED)[1] == FIRST_DELAY_MS
    assert meet(RATE_LIMITED)[1] == FIRST_DELAY_MS
    refusal, delay = meet(BAD_KEY)
    assert (refusal.reason, delay) == ("auth.required", FIRST_DELAY_MS)
    assert LOGIN[harness] in refusal.message
    refusal, delay = meet(UNPAID)
    assert delay is None and "needs credit" in refusal.message
    assert meet(UNKNOWN_520)[1] == FIRST_DELAY_MS


@pytest.fixture
def subscriber(user):
    """Claude Code reads a usage limit's headers only when it runs on a subscription."""
    user.env["CLAUDE_CODE_OAUTH_TOKEN"] = user.env.pop("ANTHROPIC_API_KEY")


def usage_limit(harness, reset):
    match harness:
        case "claude":
            said = {"status": "rejected", "reset": reset, "representative-claim": "five_hour"}
            headers = {f"anthropic-ratelimit-unified-{name}": value for name, value in said.items()}
            return HttpError(429, {"type": "rate_limit_error", "message": "Limit reached"}, headers)
        case "codex":
            said = {"used-percent": 100, "window-minutes": 300, "reset-at": reset}
            headers = {f"x-codex-primary-{name}": value for name, value in said.items()}
            headers["x-codex-rate-limit-reached-type"] = "rate_limit_reached"
            return HttpError(429, {"type": "usage_limit_reached", "resets_at": reset}, headers)


@pytest.mark.parametrize("harness", ["claude", "codex"])
@pytest.mark.parametrize("hours", [5, 120])
def test_a_usage_limit_is_retried_at_its_stated_reset(subscriber, client, model, harness, hours):
    reset = int(time.time()) + hours * 3600
    client.new("a", harness=harness)
    fail(client, model, usage_limit(harness, reset))
    assert reset <= client.info("a").retry_at / 1000 <= reset + 60


def test_geminis_usage_limit_is_retried_after_its_stated_delay(client, model):
    delay = {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "18000s"}
    client.new("a", harness="gemini")
    _, result = fail(client, model, HttpError(429, {"code": 429, "message": "Exhausted", "details": [delay]}))
    assert result.msg.retry_at - result.at == 18_000_000


def test_geminis_reset_is_read_from_its_words(client, model):
    said = "You have exhausted your capacity on this model. Your quota will reset after 2h3m10s."
    why = {"@type": "type.googleapis.com/google.rpc.ErrorInfo", "reason": "QUOTA_EXHAUSTED"}
    why["domain"] = "cloudcode-pa.googleapis.com"
    client.new("a", harness="gemini")
    _, result = fail(client, model, HttpError(429, {"code": 429, "message": said, "details": [why]}))
    assert result.msg.retry_at - result.at == 7_390_000


@pytest.mark.parametrize("config", [{"autoResumeDelaysMs": [0]}])
def test_codex_goes_on_by_itself_when_its_context_is_full(client, model):
    full = HttpError(400, {"code": "context_length_exceeded", "message": "Your input exceeds the window"})

    def full_until_compacted(request):
        return "recovered" if "## Work State" in request.heard else full

    client.new("a", model.script(full_until_compacted), harness="codex")
    assert finish(client, "a") == "recovered"


KEY_NAMES = {"claude": "ANTHROPIC_API_KEY", "gemini": "GEMINI_API_KEY"}


@pytest.mark.parametrize("config", [{"autoResumeDelaysMs": [0]}])
def test_a_new_key_in_the_persons_shell_is_taken_after_a_failed_login(client, model, acpmux, harness):
    script = model.script(lambda request: "logged in" if "new-dummy-key" in request.headers else BAD_KEY)
    client.new("a", script, harness=harness)
    waited = client.wait("a", timeout=PATIENCE_SECONDS)
    assert waited.state == "paused" and LOGIN[harness] in waited.reason
    assert outcomes(client, "a") == ["errored"] * 2

    acpmux("daemon", "restart")
    acpmux("session", "resume", "a", env={KEY_NAMES.get(harness, "TEST_KEY"): "new-dummy-key"})
    assert finish(client, "a") == "logged in"


@pytest.mark.parametrize("config", [{"autoResumeDelaysMs": [0]}])
def test_work_goes_on_by_itself_after_an_overload(client, model, harness):
    def overloaded_until_resumed(request):
        return "recovered" if "Your last turn was cut short" in request.heard else OVERLOADED

    client.new("a", model.script(overloaded_until_resumed, overloaded_until_resumed), harness=harness)
    assert finish(client, "a") == "recovered"
    assert outcomes(client, "a") == ["errored", "completed"]


@pytest.fixture
def logged_out(user):
    for name in ["ANTHROPIC_API_KEY", "GEMINI_API_KEY"]:
        del user.env[name]
    with_login = user.files[files.CODEX].replace('env_key = "TEST_KEY"', "requires_openai_auth = true")
    user.write(files.CODEX, with_login)
    user.add(files.OPENCODE, provider={})


def test_a_missing_login_says_how_to_log_in(logged_out, client, harness):
    with pytest.raises(Refusal, match=LOGIN[harness]):
        client.new("a", harness=harness)
        client.ask("a", "hello")
