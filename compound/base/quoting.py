"""Shortening an author's Markdown without changing it: whole sentences and commands, and a mark."""

from __future__ import annotations

import re
from itertools import pairwise

from compound.base.light import TYPE_CHECKING
from compound.base.text import byte_size

if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Sequence

MARK = "[…]"

# A piece is its text, with the spacing that leads to it, and what a cut after it must add: the
# fence that is still open. A listing that does not fit is passed over, and the quote goes on.
Piece = tuple[str, str]
_LISTING = "listing"

_FENCE = r"[ \t]*(?:(?:[-*+]|\d+[.)]) +|(?:> ?)+)?(`{3,}(?![^`]*`)|~{3,}) *(\w*)"
_SHELLS = ("", "sh", "bash", "zsh", "fish", "shell", "console", "powershell", "pwsh", "cmd", "bat")
_NEW_BLOCK = r"[ \t]*(?:[-*+] |\d+[.)] |#{1,6} |\||\*\*[^*\n]{1,60}[:：])"
_SENTENCE_END = (
    r"(?<=[^\s.])(?<!\be\.g)(?<!\bi\.e)(?<!\bvs)(?<!\bcf)[.!?][*_\"”)]{0,3}"
    r"(?=\s*\n| +[^\sa-z&|;>$./-])|[。！？][*”）」]{0,3}"
)
_CONFLICT, _CONFLICT_LINE = ("<<<<<<<", ">>>>>>>"), r"(?m)^[ \t]*[<>]{7}(?: |$)"
_APOSTROPHE = r"(?<=\w)'(?=\w)|(?<=s)'(?= )"
_ONLY_A_NUMBER = r"[\s#*>]*\d+\."
_GOES_ON = ("\\", "`", "^", "|", "&&", ",", "=", ":")
_CONTINUES = r"[|&{)}\]-]|\.\w|(?:else|elif|then|do|catch|finally|except)\b"
_SQL = r"(?i)\s*(?:select|insert|update|delete|alter|create|drop|truncate|grant|with)(?:\s|$)"
# Where these end cannot be told without parsing.
_NESTS = r"<<|@['\"]|\b(?:if|for|while|until|case|function|BEGIN)\b"


class Quote(str):
    """Text that has been parted into its pieces already."""

    pieces: Sequence[Piece]

    def __new__(cls, text: str, pieces: Sequence[Piece] = ()) -> Quote:
        quoted = super().__new__(cls, text)
        quoted.pieces = pieces
        return quoted


def quote(text: str, size: int) -> str:
    """The opening of `text`, in at most `size` bytes. Mask first."""
    return fitted(text.pieces if isinstance(text, Quote) else pieces(text, size), size)


def fitted(found: Sequence[Piece], size: int, indent: str = "") -> str:
    """As many pieces as fit, with `indent` before each line but the first."""

    def shown(text: str) -> str:
        first, *rest = text.strip("\n").split("\n")
        return "\n".join([first, *(line and indent + line for line in rest)])

    whole = shown("".join(text for text, _ in found))
    if byte_size(whole) <= size:
        return whole
    kept, cut = "", MARK
    for text, closing in found:
        longer = _marked(kept + text + ("" if closing == _LISTING else closing))
        if byte_size(shown(longer)) <= size:
            kept, cut = kept + text, longer
        elif closing == _LISTING and not kept.endswith(MARK):
            kept = _marked(kept)
        else:
            break
    return shown(cut)


def _marked(text: str) -> str:
    if text.endswith(MARK):
        return text
    # After anything but a sentence, the mark would read as more of that line.
    ending = text.rstrip("*”）")[-2:]
    ends_sentence = ending.endswith(tuple(".。!！?？")) and ending[0] not in " ."
    return f"{text} {MARK}" if ends_sentence else f"{text}\n{MARK}"


def around(paragraph: Sequence[Piece], worth: Callable[[str], float], size: int) -> str:
    """One paragraph or listing. If it is too long, it is quoted from its best piece on."""
    best = max(range(len(paragraph)), key=lambda at: worth(paragraph[at][0]))
    shown = fitted(paragraph, size)
    text, closing = paragraph[best]
    if text.strip() in shown:
        return shown
    before = MARK if best else ""
    if best and paragraph[0][1]:  # It is a listing, whose fence is opened again.
        before += "\n" + paragraph[0][0].lstrip("\n").partition("\n")[0]
    rest = [(before + text, closing), *paragraph[best + 1 :]]
    shown = fitted(rest, size)
    return fitted(rest, 3 * size) if shown == MARK else shown


def pieces(text: str, size: int) -> list[Piece]:
    """`text` at each place where it may be cut, as far as a quote of `size` bytes can reach."""
    found: list[Piece] = []
    for paragraph in paragraphs(text, whole_listings=True):
        found += paragraph
        size -= sum(len(part.strip()) for part, closing in paragraph if closing != _LISTING)
        if size < 0:
            break
    return found


def paragraphs(text: str, uncut: int = 0, whole_listings: bool = False) -> Iterator[list[Piece]]:
    """The pieces of each paragraph, list item and listing. One of `uncut` bytes is one piece."""
    for gap, lines, fence in _blocks(text):
        block = "\n".join(lines)
        # Nobody has chosen between the sides of a merge conflict, so a quote ends before it.
        if any(marker in block for marker in _CONFLICT) and re.search(_CONFLICT_LINE, block):
            yield [(gap + MARK, "")]
            return
        if byte_size(block) <= uncut:
            parts = [(block, "")]
        elif not fence:
            parts = [(sentence, "") for sentence in _sentences(block)]
        elif whole_listings and gap and fence[2].lower() not in _SHELLS:
            parts = [(block, _LISTING)]
        else:
            parts = _commands(lines, fence)
        yield [(gap + parts[0][0], parts[0][1]), *parts[1:]]


def _blocks(text: str) -> Iterator[tuple[str, list[str], re.Match[str] | None]]:
    """Each listing, paragraph, list item, row and heading, after the line breaks before it."""
    lines: list[str] = []
    gap, fence = "", None
    for line in text.strip("\n").split("\n"):
        if fence:
            lines.append(line)
            marks = line.strip("> \t")
            if marks.startswith(fence[1]) and not marks.strip(fence[1][0]):
                yield gap, lines, fence
                lines, gap, fence = [], "\n", None
            continue
        fence = re.match(_FENCE, line) if "``" in line or "~~" in line else None
        if lines and (fence or _starts_block(line, lines[-1])):
            yield gap, lines, None
            lines, gap = [], "\n"
        if line.strip():
            lines.append(line.rstrip())
        elif gap:
            gap = "\n\n"
    if lines:
        yield gap, lines, fence


def _starts_block(line: str, previous: str) -> bool:
    if not line.strip() or re.match("#{1,6} ", previous):
        return True
    is_one_command = previous.endswith(("\\", "&&")) or line.startswith(("    |", "\t"))
    return not is_one_command and re.match(_NEW_BLOCK, line) is not None


def _sentences(text: str) -> list[str]:
    is_code = text.startswith(("    ", "\t", "$ ")) and not re.match(_NEW_BLOCK, text)
    if is_code or text.lstrip().startswith(("|", "#")):
        return [text]
    # Code is blanked with as many characters, so that no sentence ends in it.
    prose = re.sub(r"(?s)(?<!`)(`+)(?!`).{1,2000}?(?<!`)\1(?!`)", lambda c: "X" * len(c[0]), text)
    prose = re.sub(_APOSTROPHE, "X", prose)
    sentences, start = [], 0
    for found in re.finditer(_SENTENCE_END, prose):
        if found.end() == len(prose):
            break
        so_far = prose[start : min(found.end(), start + 2000)]
        is_number = re.fullmatch(_ONLY_A_NUMBER, so_far)
        if _is_closed(so_far, '"', "'", "**", "~~", "`") and not is_number:
            sentences.append(text[start : found.end()])
            start = found.end()
    return [*sentences, text[start:]] if text[start:] else sentences


def _is_closed(text: str, *quotes: str) -> bool:
    pairs = zip("([{（“", ")]}）”", strict=True)
    if any(text.count(opening) > text.count(closing) for opening, closing in pairs):
        return False
    return not any(text.count(mark) % 2 for mark in quotes)


def _commands(lines: list[str], fence: re.Match[str]) -> list[Piece]:
    margin = re.sub("[^>\t]", " ", lines[0][: fence.start(1)])
    code = [line.removeprefix(margin) for line in lines]
    # Half a diff would show only what the fix removes.
    is_diff = fence[2] in ("diff", "patch") or any(line.startswith("+") for line in code)
    cuts = [] if is_diff else _command_ends(code)
    if not cuts:
        return [("\n".join(lines), _LISTING)]
    commands = ["\n".join(lines[a:b]) for a, b in zip([0, *cuts], [*cuts, None], strict=True)]
    closing = f"\n{margin}{fence[1]}"
    middle = [(f"\n{command}", closing) for command in commands[1:-1]]
    return [(commands[0], closing), *middle, (f"\n{commands[-1]}", "")]


def _command_ends(lines: list[str]) -> list[int]:
    """The lines of a listing before which a command has ended, and another is still to come."""
    code = [
        (number, line)
        for number, line in enumerate(lines[1:-1], 1)
        if line.strip() and not line.lstrip().startswith(("#", "//"))
    ]
    ends, command = [], ""
    for (number, line), (_, following) in pairwise(code):
        command += line.removesuffix(" `") + " "  # PowerShell goes on after a backtick.
        if re.search(_NESTS, line) or len(command) > 2000:
            break
        goes_on = line.rstrip().endswith(_GOES_ON) or re.match(rf"\s|{_CONTINUES}", following)
        is_open = re.match(_SQL, command) and not line.rstrip().endswith(";")
        if not (goes_on or is_open) and _is_closed(command, '"', "'", "`"):
            ends.append(number + 1)
            command = ""
    return ends
