"""Lessons that a project keeps outside its records folder, and that `documents` does not name."""

import os
import re
from contextlib import suppress

from compound.project.workspace import Workspace
from compound.records import documents

# Only these are looked in, so that a recall with no hit stays quick in any repository.
_NEAR_THE_TOP = ("", "docs", "doc", "tasks", "notes", ".claude", ".github", ".agents", ".cursor")
_FOLDERS = """.claude/memory .serena/memories .cursor/rules docs/architecture/decisions
    doc/architecture/decisions docs/architecture/adr docs/solutions"""
_NAME = (
    r"(?i)\.?(?:\w+[-_])?(?:lessons(?:[-_]learned)?|learnings|troubleshooting|gotchas|pitfalls"
    r"|napkin|known[-_]issues|post-?mortems?|adrs?|decisions|踩坑记录|经验教训|常见问题)"
    r"(?:\.[a-z]{2}(?:-[a-z]+)?)?(?:\.md[xc]?)?"
)


def unread(workspace: Workspace) -> list[str]:
    """Files and folders, as `documents` takes them. Git-ignored ones are left out."""
    found = [path for path in _FOLDERS.split() if os.path.isdir(workspace.root / path)]
    for folder in _NEAR_THE_TOP:
        with suppress(OSError):
            names = sorted(os.listdir(workspace.root / folder))
            found += [f"{folder}/{name}".lstrip("/") for name in names if re.fullmatch(_NAME, name)]
    outside = [path for path in found if not f"{path}/".startswith(f"{workspace.records}/")]
    outside = [path for path in outside if not workspace.records.startswith(f"{path}/")]
    if not outside:
        return []
    named = dict(documents.scan(workspace, []))
    held = documents.files(workspace, outside, [])
    return [
        path
        for path in outside
        if (files := [file for file in held if f"{file}/".startswith(f"{path}/")])
        and named.keys().isdisjoint(files)
    ]


def advice(paths: list[str]) -> str:
    return (
        f"Lessons in {', '.join(paths)} are not searched. "
        "`compound setup HOST` names them under `documents` in .compound.toml."
    )
