"""A candidate that is approved over a record adds to it. Nothing that a person wrote goes."""

from typing import Any

from compound.records import schema1
from compound.records.keys import IN_DRAFT
from compound.records.record import Record
from compound.records.values import as_list


def merged(record: Record, lesson: dict[str, Any], chosen: set[str]) -> dict[str, Any]:
    """`chosen` are the fields that the user changed. Only those displace a title or a check."""
    result = dict(lesson)
    written = {role: record.part(role) for role in schema1.PROSE}
    if "text" in lesson:
        written["text"] = record.lead
    for role, text in written.items():
        if text and isinstance(addition := lesson.get(role, ""), str):
            result[role] = _joined(text, addition)
    for field, key in IN_DRAFT.items():
        if key.shape in ("words", "list") and field in lesson:
            commas = key.shape == "words"
            old = record.listed_paths if field == "files" else record.fields.get(key.name)
            result[field] = as_list(old, commas=commas) + as_list(lesson[field], commas=commas)
    if "title" not in chosen:
        result["title"] = record.title
    if record.fields.get("source") and "source" not in chosen:
        result.pop("source", None)
    command, outcome = record.verification
    if command and outcome and "verification" not in chosen:
        result["verification"] = {"command": command, "result": outcome}
    elif outcome and not command and isinstance(check := lesson.get("verification"), dict):
        result["verification"] = check | {"result": _joined(outcome, str(check.get("result", "")))}
    return result


def holds(text: str, part: str) -> bool:
    """Whether `text` has the words of `part`, however its lines are wrapped."""
    return " ".join(["", *part.split(), ""]) in " ".join(["", *text.split(), ""])


def _joined(old: str, new: str) -> str:
    if not new.strip() or holds(old, new):
        return old
    return new if holds(new, old) else f"{old}\n\n{new}"
