"""What the second run of a trial counts as."""

from typing import NamedTuple

from compound.trials.receipts import Receipt

LONGEST_SECONDS = 24 * 3600  # A trial left open for longer was abandoned.


class Run(NamedTuple):
    """One of a trial's two runs."""

    time: float
    command: list[str]
    record: str  # These three are digests: of the record's text,
    code: str  # of all the code,
    files: str  # and of the record's own files.
    shows_symptom: bool  # True as well when the record has none.


def judged(
    first: Run, second: Run, receipt: Receipt, earlier: list[Receipt]
) -> tuple[Receipt, str | None]:
    """`second`'s receipt, marked with its result; or as it was, with why it counts for nothing."""
    if objection := _objection(first, second, receipt.outcome == "passed", earlier):
        return receipt, f"The trial does not count: {objection}."
    if receipt.outcome == "failed":
        return receipt._replace(trial="regression", failingCode=first.code), None
    return receipt._replace(trial="success", failingCode=first.code), None


def _objection(first: Run, second: Run, passed: bool, earlier: list[Receipt]) -> str | None:
    if second.time - first.time > LONGEST_SECONDS:
        return "it began more than a day ago"
    if (first.command, first.record) != (second.command, second.record):
        return "the record or its check changed since it began"
    if passed and first.code == second.code:
        return "the check passed with no change to the code"
    showed_symptom = first.shows_symptom or (second.shows_symptom and not passed)
    if not showed_symptom and first.files == second.files:
        return "the failure showed none of the record's symptoms, and none of its files changed"
    if passed and any(old.failingCode == first.code for old in earlier):
        return "this failing state of the code was tried before"
    return None
