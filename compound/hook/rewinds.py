"""Whether the user has rewound a conversation past a card. Only the host's log shows it."""

import os
import re
from contextlib import suppress

from compound.base import limits, quick_json
from compound.base.text import CARDS_OPENING

_CLAUDE_PROMPT = rb'"type": ?"user"'
_CODEX_TURN = rb'"type": ?"(?:task_started|thread_rolled_back", ?"num_turns": ?(\d{1,9}))'


def position(log: str) -> int:
    """Where a card that is given now will be written, or after."""
    with suppress(OSError, ValueError):
        return os.path.getsize(log)
    return 0


def took_back(log: str, since: int, label: str) -> bool:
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
