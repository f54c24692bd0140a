"""Agents that ask for things. They only tell of commands and edits, and carry none out."""

from acpmux_actors.harness import Turn

ROOT = "billing"
HARNESS = "asker"
GOAL = "Store amounts as whole cents, not as floats."

_PLAN = ("Find where amounts are floats", "Migrate the table and the API", "Decide how old rows are rounded")
_FOUND = """\
billing/api.py:41:    total = sum(float(line.amount) for line in lines)
billing/api.py:58:    return {"total": round(total, 2)}
billing/export.py:17:        row["amount"] = "%.2f" % float(amount)
billing/models.py:12:    amount = Column(Float, nullable=False)
billing/models.py:29:    refunded = Column(Float, default=0.0)
billing/tax.py:8:def vat(amount: float) -> float:
tests/test_api.py:22:    assert total == pytest.approx(float("10.30"))
tests/test_tax.py:9:    assert isinstance(vat(10), float)"""
_FAILURE = """\
    def test_total_adds_up():
>       assert total([0.10, 0.20]) == 0.30
E       assert 0.30000000000000004 == 0.3
1 failed, 41 passed in 0.82s"""
_SUMMARY = """\
Amounts are floats in **four modules**, and `test_total_adds_up` fails because of it.

| Agent | Takes |
|---|---|
| `migrate` | The columns in `models.py` |
| `api` | Totals and tax |
| `export` | The CSV files |

The API keeps its decimal strings, so no client has to change."""
_OLD = (
    "def total(lines):\n    total = sum(float(line.amount) for line in lines)\n    return round(total, 2)\n"
)
_NEW = "def total(lines):\n    return Decimal(sum(line.cents for line in lines)) / 100\n"


async def _run(turn: Turn, command: str, output: str, code: int = 0) -> None:
    call = {"toolCallId": f"{turn.number} {command}", "rawInput": {"command": command}}
    turn.update("tool_call", title=command, kind="execute", status="in_progress", **call)
    await turn.sleep(0.3)
    turn.update("tool_call_update", status="failed" if code else "completed", rawOutput=output, **call)
    turn.spend(0.31)


async def lead(turn: Turn) -> str:
    if turn.number > 1:
        return "Understood. I will go on with that." if turn.mail[0].from_person else "Noted."
    turn.say("I will first see where amounts are floats, and whether that breaks a test.")
    await _run(turn, "rg -in float billing tests", _FOUND)
    await _run(turn, "pytest -q", _FAILURE, code=1)
    steps = zip(_PLAN, ("completed", "in_progress", "pending"), strict=True)
    turn.update("plan", entries=[{"content": step, "status": status} for step, status in steps])
    for name in "migrate", "api", "export":
        await turn.spawn(name, f"Move the {name} code to whole cents.")
    await turn.ask_person(
        "214 old invoices have fractions of a cent. How should I round them?", "To even", "Up"
    )
    return _SUMMARY


async def worker(turn: Turn) -> str:
    if turn.number > 1:
        return "Understood."
    turn.spend(0.42)
    if turn.name.endswith("export"):
        await turn.offer(
            "Speed up the nightly export", "It reads each invoice with a query of its own. Use one join."
        )
        return "The export now writes cents."
    if turn.name.endswith("api"):
        edit = {"type": "diff", "path": "billing/api.py", "oldText": _OLD, "newText": _NEW}
        is_allowed = await turn.ask("Add up totals in cents", content=[edit])
    else:
        command = "alembic upgrade head"
        is_allowed = await turn.ask(command, "execute", rawInput={"command": command})
    return "That is done." if is_allowed else "I have left that as it is."


SCRIPTS = {ROOT: lead, f"{ROOT}/*": worker}
