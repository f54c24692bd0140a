"""What acpmux promises of the demo's run, each held against the log."""

from typing import NamedTuple

from acpmux_actors.harness.demo.tally import MESSAGE, NOTICE, REPORT, DemoTally


class Promise(NamedTuple):
    kept: bool
    claim: str
    evidence: str


def figures(tally: DemoTally) -> dict[str, int]:
    capped, following = tally.capped, tally.after_capped
    return {
        "lanes": len(tally.lanes),
        "capacity": tally.capacity,
        "peakSlots": tally.peak,
        "slotWaits": tally.waited,
        "sent": sum(map(len, tally.sent.values())),
        "delivered": len(tally.got(MESSAGE)),
        "steered": sum(each.steered for each in tally.got(MESSAGE)),
        "capMs": (capped and capped.cap_ms) or 0,
        "notices": len(tally.got(NOTICE)),
        "held": len(capped.held) if capped else 0,
        "digest": sum(not each.steered for each in following.mail) if following else 0,
        "laneTurns": tally.settled.total(),
        "reports": tally.reported.total(),
        "events": tally.events,
        "durationMs": tally.now - tally.began,
    }


def promises(tally: DemoTally) -> list[Promise]:
    count, capped, following = figures(tally), tally.capped, tally.after_capped
    heard: dict[str | None, list[str]] = {}
    for each in tally.got(MESSAGE):
        heard.setdefault(each.sender, []).append(each.text)
    late = [
        each
        for turn in tally.turns
        for each in turn.got(MESSAGE, REPORT)
        if each.steered and turn.cap_ms and each.at >= turn.started_at + turn.cap_ms
    ]
    digest = [each.prompt_id for each in following.mail if not each.steered] if following else []
    return [
        Promise(
            0 < tally.peak <= tally.capacity and not tally.holders,
            "The tree stayed within its capacity",
            "{lanes} agents, at most {peakSlots} of {capacity} slots".format_map(count),
        ),
        Promise(
            bool(heard) and heard == tally.sent,
            "Each message arrived once, in order",
            "{sent} sent, {delivered} delivered".format_map(count),
        ),
        Promise(
            count["notices"] == 1 and not late,
            "Past the cap, only the notice got in",
            f"{count['notices']} notice, {len(late)} late steers",
        ),
        Promise(
            bool(capped and digest and capped.held == digest),
            "The held mail came as one digest",
            "{held} held, {digest} in the next prompt".format_map(count),
        ),
        Promise(
            tally.settled == tally.reported,
            "Each agent's turn was reported once",
            "{laneTurns} turns, {reports} reports".format_map(count),
        ),
    ]
