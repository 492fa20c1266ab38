"""Store in records what is known of their code, so that any clone can tell when it changes."""

from contextlib import nullcontext
from typing import Annotated, Any

from compound import flags, results
from compound.base.errors import CompoundError, as_compound_error
from compound.base.masking import masked
from compound.flags import Flag
from compound.freshness import changes, citing, history
from compound.freshness.evidence import Evidence, FileState, Report
from compound.freshness.fingerprint import CitedFile
from compound.freshness.history_cache import Known
from compound.freshness.names import Subject, fits
from compound.freshness.past import Past
from compound.index import views
from compound.records import citations, edit, keys, store, upgrade
from compound.records.citations import Anchor, Citation
from compound.records.record import Record
from compound.records.values import as_text
from compound.results import PinnedRecord, PinResult, PinStatus

_NEEDS_REVIEW = ("stale", "drifted")


@flags.command
@masked
def pin(
    ids: Annotated[flags.Texts, Flag("ID...", "The records.", completes_ids=True)] = (),
    *,
    all_records: Annotated[bool, Flag("--all", "Every record.")] = False,
    accept: Annotated[
        bool, Flag("--accept", "Keep these lessons as they are: you have reviewed the change.")
    ] = False,
    dry_run: flags.DryRun = False,
    workspace: flags.Folder = None,
) -> PinResult:
    """Store in records the code as it was when they were written.

    Where that code has changed, it shows the change, which only --accept takes as reviewed.
    """
    workspace, ids = flags.opened(workspace), flags.several(ids)
    if bool(ids) == all_records:
        raise CompoundError("INVALID_INPUT", "Name the records to pin, or pass --all.")
    if accept and all_records:
        message = "--accept takes ids, not --all: each change needs a look. See `compound check`."
        raise CompoundError("INVALID_INPUT", message)
    known = store.paths(workspace)
    failures: dict[str, CompoundError] = {}
    with nullcontext() if dry_run or not known else workspace.lock(), Past(workspace) as past:
        named = {r.path: r for r in (store.find(workspace, wanted, known) for wanted in ids)}
        records = list(named.values() or store.load_all(workspace, failures))
        pinner = _Pinner(past, records, accept, show_diffs=not (all_records or accept))
        planned = []
        for record in records:
            try:
                planned.append((record, *pinner.plan(record)))
            except CompoundError as error:
                if not all_records:
                    raise
                failures[record.path] = error
        if not dry_run:
            store.save(workspace, ((old, new) for old, new, _ in planned))
    warnings = pinner.warnings + [f"Skipped: {error.message}" for error in failures.values()]
    rows = [row for _, _, row in planned]
    return {"records": rows, "dryRun": dry_run, "warnings": warnings}


class _Pinner:
    def __init__(self, past: Past, records: list[Record], accept: bool, show_diffs: bool) -> None:
        self._past, self._workspace = past, past.workspace
        self._accept, self._show_diffs = accept, show_diffs
        self._subjects = {record.path: Subject.of(record) for record in records}
        subjects = list(self._subjects.values())
        self._known = history.learn(past, subjects, "accept" if accept else "pin")
        self.warnings = self._workspace.warnings + history.doubts(subjects, self._known)
        self._reports = Evidence(self._workspace, past.cache, self._known).of_all(subjects)
        paths = {state.path for report in self._reports.values() for state in report.files}
        paths.update(one.path for known in self._known.values() for one in known.citations)
        self._private = self._workspace.private(sorted(paths))

    def plan(self, record: Record) -> tuple[Record, PinnedRecord]:
        """The record as it should be written, and its row in the result."""
        if record.conflict_line:  # Whatever else is wrong follows from this.
            message = (
                f"{record.path}, line {record.conflict_line}: resolve its merge conflict first."
            )
            raise CompoundError("MALFORMED_RECORD", message)
        edit.require_editable(record)
        report = self._reports[record.path]
        pinned, status = self._pinned(record, report)
        is_new = not self._subjects[record.path].is_pinned and report.freshness == "fresh"
        changed = [state for state in report.files if state.freshness in _NEEDS_REVIEW]
        if report.freshness == "stale":  # The files that it only mentions would bury the cause.
            chosen = [one for one in changed if not (self._accept or one.citation.is_inferred)]
            changed = [one for one in changed if one.freshness == "stale" or one in chosen]
        row: PinnedRecord = {
            "id": record.id,
            "path": str(self._workspace.root / record.path),
            "freshnessBefore": "unpinned" if is_new else report.freshness,
            "changes": list(map(self._change, changed)),
            "status": status,
        }
        if report.alarms:
            row["goneNames"] = [
                {"name": one.name} if self._accept else views.gone_name(one)
                for one in report.alarms
            ]
        if report.freshness == "stale" and status == "pinned" and self._show_diffs:
            self.warnings.append(f"{record.id} is pinned as it was written, and stays stale.")
        if self._accept and (dead := [one.name for one in report.alarms]):
            self.warnings.append(
                f"{record.id}: its advice still uses {', '.join(dead)}, which the code no longer "
                "has. Readers are told so until the advice is corrected."
            )
        return pinned, row

    def _pinned(self, record: Record, report: Report) -> tuple[Record, PinStatus]:
        subject, known = self._subjects[record.path], self._known.get(record.path, Known())
        # A first pin stores the code as it was then, so it hides nothing.
        is_first = not (subject.is_pinned or subject.stored)
        has_changed = any(file.freshness in _NEEDS_REVIEW for file in report.files)
        if (has_changed or report.alarms) and not (self._accept or is_first):
            return record, "needs-accept"
        has_stale = any(file.freshness == "stale" for file in report.files)
        if is_first and self._accept and report.alarms and not has_stale:
            # History goes on telling the rest, so the acceptance is all that the record gains.
            accepted = [*subject.accepted, *(one.name for one in report.alarms)]
            editable = upgrade.for_editing(record, self.warnings)
            return edit.edited(editable, {keys.GONE_NAMES: accepted}), "pinned"
        found = [*self._entries(record, report), *self._newly_named(subject, known)]
        cited = citations.merged(found)
        fields = self._names(subject, report, known)
        if cited != record.citations:
            record = upgrade.for_editing(record, self.warnings)
            moves = {state.citation.path: state.path for state in report.files}
            old = record.fields.get(record.pins_key)
            fields = {record.pins_key: citations.as_entries(cited, old, moves), **fields}
        if not fields:
            return record, "unchanged" if cited or subject.stored or known.doubt else "no-files"
        return edit.edited(upgrade.for_editing(record, self.warnings), fields), "pinned"

    def _entries(self, record: Record, report: Report) -> list[Citation]:
        states = [state for state in report.files if state.citation.sha256]
        inferred = {state.citation.path for state in states if state.citation.is_inferred}
        unpinned = (cited.path for cited in record.citations if not cited.sha256)
        by_hand = [self._written_by_hand(record, path) for path in unpinned]
        # An entry that names lines means them as they are now. A bare path is left to history.
        by_hand = [cited for cited in by_hand if cited.anchors or cited.path not in inferred]
        left_out = inferred & self._private.union(cited.path for cited in by_hand)
        renewed = (self._renewed(record, state) for state in states if state.path not in left_out)
        return [*filter(None, renewed), *by_hand]

    def _newly_named(self, subject: Subject, known: Known) -> list[Citation]:
        """A file that was named at the last pin, and is not cited, was taken out by a person."""
        if subject.is_own or not subject.stored:
            return []
        return [
            cited._replace(is_inferred=False)
            for cited in known.citations
            if cited.path not in self._private
            and not any(fits(name, cited.path) for name in subject.stored)
        ]

    def _names(self, subject: Subject, report: Report, known: Known) -> dict[str, Any]:
        """Those of the two lists of names that must change."""
        watched, accepted = subject.stored, subject.accepted
        if not known.doubt:  # An acceptance ends when the name is back, or out of the record.
            watched = list(known.names)
            accepted = [name for name in accepted if any(name == one.name for one in known.gone)]
        if self._accept:
            accepted = accepted + [one.name for one in report.alarms]
        watched = [name for name in watched if name not in accepted]
        lists = {
            keys.WATCHED_NAMES: (subject.stored, watched),
            keys.GONE_NAMES: (subject.accepted, accepted),
        }
        return {key: new for key, (old, new) in lists.items() if set(new) != set(old)}

    def _change(self, state: FileState) -> results.CitedFile:
        if not self._show_diffs:
            return views.file_entry(state)
        entry = views.file_changes(self._past, state)
        if state.freshness == "drifted":
            entry["diff"] = changes.of_whole_file(self._past, state)
        return entry

    def _renewed(self, record: Record, state: FileState) -> Citation | None:
        old = state.citation._replace(is_inferred=False)
        if state.path in self._private:  # A trace has an excerpt.
            old = old._replace(fix=None)
        if state.is_deleted:
            outcome = "is no longer cited" if self._accept else "cannot be pinned"
            self.warnings.append(f"{record.id}: {old.path} is gone, and {outcome}.")
            return None if self._accept else old
        if not self._accept or state.freshness in ("fresh", "unknown"):
            return old._replace(path=state.path)
        file = CitedFile(self._workspace, state.path)
        kept = old._replace(anchors=self._not_deleted(state))
        new = citing.accepted(file, kept, may_excerpt=state.path not in self._private)
        if len(new.anchors) < len(old.anchors):
            self.warnings.append(
                f"{record.id}: an anchor in {new.path} has nothing to move to, and was dropped. "
                "To anchor again, name lines in `compound capture --replace`."
            )
        if state.freshness == "intact":
            return new._replace(fix=old.fix, moved_into=old.moved_into)
        return new

    def _not_deleted(self, state: FileState) -> tuple[Anchor, ...]:
        """An anchor whose lines all went, with none in their place, must not take a neighbour."""
        shown = changes.breakage(self._past, state).lines if state.broken else []
        deleted = [
            anchor
            for anchor, (_, was, now) in zip(state.broken, shown, strict=False)
            if now == "" and was and was.split() == anchor.text.split()
        ]
        return tuple(anchor for anchor in state.citation.anchors if anchor not in deleted)

    def _written_by_hand(self, record: Record, path: str) -> Citation:
        """An entry with no fingerprint yet, such as `- src/a.py:41-48`."""
        entries = record.fields.get(record.pins_key)
        typed = [
            as_text(entry.get("path") if isinstance(entry, dict) else entry)
            for entry in (entries if isinstance(entries, list) else [])
        ]
        try:
            file = citing.open_cited(self._workspace, path)
        except (CompoundError, OSError) as error:
            self.warnings.append(f"{record.id}: {as_compound_error(error).message}")
            return Citation(path)
        wanted = citing.parse(self._workspace, [t for t in typed if citations.tidy(t) == path])
        if not wanted.get(path):
            return Citation(path, file.sha256)
        return citing.cite(self._workspace, {path: wanted[path]}, {}, self.warnings)[0]
