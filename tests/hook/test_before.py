"""The lesson comes before the mistake: with a command, or with a file that it covers."""

import json
import time

import pytest
from hook_support import (
    Conversation,
    before,
    claude,
    configure,
    ids,
    prompt,
    read,
    start,
    write_record,
)

INSTALL = before("cd web && npm install left-pad")
FIX = "Run pnpm add."


@pytest.fixture
def chat(project):
    configure()
    return Conversation(project)


def pnpm(project, name="pnpm", **front):
    return write_record(project, name, f"Use {name}", FIX, **{"commands": ["npm install"]} | front)


def denial(chat, event=INSTALL):
    reply = chat.reply(event)
    assert reply.get("permissionDecision", "deny") == "deny"
    return reply.get("permissionDecisionReason", "")


def test_a_command_gets_its_card_once_and_no_permission(chat):
    pnpm(chat.project)
    assert chat.send(before("npm test")) == ""
    text = chat.send(INSTALL)
    assert FIX in text and "why: about `npm install`" in text
    assert chat.last["text"] == "npm install"
    assert chat.why_silent(INSTALL) == "already-given"


def test_a_pause_is_once_whatever_came_before_or_comes_after(chat):
    pnpm(chat.project, pause=True, core=True)
    assert chat.cards(start()) == ["pnpm"]
    reason = denial(chat)
    assert FIX in reason and "run it again" in reason
    assert chat.last["reason"] == "paused"
    assert chat.reply(INSTALL) == {}
    chat.send({"hook_event_name": "PreCompact"})
    assert chat.cards(INSTALL) == ["pnpm"]
    assert denial(Conversation(chat.project))


def test_several_records_hold_a_command_back_once_between_them(chat):
    for name in ("pnpm", "yarn", "bun"):
        pnpm(chat.project, name, pause=True)
    assert len(ids(denial(chat))) == 2
    assert len(chat.cards(INSTALL)) == 1


def test_a_spent_turn_does_not_stop_a_pause(chat):
    configure(max_per_turn=1)
    pnpm(chat.project, "make", commands=["make all"])
    pnpm(chat.project, pause=True)
    assert chat.cards(before("make all")) == ["make"]
    assert denial(chat)


@pytest.mark.parametrize("how", ["user", "project", "no-id"])
def test_where_it_may_not_pause_the_card_still_comes(chat, how):
    pnpm(chat.project, pause=True)
    configure(pause=how != "user")
    chat.project.write(".compound.toml", f"[hook]\npause = {json.dumps(how != 'project')}\n")
    assert FIX in chat.send(INSTALL | ({"session_id": ""} if how == "no-id" else {}))


@pytest.mark.parametrize("setting", [{"observe_only": True}, {"max_bytes": 250}, {"max_cards": 0}])
def test_no_pause_without_a_card(chat, setting):
    pnpm(chat.project, pause=True)
    configure(**setting)
    assert chat.reply(INSTALL) == {}


def test_a_retired_record_holds_nothing_back(chat):
    pnpm(chat.project, pause=True, retired="2020-01-01")
    assert chat.reply(INSTALL) == {}


def test_the_cues_follow_the_records(chat):
    def fires(event):
        time.sleep(0.05)  # Until then the file would not be kept.
        chat.send(before("ls"))
        return Conversation(chat.project).cards(event)

    file = pnpm(chat.project, commands=["npm ci"])
    (file.parent / "empty").mkdir()
    assert not fires(INSTALL)
    pnpm(chat.project)
    assert fires(INSTALL) == ["pnpm"]
    write_record(chat.project, "empty/new", "New", symptoms=["lockfile drifted badly"])
    assert fires(claude("make", "warn: lockfile drifted badly")) == ["empty/new"]


@pytest.mark.parametrize(
    "front",
    [{"paths": ["db/**", "!*.md"]}, {"globs": "*.{sql,ddl}, schema/"}],
    ids=["paths", "globs"],
)
def test_paths_scope_a_lesson_and_fingerprint_nothing(chat, front):
    for path in ("db/7.sql", "db/notes.md"):
        chat.project.write(path, "select 1;\n")
    write_record(chat.project, "locks", "Mind the locks", **front)
    assert chat.why_silent(read("db/notes.md")) == "not-cited"
    assert "| self-reported | why: covers " in chat.send(read("db/7.sql"))
    assert Conversation(chat.project).cards(prompt("tidy @db/7.sql, please")) == ["locks"]
    assert chat.project.found("locks", "--file", "db/7.sql") == ["locks"]
    assert chat.project.found("locks", "--file", "db/notes.md") == []


def test_check_warns_of_wide_patterns(project):
    wide = ["git", "npm", "*", "git st*", "ls"]
    narrow = ["npm install", "git push --force", "pytest", "terraform"]
    pnpm(project, commands=wide + narrow, paths=["**"])
    pnpm(project, "sql", paths=["*.sql", "src/**"])
    found = warnings(project)
    assert sorted(message.split("`")[1] for message in found) == sorted([*wide, "**"])


def warnings(project):
    findings = json.loads(project.run("check").out)["findings"]
    return [one["message"] for one in findings if one["code"] == "WIDE_PATTERN"]


@pytest.mark.parametrize(
    ("fix", "command", "is_paused"),
    [
        ("Run `uv run pytest -q` instead of `pytest -q`.", "uv run pytest -q", False),
        ("Run `uv run pytest -q` instead of `pytest -q`.", "uv run pytest -q 2>&1 | tail", False),
        ("Run `uv run pytest -q` instead of `pytest -q`.", "pytest -q", True),
        ("Run `uv run pytest -q` instead of `pytest -q`.", "uv run pytest -q; pytest", True),
        ("Back up the database before `uv run pytest -q`.", "uv run pytest -q", True),
        ("Back up the database before `pytest`.", "uv run pytest -q", True),
    ],
)
def test_the_command_that_a_lesson_puts_in_anothers_place_is_not_paused(
    chat, fix, command, is_paused
):
    body = f"{fix}\n\n## Verification\n\n```\nuv run pytest -q\n```\n\n3 passed"
    write_record(chat.project, "uv", "Tests", body, commands=["pytest"], pause=True)
    assert bool(denial(chat, before(command))) == is_paused
