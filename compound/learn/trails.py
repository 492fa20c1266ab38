"""A failed command and what followed it, written up as an incident that can be stored."""

import posixpath
import re
from dataclasses import dataclass, field, replace

from compound.base.text import code_span, one_line, short_hash
from compound.freshness import patches
from compound.freshness.patches import Hunk
from compound.learn import detours, recoveries, remedies, solutions
from compound.learn.paths import LogPaths
from compound.learn.recoveries import Change, Failure
from compound.learn.tallies import Fix, Incident, Sighting
from compound.shell import causes, error_lines
from compound.shell.causes import Cause
from compound.shell.commands import Step

_SHOWN_EDITS = 3
_COMMAND_LENGTH, _REMARK_LENGTH, _EXCERPT_LENGTH = 400, 500, 2000
_LINES_ABOVE, _LINES_BELOW, _EXCERPT_LINES = 3, 4, 20
_HEREDOC_LEFT = re.compile(r"\$\(cat\s*\)")
_IMPORTED = re.compile(r"(?i)\b(?:module|package)(?: named)? ['\"`‘]")
_TELLING_CODE = 8  # Characters.


@dataclass
class Trail:
    """One failed command, and what followed it."""

    id: str
    time: str
    step: Step
    causes: list[Cause]
    output: str
    sources: dict[str, list[str]]  # By each cause's key, the code that was printed under it.
    former: Failure | None  # The same failure, as a check's.
    quoted: set[str]  # Files whose text may be in the output.
    is_past: bool = False  # A command has cured it, and the check now fails another way.
    commands: int = 0
    edits: list[Change] = field(default_factory=list)
    remedies: list[Step] = field(default_factory=list)
    then: list[Step | str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    passed: Step | None = None
    result: str = ""
    change: tuple[str, ...] | None = None  # Of a detour.
    refused: tuple[str, ...] = ()


def excerpt(output: str, found: list[Cause], paths: LogPaths) -> tuple[str, dict[str, list[str]]]:
    """Each cause with the lines around it, and by its key the code that was printed under it."""
    lines = error_lines.readable(output).split("\n")
    places = [next((at for at, line in enumerate(lines) if c.line in line), 0) for c in found]
    sources = {
        one.key: lines[at + 1 : at + _LINES_BELOW] for one, at in zip(found, places, strict=True)
    }
    above, below = _LINES_ABOVE, _EXCERPT_LINES // len(places) + 1
    if len(places) > 1:
        above = 0
    if recoveries.KEY_BLOCK in output:
        above, below = 0, 1
    chosen = sorted({near for at in places for near in range(max(at - above, 0), at + below)})
    shown = solutions.tidied(
        paths.portable("\n".join(lines[at] for at in chosen if at < len(lines)))
    )
    return "\n".join(line[:240] for line in shown.split("\n"))[:_EXCERPT_LENGTH], sources


def without_private_text(trail: Trail, paths: LogPaths) -> Trail:
    """If a private file may be quoted, only a line that names a missing module is surely not."""
    if not paths.any_private(trail.quoted):
        return trail
    kept = [cause for cause in trail.causes if cause.lacks and _IMPORTED.search(cause.line)]
    return replace(trail, causes=kept, output="\n".join(paths.portable(one.line) for one in kept))


def incident(trail: Trail, paths: LogPaths, may_quote_agent: bool) -> Incident:
    then = [
        f"Edited {code_span(one)}"
        if isinstance(one, str)
        else f"Ran {code_span(_text(one, paths))}"
        for one in trail.then
    ]
    remarks = trail.remarks if may_quote_agent else []
    return {
        "id": trail.id,
        "occurrence": {
            "time": trail.time,
            "command": _text(trail.step, paths),
            "output": trail.output,
            "then": then,
            "remarks": [one_line(paths.portable(text), _REMARK_LENGTH) for text in remarks],
        },
        "sightings": [_sighting(trail, cause, paths) for cause in trail.causes],
    }


def _sighting(trail: Trail, cause: Cause, paths: LogPaths) -> Sighting:
    masked = trail.step._replace(text=paths.portable(trail.step.text))
    sighting: Sighting = {
        "line": paths.portable(cause.line),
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
    if fix := _fix(trail, cause, paths):
        sighting["fix"] = fix
    if cause.lacks:
        is_named = fix and cause.lacks.lower() in " ".join(fix["ran"] + fix["edits"]).lower()
        is_supplied = is_named or any(map(remedies.packages, trail.remedies))
        sighting["lacks"] = "supplied" if is_supplied else "something"
    return sighting


def _fix(trail: Trail, cause: Cause, paths: LogPaths) -> Fix | None:
    if not trail.passed:
        return None
    made, ran = recoveries.net(trail.edits), trail.remedies
    if cause.file and made:
        made, ran = _at(cause, trail.sources[cause.key], made), []
    edits = solutions.describe(made, paths)[:_SHOWN_EDITS]
    if trail.change is None and not edits and not ran:
        return None
    names = [detours.pattern(step._replace(text=step.line), "") for step in ran]
    failing = _text(trail.step, paths)
    return {
        "key": short_hash(*(trail.change or ()), *dict.fromkeys(names), *edits),
        "instead": trail.change is not None,
        # A word that is gone from the masked command is a credential, or a part of one.
        "without": [word for word in map(paths.portable, trail.refused) if word in failing],
        "ran": list(dict.fromkeys(_text(step, paths) for step in ran)),
        "edits": edits,
        "passed": _text(trail.passed, paths, trail.step.folder),
        "result": trail.result,
    }


def _text(step: Step, paths: LogPaths, beside: str = "") -> str:
    text = paths.command(_HEREDOC_LEFT.sub("…", step.text), step.folder)
    if beside not in ("", step.folder) and paths.relative(step.folder) == "":
        text = f'cd "$(git rev-parse --show-toplevel)" && {text}'
    return one_line(text, _COMMAND_LENGTH)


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
