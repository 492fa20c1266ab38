"""The records that an event could bring up, best first."""

from __future__ import annotations

import os
import re
from functools import cached_property

from compound.base.light import TYPE_CHECKING
from compound.base.masking import mask
from compound.project.projects import personal_folder
from compound.read import catalogue, cues, query, search
from compound.read.ranking import is_specific
from compound.read.search import Filters, Match

if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

    from compound.hook.triggers import Event
    from compound.project.workspace import Workspace
    from compound.read.index import Index

_CONSIDERED, _COUNTED = 20, 100
_NEAR_MISSES = 5  # Beyond the cards. They may be leads, and the log shows them.
_FEW_MENTIONS = 2
# Terms that steer the work, whatever it is about.
_STEERING = """
    ahead branch ci claud codex comment delet draft exact github implement investig link merg plan
    plugin pr readi recommend repo review skill worktre
"""
# How far a prompt's match must pass the bar, by how many specific words it has in common.
_LEAD = (1.0, 0.4, 0.2, 0.0)
_LEAST_FOCUS = 0.3
_LEAST_ERROR_FOCUS, _LEAST_ERROR_WORDS = 0.25, 2


class Offer:
    """`dropped` is the reason why it is not a card, once there is one.

    `cause` is how it was found: core, command, symptom, words, file or path. Only a command's
    output gives `symptom`, which means that the lesson's own error has happened.
    """

    def __init__(self, project: str, index: Index, match: Match, cause: str) -> None:
        self.project = index.workspace.pack_name(match.entry.path) or project
        self.match, self.cause = match, cause
        self.workspace, self._index = index.workspace, index
        self.key = ascii(f"{self.workspace.folder}/{match.entry.path}#{match.entry.id}")
        self.dropped = "" if match.strong else "weak"
        self.is_foreign = False
        self.pauses = False
        # The same wording about another thing would lead the wrong way.
        self.may_lead = match.likeness is not None and not match.likeness.near_miss
        self.title = match.entry.title
        self.listed = catalogue.with_pack(index, match.entry)

    @cached_property
    def card(self) -> dict[str, Any]:
        """As `index/finishing.py` makes it. It is empty if the file has just changed."""
        if self._index.agrees(self.match.entry):
            return self._index.finished(self.match.entry, "card") or {}
        self.dropped = self.dropped or "just-changed"
        return {}

    @cached_property
    def facts(self) -> list[str]:
        return list((self._index.finished(self.match.entry, "hit") or {}).get("facts", ()))

    def logged(self, reason: str) -> dict[str, Any]:
        return {
            "id": self.match.entry.id,
            "project": self.project,
            "score": round(self.match.score, 2),
            "cause": self.cause,
            "reason": self.dropped or reason,
        }


def has_cue(indexes: Iterable[Index], event: Event) -> bool:
    kind = "command" if event.trigger == "command" else "symptom"
    if not (found := [cue for index in indexes for cue in index.cues(kind)]):
        return False
    fits = cues.in_command(event.command) if kind == "command" else cues.in_output(event.text)
    return any(map(fits, found))


def is_guarded(indexes: Iterable[Index], paths: list[str] | None) -> bool:
    """Whether a guard or an anchor covers one of these files, or with None, any file."""
    for index in indexes:
        for kind in ("guard", "anchor"):
            fits = bool if paths is None else cues.on_files(kind, paths)
            if any(map(fits, index.cues(kind))):
                return True
    return False


def find(
    own: Workspace, among: dict[str, Index], event: Event, cards: int
) -> tuple[str, list[Offer]]:
    """What was looked for, and what was found."""
    paths = inside(own, event)
    if event.trigger == "file" and not paths:
        return " ".join(event.files), []
    is_worded = event.trigger in ("prompt", "failure", "reasoning")
    parsed = query.parse(_searched(event)) if is_worded else None
    cards = min(cards, _CONSIDERED)
    stated: list[Offer] = []
    worded: list[Offer] = []
    for name, index in among.items():
        is_users = index.workspace.folder in (own.folder, personal_folder())
        is_about_here = is_users or index.workspace.is_shelf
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
        offer.is_foreign = offer.workspace.folder != own.folder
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
        return [Offer(name, index, match, "core") for match in search.core(index)]
    if event.trigger == "command":
        matches = search.cued(index, "command", cues.in_command(event.command))
        named = (Offer(name, index, match, "command") for match in matches)
        return [offer for offer in named if not _is_needless_pause(offer.card, event.command)]
    cause = "symptom" if event.trigger in ("failure", "output") else "words"
    matches = search.cued(index, "symptom", cues.in_output(event.text)) if event.text else []
    offers = [Offer(name, index, match, cause) for match in matches[:_CONSIDERED]]
    matches = _citing(index, paths)[:_COUNTED] if paths else []
    cited = [Offer(name, index, match, "path" if match.cue else "file") for match in matches]
    for offer in cited[_CONSIDERED:]:
        offer.dropped = offer.dropped or "card-limit"
    return offers + cited


def _is_needless_pause(card: dict[str, Any], command: str) -> bool:
    """Whether all that the record's patterns match here is the command that it says to run instead.

    Being the verification is not enough: a lesson may say what to do before that very command.
    """
    if not card.get("pauses"):
        return False
    from compound.shell import commands, patterns

    def matching(line: str) -> set[str]:
        simple = (" ".join(tokens) for tokens in commands.simple(line))
        return {
            one
            for one in simple
            if any(patterns.matches(pattern, patterns.run_by(one)) for pattern in card["commands"])
        }

    verified, run = matching(card["check"] or ""), matching(command)
    quoted = {one for span in card["quoted"] for one in matching(span)}
    return bool(run and quoted - verified) and run <= quoted & verified


def _worded(name: str, index: Index, event: Event, parsed: query.Query, limit: int) -> list[Offer]:
    offers = []
    for match in search.search(index, parsed, limit=limit):
        offer = Offer(name, index, match, "words")
        if match.strong and offer.card:
            offer.dropped = _doubt(event, match, offer.card)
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


def inside(workspace: Workspace, event: Event) -> list[str]:
    """The event's files as records spell them: as they were opened, and after links."""
    paths: list[str | None] = []
    for file in event.files:
        full = os.path.join(os.path.abspath(event.cwd), file.replace("\\", "/"))
        if real := workspace.resolve(full):
            paths += [workspace.relative(full), real]
    return list(dict.fromkeys(filter(None, paths)))


def _citing(index: Index, paths: list[str]) -> list[Match]:
    """Other tools cite a file in prose, perhaps without its first folders."""
    matches = {match.entry: match for match in search.citing(index, Filters(files=paths))}
    endings = [path.split("/", n)[-1] for path in paths for n in range(1, path.count("/"))]
    endings = [one for one in endings if not os.path.exists(f"{index.workspace.folder}/{one}")]
    for match in search.citing(index, Filters(files=endings)) if endings else ():
        if not (match.cue or match.strong):
            matches.setdefault(match.entry, match)
    # A bare `package.json` in many lessons is background.
    if all("/" in path for path in paths) or len(matches) <= _FEW_MENTIONS:
        return [match._replace(strong=True) for match in matches.values()]
    return list(matches.values())


def _searched(event: Event) -> str:
    """The words of a link in a prompt say where something is, not what is wrong."""
    if event.trigger == "failure" or "://" not in event.text:
        return event.text
    return re.sub(r"https?://[!-~]+", " ", event.text)


def _doubt(event: Event, match: Match, card: dict[str, Any]) -> str:
    """A card comes unasked, so a strong match by words may not be enough. This says why not."""
    if not (likeness := match.likeness):
        return ""
    shared = len(set(filter(is_specific, likeness.terms)).difference(_STEERING.split()))
    if event.trigger == "failure":
        # An output is long, so a few of its words are in some record by chance.
        is_about_it = likeness.focus >= _LEAST_ERROR_FOCUS and shared >= _LEAST_ERROR_WORDS
        if not (likeness.quoted or is_about_it):
            return "other-error"
        # Other tools' symptoms are often prose. Ours are the error itself, and were looked for.
        if not card["isOwn"] or (likeness.quoted and match.margin >= match.bar):
            return ""
        return "other-error" if card["phrases"] else ""
    if likeness.quoted:
        return ""
    stands_out = match.margin - match.bar >= _LEAD[min(shared, len(_LEAD) - 1)]
    return "" if stands_out and likeness.focus >= _LEAST_FOCUS else "small-talk"
