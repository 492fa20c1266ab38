"""Schema 1 to schema 2, keeping whatever a person changed in either copy of the text."""

import re
from bisect import bisect
from collections import defaultdict
from typing import Any

from compound.base import diffing
from compound.records import edit, markdown, parts, prose_edit, schema1, yaml_edit
from compound.records.markdown import without_formatting
from compound.records.record import SCHEMA, Record

_KNOWN = {"schemaVersion", "id", "title", "tags", "verification", "files", *schema1.PROSE}
_LABELS = {"title": "# ", "command": "Command: ", "result": "Result: "}
_NOTES = "Notes"


def for_editing(record: Record, warnings: list[str]) -> Record:
    """Schema 1 has no room for new keys, so an edit converts it first."""
    if record.schema1:
        warnings.append(f"{record.path} was converted from schema 1 to schema 2.")
    return upgraded(record)


def upgraded(record: Record) -> Record:
    """`record` as schema 2. Any other record comes back as it is."""
    stored = record.schema1
    if not stored:
        return record
    texts = {
        field: text.removeprefix(_LABELS.get(field, "")).replace("\r\n", "\n")
        for field, text in schema1.body_blocks(stored)
        if field
    }
    added = "" if record.consistent else _merge_body(stored, record.body, texts)
    sections = {field: markdown.escape(texts[field]) for field in schema1.PROSE}
    sections["verification"] = prose_edit.verification_text(texts["command"], texts["result"])
    extra = {key: value for key, value in stored.items() if key not in _KNOWN}
    fields = {
        "schema": SCHEMA,
        "title": texts["title"],
        "tags": stored["tags"],
        "created": extra.pop("createdAt"),
        "updated": extra.pop("updatedAt", None),
        "files": stored["files"],
    }
    extra |= {key: value for key, value in record.front[0].items() if key != "dsh_compound"}
    body = prose_edit.new_body(None, sections) + added
    comments = re.findall(r"(?m)^#.*\n", record.text[record.span.start : record.span.end])
    text = yaml_edit.record_text(fields | extra, body).removeprefix("---\n")
    return edit.with_text(record, "".join(["---\n", *comments, text]))


def _merge_body(stored: dict[str, Any], body: str, texts: dict[str, str]) -> str:
    """Take edits to the body into `texts`, and return the sections that have no field."""
    found = _split_body(stored, body)
    replaced = []
    if "\n\n" not in texts["command"]:  # A paragraph added below the command is prose.
        command, _, prose = "\n".join(found["command"]).strip().partition("\n\n")
        found["command"] = [command]
        found[_NOTES] += ["", prose]
    for field, original in texts.items():
        edited = "\n".join(found.pop(field, [])).strip().removeprefix(_LABELS.get(field, ""))
        if edited and without_formatting(edited) != without_formatting(original):
            texts[field] = edited
            if without_formatting(original) not in without_formatting(edited):
                label = parts.OWN.get(field, field.capitalize())
                replaced.append(f"### {label}\n\n{markdown.escape(original)}")
    if replaced:
        found["Wording before the body was edited"] += ["\n\n".join(replaced)]
    sections = {heading: "\n".join(lines).strip() for heading, lines in found.items()}
    if not sections.get(_NOTES):
        sections.pop(_NOTES, None)
    return "".join(
        f"\n## {heading}\n\n{text}".rstrip() + "\n" for heading, text in sections.items()
    )


def _split_body(stored: dict[str, Any], body: str) -> dict[str, list[str]]:
    """The body's lines by field or added heading.

    Headings cannot be trusted, as the old writer did not escape them. So the body is aligned with
    the one that the JSON stands for, and each line goes to the owner of the line it matches.
    """
    blocks = schema1.body_blocks(stored)
    expected = [
        (field, line) for field, text in blocks for line in text.split("\n") if line.strip()
    ]
    lines = list(markdown.lines(body))
    filled = [number for number, (line, _) in enumerate(lines) if line.strip()]
    stored_lines = [without_formatting(line) for _, line in expected]
    hunks = diffing.hunks(stored_lines, [without_formatting(lines[n][0]) for n in filled])
    gone = {place for before, _ in hunks for place in before}
    come = {place for _, after in hunks for place in after}
    kept = (place for place in range(len(expected)) if place not in gone)
    matched = dict(zip((n for at, n in enumerate(filled) if at not in come), kept, strict=True))
    owners = [(number, expected[place][0]) for number, place in sorted(matched.items())]
    fixed = without_formatting("".join(text for field, text in blocks if not field))
    found: dict[str, list[str]] = defaultdict(list)
    owner = "title"
    for number, (line, fenced) in enumerate(lines):
        if number in matched:
            owner, model = expected[matched[number]]
            if not owner:
                following = expected[matched[number] + 1][0] if model.startswith("##") else ""
                owner = following or _NOTES
                continue
        elif line.startswith("## ") and not fenced and not _is_within(owner, number, owners):
            owner = line[3:].strip()
            found[owner].append("")
            continue
        elif owner == "command" and line.startswith(_LABELS["result"]):
            owner = "result"
        elif owner == "title" and line.strip() and not line.startswith(_LABELS["title"]):
            owner = _NOTES
        is_rewrapped = owner == _NOTES and len(line) > 5 and without_formatting(line) in fixed
        if not is_rewrapped:
            found[owner].append(line)
    return found


def _is_within(field: str, number: int, owners: list[tuple[int, str]]) -> bool:
    """Whether the next line that is still as stored belongs to `field` too."""
    following = bisect(owners, (number, ""))
    return following < len(owners) and owners[following][1] == field
