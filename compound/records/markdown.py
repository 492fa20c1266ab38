"""Markdown bodies: splitting them at headings, and making any text safe to put under one."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from compound.base.text import one_line

_FENCE = re.compile(r" *(`{3,}(?![^`]*`)|~{3,})")
# What would end a section, now or after a formatter: a heading, its underline, a conflict marker.
_STRUCTURE = r"( {0,3})(\\*)(#{1,2}(?:\s|$)|(?:-+|=+)\s*$|[<>]{7}(?:\s|$))"
_ESCAPED_FENCE = r"( *)(\\+)(```|~~~)"
_HEADING_LINE = re.compile(r"(?m)\n(?:(?P<marks>#++)[^\S\n](?P<title>.*)|(?:==++|--++)[^\S\n]*+$)")
_NO_HEADING = r" {4}|\t| *(?:[-+*]\s|[>|<]|\d+[.)] .*[.。]$|[-=*_ ]+$|\[[^\]]*\]:)"
CELL = r"((?:`[^`]{1,200}`|\\\||[^|])*+)\|"
_COMMENT_CLOSERS = {"<!--": "-->", "{/*": "*/}"}
_ASIDE_OR_CODE = (
    r"(?m)(?P<code>`[^`\n]{1,500}`)|<!--|\{/\*"
    # A footnote runs to a blank line, and on through indented paragraphs.
    r"|^ {0,3}\[\^[^\]\n]{1,200}\]:.*(?:\n(?![\[#])[ \t]*+[^\s\0].*|\n++(?: {2}|\t)\s*+\S.*)*+"
    r"|^[ >]{0,8}\[[^\]\n]{1,999}\]:[ \t]*+\n?[ \t]*+(?:<[^>\n]*+>|\S++)"
    r"""(?:\s{1,80}+["'(].*["')])?[ \t]*$"""
)


class Block(NamedTuple):
    heading: str  # Empty for the text before the first heading.
    level: int
    start: int  # Offsets into the body: the heading's line, the text under it, and its end.
    text_start: int
    end: int


def lines(text: str) -> Iterator[tuple[str, bool]]:
    """Each line, and whether it is part of a fenced block. A fence never closed is not one."""
    split = text.split("\n")
    fenced = [False] * len(split)
    for opener, closer in sorted(_closers(split).items()):
        if not fenced[opener]:
            fenced[opener : closer + 1] = [True] * (closer + 1 - opener)
    return zip(split, fenced, strict=True)


def has_open_fence(text: str) -> bool:
    """With one fence unclosed, the others may have paired up wrongly."""
    return any(_FENCE.match(line) for line, fenced in lines(text) if not fenced)


def _closers(split: list[str]) -> dict[int, int]:
    """For each line that could open a fence, the line that would close it."""
    closers = {}
    later: dict[str, list[tuple[int, int]]] = {"`": [], "~": []}  # (length, line), nearest last.
    marked = [number for number, line in enumerate(split) if "```" in line or "~~~" in line]
    for number in reversed(marked):
        if not (fence := _FENCE.match(split[number])):
            continue
        length, stack = len(fence[1]), later[fence[1][0]]
        if closer := next((line for size, line in reversed(stack) if size >= length), None):
            closers[number] = closer
        if split[number].strip() == fence[1]:
            while stack and stack[-1][0] <= length:
                stack.pop()
            stack.append((length, number))
    return closers


def blocks(body: str, deepest: int = 2) -> list[Block]:
    """The body cut at each heading of level `deepest` or above, marked with `#` or underlined."""
    starts = [("", 0, 0, 0), *(one for one in _headings(body) if one[1] <= deepest)]
    ends = [start[2] for start in starts[1:]] + [len(body)]
    return [Block(*start, end) for start, end in zip(starts, ends, strict=True)]


@lru_cache(2)  # A record asks for its sections, and again for its parts.
def _headings(body: str) -> list[tuple[str, int, int, int]]:
    prose, found, last_end = (
        without_code(body),
        [],
        0,
    )  # Nothing before `last_end` is looked at again.
    for line in _HEADING_LINE.finditer(f"\n{prose}"):
        start, end = line.span()  # In `prose`, these take in the line break after it.
        if marks := line["marks"]:
            heading, level = one_line(line["title"]).removesuffix(f" {marks}"), len(marks)
        else:  # An underline makes a heading of the line above, if that is a paragraph by itself.
            *above, text = prose[last_end:start].removesuffix("\n").rsplit("\n", 2)
            start = last_end = max(start - len(text) - 1, last_end)
            is_alone = text.strip("\0 ") and not "".join(above[-1:]).strip("\0 \t")
            if not is_alone or re.match(_NO_HEADING, text):
                continue
            heading, level = one_line(text), 1 if "=" in line[0] else 2
        found.append((heading, level, start, last_end := end))
    return found


def nested(flat: list[Block]) -> list[Block]:
    """The headings, each running on through its subsections."""
    ends: dict[int, int] = {}
    open_blocks: list[Block] = []
    for block in flat[1:]:
        while open_blocks and open_blocks[-1].level >= block.level:
            ends[open_blocks.pop().start] = block.start
        open_blocks.append(block)
    return [block._replace(end=ends.get(block.start, flat[-1].end)) for block in flat[1:]]


def without_asides(text: str) -> str:
    """With spaces for each comment and definition, so that offsets and lines hold."""
    pieces, done = [], 0
    for start, end in asides(text):
        pieces += [text[done:start], re.sub(".", " ", text[start:end])]
        done = end
    return "".join([*pieces, text[done:]])


@lru_cache(2)
def without_code(text: str) -> str:
    """With a NUL for each character of a fenced block, so that offsets and lines hold."""
    if "```" not in text and "~~~" not in text:
        return text
    return "\n".join("\0" * len(line) if fenced else line for line, fenced in lines(text))


def cells(row: str) -> list[str]:
    found = re.findall(CELL, row.strip().removeprefix("|").removesuffix("|") + "|")
    return [cell.strip().replace("\\|", "|") for cell in found]


def hash_level(line: str) -> int:
    """The level of a heading that is marked with `#`, or 0."""
    marks = re.match(r"(#+)\s", line)
    return len(marks[1]) if marks else 0


def asides(text: str) -> Iterator[tuple[int, int]]:
    """Where the comments, footnotes and link definitions are. None is in code."""
    if "<!--" not in text and "{/*" not in text and "]:" not in text:
        return
    done, unclosed = 0, set()
    for found in re.finditer(_ASIDE_OR_CODE, without_code(text)):
        start, end = found.span()
        if start < done or found["code"] or found[0] in unclosed:
            continue
        if closer := _COMMENT_CLOSERS.get(found[0]):
            if (end := text.find(closer, end)) < 0:
                unclosed.add(found[0])
                continue
            end += len(closer)
        yield start, end
        done = end


def escape(text: str) -> str:
    """Backslash what would otherwise break out of a section. `unescape` undoes it exactly."""
    escaped = []
    for line, fenced in lines(text):
        if not fenced and (found := _escapable(line) or _FENCE.match(line)):
            indent = len(found[0]) - len(found[0].lstrip(" "))
            line = f"{line[:indent]}\\{line[indent:]}"
        escaped.append(line)
    return "\n".join(escaped)


def unescape(text: str) -> str:
    if "\\" not in text:
        return text
    return "\n".join(
        line.replace("\\", "", 1) if not fenced and _escapable(line) else line
        for line, fenced in lines(text)
    )


def _escapable(line: str) -> re.Match[str] | None:
    return re.match(_STRUCTURE, line) or re.match(_ESCAPED_FENCE, line)


def fence(code: str, language: str = "") -> str:
    longest = max(map(len, re.findall("`+", code)), default=0)
    marks = "`" * max(3, longest + 1)
    return f"{marks}{language}\n{code}\n{marks}"


def split_fence(text: str) -> tuple[str | None, str]:
    """The code of the first fenced block, and the text around it."""
    split = text.split("\n")
    closers = _closers(split)
    if not closers:
        return None, text
    first = min(closers)
    around = split[:first] + split[closers[first] + 1 :]
    return "\n".join(split[first + 1 : closers[first]]), "\n".join(around).strip()


def without_formatting(text: str) -> str:
    """Without what a formatter changes: spacing, escapes, and the marks of lists and emphasis."""
    return re.sub(r"(?m)^ *(?:> ?)*(?:[-+*] )?|[\s\\]", "", text).replace("_", "*")
