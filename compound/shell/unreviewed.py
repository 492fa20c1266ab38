"""What may be quoted of commands that once cured an error, and that nobody has read since.

No list of harmful commands is ever complete, so these lists say what is allowed: a package
manager's install, and another form of the command that the agent has just run.
"""

import os
import re
from typing import NamedTuple

from compound.shell import commands
from compound.shell.commands import EVERYDAY_PROGRAMS, plain_name

_TO_ROOT = '"$(git rev-parse --show-toplevel)"'
_INNER_FOLDER = r"(?!.*\.\.)[\w.@][\w.@/ -]*"
# A project's own script is no program of that name: `staging/bin/deploy` is not `prod/bin/deploy`.
_INSTALLED = (
    r"(?:(?:[\w./\\~-]*[/\\])?(?:[\w.-]*env[\w.]*|node_modules|vendor|usr|local|homebrew)"
    r"[/\\](?:\.?bin|Scripts)[/\\])?[\w.-]+"
)
# They choose the installation that a program comes from, and nothing about its work.
_LAUNCHER = (
    r"(?:(?:uv|poetry|pipenv|pdm|hatch) run|(?:bundle|npm|pnpm|yarn) exec|npx|bunx|rtk"
    r"|(?:python|py) -m|(?:PYTHON|NODE_)PATH=[\w./:-]+) (?!-)"
)
_SCRIPT_RUNNER = r"^(?:npm|pnpm|yarn|bun) (?:run |(?=test\b))"
_INSTALL = (
    r"(?:(?:pip|uv pip|pipenv|poetry|pdm|conda|mamba|npm|pnpm|yarn|bun|bundle|gem|composer|cargo"
    r"|go|brew|playwright) install|(?:uv|poetry|pdm|npm|pnpm|yarn|bun|bundle|cargo) add"
    r"|(?:npm|pnpm|bun) (?:i|ci)|uv sync|yarn$|cargo fetch|go get|go mod (?:download|tidy)"
    r"|composer require|dotnet restore)"
    r"(?: (?:-[DUeqry]|--(?:dev|save-dev|quiet|silent|frozen|frozen-lockfile|immutable|locked"
    r"|extra|all-extras|group|all-groups|with)"
    r"""|[\w.@][\w.@/=^~,\[\]-]*|(['"])[\w.@][\w.@/=^~,<>\[\]-]*\1))*"""
)
_REFUSAL = r"(?i)(?:unknown|unrecognized|unexpected|no such) (?:flag|option|argument)"
# Work that only reports, and so is safe in another folder, or without a flag that it refused.
_REPORTING = (
    r"(?:pytest|jest|vitest|mocha|rspec|mypy|tsc"
    r"|(?:script|make(?= \w+$)|go|cargo|dotnet|ruff) (?:test|check|lint|typecheck|build)"
    r"|(?:git|gh \w+) (?:diff|log|show|status|view|list)"
    r"|(?:sh |bash )?(?:\S*/)?(?:test|check|lint)\.sh)(?: |$)"
)


class Command(NamedTuple):
    folder: str  # From the workspace's root.
    text: str


def stored(working: str) -> list[Command]:
    """A candidate's commands, or none if they cannot be told apart.

    They are stored with `&&` between them, but each as it would be typed at the root.
    """
    parts = commands.simple(working)
    if " && ".join(map(" ".join, parts)) != working:
        return []
    found, folder = [], "."
    for words in parts:
        if words[0] != "cd":
            found.append(Command(folder, " ".join(words)))
            folder = "."
        elif words[1:] != [_TO_ROOT]:
            folder = commands.unquote(" ".join(words[1:]))
            if not re.fullmatch(_INNER_FOLDER, folder):
                return []
    return found


def typed(sequence: list[Command], start: str = ".") -> str:
    """One command line, for a shell that is in the folder `start`."""
    parts = []
    for folder, text in sequence:
        if (way := os.path.relpath(folder, start).replace(os.sep, "/")) != ".":
            parts.append(f'cd "{way}"' if " " in way else f"cd {way}")
        parts.append(text)
        start = folder
    return " && ".join(parts)


def quotable(working: str, failed: Command | None, error: str) -> list[Command]:
    """What may be offered of `working`, now that `failed` has printed `error`."""
    if not (sequence := stored(working)):
        return []
    *first, last = sequence
    if not all(map(_is_install, first)):
        return []
    if not first and last == failed:
        return []  # It has just been tried.
    if failed and _is_form_of(failed, last, error):
        return sequence
    return first or list(filter(_is_install, sequence))


def _is_install(command: Command) -> bool:
    return re.fullmatch(_INSTALL, _unlaunched(command.text)) is not None


def _is_form_of(failed: Command, other: Command, error: str) -> bool:
    if other == failed:
        return True
    old, new = _work(failed.text), _work(other.text)
    refused = re.findall(r"[\w-]+", error) if re.search(_REFUSAL, error) else []
    wrapper, _, wrapped = old.partition(" ")
    if wrapper not in EVERYDAY_PROGRAMS and f"subcommand '{wrapped.partition(' ')[0]}'" in error:
        old = _work(wrapped)
    if not re.match(_REPORTING, old):
        return old == new and failed.folder == other.folder
    accepted = (word for word in old.split(" ") if not (word.startswith("--") and word in refused))
    return new in (old, " ".join(accepted))


def _work(text: str) -> str:
    """The same for each way to start one program or script with the same arguments."""
    text = _unlaunched(text).replace("docker-compose ", "docker compose ", 1)
    return re.sub(_SCRIPT_RUNNER, "script ", text)


def _unlaunched(text: str) -> str:
    while True:
        program, space, arguments = text.partition(" ")
        if re.fullmatch(_INSTALLED, program):
            text = plain_name(program) + space + arguments
        if not (launcher := re.match(_LAUNCHER, text)):
            return text
        text = text[launcher.end() :]
