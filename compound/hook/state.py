"""Where the hook keeps what it remembers, and the count of each conversation's turns."""

import os
import time
from contextlib import suppress
from pathlib import Path

from compound.project import config
from compound.project.projects import personal_folder
from compound.project.workspace import Workspace

KEPT_SECONDS = 30 * 24 * 3600


def has_lessons(workspace: Workspace, user: config.UserSettings) -> bool:
    has_others = bool(user.hook.all_projects and user.projects) or personal_folder().is_dir()
    return has_others or _has_own(workspace)


def _has_own(workspace: Workspace) -> bool:
    if workspace.settings.documents:
        return True
    if not (workspace.root / workspace.records).is_dir():
        return False
    from compound.records import store

    return any(store.scan(workspace, []))


def folder(workspace: Workspace, user: config.UserSettings) -> Path | None:
    """The workspace's state folder, or a fallback for one that has no records or is read-only."""
    own = workspace.state_folder(create=False)
    if own is None and _has_own(workspace):
        own = workspace.state_folder()
    if own and os.access(own, os.W_OK):
        return own
    return spare(workspace) if has_lessons(workspace, user) else None


def spare(workspace: Workspace) -> Path | None:
    with suppress(OSError):
        (place := fallback_folder(workspace)).mkdir(parents=True, exist_ok=True)
        return place if os.access(place, os.W_OK) else None
    return None


def writable(workspace: Workspace) -> Path | None:
    """The folder in which the workspace's index can be kept, if there is one."""
    own = workspace.state_folder(create=False)
    return own if own and os.access(own, os.W_OK) else None


def fallback_folder(workspace: Workspace) -> Path:
    return config.user_folder() / "state" / file_name(str(workspace.root))


def log_folders(workspace: Workspace) -> list[Path]:
    """Wherever the hook may have written for this workspace."""
    places = (workspace.state_folder(create=False), fallback_folder(workspace))
    return [place for place in places if place and place.is_dir()]


def begin_turn(place: Path | None, conversation: str) -> None:
    """A turn is one appended byte, which needs neither a lock nor the time to load SQLite."""
    if place is None:
        return
    file = place / "turns" / file_name(conversation)
    with suppress(OSError):
        if not file.exists():
            file.parent.mkdir(exist_ok=True)
            remove_old(file.parent)
        with file.open("ab") as turns:
            turns.write(b".")


def turn(place: Path | None, conversation: str) -> int:
    with suppress(OSError):
        return (place / "turns" / file_name(conversation)).stat().st_size if place else 0
    return 0


def remove_old(place: Path) -> None:
    for entry in list(os.scandir(place)):
        with suppress(OSError):
            if entry.stat().st_mtime < time.time() - KEPT_SECONDS:
                os.unlink(entry)


def file_name(text: str) -> str:
    """The text modulo a 64-bit prime. Loading hashlib would cost half a Python start."""
    return f"{int.from_bytes(text.encode(errors='replace')) % 0xF2A74DE452E6B50B:016x}"
