import os
import pty
import subprocess
import sys
import termios


def test_bare_acpmux_on_a_terminal_is_the_view_and_quitting_leaves_the_agents(client, acpmux):
    client.new("lead", "echo \x1b]0;title\x07\nhang")
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 80))
    process = acpmux.start(stdin=theirs, stdout=theirs, stderr=theirs, env={"TERM": "xterm-256color"})
    os.close(theirs)
    drawn = b""
    while rb"> echo \x1b]0;title\x07" not in drawn:
        drawn += os.read(ours, 1 << 16)
    os.write(ours, b"q")
    while b"\x1b[?1049l" not in drawn:  # it leaves the alternate screen
        drawn += os.read(ours, 1 << 16)
    assert process.wait() == 0
    os.close(ours)
    assert b"\x1b]0;title" not in drawn
    assert client.info("lead").status == "running"


def test_in_a_pipe_there_is_help_instead(acpmux):
    bare = acpmux(code=None)
    assert "Commands:" in bare.stdout + bare.stderr
    assert "acpmux tree" in acpmux("top", code=2).stderr


def test_only_drawing_loads_the_libraries_that_draw():
    program = """
import sys
import acpmux_actors.cli.commands.timeline, acpmux_actors.cli.commands.top
sys.exit(" ".join({"rich", "textual"} & set(sys.modules)) or 0)
"""
    subprocess.run([sys.executable, "-c", program], check=True)
