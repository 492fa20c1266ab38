"""What followed a lesson's card: its check passed, or its error came back."""

import json
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

from compound.project.workspace import Workspace

Outcome = Literal["helped", "did-not-help"]
FOLDER, _FILE = "watched", "outcomes.ndjson"


class Counts(NamedTuple):
    """Conversations, by the lesson's id."""

    helped: Counter[str]
    did_not_help: Counter[str]


def note(workspace: Workspace, record_id: str, conversation: str, outcome: Outcome) -> None:
    """One write to the end of a file, so parallel hooks need no lock."""
    if folder := workspace.shared_folder(FOLDER):
        Path(folder).mkdir(parents=True, exist_ok=True)
        with Path(folder, _FILE).open("ab", buffering=0) as file:
            file.write(json.dumps([record_id, conversation, outcome]).encode() + b"\n")


def counts(workspace: Workspace) -> Counts:
    """A conversation counts once: as helped if the check passed in the end."""
    seen: dict[str, set[tuple[str, str]]] = {"helped": set(), "did-not-help": set()}
    folder = workspace.shared_folder(FOLDER)
    if folder and Path(folder, _FILE).is_file():
        for line in Path(folder, _FILE).read_bytes().splitlines():
            with suppress(ValueError, TypeError, KeyError):  # A crash may leave half a line.
                record_id, conversation, outcome = json.loads(line)
                seen[outcome].add((record_id, conversation))
    return Counts(
        Counter(record_id for record_id, _ in seen["helped"]),
        Counter(record_id for record_id, _ in seen["did-not-help"] - seen["helped"]),
    )
