"""Reading front matter."""

import json
import re
import tomllib
from contextlib import suppress
from typing import Any, NamedTuple

from compound.base import plain_yaml
from compound.records.values import as_texts

_OPENING = re.compile(r"\s*^---[ \t]*\n", re.MULTILINE)
_CLOSING = re.compile(r"^(?:---|\.\.\.)[ \t]*$\n?", re.MULTILINE)
_JSON_OPENING, _JSON_CLOSING = r"\s*+(?:;;;\n)?(?=\{\s*+\")", r"[ \t]*(?:\n;;;)?(?:\n|\Z)"


class Problem(NamedTuple):
    code: str
    line: int
    message: str


class Span(NamedTuple):
    """Offsets of the front matter between its rules, and of the body. All 0 if there is none."""

    start: int
    end: int
    body: int
    language: str = "YAML"


def locate(text: str) -> Span:
    opening = _OPENING.match(text)
    closing = opening and _CLOSING.search(text, opening.end())
    if opening and closing:
        return Span(opening.end(), *closing.span())
    match text.lstrip()[:1]:
        case "+" if toml := re.match(r"(?ms)\s*+\+\+\+[ \t]*\n(.*?)^\+\+\+[ \t]*$\n?", text):
            return Span(*toml.span(1), toml.end(), "TOML")
        case "{" | ";" if ruled := re.match(_JSON_OPENING, text):
            with suppress(ValueError, RecursionError):
                end = json.JSONDecoder().raw_decode(text, ruled.end())[1]
                if rest := re.compile(_JSON_CLOSING).match(text, end):
                    return Span(ruled.end(), end, rest.end(), "JSON")
    return Span(0, 0, 0)


def parse(text: str) -> tuple[dict[str, Any], list[Problem]]:
    """The front matter of a whole file, and what is wrong with it."""
    span = locate(text)
    if not span.body:
        unclosed = re.match(r"\s*---[ \t]*\n[\w-]+:", text)
        return {}, [_unparsable(1, "it has no closing `---`")] if unclosed else []
    source, above = text[span.start : span.end], text.count("\n", 0, span.start)
    if span.language != "YAML":
        return _parse_other(source, span.language, above)
    if (schema1 := _schema1_line(source)) is not None:
        return {"dsh_compound": schema1}, []

    try:
        fields, losses = plain_yaml.load(source)
    except plain_yaml.YamlError as error:
        return _salvage(source), [_unparsable(above + error.line, error.cause)]
    if not isinstance(fields, dict | None):
        return {}, [_unparsable(above + 1, "it is not a list of `key: value` lines")]
    return fields or {}, [
        Problem("LOST_TEXT", above + loss.line, f"The front matter loses text: {loss.cause}.")
        for loss in losses
        if loss.certain
    ]


def as_typed(source: str) -> dict[str, Any]:
    """Front matter that parses, with the text that YAML drops from `title: PR #412 broke it`."""
    fields, _ = plain_yaml.load(source, keep_cut_text=True)
    return {key.lower(): value for key, value in fields.items()}


def _parse_other(source: str, language: str, above: int) -> tuple[dict[str, Any], list[Problem]]:
    """As Hugo and Zola write it. Scalars become text, as they do in YAML."""
    try:
        fields = tomllib.loads(source) if language == "TOML" else json.loads(source)
        return as_texts(fields), []
    except (ValueError, RecursionError) as error:
        return {}, [_unparsable(above + 1, f"{error} in its {language}")]


def _schema1_line(source: str) -> Any:
    # JSON allows characters that YAML refuses, so the line as first written is read as JSON.
    if not source.startswith("dsh_compound: {"):
        return None
    try:
        return json.loads(source.removeprefix("dsh_compound:"))
    except (ValueError, RecursionError):
        return None


def _unparsable(line: int, cause: str) -> Problem:
    message = f"The front matter will not parse: {cause}. Check its quotes and indentation."
    return Problem("BAD_FRONT_MATTER", line, message)


def _salvage(source: str) -> dict[str, Any]:
    """What can be read line by line, so that one stray backtick does not cost the title."""
    fields: dict[str, list[str]] = {}
    values: list[str] = []
    for line in source.split("\n"):
        if found := re.match(r"([\w-]+):(.*)", line):
            values = fields.setdefault(found[1], [])
            values.append(found[2])
        elif line.lstrip().startswith("- "):
            values.append(line.lstrip()[2:])
    cleaned = {key: [v.strip(" \"'[]") for v in got if v.strip()] for key, got in fields.items()}
    return {key: got[0] if len(got) == 1 else got for key, got in cleaned.items()}
