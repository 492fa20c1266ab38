"""Faults that a record's own text shows."""

import posixpath
import re
from collections.abc import Iterator
from itertools import islice

from compound.base.masking import find_secrets
from compound.commands.check.finding import Finding
from compound.freshness.anchors import anchors
from compound.records import headings, keys, markdown, store
from compound.records.keys import KINDS
from compound.records.record import SCHEMA, Record
from compound.records.values import NOT_A_DATE, as_flag, as_list, starts_after_it_ends

_MOST_SECRETS = 20
_ALLOWED = "compound:allow-secret"


def secrets(text: str) -> Iterator[tuple[int, str]]:
    """The line and kind of each credential that is not marked as harmless."""
    watched = "\n".join("" if _ALLOWED in line else line for line in text.split("\n"))
    for secret in islice(find_secrets(watched), _MOST_SECRETS):
        yield watched.count("\n", 0, secret.start) + 1, secret.kind


def faults(record: Record, is_unmerged: bool = False) -> Iterator[Finding]:
    def at(code: str, line: int, message: str) -> Finding:
        return Finding(code, record.path, line, message, record.id)

    # Markers in a code block are an example, unless git holds the file as unmerged.
    if line := record.conflict_line or (record.line_of("<<<<<<<") if is_unmerged else None):
        # Whatever else is wrong probably follows from this.
        yield at("CONFLICT_MARKERS", line, "A merge conflict is unresolved. Keep one side.")
    else:
        yield from (at(*problem) for problem in record.problems)
        if record.schema == SCHEMA:
            for key, cause in _schema2_faults(record):
                yield at("INVALID_RECORD", record.line_of(f"\n{key}") + 1 if key else 1, cause)
    for line, kind in secrets(record.text):
        way_out = f"Remove and revoke it; if it is harmless, write {_ALLOWED} on its line"
        yield at("SECRET", line, f"This looks like a credential ({kind}). {way_out}.")
    if not record.consistent:
        yield at(
            "MODIFIED_BODY", 1, "The body differs from its JSON. `compound migrate` merges them."
        )
    if record.schema > SCHEMA:
        yield at("UNCHECKED", 1, f"Schema {record.schema} is newer than this compound. Upgrade it.")


def _schema2_faults(record: Record) -> Iterator[tuple[str, str]]:
    """(key, cause) for each rule of docs/record-format.md that the record breaks."""
    fields = record.fields
    if not record.parsed:
        return
    if not (isinstance(fields.get("title"), str) and record.field("title")):
        yield "", "The record needs a `title` that is text."
    if record.field("kind").lower() not in ("", *KINDS):
        yield "kind", f"`kind` must be one of {', '.join(KINDS)}."
    for key in keys.names_of("words", "list"):
        if isinstance(fields.get(key), dict):
            yield key, f"`{key}` must be a list."
    for key in keys.names_of("date"):
        if record.field(key) and not record.day(key):
            yield key, f"`{key}` {NOT_A_DATE}"
    if starts_after_it_ends(record.day("valid_from"), record.day("valid_until")):
        yield "valid_from", "`valid_from` is later than `valid_until`."
    for key in keys.names_of("flag"):
        if record.field(key) and as_flag(fields[key]) is None:
            yield key, f"`{key}` must be true or false."
    yield from (("files", cause) for cause in _citation_faults(record))
    if record.kind != "solution":
        if not record.body.strip():
            yield "", "The record has no text below its front matter."
        return
    for role in ("problem", "resolution"):
        if not record.part(role):
            yield "", f"A solution needs text under `## {headings.OWN[role]}`."


def _citation_faults(record: Record) -> Iterator[str]:
    entries = record.fields.get("files")
    if isinstance(entries, list) and len(entries) > len(record.citations):
        yield "Each entry under `files` needs a `path`."
    for cited in record.citations:
        if re.match(r"/|[A-Za-z]:|\.\.(/|$)|(.*/)?\.git(/|$)", cited.path):
            yield f"{cited.path} is outside the workspace or in .git. Cite a relative path."
        if cited.sha256 and not re.fullmatch("[0-9a-f]{64}", cited.sha256):
            command = f"compound pin {store.as_argument(record.id)} --accept"
            yield f"The sha256 of {cited.path} is damaged. Run `{command}`."
        if not all(anchors.is_valid(one) or anchors.is_newer(one) for one in cited.anchors):
            yield f"An anchor's `match` in {cited.path} is damaged. Restore it from git."


def references(record: Record, records_folder: str) -> dict[str, int]:
    """The other records that this one names, by id or path, with the line of each."""
    names = {record.superseded_by: "superseded_by"} if record.superseded_by else {}
    for name in as_list(record.fields.get("related")):
        # Other tools also put prose, tickets and source files here.
        if record.schema or name.startswith(f"{records_folder}/"):
            names[name] = name
    prose = "\n".join(line for line, fenced in markdown.lines(record.body) if not fenced)
    for link in re.findall(r"\]\(([^\s():#]{1,500}\.md)[#)]", prose):
        from urllib.parse import unquote

        target = posixpath.normpath(posixpath.join(posixpath.dirname(record.path), unquote(link)))
        target = unquote(link) if link.startswith(f"{records_folder}/") else target
        if target.startswith(f"{records_folder}/"):
            names[target] = link
    return {name: record.line_of(written) for name, written in names.items()}
