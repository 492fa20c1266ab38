"""Noticing that one command keeps failing in the same way, while nothing is changed."""

from __future__ import annotations

from compound.base.light import TYPE_CHECKING
from compound.base.text import CARDS_CLOSING, CARDS_OPENING, checksum

if TYPE_CHECKING:
    from compound.hook.state import State
    from compound.hook.triggers import Event

_TIMES, _WITHIN = 3, 12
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
    # Times, ports and ids differ from run to run, and have digits in them.
    lasting = (word for word in event.text.split() if not any(map(str.isdigit, word)))
    failure = checksum(" ".join([*event.command.split(), "\0", *lasting]).encode(errors="replace"))
    recent = [*recent, failure][-_WITHIN:]
    state.put("failures", recent)
    if recent.count(failure) < _TIMES or state.get(f"circled {failure}", False):
        return False
    state.put(f"circled {failure}", True)
    return True
