"""`make docs`: write the reference's tables from the code. Tests compare them."""

import inspect
import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import typer

from compound.base import limits
from compound.cli.app import GROUPS
from compound.cli.typer_app import build
from compound.project import config

PAGE = Path(__file__).with_name("reference.md")
_EVERYWHERE = {"--workspace", "--format", "--help"}


def table(heads: Iterable[str], rows: Iterable[Iterable[str]]) -> str:
    lines = [list(heads), ["---"] * len(list(heads)), *rows]
    return "\n".join("| " + " | ".join(c.replace("|", "\\|") for c in row) + " |" for row in lines)


def commands() -> Iterator[str]:
    root: Any = typer.main.get_command(build())
    for names in GROUPS.values():
        for name in names:
            if name in root.commands:
                yield from _command(f"compound {name}", root.commands[name])


def _command(name: str, command: Any) -> Iterator[str]:
    yield f"### `{name}`"
    yield inspect.cleandoc(command.help)
    rows = [row for row in map(_parameter, command.params) if row]
    if rows:
        yield table(["Argument", "Meaning"], rows)
    for child_name, child in getattr(command, "commands", {}).items():
        yield from _command(f"{name} {child_name}", child)


def _parameter(parameter: Any) -> list[str] | None:
    choices = getattr(parameter.type, "choices", ())
    if parameter.hidden or (parameter.opts[0] in _EVERYWHERE and len(choices) < 3):
        return None
    value = parameter.metavar or "|".join(choices) or parameter.name.upper()
    if parameter.param_type_name == "option":
        names = " / ".join(parameter.opts + parameter.secondary_opts)
        value = names if parameter.is_flag else f"{names} {value}"
    return [f"`{value}`", parameter.help]


def settings() -> Iterator[str]:
    for heading, defaults in (
        ("The user's `config.toml`", config.UserSettings()),
        ("The project's `.compound.toml`", config.ProjectSettings()),
    ):
        yield f"### {heading}"
        yield table(["Setting", "Default", "Meaning"], _settings(defaults, ""))


def _settings(defaults: Any, prefix: str) -> Iterator[list[str]]:
    for key, hint in type(defaults).__annotations__.items():
        value = getattr(defaults, key)
        if hasattr(value, "_fields"):
            yield from _settings(value, f"{key}.")
        else:
            is_shown = type(defaults) is not config.ProjectGates and value not in ("", (), {})
            yield [f"`{prefix}{key}`", f"`{json.dumps(value)}`" * is_shown, hint[1]]


def limit_rows() -> Iterator[str]:
    def shown(name: str) -> str:
        value = getattr(limits, name)
        if value < limits.KIB and name.endswith("_BYTES"):
            return f"{value} bytes"
        if not name.endswith("_BYTES"):
            return f"{value:,}"
        return f"{value // limits.MIB:,} MiB" if value >= limits.MIB else f"{value // 1024} KiB"

    found = re.findall(r"(?m)^# (.*)\n(\w+) =", inspect.getsource(limits))
    yield table(["What", "Limit"], ([what, shown(name)] for what, name in found))


def reference() -> str:
    """The page as it should be, with each marked part written anew."""
    text = PAGE.read_text("utf-8")
    for name, part in {"commands": commands, "settings": settings, "limits": limit_rows}.items():
        before, mark, rest = text.partition(f"<!-- make docs: {name} -->")
        text = before + "\n\n".join([mark, *part(), rest[rest.index("<!-- end -->") :]])
    return text


if __name__ == "__main__":
    PAGE.write_bytes(reference().encode())
