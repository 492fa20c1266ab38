"""Which part of a lesson a heading introduces."""

import re

OWN = {
    "problem": "Problem",
    "rootCause": "Root cause",
    "resolution": "Resolution",
    "whenToUse": "When to use",
    "verification": "Verification",
}

# How other people's headings begin, best first within each role.
_BEGINNINGS = {
    "rootCause": "root cause|cause|why it happened|why this happen|why it failed|根本原因|根因|原因"
    "|问题原因|问题根因|问题分析|why this works|why it works|diagnosis|分析",
    "problem": "problem|问题|issue|what happened|what went wrong|symptom|observed|现象|症状"
    "|故障|错误|context|背景|situation|summary|overview|概述|摘要|用户影响",
    "resolution": "resolution|solution|working solution|fix|what fixed|how to fix|解决|修复|方案"
    "|guidance|decision|决策|决定|what to do|workaround|recommend|pattern|implementation|处理|做法"
    "|指导|指南|建议|key decision|what changed|changes|reusable rule|rule|lesson|教训|下一步建议",
    "whenToUse": "when to use|when to apply|applies when|applicability|适用|何时|使用场景",
    "verification": "verification|validation|verified|验证|regression coverage|tests|testing|测试",
}
_RANKED = [
    (beginning, name, place)
    for name, beginnings in _BEGINNINGS.items()
    for place, beginning in enumerate(beginnings.split("|"))
]
_ANY = tuple(beginning for beginning, _, _ in _RANKED)


def role(heading: str, level: int) -> str:
    """A key of OWN, or "" for a title or any other heading."""
    return _classify(heading)[0] if level > 1 else ""


def rank(heading: str) -> int:
    """Among headings of one role, the lowest is the surest sign of it."""
    return -1 if heading in OWN.values() else _classify(heading)[1]


def _classify(heading: str) -> tuple[str, int]:
    # A pair such as `症状 / Symptom` is tried by each half.
    for half in heading.lower().split("/"):
        first_letter = next((i for i, char in enumerate(half) if char.isalpha()), 0)
        words = re.sub("^(?:[一二三四五六七八九十]+、 ?|the )", "", half[first_letter:])
        if words.startswith(_ANY):
            for start, name, place in _RANKED:
                if words.startswith(start) and _ends_a_word(start, words[len(start) :]):
                    return name, place
    return "", 0


def _ends_a_word(start: str, rest: str) -> bool:
    """`Fixes` is a fix, and `Fixture` is not."""
    return not start.isascii() or re.match(r"(?:e?s|e?d|ations?)?(?![a-z])", rest) is not None
