"""What git's history says of records: the code as they knew it, and the names that are gone."""

from collections import Counter
from typing import Literal

from compound.base.errors import CompoundError
from compound.base.text import counted
from compound.freshness import origins, versions
from compound.freshness.gone_names import Search
from compound.freshness.history_cache import Known
from compound.freshness.names import Subject
from compound.freshness.past import Past
from compound.freshness.versions import Writing
from compound.records.citations import Citation

Purpose = Literal["check", "pin", "accept"]


def learn(past: Past, subjects: list[Subject], purpose: Purpose = "check") -> dict[str, Known]:
    """Each record's facts, by its path. They are left in `past.cache`, where `Evidence` looks.

    To pin, a record that is not committed yet is taken to describe the working tree. To accept,
    so is one whose history cannot be read.
    """
    subjects = [one for one in subjects if one.names_code]
    try:
        if purpose == "check" and subjects and not past.head:
            subjects = [subject for subject in subjects if subject.stored]
        found = _learned(past, subjects, purpose)
    except CompoundError as error:
        found = {one.path: Known(one.prose, doubt=error.message.rstrip(".")) for one in subjects}
        for path, known in found.items():
            past.cache.learn(path, known)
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
        known = None if to_pin else past.cache.known(subject.path)
        if known and known.stamp == past.stamp + subject.digest:
            found[subject.path] = known
        else:
            new.append(subject)
    return found | _studied(past, new, purpose) if new else found


def _studied(past: Past, subjects: list[Subject], purpose: Purpose) -> dict[str, Known]:
    found, to_pin = {}, purpose != "check"
    writings = versions.of(past, subjects)
    search = Search(past, subjects)
    # Records of one commit come together, so that its tree is listed once.
    for subject in sorted(subjects, key=lambda one: writings[one.path].born or ""):
        written = writings[subject.path]
        if written.doubt and purpose == "accept":
            written = versions.uncommitted(subject)
        gone, unseen = search.gone(subject, written)
        spanned = {*subject.names.paths, *subject.names.identifiers}
        names = (*search.present(subject), *(one.name for one in gone if one.name in spanned))
        cited, doubt = _citations(past, subject, written, to_pin)
        doubt = doubt or unseen
        stamp = "" if to_pin else past.stamp + subject.digest
        known = Known(subject.prose, cited, gone, names, doubt, stamp)
        known = known._replace(witnesses=search.witnesses(subject))
        homes = (origins.new_home(past, one) for one in known.applied_to(subject.citations))
        found[subject.path] = known = known._replace(homes=tuple(filter(None, homes)))
        if not to_pin or (written.born and written.versions[-1].commit):
            past.cache.learn(subject.path, known)
    return found


def _citations(
    past: Past, subject: Subject, written: Writing, to_pin: bool
) -> tuple[tuple[Citation, ...], str]:
    is_wanted = to_pin or (written.born and not subject.is_settled)
    if written.doubt or not (is_wanted and subject.citable):
        return (), written.doubt
    try:
        return origins.citations(past, subject.citable, written, to_pin), ""
    except origins.UnreadableError:
        return (), versions.PARTIAL
