"""Following each failed command until its work passes. `extract` and the hook both ask here.

The hook stores the open errors, and an option may be a password, so a command's words are hashed.
"""

from __future__ import annotations

import os
import re
import zlib
from collections.abc import Callable, Iterator
from functools import lru_cache
from types import SimpleNamespace

from compound.base.light import NamedTuple
from compound.shell import commands, outcomes
from compound.shell.commands import Step, join, unquote
from compound.shell.outcomes import Run

FILE_TOOLS = ("rm", "mv", "cp", "ln", "mkdir", "touch", "chmod", "chown", "remove-item")
_MOST_OPEN = 12
NEAR, _FAR = 8, 40  # Commands, after which another form is other work, and the error is forgotten.
_MOST_WORDS, _MOST_TYPED, _VERDICT_LENGTH = 60, 2000, 200
_NOT_THERE = "not found|not find|not a |not exist|not match|no such|missing script|找不到"
_REWINDING = r"git (?:stash(?! list| show)|reset --hard|restore|(?:checkout|switch) (?!-[bc] ))"
# The options and variables that skip a check, narrow it, force their way or only ask for help.
_BYPASS = (
    r"(?i:--(?:force|skip|ignore|deselect|dry-run|insecure|unsafe|dangerous|bypass|exit-zero"
    r"|pass-?with|break-system|trusted-host|legacy-peer|disable-(?:\w+-)?(?:check|valid|verif|hook)"
    r"|no-(?:\w+-)?(?:verify|check|hook|sign|strict|valid|lint|test|audit|sandbox|cov)).*"
    r"|-D\S*skip.*|core\.hookspath.*"
    r"|[\w.-]*(?:verify|sign|ssl|unauthorized|check|strict|hook|husky)\w*=(?:0|false|no|off))"
    r"|(?:\w+_)?(?:SKIP|BYPASS|DISABLED?|IGNORE|INSECURE|UNSAFE|NO_?VERIFY|ALLOW|EXCLUDE)(?:_\w+)?=.*"
    r"|-[fhk]|--(?:admin|help|version)|sudo|doas"
)
# Flags that change what is printed or how soon a run stops, but not what must pass.
_COSMETIC = (
    r"(?<= )(?:-[qv]+|--(?:quiet|verbose|silent|no-header|no-colou?r|nocapture|runInBand|no-cov)"
    r"|--(?:colou?r|tb|reporter|maxfail|durations|output-format)[= ]\S+|-count=\d+|-j\d*|--) "
)
_COSMETIC_IN_PYTEST = (
    r"(?<= )(?:-[qvxsl]+|-r[a-zA-Z]+|-n ?\w+|-p no:cacheprovider|--disable-warnings|--ff) "
)
# Programs that run every test unless they are given names.
_RUNNER = (
    r"(pytest|unittest|jest|vitest(?: run)?|mocha|rspec|phpunit"
    r"|(?:go|cargo|npm|pnpm|yarn|bun|deno|dotnet|mix) test) "
)
_FILTERS = ("-k", "-t", "-run", "--grep", "--filter")
_TAKING_VALUES = ("-m", "-W", "-p", "-c", "-o", "--ignore", "--deselect", "--features", "--config")


class Check(NamedTuple):
    """What a step proves if it passes. Stored workflows are named by these."""

    folder: str
    program: str
    options: list[str]
    targets: list[str]  # The tests that a runner was given, as paths.
    filters: list[str]


class OpenError(SimpleNamespace):
    """A failed step. A caller may add facts of its own. `vars` of it is JSON."""

    checks: list[Check]  # Any of them will do.
    typed: list[str]  # With its variables, launchers and quotes.
    words: list[str]
    refused: list[str]  # Those of the words that the error names.
    may_vary: bool  # Whether another form of the command could be the fix.
    may_move: bool  # Whether another folder could.
    age: int


class News(NamedTuple):
    error: OpenError
    # It `lasts`, or the step `fails` another way. Or it has ended: the step `passed`, another form
    # passed `instead`, or it is `lost` from view.
    what: str
    step: Step


def steps_here(run: Run) -> list[Step]:
    """Of a live command. Claude Code's folder is where it ended, so its `cd` is not taken twice."""
    found = commands.steps(run.command, start := join(run.folder, "."))
    return [one if os.path.isdir(one.folder) else one._replace(folder=start) for one in found]


def opened(step: Step, line: str, may_vary: bool, instead: str = "") -> OpenError:
    """`step` has failed with `line`. A lesson may name a command that works `instead`."""
    refused = [word for word in step.words[:_MOST_WORDS] if names(line, word)]
    others = [step._replace(words=one.words) for one in commands.steps(instead, "")[-1:]]
    return OpenError(
        checks=[_hashed(one) for one in (step, *others)],
        typed=list(map(_hash, _typed(step))),
        words=_shape(step),
        refused=list(map(_token, refused)),
        may_vary=may_vary,
        may_move=bool(refused) or any(one in line.lower() for one in _NOT_THERE.split("|")),
        age=0,
    )


def follow(
    errors: list[OpenError], run: Run, steps: list[Step], shows: Callable[[OpenError], bool]
) -> Iterator[News]:
    """What `run` tells of each open error. Those that it ends are taken out of the list."""
    del errors[:-_MOST_OPEN]
    for error in list(errors):
        error.age += 1
        if news := _news(error, run, steps, shows):
            if news.what not in ("lasts", "fails"):
                errors.remove(error)
            yield news


def _news(
    error: OpenError, run: Run, steps: list[Step], shows: Callable[[OpenError], bool]
) -> News | None:
    for at, step in enumerate(steps):
        is_rerun = any(_covers(_hashed(step), Check(*one)) for one in error.checks)
        if not (is_rerun or _is_other_form(error, step)):
            if error.age > _FAR or _blinds(step):
                return News(error, "lost", step)
        elif shows(error):
            return News(error, "lasts", step) if is_rerun else None
        elif all(_hash(word) in error.typed for word in _bypasses(step)):
            after = steps[at + 1 :]
            if outcomes.passed(run, step, after):
                is_retyped = list(map(_hash, _typed(step))) != error.typed
                is_respelled = is_retyped and _shape(step) == error.words
                return News(error, "instead" if is_respelled or not is_rerun else "passed", step)
            if is_rerun and outcomes.failed(run, step, after):
                return News(error, "fails", step)
    return None


def _is_other_form(error: OpenError, step: Step) -> bool:
    """The same work in another folder, by another program, or with other flags."""
    if error.age > NEAR or not error.may_vary:
        return False
    old, new = error.words, _shape(step)
    if step.folder != error.checks[0][0] and not error.may_move:
        return False
    if old[0] != new[0]:
        if step.is_everyday:
            return False
        has_other_wrapper = old[-len(new) :] == new or new[-len(old) :] == old
        return has_other_wrapper or (len(old) > 1 and old[1:] == new[1:])
    dropped = [word for word in old if word not in new]
    operands = [word for word in new if word not in old and word[0] != "-"]
    # With another operand, it is other work, unless that is what takes a refused flag's place.
    may_add = any(word[0] == "-" for word in dropped) and len(operands) <= 1
    return set(dropped) <= set(error.refused) and (may_add or not operands)


def _bypasses(step: Step) -> list[str]:
    """Its words that get round a check."""
    pattern = rf"{_BYPASS}|-[a-z]*n[a-z]*" if step.words[:2] == ("git", "commit") else _BYPASS
    return [word for word in _typed(step) if re.fullmatch(pattern, unquote(word))]


def _blinds(step: Step) -> bool:
    """Whether a later pass shows nothing: it turns a check off, or sets the edits aside."""
    if step.words[0] in FILE_TOOLS:
        return "+x" not in step.words and bool(re.search(r"\.git/hooks|\.husky", step.line))
    if step.words[0] == "export" or step.words[1:2] == ("config",):
        return bool(_bypasses(step))
    return step.words[0] == "git" and bool(re.match(_REWINDING, step.line))


def culprit(steps: list[Step], line: str, output: str) -> Step:
    """The program that signs the error's line, or else the step that the output speaks most of."""
    for step in steps:
        for words in step.stages:
            if line.startswith(f"{words[0]}: "):
                text = step.text if words is step.words else " ".join(words)
                return step._replace(text=text, words=words)
    named = [step for step in steps if any(names(line, word) for word in step.words[:_MOST_WORDS])]
    working = [step for step in named if not step.only_quotes] or named
    working = working or [step for step in steps if not step.only_quotes] or steps
    if len(working) == 1:
        return working[0]
    said = f"{line}\n{output[-_VERDICT_LENGTH:]}"
    return max(
        reversed(working),
        key=lambda step: (
            not step.is_everyday,
            step.words[0] not in ("true", "echo"),
            sum(names(said, word) for word in step.words[:_MOST_WORDS]),
        ),
    )


def names(text: str, word: str) -> bool:
    if len(word) == len("-A") and word[0] == "-" and text.endswith(f"-- {word[1]}"):
        return True  # As getopt has it: `illegal option -- A`.
    at = text.find(word) if len(word) > 1 else -1
    around = text[max(at - 1, 0) : at] + text[at + len(word) : at + len(word) + 1]
    return at >= 0 and not any(letter.isalnum() or letter in "_/-" for letter in around)


def check_of(step: Step) -> Check:
    line = re.sub(_COSMETIC, "", " ".join(word.replace(" ", "\0") for word in step.words) + " ")
    line = re.sub(r"^(npm|pnpm|yarn|bun) run ", r"\1 ", line)
    line = re.sub(r"^python (?:-[Bu] )+", "python ", line)
    if not (runner := re.match(_RUNNER, line)):
        program, *arguments = line.split(" ")
        return Check(step.folder, program, [word.removeprefix("./") for word in arguments], [], [])
    if runner[1] == "pytest":
        line = re.sub(_COSMETIC_IN_PYTEST, "", line)
    options, targets, filters = [], [], []
    words = iter(line[runner.end() :].split())
    for word in words:
        if word in _FILTERS:
            filters.append(next(words, ""))
        elif word.startswith("-"):
            options.append(f"{word} {next(words, '')}" if word in _TAKING_VALUES else word)
        else:
            targets.append(join(step.folder, word.removesuffix("...")))
    targets = targets or [join(step.folder, ".")]
    return Check(step.folder, runner[1], sorted(options), sorted(targets), sorted(filters))


def _covers(ran: Check, failed: Check) -> bool:
    """Whether `ran` passing shows that `failed` would pass."""
    if ran[:3] != failed[:3] or ran.filters not in ([], failed.filters):
        return False
    inside = tuple(target + mark for target in ran.targets for mark in ("/", "::", "["))
    return all(test in ran.targets or test.startswith(inside) for test in failed.targets)


@lru_cache(64)
def _hashed(step: Step) -> Check:
    if step.words[:2] == ("git", "commit"):  # Its hooks are the check, whatever the message.
        step = step._replace(words=step.words[:2])
    folder, program, options, targets, filters = check_of(step)
    # An unknown option's value is taken for a target. Hashed by parts, one still includes another.
    parts = [re.sub(r"[^/:\[]+", lambda part: _hash(part[0]), one) for one in targets]
    return Check(folder, program, list(map(_hash, options)), parts, list(map(_hash, filters)))


def _typed(step: Step) -> list[str]:
    return step.text[:_MOST_TYPED].split()


def _shape(step: Step) -> list[str]:
    return list(map(_token, step.words[:_MOST_WORDS]))


def _token(word: str) -> str:
    """A flag keeps its dash. A path is known by its last part, as its folder may be wrong."""
    return f"-{_hash(word)}" if word.startswith("-") else _hash(word.rstrip("/").rpartition("/")[2])


def _hash(text: str) -> str:
    return f"{zlib.crc32(text.encode(errors='replace')):x}"
