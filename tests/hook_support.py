"""Events as each host sends them, and a conversation to send them in."""

import json
import os
import re
import subprocess
import time
from pathlib import Path

from support import COMPOUND, OWN

from compound.project import config

SYMPTOM = "KeyError: 'tenant_id'"
LESSON = "Copy the tenant into the job payload."
TOPICS = {
    "redis": "redis pool exhausted, no free connection",
    "kafka": "kafka consumer rebalance storm, partition revoked",
    "nginx": "nginx upstream sent oversized header buffer",
    "gradle": "gradle daemon vanished, metaspace overflow",
    "sqlite": "sqlite journal hot, checkpoint starved",
}


# Unless a test is about them, no deadline is missed and no catalogue comes with the cards.
USUAL = {"deadline_ms": 60000, "catalogue_bytes": 0}


def configure(chat="", projects="", **settings):
    """The user's settings."""
    lines = [f"{key} = {json.dumps(value)}" for key, value in (USUAL | settings).items()]
    Path(config.user_folder()).mkdir(exist_ok=True)
    text = "\n".join(["[hook]", *lines, "[chat]", chat, "[projects]", projects, ""])
    Path(config.user_file()).write_text(text, "utf-8")


def tenant_lesson(project, **changes):
    project.write("src/jobs.py", "payload = {'tenant_id': tenant}\n")
    fields = {
        "id": "tenant",
        "title": "Background jobs lose their tenant",
        "tags": ["jobs"],
        "symptoms": [SYMPTOM],
        "problem": "A queued job crashes as it starts.",
        "rootCause": "The request's context does not reach the worker.",
        "resolution": LESSON,
        "whenToUse": "When a job reads the request's context.",
        "files": ["src/jobs.py"],
    }
    return project.capture(**fields | changes)


def write_record(project, name, title, body="Do the other thing.", **front):
    lines = "".join(f"{key}: {json.dumps(value)}\n" for key, value in front.items())
    text = f"---\nschema: 2\ntitle: {json.dumps(title)}\n{lines}---\n\n## Resolution\n\n{body}\n"
    return project.write(f"{OWN}/{name}.md", text)


def topic_lessons(project, **front):
    for name, symptom in TOPICS.items():
        write_record(project, name, symptom, symptoms=[symptom], **front)


def prompt(text):
    return {"hook_event_name": "UserPromptSubmit", "prompt": text}


def start(source="startup"):
    return {"hook_event_name": "SessionStart", "source": source}


def tool(name, given, response=""):
    call = {"tool_name": name, "tool_input": given, "tool_response": response}
    return {"hook_event_name": "PostToolUse", "tool_use_id": "call_1", **call}


def before(command):
    return {
        "hook_event_name": "PreToolUse",
        "tool_name": "Bash",
        "tool_input": {"command": command},
    }


def read(path):
    return tool("Read", {"file_path": str(path)}, {"type": "text"})


def failure(output, command="make"):
    """Claude Code's."""
    call = {"tool_name": "Bash", "tool_input": {"command": command}, "is_interrupt": False}
    return {"hook_event_name": "PostToolUseFailure", "error": f"Exit code 1\n{output}", **call}


def claude(command, stdout):
    response = {"stdout": stdout, "stderr": "", "interrupted": False, "isImage": False}
    return tool("Bash", {"command": command}, response)


def codex(command, output):
    return tool("Bash", {"command": command}, output) | {"turn_id": "1", "transcript_path": None}


def dsh(command, output, name="bash"):
    return tool(name, {"command": command, "description": "Run"}, output) | {"host": "dsh"}


def context(out):
    return json.loads(out)["hookSpecificOutput"]["additionalContext"] if out else ""


def ids(text):
    return re.findall(r"(?m)^  id: (.+?) \| ", text)


def wait_until(condition):
    for _ in range(1200):
        if condition():
            return
        time.sleep(0.1)
    raise AssertionError("It never happened.")


class Conversation:
    def __init__(self, project):
        self.project, self.id = project, os.urandom(8).hex()

    def payload(self, event):
        return json.dumps({"session_id": self.id, "cwd": str(self.project.root)} | event).encode()

    def reply(self, event):
        """The whole reply, from a hook run in this process."""
        result = self.project.run("hook", stdin=self.payload(event))
        assert (result.status, result.err) == (0, "")
        if not result.out:
            return {}
        self.told_the_user = json.loads(result.out).get("systemMessage", "")
        reply = json.loads(result.out)["hookSpecificOutput"]
        assert reply.pop("hookEventName") == event["hook_event_name"]
        return reply

    def send(self, event):
        """The injected text."""
        reply = self.reply(event)
        assert reply.keys() <= {"additionalContext"}
        return reply.get("additionalContext", "")

    def cards(self, event):
        return ids(self.send(event))

    def spawn(self, *flags, launcher=COMPOUND, **environment):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        command = [*launcher, "hook", *map(str, flags)]
        return subprocess.Popen(
            command, cwd=self.project.root, env=os.environ | environment, **pipes
        )

    def process(self, event, *flags, **options):
        """The injected text, from a hook run as a host runs it. Bytes are sent as they are."""
        given = event if isinstance(event, bytes) else self.payload(event)
        process = self.spawn(*flags, **options)
        out, err = process.communicate(given, timeout=120)
        assert (process.returncode, err) == (0, b"")
        return context(out)

    def together(self, events):
        """The cards of each of several hooks that run at once."""
        processes = [self.spawn() for _ in events]
        for process, event in zip(processes, events, strict=True):
            process.stdin.write(self.payload(event))
            process.stdin.flush()
        return [ids(context(process.communicate(timeout=120)[0])) for process in processes]

    @property
    def last(self):
        return self.project.ok("log", "--limit", 1)["decisions"][-1]

    def why_silent(self, event):
        assert self.send(event) == ""
        return self.last["reason"]
