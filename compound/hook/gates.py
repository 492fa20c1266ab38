"""How often the hook may speak, and which cards a conversation still has."""

from __future__ import annotations

import os
import re
import time
from contextlib import suppress

from compound.base import limits, quick_json
from compound.base.light import TYPE_CHECKING
from compound.base.text import CARDS_OPENING, checksum
from compound.hook import cards
from compound.project import use

if TYPE_CHECKING:
    from compound.hook.lookup import Offer
    from compound.hook.state import State
    from compound.hook.triggers import Event
    from compound.project.config import HookSettings

# Each has `max_per_turn` to itself. `core` records are counted against none.
_BUDGETS = {"failure": "errors", "output": "errors", "command": "commands", "start": None}


class Gates:
    def __init__(self, state: State, settings: HookSettings, event: Event) -> None:
        self._state, self._settings, self._event = state, settings, event
        # A trial run is gated like a real one, but uses up nothing of the real one's.
        self._prefix = "observed " if settings.observe_only else ""
        self._conversation, self._turn = self._prefix + ascii(state.conversation), state.turn
        # A card from before this turn may have left the agent's attention.
        self._far_behind = float(self._turn - max(settings.repeat_after, 1))

    def forget(self) -> None:
        self._state.sql(
            "UPDATE cards SET in_context = 0 WHERE conversation = ?", self._conversation
        )
        self._state.put(f"{self._prefix}titles", [])
        self.start = "owed"

    @property
    def start(self) -> str:
        """Whether the `core` records and the catalogue are "owed", or were "given"."""
        return str(self._state.get(f"{self._prefix}start", ""))

    @start.setter
    def start(self, value: str) -> None:
        self._state.put(f"{self._prefix}start", value)

    def note_titles(self, titles: list[str]) -> None:
        known = self._state.get(f"{self._prefix}titles", [])
        self._state.put(f"{self._prefix}titles", known + list(map(_short, titles)))

    def unseen(self, offers: list[Offer]) -> list[Offer]:
        """Those that may be leads: the conversation has had neither their title nor their card."""
        if self._spent("leads") or not self._state.is_kept:
            return []
        known = set(self._state.get(f"{self._prefix}titles", []))
        return [
            one for one in offers if _short(one.title) not in known and not self._given(one.key)
        ]

    def note_leads(self, leads: list[Offer]) -> None:
        self.note_titles([offer.title for offer in leads])
        self._add("", "leads", "leads", 0, 0)

    def closed(self) -> str:
        """The reason why no card at all may be given now, if there is one."""
        trigger = self._event.trigger
        if trigger not in ("start", "prompt", "failure") and not self._state.is_kept:
            return "no-state"  # The others come so often that repeats would flood the conversation.
        if 0 in (self._settings.max_cards, self._settings.max_bytes, self._settings.max_per_turn):
            return "turned-off"
        # A command may have a pause due, and output may come with a file.
        return "" if trigger in ("command", "output") else self._spent(self._budget())

    def admit(self, offers: list[Offer]) -> list[Offer]:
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

    def note(self, given: list[Offer]) -> None:
        logged_at = _log_position(self._event.transcript)
        for offer in given:
            budget = self._budget(offer) if offer is given[0] else None
            self._add(offer.key, offer.cause, budget, offer.card["wording"], logged_at)
            if not (offer.is_foreign or self._settings.observe_only):
                use.count_card(offer.workspace, offer.match.entry.id)

    def admit_draft(self, candidate_id: str) -> str:
        """The reason to hold it back. If there is none, it is noted as given."""
        if closed := self.closed():
            return closed
        if self._given(candidate_id):
            return "already-given"
        self._add(candidate_id, "draft", self._budget(), 0, 0)
        return ""

    def note_pause(self, offers: list[Offer]) -> None:
        """For every record that asked for it, shown or not, so that the next run goes through."""
        for offer in offers:
            if offer.pauses:
                self._state.put(f"{self._prefix}paused {offer.key}", True)

    def note_refused(self, refused: list[Offer]) -> None:
        """Else every edit of a cited file would put the same question to the judge."""
        for offer in refused if self._comes_often else ():
            self._state.put(f"{self._prefix}refused {offer.key}", self._turn)

    @property
    def _comes_often(self) -> bool:
        return self._event.trigger in ("file", "command", "output")

    def _add(self, key: str, cause: str, budget: str | None, wording: int, logged_at: int) -> None:
        place = (self._conversation, self._prefix + key, self._turn, time.time())
        row = (*place, self._event.trigger, cause, budget, wording, logged_at)
        self._state.sql("INSERT INTO cards VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, 1)", *row)

    def _given(self, key: str) -> list[tuple[str, int, int]]:
        sql = """SELECT cause, lesson, logged_at FROM cards
            WHERE conversation = ? AND record = ? AND in_context AND turn > ? ORDER BY rowid"""
        return self._state.sql(sql, self._conversation, self._prefix + key, self._far_behind)

    def _budget(self, offer: Offer | None = None) -> str | None:
        if offer and offer.cause in ("file", "path"):
            return "others"
        return _BUDGETS.get(self._event.trigger, "others")

    def _spent(self, budget: str | None) -> str:
        sql = "SELECT count(*) FROM cards WHERE conversation = ? AND turn = ? AND budget = ?"
        ((used,),) = self._state.sql(sql, self._conversation, self._turn, budget)
        return "turn-limit" if used >= self._settings.max_per_turn else ""

    def _is_pause_due(self, offer: Offer) -> bool:
        # Without the conversation's id, the second run could not be told from the first.
        may_pause = self._settings.pause and self._event.is_identified and offer.cause == "command"
        if not (may_pause and offer.card.get("pauses")):
            return False
        return not self._state.get(f"{self._prefix}paused {offer.key}", False)

    def _objection(self, offer: Offer) -> str:
        if offer.pauses:
            return ""
        if spent := self._spent(self._budget(offer)):
            return spent
        if self._is_in_context(offer):
            return "already-given"
        refusal = f"{self._prefix}refused {offer.key}"
        if self._comes_often and self._state.get(refusal, None) == self._turn:
            return "already-judged"
        if offer.cause in ("core", "symptom", "command"):
            return ""
        # By trigger: a file that every subagent reads must not silence a question about it.
        sql = "SELECT count(*) FROM cards WHERE record = ? AND at > ? AND trigger = ?"
        since = time.time() - 60 * self._settings.cooldown_minutes
        ((fired,),) = self._state.sql(sql, self._prefix + offer.key, since, self._event.trigger)
        return "cooling-down" if fired >= self._settings.cooldown_after else ""

    def _is_in_context(self, offer: Offer) -> bool:
        """Its own error shows that a card which came for another reason was not enough."""
        given = self._given(offer.key)
        if not given or (offer.cause == "symptom" and all(row[0] != "symptom" for row in given)):
            return False
        _, wording, logged_at = given[-1]
        if wording != offer.card.get("wording"):
            return False
        return not _was_rewound(self._event.transcript, logged_at, cards.label(offer))


def _short(title: str) -> int:
    return checksum(title.encode()) % 1_000_000_000


_CLAUDE_PROMPT = rb'"type": ?"user"'
_CODEX_TURN = rb'"type": ?"(?:task_started|thread_rolled_back", ?"num_turns": ?(\d{1,9}))'


def _log_position(log: str) -> int:
    """Where a card that is given now will be written, or after."""
    with suppress(OSError, ValueError):
        return os.path.getsize(log)
    return 0


def _was_rewound(log: str, since: int, label: str) -> bool:
    """`label` is text that only this record's card holds."""
    if not os.path.isfile(log):
        return False
    with suppress(OSError, ValueError, RecursionError), open(log, "rb") as file:
        file.seek(since)
        written = file.read(limits.HOOK_REWIND_BYTES)
        marks = {
            quick_json.dumps(label, ensure_ascii=escape)[1:-1].encode() for escape in (True, False)
        }
        lines = written.split(b"\n")[:-1]
        for at, line in enumerate(lines):
            if CARDS_OPENING.encode() in line and any(mark in line for mark in marks):
                return _branches_off(lines[at:]) or _is_rolled_back(lines[at:])
    return False


def _branches_off(lines: list[bytes]) -> bool:
    """Claude Code: a later prompt follows an entry from before the card."""
    since_card: set[bytes] = set()
    for line in lines:
        if since_card and b'"tool_use_id"' not in line and re.search(_CLAUDE_PROMPT, line):
            entry = quick_json.loads(line)
            is_typed = entry.get("type") == "user" and not entry.get("isMeta")
            is_own = "parentUuid" in entry and not entry.get("isSidechain")
            if is_typed and is_own and str(entry["parentUuid"]).encode() not in since_card:
                return True
        since_card.update(re.findall(rb'"uuid": ?"([^"]+)"', line))
    return False


def _is_rolled_back(lines: list[bytes]) -> bool:
    """Codex: more turns were dropped than have begun since the card's."""
    later_turns = 0
    for dropped in re.findall(_CODEX_TURN, b"\n".join(lines)):
        later_turns += -int(dropped) if dropped else 1
        if later_turns < 0:
            return True
    return False
