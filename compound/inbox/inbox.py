"""Review candidates. Only approval makes a record."""

from collections.abc import Callable, Mapping
from typing import Any

from compound.base.errors import CompoundError, as_compound_error
from compound.base.masking import clean, mask_all
from compound.evidence import patches
from compound.evidence.citing import Fix
from compound.evidence.fingerprint import CitedFile
from compound.inbox import archive, experience
from compound.inbox.store import InboxStore
from compound.jobs import capture
from compound.jobs.view import Json
from compound.project.workspace import Workspace
from compound.records import draft, store

_SLUG_LENGTH = 80  # Leaves room for an ending that tells two ids apart.


def list_candidates(workspace: Workspace) -> Json:
    """Those met most often come first."""
    warnings = list(workspace.warnings)
    found = [summary(candidate) for candidate in _waiting(InboxStore(workspace), warnings)]
    found.sort(key=lambda one: (-one["count"], one["title"]))
    return {"candidates": found, "warnings": mask_all(warnings)}


def summary(candidate: Json) -> Json:
    fields = candidate["draft"]
    needs_cause = fields.get("rootCause") == ""
    return mask_all(
        {
            "id": candidate["id"],
            "kind": fields["kind"],
            "title": fields["title"],
            "count": candidate["count"],
            "missing": ["rootCause"] if needs_cause else [],
            "source": fields.get("source"),
        }
        | {key: candidate[key] for key in ("modelDrafted", "unverified") if key in candidate}
    )


def show(workspace: Workspace, candidate_id: str) -> Json:
    """The summary, with the fields of the draft. `conflict` is the digest that is in the way."""
    candidate = _find(InboxStore(workspace), candidate_id)
    shown = summary(candidate)
    shown |= {key: value for key, value in candidate["draft"].items() if key not in shown}
    if "attempts" in candidate:
        shown["attempts"] = candidate["attempts"]
    if "file" in candidate:
        shown["content"] = archive.unpack(candidate["file"])[1].decode("utf-8-sig", "replace")
    if "id" in candidate["draft"]:
        status, digest = compare(workspace, candidate)
        shown["recordId"] = candidate["draft"]["id"]
        shown["conflict"] = digest if status == "conflicting" else None
    return mask_all(shown)


def approve(
    workspace: Workspace,
    candidate_id: str,
    fields: Mapping[str, Any] | None = None,
    *,
    replace: str | None = None,
    allow_duplicate: bool = False,
    allow_secret: bool = False,
    shelf: InboxStore | None = None,
) -> Json:
    """Make a record of a candidate. `fields` fill in or override its draft."""
    shelf = shelf or InboxStore(workspace)
    _find(shelf, candidate_id)  # So that a mistyped id creates no inbox.
    with shelf.lock():
        candidate = _find(shelf, candidate_id)
        if "file" not in candidate:
            warnings: list[str] = []
            lesson = _lesson(workspace, candidate, fields or {}, replace, warnings)
            fix = _fix(workspace, candidate, warnings)
            result = capture.capture(
                workspace,
                lesson,
                replace=replace,
                fix=fix,
                # The log's edits are new anchors, which a plain replace would not take.
                accept=bool(replace and fix and set(lesson.get("files", ())) <= set(fix)),
                allow_duplicate=allow_duplicate,
                allow_secret=allow_secret,
                unverified=bool(candidate.get("unverified")),
            )
            result["warnings"] += mask_all(warnings)
        elif fields:
            message = f"{candidate_id} restores a file as it was. Approve it, then edit the record."
            raise CompoundError("INVALID_INPUT", message)
        else:
            result = archive.restore(workspace, candidate["file"], replace, allow_secret)
        shelf.decide(candidate, "approved")
    return result | {"candidate": candidate_id}


def approve_all(
    workspace: Workspace,
    progress: Callable[[str, int, int], None] | None = None,
    *,
    allow_secret: bool = False,
) -> Json:
    """Approve each candidate that is complete and conflicts with nothing. The rest wait on."""
    warnings: list[str] = []
    shelf = InboxStore(workspace)
    waiting = [candidate["id"] for candidate in _waiting(shelf, warnings)]
    approved, skipped = [], []
    for done, candidate_id in enumerate(waiting):
        if progress:
            progress("Approving", done, len(waiting))
        try:
            result = approve(workspace, candidate_id, allow_secret=allow_secret, shelf=shelf)
        except (CompoundError, OSError) as error:
            failure = as_compound_error(error)
            skipped.append({"id": candidate_id, "error": failure.code, "message": failure.message})
        else:
            approved.append({key: result[key] for key in ("id", "path", "candidate")})
            warnings += result["warnings"]
    distinct = list(dict.fromkeys(warnings))
    return mask_all({"approved": approved, "skipped": skipped, "warnings": distinct})


def reject(workspace: Workspace, candidate_id: str) -> Json:
    """Drop a candidate for good: neither extract nor import offers it again."""
    shelf = InboxStore(workspace)
    _find(shelf, candidate_id)
    with shelf.lock():
        shelf.decide(_find(shelf, candidate_id), "rejected")
    return {"id": candidate_id, "rejected": True}


def _waiting(shelf: InboxStore, warnings: list[str]) -> list[Json]:
    found = []
    for candidate_id in shelf.ids():
        try:
            found.append(shelf.waiting(candidate_id))
        except CompoundError as error:
            warnings.append(error.message)
    return list(filter(None, found))


def _find(shelf: InboxStore, candidate_id: str) -> Json:
    if candidate := shelf.waiting(candidate_id):
        return candidate
    message = f"No candidate {candidate_id} is waiting. `compound inbox list` shows the ids."
    raise CompoundError("ENOENT", message)


def compare(workspace: Workspace, candidate: Json) -> tuple[str, str | None]:
    """Of an imported candidate: `new`, `identical` or `conflicting`, and the record's digest."""
    if "file" in candidate:
        return archive.compare(workspace, candidate["file"])
    return experience.compare(workspace, candidate["draft"])


def _lesson(
    workspace: Workspace,
    candidate: Json,
    fields: Mapping[str, Any],
    replace: str | None,
    warnings: list[str],
) -> Json:
    drafted, given = candidate["draft"], draft.known_fields(fields, warnings)
    lesson: Json = drafted | given
    if isinstance(given.get("verification"), Mapping):
        logged = drafted.get("verification", {})
        check = draft.known_fields(given["verification"], warnings, ("command", "result"))
        # The log's result says nothing of another command.
        is_same = check.get("command") in (None, logged.get("command"))
        lesson["verification"] = (logged if is_same else {}) | check
    if lesson["kind"] == "solution" and drafted.get("rootCause") == "" == lesson["rootCause"]:
        raise CompoundError(
            "INVALID_INPUT",
            f"The log does not show the rootCause of {candidate['id']}. Pass it with --input, "
            'as {"rootCause": "…"}, or approve on a terminal to open your editor.',
        )
    if any(lesson[key] == drafted[key] for key in candidate.get("modelDrafted", ())):
        lesson["source"] = drafted["source"] | {"prose": "model-drafted"}
    if lesson.get("files") == drafted.get("files"):
        # A scratch file may have come and gone. Without any file, a replace keeps the record's.
        named = lesson.pop("files", [])
        present = [p for p in named if workspace.resolve(p) and (workspace.root / p).is_file()]
        warnings += [
            f"{path} is not here, so it is not cited." for path in named if path not in present
        ]
        lesson |= {"files": present} if present else {}
    if given.get("id") in (None, "", candidate["id"]):
        lesson["id"] = _record_id(workspace, candidate, str(lesson["title"]), replace)
    return lesson


def _record_id(workspace: Workspace, candidate: Json, title: str, replace: str | None) -> str:
    for record in store.load_all(workspace, {}) if replace else ():
        if replace and record.digest == replace.lower():
            return record.id
    if "id" in candidate["draft"]:
        return str(candidate["draft"]["id"])
    candidate_id: str = candidate["id"]
    slug = store.slug_of(clean(title))[:_SLUG_LENGTH].rstrip("-")
    if "-" not in slug:
        return candidate_id
    # With a free id, capture can say whether the record that has the name is the same lesson.
    taken = {store.id_of(workspace, path).lower() for path in store.paths(workspace)}
    return f"{slug}-{candidate_id[-6:]}" if slug in taken else slug


def _fix(workspace: Workspace, candidate: Json, warnings: list[str]) -> Fix:
    """Each file as it would be without the log's edits, so that only they are anchored."""
    fix: dict[str, tuple[bytes, None]] = {}
    for path, hunks in candidate.get("edits", {}).items():
        if not (workspace.resolve(path) and (workspace.root / path).is_file()):
            continue
        if source := CitedFile(workspace, path).source:
            before, complete = patches.undone(source.text, map(tuple, hunks))
            if not complete:
                warnings.append(
                    f"Some of the log's edits are no longer found in {path}, and are not anchored. "
                    "Check that the lesson still holds."
                )
            if before != source.text:
                fix[path] = (before.encode(), None)
    return fix
