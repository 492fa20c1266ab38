"""Noticing that one command keeps failing in the same way, while nothing is changed."""

from __future__ import annotations

import re

from compound.base.light import TYPE_CHECKING
from compound.base.text import CARDS_CLOSING, CARDS_OPENING, checksum

if TYPE_CHECKING:
    from compound.hook.state import State
    from compound.hook.triggers import Event

_TIMES, _WITHIN = 3, 12
# Times, ports and ids differ from run to run. A short number may count the failures left.
_PASSING = r"\d\D*\d\D*\d|\d[.:]\d|\dm?s\b"
NOTICE = (
    f"{CARDS_OPENING}>This command has now failed in the same way {_TIMES} times, "
    f"with no file edited between.{CARDS_CLOSING}"
)


def is_due(state: State, event: Event) -> bool:
    """Notes the event. True once for each command and error."""
    if not (event.run or event.edits):
        return False
    recent = state.get("failures", [])
    if event.trigger != "failure" or event.edits:
        if recent:
            later = [] if event.edits else [*recent, None][-_WITHIN:]
            state.put("failures", later if any(later) else [])
        return False
    words = re.sub(r"(?<=\d) (?:m?s|sec\w*)\b", "s", event.text).split()
    lasting = (word for word in words if not re.search(_PASSING, word[:200]))
    failure = checksum(" ".join([*event.command.split(), "\0", *lasting]).encode(errors="replace"))
    recent = [*recent, failure][-_WITHIN:]
    state.put("failures", recent)
    if recent.count(failure) < _TIMES or state.get(f"circled {failure}", False):
        return False
    state.put(f"circled {failure}", True)
    return True
