"""A coordinator that plans once, and workers that write code and never run git."""

import re
from typing import NamedTuple

from acpmux_actors.harness import Turn
from acpmux_actors.harness.demo.landing.project import test_file
from acpmux_actors.harness.demo.scripts import use_model

ROOT = "shop"
HARNESS = "builder"
WORK_SECONDS = 0.4


class Feature(NamedTuple):
    summary: str
    after: str  # names, with spaces between
    function: str  # the one function of its module, which is named like its task
    claim: str  # what its test asserts
    edit: tuple[str, str, str] | None = None  # of a file that was there: its path, and what becomes what


def _listed(line: str) -> tuple[str, str, str]:
    return "README.md", "count money\n", f"count money\n- {line}\n"


PLAN = {
    "cart": Feature("Add up a cart", "", "total(items): sum(items)", "total([1, 2]) == 3", _listed("add up")),
    "stock": Feature(
        "Track the stock", "", "left(n, sold): n - sold", "left(5, 2) == 3", _listed("track stock")
    ),
    "label": Feature(
        "Rename fmt to show",
        "",
        "tag(n): money.show(n)",
        "tag(5) == '0.05'",
        ("shop/money.py", "fmt", "show"),
    ),
    "receipt": Feature("Print a receipt", "", "line(n): 'EUR ' + money.fmt(n)", "line(5) == 'EUR 0.05'"),
    "tax": Feature(
        "Add tax", "", "gross(n): n * 120 // 100", "gross(10) == 12", ("shop/money.py", "round(", "int(")
    ),
    "postage": Feature("Charge postage", "", "fee(grams): 90 + grams // 10", "fee(100) == 100"),
    "coupon": Feature("Take coupons", "cart", "off(items): cart.total(items) - 1", "off([5]) == 4"),
    "reorder": Feature("Reorder what runs out", "stock", "due(n): stock.left(n, 1) < 1", "due(1)"),
    "order": Feature(
        "Price an order", "coupon tax", "price(items): tax.gross(coupon.off(items))", "price([11]) == 12"
    ),
    "parcel": Feature(
        "Price a parcel", "cart postage", "cost(grams): postage.fee(cart.total(grams))", "cost([10]) == 91"
    ),
    "refund": Feature("Refund an order", "order", "owed(items): -order.price(items)", "owed([11]) == -12"),
    "invoice": Feature(
        "Send an invoice",
        "order receipt",
        "text(items): receipt.line(order.price(items))",
        "text([11]) == 'EUR 0.12'",
    ),
}
# Each writes its change before it could see the other's.
RIVALS = {"cart": "stock", "stock": "cart", "label": "receipt", "receipt": "label"}


async def coordinator(turn: Turn) -> str:
    use_model(turn)
    if not turn.mail[0].from_person:
        return "The shop is built."
    await turn.add_tasks(
        *({"name": name, "brief": each.summary, "after": each.after.split()} for name, each in PLAN.items())
    )
    return "I have planned it."


async def worker(turn: Turn) -> None:
    name = turn.name.rpartition("/")[2]
    use_model(turn)
    if notices := [mail.body for mail in turn.mail if mail.kind == "landing notice"]:
        _repair(turn, notices[0])
    else:
        _write(turn, name, PLAN[name])
        while name in RIVALS and not await _has_begun(turn, f"{ROOT}/{RIVALS[name]}"):
            await turn.sleep(0.1)
    await turn.work(WORK_SECONDS * turn.random.uniform(0.5, 1.5), title="Edit the files")
    await turn.finish(PLAN[name].summary)


async def _has_begun(turn: Turn, name: str) -> bool:
    agents, tasks = (await turn.list())["agents"], (await turn.tasks())["tasks"]
    return any(each["name"] == name and each["status"] == "running" for each in agents) or any(
        each["name"] == name and each["state"] in ("landing", "done") for each in tasks
    )


def _write(turn: Turn, name: str, feature: Feature) -> None:
    head, _, value = feature.function.partition(": ")
    imports = ", ".join(["money", *feature.after.split()])
    turn.files[f"shop/{name}.py"] = f"from shop import {imports}\n\n\ndef {head}:\n    return {value}\n"
    turn.files[f"tests/test_{name}.py"] = test_file(name, head.partition("(")[0], f"{name}.{feature.claim}")
    if feature.edit:
        path, old, new = feature.edit
        turn.files[path] = turn.files[path].replace(old, new)


def _repair(turn: Turn, notice: str) -> None:
    """It mends only what the notice tells it of."""
    for sign, path, wrong, right in (
        ("conflict markers", "README.md", r"(?m)^[<=>]{7}.*\n", ""),
        ("test_rounds", "shop/money.py", r"int\(", "round("),
        ("no attribute 'fmt'", "shop/receipt.py", "fmt", "show"),
    ):
        if sign in notice:
            turn.files[path] = re.sub(wrong, right, turn.files[path])


SCRIPTS = {ROOT: coordinator, f"{ROOT}/*": worker}
