"""What git's history says of records: the code as they knew it, and the names that are gone."""

from collections import Counter
from typing import Literal

from compound.base.errors import CompoundError
from compound.base.text import counted
from compound.freshness.history.names import Subject
from compound.freshness.history.past import Past
from compound.freshness.known import Known

Purpose = Literal["check", "pin", "accept"]


def learn(past: Past, subjects: list[Subject], purpose: Purpose = "check") -> dict[str, Known]:
    """Each record's facts, by its path. They are left in `past.memory`, where `Evidence` looks.

    To pin, a record that is not committed yet is taken to describe the working tree. To accept,
    so is one whose history cannot be read.
    """
    subjects = [one for one in subjects if one.paths or one.identifiers or one.unpinned]
    try:
        if purpose == "check" and subjects and not past.head:
            subjects = [subject for subject in subjects if subject.stored]
        found = _learned(past, subjects, purpose)
    except CompoundError as error:
        found = {one.path: Known(one.prose, doubt=error.message.rstrip(".")) for one in subjects}
        for path, known in found.items():
            past.memory.put("record", path, value=known)
    return found


def doubts(subjects: list[Subject], known: dict[str, Known]) -> list[str]:
    """One warning for each cause that keeps history from telling about records without pins."""
    blind = (one for one in subjects if one.path in known and not (one.is_pinned or one.stored))
    causes = Counter(filter(None, (known[one.path].doubt for one in blind)))
    return [
        f"Cannot tell whether the code has changed under {counted(count, 'unpinned record')}: "
        f"{cause}. `compound pin --all` in a full clone stores what is needed."
        for cause, count in causes.items()
    ]


def _learned(past: Past, subjects: list[Subject], purpose: Purpose) -> dict[str, Known]:
    found, new, to_pin = {}, [], purpose != "check"
    for subject in subjects:
        known = None if to_pin else past.memory.known(subject.path)
        if known and known.stamp == past.stamp + subject.digest:
            found[subject.path] = known
        else:
            new.append(subject)
    if not new:
        return found
    from compound.freshness.history import study  # Slow to import, and `inspect` seldom needs it.

    return found | study.of(past, new, purpose)
