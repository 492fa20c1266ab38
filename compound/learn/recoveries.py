"""Following checks through a conversation: one fails, something changes, and it passes."""

import re
from collections import Counter, deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from compound.base.text import one_line, short_hash
from compound.freshness import patches
from compound.freshness.patches import Hunk
from compound.learn import exposure, remedies
from compound.learn.logs.events import Edit
from compound.learn.paths import LogPaths
from compound.shell import causes, checks, error_lines, outcomes, purposes
from compound.shell.causes import Cause
from compound.shell.checks import Check
from compound.shell.commands import Step, join
from compound.shell.outcomes import Run

_OPEN_FAILURES = 30
_MOST_CHANGES = 60  # After more than these, a pass says little about what the fix was.
_OUTPUT_KEPT = 2500
KEY_BLOCK = "PRIVATE KEY"  # Other credentials can be masked a line at a time.
# Times, line numbers, addresses and temporary folders differ on every run.
_INCIDENTAL = re.compile(
    r"\d{4}-\d\d-\d\d|\d\d:\d\d:\d\d[\d.,]*|\b\d+(?:\.\d+)? ?m?s\b|(?<=\w)[:(]\d+(?:[:,]\d+)?"
    r"|\bline \d+|\b0x[0-9a-f]+|\b(?=[a-f]{0,6}\d)[0-9a-f]{7,}\b|\S*/te?mp/\S+"
)


class Change(NamedTuple):
    """An edit to one file, or a command and the files that it names."""

    paths: tuple[str, ...]
    hunks: tuple[Hunk, ...] = ()
    command: str = ""
    rewrites: bool = True  # Whether the files' text changed.


class Attempt(NamedTuple):
    changes: list[Change]
    error: str


@dataclass
class Failure:
    key: str  # The same for the same error, in any conversation.
    checks: list[Check]
    command: str
    typed: set[str]  # The steps of the failing command, which cannot be what fixed it.
    symptoms: list[str]
    tests: list[str]
    output: str  # Its end, not yet masked.
    cause: Cause | None
    time: str
    step: Step  # The last of the checks.
    quoted: set[str]  # Files whose text may be in its errors.
    is_past: bool = False  # A command has cured it, and the check now fails another way.
    changes: list[Change] = field(default_factory=list)
    attempts: list[Attempt] = field(default_factory=list)
    remarks: deque[str] = field(default_factory=lambda: deque(maxlen=3))

    @property
    def candidate_id(self) -> str:
        return f"fix-{self.key}"

    def untried(self) -> list[Change]:
        return self.changes[sum(len(attempt.changes) for attempt in self.attempts) :]


class Recovery(NamedTuple):
    failure: Failure
    command: str
    result: str
    time: str


def net(changes: list[Change]) -> list[Change]:
    """Each command once, and each file's edits as one. A file that was put back is left out."""
    edits: dict[tuple[str, ...], list[Change]] = {}
    for change in changes:
        if not change.command:
            edits.setdefault(change.paths, []).append(change)
    kept = [
        Change(paths, tuple(hunks))
        for paths, made in edits.items()
        if (hunks := patches.net(hunk for change in made for hunk in change.hunks))
        or not all(change.hunks for change in made)
    ]
    return kept + list(dict.fromkeys(change for change in changes if change.command))


class Tracker:
    def __init__(self, log_paths: LogPaths) -> None:
        self._log_paths = log_paths
        self._open: deque[Failure] = deque(maxlen=_OPEN_FAILURES)
        self.opened: Failure | None = None  # By the last run.
        self.met: Counter[str] = Counter()  # By candidate. Reruns of a lasting error count once.
        self.quoted: set[str] = set()  # By any failure.

    def remark(self, text: str) -> None:
        if self._open and not self._open[-1].is_past:
            self._open[-1].remarks.append(text)

    def close(self) -> None:
        """The log has ended, and what still fails holds edits that nothing needs."""
        self._open.clear()

    def edit(self, edit: Edit) -> None:
        if self._open and (path := self._log_paths.source_file(edit.path)):
            self._note(Change((path,), edit.hunks))

    def run(self, run: Run, steps: list[Step]) -> Iterator[Recovery]:
        checked, self.opened = purposes.checked(steps), None
        first = checked[0] if checked else len(steps)
        for step in steps[:first]:
            self._step(step, succeeded=bool(checked) or not run.exit_code)
        failed = False
        if checked:
            chosen, after = [steps[at] for at in checked], steps[checked[-1] + 1 :]
            if failed := outcomes.failed(run, chosen[-1], after):
                self._failed(run, steps, chosen)
            elif self._open and outcomes.passed(run, chosen[-1], after):
                # After `a; b`, only b is known to have passed.
                while any(step.then != "&&" or step.filters for step in chosen[:-1]):
                    del chosen[0]
                yield from self._passed(run, chosen)
        for step in steps[first:]:
            self._step(step, succeeded=not failed and not run.exit_code)

    def _step(self, step: Step, succeeded: bool) -> None:
        if not self._open or not succeeded:
            return
        if purposes.is_rewind(step):
            self._open.clear()
            return
        for failure in [one for one in self._open if remedies.disarms(step, one.step)]:
            self._open.remove(failure)
        named = step.operands
        text, program = step.text, step.words[0]
        if program in ("echo", "printf", "cat") and step.written:
            named, text = list(step.written), f"{text} > {step.written[0]}"
        elif step.writes_by_script and purposes.is_everyday(step):
            named, text = [], f"{program} (an inline script that writes files)"
        elif not purposes.is_change(step):
            return
        elif program in ("sed", "perl"):
            named = [word for word in named if word][1:]
        elif not purposes.is_everyday(step) or program == "git":
            named = []
        inside = (self._log_paths.source_file(join(step.folder, name)) for name in named[:20])
        paths = tuple(filter(None, inside))
        if paths or not named:  # What happens outside the workspace is mostly scratch work.
            command = one_line(self._log_paths.command(text, step.folder), 200)
            rewrites = program in ("echo", "printf", "cat", "sed", "perl") or "-content" in program
            self._note(Change(paths, (), command, rewrites), step)

    def _note(self, change: Change, step: Step | None = None) -> None:
        for failure in list(self._open):
            if len(failure.changes) >= _MOST_CHANGES:
                self._open.remove(failure)
            elif not failure.is_past and (step is None or _may_count(step, failure)):
                failure.changes.append(change)

    def _failed(self, run: Run, steps: list[Step], chosen: list[Step]) -> None:
        output, failed = error_lines.readable(run.output), list(map(checks.of, chosen))
        portable = self._log_paths.portable
        if KEY_BLOCK in output:
            output = portable(output)
        symptoms = error_lines.symptoms(output, portable)
        tests = list(map(portable, error_lines.failed_tests(output)))
        error = symptoms[0] if symptoms else f"exit code {run.exit_code}"
        cause, quoted = causes.cause(run.output, run.command), exposure.quoted(run, steps)
        self.quoted |= quoted
        for failure in self._open:
            if not failure.is_past and _covers(failed, failure) and (tried := failure.untried()):
                if cause and _is_cured(failure, output):
                    failure.is_past = True
                else:
                    failure.attempts.append(Attempt(tried, error))
                    failure.quoted |= quoted
        if any(failure.checks == failed for failure in self._open):
            return
        command, essence = self._typed(chosen), _INCIDENTAL.sub("", error.lower())
        # A few words, such as `AssertionError`, are the same error only in the same place.
        place = command if len(essence.split()) < 4 else ""
        if tests:
            place = tests[0]
        key = short_hash(" ".join(essence.split()), place)
        typed = {step.text for step in steps}
        ending = output
        if len(output) > _OUTPUT_KEPT:
            ending = output[-_OUTPUT_KEPT:].partition("\n")[2]
        new = Failure(
            key,
            failed,
            command,
            typed,
            symptoms,
            tests,
            ending,
            cause,
            run.time,
            chosen[-1],
            quoted,
        )
        if all(failure.key != key for failure in self._open):
            self.met[new.candidate_id] += 1
        self._open.append(new)
        self.opened = new

    def _passed(self, run: Run, chosen: list[Step]) -> Iterator[Recovery]:
        passing = list(map(checks.of, chosen))
        closed = [
            failure
            for failure in self._open
            if _covers(passing, failure) and not remedies.evades(failure.step, chosen[-1])
        ]
        for failure in closed:
            self._open.remove(failure)
        # If it last failed with the files as they are now, it is flaky, not fixed.
        if closed and net(closed[0].changes) and all(one.untried() for one in closed):
            result = error_lines.summary(error_lines.readable(run.output), self._log_paths.portable)
            closed[0].quoted |= exposure.quoted(run._replace(output=result), chosen)
            yield Recovery(closed[0], self._typed(chosen), result, run.time)

    def _typed(self, chosen: list[Step]) -> str:
        if len({step.folder for step in chosen}) == 1:
            return self._log_paths.command(
                " && ".join(step.text for step in chosen), chosen[0].folder
            )
        return " && ".join(
            f"({self._log_paths.command(step.text, step.folder)})" for step in chosen
        )


def _may_count(step: Step, failure: Failure) -> bool:
    said = "\n".join([*failure.symptoms, failure.output, *(one.error for one in failure.attempts)])
    return step.text not in failure.typed and not remedies.is_idle_install(step, said)


def _is_cured(failure: Failure, output: str) -> bool:
    """An edit may only trade one error for another. A command that lets the check go on has not."""
    cause = failure.cause
    is_gone = cause is not None and cause.kind == "other" and cause.line not in output
    return is_gone and not any(change.rewrites for change in failure.changes)


def _covers(ran: list[Check], failure: Failure) -> bool:
    return all(any(one.covers(failed, failure.tests) for one in ran) for failed in failure.checks)
