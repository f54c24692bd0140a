import json

import pytest

from acpmux_actors.core.errors import Refusal
from acpmux_actors.host.environment import overlay


def test_the_users_config_is_kept_except_where_ours_must_hold():
    theirs = {"model": "m", "agents": {"enabled": True, "max_depth": 2}}
    env = overlay({"CODEX_CONFIG": json.dumps(theirs)}, "CODEX_CONFIG", {"agents": {"enabled": False}})
    assert json.loads(env["CODEX_CONFIG"]) == {"model": "m", "agents": {"enabled": False, "max_depth": 2}}


@pytest.mark.parametrize("text", ['{"key": "sk-secret"', '["sk-secret"]'])
def test_a_config_that_is_no_object_is_refused_without_being_shown(text):
    with pytest.raises(Refusal, match="CODEX_CONFIG must be a JSON object") as refused:
        overlay({"CODEX_CONFIG": text}, "CODEX_CONFIG", {})
    assert "sk-secret" not in refused.value.message
