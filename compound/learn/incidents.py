"""Following each error through a conversation: what failed, what was done next, what worked."""

import re
from collections import deque

from compound.learn import detours, exposure, remedies, trails
from compound.learn.logs.events import Edit
from compound.learn.paths import LogPaths
from compound.learn.recoveries import Change, Failure
from compound.learn.tallies import Incident
from compound.learn.trails import Trail
from compound.shell import causes, error_lines, outcomes, purposes
from compound.shell.commands import Step
from compound.shell.outcomes import Run

_MOST_INCIDENTS, _MOST_OPEN, _MOST_HARMLESS = 60, 12, 200
_DETOUR_WITHIN, _FIXED_WITHIN = 8, 40  # Commands.
_MOST_EDITS, _MOST_REMEDIES, _SHOWN_STEPS, _SHOWN_REMARKS = 20, 3, 8, 2
_NAME_LENGTH = 100
_SIEVES = ("grep", "egrep", "rg", "wc", "findstr", "select-string")  # They may hide an error.


class Follower:
    def __init__(self, log_paths: LogPaths) -> None:
        self._log_paths = log_paths
        self._trails: list[Trail] = []
        self._open: deque[Trail] = deque(maxlen=_MOST_OPEN)
        self._closing: list[Trail] = []  # The agent's next words often explain these.
        self.harmless: set[str] = set()  # Errors that passing tests print.
        self.quoted: set[str] = set()  # Files whose text may be in any error.

    def remark(self, text: str) -> None:
        if text.strip():
            for trail in self._unsolved():
                if len(trail.remarks) < _SHOWN_REMARKS and trail.commands < _DETOUR_WITHIN:
                    trail.remarks.append(text)
            for trail in (one for one in self._closing if not one.is_past):
                trail.remarks.append(text)
            self._closing = []

    def edit(self, edit: Edit) -> None:
        if self._open and (path := self._log_paths.source_file(edit.path)):
            for trail in self._unsolved():
                if len(trail.edits) < _MOST_EDITS:
                    trail.edits.append(Change((path,), edit.hunks))
                if path not in trail.then and len(trail.then) < _SHOWN_STEPS:
                    trail.then.append(path)

    def _unsolved(self) -> list[Trail]:
        return [trail for trail in self._open if not trail.is_past]

    def run(self, run: Run, steps: list[Step], name: str, former: Failure | None) -> None:
        """`name` tells this run from every other, but not from a copy of it."""
        self._closing = []
        if not steps:
            return
        speaker = run.output[:_NAME_LENGTH].partition(": ")[0]
        is_refused = speaker != run.output and any(
            words[0] == speaker for step in steps for words in step.stages
        )
        if is_refused or outcomes.any_failed(run, steps):
            self._failed(run, steps, name, former, has_failed=is_refused or bool(run.exit_code))
        else:
            self._passed(run, steps)
        for trail in list(self._open):
            trail.commands += 1
            if trail.commands > _FIXED_WITHIN:
                self._open.remove(trail)

    def _failed(
        self, run: Run, steps: list[Step], name: str, former: Failure | None, has_failed: bool
    ) -> None:
        found = causes.causes(run.output, run.command, has_failed=has_failed)
        if all(step.only_quotes for step in steps):
            # A search that misses teaches nothing, and an error in what it prints is not its own.
            stages = detours.stages(steps)
            signed = (one for one in found if any(detours.speaks(s, one.line) for s in stages))
            found = [one for one in signed if one.key == one.family]
        self._close_outlived(run, steps, has_cause=bool(found))
        quoted = exposure.quoted(run, steps) if found else set()
        self.quoted |= quoted
        lasting = {one.key for trail in self._open for one in trail.causes}
        found = [one for one in found if one.key not in lasting]
        if not found or len(self._trails) >= _MOST_INCIDENTS:
            return
        step = detours.culprit(steps, found[0].line, run.output)
        output, sources = trails.excerpt(run.output, found, self._log_paths)
        trail = Trail(name, run.time, step, found, output, sources, former, quoted)
        self._trails.append(trail)
        self._open.append(trail)

    def _close_outlived(self, run: Run, steps: list[Step], has_cause: bool) -> None:
        """A check that now fails another way is past its error, whatever is fixed later."""
        for trail in list(self._open):
            is_rerun = any(detours.is_same(trail.step, step) for step in steps)
            is_whole = is_rerun and not any(step.filters for step in steps)
            if is_whole and not (trail.edits or _shows(run, trail)):
                if not trail.remedies:
                    self._open.remove(trail)
                elif has_cause and trail.causes[0].kind == "other":
                    trail.is_past = True

    def _passed(self, run: Run, steps: list[Step]) -> None:
        if (
            len(self.harmless) < _MOST_HARMLESS
            and not all(map(purposes.is_everyday, steps))
            and "rror" in run.output
            and re.search(outcomes.PASSED, run.output[-600:])
        ):
            self.harmless.update(one.family for one in causes.causes(run.output, has_failed=False))
        if not self._open:
            return
        stages = [stage for stage in detours.stages(steps) if stage.then not in ("&", "||")]
        tried = [step for step in steps if purposes.is_remedy(step) and _is_worth_showing(step)]
        shown = [step for step in steps if _is_worth_showing(step)]
        for trail in list(self._open):
            trail.then += shown[: _SHOWN_STEPS - len(trail.then)]
            for stage in stages:
                if remedies.disarms(stage, trail.step):
                    self._open.remove(trail)
                    break
                if self._ends(trail, stage, run):
                    self._open.remove(trail)
                    self._closing.append(trail)
                    break
                if stage in tried and _may_mend(stage, trail):
                    trail.remedies = [*trail.remedies[-_MOST_REMEDIES + 1 :], stage]

    def _ends(self, trail: Trail, step: Step, run: Run) -> bool:
        if step.words[0] != trail.step.words[0] and trail.commands > _DETOUR_WITHIN:
            return False
        cause, has_changed = trail.causes[0], bool(trail.edits or trail.remedies)
        if not step.only_quotes and any(words[0] in _SIEVES for words in step.filters):
            return False
        detour = None
        has_moved = step.text == trail.step.text and step.folder != trail.step.folder
        is_near = trail.commands <= _DETOUR_WITHIN and (has_moved or not has_changed)
        if is_near and cause.kind == "other":
            detour = detours.detour(trail.step, cause.line, step)
        if not (detour or detours.is_same(trail.step, step)) or _shows(run, trail):
            return False
        if detour or has_changed:  # Else it is flaky, or the fix is not in the log.
            trail.passed, trail.change = step, detour.change if detour else None
            if detour:
                trail.edits, trail.remedies, trail.refused = [], [], detour.refused
            trail.result = (
                "" if purposes.is_everyday(step) else _verdict(run.output, self._log_paths)
            )
        return True

    def incidents(self, may_quote_agent: bool) -> list[Incident]:
        paths = self._log_paths
        public = (trails.without_private_text(trail, paths) for trail in self._trails)
        return [trails.incident(trail, paths, may_quote_agent) for trail in public if trail.causes]

    @property
    def has_incidents(self) -> bool:
        return bool(self._trails)


def _shows(run: Run, trail: Trail) -> bool:
    return any(cause.line in run.output for cause in trail.causes)


def _verdict(output: str, log_paths: LogPaths) -> str:
    """The line in which a run says that it passed. Any other may be a file's text."""
    summary = error_lines.summary(error_lines.readable(output), log_paths.portable)
    return summary if re.search(outcomes.PASSED, summary) else ""


def _is_worth_showing(step: Step) -> bool:
    """Not looking around, nor writing text, which may be private, into a file."""
    writes_text = step.written or step.writes_by_script or step.words[0] in ("sed", "perl")
    return not (step.only_quotes or writes_text or "-content" in step.words[0])


def _may_mend(step: Step, trail: Trail) -> bool:
    if trail.is_past or detours.is_same(trail.step, step):
        return False
    return remedies.may_mend(step, trail.output)
