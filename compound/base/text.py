"""Small jobs on text. The hook loads this, so nothing is compiled or imported in advance."""

import re

# Every injection stands between these, so that it is never taken for someone else's words.
CARDS_OPENING, CARDS_CLOSING = "<compound-lessons", "</compound-lessons>"
_LINES = r"(?::|#L)(\d{1,9})(?:(?:[-–]L?(\d{1,9}))|:\d+)?$"
_COLOUR = r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)?)"
# Controls, the marks that reverse the direction of text, and halves of characters.
_UNPRINTABLE = "[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]"


def printable(text: str) -> str:
    """Text that can neither drive a terminal nor reorder a page."""
    return re.sub(_UNPRINTABLE, "\ufffd", text)


def without_colour(text: str) -> str:
    """Without a terminal's escape sequences: colours, erasures, titles and links."""
    return re.sub(_COLOUR, "", text) if "\x1b" in text else text


def without_cards(text: str) -> str:
    """What compound itself injected is neither searched for nor learned from."""
    first, *rest = text.split(CARDS_OPENING)
    return "\n".join([first, *(piece.partition(CARDS_CLOSING)[2] for piece in rest)])


def composed(text: str) -> str:
    """macOS may spell `é` in a file's name as a letter and an accent."""
    if text.isascii():
        return text
    import unicodedata

    return unicodedata.normalize("NFC", text)


def one_line(text: str, most: int | None = None) -> str:
    """One line of at most `most` characters. Mask first: half a credential is not recognised."""
    text = " ".join(text.split())
    if most is None or len(text) <= most:
        return text
    return text[: most - 1].rstrip() + "…"


def byte_size(text: str) -> int:
    return len(text.encode(errors="replace"))


def cut_to_bytes(text: str, size: int) -> str:
    """At most `size` bytes of UTF-8, ending at a word where one is near."""
    data = text.encode(errors="replace")
    if len(data) <= size:
        return text
    kept = data[: max(size - len("…".encode()), 0)].decode(errors="ignore")
    words = kept.rpartition(" ")[0]
    return f"{words if len(kept) - len(words) < 15 else kept}…"


def shortened(title: str, size: int) -> str:
    """As `cut_to_bytes`, but never with half of a piece of code."""
    kept = cut_to_bytes(title, size)
    return kept.rpartition("`")[0] + "…" if kept != title and kept.count("`") % 2 else kept


def split_lines(typed: str) -> tuple[str, tuple[int, int] | None]:
    """`src/a.py:41-48` as its path and its first and last line."""
    found = re.search(_LINES, typed) if ":" in typed or "#" in typed else None
    if not found:
        return typed, None
    return typed[: found.start()], (int(found[1]), int(found[2] or found[1]))


def code_span(text: str) -> str:
    """A Markdown code span, whatever backticks `text` holds."""
    ticks = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{ticks} {text} {ticks}" if len(ticks) > 1 else f"`{text}`"


def counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count} {noun}s"


def timestamp(epoch: object) -> str:
    """Seconds or milliseconds since 1970 as a UTC timestamp, or nothing if it is neither."""
    from datetime import UTC, datetime

    try:
        seconds = float(str(epoch)) / (1000 if float(str(epoch)) > 1e11 else 1)
        return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%dT%H:%M:%SZ}"
    except (TypeError, ValueError, OverflowError, OSError):
        return ""


def checksum(data: bytes) -> int:
    """The bytes modulo a prime that SQLite can store. It needs neither hashlib nor zlib."""
    return int.from_bytes(data) % 0x5A3C96E1F00DCB53


def short_hash(*parts: str) -> str:
    """Stored candidates are named by it, so it never changes."""
    import hashlib

    return hashlib.sha256("\0".join(parts).encode(errors="replace")).hexdigest()[:12]
