"""What the index keeps of a record's text."""

from typing import NamedTuple

from compound.records import keys
from compound.records.record import Record
from compound.records.values import as_list, as_text
from compound.search import quotes
from compound.search.tokens import is_unspaced, spaced

_OPENING_LENGTH = 1500
# Our own keys, and other tools' names for them, are indexed by other means or not at all.
_NOT_PROSE = {*keys.IN_FRONT_MATTER, "date", "symptom", "applies_when", "globs"}


class Fields(NamedTuple):
    """Terms, as `tokens.spaced` gives them."""

    head: str  # Title, file name, tags, symptoms and aliases.
    opening: str  # The statement of the problem.
    body: str
    characters: str  # Each distinct Chinese character.
    quotable: str  # See `quotes`.


def of(record: Record) -> Fields:
    labels = [record.title, quotes.symptom_text(record), *record.tags]
    name = record.id.rpartition("/")[2]
    head = spaced("\n".join([*labels, name, *applies_when(record)]))
    extra = [as_text(value) for key, value in record.fields.items() if key not in _NOT_PROSE]
    prose = [record.title] + [
        text if record.schema else f"{heading}\n{text}" for heading, _, text in record.sections
    ]
    named = [*record.listed_paths, *record.paths, *record.commands]
    body = spaced("\n".join([*prose, *([] if record.schema1 else extra), *named]))
    letters = set("".join(text for text in (head, body) if not text.isascii()))
    characters = " ".join(sorted(filter(is_unspaced, letters)))
    return Fields(head, spaced(opening(record)), body, characters, quotes.quotable(record))


def applies_when(record: Record) -> list[str]:
    return as_list(record.fields.get("applies_when"))


def opening(record: Record) -> str:
    """The problem as the record states it, or else its first words."""
    stated = [section.text for section in record.sections if section.role == "problem"]
    return "\n".join(stated or (section.text for section in record.sections))[:_OPENING_LENGTH]
