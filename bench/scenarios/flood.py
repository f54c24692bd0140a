"""Thirty senders flood a coordinator that is past its cap. Each has one message in flight at a time."""

import json
import math
import select
from collections import defaultdict
from collections.abc import Callable
from time import monotonic

from acpmux_actors.core.limits import DIGEST_BYTES
from bench.rig.checks import check
from bench.rig.lab import Lab, Numbers
from bench.rig.prompter import RECEIPT, Prompter
from bench.rig.subjects import Acpmux
from tests.rig.waiting import PATIENCE_SECONDS

SENDERS = 30
Shares = dict[str, int]  # how many messages each sender sends


def flood(lab: Lab, route: str, messages: int) -> Numbers:
    shares = {f"lane-{number:02}": len(range(number, messages, SENDERS)) for number in range(SENDERS)}
    with lab.acpmux() as acpmux:
        acpmux.start()
        lead = acpmux.new("lead", coordinator=True, capacity=SENDERS)
        acpmux.hold(lead, capped=True)
        seconds = ROUTES[route](acpmux, shares)
        return {"rate": messages / seconds, **_drain(acpmux.peer, lead, shares)}


def _through_socket(acpmux: Acpmux, shares: Shares) -> float:
    names = {acpmux.connect(): name for name in shares}
    for peer in names:
        peer.call("initialize", protocolVersion=1)

    def send_next(peer: Prompter) -> None:
        name, number = names[peer], len(peer.heard[RECEIPT])
        peer.prompt("lead", f"echo {name}:{number:05};", fromAgent=name, attach=False)

    sending, start = list(names), monotonic()
    for peer in sending:
        send_next(peer)
    while sending:
        ready, _, _ = select.select(sending, [], [], PATIENCE_SECONDS)
        check(ready, "a message got no receipt")
        for peer in ready:
            before = len(peer.heard[RECEIPT])
            peer.read()
            check(not peer.has_ended, "the connection closed")
            if len(peer.heard[RECEIPT]) == shares[names[peer]]:
                sending.remove(peer)
            elif len(peer.heard[RECEIPT]) > before:
                send_next(peer)
    seconds = monotonic() - start
    check(
        all(each["delivery"] == "held" for peer in names for each in peer.heard[RECEIPT]), "mail was not held"
    )
    acpmux.hang_up(names)
    return seconds


def _through_tool(acpmux: Acpmux, shares: Shares) -> float:
    """The lanes' turns stay open afterwards, so that no report joins their messages."""
    lanes = {name: acpmux.new(name, parent="lead") for name in shares}
    for lane in lanes.values():
        acpmux.hold(lane, tools=True)
    for name, lane in lanes.items():
        acpmux.peer.prompt(lane, f"flood {name} {shares[name]}", steer=True)
    runs = [json.loads(acpmux.peer.await_text(lane)) for lane in lanes.values()]
    check([run["held"] for run in runs] == list(shares.values()), "mail was not held")
    return float(max(run["end"] for run in runs) - min(run["start"] for run in runs))


ROUTES: dict[str, Callable[[Acpmux, Shares], float]] = {"socket": _through_socket, "tool": _through_tool}


def _drain(peer: Prompter, lead: str, shares: Shares) -> Numbers:
    start = monotonic()
    peer.post(lead, "release", steer=True)
    peer.call("_acpmux/wait", sessionId=lead)
    ms = (monotonic() - start) * 1000
    arrived = defaultdict(list)
    for message in peer.take_text(lead).split(";")[:-1]:
        name, _, number = message.partition(":")
        arrived[name].append(int(number))
    expected = {name: list(range(count)) for name, count in shares.items()}
    check(arrived == expected, "mail was lost, repeated or out of order")
    # The agent's own account of its prompts. All messages have one size, so they pack evenly.
    _, *digests, _ = json.loads(peer.turn(lead, "sizes"))
    check(max(digests) <= DIGEST_BYTES, "a digest was over its limit")
    messages = sum(shares.values())
    fit = DIGEST_BYTES // (sum(digests) / messages)
    return {"drain": ms, "turns": len(digests), "fewest": math.ceil(messages / fit)}
