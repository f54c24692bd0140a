"""Whole stories on the virtual swarm. Each has a file of its name in transcripts/."""

from acpmux_actors.harness import ToolError

SCENARIOS = []


def scenario(play):
    SCENARIOS.append(play)
    return play


async def reads(turn):
    return f"read {len(turn.take())}"


def lane(swarm, name, text):
    swarm.new(name, text, parent="lead")


@scenario
def flood(swarm):
    """Two lanes keep a coordinator busy. At its cap their mail is held, and then comes as one digest."""

    async def lead(turn):
        while mails := turn.take():
            if mails[0].from_person:
                await turn.spawn("a", "60")
                await turn.spawn("b", "120")
            await turn.work(seconds=250)

    async def talker(turn):
        await turn.work(seconds=int(turn.text))
        for step in range(3):
            await turn.send(None, f"step {step}")
            await turn.work(seconds=170)
        return "finished"

    swarm.script({"lead": lead, "lead/*": talker})
    swarm.new("lead")
    swarm.set_turn_cap("lead", 240_000)
    swarm.send("lead", "go")
    swarm.wait("lead", tree=True)


@scenario
def full_tree(swarm):
    """With one slot, a spawn is refused and mail waits its turn. More capacity starts it at once."""

    async def lead(turn):
        if turn.number > 1:
            return await reads(turn)
        await turn.spawn("a", "work 60")
        await turn.sleep(1)
        try:
            await turn.spawn("refused", "work 60")
        except ToolError as error:
            return error.message

    swarm.script({"lead": lead})
    swarm.new("lead", "go", capacity=1)
    swarm.advance(10)
    lane(swarm, "b", "work 100")
    lane(swarm, "c", "work 30")
    swarm.advance(60)
    swarm.set_capacity("lead", 2)
    swarm.wait("lead", tree=True)


@scenario
def crash_and_adoption(swarm):
    """A turn ends while there is no daemon. The next one adopts it, and the mail behind it runs once."""
    swarm.script({"lead": reads})
    swarm.new("lead")
    lane(swarm, "a", "work 60")
    swarm.send("lead/a", "work 5")
    swarm.advance(10)
    swarm.crash_daemon(restart=False)
    swarm.advance(90)
    swarm.wait("lead", tree=True)


@scenario
def power_cut(swarm):
    """After a reboot the tree waits for its environment. Accepted mail is still there."""
    swarm.script({"lead": reads})
    swarm.new("lead")
    lane(swarm, "a", "work 600")
    swarm.send("lead/a", "work 5")
    swarm.advance(10)
    swarm.lose_power()
    swarm.advance(10)
    swarm.wait("lead", tree=True)
    swarm.resume("lead", tree=True)
    swarm.wait("lead", tree=True)


@scenario
def retries(swarm):
    """A lane is overloaded until its retries are used up. Its parent is told, and the person resumes it."""

    async def overloaded(turn):
        await turn.work(seconds=1)
        if turn.number <= 3:
            turn.overloaded()
        return "done at last"

    swarm.configure(auto_resume_delays_ms=[10_000, 60_000])
    swarm.script({"lead": reads, "lead/a": overloaded})
    swarm.new("lead")
    lane(swarm, "a", "go")
    swarm.wait("lead", tree=True)
    swarm.resume("lead/a")
    swarm.wait("lead", tree=True)


@scenario
def usage_limit(swarm):
    """An agent runs out of usage, and goes on when the limit resets."""

    async def limited(turn):
        await turn.work(seconds=1)
        if turn.number == 1:
            turn.usage_limit(hours=5)
        return "done"

    swarm.script({"solo": limited})
    swarm.new("solo", "go")
    swarm.wait("solo")


@scenario
def budget(swarm):
    """A tree uses up its turns and pauses with mail waiting. A resume renews the budget."""
    swarm.script({"lead": reads})
    swarm.new("lead", max_turns=2)
    lane(swarm, "a", "work 10")
    lane(swarm, "b", "work 20")
    swarm.advance(30)
    swarm.wait("lead", tree=True)
    swarm.resume("lead", tree=True)
    swarm.wait("lead", tree=True)


@scenario
def offer(swarm):
    """An agent offers two side tasks. The person dismisses one, and the agent hears how the other went."""

    async def offering(turn):
        if turn.number > 1:
            return await reads(turn)
        await turn.offer("Tidy", "work 30")
        await turn.offer("Rewrite", "work 3000")
        return "offered"

    swarm.script({"lead": offering})
    swarm.new("lead", "go")
    swarm.advance(10)
    tidy, rewrite = swarm.offers()
    swarm.dismiss_offer(rewrite.offer_id)
    swarm.accept_offer(tidy.offer_id)
    swarm.advance(60)


@scenario
def refused_edit(swarm):
    """A lane in a worktree tries to edit the person's checkout. It is told why not, and edits its own."""

    async def editor(turn):
        if turn.number == 1:
            await turn.ask("Edit a.py", locations=[{"path": "/project/a.py"}])
            await turn.sleep(1)
            turn.stop("cancelled")  # as Codex does after a refusal
        await turn.ask("Edit a.py", locations=[{"path": f"{turn.cwd}/a.py"}])
        await turn.work(seconds=1)
        return "fixed in my own checkout"

    swarm.script({"lead": reads, "lead/a": editor})
    swarm.traits("lead/a", steering="none")
    swarm.new("lead", policy="approve-edits", worktrees=True)
    lane(swarm, "a", "fix a.py")
    swarm.wait("lead", tree=True)


@scenario
def steering_and_cancel(swarm):
    """The person answers a request, steers the turn, and cancels it. Queued mail waits for a resume."""

    async def careful(turn):
        if turn.number == 1:
            await turn.ask("Delete the cache", "execute")
            turn.take()
            turn.say(f"now: {(await turn.receive()).text}.")
            await turn.hang()
        return "ok"

    swarm.script({"solo": careful})
    swarm.new("solo", "clean up")
    swarm.wait("solo", until_person=True)
    swarm.allow("solo")
    swarm.advance(10)
    swarm.send("solo", "keep the logs", steer=True)
    swarm.send("solo", "then test")
    swarm.advance(10)
    swarm.cancel("solo")
    swarm.advance(10)
    swarm.resume("solo")
    swarm.wait("solo")


@scenario
def stall(swarm):
    """A lane goes silent. Its parent is told, and interrupts it."""

    async def lead(turn):
        if turn.number == 1:
            await turn.interrupt("a")
            await turn.work(seconds=1)
        return await reads(turn)

    swarm.script({"lead": lead})
    swarm.traits("lead", steer_seconds=0.5)
    swarm.new("lead")
    lane(swarm, "a", "hang")
    swarm.wait("lead", tree=True)
