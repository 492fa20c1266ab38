"""The logs of Gemini CLI, OpenCode and Copilot CLI, in the shapes that the real ones write."""

import json
import sqlite3
from contextlib import closing

import pytest
from support import Project

from compound.learn.logs import logs
from compound.learn.logs.events import Edit, Prompt
from compound.shell.outcomes import Run

ERROR = "ValueError: the ledger does not balance"
DIFF = "--- calc.py\n+++ calc.py\n@@ -1,2 +1,2 @@\n def add():\n-a - b\n+a + b\n"
TIME = "2026-03-02T10:00:00.000Z"
CARDS = "&lt;compound-lessons&gt;A card&lt;/compound-lessons&gt;"
TABLES = """
    CREATE TABLE IF NOT EXISTS session (id, parent_id, directory, revert, time_updated);
    CREATE TABLE IF NOT EXISTS message (id, session_id, time_created, data);
    CREATE TABLE IF NOT EXISTS part (id, message_id, session_id, time_created, data);
"""


def write_lines(home, path, entries):
    lines = (json.dumps({**entry, "timestamp": TIME}, separators=(",", ":")) for entry in entries)
    return Project(home).write(path, "".join(f"{line}\n" for line in lines))


def gemini(home, root, more=()):
    def call(own, name, args, output, **fields):
        result = [{"functionResponse": {"response": {"output": output}}}]
        made = {"id": own, "name": name, "args": args, "timestamp": TIME}
        ended = made | {"status": "success", "result": result} | fields
        states = ([], [made | {"status": "scheduled"}], [ended], [ended])
        return [{"id": own, "type": "gemini", "content": "", "toolCalls": one} for one in states]

    def shell(own, output):
        framed = (
            f"<untrusted_context>\nOutput: {output}\nProcess Group PGID: 7\n</untrusted_context>"
        )
        result = f"{framed}\n\n<hook_context>{CARDS}</hook_context>"
        return call(own, "run_shell_command", {"command": "pytest"}, result)

    typed = [{"text": "Fix it"}, {"text": f"<hook_context>{CARDS}</hook_context>"}]
    entries = [
        {"sessionId": "one", "projectHash": "0", "kind": "main"},
        {"id": "1", "type": "user", "content": typed},
        *shell("2", f"{ERROR}\nExit Code: 1"),
        *call("3", "replace", {"file_path": "calc.py"}, "", resultDisplay={"fileDiff": DIFF}),
        *shell("4", "(empty)"),
    ]
    Project(home).write(".gemini/tmp/project/.project_root", str(root))
    return write_lines(home, ".gemini/tmp/project/chats/session-1.jsonl", [*entries, *more])


def copilot(home, root, version=1):
    def call(name, arguments, **result):
        start = {"toolCallId": "call", "toolName": name, "arguments": arguments}
        end = {"toolCallId": "call", "success": True, "result": result}
        return [("tool.execution_start", start), ("tool.execution_complete", end)]

    pytest_ = {"command": "pytest"}
    entries = [
        ("session.start", {"sessionId": "one", "version": version, "context": {"cwd": str(root)}}),
        ("user.message", {"content": "Fix it"}),
        ("user.message", {"content": "A skill's text", "source": "skill-review"}),
        *call("bash", pytest_, content="<command started in background with shellId: 7>"),
        *call("read_bash", {"shellId": "7"}, content=f"{ERROR}\n<exited with exit code 1>"),
        *call("edit", {"path": str(root / "calc.py")}, detailedContent=DIFF),
        *call("bash", pytest_, content="\n<shellId: 8 completed with exit code 0>"),
    ]
    lines = [{"type": kind, "data": data} for kind, data in entries]
    return write_lines(home, ".copilot/session-state/one/events.jsonl", lines)


def opencode(home, root, session="one", revert=None):
    def call(tool, given, output="", **metadata):
        state = {"status": "completed", "input": given, "output": output, "metadata": metadata}
        return "assistant", {"type": "tool", "tool": tool, "state": state}

    parts = [
        ("user", {"type": "text", "text": "Fix it"}),
        ("user", {"type": "text", "text": "An attached file", "synthetic": True}),
        call("bash", {"command": "pytest"}, ERROR, exit=1),
        call("edit", {"filePath": str(root / "calc.py")}, filediff={"patch": DIFF}),
        call("bash", {"command": "sleep 9"}, exit=None),
        call("bash", {"command": "pytest"}, "(no output)", exit=0),
    ]
    path = home / ".local/share/opencode/opencode.db"
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(path)) as database, database:
        database.executescript(TABLES)
        row = (session, str(root), revert and json.dumps({"messageID": revert}))
        database.execute("INSERT INTO session VALUES (?, NULL, ?, ?, 1772445600000)", row)
        for number, (role, part) in enumerate(parts):
            own = f"{session}{number}"
            row = (own, session, json.dumps({"role": role}))
            database.execute("INSERT INTO message VALUES (?, ?, 1, ?)", row)
            row = (own, own, session, json.dumps(part))
            database.execute("INSERT INTO part VALUES (?, ?, ?, 1772445600000, ?)", row)
    return path


def opencode_2(home, root):
    """In a database that version 1 made."""

    def call(name, given, output="", **metadata):
        state = {"status": "completed", "input": given, "metadata": metadata}
        return {"type": "tool", "name": name, "state": state | {"content": [{"text": output}]}}

    edit = call("edit", {"path": str(root / "calc.py")}, files=[{"patch": DIFF}])
    messages = [
        ("user", {"text": "Fix it"}),
        ("synthetic", {"text": "A card"}),
        ("assistant", {"content": [call("shell", {"command": "pytest"}, ERROR, exit=1), edit]}),
        ("assistant", {"content": [call("shell", {"command": "pytest"}, "(no output)", exit=0)]}),
    ]
    path = home / ".local/share/opencode/opencode.db"
    path.parent.mkdir(parents=True)
    with closing(sqlite3.connect(path)) as database, database:
        database.executescript(f"""{TABLES}
            CREATE TABLE session_v2 (id, parent_id, directory, revert, time_updated);
            CREATE TABLE session_message (id, session_id, type, seq, time_created, data);""")
        database.execute("INSERT INTO session_v2 VALUES ('a', NULL, ?, NULL, 1)", [str(root)])
        for number, (kind, data) in enumerate(messages):
            sql = "INSERT INTO session_message VALUES (?, 'a', ?, ?, 1772445600000, ?)"
            database.execute(sql, (str(number), kind, number, json.dumps(data)))
    return path


def events_of(path):
    warnings = []
    (log,) = logs.named([path], warnings)
    found = [one for one in log.events(warnings, lambda _: None) if any(one)]
    assert warnings == []
    return found


@pytest.mark.parametrize("write", [gemini, copilot, opencode, opencode_2])
def test_each_gives_the_same_events_and_one_candidate(project, home, write):
    root, time = project.root.as_posix(), "2026-03-02T10:00:00Z"
    assert events_of(write(home, project.root)) == [
        Prompt("Fix it", time),
        Run("pytest", root, ERROR, 1, time),
        Edit(f"{root}/calc.py", (("def add():\na - b", "def add():\na + b"),)),
        Run("pytest", root, "", 0, time),
    ]
    (candidate,) = project.ok("extract")["candidates"]
    assert ERROR in candidate["title"]
    assert project.ok("extract", "--all")["candidates"] == []


@pytest.mark.parametrize("write", [gemini, copilot, opencode])
def test_another_projects_conversation_is_left_alone(project, home, tmp_path, write):
    write(home, tmp_path / "other")
    result = project.ok("extract", "--all")
    assert result["logs"] == 0
    assert "GEMINI_CLI_HOME, XDG_DATA_HOME or COPILOT_HOME" in result["warnings"][0]


def test_one_database_holds_many_conversations_and_is_not_changed(project, home, tmp_path):
    opencode(home, tmp_path / "other", "other")
    opencode(home, project.root, "one")
    path = opencode(home, project.root, "two")
    before = path.read_bytes()
    assert [project.ok("extract", *how)["logs"] for how in ([], ["--all"], [path])] == [1, 2, 3]
    assert path.read_bytes() == before


def test_what_the_user_took_back_is_not_read(project, home):
    assert events_of(gemini(home, project.root, [{"$rewindTo": "1"}])) == []
    kinds = [type(one) for one in events_of(opencode(home, project.root, revert="one3"))]
    assert kinds == [Prompt, Run]


def test_a_damaged_database_and_a_newer_log_are_named(project, home):
    path = Project(home).write(".local/share/opencode/opencode.db", "Not SQLite. " * 100)
    assert "cannot be read as OpenCode's database" in project.error("extract", path)["message"]
    assert project.ok("extract")["logs"] == 0
    newer = copilot(home, project.root, version=2)
    assert project.error("extract", newer)["error"] == "UNSUPPORTED_VERSION"


def test_a_database_that_cannot_be_read_is_named_though_other_logs_are_found(project, home):
    gemini(home, project.root)
    path = opencode(home, project.root)
    with closing(sqlite3.connect(path)) as database:
        database.execute("DROP TABLE part")
    result = project.ok("extract", "--all")
    (warning,) = result["warnings"]
    assert result["logs"] == 1
    assert "cannot be read as OpenCode's database: no such table: part" in warning
    assert "no such table: part" in project.error("extract", path.parent)["message"]


@pytest.mark.parametrize("row", ["NULL, NULL, ?", "'two', ?, CAST(x'2fff' AS TEXT)"])
def test_a_damaged_row_hides_no_other_conversation(project, home, row):
    with closing(sqlite3.connect(opencode(home, project.root))) as database, database:
        database.execute(f"INSERT INTO session VALUES ({row}, NULL, 1)", [str(project.root)])
    result = project.ok("extract", "--all")
    assert (result["logs"], len(result["candidates"])) == (1, 1)


def test_a_conversation_that_cannot_be_read_costs_no_other_in_a_named_database(project, home):
    opencode(home, project.root, "one")
    with closing(sqlite3.connect(path := opencode(home, project.root, "two"))) as database:
        database.executescript("UPDATE session SET revert = '{' WHERE id = 'two'")
    result = project.ok("extract", path)
    assert result["candidates"] and "malformed JSON" in result["warnings"][0]
