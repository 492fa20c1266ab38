"""Following each error of a conversation until its command passes.

Every command and edit comes here, so nothing more is loaded until an error is open.
"""

from __future__ import annotations

import os
import time
from contextlib import suppress

from compound.base import quick_json
from compound.base.light import TYPE_CHECKING
from compound.base.masking import mask
from compound.base.text import without_colour
from compound.hook import state
from compound.hook.triggers import Event
from compound.project.workspace import Workspace
from compound.read import cues

if TYPE_CHECKING:
    from typing import TypedDict

    from compound.hook.lookup import Offer
    from compound.hook.reruns import Way
    from compound.shell.causes import Cause
    from compound.shell.outcomes import Run

    class Error(TypedDict):
        lesson: str  # The id of the record whose card was given, if there is one.
        line: str  # Masked.
        keys: list[str]  # Of its cause.
        phrases: list[list[str]]  # Of the lesson's symptoms.
        until: float
        command: str  # A hash.
        programs: list[str]
        needed: list[list[Way]]
        is_worked_on: bool  # Something has happened since. A bare retry that passes fixed nothing.
        came_back: bool


_MOST_OPEN = 12
_OPEN_SECONDS, _OPEN_WITH_A_CARD_SECONDS = 3600, 24 * 3600


class Watch:
    """One conversation's open errors. `passed` and `came_back` are those that this event ended."""

    def __init__(self, memory: state.State, event: Event) -> None:
        self._state, self._event = memory, event
        self._open: list[Error] = [e for e in memory.get("errors", []) if e["until"] > time.time()]
        self._saved = quick_json.dumps(self._open)
        self.passed: list[Error] = []
        self.came_back: list[Error] = []

    def follow(self) -> None:
        run = self._event.run
        for error in list(self._open):
            if run and any(program in run.command.lower() for program in error["programs"]):
                self._rerun(error, run)
            if state.file_name(self._event.command) != error["command"]:
                error["is_worked_on"] = True

    def _rerun(self, error: Error, run: Run) -> None:
        from compound.hook import reruns
        from compound.learn.remedies import evasions

        steps = reruns.steps(run)
        if not any(reruns.is_among(ways, steps) for ways in error["needed"]):
            return
        if self._shows(error):
            if error["lesson"] and not error["came_back"]:
                error["came_back"] = True
                self.came_back.append(error)
            return
        is_same = state.file_name(run.command) == error["command"]
        if self._event.trigger == "failure" or (not is_same and any(map(evasions, steps))):
            return
        error["needed"] = [one for one in error["needed"] if not reruns.passes(one, run, steps)]
        if not error["needed"]:
            self._open.remove(error)
            if error["lesson"] or error["is_worked_on"] or not is_same:
                self.passed.append(error)

    def _shows(self, error: Error) -> bool:
        text = without_colour(self._event.text).lower()
        if any(cues.is_in(phrase, text) for phrase in error["phrases"]):
            return True
        return bool(error["line"]) and error["line"].lower() in text

    def add(self, cause: Cause | None, offer: Offer | None) -> None:
        """The event's own error, with the lesson that was given for it, if one was."""
        from compound.hook import reruns

        run, line = self._event.run, cause.line if cause else ""
        if offer and (words := offer.match.cue.split()):
            lines = self._event.text.splitlines()
            line = next((one for one in lines if all(word in one.lower() for word in words)), "")
        known = offer.card["phrases"] if offer else []
        shown = without_colour(self._event.text).lower()
        # A lesson about a command may name the one that works in its place.
        instead = offer and offer.card["check"]
        needed = reruns.failed(run, line, [instead] if instead else []) if run else []
        if not needed:
            return
        error: Error = {
            "lesson": offer.match.entry.id if offer else "",
            # Beside a lesson's own error, the first line may be another's.
            "line": "" if any(cues.is_in(phrase, shown) for phrase in known) else mask(line),
            "keys": [cause.key, cause.family] if cause and not offer else [],
            "phrases": known,
            "until": time.time() + (_OPEN_WITH_A_CARD_SECONDS if offer else _OPEN_SECONDS),
            "command": state.file_name(self._event.command),
            "programs": sorted({way[1].split()[0] for ways in needed for way in ways}),
            "needed": needed,
            "is_worked_on": False,
            "came_back": False,
        }
        identity = quick_json.dumps([error["lesson"], error["keys"], needed])
        if all(
            quick_json.dumps([o["lesson"], o["keys"], o["needed"]]) != identity for o in self._open
        ):
            self._open = [*self._open, error][-_MOST_OPEN:]

    def save(self) -> None:
        """Hooks that run at once may lose an error. None is counted twice for that."""
        if quick_json.dumps(self._open) != self._saved:
            self._state.put("errors", self._open)


def typed_check(workspace: Workspace, event: Event) -> list[str] | None:
    """The command's arguments, if it is just one of the project's `[checks]`, run in the root."""
    checks = [check for check in workspace.settings.checks.values() if check]
    if not any(os.path.basename(check[0]) in event.command for check in checks):
        return None
    import shlex

    from compound.hook import reruns
    from compound.shell import commands

    steps = commands.steps(event.command, event.run.folder if event.run else event.cwd)
    # A pipe or a later command would hide its exit code.
    if len(steps) != 1 or steps[0].filters or steps[0].then == "&":
        return None
    if reruns.hides_exit_code(event.command, steps[0]):
        return None
    if os.path.realpath(steps[0].folder) != os.path.realpath(workspace.root):
        return None
    spellings = [list(map(commands.unquote, commands.simple(steps[0].text)[0]))]
    with suppress(ValueError):
        spellings.append(shlex.split(steps[0].text))
    return next((check for check in checks if check in spellings), None)
