"""What the scripted agent does where the manual gives a goal to a real one."""

from acpmux_actors.harness.agent.commands import follow

FIXES = """write cart.py def total(prices): return sum(prices)
write money.py def euros(cents): return cents / 100
write src/parser.py STRICT = True
finish Fix it."""


async def anyone(turn):
    if turn.number == 1 and turn.text.startswith("Fix every failing test"):
        await turn.add_tasks({"name": "parser", "brief": FIXES})
    else:
        await follow(turn)


async def porter(turn):
    turn.files[turn.name.replace("/", "-")] = "ported\n"
    await turn.finish("Port it.")


SCRIPTS = {"*": anyone, "port/*": porter}
