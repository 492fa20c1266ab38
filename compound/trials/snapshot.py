"""The state of a workspace's code, by content, so that committing does not change it."""

import hashlib
import os
from collections.abc import Collection
from typing import NamedTuple

from compound.project import config, git
from compound.project.files import code_files
from compound.project.workspace import Workspace, is_git_root

# Promoting a lesson or changing a setting is not a change to the code.
_NOT_CODE = (".agents/skills/", ".claude/skills/", config.PROJECT_FILE)


class Version(NamedTuple):
    content: str
    written: int  # When a file that git does not vouch for was last written.


Snapshot = dict[str, Version]


def take(workspace: Workspace) -> Snapshot:
    root, has_git = workspace.root, git.is_usable(workspace.root)
    clean = git.clean_blobs(root) if has_git else {}
    snapshot, unknown = {}, []
    for path in code_files(workspace):
        if path in clean:
            snapshot[path] = Version(clean[path], 0)
        elif (root / path).is_file() and workspace.resolve(path) == path:
            unknown.append(path)
        elif is_git_root(root / path) and workspace.resolve(path):
            snapshot[path] = Version(digest(take(Workspace(root / path))), 0)
    ids = git.blob_ids(root, unknown) if has_git else {}
    for path in unknown:
        with (root / path).open("rb") as file:
            content = ids.get(path) or hashlib.file_digest(file, "sha256").hexdigest()
            snapshot[path] = Version(content, os.fstat(file.fileno()).st_mtime_ns)
    return {path: version for path, version in snapshot.items() if not path.startswith(_NOT_CODE)}


def digest(snapshot: Snapshot, without: Collection[str] = ()) -> str:
    kept = (path for path in sorted(snapshot) if path not in without)
    listing = "\0".join(f"{snapshot[path].content} {path}" for path in kept)
    return hashlib.sha256(os.fsencode(listing)).hexdigest()
