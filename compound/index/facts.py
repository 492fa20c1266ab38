"""What a card says of its lesson's code, and of who has seen its check pass."""

from compound.base.prompts import safe_line
from compound.base.text import cut_to_bytes
from compound.freshness.evidence import FileState, Report
from compound.freshness.history_cache import Gone
from compound.project.workspace import Workspace
from compound.records.record import Record
from compound.trials import receipts

_NAMED_FILES, _PATH_BYTES = 2, 80


def freshness(report: Report, record: Record) -> str:
    """Nothing, where all that is known is that some file has changed."""
    files = [file for file in report.files if file.freshness == report.freshness]
    news = [_departure(one) for one in report.gone if one.uses]
    # A fact is about what the file holds, so there any change is news.
    is_doubtful = report.freshness == "drifted" and record.kind in ("fact", "state")
    if is_doubtful or report.freshness in ("stale", "unknown"):
        news = [*map(_change, files), *news]
    named = news[:_NAMED_FILES]
    if len(news) > _NAMED_FILES:
        named.append(f"{len(news) - _NAMED_FILES} more")
    verdict = "" if report.freshness in ("drifted", "unpinned") else report.freshness
    if report.freshness == "intact" and not news:
        return "intact: the fix's lines remain"
    return ": ".join(filter(None, [verdict, ", ".join(named)]))


def _departure(gone: Gone) -> str:
    name = cut_to_bytes(safe_line(gone.name), _PATH_BYTES)
    if gone.successor:
        return f"{name} is now {cut_to_bytes(safe_line(gone.successor), _PATH_BYTES)}"
    return f"{name} was removed"


def _change(file: FileState) -> str:
    verbs = {"changed": "changed", "missing": "was removed", "unknown": "cannot be checked"}
    path = cut_to_bytes(safe_line(file.citation.path), _PATH_BYTES)
    if file.broken_fix:
        return f"{path} lost the fix"
    return f"{path} {'moved' if file.moved_to else verbs[file.status]}"


def verification(workspace: Workspace, record: Record) -> str:
    if not (seen := receipts.observed(workspace, record)):
        return "unverified" if record.unverified else "self-reported"
    text = f"observed {'pass' if seen.passed else 'failure'} {seen.run.at[:10]}"
    changes = {"code": seen.code_changed, "record": seen.record_changed}
    changed = " and ".join(what for what, has_changed in changes.items() if has_changed)
    return f"{text}, {changed} changed since" if changed else text
