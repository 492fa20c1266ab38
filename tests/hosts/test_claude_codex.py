"""What `compound setup` installs, inside the real Claude Code and Codex, with a scripted model.

They are large and change weekly, so these run only when COMPOUND_TEST_HOSTS names the folder that
holds `claude` and `codex`. Telemetry, updates and web tools are off.
"""

import json
import os
import re
import shutil
import subprocess
from collections import deque
from contextlib import closing

import pytest
from dsh_driver import TIMEOUT, ScriptedModel, call, event, first_candidate, say
from guard_support import BAD, guarded
from host_drivers import opening_a_title
from support import ROOT, Project, posix_only

HOSTS = os.environ.get("COMPOUND_TEST_HOSTS")
pytestmark = [
    pytest.mark.slow,
    posix_only,
    pytest.mark.skipif(not HOSTS, reason="COMPOUND_TEST_HOSTS is not set"),
]

SYMPTOM = "ConnectionError: redis pool exhausted, no free connection after 5 s"
UNRELATED = "TypeError: logo.width is undefined"
CODEX_SETTINGS = """\
model = "{model}"
model_provider = "scripted"
approval_policy = "never"
check_for_update_on_startup = false
web_search = "disabled"
analytics.enabled = false
feedback.enabled = false

[features]
apps = false
plugins = false
remote_plugin = false
browser_use = false
computer_use = false
daemon_auto_start = false
daemon_updates = false

[model_providers.scripted]
name = "scripted"
base_url = "{url}/v1"
wire_api = "responses"
request_max_retries = 0
stream_max_retries = 0

[projects."{root}"]
trust_level = "trusted"
"""


class Host:
    def __init__(self, project, model, command, env):
        self.project, self.model, self._command = project, model, command
        self._env = env | {name: os.environ[name] for name in ("HOME", "COMPOUND_HOME")}
        self._env["PATH"] = os.pathsep.join([HOSTS, os.environ["PATH"]])

    def run(self, prompt, script, *flags):
        """One conversation. Returns each request to the model as JSON text."""
        model = self.model
        model.script, model.problems, model.requests = deque([*script, say("Done.")]), [], []
        options = {"cwd": self.project.root, "env": self._env, "timeout": TIMEOUT, "text": True}
        done = subprocess.run(
            [*self._command, *flags], input=prompt, capture_output=True, **options
        )
        assert (done.returncode, model.problems, list(model.script)) == (0, [], []), done
        return [json.dumps(request, ensure_ascii=False) for request in model.requests]

    def cards(self, prompt, script):
        return ["id: redis-pool |" in request for request in self.run(prompt, script)]


class Claude(Host):
    def __init__(self, project):
        model = ScriptedModel()
        off = ("DISABLE_TELEMETRY", "DISABLE_ERROR_REPORTING", "DISABLE_AUTOUPDATER")
        env = dict.fromkeys((*off, "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC"), "1")
        env |= {"ANTHROPIC_BASE_URL": model.url, "ANTHROPIC_API_KEY": "dummy"}
        command = ["claude", "--print", "--disallowedTools", "WebFetch,WebSearch"]
        command += ["--permission-mode", "dontAsk"]
        command += ["--allowedTools", "Agent,Bash,Read,Edit,Skill,mcp__compound"]
        super().__init__(project, model, command, env)

    def shell(self, command):
        return call("Bash", command=command)

    def read(self, path):
        return call("Read", file_path=str(self.project.root / path))

    def edit(self, path, old, new):
        return call("Edit", file_path=str(self.project.root / path), old_string=old, new_string=new)

    def load_skill(self, name, folder):
        return call("Skill", skill=name)

    def mcp(self, tool, **arguments):
        return call(f"mcp__compound__{tool}", **arguments)

    def delegate(self, task):
        return call("Agent", description="Look", prompt=task, run_in_background=False)


class Codex(Host):
    MODEL = "scripted"

    def __init__(self, project):
        model = ScriptedModel(self._stream)
        settings = CODEX_SETTINGS.format(model=self.MODEL, url=model.url, root=project.root)
        Project(os.environ["HOME"]).write(".codex/config.toml", settings)
        # A person approves hooks in /hooks, which `exec` does not have.
        super().__init__(project, model, ["codex", "exec", "--dangerously-bypass-hook-trust"], {})

    @staticmethod
    def _stream(reply):
        """The reply as OpenAI Responses events."""
        yield event("response.created", response={"id": "response"})
        for block in reply:
            if block["type"] == "text":
                content = [{"type": "output_text", "text": block["text"]}]
                item = {"type": "message", "role": "assistant", "content": content}
            elif block["name"] == "exec":
                item = {"type": "custom_tool_call", "call_id": block["id"], "name": "exec"}
                item |= block["input"]
            else:
                namespace, _, name = block["name"].rpartition(".")
                item = {"type": "function_call", "call_id": block["id"], "name": name}
                item |= {"namespace": namespace or None, "arguments": json.dumps(block["input"])}
            yield event("response.output_item.done", item=item)
        yield event("response.completed", response={"id": "response"})

    def shell(self, command):
        return call("exec_command", cmd=command, login=False, yield_time_ms=30_000)

    def read(self, path):
        return self.shell(f"cat {path}")

    def edit(self, path, old, new):
        patch = f"*** Begin Patch\n*** Update File: {path}\n@@\n-{old}\n+{new}\n*** End Patch"
        return self.shell(f"apply_patch <<'END'\n{patch}\nEND")

    def load_skill(self, name, folder):
        return self.read(folder / f".agents/skills/{name}/SKILL.md")

    def mcp(self, tool, **arguments):
        return call(f"mcp__compound.{tool}", **arguments)

    def delegate(self, task):
        return call("multi_agent_v1.spawn_agent", message=task)

    def wait(self, request):
        (agent,) = re.findall(r"agent_id\W+([\w-]{36})", json.dumps(request["input"]))
        return call("multi_agent_v1.wait_agent", targets=[agent], timeout_ms=60_000)


class CodeMode(Codex):
    """Nearly all of Codex's models call their tools from JavaScript."""

    MODEL = "gpt-6-sol"

    def shell(self, command):
        arguments = json.dumps(super().shell(command)[0]["input"])
        return call("exec", input=f"text(await tools.exec_command({arguments}))")


EVERY_WAY = pytest.mark.parametrize("host", [Claude, Codex, CodeMode], indirect=True)


@pytest.fixture(params=[Claude, Codex])
def host(request, project, home):
    Project(home).write("compound/config.toml", "[hook]\ndeadline_ms = 4500\n")
    started = request.param(project)
    started.name = "claude" if request.param is Claude else "codex"
    with closing(started.model):
        yield started


@pytest.mark.parametrize("flags", [[], ["--user"]])
def test_a_failure_a_prompt_and_a_cited_file_each_bring_the_card(project, host, flags):
    project.write("pool.py", "connection.release()\n")
    project.write("test.sh", f"echo '{SYMPTOM}' >&2; exit 1\n")
    project.write("other.sh", f"echo '{UNRELATED}' >&2; exit 1\n")
    project.capture(symptoms=[SYMPTOM], files=["pool.py"])
    project.ok("setup", host.name, *flags)
    script = [host.shell("sh other.sh"), host.shell("sh test.sh")]
    assert host.cards("Hello", script) == [False, False, True]
    assert host.cards(f"Why do I get {SYMPTOM}?", []) == [True]
    assert host.cards("Hello", [host.read("pool.py")]) == [False, True]
    project.ok("setup", host.name, *flags, "--remove")
    (request,) = host.run(SYMPTOM, [])
    assert not re.search("dsh-compound-|mcp__compound|compound-lessons", request)


@pytest.mark.parametrize("flags", [[], ["--user"]])
def test_the_skill_captures_and_the_mcp_server_recalls(project, host, home, flags):
    def run_the_skills_command(request):
        (shown,) = set(re.findall(r"```bash\\n(compound capture .*?)```", json.dumps(request)))
        return host.shell(json.loads(f'"{shown}"'))

    project.write("src/worker.py", "child.stdin.close()\n")
    project.ok("setup", host.name, *flags)
    load = host.load_skill("dsh-compound-capture", home if flags else project.root)
    here = {"workspace": str(project.root)}
    script = [
        load,
        run_the_skills_command,
        host.shell("sleep 2"),  # On a busy machine, Codex does not wait for the server.
        host.mcp("recall", query="进程不退出", **here),
        host.mcp("inspect", id="lost", **here),
    ]
    first, *_, before, found, refused = host.run("Save the lesson", script)
    assert "dsh-compound-capture" in first and "dsh-compound-recall" in first
    digest = project.inspect("worker-never-exits")["digest"]
    assert found.count(digest) > before.count(digest)
    assert "ENOENT: There is no record lost" in refused


def test_started_in_a_subfolder_it_gets_cards_and_the_users_own_lessons(project, host):
    project.capture("--personal", symptoms=[SYMPTOM])
    project.ok("setup", host.name)
    host.project = Project(project.write("pkg/a.py", "").parent)
    recall = host.mcp("recall", query=SYMPTOM, workspace=str(project.root))
    # On a busy machine, Codex's first request does not wait for the server.
    first, _, last = host.run(SYMPTOM, [host.shell("sleep 5"), recall])
    assert first.count("finally block") == 1 < last.count("finally block")
    checks = host.project.ok("doctor")["checks"]
    assert [one["status"] for one in checks if one["name"] == host.name] == ["ok"]


def test_the_tools_reach_the_model_though_the_sdk_never_loads(project, host, tmp_path):
    stuck = Project(tmp_path).write("stuck/mcp.py", "import time\ntime.sleep(30)\n").parent
    script = f'#!/bin/sh\nPYTHONPATH={stuck} exec {shutil.which("compound")} "$@"\n'
    Project(tmp_path).write("bin/compound", script).chmod(0o755)
    project.ok("setup", host.name)
    host._env["PATH"] = f"{tmp_path / 'bin'}:{host._env['PATH']}"
    assert "inbox_approve" in host.run("Hello", [host.shell("sleep 5")])[-1]


def test_editing_a_cited_file_brings_the_card(project, host):
    project.write("pool.py", "release()\n")
    project.ok("setup", host.name)

    def capture_then_edit(request):  # So that the reading before it cannot bring the card.
        project.capture(files=["pool.py"])
        return host.edit("pool.py", "release()", "pass")

    assert host.cards("Hello", [host.read("pool.py"), capture_then_edit]) == [False, False, True]
    assert project.read("pool.py") == "pass\n"


def test_a_setting_extracts_at_the_end_of_a_turn(project, host, home):
    project.write("mode", "wrong\n")
    project.write("test.sh", "grep -q right mode || { echo 'ValueError: bad mode'; exit 1; }\n")
    project.ok("setup", host.name)
    Project(home).write("compound/config.toml", "[hook]\nextract = true\n")
    check = host.shell("sh test.sh")
    host.run("Fix it", [check, host.read("mode"), host.edit("mode", "wrong", "right"), check])
    assert "ValueError: bad mode" in first_candidate(project)["title"]


@pytest.mark.slow
def test_a_repeated_mistake_and_an_undone_fix_are_told_at_the_edit(project, host):
    project.write("src/a.py", "connection.release()\n")
    project.capture(files=["src/a.py:1"])
    guarded(project)
    project.ok("setup", host.name)
    script = [host.read("src/a.py"), host.edit("src/a.py", "connection.release()", BAD)]
    *earlier, last = host.run("Hello", script)
    assert "src/a.py:1 repeats" in last and "src/a.py:1 no longer has the fix" in last
    assert "src/a.py:1 " not in earlier[-1]


def test_the_start_comes_once_to_the_agent_and_its_subagent_and_a_title_opens(project, host):
    def either(request):
        """The subagent and its parent may ask at the same time."""
        if "Look around" in json.dumps(request) and "Hello there" not in json.dumps(request):
            subagents.append(json.dumps(request))
            return say("Seen.")
        return host.wait(request)

    subagents = []
    project.write("docs/solutions/cents.md", "---\ntitle: Count cents\ncore: true\n---\nAlways.\n")
    project.capture()
    project.ok("setup", host.name)
    project.ok("setup", host.name, "--user")
    script = [opening_a_title(host.shell), host.delegate("Look around"), either]
    first, opened, *_ = host.run("Hello there", script + [either] * (host.name == "codex"))
    assert "finally block" not in first and "finally block" in opened
    for request in (first, *subagents):
        assert request.count("id: cents |") == request.count("Titles of the lessons") == 1
    assert len(subagents) == 1


@EVERY_WAY
def test_a_paused_command_does_not_run_until_it_is_repeated(project, host):
    def repeat(request):
        assert not (project.root / "ran").exists()
        return host.shell("touch ran")

    project.capture(commands=["touch ran"], pause=True)
    project.ok("setup", host.name)
    _, paused, _ = host.run("Hello", [host.shell("touch ran"), repeat])
    assert "id: redis-pool |" in paused and "run it again" in paused
    assert (project.root / "ran").exists()


@EVERY_WAY
def test_without_pause_the_card_comes_with_the_result(project, host):
    project.capture(commands=["touch ran"])
    project.ok("setup", host.name)
    script = [host.shell("touch other"), host.shell("touch ran")]
    assert host.cards("Hello", script) == [False, False, True]
    assert (project.root / "ran").exists()


@EVERY_WAY
def test_a_failure_is_known_by_its_exit_code_alone(project, host):
    project.write("test.sh", "echo 'Redis pool exhausted under load'; exit $1\n")
    project.capture()
    project.ok("setup", host.name)
    script = [host.shell("sh test.sh 0"), host.shell("sh test.sh 3")]
    assert host.cards("Hello", script) == [False, False, True]


@pytest.mark.parametrize("host", [Codex], indirect=True)
def test_an_early_error_in_a_command_that_outlasts_one_wait(project, host):
    def poll(request):
        (number,) = re.findall(r"session ID (\d+)", json.dumps(request["input"]))
        (project.root / "go").touch()
        return call("write_stdin", session_id=int(number), chars="", yield_time_ms=30_000)

    project.write(
        "slow.sh", f"echo '{SYMPTOM}'; until [ -e go ]; do sleep 0.1; done; echo bye; exit 1"
    )
    project.capture(symptoms=[SYMPTOM])
    project.ok("setup", "codex")
    start = call("exec_command", cmd="sh slow.sh", login=False, yield_time_ms=2000)
    assert host.cards("Hello", [start, poll]) == [False, False, True]


@pytest.mark.parametrize("host", [Claude], indirect=True)
def test_a_timeout_a_saved_output_and_a_changed_folder(project, host):
    project.write("hang.sh", "echo 'Redis pool exhausted under load'; sleep 4\n")
    project.write("long.sh", f"seq 1 20000; echo '{SYMPTOM}'\n")
    project.write("sub/pool.py", "release()\n")
    project.capture(symptoms=[SYMPTOM], files=["sub/pool.py"])
    project.ok("setup", "claude")
    # The command goes on in the background, and its end opens another turn.
    timed_out = [call("Bash", command="sh hang.sh", timeout=1000), say("Waiting.")]
    assert host.cards("Hello", timed_out)[:2] == [False, True]
    for command in ("sh long.sh", "cd sub && cat pool.py"):
        assert host.cards("Hello", [host.shell(command)]) == [False, True], command


@pytest.mark.parametrize("host", [Claude], indirect=True)
def test_a_failure_in_the_background(project, host):
    project.write("test.sh", f"sleep 1; echo '{SYMPTOM}'; exit 1\n")
    project.capture(symptoms=[SYMPTOM])
    project.ok("setup", "claude")
    script = [call("Bash", command="sh test.sh", run_in_background=True), host.shell("sleep 3")]
    assert host.cards("Hello", script)[-1]


@pytest.mark.parametrize("host", [Claude], indirect=True)
def test_a_card_comes_again_after_a_rewind_and_not_before(project, host, home):
    def cards(prompt, *flags):
        return host.run(prompt, [], "--resume", log.stem, *flags)[0].count("id: redis-pool |")

    project.capture(symptoms=[SYMPTOM])
    project.ok("setup", "claude")
    host.run("Hello", [])
    (log,) = home.glob(".claude/projects/*/*.jsonl")
    entries = map(json.loads, log.read_text().splitlines())
    *_, greeting = (entry["uuid"] for entry in entries if entry["type"] == "assistant")
    assert [cards(SYMPTOM), cards(SYMPTOM), cards(SYMPTOM)] == [1, 1, 1]
    assert cards("Start again", "--resume-session-at", greeting) == 0
    assert cards(SYMPTOM) == 1


def test_the_repository_installs_as_a_plugin(project, host, home, tmp_path):
    market = tmp_path / "market"
    for folder in (".claude-plugin", ".codex-plugin", "skills"):
        shutil.copytree(ROOT / folder, market / folder)
    project.write("test.sh", f"echo '{SYMPTOM}' >&2; exit 1\n")
    project.capture(symptoms=[SYMPTOM])
    if host.name == "codex":
        settings = Project(home).read(".codex/config.toml")
        Project(home).write(".codex/config.toml", settings.replace("\nplugins = false", ""))
    install = {"claude": "install", "codex": "add"}[host.name]
    for step in (["marketplace", "add", market], [install, "compound@compound"]):
        subprocess.run([host.name, "plugin", *step], env=host._env, check=True, timeout=TIMEOUT)
    before, after = host.run("Hello", [host.shell("sh test.sh")])
    assert "id: redis-pool |" not in before and "id: redis-pool |" in after
    assert "dsh-compound-recall" in before and "inbox_approve" in after
