"""The records that an event could bring up, best first."""

import os
from functools import cached_property
from typing import Any

from compound.hook.triggers import Event
from compound.project.workspace import Workspace
from compound.records.record import Record
from compound.search import find as finding
from compound.search import query
from compound.search.filters import Filters
from compound.search.find import Match
from compound.search.index import Index

_CONSIDERED = 20
_NEAR_MISSES = 2  # Logged beyond the cards, to show what the hook passed over.
_FEW_MENTIONS = 2


class Offer:
    """`dropped` is the reason why it is not a card, once there is one."""

    def __init__(self, project: str, index: Index, match: Match, is_foreign: bool = False) -> None:
        self.project, self.match, self.is_foreign = project, match, is_foreign
        self.workspace, self._index = index.workspace, index
        self.key = ascii(f"{self.workspace.root}/{match.entry.path}#{match.entry.section}")
        self.dropped = "" if match.strong else "weak"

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
            "reason": self.dropped or reason,
        }


def find(among: dict[str, Workspace], event: Event, cards: int) -> tuple[str, list[Offer]]:
    """What was looked for, and what was found."""
    if event.trigger not in ("start", "file"):
        return _matching(among, query.parse(event.text), min(cards, _CONSIDERED))
    ((name, workspace),) = among.items()
    paths = _inside(workspace, event)
    if event.trigger == "file" and not paths:
        return " ".join(event.files), []
    with Index(workspace) as index:
        matches = _citing(index, paths) if paths else finding.core(index)
    return " ".join(paths), [Offer(name, index, match) for match in matches[:_CONSIDERED]]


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
    if len(matches) <= _FEW_MENTIONS and all("/" in path for path in paths):
        return [match._replace(strong=True) for match in matches]
    return matches


def _matching(
    among: dict[str, Workspace], parsed: query.Query, cards: int
) -> tuple[str, list[Offer]]:
    found: list[Offer] = []
    for position, (name, workspace) in enumerate(among.items()):
        with Index(workspace) as index:
            matches = finding.search(index, parsed, limit=cards + _NEAR_MISSES)
        found += [Offer(name, index, match, position > 0) for match in matches]
    found.sort(key=lambda offer: finding.order(offer.match)[:2])
    lessons: dict[int, Offer] = {}
    for offer in found:
        lessons.setdefault(offer.match.entry.twin, offer)  # Copies make one card.
    best = list(lessons.values())[: cards + _NEAR_MISSES]
    # Asking the same thing again should not dig up ever poorer answers.
    for offer in best[cards:]:
        offer.dropped = offer.dropped or "card-limit"
    return parsed.text, best
