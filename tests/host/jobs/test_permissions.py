import json
import time

from acpmux_actors.core.masking import Masker
from acpmux_actors.host.locating import Locator
from acpmux_actors.host.masking import MaskedStream
from acpmux_actors.host.trust import refusal
from acpmux_actors.protocol.frames import Locate, Spawn
from acpmux_actors.system.home import Home
from tests.rig.repos import git, new_repo


def test_an_edit_to_another_checkout_is_always_known_as_one(tmp_path):
    repo, home = new_repo(tmp_path / "repo", {"a": ""}), Home(tmp_path / "home")
    git(repo, "worktree", "add", "-q", lane := home.file("worktrees/lane"))

    def places(is_edit):
        paths = [str(repo / ".env"), home.file("landing/scratch/1.log"), home.file("landing/../config.json")]
        return Locator(Locate("l", paths, lane, "tree", [], [], is_edit), home, [], None).places()

    assert places(is_edit=False) == ["outside", "readable", "outside"]
    assert places(is_edit=True) == ["other_checkout", "readable", "outside"]


def test_a_spawn_with_no_list_of_trusted_projects_needs_no_trust(tmp_path):
    repo = str(new_repo(tmp_path / "repo", {".mcp.json": "{}"}))
    spawn = Spawn("a", [], repo, "tree", None, {}, {}, [], None, None, project_files=[".mcp.json"])
    assert refusal(spawn, repo, {}) is None
    assert refusal(spawn._replace(trusted=[]), repo, {}).cause == "project.untrusted"


def test_a_line_of_nothing_but_passwords_is_masked_quickly():
    def line(password):
        content = {"text": f"db://user:{password}@host " * 300_000}
        update = {"sessionUpdate": "agent_message_chunk", "content": content}
        return json.dumps({"params": {"update": update}}).encode() + b"\n"

    data, began = line("secret"), time.process_time()
    masked = MaskedStream(Masker({})).feed(data, 0)
    assert time.process_time() - began < 1
    assert masked == line("******")
