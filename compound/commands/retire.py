"""Withdraw a record, or supersede it, without deleting it."""

from contextlib import suppress
from datetime import date
from typing import Annotated

from compound import flags
from compound.base.errors import CompoundError
from compound.base.masking import clean, find_secrets, masked
from compound.base.text import one_line
from compound.commands.projects import holding
from compound.flags import Flag
from compound.project.workspace import Workspace
from compound.records import edit, lookup, store, upgrade
from compound.records.record import Record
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
