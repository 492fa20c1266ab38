"""Withdraw a record, or supersede it, without deleting it."""

from contextlib import suppress
from datetime import date
from typing import Annotated

from compound import flags
from compound.base import disk
from compound.base.errors import CompoundError
from compound.base.masking import clean, find_secrets, masked
from compound.base.text import one_line, short_hash
from compound.commands.projects import holding
from compound.flags import Flag
from compound.project.workspace import Workspace
from compound.records import edit, lookup, store, upgrade, yaml_edit
from compound.records.record import SCHEMA, Record
from compound.records.values import as_list
from compound.results import RetireResult


@flags.command
@masked
def retire(
    id: flags.RecordId,
    *,
    by: Annotated[
        str | None, Flag("--by ID", "The record that replaces it.", completes_ids=True)
    ] = None,
    undo: Annotated[bool, Flag("--undo", "Bring it back.")] = False,
    reason: Annotated[str | None, Flag("--reason TEXT", "Why it no longer holds.")] = None,
    workspace: flags.Folder = None,
) -> RetireResult:
    """Take a record out of recall without deleting it."""
    workspace = holding(flags.opened(workspace), id)
    if undo and (by or reason):
        raise CompoundError("INVALID_INPUT", "--undo takes neither --by nor --reason.")
    warnings = list(workspace.warnings)
    known = store.paths(workspace)
    if reason and (secret := next(find_secrets(reason), None)):
        message = f"The reason holds what looks like a credential ({secret.kind}). Leave it out."
        raise CompoundError("SECRET", message)
    if workspace.shelf and (shared := lookup.shared(workspace, id)):
        name = f"{workspace.shelf.pack_name(shared.path)}/{shared.id}"
        return _set_aside(workspace, shared, name, by, undo, one_line(clean(reason or "")))
    lookup.editable(workspace, id, known)  # Fail before the lock leaves anything behind.
    with workspace.lock():
        record = stored = lookup.editable(workspace, id, known)
        fields: dict[str, str | None] = {}
        today, retired = str(date.today()), record.day("retired")
        if undo:
            fields = {"retired": None, "superseded_by": None, "retired_reason": None}
        elif retired is None or retired > today:
            fields["retired"] = today
        if reason:
            fields["retired_reason"] = one_line(clean(reason))
        if by:
            fields["superseded_by"] = _successor(workspace, record, by, known, warnings)
        if any(record.field(key) != (value or "") for key, value in fields.items()):
            record = edit.edited(upgrade.for_editing(record, warnings), fields)
            store.save(workspace, [(stored, record)])
    if undo and record.validity.is_withdrawn:
        warnings.append(f"{record.id} is still withdrawn, by its `status` or its folder.")
    return {
        "id": record.id,
        "path": str(workspace.root / record.path),
        "digest": record.digest,
        "retired": record.day("retired"),
        "supersededBy": record.superseded_by,
        "retiredReason": record.field("retired_reason") or None,
        "warnings": warnings,
    }


def _set_aside(
    workspace: Workspace, shared: Record, name: str, by: str | None, undo: bool, reason: str
) -> RetireResult:
    """A pack's lesson is named under `retires` in a record here: its successor, or a note."""
    warnings, today = list(workspace.warnings), str(date.today())
    note = store.own_path(workspace, f"retired-{store.slug_of(name) or short_hash(name)}")
    successor = store.find(workspace, by).path if by else None
    with workspace.lock():
        records = {record.path: record for record in store.load_all(workspace, {})}
        changes = {}
        for path, record in records.items():
            listed = as_list(record.fields.get("retires"))
            names = [one for one in listed if one.casefold() != name.casefold()]
            if undo and names != listed and path == note and not names:
                changes[path] = disk.Change(record.data, None)
            elif (undo and names != listed) or (path == successor and names == listed):
                fields = {"retires": names if undo else [*names, name]}
                new = edit.edited(upgrade.for_editing(record, warnings), fields)
                changes[path] = disk.Change(record.data, new.data)
        if not undo and (reason or not by):
            old = records.get(note)
            front = {"schema": SCHEMA, "title": f"Set aside here: {shared.title}", "kind": "fact"}
            text = yaml_edit.record_text(front, "\nThis lesson of a pack does not hold here.\n")
            start = old or store.parse(workspace, note, text.encode())
            listed = list(dict.fromkeys([*as_list(start.fields.get("retires")), name]))
            why = reason or start.field("retired_reason")
            more = {"retired": start.day("retired") or today, "retired_reason": why}
            new = edit.edited(start, more | {"retires": listed})
            changes[note] = disk.Change(old.data if old else None, new.data)
        workspace.write_all(changes)
    return {
        "id": shared.id,
        "path": str(workspace.root / (successor or next(iter(changes), shared.path))),
        "digest": shared.digest,
        "retired": None if undo else today,
        "supersededBy": store.id_of(workspace, successor) if successor else None,
        "retiredReason": reason or None,
        "warnings": warnings,
    }


def _successor(
    workspace: Workspace, record: Record, wanted: str, known: list[str], warnings: list[str]
) -> str:
    successor = current = lookup.lesson(workspace, wanted, known)
    seen: set[str] = set()
    while current.id not in seen:
        if (current.path, current.id) == (record.path, record.id):
            message = f"{record.id} would supersede itself through {wanted}. Name another record."
            raise CompoundError("INVALID_INPUT", message)
        seen.add(current.id)
        if current.superseded_by:
            with suppress(CompoundError):  # `check` tells of a successor that is gone.
                current = lookup.lesson(workspace, current.superseded_by, known)
    if not current.in_force(str(date.today())):
        warnings.append(f"{current.id} is not in force, so recall gives neither record for now.")
    return successor.id
