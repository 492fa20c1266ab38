"""Where the parts of a lesson stand: under headings of any depth, or after labels."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from compound.records import headings, markdown
from compound.records.markdown import Block

LABEL = 7  # The level of a label, below that of every heading.
_BOLD_LABEL = (
    r"\*\*([^*\n]{1,60}?)(?:[:：]\*\*|\*\* ?[:：]|\?\*\*)|(?<![^\n])\*\*([^*\n]{1,30})\*\*$"
)
_PLAIN_LABEL = r"(?:[-*+] )?([^\W\d_][^\n:：*`.]{0,24})(?::(?= |$)|：)"
_LIST_MARKS = ("", "-", "*", "+", ">")
_DATED = r"\W*\w[\w ]{0,20}\W*[:：]\W*\d{4}-\d\d-\d\d"


class Part(NamedTuple):
    role: str
    block: Block  # It runs to the next heading of its level or above, or to the next label.


def of(body: str, title: str = "") -> list[Part]:
    """Every heading and label that has a role, in order, but those among failed attempts."""
    flat = markdown.blocks(body, deepest=6)
    found = [block for block in markdown.nested(flat) if block.heading != title]
    found += [label for block in flat for label in labels(body, block)]
    parts, attempts_end = [], 0
    for block in sorted(found, key=lambda block: block.start):
        role = headings.role(block.heading, max(block.level, 2))
        if role and block.start >= attempts_end:
            parts.append(Part(role, block))
            if role == headings.ATTEMPTS:
                attempts_end = block.end
    return parts


def best(body: str, parts: list[Part], role: str) -> Block | None:
    """A `##` section if there is one, then another heading, then a label."""

    def doubt(block: Block) -> tuple[bool, bool, bool, int]:
        is_bookkeeping = re.match(_DATED, body[block.text_start : block.end][:80]) is not None
        return is_bookkeeping, block.level != 2, block.level == LABEL, headings.rank(block.heading)

    blocks = (part.block for part in parts if part.role == role)
    return min((b for b in blocks if body[b.text_start : b.end].strip()), key=doubt, default=None)


def without_attempts(text: str) -> str:
    kept, done = [], 0
    for role, block in of(text):
        if role == headings.ATTEMPTS:
            kept.append(text[done : block.start])
            done = block.end
    return "".join([*kept, text[done:]]).strip()


def labels(body: str, block: Block) -> list[Block]:
    """The labels in a block's text, such as `**Fix:**`, each with what follows it."""
    found = list(_label_starts(body[block.text_start : block.end], block.text_start))
    ends = [start for _, start, _ in found[1:]] + [block.end]
    return [
        Block(name, LABEL, start, text_start, _label_end(body, start, text_start, end))
        for (name, start, text_start), end in zip(found, ends, strict=False)
    ]


def _label_end(body: str, start: int, text_start: int, end: int) -> int:
    """A rule ends a label's text, and so does the next bullet if the label is in one."""
    is_in_list = body[start : start + 2] in ("- ", "* ", "+ ")
    offset = text_start
    for line, fenced in markdown.lines(body[text_start:end]):
        is_rule = line.rstrip() in ("---", "***", "___")
        is_next_bullet = is_in_list and line.startswith(body[start : start + 2])
        if offset > text_start and not fenced and (is_rule or is_next_bullet):
            return offset
        offset += len(line) + 1
    return end


def _label_starts(text: str, offset: int) -> Iterator[tuple[str, int, int]]:
    """One that opens an unindented line ends the label before it, whatever it says."""
    if "**" not in text and ":" not in text and "：" not in text:
        return
    previous = ""
    for line, fenced in markdown.lines(text):
        if not fenced and "**" in line:
            for found in re.finditer(_BOLD_LABEL, line):
                name, before = found[1] or found[2], line[: found.start()]
                opens_line = len(before) < 8 and before.strip() in _LIST_MARKS
                # A list under a label is its text, unless the labels are that list.
                is_peer = opens_line and before == previous
                if headings.role(name, LABEL) or not before or is_peer:
                    start = offset if opens_line else offset + found.start()
                    yield name, start, offset + found.end()
                    previous = before if opens_line else ""
        elif not fenced and (":" in line or "：" in line):
            plain = re.match(_PLAIN_LABEL, line)
            if plain and _is_name(plain[1]):
                yield plain[1], offset, offset + plain.end()
        offset += len(line) + 1


def _is_name(words: str) -> bool:
    """With no bold to mark it, a label is a part's name and nothing more."""
    return len(words.split()) < 3 and bool(headings.role(words, LABEL))
