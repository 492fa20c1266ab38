"""Export every record to one file, and import such a file or another tool's store."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache, partial
from itertools import islice
from pathlib import Path
from typing import Annotated

from compound import flags
from compound.base import disk, limits
from compound.base.errors import CompoundError, as_compound_error
from compound.base.masking import masked
from compound.flags import Flag
from compound.inbox import approval, archive, stores
from compound.inbox.candidates import Candidate, ExportedFile
from compound.inbox.store import InboxStore
from compound.inbox.stores import Entry, refuse_many
from compound.project.workspace import Workspace
from compound.records import sharing, store
from compound.results import (
    Comparison,
    ExportedRecord,
    ExportResult,
    ImportEntry,
    ImportFailure,
    ImportResult,
)
from compound.trials import receipts

FORMAT, VERSION = "compound-export", 1
_VALUE = r'"(?:[^"\\]++|\\.)*+"?|[\[{]'
_SECRET_ADVICE = (
    "Remove and revoke it, write compound:allow-secret on its line if it is harmless, or pass "
    "--allow-secret. `compound check` lists every such line."
)


@flags.command
def export(
    *, allow_secret: flags.AllowSecret = False, workspace: flags.Folder = None
) -> ExportResult:
    """Write the records that git does not ignore, byte for byte, as one JSON document."""
    workspace = flags.opened(workspace)
    warnings = list(workspace.warnings)
    found = sorted(path for path, _ in store.scan(workspace, warnings))
    kept = _receipt_paths(workspace)
    private = sharing.withheld(workspace, found + kept)
    paths = [path for path in found if path not in private]
    refuse_many(len(paths), workspace.records, "records")
    receipts_of = defaultdict(list)
    for path in kept:
        if path not in private:
            for owner in archive.receipt_owners(workspace, path):
                receipts_of[owner].append(path)
    size = sum((workspace.root / path).stat().st_size for path in {*found, *kept} - private)
    disk.refuse_over(size, limits.IMPORT_BYTES, f"The content of {workspace.records}")

    def packed(path: str) -> ExportedRecord:
        data = disk.read_bytes(workspace.root / path, limits.IMPORT_BYTES)
        if not allow_secret:
            archive.refuse_secret(path, data, _SECRET_ADVICE)
        if not archive.is_plain(name := archive.inside(workspace, path)):
            raise CompoundError("UNSAFE_PATH", f"{path!r} could not be imported again. Rename it.")
        return archive.pack(name, data)

    records = []
    for path in paths:
        records.append(entry := packed(path))
        if own := receipts_of.get(store.id_of(workspace, path)):
            entry["receipts"] = list(map(packed, own))
    warnings = sharing.notes(workspace, warnings, len(found) - len(paths))
    return {"format": FORMAT, "version": VERSION, "records": records, "warnings": warnings}


def _receipt_paths(workspace: Workspace) -> list[str]:
    folder = receipts.folder(workspace, "")
    if workspace.resolve(folder) is None:
        return []
    files = filter(Path.is_file, (workspace.root / folder).rglob("*.json"))
    return sorted(file.relative_to(workspace.root).as_posix() for file in files)


def serialise(document: ExportResult) -> bytes:
    """ASCII, so that no shell's redirection can re-encode a record."""
    data = json.dumps(document, indent=2).encode() + b"\n"
    disk.refuse_over(len(data), limits.IMPORT_BYTES, "The export")
    return data


def write(document: ExportResult, path: Path) -> None:
    if path.exists():
        raise CompoundError("ALREADY_EXISTS", f"{path} exists. Delete it, or name another file.")
    disk.write_atomic(path, serialise(document))


@flags.command
@masked
def import_file(
    path: Annotated[
        flags.Path, Flag("PATH", "An export, a mnemon or mulch store, or dsh-experience's JSONL.")
    ],
    *,
    apply: Annotated[bool, Flag("--apply", "Put the entries in the inbox.")] = False,
    workspace: flags.Folder = None,
) -> ImportResult:
    """Preview the lessons of a file or a store, or put them in the inbox."""
    workspace = flags.opened(workspace)
    inbox_store = InboxStore(workspace)
    warnings = list(workspace.warnings)
    result: ImportResult = {
        "applied": apply,
        "new": [],
        "identical": [],
        "conflicting": [],
        "rejected": [],
        "errors": [],
        "warnings": warnings,
    }
    candidates: dict[str, Candidate] = {}
    claims: dict[str, tuple[str, int]] = {}
    read = stores.entries if stores.is_store(Path(path)) else _entries
    for name, unit, number, make in read(workspace, Path(path), warnings):
        try:
            candidate = make()
            place = candidate.draft["id"]
            if isinstance(candidate, ExportedFile):
                place = candidate.file["path"]
            holder, first = claims.setdefault(place, (candidate.id, number))
            if holder != candidate.id:
                message = f"{place} is already given, with other content, by {unit} {first}."
                raise CompoundError("CONFLICT", message)
            status, digest = _compare(workspace, inbox_store, candidate)
        except (CompoundError, OSError) as error:
            failure = as_compound_error(error)
            message = f"{name}, {unit} {number}: {failure.message}"
            row: ImportFailure = {"error": failure.code, "message": message}
            row[unit] = number
            result["errors"].append(row)
            continue
        if candidate.id not in candidates:
            draft = candidate.draft
            candidates[candidate.id] = candidate
            about: ImportEntry = {
                "id": candidate.id,
                "recordId": draft["id"],
                "title": draft["title"],
            }
            if digest:
                about["digest"] = digest
            result[status].append(about)
    if not (candidates or result["errors"]):
        warnings.append(f"{path} is empty.")
    if result["errors"] and not candidates:
        advice = "Nothing in it can be imported. `compound import --help` says what can."
        row = result["errors"][0]
        raise CompoundError(row["error"], f"{row['message']} {advice}")
    if apply and (wanted := result["new"] + result["conflicting"]):
        with inbox_store.lock():
            for entry in wanted:
                inbox_store.put(candidates[entry["id"]])
    return result


def _compare(
    workspace: Workspace, inbox_store: InboxStore, candidate: Candidate
) -> tuple[Comparison, str | None]:
    status, digest = approval.compare(workspace, candidate)
    decided = inbox_store.decision(candidate.id)
    is_rejected = status != "identical" and decided and decided.decision == "rejected"
    return "rejected" if is_rejected else status, digest


def _entries(workspace: Workspace, path: Path, warnings: list[str]) -> Iterator[Entry]:
    name, data = str(path), disk.read_bytes(path, limits.IMPORT_BYTES)
    match _document(data, name):
        case {"format": "compound-export", "version": 1 | "1", "records": list(records)}:
            refuse_many(len(records), name, "records")
            for number, entry in enumerate(records, 1):
                yield Entry(name, "record", number, partial(archive.candidate, workspace, entry))
        case {"format": "compound-export", "version": version} if version != VERSION:
            message = f"{name} is an export of version {version!s:.20}, and this compound reads "
            raise CompoundError("UNSUPPORTED_VERSION", f"{message}{VERSION}. Upgrade compound.")
        case {"format": "compound-export"}:
            raise CompoundError("INVALID_INPUT", f"{name} lacks its records. Export it again.")
        case list(entries):  # The same lines, gathered by a tool such as jq.
            refuse_many(len(entries), name, "records")
            for number, entry in enumerate(entries, 1):
                make = partial(stores.experience, json.dumps(entry), warnings)
                yield Entry(name, "record", number, make)
        case _:
            if b"\0" in data[:4]:  # UTF-16 without a BOM would pass for UTF-8.
                raise disk.not_utf8(name, 1, "INVALID_INPUT")
            refuse_many(max(data.count(b"\n"), data.count(b"\r")), name, "lines")
            for number, line in enumerate(re.split("\r?\n|\r", disk.decode(data, name)), 1):
                if line.strip():
                    yield Entry(name, "line", number, partial(stores.experience, line, warnings))


def _refuse_crowded(text: str, name: str) -> None:
    """Parsed, each `[]` takes twenty times its length."""
    most = limits.IMPORT_VALUES
    if sum(map(text.count, '[{"')) > most and any(islice(re.finditer(_VALUE, text), most, None)):
        message = f"{name} is over the limit of {most:,} JSON strings, lists and objects. Split it."
        raise CompoundError("TOO_LARGE", message)


def _document(data: bytes, name: str) -> object:
    """The file as one JSON value, or None if it is to be read line by line."""
    try:
        text = data.decode(json.detect_encoding(data))  # PowerShell's `>` writes UTF-16.
        _refuse_crowded(text, name)
        return json.loads(text, parse_float=lru_cache(float), parse_int=lru_cache(int))
    except UnicodeDecodeError:
        return None  # Reading it by line names the line and the cause.
    except (ValueError, RecursionError) as error:
        if re.match(rb'\W*"format": ?"compound-export"', data):
            line, cause = getattr(error, "lineno", 1), getattr(error, "msg", "too deep or large")
            message = f"{name}, line {line}: the export is damaged or cut short ({cause})."
            raise CompoundError("INVALID_INPUT", f"{message} Export it again.") from None
    return None
