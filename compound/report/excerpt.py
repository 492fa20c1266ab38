"""Enough of a record to write its cues from, in a small part of its bytes."""

import re
from collections.abc import Iterator

from compound.base.masking import mask
from compound.base.quoting import quote
from compound.base.text import one_line
from compound.records import advice, markdown, parts
from compound.records.record import Record
from compound.results import Excerpt
from compound.shell import causes

_PROBLEM_BYTES, _CAUSE_BYTES, _FIX_BYTES = 600, 300, 300
_ERRORS, _ERROR_LENGTH = 5, 240
_READ_LENGTH = 40_000
_QUOTED = r"`((?:\\`|[^`\n])+)`|\"((?:\\\"|[^\"\n])+)\"|“([^”\n]+)”"
_FAILURE = r"(?i)\b(?:failed|timeout|timed out|panicked|exceeded|missing|unexpected|error)\b"
_CODE = r"=>| -> |==| = |=True|\?: |[{;]$|^(?:#|//|- |\$ |assert )"
# A bug report's heading for what the program does, as against what it should do.
_BEHAVIOUR = (
    r"(?i)\W*(?:(?:actual|current) (?:behaviou?r|result)|(?:实际|当前)(?:实现|行为|效果|结果|表现))"
)
_FIELD = r"(?m)^[-*+] [^\n:：]{1,24}[:：](?:[^\n。]{0,60}|\S+(?<!。))$"


def of(record: Record) -> Excerpt:
    stated = one_line(" ".join(record.symptoms))
    return {
        "problem": _cut(_problem(record), _PROBLEM_BYTES),
        "rootCause": _cut(record.part("rootCause") or "", _CAUSE_BYTES),
        "fix": _cut(_fix(record), _FIX_BYTES),
        "symptoms": [_cut(symptom, _ERROR_LENGTH) for symptom in record.symptoms[:_ERRORS]],
        "errors": [line for line in _errors(record) if line not in stated][:_ERRORS],
    }


def _problem(record: Record) -> str:
    """What was seen, rather than whom it hurt or when it was filed."""
    if not _has_own(record, "problem") and (seen := _behaviours(record)):
        return seen[0]
    stated = record.part("problem")
    if stated and (stated != record.lead or record.schema):
        return stated
    opening = "\n".join(section.text for section in record.sections[:3])
    fix = record.part("resolution") or ""
    told = (_without_fields(text.replace(fix, "")) for text in (record.lead or "", opening))
    return next(filter(None, told), opening)


def _fix(record: Record) -> str:
    """A closed report may give its fix only by describing the behaviour a second time."""
    if not _has_own(record, "resolution") and len(seen := _behaviours(record)) > 1:
        return seen[-1]
    return advice.of(record)


def _has_own(record: Record, role: str) -> bool:
    named = (part.block.heading for part in record.parts if part.role == role)
    return not all(map(parts.is_stand_in, named))


def _behaviours(record: Record) -> list[str]:
    return [one.text for one in record.sections if one.text and re.match(_BEHAVIOUR, one.heading)]


def _without_fields(text: str) -> str:
    return re.sub(_FIELD, "", advice.without_bookkeeping(text[:_READ_LENGTH])).strip()


def _cut(text: str, size: int) -> str:
    return quote(mask(text[:_READ_LENGTH]), size)


def _errors(record: Record) -> list[str]:
    """What the record quotes that reads like a program's complaint, word for word."""
    quoted: list[str] = []
    for line, is_fenced in markdown.lines(mask(record.body[:_READ_LENGTH])):
        if is_fenced:
            quoted.append(line.strip())
        else:
            quoted += _quotations(line)
    # Lines that differ only in their numbers are one error.
    errors = {re.sub(r"\d+", "", line): line for line in quoted if _is_error(line)}
    return [one_line(line, _ERROR_LENGTH) for line in errors.values()]


def _quotations(line: str) -> Iterator[str]:
    for code, plain, curly in re.findall(_QUOTED, line):
        # Chinese prose puts its own phrases in curly quotes. A message there ends or has a colon.
        if not curly or curly.isascii() or re.search("[:：。]", curly):
            yield re.sub(r'\\([`"])', r"\1", code or plain or curly)


def _is_error(line: str) -> bool:
    if len(line) < 8 or (line.isascii() and len(line.split()) < 3) or re.search(_CODE, line):
        return False
    if causes.cause(f"{line}\n.\n..\n...\n...."):  # Any line of a short output would count.
        return True
    return re.search(_FAILURE, line) is not None
