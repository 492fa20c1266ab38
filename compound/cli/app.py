"""Run one command line. This is the one place where a failure becomes a message."""

import sys
from collections.abc import Callable

from compound.base.errors import CompoundError, as_compound_error
from compound.cli import flags, output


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
    command = _without_typer(arguments[0]) if arguments else None
    if command and (values := flags.read(command, arguments[1:])) is not None:
        command(**values)
        return 0
    from compound.cli import commands

    return commands.dispatch(arguments)


def _without_typer(name: str) -> Callable[..., None] | None:
    """The commands that agents wait for most often."""
    if name in ("recall", "list"):
        from compound.cli import recall

        return recall.recall if name == "recall" else recall.list_records
    if name == "inspect":
        from compound.cli import inspection

        return inspection.inspect
    return None
