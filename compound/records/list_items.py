"""What may repeat in the text under one heading: bold lines, labels, a table's rows or bullets."""

import re
from collections import Counter
from typing import NamedTuple

from compound.base import limits
from compound.base.masking import mask
from compound.base.text import one_line
from compound.records import parts
from compound.records.markdown import Block, cells

_TITLE_LENGTH = 240
_BULLET = re.compile(r"(?m)^(?:[-*+]|\d{1,3}[.)]) +")
_BOLD = r"\*\*(.{1,400}?)\*\*"
_BOLD_OPENING = re.compile(rf"(?s)(?:[\[(]?20\d\d-\d\d-\d\d[\])]?[-–—: ]*)?{_BOLD}")
_BOLD_LINE = re.compile(
    r"(?m)^\*\*((?:.|\n(?!\n)){1,400}?)\*\*"
    r"|^(?:<details>\s*+)?<(?:summary|h[2-6])\b[^<>]{0,200}>((?s:.){1,400}?)</(?:summary|h\d)>"
)
_LINE_END = re.compile(r"(?m) *$")
_RULE = re.compile(r"(?m)^(.{1,2000})\n\|? *+:?-++:? *+(?:\| *+:?-++:? *+)++\|? *$")
_LABEL = re.compile(
    r"(?m)\*\*([^*\n]{1,40}?)(?:[:：?]\*\*|\*\* ?[:：])|^\*\*([^*\n]{1,30})(?:\*\*$|(?<=\.)\*\*)"
    r"|^ {0,4}(?:[-*+] )?([^\W\d_][^\n:：*`.]{0,24})(?::(?= |$)|：)|^\*\*(\w{1,12})[:：] "
)


class Place(NamedTuple):
    """Where a lesson lies. It survives a trip through JSON, so the index can keep it."""

    title: str
    name: str  # The words that its id is made of.
    start: int  # Offsets into the body: the lesson's first line, its text, and its end.
    text_start: int
    end: int
    columns: str = ""  # For a table's row, the table's first line.


def words(text: str) -> float:
    """How much a title says, in any script. Numbers say nothing."""
    unspaced = len(re.findall("[\u3040-\u9fff]", text))
    return len(re.findall(r"[^\W\d\u3040-\u9fff][^-\s\u3040-\u9fff]*", text)) + unspaced / 2


def labels(prose: str, start: int, end: int) -> list[tuple[str, re.Match[str]]]:
    """Each that is written like `**Fix:**` or `Fix:`, whatever it says."""
    found = _LABEL.finditer(prose, start, end)
    return [(label[label.lastindex or 0].strip(" .").lower(), label) for label in found]


def bullets(prose: str, block: Block) -> list[Place]:
    marks = _BULLET.finditer(prose, block.text_start, block.end)
    return _items(prose, [mark.span() for mark in marks], block.end)


def bold_lines(prose: str, block: Block, names: set[str]) -> list[Place]:
    """What stands in for headings: bold lines or statements that are none of the labels `names`."""
    found = []
    for one in _BOLD_LINE.finditer(prose, block.text_start, block.end):
        bold = one_line(one[1] or re.sub("</?(?:b|strong)>", "", one[2]))
        is_line = _LINE_END.match(prose, one.end())
        is_inside = one.start() > block.text_start and prose[one.start() - 2] not in "\n "
        is_label = bold.strip(" .?").lower() in names or bold.endswith((":", "："))
        if not (is_label or is_inside) and words(bold) > (1 if is_line else 3):
            found.append((one, bold))
    ends = [one.start() for one, _ in found[1:]] + [block.end]
    return [
        _item(bold.rstrip(".:。："), one.start(), one.end(), end)
        for (one, bold), end in zip(found, ends, strict=False)
    ]


def label_runs(prose: str, block: Block) -> list[Place]:
    """As in `Problem: … Fix: … Problem: … Fix: …`, where the first label opens each lesson."""
    found = labels(prose, block.text_start, block.end)
    counts = Counter(name for name, _ in found)
    if not found or counts[first := found[0][0]] < 2 or parts.role(first, 2) == parts.ATTEMPTS:
        return []
    lines = [
        (prose.rfind("\n", 0, label.start()) + 1, label) for name, label in found if name == first
    ]
    opening = [(line, label.end()) for line, label in lines if label.start() - line < 5]
    return [place._replace(text_start=place.start) for place in _items(prose, opening, block.end)]


def rows(prose: str, block: Block) -> list[Place]:
    """Each is named by its cell for the problem, or else by the first that holds a few words."""
    if "|" not in prose[block.text_start : block.end]:
        return []
    tables = list(_RULE.finditer(prose, block.text_start, block.end))
    found = []
    for table, end in zip(tables, [*(t.start() for t in tables[1:]), block.end], strict=False):
        roles = [parts.role(name, 2) for name in cells(table[1])]
        for row in re.compile(r"(?m)^.+").finditer(prose, table.end(), end):
            if "|" not in row[0]:
                break
            told = cells(row[0])
            stated = [cell for cell, role in zip(told, roles, strict=False) if role == "problem"]
            subject = next(iter(stated + [cell for cell in told if words(cell) > 2]), told[0])
            title = one_line(mask(subject).replace("**", ""), _TITLE_LENGTH)
            found.append(_item(title, row.start(), *row.span())._replace(columns=table[1]))
    return [place for place in found if place.title]


def claim(prose: str, start: int, end: int) -> re.Match[str] | None:
    """The bold words that open a text, if they are a statement and no mere label."""
    bold = _BOLD_OPENING.match(prose, start, end)
    text = one_line(bold[1]) if bold else ""
    is_long = len(text.split()) > 3 or (len(text) > 8 and not text.isascii())
    is_label = len(text.split()) < 5 and parts.role(text, 2)
    return bold if (is_long or text.endswith(".")) and not is_label else None


def first_sentence(text: str) -> str:
    first = re.split(r"(?<=[.!?]) |(?<=。)| — ", one_line(mask(text[:1000])), maxsplit=1)[0]
    return one_line(first.replace("**", "").replace("\0", ""), _TITLE_LENGTH).rstrip(".:。")


def _items(prose: str, marks: list[tuple[int, int]], last: int) -> list[Place]:
    """From each mark to the next. A claim that has more text after it is the title alone."""
    del marks[limits.FILE_LESSONS + 1 :]  # One more shows that the limit was passed.
    found = []
    for (start, text_start), end in zip(marks, [*(m[0] for m in marks[1:]), last], strict=False):
        if bold := claim(prose, text_start, end):
            title = one_line(bold[1], _TITLE_LENGTH).rstrip(".:。")
            text_start = bold.end() if prose[bold.end() : end].strip() else text_start
        else:
            text = prose[text_start : min(end, text_start + 1000)]
            title = first_sentence(text.strip().partition("\n**")[0])
        found.append(_item(title, start, text_start, end))
    return found


def _item(title: str, start: int, text_start: int, end: int) -> Place:
    return Place(title, id_words(title), start, text_start, end)


def id_words(title: str) -> str:
    return " ".join(mask(title).split()[:10])[:80]
