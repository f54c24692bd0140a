"""What became of mail that was accepted."""

from acpmux_actors.client import Record

_DELIVERIES = {
    "started": "started a turn of {name}",
    "steered": "steered into the running turn of {name}",
    "queued": "queued for the next turn of {name}",
    "held": "held by the turn cap until the next turn of {name}",
    "waits_for_slot": "waits for a slot for {name}",
    "paused": "paused: it waits for `acpmux session resume {name}`",
}


def receipt_line(name: str, receipt: Record) -> str:
    repeat = "duplicate, not sent again; the first: " if receipt.get("duplicate") else ""
    return f"{repeat}{_DELIVERIES[receipt.delivery].format(name=name)} ({receipt.prompt_id})"
