"""Keeping the inbox's shortlist in step with all that the logs have shown."""

from collections import Counter, defaultdict
from dataclasses import replace
from datetime import date
from functools import cached_property

from compound.base.text import short_hash
from compound.inbox.candidates import Candidate, Solution, Workflow
from compound.inbox.store import InboxStore
from compound.learn import recurring, workflows
from compound.learn.reading import Reading
from compound.learn.recurring import Case, Group
from compound.learn.tallies import Tally
from compound.project.workspace import Workspace
from compound.read import cues
from compound.read.cues import Phrase
from compound.records import store, symptoms

_KINDS = ("fix-", "preference-", "workflow-")  # Imports, of which there may be many, are not ours.
# The shortlist has a place for every second conversation, and a few for fixes seen once.
_PLACES, _ONE_OFFS, _SHORT_LIST = 20, 3, 10
_HABIT_WEIGHT = 0.85  # A habit costs nobody a failure, so it ranks below an error that recurs.
_QUOTABLE = 25  # Characters. A record that holds so long a line is about it.


class Offers:
    """Used under the inbox's lock. Any source of candidates may `put` its own."""

    def __init__(self, workspace: Workspace, inbox_store: InboxStore) -> None:
        self._workspace, self._store = workspace, inbox_store
        self._waiting = {one.id: one for kind in _KINDS for one in inbox_store.readable([], kind)}
        ids = (one for kind in _KINDS for one in inbox_store.ids("decided", kind))
        self._decided = {one: made for one in ids if (made := inbox_store.decision(one))}
        self._settled = {key: name for name, one in self._decided.items() for key in one.errors}
        self.added: list[str] = []
        self.updated: set[str] = set()

    def put(self, candidate: Candidate) -> None:
        """A model's prose for the one that it replaces is kept."""
        if before := self._waiting.get(candidate.id):
            candidate.draft |= {field: before.draft[field] for field in before.modelDrafted}
            candidate.modelDrafted = before.modelDrafted
        if candidate != before:
            self._waiting[candidate.id] = candidate
            self._store.put(candidate)
            if before is None or (before.leftOut and not candidate.leftOut):
                self.added.append(candidate.id)
            elif not candidate.leftOut:
                self.updated.add(candidate.id)

    def errors(self, known: list[Tally], readings: list[Reading], former: set[str]) -> None:
        """`former` are the keys of the errors that were known before these readings."""
        groups = recurring.groups(known)
        places = max(_PLACES, len({one.conversation for one in known}) // 2)
        listed: set[str] = set()
        recurs = [one for one in groups if one.conversations >= recurring.CONVERSATIONS]
        for group in recurs:
            if len(listed) < places:
                self._offer(group, listed, readings)
        places = max(len(listed) + _ONE_OFFS, _SHORT_LIST)
        for group in groups:
            if len(listed) < places and group.conversations < recurring.CONVERSATIONS:
                self._offer(group, listed, readings)
        # With its logs forgotten, nothing is known against a candidate.
        sighted = former | error_keys(known)
        for old in list(self._waiting.values()):
            is_known = isinstance(old, Solution) and not sighted.isdisjoint([old.id, *old.errors])
            if is_known and old.id not in listed:
                self.put(replace(old, leftOut=True))

    def _offer(self, group: Group, listed: set[str], readings: list[Reading]) -> None:
        names = [_own_id(group), *(case.first_id for case in group.cases)]
        names += [self._settled[key] for key in group.own_keys if key in self._settled]
        if decided := [name for name in names if name in self._decided]:
            if not (case := self._fixed_anew(group, decided)):
                return
            made = recurring.candidate(case.first_id, group := Group(group.key, [case]))
        elif group.conversations > 1 and self._is_answered(group):
            return
        else:
            made = recurring.candidate(self._id_of(group, listed), group)
        listed.add(made.id)
        old, edits = self._waiting.get(made.id), dict[str, list[list[str]]]()
        if isinstance(old, Solution) and old.fix == made.fix:
            edits = old.edits
        for reading in readings if made.draft["files"] else ():
            edits = reading.edits(group.example.incident["id"]) or edits
        made.edits = {path: edits[path] for path in made.draft["files"] if path in edits}
        self.put(made)

    def _fixed_anew(self, group: Group, names: list[str]) -> Case | None:
        """An approved error comes back only if it needs another fix after its approval."""
        case = next((one for one in reversed(group.cases) if one.sighting["fix"]), None)
        if not case or case.first_id not in names:
            return None
        fix, decisions = (
            short_hash(recurring.resolution(case)),
            map(self._decided.__getitem__, names),
        )
        is_new = (
            d.decision == "approved" and d.time < case.time and d.fix != fix for d in decisions
        )
        return case if all(is_new) else None

    def _id_of(self, group: Group, listed: set[str]) -> str:
        """That of the candidate which waits for this error, or of its first one-off fix."""
        keys = set(group.keys) if group.conversations > 1 else set()
        solutions = (one for one in self._waiting.values() if isinstance(one, Solution))
        waiting = [one for one in solutions if keys.intersection(one.errors)]
        choices = [
            *(one.id for one in sorted(waiting, key=lambda one: -one.conversations)),
            *(c.first_id for c in group.cases if c.sighting["fix"] or c.first_id in self._waiting),
        ]
        return next((one for one in choices if one and one not in listed), _own_id(group))

    def _is_answered(self, group: Group) -> bool:
        lines = group.lines[:3]
        shown = "\n".join(lines).lower()
        return any(
            any(cues.is_in(phrase, shown) for _, phrase in known)
            or any(len(line) >= _QUOTABLE and line in text for line in lines)
            for text, known in self._answers
        )

    @cached_property
    def _answers(self) -> list[tuple[str, list[tuple[str, Phrase]]]]:
        """The text and the symptoms of each record in force."""
        today, records = date.today().isoformat(), store.load_all(self._workspace, {})
        return [(one.text, symptoms.of(one)) for one in records if one.in_force(today)]

    def preferences(self, known: list[Tally], readings: list[Reading], former: set[str]) -> None:
        """`former` are the ids that were known before. One that is gone has been rewound."""
        said: dict[str, Counter[str]] = defaultdict(Counter)
        for tally in known:
            for name, count in tally.met.items():
                said[name][tally.conversation] += count
        for made in (one for reading in readings for one in reading.corrections):
            if made.id not in self._decided and (counts := said[made.id]):
                kept = replace(self._waiting.get(made.id, made), leftOut=False)
                self.put(replace(kept, count=counts.total(), conversations=len(counts)))
        for name in former.intersection(self._waiting):
            if name.startswith("preference-") and not said[name]:
                self.put(replace(self._waiting[name], leftOut=True))

    def workflows(self, known: list[Tally]) -> None:
        latest = sorted(known, key=lambda one: one.source["time"], reverse=True)
        found = dict(workflows.frequent((one.conversation, one.steps) for one in known))
        for steps, conversations in found.items():
            if not any(workflows.is_variant(steps, one.steps) for one in self._decided.values()):
                ran = [one for one in latest if one.conversation in conversations]
                texts = [next(t.commands[s] for t in ran if s in t.commands) for s in steps]
                made = workflows.candidate(steps, texts)
                made.draft["source"], made.weight = ran[0].source, _HABIT_WEIGHT
                made.count = made.conversations = len(conversations)
                self.put(made)
        for old in list(self._waiting.values()):
            if not isinstance(old, Workflow) or tuple(old.steps) in found:
                continue
            if any(workflows.is_variant(old.steps, steps) for steps in found):
                self.put(replace(old, leftOut=True))


def error_keys(known: list[Tally]) -> set[str]:
    incidents = [one for tally in known for one in tally.incidents]
    keys = {sighting["key"] for one in incidents for sighting in one["sightings"]}
    return keys | {one["firstId"] for one in incidents}


def _own_id(group: Group) -> str:
    return f"fix-{short_hash('recurring', group.key)}"
