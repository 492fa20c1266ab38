"""What a lesson's trials have earned it."""

import time
from collections.abc import Sequence
from typing import Literal, NamedTuple

from compound.freshness.freshness import Evidence
from compound.records.record import Record
from compound.trials import receipts

Stage = Literal["candidate", "staged", "active"]
HeldBack = Literal["stale", "retired"]


class Standing(NamedTuple):
    stage: Stage
    successes: int  # Since the last regression.
    regressions: int
    held_back: HeldBack | None  # If only that keeps it from being active.


def of(
    evidence: Evidence,
    record: Record,
    warnings: list[str],
    unwritten: Sequence[receipts.Receipt] = (),
) -> Standing:
    known = [*receipts.read(evidence.workspace, record.id, warnings), *unwritten]
    successes, tried, regressed = 0, set(), set()
    for receipt in sorted(known, key=lambda receipt: receipt.at):
        if receipt.trial == "regression":
            successes = 0
            regressed.add(receipt.failingCode)
        elif receipt.trial != "success":
            continue
        # Checked here as well as in `verify`, since two branches can try the same state.
        elif receipt.failingCode not in tried:
            successes += 1
        tried.add(receipt.failingCode)
    needed = evidence.workspace.settings.promote
    stage: Stage = "candidate"
    held_back: HeldBack | None = None
    if successes >= max(needed.active_at, 1):
        if not record.in_force(time.strftime("%Y-%m-%d")):
            held_back = "retired"
        elif evidence.of(record).freshness == "stale":
            held_back = "stale"
        stage = "staged" if held_back else "active"
    elif successes >= max(needed.staged_at, 1):
        stage = "staged"
    return Standing(stage, successes, len(regressed), held_back)
