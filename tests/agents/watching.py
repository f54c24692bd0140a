"""What a tree of real agents has done."""

from tests.agents.model import PATIENCE_SECONDS


def messages(client, name, kind):
    return [event.msg for event in client.events(name, kinds=[kind])]


def outcomes(client, name):
    return [result.outcome for result in messages(client, name, "turn_result")]


def finish(client, name):
    """Waits for a tree to go quiet, and returns its root's last reply."""
    waited = client.wait(name, tree=True, timeout=PATIENCE_SECONDS, until_person=True)
    assert waited.state == "done", waited
    return waited.text
