"""What the hook learns from commands: drafts to offer, lessons to suggest, and what helped."""

from __future__ import annotations

from functools import cached_property

from compound.base.light import TYPE_CHECKING
from compound.hook import state, watch
from compound.hook.gates import Gates
from compound.hook.triggers import Event
from compound.project.config import HookSettings
from compound.project.workspace import Workspace

if TYPE_CHECKING:
    from compound.hook.lookup import Offer
    from compound.shell.causes import Cause
    from compound.trials.helped import Outcome

# The reasons which show that a lookup was made, and that no lesson is about the error.
_UNANSWERED = ("no-records", "no-match", "weak", "other-error")
_NO_VERDICT = (124, 126, 127, 128, 130, 137, 143)  # It timed out, never started or was killed.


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
        self._state = memory
        self._event, self._watch = event, watch.Watch(memory, event)
        self._session = state.file_name(event.conversation.partition("/")[0])  # With subagents.
        self._carded: list[str] = []
        self.outcomes: list[tuple[str, Outcome]] = []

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
        fixed = [error for error in self._watch.passed if not error["lesson"]]
        return self._suggestion(fixed, may_speak=reason != "injected") if fixed else None

    @cached_property
    def _causes(self) -> list[Cause]:
        from compound.shell import causes

        return causes.causes(self._event.text, self._event.command)

    def _follow(self, offers: list[Offer], is_unanswered: bool) -> None:
        self._watch.follow()
        for offer in offers:
            is_own_error = offer.cause == "symptom" and not offer.is_foreign
            if is_own_error and offer.dropped in ("", "already-given") and offer.card:
                self._watch.add(None if offer.match.cue else next(iter(self._causes), None), offer)
                self._carded.append(offer.match.entry.id)
        # What a compiler or an assertion says of work in hand is no lesson.
        if is_unanswered and self._causes and self._causes[0].kind != "code":
            self._watch.add(self._causes[0], None)
        self._watch.save()
        self.outcomes += [(one["lesson"], "helped") for one in self._watch.passed if one["lesson"]]
        self.outcomes += [(one["lesson"], "did-not-help") for one in self._watch.came_back]
        for record_id, outcome in self.outcomes:
            from compound.trials import helped

            helped.note(self._workspace, record_id, self._session, outcome)

    def _draft(self) -> tuple[str, str] | None:
        from compound.hook import candidates, notices
        from compound.shell.outcomes import Run

        run = self._event.run or Run("", self._event.cwd, "", 1)  # It failed in the background.
        if not (found := candidates.draft(self._workspace, self._causes, run)):
            return None
        text = notices.draft(found)
        if len(text.encode()) > self._settings.max_bytes:
            return "byte-limit", ""
        with self._state.exclusive():
            gates = Gates(self._state, self._settings, self._event)
            if objection := gates.admit_draft(found.candidate.id):
                return objection, ""
        return "observed" if self._settings.observe_only else "draft", text

    def _suggestion(self, fixed: list[watch.Error], may_speak: bool) -> tuple[str, str] | None:
        from compound.hook import notices

        room = self._settings.max_bytes if self._settings.max_cards else 0
        room = room if may_speak and self._settings.max_per_turn else 0
        text = ""
        for error in fixed:
            text += notices.suggestion(self._workspace, error, self._session, 0 if text else room)
        return ("suggested", text) if text else None

    def watch_trial(self) -> None:
        """It reads all the code, so it comes after the reply."""
        event, run = self._event, self._event.run
        if not event.is_identified or self._settings.observe_only:
            return
        if not (check := watch.typed_check(self._workspace, event)):
            return
        from pathlib import Path

        from compound.shell import exit_marks
        from compound.trials import trial

        place = Path(self._folder, "watching", state.file_name(event.conversation))
        if event.trigger == "command":
            trial.starting(self._workspace, place)
        elif run and run.exit_code is not None:
            # Claude Code tells the code only in the output.
            mark = exit_marks.opening(run.output) if run.exit_code else None
            if (mark.exit_code if mark else run.exit_code) not in _NO_VERDICT:
                passed = run.exit_code == 0
                trial.ended(self._workspace, place, check, passed, run.output, self._carded)
