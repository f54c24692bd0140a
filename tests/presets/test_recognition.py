"""Which preset a harness gets, and how its program is then started."""

import subprocess

import pytest

from acpmux_actors.core.settings import HarnessEntry, Settings
from acpmux_actors.presets import BUILT_IN, REAL, preset_for
from acpmux_actors.presets.base import Launching


def found(name, argv, preset=None, recognised=None):
    settings = Settings(harnesses={name: HarnessEntry(argv=argv.split(), preset=preset)})
    chosen = preset_for(name, settings, recognised)
    return next((harness for harness, each in BUILT_IN.items() if each is chosen), None)


@pytest.mark.parametrize(
    ("argv", "harness"),
    [
        ("opencode acp", "opencode"),
        ("/opt/bin/codex-acp", "codex"),
        ("npx -y @agentclientprotocol/claude-agent-acp@0.117.1", "claude"),
        ("bunx opencode-ai@latest acp", "opencode"),
        ("pnpm dlx @google/gemini-cli --acp", "gemini"),
        ("npx --package @google/gemini-cli gemini", "gemini"),
        ("/usr/bin/node --no-warnings /lib/node_modules/@google/gemini-cli/bundle/gemini.js", "gemini"),
        ("env A=1 gemini", "gemini"),
        ("my-agent --backend gemini", None),
        ("node /src/gemini/agent.js", None),
        ("npx opencode-ai-fork", None),
        ("node", None),
    ],
)
def test_a_known_agent_is_told_by_its_argv(argv, harness):
    assert found("mine", argv) == harness


def test_a_stated_preset_comes_first_then_the_program_then_the_name():
    assert found("claude", "opencode acp", preset="codex", recognised="gemini") == "codex"
    assert found("claude", "wrapper", recognised="gemini") == "gemini"
    assert found("claude", "opencode acp") == "opencode"
    assert found("claude", "wrapper") == "claude"


@pytest.mark.parametrize(("harness", "word"), [("opencode", "acp"), ("gemini", "--acp")])
def test_the_word_that_starts_acp_is_given_once(harness, word):
    launch = REAL[harness].launch
    assert launch([harness], Launching("nothing", [])).argv.count(word) == 1
    assert launch([harness, word], Launching("nothing", [])).argv.count(word) == 1
    assert word not in launch(["wrapper"], Launching("nothing", [], speaks_acp=True)).argv


def test_gemini_refuses_deny_all_where_system_policies_would_displace_ours(tmp_path):
    argv = REAL["gemini"].launch(["echo", "started"], Launching("everything", [])).argv
    argv = [word.replace("/etc/gemini-cli/policies", str(tmp_path)) for word in argv]
    assert subprocess.check_output(argv, text=True).startswith("started --acp")

    (tmp_path / "company.toml").touch()
    refused = subprocess.run(argv, capture_output=True, text=True, check=False)
    assert (refused.returncode, refused.stdout) == (1, "")
    assert "company.toml. Choose another policy" in refused.stderr
