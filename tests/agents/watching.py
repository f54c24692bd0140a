"""Waiting for what real processes do."""

import time

import psutil

from tests.agents.model import PATIENCE_SECONDS


def until(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return value


def is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def kill(pid):
    process = psutil.Process(pid)
    process.kill()
    until(lambda: not is_alive(process))


def messages(client, name, kind):
    return [event.msg for event in client.events(name, kinds=[kind])]


def outcomes(client, name):
    return [result.outcome for result in messages(client, name, "turn_result")]


def finish(client, name):
    """Waits for a tree to go quiet, and returns its root's last reply."""
    waited = client.wait(name, tree=True, timeout=PATIENCE_SECONDS, until_person=True)
    assert waited.state == "done", waited
    return waited.text
