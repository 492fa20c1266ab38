"""A recovery, written up as a candidate. Only what the log shows is filled in."""

import os
import re
from collections.abc import Iterator

from compound.base import limits
from compound.base.masking import clean
from compound.base.text import code_span, one_line
from compound.freshness import patches
from compound.inbox.candidates import Candidate, Solution
from compound.learn import recoveries
from compound.learn.paths import LogPaths
from compound.learn.recoveries import Change, Failure, Recovery
from compound.results import Attempt, Occurrence
from compound.shell import causes

_LISTED_CHANGES = 12
_LISTED_ATTEMPTS = 5
_QUOTED_LENGTH = 160
_REMARK_LENGTH = 800
_RULER = re.compile(r" ?[━─═⎯=_-]{8,}")


def candidate(recovery: Recovery, log_paths: LogPaths, may_quote_agent: bool) -> Solution:
    failure = recovery.failure
    private = log_paths.private([path for change in failure.changes for path in change.paths])
    changes = recoveries.net(failure.changes)
    command = one_line(failure.command, 200)
    symptoms = _symptoms(failure, log_paths)
    error = symptoms[0] if symptoms else ""
    failing = f"{code_span(command)} fails" + (
        f" with {code_span(error)}." if error else ", silently."
    )
    subject = failure.tests[0].rpartition("::")[2] if failure.tests else one_line(command, 40)
    attempts: list[Attempt] = [
        {"changes": describe(recoveries.net(tried), log_paths), "error": still}
        for tried, still in failure.attempts[-_LISTED_ATTEMPTS:]
    ]
    resolution = [f"- {line}" for line in describe(changes, log_paths)]
    if attempts:
        resolution.append("\nTried on the way, and not enough:\n")
        resolution += [
            f"- {'; '.join(one['changes'][:3]) or 'Edits that were undone'}. "
            f"It then failed with {code_span(str(one['error']))}."
            for one in attempts
        ]
    files = [path for change in changes if change.rewrites for path in change.paths]
    draft = {
        "kind": "solution",
        "title": one_line(f"{subject} fails: {error}" if error else f"{subject} fails", 100),
        "symptoms": symptoms,
        "problem": failing,
        "rootCause": "",
        "resolution": "\n".join(resolution),
        "whenToUse": f"When {failing}",
        "verification": {
            "command": recovery.command,
            "result": f"{recovery.result or 'Exit code 0'} (seen in the log)",
        },
        "files": list(dict.fromkeys(files))[: limits.CITED_FILES],
    }
    edits = {
        change.paths[0]: [list(map(clean, hunk)) for hunk in change.hunks]
        for change in changes
        if change.hunks and change.paths[0] not in private
    }
    remarks = failure.remarks if may_quote_agent and not private else ()
    occurrence: Occurrence = {
        "time": failure.time,
        "command": command,
        "output": tidied(log_paths.portable(failure.output)),
        "then": [],
        "remarks": [one_line(log_paths.portable(text), _REMARK_LENGTH) for text in remarks],
    }
    return Solution(
        id=failure.candidate_id,
        draft=draft,
        attempts=attempts,
        edits=edits,
        occurrences=[occurrence],
        fixedIn=1,
        failing=command,
    )


def _symptoms(failure: Failure, log_paths: LogPaths) -> list[str]:
    """The lines that its id is made from, unless they say only that something failed."""
    if failure.cause and not causes.cause("\n".join(failure.symptoms[:1])):
        return [log_paths.portable(failure.cause.line)]
    return failure.symptoms


def tidied(output: str) -> str:
    """Without rulers, and with each line once."""
    lines = (_RULER.sub("", line) for line in output.split("\n"))
    return "\n".join(dict.fromkeys(line for line in lines if line.strip(" |│")))


def excerpt(candidate: Candidate) -> str:
    """What else a model needs to explain the fix."""
    if not isinstance(candidate, Solution):
        return ""
    parts = []
    for occurrence in candidate.occurrences:
        parts += [f"The failing output:\n{occurrence['output']}", *occurrence["then"]]
        parts += [f"The agent said: {remark}" for remark in occurrence["remarks"]]
    return "\n\n".join(parts)


def describe(changes: list[Change], log_paths: LogPaths) -> list[str]:
    private = log_paths.private([path for change in changes for path in change.paths])
    written = (line for change in changes for line in _lines(change, private))
    lines = list(dict.fromkeys(map(log_paths.portable, written)))
    if len(lines) > _LISTED_CHANGES:
        lines[_LISTED_CHANGES:] = [f"And {len(lines) - _LISTED_CHANGES} more"]
    return lines


def _lines(change: Change, private: set[str]) -> Iterator[str]:
    if change.rewrites and private.intersection(change.paths):
        path = code_span(change.paths[0])
        yield f"Changed {path}, which is git-ignored or private and is not quoted"
    elif change.command:
        yield f"Ran {code_span(change.command)}"
    else:
        path = code_span(change.paths[0])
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
