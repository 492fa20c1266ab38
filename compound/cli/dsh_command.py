"""DSH's `/compound` command."""

import io
from typing import Any

from compound.base.errors import CompoundError, as_compound_error
from compound.base.masking import mask
from compound.cli import output
from compound.cli.app import COMMANDS
from compound.cli.screen import Screen
from compound.hook.decision import silenced_by
from compound.hosts.doctor import served_models
from compound.project import config
from compound.project.workspace import Workspace
from compound.records import store

_WIDTH, _MOST_LINES = 100, 60
_USAGE = """/compound               the status
/compound search WORDS  find saved lessons
/compound report        what needs attention, and how the lessons were used
/compound inbox         the candidate lessons that wait for review
/compound log           why automatic recall last spoke, or kept silent
/compound off, on       silence the cards in this conversation, or bring them back
/compound model         list the models that can judge a lesson before it is shown
/compound model NAME    make that one the judge
/compound model off     use no judge"""


def answer(cwd: str, typed: str, is_off: bool) -> dict[str, str]:
    """A reply for the person; the model does not see it."""
    try:
        kind, text = "success", _answer(cwd, typed, is_off)
    except (CompoundError, OSError) as error:
        kind, text = "error", as_compound_error(error).message
    return {"kind": kind, "text": output.terminal_safe(mask(text))}


def _answer(cwd: str, typed: str, is_off: bool) -> str:
    match typed.strip().split(maxsplit=1):
        case [] | ["status"]:
            return _status(Workspace.open(None, cwd), is_off)
        case ["search", words]:
            everywhere = config.load_user()[0].hook.all_projects
            return _drawn("recall", cwd, query=[words], all_projects=everywhere)
        case ["report"]:
            return _drawn("report", cwd)
        case ["inbox"]:
            return _drawn("inbox list", cwd)
        case ["log"]:
            return _drawn("log", cwd, limit=10)
        case ["model" | "models"]:
            return _models()
        case ["model", name]:
            return _switch(name)
    return _USAGE


def _drawn(words: str, cwd: str, **given: Any) -> str:
    """What that command shows on a terminal."""
    command, given["workspace"] = COMMANDS[words], Workspace.open(None, cwd)
    result, text = output.terminal_safe(command.function(**given)), io.StringIO()
    screen = Screen(given, file=text, width=_WIDTH, color_system=None)
    output.load(f"cli.{command.drawing}")(screen, result)
    lines = [line.rstrip() for line in text.getvalue().splitlines()]
    if len(lines) > _MOST_LINES:
        lines[_MOST_LINES:] = [f"`compound {words}`, in a terminal, shows the rest."]
    return "\n".join([*lines, *result["warnings"]])


def _status(workspace: Workspace, is_off: bool) -> str:
    settings, warnings = config.load_user()
    silencer = "/compound off" if is_off else silenced_by(settings.hook, workspace.settings.hook)
    others = ", ".join(settings.projects) if settings.hook.all_projects else ""
    lines = [
        f"Records: {len(store.paths(workspace))} in {workspace.root / workspace.records}",
        f"Automatic recall: silent, since {silencer}" if silencer else "Automatic recall: on",
        f"Judge: {settings.chat.model if settings.hook.judge else 'none'}",
        f"Other projects searched: {others or 'none'}",
        f"Settings: {config.user_file()}",
    ]
    return "\n".join([*lines, *warnings, *workspace.warnings, "", _USAGE])


def _models() -> str:
    settings, _ = config.load_user()
    judge = settings.chat.model if settings.hook.judge else None
    names = [
        f"{name} (the judge)" if name == judge else name for name in served_models(settings.chat)
    ]
    return "\n".join(names) or f"{settings.chat.url} serves no model."


def _switch(name: str) -> str:
    if name == "off":
        config.change_user({("hook", "judge"): False})
        return "There is no judge now: every strong match is shown."
    chat = config.load_user()[0].chat
    if name not in (served := served_models(chat)):
        raise CompoundError("INVALID_INPUT", f"{chat.url} serves {', '.join(served)}, not {name}.")
    config.change_user({("chat", "model"): name, ("hook", "judge"): True})
    return f"The judge is now {name}."
