"""Flags that can be read without Typer, whose loading would take a third of a recall's time.

A command's signature is their one definition. `read` takes the plain forms from it, and
`options.for_typer` hands it to Typer for help, completion, errors and every other form.
"""

from collections.abc import Callable

from compound.base.errors import CompoundError
from compound.base.light import TYPE_CHECKING, Annotated, NamedTuple

if TYPE_CHECKING:
    from typing import Any


class Flag(NamedTuple):
    name: str  # Such as `--tag` or `--semantic/--no-semantic`, or "" for an argument.
    metavar: str | None
    help: str
    completes_ids: bool = False
    choices: tuple[str, ...] = ()


WORKSPACE = Flag("--workspace", "DIR", "The project's folder; by default found from here.")
FORMAT = Flag(
    "--format", None, "By default text on a terminal, else JSON.", choices=("text", "json")
)
BRIEF = Flag("--brief", None, "In JSON, only what an agent needs.")

WorkspaceOption = Annotated[str | None, WORKSPACE]
FormatOption = Annotated[str | None, FORMAT]
BriefOption = Annotated[bool, BRIEF]


def declared(command: Callable[..., None]) -> "dict[str, tuple[Any, Flag]]":
    """Each parameter's type and flag. Nothing for a command that is written for Typer."""
    return {name: hint for name, hint in command.__annotations__.items() if type(hint) is tuple}


def read(command: Callable[..., None], arguments: list[str]) -> "dict[str, Any] | None":
    """The values for `command`, or None if the arguments must be left to Typer."""
    by_name = {
        name: (parameter, kind, flag)
        for parameter, (kind, flag) in declared(command).items()
        for name in flag.name.split("/")
    }
    values: dict[str, Any] = {}
    waiting = iter(arguments)
    for argument in waiting:
        name, equals, text = "", "=", argument
        if argument.startswith("-") and argument != "-":
            name, equals, text = argument.partition("=")
        if name not in by_name:
            return None
        parameter, kind, flag = by_name[name]
        if kind in (bool, bool | None):
            value: object = None if equals else name == flag.name.partition("/")[0]
        else:
            value = _value(kind, flag, text if equals else next(waiting, None))
        if value is None:
            return None
        if kind == list[str] | None:
            values.setdefault(parameter, []).append(value)
        elif parameter in values:
            return None
        else:
            values[parameter] = value
    return values


def _value(kind: object, flag: Flag, text: str | None) -> str | int | None:
    if not text:
        return None
    if kind == int | None:
        return int(text) if text.isdecimal() and len(text) < 10 else None
    return text if text in flag.choices or not flag.choices else None


def one_id(argument: str | None, option: str | None) -> str:
    if (argument is None) == (option is None):
        raise CompoundError("INVALID_INPUT", "Name one record. `compound list` shows the ids.")
    return argument or option or ""
