"""Whether a lesson still holds, by our own keys and by other tools' marks."""

import posixpath
import re
from typing import NamedTuple

from compound.records import markdown, parts

_WITHDRAWN = (
    r"\W*(?:deprecated|super[sc]eded|retired|rejected|obsolete|withdrawn|archived|replaced"
    r"|abandoned|invalidated|已?(?:废弃|弃用|作废|过时|被[^\n，。]{0,80}取代)|廃止|非推奨|폐기)"
    r"(?:了|済み|됨)?"
)
# The word is said of the record only if no object follows it, as one does in `Replaced the driver`.
_NO_OBJECT = (
    r"[*_ \t]*+(?:[^\w`]*$|[\n,;:()\]|→—–，。；：（于]|[-.!/]++(?!\w)|\d{4}[-/.年])"
    r"|[*_ -]++(?:by|in favou?r)[\s:_-]++\S| and \w+(?:\W*$| by )"
    r"|(?<!replaced)[*_ ]++(?:\[|(?:as|since|after|because|due|in|on|for|with|from|per|see|now)\b)"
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
    """`Partly superseded`, `resolved` and `Retired the old job` do not."""
    return bool(status) and re.match(f"(?i){_WITHDRAWN}(?:{_NO_OBJECT})", status) is not None


def status_cells(text: str) -> list[str]:
    """What a table gives beside `Status`, and under it if the table has only one row."""
    rows = [
        markdown.cells(line) if "|" in line and not code else []
        for line, code in markdown.lines(text)
    ]
    for number, cells in enumerate(rows):
        for column, cell in enumerate(cells):
            if len(cell.split()) == 1 and parts.role(cell, 2) == parts.STATUS:
                rule, under, following = (*rows[number + 1 : number + 4], [], [], [])[:3]
                is_only_row = rule and set(rule[0]) <= set(":-") and not following
                beside = cells[column + 1 : column + 2]
                return under[column : column + 1] + beside if is_only_row else beside
    return []


def is_struck_out(title: str) -> bool:
    """As in `[SUPERSEDED] Use sleep`, `Use sleep (deprecated)` or `~~Use sleep~~`."""
    if not title.endswith((")", "）", "]")) and not title.startswith("["):
        return title.startswith("~~")
    notes = re.findall(r"^\W*\[([^\]]{1,40})\]|[(（\[]([^()（）\[\]]{1,60})[)）\]]$", title[:400])
    mark = rf"(?i){_WITHDRAWN}|\W*(?:super[sc]eded|replaced|deprecated) by .*"
    return any(re.fullmatch(mark, opening or closing) for opening, closing in notes)


def is_archived(record_id: str) -> bool:
    *folders, _ = record_id.partition("#")[0].lower().split("/")
    return any(folder.strip("_.") in _ARCHIVES for folder in folders)


def outlasts_archive(title: str, status: str) -> bool:
    """It says that it holds. Or it is a bug report, which is archived because it was fixed."""
    is_held = re.match(r"(?i)\W*(?:active|fixed)\b|.{0,30}修复", status)
    return bool(is_held or re.match(r"(?i)bug ?[:：]", title))


def linked_successor(status: str, path: str) -> str | None:
    """The file in `Superseded by [ADR 9](0009-events.md)`."""
    link = re.search(r"\]\(([^\s():#]{1,300}\.md)\)", status) if withdraws(status) else None
    return link and posixpath.normpath(posixpath.join(posixpath.dirname(path), link[1]))
