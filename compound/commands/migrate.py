"""Convert schema 1 records to schema 2."""

from contextlib import nullcontext

from compound import flags
from compound.base.errors import CompoundError
from compound.base.masking import masked
from compound.records import store, upgrade
from compound.results import MigrateResult, RecordFile


@flags.command
@masked
def migrate(*, dry_run: flags.DryRun = False, workspace: flags.Folder = None) -> MigrateResult:
    """Convert dsh-compound's schema 1 records to schema 2."""
    workspace = flags.opened(workspace)
    migrated: list[RecordFile] = []
    edits = []
    warnings = list(workspace.warnings)
    failures: dict[str, CompoundError] = {}
    with nullcontext() if dry_run or not store.paths(workspace) else workspace.lock():
        for record in store.load_all(workspace, failures):
            if record.schema1:
                try:
                    edits.append((record, upgrade.upgraded(record)))
                except CompoundError as error:
                    failures[record.path] = error
                    continue
                migrated.append({"id": record.id, "path": str(workspace.root / record.path)})
                if not record.consistent:
                    warnings.append(f"{record.path}: its body had been edited. Review the merge.")
            elif not record.schema and "dsh_compound:" in record.text[:200]:
                warnings += [f"Not migrated: {warning}" for warning in record.warnings]
        if not dry_run:
            store.save(workspace, edits)
    warnings += [f"Not migrated: {error.message}" for error in failures.values()]
    return {"migrated": migrated, "dryRun": dry_run, "warnings": warnings}
