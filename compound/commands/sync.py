"""Fetch the project's packs. Nothing else in compound does, and nothing of theirs is run.

Git only downloads. The files are written here, so no hook, filter, submodule or link is acted on.
A copy is made beside its place and renamed into it, and never changes afterwards.
"""

import hashlib
import os
import posixpath
import re
import shutil
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path, PureWindowsPath
from urllib.parse import unquote

from compound import flags
from compound.base import disk, limits
from compound.base.errors import CompoundError, as_compound_error
from compound.base.masking import masked
from compound.base.text import one_line
from compound.project import git, packs
from compound.project.git_log import Blobs
from compound.project.packs import Receipt, Shelf, Source
from compound.project.workspace import SUFFIXES, Workspace
from compound.read import search
from compound.read.index import Entry, Index, Progress
from compound.read.recall import MOST_WARNINGS
from compound.results import SyncedPack, SyncedSource, SyncResult

_SETTINGS = (
    "protocol.allow=never",
    "protocol.ext.allow=never",
    "protocol.https.allow=always",
    "protocol.ssh.allow=always",
    "protocol.file.allow=always",
    f"core.hooksPath={os.devnull}",
    "maintenance.auto=false",
)
_COMMIT = "[0-9a-fA-F]{40}"
_VERSION = r"(\D*)(\d{1,18}(?:[.-]\d{1,18})*)"
_CAUSE_LENGTH = 400


@flags.command
@masked
def sync(*, workspace: flags.Folder = None, progress: Progress | None = None) -> SyncResult:
    """Fetch the packs that the project declares, and say which pins are behind.

    Exits 1 if a source could not be reached, or a pack cannot be read.
    """
    own = flags.opened(workspace)
    warnings = list(own.warnings)
    sources = Shelf(own).sources
    rows = [_synced(own, source, warnings) for source in sources]  # A bar would hide git's prompts.
    own.shelf = shelf = Shelf(own)
    changes = []
    if shelf.packs:
        with Index(shelf, progress) as index:  # Now, so that no agent waits for it.
            warnings += index.scan().warnings
            changes = _changes(shelf, search.entries(index))
    failed = {source for row, source in zip(rows, sources, strict=True) if "error" in row}
    errors = [one.message for one in shelf.problems if one.unsynced not in failed]
    return {
        "sources": rows,
        "packs": changes,
        "errors": errors,
        "passed": not (errors or failed),
        "warnings": warnings[:MOST_WARNINGS],
    }


def _synced(own: Workspace, source: Source, warnings: list[str]) -> SyncedSource:
    row: SyncedSource = {"source": source.shown, "status": "folder"}
    if not source.ref and packs.inside(own, source):
        return row
    receipt = Receipt(own, source)
    try:
        os.makedirs(receipt.folder, 0o700, exist_ok=True)
        with disk.locked(Path(receipt.folder, "lock")):
            if source.ref:
                row["ref"] = source.ref
                _update(source, receipt, row, warnings)
            else:
                row["source"] = root = os.path.realpath(source.address, strict=True)
                receipt.write(root=root)
    except (CompoundError, OSError) as error:
        last = receipt.read()
        row["status"], row["error"] = "kept" if last else "failed", as_compound_error(error).message
        if last.get("commit"):
            row["commit"] = last["commit"]
    return row


def _update(source: Source, receipt: Receipt, row: SyncedSource, warnings: list[str]) -> None:
    last = receipt.read()
    with tempfile.TemporaryDirectory(dir=receipt.folder, ignore_cleanup_errors=True) as scratch:
        _git(scratch, source, "init", "--quiet", "--template=")
        refs = _refs(scratch, source)
        name, commit = _pinned(source, refs)
        root = last.get("root", "")
        if commit != last.get("commit") or _digest(root) != last.get("digest"):
            shallow = ("--quiet", "--depth=1", "--no-tags", "--no-recurse-submodules")
            _git(scratch, source, "fetch", *shallow, "--", source.address, name)
            commit = git.commit(Path(scratch), "FETCH_HEAD")
            # Never a name that an index may know with other contents.
            root = os.path.join(os.path.realpath(receipt.folder), os.urandom(4).hex())
            os.rename(_copy(Path(scratch), commit, source, warnings), root)
            layout = [pack[:-1] for pack in packs.published(source, root)]
            receipt.write(root=root, commit=commit, digest=_digest(root), packs=layout)
    row["commit"] = commit
    row["status"] = "unchanged" if root == last.get("root") else "fetched"
    if behind := _behind(name, commit, refs):
        row["behind"] = behind
    if last.get("commit", commit) != commit and name.startswith("refs/tags/"):
        warnings.append(f"The tag {source.ref} of {source.shown} has moved. Pin a commit.")
    # The copy before this one stays, since another process may be reading it.
    kept = {os.path.basename(one) for one in (root, last.get("root", ""))}
    for entry in os.scandir(receipt.folder):
        if entry.is_dir() and entry.name not in kept:
            shutil.rmtree(entry, ignore_errors=True)


def _digest(root: str) -> str:
    """It shows a copy that someone has edited, or that a power cut has damaged."""
    digest = hashlib.sha256()
    for file in sorted(filter(Path.is_file, Path(root).rglob("*"))):
        digest.update(os.fsencode(file) + file.read_bytes())
    return digest.hexdigest()


def _git(folder: str, source: Source, *arguments: str) -> str:
    """With nobody at a terminal, a missing credential fails and does not wait."""
    if not (program := git.program()):
        raise CompoundError("GIT_ERROR", "Fetching a pack needs git. Install it.")
    is_attended = bool(sys.stdin and sys.stdin.isatty())
    quiet = {} if is_attended else {"GIT_TERMINAL_PROMPT": "0", "GCM_INTERACTIVE": "never"}
    # Files and not pipes, which a helper that outlives git would hold open.
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as errors:
        try:
            status = subprocess.call(
                [program, *(word for one in _SETTINGS for word in ("-c", one)), *arguments],
                cwd=folder,
                env=git.environment() | quiet,
                stdin=subprocess.DEVNULL,
                stdout=out,
                stderr=errors,
                timeout=limits.FETCH_SECONDS,
                start_new_session=not is_attended,
            )
        except subprocess.TimeoutExpired:
            message = f"git did not finish in {limits.FETCH_SECONDS} seconds."
            raise CompoundError("GIT_ERROR", message) from None
        (told := errors if status else out).seek(0)
        text = disk.read_stream(told, limits.PACK_BYTES, "git's answer").decode(errors="replace")
    if status:
        raise CompoundError("GIT_ERROR", one_line(_scrubbed(text, source), _CAUSE_LENGTH))
    return text


def _scrubbed(text: str, source: Source) -> str:
    """Git and its server may repeat any part of the address, encoded or not."""
    text = text.replace(source.address, source.shown)
    parts = set(re.split("[:/@?&=]", source.address)) - set(re.split("[:/@?&=]", source.shown))
    for part in sorted(filter(None, {*parts, *map(unquote, parts)}), key=len, reverse=True):
        text = re.sub(rf"(?<!\w){re.escape(part)}(?!\w)", "…", text)
    return text


def _refs(folder: str, source: Source) -> dict[str, str]:
    """The commit of each of the source's refs. A tag's own line comes before its commit's."""
    lines = _git(folder, source, "ls-remote", "--", source.address, "HEAD", "heads/*", "tags/*")
    pairs = (line.partition("\t") for line in lines.splitlines())
    return {name.removesuffix("^{}"): commit for commit, _, name in pairs}


def _pinned(source: Source, refs: dict[str, str]) -> tuple[str, str]:
    """What to ask the source for, and the commit that it stands for."""
    if re.fullmatch(_COMMIT, source.ref):
        return source.ref.lower(), source.ref.lower()
    for name in (source.ref, f"refs/tags/{source.ref}", f"refs/heads/{source.ref}"):
        if name in refs:
            return name, refs[name]
    message = f"It has no tag or branch {source.ref}. A commit needs all 40 of its characters."
    raise CompoundError("GIT_ERROR", message)


def _behind(name: str, commit: str, refs: dict[str, str]) -> str | None:
    """The newest release after a pinned one. Any other fixed pin is held against HEAD."""
    if not (name.startswith("refs/tags/") or name == commit):
        return None
    if name == commit or not (pinned := re.fullmatch(_VERSION, name)):
        return head if (head := refs.get("HEAD")) != commit else None
    tags = (re.fullmatch(_VERSION, one) for one in refs if refs[one] != commit)
    alike = (tag for tag in tags if tag and tag[1] == pinned[1])
    newest = max([pinned, *alike], key=lambda tag: list(map(int, re.findall(r"\d+", tag[2]))))
    return None if newest is pinned else newest[0].removeprefix("refs/tags/")


def _copy(repository: Path, commit: str, source: Source, warnings: list[str]) -> Path:
    """The commit's files under `path`. Of a repository with records, only the Markdown."""
    rows = (
        row.partition("\t") for row in git.fields(git.run(repository, "ls-tree", "-rz", commit))
    )
    tree = {path: about.split() for about, _, path in rows}
    top = posixpath.join(source.path, "")
    has_code = any(path.startswith(f"{top}docs/solutions/") for path in tree)
    (copy := repository / "copy").mkdir()
    size = 0
    with Blobs(repository) as blobs:
        for path, (mode, _, blob) in tree.items():
            is_text = path.lower().endswith(SUFFIXES)
            if not path.startswith(top) or (has_code and not is_text):
                continue
            if mode == "120000":  # A link stands for a plain file of the same commit, or nothing.
                target = os.fsdecode(blobs.read(blob, limits.KIB) or b"")
                target = posixpath.normpath(posixpath.join(posixpath.dirname(path), target))
                mode, _, blob = tree.get(target, ("", "", ""))
            is_plain = mode.startswith("100") and _is_portable(path)
            data = blobs.read(blob, limits.RECORD_BYTES) if is_plain else None
            if data is not None:
                size += len(data) + limits.KIB
                disk.refuse_over(size, limits.PACK_BYTES, "The pack")
                (copy / path).parent.mkdir(parents=True, exist_ok=True)
                (copy / path).write_bytes(data)
            elif is_text:
                cause = "is too large" if is_plain else "links out, or has a name that is not safe"
                warnings.append(f"{path!r} of {source.label} is left out: it {cause}.")
    return copy


def _is_portable(path: str) -> bool:
    """Git does not check the names in a tree that it has only fetched."""
    parts = [part.rstrip(". ").lower() for part in path.split("/")]
    if os.name == "nt" and (set(path) & set('<>:"|?*\\') or PureWindowsPath(path).is_reserved()):
        return False
    return path.isprintable() and all(part not in ("", ".git") for part in parts)


def _changes(shelf: Shelf, entries: list[Entry]) -> list[SyncedPack]:
    """Against this checkout's last `sync`, so that a new pin shows what it brought."""
    now: dict[str, dict[str, str]] = {pack.name: {} for pack in shelf.packs}
    for entry in entries:
        now[shelf.pack_name(entry.path)][entry.id] = entry.digest
    then: dict[str, dict[str, str]] = {}
    if folder := shelf.state_folder():
        then = disk.read_state(file := Path(folder, "synced.json"), {})
        with suppress(OSError):
            disk.write_state(file, then | now)
    return [_change(name, then.get(name, {}), new) for name, new in now.items()]


def _change(name: str, old: dict[str, str], new: dict[str, str]) -> SyncedPack:
    return {
        "name": name,
        "lessons": len(new),
        "added": sorted(new.keys() - old.keys()),
        "changed": sorted(one for one in old.keys() & new.keys() if old[one] != new[one]),
        "removed": sorted(old.keys() - new.keys()),
    }
