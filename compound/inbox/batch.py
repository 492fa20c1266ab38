"""Many experiences become records with one reading of the records that are there."""

import time
from collections import Counter

from compound.commands import capture
from compound.inbox.candidates import Experience
from compound.index import duplicates, finishing
from compound.project.workspace import Workspace
from compound.read import search
from compound.read.index import Index
from compound.read.terms import terms
from compound.records import draft, store
from compound.results import ApproveResult


class Batch:
    """It refuses what `capture` would. An experience cites no file, so nothing is anchored."""

    def __init__(self, workspace: Workspace, coming: list[Experience]) -> None:
        self._workspace, self._taken = workspace, capture.taken_ids(workspace)
        today, held = time.strftime("%Y-%m-%d"), {}
        with Index(workspace) as index:
            entries = (entry for entry in search.entries(index) if entry.kind != "document")
            for record in filter(None, (finishing.load(index, entry) for entry in entries)):
                if record.in_force(today):
                    held[record.id, record.path, record.digest] = duplicates.terms_of(record)
        frequency = Counter(word for one in held.values() for word in one.words)
        for one in coming:
            told = (one.draft.get(key, "") for key in ("problem", "resolution", "text"))
            frequency.update(set(terms("\n".join(told))))
        self._seen = duplicates.Seen[tuple[str, str, str]](frequency)
        for name, own in held.items():
            self._seen.add(name, own)

    def save(self, candidate: Experience, allow_secret: bool) -> ApproveResult:
        lesson = draft.parse(candidate.draft, unverified=True)
        store.require_slug(lesson.id)
        if not allow_secret:
            draft.refuse_secrets(lesson)
        capture.require_new(self._workspace, lesson, self._taken)
        record = capture.new_record(self._workspace, lesson, [])
        own = duplicates.terms_of(record)
        if twin := self._seen.twin_of(own):
            raise capture.duplicate_of(*twin)
        self._workspace.write(record.path, record.data)
        self._seen.add((record.id, record.path, record.digest), own)
        return {
            "id": record.id,
            "path": str(self._workspace.root / record.path),
            "digest": record.digest,
            "warnings": self._workspace.warnings + lesson.warnings,
            "candidate": candidate.id,
        }
