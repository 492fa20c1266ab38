"""The log of decisions, and `compound log`."""

import json
import re
from pathlib import Path

import pytest
from hook_support import (
    SYMPTOM,
    Conversation,
    claude,
    configure,
    failure,
    prompt,
    tenant_lesson,
)
from support import ROOT

from compound.base import limits
from compound.hook.report import REASONS

TOKEN = "ghp_" + "a1B2" * 9


@pytest.fixture
def chat(project):
    configure()
    tenant_lesson(project)
    return Conversation(project)


def log_files(chat):
    return sorted((chat.project.root / ".compound").rglob("*.ndjson"))


def test_each_decision_has_its_reason_and_is_counted(chat):
    for event in (
        prompt("ok"),
        failure(SYMPTOM),
        failure(SYMPTOM),
        claude("make", ""),
        prompt("y"),
    ):
        chat.send(event)
    log = chat.project.ok("log", "--limit", 4)
    reasons = [decision["reason"] for decision in log["decisions"]]
    assert reasons == ["injected", "already-given", "passed", "acknowledgement"]
    assert log["counts"] == {
        "events": 5,
        "reasons": {"acknowledgement": 2, "injected": 1, "already-given": 1, "passed": 1},
        "cards": {"tenant": 1},
        "helped": {"tenant": 1},
        "didNotHelp": {},
    }
    spoken = log["decisions"][0]
    assert (spoken["conversation"], spoken["trigger"], spoken["text"]) == (
        chat.id,
        "failure",
        SYMPTOM,
    )
    assert [(one["id"], one["reason"]) for one in spoken["records"]] == [("tenant", "injected")]


def test_filters(chat):
    for event in (prompt("ok"), failure(SYMPTOM), failure(SYMPTOM)):
        chat.send(event)
    assert chat.project.ok("log", "--id", "tenant")["counts"]["events"] == 2
    assert chat.project.ok("log", "--id", "tenant", "--reason", "injected")["counts"]["events"] == 1
    assert chat.project.ok("log", "--id", "ant")["decisions"] == []
    assert chat.project.ok("log", "--limit", 0)["decisions"] == []
    assert "already-given" in chat.project.error("log", "--reason", "given")["message"]


def test_secrets_are_masked_wherever_they_stand(chat):
    chat.send(prompt(f"push with {TOKEN}"))
    chat.send(prompt(f"{'x' * 280} {TOKEN}"))
    chat.send(failure("cannot reach postgres://app:made-up-pw@db.invalid/x"))
    chat.send(claude(f"login {TOKEN}", ""))
    texts = [decision["text"] for decision in chat.project.ok("log")["decisions"]]
    assert ["[masked]" in text for text in texts] == [True] * 4
    for file in filter(Path.is_file, (chat.project.root / ".compound").rglob("*")):
        assert not re.search(b"ghp_|made-up-pw", file.read_bytes())


@pytest.mark.parametrize(
    ("command", "text"),
    [
        ("cd web && pnpm test --watch=false", "pnpm test"),
        ("mysql -pmade-up shop", "mysql"),
        ("PIN=made-up curl -u app:made-up x", "curl"),
        ('PGPASSWORD="made up" psql shop', "psql shop"),
        ("psql shop <<END\nmade-up\nEND", "psql shop"),
    ],
)
def test_a_passing_command_is_logged_without_its_options(chat, command, text):
    chat.send(claude(command, ""))
    assert chat.last["text"] == text


def test_the_log_keeps_two_files_and_the_newest_lines(chat, monkeypatch):
    monkeypatch.setattr(limits, "HOOK_LOG_BYTES", 500)
    for n in range(40):
        chat.send(claude(f"make step-{n}", ""))
    assert [file.stat().st_size < 800 for file in log_files(chat)] == [True, True]
    texts = [decision["text"] for decision in chat.project.ok("log", "--limit", 99)["decisions"]]
    assert texts == [f"make step-{n}" for n in range(40 - len(texts), 40)]
    assert len(texts) > 3


def test_a_line_cut_short_is_skipped(chat):
    chat.send(prompt("ok"))
    (file,) = log_files(chat)
    line = file.read_bytes()
    assert json.loads(line)["reason"] == "acknowledgement"
    file.write_bytes(line + line[:50] + b"\xe7\n[]\n{}\n" + line)
    assert chat.project.ok("log")["counts"]["events"] == 2


def test_text_explains_and_cannot_drive_the_terminal(chat):
    chat.send(failure(SYMPTOM))
    chat.send(claude("echo '\x1b[2J [bold]x'", ""))
    shown = chat.project.run("log", "--format", "text").out
    assert "\x1b" not in shown
    assert "[bold]x" in shown
    assert REASONS["passed"] in shown
    assert "tenant (1)" in shown


def test_an_empty_log_names_the_folder_and_writes_nothing(project):
    nothing = {"events": 0, "reasons": {}, "cards": {}, "helped": {}, "didNotHelp": {}}
    assert project.ok("log")["counts"] == nothing
    assert project.root.name in project.run("log", "--format", "text").out
    assert not (project.root / ".compound").exists()


def test_the_manual_lists_every_reason():
    manual = (ROOT / "docs" / "reference.md").read_text("utf-8")
    assert [reason for reason in REASONS if f"`{reason}`" not in manual] == []
