"""Which of a record's own lines tell its reader what to do, for a card or a brief answer."""

import re
from functools import lru_cache

from compound.base import quoting
from compound.base.masking import mask
from compound.records import markdown, parts
from compound.records.record import Record

_LENGTH = 6000
_SHORT_LESSON = 480
_RULE = r" {0,3}(?:[-*_] *){3,}"
# A sentence or a piece of code after such a label is advice.
_BOOKKEEPING = (
    r"(?im)^ {0,3}(?:[^\w\s`] ?){0,6}(?:(?:date|logged|status|priority|area|severity|authors?|tags"
    r"|created|updated|日期|状态|发现时间|严重等级|修复时间)\W{0,4}[:：][^`\n]*(?<![.。])"
    rf"|(?:resolved|commit)\W{{0,4}}[:：]\W*[a-f]*\d.*)$|^{_RULE}$"
)
_RIGHT_WAY = r"(?im)^[^\w\n]*(?:✅|(?:good|correct|after|fixed|right)\W*?(?:[-:—(]|$))"
_WRONG_WAY = r"(?im)[^\w\n]*(?:❌|(?:wrong|bad|broken)\W*?(?:[:—]| [-(]|$))"
_OLD_WAY = r"(?im)[^\w\n]*before\W*?(?: \(\w|$)"  # Or a first step, so a short fix keeps it.
_CONFLICT = r"(?m)^[ \t]*(?:[<>|]{7}(?: |$)|={7}$)"


@lru_cache(4)  # A hit and a card both ask.
def of(record: Record) -> str:
    """Masked Markdown. It is the fix if there is one, and never a date or a failed attempt."""
    if is_in_conflict(record):
        return ""
    lead = record.lead if record.kind not in ("solution", "document") else None
    stated = (lead, record.part("resolution"), record.part(parts.PREVENTION))
    text = next(filter(None, map(quotable, stated)), "") or _opening(record)
    return _without_wrong_ways(text)


def is_in_conflict(record: Record) -> bool:
    """Then nobody has said which of its lines hold."""
    return bool(record.whole.conflict_line and re.search(_CONFLICT, record.text))


def quotable(text: str | None) -> str:
    """Masked, without comments or an opening of dates and statuses, and of a bounded length."""
    if not text:
        return ""
    text = mask(text)
    lines = markdown.without_asides(text).split("\n")
    told = (at for at, line in enumerate(lines) if without_bookkeeping(line).strip())
    if (first := next(told, None)) is None:
        return ""
    while re.fullmatch(rf"\s*|{_RULE}", lines[-1]):
        lines.pop()
    if (kept := "\n".join(lines[first:])) == text and len(text) < _LENGTH:
        return text
    return quoting.quote(kept, _LENGTH)


def without_bookkeeping(text: str) -> str:
    return re.sub(_BOOKKEEPING, "", text)


def _without_wrong_ways(text: str) -> str:
    """A fix often shows the wrong code first, and a cut would leave only that."""
    signs = (_WRONG_WAY,) if len(text) < _SHORT_LESSON else (_WRONG_WAY, _OLD_WAY)
    runs: list[list[str]] = [[]]  # Prose and listings by turns.
    for line, fenced in markdown.lines(text):
        if fenced != (len(runs) % 2 == 0):
            runs.append([])
        runs[-1].append(line)
    for at in range(1, len(runs), 2):
        opening, code = runs[at][0], "\n".join(runs[at][1:])
        label = "\n".join(runs[at - 1]).strip().rpartition("\n")[2]
        if not any(re.match(sign, code) or re.match(sign, label) for sign in signs):
            continue
        if right := re.search(_RIGHT_WAY, code):
            runs[at] = [quoting.MARK, opening, code[right.start() :]]
        elif at + 2 < len(runs):
            runs[at] = [quoting.MARK]
    return "\n".join(line for run in runs for line in run)


def _opening(record: Record) -> str:
    body = parts.without_attempts(record.body[: 10 * _LENGTH])
    return quotable(re.sub(r"\A\s*(?:#+ .*\s*)+", "", body))
