"""Where the parts of a lesson stand: under headings of any depth, or after labels."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from compound.records import markdown
from compound.records.markdown import Block

OWN = {
    "problem": "Problem",
    "rootCause": "Root cause",
    "resolution": "Resolution",
    "whenToUse": "When to use",
    "verification": "Verification",
}
ATTEMPTS, PREVENTION, STATUS = "attempts", "prevention", "status"

# How other people's headings begin, best first within each role: in English, Chinese, Japanese,
# Korean, German, Spanish, Portuguese, French, Italian and Russian.
_BEGINNINGS = {
    "rootCause": """root cause|cause|why it happened|why this happen|why it failed|根本原因
        |根因|原因|问题原因|问题根因|问题分析|why this works|why it works|diagnosis|分析|원인
        |근본 원인|ursache|causa|причин""",
    "problem": """problem|问题|issue|what happened|what went wrong|what broke|symptom|mistake
        |observed|现象|症状|故障|错误|context|背景|situation|summary|overview|概述|摘要
        |用户影响|error|pitfall|問題|現象|錯誤|課題|事象|エラー|증상|문제|실수|오류|fehler
        |kontext|was passiert ist|problema|síntoma|sintom|contexto|problème|symptôme|contexte
        |erreur|проблем|симптом|ошибк|контекст""",
    "resolution": """final solution|final fix|working solution|resolution|solution
        |suggested fix|fix|what fixed|what worked|what works|how to fix|chosen fix|remedy
        |repair|最终方案|最终解决|解决|解決|修复|修復|方案|guidance|decision|决策|决定
        |what to do|do this instead|do instead|how to apply|next time|correction
        |correct|suggested action|workaround|action|recommend|pattern|implementation|处理
        |做法|正确做法|指导|指南|建议|key decision|what changed|changes|reusable rule|rule
        |lesson|learning|takeaway|教训|教訓|规则|規則|下一步建议|対処|対策|対応|修正|ルール
        |決定|해결|해법|조치|교훈|규칙|lösung|korrektur|regel|behebung|abhilfe|entscheidung
        |solución|solucion|cambios técnicos|cambios realizados|corrección|regla|decisión
        |solução|correção|regra|decisão|correctif|règle|décision|résolution|soluzione|regola
        |решени|исправлени|правил""",
    "whenToUse": "when to use|when to apply|applies when|applicability|适用|何时|使用场景",
    "verification": """verification|validation|verified|验证|regression coverage|tests|testing
        |测试|検証|검증""",
    PREVENTION: """prevention|how to avoid|best practice|checklist|guard|procedure|recipe
        |next step|verdict|conclusion|tl;dr|预防|防止|再発防止|예방|erkenntnis|prevención|prevenção
        |prévention|结论|下一步|what i learned|what we learned""",
    STATUS: "status|状态|狀態|ステータス|상태|estado|statut|статус",
}
_RANKED = [
    (beginning.strip(), name, place)
    for name, beginnings in _BEGINNINGS.items()
    for place, beginning in enumerate(beginnings.split("|"))
]
_ANY = tuple(beginning for beginning, _, _ in _RANKED)
_FAILED = (
    r"(?:^\W*|\b(?:what|that|which|why it) )\w*(?: not|n['’]t| never) (?:work|help|fix)"
    r"|\btried\b|\battempt(?:ed|s\b| \d| ?$)|dead.ends?"
    r"|(?:failed|rejected|wrong|bad|abandoned) (?:solution|fix|approach|attempt|option|pattern)"
    r"|(?:solution|fix|approach|option|alternative)e?s? (?:that failed|considered|rejected)"
    r"|anti-?pattern|^\W*(?:before|antes|vorher|avant|wrong|bad)\W*$"
    r"|unsuccessful|❌|尝试过|无效的?(?:方案|尝试)|失败的|未奏效|試した|시도"
    r"|gescheitert|fallid|no funcion"
)
_VERDICT = (
    r"(?:[(（\[]|\s[-–—] )\s*(?:failed|rejected|reverted|deprecated|obsolete|superseded|no luck"
    r"|\w*(?: not|n['’]t) (?:work|help)|未?失败|无效|已?废弃|失敗|실패"
    r"|funktioniert nicht|no funcion\w*)"
    r"\W*$"
)
# With one of these next, a part's name is only about the part, as in `Decision drivers`.
_ABOUT_IT = r"s? (?:drivers?|time|dates?|owners?|makers?|priority|versions?|codes?|log|items?)\b"
# These stand in for a part that is missing. An edit adds that part, and leaves them.
_STAND_INS = """context|背景|situation|summary|overview|概述|摘要|用户影响|observed|why this works
    |why it works|diagnosis|分析|implementation|changes|what changed|pattern|recommend|key decision
    |lesson|learning|takeaway|处理|建议|下一步建议|tests|testing|测试|regression coverage|kontext"""
_WORKED = r"\b(?:that|which|what) (?:finally )?work(?:ed|s)\b|\(worked\)|\bsuccessful|✅"


def role(heading: str, level: int) -> str:
    """A key of OWN, one of the three other roles, or "" for a title or any other heading."""
    return _classify(heading)[0] if level > 1 else ""


def rank(heading: str) -> int:
    """Among headings of one role, the lowest is the surest sign of it."""
    return -1 if heading in OWN.values() else _classify(heading)[1]


def is_only_name(heading: str) -> bool:
    """`Root cause` names a part, and `Error handling` only begins like one."""
    return _bare(heading.lower()).removesuffix("s").endswith(_ANY)


def is_stand_in(heading: str) -> bool:
    return _bare(heading.lower()).startswith(tuple(map(str.strip, _STAND_INS.split("|"))))


@lru_cache(10_000)
def _classify(heading: str) -> tuple[str, int]:
    lowered = heading[:200].lower()
    found = _beginning(lowered)
    is_judged = found[0] == "resolution" and re.search(_VERDICT, lowered)
    if is_judged or (found[0] in ("", "resolution") and _tells_of_failure(lowered)):
        return ATTEMPTS, 0
    return found


def _bare(words: str) -> str:
    """Without an opening emoji, number or article."""
    words = words[next((i for i, char in enumerate(words) if char.isalpha()), 0) :]
    if words[:1] in "一二三四五六七八九十" and "、" in words[:4]:
        words = words.partition("、")[2].lstrip()
    return words.removeprefix("the ")


def _beginning(heading: str) -> tuple[str, int]:
    words = _bare(heading)
    if words.startswith(_ANY):
        for start, name, place in _RANKED:
            if words.startswith(start) and _ends_a_word(start, words[len(start) :]):
                return name, place
    return "", 0


def _ends_a_word(start: str, rest: str) -> bool:
    """`Fixes` is a fix, and `Fixture` is not."""
    if rest.startswith((" ", "s ")) and re.match(_ABOUT_IT, rest):
        return False
    if not start.isascii() or not rest[:1].isalpha():
        return True
    return re.match(r"(?:e?s|e?d|n|ations?)?(?![a-z])", rest) is not None


def _tells_of_failure(heading: str) -> bool:
    """What comes after a colon is the part's subject, which may well be a failure."""
    name = heading.partition(":")[0].partition("：")[0]
    return bool(re.search(_FAILED, name)) and not re.search(_WORKED, heading)


LABEL = 7  # The level of a label, below that of every heading.
# Written like `**Fix:**`, `**Fix**` or `Fix:`, whatever it says.
ANY_LABEL = re.compile(
    r"(?m)\*\*([^*\n]{1,60}?)(?:[:：?]\*\*|\*\* ?[:：])|^\*\*([^*\n]{1,30})(?:\*\*$|(?<=\.)\*\*)"
    r"|^ {0,4}(?:[-*+] )?(?P<plain>[^\W\d_][^\n:：*`.]{0,24})(?::(?= |$)|：)"
)
_LIST_MARKS = ("", "-", "*", "+", ">")
_RULE = r"\n(?:---|\*\*\*|___)[ \t]*(?![^\n])"
_DATED_LABEL = r"\W*\w[\w ]{0,20}\W*[:：]\W*\d{4}-\d\d-\d\d"


class Part(NamedTuple):
    role: str
    block: Block  # It runs to the next heading of its level or above, or to the next label.


def of(body: str, title: str = "") -> list[Part]:
    """Every heading and label that has a role, in order, but those among failed attempts."""
    flat = markdown.blocks(body, deepest=6)
    found = [block for block in markdown.nested(flat) if block.heading != title]
    prose = markdown.without_code(body)
    found += [label for block in flat for label in labels(prose, block)]
    parts, attempts_end = [], 0
    for block in sorted(found, key=lambda block: block.start):
        named = role(block.heading, max(block.level, 2))
        if named and block.start >= attempts_end:
            parts.append(Part(named, block))
            if named == ATTEMPTS:
                attempts_end = block.end
    return parts


def best(body: str, parts: list[Part], role: str) -> Block | None:
    """A `##` section if there is one, then another heading, then a label."""

    def doubt(block: Block) -> tuple[bool, bool, bool, int]:
        is_bookkeeping = re.match(_DATED_LABEL, body[block.text_start : block.end][:80]) is not None
        return is_bookkeeping, block.level != 2, block.level == LABEL, rank(block.heading)

    blocks = (part.block for part in parts if part.role == role)
    return min((b for b in blocks if body[b.text_start : b.end].strip()), key=doubt, default=None)


def without_attempts(text: str) -> str:
    kept, done = [], 0
    for role, block in of(text):
        if role == ATTEMPTS:
            kept.append(text[done : block.start])
            done = block.end
    return "".join([*kept, text[done:]]).strip()


def labels(prose: str, block: Block) -> list[Block]:
    """Each label in a block, such as `**Fix:**`, with what follows it. `prose` is without code."""
    found = []
    starts = [*_label_starts(prose, block), ("", block.end, 0)]
    for (name, start, text_start), (_, end, _) in pairwise(starts):
        # A rule ends a label's text, and so does the next bullet if the label is in one.
        bullet = prose[start : start + 2]
        ending = rf"{_RULE}|\n[{bullet[0]}] " if bullet in ("- ", "* ", "+ ") else _RULE
        early = re.compile(ending).search(prose, text_start, end)
        found.append(Block(name, LABEL, start, text_start, early.start() + 1 if early else end))
    return found


def label_name(label: re.Match[str]) -> str:
    return label[label.lastindex or 0]


def _label_starts(prose: str, block: Block) -> Iterator[tuple[str, int, int]]:
    """A bold one that opens an unindented line ends the label before it, whatever it says."""
    previous = ""
    for found in ANY_LABEL.finditer(prose, block.text_start, block.end):
        name, start = label_name(found), found.start()
        before = prose[max(start - 8, 0) : start].rpartition("\n")[2]
        if found["plain"]:  # With no bold to mark it, a label is a part's name and nothing more.
            if len(name.split()) < 3 and role(name, LABEL) and prose[start] != " ":
                yield name, start, found.end()
        # A list under a label is its text, unless the labels are that list.
        elif role(name, LABEL) or before in ("", previous):
            previous = before if len(before) < 8 and before.strip() in _LIST_MARKS else ""
            yield name, start - len(previous), found.end()
