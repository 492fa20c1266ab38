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
from compound.base.masking import mask
from compound.base.text import counted, one_line
from compound.hosts.setup.plan import Plan, unreadable
from compound.hosts.table import HOSTS
from compound.project import config
from compound.project.workspace import Workspace
from compound.records import documents, lookup

_LINES, _TITLES, _TITLE = 20, 3, 60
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
            path, "the comment in which setup lists its `documents` is damaged. Delete that line"
        ) from None
    others = [entry for name, entries in added.items() if name != host for entry in entries]
    own, settings = added.pop(host, []), re.sub(_NOTES, "", text)
    if plan.removing:
        settings = _changed(settings, [], [entry for entry in own if entry not in others])
    else:
        sure, doubtful = documents.unread_anywhere(workspace)
        found = [entry for entry in sure if entry not in own + others]
        wanted = [e for e in dict.fromkeys(others + found) if not _loads(plan, workspace, host, e)]
        new = [entry for entry in found if entry in wanted]
        settings = _changed(settings, new, [])
        if entries := list(dict.fromkeys(own + wanted)):
            added[host] = entries
        offered = [entry for entry in doubtful if not _loads(plan, workspace, host, entry)]
        steps = (_now_searched(workspace, new), _offer(workspace, offered))
        plan.next_steps += [step for step in steps if step and step not in plan.next_steps]
    notes = (
        _NOTE.format(name) + json.dumps(added[name], ensure_ascii=False) for name in sorted(added)
    )
    edited = "".join(f"{note}\n" for note in notes) + settings
    if edited != text:
        plan.write_text(path, edited, emptied=not edited)


def _now_searched(workspace: Workspace, entries: list[str]) -> str:
    if not (titles := lookup.titles(workspace, entries)):
        return ""
    lessons = counted(sum(map(len, titles.values())), "lesson")
    return (
        f"Now searched too: {lessons} in {', '.join(entries)}. "
        f'Try `compound recall "A PROBLEM THAT YOU HAD"`.\n{_seen(entries, titles)}\n'
        f"If a file is cut wrongly, say what one lesson is in {config.PROJECT_FILE}, "
        'as in `documents = ["FAQ.md by ###"]`.'
    )


def _offer(workspace: Workspace, entries: list[str]) -> str:
    if not (titles := lookup.titles(workspace, entries)):
        return ""
    return (
        "These may hold lessons too, and are not searched. Add the ones that do to `documents` in "
        f"{config.PROJECT_FILE}.\n{_seen(entries, titles)}"
    )


def _seen(entries: list[str], titles: dict[str, list[str]]) -> str:
    """A line for each file of many lessons, and one for the other files of each folder."""
    groups: dict[str, list[str]] = {}
    for path, held in titles.items():
        entry = next((one for one in entries if path.startswith(f"{one}/")), path)
        groups.setdefault(path if len(held) > 1 else entry, []).extend(held)
    lines = []
    for place, held in list(groups.items())[:_LINES]:
        first = "; ".join(one_line(mask(title), _TITLE) for title in held[:_TITLES])
        lines.append(f"- {place}, {counted(len(held), 'lesson')}: {first}")
    if len(groups) > _LINES:
        lines.append(f"- and {len(groups) - _LINES} more places")
    return "\n".join(lines)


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
