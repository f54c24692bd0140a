"""A new user's home and environment, in which all four agents talk to the scripted model and nothing else."""

import json
import os

KEY = "dummy-key-for-the-scripted-model"
OPENCODE_EXTRAS = (
    "AUTOUPDATE",
    "MODELS_FETCH",
    "DEFAULT_PLUGINS",
    "LSP_DOWNLOAD",
    "CLAUDE_CODE",
    "EXTERNAL_SKILLS",
)

CLAUDE = ".claude/settings.json"
CODEX = ".codex/config.toml"
OPENCODE = ".config/opencode/opencode.json"
GEMINI = ".gemini/settings.json"


class User:
    def __init__(self, home, url):
        self.home = home
        self.files = {}
        (home / "tmp").mkdir(parents=True)
        self.env = {
            "HOME": str(home),
            "TMPDIR": str(home / "tmp"),  # Codex makes no sandbox helpers for a home inside TMPDIR
            "PATH": f"{os.environ['ACPMUX_AGENTS_BIN']}:/usr/bin:/bin",
            "SHELL": "/bin/bash",
            "NODE_COMPILE_CACHE": f"{os.environ['ACPMUX_AGENTS_BIN']}/../compiled",  # for a quicker start
            "LANG": "C.UTF-8",
            "WAKEPY_FAKE_SUCCESS": "1",
            "NO_BROWSER": "1",
            "DO_NOT_TRACK": "1",
            "ANTHROPIC_BASE_URL": url,
            "ANTHROPIC_API_KEY": KEY,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "CLAUDE_CODE_MAX_RETRIES": "0",
            "TEST_KEY": KEY,
            **{f"OPENCODE_DISABLE_{extra}": "1" for extra in OPENCODE_EXTRAS},
            "OPENCODE_PURE": "1",
            "npm_config_offline": "true",
            "GOOGLE_GEMINI_BASE_URL": url,
            "GEMINI_API_KEY": KEY,
        }
        self.write(CLAUDE, "{}")
        self.write(CODEX, _codex(url))
        self.write(OPENCODE, json.dumps(_opencode(url)))
        self.write(GEMINI, json.dumps(_GEMINI))

    def write(self, name, text):
        (self.home / name).parent.mkdir(parents=True, exist_ok=True)
        (self.home / name).write_text(text)
        self.files[name] = text

    def add(self, name, **settings):
        self.write(name, json.dumps(json.loads(self.files[name]) | settings))


def _codex(url):
    return f"""\
model_provider = "scripted"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
features = {{ plugins = false, apps = false }}
[model_providers.scripted]
name = "scripted"
base_url = "{url}/v1"
wire_api = "responses"
env_key = "TEST_KEY"
request_max_retries = 0
stream_max_retries = 0
"""


def _opencode(url):
    provider = {
        "npm": "@ai-sdk/openai-compatible",
        "models": {"first": {"tool_call": True}, "second": {"tool_call": True}},
        "options": {"baseURL": f"{url}/v1", "apiKey": "{env:TEST_KEY}"},
    }
    return {
        "$schema": "https://opencode.ai/config.json",  # which OpenCode would add by itself
        "model": "scripted/first",
        "small_model": "scripted/first",
        "share": "disabled",
        "enabled_providers": ["scripted"],
        "provider": {"scripted": provider},
    }


_GEMINI = {
    "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False, "maxAttempts": 1},
    "model": {"name": "gemini-2.5-pro"},
    "privacy": {"usageStatisticsEnabled": False},
    "security": {"auth": {"selectedType": "gemini-api-key"}},
}
