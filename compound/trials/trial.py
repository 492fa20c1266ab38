"""A trial: a check that fails, a change to the code, and the same check again."""

import hashlib
import os
import time
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from compound.base import disk, globs, limits
from compound.base.errors import CompoundError
from compound.base.text import without_colour
from compound.project import use
from compound.project.workspace import Workspace
from compound.records import store, symptoms
from compound.records.record import Record
from compound.trials import receipts, snapshot
from compound.trials.receipts import Receipt
from compound.trials.running import Finished
from compound.trials.snapshot import Snapshot

LONGEST_SECONDS = 24 * 3600  # A trial left open for longer was abandoned.


class Run(NamedTuple):
    """One of a trial's two runs."""

    time: float
    command: list[str]
    record: str  # These three are digests: of the record's text,
    code: str  # of all the code,
    files: str  # and of the record's own files.
    shows_symptom: bool  # True as well when the record has none.


def judged(
    first: Run, second: Run, receipt: Receipt, earlier: list[Receipt]
) -> tuple[Receipt, str | None]:
    """`second`'s receipt, marked with its result; or as it was, with why it counts for nothing."""
    if objection := _objection(first, second, receipt.outcome == "passed", earlier):
        return receipt, f"The trial does not count: {objection}."
    if receipt.outcome == "failed":
        return receipt._replace(trial="regression", failingCode=first.code), None
    return receipt._replace(trial="success", failingCode=first.code), None


def _objection(first: Run, second: Run, passed: bool, earlier: list[Receipt]) -> str | None:
    if second.time - first.time > LONGEST_SECONDS:
        return "it began more than a day ago"
    if (first.command, first.record) != (second.command, second.record):
        return "the record or its check changed since it began"
    if passed and first.code == second.code:
        return "the check passed with no change to the code"
    showed_symptom = first.shows_symptom or (second.shows_symptom and not passed)
    if not showed_symptom and first.files == second.files:
        return "the failure showed none of the record's symptoms, and none of its files changed"
    if passed and any(old.failingCode == first.code for old in earlier):
        return "this failing state of the code was tried before"
    return None


def observe(
    workspace: Workspace, record: Record, command: Sequence[str], run: Finished, before: Snapshot
) -> tuple[Receipt, Run]:
    """Of a run that has just ended, and that began on the code `before`."""
    receipt = Receipt(
        id=record.id,
        at=datetime.now(UTC).isoformat(timespec="microseconds").replace("+00:00", "Z"),
        command=receipts.stored(workspace, command),
        outcome=run.outcome,
        exitCode=run.exit_code,
        outputSha256=run.output_sha256,
        code=snapshot.digest(before, _outputs(workspace, before, snapshot.take(workspace))),
        watchedCode=receipts.watched_state(workspace, record),
        record=receipts.record_state(record),
        trial=None,
        failingCode=None,
        meantToFail=False,
        fix=receipts.fix_state(record),
    )
    return receipt, Run(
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
        earlier = before.keys() & disk.read_state(file, [])
        made |= {path for path in earlier if before[path].written}  # Committed, it is code.
        disk.write_state(file, sorted(made))
    return made | {path for path in before if after.get(path) != before[path]}


def state_folder(workspace: Workspace) -> Path:
    folder = workspace.state_folder()
    if folder is None:
        raise CompoundError("EACCES", f"{workspace.root / '.compound'} cannot be written.")
    return Path(folder)


def starting(workspace: Workspace, place: Path) -> None:
    """Keep the code as it is before a check runs, to tell it from what the check writes."""
    disk.write_state(place.with_suffix(".code"), snapshot.take(workspace))


def ended(
    workspace: Workspace,
    place: Path,
    command: list[str],
    passed: bool,
    output: str,
    carded: list[str],
) -> None:
    """`place` names one conversation's files. `carded` lessons were just given for their error."""
    kept, file = place.with_suffix(".code"), place.with_suffix(".trials")
    before = {path: snapshot.Version(*one) for path, one in disk.read_state(kept, {}).items()}
    kept.unlink(missing_ok=True)
    begun = disk.read_state(file, {})
    digest = hashlib.sha256(output.encode(errors="replace")).hexdigest()
    # Not every host tells which code a failure had.
    run = Finished("passed" if passed else "failed", 0 if passed else None, digest, output)
    names = [name for name, first in begun.items() if first]
    names += [name for name in carded if name not in begun and not passed]
    known = store.paths(workspace) if names else []
    for name in (name for name in names if store.matching(workspace, name, known)):
        record = store.find(workspace, name, known)
        if command not in receipts.checks(workspace, record, known):
            continue
        before = before or snapshot.take(workspace)
        receipt, second = observe(workspace, record, command, run, before)
        if name not in begun:
            begun[name] = second
            continue
        first = Run(*begun[name])
        # An agent reruns a check to see more of its output. Nothing has been tried yet.
        if passed or first.code != second.code:
            begun[name] = None
            _judge(workspace, first, second, receipt._replace(watchedBy="hook"))
    if names:
        disk.write_state(file, begun)


def _judge(workspace: Workspace, first: Run, second: Run, receipt: Receipt) -> None:
    earlier = receipts.read(workspace, receipt.id, [])
    earlier += waiting(workspace).get(receipt.id, {}).values()
    receipt, _ = judged(first, second, receipt, earlier)
    if receipt.trial and (folder := workspace.shared_folder(use.WATCHED)):
        file = Path(folder, f"receipt-{os.urandom(8).hex()}.json")
        disk.write_atomic(file, receipts.encoded(receipt))


def waiting(workspace: Workspace) -> dict[str, dict[Path, Receipt]]:
    """By the record's id, and then by the file that holds each."""
    found: dict[str, dict[Path, Receipt]] = defaultdict(dict)
    if not (folder := workspace.shared_folder(use.WATCHED)):
        return found
    for file in sorted(Path(folder).glob("receipt-*.json")):
        with suppress(ValueError, TypeError, KeyError):
            fields = disk.read_state(file)
            receipt = receipts.checked(fields, fields["id"])
            found[receipt.id][file] = receipt
    return found


def write(workspace: Workspace, unwritten: dict[Path, Receipt]) -> list[str]:
    paths = []
    for file, receipt in unwritten.items():
        command = receipts.stored(workspace, receipt.command)
        paths.append(receipts.write(workspace, receipt._replace(command=command)))
        file.unlink(missing_ok=True)
    return paths
