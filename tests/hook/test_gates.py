"""How often the hook speaks, and about which projects."""

import os
import shutil
import time

import pytest
from hook_support import (
    SYMPTOM,
    TOPICS,
    Conversation,
    configure,
    failure,
    ids,
    prompt,
    read,
    start,
    tenant_lesson,
    topic_lessons,
    write_record,
)
from support import Project

from compound.project import config

REDIS = failure(TOPICS["redis"])
EACH = [failure(symptom) for symptom in TOPICS.values()]


@pytest.fixture
def chat(project):
    configure()
    topic_lessons(project, files=["app.py"])
    return Conversation(project)


@pytest.mark.parametrize(
    ("settings", "count"), [({}, 2), ({"max_cards": 1}, 1), ({"max_cards": 4}, 4)]
)
def test_cards_in_one_injection(chat, settings, count):
    configure(**settings)
    assert len(chat.cards(read("app.py"))) == count
    assert chat.last["records"][-1]["reason"] == "card-limit"


def test_bytes_in_one_injection(chat):
    write_record(
        chat.project, "long", "Jobs lose their tenant", "网关超时。" * 999, symptoms=[SYMPTOM]
    )
    configure(max_bytes=100)
    assert chat.why_silent(failure(SYMPTOM)) == "byte-limit"
    configure(max_bytes=400)
    text = chat.send(failure(SYMPTOM))
    assert ids(text) == ["long"]
    assert 370 < len(text.encode()) <= 400


def test_injections_in_one_turn(chat):
    assert [bool(chat.send(event)) for event in EACH] == [True, True, True, False, False]
    assert chat.last["reason"] == "turn-limit"
    chat.send(prompt("continue"))
    assert chat.cards(EACH[3]) == ["gradle"]


def test_two_cards_are_one_injection_whatever_the_clock(chat, monkeypatch):
    now = time.time()
    monkeypatch.setattr(time, "time", lambda: now)
    configure(max_per_turn=2)
    assert [len(chat.cards(read("app.py"))) for _ in range(3)] == [2, 2, 0]


def test_an_echo_of_a_card_does_not_begin_a_turn(chat):
    configure(max_per_turn=1)
    chat.send(prompt(chat.send(REDIS)))
    assert chat.why_silent(EACH[1]) == "turn-limit"


def test_core_records_leave_the_turns_injections_alone(chat):
    configure(max_per_turn=1)
    write_record(chat.project, "tabs", "Prefer tabs", core=True)
    assert [chat.cards(start()), chat.cards(REDIS)] == [["tabs"], ["redis"]]


@pytest.mark.parametrize("gate", ["max_cards", "max_per_turn"])
def test_zero_turns_it_off(chat, gate):
    configure(**{gate: 0})
    write_record(chat.project, "tabs", "Prefer tabs", core=True)
    assert chat.why_silent(REDIS) == chat.why_silent(start()) == "turned-off"


def test_a_record_comes_once_a_conversation(chat):
    assert chat.cards(REDIS) == ["redis"]
    assert chat.why_silent(prompt(TOPICS["redis"])) == "already-given"
    chat.send(start("resume"))
    assert chat.why_silent(REDIS) == "already-given"
    assert Conversation(chat.project).cards(REDIS) == ["redis"]
    assert chat.cards(REDIS | {"agent_id": "helper"}) == ["redis"]


@pytest.mark.parametrize(
    "event",
    [
        start("compact"),
        start("clear"),
        {"hook_event_name": "PreCompact"},
        {"hook_event_name": "PostCompact"},
    ],
)
def test_it_comes_again_after_compaction(chat, event):
    other = Conversation(chat.project)
    assert chat.cards(REDIS) == other.cards(REDIS) == ["redis"]
    assert chat.send(event) == ""
    assert [chat.cards(REDIS), other.cards(REDIS)] == [["redis"], []]


def test_it_comes_again_once_it_is_far_behind(chat):
    configure(repeat_after=3)
    spoke = [bool(chat.send(prompt(TOPICS["redis"]))) for _ in range(5)]
    assert spoke == [True, False, False, True, False]


def test_a_record_that_keeps_firing_cools_down_but_not_for_its_own_error(chat, monkeypatch):
    asked = prompt(TOPICS["redis"])
    assert all(Conversation(chat.project).send(asked) for _ in range(5))
    assert chat.why_silent(asked) == "cooling-down"
    assert chat.cards(prompt(TOPICS["kafka"])) == ["kafka"]
    assert all(Conversation(chat.project).send(REDIS) for _ in range(7))
    later = time.time() + 61 * 60
    monkeypatch.setattr(time, "time", lambda: later)
    assert chat.cards(asked) == ["redis"]


def test_a_much_read_file_does_not_cool_its_lesson_for_a_failure(chat):
    configure(cooldown_after=1, max_cards=5, max_bytes=5000)
    assert "redis" in Conversation(chat.project).cards(read("app.py"))
    assert chat.why_silent(read("app.py")) == "cooling-down"
    assert chat.cards(REDIS) == ["redis"]


def test_core_records_never_cool_down(chat):
    configure(cooldown_after=1)
    write_record(chat.project, "tabs", "Prefer tabs", core=True)
    assert [Conversation(chat.project).cards(start()) for _ in range(3)] == [["tabs"]] * 3


def test_observing_logs_the_same_decisions_and_uses_nothing_up(chat):
    configure(observe_only=True)
    assert chat.why_silent(REDIS) == "observed"
    assert chat.last["records"][0]["id"] == "redis"
    assert chat.why_silent(REDIS) == "already-given"
    configure()
    assert chat.cards(REDIS) == ["redis"]


def test_the_largest_settings_are_just_open_gates(chat):
    names = (
        "max_cards max_bytes max_per_turn repeat_after cooldown_after cooldown_minutes deadline_ms"
    )
    configure(**dict.fromkeys(names.split(), 2**63 - 1))
    assert chat.cards(REDIS) == ["redis"]


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("max_cards = 0", "turned-off"),
        ("max_bytes = 10", "byte-limit"),
        ("max_per_turn = 0", "turned-off"),
        ("cooldown_after = 0", "cooling-down"),
        ("observe_only = true", "observed"),
    ],
)
def test_a_project_can_tighten_a_gate(chat, line, reason):
    chat.project.write(".compound.toml", f"[hook]\n{line}\n")
    assert chat.why_silent(prompt(TOPICS["redis"])) == reason


def test_a_project_cannot_loosen_a_gate(chat):
    loose = (
        "max_cards = 9\nmax_per_turn = 9\nrepeat_after = 0\nobserve_only = false\nextract = true"
    )
    chat.project.write(".compound.toml", f"[hook]\n{loose}\n")
    configure(max_per_turn=1)
    assert [len(chat.cards(read("app.py"))) for _ in range(2)] == [2, 0]
    assert chat.why_silent(prompt(TOPICS["kafka"])) == "already-given"
    assert chat.why_silent({"hook_event_name": "Stop"}) == "turn-ended"
    configure(observe_only=True)
    assert chat.why_silent(REDIS) == "observed"


def test_parallel_hooks_give_a_record_once(chat):
    assert sorted(chat.together([REDIS] * 5)) == [[], [], [], [], ["redis"]]
    assert chat.project.ok("log")["counts"]["reasons"] == {
        "already-given": 3,
        "circling": 1,
        "injected": 1,
    }


def test_parallel_hooks_share_the_turns_injections(chat):
    assert sorted(map(len, chat.together(EACH))) == [0, 0, 1, 1, 1]


@pytest.fixture
def billing(tmp_path):
    other = Project(tmp_path / "billing").init()
    tenant_lesson(other)
    write_record(other, "tabs", "Prefer tabs", core=True)
    return other


def register(other, **settings):
    configure(projects=f"billing = '{other.root}'", **settings)


def test_another_project_is_searched_only_by_the_users_setting(chat, billing):
    register(billing)
    chat.project.write(".compound.toml", "[hook]\nall_projects = true\n")
    assert chat.send(failure(SYMPTOM)) == ""
    register(billing, all_projects=True)
    chat.project.write("src/jobs.py", "another file of the same name\n")
    text = chat.send(failure(SYMPTOM))
    assert "  id: tenant | project: billing | fresh |" in text
    assert "compound inspect --id ID --project PROJECT" in text
    assert chat.project.ok("inspect", "--id", "tenant", "--project", "billing")["id"] == "tenant"


def test_another_projects_files_and_core_records_are_its_own(chat, billing):
    register(billing, all_projects=True)
    assert chat.send(start()) == chat.send(read("src/jobs.py")) == ""


def test_a_project_with_no_records_hears_from_others_once_and_gets_no_files(project, billing):
    register(billing, all_projects=True)
    chat = Conversation(project)
    assert chat.cards(failure(SYMPTOM)) == ["tenant"]
    assert chat.why_silent(failure(SYMPTOM)) == "already-given"
    assert [path.name for path in project.root.iterdir()] == [".git"]


def test_a_project_that_has_gone_is_a_warning(chat, billing):
    register(billing, all_projects=True)
    shutil.move(billing.root, billing.root.with_name("moved"))
    assert chat.cards(REDIS) == ["redis"]
    assert "Project billing was not searched" in chat.last["warnings"][0]


def test_a_relative_folder_starts_from_the_settings_as_it_does_for_recall(chat, billing):
    folder = os.path.relpath(billing.root, config.user_folder())
    configure(projects=f"billing = '{folder}'", all_projects=True)
    assert chat.cards(failure(SYMPTOM)) == ["tenant"]


def test_an_own_card_can_be_inspected_though_another_project_has_the_name(chat, billing):
    configure(projects=f"'{chat.project.root.name}' = '{billing.root}'", all_projects=True)
    assert "id: redis | project: . |" in chat.send(REDIS)
    assert chat.project.ok("inspect", "--id", "redis", "--project", ".")["id"] == "redis"
