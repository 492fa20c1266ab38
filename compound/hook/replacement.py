"""The command that a lesson says to run in another's place, which its `commands` may match too."""

import re

from compound.records.record import Record
from compound.shell import commands, patterns


def is_run(record: Record, command: str) -> bool:
    """Whether all that the record's patterns match here is its own replacement.

    Being the verification is not enough: a lesson may say what to do before that very command.
    """
    verified = _matching(record, record.verification[0] or "")
    spans = re.findall(r"`([^`\n]+)`", record.part("resolution") or "")
    quoted = {one for span in spans for one in _matching(record, span)}
    run = _matching(record, command)
    return bool(run and quoted - verified) and run <= quoted & verified


def _matching(record: Record, command: str) -> set[str]:
    simple = (" ".join(tokens) for tokens in commands.simple(command))
    return {
        one
        for one in simple
        if any(patterns.matches(pattern, patterns.run_by(one)) for pattern in record.commands)
    }
