"""Replay real conversations through the hook, each event in a conversation of its own.

    hook_conversations.py DATA OWNER/NAME=LOG_FOLDER ...

DATA holds `corpora/` and `recurring.jsonl`. Each label there has a `repo`, the `pattern` of an
error that came up in several of its conversations, and a `draft` written from the first time.

again          Later conversations with the error that get its card; the mean over the errors
wrong          Cards for another error, for every 100 failed commands
wrong_passing  The same for commands that exited 0, on a seeded sample of 100 from each repository
noise_prompt   Cards from three other projects' records, for every 100 prompts
noise_failure  The same, for every 100 failed commands
"""

import argparse
import json
import os
import random
import re
import shutil
import tempfile
from collections import defaultdict
from pathlib import Path
from statistics import mean
from typing import NamedTuple

from hook_replay import Json, use_settings

from compound import api
from compound.hook.decision import Decision
from compound.hosts import events
from compound.learn.logs import logs
from compound.learn.logs.events import Prompt
from compound.shell import commands
from compound.shell.outcomes import Run

UNRELATED = ("plug", "printing-press", "thala")
Tally = dict[str, list[float]]


class Command(NamedTuple):
    conversation: str
    host: str
    run: Run

    @property
    def event(self) -> Json:
        """As its host sends it. Codex's has no log, so its exit code is not known."""
        call = {"tool_name": "Bash", "tool_input": {"command": self.run.command}}
        if self.host == "codex":
            return call | {"hook_event_name": "PostToolUse", "tool_response": self.run.output}
        if self.run.exit_code:
            return call | {"hook_event_name": "PostToolUseFailure", "error": self.run.output}
        return call | {
            "hook_event_name": "PostToolUse",
            "tool_response": {"stdout": self.run.output},
        }

    def shows(self, label: Json) -> bool:
        return re.search(label["pattern"], self.run.output, re.MULTILINE) is not None


def cards(root: Path, event: Json) -> list[str]:
    """The ids that the hook gives. Thousands of events are too many to start a process for each."""
    payload = event | {"session_id": os.urandom(8).hex(), "cwd": str(root)}
    return re.findall(r"(?m)^  id: (.+?) \| ", Decision().make(events.read(payload), None).text)


def happened(folder: Path) -> tuple[list[Prompt], list[Command]]:
    """In time order. What a resumed conversation repeats counts once."""
    prompts: dict[Prompt, None] = {}
    ran: dict[Run, Command] = {}
    for log in logs.named([folder], []):
        for event in log.events([], lambda _: None):
            if isinstance(event, Prompt):
                prompts[event] = None
            elif isinstance(event, Run):
                ran.setdefault(event, Command(log.header.conversation, log.header.host, event))
    return list(prompts), sorted(ran.values(), key=lambda command: command.run.time)


def recurrence(root: Path, labels: list[Json], ran: list[Command], tally: Tally) -> None:
    root.mkdir(parents=True)
    by_id = {label["draft"]["id"]: label for label in labels}
    for label in labels:
        api.capture(label["draft"], workspace=root, allow_duplicate=True)
    for name, label in by_id.items():
        firsts: dict[str, Command] = {}
        for command in (command for command in ran if command.shows(label)):
            if not all(step.only_quotes for step in commands.steps(command.run.command, "")):
                firsts.setdefault(command.conversation, command)
        if later := list(firsts.values())[1:]:
            tally["again"].append(mean(name in cards(root, command.event) for command in later))
    passing = [command for command in ran if command.run.exit_code == 0]
    asked = {
        "wrong": [command for command in ran if command.run.exit_code],
        "wrong_passing": random.Random(1).sample(passing, min(100, len(passing))),
    }
    for figure, chosen in asked.items():
        for command in chosen:
            wrong = [name for name in cards(root, command.event) if not command.shows(by_id[name])]
            tally[figure].append(100 * len(wrong))


def noise(root: Path, prompts: list[Prompt], ran: list[Command], tally: Tally) -> None:
    for prompt in prompts:
        event = {"hook_event_name": "UserPromptSubmit", "prompt": prompt.text}
        tally["noise_prompt"].append(100 * len(cards(root, event)))
    for command in ran:
        if command.run.exit_code:
            tally["noise_failure"].append(100 * len(cards(root, command.event)))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("repositories", nargs="+")
    args = parser.parse_args()
    labels = list(map(json.loads, (args.data / "recurring.jsonl").read_bytes().splitlines()))

    tally: Tally = defaultdict(list)
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        use_settings(scratch)
        for corpus in UNRELATED:
            shutil.copytree(args.data / "corpora" / corpus, scratch / "others", dirs_exist_ok=True)
        for name, _, log_folder in (each.partition("=") for each in args.repositories):
            prompts, ran = happened(Path(log_folder))
            recurrence(scratch / name, [one for one in labels if one["repo"] == name], ran, tally)
            noise(scratch / "others", prompts, ran, tally)
    for figure, values in tally.items():
        print(f"{figure:<15}{mean(values):>6.2f} of {len(values)}")


if __name__ == "__main__":
    main()
