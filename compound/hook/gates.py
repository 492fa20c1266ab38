"""How often the hook may speak. Hosts run hooks in parallel, so the ledger is in SQLite."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Self
from zlib import crc32

from compound.base.database import Database, transaction
from compound.hook import rewinds, state, tally
from compound.hook.triggers import Event
from compound.project.config import HookSettings
from compound.records import advice

if TYPE_CHECKING:
    from compound.hook.lookup import Offer

_VERSION = 4
# The first card of each injection has the `budget` that it was counted against. `lesson` is a
# checksum of its advice, and `logged_at` the size of the host's log before it.
_SCHEMA = """
    CREATE TABLE cards (conversation TEXT, record TEXT, turn INT, at REAL, trigger TEXT,
        cause TEXT, budget TEXT, lesson INT, logged_at INT, in_context INT);
    CREATE INDEX by_conversation ON cards (conversation);
    CREATE INDEX by_record ON cards (record, at);
    CREATE TABLE refused (conversation TEXT, record TEXT, turn INT, at REAL);
    CREATE TABLE paused (conversation TEXT, record TEXT, at REAL)
"""
_WAIT_SECONDS = 60  # Past any deadline: giving up on the lock would open every gate.
# Each has `max_per_turn` to itself. `core` records are counted against none.
_BUDGETS = {"failure": "errors", "output": "errors", "command": "commands", "start": None}


class Gates:
    def __init__(self, folder: Path | None, settings: HookSettings, event: Event) -> None:
        # A trial run is gated like a real one, but uses up nothing of the real one's.
        name = "observed.sqlite" if settings.observe_only else "injected.sqlite"
        self._database = Database(folder and folder / name, _SCHEMA, _VERSION, _WAIT_SECONDS)
        self._settings, self._event = settings, event
        self._conversation = ascii(event.conversation)
        self._turn = state.turn(folder, event.conversation)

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
        trigger = self._event.trigger
        is_in_memory = not self._db.execute("PRAGMA database_list").fetchone()[2]
        if is_in_memory and trigger not in ("start", "prompt", "failure"):
            return "no-state"  # The others come so often that repeats would flood the conversation.
        if not (self._settings.max_cards and self._settings.max_per_turn):
            return "turned-off"
        # A command may have a pause due, and output may come with a file.
        return "" if trigger in ("command", "output") else self._spent(self._budget())

    def admit(self, offers: "list[Offer]") -> "list[Offer]":
        """Those that may be given now. Each of the others is told why it was dropped."""
        admitted: list[Offer] = []
        closed = self.closed()
        for offer in offers:
            offer.pauses = self._is_pause_due(offer)
        for offer in sorted(offers, key=lambda offer: not offer.pauses):
            offer.dropped = offer.dropped or closed or self._objection(offer)
            is_full = len(admitted) >= self._settings.max_cards and offer.cause != "core"
            if is_full and not offer.dropped:
                offer.dropped = "card-limit"
            if not offer.dropped:
                admitted.append(offer)
        return admitted

    def note(self, given: "list[Offer]") -> None:
        now, logged_at = time.time(), rewinds.position(self._event.transcript)
        for offer in given:
            budget = self._budget(offer) if offer is given[0] else None
            place = (self._conversation, offer.key, self._turn, now, self._event.trigger)
            row = (*place, offer.cause, budget, _lesson(offer), logged_at)
            self._db.execute("INSERT INTO cards VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, 1)", row)
            if not (offer.is_foreign or self._settings.observe_only):
                tally.note(offer.workspace, offer.match.entry.id)
        self._db.execute("DELETE FROM cards WHERE at < ?", (now - state.KEPT_SECONDS,))

    def admit_draft(self, candidate_id: str) -> str:
        """The reason to hold it back. If there is none, it is noted as given."""
        if closed := self.closed():
            return closed
        sql = """SELECT count(*) FROM cards
            WHERE conversation = ? AND record = ? AND in_context AND turn > ?"""
        far_behind = float(self._turn - max(self._settings.repeat_after, 1))
        if self._count(sql, self._conversation, candidate_id, far_behind):
            return "already-given"
        row = (self._conversation, candidate_id, self._turn, time.time(), self._event.trigger)
        sql = "INSERT INTO cards VALUES (?, ?, ?, ?, ?, 'draft', ?, 0, 0, 1)"
        self._db.execute(sql, (*row, self._budget()))
        return ""

    def note_pause(self, offers: "list[Offer]") -> None:
        """For every record that asked for it, shown or not, so that the next run goes through."""
        now = time.time()
        rows = [(self._conversation, offer.key, now) for offer in offers if offer.pauses]
        self._db.executemany("INSERT INTO paused VALUES (?, ?, ?)", rows)
        self._db.execute("DELETE FROM paused WHERE at < ?", (now - state.KEPT_SECONDS,))

    def note_refused(self, refused: "list[Offer]") -> None:
        """Else every edit of a cited file would put the same question to the judge."""
        now = time.time()
        if refused and self._comes_often:
            rows = [(self._conversation, one.key, self._turn, now) for one in refused]
            self._db.executemany("INSERT INTO refused VALUES (?, ?, ?, ?)", rows)
            self._db.execute("DELETE FROM refused WHERE at < ?", (now - state.KEPT_SECONDS,))

    @property
    def _comes_often(self) -> bool:
        return self._event.trigger in ("file", "command", "output")

    def _budget(self, offer: "Offer | None" = None) -> str | None:
        if offer and offer.cause in ("file", "path"):
            return "others"
        return _BUDGETS.get(self._event.trigger, "others")

    def _spent(self, budget: str | None) -> str:
        sql = "SELECT count(*) FROM cards WHERE conversation = ? AND turn = ? AND budget = ?"
        used = self._count(sql, self._conversation, self._turn, budget)
        return "turn-limit" if used >= self._settings.max_per_turn else ""

    def _is_pause_due(self, offer: "Offer") -> bool:
        # Without the conversation's id, the second run could not be told from the first.
        may_pause = self._settings.pause and self._event.is_identified and offer.cause == "command"
        if not (may_pause and offer.record and offer.record.pause):
            return False
        sql = "SELECT count(*) FROM paused WHERE conversation = ? AND record = ?"
        return not self._count(sql, self._conversation, offer.key)

    def _objection(self, offer: "Offer") -> str:
        if offer.pauses:
            return ""
        if spent := self._spent(self._budget(offer)):
            return spent
        if self._is_in_context(offer):
            return "already-given"
        sql = "SELECT count(*) FROM refused WHERE conversation = ? AND record = ? AND turn = ?"
        if self._comes_often and self._count(sql, self._conversation, offer.key, self._turn):
            return "already-judged"
        if offer.cause in ("core", "symptom", "command"):
            return ""
        # By trigger: a file that every subagent reads must not silence a question about it.
        sql = "SELECT count(*) FROM cards WHERE record = ? AND at > ? AND trigger = ?"
        since = time.time() - 60 * self._settings.cooldown_minutes
        fired = self._count(sql, offer.key, since, self._event.trigger)
        return "cooling-down" if fired >= self._settings.cooldown_after else ""

    def _is_in_context(self, offer: "Offer") -> bool:
        """Its own error shows that a card which came for another reason was not enough."""
        sql = """SELECT cause, lesson, logged_at FROM cards
            WHERE conversation = ? AND record = ? AND in_context AND turn > ? ORDER BY rowid"""
        far_behind = self._turn - max(self._settings.repeat_after, 1)
        given = self._db.execute(sql, (self._conversation, offer.key, float(far_behind))).fetchall()
        if not given or (offer.cause == "symptom" and all(row[0] != "symptom" for row in given)):
            return False
        _, lesson, logged_at = given[-1]
        if lesson != _lesson(offer):
            return False
        from compound.hook import cards

        label = cards.label(offer.match.entry.id)
        return not rewinds.took_back(self._event.transcript, logged_at, label)

    def _count(self, sql: str, *values: object) -> int:
        return int(self._db.execute(sql, values).fetchone()[0])


def _lesson(offer: "Offer") -> int:
    """A new pin, tag or line wrap does not change it."""
    words = advice.of(offer.record).split() if offer.record else []
    return crc32(" ".join(words).encode(errors="replace"))
