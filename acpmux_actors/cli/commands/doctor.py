"""Check the daemon, the agents and the hosts."""

import signal

import click

from acpmux_actors.cli import failure, output
from acpmux_actors.cli.doctor import examine
from acpmux_actors.cli.doctor.finding import Finding
from acpmux_actors.cli.root import examples
from acpmux_actors.system.home import Home
from acpmux_actors.view.text import count, indent, one_line

_STYLES = {"ok": "green", "note": "dim", "problem": "red"}
_MARGIN = " " * 9


@click.command(epilog=examples("acpmux doctor", "acpmux doctor --json"))
def doctor() -> int:
    """Check the daemon, its store, config.json, each agent and each host. Exit with 1 on a problem.

    It starts each agent but sends no prompt, so it costs no tokens. It leaves no session behind.
    """
    for number in signal.SIGTERM, signal.SIGHUP:  # clean up, as after Ctrl-C
        signal.signal(number, signal.default_int_handler)
    findings: list[Finding] = []
    examine(Home(), lambda finding: findings.append(_shown(finding)))
    problems = sum(finding.status == "problem" for finding in findings)
    result = {"ok": not problems, "checks": [finding.to_json() for finding in findings]}
    output.report(result, (f"\n{count(problems, 'problem')}.", "red") if problems else "\nNo problems.")
    return failure.FAILED if problems else 0


def _shown(finding: Finding) -> Finding:
    if not output.as_json():
        first, _, rest = finding.detail.partition("\n")
        label = finding.status.ljust(len(_MARGIN)), _STYLES[finding.status]
        output.stdout.line(label, (one_line(finding.subject), "bold"), ": ", first)
        for text, style in (
            (rest, "dim"),
            (finding.remedy, "yellow" if finding.status == "problem" else "dim"),
        ):
            if text:
                output.stdout.line((indent(text, _MARGIN), style))
    return finding
