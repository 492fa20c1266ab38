"""Reading git's history for records of which nothing current is remembered."""

from compound.freshness.history import Purpose, origins, relocation, submodules, writing
from compound.freshness.history.gone import Search
from compound.freshness.history.names import Subject
from compound.freshness.history.past import Past
from compound.freshness.history.writing import Writing
from compound.freshness.known import Known
from compound.records.citations import Citation


def of(past: Past, subjects: list[Subject], purpose: Purpose) -> dict[str, Known]:
    found, to_pin = {}, purpose != "check"
    writings = writing.of(past, subjects)
    search = Search(past, subjects)
    # Records of one commit come together, so that its tree is listed once.
    for subject in sorted(subjects, key=lambda one: writings[one.path].born or ""):
        written = writings[subject.path]
        if written.doubt and purpose == "accept":
            written = writing.uncommitted(subject)
        gone, unseen = search.gone(subject, written)
        names = (*search.present(subject), *(one.name for one in gone))
        cited, doubt = _citations(past, subject, written, to_pin)
        doubt = doubt or unseen
        # Checking a submodule out changes no stamp.
        stamp = "" if to_pin or unseen == submodules.ABSENT else past.stamp + subject.digest
        known = Known(subject.prose, cited, gone, names, doubt=doubt, stamp=stamp)
        watched = subject.citations if subject.is_settled else known.applied_to(subject.citations)
        homes = ((one.path, relocation.new_homes(past, one)) for one in watched)
        known = known._replace(new_homes=tuple((path, files) for path, files in homes if files))
        found[subject.path] = known
        if not to_pin or (written.born and written.versions[-1].commit):
            past.memory.put("record", subject.path, value=known)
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
        return (), writing.PARTIAL
