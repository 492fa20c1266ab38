"""Drive the real Gemini CLI, OpenCode and Copilot CLI against a scripted model on loopback.

Each has the test's throwaway home folder, and its telemetry, updates and web tools are off.
"""

import json
import os
import re
import subprocess
from collections import deque

from dsh_driver import TIMEOUT, ScriptedModel, call, say
from support import Project

HOSTS = os.environ.get("COMPOUND_TEST_HOSTS")


def tree(*folders):
    """Every path under them, with a file's bytes."""
    paths = (path for folder in folders for path in folder.rglob("*") if ".git" not in path.parts)
    return {path: path.is_file() and path.read_bytes() for path in paths}


def opening_a_title(shell):
    """A script's step that opens the first title in the catalogue, as the catalogue says to."""

    def step(request):
        shown = json.dumps(request, ensure_ascii=False)
        how, title = re.search(r"To read one: (.*?)'TITLE'.*?\\n- (.*?)\\n", shown).groups()
        return shell(f"{how}'{title}'")

    return step


def _data(**fields):
    return f"data: {json.dumps(fields)}\n\n"


def _chat_completion(reply):
    """The reply as OpenAI's chunks."""
    delta = {"role": "assistant", "content": "".join(block.get("text", "") for block in reply)}
    for index, block in enumerate(block for block in reply if "input" in block):
        function = {"name": block["name"], "arguments": json.dumps(block["input"])}
        made = {"index": index, "id": block["id"], "type": "function", "function": function}
        delta.setdefault("tool_calls", []).append(made)
    about = {"id": "reply", "object": "chat.completion.chunk", "created": 1, "model": "scripted"}
    yield _data(**about, choices=[{"index": 0, "delta": delta}])
    reason = "tool_calls" if "tool_calls" in delta else "stop"
    usage = {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}
    yield _data(**about, choices=[{"index": 0, "delta": {}, "finish_reason": reason}], usage=usage)
    yield "data: [DONE]\n\n"


def _gemini_content(reply):
    parts = [
        {"functionCall": {"name": block["name"], "args": block["input"]}}
        if "input" in block
        else {"text": block["text"]}
        for block in reply
    ]
    yield _data(candidates=[{"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}])


class Host:
    """`cache` is a folder that outlasts the test, for what a host unpacks on its first run."""

    def __init__(self, project, cache):
        self.project, self.home = project, Project(os.environ["HOME"])
        self.model = ScriptedModel(self.stream)
        self.env = {name: os.environ[name] for name in ("HOME", "COMPOUND_HOME")}
        self.env["PATH"] = os.pathsep.join([HOSTS, os.environ["PATH"]])
        self.env["XDG_CACHE_HOME"] = str(cache)
        self.configure()

    def run(self, prompt, script, *flags):
        """One conversation. Returns each request to the model as JSON text."""
        model = self.model
        model.script, model.problems, model.requests = deque([*script, say("Done.")]), [], []
        options = {"cwd": self.project.root, "env": self.env, "timeout": TIMEOUT, "text": True}
        self.done = subprocess.run(
            [*self.command, prompt, *flags], input="", capture_output=True, **options
        )
        assert (self.done.returncode, model.problems, list(model.script)) == (0, [], []), self.done
        return [json.dumps(request, ensure_ascii=False) for request in model.requests]

    def path(self, name):
        return str(self.project.root / name)


class Gemini(Host):
    name, stream = "gemini", staticmethod(_gemini_content)
    command = ("gemini", "--model", "gemini-2.5-pro", "--approval-mode", "yolo", "--prompt")

    def configure(self):
        settings = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
            "privacy": {"usageStatisticsEnabled": False},
            "telemetry": {"enabled": False},
            "tools": {"exclude": ["web_fetch", "google_web_search"], "useRipgrep": False},
        }
        self.home.write(".gemini/settings.json", json.dumps(settings))
        self.env |= {"GOOGLE_GEMINI_BASE_URL": self.model.url, "GEMINI_API_KEY": "dummy"}
        self.env |= {"GEMINI_CLI_TRUST_WORKSPACE": "true", "GEMINI_CLI_NO_RELAUNCH": "true"}

    def shell(self, command):
        return call("run_shell_command", command=command)

    def read(self, path):
        return call("read_file", file_path=path)

    def edit(self, path, old, new):
        return call("replace", file_path=path, old_string=old, new_string=new, instruction="Edit")

    def mcp(self, tool, **arguments):
        return call(f"mcp_compound_{tool}", **arguments)

    def delegate(self, *steps):
        start = call("invoke_agent", agent_name="generalist", prompt="Look around")
        return [start, *steps, call("complete_task", result={"response": "Seen."})]


class OpenCode(Host):
    name, stream = "opencode", staticmethod(_chat_completion)
    command = ("opencode", "run", "--title", "Test")

    def configure(self):
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": f"{self.model.url}/v1", "apiKey": "dummy"},
            "models": {"scripted": {}},
        }
        settings = {
            "provider": {"scripted": provider},
            "enabled_providers": ["scripted"],
            "model": "scripted/scripted",
            "share": "disabled",
            "snapshot": False,
            "permission": {"webfetch": "deny", "websearch": "deny", "codesearch": "deny"},
        }
        off = ("AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD")
        self.env |= {f"OPENCODE_DISABLE_{what}": "1" for what in off}
        # It would install its plugins' types from npm, in each of its folders.
        self.env |= {"OPENCODE_CONFIG_CONTENT": json.dumps(settings), "npm_config_offline": "true"}

    def shell(self, command):
        return call("bash", command=command, description="Run a command")

    def read(self, path):
        return call("read", filePath=self.path(path))

    def edit(self, path, old, new):
        return call("edit", filePath=self.path(path), oldString=old, newString=new)

    def mcp(self, tool, **arguments):
        return call(f"compound_{tool}", **arguments)

    def delegate(self, *steps):
        start = call("task", description="Look", prompt="Look around", subagent_type="general")
        return [start, *steps, say("Seen.")]


class Copilot(Host):
    name, stream = "copilot", staticmethod(_chat_completion)
    command = ("copilot", "--no-auto-update", "--disable-client-telemetry", "--prompt")

    def configure(self):
        # Offline means no telemetry, updates or web tools. Allowing all trusts the folder too.
        self.env |= {"COPILOT_OFFLINE": "true", "COPILOT_ALLOW_ALL": "true"}
        self.env["COPILOT_PROVIDER_BASE_URL"] = f"{self.model.url}/v1"
        self.env["COPILOT_MODEL"] = "scripted"

    def shell(self, command):
        return call("bash", command=command, description="Run a command")

    def read(self, path):
        return call("view", path=self.path(path))

    def edit(self, path, old, new):
        return call("edit", path=self.path(path), old_str=old, new_str=new)

    def mcp(self, tool, **arguments):
        return call(f"compound-{tool}", **arguments)

    def delegate(self, *steps):
        task = {"description": "Look", "prompt": "Look around", "name": "looker", "mode": "sync"}
        return [call("task", agent_type="general-purpose", **task), *steps, say("Seen.")]


class OpenCode2(OpenCode):
    """Its command is `opencode` too, so a variable names the program."""

    command = (os.environ.get("COMPOUND_TEST_OPENCODE2"), "run", "--standalone", "--title", "Test")

    def configure(self):
        super().configure()
        self.env["OPENCODE_DISABLE_FREE_MODELS"] = "1"

    def shell(self, command):
        return call("shell", command=command)

    def read(self, path):
        return call("read", path=self.path(path))

    def edit(self, path, old, new):
        return call("edit", path=self.path(path), oldString=old, newString=new)

    def mcp(self, tool, **arguments):
        return call("execute", code=f"return await tools.compound.{tool}({json.dumps(arguments)})")

    def delegate(self, *steps):
        start = call("subagent", description="Look", prompt="Look around", agent="general")
        return [start, *steps, say("Seen.")]
