"""Withdraw a record, or supersede it, without deleting it."""

from datetime import date

from compound.base.errors import CompoundError
from compound.base.masking import masked
from compound.project.workspace import Workspace
from compound.records import edit, store, upgrade
from compound.records.record import Record
from compound.results import RetireResult


@masked
def retire(
    workspace: Workspace, record_id: str, *, by: str | None = None, undo: bool = False
) -> RetireResult:
    if by and undo:
        raise CompoundError("INVALID_INPUT", "Pass --by or --undo, not both.")
    warnings = list(workspace.warnings)
    known = store.paths(workspace)
    store.find(workspace, record_id, known)  # Fail before the lock leaves anything behind.
    with workspace.lock():
        record = store.find(workspace, record_id, known)
        fields: dict[str, str | None] = {}
        today, retired = str(date.today()), record.day("retired")
        if undo:
            fields = {"retired": None, "superseded_by": None}
        elif retired is None or retired > today:
            fields["retired"] = today
        if by:
            fields["superseded_by"] = _successor(workspace, record, by, known, warnings)
        if any(record.field(key) != (value or "") for key, value in fields.items()):
            record = edit.edited(upgrade.for_editing(record, warnings), fields)
            workspace.write(record.path, record.data)
    return {
        "id": record.id,
        "path": str(workspace.root / record.path),
        "digest": record.digest,
        "retired": record.day("retired"),
        "supersededBy": record.superseded_by,
        "warnings": warnings,
    }


def _successor(
    workspace: Workspace, record: Record, wanted: str, known: list[str], warnings: list[str]
) -> str:
    successor = current = store.find(workspace, wanted, known)
    seen: set[str] = set()
    while current.path not in seen:
        if current.path == record.path:
            message = f"{record.id} would supersede itself through {wanted}. Name another record."
            raise CompoundError("INVALID_INPUT", message)
        seen.add(current.path)
        if following := store.matching(workspace, current.superseded_by or "", known):
            current = store.load(workspace, following[0])
    if not current.in_force(str(date.today())):
        warnings.append(f"{current.id} is not in force, so recall gives neither record for now.")
    return successor.id
