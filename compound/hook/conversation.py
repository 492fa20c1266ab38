"""Making up for hosts that do not name a subagent, send an event twice, or drop an answer."""

from compound.hook.state import State, file_name
from compound.hook.triggers import Answer, Event

_RECENT_EVENTS = 50


def as_subagents(state: State, event: Event) -> Event:
    """The event in its subagent's own conversation, if one is running.

    Subagents that run at once count as one. A prompt ends those that were interrupted.
    """
    with state.exclusive():
        name, running = state.get("subagent", ("", []))
        # A second setup sends each event again, so a task is counted once.
        others = [task for task in running if task != event.text]
        if event.name == "SubagentStart":
            name = file_name(event.stamp)
            running = [*others, event.text]
            event = event._replace(host=event.host._replace(hears_start=True))
        elif event.name == "SubagentStop" or event.trigger in ("prompt", "start", "stop"):
            running = others if event.name == "SubagentStop" else []
        state.put("subagent", (name, running))
    return event._replace(conversation=f"{event.conversation}/{name}") if running else event


def is_repeat(state: State, event: Event) -> bool:
    """Whether another setup's hook has this very event."""
    name = file_name("\n".join((event.name, event.stamp, event.command, event.text, *event.files)))
    with state.exclusive():
        recent = state.get("events", [])
        state.put("events", [*recent, name][-_RECENT_EVENTS:])
    return name in recent


def deferred(state: State, event: Event, answer: Answer) -> Answer:
    """For a host that drops what is said before a command: that comes with the next answer."""
    is_dropped = event.trigger == "command"
    if answer.pauses or event.trigger in ("stop", "none") or (is_dropped and not answer.text):
        return answer
    with state.exclusive():
        whole = joined(Answer(*state.get("deferred", ())), answer)
        state.put("deferred", list(whole) if is_dropped else [])
    return Answer() if is_dropped else whole


def joined(first: Answer, second: Answer) -> Answer:
    text, shown = f"{first.text}\n{second.text}", f"{first.shown}\n{second.shown}"
    return Answer(text.strip(), second.pauses, shown.strip())
