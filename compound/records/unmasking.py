"""A draft made from masked output must not write the mask over the text that it hid."""

from collections import Counter
from typing import Any

from compound.base.errors import CompoundError
from compound.base.masking import MASK, find_secrets, mask
from compound.records import schema1
from compound.records.draft import Draft
from compound.records.record import Record
from compound.records.values import as_list


def restored(lesson: Draft, old: Record) -> Draft:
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
        if isinstance(value, dict):
            return {key: restore(item) for key, item in value.items()}
        if isinstance(value, list):
            return list(map(restore, value))
        if not isinstance(value, str) or MASK not in value:
            return value
        typed = ((line, line.strip()) for line in value.split("\n"))
        return known.get(value) or "\n".join(
            line.replace(words, known.get(words, words)) for line, words in typed
        )

    return lesson._replace(fields=restore(lesson.fields), prose=restore(lesson.prose))


def refuse_overwritten(lesson: Draft, old: Record, new: Record) -> None:
    """For a draft that has been `restored`."""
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
