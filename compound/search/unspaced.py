"""Japanese, Korean, Thai and their neighbours, whose words are not set apart by spaces.

With no dictionary to find the words, what is plainly grammar is cut out, and the rest gives
overlapping pieces.
"""

import re
from functools import cache

from compound.search import languages
from compound.search.characters import Grammar, pairs, simplified

_BY_SCRIPT = (
    "(?P<hiragana>[\u3041-\u309f][\u3041-\u309f\u30fc]*)|(?P<katakana>[\u30a0-\u30ff]+)"
    "|(?P<hangul>[\uac00-\ud7a3]+)|[^\u3041-\u30ff\uac00-\ud7a3]+"
)
_SHORTEST_HIRAGANA_WORD = 3
# Korean writes particles, and the verbs "do", "become" and "be", as the end of a word.
_KOREAN_VERB = (
    "(?:[하되](?:[다고면지게여며니는기려도거던나세십].*)|[해돼](?:[서야요도주줘보봐].*)?"
    "|[했됐됩].*|되[어었].*|하였.*|합니.*|[할한함될된됨]|입니다|주세요)"
)
# Those that also end nouns come off only where two syllables are left.
_KOREAN_ENDING = (
    f"(?:(?<=..)(?:{_KOREAN_VERB}|이다|인데|[이가의도만와과로고다요면지게])"
    "|(?<=.)(?:들?(?:[을를은는]|(?:에서?|에게|으로|부터|까지|처럼|보다)[는도만의]?)"
    "|[었았였]?(?:습니다|습니까|는데|지만|으면|[어아]요|[어아]서)|니다|나요|세요))$"
)
_KOREAN_AUXILIARY = f"[있없않]|(?:{_KOREAN_VERB}|[안못])$"


def east_asian(run: str) -> list[str]:
    """The terms of a run of kana, Han and Hangul."""
    found: list[str] = []
    for piece in re.finditer(_BY_SCRIPT, run):
        text = piece[0]
        if piece["hiragana"]:  # Particles and endings, and now and then a word.
            found += map(Grammar, _triples(text) if len(text) >= _SHORTEST_HIRAGANA_WORD else ())
        elif piece["katakana"]:  # A final long vowel is a matter of house style.
            found += _triples(text.rstrip("ー"))
        elif piece["hangul"]:
            found += _korean(text)
        else:
            found += pairs(simplified(text))
    return found


def southeast_asian(run: str) -> list[str]:
    """The terms of a run of Thai, Lao, Burmese or Khmer."""
    pieces = _thai_grammar().split(run)
    return [term for piece in pieces if len(piece) > 1 for term in _triples(piece)]


def _korean(word: str) -> list[str]:
    listed = languages.grammar("ko")
    bare = re.sub(_KOREAN_ENDING, "", word)
    is_grammar = word in listed or (len(bare) > 1 and bare in listed)
    return [] if is_grammar or re.match(_KOREAN_AUXILIARY, word) else pairs(bare)


def _triples(text: str) -> list[str]:
    """These letters are sounds, and two of them say too little."""
    return [text[at : at + 3] for at in range(max(len(text) - 2, 1))] if text else []


@cache
def _thai_grammar() -> re.Pattern[str]:
    """A listed word, unless the vowel before it or the mark after it makes it part of another."""
    words = sorted(languages.grammar("th"), key=lambda word: (-len(word), word))
    listed = "|".join(map(re.escape, words))
    return re.compile(f"(?<![\u0e40-\u0e44])(?:{listed})(?![\u0e30-\u0e3a\u0e47-\u0e4e])")
