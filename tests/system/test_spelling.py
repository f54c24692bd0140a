"""What people type means what they meant, where no shell has read it first."""

import sys

import pytest

from acpmux_actors.cli.doctor.daemon import check_notify_command
from tests.rig.waiting import until


def test_a_harness_may_use_the_home_and_the_trees_variables(site):
    program = site.folder / "bin" / "agent"
    program.parent.mkdir()
    program.write_text(f'#!/bin/sh\nexec "{sys.executable}" -m acpmux_actors.harness.agent\n')
    program.chmod(0o755)
    env = {"PATH": "~/bin:$PATH", "BOTH": "${WORD}-$WORD", "PLAIN": "a$$b$UNSET_NAME~"}
    by_path, by_home = {"command": "agent", "env": env}, {"command": "~/bin/agent"}
    site.configure(harnesses={"by-path": by_path, "by-home": by_home})
    mine = {"HOME": str(site.folder), "WORD": "hello"}

    said = site.acpmux("run", "-m", "by-path", 'sh echo "$BOTH $PLAIN"', env=mine).stdout
    assert "hello-hello a$$b$UNSET_NAME~" in said
    said = site.acpmux("run", "-m", "by-home", "--cwd=~/project", "sh pwd", env=mine).stdout
    assert str(site.project) in said


def test_an_editor_finds_a_directorys_sessions_by_any_of_its_names(site):
    site.new("solo")
    (site.folder / "link").symlink_to(site.project)
    for spelled in f"{site.project}/", f"{site.folder}/link", f"{site.project}/../project":
        assert [each.title for each in site.client.call("session/list", cwd=spelled).sessions] == ["solo"]
    assert site.client.call("session/list", cwd=str(site.folder)).sessions == []


@pytest.mark.parametrize(
    ("command", "words"), [(["no-such-notifier"], "no-such-notifier"), (["sh", "-c", "exit 3"], "with 3")]
)
def test_a_notify_command_that_does_not_work_is_seen(site, command, words):
    site.configure(notifyCommand=command)
    site.new("first", "echo done")
    until(lambda: check_notify_command(site.client).status == "problem")
    assert words in site.acpmux("new", "-n", "second").stderr

    site.configure(notifyCommand=["true"])
    assert check_notify_command(site.client).status == "ok"
