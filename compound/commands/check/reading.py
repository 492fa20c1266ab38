"""One pass over the records. What depends on their text alone is remembered for the next."""

import time
from collections.abc import Container
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import compound
from compound.base.errors import CompoundError
from compound.base.text import short_hash
from compound.commands.check import content, wide
from compound.commands.check.cited import Citing
from compound.commands.check.finding import Finding
from compound.freshness.known import Memory
from compound.index import duplicates
from compound.project import git
from compound.project.workspace import Workspace
from compound.records import lessons, store
from compound.records.record import Record

References = tuple[str, str, dict[str, int]]  # A record's id and path, and the records it names.


@dataclass
class Reading:
    findings: list[Finding] = field(default_factory=list)
    references: list[References] = field(default_factory=list)
    in_force: list[Citing] = field(default_factory=list)  # A retired lesson may go stale in peace.
    twins: list[tuple[str, str]] = field(default_factory=list)  # Paths, the later first.
    checked: int = 0


def read(
    workspace: Workspace, memory: Memory, scope: Container[str] | None, warnings: list[str]
) -> Reading:
    """`scope` holds the paths whose faults are wanted, or is None for all."""
    today, build, reading = time.strftime("%Y-%m-%d"), _build(), Reading()
    stamps = sorted(
        f"{p} {s.st_size} {s.st_mtime_ns} {s.st_ctime_ns}" for p, s in store.scan(workspace, [])
    )
    wanted = [path for path in store.paths(workspace) if scope is None or path in scope]
    twins_key = ("twins", short_hash(build, today, *stamps, *wanted))
    twins = memory.get(*twins_key) if wanted else []
    failures: dict[str, CompoundError] = {}
    term_sets = {}
    for record in store.load_all(workspace, failures, warnings):
        warnings += lessons.excess(record)
        if scope is None or record.path in scope:
            reading.checked += 1
            reading.findings += _faults(workspace, memory, build, record)
        names = content.references(record, workspace.records)
        reading.references.append((record.id, record.path, names))
        if record.in_force(today):
            reading.in_force.append(Citing.of(record, memory, build))
            if twins is None:
                term_sets[record.path] = duplicates.terms_of(record)
    if not (reading.references or failures):
        warnings.append(_no_records(workspace))
    in_scope = set(wanted)
    if twins is None:
        # The branch's records come last, so that a repeat is reported in them.
        ordered = dict(sorted(term_sets.items(), key=lambda item: item[0] in in_scope))
        twins = [pair for pair in duplicates.pairs(ordered) if pair[0] in in_scope]
        memory.put(*twins_key, value=twins)
    for later, earlier in twins:
        reading.twins.append((later, earlier))
        message = f"This is very like {earlier}. Merge them, or retire one."
        reading.findings.append(
            Finding("DUPLICATE", later, 1, message, store.id_of(workspace, later))
        )
    reading.findings += [
        Finding("UNREADABLE", path, 1, error.message, store.id_of(workspace, path))
        for path, error in failures.items()
        if path in in_scope
    ]
    return reading


def _no_records(workspace: Workspace) -> str:
    folder = workspace.root / workspace.records
    if not workspace.settings.documents:
        return f"There are no records in {folder}."
    return (
        "The lessons under `documents` are searched, but not compared with the code. "
        f"Only records are, and there are no records in {folder}."
    )


def _faults(workspace: Workspace, memory: Memory, build: str, record: Record) -> list[Finding]:
    is_unmerged = False
    if "<<<<<<<" in record.text:
        with suppress(CompoundError):  # Without git, there is no merge.
            is_unmerged = record.path in git.unmerged(workspace.root)

    def find() -> list[Finding]:
        return [*content.faults(record, is_unmerged), *wide.patterns_of(record)]

    key = ("faults", build, record.id, record.path, record.digest, str(is_unmerged))
    return [Finding(*one[:5]) for one in memory.cached(*key, compute=find)]


def _build() -> str:
    """Changes with the installed code, so that an upgrade's rules reach every record."""
    files = sorted(Path(compound.__file__).parent.glob("**/*.py"))
    return short_hash(*(str(file.stat().st_mtime_ns) for file in files))
