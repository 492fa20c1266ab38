"""Trials that the hook watched. Their receipts wait outside the working tree for `promote`."""

import hashlib
import json
import os
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

from compound.base import disk
from compound.project.workspace import Workspace
from compound.records import store
from compound.trials import commands, facts, helped, receipts, rules, snapshot
from compound.trials.receipts import Receipt
from compound.trials.running import Finished


def starting(workspace: Workspace, place: Path) -> None:
    """Keep the code as it is before a check runs, to tell it from what the check writes."""
    disk.write_atomic(place.with_suffix(".code"), json.dumps(snapshot.take(workspace)).encode())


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
    before, begun = None, {}
    with suppress(OSError, ValueError):
        before = {path: snapshot.Version(*v) for path, v in json.loads(kept.read_bytes()).items()}
    kept.unlink(missing_ok=True)
    with suppress(OSError, ValueError):
        begun = json.loads(file.read_bytes())
    digest = hashlib.sha256(output.encode(errors="replace")).hexdigest()
    # Not every host tells which code a failure had.
    run = Finished("passed" if passed else "failed", 0 if passed else None, digest, output)
    names = [name for name, first in begun.items() if first]
    names += [name for name in carded if name not in begun and not passed]
    known = store.paths(workspace) if names else []
    for name in (name for name in names if store.matching(workspace, name, known)):
        record = store.find(workspace, name, known)
        if command not in commands.checks(workspace, record, known):
            continue
        before = before or snapshot.take(workspace)
        receipt, second = facts.of(workspace, record, command, run, before)
        if name not in begun:
            begun[name] = second
            continue
        first = rules.Run(*begun[name])
        # An agent reruns a check to see more of its output. Nothing has been tried yet.
        if passed or first.code != second.code:
            begun[name] = None
            _judge(workspace, first, second, receipt._replace(watchedBy="hook"))
    if names:
        disk.write_atomic(file, json.dumps(begun).encode())


def _judge(workspace: Workspace, first: rules.Run, second: rules.Run, receipt: Receipt) -> None:
    earlier = receipts.read(workspace, receipt.id, [])
    earlier += waiting(workspace).get(receipt.id, {}).values()
    receipt, _ = rules.judged(first, second, receipt, earlier)
    if receipt.trial and (folder := workspace.shared_folder(helped.FOLDER)):
        file = Path(folder, f"receipt-{os.urandom(8).hex()}.json")
        disk.write_atomic(file, receipts.encoded(receipt))


def waiting(workspace: Workspace) -> dict[str, dict[Path, Receipt]]:
    """By the record's id, and then by the file that holds each."""
    found: dict[str, dict[Path, Receipt]] = defaultdict(dict)
    if not (folder := workspace.shared_folder(helped.FOLDER)):
        return found
    for file in sorted(Path(folder).glob("receipt-*.json")):
        with suppress(OSError, ValueError, TypeError, KeyError):
            fields = json.loads(file.read_bytes())
            receipt = receipts.checked(fields, fields["id"])
            found[receipt.id][file] = receipt
    return found


def write(workspace: Workspace, unwritten: dict[Path, Receipt]) -> list[str]:
    paths = []
    for file, receipt in unwritten.items():
        command = commands.stored(workspace, receipt.command)
        paths.append(receipts.write(workspace, receipt._replace(command=command)))
        file.unlink(missing_ok=True)
    return paths
