"""The demo's agents: a coordinator, its teams, and their lanes."""

from acpmux_actors.harness import ToolError, Turn

LEAD = "lead"
TEAMS = ("api", "cli", "docs", "store", "web")
LANES = ("build", "lint", "port", "review", "test")
STEPS = ("read it", "planned", "wrote a test", "saw it fail", "fixed it", "saw it pass", "tidied", "pushed")
STEP_SECONDS = 0.17
FULLEST_CONTEXT, DOLLARS_A_TOKEN = 170_000, 1e-6

HIRE = "Set up your team."
START = "Start the work."


def use_model(turn: Turn) -> None:
    """Reports a made-up call of a model, so that the views have a cost and a context to show."""
    turn.memory["context"] = turn.memory.get("context", 12_000) + turn.random.randrange(2_000, 9_000)
    turn.call_model(min(turn.memory["context"], FULLEST_CONTEXT))
    turn.spend(round(turn.context * DOLLARS_A_TOKEN, 3))


async def delegate(turn: Turn, children: tuple[str, ...]) -> bool:
    """Passes an order on, and says whether the work has started."""
    use_model(turn)
    orders = [mail.text for mail in turn.take()]
    for child in children:
        if HIRE in orders:
            await hire(turn, child)
        elif START in orders:
            await turn.send(child, START)  # at capacity, this waits in its mailbox for a slot
    return START in orders


async def hire(turn: Turn, name: str) -> None:
    """A spawn is never queued: at capacity it fails at once."""
    while True:
        try:
            await turn.spawn(name, HIRE)
            return
        except ToolError as error:
            if error.reason != "capacity.full":
                raise
        await turn.sleep(0.05)


async def lead(turn: Turn) -> str:
    if not await delegate(turn, TEAMS):
        senders = {mail.sender for mail in turn.mail if mail.kind == "message"}
        return f"Read the news of {len(senders)} agents." if senders else "The teams are getting ready."
    while not turn.capped and await turn.wait() != "nothing_running":
        await turn.work(0.05, title=f"Read {len(turn.take())} messages")
    while any(agent["status"] != "idle" for agent in (await turn.list())["agents"][1:]):
        await turn.work(0.25, title="Finish the current step")
    return "Ending my turn to get the digest."


async def team(turn: Turn) -> str:
    return "My workers have their orders." if await delegate(turn, LANES) else "Noted."


async def lane(turn: Turn) -> str:
    use_model(turn)
    if turn.text != START:
        return "Ready."
    for step in STEPS:
        await turn.work(STEP_SECONDS * turn.random.uniform(0.7, 1.3), title=step)
        await turn.send(LEAD, step)
        use_model(turn)
    return "Done."


SCRIPTS = {LEAD: lead, f"{LEAD}/*": team, f"{LEAD}/*/*": lane}
