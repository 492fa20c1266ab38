"""What the index keeps of a record's text."""

import re

from compound.read import languages, quotes
from compound.read.ranking import LANGUAGE_MARK, Fields
from compound.read.terms import grammar_terms, is_unspaced, spaced
from compound.records import keys
from compound.records.record import Record
from compound.records.values import as_list, as_text

_OPENING_LENGTH = 1500
# Our own keys, and other tools' names for them, are indexed by other means or not at all.
_NOT_PROSE = {*keys.IN_FRONT_MATTER, "date", "symptom", "applies_when", "globs"}


def of(record: Record) -> Fields:
    symptoms = re.sub(languages.FRAME, "", "\n".join([*record.symptoms, *record.aliases]))
    labels = [record.title, symptoms, *record.tags]
    name = record.id.rpartition("/")[2]
    extra = [as_text(value) for key, value in record.fields.items() if key not in _NOT_PROSE]
    prose = [record.title] + [
        text if record.schema else f"{heading}\n{text}" for heading, _, text in record.sections
    ]
    named = [*record.listed_paths, *record.paths, *record.commands]
    written = "\n".join([*prose, *([] if record.schema1 else extra), *named])
    language = languages.language_of("\n".join([*prose, *labels[1:]]))
    head = spaced("\n".join([*labels, name, *applies_when(record)]), language)
    body, mark = spaced(written, language), ""
    if language != languages.ENGLISH:
        # Some listed words are nouns too, which should find the record if asked for alone.
        body += "".join(f"{term} " for term in grammar_terms(written, language))
        mark = LANGUAGE_MARK + language
    letters = set("".join(text for text in (head, body) if not text.isascii()))
    characters = " ".join(sorted(filter(is_unspaced, letters)))
    problem = spaced(opening(record), language)
    quotable = quotes.quotable(record.title, symptoms, language)
    return Fields(head, problem, body, characters, quotable, mark)


def applies_when(record: Record) -> list[str]:
    return as_list(record.fields.get("applies_when"))


def opening(record: Record) -> str:
    """The problem as the record states it, or else its first words."""
    stated = [section.text for section in record.sections if section.role == "problem"]
    return "\n".join(stated or (section.text for section in record.sections))[:_OPENING_LENGTH]
