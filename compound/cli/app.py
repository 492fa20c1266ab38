"""Run one command line. This is the one place where a failure becomes a message."""

import sys

from compound.base.errors import CompoundError, as_compound_error
from compound.cli import output


def run(arguments: list[str]) -> int:
    output.use_utf8()
    try:
        return _dispatch(arguments)
    except BrokenPipeError:  # As after `| head`.
        return 1
    except (CompoundError, OSError) as error:
        failure = as_compound_error(error)
    except KeyboardInterrupt:
        return 130
    except Exception as error:
        if sys.flags.dev_mode:
            raise
        advice = "This is a bug in compound; PYTHONDEVMODE=1 shows where."
        failure = CompoundError("ERROR", f"{type(error).__name__}: {error}. {advice}")
    output.report(failure, arguments)
    # For `check`, 1 means findings.
    return 2 if arguments[:1] == ["check"] else 1


def _dispatch(arguments: list[str]) -> int:
    match arguments:
        # Loading Typer takes a third of a recall's time, so the plainest forms do without it.
        case ["recall", "--query", query]:
            workspace = None
        case ["recall", "--query", query, "--workspace", workspace]:
            pass
        case ["recall", "--workspace", workspace, "--query", query]:
            pass
        case _:
            from compound.cli import commands

            return commands.dispatch(arguments)
    from compound.cli import recall_run

    recall_run.answer([query], workspace)
    return 0
