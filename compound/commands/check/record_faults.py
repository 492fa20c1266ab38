"""Faults that a record's own text shows."""

import hashlib
import posixpath
import re
from collections.abc import Container, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import compound
from compound.base import globs
from compound.base.errors import CompoundError, as_compound_error
from compound.base.masking import find_secrets
from compound.base.text import code_span, one_line, short_hash
from compound.commands.check.findings import Finding
from compound.freshness.anchors import anchors
from compound.freshness.history_cache import HistoryCache
from compound.freshness.names import Subject
from compound.index import duplicates
from compound.project import git
from compound.project.workspace import Workspace
from compound.read.index import today
from compound.records import keys, lessons, markdown, parts, store
from compound.records.keys import KINDS
from compound.records.record import SCHEMA, Record
from compound.records.validity import Validity
from compound.records.values import NOT_A_DATE, as_flag, as_list, starts_after_it_ends
from compound.shell import patterns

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
    for pattern, fault in _wide_patterns(record):
        message = f"{code_span(one_line(pattern, 80))} {fault}"
        yield at("WIDE_PATTERN", record.line_of(pattern), message)


def _schema2_faults(record: Record) -> Iterator[tuple[str, str]]:
    """(key, cause) for each rule of the record format that the record breaks."""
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
            yield "", f"A solution needs text under `## {parts.OWN[role]}`."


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


def _references(record: Record, records_folder: str) -> dict[str, int]:
    """The other records that this one names, by id or path, with the line of each."""
    names = {record.superseded_by: "superseded_by"} if record.superseded_by else {}
    for name in as_list(record.fields.get("related")):
        # Other tools also put prose, tickets and source files here.
        if record.schema or name.startswith(f"{records_folder}/"):
            names[name] = name
    prose = "\n".join(line for line, fenced in markdown.lines(record.body) if not fenced)
    prose = re.sub(r"`[^`\n]+`", "", prose)  # A link in a code span is an example.
    for link in re.findall(r"\]\(([^\s():#]{1,500}\.md)[#)]", prose):
        target = posixpath.normpath(posixpath.join(posixpath.dirname(record.path), unquote(link)))
        target = unquote(link) if link.startswith(f"{records_folder}/") else target
        if target.startswith(f"{records_folder}/"):
            names[target] = link
    return {name: record.line_of(written) for name, written in names.items()}


_LOOKING_AROUND = """
    ls -la; cd src; pwd; cat README.md; head README.md; tail README.md; sed -n 1,9p README.md
    grep -rn word .; rg word; find . -name word; echo word; wc -l README.md; mkdir -p out
    git status; git diff; git log; git show; git add README.md; git branch
"""
# These do many unrelated jobs, so the program alone says little.
_OF_MANY_USES = "python node npm pnpm yarn bun uv go cargo dotnet make docker gh bash sh"
_EVERYDAY = _LOOKING_AROUND + "\n".join(f"{name} --version" for name in _OF_MANY_USES.split())
_ANY_FILES = ("README.md", "src/main.c", "web/pages/home.css")


def _wide_patterns(record: Record) -> Iterator[tuple[str, str]]:
    everyday = patterns.run_by(_EVERYDAY) if record.commands else []
    for pattern in record.commands:
        if example := next((one for one in everyday if patterns.matches(pattern, [one])), None):
            advice = "Add the subcommand or flag that the lesson is about"
            yield pattern, f"matches everyday commands, such as `{' '.join(example)}`. {advice}."
    covering = [globs.matching(record.paths, path) for path in _ANY_FILES]
    if all(covering):
        yield covering[0] or "", "covers every file. Name a folder, or use `core`."


References = tuple[str, str, dict[str, int]]  # A record's id and path, and the records it names.


@dataclass
class Reading:
    findings: list[Finding] = field(default_factory=list)
    references: list[References] = field(default_factory=list)
    in_force: list[Subject] = field(default_factory=list)  # A retired one may go stale in peace.
    twins: list[tuple[str, str]] = field(default_factory=list)  # Paths, the later first.
    guarded: dict[str, Record] = field(default_factory=dict)  # Those in force that have guards.
    checked: int = 0


def read(
    workspace: Workspace, cache: HistoryCache, scope: Container[str] | None, warnings: list[str]
) -> Reading:
    """`scope` holds the paths whose faults are wanted, or is None for all."""
    day, build, reading = today(), _build(workspace), Reading()
    if not (paths := sorted(path for path, _ in store.scan(workspace, warnings))):
        warnings.append(_no_records(workspace))
    wanted = {path for path in paths if scope is None or path in scope}
    for path in paths:
        try:
            facts = _facts(workspace, cache, build, path, path in wanted)
        except (CompoundError, OSError) as error:
            if path in wanted:
                message, record_id = as_compound_error(error).message, store.id_of(workspace, path)
                reading.findings.append(Finding("UNREADABLE", path, 1, message, record_id))
            continue
        subject = Subject.from_json(facts["subject"])
        warnings += facts["excess"]
        if path in wanted:
            reading.checked += 1
            reading.findings += (Finding(*one[:5]) for one in facts["faults"])
        reading.references.append((subject.id, path, facts["references"]))
        if Validity(*facts["validity"]).in_force(day):
            reading.in_force.append(subject)
            if facts["has_guards"]:
                reading.guarded[path] = store.load(workspace, path)
    # The branch's records come last, so that a repeat is reported in them.
    ordered = sorted(reading.in_force, key=lambda one: one.path in wanted)
    if wanted:
        key = ("twins", build, *(one.path + one.digest for one in ordered))
        twins = cache.cached(*key, compute=lambda: _twins(workspace, ordered))
        reading.twins = [(later, earlier) for later, earlier in twins if later in wanted]
    for later, earlier in reading.twins:
        message = f"This is very like {earlier}. Merge them, or retire one."
        reading.findings.append(
            Finding("DUPLICATE", later, 1, message, store.id_of(workspace, later))
        )
    return reading


def _facts(
    workspace: Workspace, cache: HistoryCache, build: str, path: str, with_faults: bool
) -> dict[str, Any]:
    """All that is needed of a record, so that one which has not changed is not parsed again."""
    data, is_unmerged = store.read(workspace, path), False
    if b"<<<<<<<" in data:
        with suppress(CompoundError):  # Without git, there is no merge.
            is_unmerged = path in git.unmerged(workspace.root)
    key = ("facts", build, path, hashlib.sha256(data).hexdigest(), str(is_unmerged))
    facts: dict[str, Any] = cache.get(*key)
    if not facts or (with_faults and facts["faults"] is None):
        record = store.parse(workspace, path, data)
        facts = {
            "subject": Subject.of(record),
            "validity": record.validity,
            "has_guards": bool(record.fields.get("guards")),
            "references": _references(record, workspace.records),
            "excess": lessons.excess(record),
            "faults": list(faults(record, is_unmerged)) if with_faults else None,
        }
        cache.put(*key, value=facts)
    return facts


def _twins(workspace: Workspace, subjects: list[Subject]) -> list[tuple[str, str]]:
    records = (store.load(workspace, subject.path) for subject in subjects)
    return list(duplicates.pairs({one.path: duplicates.terms_of(one) for one in records}))


def _no_records(workspace: Workspace) -> str:
    folder = workspace.root / workspace.records
    if not workspace.settings.documents:
        return f"There are no records in {folder}."
    return (
        "The lessons under `documents` are searched, but not compared with the code. "
        f"Only records are, and there are no records in {folder}."
    )


def _build(workspace: Workspace) -> str:
    """Changes with the installed code and the settings, so that new rules reach every record."""
    files = sorted(Path(compound.__file__).parent.glob("**/*.py"))
    times = (str(file.stat().st_mtime_ns) for file in files)
    return short_hash(workspace.records, str(workspace.settings.documents), *times)
