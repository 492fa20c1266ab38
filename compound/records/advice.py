"""What a record tells its reader to do, for a card or a brief answer."""

import re

from compound.base.text import one_line
from compound.records import headings, markdown, parts
from compound.records.record import Record

_LENGTH = 4000
_ENOUGH_PROSE, _SHORT_CODE = 120, 160
_SENTENCES = 3
_BOOKKEEPING = (
    r"(?im)^\W{0,8}(?:date|logged|status|priority|area|severity|authors?|tags|created|updated"
    r"|resolved|commit|日期|状态|发现时间|严重等级|修复时间)\W{0,4}[:：].*$|^ *(?:[-*_] *){3,}$"
    r"|^[-*+] [^\n，。]{0,30}状态(?:更新|变更|改)为 ?`?\w+`?。 *$"
)
_LINK = r"(?<![\w\]])\[([^\][\n]{1,200})\]\((?!https?:)\S{1,300}?\.\w{1,5}(?:[#:][\w-]+)?\)"
_GOOD_EXAMPLE = r"(?im)^[^\w\n]*(?:✅|(?:good|correct|after|fixed|right) *(?:[-:—(]|$)).*\n"
_BAD_EXAMPLE = r"(?im)[^\w\n]*(?:❌|(?:wrong|bad|before|broken) *(?:[-:—(]|$))"
_INSTRUCTION = (
    r"(?i)^\W*(?:always|never|do not|don't|use|prefer|avoid|keep|make|run|add|set|treat|check|call"
    r"|pass|put|read|write|remove|require|ensure|verify|before \w+|when .{5,80},)\b"
)
_NAMED_FIX = (
    r"(?i)\W*(?:the )?(?:fix(?:ed)?|rules?|lesson|solution|takeaway)\W{0,3}(?:[:：]|by |is )"
)
_DEMAND = r"(?i)\b(?:must|should(?:n't| not)?|instead|the fix|now)\b|必须|应当|应该|不要|需要|改为"


def of(record: Record) -> str:
    """Markdown. It is the fix if there is one, and never a date or an attempt that failed."""
    lead = record.lead if record.kind not in ("solution", "document") else None
    stated = (lead, record.part("resolution"), record.part(headings.PREVENTION))
    text = next(filter(None, map(_gist, stated)), "")
    return text or _instructions(record) or _gist(_prose(record))


def without_bookkeeping(text: str) -> str:
    return re.sub(_BOOKKEEPING, "", text)


def _gist(text: str | None) -> str:
    """Prose comes before a long listing, which would fill a card by itself."""
    text = markdown.without_asides((text or "")[:_LENGTH])
    pieces: list[tuple[bool, str]] = []
    for line, fenced in markdown.lines(text):
        if not fenced:
            line = without_bookkeeping(line)
            if "](" in line:
                line = re.sub(_LINK, r"\1", line)
        if pieces and pieces[-1][0] == fenced:
            pieces[-1] = fenced, f"{pieces[-1][1]}\n{line}"
        else:
            pieces.append((fenced, line))
    prose = "\n".join(piece for is_code, piece in pieces if not is_code)
    has_prose = len(" ".join(prose.split())) >= _ENOUGH_PROSE
    kept = []
    for is_code, piece in pieces:
        shown = _good_half(piece) if is_code else piece
        if is_code and has_prose and len(shown) > _SHORT_CODE:
            # Its opening still finishes the sentence that leads to it.
            shown = markdown.fence(one_line(shown.partition("\n")[2], _SHORT_CODE // 2))
        kept.append(shown)
    return re.sub(r"\n\s*\n", "\n\n", "\n".join(kept)).strip()


def _good_half(code: str) -> str:
    """A listing often shows the wrong way first."""
    opening, _, lines = code.partition("\n")
    shows_wrong = re.match(_BAD_EXAMPLE, lines)
    if shows_wrong and (good := re.search(_GOOD_EXAMPLE, lines)):
        return f"{opening}\n{lines[good.end() :]}"
    return code


def _prose(record: Record) -> str:
    body = parts.without_attempts(record.body[: 10 * _LENGTH])
    return "\n".join(line for line in body.split("\n") if not markdown.hash_level(line))


def _instructions(record: Record) -> str:
    """A short lesson is given whole. Of a long one with no part for its fix, what it demands."""
    text = markdown.without_asides(_prose(record))
    if len(text) < 4 * _ENOUGH_PROSE:
        return ""
    prose = "\n".join(line for line, fenced in markdown.lines(text) if not fenced)
    paragraphs = re.split(r"\n\s*\n|\n *(?:[-*+]|\d+\.) |\n(?=\|)", prose)
    sentences = (
        sentence
        for paragraph in paragraphs
        if not paragraph.startswith("|")
        for sentence in re.split(
            r"(?:(?<=[.!?])|(?<=[.!?]\*\*))\s+(?=[A-Z`*])|(?<=。)", " ".join(paragraph.split())
        )
    )
    readable = [sentence for sentence in sentences if 20 < len(sentence) < 400]
    orders = [sentence for sentence in readable if re.match(_INSTRUCTION, sentence)]
    demands = [sentence for sentence in readable if re.search(_DEMAND, sentence)]
    named = (at for at, sentence in enumerate(readable) if re.match(_NAMED_FIX, sentence))
    if (first := next(named, None)) is not None:
        return " ".join(readable[first : first + _SENTENCES])
    return " ".join(list(dict.fromkeys(orders + demands))[:_SENTENCES])
