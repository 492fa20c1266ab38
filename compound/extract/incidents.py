"""Following each error through a conversation: what failed, what was done next, what worked."""

import posixpath
import re
from collections import deque
from dataclasses import dataclass, field

from compound.base.text import code_span, one_line, short_hash
from compound.evidence import patches
from compound.evidence.patches import Hunk
from compound.extract import detours, recoveries, solutions
from compound.extract.logs.events import Edit
from compound.extract.paths import LogPaths
from compound.extract.recoveries import Change, Failure
from compound.extract.tallies import Fix, Incident, Sighting
from compound.shell import causes, error_lines, outcomes, purposes
from compound.shell.causes import Cause
from compound.shell.commands import Step
from compound.shell.outcomes import Run

_MOST_INCIDENTS, _MOST_OPEN, _MOST_HARMLESS = 60, 12, 200
_DETOUR_WITHIN, _FIXED_WITHIN = 8, 40  # Commands.
_MOST_EDITS, _SHOWN_EDITS, _SHOWN_STEPS, _SHOWN_REMARKS = 20, 3, 8, 2
_COMMAND_LENGTH, _REMARK_LENGTH, _EXCERPT_LENGTH = 400, 500, 2000
_LINES_ABOVE, _LINES_BELOW, _EXCERPT_LINES = 3, 4, 20
_NAME_LENGTH = 100
_HEREDOC_LEFT = re.compile(r"\$\(cat\s*\)")
_TELLING_CODE = 8  # Characters.
_SIEVES = ("grep", "egrep", "rg", "wc", "findstr", "select-string")  # They may hide an error.
_FILE_TOOLS = ("rm", "mv", "cp", "ln", "mkdir", "touch", "chmod", "chown")


@dataclass
class _Trail:
    """One failed command, and what followed it."""

    id: str
    time: str
    step: Step
    causes: list[Cause]
    output: str
    sources: dict[str, list[str]]  # By each cause's key, the code that was printed under it.
    former: Failure | None  # The same failure, as a check's.
    commands: int = 0
    edits: list[Change] = field(default_factory=list)
    remedies: list[Step] = field(default_factory=list)
    then: list[Step | str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    passed: Step | None = None
    result: str = ""
    change: tuple[str, ...] | None = None  # Of a detour.
    refused: tuple[str, ...] = ()


class Follower:
    def __init__(self, log_paths: LogPaths) -> None:
        self._log_paths = log_paths
        self._trails: list[_Trail] = []
        self._open: deque[_Trail] = deque(maxlen=_MOST_OPEN)
        self._closing: list[_Trail] = []  # The agent's next words often explain these.
        self.harmless: set[str] = set()  # Errors that passing tests print.

    def remark(self, text: str) -> None:
        if text.strip():
            for trail in self._open:
                if len(trail.remarks) < _SHOWN_REMARKS and trail.commands < _DETOUR_WITHIN:
                    trail.remarks.append(text)
            for trail in self._closing:
                trail.remarks.append(text)
            self._closing = []

    def edit(self, edit: Edit) -> None:
        if self._open and (path := self._log_paths.source_file(edit.path)):
            for trail in self._open:
                if len(trail.edits) < _MOST_EDITS:
                    trail.edits.append(Change((path,), edit.hunks))
                if path not in trail.then and len(trail.then) < _SHOWN_STEPS:
                    trail.then.append(path)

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
        self._close_outlived(run, steps)
        lasting = {one.key for trail in self._open for one in trail.causes}
        found = [one for one in found if one.key not in lasting]
        if not found or len(self._trails) >= _MOST_INCIDENTS:
            return
        step = detours.culprit(steps, found[0].line, run.output)
        if self._log_paths.any_private(purposes.printed_by(steps)):
            return  # Its error cannot be told from the file's text.
        lines = error_lines.readable(run.output).split("\n")
        places = [next((at for at, line in enumerate(lines) if c.line in line), 0) for c in found]
        sources = {
            one.key: lines[at + 1 : at + _LINES_BELOW]
            for one, at in zip(found, places, strict=True)
        }
        trail = _Trail(name, run.time, step, found, self._excerpt(lines, places), sources, former)
        self._trails.append(trail)
        self._open.append(trail)

    def _close_outlived(self, run: Run, steps: list[Step]) -> None:
        """A check that now fails another way is past its error, whatever is fixed later."""
        for trail in list(self._open):
            is_rerun = any(detours.is_same(trail.step, step) for step in steps)
            is_whole = is_rerun and not any(step.filters for step in steps)
            if is_whole and not (trail.edits or trail.remedies or _shows(run, trail)):
                self._open.remove(trail)

    def _excerpt(self, lines: list[str], places: list[int]) -> str:
        """Each cause, with the lines around it."""
        above, below = _LINES_ABOVE, _EXCERPT_LINES // len(places) + 1
        if len(places) > 1:
            above = 0
        if any(recoveries.KEY_BLOCK in line for line in lines):
            above, below = 0, 1
        chosen = sorted({near for at in places for near in range(max(at - above, 0), at + below)})
        shown = self._log_paths.portable("\n".join(lines[at] for at in chosen if at < len(lines)))
        return "\n".join(line[:240] for line in shown.split("\n"))[:_EXCERPT_LENGTH]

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
        remedies = list(filter(purposes.is_remedy, steps))
        shown = [step for step in steps if _is_worth_showing(step)]
        for trail in list(self._open):
            trail.then += shown[: _SHOWN_STEPS - len(trail.then)]
            for stage in stages:
                if self._ends(trail, stage, run):
                    self._open.remove(trail)
                    self._closing.append(trail)
                    break
                if stage in remedies and _may_mend(stage, trail):
                    trail.remedies = [*trail.remedies[-_SHOWN_EDITS + 1 :], stage]

    def _ends(self, trail: _Trail, step: Step, run: Run) -> bool:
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
        return [self._incident(trail, may_quote_agent) for trail in self._trails]

    def _incident(self, trail: _Trail, may_quote_agent: bool) -> Incident:
        portable = self._log_paths.portable
        then = [
            f"Edited {code_span(one)}"
            if isinstance(one, str)
            else f"Ran {code_span(self._text(one))}"
            for one in trail.then
        ]
        remarks = trail.remarks if may_quote_agent else []
        return {
            "id": trail.id,
            "occurrence": {
                "time": trail.time,
                "command": self._text(trail.step),
                "output": trail.output,
                "then": then,
                "remarks": [one_line(portable(text), _REMARK_LENGTH) for text in remarks],
            },
            "sightings": [self._sighting(trail, cause) for cause in trail.causes],
        }

    def _sighting(self, trail: _Trail, cause: Cause) -> Sighting:
        portable = self._log_paths.portable
        masked = trail.step._replace(text=portable(trail.step.text))
        sighting: Sighting = {
            "line": portable(cause.line),
            "key": cause.key,
            "family": cause.family,
            "kind": cause.kind,
            "pattern": one_line(detours.pattern(masked, cause.line), _COMMAND_LENGTH),
            "blamed": detours.is_blamed(trail.step, cause.line),
        }
        if former := trail.former:
            named = "".join(former.symptoms[:1])
            if sighting["line"][:100] in named:
                sighting["id"] = former.candidate_id
            elif cause is trail.causes[0]:
                sighting["alias"] = former.candidate_id
        if fix := self._fix(trail, cause):
            sighting["fix"] = fix
        return sighting

    def _fix(self, trail: _Trail, cause: Cause) -> Fix | None:
        if not trail.passed:
            return None
        made, remedies = recoveries.net(trail.edits), trail.remedies
        if cause.file and made:
            made, remedies = _at(cause, trail.sources[cause.key], made), []
        edits = solutions.describe(made, self._log_paths)[:_SHOWN_EDITS]
        if trail.change is None and not edits and not remedies:
            return None
        names = [detours.pattern(step._replace(text=step.line), "") for step in remedies]
        return {
            "key": short_hash(*(trail.change or ()), *dict.fromkeys(names), *edits),
            "instead": trail.change is not None,
            "without": [self._log_paths.portable(word) for word in trail.refused],
            "ran": list(dict.fromkeys(map(self._text, remedies))),
            "edits": edits,
            "passed": self._text(trail.passed, trail.step.folder),
            "result": trail.result,
        }

    def _text(self, step: Step, beside: str = "") -> str:
        text = self._log_paths.command(_HEREDOC_LEFT.sub("…", step.text), step.folder)
        if beside not in ("", step.folder) and self._log_paths.relative(step.folder) == "":
            text = f'cd "$(git rev-parse --show-toplevel)" && {text}'
        return one_line(text, _COMMAND_LENGTH)

    @property
    def has_incidents(self) -> bool:
        return bool(self._trails)


def _at(cause: Cause, printed: list[str], edits: list[Change]) -> list[Change]:
    """The edits to the code that a finding points at. One run has many, each with its own fix."""
    name = posixpath.basename(cause.file.replace("\\", "/"))
    code = [re.sub(r"^[\s>]*\d+ *[|│]", "", line).strip() for line in printed]
    signs = [text for text in code if len(text) >= _TELLING_CODE and text.strip("^~-| ")]
    signs += [part[0].strip("'\"`") for part in causes.varying(cause.line) if part[0][0] in "'\"`"]
    kept = (
        edit._replace(
            hunks=tuple(hunk for hunk in _parts(edit) if any(s in hunk[0] for s in signs))
        )
        for edit in edits
        if posixpath.basename(edit.paths[0]) == name
    )
    return [edit for edit in kept if edit.hunks]


def _parts(edit: Change) -> list[Hunk]:
    return [texts for hunk in edit.hunks for _, texts, _ in patches.changes(hunk)]


def _shows(run: Run, trail: _Trail) -> bool:
    return any(cause.line in run.output for cause in trail.causes)


def _verdict(output: str, log_paths: LogPaths) -> str:
    """The line in which a run says that it passed. Any other may be a file's text."""
    summary = error_lines.summary(error_lines.readable(output), log_paths.portable)
    return summary if re.search(outcomes.PASSED, summary) else ""


def _is_worth_showing(step: Step) -> bool:
    """Not looking around, nor writing text, which may be private, into a file."""
    writes_text = step.written or step.writes_by_script or step.words[0] in ("sed", "perl")
    return not (step.only_quotes or writes_text or "-content" in step.words[0])


def _may_mend(step: Step, trail: _Trail) -> bool:
    """Files are moved and removed all the time, so only those that the error names count."""
    if not _is_worth_showing(step) or detours.is_same(trail.step, step):
        return False
    if step.words[0] in _FILE_TOOLS:
        names = (posixpath.basename(word.rstrip("/*")) for word in step.operands)
        return any(len(name) > 1 and name in trail.output for name in names)
    return True
