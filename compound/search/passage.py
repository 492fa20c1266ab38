"""The part of a record that shows why it matched."""

import re
from collections.abc import Mapping

from compound.base.masking import mask
from compound.records.record import Record
from compound.search.languages import unaccented
from compound.search.tokens import SYMBOL_NAMES

_LENGTH = 240
_LEAD_IN = 60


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
    """The symptom or paragraph with the most of `terms`, masked and cut to a line or two."""
    wanted = spellings(terms)

    def worth(text: str) -> float:
        lowered = unaccented(text.lower())
        return sum(weight for word, weight in wanted.items() if word in lowered)

    texts = [*record.symptoms, *(section.text for section in record.sections)]
    pieces = [(piece, text) for text in texts for piece in _pieces(text)]
    if not pieces:
        return None
    _, section = max(pieces, key=lambda found: worth(found[0]))
    # A credential is recognised only whole, so the section is masked before it is cut.
    text = " ".join(max(_pieces(mask(section)), key=worth).split())
    if len(text) <= _LENGTH:
        return text
    lowered = unaccented(text.lower())
    places = sorted(at for word in wanted if (at := lowered.find(word)) >= 0)
    starts = [0] + [text.rfind(" ", max(at - _LEAD_IN, 0), at) + 1 or at for at in places]
    start = min(max(starts, key=lambda at: worth(text[at : at + _LENGTH])), len(text) - _LENGTH)
    return cut(text, start, _LENGTH)


def cut(text: str, start: int, length: int) -> str:
    """That part of `text`, without half a word at either end, and with marks for the rest."""
    part = text[start : start + length]
    if start:
        part = "…" + (part if text[start - 1] == " " else re.sub(r"^[!-~]{0,20} ", "", part))
    if start + length < len(text):
        part = re.sub(r" [!-~]{0,20}$", "", part) + "…"
    return part


def _pieces(text: str) -> list[str]:
    return [piece for piece in text.replace("\n- ", "\n\n- ").split("\n\n") if piece.strip()]
