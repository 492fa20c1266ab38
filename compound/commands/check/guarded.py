"""Findings from guards: those that are not proven, the mistakes they find, and their weakening."""

import posixpath
import tomllib
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from typing import Any

from compound.base.errors import CompoundError
from compound.commands.check.code_changes import Branch
from compound.commands.check.findings import Finding, quoted_fix
from compound.freshness.past import Past
from compound.guards import changes, proof
from compound.guards.changes import Change
from compound.guards.guard import Guard, covering
from compound.guards.scanner import Match, Scanner
from compound.index import finishing
from compound.project import config, files, use
from compound.project.packs import Shelf
from compound.project.workspace import ENGINEERING_FILE, SUFFIXES, Workspace, yaml_settings
from compound.read import search
from compound.read.index import Index, today
from compound.records import store
from compound.records.record import Record

_SETTINGS: dict[str, Callable[[str], dict[str, Any]]] = {
    config.PROJECT_FILE: tomllib.loads,
    ENGINEERING_FILE: lambda text: yaml_settings(text, ENGINEERING_FILE),
}


def findings(
    past: Past, records: list[Record], branch: Branch | None, staged: bool, warnings: list[str]
) -> list[Finding]:
    """`records` are those in force that have guards."""
    workspace = past.workspace
    with Scanner() as scanner:
        check = _Check(workspace, scanner, records)
        if workspace.shelf:
            check.add_packs(workspace.shelf, warnings)
        if staged:
            return check.of_change(changes.staged(workspace, past.blobs), is_counted=True)
        if branch:
            before = changes.from_git(past.blobs, lambda path: f"{branch.fork}:./{path}")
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
                if index.overruled([entry]):
                    self._set_aside[name] = record
                else:
                    self._add_shared(name, record, pack.source.file)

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
        for match in added.matches if is_counted else ():
            use.count_guard(self._workspace, match.guard.name, match.place)
        settings = _earlier_settings(self._workspace, change)
        folder = _records_folder(settings) if settings else self._workspace.records
        return [
            *self._faults,
            *map(self._repeated, added.matches),
            *map(_unchecked, added.unchecked),
            *self._weakened(change, folder, added.matches),
            *self._newly_set_aside(change),
            *self._dropped_packs(settings),
        ]

    def _newly_set_aside(self, change: Change) -> Iterator[Finding]:
        for old, path in change.paths.items() if self._set_aside else ():
            if not (path and changes.is_record(self._workspace, path)):
                continue
            then = _before(self._workspace, change, old)
            now = data if isinstance(data := change.after(path), bytes) else b""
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

    def _weakened(self, change: Change, folder: str, caught: list[Match]) -> Iterator[Finding]:
        for old, path in self._earlier(change, folder):
            lesson = self._name(path)
            now = [guard for guard in self._guards if guard.lesson == lesson]
            for guard in proof.guards_of(old):
                is_kept = any(guard[2:6] == other[2:6] for other in now)
                if is_kept or self._scanner.fault(guard):
                    continue
                loss = self._loss(guard, now) or self._let_through(guard, change, caught, lesson)
                what = "weakens" if loss else "changes"
                message = (
                    f'This {what if now else "removes"} a guard of the lesson "{old.title}" '
                    f"({lesson}){f': {loss}' if loss and now else ''}."
                )
                finding = Finding("WEAKENED_GUARD", path, 1, message, lesson)
                yield finding if loss else finding._replace(level="note")

    def _earlier(self, change: Change, folder: str) -> Iterator[tuple[Record, str]]:
        """Each changed record that had guards in force, as it was, with its path now.

        `folder` is where the records were. If that has changed, so have all that stayed there.
        """
        workspace, paths = self._workspace, dict(change.paths)
        if folder != workspace.records:
            paths = {path: path for path in files.code_files(workspace)} | paths
        for path, new in paths.items():
            is_inside = folder == "." or path.startswith(f"{folder}/")
            was_own = is_inside and path.lower().endswith(SUFFIXES)
            if not (was_own or (path in change.paths and changes.is_record(workspace, path))):
                continue
            if b"guards" in (data := _before(workspace, change, path)):
                with suppress(CompoundError):
                    if (old := store.parse(workspace, path, data)).in_force(today()):
                        yield old, new or path

    def _name(self, path: str) -> str:
        if (shelf := self._workspace.shelf) and (place := shelf.place(path)):
            return f"{shelf.pack_name(place)}/{store.id_of(shelf, place)}"
        return store.id_of(self._workspace, path)

    def _dropped_packs(self, settings: dict[str, dict[str, Any]]) -> Iterator[Finding]:
        """A pack that is no longer declared may never have been fetched, so it is not opened."""
        declared = [_selection(entry) for _, entry in self._workspace.declared_packs]
        for file, earlier in settings.items():
            packs = earlier.get("packs")
            if isinstance(packs, list) and any(_selection(one) not in declared for one in packs):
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

    def _let_through(self, old: Guard, change: Change, matches: list[Match], lesson: str) -> str:
        caught = {(one.path, one.first) for one in matches if one.guard.lesson == lesson}
        for match in changes.added(self._scanner, [old], change, self._workspace).matches:
            if (match.path, match.first) not in caught:
                return f"it would have stopped {match.path}:{match.first}"
        return ""


def _before(workspace: Workspace, change: Change, path: str) -> bytes:
    data = (change.before if path in change.paths else changes.on_disk(workspace))(path)
    return data if isinstance(data, bytes) else b""


def _earlier_settings(workspace: Workspace, change: Change) -> dict[str, dict[str, Any]]:
    """By file. It is empty if the change leaves them alone."""
    settings = {}
    for file, load in _SETTINGS.items() if _SETTINGS.keys() & change.paths.keys() else ():
        with suppress(ValueError, CompoundError):
            settings[file] = load(_before(workspace, change, file).decode("utf-8-sig"))
    return settings


def _records_folder(settings: dict[str, dict[str, Any]]) -> str:
    docs = settings.get(ENGINEERING_FILE, {}).get("docs_root") or "docs"
    root = settings.get(config.PROJECT_FILE, {}).get("root") or f"{docs}/solutions"
    return posixpath.normpath(str(root).replace("\\", "/"))


def _unchecked(file: changes.Unchecked) -> Finding:
    message = f"Guards could not check all of this file, since {file.cause}."
    return Finding(
        "UNCHECKED", file.path, file.line, message, level="warning" if file.is_new else None
    )


def _selection(entry: object) -> list[object]:
    """What an entry of `packs` chooses, whatever its version and name."""
    return [entry.get(key) for key in ("source", "path", "pack")] if isinstance(entry, dict) else []
