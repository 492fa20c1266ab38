"""Schema 1 to schema 2, keeping whatever a person changed in either copy of the text."""

import re
from collections import Counter, defaultdict
from itertools import pairwise
from typing import Any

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
    """The body's lines by field or added heading, without the wording that every record has.

    The old writer did not escape headings, so one that a field's stored text holds is that field's.
    """
    blocks = schema1.body_blocks(stored)
    fixed = without_formatting("".join(text for field, text in blocks if not field))
    openers = {
        text: field or _NOTES
        for (own, text), (field, _) in pairwise(blocks)
        if not own and text.startswith("## ")
    }
    unseen = Counter((field, _bare(line)) for field, text in blocks for line in text.split("\n"))
    found: dict[str, list[str]] = defaultdict(list)
    owner = "title"
    for line, fenced in markdown.lines(body):
        if unseen[owner, _bare(line)]:
            unseen[owner, _bare(line)] -= 1
        elif line.rstrip() in openers or (line.startswith("## ") and not fenced):
            owner, line = openers.pop(line.rstrip(), line[3:].strip()), ""
        elif owner == "command" and line.startswith(_LABELS["result"]):
            owner = "result"
        elif owner == "title" and line.strip() and not line.startswith(_LABELS["title"]):
            owner = _NOTES
        if not (owner == _NOTES and len(line) > 5 and without_formatting(line) in fixed):
            found[owner].append(line)
    return found


def _bare(line: str) -> str:
    """A formatter may have given an underlined heading its `#`."""
    return without_formatting(line.lstrip("#"))
