"""Weighing all that the logs have shown, and putting what is worth a review into the inbox."""

from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import replace
from datetime import date
from functools import cached_property
from itertools import count
from typing import NamedTuple

from compound.base.text import short_hash
from compound.inbox.candidates import Advice, Candidate, Solution, Workflow
from compound.inbox.store import Decision, InboxStore
from compound.learn import checklists, corrections, lessons, recurring, workflows
from compound.learn.recurring import Group
from compound.learn.tallies import Tally
from compound.project.workspace import Workspace
from compound.read import cues
from compound.read.cues import Phrase
from compound.records import store, symptoms

_PLENTY = 5  # With so many errors that recur, a fix that only edited code is not worth a review.
_COMPARED_LINES = 3
_KINDS = ("fix-", "preference-", "workflow-")  # Imports, of which there may be many, are not ours.
_QUOTABLE = 25  # Characters. A record that holds so long a line is about it.


class Single(NamedTuple):
    """A fix or a correction from one log. It is written up only if it is to be offered."""

    id: str
    tally: Tally
    time: str
    make: Callable[[], Advice]
    error: str = ""  # The key of its cause.
    is_routine: bool = False
    is_edit: bool = False


class Offers:
    """Used under the inbox's lock."""

    def __init__(self, workspace: Workspace, inbox_store: InboxStore, known: list[Tally]) -> None:
        self._workspace, self._store, self._known = workspace, inbox_store, known
        self._waiting = {one.id: one for kind in _KINDS for one in inbox_store.readable([], kind)}
        ids = (one for kind in _KINDS for one in inbox_store.ids("decided", kind))
        self._decided = {one: made for one in ids if (made := inbox_store.decision(one))}
        self._settled = {key for one in self._decided.values() for key in one.errors}
        self._recurring: set[str] = set()
        self._listed: set[str] = set()
        self.added: list[str] = []
        self.updated: set[str] = set()

    def make(self, singles: list[Single], requests: dict[str, str], withdrawn: set[str]) -> None:
        """`requests` are those just read, by their keys. `withdrawn` ids may have been rewound."""
        by_id: dict[str, list[Single]] = defaultdict(list)
        for single in singles:
            by_id[single.id].append(single)
        groups = recurring.groups(self._known)
        self._recurring.update(key for group in groups for key in group.keys)
        alone, lists = checklists.fold(
            [one for one in groups if not self._is_decided(one) and not self._is_answered(one)]
        )
        for group in alone:
            self._offer_group(group, by_id)
        for command, rules in lists.items():
            self._offer_checklist(command, rules)
        for single in singles:
            self._offer_single(single)
        self._offer_requests(requests)
        self._offer_workflows()
        self._review(withdrawn)

    def _put(self, candidate: Candidate) -> None:
        before = self._waiting.get(candidate.id)
        if candidate != before:
            self._waiting[candidate.id] = candidate
            self._store.put(candidate)
            if before is None or (before.leftOut and not candidate.leftOut):
                self.added.append(candidate.id)
            elif not candidate.leftOut:
                self.updated.add(candidate.id)

    def _offer_group(self, group: Group, singles: dict[str, list[Single]]) -> None:
        candidate_id = self._id_of(group)
        old = self._waiting.get(candidate_id)
        made = lessons.candidate(candidate_id, group)
        if group.kind == "other" and not group.is_fixed_by_command:
            # Written up from one conversation, an edit comes with its files and anchors.
            if isinstance(old, Solution) and old.draft.get("files"):
                made = old.copy()
            elif candidate_id in singles:
                first = self._written(singles[candidate_id][0])
                made = first if isinstance(first, Solution) else made
        if old:
            _keep_prose(old, made)
            made.count = old.count if old.conversations > 1 else made.count
        lessons.add_facts(made, group)
        self._listed.add(candidate_id)
        self._put(made)

    def _offer_checklist(self, command: str, rules: list[Group]) -> None:
        # A decision settles the rules that were listed. Later ones make a new list.
        ids = (f"fix-{short_hash('rules', command, str(number))}" for number in count())
        made = checklists.candidate(
            next(one for one in ids if one not in self._decided), command, rules
        )
        old = self._waiting.get(made.id)
        if isinstance(old, Solution) and set(old.errors) == set(made.errors):
            _keep_prose(old, made)
        self._listed.add(made.id)
        self._put(made)

    def _is_decided(self, group: Group) -> bool:
        keys = {group.key, *(case.sighting["key"] for case in group.cases)}
        if keys & self._settled or _own_id(group) in self._decided:
            return True
        # The first release named no error in a decision, only the id of a one-off fix.
        for _, _, sighting in group.cases:
            made = self._decided.get(sighting.get("id") or sighting.get("alias", ""))
            if made and not made.errors and (made.decision == "rejected" or "id" in sighting):
                return True
        return False

    def _is_answered(self, group: Group) -> bool:
        lines = group.lines[:_COMPARED_LINES]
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

    def _id_of(self, group: Group) -> str:
        """That of the candidate which waits for this error, or of its first one-off fix."""
        named = [case.sighting["id"] for case in group.cases if "id" in case.sighting]
        keys = set(group.keys)
        solutions = [one for one in self._waiting.values() if isinstance(one, Solution)]
        waiting = [one for one in solutions if keys.intersection(one.errors) and not one.checklist]
        choices = [
            *(one.id for one in waiting if one.conversations > 1),
            *(one for one in named if one in self._waiting),
            *(c.sighting["id"] for c in group.cases if "id" in c.sighting and c.fix),
        ]
        free = (one for one in choices if one not in self._listed and one not in self._decided)
        return next(free, _own_id(group))

    def _written(self, single: Single) -> Advice:
        made = single.make()
        made.fix = short_hash(made.draft.get("resolution", ""))
        made.draft["source"] = single.tally.source | {"time": single.time}
        if isinstance(made, Solution):
            made.errors = [single.error] if single.error else []
            made.routine = single.is_routine
        return made

    def _offer_single(self, single: Single) -> None:
        decided = self._decided.get(single.id)
        if single.id not in self._waiting and _is_open(decided, single.time):
            is_known = single.error in self._recurring or single.error in self._settled
            is_outdone = self._is_outdone(single.is_routine, single.is_edit)
            if not decided and (is_known or is_outdone):
                return
            made = self._written(single)
            if not decided or decided.fix != made.fix:
                self._put(made)
        if single.id not in single.tally.gave:
            single.tally.gave.append(single.id)

    def _is_outdone(self, is_routine: bool, is_edit: bool) -> bool:
        return (is_routine and bool(self._listed)) or (is_edit and len(self._listed) >= _PLENTY)

    def _offer_requests(self, requests: dict[str, str]) -> None:
        askers: dict[str, dict[str, Tally]] = defaultdict(dict)
        for tally in self._known:
            for key in tally.asked:
                askers[key][tally.conversation] = tally
        for key, text in requests.items():
            made, tallies = corrections.repeated(key, text), list(askers[key].values())
            if len(tallies) >= corrections.REPEATED_IN and made.id not in self._decided:
                made.draft["source"] = tallies[-1].source
                kept = self._waiting.get(made.id, made).copy()
                kept.count = kept.conversations = len(tallies)
                self._put(kept)

    def _offer_workflows(self) -> None:
        wordings: dict[str, Counter[str]] = defaultdict(Counter)
        for tally in sorted(self._known, key=lambda one: one.source["time"]):
            for step, text in tally.commands.items():
                wordings[step][text] += 1
        sources = {one.conversation: one.source for one in self._known}
        found = dict(workflows.frequent((one.conversation, one.steps) for one in self._known))
        for steps, conversations in found.items():
            if any(workflows.overlap(steps, one.steps) for one in self._decided.values()):
                continue
            made = workflows.candidate(steps, [wordings[one].most_common(1)[0][0] for one in steps])
            last = max(sorted(conversations), key=lambda one: sources[one]["time"])
            made.draft["source"] = sources[last]
            old = self._waiting.get(made.id, made)
            made.count = made.conversations = max(old.count, len(conversations))
            _keep_prose(old, made)
            self._put(made)
        for old in list(self._waiting.values()):
            if not isinstance(old, Workflow) or tuple(old.steps) in found:
                continue
            if any(workflows.is_variant(old.steps, steps) for steps in found):
                self._put(replace(old, leftOut=True))

    def _review(self, withdrawn: set[str]) -> None:
        """Recount what waits, and leave out what is now outdone, answered or taken back."""
        counts: Counter[str] = Counter()
        conversations: dict[str, set[str]] = defaultdict(set)
        for tally in self._known:
            counts.update(tally.met)
            for candidate_id in tally.met:
                conversations[candidate_id].add(tally.conversation)
        sighted = {s["key"] for t in self._known for one in t.incidents for s in one["sightings"]}
        for old in list(self._waiting.values()):
            if old.id in self._listed or not isinstance(old, Advice):
                continue
            new = old.copy()
            new.count = max(old.count, counts[old.id])
            if not isinstance(new, Solution):
                new.conversations = max(old.conversations, len(conversations[old.id]))
            elif old.conversations > 1:
                # With its logs forgotten, nothing is known against it.
                new.leftOut = new.leftOut or not sighted.isdisjoint(new.errors)
            elif old.id not in self._decided:
                is_covered = not self._recurring.isdisjoint(new.errors)
                is_outdone = self._is_outdone(new.routine, bool(new.draft.get("files")))
                new.leftOut = new.leftOut or is_covered or is_outdone
            if old.id in withdrawn and not counts[old.id]:
                new.leftOut = True
            elif counts[old.id] and not isinstance(new, Solution):
                new.leftOut = False
            self._put(new)


def _keep_prose(old: Candidate, made: Candidate) -> None:
    made.draft |= {field: old.draft[field] for field in old.modelDrafted}
    made.modelDrafted = old.modelDrafted


def _own_id(group: Group) -> str:
    return f"fix-{short_hash('recurring', group.key)}"


def _is_open(decided: Decision | None, time: str) -> bool:
    """An approved error comes back only if it needs another fix after its approval."""
    return not decided or (decided.decision == "approved" and time > decided.time)
