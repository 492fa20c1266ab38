"""Source code as tokens, without comments and without what formatters add or remove.

Stored anchors depend on this output. Changing it needs a new mode name in statements.py.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

_STRING = r'"(?:[^"\\\n]|\\[\s\S])*+"?'
_SINGLE = r"'(?:[^'\\\n]|\\[\s\S])*+'?"
_TRIPLE = r'"""(?:[^\\]|\\[\s\S])*?(?:"""|\\?\Z)'
_TEMPLATE = r"`(?:[^`\\]|\\[\s\S])*+`?"
_CHARACTER = r"'(?:[^'\\\n]|\\[^'\n]{0,9}'?)'"
# A slash divides when a value precedes it or a space follows it.
_REGEX = r"(?<![\w)\]<])(?<![\w)\]] )/(?![/*>\s])(?:[^/\\\n]|\\.){1,300}+/"
# Neither `url(http://…)` nor Go's directives are comments.
_SLASHES = r"(?<!:)//(?!go:).*|/\*[\s\S]*?(?:\*/|\Z)"
_TRIPLES = _TRIPLE + "|" + _TRIPLE.replace('"', "'")
# Each language's comments and strings.
_SYNTAX = {
    "python": (r"#.*|\\\n", rf"(?i:[rbuft]{{0,2}})(?:{_TRIPLES}|{_STRING}|{_SINGLE})"),
    "script": (_SLASHES, rf"{_STRING}|(?<!\w){_SINGLE}|{_TEMPLATE}|{_REGEX}"),
    "braces": (_SLASHES, rf"{_TRIPLE}|{_STRING}|{_CHARACTER}|`[^`]*`?|//go:.*"),
}
_NUMBER = r"(?<![\w)\]])\.\d+|\d+\.(?![.A-Za-z_])\d*"
_OTHER = rf"{_NUMBER}|[\w$]+|[=!]==?|[<>:]=|=>|->|\+\+|--|&&|\|\||\?\?|\?\.(?!\d)|\S"


class Token(NamedTuple):
    text: str
    first: int  # Its first and last line.
    last: int
    column: int
    enclosed: bool = False  # Directly inside parentheses or brackets, where a line may wrap.


def tokens(source: str, language: str) -> list[Token]:
    found = _scan(source, language)
    words = [token.text for token in found]
    partner = partners(words)
    layout = _layout(words, partner, language)
    kept: list[Token] = []
    opened: list[str] = []
    adjacent: list[str] = []
    dropped: Token | None = None
    for index, token in enumerate(found):
        wraps = language != "braces" and bool(opened) and opened[-1] != "{"
        token = token._replace(enclosed=wraps or (language == "python" and bool(opened)))
        if index in partner and partner[index] > index:
            opened.append(token.text)
        elif index in partner:
            opened.pop()
        if index in layout:
            if token.text == "(":
                dropped = dropped or token
            elif token.text == ")" and kept:
                kept[-1] = kept[-1]._replace(last=token.last)
            continue
        if dropped:  # The first token inside takes its place, as it may start a statement.
            token, dropped = dropped._replace(text=token.text, last=token.last), None
        follows_string = bool(kept) and kept[-1].text.startswith('"')
        if token.enclosed and follows_string and token.text.startswith('"'):
            adjacent.append(token.text[1:])
            kept[-1] = kept[-1]._replace(last=token.last)
            continue
        _join(kept, adjacent)
        if language == "script" and token.text == ":" and kept:
            unquoted = kept[-1].text.removeprefix('"')
            kept[-1] = kept[-1]._replace(text=unquoted) if unquoted.isidentifier() else kept[-1]
        kept.append(token)
    _join(kept, adjacent)
    return kept


def _join(kept: list[Token], adjacent: list[str]) -> None:
    """Add to the last string those that follow it, which a formatter may merge."""
    if adjacent:
        kept[-1] = kept[-1]._replace(text="".join([kept[-1].text, *adjacent]))
        adjacent.clear()


def _scan(source: str, language: str) -> list[Token]:
    comment, string = _SYNTAX[language]
    found, line, line_start, done = [], 1, 0, 0
    for match in re.finditer(f"({comment})|({string})|{_OTHER}", source):
        start, text = match.start(), match[0]
        if breaks := source.count("\n", done, start):
            line, line_start = line + breaks, source.rindex("\n", done, start) + 1
        done = start
        if match.lastindex != 1:
            spelled = _string(text) if match.lastindex else _word(text)
            found.append(Token(spelled, line, line + text.count("\n"), start - line_start))
        elif text == "\\\n" and found:
            found[-1] = found[-1]._replace(last=line + 1)  # The statement goes on.
    return found


def _string(text: str) -> str:
    """`"` and the content, whichever quotes it had. A triple-quoted one starts with `'`."""
    quoted = text.lstrip("rbuftRBUFT")
    prefix = "".join(sorted(set(text[: -len(quoted)].lower()) - {"u"}))
    if "{" not in quoted:
        prefix = prefix.replace("f", "")
    elif "f" in prefix:
        # Formatters space out the expressions, and merge the string with plain neighbours.
        quoted = re.sub(r"\{[^{}]*\}", lambda field: "\0" + "".join(field[0].split()), quoted)
        prefix = prefix.replace("f", "")
    if quoted.startswith(('"""', "'''")):
        return "'" + " ".join(quoted[3:-3].split()) + prefix
    if quoted[0] == "`":  # Formatters rewrite the code inside `${…}`.
        unspaced = re.sub(r"\$\{[^{}]*\}", lambda code: "".join(code[0].split()), text)
        return unspaced.replace('"', "'")
    if quoted[0] not in "\"'":
        return text
    return '"' + quoted[1:-1].replace('\\"', "'").replace("\\'", "'").replace('"', "'") + prefix


def _word(text: str) -> str:
    if text[0].isdigit() or (text[0] == "." and len(text) > 1):
        whole, point, fraction = text.lower().partition(".")
        return f"{whole or 0}{point}{fraction.rstrip('0')}"
    return text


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


def _layout(words: list[str], partner: dict[int, int], language: str) -> set[int]:
    """The indexes of the parentheses and commas that a formatter may add or remove."""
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
