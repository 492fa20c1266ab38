"""The note by which the hook stays silent before a command, and all that must undo it."""

import json
import subprocess
import sys
import time

import pytest
from hook_support import Conversation, before, claude, configure, tenant_lesson, write_record
from support import Project

from compound.hook import quiet
from compound.project import config

INSTALL = before("npm install left-pad")


@pytest.fixture
def chat(project, monkeypatch):
    monkeypatch.chdir(project.root)
    configure()
    tenant_lesson(project)
    return Conversation(project)


def is_quiet(chat, event):
    return quiet.holds(json.loads(chat.payload(event)), None)


def leave_note(chat, event=INSTALL):
    time.sleep(0.1)  # A file written this instant could change again unseen.
    assert chat.send(event) == ""
    assert is_quiet(chat, event)


def test_an_idle_event_loads_next_to_nothing(chat):
    leave_note(chat)
    script = """if True:
        import sys
        from compound.hosts import hook
        hook._GLANCE_SECONDS = 60
        hook.run([])
        print(*sys.modules)"""
    bare = subprocess.check_output([sys.executable, "-c", "import sys; print(*sys.modules)"])
    printed = subprocess.check_output([sys.executable, "-c", script], input=chat.payload(INSTALL))
    loaded = set(printed.decode().split()) - set(bare.decode().split())
    costly = """typing pathlib tomllib dataclasses subprocess threading hashlib datetime sqlite3
        compound.base.masking compound.project.config compound.hook.decision"""
    assert "compound.hook.quiet" in loaded
    assert loaded.intersection(costly.split()) == set()


def test_a_note_lets_through_a_command_that_a_record_names(chat):
    write_record(chat.project, "pnpm", "Use pnpm", commands=["npm install"])
    leave_note(chat, before("ls"))
    assert is_quiet(chat, before("npm test"))
    assert chat.cards(before("cd web && sudo npm install")) == ["pnpm"]


def test_a_note_is_only_for_the_time_before_a_command(chat):
    leave_note(chat)
    assert not is_quiet(chat, claude("npm install left-pad", "done"))
    assert not is_quiet(chat, INSTALL | {"hook_event_name": "PostToolUse"})


@pytest.mark.parametrize("name", ["new", "old"])
def test_a_new_or_edited_record_is_seen_at_once(chat, name):
    write_record(chat.project, "old", "Use pnpm")
    leave_note(chat)
    write_record(chat.project, name, "Use pnpm", commands=["npm install"])
    assert chat.cards(INSTALL) == [name]


def test_a_first_personal_lesson_is_seen_at_once(chat):
    leave_note(chat)
    personal = Project(config.user_folder() / "personal")
    write_record(personal, "pnpm", "Use pnpm", commands=["npm install"])
    assert "Use pnpm" in chat.send(INSTALL)


def test_a_new_workspace_on_the_way_up_is_seen_at_once(chat):
    chat.project.write("web/src/app.js", "")
    event = INSTALL | {"cwd": str(chat.project.root / "web/src")}
    leave_note(chat, event)
    write_record(Project(chat.project.root / "web"), "pnpm", "Use pnpm", commands=["npm install"])
    assert chat.cards(event) == ["pnpm"]


def test_a_project_with_trials_gets_no_note(chat):
    leave_note(chat)
    chat.project.write(".compound.toml", '[checks]\nsome-id = ["pytest"]\n')
    time.sleep(0.1)
    assert chat.send(INSTALL) == ""
    assert not is_quiet(chat, INSTALL)


def test_broken_user_settings_are_still_logged(chat):
    leave_note(chat)
    config.user_file().write_text("[hook")
    assert chat.send(INSTALL) == ""
    assert chat.last["reason"] == "error"


@pytest.mark.parametrize("damage", [b"", b"[1]", b"7", b"\xff"])
def test_a_damaged_note_is_replaced(chat, damage):
    leave_note(chat)
    (note,) = chat.project.root.glob(".compound/*/quiet/*")
    note.write_bytes(damage)
    assert not is_quiet(chat, INSTALL)
    leave_note(chat)
