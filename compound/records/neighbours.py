"""What stands in a part's place in the file without being that part, and so outlasts its text."""

import re
from typing import NamedTuple

from markdown_it import MarkdownIt

from compound.records import headings, markdown, parts
from compound.records.markdown import Block

_BOUNDARY = r"(?i) {0,3}<h[1-6]\b.*?>(.*?)(?:</h|$)"


class Apart(NamedTuple):
    above: list[str]
    prose: str  # The part itself.
    below: list[str]


def apart(old: str, place: Block, text: str, warnings: list[str]) -> Apart:
    """Whatever the new `text` says again is the part's own."""
    role = headings.role(place.heading, max(place.level, 2))
    restated = {name for _, name in _boundaries(text, role)}
    own, below = "", []
    boundaries = _boundaries(old, role)
    if place.level == parts.LABEL:
        boundaries = sorted([*boundaries, *_second_paragraph(old, text)])
    starts = [0, *(start for start, _ in boundaries), len(old)]
    for name, start, end in zip(
        ["", *(name for _, name in boundaries)], starts, starts[1:], strict=False
    ):
        if not name or name in restated:
            own += old[start:end]
        elif kept := old[start:end].strip():
            below.append(kept)
            warnings.append(f"Kept `{name[:60]}`. To drop it, edit the file.")
    above, prose, inside = _without_asides(own, text)
    return Apart(above, prose, inside + below)


def own_length(old: str, place: Block) -> int:
    """How far the part runs before another begins within it, such as the failed attempts."""
    role = headings.role(place.heading, max(place.level, 2))
    others = (at for at, name in _boundaries(old, role) if headings.role(name, 3) not in ("", role))
    return next(others, len(old))


def asides_not_restated(old: str, text: str) -> list[str]:
    restated = {_name(text[start:end]) for start, end in markdown.asides(text)}
    found = (old[start:end] for start, end in markdown.asides(old))
    return [aside for aside in found if _name(aside) not in restated]


def _boundaries(text: str, role: str) -> list[tuple[int, str]]:
    """Where each subsection starts, and each label of another part, with its name."""
    visible = markdown.without_asides(text)
    lines = visible.split("\n")
    offsets = [0]
    for line in lines:
        offsets.append(offsets[-1] + len(line) + 1)
    # A real parser, since a heading that compound does not read must still not be written over.
    tokens = MarkdownIt().disable("inline").parse(visible.replace("\r", " "))
    found = []
    for token, following in zip(tokens, [*tokens[1:], None], strict=False):
        if token.map and token.type == "heading_open" and following:
            found.append((token.tag, offsets[token.map[0]], following.content))
        elif (
            token.map and token.type == "html_block" and (tag := re.match(_BOUNDARY, token.content))
        ):
            found.append(("h2", offsets[token.map[0]], tag[1]))
    top = min((tag for tag, _, _ in found), default="")
    first_top = next((start for tag, start, _ in found if tag == top), len(text))
    kept = [(start, name or "#") for tag, start, name in found if tag == top or start < first_top]
    opening = Block("", 0, 0, 0, kept[0][0] if kept else len(text))
    labels = [
        (label.start, label.heading)
        for label in parts.labels(visible, opening)
        if headings.role(label.heading, parts.LABEL) not in ("", role)
    ]
    return labels + kept


def _second_paragraph(old: str, text: str) -> list[tuple[int, str]]:
    """Nothing marks where a label's text ends, so only its first paragraph is surely its own."""
    offset, has_text, is_after_gap = 0, False, False
    for line, fenced in markdown.lines(old):
        is_prose = not fenced and re.match(r"\s|[-*+] |\d+\. |$", line) is None
        if is_prose and has_text and is_after_gap and line not in text:
            return [(offset, line)]
        has_text, is_after_gap = has_text or bool(line.strip()), not line.strip()
        offset += len(line) + 1
    return []


def _without_asides(own: str, text: str) -> tuple[list[str], str, list[str]]:
    staying = set(asides_not_restated(own, text))
    above: list[str] = []
    inside: list[str] = []
    pieces, done = [], 0
    for start, end in markdown.asides(own):
        if own[start:end] in staying:
            pieces.append(own[done:start])
            is_leading = not inside and not pieces[-1].strip()
            (above if is_leading else inside).append(own[start:end])
            done = end
    return above, "".join([*pieces, own[done:]]).strip(), inside


def _name(aside: str) -> str:
    """A definition is restated by any with its label."""
    label = re.match(r"[ >]*(\[[^\]]*\]):", aside)
    return label[1].casefold() if label else aside
