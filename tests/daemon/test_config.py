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
        ('{"harnesses": {"a": {"command": "a"}}}', ["`harnesses.a`", "Allowed: argv, env"]),
        ('{"harnesses": {"a": {}}}', ["`harnesses.a` needs `argv`"]),
        ('{"defaultHarness": "clod"}', ["`defaultHarness`", "claude"]),
        ('{"hosts": {"box": {}}}', ["`hosts.box`", "`argv`", "`ray`"]),
        ('{"loopGuard": 1, "loopGuard": 0}', ["`loopGuard` appears twice"]),
        ('{\n"loopGuard": 1 // few\n}', ["line 2"]),
        ("", ["one object"]),
        ("[]", ["`object`"]),
    ],
)
def test_a_bad_file_is_refused_with_its_path_the_key_and_what_is_allowed(read, tmp_path, text, expected):
    with pytest.raises(Refusal) as refused:
        read(text.encode())
    for part in [str(tmp_path / "config.json"), *expected]:
        assert part in refused.value.message
