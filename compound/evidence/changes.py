"""What a stale anchor's lines were, and what they are now."""

from typing import Any

from compound.errors import CompoundError
from compound.evidence import anchors
from compound.evidence.fingerprint import CitedFile
from compound.evidence.freshness import FileState
from compound.workspace import Workspace

_SHOWN_LINES = 12


def describe(workspace: Workspace, state: FileState) -> list[dict[str, Any]]:
    """`was` is null for lines that the fix had deleted, and `now` where nothing can be shown."""
    try:
        is_shown = state.broken and not workspace.private([state.path])
        source = CitedFile(workspace, state.path).source if is_shown else None
    except (OSError, CompoundError):
        source = None
    described = []
    for anchor in state.broken:
        lines = (source and source.resembling(anchor)) or anchors.pinned_lines(anchor)
        described.append(
            {
                "lines": anchors.show_lines(lines),
                "was": None if anchor.removed else anchor.text,
                "now": source.excerpt(lines, _SHOWN_LINES) if source else None,
            }
        )
    return described
