"""A command is one function. Its signature gives its flags, its MCP arguments and its API.

A parameter that is annotated with a `Flag` is offered on the command line and by MCP. A front end
that needs something of its own, such as a draft from an editor, `extends` the function.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterable, Sequence
from functools import wraps

from compound.base.errors import as_compound_error
from compound.base.light import TYPE_CHECKING, Annotated, NamedTuple
from compound.project.workspace import Workspace

Path = str | os.PathLike[str]
Texts = str | Iterable[str]
Paths = Path | Iterable[Path]

if TYPE_CHECKING:
    import datetime
    from typing import Any, TypeVar

    from compound.results import Kind as KindName

    Day = datetime.date | str
    _Function = TypeVar("_Function", bound=Callable[..., Any])
else:
    Day = KindName = str  # Their modules would slow a recall.


class Flag(NamedTuple):
    usage: str  # Such as `--all`, `--tag TAG`, `--format text|json`, or `ID` for an argument.
    help: str
    completes_ids: bool = False
    in_mcp: bool = True

    @property
    def name(self) -> str:
        return self.usage.partition(" ")[0] if self.usage.startswith("--") else ""

    @property
    def value(self) -> str:
        return self.usage.removeprefix(self.name).strip()

    @property
    def choices(self) -> list[str]:
        return self.value.split("|") if "|" in self.value else []


Folder = Annotated[
    Path | Workspace | None,
    Flag("--workspace DIR", "The project's folder; by default found from here."),
]
RecordId = Annotated[str, Flag("ID", "The record.", completes_ids=True)]
Tags = Annotated[Texts, Flag("--tag TAG", "Only records with this tag; give several to need all.")]
OfKind = Annotated[KindName | None, Flag("--kind KIND", "Only records of this kind.")]
DryRun = Annotated[bool, Flag("--dry-run", "Show the result; write nothing.")]
Replace = Annotated[str | None, Flag("--replace DIGEST", "Update the record that has this digest.")]
AllowDuplicate = Annotated[
    bool, Flag("--allow-duplicate", "Save it although another record is very like it.")
]
AllowSecret = Annotated[
    bool, Flag("--allow-secret", "Go on if the user says that it holds no credential.")
]


def command(function: _Function) -> _Function:
    """Every failure of a command is a `CompoundError`, whoever calls it."""

    @wraps(function)
    def run(*arguments: Any, **options: Any) -> Any:
        try:
            return function(*arguments, **options)
        except OSError as error:
            raise as_compound_error(error) from None

    return run  # type: ignore[return-value]


def extends(base: Callable[..., Any]) -> Callable[[_Function], _Function]:
    """Besides its own flags, the function takes those of `base` in its `**given`."""

    def mark(function: _Function) -> _Function:
        vars(function)["base"] = base
        function.__doc__ = function.__doc__ or base.__doc__
        return function

    return mark


def takes(function: Callable[..., Any], name: str) -> bool:
    return name in function.__annotations__ | vars(function).get("base", function).__annotations__


def opened(workspace: Path | Workspace | None) -> Workspace:
    return workspace if isinstance(workspace, Workspace) else Workspace.open(workspace)


def several(given: Paths) -> list[str]:
    """One string is one item, not its letters."""
    items = [given] if isinstance(given, str | os.PathLike) else given
    return [os.fspath(item) for item in items]


class Parameter(NamedTuple):
    flag: Flag
    hint: Any
    owner: Callable[..., Any]

    @property
    def kind(self) -> Any:
        """What a front end reads: `bool`, `int`, `float`, `list[str]` or `str`."""
        for part in (self.hint, *getattr(self.hint, "__args__", ())):
            if part in (bool, int, float):
                return part
            if getattr(part, "__origin__", None) in (Iterable, Sequence, list):
                return list[str]
        return str


def declared(function: Callable[..., Any]) -> dict[str, Parameter]:
    """The parameters that have a flag: the function's own, then those that it inherits."""
    found = {}
    for name, hint in function.__annotations__.items():
        if isinstance(hint, str) and name not in ("return", "given"):  # A postponed annotation.
            hint = eval(hint, vars(sys.modules[function.__module__]))
        if hasattr(hint, "__metadata__"):
            hint = (hint.__origin__, *hint.__metadata__)
        if type(hint) is tuple:
            found[name] = Parameter(hint[1], hint[0], function)
    if base := vars(function).get("base"):
        found |= {name: one for name, one in declared(base).items() if name not in found}
    return found


def settle(function: Callable[..., Any], result_types: dict[str, Any]) -> None:
    """Make its annotations real ones, for programs that read them with `typing.get_type_hints`."""
    import typing

    hints = function.__annotations__
    for name, one in declared(function).items():
        hints[name] = typing.Annotated[one.hint, one.flag]
    hints["return"] = result_types.get(hints["return"], hints["return"])
