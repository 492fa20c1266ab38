"""What one run of the hook leaves for the next, in files beside a conversation's count of turns."""

import os
from contextlib import suppress
from pathlib import Path

from compound.hook import state
from compound.hook.triggers import Answer, Event

_RECENT_BYTES = 4096


def is_repeat(place: Path, event: Event) -> bool:
    """Whether another setup's hook has this very event. Of two appends, one comes first."""
    parts = (event.name, event.stamp, event.command, event.text, *event.files)
    line = state.file_name("\n".join(parts)).encode() + b"\n"
    with suppress(OSError), _file(place, event, "seen").open("ab+", buffering=0) as seen:
        seen.write(line)
        end = seen.tell()
        start = seen.seek(max(end - _RECENT_BYTES, 0))
        return seen.read(end - start).count(line) > 1
    return False


def deferred(place: Path, event: Event, answer: Answer) -> Answer:
    """For a host that drops what is said before a command: that comes with the next answer."""
    if answer.pauses or event.trigger in ("stop", "none"):
        return answer
    with suppress(OSError):
        held = _file(place, event, "held")
        if event.trigger == "command":
            if answer.text:
                with held.open("ab") as file:
                    file.write(answer.text.encode(errors="replace") + b"\n\n")
            return Answer()
        taken = held.rename(held.with_suffix(f".{os.getpid()}"))  # So that only one hook has it.
        text = taken.read_bytes().decode(errors="replace")
        taken.unlink()
        return Answer((text + answer.text).strip())
    return answer


def _file(place: Path, event: Event, kind: str) -> Path:
    (place / "turns").mkdir(exist_ok=True)
    return place / "turns" / f"{state.file_name(event.conversation)}.{kind}"
