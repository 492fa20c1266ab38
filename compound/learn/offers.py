"""Keeping the inbox's shortlist in step with all that the logs have shown."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from datetime import date
from functools import cached_property
from itertools import chain, islice

from compound.base.text import short_hash
from compound.inbox.candidates import Candidate, Solution
from compound.inbox.store import InboxStore
from compound.learn import recurring, tallies, workflows
from compound.learn.reading import Reading
from compound.learn.recurring import Group
from compound.learn.tallies import Tally
from compound.project.workspace import Workspace
from compound.read import cues
from compound.read.cues import Phrase
from compound.records import store, symptoms

_KINDS = ("fix-", "preference-", "workflow-")  # Imports, of which there may be many, are not ours.
# The shortlist has a place for every second conversation, and a few for fixes seen once.
_PLACES, _ONE_OFFS, _SHORT_LIST = 20, 3, 10
_QUOTABLE = 25  # Characters. A record that holds so long a line is about it.


def update(
    workspace: Workspace, inbox_store: InboxStore, readings: list[Reading]
) -> tuple[list[str], set[str]]:
    """The new ids, and the changed ones. A log's tally replaces its old, so none is doubled."""
    read = [reading.tally() for reading in readings]
    with inbox_store.lock():
        by_log = tallies.load(inbox_store)
        for tally in read:
            if not by_log.get(tally.log, tally).outdoes(tally):
                by_log[tally.log] = tally
        known, offers = list(by_log.values()), _Offers(workspace, inbox_store)
        offers.update(known, readings)
        if read:
            tallies.save(inbox_store, known)
    return offers.added, offers.updated


class _Offers:
    def __init__(self, workspace: Workspace, inbox_store: InboxStore) -> None:
        self._workspace, self._store = workspace, inbox_store
        self._waiting = {one.id: one for kind in _KINDS for one in inbox_store.readable([], kind)}
        ids = (one for kind in _KINDS for one in inbox_store.ids("decided", kind))
        self._decided = {one: made for one in ids if (made := inbox_store.decision(one))}
        self._settled = {
            *self._decided,
            *(key for one in self._decided.values() for key in one.errors),
        }
        self._listed: set[str] = set()
        self.added: list[str] = []
        self.updated: set[str] = set()

    def update(self, known: list[Tally], readings: list[Reading]) -> None:
        """`readings` are of the logs that have just been read, and `known` has them too."""
        decided = [one.steps for one in self._decided.values()]
        habits = (
            habit
            for habit in workflows.frequent(known)
            if not any(workflows.is_variant(habit.steps, steps) for steps in decided)
        )
        for made in chain(self._errors(known), self._preferences(known, readings), habits):
            self._listed.add(made.id)
            self._put(made)
        # The rest are outdone, answered or rewound. With its log forgotten, one is none of these.
        read = {one.conversation for one in known if one.is_current}
        for old in list(self._waiting.values()):
            source = old.draft.get("source", {}).get("conversation")
            if old.id not in self._listed and source in read:
                self._put(replace(old, leftOut=True))

    def _put(self, candidate: Candidate) -> None:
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

    def _errors(self, known: list[Tally]) -> Iterator[Solution]:
        groups = [one for one in recurring.groups(known) if not self._is_decided(one)]
        recurs = (one for one in groups if one.conversations > 1 and not self._is_answered(one))
        places = max(_PLACES, len({one.conversation for one in known}) // 2)
        chosen = list(islice(recurs, places))
        once = [one for one in groups if one.conversations == 1]
        for group in chosen + once[: max(_ONE_OFFS, _SHORT_LIST - len(chosen))]:
            yield recurring.candidate(self._id_of(group), group)

    def _is_decided(self, group: Group) -> bool:
        """Under any id that it may have had, or by its error."""
        first_ids = (case.first_id for case in group.cases)
        return not self._settled.isdisjoint([_own_id(group), *first_ids, *group.own_keys])

    def _id_of(self, group: Group) -> str:
        """That of the candidate which waits for this error, or of its first one-off fix."""
        keys = set(group.keys) if group.conversations > 1 else set()
        solutions = (one for one in self._waiting.values() if isinstance(one, Solution))
        waiting = [one for one in solutions if keys.intersection(one.errors)]
        choices = [
            *(one.id for one in sorted(waiting, key=lambda one: -one.conversations)),
            *(c.first_id for c in group.cases if c.sighting["fix"] or c.first_id in self._waiting),
        ]
        return next((one for one in choices if one and one not in self._listed), _own_id(group))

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

    def _preferences(self, known: list[Tally], readings: list[Reading]) -> Iterator[Candidate]:
        said: dict[str, Counter[str]] = defaultdict(Counter)
        for tally in known:
            for name, count in tally.met.items():
                said[name][tally.conversation] += count
        drafted = {one.id: one for reading in readings for one in reading.corrections}
        for name, made in (drafted | self._waiting).items():
            if name.startswith("preference-") and name in said and name not in self._decided:
                counts = said[name]
                yield replace(made, count=counts.total(), conversations=len(counts), leftOut=False)


def _own_id(group: Group) -> str:
    return f"fix-{short_hash('recurring', group.key)}"
