"""Writing the note that `quiet.py` reads."""

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from compound.base import disk
from compound.base.errors import CompoundError
from compound.hook import cue_file, quiet, state
from compound.hook.triggers import Event
from compound.project import config, projects
from compound.project.workspace import Workspace


def leave(event: Event, payload: dict[str, Any], folder: str | None) -> None:
    """After silence before a command. A note that cannot be left costs only time."""
    if event.command != quiet.command_in(payload) or event.cwd != payload.get("cwd"):
        return  # The host words it in its own way.
    if quiet.noted_cues(payload, folder) is not None:
        return
    start = Path(os.path.abspath(folder or event.cwd))
    with suppress(CompoundError, OSError, ValueError):
        workspace = Workspace.open(folder, start)
        # A trial's check matters though it fits no cue.
        if workspace.settings.checks or not (place := state.writable(workspace)):
            return
        sources = (*workspace.found_by(start), config.user_file(), projects.personal_folder())
        paths = list(map(str, sources))
        for searched in _searched(workspace):
            paths += cue_file.watched(place, searched)
        # The stamp comes first and all is read after it, so that a later edit undoes the note.
        made_from = quiet.stamp(paths)
        cues = _cues(place, Workspace.open(folder, start))
        if made_from is None or cues is None:
            return
        made_for = quiet.situation(payload, folder)
        note = Path(quiet.note_file(str(place), made_for))
        disk.write_atomic(note, json.dumps([made_for, paths, made_from, cues]).encode())
        state.remove_old(note.parent)


def _cues(place: Path, workspace: Workspace) -> list[str] | None:
    cues = []
    for searched in _searched(workspace):
        if (kept := cue_file.read(place, searched, "command")) is None:
            return None
        cues += kept
    return cues


def _searched(workspace: Workspace) -> list[Workspace]:
    user, warnings = config.load_user()
    return list(projects.searched(workspace, user, warnings, registered=False).values())
