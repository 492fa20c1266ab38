"""What the hook learns from commands: drafts to offer, lessons to suggest, and what helped."""

from __future__ import annotations

import os
import time
from functools import cached_property

from compound.base.light import TYPE_CHECKING, suppress
from compound.base.masking import mask
from compound.base.text import without_colour
from compound.hook import state
from compound.hook.gates import Gates
from compound.hook.triggers import Event
from compound.project import use
from compound.project.config import HookSettings
from compound.project.workspace import Workspace
from compound.read import cues

if TYPE_CHECKING:
    from compound.hook.lookup import Offer
    from compound.shell.follow import OpenError

# The reasons which show that a lookup was made, and that no lesson is about the error.
_UNANSWERED = ("no-records", "no-match", "weak", "other-error")
_NO_VERDICT = (124, 126, 127, 128, 130, 137, 143)  # It timed out, never started or was killed.
_OPEN_SECONDS, _OPEN_WITH_A_CARD_SECONDS = 3600, 24 * 3600


class Learning:
    def __init__(
        self,
        workspace: Workspace,
        folder: str,
        memory: state.State,
        settings: HookSettings,
        event: Event,
    ) -> None:
        self._workspace, self._folder, self._settings = workspace, folder, settings
        self._state, self._event = memory, event
        self._fixed: list[OpenError] = []  # By this event, with no lesson.
        self._session = state.file_name(event.conversation.partition("/")[0])  # With subagents.
        self._carded: list[str] = []
        self.outcomes: list[tuple[str, str]] = []

    def after(self, reason: str, offers: list[Offer]) -> tuple[str, str] | None:
        """Follows the lookup, which ended for `reason`. A new reason and text, if it has any."""
        if self._event.trigger == "command":
            return None
        is_unanswered = (
            self._event.trigger == "failure"
            and reason in _UNANSWERED
            and all(offer.dropped in _UNANSWERED for offer in offers)
        )
        if self._event.is_identified and not self._settings.observe_only:
            self._follow(offers if reason in ("injected", "already-given") else [], is_unanswered)
        if is_unanswered and self._settings.drafts:
            return self._draft()
        return self._suggestion(may_speak=reason != "injected") if self._fixed else None

    def _follow(self, offers: list[Offer], is_unanswered: bool) -> None:
        """Every command and edit comes here, so nothing more is loaded until an error is open.

        Hooks that run at once may lose an error. None is counted twice for that.
        """
        stored = [one for one in self._state.get("open errors", []) if one["until"] > time.time()]
        given = (one for one in offers if one.card and one.dropped in ("", "already-given"))
        carded = [one for one in given if one.cause == "symptom" and not one.is_foreign]
        self._carded = [offer.match.entry.id for offer in carded]
        if not (stored or carded or is_unanswered):
            return
        from compound.shell import follow

        errors, rerun = [follow.OpenError(**one) for one in stored], []
        if run := self._event.run:
            rerun = list(follow.follow(errors, run, follow.steps_here(run), self._shows))
        for error, what, _ in rerun:
            if what == "lasts" and error.may_blame and self._event.trigger == "failure":
                error.may_blame = False
                self.outcomes.append((error.lesson, "did-not-help"))
            elif what in ("passed", "instead") and error.lesson:
                self.outcomes.append((error.lesson, "helped"))
            elif what == "instead" or (what == "passed" and error.is_worked_on):
                self._fixed.append(error)
        for error in errors:
            error.is_worked_on |= all(news.error is not error for news in rerun)
        for new in filter(
            None, [self._opened(None)] if is_unanswered else map(self._opened, carded)
        ):
            if all((one.name, one.typed) != (new.name, new.typed) for one in errors):
                errors.append(new)
        if stored or errors:
            self._state.put("open errors", list(map(vars, errors)))
        for record_id, outcome in self.outcomes:
            use.count_outcome(self._workspace, record_id, self._session, outcome)

    def _shows(self, error: OpenError) -> bool:
        is_known = any(cues.is_in(phrase, self._text) for phrase in error.phrases)
        return is_known or (bool(error.line) and error.line.lower() in self._text)

    @cached_property
    def _text(self) -> str:
        return without_colour(self._event.text).lower()

    def _opened(self, offer: Offer | None) -> OpenError | None:
        """The event's own error, with the lesson that was given for it, if one was."""
        from compound.shell import causes, follow

        event, cause = self._event, None
        if not (event.run and (steps := follow.steps_here(event.run))):
            return None
        if offer and (words := offer.match.cue.split()):
            lines = event.text.splitlines()
            line = next((one for one in lines if all(word in one.lower() for word in words)), "")
        else:
            line = cause.line if (cause := causes.cause(event.text, event.command)) else ""
        step = follow.culprit(steps, line, event.run.output)
        if step.only_quotes:
            return None
        if offer:
            error = follow.opened(step, line, True, offer.card["check"] or "")
            error.name = error.lesson = offer.match.entry.id
            error.phrases, seconds = offer.card["phrases"], _OPEN_WITH_A_CARD_SECONDS
        elif cause and cause.kind != "code":
            error, seconds = follow.opened(step, line, cause.kind != "rule"), _OPEN_SECONDS
            error.name, error.family, error.lesson, error.phrases = cause.key, cause.family, "", []
        else:
            return None  # What a compiler or an assertion says of work in hand is no lesson.
        # Beside a lesson's own error, the first line may be another's.
        error.line = "" if any(cues.is_in(one, self._text) for one in error.phrases) else mask(line)
        # Passing tests print errors too, so a lesson is blamed only for one failure after another.
        error.may_blame = bool(offer) and event.trigger == "failure"
        error.until, error.is_worked_on = time.time() + seconds, False
        return error

    def _draft(self) -> tuple[str, str] | None:
        from compound.hook import candidates

        if not (found := candidates.draft(self._workspace, self._event)):
            return None
        candidate_id, text = found
        if len(text.encode()) > self._settings.max_bytes:
            return "byte-limit", ""
        with self._state.exclusive():
            gates = Gates(self._state, self._settings, self._event)
            if objection := gates.admit_draft(candidate_id):
                return objection, ""
        return "observed" if self._settings.observe_only else "draft", text

    def _suggestion(self, may_speak: bool) -> tuple[str, str] | None:
        from compound.hook import candidates

        room = self._settings.max_bytes if self._settings.max_cards else 0
        room = room if may_speak and self._settings.max_per_turn else 0
        text = ""
        for error in self._fixed:
            left = 0 if text else room
            text += candidates.suggestion(self._workspace, error, self._session, left)
        return ("suggested", text) if text else None

    def watch_trial(self) -> None:
        """It reads all the code, so it comes after the reply."""
        event, run = self._event, self._event.run
        if not event.is_identified or self._settings.observe_only:
            return
        if not (check := _typed_check(self._workspace, event)):
            return
        from pathlib import Path

        from compound.shell import exit_marks
        from compound.trials import trial

        place = Path(self._folder, "watching", state.file_name(event.conversation))
        if event.trigger == "command":
            trial.starting(self._workspace, place)
        elif run and run.exit_code is not None:
            # Claude Code tells the code only in the output.
            code = run.exit_code and (exit_marks.opening(run.output) or run.exit_code)
            if code not in _NO_VERDICT:
                trial.ended(self._workspace, place, check, code == 0, run.output, self._carded)


def _typed_check(workspace: Workspace, event: Event) -> list[str] | None:
    """The command's arguments, if it is just one of the project's `[checks]`, run in the root."""
    checks = [check for check in workspace.settings.checks.values() if check]
    if not any(os.path.basename(check[0]) in event.command for check in checks):
        return None
    import shlex

    from compound.shell import commands, outcomes

    steps = commands.steps(event.command, event.run.folder if event.run else event.cwd)
    # A pipe or a later command would hide its exit code.
    if len(steps) != 1 or steps[0].filters or steps[0].then == "&":
        return None
    if outcomes.hides_exit_code(event.command, steps[0]):
        return None
    if os.path.realpath(steps[0].folder) != os.path.realpath(workspace.root):
        return None
    spellings = [list(map(commands.unquote, commands.simple(steps[0].text)[0]))]
    with suppress(ValueError):
        spellings.append(shlex.split(steps[0].text))
    return next((check for check in checks if check in spellings), None)
