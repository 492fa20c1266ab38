"""What each release stored still opens whole."""

import json
import os
import shutil

import pytest
from hook_support import Conversation, before, read
from support import DATA, OWN, Project

SECOND = pytest.mark.parametrize("released", ["0af25fd"], indirect=True)
HOSTS = ["dsh", "claude", "codex", "gemini", "opencode", "copilot", "cursor"]


@pytest.fixture(params=["b625fe5", "0af25fd"])
def released(request, project, home):
    project.stored = DATA / "released" / request.param
    places = {"workspace": project.root, "git": project.root / ".git/compound", "home": home}
    here = project.root.as_posix().encode()
    for name, place in places.items():
        for file in (project.stored / name).rglob("*"):
            if file.is_file():
                data = file.read_bytes().replace(b"/PROJECT", here)
                Project(place).write(file.relative_to(project.stored / name), data)
    project.commit()
    return project


def test_records_and_settings_open_whole(released):
    listed = released.ok("list")
    found = {one["id"]: (one["freshness"], one["inForce"]) for one in listed["records"]}
    assert found.pop("mail", ("fresh", True)) == ("fresh", True)
    assert found == {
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
    released.ok("setup", "--all", "--remove")  # They were set up after the trial.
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
    waiting = sorted(file.stem for file in (released.stored / "git/inbox/root/waiting").iterdir())
    assert (sorted(one["id"] for one in listed["candidates"]), listed["warnings"]) == (waiting, [])
    for candidate in listed["candidates"]:
        given = json.dumps(dict.fromkeys(candidate["missing"], "The operator was wrong."))
        flags = ("--input", "-", "--allow-duplicate")
        saved = released.ok("inbox", "approve", candidate["id"], *flags, stdin=given)
        assert released.inspect(saved["id"])["title"] == candidate["title"]


def test_a_rejection_still_holds(released):
    assert released.ok("extract", released.stored / "logs")["candidates"] == []
    shutil.rmtree(released.root / ".git/compound/inbox/root/decided")
    (offered,) = released.ok("extract", released.stored / "logs")["candidates"]
    assert "ledger" in offered["title"]


def test_the_export_restores_every_byte(released, tmp_path):
    empty = Project(tmp_path / "empty").init()
    empty.ok("import", released.stored / "export.json", "--apply")
    files = list((released.stored / "workspace/docs").rglob("*.md"))
    assert len(empty.ok("inbox", "approve", "--all")["approved"]) == len(files)
    for file in files:
        assert (empty.root / file.relative_to(released.stored / "workspace")).read_bytes() == (
            file.read_bytes()
        )


@SECOND
def test_a_trace_keeps_its_meaning(released):
    released.write("mail.py", f"import os\n\n\n{released.read('mail.py')}")
    assert released.inspect("mail")["freshness"] == "intact"
    released.write("mail.py", "def deliver_invoice(message):\n    return transport.send(message)\n")
    assert released.inspect("mail")["freshness"] == "stale"


@SECOND
def test_the_newer_keys_still_act(released):
    assert released.inspect("old-pool")["metadata"]["retiredReason"] == "It only hid the leak."
    assert Conversation(released).reply(before("npm install"))["permissionDecision"] == "deny"
    released.write("web/app.js", "")
    assert Conversation(released).cards(read("web/app.js")) == ["use-pnpm"]


@SECOND
def test_the_counts_in_gits_folder(released):
    (used,) = released.ok("report")["use"]["lessons"]
    assert (used["id"], used["given"], used["helped"]) == ("redis-pool", 1, 1)


@SECOND
def test_the_users_settings_and_own_lessons(released):
    listed = released.ok("projects", "list")
    assert ([one["exists"] for one in listed["projects"]], listed["warnings"]) == ([True], [])
    assert released.found("proxy drops websockets")[0] == "my-proxy"


def remove_without_complaint(project, *arguments, renewed):
    results = [project.ok("setup", *arguments)] if renewed else []
    results.append(project.ok("setup", *arguments, "--remove"))
    assert results[-1]["changes"]
    warnings = [text for result in results for text in result["warnings"]]
    assert [text for text in warnings if "not as compound" in text or "did not write" in text] == []


@pytest.mark.parametrize("renewed", [False, True])
@pytest.mark.parametrize("released", ["b625fe5"], indirect=True)
def test_what_the_first_setup_wrote_is_still_known_as_its_own(released, renewed):
    for host in ("claude", "codex"):
        remove_without_complaint(released, host, renewed=renewed)
        assert not (released.root / f".{host}").exists()


@pytest.mark.parametrize("renewed", [False, True])
@SECOND
@pytest.mark.skipif(os.name == "nt", reason="that setup wrote POSIX paths")
def test_what_setup_wrote_for_each_host_is_still_known_as_its_own(released, home, renewed):
    for host in HOSTS:
        remove_without_complaint(released, host, renewed=renewed)
        remove_without_complaint(released, host, "--user", renewed=renewed)
    hidden = {path.name for path in released.root.glob(".*")}
    assert hidden <= {".git", ".compound", ".compound.toml", ".agents"}
    assert [path.name for path in released.root.glob(".agents/*/*")] == ["lesson-redis-pool"]
    assert [path.name for path in home.iterdir()] == ["compound"]
