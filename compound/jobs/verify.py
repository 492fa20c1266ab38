"""Watch a command run for a record, write the receipt, and judge trials."""

import hashlib
import json
import time
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from compound.base import disk, globs, limits
from compound.base.errors import CompoundError
from compound.base.masking import mask, mask_arguments, masked
from compound.base.text import without_colour
from compound.project import config
from compound.project.workspace import Workspace
from compound.records import store
from compound.records.record import Record
from compound.results import VerifyResult
from compound.search import symptoms
from compound.trials import receipts, rules, running, snapshot
from compound.trials.receipts import Receipt
from compound.trials.snapshot import Snapshot

TIMEOUT_SECONDS = 600.0
_SHOWN_OUTPUT = 4000


@masked
def verify(
    workspace: Workspace,
    record_id: str,
    command: Sequence[str],
    *,
    begin: bool = False,
    timeout: float = TIMEOUT_SECONDS,
    typed_in: Path | None = None,
) -> VerifyResult:
    if not command or isinstance(command, str):
        message = "Give the command as its arguments, as in `compound verify ID -- pytest -q`."
        raise CompoundError("INVALID_INPUT", message)
    if not 0 < timeout <= rules.LONGEST_SECONDS:
        raise CompoundError("INVALID_INPUT", "--timeout takes seconds, from above 0 up to a day.")
    known = store.paths(workspace)
    record = store.find(workspace, record_id, known)
    before = snapshot.take(workspace)
    run = running.run(command, workspace.root, timeout)
    receipt = Receipt(
        id=record.id,
        at=datetime.now(UTC).isoformat(timespec="microseconds").replace("+00:00", "Z"),
        command=mask_arguments(command),
        outcome=run.outcome,
        exitCode=run.exit_code,
        outputSha256=run.output_sha256,
        code=snapshot.digest(before, _outputs(workspace, before, snapshot.take(workspace))),
        watchedCode=receipts.watched_state(workspace, record),
        record=receipts.record_state(record),
        trial=None,
        failingCode=None,
        meantToFail=begin,
    )
    is_check = list(command) in _checks(workspace, record, known)
    facts = rules.Run(
        time.time(),
        receipt.command,
        receipt.record,
        receipt.code,
        files=_own_files_state(workspace, record, before),
        shows_symptom=_shows_symptom(record, run.output),
    )
    with workspace.lock():
        judge = _begin if begin else _finish
        receipt, note = judge(workspace, receipt, facts, is_check)
        path = receipts.write(workspace, receipt)
    warnings = workspace.warnings + ([note] if note else [])
    if run.outcome != "passed" and typed_in and typed_in.resolve() != workspace.root.resolve():
        warnings.append(
            f"The command ran in the workspace's root, {workspace.root}, not in {typed_in}. "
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
        file = _state(workspace) / "check-outputs.json"
        with suppress(OSError, ValueError):
            earlier = before.keys() & json.loads(file.read_bytes())
            made |= {path for path in earlier if before[path].written}  # Committed, it is code.
        disk.write_atomic(file, json.dumps(sorted(made)).encode())
    return made | {path for path in before if after.get(path) != before[path]}


def _checks(workspace: Workspace, record: Record, known: list[str]) -> list[list[str]]:
    checks = workspace.settings.checks.items()
    return [
        check for name, check in checks if store.matching(workspace, name, known) == [record.path]
    ]


def _state(workspace: Workspace) -> Path:
    folder = workspace.state_folder()
    if folder is None:
        raise CompoundError("EACCES", f"{workspace.root / '.compound'} cannot be written.")
    return folder


def _trial_file(workspace: Workspace, record_id: str) -> Path:
    """An open trial stays in this checkout, so that nobody finishes one that a colleague began."""
    return _state(workspace) / f"trial-{hashlib.sha256(record_id.encode()).hexdigest()[:16]}.json"


def _begin(
    workspace: Workspace, receipt: Receipt, facts: rules.Run, is_check: bool
) -> tuple[Receipt, str | None]:
    file = _trial_file(workspace, receipt.id)
    file.unlink(missing_ok=True)
    if not is_check:
        where = f"[checks] in {config.PROJECT_FILE}"
        return receipt, f"No trial began: this is not the command that {where} sets for the record."
    if receipt.outcome != "failed":
        return receipt, f"No trial began: the check must fail first, not end {receipt.outcome}."
    opened = {"state": [facts.command, facts.record], **facts._asdict()}
    disk.write_atomic(file, json.dumps(opened).encode())
    return receipt._replace(trial="begun"), None


def _finish(
    workspace: Workspace, receipt: Receipt, facts: rules.Run, is_check: bool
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
    return rules.judged(first, facts, receipt, receipts.read(workspace, receipt.id, []))


def _open_trial(file: Path) -> rules.Run | None:
    with suppress(OSError, ValueError):
        match json.loads(file.read_bytes()):
            case {"time": float(at), "state": [command, record], "code": code, **more}:
                # The first release kept neither of these.
                files, shows_symptom = str(more.get("files")), bool(more.get("shows_symptom", True))
                return rules.Run(at, command, record, code, files, shows_symptom)
    return None
