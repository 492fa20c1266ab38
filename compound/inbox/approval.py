"""Making a record of a candidate: its draft, what it adds to a record, and its anchors."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

from compound.base.errors import CompoundError
from compound.base.masking import clean
from compound.commands import capture
from compound.inbox import archive, fixes
from compound.inbox.candidates import Candidate, Experience, ExportedFile, FixCommit
from compound.index import duplicates, finishing
from compound.project.workspace import Workspace
from compound.read import search
from compound.read.index import Index, today
from compound.read.terms import terms
from compound.records import draft, schema1, store
from compound.records.keys import IN_DRAFT
from compound.records.record import Record
from compound.records.values import as_list
from compound.results import ApproveResult, Comparison

_SLUG_LENGTH = 80  # Leaves room for an ending that tells two ids apart.


def save(
    workspace: Workspace,
    candidate: Candidate,
    fields: Mapping[str, Any],
    replace: str | None = None,
    allow_duplicate: bool = False,
    allow_secret: bool = False,
) -> ApproveResult:
    if isinstance(candidate, ExportedFile):
        if fields:
            message = f"{candidate.id} restores a file as it was. Approve it, then edit the record."
            raise CompoundError("INVALID_INPUT", message)
        return archive.restore(workspace, candidate, replace, allow_secret)
    warnings: list[str] = []
    lesson = _lesson(workspace, candidate, fields, replace, warnings)
    fix = fixes.of(workspace, candidate, warnings)
    saved = capture.save(
        workspace,
        lesson,
        replace=replace,
        fix=fix,
        # The log's edits are new anchors, which a plain replace would not take.
        accept=bool(replace and fix and set(lesson.get("files", ())) <= set(fix)),
        allow_duplicate=allow_duplicate,
        allow_secret=allow_secret,
        unverified=isinstance(candidate, Experience | FixCommit),
    )
    saved["warnings"] += warnings
    return {**saved, "candidate": candidate.id}


def compare(workspace: Workspace, candidate: Candidate) -> tuple[Comparison, str | None]:
    """Of an imported candidate: `new`, `identical` or `conflicting`, and the record's digest."""
    if isinstance(candidate, ExportedFile):
        return archive.compare(workspace, candidate.file)
    path = store.own_path(workspace, candidate.draft["id"])
    if not workspace.path(path).exists():
        return "new", None
    record, wanted = store.load(workspace, path), draft.parse(candidate.draft, unverified=True)
    same = all(_holds(_told(record, role), text) for role, text in wanted.prose.items())
    return "identical" if same else "conflicting", record.digest


class Batch:
    """It refuses what `capture` would. An experience cites no file, so nothing is anchored."""

    def __init__(self, workspace: Workspace, coming: list[Experience]) -> None:
        self._workspace, self._taken = workspace, capture.taken_ids(workspace)
        day, held = today(), {}
        with Index(workspace) as index:
            entries = (entry for entry in search.entries(index) if entry.kind != "document")
            for record in filter(None, (finishing.load(index, entry) for entry in entries)):
                if record.in_force(day):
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


def _lesson(
    workspace: Workspace,
    candidate: Candidate,
    fields: Mapping[str, Any],
    replace: str | None,
    warnings: list[str],
) -> dict[str, Any]:
    drafted, given = candidate.draft, draft.known_fields(fields, warnings)
    lesson = drafted | given
    if isinstance(given.get("verification"), Mapping):
        logged = drafted.get("verification", {})
        check = draft.known_fields(given["verification"], warnings, ("command", "result"))
        # The log's result says nothing of another command.
        is_same = check.get("command") in (None, logged.get("command"))
        lesson["verification"] = (logged if is_same else {}) | check
    chosen = {key for key in given if lesson[key] != drafted.get(key)}
    if any(lesson[key] == drafted[key] for key in candidate.modelDrafted):
        lesson["source"] = drafted["source"] | {"prose": "model-drafted"}
        chosen.add("source")
    if "files" not in chosen:
        # A scratch file may have come and gone. Without any file, a replace keeps the record's.
        named = lesson.pop("files", [])
        present = [p for p in named if fixes.is_present(workspace, p)]
        warnings += [
            f"{path} is not here, so it is not cited." for path in named if path not in present
        ]
        if present:
            lesson["files"] = present
    records = store.load_all(workspace, {}) if replace else ()
    if replaced := next((one for one in records if one.digest == str(replace).lower()), None):
        lesson = _merged(replaced, lesson, chosen)
    lacking = [field for field in candidate.missing if not lesson.get(field)]
    if lesson["kind"] == "solution" and lacking:
        raise CompoundError(
            "INVALID_INPUT",
            f"{candidate.id} still lacks {' and '.join(lacking)}. Pass what is "
            'missing with --input, as {"rootCause": "…"}, or approve on a terminal to open your '
            "editor.",
        )
    if given.get("id") in (None, "", candidate.id):
        title = str(lesson["title"])
        lesson["id"] = replaced.id if replaced else _record_id(workspace, candidate, title)
    return lesson


def _merged(record: Record, lesson: dict[str, Any], chosen: set[str]) -> dict[str, Any]:
    """Nothing that a person wrote goes. Only a field that the user has `chosen` displaces one."""
    result = dict(lesson)
    for role in (*schema1.PROSE, *lesson.keys() & {"text"}):
        if (text := _told(record, role)) and isinstance(addition := lesson.get(role, ""), str):
            result[role] = _joined(text, addition)
    for field, key in IN_DRAFT.items():
        if key.shape in ("words", "list") and field in lesson:
            commas = key.shape == "words"
            old = record.listed_paths if field == "files" else record.fields.get(key.name)
            result[field] = as_list(old, commas=commas) + as_list(lesson[field], commas=commas)
    if "title" not in chosen:
        result["title"] = record.title
    if record.fields.get("source") and "source" not in chosen:
        result.pop("source", None)
    command, outcome = record.verification
    if command and outcome and "verification" not in chosen:
        result["verification"] = {"command": command, "result": outcome}
    elif outcome and not command and isinstance(check := lesson.get("verification"), dict):
        result["verification"] = check | {"result": _joined(outcome, str(check.get("result", "")))}
    return result


def _told(record: Record, role: str) -> str:
    return (record.lead if role == "text" else record.part(role)) or ""


def _holds(text: str, part: str) -> bool:
    """Whether `text` has the words of `part`, however its lines are wrapped."""
    return " ".join(["", *part.split(), ""]) in " ".join(["", *text.split(), ""])


def _joined(old: str, new: str) -> str:
    if not new.strip() or _holds(old, new):
        return old
    return new if _holds(new, old) else f"{old}\n\n{new}"


def _record_id(workspace: Workspace, candidate: Candidate, title: str) -> str:
    if "id" in candidate.draft:
        return str(candidate.draft["id"])
    slug = store.slug_of(clean(title))[:_SLUG_LENGTH].rstrip("-")
    if "-" not in slug:
        return candidate.id
    # With a free id, capture can say whether the record that has the name is the same lesson.
    return f"{slug}-{candidate.id[-6:]}" if slug in capture.taken_ids(workspace) else slug
