"""A record as it travels in an export: its path under the records folder, and its bytes."""

import base64
import hashlib
import json
import os
import posixpath
import re
from contextlib import suppress
from pathlib import PureWindowsPath

from compound.base import disk, limits
from compound.base.errors import CompoundError
from compound.base.masking import clean
from compound.base.text import one_line, short_hash
from compound.commands.check import record_faults
from compound.inbox.candidates import ExportedFile
from compound.project.workspace import Workspace
from compound.records import store
from compound.records.record import Record
from compound.results import ApproveResult, Comparison, ExportedRecord
from compound.trials import receipts


def pack(path: str, data: bytes) -> ExportedRecord:
    try:
        return {"path": path, "text": data.decode()}
    except UnicodeDecodeError:
        return {"path": path, "base64": base64.b64encode(data).decode()}


def inside(workspace: Workspace, path: str) -> str:
    return path.removeprefix(f"{workspace.records}/")


def unpack(entry: object) -> tuple[str, bytes]:
    with suppress(ValueError):
        match entry:
            case {"path": str(path), "text": str(text)}:
                return path, text.encode()
            case {"path": str(path), "base64": str(encoded)}:
                return path, base64.b64decode(encoded, validate=True)
    raise CompoundError("INVALID_INPUT", "It needs a `path`, and a valid `text` or `base64`.")


def is_plain(path: str) -> bool:
    """Whether it can name a file here, and leads out of its folder on no system."""
    parts = re.split(r"[/\\]", path)
    if re.match(r"[A-Za-z]:[/\\]", path) or re.search("[\0\ud800-\udfff]", path):
        return False
    if os.name == "nt" and (
        re.search(r'[\x01-\x1f<>:"|?*\\]', path)
        or any(PureWindowsPath(part).is_reserved() for part in parts)
    ):
        return False
    return all(part.rstrip(". ") for part in parts)


def destination(workspace: Workspace, path: str, suffixes: tuple[str, ...] = store.SUFFIXES) -> str:
    """The path in the workspace, once its links are known to stay in the records folder."""
    if is_plain(path) and path.lower().endswith(suffixes):
        target = f"{workspace.records}/{path}".removeprefix("./")
        try:
            os.fsencode(target)
        except UnicodeEncodeError:
            message = f"This locale cannot name the file {path}. Set PYTHONUTF8=1."
            raise CompoundError("INVALID_INPUT", message) from None
        folder, real = workspace.resolve(workspace.records), workspace.resolve(target)
        if real and (not folder or real.startswith(f"{folder}/")):
            return target
    raise CompoundError(
        "UNSAFE_PATH",
        f"{path!r:.200} is not the name of a Markdown file inside {workspace.records}. Rename it.",
    )


def receipt_owners(workspace: Workspace, path: str) -> tuple[str, str]:
    """The id that a receipt's place names, and that of its file if it is one lesson of many."""
    lesson_id = posixpath.dirname(path).removeprefix(receipts.folder(workspace, ""))
    return lesson_id, lesson_id.rpartition("#")[0]


def _receipts(workspace: Workspace, entry: object, record_id: str) -> dict[str, bytes]:
    """By their paths in the workspace. An entry can bring only its own record's."""
    listed = entry.get("receipts", []) if isinstance(entry, dict) else []
    if not isinstance(listed, list):
        raise CompoundError("INVALID_INPUT", "Its `receipts` must be a list.")
    found = {}
    for path, data in map(unpack, listed):
        target = destination(workspace, path, (".json",))
        is_receipt = target.startswith(receipts.folder(workspace, ""))
        if not (is_receipt and record_id in receipt_owners(workspace, target)):
            raise CompoundError("UNSAFE_PATH", f"{path!r:.200} is not a receipt of this record.")
        found[target] = data
    return found


def candidate(workspace: Workspace, entry: object) -> ExportedFile:
    path, data = unpack(entry)
    target = destination(workspace, path)
    record_id = store.id_of(workspace, target)
    draft = {"id": record_id, "kind": "solution", "title": record_id}
    with suppress(CompoundError):  # A file that will not decode is restored all the same.
        if len(data) <= limits.RECORD_BYTES:
            record = Record(record_id, target, data)
            draft |= {"kind": record.kind, "title": one_line(clean(record.title), 200)}
    key = short_hash(path, hashlib.sha256(data).hexdigest())
    file = pack(path, data)
    if brought := _receipts(workspace, entry, record_id):
        file["receipts"] = [pack(inside(workspace, name), one) for name, one in brought.items()]
    return ExportedFile(id=f"import-{key}", draft=draft, file=file)


def compare(workspace: Workspace, entry: ExportedRecord) -> tuple[Comparison, str | None]:
    """`new`, `identical` or `conflicting`, and the digest of the file that is there."""
    path, data = unpack(entry)
    file = workspace.path(destination(workspace, path))
    if not file.exists():
        return "new", None
    present = disk.read_bytes(file, limits.IMPORT_BYTES)
    # Git on Windows may have converted the line endings of the very same record.
    same = present.replace(b"\r\n", b"\n") == data.replace(b"\r\n", b"\n")
    return "identical" if same else "conflicting", hashlib.sha256(present).hexdigest()


def restore(
    workspace: Workspace, exported: ExportedFile, replace: str | None, allow_secret: bool
) -> ApproveResult:
    path, data = unpack(exported.file)
    target = destination(workspace, path)
    with workspace.lock():
        file = workspace.path(target)
        old = disk.read_bytes(file, limits.IMPORT_BYTES) if file.exists() else None
        status, digest = compare(workspace, exported.file)
        if (replace or status == "conflicting") and (replace or "").lower() != digest:
            way_out = f"To overwrite it, pass --replace {digest}" if digest else "Drop --replace"
            state = "exists with other content" if digest else "is gone"
            raise CompoundError("CONFLICT", f"{target} {state}. {way_out}.")
        if status != "identical" or not digest:
            brought = _receipts(workspace, exported.file, store.id_of(workspace, target))
            changes = {
                name: disk.Change(None, one)
                for name, one in brought.items()
                if not workspace.path(name).exists()
            }
            if not allow_secret:
                advice = "Take it out of the export and import again, or pass --allow-secret."
                for name, one in {target: data, **brought}.items():
                    refuse_secret(name, one, advice)
            workspace.write_all({target: disk.Change(old, data), **changes})
            digest = hashlib.sha256(data).hexdigest()
    return {
        "id": store.id_of(workspace, target),
        "path": str(workspace.root / target),
        "digest": digest,
        "warnings": [],
        "candidate": exported.id,
    }


def refuse_secret(path: str, data: bytes, advice: str) -> None:
    try:
        text = data.decode(json.detect_encoding(data))
    except UnicodeDecodeError:
        text = data.decode("gb18030", "replace")
    if secret := next(record_faults.secrets(text), None):
        line, kind = secret
        message = f"{path}, line {line} holds what looks like a credential ({kind}). {advice}"
        raise CompoundError("SECRET", message)
