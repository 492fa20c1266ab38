"""compound's jobs as functions. This is the only public module.

Each function returns what its command prints as JSON, and raises `CompoundError` where the command
reports an error. Without a `workspace`, the project is found from the current folder.
"""

import json
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import date
from pathlib import PurePath
from typing import Any

from compound import report as _report
from compound.base import disk, limits
from compound.base.errors import CompoundError, as_compound_error
from compound.commands import capture as _capture
from compound.commands import check as _check
from compound.commands import inspection as _inspection
from compound.commands import listing as _listing
from compound.commands import migrate as _migrate
from compound.commands import pin as _pin
from compound.commands import projects as _projects
from compound.commands import promote as _promote
from compound.commands import retire as _retire
from compound.commands import update as _update
from compound.commands import verify as _verify
from compound.inbox import exchange as _exchange
from compound.inbox import inbox as _inbox
from compound.learn import extract as _extract
from compound.project.workspace import Workspace
from compound.read import recall as _recall
from compound.results import (
    ApproveAllResult,
    ApproveResult,
    Candidate,
    CandidateResult,
    CaptureResult,
    CheckResult,
    ExportResult,
    ExtractResult,
    Finding,
    Freshness,
    Hit,
    ImportResult,
    InboxResult,
    InspectResult,
    Kind,
    ListedRecord,
    ListResult,
    MigrateResult,
    PinResult,
    PromoteResult,
    RecallResult,
    RejectResult,
    ReportResult,
    RetireResult,
    UpdateResult,
    VerifyResult,
)

__all__ = [
    "ApproveAllResult",
    "ApproveResult",
    "Candidate",
    "CandidateResult",
    "CaptureResult",
    "CheckResult",
    "CompoundError",
    "ExportResult",
    "ExtractResult",
    "Finding",
    "Freshness",
    "Hit",
    "ImportResult",
    "InboxResult",
    "InspectResult",
    "Kind",
    "ListResult",
    "ListedRecord",
    "MigrateResult",
    "PinResult",
    "PromoteResult",
    "RecallResult",
    "RejectResult",
    "ReportResult",
    "RetireResult",
    "UpdateResult",
    "VerifyResult",
    "capture",
    "check",
    "export_records",
    "extract",
    "import_records",
    "inbox_approve",
    "inbox_approve_all",
    "inbox_list",
    "inbox_reject",
    "inbox_show",
    "inspect",
    "list_records",
    "migrate",
    "pin",
    "promote",
    "recall",
    "report",
    "retire",
    "update",
    "verify",
]

_Path = str | os.PathLike[str]


def capture(
    draft: Mapping[str, Any],
    *,
    fix: str | None = None,
    replace: str | None = None,
    accept: bool = False,
    allow_duplicate: bool = False,
    allow_secret: bool = False,
    dry_run: bool = False,
    personal: bool = False,
    workspace: _Path | None = None,
) -> CaptureResult:
    """Save a lesson. `replace` is the digest of the record to update; `fix` names commits."""
    with _opened(workspace) as project:
        return _capture.capture(
            _projects.personal() if personal else project,
            _as_read(draft),
            fix=fix,
            replace=replace,
            accept=accept,
            allow_duplicate=allow_duplicate,
            allow_secret=allow_secret,
            dry_run=dry_run,
        )


def update(
    draft: Mapping[str, Any] | Sequence[Mapping[str, Any]],
    id: str | None = None,
    *,
    add: bool = False,
    replace: str | None = None,
    accept: bool = False,
    allow_secret: bool = False,
    dry_run: bool = False,
    workspace: _Path | None = None,
) -> UpdateResult:
    """Set the fields given, in one record or in several together. None removes a field."""
    drafts = draft if isinstance(draft, list | tuple) else [draft]
    with _opened(workspace) as project:
        return _update.update(
            _projects.holding(project, id),
            list(map(_as_read, drafts)),
            id,
            add=add,
            replace=replace,
            accept=accept,
            allow_secret=allow_secret,
            dry_run=dry_run,
        )


def recall(
    query: str | Iterable[str] = (),
    *,
    files: _Path | Iterable[_Path] = (),
    tags: str | Iterable[str] = (),
    kind: Kind | None = None,
    limit: int = 5,
    as_of: date | str | None = None,
    all_projects: bool = False,
    semantic: bool | None = None,
    workspace: _Path | None = None,
) -> RecallResult:
    """Find the records that answer one or more queries, or that cite one of `files`."""
    with _opened(workspace) as project:
        return _recall.recall(
            project,
            _several(query),
            files=_several(files),
            tags=_several(tags),
            kind=kind,
            limit=limit,
            as_of=None if as_of is None else str(as_of),
            all_projects=all_projects,
            semantic=semantic,
        )


def inspect(
    id: str, *, history: bool = False, project: str | None = None, workspace: _Path | None = None
) -> InspectResult:
    """One record in full. `project` is that of a hit from `recall(all_projects=True)`."""
    with _opened(workspace) as own:
        source = _projects.named(own, project) if project else _projects.holding(own, id)
        return _inspection.inspect(source, id, history=history)


def list_records(
    *, tags: str | Iterable[str] = (), kind: Kind | None = None, workspace: _Path | None = None
) -> ListResult:
    """Every record in path order, retired ones too."""
    with _opened(workspace) as project:
        return _listing.list_records(project, tags=_several(tags), kind=kind)


def check(
    *, base: str | None = None, fail_on_stale: bool = False, workspace: _Path | None = None
) -> CheckResult:
    """Find broken and stale records. Findings are no error: see the result's `passed`."""
    with _opened(workspace) as project:
        return _check.check(project, base=base, fail_on_stale=fail_on_stale)


def report(
    *,
    reason: str | None = None,
    limit: int | None = None,
    output: _Path | None = None,
    workspace: _Path | None = None,
) -> ReportResult:
    """What needs attention, most urgent first, and how the lessons were used on this machine."""
    with _opened(workspace) as project:
        page = None if output is None else os.fspath(output)
        return _report.report(project, reason=reason, limit=limit, output=page)


def pin(
    ids: str | Iterable[str] = (),
    *,
    all_records: bool = False,
    accept: bool = False,
    dry_run: bool = False,
    workspace: _Path | None = None,
) -> PinResult:
    """Fingerprint records as the code stands now. A stale or drifted one needs `accept`."""
    with _opened(workspace) as project:
        return _pin.pin(project, _several(ids), every=all_records, accept=accept, dry_run=dry_run)


def retire(
    id: str,
    *,
    by: str | None = None,
    undo: bool = False,
    reason: str | None = None,
    workspace: _Path | None = None,
) -> RetireResult:
    """Take a record out of recall without deleting it. `by` is the id of its successor."""
    with _opened(workspace) as project:
        return _retire.retire(_projects.holding(project, id), id, by=by, undo=undo, reason=reason)


def migrate(*, dry_run: bool = False, workspace: _Path | None = None) -> MigrateResult:
    """Convert schema 1 records to schema 2."""
    with _opened(workspace) as project:
        return _migrate.migrate(project, dry_run=dry_run)


def verify(
    id: str,
    command: Sequence[str],
    *,
    begin: bool = False,
    timeout: float = _verify.TIMEOUT_SECONDS,
    workspace: _Path | None = None,
) -> VerifyResult:
    """Run `command`, a list of arguments, in the workspace's root, and keep a receipt."""
    with _opened(workspace) as project:
        return _verify.verify(project, id, command, begin=begin, timeout=timeout)


def promote(*, apply: bool = False, workspace: _Path | None = None) -> PromoteResult:
    """Each lesson's standing. With `apply`, write the active ones as skills."""
    with _opened(workspace) as project:
        return _promote.promote(project, apply=apply)


def extract(
    paths: _Path | Iterable[_Path] = (),
    *,
    all_logs: bool = False,
    condense: bool = False,
    workspace: _Path | None = None,
) -> ExtractResult:
    """Fill the inbox from agents' logs: by default, the workspace's latest conversation."""
    with _opened(workspace) as project:
        return _extract.extract(project, _several(paths), all_logs=all_logs, condense=condense)


def inbox_list(*, workspace: _Path | None = None) -> InboxResult:
    """The candidates that wait."""
    with _opened(workspace) as project:
        return _inbox.list_candidates(project)


def inbox_show(id: str, *, workspace: _Path | None = None) -> CandidateResult:
    """One candidate in full."""
    with _opened(workspace) as project:
        return _inbox.show(project, id)


def inbox_approve(
    id: str,
    draft: Mapping[str, Any] | None = None,
    *,
    replace: str | None = None,
    allow_duplicate: bool = False,
    allow_secret: bool = False,
    workspace: _Path | None = None,
) -> ApproveResult:
    """Make a record of a candidate. The fields of `draft` fill in or override its own."""
    with _opened(workspace) as project:
        return _inbox.approve(
            project,
            id,
            _as_read(draft or {}),
            replace=replace,
            allow_duplicate=allow_duplicate,
            allow_secret=allow_secret,
        )


def inbox_approve_all(
    *, allow_secret: bool = False, workspace: _Path | None = None
) -> ApproveAllResult:
    """Approve each candidate that is complete and conflicts with nothing."""
    with _opened(workspace) as project:
        return _inbox.approve_all(project, allow_secret=allow_secret)


def inbox_reject(id: str, *, workspace: _Path | None = None) -> RejectResult:
    """Drop a candidate for good."""
    with _opened(workspace) as project:
        return _inbox.reject(project, id)


def export_records(*, allow_secret: bool = False, workspace: _Path | None = None) -> ExportResult:
    """Every record that git does not ignore. Saved as JSON, it is a file for `import_records`."""
    with _opened(workspace) as project:
        return _exchange.export(project, allow_secret=allow_secret)


def import_records(
    path: _Path, *, apply: bool = False, workspace: _Path | None = None
) -> ImportResult:
    """Preview an export or dsh-experience's JSONL. With `apply`, put its entries in the inbox."""
    with _opened(workspace) as project:
        return _exchange.import_file(project, path, apply=apply)


@contextmanager
def _opened(workspace: _Path | None) -> Iterator[Workspace]:
    """Whatever fails inside comes out as the command line would report it."""
    try:
        yield Workspace.open(workspace)
    except (CompoundError, OSError) as error:
        raise as_compound_error(error) from None


def _several(given: _Path | Iterable[_Path]) -> list[str]:
    """One string is one item, not its letters."""
    items = [given] if isinstance(given, str | os.PathLike) else given
    return [os.fspath(item) for item in items]


def _as_read(draft: object) -> dict[str, Any]:
    """The draft as a JSON file would give it, with tuples as lists and paths and dates as text."""

    def plain(value: object) -> object:
        if isinstance(value, PurePath | date):
            return str(value)
        if isinstance(value, Mapping):
            return dict(value)
        raise CompoundError("INVALID_INPUT", f"A draft cannot hold a {type(value).__name__}.")

    if not isinstance(draft, Mapping):
        raise CompoundError("INVALID_INPUT", "A draft is a mapping: `title`, `problem` and so on.")
    text = json.dumps(draft, ensure_ascii=False, default=plain)
    disk.refuse_over(len(text.encode(errors="replace")), limits.DRAFT_BYTES, "The draft")
    return dict(json.loads(text))
