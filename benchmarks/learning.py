"""Learn from the earlier half of a team's conversations, and replay the later half.

    learning.py LABELS FOLDER... [--show]

LABELS and the FOLDERs are as for extraction.py. The later half goes through the hook twice: with
only `hook.drafts`, and with each recurring candidate approved as it stands.

repeated  Labelled errors of the earlier half, counted once for each later conversation with them
met       Those that got a card about that error
cards     All cards that an error brought. `--show` prints each, to be judged
wrong     Cards about a labelled error, for output that does not hold it
helped    Conversations in which a card's check then passed, or did not
"""

import argparse
import json
import os
import re
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

from hook_conversations import Command
from hook_replay import Json

from compound import api
from compound.hook.decision import Decision
from compound.hosts import events
from compound.learn.logs import logs
from compound.learn.logs.events import Edit, LogEvent, Prompt
from compound.shell import commands
from compound.shell.outcomes import Run

SETTINGS = "[hook]\ndeadline_ms = 600000\ndrafts = true\n"
UNKNOWN = {"rootCause": "Not known.", "resolution": "Not known."}
UNCHECKED = {"verification": {"command": "true", "result": "Not checked."}}


class Conversation:
    """Without the commands that a resumed conversation repeats."""

    def __init__(self, log: logs.Log) -> None:
        self.file, self.host = log.path, log.header.host
        self.events: list[LogEvent] = list(log.events([], lambda _: None))
        self.began = min((one.time for one in self.events if isinstance(one, Run)), default="")

    def drop(self, seen: set[Run]) -> None:
        self.events = [one for one in self.events if not (isinstance(one, Run) and one in seen)]
        seen.update(one for one in self.events if isinstance(one, Run))

    def errors(self, patterns: list[str]) -> set[str]:
        runs = (one for one in self.events if isinstance(one, Run))
        return {pattern for run in runs for pattern in shown(run, patterns)}


def shown(run: Run, patterns: list[str]) -> set[str]:
    found = labels_in(run.output, patterns)
    only_quotes = found and all(step.only_quotes for step in commands.steps(run.command, ""))
    return set() if only_quotes and not run.exit_code else found


def labels_in(text: str, patterns: list[str]) -> set[str]:
    return {pattern for pattern in patterns if re.search(pattern, text, re.MULTILINE)}


def payload(event: LogEvent, host: str) -> Json | None:
    if isinstance(event, Run):
        return Command("", host, event).event
    if isinstance(event, Edit):
        call = {"tool_name": "Edit", "tool_input": {"file_path": event.path}}
        return {"hook_event_name": "PostToolUse", **call}
    if isinstance(event, Prompt):  # It begins a turn. Only cards for errors are measured.
        return {"hook_event_name": "UserPromptSubmit", "prompt": "ok"}
    return None


def learn(root: Path, earlier: list[Conversation], approve: bool) -> dict[str, str]:
    """The symptoms of each candidate or record, by its id."""
    subprocess.run(["git", "init", "-q", root], check=True)
    symptoms = {}
    for one in api.extract([one.file for one in earlier], workspace=root)["candidates"]:
        name, draft = one["id"], api.inbox_show(one["id"], workspace=root)
        if approve and one["kind"] == "solution" and one["conversations"] > 1:
            fields: Json = {key: (UNKNOWN | UNCHECKED)[key] for key in one["missing"]}
            name = api.inbox_approve(name, fields, workspace=root, allow_duplicate=True)["id"]
        symptoms[name] = "\n".join(draft.get("symptoms", []))
    return symptoms


def replay(
    root: Path, later: list[Conversation], symptoms: dict[str, str], patterns: list[str], show: bool
) -> tuple[Counter[str], list[set[str]]]:
    """The counts, and the labelled errors that met their card in each conversation."""
    counts: Counter[str] = Counter(cards=0, wrong=0, suggestions=0)
    met: list[set[str]] = []
    for conversation in later:
        met.append(set())
        for event in conversation.events:
            if not (sent := payload(event, conversation.host)):
                continue
            sent |= {"session_id": conversation.file.stem, "cwd": str(root)}
            text = Decision().make(events.read(sent), None).text
            if "has no lesson" in text:
                counts["suggestions"] += 1
                if show:
                    print(json.dumps([text]))
            if not isinstance(event, Run):
                continue
            for name in re.findall(r"(?m)^  id: (.+?) \| ", text):
                about = labels_in(symptoms[name], patterns)
                right = about & labels_in(event.output, patterns)
                met[-1] |= right
                counts.update(cards=1, wrong=int(bool(about and not right)))
                if show:
                    print(json.dumps([name, event.command, text, event.output]))
    for lesson in api.promote(workspace=root)["lessons"]:
        counts.update({"helped": lesson["helped"], "did not help": lesson["didNotHelp"]})
    return counts, met


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("labels", type=Path)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--show", action="store_true")
    given = parser.parse_args()
    labels = [json.loads(line) for line in given.labels.read_text("utf-8").splitlines()]
    for folder in given.folders:
        name = folder.name.replace("+", "/")
        patterns = [label["pattern"] for label in labels if label["repo"] == name]
        every = sorted(map(Conversation, logs.named([folder], [])), key=lambda c: c.began)
        every, seen = [one for one in every if one.began], set[Run]()
        for conversation in every:
            conversation.drop(seen)
        earlier, later = every[: len(every) // 2], every[len(every) // 2 :]
        known = {pattern for one in earlier for pattern in one.errors(patterns)}
        repeated = [one.errors(patterns) & known for one in later]
        for mode in ("drafts", "approved"):
            with tempfile.TemporaryDirectory() as scratch:
                os.environ["COMPOUND_HOME"], root = scratch, Path(scratch, "workspace")
                Path(scratch, "config.toml").write_text(SETTINGS, "utf-8")
                symptoms = learn(root, earlier, approve=mode == "approved")
                counts, met = replay(root, later, symptoms, patterns, given.show)
            figures = {
                "later": len(later),
                "repeated": sum(map(len, repeated)),
                "met": sum(len(one & other) for one, other in zip(repeated, met, strict=True)),
            }
            print(name, mode, json.dumps(figures | counts), flush=True)


if __name__ == "__main__":
    main()
