"""What is remembered of each log, so that it is read once. The fields are the stored keys."""

from dataclasses import dataclass, field, fields
from typing import Any, Literal, NotRequired, TypedDict, get_origin

from compound.base.text import short_hash
from compound.inbox.store import InboxStore
from compound.learn.logs.logs import Log
from compound.results import Occurrence
from compound.shell.causes import Kind

_RULES = 3  # Raise it when a change to what is found should have every log read again.
_REMEMBERED_LOGS = 1000


class Fix(TypedDict):
    key: str  # The same for the same fix, in any conversation.
    instead: bool  # Whether `passed` is another command than the one that failed.
    without: list[str]  # What that one had, and the error named.
    ran: list[str]
    edits: list[str]
    passed: str
    result: str


class Sighting(TypedDict):
    line: str
    key: str
    family: str
    kind: Kind
    pattern: str  # For a record's `commands`.
    blamed: bool  # Whether the line names a part of the command.
    id: NotRequired[str]  # Of the one-off fix that is named after this line.
    alias: NotRequired[str]  # Of the one that is named after another line of the output.
    fix: NotRequired[Fix]
    # If it names what is missing: whether the fix supplied that very thing, and so suits no other.
    lacks: NotRequired[Literal["something", "supplied"]]


class Incident(TypedDict):
    id: str
    occurrence: Occurrence
    sightings: list[Sighting]


@dataclass
class Tally:
    log: str
    source: dict[str, str]
    met: dict[str, int]  # How often each one-off fix and correction came up.
    steps: list[str]
    commands: dict[str, str]
    incidents: list[Incident] = field(default_factory=list)
    harmless: list[str] = field(default_factory=list)
    asked: list[str] = field(default_factory=list)  # Hashes of short requests.
    gave: list[str] = field(default_factory=list)  # Ids of candidates.
    file: str = ""  # A hash of its path.
    stamp: list[int] = field(default_factory=list)

    @property
    def conversation(self) -> str:
        return self.source["conversation"]

    def is_of(self, log: Log) -> bool:
        return (self.file, self.stamp) == (file_of(log), stamp_of(log))

    def outdoes(self, other: "Tally") -> bool:
        """Another process may have read more of a live log, and a log may have a shorter copy."""
        if self.file == other.file or self.stamp[:1] != other.stamp[:1]:
            return self.stamp > other.stamp
        return self._extent > other._extent

    @property
    def _extent(self) -> int:
        return sum(self.met.values()) + len(self.steps) + len(self.incidents)


def key_of(log: Log) -> str:
    return short_hash(log.header.host, log.header.conversation, log.header.subagent)


def file_of(log: Log) -> str:
    return short_hash(str(log.path.absolute()))


def stamp_of(log: Log) -> list[int]:
    return [_RULES, log.changed, log.size]


def load(inbox_store: InboxStore) -> dict[str, Tally]:
    stored = (inbox_store.read("seen", "logs") or {"logs": []})["logs"]
    names = [one.name for one in fields(Tally)]
    try:
        found = [Tally(**{key: one[key] for key in names if key in one}) for one in stored]
        is_whole = all(map(_is_whole, found))
    except (TypeError, KeyError, AttributeError):
        is_whole = False
    if not is_whole:
        raise inbox_store.damaged("seen")
    return {one.log: one for one in found}


def _is_whole(tally: Tally) -> bool:
    sightings = [one for incident in tally.incidents for one in incident["sightings"]]
    parts: list[tuple[Any, Any]] = [
        *((one, Incident) for one in tally.incidents),
        *((one["occurrence"], Occurrence) for one in tally.incidents),
        *((one, Sighting) for one in sightings),
        *((one["fix"], Fix) for one in sightings if "fix" in one),
    ]
    return (
        all(
            isinstance(getattr(tally, one.name), get_origin(one.type) or str)
            for one in fields(Tally)
        )
        and tally.source.keys() >= {"conversation", "time"}
        and all(part.keys() >= shape.__required_keys__ for part, shape in parts)
    )


def save(inbox_store: InboxStore, tallies: list[Tally]) -> None:
    latest = sorted(tallies, key=lambda one: one.source.get("time", ""))[-_REMEMBERED_LOGS:]
    inbox_store.write("seen", {"logs": list(map(vars, latest))})
