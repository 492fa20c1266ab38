"""Why the hook spoke, or did not: the log, with its counts."""

from collections import Counter
from typing import TYPE_CHECKING, Annotated, Any

from compound import flags
from compound.base.errors import CompoundError
from compound.base.masking import masked
from compound.flags import Flag
from compound.hook import log, state
from compound.project import use

if TYPE_CHECKING:
    from compound.results import LogResult  # Its imports would take longer than the log does.

REASONS = {
    "injected": "Cards were given",
    "paused": "A command was held back once, with the cards as the reason",
    "guarded": "An edit or a commit repeats a lesson's mistake, or takes out its fix",
    "observed": "Cards would have been given, but `observe_only` is on",
    "draft": "An unreviewed fix from the inbox was given",
    "suggested": "An error was fixed in a second conversation, and a capture was suggested",
    "listed": "The catalogue was given",
    "led": "Leads were given",
    "no-pack": "The agent was told that a pack is not read",
    "circling": "The agent was told that a command keeps failing in the same way",
    "owed": "The start's text will come with the first prompt",
    "helped": "After the record's error and its card, the check passed",
    "did-not-help": "After the record's card, the check showed its error again",
    "no-records": "The workspace has no records",
    "no-match": "No record matches",
    "weak": "The match is not strong",
    "other-error": "The output has the record's words, but none of its symptoms",
    "small-talk": "The prompt shares too little with the record to be about it",
    "not-cited": "No record cites the file",
    "no-core": "No record is `core`",
    "already-given": "The conversation has this record already",
    "cooling-down": "The record has fired too often lately",
    "turn-limit": "The turn has had `max_per_turn` injections",
    "card-limit": "Better matches took the `max_cards` places",
    "byte-limit": "The card does not fit in `max_bytes`",
    "turned-off": "`max_cards` or `max_per_turn` is 0",
    "just-changed": "The record's file changed during the lookup",
    "judge-no": "The judge said no",
    "judge-unsure": "The judge was unsure",
    "judge-unparsable": "The judge said neither yes, no nor unsure",
    "already-judged": "The judge turned the record down for a file earlier in this turn",
    "judge-late": "The judge did not answer in time",
    "judge-failed": "The judge could not be reached, or gave an error",
    "judge-busy": "The judge was answering another hook",
    "judge-resting": "The judge failed lately, and is left alone for a while",
    "passed": "The command did not fail, and shows no symptom",
    "interrupted": "The user interrupted the command",
    "acknowledgement": "The text only acknowledges",
    "own-text": "The text is an earlier injection",
    "host-notice": "The prompt is a notice from the host, not the user's",
    "no-text": "There is no text to match",
    "other-tool": "The tool neither runs a command nor opens a file",
    "other-event": "The hook has no use for this event",
    "reasoning-off": "`forward_reasoning` is off",
    "compacted": "The context was compacted, so records may be given again",
    "turn-ended": "The turn ended, and `extract` is off",
    "extracting": "The turn ended, and extraction was started",
    "extract-failed": "That extraction failed; see the warning",
    "no-state": "Nothing can be written, so repeats could not be held back",
    "indexing": "The index is being built in the background",
    "deadline": "The deadline passed",
    "bad-event": "The input was not an event",
    "error": "Something failed; see the warning",
}


@flags.command
@masked
def report(
    *,
    limit: Annotated[int, Flag("--limit N", "How many of the last decisions to show.")] = 20,
    record_id: Annotated[str | None, Flag("--id ID", "Only decisions about this record.")] = None,
    reason: Annotated[
        str | None, Flag("--reason WORD", "Only this reason, such as injected or weak.")
    ] = None,
    workspace: flags.Folder = None,
) -> "LogResult":
    """Show why automatic recall spoke, or did not."""
    workspace = flags.opened(workspace)
    if limit < 0:
        raise CompoundError("INVALID_INPUT", "--limit cannot be negative.")
    if reason is not None and reason not in REASONS:
        raise CompoundError("INVALID_INPUT", f"--reason must be one of {', '.join(REASONS)}.")
    entries = [entry for place in state.log_folders(workspace) for entry in log.read(place)]
    entries.sort(key=lambda entry: entry["at"])
    entries = [entry for entry in entries if _fits(entry, record_id, reason)]
    records = [record for entry in entries for record in entry["records"]]
    given = Counter(record["id"] for record in records if record["reason"] in log.GIVEN)
    helped, did_not_help = use.outcomes(workspace)
    return {
        "workspace": str(workspace.root),
        "decisions": entries[-limit:] if limit else [],
        "counts": {
            "events": len(entries),
            "reasons": dict(Counter(entry["reason"] for entry in entries).most_common()),
            "cards": dict(given.most_common()),
            "helped": _of_record(helped, record_id),
            "didNotHelp": _of_record(did_not_help, record_id),
        },
        "warnings": workspace.warnings,
    }


def _of_record(counts: Counter[str], record_id: str | None) -> dict[str, int]:
    return {name: n for name, n in counts.most_common() if not record_id or _is(name, record_id)}


def _is(name: str, record_id: str) -> bool:
    return f"/{name}".endswith(f"/{record_id}")


def _fits(entry: dict[str, Any], record_id: str | None, reason: str | None) -> bool:
    if record_id is None:
        return reason in (None, entry["reason"], *(one["reason"] for one in entry["records"]))
    named = (one for one in entry["records"] if _is(one["id"], record_id))
    return any(reason in (None, one["reason"]) for one in named)
