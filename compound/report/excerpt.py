"""Enough of a record to write its cues from, in a small part of its bytes."""

import re

from compound.base.masking import mask
from compound.base.text import cut_to_bytes, one_line
from compound.records import advice, markdown
from compound.records.record import Record
from compound.results import Excerpt
from compound.shell import causes

_PROBLEM_BYTES, _CAUSE_BYTES, _FIX_BYTES = 600, 300, 300
_ERRORS, _ERROR_LENGTH = 5, 240
_READ_LENGTH = 40_000
_QUOTED = r"`([^`\n]+)`|\"([^\"\n]+)\"|“([^”\n]+)”"
_FAILURE = r"(?i)\b(?:failed|timeout|timed out|panicked|exceeded|missing|unexpected|error)\b"
_CODE = r"=>|==| = |=True|\?: |[{;]$|^(?:#|//|- |\$ |assert )"


def of(record: Record) -> Excerpt:
    problem = record.part("problem") or record.lead or _opening(record)
    stated = one_line(" ".join(record.symptoms))
    return {
        "problem": _cut(problem, _PROBLEM_BYTES),
        "rootCause": _cut(record.part("rootCause") or "", _CAUSE_BYTES),
        "fix": _cut(advice.of(record), _FIX_BYTES),
        "symptoms": [_cut(symptom, _ERROR_LENGTH) for symptom in record.symptoms[:_ERRORS]],
        "errors": [line for line in _errors(record) if line not in stated][:_ERRORS],
    }


def _opening(record: Record) -> str:
    return "\n".join(section.text for section in record.sections[:3])


def _cut(text: str, size: int) -> str:
    return cut_to_bytes(one_line(mask(text[:_READ_LENGTH])), size)


def _errors(record: Record) -> list[str]:
    """What the record quotes that reads like a program's complaint, word for word."""
    quoted: list[str] = []
    for line, is_fenced in markdown.lines(mask(record.body[:_READ_LENGTH])):
        if is_fenced:
            quoted.append(line.strip())
        else:
            quoted += ("".join(groups) for groups in re.findall(_QUOTED, line))
    return [one_line(line, _ERROR_LENGTH) for line in dict.fromkeys(quoted) if _is_error(line)]


def _is_error(line: str) -> bool:
    if len(line) < 8 or (line.isascii() and len(line.split()) < 3) or re.search(_CODE, line):
        return False
    if causes.cause(f"{line}\n.\n..\n...\n...."):  # Any line of a short output would count.
        return True
    return re.search(_FAILURE, line) is not None
