"""Run one command line. This is the one place where a failure becomes a message."""

import sys
from collections.abc import Callable

from compound import flags
from compound.base.errors import CompoundError, as_compound_error
from compound.cli import output


def run(arguments: list[str]) -> int:
    output.use_utf8()
    try:
        return _dispatch(arguments)
    except BrokenPipeError:  # As after `| head`.
        return 1
    except KeyboardInterrupt:
        return 130
    except Exception as error:
        if sys.flags.dev_mode and not isinstance(error, CompoundError | OSError):
            raise
        failure = as_compound_error(error)
    output.report(failure, arguments)
    # For `check`, 1 means findings.
    return 2 if arguments[:1] == ["check"] else 1


def show_version() -> int:
    from importlib.metadata import version

    print(version("dsh-compound"))
    return 0


def _dispatch(arguments: list[str]) -> int:
    if arguments == ["--version"]:  # `doctor` asks, and need not wait for every command to load.
        return show_version()
    command = _without_typer(arguments[0]) if arguments else None
    if command and (values := read_flags(command, arguments[1:])) is not None:
        command(**values)
        return 0
    from compound.cli import commands

    return commands.dispatch(arguments)


def _without_typer(name: str) -> Callable[..., None] | None:
    """The commands that agents wait for most often."""
    if name in ("recall", "inspect"):
        from compound.cli import recall

        return recall.recall if name == "recall" else recall.inspect
    if name == "list":
        from compound.cli import listing

        return listing.list_records
    if name == "mcp":
        from compound.cli import serving

        return serving.mcp
    return None


def read_flags(command: Callable[..., None], arguments: list[str]) -> dict[str, object] | None:
    """The plain forms of a command's flags, since loading Typer would take longer than a recall.

    None leaves the arguments to Typer: help, completion, errors and every other form.
    """
    by_name = {
        name: (key, parameter)
        for key, parameter in flags.declared(command).items()
        for name in parameter.flag.name.split("/")
    }
    values: dict[str, object] = {}
    repeated: dict[str, list[object]] = {}
    waiting = iter(arguments)
    for argument in waiting:
        name, equals, text = "", "=", argument
        if argument.startswith("-") and argument != "-":
            name, equals, text = argument.partition("=")
        if name not in by_name:
            return None
        key, parameter = by_name[name]
        if parameter.kind is bool:
            value: object = None if equals else name == parameter.flag.name.partition("/")[0]
        else:
            value = _value(parameter, text if equals else next(waiting, None))
        if value is None or key in values:
            return None
        if parameter.kind == list[str]:
            repeated.setdefault(key, []).append(value)
        else:
            values[key] = value
    return values | repeated


def _value(parameter: flags.Parameter, text: str | None) -> str | int | None:
    if not text or parameter.kind is float:
        return None
    if parameter.kind is int:
        return int(text) if text.isdecimal() and len(text) < 10 else None
    return text if text in parameter.flag.choices or not parameter.flag.choices else None
