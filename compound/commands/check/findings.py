"""What `check` reports."""

from typing import NamedTuple

from compound.base.quoting import quote
from compound.freshness.changes import BrokenAnchor
from compound.freshness.history_cache import Culprit, Gone
from compound.records import advice
from compound.records.record import Record
from compound.results import Severity

# Each code's severity, the gravest first. Errors fail the check.
SEVERITY: dict[str, Severity] = {
    "CONFLICT_MARKERS": "error",
    "BAD_FRONT_MATTER": "error",
    "LOST_TEXT": "error",
    "SECRET": "error",
    "INVALID_RECORD": "error",
    "UNREADABLE": "error",
    "BAD_GUARD": "error",
    "REPEATED": "error",
    "MISSING_PACK": "error",
    "WEAKENED_GUARD": "warning",
    "STALE": "warning",
    "GONE_NAME": "warning",
    "MISSING_FILE": "warning",
    "UNKNOWN_ID": "warning",
    "DUPLICATE": "warning",
    "MODIFIED_BODY": "warning",
    "WIDE_PATTERN": "warning",
    "UNEARNED_SKILL": "warning",
    "OUTDATED_SKILL": "warning",
    "DRIFTED": "note",
    "MOVED_FILE": "note",
    "UNCHECKED": "note",
    "CITED_FILE": "note",
}

# A message is one line, and may end with this and the lesson's own lines.
QUOTED_FIX = " Its fix:\n"
_FIX_BYTES = 400


def quoted_fix(record: Record) -> str:
    return QUOTED_FIX + quote(fix, _FIX_BYTES) if (fix := advice.of(record)) else ""


class Finding(NamedTuple):
    code: str
    path: str
    line: int
    message: str
    id: str | None = None
    culprit: Culprit | None = None
    lines: BrokenAnchor | None = None  # The code then and now.
    names: tuple[Gone, ...] = ()
    level: Severity | None = None  # In place of its code's.

    @property
    def severity(self) -> Severity:
        if self.names:
            return "warning" if self.names[0].is_alarm else "note"
        return self.level or SEVERITY[self.code]
