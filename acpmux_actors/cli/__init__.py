"""The `acpmux` command."""

import gc
import sys


def main() -> int:
    gc.set_threshold(50_000)  # imports and long listings make many objects, and little garbage
    import click

    from acpmux_actors.cli import failure, output
    from acpmux_actors.cli.root import acpmux
    from acpmux_actors.core.errors import IF_UPGRADED, MissingField, Refusal

    output.set_up(sys.argv[1:])
    try:
        code = acpmux.main(prog_name="acpmux", standalone_mode=False) or 0
        output.print_warnings()
        return code
    except (click.Abort, KeyboardInterrupt):
        return failure.INTERRUPTED
    except click.UsageError as error:
        return failure.report_usage(error)
    except click.ClickException as error:
        return failure.report(Refusal("command.failed", error.format_message()))
    except Refusal as refusal:
        return failure.report(refusal)
    except MissingField as error:
        return failure.report(Refusal("daemon.outdated", f"The answer has {error}. {IF_UPGRADED}"))
    except OSError as error:
        return failure.report(Refusal("command.failed", f"{error}. Put that right, then try again."))
    finally:
        gc.freeze()  # the collection at exit would take a tenth of a short command's time
