"""What is known of one run of a record's check, whoever watched it."""

import json
import time
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from compound.base import disk, globs, limits
from compound.base.errors import CompoundError
from compound.base.text import without_colour
from compound.project.workspace import Workspace
from compound.records import symptoms
from compound.records.record import Record
from compound.trials import commands, receipts, rules, snapshot
from compound.trials.receipts import Receipt
from compound.trials.running import Finished
from compound.trials.snapshot import Snapshot


def of(
    workspace: Workspace, record: Record, command: Sequence[str], run: Finished, before: Snapshot
) -> tuple[Receipt, rules.Run]:
    """Of a run that has just ended, and that began on the code `before`."""
    receipt = Receipt(
        id=record.id,
        at=datetime.now(UTC).isoformat(timespec="microseconds").replace("+00:00", "Z"),
        command=commands.stored(workspace, command),
        outcome=run.outcome,
        exitCode=run.exit_code,
        outputSha256=run.output_sha256,
        code=snapshot.digest(before, _outputs(workspace, before, snapshot.take(workspace))),
        watchedCode=receipts.watched_state(workspace, record),
        record=receipts.record_state(record),
        trial=None,
        failingCode=None,
        meantToFail=False,
    )
    return receipt, rules.Run(
        time.time(),
        receipt.command,
        receipt.record,
        receipt.code,
        files=_own_files_state(workspace, record, before),
        shows_symptom=_shows_symptom(record, run.output),
    )


def _own_files_state(workspace: Workspace, record: Record, code: Snapshot) -> str:
    """A digest of the files that it cites, or that its `paths` take in."""
    covered = [path for path in code if record.paths and globs.matching(record.paths, path)]
    cited = receipts.files_state(workspace, record.cited_paths[: limits.CITED_FILES])
    return f"{cited} {snapshot.digest({path: code[path] for path in covered})}"


def _shows_symptom(record: Record, output: str) -> bool:
    if not record.symptoms or symptoms.shown(record, output):
        return True
    # One that is too common to bring a card still counts, as it is written.
    return any(symptom in without_colour(output) for symptom in record.symptoms)


def _outputs(workspace: Workspace, before: Snapshot, after: Snapshot) -> set[str]:
    """The files that this run wrote, and those that earlier runs made: none of them is code."""
    made = after.keys() - before.keys()
    with workspace.lock():
        file = state_folder(workspace) / "check-outputs.json"
        with suppress(OSError, ValueError):
            earlier = before.keys() & json.loads(file.read_bytes())
            made |= {path for path in earlier if before[path].written}  # Committed, it is code.
        disk.write_atomic(file, json.dumps(sorted(made)).encode())
    return made | {path for path in before if after.get(path) != before[path]}


def state_folder(workspace: Workspace) -> Path:
    folder = workspace.state_folder()
    if folder is None:
        raise CompoundError("EACCES", f"{workspace.root / '.compound'} cannot be written.")
    return Path(folder)
