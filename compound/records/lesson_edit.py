"""Changing one lesson of many in a file. Only its own lines can differ."""

import json
import re
from typing import Any

from compound.base.errors import CompoundError
from compound.base.text import one_line
from compound.records import lessons, markdown
from compound.records.lessons import OWN_KEYS, Lesson

# The others say something of a whole file, or are read only from its front matter.
_KEYS = """title tags symptoms commands pause paths aliases core valid_from valid_until source
    retired retired_reason superseded_by"""


def file_text(lesson: Lesson, fields: dict[str, Any], body: str | None) -> str:
    """The whole file, with these keys in the lesson's comment and this body as its text."""
    if unfit := sorted(name for name in fields.keys() - _KEYS.split() if fields[name]):
        raise CompoundError(
            "INVALID_INPUT",
            f"{lesson.id} is one of many in its file, so it has no `{unfit[0]}` of its own. "
            "Capture it as a record, and retire this one with --by.",
        )
    whole, place = lesson.whole, lesson.place
    opening = whole.body[place.start : place.text_start]
    written = OWN_KEYS.sub("", whole.body[place.text_start : place.end])
    if body is not None and body != lesson.body:
        text = body.partition("\n")[2].strip()
        written = _row(lesson, written, text) if place.columns else _text(lesson, written, text)
    own = lesson.own_keys | fields
    if title := one_line(own.pop("title", None) or ""):
        old = re.search(r"(?<=^#) .+|(?<=##) .+|(?<=\*\*).+?(?=[.:。]?\*\*)", opening)
        if old and title != lesson.title:
            # The comment keeps the id that the old title gave, since others may have stored it.
            own.setdefault("id", lesson.id.rpartition("#")[2])
            new = f" {title}" if old[0].startswith(" ") else title
            opening = opening[: old.start()] + new + opening[old.end() :]
        elif not old:
            own["title"] = title
    if own := {name: value for name, value in own.items() if value}:
        written = _with_comment(lesson, written, own)
    start, end = whole.span.body + place.start, whole.span.body + place.end
    return whole.text[:start] + opening + written + whole.text[end:]


def _text(lesson: Lesson, written: str, text: str) -> str:
    """With the old text's margins and indentation."""
    start, end = len(written) - len(written.lstrip()), lessons.text_end(written)
    if not lessons.has_heading(lesson.whole, lesson.place):
        bullet = re.match(r"(?:[-*+]|\d+[.)]) +|", lesson.whole.body[lesson.place.start :][:9])
        indents = re.findall(r"\n([ \t]*)\S", written[:end]) or [
            " " * len(bullet[0] if bullet else "")
        ]
        text = re.sub(r"\n(?=.)", "\n" + min(indents, key=len), text)
    return written[:start] + text + written[max(start, end) :]


def _row(lesson: Lesson, written: str, text: str) -> str:
    """`text` gives each cell after its column's name, as the lesson's own text does."""
    names = [name.strip("*") for name in markdown.cells(lesson.place.columns)]
    loose, *labelled = re.split(rf"(?:^|\n\n)\*\*({'|'.join(map(re.escape, names))}):\*\*", text)
    new = dict(zip(labelled[::2], map(str.strip, labelled[1::2]), strict=True))
    if loose.strip():
        message = f"{lesson.id} is a row of a table, so it has no `text`. Give its `resolution`."
        raise CompoundError("INVALID_INPUT", message)
    lead = written[: written.find("|") + 1] if written.lstrip().startswith("|") else ""
    cells = re.findall(markdown.CELL, written[len(lead) :] + "|")
    for at, (name, old) in enumerate(zip(names, markdown.cells(written), strict=False)):
        if (cell := new.get(name, "")) != old:
            cells[at] = " " + cell.replace("|", "\\|").replace("\n", "<br>") + " "
    return lead + "|".join(cells)


def _with_comment(lesson: Lesson, written: str, own: dict[str, Any]) -> str:
    """Under a heading, or else at the end of the first line, where it breaks no list or table."""
    keys = re.sub("[<>|`]", lambda c: f"\\u{ord(c[0]):04x}", json.dumps(own, ensure_ascii=False))
    if lessons.has_heading(lesson.whole, lesson.place):
        return f"<!-- compound {keys} -->\n{written}"
    first = written.partition("\n")[0].rstrip()
    at = len(first.removesuffix("|").rstrip() if lesson.place.columns else first)
    return f"{written[:at]} <!-- compound {keys} -->{written[at:]}"
