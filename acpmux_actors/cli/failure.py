"""Exit codes, and how an error is shown."""

import json

import click

from acpmux_actors.cli import output
from acpmux_actors.core.errors import Refusal

FAILED = 1
USAGE = 2
TIMEOUT = 3
NO_SESSION = 4
PERSON = 5
INTERRUPTED = 130

_BY_REASON = {
    "timeout": TIMEOUT,
    "session.not_found": NO_SESSION,
    "task.not_found": NO_SESSION,
    "merge.tests_lost": PERSON,
    "permission.person_required": PERSON,
    "permission.other_tree": PERSON,
    "project.untrusted": PERSON,
}


def report(refusal: Refusal) -> int:
    if output.as_json():
        error = {**refusal.data, "code": refusal.code, "message": refusal.message, "reason": refusal.reason}
        output.stderr.line(json.dumps({"error": error}))
    else:
        output.stderr.line(("error: ", "red"), refusal.message)
    return _BY_REASON.get(refusal.reason, FAILED)


def report_usage(error: click.UsageError) -> int:
    message = error.format_message()
    if isinstance(error, click.exceptions.NoArgsIsHelpError):
        if not output.as_json():
            output.stderr.line(message)
            return USAGE
        message = "Missing command."
    if message.startswith("Got unexpected extra argument") and error.ctx and "text" in error.ctx.params:
        message += ". Put TEXT in quotes."
    command = error.ctx.command_path if error.ctx else "acpmux"
    report(Refusal("params.invalid", f"{message}\nSee `{command} --help`."))
    return USAGE
