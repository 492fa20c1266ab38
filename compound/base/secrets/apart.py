"""Values that stand apart from their name: on the next line, in a wrapper, or as a default."""

import re
from collections.abc import Iterator

from compound.base.secrets import names, values
from compound.base.secrets.values import Secret

_HINTS = ("pass", "pwd", "secret", "token", "key")
_LONG = 20_000
_SIGNS = frozenset("=:\"'>]<|?![")
_WORD = r"([!#-&(-;=?-_a-~]{6,400}+)"
_QUOTED = r"""[bru@]?["'`]([!#-&(-_a-~]{6,400}+)["'`]"""
# A digit or sign beside a letter. Starting at the rarer character makes the search quick.
_MIXED = r"[\d!#@$%&*](?:(?<=[A-Za-z].)|(?<=[A-Za-z][-_].)|(?<=\d)[A-Za-z])"
_GAP = r"\s{0,80}+"
_ASSIGN = r"""["']?\]?(?:: ?[\w.\[\]]{1,30})? {0,30}+(?:=>|:?=|:)"""
_FORMS = (
    # A YAML block or list, a continued line, a here-document, and a line that a formatter broke.
    rf"""{_ASSIGN} {{0,9}}(?:[|>][-+\d]{{0,2}}|[\\(\[]|<<[-~]?['"]?\w{{1,20}}['"]?)?"""
    rf" *+\r?\n{_GAP}"
    rf"""(?:- |(?:value|default): )?(?:{_QUOTED}(?!:)|{_WORD}(?<![:,;{{(])[ \r]*+(?:\n|$))""",
    rf"""{_ASSIGN}{_GAP}[bru]?(?:\"\"\"|'''){_GAP}{_WORD}{_GAP}["']""",
    rf"{_ASSIGN} {{0,9}}(?:!!\w{{1,9}}|&\w{{1,40}}) [\"']?{_WORD}",  # A YAML tag or anchor.
    # `SecretStr("…")`, `[]byte("…")` and `["…"]`.
    rf"{_ASSIGN} {{0,9}}(?:(?:new |\[\])?[\w.:]{{0,30}}(?i:str|string|secret|bytes?|from|of|encode)"
    rf"\(|\[|r#){_QUOTED}",
    rf"\[\d{{0,4}}\] ?= ?{_QUOTED}",  # An array of characters.
    # XML, with a property list's `</key><string>`.
    rf"""(?:["']|</\w{{1,20}})?>{_GAP}(?:<(?i:string|value)>{_GAP})?"""
    rf"(?:<!\[CDATA\[{_GAP}([!-~]{{6,400}}?){_GAP}\]\]>|{_WORD}{_GAP}</)",
    # What is used when the variable is not set.
    rf"""["']?[\])!]{{0,2}}{_GAP}(?:\|\|=?|\?\?=?|\?:|or|\{{|\| ?default\(|, ?default ?[=:]"""
    rf"|\.(?:unwrap_or|orElse|getOrElse|default)\w{{0,5}}\((?:\|_?\|)?){_GAP}{_QUOTED}",
    rf"""{_ASSIGN} ?[\w.]{{1,40}}(?:\([^\n()]{{0,60}}?(?:, ?(?:default=)?|default=))"""
    rf"(?<=[ =,]){_QUOTED}\)",
    r":[-=]?([!#-&(-_a-z|~]{6,400}+)\}",
    rf"\" \{{[^{{}}]{{0,200}}?\bdefault {{0,30}}= {_QUOTED}",  # A variable of Terraform's.
)
_ANY_FORM = "|".join(_FORMS)
# `set -x NAME …`, `gh secret set NAME --body …`, or two columns.
_SPACED = (
    rf"""(?<!\W)[ \t]{{1,30}}+(?:(?:--body|-b|--value) )?"""
    rf"""(?:{_QUOTED}|{_WORD}(?<![.,:)]))(?![^\s`])"""
)


def find(text: str, lowered: str) -> Iterator[Secret]:
    for hint in filter(lowered.__contains__, _HINTS):
        for at in values.places(hint, lowered):
            end = at + len(ahead := text[at : at + 60]) - len(ahead.lstrip(names.CHARACTERS))
            rest = text[end : end + 32].lstrip(" ")
            if rest[:1] in _SIGNS or rest.startswith(("or '", 'or "')):
                yield from _after_name(text, at, end, _ANY_FORM)
            if text[end : end + 1] in (" ", "\t") and _is_variable(text, at, end) and _leads(rest):
                yield from _after_name(text, at, end, _SPACED)


def _is_variable(text: str, at: int, end: int) -> bool:
    """`DB_PASSWORD` or `github.token`, and no word of a sentence."""
    return text[at - 1 : at] in ("_", ".", "/") or "_" in text[at:end] or text[end] == "\t"


def _leads(rest: str) -> bool:
    """Whether the very next word could be a value, or the flag that brings one."""
    word = rest.partition(" ")[0]
    return word in ("--body", "-b", "--value") or _has_mixed_word(word)


def _has_mixed_word(text: str) -> bool:
    return any(map(re.compile(_MIXED).search, [word for word in text.split() if len(word) > 6]))


def _after_name(text: str, at: int, end: int, forms: str) -> Iterator[Secret]:
    before, following = text[max(at - 40, 0) : at], text[end : end + 260]
    label = before[len(before.rstrip(names.CHARACTERS)) :] + text[at:end]
    # These checks spare most text the compiling of the forms. For a long one, the forms cost less.
    if label.lower() in ("key", "keys") or not (len(text) > _LONG or _has_mixed_word(following)):
        return
    if (found := re.compile(forms, re.ASCII).match(text, end)) and _has_mixed_word(following):
        start, stop = found.span(found.lastindex or 0)
        if names.vouches_for(names.in_snake_case(label), text[start:stop]):
            yield Secret(start, stop, "password or key")
