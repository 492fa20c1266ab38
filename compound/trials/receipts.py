"""Receipts: one small file for each run that `verify` or the hook watched."""

import hashlib
import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, Literal, NamedTuple

from compound.base import disk, limits
from compound.base.errors import CompoundError
from compound.freshness.fingerprint import CitedFile
from compound.project.workspace import Workspace
from compound.records import markdown, store
from compound.records.record import Record

_VERSION = 1
Outcome = Literal["passed", "failed", "timeout", "not-started"]
Trial = Literal["begun", "success", "regression"]


class Receipt(NamedTuple):
    """The fields are the file's JSON keys."""

    id: str
    at: str
    command: list[str]
    outcome: Outcome
    exitCode: int | None
    outputSha256: str
    code: str  # The state of the workspace's code.
    watchedCode: str  # See `watched_state`.
    record: str  # The state of the record's text.
    trial: Trial | None
    failingCode: str | None  # For a trial's result: the code on which the trial began.
    meantToFail: bool | None = None  # A `--begin` run, whether or not a trial began.
    watchedBy: Literal["hook"] | None = None  # Absent where `verify` ran the command.


class Observation(NamedTuple):
    """The last run of the lesson's own check that passed or failed, and what has changed since."""

    run: Receipt
    code_changed: bool
    record_changed: bool

    @property
    def passed(self) -> bool:
        return self.run.outcome == "passed"


def folder(workspace: Workspace, record_id: str) -> str:
    return f"{workspace.records}/{store.OWN_FOLDER}/receipts/{record_id}".removeprefix("./")


def write(workspace: Workspace, receipt: Receipt) -> str:
    # The random part keeps two branches from ever choosing the same name.
    name = f"{re.sub('[-:.]', '', receipt.at)}-{os.urandom(3).hex()}.json"
    path = f"{folder(workspace, receipt.id)}/{name}"
    workspace.write(path, encoded(receipt))
    return path


def encoded(receipt: Receipt) -> bytes:
    fields = {"receipt": _VERSION, **receipt._asdict()}
    if not receipt.watchedBy:
        del fields["watchedBy"]
    text = json.dumps(fields, indent=2, ensure_ascii=False)
    return f"{text}\n".encode(errors="backslashreplace")


def read(workspace: Workspace, record_id: str, warnings: list[str]) -> list[Receipt]:
    """A record's receipts, oldest first."""
    return sorted(_newest_first(workspace, record_id, warnings), key=lambda receipt: receipt.at)


def _newest_first(workspace: Workspace, record_id: str, warnings: list[str]) -> Iterator[Receipt]:
    place = folder(workspace, record_id)
    if not os.path.isdir(workspace.root / place) or workspace.resolve(place) is None:
        return
    names = (name for name in os.listdir(workspace.root / place) if name.endswith(".json"))
    for name in sorted(names, reverse=True):
        try:
            data = disk.read_bytes(workspace.path(f"{place}/{name}"), limits.SETTINGS_BYTES)
            yield checked(json.loads(data), record_id)
        except (OSError, CompoundError, ValueError, RecursionError) as error:
            warnings.append(f"{place}/{name} is not a receipt and is ignored: {error}")


def checked(fields: Any, record_id: str) -> Receipt:
    match fields:
        case {"receipt": 1, "at": str(), "command": list(), "outcome": str(), "code": str()} if (
            fields.get("id") == record_id
            and all(isinstance(word, str) for word in fields["command"])
            and isinstance(fields.get("failingCode"), str | None)
        ):
            return Receipt._make(fields.get(name) for name in Receipt._fields)
    raise ValueError("a field is missing, or it is for another record or version.")


def record_state(record: Record) -> str:
    """A digest of what the lesson says. Pinning, retiring and reformatting leave it alone.

    Stored receipts hold it, so it knows only YAML front matter and headings marked with `#`.
    """
    if record.schema1:
        prose = [*(section.text for section in record.sections), record.title, *record.symptoms]
    else:
        is_yaml = record.span.language == "YAML"
        prose = [] if record.parsed or not is_yaml else [record.text[: record.span.body].strip()]
        titles = [record.field("title") if is_yaml else ""]
        body = record.body if is_yaml else record.text
        for line, fenced in markdown.lines(body):
            level = 0 if fenced else markdown.hash_level(line)
            if level == 1:
                titles.append(" ".join(line[1:].split()).removesuffix(" #"))
            elif level != 2:
                prose.append(line)
        prose.append(next(filter(None, titles), record.id.rpartition("/")[2]))
        prose += record.symptoms if is_yaml else []
    wording = markdown.without_formatting("\n".join(prose))
    return hashlib.sha256(wording.encode(errors="replace")).hexdigest()


def watched_state(workspace: Workspace, record: Record) -> str:
    """A digest of the files that the record cites, or of all the code if it cites none."""
    if not record.listed_paths:
        from compound.trials import snapshot

        return snapshot.digest(snapshot.take(workspace))
    return files_state(workspace, record.listed_paths)


def files_state(workspace: Workspace, paths: list[str]) -> str:
    hashes = []
    for path in sorted(paths):
        hashes.append("unreadable")
        with suppress(OSError, CompoundError):
            hashes[-1] = CitedFile(workspace, path).sha256
    return hashlib.sha256(" ".join(hashes).encode()).hexdigest()


def observed(workspace: Workspace, record: Record) -> Observation | None:
    for run in _newest_first(workspace, record.id, []):
        from compound.trials import commands  # Most lessons have no receipt.

        is_decided = run.outcome == "passed" or _is_real_failure(run)
        if is_decided and commands.is_own(workspace, record, run.command):
            code_changed = run.watchedCode != watched_state(workspace, record)
            return Observation(run, code_changed, run.record != record_state(record))
    return None


def _is_real_failure(run: Receipt) -> bool:
    """A trial begins by failing on purpose, which says nothing against the lesson."""
    return run.outcome == "failed" and run.trial != "begun" and not run.meantToFail
