"""Lines of dsh-experience's JSONL as candidates, and many of them as records."""

import json
import re
import time
from collections import Counter
from typing import Any

from compound.base import disk, limits
from compound.base.errors import CompoundError
from compound.base.masking import MASK, clean
from compound.base.text import one_line, short_hash, timestamp
from compound.commands import capture
from compound.inbox import additions
from compound.inbox.candidates import Experience
from compound.index import duplicates, finishing
from compound.project.workspace import Workspace
from compound.read import search
from compound.read.index import Index
from compound.read.terms import terms
from compound.records import draft, store
from compound.results import ApproveResult, Comparison


def candidate(line: str, warnings: list[str]) -> Experience:
    disk.refuse_over(len(line), limits.DRAFT_BYTES, "It")
    try:
        entry = json.loads(line)
    except (ValueError, RecursionError) as error:
        cause = getattr(error, "msg", "too deep or large")
        raise CompoundError("INVALID_INPUT", f"It is not valid JSON ({cause}).") from None
    match entry:
        case {"problem": str(problem), "solution": str(fix)} if problem.strip() and fix.strip():
            problem, fix = clean(problem).strip(), clean(fix).strip()
        case _:
            raise CompoundError("INVALID_INPUT", "It needs a `problem` and a `solution`, as text.")
    session, keywords = str(entry.get("sourceSession") or ""), entry.get("keywords") or []
    created = entry.get("createdAt") or ""
    source = {
        "host": "dsh-experience",
        "conversation": session and short_hash(session),
        "time": timestamp(created) or one_line(clean(str(created)), 40),
    }
    fields = {
        "id": _record_id(str(entry.get("id") or short_hash(problem))),
        "kind": "solution",
        "title": one_line(problem.partition("\n")[0], 100),
        "tags": [clean(str(word)) for word in keywords if word]
        if isinstance(keywords, list)
        else clean(str(keywords)),
        "problem": problem,
        "resolution": fix,
        "source": {key: value for key, value in source.items() if value},
    }
    draft.parse(fields, unverified=True)
    if MASK in problem + fix and MASK not in line:
        warnings.append(f"What looks like a credential in {fields['id']} is masked.")
    key = short_hash(str(fields["id"]), problem, fix)
    return Experience(id=f"import-{key}", draft=fields)


def _record_id(own: str) -> str:
    """It follows from the entry's own id, so that a later version of the entry conflicts."""
    if store.is_slug(own) and re.search("[a-z].*-|-.*[a-z]", own):
        return own
    prefixed = f"experience-{own}"
    return prefixed if store.is_slug(prefixed) else f"experience-{short_hash(own)}"


def compare(workspace: Workspace, fields: dict[str, Any]) -> tuple[Comparison, str | None]:
    """`new`, `identical` or `conflicting`, and the digest of the record that has its id."""
    path = store.own_path(workspace, fields["id"])
    if not workspace.path(path).exists():
        return "new", None
    record, wanted = store.load(workspace, path), draft.parse(fields, unverified=True).prose
    held = {role: record.lead if role == "text" else record.part(role) for role in wanted}
    same = all(additions.holds(held[role] or "", text) for role, text in wanted.items())
    return "identical" if same else "conflicting", record.digest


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
