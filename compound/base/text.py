"""Text from a log, made fit to keep."""

import hashlib
import re
from datetime import UTC, datetime
from typing import Any

from compound.base.masking import mask

_UNPRINTABLE = re.compile("\x1b\\[[0-9;]*m|[\x00-\x08\x0b-\x1f\x7f\ud800-\udfff]")


def clean(text: str) -> str:
    return mask(_UNPRINTABLE.sub("", text))


def one_line(text: str, most: int) -> str:
    """One line of at most `most` characters. Pass text that is masked already."""
    text = " ".join(text.split())
    return text if len(text) <= most else text[: most - 1].rstrip() + "…"


def code_span(text: str) -> str:
    """A Markdown code span, whatever backticks `text` holds."""
    ticks = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{ticks} {text} {ticks}" if len(ticks) > 1 else f"`{text}`"


def timestamp(epoch: Any) -> str:
    """Seconds or milliseconds since 1970 as a UTC timestamp, or nothing if it is neither."""
    try:
        seconds = float(epoch) / (1000 if float(epoch) > 1e11 else 1)
        return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%dT%H:%M:%SZ}"
    except (TypeError, ValueError, OverflowError, OSError):
        return ""


def short_hash(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode(errors="replace")).hexdigest()[:12]
