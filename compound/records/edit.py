"""Editing a record: what was asked for changes, and nothing else does, or the edit is refused."""

import codecs
from collections import Counter, defaultdict, deque
from typing import Any

from compound.base import disk, limits
from compound.base.errors import CompoundError
from compound.base.masking import MASK, find_secrets, mask
from compound.records import front_matter, lesson_edit, lessons, prose_edit, schema1, yaml_edit
from compound.records.draft import Draft
from compound.records.lessons import Lesson
from compound.records.record import SCHEMA, Record
from compound.records.values import as_list, as_texts, mapped


def require_editable(record: Record) -> None:
    if record.schema > SCHEMA:
        message = f"{record.path} has schema {record.schema}. Upgrade compound to edit it."
        raise CompoundError("MALFORMED_RECORD", message)
    for code, line, cause in record.problems:
        if code != "LOST_TEXT":
            message = f"{record.path}, line {line}: {cause} Nothing was changed."
            raise CompoundError("MALFORMED_RECORD", message)


def edited(record: Record, fields: dict[str, Any], body: str | None = None) -> Record:
    """`record` with these top-level fields set, or removed where they are empty."""
    require_editable(record.whole)
    if line := record.whole.conflict_line:
        message = f"{record.path}, line {line}: resolve its merge conflict first."
        raise CompoundError("MALFORMED_RECORD", message)
    if isinstance(record, Lesson):
        text = lesson_edit.file_text(record, fields, body)
        return _same_lesson(record, with_text(record.whole, text), fields)
    old = record.front[0]
    written = {key.lower(): key for key in old}
    new = dict(old)
    for name, value in fields.items():
        key = written.get(name, name)
        if value:
            new[key] = value
        elif old.get(key):
            del new[key]
    opening = record.text[: record.span.body]
    if as_texts(new) != old:
        opening = _front_matter(record, new)
    body = record.body if body is None else body
    if body and opening and not opening.endswith("\n"):
        opening += "\n"
    if front_matter.parse(opening + body)[0] != as_texts(new):
        raise _refusal(record, "its text would then be read as front matter. Add a heading")
    changed = with_text(record, opening + body)
    _require_same_lessons(record, changed)
    return changed


def _require_same_lessons(old: Record, new: Record) -> None:
    """Whichever key does it, no lesson may run into another or drop out of recall."""
    count = len(lessons.of(old))
    if len(lessons.of(new)) >= count:
        return
    if count == 1:
        raise _refusal(old, "it would be read as a blank form or an index. Choose another title")
    way_out = "Update one of them by its own id, which `compound recall` gives"
    raise _refusal(old, f"it holds {count} lessons, which this change would merge. {way_out}")


def _same_lesson(old: Lesson, whole: Record, fields: dict[str, Any]) -> Lesson:
    """`old` in the changed file, whose other lessons must all read as they did."""
    before, after = lessons.many(old.whole), lessons.many(whole)
    pairs = list(zip(before, after, strict=False))
    changed = next((new for one, new in pairs if one.id == old.id), None)
    others = [(one, new) for one, new in pairs if one.id != old.id]
    is_same = all((one.id, one.text) == (new.id, new.text) for one, new in others)
    if changed and is_same and len(before) == len(after):
        is_kept = (changed.field(key) for key, value in fields.items() if value and key != "title")
        if all(is_kept):
            return changed
    raise _refusal(old, f"its lessons would be cut differently. Edit line {old.line} by hand")


def _front_matter(record: Record, new: dict[str, Any]) -> str:
    text, span = record.text, record.span
    if span.language != "YAML":
        cause = f"its front matter is {span.language}, and compound writes only YAML"
        raise _refusal(record, f"{cause}. Make the change by hand")
    try:
        source = yaml_edit.edited(text[span.start : span.end], record.front[0], new)
    except yaml_edit.Uneditable:
        advice = "Write it as plain `key: value` lines, without YAML aliases"
        raise _refusal(record, f"its front matter cannot be edited safely. {advice}") from None
    if not source:
        return ""
    if not span.body:
        return f"---\n{source}---\n"
    return text[: span.start] + source + text[span.end : span.body]


def with_prose(
    record: Record,
    lead: str | None,
    sections: dict[str, str],
    warnings: list[str],
    add: bool = False,
) -> str:
    """The record's body with this opening text and these sections, set or added to."""
    if (lead is not None or sections) and record is record.whole and lessons.many(record):
        raise _refusal(record, "it holds many lessons. Update one of them by its own id")
    try:
        if add:
            return prose_edit.with_additions(record, lead, sections, warnings)
        return prose_edit.with_sections(record, lead, sections, warnings)
    except prose_edit.Uneditable:
        cause = "a code fence or a comment in it is not closed within its section. Close it"
        raise _refusal(record, cause) from None


def _refusal(record: Record, cause: str) -> CompoundError:
    return CompoundError("MALFORMED_RECORD", f"{record.path}: {cause}. Nothing was changed.")


def with_text(record: Record, text: str) -> Record:
    """`record` with new text, keeping its BOM and the endings of the lines that stay."""
    raw = record.data.decode("utf-8-sig")
    if disk.is_all_crlf(record.data):
        text = text.replace("\n", "\r\n")
    elif "\r\n" in raw:
        text = "\n".join(_with_old_endings(raw.split("\n"), text.split("\n")))
    bom = codecs.BOM_UTF8 if record.data.startswith(codecs.BOM_UTF8) else b""
    data = bom + text.encode()
    disk.refuse_over(len(data), limits.RECORD_BYTES, record.path)
    require_editable(changed := record.with_data(data))
    return changed


def _with_old_endings(raw: list[str], lines: list[str]) -> list[str]:
    """The unchanged lines at the end are set aside, so that new lines cannot take their twins."""
    tail: list[str] = []
    while raw and lines and raw[-1].removesuffix("\r") == lines[-1]:
        tail.append(raw.pop())
        lines.pop()
    spellings: dict[str, deque[str]] = defaultdict(deque)
    for line in raw:
        spellings[line.removesuffix("\r")].append(line)
    return [spellings[line].popleft() if spellings[line] else line for line in lines] + tail[::-1]


def as_record(record_id: str, path: str, data: bytes) -> Record:
    """What is about to be written, refused if it could not be read back."""
    disk.refuse_over(len(data), limits.RECORD_BYTES, path)
    record = Record(record_id, path, data)
    require_editable(record)
    return record


def unmasked(lesson: Draft, old: Record) -> Draft:
    """The draft with the record's own words for each text or line that is their masked form."""
    if not _has_mask(lesson):
        return lesson
    shown = [old.title, old.lead, *map(old.part, schema1.PROSE), *old.verification]
    for value in old.fields.values():
        shown += as_list(list(value.values()) if isinstance(value, dict) else value)
    texts = list(filter(None, shown))
    originals: dict[str, set[str]] = {}
    lines = [line.strip() for text in texts for line in text.split("\n")]
    for text in texts + lines:
        originals.setdefault(mask(text), set()).add(text)
    known = {masked: found.pop() for masked, found in originals.items() if len(found) == 1}

    def restore(value: Any) -> Any:
        if not isinstance(value, str) or MASK not in value:
            return value
        typed = ((line, line.strip()) for line in value.split("\n"))
        return known.get(value) or "\n".join(
            line.replace(words, known.get(words, words)) for line, words in typed
        )

    fields, prose = mapped(lesson.fields, restore), mapped(lesson.prose, restore)
    return lesson._replace(fields=fields, prose=prose)


def refuse_masked_overwrite(lesson: Draft, old: Record, new: Record) -> None:
    """For a draft that has been `unmasked`."""
    if _has_mask(lesson) and _secrets(old.text) - _secrets(new.text):
        raise CompoundError(
            "INVALID_INPUT",
            f"The draft would write {MASK} over text of {old.path} that was only shown masked. "
            "Leave that line as it was shown, or edit the file. Nothing was changed.",
        )


def _has_mask(lesson: Draft) -> bool:
    return MASK in str([lesson.fields, lesson.prose])


def _secrets(text: str) -> Counter[str]:
    return Counter(text[secret.start : secret.end] for secret in find_secrets(text))
