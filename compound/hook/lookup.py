"""The records that an event could bring up, best first."""

import os
import re
from functools import cached_property
from typing import Any

from compound.base.masking import mask
from compound.hook.triggers import Event
from compound.project.projects import personal_folder
from compound.project.workspace import Workspace
from compound.read import cues, query
from compound.read import search as finding
from compound.read.index import Index
from compound.read.ranking import is_specific
from compound.read.search import Filters, Match
from compound.records.record import Record

_CONSIDERED = 20
_NEAR_MISSES = 2  # Logged beyond the cards, to show what the hook passed over.
_FEW_MENTIONS = 2


class Offer:
    """`dropped` is the reason why it is not a card, once there is one.

    `cause` is how it was found: core, command, symptom, words, file or path. Only a command's
    output gives `symptom`, which means that the lesson's own error has happened.
    """

    def __init__(self, project: str, index: Index, match: Match, cause: str) -> None:
        self.project, self.match, self.cause = project, match, cause
        self.workspace, self._index = index.workspace, index
        self.key = ascii(f"{self.workspace.root}/{match.entry.path}#{match.entry.id}")
        self.dropped = "" if match.strong else "weak"
        self.is_foreign = False
        self.pauses = False

    @cached_property
    def record(self) -> Record | None:
        record = self._index.load(self.match.entry)
        if record is None or record.digest != self.match.entry.digest:
            self.dropped = self.dropped or "just-changed"
            return None
        return record

    def logged(self, reason: str) -> dict[str, Any]:
        return {
            "id": self.match.entry.id,
            "project": self.project,
            "score": round(self.match.score, 2),
            "cause": self.cause,
            "reason": self.dropped or reason,
        }


def find(among: dict[str, Workspace], event: Event, cards: int) -> tuple[str, list[Offer]]:
    """What was looked for, and what was found. The first of `among` is the event's own."""
    own = next(iter(among.values()))
    paths = _inside(own, event)
    if event.trigger == "file" and not paths:
        return " ".join(event.files), []
    is_worded = event.trigger in ("prompt", "failure", "reasoning")
    parsed = query.parse(_searched(event)) if is_worded else None
    cards = min(cards, _CONSIDERED)
    stated: list[Offer] = []
    worded: list[Offer] = []
    for name, workspace in among.items():
        with Index(workspace) as index:
            is_about_here = workspace is own or workspace.root == personal_folder()
            stated += _stated(name, index, event, paths if is_about_here else [])
            if parsed:
                worded += _worded(name, index, event, parsed, cards + _NEAR_MISSES)
    worded.sort(key=lambda offer: (bool(offer.dropped), -offer.match.score))
    # Asking the same thing again should not dig up ever poorer answers.
    worded = _distinct(worded)[: cards + _NEAR_MISSES]
    for offer in worded[cards:]:
        offer.dropped = offer.dropped or "card-limit"
    ranks = {offer.key: rank for rank, offer in enumerate(worded)}
    shown = [offer for offer in stated if offer.cause not in ("file", "path")]
    if parsed:
        shown.sort(key=lambda offer: ranks.get(offer.key, len(ranks)))
    # What the user asks comes before a file that they attach.
    offers = [*shown, *worded, *(offer for offer in stated if offer.cause in ("file", "path"))]
    if parsed:
        offers = _distinct(sorted(offers, key=lambda offer: bool(offer.dropped)))
    for offer in offers:
        offer.is_foreign = offer.workspace is not own
    return _looked_for(event, parsed, paths, shown), offers


def _looked_for(
    event: Event, parsed: query.Query | None, paths: list[str], shown: list[Offer]
) -> str:
    if parsed:
        return parsed.text
    # Neither a whole command nor passing output is kept: no mask knows every password.
    fitted = "\n".join(offer.match.cue for offer in shown[:_CONSIDERED])
    return mask(fitted).strip() or " ".join(paths)


def _stated(name: str, index: Index, event: Event, paths: list[str]) -> list[Offer]:
    """The records that say outright that they are for this event."""
    if event.trigger == "start":
        return [Offer(name, index, match, "core") for match in finding.core(index)]
    if event.trigger == "command":
        matches = finding.cued(index, "command", cues.in_command(event.command))
        named = (Offer(name, index, match, "command") for match in matches)
        return [offer for offer in named if not _is_needless_pause(offer.record, event.command)]
    cause = "symptom" if event.trigger in ("failure", "output") else "words"
    matches = finding.cued(index, "symptom", cues.in_output(event.text)) if event.text else []
    offers = [Offer(name, index, match, cause) for match in matches[:_CONSIDERED]]
    cited = _citing(index, paths)[:_CONSIDERED] if paths else []
    return offers + [Offer(name, index, m, "path" if m.cue else "file") for m in cited]


def _is_needless_pause(record: Record | None, command: str) -> bool:
    if not (record and record.pause):
        return False
    from compound.hook import replacement

    return replacement.is_run(record, command)


def _worded(name: str, index: Index, event: Event, parsed: query.Query, limit: int) -> list[Offer]:
    offers = []
    for match in finding.search(index, parsed, limit=limit):
        offer = Offer(name, index, match, "words")
        if match.strong and offer.record:
            offer.dropped = _doubt(event, match, offer.record)
        if event.trigger == "failure" and match.likeness and match.likeness.quoted:
            offer.cause = "symptom"
        offers.append(offer)
    return offers


def _distinct(offers: list[Offer]) -> list[Offer]:
    """Copies of a lesson make one card."""
    lessons: dict[int, Offer] = {}
    for offer in offers:
        lessons.setdefault(offer.match.entry.twin, offer)
    return list(lessons.values())


def _inside(workspace: Workspace, event: Event) -> list[str]:
    """The event's files as records spell them: as they were opened, and after links."""
    paths: list[str | None] = []
    for file in event.files:
        full = os.path.join(os.path.abspath(event.cwd), file.replace("\\", "/"))
        if real := workspace.resolve(full):
            paths += [workspace.relative(full), real]
    return list(dict.fromkeys(filter(None, paths)))


def _citing(index: Index, paths: list[str]) -> list[Match]:
    """Other tools cite a file in prose. That counts unless it is one that everybody mentions."""
    matches = finding.citing(index, Filters(files=paths))
    if sum(not m.cue for m in matches) <= _FEW_MENTIONS and all("/" in path for path in paths):
        return [match._replace(strong=True) for match in matches]
    return matches


# Terms that steer the work, whatever it is about.
_STEERING = """
    ahead branch ci claud codex comment delet draft exact github implement investig link merg plan
    plugin pr readi recommend repo review skill worktre
"""
# How far a prompt's match must pass the bar, by how many specific words it has in common.
_LEAD = (1.0, 0.4, 0.2, 0.0)
_LEAST_FOCUS = 0.3


def _searched(event: Event) -> str:
    """The words of a link in a prompt say where something is, not what is wrong."""
    if event.trigger == "failure" or "://" not in event.text:
        return event.text
    return re.sub(r"https?://[!-~]+", " ", event.text)


def _doubt(event: Event, match: Match, record: Record) -> str:
    """The reason why a strong match by words is no card, if there is one."""
    if not (likeness := match.likeness):
        return ""
    if event.trigger == "failure":
        # Other tools' symptoms are often prose. Ours are the error itself, and were looked for.
        if not record.schema or (likeness.quoted and match.margin >= match.bar):
            return ""
        from compound.index import symptoms

        return "other-error" if symptoms.of(record) else ""
    if likeness.quoted:
        return ""
    shared = len(set(filter(is_specific, likeness.terms)).difference(_STEERING.split()))
    stands_out = match.margin - match.bar >= _LEAD[min(shared, len(_LEAD) - 1)]
    return "" if stands_out and likeness.focus >= _LEAST_FOCUS else "small-talk"
