"""`compound mcp`, from the SDK's own client and from real DSH."""

import importlib.metadata
import json
import os
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from types import SimpleNamespace

import pytest
import yaml
from anyio.from_thread import start_blocking_portal
from dsh_driver import call, say, text_of
from mcp import Client, StdioServerParameters
from support import COMPOUND, DATA, OWN, ROOT, Project, lesson, posix_only

from compound.hosts import mcp_server, mcp_tools
from compound.records import draft

READS = {"recall", "inspect", "list", "check", "report", "inbox_list", "inbox_show"}
WRITES = {"update", "capture", "retire", "inbox_approve", "inbox_decide", "inbox_reject"}
WRITES |= {"extract", "import", "export"}


class Session:
    """The client checks each result against the tool's output schema."""

    def __init__(self, portal, client, defaults):
        self._portal, self._client, self._defaults = portal, client, defaults

    def tools(self):
        return {tool.name: tool for tool in self._portal.call(self._client.list_tools).tools}

    def call(self, tool, /, **arguments):
        return self._portal.call(self._client.call_tool, tool, self._defaults | arguments)

    def ok(self, tool, /, **arguments):
        result = self.call(tool, **arguments)
        assert not result.is_error, result
        # Some hosts show the model one, and some the other.
        assert json.loads(result.content[0].text) == result.structured_content
        return result.structured_content

    def error(self, tool, /, **arguments):
        result = self.call(tool, **arguments)
        assert result.is_error, result
        return result.content[0].text


def connected(*flags, mode="auto", **defaults):
    program, *arguments = *COMPOUND, "mcp", *map(str, flags)
    started = StdioServerParameters(
        command=program, args=arguments, env=dict(os.environ), cwd=os.environ["HOME"]
    )
    return session_with(started, mode, defaults)


@contextmanager
def session_with(started, mode, defaults):
    with (
        start_blocking_portal() as portal,
        portal.wrap_async_context_manager(
            Client(started, mode=mode, read_timeout_seconds=120)
        ) as client,
    ):
        yield Session(portal, client, defaults)


@pytest.fixture
def server(project):
    with session_with(
        mcp_server.sdk_server(None), "legacy", {"workspace": str(project.root)}
    ) as session:
        yield session


def test_the_tools_are_typed_and_say_whether_they_write(server):
    tools = server.tools()
    assert tools.keys() == READS | WRITES
    manual = Project(ROOT).read("docs/agents.md")
    for name, tool in tools.items():
        (row,) = re.findall(rf"(?m)^\| `{name}` \| (.*)", manual)
        assert {"workspace", *re.findall(r"`(\w+)`", row)} == tool.input_schema["properties"].keys()
        assert "workspace" in tool.input_schema["required"] and tool.output_schema["properties"]
        assert tool.annotations.read_only_hint == (name in READS)
        assert 0 < len(tool.description) < 2000
    assert len(mcp_server.INSTRUCTIONS) <= 512
    assert mcp_tools.DRAFT_FIELDS.keys() == set(draft.FIELDS) - {"source"}


def test_capture_recall_inspect_check_and_retire(project, server):
    project.write("pool.py", "def close(connection):\n    pass\n")
    project.commit()
    project.write("pool.py", "def close(connection):\n    connection.release()\n")
    fields = lesson(files=["pool.py"], aliases=["连接池耗尽"], colour="red")
    assert "`colour`" in server.ok("capture", draft=fields, dry_run=True)["warnings"][0]
    assert server.ok("list")["records"] == []
    saved = server.ok("capture", draft=fields)
    project.commit("Release the connection")
    assert server.ok("recall", query="连接池耗尽") == project.ok("recall", "连接池耗尽")
    assert server.ok("recall", files=["pool.py"])["results"][0]["digest"] == saved["digest"]
    assert server.ok("recall", query="make the logo bigger")["results"] == []

    project.write("pool.py", "def close(connection):\n    pass\n")
    record = server.ok("inspect", id="redis-pool", history=True)
    assert record == project.ok("inspect", "redis-pool", "--history")
    assert (record["freshness"], len(record["history"])) == ("stale", 1)
    assert [finding["code"] for finding in server.ok("check")["findings"]] == ["STALE"]

    assert server.ok("retire", id="redis-pool")["retired"]
    assert server.ok("recall", query="连接池耗尽")["results"] == []
    server.ok("retire", id="redis-pool", undo=True)
    assert server.ok("list", tags=["redis"])["records"][0]["inForce"]


def test_the_inbox(project, server):
    project.ok("extract", *(DATA / "dsh" / "logs").glob("*.v4.*"))
    ids = {one["kind"]: one["id"] for one in server.ok("inbox_list")["candidates"]}
    assert server.ok("inbox_show", id=ids["solution"])["missing"] == ["rootCause"]
    assert "rootCause" in server.error("inbox_approve", id=ids["solution"])
    saved = server.ok("inbox_approve", id=ids["solution"], draft={"rootCause": "The wrong sign."})
    assert project.inspect(saved["id"])["metadata"]["rootCause"] == "The wrong sign."
    server.ok("inbox_decide", decisions=[{"id": ids["preference"], "reject": True}])
    assert server.ok("report", limit=1)["todo"] == project.ok("report", "--limit", 1)["todo"]
    assert server.ok("report", reason="no-cues", brief=True)["todo"][0]["excerpt"]["fix"]
    assert server.ok("inbox_list")["candidates"] == []


def test_an_agent_without_a_shell_extracts_imports_and_exports(project, server):
    project.write("a.py", "run('git', 'diff')\n")
    project.commit()
    project.write("a.py", "run('git', 'diff', '--no-ext-diff')\n")
    project.commit("Fix empty patches")
    assert "--no-ext-diff" in server.ok("extract", git=True)["candidates"][0]["diff"]
    assert server.ok("extract", paths=[str(DATA / "dsh" / "logs")])["logs"]
    assert "not condense" in server.error("extract", condense=True)

    project.capture()
    assert server.ok("export") == project.ok("export")
    assert "exported" in server.ok("export", output="all.json")["warnings"][-1]
    assert "ALREADY_EXISTS" in server.error("export", output="all.json")
    assert "UNSAFE_PATH" in server.error("export", output="../all.json")
    (project.root / OWN / "redis-pool.md").unlink()
    (entry,) = server.ok("import", path="all.json")["new"]
    assert "ENOENT" in server.error("inbox_show", id=entry["id"])
    server.ok("import", path="all.json", apply=True)
    assert server.ok("inbox_approve", id=entry["id"])["id"] == "redis-pool"


def test_errors_reach_the_model_and_the_server_goes_on(project, server, home):
    saved = project.capture()
    secret = "postgres://app:made-up-pw@db.invalid/x"
    for expected, tool, arguments in [
        ("ENOENT: There is no record absent", "inspect", {"id": "absent"}),
        (f"DUPLICATE: .*{saved['digest']}", "capture", {"draft": lesson(id="again")}),
        ("SECRET: `problem`", "capture", {"draft": lesson(id="other", problem=secret)}),
        ("INVALID_INPUT: The draft lacks problem", "capture", {"draft": {"title": "A title"}}),
        ("INVALID_INPUT: .*not dryRun", "capture", {"draft": lesson(id="b"), "dryRun": True}),
        ("INVALID_INPUT: The limit", "recall", {"query": "redis", "limit": 101}),
        ("INVALID_INPUT: `limit`.*valid integer", "recall", {"query": "redis", "limit": secret}),
        ("GIT_ERROR", "check", {"base": "nowhere"}),
        ("INVALID_WORKSPACE", "capture", {"draft": lesson(), "workspace": "."}),
        ("ENOENT", "capture", {"draft": lesson(), "workspace": str(project.root / "absent")}),
        ("Unknown tool", "forget", {}),
    ]:
        message = server.error(tool, **arguments)
        assert re.search(expected, message) and "made-up-pw" not in message
    assert len(server.ok("list")["records"]) == 1 and not (home / "docs").exists()


def test_one_server_keeps_projects_apart(project, server, tmp_path):
    billing = Project(tmp_path / "计费 billing").init()
    inner = billing.write("services/api/main.py", "").parent
    saved = server.ok("capture", draft=lesson(), workspace=str(inner))
    assert saved["path"] == str(billing.root / OWN / "redis-pool.md")
    assert server.ok("recall", query="redis pool")["results"] == []
    billing.ok("projects", "add")
    (hit,) = server.ok("recall", query="redis pool", all_projects=True)["results"]
    assert server.ok("inspect", id=hit["id"], project=hit["project"])["path"] == saved["path"]


def test_a_default_workspace(project):
    project.capture()
    with connected("--workspace", project.root) as server:
        for _ in range(2):
            assert "workspace" not in server.tools()["recall"].input_schema["required"]
        assert server.ok("recall", query="redis pool")["results"][0]["id"] == "redis-pool"


def test_a_long_list_comes_in_pages(project, server):
    for number in range(60):
        project.write(f"docs/solutions/{number:02}.md", f"# Lesson {number}\n")
    first, second = server.ok("list"), server.ok("list", offset=50)
    assert "offset=50" in first["warnings"][0] and second["warnings"] == []
    assert first["records"] + second["records"] == project.ok("list")["records"]
    report = server.ok("report", limit=100)
    assert len(report["todo"]) == len(report["use"]["neverGiven"]) == 50
    assert "`todo` shows 50 of" in str(report["warnings"])
    assert len(server.ok("list", titles=True)["titles"]) == len(project.ok("list")["records"])


def test_records_that_people_mangled_are_still_served(project, server):
    old = Project(DATA / "schema1").read(f"{OWN}/english-retry.md")
    project.write(f"{OWN}/english-retry.md", old.replace('"title":"', '"title":"\\ud83d'))
    project.write(f"{OWN}/odd.md", old.replace('"title":"', '"kind":5,"by":"me","title":"'))
    project.write("docs/solutions/bad.md", "---\ntitle: *urgent* fix\n---\n")
    project.write("docs/solutions/own.md", "---\nsource: [1, {a: b}]\ntags: 5\n---\n# Own\n")
    records = server.ok("list")["records"]
    assert len(records) == 4 and records[1]["title"].startswith("\ufffdRetry")
    for record in records:
        assert server.ok("inspect", id=record["id"], history=True)["digest"] == record["digest"]


def test_racing_calls_have_one_winner(project, server):
    digest = project.capture()["digest"]

    def replace(number):
        server.ok("recall", query="redis pool")
        return server.call("capture", draft=lesson(resolution=f"Fix {number}."), replace=digest)

    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(replace, range(8)))
    (winner,) = (result.structured_content for result in results if not result.is_error)
    assert project.inspect()["digest"] == winner["digest"]
    assert sum("CONFLICT" in result.content[0].text for result in results) == 7


@posix_only
def test_git_gets_neither_end_of_the_connection(project, tmp_path, monkeypatch):
    project.capture()
    project.commit()
    # With the connection for its input, this git would wait for ever.
    script = f'#!/bin/sh\ntouch "$0.ran"\ncat >"$0.in"\nexec {shutil.which("git")} "$@" <"$0.in"\n'
    Project(tmp_path).write("bin/git", script).chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}:{os.environ['PATH']}")
    with connected(workspace=str(project.root)) as server:
        assert len(server.ok("inspect", id="redis-pool", history=True)["history"]) == 1
    assert (tmp_path / "bin/git.ran").exists()


def test_it_ends_quietly_with_its_input():
    done = subprocess.run([*COMPOUND, "mcp"], input=b"", capture_output=True, timeout=120)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")


@pytest.mark.parametrize("found", [None, "1.26.0", "3.0.0"])
def test_without_the_sdk_it_says_what_to_install(project, monkeypatch, found):
    def distribution(name, real=importlib.metadata.distribution):
        if name != "mcp":
            return real(name)
        return SimpleNamespace(version=found) if found else real("not-installed")

    # Not `version` itself: a module that imported it meanwhile would keep the stand-in.
    monkeypatch.setattr(importlib.metadata, "distribution", distribution)
    error = project.error("mcp")
    assert error["error"] == "MISSING_DEPENDENCY" and ".[mcp]" in error["message"]
    (warning,) = project.ok("setup", "claude")["warnings"]
    assert warning.startswith(error["message"]) and not (project.root / ".mcp.json").exists()


def test_from_real_dsh_with_the_row_in_the_manual(project, dsh):
    manual = Project(ROOT).read("docs/agents.md")
    dsh.patch += yaml.safe_load(re.search(r"```yaml\n(- insert:.*?)```", manual, re.DOTALL)[1])

    def tool(name, **arguments):
        return call(f"mcp__compound__{name}", workspace=str(project.root), **arguments)

    script = [tool("capture", draft=lesson()), tool("recall", query="redis pool exhausted")]
    turn = dsh.run("Save it", [*script, tool("inspect", id="absent"), say("Done.")])
    offered = {tool["name"] for tool in turn.requests[0]["tools"]}
    assert {f"mcp__compound__{name}" for name in READS | WRITES} <= offered
    assert str(project.root) in text_of(turn.requests[0])
    assert json.loads(turn.results[1])["results"][0]["digest"] == project.inspect()["digest"]
    assert "ENOENT: There is no record absent" in text_of(turn.requests[3])


def test_brief_answers_several_queries_and_updates(project, server):
    saved = server.ok("capture", draft=lesson(), brief=True)
    assert saved.keys() == {"id", "path", "digest", "freshness", "warnings"}
    drafts = [{"id": "redis-pool", "aliases": ["连接池耗尽"], "tags": None}]
    assert server.ok("update", drafts=drafts, replace=saved["digest"])["records"][0]["changed"]
    found = server.ok("recall", queries=["make the logo bigger", "连接池耗尽"], brief=True)
    assert found == project.ok("recall", "连接池耗尽", "--brief")
    assert "finally block" in server.ok("inspect", id="redis-pool", brief=True)["body"]
    assert server.ok("list", brief=True) == project.ok("list", "--brief")


def request(number, method, **params):
    return json.dumps({"jsonrpc": "2.0", "id": number, "method": method, "params": params}) + "\n"


def handshake(revision="2025-06-18"):
    client = {"name": "test", "version": "1"}
    opening = request(1, "initialize", protocolVersion=revision, capabilities={}, clientInfo=client)
    return opening + '{"jsonrpc": "2.0", "method": "notifications/initialized"}\n'


def replies(command, sent, count):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
    with subprocess.Popen(command, **pipes) as process:
        process.stdin.write(sent)
        process.stdin.flush()
        heard = [json.loads(process.stdout.readline()) for _ in range(count)]
        process.stdin.close()
        assert process.stdout.read() == ""
    return {reply["id"]: reply for reply in heard}


def test_the_tools_are_listed_before_the_sdk_loads(project):
    """Codex, Claude Code and Copilot CLI open with `server/discover`."""
    greeter = (
        "import sys; sys.modules['mcp'] = None\n"
        "from compound.hosts.mcp_server import Wire; Wire().greet(None)"
    )
    opening, listing = request(0, "server/discover") + handshake(), request(2, "tools/list")
    greeted = replies([sys.executable, "-c", greeter], opening + listing, 3)
    assert greeted[0]["error"]["code"] == -32601
    by_the_sdk = replies([*COMPOUND, "mcp"], request(0, "ping") + handshake() + listing, 3)
    assert [greeted[1], greeted[2]] == [by_the_sdk[1], by_the_sdk[2]]


def test_a_client_of_the_revision_without_a_handshake(project):
    with connected(mode="2026-07-28", workspace=str(project.root)) as server:
        assert server.tools().keys() == READS | WRITES and server.ok("list")["records"] == []


@pytest.mark.parametrize("revision", ["2024-11-05", "1999-01-01"])
def test_a_call_straight_after_the_handshake_is_answered_once(project, revision):
    asked = request(2, "tools/call", name="list", arguments={"workspace": str(project.root)})
    heard = replies([*COMPOUND, "mcp"], handshake(revision) + asked, 2)
    assert (heard[1]["result"]["protocolVersion"] == revision) == (revision == "2024-11-05")
    assert heard[2]["result"]["structuredContent"]["records"] == []
