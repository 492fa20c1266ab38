"""One event's way from a trigger to cards or silence, and its line in the log."""

from __future__ import annotations

import os
import time

from compound.base.errors import CompoundError
from compound.base.light import TYPE_CHECKING
from compound.hook import (
    background,
    cards,
    circles,
    conversation,
    log,
    lookup,
    state,
    titles,
    triggers,
)
from compound.hook.gates import Gates
from compound.hook.state import State
from compound.hook.triggers import Answer, Event
from compound.project import config, projects
from compound.project.workspace import Workspace
from compound.read import cues
from compound.read.index import Index

if TYPE_CHECKING:
    from compound.hook.cards import Card
    from compound.hook.learning import Learning
    from compound.hook.lookup import Offer

_REFUSALS = ("judge-no", "judge-unsure", "judge-unparsable")
_HEARD = ("prompt", "failure", "output", "file")  # Every host passes on an answer to these.
_PASSED_OVER = ("weak", "small-talk", "card-limit", "byte-limit")
_NOBODYS = "no-pattern"  # Not logged: the command gets its line when it has run.


def tightened(user: config.HookSettings, project: config.ProjectGates) -> config.HookSettings:
    """A repository is untrusted, so its settings can only make the hook quieter."""
    return user._replace(
        max_cards=min(user.max_cards, project.max_cards),
        max_bytes=min(user.max_bytes, project.max_bytes),
        catalogue_bytes=min(user.catalogue_bytes, project.catalogue_bytes),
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


def _project_folder() -> str:
    return os.environ.get("CLAUDE_PROJECT_DIR") or os.environ.get("GEMINI_PROJECT_DIR", "")


class Decision:
    """The clock starts when it is made."""

    def __init__(self) -> None:
        self._started = time.monotonic()
        self._settings_error: Exception | None = None
        try:
            self._user, self._warnings = config.load_user()
        except (CompoundError, OSError) as error:
            self._user, self._warnings, self._settings_error = config.UserSettings(), [], error
        self._settings = self._user.hook
        self.deadline = self._started + self._settings.deadline_ms / 1000
        self._folder: str | None = None
        self._state = State(None, "")
        self._entry = {"text": ""}
        self._indexes: dict[str, Index] = {}
        self._offers: list[Offer] = []
        self._guarded: list[str] = []  # The ids of the lessons that a change goes against.
        self._being_indexed: list[Workspace] = []
        self._judging = False
        self._has_no_records = False
        self._learning: Learning | None = None

    def make(self, event: Event, folder: str | None) -> Answer:
        workspace = self._open(folder, event.cwd)
        self._state = State(self._folder, event.conversation)
        if self._folder and not event.host.names_subagents:
            event = conversation.as_subagents(self._state, event)
            self._state.conversation = event.conversation
        event = triggers.screened(event)
        if event.stamp and conversation.is_repeat(self._state, event):
            return Answer()
        if self._folder and event.trigger == "prompt":
            self._state.put("host", event.sender)  # For `doctor`.
        opening, room = Answer(), event.host.start_bytes
        if (
            self._folder
            and event.trigger in _HEARD
            and Gates(self._state, self._settings, event).start == "owed"
        ):
            start = Event(event.name, event.conversation, event.cwd, "start")
            left = room - min(self._settings.max_bytes, room // 2)
            manner = event.host._replace(hears_start=True, start_bytes=left)
            opening = self._answer(start._replace(host=manner), workspace)
            room -= len(opening.text.encode()) + 1
        self._settings = self._settings._replace(max_bytes=min(self._settings.max_bytes, room))
        answer = conversation.joined(opening, self._answer(event, workspace))
        if self._folder and not event.host.hears_before_command:
            return conversation.deferred(self._state, event, answer)
        return answer

    def follow_up(self) -> None:
        """What need not delay the reply."""
        if self._learning:
            self._learning.watch_trial()
        self._state.close()
        for index in self._indexes.values():
            index.close()

    def refuse(self, folder: str | None, error: Exception) -> None:
        """Note input that was no event."""
        self._open(folder, ".")
        self._fail("bad-event", error)

    def abandon(self) -> None:
        """Called from another thread at the deadline."""
        if background.build_indexes(self._being_indexed):
            self._log("indexing")
        else:
            self._log("judge-late" if self._judging else "deadline")

    def _open(self, folder: str | None, cwd: str) -> Workspace:
        workspace = Workspace.open(folder, cwd)
        # The agent may have gone into a folder outside its project.
        if (project := _project_folder()) and not (folder or workspace.has_lessons()):
            workspace = workspace if workspace.git_root() else Workspace.open(None, project)
        self._warnings += workspace.warnings
        self._settings = tightened(self._user.hook, workspace.settings.hook)
        if background.may_learn(workspace):
            self._settings = self._settings._replace(extract=True, drafts=True)
        self._folder = state.folder(workspace, self._user)
        self._has_no_records = not self._folder and not state.has_lessons(workspace, self._user)
        if self._has_no_records and self._settings.drafts:
            self._folder = state.spare(workspace)
        return workspace

    def _answer(self, event: Event, workspace: Workspace) -> Answer:
        self._offers = []
        self._entry = {
            "event": event.name,
            "conversation": event.conversation,
            "trigger": event.trigger,
            "text": event.text if event.trigger != "output" else "",
        }
        alarm = self._guard(event, workspace)
        try:
            reason, text = self._decide(event, workspace)
        except Exception as error:
            self._fail("error", error)
            raise
        if said := self._learn(event, workspace, reason):
            reason, text = said
        reason, text = self._with_titles(event, reason, text)
        missing = self._missing_packs(event, workspace, text)
        reason, text = self._added(reason, text, "no-pack", missing)
        if reason == "passed":
            from compound.shell.commands import outline

            self._entry["text"] = outline(event.command)
        reason, text = self._added(reason, text, "guarded", alarm)
        if reason != _NOBODYS:
            self._log(reason)
        if reason == "observed" or not text:
            return Answer()
        shown = [offer.title for offer in self._offers if not offer.dropped]
        if reason == "draft":
            shown.append("the agent was given an unreviewed fix from the inbox")
        if alarm and self._guarded:
            shown.append("the agent was told that its change goes against a lesson")
        return Answer(text, reason == "paused", "\n".join(f"compound: {line}" for line in shown))

    def _decide(self, event: Event, workspace: Workspace) -> tuple[str, str]:
        if self._settings_error:
            raise self._settings_error  # The file may have asked for silence.
        settings = self._settings
        if event.trigger == "stop":
            return self._end_turn(event, workspace), ""
        if event.trigger == "start" and settings.extract and settings.drafts and not event.forgets:
            background.catch_up(workspace)
        if event.trigger == "reasoning" and not settings.forward_reasoning:
            self._entry["text"] = ""
            return "reasoning-off", ""
        if event.trigger == "prompt" and event.skip != "own-text":
            self._state.begin_turn()
        if event.forgets:
            Gates(self._state, settings, event).forget()
        if self._has_no_records:
            self._entry["text"] = ""
            return _NOBODYS if event.trigger == "command" else "no-records", ""
        if event.skip:
            return event.skip, ""
        if event.trigger == "start":
            return self._start(event, workspace)

        if event.trigger in ("command", "output") and not self._has_cue(event, workspace):
            if not event.files:
                return _NOBODYS if event.trigger == "command" else "passed", ""
            event = event._replace(trigger="file", text="")
            self._entry["trigger"] = event.trigger
        gates = Gates(self._state, settings, event)
        if reason := gates.closed():
            return reason, ""
        return self._look_up(event, workspace, gates)

    def _is_silenced(self, workspace: Workspace) -> bool:
        """Settings that cannot be read may have asked for silence."""
        return bool(self._settings_error or silenced_by(self._user.hook, workspace.settings.hook))

    def _guard(self, event: Event, workspace: Workspace) -> str:
        """What an edit or a commit does against a lesson. Cards get the bytes that this leaves."""
        is_edit, is_commit = event.edits and event.files, cues.is_commit(event.command)
        is_silent = self._is_silenced(workspace)
        if self._folder and event.forgets:
            self._state.put("guarded", {})
        if is_silent or self._has_no_records or not (self._folder and (is_edit or is_commit)):
            return ""
        try:
            # Of other projects' lessons, only the personal ones and packs are about these files.
            indexes = (self._searched(event._replace(trigger="file"), workspace) or {}).values()
            paths = lookup.inside(workspace, event)
            if not lookup.is_guarded(indexes, None if is_commit else paths):
                return ""
            from compound.hook.guarding import Guarding

            guarding = Guarding(workspace, indexes, self._state, self.deadline)
            budget = self._settings.max_bytes
            alarm = (
                guarding.at_commit(event, budget) if is_commit else guarding.at_edit(paths, budget)
            )
        except Exception as error:  # The cards are still good.
            self._warnings.append(f"{type(error).__name__}: {error}")
            return ""
        self._guarded = guarding.told
        if alarm:
            self._settings = self._settings._replace(max_bytes=budget - len(alarm.encode()) - 1)
        return alarm

    def _start(self, event: Event, workspace: Workspace) -> tuple[str, str]:
        """The `core` records and the catalogue. Until they are given, each event tries again."""
        gates = Gates(self._state, self._settings, event)
        if reason := gates.closed():
            return reason, ""
        with self._state.exclusive():
            gates.start = gates.start or "owed"
        if not event.host.hears_start:
            return "owed", ""
        reason, text = self._look_up(event, workspace, gates)
        if reason == "indexing" or gates.start == "given":
            return reason, text
        size = min(self._settings.catalogue_bytes, event.host.start_bytes - len(text.encode()) - 1)
        carded = {one.title for one in self._offers if one.dropped in ("", "already-given")}
        indexes = self._indexes.values()
        listing, listed = titles.opening(workspace, indexes, event, size, carded, self._folder)
        with self._state.exclusive():
            if gates.start == "given" or time.monotonic() > self.deadline:
                return reason, text
            gates.start = "given"
            gates.note_titles(listed)
        return self._added(reason, text, "listed", listing)

    def _with_titles(self, event: Event, reason: str, text: str) -> tuple[str, str]:
        """Adds the leads, and a word on going in circles."""
        is_silent = self._has_no_records or not (self._settings.max_cards and event.is_identified)
        if is_silent or event.trigger not in _HEARD or reason in ("turned-off", "deadline"):
            return reason, text
        with self._state.exclusive():
            room = self._settings.max_bytes - len(text.encode()) - 1
            near = [one for one in self._offers if one.dropped in _PASSED_OVER and one.may_lead]
            if circles.is_due(self._state, event) and room > len(circles.NOTICE):
                leads, _ = titles.leads(near, room - len(circles.NOTICE) - 1)
                return self._added(reason, text, "circling", f"{circles.NOTICE}\n{leads}".strip())
            if event.trigger not in ("prompt", "failure") or not near:
                return reason, text
            gates = Gates(self._state, self._settings, event)
            leads, led = titles.leads(gates.unseen(near), room)
            if led:
                gates.note_leads(led)
            return self._added(reason, text, "led", leads)

    def _missing_packs(self, event: Event, workspace: Workspace, text: str) -> str:
        """Once in a conversation, at the first event that has room for it."""
        is_start = event.trigger == "start" and event.host.hears_start
        is_heard = is_start or event.trigger in _HEARD
        if not (is_heard and workspace.shelf and workspace.shelf.problems and self._state.is_kept):
            return ""
        if self._is_silenced(workspace):
            return ""
        notice = titles.missing_packs(workspace.shelf.problems)
        room = event.host.start_bytes if is_start else self._settings.max_bytes
        with self._state.exclusive():
            if len(f"{text}\n{notice}".encode()) > room or self._state.get("no-pack", False):
                return ""
            self._state.put("no-pack", True)
        return notice

    def _added(self, reason: str, text: str, cause: str, more: str) -> tuple[str, str]:
        """The log gives a card's reason, if there is a card."""
        if not more:
            return reason, text
        if self._settings.observe_only:
            return "observed", more
        return (reason, f"{text}\n{more}") if text else (cause, more)

    def _learn(self, event: Event, workspace: Workspace, reason: str) -> tuple[str, str] | None:
        is_check = event.trigger == "command" and workspace.settings.checks
        if not (self._folder and (is_check or event.trigger in ("failure", "output", "file"))):
            return None
        from compound.hook.learning import Learning

        try:
            self._learning = Learning(workspace, self._folder, self._state, self._settings, event)
            return self._learning.after(reason, self._offers)
        except Exception as error:  # The cards are still good.
            self._warnings.append(f"{type(error).__name__}: {error}")
            return None

    def _end_turn(self, event: Event, workspace: Workspace) -> str:
        if not self._settings.extract:
            return "turn-ended"
        log_file = os.path.join(event.cwd, event.transcript)
        background.extract(workspace, log_file if os.path.isfile(log_file) else None)
        return "extracting"

    def _searched(self, event: Event, workspace: Workspace) -> dict[str, Index] | None:
        """Each index, up to date, by its project's name. None while another process builds one."""
        # Other projects' files, commands and `core` rules are their own.
        is_local = event.trigger in ("start", "file", "command")
        registered = self._settings.all_projects and not is_local
        among = projects.searched(workspace, self._user, self._warnings, registered=registered)
        if any(map(background.is_indexing, among.values())):
            return None  # Joining in would hold up every event until the deadline.
        indexes: dict[str, Index] = {}
        self._being_indexed = list(among.values())
        for name, project in among.items():
            own = next(iter(self._indexes.values()), None)
            index = self._indexes[name] = self._indexes.get(name) or Index(project).beside(own)
            # An index that cannot be kept may take too long to make, and would at each command.
            is_frequent = event.trigger in ("command", "output")
            if not is_frequent or state.writable(project) or index.is_current():
                indexes[name] = index
                index.scan()
        self._being_indexed = []
        return indexes

    def _has_cue(self, event: Event, workspace: Workspace) -> bool:
        """Whether any record names this command, or a symptom in its output."""
        if not (self._folder and (event.trigger == "command" or event.text)):
            return False
        return lookup.has_cue((self._searched(event, workspace) or {}).values(), event)

    def _look_up(self, event: Event, workspace: Workspace, gates: Gates) -> tuple[str, str]:
        if (indexes := self._searched(event, workspace)) is None:
            return "indexing", ""
        found = lookup.find(workspace, indexes, event, self._settings.max_cards)
        self._entry["text"], self._offers = found
        if (chosen := gates.admit(self._offers)) and (given := self._give(event, chosen, gates)):
            return given
        nothing = {"start": "no-core", "file": "not-cited"}.get(event.trigger, "no-match")
        return next((offer.dropped for offer in self._offers), nothing), ""

    def _give(self, event: Event, chosen: list[Offer], gates: Gates) -> tuple[str, str] | None:
        settings = self._settings
        size = min(settings.max_bytes, event.host.start_bytes)
        written = cards.written(chosen, event, size)
        if settings.judge and written and event.trigger != "start":
            self._judge(event, written)
        with self._state.exclusive():  # Another hook may have spoken since the first look.
            text = cards.pack(written, gates.admit(chosen), size, self._offers)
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

    def _judge(self, event: Event, written: dict[Offer, Card]) -> None:
        if not self._user.chat.url:
            self._warnings.append("hook.judge is on, but chat.url is not set, so none is asked.")
            return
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
            own = {"project": "", "score": 0}
            for name, outcome in self._learning.outcomes if self._learning else ():
                records.append({"id": name, **own, "cause": "symptom", "reason": outcome})
            for name in self._guarded:
                records.append({"id": name, **own, "cause": "file", "reason": "guarded"})
            took = round((time.monotonic() - self._started) * 1000)
            details = {"records": records, "warnings": self._warnings, "ms": took}
            log.append(self._folder, {**self._entry, "reason": reason, **details})
