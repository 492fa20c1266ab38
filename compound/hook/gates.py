"""How often the hook may speak. Hosts run hooks in parallel, so the ledger is in SQLite."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Self

from compound.hook import state
from compound.hook.triggers import Event
from compound.project.config import HookSettings
from compound.search.database import Database, transaction

if TYPE_CHECKING:
    from compound.hook.lookup import Offer

_VERSION = 3
# The first card of each injection is `counted` against the turn, unless it is `core`.
_SCHEMA = """
    CREATE TABLE cards (conversation TEXT, record TEXT, turn INT, at REAL, cause TEXT,
        counted INT, in_context INT);
    CREATE INDEX by_conversation ON cards (conversation);
    CREATE INDEX by_record ON cards (record, at);
    CREATE TABLE refused (conversation TEXT, record TEXT, turn INT, at REAL)
"""
_WAIT_SECONDS = 60  # Past any deadline: giving up on the lock would open every gate.


class Gates:
    def __init__(self, folder: Path | None, settings: HookSettings, event: Event) -> None:
        # A trial run is gated like a real one, but uses up nothing of the real one's.
        name = "observed.sqlite" if settings.observe_only else "injected.sqlite"
        self._database = Database(folder and folder / name, _SCHEMA, _VERSION, _WAIT_SECONDS)
        self._settings, self._trigger = settings, event.trigger
        self._conversation = ascii(event.conversation)
        self._turn = state.turn(folder, event.conversation)
        self._core = event.trigger == "start"

    def __enter__(self) -> Self:
        def checked(db: sqlite3.Connection) -> sqlite3.Connection:
            db.execute("PRAGMA synchronous = OFF")  # At worst, a power cut repeats a card.
            if db.execute("PRAGMA quick_check(1)").fetchone() != ("ok",):
                raise ValueError("damaged")
            return db

        self._db = self._database.run(checked)
        return self

    def __exit__(self, *_: object) -> None:
        self._database.close()

    @contextmanager
    def exclusive(self) -> Iterator[None]:
        """No other hook is admitted or noted meanwhile."""
        with transaction(self._db, write=True):
            yield

    def forget(self) -> None:
        sql = "UPDATE cards SET in_context = 0 WHERE conversation = ?"
        self._db.execute(sql, (self._conversation,))

    def closed(self) -> str:
        """The reason why no card at all may be given now, if there is one."""
        is_in_memory = not self._db.execute("PRAGMA database_list").fetchone()[2]
        if is_in_memory and self._trigger in ("file", "reasoning"):
            return "no-state"  # These come so often that repeats would flood the conversation.
        if not (self._settings.max_cards and self._settings.max_per_turn):
            return "turned-off"
        sql = "SELECT count(*) FROM cards WHERE conversation = ? AND turn = ? AND counted"
        spent = self._count(sql, self._conversation, self._turn) >= self._settings.max_per_turn
        return "turn-limit" if spent and not self._core else ""

    def admit(self, offers: "list[Offer]") -> "list[Offer]":
        """Those that may be given now. Each of the others is told why it was dropped."""
        admitted: list[Offer] = []
        closed = self.closed()
        for offer in offers:
            is_full = len(admitted) >= self._settings.max_cards and not self._core
            offer.dropped = offer.dropped or closed or self._objection(offer)
            if is_full and not offer.dropped:
                offer.dropped = "card-limit"
            if not offer.dropped:
                admitted.append(offer)
        return admitted

    def note(self, given: "list[Offer]") -> None:
        now = time.time()
        for offer in given:
            counted = offer is given[0] and not self._core
            row = (self._conversation, offer.key, self._turn, now, self._trigger, counted)
            self._db.execute("INSERT INTO cards VALUES (?, ?, ?, ?, ?, ?, 1)", row)
        self._db.execute("DELETE FROM cards WHERE at < ?", (now - state.KEPT_SECONDS,))

    def note_refused(self, refused: "list[Offer]") -> None:
        """Else every edit of a cited file would put the same question to the judge."""
        now = time.time()
        if refused and self._trigger == "file":
            rows = [(self._conversation, one.key, self._turn, now) for one in refused]
            self._db.executemany("INSERT INTO refused VALUES (?, ?, ?, ?)", rows)
            self._db.execute("DELETE FROM refused WHERE at < ?", (now - state.KEPT_SECONDS,))

    def _objection(self, offer: "Offer") -> str:
        sql = """SELECT count(*) FROM cards
            WHERE conversation = ? AND record = ? AND in_context AND turn > ?"""
        far_behind = self._turn - max(self._settings.repeat_after, 1)
        if self._count(sql, self._conversation, offer.key, float(far_behind)):
            return "already-given"
        sql = "SELECT count(*) FROM refused WHERE conversation = ? AND record = ? AND turn = ?"
        if self._trigger == "file" and self._count(sql, self._conversation, offer.key, self._turn):
            return "already-judged"
        # By trigger: a file that every subagent reads must not silence the failure itself.
        sql = "SELECT count(*) FROM cards WHERE record = ? AND at > ? AND cause = ?"
        since = time.time() - 60 * self._settings.cooldown_minutes
        fired = self._count(sql, offer.key, since, self._trigger)
        return "cooling-down" if fired >= self._settings.cooldown_after and not self._core else ""

    def _count(self, sql: str, *values: object) -> int:
        return int(self._db.execute(sql, values).fetchone()[0])
