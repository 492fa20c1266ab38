"""Lessons that are the bullets of a list, or the rows of a table."""

import re
from typing import NamedTuple

from compound.base import limits
from compound.base.text import one_line
from compound.records import markdown, parts
from compound.records.markdown import Block

_TITLE_LENGTH, _MANY = 240, 8
_BULLET = r"(?:[-*+]|\d{1,3}[.)]) +"
_DATE = r"[\[(]?20\d\d-\d\d-\d\d[\])]?"
_BOLD_OPENING = rf"(?s)(?:{_DATE}[-–—: ]*)?\*\*(.{{1,400}}?)\*\*"
_CELL = r"((?:`[^`]{1,200}`|\\\||[^|])*+)\|"
_RULE = r"\|? *:?-+:? *(?:\| *:?-+:? *)+\|? *$"
# A heading that says only what kind of notes follow, so that each is about something else.
_MIXED_BAG = (
    r"(?i)\b(?:lessons|learnings|notes|preferences|patterns|mistakes|gotchas|pitfalls|rules|tips"
    r"|corrections|general|misc\w*|conventions)\b|教训|偏好|规则|注意事项"
)


class Item(NamedTuple):
    title: str
    start: int
    text_start: int
    end: int
    columns: str = ""


def lessons(body: str, block: Block) -> list[Item]:
    """Those that are lessons wherever they stand: each has a fix, or a date and a claim."""
    text = body[block.text_start : block.end]
    if "|" in text and (rows := _rows(text, block.text_start)):
        return rows
    if "**" not in text:
        return []
    bullets = _bullets(body, block)
    telling = [item for item in bullets if _has_own_fix(body[item.text_start : item.end])]
    return bullets if len(telling) > 1 and 3 * len(telling) >= len(bullets) else []


def notes(body: str, block: Block) -> list[Item]:
    """In a file of lessons, plainer bullets are lessons too, unless they share one subject."""
    bullets = _bullets(body, block)
    texts = [body[item.text_start : item.end] for item in bullets]
    if len(bullets) < 2 or 2 * sum(map(len, texts)) < block.end - block.text_start:
        return []
    if body[block.text_start : bullets[0].start].rstrip().endswith((":", "：")):
        return []  # They finish the sentence above them.
    if 2 * sum(bool(_claim(text) or re.match(_DATE, text)) for text in texts) > len(texts):
        return bullets
    is_mixed = len(block.heading.split()) < 6 and re.search(_MIXED_BAG, block.heading)
    if is_mixed or block.level < 2 or len(bullets) >= _MANY:
        group = f"{one_line(block.heading, _TITLE_LENGTH)}: " if block.level > 1 else ""
        return [item._replace(title=group + item.title) for item in bullets]
    return []


def row_as_text(columns: str, row: str) -> str:
    """Each cell after its column's name, as a label."""
    named = zip(_cells(columns), _cells(row), strict=False)
    return "\n\n".join(f"**{name.strip('*')}:** {cell}" for name, cell in named if cell)


def status_cells(text: str) -> list[str]:
    """What a table gives beside `Status`, and under it if the table has only one row."""
    rows = [_cells(line) if "|" in line and not code else [] for line, code in markdown.lines(text)]
    for number, cells in enumerate(rows):
        for column, cell in enumerate(cells):
            if len(cell.split()) == 1 and parts.role(cell, 2) == parts.STATUS:
                rule, under, following = (*rows[number + 1 : number + 4], [], [], [])[:3]
                is_only_row = rule and set(rule[0]) <= set(":-") and not following
                beside = cells[column + 1 : column + 2]
                return under[column : column + 1] + beside if is_only_row else beside
    return []


def without_title(text: str, title: str) -> str:
    """A bullet without the bold words that are its title, unless they are all of it."""
    bold = re.match(_BOLD_OPENING, text)
    if bold and one_line(bold[1]).rstrip(".:。") == title and text[bold.end() :].strip():
        return text[bold.end() :]
    return text


def _bullets(body: str, block: Block) -> list[Item]:
    """The top-level ones, each with the lines up to the next."""
    starts, offset = [], block.text_start
    for line, fenced in markdown.lines(body[block.text_start : block.end]):
        if not fenced and (mark := re.match(_BULLET, line)):
            starts.append((offset, offset + mark.end()))
        offset += len(line) + 1
    del starts[limits.FILE_LESSONS + 1 :]  # One more shows that the limit was passed.
    ends = [start for start, _ in starts[1:]] + [block.end]
    return [
        Item(_title(body[text_start:end]), start, text_start, end)
        for (start, text_start), end in zip(starts, ends, strict=False)
    ]


def _claim(text: str) -> str:
    """The bold words that open a bullet, if they are a statement and no mere label."""
    bold = re.match(_BOLD_OPENING, text)
    words = one_line(bold[1]) if bold else ""
    is_long = len(words.split()) > 3 or (len(words) > 8 and not words.isascii())
    is_label = len(words.split()) < 5 and parts.role(words, 2)
    return words if (is_long or words.endswith(".")) and not is_label else ""


def _has_own_fix(text: str) -> bool:
    names = re.findall(r"\*\*([^*\n]{1,40}?)(?:[:：]\*\*|\*\* ?[:：])", text)
    return bool(_claim(text)) and any(parts.role(name, 2) == "resolution" for name in names)


def _title(text: str) -> str:
    first = re.split(r"(?<=[.!?]) |(?<=。)| — ", one_line(text[:1000]), maxsplit=1)[0]
    return one_line(_claim(text) or first.replace("**", ""), _TITLE_LENGTH).rstrip(".:。")


def _rows(text: str, offset: int) -> list[Item]:
    rows: list[Item] = []
    columns, above, subject = "", "", 0
    for line, fenced in markdown.lines(text):
        if fenced or "|" not in line:
            columns = ""
        elif columns and len(cells := _cells(line)) > subject:
            title = one_line(cells[subject].replace("**", ""), _TITLE_LENGTH)
            rows.append(Item(title, offset, offset, offset + len(line), columns))
        elif max(len(line), len(above)) < 2000 and re.match(_RULE, line):
            roles = [parts.role(name, 2) for name in _cells(above)]
            if "resolution" in roles and "problem" in roles:
                columns, subject = above, roles.index("problem")
        above, offset = line, offset + len(line) + 1
    return rows if len(rows) > 1 else []


def _cells(row: str) -> list[str]:
    cells = re.findall(_CELL, row.strip().removeprefix("|").removesuffix("|") + "|")
    return [cell.strip().replace("\\|", "|") for cell in cells]
