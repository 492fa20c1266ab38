"""Words that the terminal, Markdown and the page share."""

from compound.base.text import counted
from compound.results import ReportResult, TodoReason

HEADINGS: dict[TodoReason, str] = {
    "stale": "Stale",
    "did-not-help": "Did not help",
    "no-lesson": "Errors that recur with no lesson",
    "broken": "Broken records",
    "duplicate": "Duplicates",
    "expired": "Expired",
    "no-cues": "No cues",
}
REFRESH = "Ask your agent to refresh the lessons, and it works through this list."


def use(result: ReportResult) -> str:
    used = result["use"]
    if not used["days"]:
        return "No card has been given yet."
    return (
        f"Since {min(used['days'])}: {counted(used['given'], 'card')} given, "
        f"{used['helped']} helped, {counted(len(used['neverGiven']), 'lesson')} never given."
    )
