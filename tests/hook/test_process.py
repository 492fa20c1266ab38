"""The hook as a host runs it: exit code 0 and no noise, whatever it is given."""

import json
import os
import shutil
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import filelock
import pytest
from hook_support import (
    LESSON,
    SYMPTOM,
    Conversation,
    codex,
    configure,
    context,
    failure,
    ids,
    prompt,
    read,
    start,
    tenant_lesson,
    tool,
    wait_until,
    write_record,
)
from hypothesis import given, settings
from hypothesis import strategies as st
from support import COMPOUND, Project, posix_only

from compound.base import limits
from compound.hook import background, triggers
from compound.hosts import events
from compound.project import config
from compound.project.workspace import Workspace

FAILED = failure(SYMPTOM)


@pytest.fixture
def chat(project):
    configure()
    tenant_lesson(project)
    return Conversation(project)


def state_of(project):
    return Path(Workspace.open(project.root).state_folder())


@pytest.mark.parametrize(
    "given",
    [
        b"",
        b"not json",
        b"[1]",
        b'{"prompt": "cut',
        b"\xff\xfe\0",
        b"[" * 99_999,
        b" " * (limits.HOOK_EVENT_BYTES + 1),
    ],
    ids=["empty", "text", "list", "cut", "binary", "deep", "too-large"],
)
def test_input_that_is_no_event_is_logged(chat, given):
    assert chat.process(given) == ""
    assert chat.last["reason"] == "bad-event"


values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text("a\0\n/|&;'\ud83d", max_size=6),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(
            st.sampled_from(["command", "file_path", "stdout", "workdir", "text"]), inner
        )
    ),
    max_leaves=4,
)
KEYS = [
    "session_id",
    "cwd",
    "prompt",
    "source",
    "tool_input",
    "tool_response",
    "error",
    "tool_name",
]


@settings(max_examples=200)
@given(
    st.sampled_from(
        [FAILED, prompt("a"), start(), read("a"), codex("cat a", ""), tool("apply_patch", {})]
    ),
    st.dictionaries(st.sampled_from(KEYS), values, max_size=3),
)
def test_a_field_of_any_type_still_makes_an_event(event, changes):
    assert triggers.screened(events.read(event | changes)).name == event["hook_event_name"]


@pytest.mark.parametrize(
    "flags", [["--no-such-flag"], ["extra", "--format", "yaml"], ["--workspace"]]
)
def test_an_unknown_flag_is_ignored(chat, flags):
    assert LESSON in chat.process(FAILED, *flags)


def test_the_workspace_flag_outranks_the_events_folder(chat, tmp_path):
    elsewhere = FAILED | {"cwd": str(tmp_path)}
    assert chat.process(elsewhere) == chat.process(FAILED, "--workspace", tmp_path / "gone") == ""
    assert LESSON in chat.process(elsewhere, f"--workspace={chat.project.root}")


def test_without_a_cwd_a_path_is_relative_to_the_workspace_flag(chat, tmp_path):
    (tmp_path / "elsewhere").mkdir()
    elsewhere = Conversation(Project(tmp_path / "elsewhere"))
    event = json.dumps(read("src/jobs.py")).encode()
    assert LESSON in elsewhere.process(event, "--workspace", chat.project.root)


def test_events_without_a_session_id_are_not_one_conversation(chat):
    bare = [
        {"hook_event_name": "PostToolUse", "tool_response": SYMPTOM},
        {"hook_event_name": "PostToolUseFailure", "error": SYMPTOM},
    ]
    assert all(LESSON in chat.process(json.dumps(event).encode()) for event in bare * 2)


def test_an_event_may_have_a_bom_indentation_and_bytes_that_are_not_utf8(chat):
    text = json.dumps(json.loads(chat.payload(failure(f"?? {SYMPTOM}"))), indent=2)
    given = text.replace("\n", "\r\n").encode("utf-8-sig").replace(b"??", "错误".encode("gbk"))
    assert LESSON in chat.process(given)


@pytest.mark.parametrize("encoding", ["cp1252", "gbk", "ascii"])
def test_chinese_survives_any_locale(chat, encoding):
    write_record(chat.project, "gateway", "上传大文件时网关返回超时", "调大 proxy_read_timeout。")
    event = json.loads(chat.payload(prompt("上传大文件时网关返回超时")))
    locale = {
        "PYTHONIOENCODING": encoding,
        "LC_ALL": "C",
        "PYTHONUTF8": "0",
        "PYTHONCOERCECLOCALE": "0",
    }
    assert "调大" in chat.process(json.dumps(event, ensure_ascii=False).encode(), **locale)
    assert chat.last["text"] == "上传大文件时网关返回超时"


def test_a_whole_event_is_answered_though_stdin_stays_open(chat):
    with chat.spawn() as process:
        process.stdin.write(chat.payload(FAILED))
        process.stdin.flush()
        assert process.wait(50) == 0
        assert LESSON in context(process.stdout.read())


def test_an_event_that_never_comes_is_not_waited_for(chat):
    configure(deadline_ms=100)
    with chat.spawn() as process:
        assert process.wait(50) == 0
        assert process.stdout.read() + process.stderr.read() == b""


def test_a_host_that_has_stopped_listening(chat):
    with chat.spawn() as process:
        process.stdout.close()
        process.stdin.write(chat.payload(FAILED))
        process.stdin.close()
        assert (process.wait(50), process.stderr.read()) == (0, b"")


def test_a_broken_installation_is_silent(chat, tmp_path):
    (tmp_path / "json.py").write_text("raise SystemExit(2)\n")
    assert chat.process(FAILED, PYTHONPATH=str(tmp_path)) == ""


@pytest.mark.parametrize("name", ["index.sqlite", "hook.sqlite"])
@pytest.mark.parametrize("kept", [0, 100, 5000])
def test_a_damaged_cache_is_made_again(chat, name, kept):
    Conversation(chat.project).send(FAILED)
    file = state_of(chat.project) / name
    file.write_bytes(file.read_bytes()[:kept] + b"damage" * 9000)
    assert LESSON in chat.process(FAILED)
    assert chat.why_silent(FAILED) == "already-given"


def test_a_locked_ledger_costs_the_card_but_not_the_deadline(chat):
    Conversation(chat.project).send(FAILED)
    configure(deadline_ms=300)
    with closing(sqlite3.connect(state_of(chat.project) / "hook.sqlite")) as ledger:
        ledger.execute("BEGIN EXCLUSIVE")
        assert chat.process(FAILED) == ""
    configure()
    assert LESSON in chat.send(FAILED)


@pytest.mark.parametrize("text", ["[hook", "[hook]\nobserve_only = 'yes'"])
def test_broken_settings_mean_silence(chat, text):
    Path(config.user_file()).write_text(text)
    assert chat.process(FAILED) == ""
    assert "config.toml is not valid" in chat.last["warnings"][0]
    configure()
    chat.project.write(".compound.toml", text)
    assert chat.process(FAILED) == ""
    assert ".compound.toml is not valid" in chat.project.error("log")["message"]


def test_a_workspace_with_no_records_gets_no_files(project, home):
    project.write("docs/solutions/README.md", "# Lessons\n")
    before = sorted([*project.root.rglob("*"), *home.rglob("*")])
    for event in (
        start(),
        prompt(SYMPTOM),
        FAILED,
        read("a.py"),
        {"hook_event_name": "Stop"},
        b"?",
    ):
        assert Conversation(project).process(event) == ""
    assert sorted([*project.root.rglob("*"), *home.rglob("*")]) == before


def test_its_state_stays_out_of_git(chat):
    chat.project.commit()
    assert chat.send(FAILED)
    assert chat.project.git("status", "--porcelain") == ""


def read_only(*folders):
    if not shutil.which("bwrap"):
        pytest.skip("a read-only mount needs bwrap")
    mounts = [word for folder in folders for word in ("--ro-bind", str(folder), str(folder))]
    return ["bwrap", "--dev-bind", "/", "/", *mounts, *COMPOUND]


@pytest.mark.parametrize("has_state", [True, False])
def test_a_read_only_workspace_is_gated_from_the_users_folder(chat, has_state):
    if not has_state:
        shutil.rmtree(chat.project.root / ".compound")
    launcher = read_only(chat.project.root)
    assert [ids(chat.process(FAILED, launcher=launcher)) for _ in range(2)] == [["tenant"], []]
    assert chat.last["reason"] == "already-given"


def test_with_nowhere_to_write_failures_still_get_cards_but_files_do_not(chat, home):
    launcher = read_only(chat.project.root, home)
    assert LESSON in chat.process(FAILED, launcher=launcher)
    assert chat.process(read("src/jobs.py"), launcher=launcher) == ""


@posix_only
def test_nothing_is_written_through_a_linked_state_folder(chat, tmp_path):
    shutil.rmtree(chat.project.root / ".compound")
    (outside := tmp_path / "outside").mkdir()
    (chat.project.root / ".compound").symlink_to(outside)
    assert LESSON in chat.process(FAILED)
    assert os.listdir(outside) == []


def indexed(project):
    with closing(sqlite3.connect(state_of(project) / "index.sqlite", timeout=60)) as index:
        tables = index.execute("SELECT 1 FROM sqlite_master WHERE name = 'files'").fetchall()
        return tables and index.execute("SELECT count(*) FROM files").fetchone()[0]


def test_a_first_index_too_large_for_the_deadline_is_built_after_it(chat):
    for n in range(2000):
        write_record(chat.project, f"note-{n}", f"Note {n}")
    # The builder must not import a repository's own package of this name.
    chat.project.write("compound/__init__.py", "raise SystemExit\n")
    configure(deadline_ms=3000)
    output = "a line of routine output\n" * 200_000 + SYMPTOM
    installed = [shutil.which("compound")]
    with closing(sqlite3.connect(state_of(chat.project) / "index.sqlite")) as index:
        index.execute("BEGIN EXCLUSIVE")  # So that no machine is fast enough.
        assert chat.process(failure(output), launcher=installed) == ""
    assert chat.last["reason"] == "indexing"
    wait_until(lambda: indexed(chat.project) == 2001)
    wait_until(lambda: not (state_of(chat.project) / "indexing").exists())
    configure()
    assert LESSON in chat.process(failure(output), launcher=installed)


def test_events_do_not_wait_for_a_builder_and_outlive_a_dead_one(chat):
    folder = state_of(chat.project)
    (folder / "indexing").touch()
    with filelock.FileLock(folder / "indexing.lock"):
        assert chat.why_silent(FAILED) == "indexing"
    assert LESSON in chat.send(FAILED)


def test_the_next_event_does_not_wait_for_a_builder_that_is_still_starting(chat, monkeypatch):
    state_of(chat.project)
    monkeypatch.setattr(background, "_detach", lambda *_: None)
    assert background.build_indexes([Workspace(chat.project.root)])
    now = time.time()
    monkeypatch.setattr(time, "time", lambda: now)
    assert chat.why_silent(FAILED) == "indexing"
    monkeypatch.setattr(time, "time", lambda: now + 10)  # It never did start.
    assert LESSON in chat.send(FAILED)
