"""Change some fields of records, whichever tool wrote them."""

from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from typing import Annotated, Any

from compound import flags
from compound.base import limits
from compound.base.errors import CompoundError
from compound.base.masking import masked
from compound.commands import capture
from compound.commands.projects import holding
from compound.flags import Flag
from compound.freshness import citing
from compound.freshness.evidence import Evidence
from compound.guards import proof
from compound.project.workspace import Workspace
from compound.records import (
    citations,
    draft,
    edit,
    keys,
    lessons,
    lookup,
    markdown,
    prose_edit,
    store,
    upgrade,
)
from compound.records.draft import Draft, as_read
from compound.records.record import SCHEMA, Record
from compound.records.values import as_list, as_text, starts_after_it_ends
from compound.results import UpdateResult


@flags.command
@masked
def update(
    draft: Mapping[str, Any] | Sequence[Mapping[str, Any]],
    id: Annotated[
        str | None,
        Flag(
            "[ID]", "The record, unless each draft has an `id`.", completes_ids=True, in_mcp=False
        ),
    ] = None,
    *,
    add: Annotated[bool, Flag("--add", "Add to lists and text; replace neither.")] = False,
    replace: Annotated[
        str | None, Flag("--replace DIGEST", "Only if the record still has this digest.")
    ] = None,
    accept: Annotated[
        bool, Flag("--accept", "With `files`, fingerprint them anew.", in_mcp=False)
    ] = False,
    allow_secret: flags.AllowSecret = False,
    dry_run: flags.DryRun = False,
    workspace: flags.Folder = None,
) -> UpdateResult:
    """Set some fields of any tool's record. A null removes one.

    A list of drafts is applied whole or not at all.
    """
    workspace = holding(flags.opened(workspace), id)
    drafts = list(map(as_read, draft if isinstance(draft, list | tuple) else [draft]))
    if len(drafts) > limits.UPDATES:
        raise CompoundError("TOO_LARGE", f"One update takes {limits.UPDATES} drafts at most.")
    if len(drafts) != 1 and (id or replace):
        message = "An ID and --replace are for one draft. In a list, give each draft its `id`."
        raise CompoundError("INVALID_INPUT", message)
    warnings, known = list(workspace.warnings), store.paths(workspace)
    before: dict[str, Record] = {}
    after: dict[str, Record] = {}
    named: dict[tuple[str, str], tuple[Record, Record]] = {}  # As it was, and as it is to be.
    with nullcontext() if dry_run else workspace.lock():
        for number, fields in enumerate(drafts, 1):
            try:
                changes = _parsed(fields, id, allow_secret)
                found = lookup.editable(workspace, changes.id, known)
                _require_digest(found, replace)
                before.setdefault(found.path, found.whole)
                old = latest = after.get(found.path, found.whole)
                if found is not found.whole:
                    old = lessons.find(latest, found.id) or found
                new = _changed(workspace, old, changes, add, accept)
                after[found.path], named[found.path, found.id] = new.whole, (found, new)
            except CompoundError as error:
                place = f"Draft {number} of {len(drafts)}: " if len(drafts) > 1 else ""
                raise CompoundError(error.code, place + error.message) from None
            warnings += changes.warnings
        guard_matches = proof.prove(workspace, after.values(), warnings)
        if not dry_run:
            store.save(workspace, ((before[path], new) for path, new in after.items()))
    evidence = Evidence(workspace)
    result: UpdateResult = {
        "records": [
            {
                "id": record.id,
                "path": str(workspace.root / record.path),
                "digest": after[record.path].digest,
                "changed": (record.data, record.front) != (was.data, was.front),
                "freshness": evidence.of(record).freshness,
            }
            for was, record in named.values()
        ],
        "dryRun": dry_run,
        "warnings": list(dict.fromkeys(warnings)),
    }
    if guard_matches:
        result["guardMatches"] = guard_matches
    return result


def _parsed(fields: Mapping[str, Any], record_id: str | None, allow_secret: bool) -> Draft:
    changes = draft.parse_changes(fields)
    if not (record_id or changes.id):
        raise CompoundError("INVALID_INPUT", "Name the record, as ID or as the draft's `id`.")
    if record_id and changes.id and not f"/{record_id}".endswith(f"/{changes.id}"):
        message = f"The draft is for {changes.id}, not {record_id}. To rename one, move its file."
        raise CompoundError("INVALID_INPUT", message)
    if not (changes.fields or changes.prose or changes.files is not None):
        advice = changes.warnings[0] if changes.warnings else "Give the fields to set."
        raise CompoundError("INVALID_INPUT", f"The draft changes nothing. {advice}")
    if not allow_secret:
        draft.refuse_secrets(changes)
    return changes._replace(id=record_id or changes.id)


def _require_digest(record: Record, digest: str | None) -> None:
    if digest is not None and digest.lower() != record.digest:
        message = f"The record {record.id} has changed. Inspect it again, and use its new digest."
        raise CompoundError("CONFLICT", message)


def _changed(workspace: Workspace, old: Record, changes: Draft, add: bool, accept: bool) -> Record:
    edit.require_editable(old)
    old = upgrade.for_editing(old, changes.warnings)
    changes = edit.unmasked(changes, old)
    fields, prose = dict(changes.fields), dict(changes.prose)
    if add:
        fields = _added(old, fields, changes.warnings)
    if add and ("command" in prose or "result" in prose):
        prose = {"command": "", "result": ""} | prose
        if prose["command"] == old.verification[0]:
            prose["command"] = ""
    elif "command" in prose or "result" in prose:
        command, result = old.verification
        prose = {"command": command or "", "result": result or ""} | prose
    if changes.files is not None:
        kept = [cited.path for cited in old.citations] if add else []
        wanted = citing.parse(workspace, kept + changes.files)
        cited = capture.cite(workspace, changes, wanted, old, None, accept)
        fields[old.pins_key] = citations.as_entries(cited, old.fields.get(old.pins_key), {})
    body = edit.with_prose(old, *prose_edit.of_draft(prose), changes.warnings, add)
    new = edit.edited(old, fields, body)
    edit.refuse_masked_overwrite(changes, old, new)
    _require_whole(old, new)
    idle = sorted(fields.keys() & {"aliases", "core", "pause"})
    if idle and new is new.whole and lessons.many(new):
        changes.warnings.append(f"{new.path} holds many lessons, and `{idle[0]}` reaches none.")
    return new


def _added(old: Record, given: dict[str, Any], warnings: list[str]) -> dict[str, Any]:
    """The fields to set, so that no words of the old ones are lost."""
    fields = dict(given)
    title = old.field("title") if old is old.whole else old.title
    if title and fields.get("title", title) != title:
        fields["aliases"] = [*(fields.get("aliases") or []), title]
        warnings.append("A record has one title, so the earlier one is now an alias.")
    for name in fields.keys() & keys.names_of("words", "list"):
        fields[name] = _extended(old, name, fields[name] or [])
    if "guards" in fields and (present := old.fields.get("guards")):
        present = present if isinstance(present, list) else [present]
        new = (one for one in fields["guards"] or [] if one not in present)
        fields["guards"] = [*present, *new]
    if "source" in fields and (source := old.fields.get("source")):
        fields["source"] = _joined(source, fields["source"])
    return fields


def _joined(old: Any, new: Any) -> Any:
    if isinstance(old, dict) and isinstance(new, dict):
        return old | {key: _joined(old.get(key), value) for key, value in new.items()}
    if not old or not new or as_text(new) in as_text(old).split("; "):
        return old or new
    return f"{as_text(old)}; {as_text(new)}"


def _extended(record: Record, name: str, added: list[str]) -> list[Any]:
    """The items that are there stay as they are written."""
    written = next((value for key, value in record.front[0].items() if key.lower() == name), None)
    present: list[str] = getattr(record, name) if written or name == "symptoms" else []
    items = written if isinstance(written, list) else present
    return [*items, *(item for item in added if item not in as_list(present))]


def _require_whole(old: Record, new: Record) -> None:
    if starts_after_it_ends(new.day("valid_from"), new.day("valid_until")):
        raise CompoundError("INVALID_INPUT", "`validFrom` would be later than `validUntil`.")
    if new.schema == SCHEMA and (lacking := sorted(_lacking(new) - _lacking(old))):
        message = f"{new.id} would have no {' and no '.join(lacking)}, which a {new.kind} needs."
        raise CompoundError("INVALID_INPUT", message)


def _lacking(record: Record) -> set[str]:
    needed = {"title": record.field("title"), "text": record.body.strip()}
    if record.kind == "solution":
        needed |= {role: record.part(role) or "" for role in ("problem", "resolution")}
    return {name for name, text in needed.items() if not markdown.without_asides(text).strip()}
