"""The part of a record that shows why it matched."""

from collections.abc import Mapping

from compound.base import quoting
from compound.base.masking import mask
from compound.read.languages import unaccented
from compound.read.terms import SYMBOL_NAMES
from compound.records import advice
from compound.records.record import Record

_SIZE = 360


def spellings(terms: Mapping[str, float]) -> dict[str, float]:
    """Each matched term as the start of a written word: the stem `retri` is in `retry`."""
    words = {term: weight for term, weight in terms.items() if " " not in term}
    longer = {term: weight for term, weight in words.items() if len(term) > 1}
    named = {name: words[term] for name, term in SYMBOL_NAMES.items() if term in words}
    return named | {
        term[:-1] if len(term) > 4 and term[-1] in "ie" else term: weight
        for term, weight in (longer or words).items()
    }


def best(record: Record, terms: Mapping[str, float]) -> str | None:
    """The symptom or paragraph with the most of `terms`, masked, from its best sentence on."""
    wanted = spellings(terms)

    def worth(text: str) -> float:
        lowered = unaccented(text.lower())
        return sum(weight for word, weight in wanted.items() if word in lowered)

    texts = [*record.symptoms, *(section.text for section in record.sections)]
    found = [(worth(part), text) for text in texts for part in text.split("\n\n") if part.strip()]
    if not found or advice.is_in_conflict(record):
        return None
    # A credential is recognised only whole, so the section is masked before it is cut.
    paragraphs = quoting.paragraphs(mask(max(found, key=lambda one: one[0])[1]))
    pieces = max(paragraphs, key=lambda one: worth("".join(text for text, _ in one)))
    return quoting.around(pieces, worth, _SIZE)
