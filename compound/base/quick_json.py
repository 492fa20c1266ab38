"""JSON by the standard library's own C code. Importing `json` compiles patterns that go unused."""

from __future__ import annotations

from _json import encode_basestring, encode_basestring_ascii, make_encoder, make_scanner

from compound.base.light import TYPE_CHECKING

if TYPE_CHECKING:
    from typing import Any


class _Reading:
    strict = False  # Some hosts leave control characters as they are.
    object_hook = object_pairs_hook = None
    parse_float, parse_int, parse_constant = float, int, float


_scan = make_scanner(_Reading)  # type: ignore[arg-type]


def loads(text: str | bytes) -> Any:
    text = (text if isinstance(text, str) else text.decode()).strip()
    try:
        value, end = _scan(text, 0)
    except (StopIteration, SystemError):  # Without `json`, it cannot make its own error.
        end = -1
    if end != len(text):
        raise ValueError("It is not whole JSON")
    return value


def dumps(value: object, ensure_ascii: bool = True) -> str:
    """With no spaces."""
    string = encode_basestring_ascii if ensure_ascii else encode_basestring
    encode = make_encoder(None, _refuse, string, None, ":", ",", False, False, True)
    return "".join(encode(value, 0))


def indented(value: object, margin: str = "\n") -> str:
    inner = f"{margin}  "
    if isinstance(value, str):
        return encode_basestring(value)
    if isinstance(value, dict) and value:
        members = (f"{encode_basestring(str(k))}: {indented(v, inner)}" for k, v in value.items())
        return f"{{{inner}{f',{inner}'.join(members)}{margin}}}"
    if isinstance(value, list | tuple) and value:
        return f"[{inner}{f',{inner}'.join(indented(item, inner) for item in value)}{margin}]"
    return dumps(value)


def _refuse(value: object) -> None:
    raise TypeError(f"JSON has no {type(value).__name__}")
