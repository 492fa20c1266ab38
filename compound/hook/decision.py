"""One event's way from a trigger to cards or silence, and its line in the log."""

import os
import time
from pathlib import Path
from typing import TYPE_CHECKING

from compound.base.errors import CompoundError
from compound.hook import background, consent, log, state, triggers
from compound.hook.triggers import Answer, Event
from compound.project import config
from compound.project.workspace import Workspace

if TYPE_CHECKING:
    from compound.hook.cards import Card
    from compound.hook.gates import Gates
    from compound.hook.learning import Learning
    from compound.hook.lookup import Offer

_REFUSALS = ("judge-no", "judge-unsure", "judge-unparsable")
_SPOKEN = ("injected", "paused", "draft", "suggested")
_NOBODYS = "no-pattern"  # Not logged: the command gets its line when it has run.


def tightened(user: config.HookSettings, project: config.ProjectGates) -> config.HookSettings:
    """A repository is untrusted, so its settings can only make the hook quieter."""
    return user._replace(
        max_cards=min(user.max_cards, project.max_cards),
        max_bytes=min(user.max_bytes, project.max_bytes),
        max_per_turn=min(user.max_per_turn, project.max_per_turn),
        repeat_after=max(user.repeat_after, project.repeat_after),
        cooldown_after=min(user.cooldown_after, project.cooldown_after),
        cooldown_minutes=max(user.cooldown_minutes, project.cooldown_minutes),
        observe_only=user.observe_only or project.observe_only,
        pause=user.pause and project.pause,
    )


def is_off() -> bool:
    return os.environ.get("COMPOUND_HOOK", "").strip().lower() in ("off", "0", "false", "no")


def silenced_by(user: config.HookSettings, project: config.ProjectGates) -> str | None:
    """The setting that keeps every card back, if there is one."""
    if is_off():
        return "COMPOUND_HOOK=off"
    settings = tightened(user, project)
    if settings.observe_only:
        return "observe_only = true"
    gates = ("max_cards", "max_bytes", "max_per_turn", "deadline_ms")
    return next((f"{gate} = 0" for gate in gates if not getattr(settings, gate)), None)


class Decision:
    """The clock starts when it is made. Modules are imported only once an event needs them."""

    def __init__(self) -> None:
        self._started = time.monotonic()
        self._settings_error: Exception | None = None
        try:
            self._user, self._warnings = config.load_user()
        except (CompoundError, OSError) as error:
            self._user, self._warnings, self._settings_error = config.UserSettings(), [], error
        self.deadline = self._started + self._user.hook.deadline_ms / 1000
        self._folder: Path | None = None
        self._entry = {"text": ""}
        self._offers: list[Offer] = []
        self._being_searched: list[Workspace] = []
        self._judging = False
        self._has_no_records = False
        self._learning: Learning | None = None

    def make(self, event: Event, folder: str | None) -> Answer:
        workspace = self._open(folder, event.cwd)
        event = triggers.screened(event)
        if not (self._folder and (event.stamp or event.defers)):
            return self._answer(event, workspace)
        from compound.hook import relay

        if event.stamp and relay.is_repeat(self._folder, event):
            return Answer()
        answer = self._answer(event, workspace)
        return relay.deferred(self._folder, event, answer) if event.defers else answer

    def _answer(self, event: Event, workspace: Workspace) -> Answer:
        self._entry = {
            "event": event.name,
            "conversation": event.conversation,
            "trigger": event.trigger,
            "text": event.text if event.trigger != "output" else "",
        }
        try:
            reason, text = self._decide(event, workspace)
        except Exception as error:
            self._fail("error", error)
            raise
        if said := self._learn(event, workspace, reason):
            reason, text = said
        if reason == "passed":
            from compound.shell.commands import outline

            self._entry["text"] = outline(event.command)
        if reason != _NOBODYS:
            self._log(reason)
        return Answer(text, reason == "paused") if reason in _SPOKEN else Answer()

    def follow_up(self) -> None:
        """What need not delay the reply."""
        if self._learning:
            self._learning.watch_trial()

    def refuse(self, folder: str | None, error: Exception) -> None:
        """Note input that was no event."""
        self._open(folder, ".")
        self._fail("bad-event", error)

    def abandon(self) -> None:
        """Called from another thread at the deadline. What delays a search is a missing index."""
        if background.build_indexes(self._being_searched):
            self._log("indexing")
        else:
            self._log("judge-late" if self._judging else "deadline")

    def _open(self, folder: str | None, cwd: str) -> Workspace:
        workspace = Workspace.open(folder, Path(cwd))
        self._warnings += workspace.warnings
        if consent.is_given(workspace):
            self._user = self._user._replace(
                hook=self._user.hook._replace(extract=True, drafts=True)
            )
        self._folder = state.folder(workspace, self._user)
        self._has_no_records = not self._folder and not state.has_lessons(workspace, self._user)
        if self._has_no_records and self._user.hook.drafts:
            self._folder = state.spare(workspace)
        return workspace

    def _decide(self, event: Event, workspace: Workspace) -> tuple[str, str]:
        if self._settings_error:
            raise self._settings_error  # The file may have asked for silence.
        settings = tightened(self._user.hook, workspace.settings.hook)
        if event.trigger == "stop":
            return self._end_turn(event, workspace), ""
        if event.trigger == "start" and settings.extract and settings.drafts and not event.forgets:
            background.catch_up(workspace)
        if event.trigger == "reasoning" and not settings.forward_reasoning:
            self._entry["text"] = ""
            return "reasoning-off", ""
        if event.trigger == "prompt" and event.skip != "own-text":
            state.begin_turn(self._folder, event.conversation)
        if self._has_no_records and not (self._folder and event.forgets):
            self._entry["text"] = ""
            return _NOBODYS if event.trigger == "command" else "no-records", ""
        if event.skip and not event.forgets:
            return event.skip, ""

        projects = self._projects(event, workspace, settings)
        if event.trigger in ("command", "output") and not self._has_cue(event, projects):
            if not event.files:
                return _NOBODYS if event.trigger == "command" else "passed", ""
            event = event._replace(trigger="file", text="")
            self._entry["trigger"] = event.trigger
            projects = self._projects(event, workspace, settings)

        from compound.hook.gates import Gates

        with Gates(self._folder, settings, event) as gates:
            if event.forgets:
                gates.forget()
            if self._has_no_records:
                return "no-records", ""
            if reason := event.skip or gates.closed():
                return reason, ""
            return self._look_up(event, projects, settings, gates)

    def _learn(self, event: Event, workspace: Workspace, reason: str) -> tuple[str, str] | None:
        is_check = event.trigger == "command" and workspace.settings.checks
        if not (self._folder and (is_check or event.trigger in ("failure", "output", "file"))):
            return None
        from compound.hook.learning import Learning

        settings = tightened(self._user.hook, workspace.settings.hook)
        try:
            self._learning = Learning(workspace, self._folder, settings, event)
            return self._learning.after(reason, self._offers)
        except Exception as error:  # The cards are still good.
            self._warnings.append(f"{type(error).__name__}: {error}")
            return None

    def _end_turn(self, event: Event, workspace: Workspace) -> str:
        if not self._user.hook.extract:
            return "turn-ended"
        log_file = os.path.join(event.cwd, event.transcript)
        background.extract(workspace, log_file if os.path.isfile(log_file) else None)
        return "extracting"

    def _projects(
        self, event: Event, workspace: Workspace, settings: config.HookSettings
    ) -> dict[str, Workspace]:
        from compound.project.projects import searched

        # Other projects' files, commands and `core` rules are their own.
        registered = settings.all_projects and event.trigger not in ("start", "file", "command")
        return searched(workspace, self._user, self._warnings, registered=registered)

    def _has_cue(self, event: Event, projects: dict[str, Workspace]) -> bool:
        """Whether any record names this command, or a symptom in its output."""
        if not (self._folder and (event.trigger == "command" or event.text)):
            return False
        from compound.hook import cue_file
        from compound.read import cues

        kind: cues.CueKind = "command" if event.trigger == "command" else "symptom"
        found: list[str] = []
        for workspace in projects.values():
            kept = cue_file.read(self._folder, workspace, kind)
            if kept is None and not background.is_indexing(workspace):
                self._being_searched = [workspace]
                kept = cue_file.rebuild(self._folder, workspace, kind)
                self._being_searched = []
            found += kept or []
        if not found:
            return False
        fits = cues.in_command(event.command) if kind == "command" else cues.in_output(event.text)
        return any(map(fits, found))

    def _look_up(
        self,
        event: Event,
        projects: dict[str, Workspace],
        settings: config.HookSettings,
        gates: "Gates",
    ) -> tuple[str, str]:
        from compound.hook import lookup

        if any(map(background.is_indexing, projects.values())):
            return "indexing", ""  # Joining in would hold up every event until the deadline.
        self._being_searched = list(projects.values())
        self._entry["text"], self._offers = lookup.find(projects, event, settings.max_cards)
        self._being_searched = []

        if (chosen := gates.admit(self._offers)) and (
            given := self._give(event, chosen, settings, gates)
        ):
            return given
        nothing = {"start": "no-core", "file": "not-cited"}.get(event.trigger, "no-match")
        return next((offer.dropped for offer in self._offers), nothing), ""

    def _give(
        self, event: Event, chosen: "list[Offer]", settings: config.HookSettings, gates: "Gates"
    ) -> tuple[str, str] | None:
        from compound.hook import cards

        written = cards.written(chosen, event, settings.max_bytes)
        if settings.judge and written and event.trigger != "start":
            self._judge(event, written)
        with gates.exclusive():  # Another hook may have spoken since the first look.
            text = cards.pack(written, gates.admit(chosen), settings.max_bytes)
            if text and time.monotonic() > self.deadline:
                return "deadline", ""
            gates.note_refused([one for one in chosen if one.dropped in _REFUSALS])
            if text:
                given = [offer for offer in chosen if not offer.dropped]
                gates.note(given)
                reason = "injected"
                if any(offer.pauses for offer in given):
                    gates.note_pause(self._offers)
                    reason = "paused"
                return "observed" if settings.observe_only else reason, text
        return None

    def _judge(self, event: Event, written: "dict[Offer, Card]") -> None:
        if not self._user.chat.url:
            self._warnings.append("hook.judge is on, but chat.url is not set, so none is asked.")
            return
        from compound.hook import cards
        from compound.hook.judge import Judge

        judge = Judge(self._user.chat, self._folder, self.deadline)
        self._judging = True
        for offer, card in written.items():
            if not offer.pauses:  # Its author has asked for it outright.
                situation = self._entry["text"]
                offer.dropped = judge.objection(event.trigger, situation, cards.whole(card))
        self._judging = False
        self._warnings += judge.warnings

    def _fail(self, reason: str, error: Exception) -> None:
        self._warnings.append(f"{type(error).__name__}: {error}")
        self._log(reason)

    def _log(self, reason: str) -> None:
        if self._folder:
            records = [offer.logged(reason) for offer in self._offers]
            records += [
                {"id": name, "project": "", "score": 0, "cause": "symptom", "reason": outcome}
                for name, outcome in (self._learning.outcomes if self._learning else ())
            ]
            took = round((time.monotonic() - self._started) * 1000)
            details = {"records": records, "warnings": self._warnings, "ms": took}
            log.append(self._folder, {**self._entry, "reason": reason, **details})
