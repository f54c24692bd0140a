import re
import subprocess

import pytest

from tests.rig.acp import AcpClient, client, shared_stage, stage

__all__ = ["client", "shared_stage", "stage"]


class Editor(AcpClient):
    @property
    def said(self):
        """Without the note that begins each thread here, since acpmux does not know the puppet."""
        return re.sub(
            r"^\*\*acpmux:\*\* Before you begin:.*?to ask\.(\n\n)?", "", super().said, flags=re.DOTALL
        )


@pytest.fixture
def open_editor(stage, acpmux):
    """Runs `acpmux acp`. Whatever it writes to stdout must be ACP, and it may write nothing to stderr."""
    processes = []

    def start(*options, env=None):
        process = acpmux.start("acp", *options, env=env, stdin=subprocess.PIPE)
        processes.append(process)
        editor = Editor(process.stdout, process.stdin)
        editor.process = process
        return stage.greet(editor)

    yield start
    for process in processes:
        process.stdin.close()
        assert (process.stderr.read(), process.wait()) == ("", 0)


@pytest.fixture
def editor(open_editor):
    return open_editor()


@pytest.fixture
def thread(editor):
    """The id of a new thread, whose root is `lead`."""
    return editor.new("lead")


@pytest.fixture
def lead(stage, thread):
    return stage.agent("lead")
