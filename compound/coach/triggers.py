"""What happened in a conversation, in terms that no host owns, and whether it is worth a lookup."""

import re
from itertools import islice
from typing import NamedTuple

from compound import limits

# Every injection stands between these, so that it is never taken for someone else's words.
OPENING, CLOSING = "<compound-lessons", "</compound-lessons>"

_ACKNOWLEDGEMENTS = """
    a again agreed ahead all alright and approved awesome can carry confirm confirmed continue cool
    correct do done excellent exactly fine for go going good got great hello hey hi is it it's k
    keep let's lgtm looks lot makes me much n next nice no nope now ok okay on one perfect please
    pls proceed resume retry right sense so sounds step stop sure thank thanks that that's the then
    this thx to try ty understood very wait well with work worked works y yeah yep yes you yup
"""
_CHINESE_ACKNOWLEDGEMENTS = """
    没问题 沒問題 下一步 就这样 继续 繼續 可以 谢谢 謝謝 多谢 收到 明白 知道 确认 確認 同意 开始
    執行 执行 接着 不错 辛苦 你好 重试 再试 一下 一次 好 嗯 行 对 對 是 不
    请 請 的 了 吧 啊 哦 做 那
"""
_LONGEST_ACKNOWLEDGEMENT = 80
_MIDDLE_LINES, _LINE_REACH = 100, 300


class Event(NamedTuple):
    name: str  # The host's own name for it.
    conversation: str
    cwd: str
    trigger: str  # start, prompt, failure, file, reasoning, stop or none
    text: str = ""
    files: tuple[str, ...] = ()
    skip: str = ""  # The reason why it needs no lookup, if the event alone shows one.
    forgets: bool = False  # The agent's context was compacted or cleared.
    transcript: str = ""


def screened(event: Event) -> Event:
    """The event with only the text worth searching for, or else with a reason to skip it."""
    if event.skip or event.trigger not in ("prompt", "failure", "reasoning"):
        return event
    text = _without_cards(event.text).strip()
    if not text:
        return event._replace(text="", skip="own-text" if OPENING in event.text else "no-text")
    if event.trigger != "failure" and _is_acknowledgement(text):
        return event._replace(text=text, skip="acknowledgement")
    return event._replace(text=_clipped(text))


def _without_cards(text: str) -> str:
    first, *rest = text.split(OPENING)
    return "\n".join([first, *(piece.partition(CLOSING)[2] for piece in rest)])


def _is_acknowledgement(text: str) -> bool:
    if len(text) > _LONGEST_ACKNOWLEDGEMENT:
        return False
    if text.startswith("/") and text[1:].replace("-", "").isalpha():
        return True  # A bare slash command.
    text = text.lower().replace("’", "'")
    for word in _CHINESE_ACKNOWLEDGEMENTS.split():
        text = text.replace(word, " ")
    words = "".join(c if c.isalnum() or c == "'" else " " for c in text).split()
    return set(words) <= {*_ACKNOWLEDGEMENTS.split(), *"123456789"}


def _clipped(text: str) -> str:
    """Both ends of a long text, and the lines between them that mention a failure."""
    half = limits.HOOK_TEXT_LENGTH // 2
    if len(text) <= 2 * half:
        return text
    # Whole words only: half a credential would no longer be masked.
    head, tail = text[:half].rsplit(None, 1)[0], text[-half:].split(None, 1)[-1]
    mention = re.compile("rror|RROR|xception|FAIL|atal|panic|错误|失败")
    lines = []
    for found in islice(mention.finditer(text, half, len(text) - half), _MIDDLE_LINES):
        at = found.start()
        start = text.rfind("\n", max(at - _LINE_REACH, 0), at)
        end = text.find("\n", at, at + _LINE_REACH)
        if start >= 0 and end >= 0:
            lines.append(text[start + 1 : end])
    return "\n".join([head, *lines, tail])
