"""`--brief`, and the lessons that follow their owner."""

import json
import os

from hook_support import SYMPTOM, Conversation, configure, failure, read, start, tool
from support import OWN, Project, lesson


def test_a_brief_answer_is_enough_to_act_on(project):
    saved = project.capture("--brief")
    assert (saved["path"], saved["digest"]) == (f"{OWN}/redis-pool.md", project.inspect()["digest"])
    assert project.ok("recall", "--brief", "redis pool exhausted")["results"] == [
        {
            "id": "redis-pool",
            "path": saved["path"],
            "match": "strong",
            "freshness": "unpinned",
            "title": lesson()["title"],
            "fix": lesson()["resolution"],
        }
    ]


def test_three_long_hits_fit_in_1500_bytes(project):
    for number in range(5):
        fix = "先释放连接，再重试。" * 80
        project.capture("--allow-duplicate", id=f"redis-pool-{number}", resolution=fix)
    out = project.run("recall", "--brief", "redis pool exhausted").out
    assert len(out.encode()) < 1500
    assert [hit["fix"][:5] for hit in json.loads(out)["results"]] == ["先释放连接"] * 3


def test_a_personal_lesson_is_found_and_kept_from_any_project(project, tmp_path):
    project.capture("--personal")
    other = Project(tmp_path / "other").init()
    (hit,) = other.ok("recall", "redis pool exhausted")["results"]
    assert hit["project"] == "personal"
    assert other.ok("inspect", hit["id"], "--project", "personal") == other.inspect()
    other.ok("update", hit["id"], "--input", "-", stdin='{"aliases": ["no free socket"]}')
    assert project.found("no free socket") == ["redis-pool"]
    other.ok("retire", hit["id"])
    assert project.found("redis pool exhausted") == []
    assert project.git("status", "--porcelain") == other.git("status", "--porcelain") == ""


def test_a_personal_lesson_cites_no_file(project):
    assert "`paths`" in project.refused("--personal", files=["a.py"])["message"]


def test_a_personal_lesson_brings_cards_in_a_project_with_no_records(project):
    configure()
    cues = {"symptoms": [SYMPTOM], "commands": ["redis-cli flushall"], "paths": ["*.rdb"]}
    project.capture("--personal", core=True, **cues)
    before = tool("Bash", {"command": "redis-cli flushall"}) | {"hook_event_name": "PreToolUse"}
    for event in (start(), failure(SYMPTOM), before, read("dump.rdb")):
        assert "project: personal" in Conversation(project).send(event)
    assert os.listdir(project.root) == [".git"]
