"""Changing a section's text. Its comments, definitions and unmentioned subsections stay."""

import re
from collections import Counter
from itertools import accumulate, pairwise

from markdown_it import MarkdownIt

from compound.records import markdown, parts, schema1
from compound.records.markdown import Block
from compound.records.record import Record

_BOUNDARY = r"(?i) {0,3}<h[1-6]\b.*?>(.*?)(?:</h|$)"
_Apart = tuple[list[str], str, list[str]]  # What stays above a part, the part, and what is below.


class Uneditable(Exception):
    """The new text would change how another part of the file is read."""


def new_body(lead: str | None, sections: dict[str, str]) -> str:
    written = [f"## {parts.OWN[role]}\n\n{text}" for role, text in sections.items()]
    return "\n\n".join([lead, *written] if lead else written) + "\n"


def of_draft(prose: dict[str, str]) -> tuple[str | None, dict[str, str]]:
    """The opening text and the sections, as Markdown that cannot break out of its place."""
    sections = {role: markdown.escape(prose[role]) for role in schema1.PROSE if role in prose}
    if "command" in prose:
        sections["verification"] = verification_text(prose["command"], prose["result"])
    return markdown.escape(prose["text"]) if "text" in prose else None, sections


def with_sections(
    record: Record, lead: str | None, sections: dict[str, str], warnings: list[str]
) -> str:
    """The body with the opening text and each role's part replaced, added, or removed if empty."""
    body = record.body
    if lead is not None:
        body = _replaced(body, _opening(body), lead, warnings)
    for role, text in sections.items():
        block = _place(record, body, role)
        if block and parts.is_stand_in(block.heading):
            is_unchanged = text == body[block.text_start : block.end].strip()
            block = block if is_unchanged else None
        if block:
            body = _replaced(body, block, text, warnings)
        elif text:
            body = _appended(record, body, parts.OWN[role], text)
    return body


def with_additions(
    record: Record, lead: str | None, sections: dict[str, str], warnings: list[str]
) -> str:
    """The body with each text after what its part says already."""
    body = _extended(record.body, _opening(record.body), lead, warnings) if lead else record.body
    for role, text in sections.items():
        if text and (block := _place(record, body, role)):
            body = _extended(body, block, text, warnings)
        elif text:
            # A part that was read from the front matter would be hidden by the new section.
            earlier = markdown.escape(record.part(role) or "")
            if not _says(earlier, text):
                text = text if _says(text, earlier) else f"{earlier}\n\n{text}"
                body = _appended(record, body, parts.OWN[role], text)
    return body


def _extended(body: str, block: Block, text: str, warnings: list[str]) -> str:
    section = body[block.text_start : block.end]
    old = section[: _own_length(section, block)].rstrip()
    if _says(old, text):
        return body
    if not old:
        return _replaced(body, block, text, warnings)
    if text.startswith(old.strip()) and _says(text, old.strip()):
        addition = text.removeprefix(old.strip())
    elif block.level == parts.LABEL and "\n" not in old + text:
        addition = f" {text}"  # The label may be one bullet of a list.
    else:
        addition = f"\n\n{text}"
    if markdown.has_open_fence(body):
        raise Uneditable
    end = block.text_start + len(old)
    edited = body[:end] + addition + body[end:]
    _require_same_outline(body, edited, [], Counter(_asides(body)))
    return edited


def _says(text: str, words: str) -> bool:
    """As whole sentences or lines, since `Never retry.` does not say `retry.`"""
    if not words or words not in text:
        return not words
    sentences = rf"(?m)(?:^ ?|[.!?] |[。！？] ?){re.escape(words)}(?:$|(?<=[.!?]) |(?<=[。！？]))"
    return re.search(sentences, text) is not None


def _opening(body: str) -> Block:
    blocks = markdown.blocks(body)
    titled = len(blocks) > 1 and blocks[1].level == 1 and not body[: blocks[0].end].strip()
    return blocks[1 if titled else 0]


def _place(record: Record, body: str, role: str) -> Block | None:
    """Where the part is read from, or else an empty section that is meant for it."""
    if not record.schema:
        found = parts.of(markdown.without_asides(body), record.title)
        if block := parts.best(body, found, role):
            return block
    fitting = [b for b in markdown.blocks(body) if parts.role(b.heading, b.level) == role]
    return min(fitting, key=lambda block: parts.rank(block.heading), default=None)


def verification_text(command: str, result: str) -> str:
    code = markdown.fence(command, "sh") if command else ""
    return f"{code}\n\n{markdown.escape(result)}".strip()


def _replaced(body: str, block: Block, text: str, warnings: list[str]) -> str:
    """Only the characters between the block's heading and its end can differ."""
    old = body[block.text_start : block.end]
    if text and text in (old.strip(), parts.without_attempts(old)):
        return body
    above, prose, below = _apart(old, block, text, warnings)
    if text and text == prose:
        return body
    if markdown.has_open_fence(body):
        raise Uneditable
    if not (text or above or below) and block.level > 1:
        return body[: block.start] + body[block.end :]
    margin = old[: len(old) - len(old.lstrip())].rpartition("\n")
    before = margin[0] + margin[1] if old.strip() else "\n"
    if block.level == parts.LABEL:
        before = "".join(margin)
    elif block.level and not body[: block.text_start].endswith("\n"):
        before = "\n\n"
    after = old[len(old.rstrip()) :] if old.strip() else ""
    if "\n" not in after and block.level != parts.LABEL:
        after = "\n\n" if block.end < len(body) else "\n"
    section = before + "\n\n".join(filter(None, [*above, text, *below])) + after
    edited = body[: block.text_start] + section + body[block.end :]
    staying = Counter(_asides(body)) - Counter(_asides(old))
    _require_same_outline(body, edited, [], staying + Counter(_asides_not_restated(old, text)))
    return edited


def _appended(record: Record, body: str, heading: str, text: str) -> str:
    if record is not record.whole:  # A heading would end this lesson, and open another.
        gap = "\n\n" if "\n" in text else " "
        return f"{body.rstrip()}\n\n**{heading}:**{gap}{text}\n"
    gap = "\n" * max(2 - (len(body) - len(body.rstrip("\n"))), 0) if body.strip() else "\n"
    edited = f"{body}{gap}## {heading}\n\n{text}\n"
    _require_same_outline(body, edited, [heading], Counter(_asides(body)))
    return edited


def _asides(text: str) -> list[str]:
    return [text[start:end] for start, end in markdown.asides(text)]


def _require_same_outline(body: str, edited: str, added: list[str], asides: Counter[str]) -> None:
    visible = map(markdown.without_asides, (body, edited))
    before, after = ([block.heading for block in markdown.blocks(text)] for text in visible)
    if before + added != after or asides - Counter(_asides(edited)):
        raise Uneditable


def _apart(old: str, place: Block, text: str, warnings: list[str]) -> _Apart:
    """Whatever the new `text` says again is the part's own."""
    role = parts.role(place.heading, max(place.level, 2))
    restated = {name for _, name in _boundaries(text, role)}
    own, below = "", []
    boundaries = _boundaries(old, role)
    if place.level == parts.LABEL:
        boundaries = sorted([*boundaries, *_second_paragraph(old, text)])
    for (start, name), (end, _) in pairwise([(0, ""), *boundaries, (len(old), "")]):
        if not name or name in restated:
            own += old[start:end]
        elif kept := old[start:end].strip():
            below.append(kept)
            warnings.append(f"Kept `{name[:60]}`. To drop it, edit the file.")
    above, prose, inside = _without_asides(own, text)
    return above, prose, inside + below


def _own_length(old: str, place: Block) -> int:
    """How far the part runs before another begins within it, such as the failed attempts."""
    role = parts.role(place.heading, max(place.level, 2))
    others = (at for at, name in _boundaries(old, role) if parts.role(name, 3) not in ("", role))
    return next(others, len(old))


def _asides_not_restated(old: str, text: str) -> list[str]:
    restated = set(map(_name, _asides(text)))
    return [aside for aside in _asides(old) if _name(aside) not in restated]


def _boundaries(text: str, role: str) -> list[tuple[int, str]]:
    """Where each subsection starts, and each label of another part, with its name."""
    visible = markdown.without_asides(text)
    offsets = [0, *accumulate(len(line) + 1 for line in visible.split("\n"))]
    # A real parser, since a heading that compound does not read must still not be written over.
    tokens = MarkdownIt().disable("inline").parse(visible.replace("\r", " "))
    found = []
    for at, token in enumerate(tokens):
        start = offsets[token.map[0]] if token.map else 0
        if token.type == "heading_open":
            found.append((token.tag, start, tokens[at + 1].content))
        elif token.type == "html_block" and (tag := re.match(_BOUNDARY, token.content)):
            found.append(("h2", start, tag[1]))
    top = min((tag for tag, _, _ in found), default="")
    first_top = next((start for tag, start, _ in found if tag == top), len(text))
    kept = [(start, name or "#") for tag, start, name in found if tag == top or start < first_top]
    opening = Block("", 0, 0, 0, kept[0][0] if kept else len(text))
    labels = [
        (label.start, label.heading)
        for label in parts.labels(markdown.without_code(visible), opening)
        if parts.role(label.heading, parts.LABEL) not in ("", role)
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


def _without_asides(own: str, text: str) -> _Apart:
    staying = set(_asides_not_restated(own, text))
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
