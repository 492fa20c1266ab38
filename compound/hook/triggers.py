"""What happened in a conversation, in terms that no host owns, and whether it is worth a lookup."""

from __future__ import annotations

from compound.base import limits
from compound.base.light import TYPE_CHECKING, NamedTuple
from compound.base.text import CARDS_OPENING, without_cards

if TYPE_CHECKING:
    from compound.shell.outcomes import Run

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
_MENTIONS = ("Error", "error", "ERROR", "Exception", "FAIL", "fatal", "panic", "错误", "失败")
_LINES_PER_MENTION, _LINE_REACH = 10, 250


class Manner(NamedTuple):
    """What the hook must know of the host that it answers."""

    hears_before_command: bool = True  # Otherwise such a card is kept for the command's result.
    hears_start: bool = True  # Otherwise what is said at the start comes with the first prompt.
    names_subagents: bool = True  # Otherwise all between a subagent's start and stop is its own.
    start_bytes: int = 9500  # Of more in one answer, the host would give only a part.
    # What it reads into each conversation by itself: these, and what these import with @.
    loads: tuple[str, ...] = ()
    imports_from: tuple[str, ...] = ()


class Event(NamedTuple):
    name: str  # The host's own name for it.
    conversation: str
    cwd: str
    # start, prompt, file, reasoning, stop or none; and for a command, `command` before it runs,
    # then `failure`, or `output` if it passed.
    trigger: str
    text: str = ""
    files: tuple[str, ...] = ()
    skip: str = ""  # The reason why it needs no lookup, if the event alone shows one.
    forgets: bool = False  # The agent's context was compacted or cleared.
    transcript: str = ""  # The host's log.
    command: str = ""
    is_identified: bool = True  # The host named the conversation, so it can be known again.
    run: Run | None = None  # A command that has ended, with all its output.
    stamp: str = ""  # Tells it from a later event that is alike, if the host gives the means.
    host: Manner = Manner()
    edits: bool = False  # It changed a file.
    sender: str = ""  # The host's title.


class Answer(NamedTuple):
    text: str = ""
    pauses: bool = False  # The command is held back, with `text` as the reason.
    shown: str = ""  # A line for the user about each card.


def screened(event: Event) -> Event:
    """The event with only the text worth searching for, or else with a reason to skip it."""
    if event.trigger == "output":
        return event._replace(text=without_cards(event.text).strip())
    if event.skip or event.trigger not in ("prompt", "failure", "reasoning"):
        return event
    text = without_cards(event.text).strip()
    if not text:
        return event._replace(
            text="", skip="own-text" if CARDS_OPENING in event.text else "no-text"
        )
    if event.trigger != "failure" and _is_acknowledgement(text):
        return event._replace(text=text, skip="acknowledgement")
    return event._replace(text=clipped(text))


def _is_acknowledgement(text: str) -> bool:
    if len(text) > _LONGEST_ACKNOWLEDGEMENT:
        return False
    if text.startswith("/") and text[1:].replace("-", "").replace(":", "").isalpha():
        return True  # A bare slash command.
    text = text.lower().replace("’", "'")
    for word in _CHINESE_ACKNOWLEDGEMENTS.split():
        text = text.replace(word, " ")
    words = "".join(c if c.isalnum() or c == "'" else " " for c in text).split()
    return set(words) <= {*_ACKNOWLEDGEMENTS.split(), *"123456789"}


def clipped(text: str) -> str:
    """Both ends of a long text, and the lines between them that mention a failure."""
    if len(text) <= limits.HOOK_TEXT_LENGTH:
        return text
    end = limits.HOOK_TEXT_LENGTH // 4
    # Whole words only: half a credential would no longer be masked.
    head, tail = text[:end].rsplit(None, 1)[:1], text[-end:].split(None, 1)[-1:]
    lines = []
    for mention in _MENTIONS:
        at = end
        for _ in range(_LINES_PER_MENTION):
            if (at := text.find(mention, at + 1, -end)) < 0:
                break
            start = text.rfind("\n", at - _LINE_REACH, at)
            stop = text.find("\n", at, at + _LINE_REACH)
            if start >= 0 and stop >= 0:
                lines.append(text[start + 1 : stop])
            at = max(at, stop)
    return "\n".join([*head, *dict.fromkeys(lines), *tail])
