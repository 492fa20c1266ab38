"""Findings from guards: those that are not proven, the mistakes they find, and their weakening."""

import tomllib
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from typing import Any

from compound.base.errors import CompoundError
from compound.commands.check.code_changes import Branch
from compound.commands.check.findings import Finding, quoted_fix
from compound.guards import changes, proof, tally
from compound.guards.changes import Added, Change
from compound.guards.guard import Guard, covering
from compound.guards.scanner import Match, Scanner
from compound.index import finishing
from compound.project import config, files
from compound.project.git_objects import Blobs
from compound.project.packs import Shelf
from compound.project.workspace import ENGINEERING_FILE, Workspace, yaml_settings
from compound.read import search
from compound.read.index import Index, today
from compound.records import store
from compound.records.record import Record

_SETTINGS: dict[str, Callable[[str], dict[str, Any]]] = {
    config.PROJECT_FILE: tomllib.loads,
    ENGINEERING_FILE: lambda text: yaml_settings(text, ENGINEERING_FILE),
}


def findings(
    workspace: Workspace,
    records: list[Record],
    branch: Branch | None,
    staged: bool,
    warnings: list[str],
) -> list[Finding]:
    """`records` are those in force that have guards."""
    with Scanner() as scanner, Blobs(workspace.root) as blobs:
        check = _Check(workspace, scanner, records)
        if workspace.shelf:
            check.add_packs(workspace.shelf, warnings)
        if staged:
            return check.of_change(changes.staged(workspace, blobs), is_counted=True)
        if branch:
            before = changes.from_git(blobs, lambda path: f"{branch.fork}:./{path}")
            return check.of_change(Change(branch.changed, before, changes.on_disk(workspace)))
        return check.of_everything()


def proven(
    scanner: Scanner, workspace: Workspace, records: list[Record]
) -> tuple[list[Guard], list[Finding]]:
    """The guards that hold, and a finding for each of the others."""
    guards, faults = [], []
    for record in records:
        for guard in proof.guards_of(record):
            cause = scanner.fault(guard)
            if cause := cause or proof.fault_at_fix(scanner, workspace, record, guard, True):
                line, message = record.line_of("\nguards") + 1, proof.refusal(guard, cause)
                faults.append(Finding("BAD_GUARD", record.path, line, message, record.id))
            else:
                guards.append(guard)
    return guards, faults


class _Check:
    def __init__(self, workspace: Workspace, scanner: Scanner, records: list[Record]) -> None:
        self._workspace, self._scanner = workspace, scanner
        self._records = {record.id: record for record in records}
        self._fix = cache(lambda lesson: quoted_fix(self._records[lesson]))
        self._guards, self._faults = proven(scanner, workspace, records)
        self._set_aside: dict[str, Record] = {}  # Packs' lessons whose guards do not run here.

    def add_packs(self, shelf: Shelf, warnings: list[str]) -> None:
        """A pack's guard that cannot run fails the check, like the project's own."""
        self._faults += (
            Finding("MISSING_PACK", one.file, 1, one.message) for one in shelf.problems
        )
        with Index(self._workspace) as own, Index(shelf).beside(own) as index:
            warnings += index.scan().warnings
            for entry in search.entries(index):
                if not (entry.in_force(today()) and (pack := shelf.pack(entry.path))):
                    continue
                if b"guards" not in store.read(shelf, entry.path):
                    continue
                if not ((record := finishing.load(index, entry)) and proof.guards_of(record)):
                    continue
                name = f"{pack.name}/{record.id}"
                if not index.overruled([entry]):
                    self._add_shared(name, record, pack.source.file)
                else:
                    self._set_aside[name] = record

    def _add_shared(self, name: str, record: Record, settings: str) -> None:
        self._records[name] = record
        for guard in (one._replace(lesson=name) for one in proof.guards_of(record)):
            if cause := self._scanner.fault(guard):
                way_out = (
                    f"Mend it in its pack, or run `compound retire {store.as_argument(name)}`."
                )
                message = f"{proof.refusal(guard, cause)} {way_out}"
                self._faults.append(Finding("BAD_GUARD", settings, 1, message, record.id))
            else:
                self._guards.append(guard)

    def of_everything(self) -> list[Finding]:
        survey = proof.survey(self._scanner, self._guards, self._workspace)
        old = (self._repeated(match) for match in survey.matches if not match.is_allowed)
        notes = (finding._replace(level="note") for finding in old)
        return [*self._faults, *notes, *map(_unchecked, survey.unchecked)]

    def of_change(self, change: Change, is_counted: bool = False) -> list[Finding]:
        added = changes.added(self._scanner, self._guards, change, self._workspace, parse=True)
        if is_counted:
            tally.count(self._workspace, added.matches)
        return [
            *self._faults,
            *map(self._repeated, added.matches),
            *map(_unchecked, added.unchecked),
            *self._weakened(change, added),
            *self._newly_set_aside(change),
            *self._dropped_packs(change),
        ]

    def _newly_set_aside(self, change: Change) -> Iterator[Finding]:
        for old, path in change.paths.items() if self._set_aside else ():
            if not (path and changes.is_record(self._workspace, path)):
                continue
            then, now = (
                one if isinstance(one, bytes) else b""
                for one in (change.before(old), change.after(path))
            )
            for name, record in self._set_aside.items():
                marks = (name.encode(), record.title.encode())
                if any(mark in now for mark in marks) and not any(mark in then for mark in marks):
                    message = f'This sets aside the guards of the lesson "{record.title}" ({name}).'
                    yield Finding("WEAKENED_GUARD", path, 1, message, record.id)

    def _repeated(self, match: Match) -> Finding:
        record = self._records[name := match.guard.lesson]
        message = (
            f'This repeats the mistake of the lesson "{record.title}" ({name}). '
            f"If it is meant, write `compound:allow {name}` in a comment there.{self._fix(name)}"
        )
        return Finding("REPEATED", match.path, match.first, message, record.id)

    def _weakened(self, change: Change, added: Added) -> Iterator[Finding]:
        for old, path, lesson in self._earlier(change):
            now = [guard for guard in self._guards if guard.lesson == lesson]
            for guard in proof.guards_of(old):
                is_kept = any(guard[2:6] == other[2:6] for other in now)
                if is_kept or self._scanner.fault(guard):
                    continue
                loss = self._loss(guard, now) or self._let_through(guard, change, added, lesson)
                what = "weakens" if loss else "changes"
                message = (
                    f'This {what if now else "removes"} a guard of the lesson "{old.title}" '
                    f"({lesson}){f': {loss}' if loss and now else ''}."
                )
                finding = Finding("WEAKENED_GUARD", path, 1, message, lesson)
                yield finding if loss else finding._replace(level="note")

    def _earlier(self, change: Change) -> Iterator[tuple[Record, str, str]]:
        """Each changed record that had guards in force, as it was, with its path and name now."""
        for path, new in change.paths.items():
            data = change.before(path) if changes.is_record(self._workspace, path) else None
            if isinstance(data, bytes) and b"guards" in data:
                with suppress(CompoundError):
                    old = store.parse(self._workspace, path, data)
                    if old.in_force(today()):
                        yield old, new or path, self._name(new or path)

    def _name(self, path: str) -> str:
        if (shelf := self._workspace.shelf) and (place := shelf.place(path)):
            return f"{shelf.pack_name(place)}/{store.id_of(shelf, place)}"
        return store.id_of(self._workspace, path)

    def _dropped_packs(self, change: Change) -> Iterator[Finding]:
        """A pack that is no longer declared may never have been fetched, so it is not opened."""
        declared = [_selection(entry) for _, entry in self._workspace.declared_packs]
        for file, load in _SETTINGS.items():
            if file in change.paths and isinstance(data := change.before(file), bytes):
                with suppress(ValueError, TypeError, CompoundError):
                    earlier = load(data.decode("utf-8-sig")).get("packs") or []
                    if any(_selection(entry) not in declared for entry in earlier):
                        message = "This removes or replaces a pack, with any guards that it has."
                        yield Finding("WEAKENED_GUARD", file, 1, message)

    def _loss(self, old: Guard, now: list[Guard]) -> str:
        heirs = [one for one in now if not self._scanner.fault(one._replace(bad=old.bad))]
        if not heirs:
            return "its earlier `bad` example now passes"
        for path in files.code_files(self._workspace):
            if covering([old], path) and not covering(heirs, path):
                return f"{path} is no longer covered"
        return ""

    def _let_through(self, old: Guard, change: Change, added: Added, lesson: str) -> str:
        caught = {(one.path, one.first) for one in added.matches if one.guard.lesson == lesson}
        for match in changes.added(self._scanner, [old], change, self._workspace).matches:
            if (match.path, match.first) not in caught:
                return f"it would have stopped {match.path}:{match.first}"
        return ""


def _unchecked(file: changes.Unchecked) -> Finding:
    message = f"Guards could not check all of this file, since {file.cause}."
    return Finding(
        "UNCHECKED", file.path, file.line, message, level="warning" if file.is_new else None
    )


def _selection(entry: object) -> list[object]:
    """What an entry of `packs` chooses, whatever its version and name."""
    return [entry.get(key) for key in ("source", "path", "pack")] if isinstance(entry, dict) else []
