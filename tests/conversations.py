"""Agents' logs written step by step, in the shapes of the recorded ones in `data/`."""

import itertools
import json
from pathlib import Path

import zstandard
from support import DATA

SAMPLES = DATA / "dsh" / "logs"
TRANSCRIPT = DATA / "claude" / "fixed.jsonl"
BROKEN, FIXED = "def add(a, b):\n    return a - b\n", "def add(a, b):\n    return a + b\n"
ERROR = "KeyError: 'tenant_id' is missing from the billing context"
CAUSE = json.dumps({"rootCause": "The operator was wrong."})


def sample(name, version=4):
    return SAMPLES / f"{name}.session.v{version}.jsonl.zstd"


def plain(path):
    with zstandard.open(path, "rb") as file:
        return file.read()


def frames(data):
    return b"".join(map(zstandard.compress, data.splitlines(keepends=True)))


class Conversation:
    """A DSH log in format 4."""

    def __init__(self, folder, name="one", start=1_700_000_000_000, **header):
        self.name, self._clock = name, itertools.count(start, 1000)
        about = {"id": name, "createdAt": start, "cwd": str(folder), "isSeeded": False}
        self.entries = [{"type": "session", "version": 4} | about | header]
        self.prompt("Please fix it.")

    def add(self, kind, **data):
        self.entries.append({"type": kind, "time": next(self._clock), "data": data})
        return self

    def prompt(self, text, kind="user"):
        return self.add("user/message", content=_text(text), source={"kind": kind})

    def say(self, text):
        return self.add("assistant/message", message={"content": _text(text)})

    def call(self, tool, output="", is_error=False, **arguments):
        source = {"callId": f"call_{len(self.entries)}"}
        self.add("tool/call", name=tool, arguments=json.dumps(arguments), **source)
        message = {"source": source, "content": _text(output), "isError": is_error}
        return self.add("tool/result", message=message)

    def run(self, command="pytest", output="3 passed in 0.1s"):
        return self.call("bash", output, command=command)

    def fail(self, command="pytest", output=ERROR):
        return self.run(command, f"{output}\n[exit code: 1]")

    def edit(self, path="calc.py", old="a - b", new="a + b", **options):
        return self.call("edit", file_path=path, old_string=old, new_string=new, **options)

    def recover(self, output=ERROR, **edit):
        return self.fail(output=output).edit(**edit).run()

    def save(self):
        """Where DSH would keep it."""
        path = Path.home() / ".dsh/sessions/--project--" / self.name / "session.v4.jsonl.zstd"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(frames("".join(json.dumps(e) + "\n" for e in self.entries).encode()))
        return path


def _text(text):
    return [{"type": "text", "text": text}]


def waiting(project):
    return project.ok("inbox", "list")["candidates"]


def learned(project, *logs):
    """Each waiting candidate in full, once these logs have been read."""
    project.ok("extract", *(log.save() if isinstance(log, Conversation) else log for log in logs))
    return [project.ok("inbox", "show", candidate["id"]) for candidate in waiting(project)]


def stored(project):
    """Everything that the inbox holds on disk."""
    return "".join(file.read_text() for file in (project.root / ".git/compound").rglob("*.json"))
