"""Which language a record is in, and each language's stems and grammar words.

A language is its ISO 639-1 code. English and Chinese need no list from here, and load none.
"""

import re
from functools import cache

import Stemmer

from compound.search.vocabulary import ENGLISH_GRAMMAR, is_commonplace

ENGLISH = "en"  # Also the reading for Chinese, and for whatever is not recognised.

# Snowball's stemmers. Of two languages that fit a text equally, the earlier is taken.
_LATIN = {
    "es": "spanish", "pt": "portuguese", "de": "german", "fr": "french", "it": "italian",
    "nl": "dutch", "pl": "polish", "tr": "turkish", "id": "indonesian", "sv": "swedish",
    "cs": "czech", "da": "danish", "no": "norwegian", "fi": "finnish", "ro": "romanian",
    "hu": "hungarian", "ca": "catalan", "hr": "serbian", "lt": "lithuanian", "et": "estonian",
    "eu": "basque", "ga": "irish", "eo": "esperanto", "st": "sesotho",
}  # fmt: skip
# These are known by their letters, in a record of any language. The first is the default.
_ALPHABETS = (
    ("\u0370", "\u03ff", {"el": "greek"}),
    ("\u0400", "\u052f", {"ru": "russian"}),
    ("\u0530", "\u058f", {"hy": "armenian"}),
    ("\u0590", "\u05ff", {"he": "yiddish"}),
    ("\u0600", "\u06ff", {"ar": "arabic", "fa": "persian"}),
    ("\u0900", "\u097f", {"hi": "hindi"}),
    ("\u0b80", "\u0bff", {"ta": "tamil"}),
)
_STEMMERS = _LATIN | {code: name for *_, names in _ALPHABETS for code, name in names.items()}

_MAY_BE_ACCENTED = "[\u00c0-\u04ff\u1e00-\u1fff]"  # Latin, Greek and Cyrillic.
_READ, _SAMPLE = 8000, 1500  # Characters, before and after code is taken out.
_CODE = r"(?s)```.*?(?:```|\Z)|`[^`\n]*`"
_PLAINLY_ENGLISH = 0.2  # The share of English grammar words that no other language reaches.
_LEAST_SHARE = 0.06  # Of a text's words, in a language's list.


def of(text: str) -> str:
    """The language of the prose in `text`: the one with the most grammar words in it."""
    sample = re.sub(_CODE, " ", text[:_READ])[:_SAMPLE].lower()
    chunks = sample.split()
    if sum(map(ENGLISH_GRAMMAR.__contains__, chunks)) >= _PLAINLY_ENGLISH * len(chunks):
        return ENGLISH
    if not sample.isascii():
        if re.search("[\u3041-\u3096]", sample):
            return "ja"
        spread = sample[::10]
        if sum(letter >= "\u3000" for letter in spread) * 10 >= len(spread):
            return ENGLISH
    words = {word for chunk in chunks if len(word := chunk.strip(".,:;!?¿¡()*\"'«»")) > 1}
    found = {code: words & listed for code, listed in _telling_words().items()}
    best = max(found, key=lambda code: len(found[code]))
    is_accented = any(word.isalpha() and not word.isascii() for word in words)
    least = max(1 if is_accented else 2, _LEAST_SHARE * len(words))
    english = words & ENGLISH_GRAMMAR - grammar(best)
    return best if len(found[best]) >= max(least, len(english)) else ENGLISH


def of_word(word: str, language: str) -> str:
    """The language that a word is read in, in a text of `language`."""
    if not word.isascii():
        for first, last, codes in _ALPHABETS:
            if first <= word[-1] <= last:
                return language if language in codes else next(iter(codes))
    return language if language in _LATIN else ENGLISH


def stem(word: str, language: str) -> str:
    """The stem of a lower-case word, without accents.

    Any language's prose has English in it, so English endings come off after its own.
    """
    english = Stemmer.Stemmer("english", 0).stemWord  # A stemmer must not be shared by threads.
    found: str = english(unaccented(word))
    if language != ENGLISH and not is_commonplace(found):
        found = english(unaccented(Stemmer.Stemmer(_STEMMERS[language], 0).stemWord(word) or word))
    return found


def is_grammar(word: str, language: str) -> bool:
    if language == ENGLISH or word.isdigit():
        return False
    # In Latin letters an accent may make another word. The Greek list often leaves it out.
    return (word if language in _LATIN else unaccented(word)) in grammar(language)


@cache
def grammar(language: str) -> frozenset[str]:
    """A language's grammar words, also as they are typed without accents."""
    import unicodedata

    import stopwordsiso

    words = {unicodedata.normalize("NFKC", w).casefold() for w in stopwordsiso.stopwords(language)}
    umlauts = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue"} if language == "de" else {})
    accented = [word for word in words if not word.isascii()]
    return frozenset(
        [*words, *map(unaccented, accented), *(w.translate(umlauts) for w in accented)]
    )


@cache
def _telling_words() -> dict[str, set[str]]:
    """Each list, without what may as well be English."""
    import stopwordsiso

    english = stopwordsiso.stopwords(ENGLISH)
    # The English list has country codes, which are other languages' commonest words.
    shared = ENGLISH_GRAMMAR | {word for word in english if len(word) > 2}
    return {code: stopwordsiso.stopwords(code) - shared for code in _STEMMERS}


def unaccented(text: str) -> str:
    """Letter for letter, so that places in the text stay the same."""
    return text if text.isascii() else re.sub(_MAY_BE_ACCENTED, _base_letter, text)


def _base_letter(letter: re.Match[str]) -> str:
    import unicodedata

    return unicodedata.normalize("NFD", letter[0])[0]
