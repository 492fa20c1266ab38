"""What the first release stored still opens whole, and what it offered is still there."""

import json
import shutil

import pytest
from release_facts import RELEASED, anchor_facts, candidate_ids, json_keys, surface
from support import OWN, Project


def stored(name):
    return json.loads((RELEASED / f"{name}.json").read_bytes())


@pytest.fixture
def released(project):
    shutil.copytree(RELEASED / "workspace", project.root, dirs_exist_ok=True)
    shutil.copytree(RELEASED / "inbox", project.root / ".git/compound/inbox/root")
    project.commit()
    return project


def test_every_language_is_read_as_before_in_every_mode():
    assert anchor_facts() == stored("anchors")


def test_candidates_keep_their_ids(project):
    assert candidate_ids(project) == stored("candidates")


def test_no_flag_setting_or_name_is_gone():
    assert set(stored("surface")) - set(surface()) == set()


def test_no_json_key_is_gone(released):
    assert set(stored("keys")) - json_keys(released) == set()


def test_records_and_settings_open_whole(released):
    listed = released.ok("list")
    assert {one["id"]: (one["freshness"], one["inForce"]) for one in listed["records"]} == {
        "redis-pool": ("fresh", True),
        "old-pool": ("unpinned", False),
        "use-pnpm": ("unpinned", True),
        "math/sums": ("fresh", True),
    }
    assert listed["warnings"] == released.ok("check")["findings"] == []
    assert released.found("staging queue drains") == ["NOTES.md#staging"]
    assert released.git("status", "--porcelain") == ""


def test_anchors_keep_their_meaning(released):
    released.write("pool.py", f"import os\n\n\n{released.read('pool.py')}")
    assert released.inspect()["freshness"] == "intact"
    released.write("pool.py", released.read("pool.py").replace("with connection", "if connection"))
    assert released.inspect()["freshness"] == "stale"


def test_receipts_still_describe_their_record_and_code(released):
    run = released.inspect()["observed"]
    assert (run["outcome"], run["codeChanged"], run["recordChanged"]) == ("passed", False, False)
    finished = json.loads(max((released.root / OWN).glob("receipts/*/*.json")).read_bytes())
    for host in ("claude", "codex"):  # They were set up after the trial.
        released.ok("setup", host, "--remove")
    again = released.ok("verify", "redis-pool", "--", "git", "--version")["receipt"]
    digests = ("code", "watchedCode", "record")
    assert [json.loads(released.read(again))[key] for key in digests] == [
        finished[key] for key in digests
    ]


def test_the_promoted_skill_is_still_earned_and_still_ours(released):
    lessons = {one["id"]: one["stage"] for one in released.ok("promote")["lessons"]}
    assert lessons["redis-pool"] == "active"
    released.ok("retire", "redis-pool")
    assert released.ok("promote", "--apply")["removed"] == [
        ".agents/skills/lesson-redis-pool/SKILL.md"
    ]


def test_every_waiting_candidate_can_be_approved(released):
    listed = released.ok("inbox", "list")
    waiting = sorted(file.stem for file in (RELEASED / "inbox/waiting").iterdir())
    assert (sorted(one["id"] for one in listed["candidates"]), listed["warnings"]) == (waiting, [])
    for candidate in listed["candidates"]:
        given = json.dumps(dict.fromkeys(candidate["missing"], "The operator was wrong."))
        flags = ("--input", "-", "--allow-duplicate")
        saved = released.ok("inbox", "approve", candidate["id"], *flags, stdin=given)
        assert released.inspect(saved["id"])["title"] == candidate["title"]


def test_a_rejection_still_holds(released):
    assert released.ok("extract", RELEASED / "logs")["candidates"] == []
    shutil.rmtree(released.root / ".git/compound/inbox/root/decided")
    (offered,) = released.ok("extract", RELEASED / "logs")["candidates"]
    assert "ledger" in offered["title"]


def test_the_export_restores_every_byte(tmp_path):
    empty = Project(tmp_path / "empty").init()
    empty.ok("import", RELEASED / "export.json", "--apply")
    assert len(empty.ok("inbox", "approve", "--all")["approved"]) == 4
    for file in (RELEASED / "workspace/docs").rglob("*.md"):
        assert (empty.root / file.relative_to(RELEASED / "workspace")).read_bytes() == (
            file.read_bytes()
        )


@pytest.mark.parametrize("renewed", [False, True])
@pytest.mark.parametrize("host", ["claude", "codex"])
def test_what_setup_wrote_is_still_known_as_its_own(released, host, renewed):
    results = [released.ok("setup", host)] if renewed else []
    results.append(released.ok("setup", host, "--remove"))
    assert [text for result in results for text in result["warnings"] if "Kept" in text] == []
    assert not (released.root / f".{host}").exists()
