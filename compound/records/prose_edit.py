"""Changing a section's text. Its comments, definitions and unmentioned subsections stay."""

import re
from collections import Counter

from compound.records import headings, markdown
from compound.records.markdown import Block


class Uneditable(Exception):
    """The new text would change how another part of the file is read."""


def new_body(lead: str | None, sections: dict[str, str]) -> str:
    parts = [f"## {headings.OWN[role]}\n\n{text}" for role, text in sections.items()]
    return "\n\n".join([lead, *parts] if lead else parts) + "\n"


def with_sections(
    body: str, lead: str | None, sections: dict[str, str], warnings: list[str]
) -> str:
    """`body` with the opening text and each role's section replaced, or added at the end."""
    if lead is not None:
        blocks = markdown.blocks(body)
        titled = len(blocks) > 1 and blocks[1].level == 1 and not body[: blocks[0].end].strip()
        body = replaced(body, blocks[1 if titled else 0], lead, warnings)
    for role, text in sections.items():
        fitting = [b for b in markdown.blocks(body) if headings.role(b.heading, b.level) == role]
        if fitting:
            block = min(fitting, key=lambda b: headings.rank(b.heading))
            body = replaced(body, block, text, warnings)
        else:
            body = _appended(body, headings.OWN[role], text)
    return body


def verification_text(command: str, result: str) -> str:
    return f"{markdown.fence(command, 'sh')}\n\n{markdown.escape(result)}"


def replaced(body: str, block: Block, text: str, warnings: list[str]) -> str:
    """Only the characters between the block's heading and its end can differ."""
    old = body[block.text_start : block.end]
    above, prose, below = _apart(old, text, warnings)
    if text in (prose, old.strip()):
        return body
    if markdown.has_open_fence(body):
        raise Uneditable
    margin = old[: len(old) - len(old.lstrip())].rpartition("\n")
    before = margin[0] + margin[1] if old.strip() else "\n"
    if not body[: block.text_start].endswith("\n") and block.level:
        before = "\n\n"
    after = old[len(old.rstrip()) :] if old.strip() else ""
    if "\n" not in after:
        after = "\n\n" if block.end < len(body) else "\n"
    section = before + "\n\n".join([*above, text, *below]) + after
    edited = body[: block.text_start] + section + body[block.end :]
    in_section = Counter(_asides(old))
    _require_same_outline(body, edited, [], Counter(_asides(body)) - in_section)
    return edited


def _appended(body: str, heading: str, text: str) -> str:
    gap = "\n" * max(2 - (len(body) - len(body.rstrip("\n"))), 0) if body.strip() else "\n"
    edited = f"{body}{gap}## {heading}\n\n{text}\n"
    _require_same_outline(body, edited, [heading], Counter(_asides(body)))
    return edited


def _apart(old: str, text: str, warnings: list[str]) -> tuple[list[str], str, list[str]]:
    """What must stay above the new text, the old prose itself, and what must stay below it."""
    given = {part.heading for part in markdown.blocks(text, deepest=6)}
    subsections = markdown.blocks(old, deepest=6)
    top = min((part.level for part in subsections[1:]), default=6)
    own, below = "", []
    for part in markdown.blocks(old, deepest=top):
        if part.level and part.heading not in given:
            below.append(old[part.start : part.end].strip())
            warnings.append(f"Kept `{'#' * part.level} {part.heading}`. To drop it, edit the file.")
        else:
            own += old[part.start : part.end]
    restated = set(map(_name, _asides(text)))
    above: list[str] = []
    inside: list[str] = []
    pieces, done = [], 0
    for start, end in markdown.asides(own):
        if _name(own[start:end]) not in restated:
            pieces.append(own[done:start])
            is_leading = len(above) == len(pieces) - 1 and not pieces[-1].strip()
            (above if is_leading else inside).append(own[start:end])
            done = end
    prose = "".join([*pieces, own[done:]]).strip()
    return above, prose, inside + below


def _asides(text: str) -> list[str]:
    return [text[start:end] for start, end in markdown.asides(text)]


def _name(aside: str) -> str:
    """A definition is restated by any with its label."""
    label = re.match(r" *\[[^\]]*\]:", aside)
    return label[0].strip().casefold() if label else aside


def _require_same_outline(body: str, edited: str, added: list[str], asides: Counter[str]) -> None:
    before, after = ([block.heading for block in markdown.blocks(text)] for text in (body, edited))
    if before + added != after or asides - Counter(_asides(edited)):
        raise Uneditable
