"""Watch a command run for a record, write the receipt, and judge trials."""

import hashlib
import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Annotated

from compound import flags
from compound.base import disk
from compound.base.errors import CompoundError
from compound.base.masking import mask, masked
from compound.base.text import without_colour
from compound.flags import Flag
from compound.project import config
from compound.project.workspace import Workspace
from compound.records import store
from compound.results import VerifyResult
from compound.trials import receipts, running, snapshot, trial
from compound.trials.receipts import Receipt

TIMEOUT_SECONDS = 600.0
_SHOWN_OUTPUT = 4000


@flags.command
@masked
def verify(
    id: flags.RecordId,
    command: Annotated[
        Sequence[str], Flag("COMMAND...", "After `--`. It runs in the workspace's root.")
    ],
    *,
    begin: Annotated[
        bool, Flag("--begin", "Begin a trial: the check is expected to fail.")
    ] = False,
    timeout: Annotated[
        float, Flag("--timeout SECONDS", "End the command after this long.")
    ] = TIMEOUT_SECONDS,
    workspace: flags.Folder = None,
) -> VerifyResult:
    """Run a check for a record, and keep a receipt.

    Example: `compound verify worker-never-exits -- pytest -q`
    """
    workspace = flags.opened(workspace)
    if not command or isinstance(command, str):
        message = "Give the command as its arguments, as in `compound verify ID -- pytest -q`."
        raise CompoundError("INVALID_INPUT", message)
    if not 0 < timeout <= trial.LONGEST_SECONDS:
        raise CompoundError("INVALID_INPUT", "--timeout takes seconds, from above 0 up to a day.")
    known = store.paths(workspace)
    record = store.find(workspace, id, known)
    before = snapshot.take(workspace)
    run = running.run(command, workspace.root, timeout)
    receipt, seen = trial.observe(workspace, record, command, run, before)
    receipt = receipt._replace(meantToFail=begin)
    is_check = list(command) in receipts.checks(workspace, record, known)
    with workspace.lock():
        judge = _begin if begin else _finish
        receipt, note = judge(workspace, receipt, seen, is_check)
        path = receipts.write(workspace, receipt)
    warnings = workspace.warnings + ([note] if note else [])
    if not receipts.is_own(workspace, record, command):
        warnings.append(
            "This run says nothing of the lesson, as it is not its check: the command under "
            f"[checks] in {config.PROJECT_FILE}, or without one, the record's verification."
        )
    if run.outcome != "passed" and Path.cwd().resolve() != workspace.root.resolve():
        warnings.append(
            f"The command ran in the workspace's root, {workspace.root}, not in {Path.cwd()}. "
            "Give its paths from there."
        )
    return {
        "id": record.id,
        "outcome": run.outcome,
        "exitCode": run.exit_code,
        "receipt": str(workspace.root / path),
        "trial": receipt.trial,
        "output": mask(without_colour(run.output[-4 * _SHOWN_OUTPUT :]))[-_SHOWN_OUTPUT:],
        "warnings": warnings,
    }


def _trial_file(workspace: Workspace, record_id: str) -> Path:
    """An open trial stays in this checkout, so that nobody finishes one that a colleague began."""
    name = hashlib.sha256(record_id.encode()).hexdigest()[:16]
    return trial.state_folder(workspace) / f"trial-{name}.json"


def _begin(
    workspace: Workspace, receipt: Receipt, seen: trial.Run, is_check: bool
) -> tuple[Receipt, str | None]:
    file = _trial_file(workspace, receipt.id)
    file.unlink(missing_ok=True)
    if not is_check:
        where = f"[checks] in {config.PROJECT_FILE}"
        return receipt, f"No trial began: this is not the command that {where} sets for the record."
    if receipt.outcome != "failed":
        return receipt, f"No trial began: the check must fail first, not end {receipt.outcome}."
    opened = {"state": [seen.command, seen.record], **seen._asdict()}
    disk.write_atomic(file, json.dumps(opened).encode())
    return receipt._replace(trial="begun"), None


def _finish(
    workspace: Workspace, receipt: Receipt, seen: trial.Run, is_check: bool
) -> tuple[Receipt, str | None]:
    file = _trial_file(workspace, receipt.id)
    if not (first := _open_trial(file)):
        return receipt, None
    if receipt.outcome not in ("passed", "failed"):
        return receipt, "The trial is still open: the check neither passed nor failed."
    if not is_check and receipt.command != first.command:
        return receipt, "The trial is still open: this is not its check."
    file.unlink()
    if not is_check:
        return receipt, "The trial does not count: its check changed since it began."
    return trial.judged(first, seen, receipt, receipts.read(workspace, receipt.id, []))


def _open_trial(file: Path) -> trial.Run | None:
    with suppress(OSError, ValueError):
        match json.loads(file.read_bytes()):
            case {"time": float(at), "state": [command, record], "code": code, **more}:
                # The first release kept neither of these.
                files, shows_symptom = str(more.get("files")), bool(more.get("shows_symptom", True))
                return trial.Run(at, command, record, code, files, shows_symptom)
    return None
