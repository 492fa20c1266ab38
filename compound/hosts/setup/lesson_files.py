"""Naming the project's other lesson files under `documents`, and taking them out again.

A comment in the settings says what was added and for which host, so that a removal takes out only
that, and an entry that a person has deleted is not added again.
"""

import json
import re
from contextlib import suppress
from typing import Any

import tomlkit

from compound.base.errors import CompoundError
from compound.base.text import counted
from compound.hosts.setup.plan import Plan, unreadable
from compound.hosts.table import HOSTS
from compound.project import config
from compound.project.workspace import Workspace
from compound.records import documents, lookup

_NOTE = "# `compound setup {}` added to `documents`: "
_NOTES = r"(?m)^# `compound setup (\w+)` added to `documents`: (\[.*\])\n"


def plan_documents(plan: Plan, workspace: Workspace, host: str) -> None:
    path = workspace.path(config.PROJECT_FILE)
    text = plan.read_text(path)
    try:
        added = {
            name: list(map(str, json.loads(paths))) for name, paths in re.findall(_NOTES, text)
        }
    except ValueError:
        raise unreadable(
            path, "a comment that setup wrote is damaged, and can be deleted"
        ) from None
    others = [entry for name, entries in added.items() if name != host for entry in entries]
    own, settings = added.pop(host, []), re.sub(_NOTES, "", text)
    if plan.removing:
        settings = _changed(settings, [], [entry for entry in own if entry not in others])
    else:
        found = [entry for entry in documents.unread(workspace) if entry not in own + others]
        wanted = [e for e in dict.fromkeys(others + found) if not _loads(plan, workspace, host, e)]
        new = [entry for entry in found if entry in wanted]
        settings = _changed(settings, new, [])
        if entries := list(dict.fromkeys(own + wanted)):
            added[host] = entries
        if new:
            plan.next_steps.append(_now_searched(workspace, new))
    notes = (
        _NOTE.format(name) + json.dumps(added[name], ensure_ascii=False) for name in sorted(added)
    )
    edited = "".join(f"{note}\n" for note in notes) + settings
    if edited != text:
        plan.write_text(path, edited, emptied=not edited)


def _now_searched(workspace: Workspace, entries: list[str]) -> str:
    lessons = counted(len(lookup.titles(workspace, entries)), "lesson")
    return (
        f"Now searched too: {lessons} in {', '.join(entries)}. "
        'Try `compound recall "A PROBLEM THAT YOU HAD"`.'
    )


def _loads(plan: Plan, workspace: Workspace, host: str, entry: str) -> bool:
    """Whether the host puts it in every conversation by itself."""
    if entry in HOSTS[host].manner.loads:
        return True
    for name in HOSTS[host].manner.imports_from:
        with suppress(CompoundError, OSError):
            if re.search(
                rf"(?<!\S)@(?:\./)?{re.escape(entry)}(?![\w/])",
                plan.read_text(workspace.path(name)),
            ):
                return True
    return False


def _changed(text: str, new: list[str], gone: list[str]) -> str:
    if not (new or gone):
        return text
    document: Any = tomlkit.parse(text)
    key = next((key for key in document if key.lower() == "documents"), None)
    if key is None:
        return tomlkit.dumps({"documents": new}) + text if new else text
    if isinstance(document[key], str):
        document[key] = [str(document[key])]
    document[key].extend(new)
    for entry in set(gone).intersection(document[key]):
        document[key].remove(entry)
    has_comment = "#" in document[key].as_string() + document[key].trivia.comment
    if not (document[key] or has_comment):
        del document[key]
    return tomlkit.dumps(document)
