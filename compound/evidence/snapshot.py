"""The state of a workspace's code, by content, so that committing does not change it."""

import hashlib
import os
from typing import NamedTuple

from compound import config, git, limits
from compound.evidence import tree
from compound.workspace import Workspace

# Promoting a lesson or changing a setting is not a change to the code.
_NOT_CODE = (".agents/skills/", ".claude/skills/", config.PROJECT_FILE)


class Version(NamedTuple):
    content: str
    written: int  # When a file that git does not vouch for was last written.


Snapshot = dict[str, Version]


def take(workspace: Workspace) -> Snapshot:
    root = workspace.root
    clean = git.clean_blobs(root) if git.is_usable(root) else {}
    snapshot = {}
    for path in tree.files(workspace):
        if path in clean:
            snapshot[path] = Version(clean[path], 0)
        elif (root / path).is_file() and workspace.resolve(path) == path:
            snapshot[path] = Version(_blob_id(workspace, path), os.stat(root / path).st_mtime_ns)
        elif (root / path / ".git").exists() and workspace.resolve(path):
            snapshot[path] = Version(digest(take(Workspace(root / path))), 0)
    return {path: version for path, version in snapshot.items() if not path.startswith(_NOT_CODE)}


def _blob_id(workspace: Workspace, path: str) -> str:
    """The id that git would give the file, with CRLF read as LF."""
    size = os.stat(workspace.root / path).st_size
    if size > limits.CITED_FILE_BYTES:
        return f"{size} bytes"
    data = (workspace.root / path).read_bytes()
    data = data if b"\0" in data else data.replace(b"\r\n", b"\n")
    return hashlib.sha1(b"blob %d\0%b" % (len(data), data), usedforsecurity=False).hexdigest()


def digest(before: Snapshot, after: Snapshot | None = None) -> str:
    """One digest of `before`, without the files that a run wrote on its way to `after`."""
    kept = (path for path in sorted(before) if after is None or after.get(path) == before[path])
    listing = "\0".join(f"{before[path].content} {path}" for path in kept)
    return hashlib.sha256(os.fsencode(listing)).hexdigest()
