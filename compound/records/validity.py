"""Whether a lesson still holds, by our own keys and by other tools' marks."""

import posixpath
import re
from typing import NamedTuple

_WITHDRAWN = (
    r"\W*(?:deprecated|super[sc]eded|retired|rejected|obsolete|withdrawn|archived|replaced"
    r"|abandoned|invalidated)\b|\W*已?(?:废弃|弃用|作废|过时|被取代|廃止|非推奨|폐기)"
)
_ARCHIVES = ("archive", "archived", "archives", "deprecated", "obsolete", "superseded", "归档")


class Validity(NamedTuple):
    """It survives a trip through JSON, so the index can keep it."""

    is_withdrawn: bool  # With no date.
    retired: str | None
    valid_from: str | None
    valid_until: str | None
    successor: str | None

    def in_force(self, day: str) -> bool:
        """Retirement takes effect on its date; `valid_until` includes its date."""
        if self.is_withdrawn or (self.retired and self.retired <= day):
            return False
        return (self.valid_from or day) <= day <= (self.valid_until or day)


def withdraws(status: str) -> bool:
    """`Partly superseded` and `resolved` do not."""
    return bool(status) and re.match(_WITHDRAWN, status, re.IGNORECASE) is not None


def is_struck_out(title: str) -> bool:
    """As in `[SUPERSEDED] Use sleep`, `Use sleep (deprecated)` or `~~Use sleep~~`."""
    if not title.endswith((")", "）", "]")) and not title.startswith("["):
        return title.startswith("~~")
    notes = re.findall(r"^\W*\[([^\]]{1,40})\]|[(（\[]([^()（）\[\]]{1,60})[)）\]]$", title[:400])
    return any(re.fullmatch(rf"(?:{_WITHDRAWN})(?: by .*)?", a or b, re.I) for a, b in notes)


def is_archived(record_id: str) -> bool:
    *folders, _ = record_id.partition("#")[0].lower().split("/")
    return any(folder.strip("_.") in _ARCHIVES for folder in folders)


def is_closed_bug(title: str, status: str) -> bool:
    """A bug report is archived because it was fixed, and that fix is still the lesson."""
    return bool(
        re.match(r"(?i)bug ?[:：]", title) or re.match(r"(?i)\W*fixed\b|.{0,30}修复", status)
    )


def linked_successor(status: str, path: str) -> str | None:
    """The file in `Superseded by [ADR 9](0009-events.md)`."""
    link = re.search(r"\]\(([^\s():#]{1,300}\.md)\)", status) if withdraws(status) else None
    return link and posixpath.normpath(posixpath.join(posixpath.dirname(path), link[1]))
