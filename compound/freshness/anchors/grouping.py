"""Which parentheses and commas are only layout, so that a formatter may add or remove them.

Stored anchors depend on this output. Changing it needs a new mode name in statements.py.
"""

from collections.abc import Iterator

_CLOSERS = {")": "(", "]": "[", "}": "{"}
# Parentheses after one of these words group, rather than call.
_KEYWORDS = {"return", "yield", "await", "in", "else", "throw", "async", "case", "const", "import"}
_PYTHON_KEYWORDS = _KEYWORDS | {"not", "and", "or", "is", "if", "elif", "while", "for", "with"}
_PYTHON_KEYWORDS |= {"as", "assert", "del", "raise", "except"}
# Operators from the loosest to the tightest, where the languages agree.
_LEVELS = (
    "= := lambda yield =>",
    "? if else",
    "or || ??",
    "and &&",
    "not",
    "== != === !== < > <= >= in is",
    "|",
    "^",
    "&",
    "+ -",
    "* / %",
    "as",
    "! ~ await",
    ". ?.",
)
_RANKS = {word: rank for rank, level in enumerate(_LEVELS) for word in level.split()}
_ATOM = len(_LEVELS)


def partners(words: list[str]) -> dict[int, int]:
    """Each bracket's index with that of its other half."""
    pairs, opened = {}, []
    for index, word in enumerate(words):
        if word in ("(", "[", "{"):
            opened.append(index)
        elif opened and _CLOSERS.get(word) == words[opened[-1]]:
            pairs[index] = opened.pop()
            pairs[pairs[index]] = index
    return pairs


def layout(words: list[str], partner: dict[int, int], language: str) -> set[int]:
    """The indexes of the words that mean nothing."""
    keywords = _PYTHON_KEYWORDS if language == "python" else _KEYWORDS
    padded, found, tuple_commas = [*words, ";"], set(), set()
    for index, word in enumerate(words):
        before, closing = padded[index - 1], partner.get(index, index)
        is_trailing = word == "," and padded[index + 1] in _CLOSERS and index not in tuple_commas
        leads_union_type = word == "|" and before in ("=", ":")
        if is_trailing or leads_union_type:
            found.add(index)
        elif word == "(" and closing > index + 1:
            follows_value = before in (")", "]", ">") or before[-1].isalnum() or before[-1] in "_$"
            if follows_value and before not in keywords:
                continue
            inside = list(_top_level(words, partner, index))
            if language == "python" and before not in ("import", "with") and inside.count(",") == 1:
                tuple_commas.add(closing - 1)
            after = padded[closing + 1]
            if after == "," and padded[closing + 2] in _CLOSERS:
                after = padded[closing + 2]
            if not _changes_meaning(before, inside, after):
                found |= {index, closing}
    return found


def _top_level(words: list[str], partner: dict[int, int], opening: int) -> Iterator[str]:
    index = opening + 1
    while index < partner[opening]:
        yield words[index]
        index = partner.get(index, index) + 1


def _changes_meaning(before: str, inside: list[str], after: str) -> bool:
    if inside[0] == "<" or before == "for":  # JSX, and a loop's variables.
        return False
    if "," in inside[:-1]:
        return before in ("(", "[", ",") or after == "," or after in _RANKS
    loosest = min(_RANKS.get(word, _ATOM) for word in inside)
    left = -1 if before in ("if", "else", "in", "?") else _RANKS.get(before, -1)
    right = _RANKS["."] if after in ("(", "[") else _RANKS.get(after, -1)
    if _RANKS["|"] <= loosest <= _RANKS["&"] and _RANKS["=="] in (left, right):
        return True  # The languages disagree on `a & b == c`.
    # `a - (b - c)` is not `a - b - c`.
    return loosest < max(left, right) or (loosest == left and before in "-*/%")
