"""Turn a draft into a record, or into a new version of one."""

import re
from collections.abc import Mapping
from contextlib import nullcontext
from datetime import date
from typing import Annotated, Any

from compound import flags
from compound.base.errors import CompoundError
from compound.base.masking import masked
from compound.commands.projects import personal as personal_lessons
from compound.flags import Flag
from compound.freshness import citing
from compound.freshness.anchors import anchors
from compound.freshness.citing import Fix
from compound.freshness.evidence import Evidence
from compound.guards import proof
from compound.index import duplicates, views
from compound.project import projects
from compound.project.workspace import Workspace
from compound.records import citations, draft, edit, prose_edit, store, upgrade, yaml_edit
from compound.records.citations import Citation
from compound.records.draft import Draft, as_read
from compound.records.record import SCHEMA, Record
from compound.results import CaptureResult

_NOTE = "The verification is self-reported: compound did not run it. `compound verify` does."


@flags.command
def capture(
    draft: Mapping[str, Any],
    *,
    fix: Annotated[
        str | None, Flag("--fix A..B", "Anchor on these commits, not on uncommitted changes.")
    ] = None,
    replace: flags.Replace = None,
    accept: Annotated[
        bool, Flag("--accept", "With --replace: you checked it against today's code.")
    ] = False,
    allow_duplicate: flags.AllowDuplicate = False,
    allow_secret: flags.AllowSecret = False,
    dry_run: flags.DryRun = False,
    personal: Annotated[
        bool, Flag("--personal", "Keep it in the user's own folder, for every project.")
    ] = False,
    workspace: flags.Folder = None,
) -> CaptureResult:
    """Save a verified lesson as a record."""
    workspace = flags.opened(workspace)
    return save(
        personal_lessons() if personal else workspace,
        as_read(draft),
        fix=fix,
        replace=replace,
        accept=accept,
        allow_duplicate=allow_duplicate,
        allow_secret=allow_secret,
        dry_run=dry_run,
    )


@masked
def save(
    workspace: Workspace,
    fields: Mapping[str, Any],
    *,
    replace: str | None = None,
    fix: str | Fix | None = None,
    accept: bool = False,
    allow_duplicate: bool = False,
    allow_secret: bool = False,
    dry_run: bool = False,
    unverified: bool = False,
) -> CaptureResult:
    """`fix` is a revision or range, or the texts themselves; by default, what is uncommitted."""
    lesson = draft.parse(fields, unverified)
    if replace is None:
        store.require_slug(lesson.id)
    elif not re.fullmatch("[0-9a-fA-F]{64}", replace):
        message = "--replace takes the record's 64-digit digest, as `compound inspect` shows it."
        raise CompoundError("INVALID_INPUT", message)
    if not allow_secret:
        draft.refuse_secrets(lesson)
    if lesson.files and workspace.folder == projects.personal_folder():
        message = "A personal lesson belongs to no project, so it cites no `files`. Use `paths`."
        raise CompoundError("INVALID_INPUT", message)
    wanted = citing.parse(workspace, lesson.files or [])
    with nullcontext() if dry_run else workspace.lock():
        stored = _replaced(workspace, lesson, replace.lower()) if replace else None
        old = upgrade.for_editing(stored, lesson.warnings) if stored else None
        if old is None:
            require_new(workspace, lesson, taken_ids(workspace))
        cited = cite(workspace, lesson, wanted, old, fix, accept)
        record = _revised(old, lesson, cited) if old else new_record(workspace, lesson, cited)
        if not (old or allow_duplicate) and (twins := duplicates.of(workspace, record)):
            raise duplicate_of(twins[0].id, twins[0].path, twins[0].digest)
        guard_matches = proof.prove(workspace, [record], lesson.warnings)
        if not dry_run:
            store.save(workspace, [(stored, record)])
    result: CaptureResult = {
        "id": record.id,
        "path": str(workspace.root / record.path),
        "digest": record.digest,
        "metadata": views.metadata(record),
        "contentStatus": "consistent",
        "evidenceStatus": "unknown",  # Always, as in dsh-compound 0.1.
        "evidenceNote": _NOTE,
        "freshness": Evidence(workspace).of(record).freshness,
        "warnings": workspace.warnings + lesson.warnings,
    }
    if guard_matches:
        result["guardMatches"] = guard_matches
    if dry_run:
        result["content"] = record.text
    return result


def taken_ids(workspace: Workspace) -> set[str]:
    """In lower case, since Windows and macOS would see one file."""
    return {store.id_of(workspace, path).lower() for path in store.paths(workspace)}


def require_new(workspace: Workspace, lesson: Draft, taken: set[str]) -> None:
    path = store.own_path(workspace, lesson.id)
    if lesson.id in ("readme", "template"):
        raise CompoundError("INVALID_ID", f"{lesson.id}.md is never read. Choose another id.")
    if lesson.id in taken or workspace.path(path).exists():
        raise CompoundError(
            "ALREADY_EXISTS",
            f"The record {lesson.id} exists. Choose another id, or read it with "
            f"`compound inspect --id {lesson.id}` and pass its digest to --replace.",
        )


def _replaced(workspace: Workspace, lesson: Draft, digest: str) -> Record:
    """The record with this digest that has the draft's id, or that the draft duplicates."""
    named = store.matching(workspace, lesson.id, store.paths(workspace))
    if not named:
        store.require_slug(lesson.id)
    candidates = [store.load(workspace, path) for path in named]
    for record in candidates or duplicates.of(workspace, new_record(workspace, lesson, [])):
        if record.digest == digest:
            edit.require_editable(record)
            return record
    raise CompoundError(
        "CONFLICT",
        f"The record {lesson.id} has changed or is gone. Inspect it again, and use its new digest.",
    )


def duplicate_of(record_id: str, path: str, digest: str) -> CompoundError:
    return CompoundError(
        "DUPLICATE",
        f"This is very like the record {record_id} ({path}). Update that one with "
        f"--replace {digest}, or pass --allow-duplicate if the lesson is another.",
    )


def cite(
    workspace: Workspace,
    lesson: Draft,
    wanted: dict[str, list[anchors.Lines]],
    old: Record | None,
    fix: str | Fix | None,
    accept: bool,
) -> list[Citation]:
    earlier = citations.merged(old.citations) if old else []
    pinned = {cited.path: cited for cited in earlier if cited.sha256}
    if old and lesson.files is None:
        wanted = {cited.path: [] for cited in earlier}
    is_named_fix = fix is not None
    if isinstance(fix, str) and not wanted:
        lesson.warnings.append("--fix has no effect, since the draft lists no `files` to watch.")
    if fix is None or isinstance(fix, str):
        fix = citing.read_fix(workspace, list(wanted), fix)
    new = {path: ranges for path, ranges in wanted.items() if path not in pinned}
    cited = {one.path: one for one in citing.cite(workspace, new, fix, lesson.warnings)}
    for path in pinned.keys() & wanted.keys():
        cited[path] = citing.update_citation(
            workspace,
            pinned[path],
            wanted[path],
            fix,
            lesson.warnings,
            is_named_fix=is_named_fix and path in fix,
            accept=accept,
        )
    _explain([cited[path] for path in wanted], pinned, accept, lesson.warnings)
    return [cited[path] for path in wanted]


def _explain(
    cited: list[Citation], pinned: dict[str, Citation], accept: bool, warnings: list[str]
) -> None:
    old = [one.path for one in cited if one == pinned.get(one.path) and not accept]
    if dropped := sorted(pinned.keys() - {one.path for one in cited}):
        warnings.append(f"No longer cited, so no longer watched: {', '.join(dropped)}.")
    if old:
        warnings.append(
            f"Kept the earlier fingerprints of {', '.join(old)}. "
            "If you have checked the lesson against the code as it is now, pass --accept."
        )
    if whole := [one.path for one in cited if not one.anchors and one.path not in old]:
        warnings.append(
            f"Cited whole, so any edit will read as drift: {', '.join(whole)}. To anchor on the "
            f"fix, name its lines ({whole[0]}:41-48) or its commits (--fix A..B)."
        )


def new_record(workspace: Workspace, lesson: Draft, cited: list[Citation]) -> Record:
    files = citations.as_entries(cited, None, {})
    fields = {"schema": SCHEMA, **lesson.fields, "created": str(date.today()), "files": files}
    data = yaml_edit.record_text(
        fields, prose_edit.new_body(*prose_edit.of_draft(lesson.prose))
    ).encode()
    return edit.as_record(lesson.id, store.own_path(workspace, lesson.id), data)


def _revised(old: Record, lesson: Draft, cited: list[Citation]) -> Record:
    lesson = edit.unmasked(lesson, old)
    fields = dict(lesson.fields)
    if not fields["kind"] and old.kind == "solution":
        del fields["kind"]  # It may be another tool's.
    fields[old.pins_key] = citations.as_entries(cited, old.fields.get(old.pins_key), {})
    record = edit.edited(
        old, fields, edit.with_prose(old, *prose_edit.of_draft(lesson.prose), lesson.warnings)
    )
    edit.refuse_masked_overwrite(lesson, old, record)
    return record
