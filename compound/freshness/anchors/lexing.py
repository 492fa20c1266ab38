"""Source code as tokens, without comments and without what formatters add or remove.

Stored anchors depend on this output. Changing it needs a new mode name in statements.py.
"""

import re
from typing import NamedTuple

from compound.freshness.anchors import grouping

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
    partner = grouping.partners(words)
    layout = grouping.layout(words, partner, language)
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
