"""Masking the credentials in text, commands and results."""

from __future__ import annotations

import re
from functools import lru_cache, wraps

from compound.base.light import TYPE_CHECKING
from compound.base.secrets import find_secrets as find_secrets
from compound.base.text import without_colour

if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Sequence
    from typing import Any, ParamSpec, TypeVar

    _Value = TypeVar("_Value")
    _Arguments = ParamSpec("_Arguments")

MASK = "[masked]"
_TELLING_KEYS = ("password", "passwd", "pass", "pwd", "secret", "token", "key")
_SHORT, _LONG = 1000, 250_000  # Characters. Many short texts are remembered, and a few long ones.


def mask(text: str) -> str:
    """Mask before cutting text short: half a credential is no longer recognised."""
    if len(text) <= _SHORT:
        return _mask_short(text)
    return _mask_long(text) if len(text) <= _LONG else _mask(text)


def _mask(text: str) -> str:
    return _covered(text, (secret[:2] for secret in find_secrets(text)))


# A result repeats its keys, and its prose was masked once already, before it was cut.
_mask_short, _mask_long = lru_cache(256)(_mask), lru_cache(8)(_mask)


def mask_lines(text: str) -> list[str]:
    """A file's lines, each masked as the whole file would be, and each still at its number."""
    spans = (
        line.span()
        for secret in find_secrets(text)
        for line in re.compile(r"\S.*").finditer(text, secret.start, secret.end)
    )
    return _covered(text, spans).split("\n")


def mask_arguments(words: Sequence[str]) -> list[str]:
    """A command's words, masked as its whole line would be: a flag gives the next word away."""
    quotes = [_quote_for(word) for word in words]
    line = " ".join(quote + word + quote for quote, word in zip(quotes, words, strict=True))
    waiting = sorted(find_secrets(line), reverse=True)
    shown, at = [], 0
    for quote, word in zip(quotes, words, strict=True):
        first = at + len(quote)
        last = first + len(word)
        spans = []
        while waiting and waiting[-1].start < last:
            secret = waiting.pop()
            spans.append((max(secret.start - first, 0), secret.end - first))
            if secret.end > last + len(quote):
                waiting.append(secret._replace(start=last))
        shown.append(mask(_covered(word, (span for span in spans if span[1] > 0))))
        at = last + len(quote) + 1
    return shown


def _quote_for(word: str) -> str:
    if not re.search(r"[\s;&|()<>`'\"]", word):
        return ""
    return '"' if "'" in word else "'"


def _covered(text: str, spans: Iterable[tuple[int, int]]) -> str:
    pieces, done = [], 0
    for start, end in sorted(spans):
        if start >= done:
            pieces += [text[done:start], MASK]
        done = max(done, end)
    return "".join(pieces) + text[done:]


def clean(text: str) -> str:
    """Text from a log, made fit to keep: masked, and without colours or control characters."""
    return mask(re.sub("[\x00-\x08\x0b-\x1f\x7f\ud800-\udfff]", "", without_colour(text)))


def mask_all(value: _Value) -> _Value:
    """A JSON value with every string in it masked."""
    masked: Any = value
    if isinstance(value, str):
        masked = mask(value)
    elif isinstance(value, list | tuple):
        masked = [mask_all(item) for item in value]
    elif isinstance(value, dict):
        masked = {mask_all(key): _under(key, item) for key, item in value.items()}
    return masked  # type: ignore[no-any-return]


def _under(key: object, item: object) -> object:
    """The key may be all that gives a credential away."""
    if isinstance(item, str) and str(key).lower().endswith(_TELLING_KEYS):
        return mask(f"{key}: {item}").removeprefix(f"{key}: ")
    return mask_all(item)


def masked(job: Callable[_Arguments, _Value]) -> Callable[_Arguments, _Value]:
    """Masks a job's whole result. Elsewhere, text is masked only before it is cut, kept or sent."""

    @wraps(job)
    def run(*arguments: _Arguments.args, **options: _Arguments.kwargs) -> _Value:
        return mask_all(job(*arguments, **options))

    return run
