"""Fingerprint records as the code stands now."""

import os
from collections.abc import Sequence
from contextlib import nullcontext

from compound import results
from compound.base import limits
from compound.base.errors import CompoundError, as_compound_error
from compound.base.masking import masked
from compound.evidence import changes, citing
from compound.evidence.fingerprint import CitedFile
from compound.evidence.freshness import Evidence, FileState, Report
from compound.jobs import view
from compound.project.files import full_paths, is_code
from compound.project.workspace import Workspace
from compound.records import citations, edit, store, upgrade
from compound.records.citations import Citation
from compound.records.record import Record
from compound.records.values import as_text
from compound.results import PinnedRecord, PinResult, PinStatus

_NEEDS_REVIEW = ("stale", "drifted")


@masked
def pin(
    workspace: Workspace,
    ids: Sequence[str] = (),
    *,
    every: bool = False,
    accept: bool = False,
    dry_run: bool = False,
) -> PinResult:
    if bool(ids) == every:
        raise CompoundError("INVALID_INPUT", "Name the records to pin, or pass --all.")
    if accept and every:
        message = "--accept takes ids, not --all: each change needs a look. See `compound check`."
        raise CompoundError("INVALID_INPUT", message)
    known = store.paths(workspace)
    failures: dict[str, CompoundError] = {}
    with nullcontext() if dry_run or not known else workspace.lock():
        named = {r.path: r for r in (store.find(workspace, wanted, known) for wanted in ids)}
        records = list(named.values() or store.load_all(workspace, failures))
        pinner = _Pinner(workspace, records, accept, show_diffs=not every)
        planned = []
        for record in records:
            try:
                planned.append((record, *pinner.plan(record)))
            except CompoundError as error:
                if not every:
                    raise
                failures[record.path] = error
        for old, new, _ in planned:
            if new.data != old.data and not dry_run:
                workspace.write(new.path, new.data)
    warnings = pinner.warnings + [f"Skipped: {error.message}" for error in failures.values()]
    rows = [row for _, _, row in planned]
    return {"records": rows, "dryRun": dry_run, "warnings": warnings}


class _Pinner:
    def __init__(
        self, workspace: Workspace, records: list[Record], accept: bool, show_diffs: bool
    ) -> None:
        self._workspace, self._accept, self._show_diffs = workspace, accept, show_diffs
        self.warnings = list(workspace.warnings)
        self._evidence = Evidence(workspace)
        self._evidence.states(cited for record in records for cited in record.citations)
        mentioned = {path for record in records for path in record.cited_paths}
        files = [path for path in mentioned if os.path.isfile(workspace.root / path)]
        short = {p for r in records if not r.schema for p in r.cited_paths}.difference(files)
        self._full_paths = full_paths(workspace, short)
        files += self._full_paths.values()
        self._private = workspace.private(files)
        # Other records would drift with each pin, and ignored files are not in other checkouts.
        self._pinnable = {path for path in files if is_code(workspace, path)} - self._private
        self._hashes: dict[str, str | None] = {}

    def plan(self, record: Record) -> tuple[Record, PinnedRecord]:
        """The record as it should be written, and its row in the result."""
        edit.require_editable(record)
        report = self._evidence.of(record)
        pinned, status = self._pinned(record, report)
        return pinned, {
            "id": record.id,
            "path": str(self._workspace.root / record.path),
            "freshnessBefore": report.freshness,
            "changes": [self._change(f) for f in report.files if f.freshness in _NEEDS_REVIEW],
            "status": status,
        }

    def _pinned(self, record: Record, report: Report) -> tuple[Record, PinStatus]:
        if report.freshness in _NEEDS_REVIEW and not self._accept:
            return record, "needs-accept"
        renewed = (self._renewed(record, state) for state in report.files)
        cited = citations.merged(list(filter(None, renewed)))
        known = {path for state in report.files for path in (state.path, state.citation.path)}
        mentioned = dict.fromkeys(self._full_paths.get(path, path) for path in record.cited_paths)
        found = [path for path in mentioned if path in self._pinnable and path not in known]
        cited += filter(None, map(self._whole, found[: limits.CITED_FILES]))
        if cited == record.citations:
            return record, "unchanged" if cited else "no-files"
        record = upgrade.for_editing(record, self.warnings)
        moves = {state.citation.path: state.path for state in report.files}
        entries = citations.as_entries(cited, record.fields.get(record.pins_key), moves)
        return edit.edited(record, {record.pins_key: entries}), "pinned"

    def _change(self, state: FileState) -> results.CitedFile:
        if not self._show_diffs:
            return view.file_entry(state)
        entry = view.file_changes(self._workspace, state)
        if state.freshness == "drifted":
            entry["diff"] = changes.of_whole_file(self._workspace, state)
        return entry

    def _renewed(self, record: Record, state: FileState) -> Citation | None:
        old = state.citation
        if state.status == "missing" and not state.moved_to:
            outcome = "is no longer cited" if self._accept else "cannot be pinned"
            self.warnings.append(f"{record.id}: {old.path} is gone, and {outcome}.")
            return None if self._accept else old
        if not old.sha256:
            return self._written_by_hand(record, old.path) or old
        if not self._accept or state.freshness in ("fresh", "unknown"):
            return old._replace(path=state.path)
        file = CitedFile(self._workspace, state.path)
        new = citing.accepted(file, old, may_excerpt=state.path not in self._private)
        if len(new.anchors) < len(old.anchors):
            self.warnings.append(
                f"{record.id}: an anchor in {new.path} has nothing to move to, and was dropped. "
                "To anchor again, name lines in `compound capture --replace`."
            )
        return new

    def _written_by_hand(self, record: Record, path: str) -> Citation | None:
        """An entry with no fingerprint yet, such as `- src/a.py:41-48`."""
        entries = record.fields.get(record.pins_key)
        typed = [
            as_text(entry.get("path") if isinstance(entry, dict) else entry)
            for entry in (entries if isinstance(entries, list) else [])
        ]
        wanted = citing.parse(self._workspace, [t for t in typed if citations.tidy(t) == path])
        if not wanted.get(path):
            return self._whole(path)
        return citing.cite(self._workspace, {path: wanted[path]}, {}, self.warnings)[0]

    def _whole(self, path: str) -> Citation | None:
        if path not in self._hashes:
            self._hashes[path] = None
            try:
                self._hashes[path] = CitedFile(self._workspace, path).sha256
            except (CompoundError, OSError) as error:
                self.warnings.append(as_compound_error(error).message)
        return Citation(path, self._hashes[path]) if self._hashes[path] else None
