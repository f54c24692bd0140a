import json

import pytest

from acpmux_actors.core.errors import Refusal
from acpmux_actors.core.settings import Settings
from acpmux_actors.daemon.config import ConfigFile

DOCUMENT = {"defaultCapacity": 3, "harnesses": {"mine": {"argv": ["agënt"]}}}
SAMPLE = json.dumps(DOCUMENT, indent=1, ensure_ascii=False)


@pytest.fixture
def read(tmp_path):
    def read(data):
        (tmp_path / "config.json").write_bytes(data)
        return ConfigFile(str(tmp_path / "config.json")).read()

    return read


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-32"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_a_file_reads_the_same_however_an_editor_saved_it(read, encoding, newline):
    settings = read(SAMPLE.replace("\n", newline).encode(encoding))
    assert (settings.default_capacity, settings.harnesses["mine"].argv) == (3, ["agënt"])


def test_a_missing_file_means_the_defaults(tmp_path):
    assert ConfigFile(str(tmp_path / "config.json")).read() == Settings()


def test_a_whole_number_may_be_written_with_a_point_or_an_exponent(read):
    assert read(b'{"idleAgentMs": 6e5, "defaultCapacity": 10.0}') == Settings()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('{"defaultCapacity": 0}', ["`defaultCapacity`", ">= 1"]),
        ('{"defaultCapacity": "3"}', ["`defaultCapacity`", "`int`"]),
        ('{"capacity": 3}', ["`capacity`", "Allowed:", "defaultCapacity"]),
        ('{"permissionPolicy": "yolo"}', ["`permissionPolicy`", "approve-reads"]),
        ('{"harnesses": {"a": {"argv": ["a"]}, "b": {"argv": "b"}}}', ["`harnesses.b.argv`", "`array"]),
        ('{"harnesses": {"a": {"argv": ["a"], "env": {"N": 1}}}}', ["`harnesses.a.env.N`", "`str`"]),
        ('{"harnesses": {"a": {"program": "a"}}}', ["`harnesses.a`", "Allowed: argv, command, args"]),
        ('{"harnesses": {"a": {"argv": ["a"], "command": "a"}}}', ["`harnesses.a`", "only one"]),
        ('{"harnesses": {"claude": {"args": ["-v"]}}}', ["`harnesses.claude`", "`command`"]),
        ('{"hosts": {"box": {"argv": ["ssh"], "dirs": {"/a": "~/a"}}}}', ["`hosts.box.dirs`", "absolute"]),
        ('{"harnesses": {"a": {}}}', ["`harnesses.a` needs `argv`"]),
        ('{"defaultHarness": "clod"}', ["`defaultHarness`", "claude"]),
        ('{"hosts": {"box": {}}}', ["`hosts.box`", "`argv`", "`ray`"]),
        ('{"loopGuard": 1, "loopGuard": 0}', ["`loopGuard` appears twice"]),
        ('{\n"loopGuard": /* a\nfew */ x\n}', ["line 3, column 8"]),
        ("", ["one object"]),
        ("[]", ["`object`"]),
    ],
)
def test_a_bad_file_is_refused_with_its_path_the_key_and_what_is_allowed(read, tmp_path, text, expected):
    with pytest.raises(Refusal) as refused:
        read(text.encode())
    for part in [str(tmp_path / "config.json"), *expected]:
        assert part in refused.value.message


def test_an_entry_can_be_pasted_from_an_editors_settings(read):
    settings = read(b"""{ // mine
        "harnesses": {"a": {"type": "custom", "command": "a", "args": ["http://x/*", "\\",]", /* more */],},},
        "hosts": {"box": {"command": "ssh", "args": ["box"]}},
    }""")
    assert settings.harnesses["a"].argv == ["a", "http://x/*", '",]']
    assert settings.hosts["box"].argv == ["ssh", "box"]


def test_a_path_on_this_machine_is_the_same_however_it_is_spelled(read, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(home := tmp_path.resolve()))
    (home / "code").symlink_to(home / "real")
    box = {"argv": ["~/tunnel", "~/acpmux"], "dirs": {"~/./code/": "/there//code/"}}
    settings = read(json.dumps({"hosts": {"box": box}, "notifyCommand": ["sh", "~/tell"]}).encode())
    assert settings.hosts["box"].argv == [f"{home}/tunnel", "~/acpmux"]
    assert settings.notify_command == ["sh", f"{home}/tell"]
    assert {settings.move_dir(f"{home}/{each}/a", None, "box") for each in ("code", "real")} == {
        "/there/code/a"
    }


def test_a_command_may_be_a_shell_line_and_may_name_the_home_as_a_variable(read, monkeypatch):
    monkeypatch.setenv("HOME", "/home/me")
    settings = read(b'{"worktreeSetup": "npm ci && make", "notifyCommand": "cat >> ~/events"}')
    assert settings.worktree_setup == ["sh", "-c", "npm ci && make"]
    assert settings.notify_command == ["sh", "-c", "cat >> ~/events"]
    settings = read(b'{"notifyCommand": ["$HOME/tell", "${HOME}/a", "$HOMER/a"]}')
    assert settings.notify_command == ["/home/me/tell", "/home/me/a", "$HOMER/a"]
