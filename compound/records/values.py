"""Lists, dates and flags in the spellings that people use."""

import json
import re
from collections.abc import Callable
from datetime import date
from typing import Any

from compound.base import limits

NOT_A_DATE = "is not a date, or could be two. Write it as 2026-03-02."
_AS_COMMAS = str.maketrans("，、;；", ",,,,")
_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec"


def as_text(value: Any) -> str:
    """An unquoted `Error: text` is a mapping to YAML; this gives the words back."""
    if isinstance(value, str):
        return value.strip()
    if isinstance(value, dict):
        return ", ".join(f"{key}: {as_text(item)}".rstrip() for key, item in value.items())
    if isinstance(value, list):
        return "\n".join(map(as_text, value))
    return "" if value is None else str(value).strip()


def mapped(value: Any, change: Callable[[Any], Any], depth: int = 0) -> Any:
    """The value with each scalar in it changed. `depth` counts the levels around it."""
    if depth > limits.YAML_DEPTH:
        raise ValueError(f"it nests deeper than {limits.YAML_DEPTH} levels")
    if isinstance(value, dict):
        return {key: mapped(item, change, depth + 1) for key, item in value.items()}
    if isinstance(value, list):
        return [mapped(item, change, depth + 1) for item in value]
    return None if value is None else change(value)


def as_texts(value: Any) -> Any:
    """With every scalar as text, which is how `plain_yaml` reads it."""
    return mapped(value, lambda one: json.dumps(one) if isinstance(one, bool) else str(one))


def as_list(value: Any, commas: bool = False) -> list[str]:
    """Distinct strings. One string is a list of one, or of its comma-separated parts."""
    if value is None:
        return []
    if not isinstance(value, list):
        value = as_text(value).translate(_AS_COMMAS).split(",") if commas else [value]
    return list(dict.fromkeys(filter(None, map(as_text, value))))


def as_globs(value: Any) -> list[str]:
    """One string may hold several, but a comma between braces is part of a glob."""
    if isinstance(value, str):
        return as_list(re.findall(r"(?:\{[^{}]*+\}|[^,\n])++", value))
    return as_list(value)


def as_flag(value: Any) -> bool | None:
    words = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
    return words.get(as_text(value).lower())


def starts_after_it_ends(first_day: str | None, last_day: str | None) -> bool:
    return bool(first_day and last_day and first_day > last_day)


def as_day(value: Any) -> str | None:
    """YYYY-MM-DD, or None if it is no date or could be two, as 01/02/2026 could."""
    text = as_text(value).lower()[:60]
    if not text:
        return None
    if found := re.match(r"(\d{4})(?:[-/.年] ?(\d\d?)[-/.月] ?(\d\d?)|(\d\d)(\d\d))(?!\d)", text):
        year, month, day = (int(part) for part in found.groups() if part)
    elif found := re.match(r"(\d\d?)[-/.](\d\d?)[-/.](\d{4})(?!\d)", text):
        month, day = sorted((int(found[1]), int(found[2])))
        year = int(found[3]) if day > 12 or day == month else 0
    else:
        name = re.search(_MONTHS.replace(" ", "|"), text)
        numbers = re.match(r"\D*(\d\d?)\D+(\d{4})(?!\d)", text)
        if not (name and numbers):
            return None
        year, month, day = int(numbers[2]), _MONTHS.index(name[0]) // 4 + 1, int(numbers[1])
    try:
        return date(year, month, day).isoformat()
    except ValueError:
        return None
