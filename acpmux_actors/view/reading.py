"""What takes several calls to read: the trees' tasks, and a report."""

import os
from contextlib import suppress

from acpmux_actors.client import Client, Refusal, as_dict
from acpmux_actors.core.masking import Masker
from acpmux_actors.core.names import root_of
from acpmux_actors.view import board
from acpmux_actors.view.report import ChangeSize, ResultFacts, TreeReport, goal_of, make_report
from acpmux_actors.view.swarm import SwarmState
from acpmux_actors.view.text import now_ms

FIRST_MAIL = 10  # among which the goal is looked for


def read_boards(client: Client, swarm: SwarmState) -> SwarmState:
    """Gives the swarm the tasks that are due to be read."""
    for root in swarm.due_boards(now_ms()):
        try:
            swarm.take_board(client.tasks(root), now_ms())
        except Refusal as refusal:
            if refusal.reason != "session.not_found":
                raise
    return swarm


def read_report(client: Client, name: str) -> TreeReport:
    top = client.summary(name)
    swarm = read_boards(client, SwarmState(client.sessions(root := root_of(top.name))))
    swarm.take_requests(client.asked())
    swarm.offers = client.offers()
    news, git = client.events(root, kinds=board.NEWS) if swarm.boards else [], ResultFacts()
    if not top.parent and any(event.kind == "landed" for event in news):
        with suppress(Refusal):  # the repository has gone, and all else can still be told
            git = ResultFacts(ChangeSize(**as_dict(client.diff(root).size)), client.is_merged(root))
    mail = client.call("_acpmux/events", sessionId=top.session_id, kinds=["user_message"], limit=FIRST_MAIL)
    goal, reply = goal_of(mail.events), client.last(top.name).text
    return _without_secrets(make_report(top.name, swarm, news, goal, reply, git, now_ms()))


def _without_secrets(made: TreeReport) -> TreeReport:
    """It is made to be published. Agents' words were masked on their way in, but not the person's."""
    result = made.result
    masker = Masker({**os.environ, "check": (result and result.check) or ""})  # which may set variables
    if result and result.check:
        result = result._replace(check=masker.text(result.check))
    return made._replace(goal=masker.text(made.goal), result=result)
