"""Which part of a command failed, and whether a later command is another way to do the same."""

import posixpath
import re
from difflib import SequenceMatcher
from functools import lru_cache
from typing import NamedTuple

from compound.learn import remedies
from compound.shell import checks, purposes
from compound.shell.commands import Step

_MOST_WORDS = 60
_ALIKE = 0.7
_SUBCOMMANDS = 3
_VERDICT_LENGTH = 200
_PLAIN_WORD = re.compile(r"[a-z][a-z:-]*")
_NOT_THERE = re.compile(r"(?i)not (?:found|find|a |exist)|no such|找不到")
# These force their way, narrow a run or ask for help.
_NO_ATTEMPT = ("-f", "-h", "-k", "--help", "--version")


class Detour(NamedTuple):
    step: Step
    change: tuple[str, ...]  # What was dropped and added: the same for the same fix.
    refused: tuple[str, ...] = ()  # The arguments that the error named, and that are gone.


def stages(steps: list[Step]) -> list[Step]:
    """Each program by itself, with those that output is piped through."""
    return [
        stage
        for step in steps
        for stage in (
            step,
            *(step._replace(text=" ".join(one), words=one, filters=()) for one in step.filters),
        )
    ]


def speaks(step: Step, line: str) -> bool:
    return line.startswith(f"{step.words[0]}: ")


def culprit(steps: list[Step], line: str, output: str) -> Step:
    """The program that signs the error's line, or else the step that the output speaks most of."""
    if signer := next((stage for stage in stages(steps) if speaks(stage, line)), None):
        return signer
    working = [step for step in steps if not step.only_quotes] or steps
    said = f"{line}\n{output[-_VERDICT_LENGTH:]}"
    return max(
        reversed(working),
        key=lambda step: (
            any(_is_in(word, line) for word in _typed(step)),
            not purposes.is_everyday(step),
            sum(_is_in(word, said) for word in step.words[:_MOST_WORDS]),
        ),
    )


def is_blamed(step: Step, line: str) -> bool:
    """Whether the error names an argument of the command, or the command itself."""
    typed = _typed(step)
    return any(_is_in(word, line) for word in (typed[1:] if speaks(step, line) else typed))


def pattern(step: Step, line: str) -> str:
    """For a record's `commands`: the program and its subcommand, up to what the error names."""
    words = [word for word in _typed(step) if "=" not in word or word[0] == "-"]
    program, *arguments = words or step.words[:1]
    kept = [program]
    for word in arguments[:_SUBCOMMANDS]:
        if not _PLAIN_WORD.fullmatch(word):
            break
        kept.append(word)
        if re.search(f"['\"`]{re.escape(word)}['\"`]", line):
            return " ".join(kept)
    flags = [word for word in arguments if word.startswith("-") and _is_in(word, line)]
    return " ".join(kept + flags[:1])


def is_same(failed: Step, later: Step) -> bool:
    """Whether `later` runs again what failed, or more than that."""
    if failed.words[0] != later.words[0] or remedies.evades(failed, later):
        return False
    if failed.words[:2] == ("git", "commit"):  # Its hooks are the check, whatever the message.
        return later.words[:2] == failed.words[:2] and not _is_no_attempt(failed, later)
    return checks.of(later).covers(checks.of(failed), [])


def detour(failed: Step, line: str, later: Step) -> Detour | None:
    if later.only_quotes and not failed.only_quotes:
        return None
    old, new = _typed(failed), _typed(later)
    if _is_no_attempt(failed, later) or remedies.evades(failed, later):
        return None
    if failed.text == later.text:
        is_misplaced = _NOT_THERE.search(line) or is_blamed(failed, line)
        has_moved = failed.folder != later.folder and is_misplaced
        return Detour(later, ("cd",)) if has_moved else None
    dropped = [word for word in old if word not in new]
    added = [word for word in new if word not in old]
    blamed = [word for word in dropped if _is_in(word, line)]
    if _is_started_otherwise(failed, later, bool(blamed)) or (
        posixpath.basename(failed.words[0]) == posixpath.basename(later.words[0])
        and _is_alike(old, new, blamed)
        and _mends_arguments(dropped, added, blamed)
    ):
        change = [f"-{word}" for word in blamed or dropped]
        change += [f"+{word}" for word in added if word[0] == "-" or not change]
        refused = (word for word in blamed if posixpath.basename(word) not in later.text)
        return Detour(later, tuple(change), tuple(refused))
    return None


def _is_started_otherwise(failed: Step, later: Step, is_blamed: bool) -> bool:
    """The same work with another wrapper, variable, program or quoting."""
    old, new = _typed(failed), _typed(later)
    if failed.words == later.words or old[-len(new) :] == new:
        return True
    if purposes.is_everyday(later) or failed.words[0] == later.words[0]:
        return False
    if new[-len(old) :] == old:
        return True
    arguments = failed.words[1:]
    has_subcommand = bool(arguments and _PLAIN_WORD.fullmatch(arguments[0]))
    return arguments == later.words[1:] and (has_subcommand or (is_blamed and bool(arguments)))


def _is_alike(old: list[str], new: list[str], blamed: list[str]) -> bool:
    """Apart from what the error refused, and from the options that take its place."""
    kept = [word for word in old if word not in blamed]
    given = [word for word in new if word in old or not word.startswith("-")]
    return SequenceMatcher(None, kept, given, autojunk=False).ratio() >= _ALIKE


def _mends_arguments(dropped: list[str], added: list[str], blamed: list[str]) -> bool:
    """With another operand in place of the one that was refused, it is other work."""
    operands = [word for word in added if not word.startswith("-")]
    if not blamed:
        return not dropped and len(operands) < len(added)
    names = {posixpath.basename(word) for word in blamed}
    is_respelled = any(posixpath.basename(word) in names for word in operands)
    return blamed[0].startswith("-") or not operands or is_respelled


def _is_no_attempt(failed: Step, later: Step) -> bool:
    return any(word in later.words and word not in failed.words for word in _NO_ATTEMPT)


@lru_cache(64)
def _typed(step: Step) -> list[str]:
    """With wrappers, which are often what is wrong. Each item of a list is a word."""
    return re.findall(r"[^\s,'\"]+", step.text[:2000])[:_MOST_WORDS] or [step.words[0]]


def _is_in(word: str, text: str) -> bool:
    if len(word) == len("-A") and word[0] == "-" and text.endswith(f"-- {word[1]}"):
        return True  # As getopt has it: `illegal option -- A`.
    at = text.find(word) if len(word) > 1 else -1
    around = text[max(at - 1, 0) : at] + text[at + len(word) : at + len(word) + 1]
    return at >= 0 and not re.search(r"[\w/-]", around)
