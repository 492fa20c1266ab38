"""What a card says of its lesson's code, and of who has seen its check pass."""

from compound.base.prompts import safe_line
from compound.base.text import cut_to_bytes
from compound.freshness.evidence import FileState, Report
from compound.freshness.history_cache import Gone
from compound.project.workspace import Workspace
from compound.records.record import Record
from compound.trials import receipts

_NAMED_FILES, _PATH_BYTES = 2, 80


def freshness(report: Report) -> str:
    if report.freshness in ("fresh", "unpinned"):
        return report.freshness
    # Those that decided the record's freshness come first.
    files = [file for file in report.files if file.freshness != "fresh"]
    files.sort(key=lambda file: file.freshness != report.freshness)
    changes = list(map(_change, files))
    decisive = sum(file.freshness == report.freshness for file in files)
    changes[decisive:decisive] = map(_departure, report.gone)
    named = changes[:_NAMED_FILES]
    if len(changes) > _NAMED_FILES:
        named.append(f"{len(changes) - _NAMED_FILES} more")
    ending = ", but the fix's lines remain" if report.freshness == "intact" else ""
    since = "" if report.freshness == "unknown" else " since this was written"
    return f"{report.freshness}: {', '.join(named)}{since}{ending}"


def _departure(gone: Gone) -> str:
    name = cut_to_bytes(safe_line(gone.name), _PATH_BYTES)
    if gone.successor:
        return f"{name} became {cut_to_bytes(safe_line(gone.successor), _PATH_BYTES)}"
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
