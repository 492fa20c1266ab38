"""A name that left the code may have gone into a submodule, as when a library is split off."""

from compound.freshness.history.past import Past, Paths
from compound.freshness.known import Gone
from compound.project import git
from compound.project.git_log import Commit
from compound.project.workspace import is_git_root

ABSENT = "names may be in a submodule that is not checked out (`git submodule update --init`)"


def taking(past: Past, gone: Gone, removal: Commit | None) -> str | None:
    """A submodule that changed as the name went, and that has it or cannot be seen."""
    changed = [edit.path for edit in removal.edits] if removal else sorted(past.dirty)
    for folder in filter(past.is_submodule, changed):
        if not is_git_root(past.root / folder) or _has(past, folder, gone):
            return folder
    return None


def _has(past: Past, folder: str, gone: Gone) -> bool:
    root = past.root / folder
    if gone.is_path:
        return bool(Paths(f"{folder}/{path}" for path in git.files(root)).matching([gone.name]))
    return bool(git.run(root, "grep", "-IlwF", "-e", gone.name, ok=(0, 1)))
