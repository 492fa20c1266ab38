"""A strong match answers someone who asked. A card comes unasked, so it needs more than that."""

import re

from compound.hook.triggers import Event
from compound.records.record import Record
from compound.search.find import Match
from compound.search.ranking import is_specific

# Terms that steer the work, whatever it is about.
_STEERING = """
    ahead branch ci claud codex comment delet draft exact github implement investig link merg plan
    plugin pr readi recommend repo review skill worktre
"""
# How far a prompt's match must pass the bar, by how many specific words it has in common.
_LEAD = (1.0, 0.4, 0.2, 0.0)
_LEAST_FOCUS = 0.3


def searched(event: Event) -> str:
    """The words of a link in a prompt say where something is, not what is wrong."""
    if event.trigger == "failure" or "://" not in event.text:
        return event.text
    return re.sub(r"https?://[!-~]+", " ", event.text)


def doubt(event: Event, match: Match, record: Record) -> str:
    """The reason why a strong match by words is no card, if there is one."""
    if not (likeness := match.likeness):
        return ""
    if event.trigger == "failure":
        # Other tools' symptoms are often prose. Ours are the error itself, and were looked for.
        if not record.schema or (likeness.quoted and match.margin >= match.bar):
            return ""
        from compound.search import symptoms

        return "other-error" if symptoms.of(record) else ""
    if likeness.quoted:
        return ""
    shared = len(set(filter(is_specific, likeness.terms)).difference(_STEERING.split()))
    stands_out = match.margin - match.bar >= _LEAD[min(shared, len(_LEAD) - 1)]
    return "" if stands_out and likeness.focus >= _LEAST_FOCUS else "small-talk"
