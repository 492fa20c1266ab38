"""What is remembered of each log, so that it is read once. The fields are the stored keys."""

from dataclasses import dataclass, field, fields
from typing import Any, TypedDict, get_origin

from compound.base.text import code_span, short_hash
from compound.inbox.store import InboxStore
from compound.learn.logs.logs import Log
from compound.results import Attempt, Occurrence

_RULES = 6  # Raise it when a change to what is found should have every log read again.
_REMEMBERED_LOGS = 1000


class Fix(TypedDict):
    key: str  # The same for the same fix, in any conversation.
    changes: list[str]  # In words. With none, `passed` is another form of the failed command.
    files: list[str]
    ran: list[str]
    passed: str
    result: str


class Sighting(TypedDict):
    """One line of an incident. The first four are as in `shell.causes.Cause`."""

    line: str
    key: str
    family: str
    kind: str
    pattern: str  # For a record's `commands`.
    fix: Fix | None


class Incident(TypedDict):
    id: str
    firstId: str  # As `incidents.first_id` makes it.
    later: bool  # It came up on the way to the fix of another.
    occurrence: Occurrence
    attempts: list[Attempt]
    edits: dict[str, list[list[str]]]  # Each file's texts before and after the fix, for anchors.
    sightings: list[Sighting]


@dataclass
class Tally:
    log: str
    source: dict[str, str]
    met: dict[str, int]  # How often each correction came up.
    steps: list[str]
    commands: dict[str, str]
    incidents: list[Incident] = field(default_factory=list)
    harmless: list[str] = field(default_factory=list)  # Errors that passing tests print.
    file: str = ""  # A hash of its path.
    stamp: list[int] = field(default_factory=list)

    @property
    def conversation(self) -> str:
        return self.source["conversation"]

    @property
    def is_current(self) -> bool:
        """Whether today's rules made it."""
        return self.stamp[:1] == [_RULES]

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
    try:
        return {one["log"]: _tally(one) for one in stored}
    except (TypeError, KeyError, AttributeError):
        raise inbox_store.damaged("seen") from None


def _tally(stored: dict[str, Any]) -> Tally:
    tally = Tally(**{one.name: stored[one.name] for one in fields(Tally) if one.name in stored})
    kinds = ((getattr(tally, one.name), get_origin(one.type) or str) for one in fields(Tally))
    if not all(isinstance(*pair) for pair in kinds) or {"conversation", "time"} - {*tally.source}:
        raise TypeError
    tally.incidents = list(map(_incident, tally.incidents))
    return tally


def _incident(stored: Any) -> Any:
    """With defaults for what earlier releases did not store. Their logs may be gone by now."""
    sightings = [{"fix": None} | one for one in stored["sightings"]]
    for one in sightings:
        if (fix := one["fix"]) and "changes" not in fix:
            ran = (f"Ran {code_span(command)}" for command in fix["ran"])
            fix |= {"changes": [*fix["edits"], *ran], "files": []}
    first_id = next(filter(None, (one.get("id") or one.get("alias") for one in sightings)), "")
    defaults: dict[str, Any] = {"firstId": first_id, "later": True, "attempts": [], "edits": {}}
    shaped = [_shaped(Sighting, one) for one in sightings]
    _shaped(Occurrence, stored["occurrence"])
    return _shaped(Incident, defaults | stored | {"sightings": shaped})


def _shaped(shape: type, stored: dict[str, Any]) -> dict[str, Any]:
    return {key: stored[key] for key in shape.__annotations__}


def save(inbox_store: InboxStore, tallies: list[Tally]) -> None:
    latest = sorted(tallies, key=lambda one: one.source.get("time", ""))[-_REMEMBERED_LOGS:]
    inbox_store.write("seen", {"logs": list(map(vars, latest))})
