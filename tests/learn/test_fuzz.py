"""Whatever a log or a file to import holds, only a CompoundError comes out."""

import copy
import json
import shutil
from contextlib import suppress

import pytest
from conversations import FIXED, TRANSCRIPT, Conversation, plain, sample
from hypothesis import given, settings
from hypothesis import strategies as st
from support import Project

from compound.base.errors import CompoundError
from compound.inbox import exchange, inbox
from compound.learn.extract import extract
from compound.project.workspace import Workspace

PIECES = st.sampled_from(
    [
        *("pytest", "cd", "sed -i", "cat", "echo", "rm", "python -c", "pip install", "calc.py"),
        *("&&", "||", "2>&1", "<<E", "$?", "..", "C:", "-k", "---", "##", ".md", ":(x)"),
        *"|;()>\"'`\\/~#*",
        *(" ", "\n", "\r", "\0", "\ud800", "\x1b[", "\x85", "错", "x" * 300, "E   ", "Error: "),
    ]
)
TEXT = st.lists(PIECES, max_size=8).flatmap(lambda p: st.sampled_from([" ".join(p), "".join(p)]))
VALUES = st.recursive(
    TEXT | st.none() | st.booleans() | st.integers() | st.floats(),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(TEXT, inner, max_size=2),
    max_leaves=3,
)
KINDS = ("session", "user/message", "tool/call", "tool/result", "user", "assistant")
LOGS = [
    [entry for entry in map(json.loads, data.splitlines()) if entry["type"] in KINDS]
    for data in (plain(sample("fixed", 3)), plain(sample("fixed")), TRANSCRIPT.read_bytes())
]
CALL = {"type": "function_call", "name": "shell", "call_id": "1", "arguments": '{"command": ["a"]}'}
RAN = {"type": "CommandExecution", "id": "2", "command": ["sh", "-c", "make"], "cwd": "file:///a"}
PAYLOADS = (
    {"type": "user_message", "message": "Go."},
    CALL,
    {"type": "function_call_output", "call_id": "1", "output": "Exit code: 1\nOutput:\nError: a b"},
    {"type": "item_completed", "item": RAN | {"exit_code": 1, "aggregated_output": "Error: c d"}},
    {"type": "patch_apply_end", "call_id": "3", "changes": {"calc.py": {"unified_diff": "@@\n+a"}}},
    {"type": "item_completed", "item": RAN | {"id": "4", "exit_code": 0}},
    {"type": "user_message", "message": "Never use pip."},
    {"type": "thread_rolled_back", "num_turns": 1},
)
META = {"id": "1", "cwd": "/a", "forked_from_id": "0", "source": {"subagent": "review"}}
LOGS.append(
    [{"type": "session_meta", "timestamp": "2026-03-02T10:00:00Z", "payload": META}]
    + [{"timestamp": "2026-03-02T11:00:00Z", "payload": payload} for payload in PAYLOADS]
)
FILLED = {"verification": {"command": "make", "result": "ok"}}
EXPORT = {"format": "compound-export", "version": 1, "records": [{"path": "a.md", "text": "# A"}]}
EXPERIENCE = {"id": "1", "problem": "p", "solution": "s", "keywords": ["k"], "createdAt": "2026"}


def slots(value):
    """Each (container, key) inside a JSON value."""
    for key in value if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from slots(value[key])


@st.composite
def mutated(draw, originals):
    entries = copy.deepcopy(draw(st.sampled_from(originals)))
    for container, key in draw(st.lists(st.sampled_from(list(slots(entries))), max_size=6)):
        container[key] = draw(VALUES)
    return "".join(json.dumps(entry) + "\n" for entry in entries).encode()


@st.composite
def damaged(draw, data):
    at = draw(st.integers(0, len(data)))
    return data[:at] + draw(st.binary(max_size=8)) + data[at + draw(st.integers(0, 5000)) :]


@pytest.fixture
def fresh(tmp_path):
    def make():
        shutil.rmtree(tmp_path / "project", ignore_errors=True)
        project = Project(tmp_path / "project")
        project.write("calc.py", FIXED)
        return project

    return make


def survives(project, job, file):
    workspace = Workspace.open(project.root)
    with suppress(CompoundError):
        job(workspace, file)
    for candidate in inbox.list_candidates(workspace=workspace)["candidates"]:
        json.dumps(inbox.show(candidate["id"], workspace=workspace), ensure_ascii=False).encode()
        if candidate["missing"]:
            # Once that is given, nothing that came from a log may stand in the way.
            given = {field: FILLED.get(field, "x") for field in candidate["missing"]}
            inbox.approve(candidate["id"], given, workspace=workspace, allow_duplicate=True)
    inbox.approve_all(workspace=workspace)
    assert [path.name for path in project.root.parent.iterdir()] == ["project"]


def read_log(file, workspace):
    extract([file], workspace=workspace)


@settings(max_examples=100)
@given(data=mutated(LOGS) | damaged(sample("fixed").read_bytes()))
def test_any_log(fresh, data):
    project = fresh()
    survives(project, read_log, project.write("log", data))


@settings(max_examples=100)
@given(texts=st.fixed_dictionaries(dict.fromkeys("abcdefg", TEXT)))
def test_any_conversation(fresh, texts):
    project = fresh()
    check, output, path, old, new, command, rule = texts.values()
    talk = Conversation(project.root).fail(f"make {check}", output).edit(path, old, new)
    talk.edit(old=old, new=new).run(command).run(f"make {check}", output).prompt(f"No, use {rule}")
    survives(project, read_log, talk.save())


@settings(max_examples=100)
@given(texts=st.fixed_dictionaries(dict.fromkeys("abcde", TEXT)))
def test_any_error_that_recurs(fresh, texts):
    project = fresh()
    failing, output, other, remark, working = texts.values()
    logs = [
        Conversation(project.root, name).fail(f"{failing} make a", f"Error: bad thing {said}")
        for name, said in (("a", output), ("b", other))
    ]
    paths = [log.say(remark).run(working).run("make a", remark).save() for log in logs]
    survives(project, lambda at, files: extract(files, workspace=at), paths)


@settings(max_examples=100)
@given(data=mutated([[EXPORT], [EXPERIENCE, {}]]) | damaged(json.dumps(EXPORT).encode()))
def test_any_file_to_import(fresh, data):
    project = fresh()
    survives(
        project,
        lambda file, workspace: exchange.import_file(file, workspace=workspace, apply=True),
        project.write("in", data),
    )
