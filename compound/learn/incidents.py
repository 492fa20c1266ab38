"""A failed command and what followed it, written up so that it can be stored."""

import os
import posixpath
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from compound.base.masking import clean, mask_lines
from compound.base.text import code_span, one_line, short_hash
from compound.freshness import patches
from compound.freshness.patches import Hunk
from compound.learn.privacy import LogPaths
from compound.learn.tallies import Fix, Incident, Sighting
from compound.shell import causes, follow
from compound.shell.causes import Cause
from compound.shell.commands import Step
from compound.shell.outcomes import Run

_LISTED_CHANGES, _LISTED_ATTEMPTS, _LISTED_STEPS, _SUBCOMMANDS = 12, 5, 8, 3
_COMMAND_LENGTH, _REMARK_LENGTH, _EXCERPT_LENGTH, _QUOTED_LENGTH = 400, 500, 2000, 160
_LINES_ABOVE, _EXCERPT_LINES = 3, 20
_TELLING_CODE = 8  # Characters.
_RULER = re.compile(r" ?[━─═⎯=_-]{8,}")
_IMPORTED = re.compile(r"(?i)\b(?:module|package)(?: named)? ['\"`‘]")
# From the most telling kind of line to the least. Group 1 is the error.
_ERROR_LINES = (
    r"^(?!E  ).*\nE +(\S.*)",
    r"^[ \t]*((?:Uncaught |Caused by: )?[\w.$]*(?:Error|Exception)(?: \[\w+\])?: .*)",
    r"^(.*(?:\b(?:error|fatal)(?:\[\w+\]| [A-Z]+\d+)?|panic|ERROR): .*)",
    r"^([A-Z]{1,5}\d{3,4} .*)\n +--> ",
    r"^ +\d+:\d+ +error +(.*)",
    r"^[ \t]*(\S+\.\w+:\d+(?::\d+)?: (?!warning|note).*|--- FAIL: \S+|● .*|FAIL: .*)",
    r"(?i)^(.*(?:not found|no such|no module|denied|refused|cannot|could not|unable|timed out"
    r"|找不到|无法|错误|失败|异常|超时).*)",
    r"(?i)^(?!make\S* \*\*\*|found \d+ error)(.*(?:error|fail).*)",
    r"^([^\w\n]*+\w.*+)\s*\Z",
)
_LEFT_OUT = re.compile(
    r"\d{4}-\d\d-\d\d|\d\d:\d\d:\d\d[\d.,]*|\b\d+(?:\.\d+)? ?m?s\b|(?<=\w)[:(]\d+(?:[:,]\d+)?"
    r"|\bline \d+|\b0x[0-9a-f]+|\b(?=[a-f]{0,6}\d)[0-9a-f]{7,}\b|\S*/te?mp/\S+"
)


class Change(NamedTuple):
    """An edit to a file, a command, or a command that writes to a file."""

    path: str = ""
    hunks: tuple[Hunk, ...] = ()
    step: Step | None = None


@dataclass(eq=False)
class Failure:
    name: str  # Tells this run from every other, but not from a copy of it.
    time: str
    step: Step
    causes: list[Cause]
    first_id: str
    around: list[list[str]]  # The lines of the output near each cause.
    quoted: set[str]  # Files whose text may be in them.
    untried: list[Change] = field(default_factory=list)
    attempts: list[tuple[list[Change], str]] = field(default_factory=list)  # With the next error.
    is_past: bool = False  # The error has gone, and the command now fails another way.
    earlier: "Failure | None" = None  # It came up on the way to the fix of this one.
    then: list[Step | str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    passed: Step | None = None
    is_reworded: bool = False  # What passed is another form of the failed step.
    result: str = ""

    @property
    def output(self) -> str:
        return "\n".join(line for lines in self.around for line in lines)

    @property
    def changes(self) -> list[Change]:
        """An edit stays in the files. A command after which it still failed has done nothing."""
        return [one for tried, _ in self.attempts for one in tried if one.path] + self.untried


def first_id(run: Run, command: str, portable: Callable[[str], str]) -> tuple[str, str]:
    """The id that every release gives to a one-off fix, and the line that it is made from.

    Decisions are stored by that id, so the way to it must not change.
    """
    matches = (re.search(pattern, f"\n{run.output}", re.MULTILINE) for pattern in _ERROR_LINES)
    line = next((portable(one[1]).strip()[:240] for one in matches if one), "")
    words = _LEFT_OUT.sub("", (line or f"exit code {run.exit_code}").lower()).split()
    # A few words, such as `AssertionError`, are the same error only in the same place.
    place = command if len(words) < 4 else ""
    if test := re.search(r"(?m)^(?:FAILED|ERROR) (\S+\.py\S*)", run.output):
        place = portable(test[1])
    return f"fix-{short_hash(' '.join(words), place)}", line


def around(output: str, found: list[Cause]) -> list[list[str]]:
    lines = output.split("\n")
    above, below = _LINES_ABOVE * (len(found) == 1), _EXCERPT_LINES // len(found) + 1
    if "PRIVATE KEY" in output:  # Other credentials can be masked a line at a time.
        above, below = 0, 1
    places = (next((at for at, line in enumerate(lines) if c.line in line), 0) for c in found)
    if not above:
        return [lines[at : at + below] for at in places]
    at = next(places)
    # Masked before the cut, which could part a credential from its name.
    before = mask_lines("\n".join(lines[max(at - 2 * above, 0) : at]))
    return [before[-above:] + lines[at : at + below]]


def written(failure: Failure, paths: LogPaths, may_quote_agent: bool) -> Incident:
    found, output = list(zip(failure.causes, failure.around, strict=True)), failure.output
    if is_private := paths.any_private(failure.quoted):
        # Only a line that names a missing module is surely not the file's text.
        found = [(one, []) for one, _ in found if one.lacks and _IMPORTED.search(one.line)]
        output = "\n".join(one.line for one, _ in found)
    shown = (_RULER.sub("", line)[:240] for line in paths.portable(output).split("\n"))
    then = (
        f"Edited {code_span(one)}"
        if isinstance(one, str)
        else f"Ran {code_span(_text(one, paths))}"
        for one in failure.then[:-1][: _LISTED_STEPS - 1] + failure.then[-1:]
    )
    edited = [one for one in _net(failure.changes) if one.hunks and not paths.private([one.path])]
    remarks = failure.remarks if may_quote_agent else []
    return {
        "id": failure.name,
        "firstId": failure.first_id,
        "later": bool(failure.earlier and not paths.any_private(failure.earlier.quoted)),
        "occurrence": {
            "time": failure.time,
            "command": _text(failure.step, paths),
            "output": "\n".join(dict.fromkeys(one for one in shown if one.strip(" |│")))[
                :_EXCERPT_LENGTH
            ],
            "then": list(dict.fromkeys(then)),
            "remarks": [one_line(paths.portable(text), _REMARK_LENGTH) for text in remarks],
        },
        "attempts": [
            {"changes": _described(_net(tried), paths), "error": paths.portable(error)}
            for tried, error in failure.attempts[-_LISTED_ATTEMPTS:]
            if not is_private
        ],
        "edits": {one.path: [list(map(clean, hunk)) for hunk in one.hunks] for one in edited},
        "sightings": [_sighting(failure, *one, paths) for one in found],
    }


def _sighting(failure: Failure, cause: Cause, printed: list[str], paths: LogPaths) -> Sighting:
    fix = _fix(failure, cause, printed, paths)
    # An install of the very thing that is missing suits no other.
    is_own = fix and cause.lacks and cause.lacks.lower() in " ".join(fix["ran"]).lower()
    line = paths.portable(cause.line)
    return {
        "line": line,
        "key": cause.key,
        "family": cause.key if is_own else cause.family,
        "kind": cause.kind,
        "pattern": _pattern(failure.step, line, paths),
        "fix": fix,
    }


def _fix(failure: Failure, cause: Cause, printed: list[str], paths: LogPaths) -> Fix | None:
    if not (passed := failure.passed):
        return None
    changes = _net(failure.changes)
    if changes and not failure.untried:
        return None  # It last failed with the files as they are now, so it is flaky.
    if cause.file:
        changes = _pointed_at(cause, printed, changes) or changes
    may_reword = cause.kind in ("other", "complaint") and not failure.is_past
    if not (changes or (failure.is_reworded and may_reword)):
        return None
    ran = [one.step for one in changes if one.step and not one.path]
    described = _described(changes, paths)
    old, new = (set(step.text.split()) for step in (failure.step, passed))
    reworded = [word for word in sorted(old ^ new) if "/" not in word]
    is_edit = len(ran) < len(changes)
    key = described if is_edit else [_pattern(step, "", paths) for step in ran] or reworded
    typed = _text(passed, paths)
    if passed.folder != failure.step.folder and paths.relative(passed.folder) == "":
        typed = f'cd "$(git rev-parse --show-toplevel)" && {typed}'
    return {
        "key": short_hash(*key),
        "changes": described,
        "files": list(dict.fromkeys(one.path for one in changes if one.path)),
        "ran": [_text(step, paths) for step in ran],
        "passed": typed,
        "result": one_line(paths.portable(failure.result), 240),
    }


def _pattern(step: Step, line: str, paths: LogPaths) -> str:
    """For a record's `commands`: the program and its subcommand, up to what the error names."""
    typed = re.findall(r"[^\s,'\"]+", paths.portable(step.text)[:_COMMAND_LENGTH])
    program, *arguments = [word for word in typed if "=" not in word or word[0] == "-"] or ["…"]
    kept = [program]
    for word in arguments[:_SUBCOMMANDS]:
        if not re.fullmatch(r"[a-z][a-z:-]*", word):
            break
        kept.append(word)
        if f"'{word}'" in line or f'"{word}"' in line:
            return " ".join(kept)
    flags = [word for word in arguments if word.startswith("-") and follow.names(line, word)]
    if kept[1:] or flags or follow.names(line, program):
        return " ".join(kept + flags[:1])
    return paths.portable(step.words[0])  # Without its launcher.


def _text(step: Step, paths: LogPaths) -> str:
    without_heredoc = re.sub(r"\$\(cat\s*\)", "…", step.text)
    return one_line(paths.command(without_heredoc, step.folder), _COMMAND_LENGTH)


def _net(changes: list[Change]) -> list[Change]:
    """Each command once, and each file's edits as one. A file that was put back is left out."""
    by_file: dict[str, list[Change]] = {}
    for change in changes:
        if not change.step:
            by_file.setdefault(change.path, []).append(change)
    kept = [
        Change(path, tuple(hunks))
        for path, made in by_file.items()
        if (hunks := patches.net(hunk for change in made for hunk in change.hunks))
        or not all(change.hunks for change in made)
    ]
    return kept + list({one.step.text: one for one in changes if one.step}.values())


def _pointed_at(cause: Cause, printed: list[str], changes: list[Change]) -> list[Change]:
    """The edits to the code that a finding quotes. One run has many, each with its own fix."""
    name = posixpath.basename(cause.file.replace("\\", "/"))
    code = [re.sub(r"^[\s>]*\d+ *[|│]", "", line).strip() for line in printed]
    signs = [text for text in code if len(text) >= _TELLING_CODE and text.strip("^~-| ")]
    signs += [part[0].strip("'\"`") for part in causes.varying(cause.line) if part[0][0] in "'\"`"]
    for change in (one for one in changes if posixpath.basename(one.path) == name):
        parts = (texts for hunk in change.hunks for _, texts, _ in patches.changes(hunk))
        if hunks := tuple(one for one in parts if any(sign in one[0] for sign in signs)):
            return [Change(change.path, hunks)]
    return []


def _described(changes: list[Change], paths: LogPaths) -> list[str]:
    lines = list(dict.fromkeys(line for change in changes for line in _lines(change, paths)))
    if len(lines) > _LISTED_CHANGES:
        lines[_LISTED_CHANGES:] = [f"And {len(lines) - _LISTED_CHANGES} more"]
    return list(map(paths.portable, lines))


def _lines(change: Change, paths: LogPaths) -> Iterator[str]:
    path = code_span(change.path)
    if change.path and paths.private([change.path]):
        yield f"Changed {path}, which is git-ignored or private and is not quoted"
    elif change.step:
        written = f" > {change.path}" if change.step.written and change.path else ""
        yield f"Ran {code_span(_text(change.step, paths) + written)}"
    else:
        # Once masked, a changed credential shows no difference.
        hunks = [(clean(old), clean(new)) for old, new in change.hunks]
        shown = [_difference(*texts) for hunk in hunks for _, texts, _ in patches.changes(hunk)]
        yield from [f"In {path}, {what}" for what in shown] or [f"Changed {path}"]


def _difference(before: str, after: str) -> str:
    if before.split() == after.split():
        spaced = one_line(after, _QUOTED_LENGTH)
        return f"changed the spacing of {code_span(spaced)}" if spaced else "changed blank lines"
    # Of long lines, the part that differs is shown.
    same = len(os.path.commonprefix([before, after]))  # noqa: RUF071 (this is text)
    if same > _QUOTED_LENGTH - 40:
        before, after = f"…{before[same - 40 :]}", f"…{after[same - 40 :]}"
    old, new = one_line(before, _QUOTED_LENGTH), one_line(after, _QUOTED_LENGTH)
    if old and new:
        return f"{code_span(old)} became {code_span(new)}"
    return f"added {code_span(new)}" if new else f"removed {code_span(old)}"
