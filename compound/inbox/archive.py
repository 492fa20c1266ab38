"""A record as it travels in an export: its path under the records folder, and its bytes."""

import base64
import hashlib
import os
import re
from contextlib import suppress
from pathlib import PureWindowsPath

from compound.base import disk, limits
from compound.base.errors import CompoundError
from compound.base.masking import clean
from compound.base.text import one_line, short_hash
from compound.inbox.candidates import ExportedFile
from compound.jobs.check import content
from compound.project.workspace import Workspace
from compound.records import store
from compound.records.record import Record
from compound.results import ApproveResult, Comparison, ExportedRecord


def pack(path: str, data: bytes) -> ExportedRecord:
    try:
        return {"path": path, "text": data.decode()}
    except UnicodeDecodeError:
        return {"path": path, "base64": base64.b64encode(data).decode()}


def unpack(entry: object) -> tuple[str, bytes]:
    with suppress(ValueError):
        match entry:
            case {"path": str(path), "text": str(text)}:
                return path, text.encode()
            case {"path": str(path), "base64": str(encoded)}:
                return path, base64.b64decode(encoded, validate=True)
    raise CompoundError("INVALID_INPUT", "It needs a `path`, and a valid `text` or `base64`.")


def destination(workspace: Workspace, path: str) -> str:
    """The path in the workspace. Both systems' separators count, and so do links."""
    parts = re.split(r"[/\\]", path)
    plain = all(part.rstrip(". ") for part in parts) and not PureWindowsPath(path).drive
    unusable = "[\x00-\x1f\ud800-\udfff" + (r'<>:"|?*\\]' if os.name == "nt" else "]")
    if os.name == "nt":
        plain = plain and not any(PureWindowsPath(part).is_reserved() for part in parts)
    if plain and not re.search(unusable, path) and path.lower().endswith(".md"):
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
    return ExportedFile(id=f"import-{key}", draft=draft, file=pack(path, data))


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
            if not allow_secret:
                _refuse_secret(target, data)
            workspace.write(target, data, old)
            digest = hashlib.sha256(data).hexdigest()
    return {
        "id": store.id_of(workspace, target),
        "path": str(workspace.root / target),
        "digest": digest,
        "warnings": [],
        "candidate": exported.id,
    }


def _refuse_secret(target: str, data: bytes) -> None:
    if secret := next(content.secrets(data.decode(errors="replace")), None):
        line, kind = secret
        raise CompoundError(
            "SECRET",
            f"{target}, line {line} holds what looks like a credential ({kind}). Take it out of "
            "the export and import again, or pass --allow-secret to restore the file as it is.",
        )
