"""Reviewing candidates."""

import json
import os
import signal
import subprocess
import sys

import pytest
import yaml
from conversations import BROKEN, CAUSE, ERROR, FIXED, Conversation, learned, sample, waiting
from guard_support import BAD, GUARD
from support import COMPOUND, OWN, Project, posix_only

from compound.inbox import inbox

OTHER = "\n\ndef scale(a):\n    return a * {}\n"


def fix_id(project):
    project.write("calc.py", FIXED)
    return learned(project, Conversation(project.root).recover())[0]["id"]


def approve(project, candidate, *flags, fields=CAUSE):
    return project.ok("inbox", "approve", candidate, "--input", "-", *flags, stdin=fields)


def refused(project, candidate, *flags, fields=CAUSE):
    error = project.error("inbox", "approve", candidate, "--input", "-", *flags, stdin=fields)
    assert candidate in [one["id"] for one in waiting(project)]
    return error


def test_a_candidate_is_outside_git_and_recall_until_it_is_approved(project):
    candidate = fix_id(project)
    assert project.git("status", "--porcelain", "--ignored") == "?? calc.py"
    assert project.found(ERROR) == [] and project.ok("inbox") == project.ok("inbox", "list")
    record = approve(project, candidate)
    assert project.found(ERROR) == [record["id"]] and waiting(project) == []
    text = project.read(record["path"])
    assert "The operator was wrong." in text and "host: dsh" in text and "seen in the log" in text
    assert project.error("inbox", "approve", candidate)["error"] == "ENOENT"


def test_the_root_cause_must_be_filled_in(project):
    candidate = fix_id(project)
    assert "rootCause" in project.error("inbox", "approve", candidate)["message"]
    assert "rootCause" in refused(project, candidate, fields='{"rootCause": " "}')["message"]
    assert not (project.root / "docs").exists()


@pytest.mark.parametrize(
    "fields",
    [
        "\ufeffroot_cause: 运算符写错了\r\n",
        '{"RootCause": "运算符写错了", "title": "加法结果不对", "tags": "calc"}',
    ],
)
def test_fields_as_people_write_them(project, fields):
    assert "运算符写错了" in project.read(approve(project, fix_id(project), fields=fields)["path"])


@pytest.mark.parametrize(
    ("title", "record_id"), [("Café doesn’t open", "cafe-doesnt-open"), ("加法不对", None)]
)
def test_the_records_id_follows_its_title(project, title, record_id):
    candidate = fix_id(project)
    record = approve(project, candidate, fields=json.dumps({"title": title} | json.loads(CAUSE)))
    assert record["id"] == (record_id or candidate)


def test_from_a_subfolder_and_a_legacy_code_page_to_strict_yaml(project):
    symptom, folder = "`make dist` failed: naïve retry → miss after PR #12", "services/billing"
    project.write(f"{folder}/calc.py", FIXED)
    Conversation(project.root / folder).recover(symptom).save()
    (found,) = project.ok("extract", cwd=folder)["candidates"]
    subprocess.run(
        [*COMPOUND, "inbox", "approve", found["id"], "--input", "-"],
        input="rootCause: naïve → 错".encode(),
        cwd=project.root / folder,
        env=os.environ | {"PYTHONIOENCODING": "cp1252"},
        check=True,
    )
    (record,) = (project.root / OWN).iterdir()
    _, front, body = record.read_text("utf-8").split("---\n")
    fields = yaml.safe_load(front)
    assert (fields["symptoms"], fields["files"][0]["path"]) == ([symptom], f"{folder}/calc.py")
    assert "naïve → 错" in body and os.listdir(project.root / folder) == ["calc.py"]


def test_what_show_prints_can_be_sent_back(project):
    candidate = fix_id(project)
    fields = json.dumps(project.ok("inbox", "show", candidate) | json.loads(CAUSE))
    assert approve(project, candidate, fields=fields)["id"].startswith("pytest-fails-keyerror")


def test_another_command_does_not_inherit_the_logs_result(project):
    fields = json.dumps(json.loads(CAUSE) | {"verification": {"command": "make check"}})
    assert "verification.result" in refused(project, fix_id(project), fields=fields)["message"]


def test_a_secret_is_caught(project):
    candidate, fields = fix_id(project), '{"rootCause": "postgres://app:made-up-pw@db.invalid/x"}'
    error = refused(project, candidate, fields=fields)
    assert error["error"] == "SECRET" and "made-up-pw" not in error["message"]
    assert approve(project, candidate, "--allow-secret", fields=fields)["freshness"] == "fresh"


@pytest.mark.parametrize("version", [3, 4])
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_anchors_are_the_logs_edits_and_not_what_is_uncommitted(project, version, ending):
    def freshness_with(text):
        project.write("calc.py", text.replace("\n", ending))
        return project.inspect(record["id"])["freshness"]

    project.write("calc.py", FIXED + OTHER.format(2))
    project.commit()
    project.write("calc.py", (FIXED + OTHER.format(3)).replace("\n", ending))
    record = approve(project, learned(project, sample("fixed", version))[0]["id"])
    assert (record["freshness"], record["warnings"]) == ("fresh", [])
    assert freshness_with(FIXED + OTHER.format(4)) == "intact"
    assert freshness_with(BROKEN + OTHER.format(3)) == "stale"


def test_a_fix_that_is_gone_is_reported_and_nothing_else_is_anchored(project):
    candidate = fix_id(project)
    project.commit()
    project.write("calc.py", BROKEN)
    record = approve(project, candidate)
    assert "no longer found in calc.py" in record["warnings"][-1]
    assert "anchors" not in project.read(record["path"])


def test_a_file_that_is_gone_is_not_cited(project):
    record = approve(project, learned(project, sample("fixed"))[0]["id"])
    assert record["freshness"] == "unpinned"
    assert record["warnings"] == ["calc.py is not here, so it is not cited."]


def test_a_match_is_a_duplicate_and_replace_updates_it(project):
    candidate = fix_id(project)
    old = project.capture(symptoms=[ERROR], problem=f"pytest fails with {ERROR}")
    error = refused(project, candidate)
    assert error["error"] == "DUPLICATE" and old["digest"] in error["message"]
    assert refused(project, candidate, "--replace", "0" * 64)["error"] == "CONFLICT"
    new = approve(project, candidate, "--replace", old["digest"])
    assert (new["id"], os.listdir(project.root / OWN)) == (old["id"], ["redis-pool.md"])
    project.write("calc.py", BROKEN)
    assert project.inspect()["freshness"] == "stale"


@pytest.mark.parametrize("fields", ["{}", CAUSE])
def test_replace_adds_to_what_a_person_wrote(project, fields):
    candidate = fix_id(project)
    old = project.capture(symptoms=["An older symptom"], resolution="Never call kill.")
    project.write(
        old["path"], project.read(old["path"]).replace("kill.", "kill.\n\n### Why\n\nLocks.")
    )
    before = project.read(old["path"])
    new = approve(project, candidate, "--replace", project.inspect()["digest"], fields=fields)
    after = project.read(new["path"])
    assert set(before.splitlines()) <= set(after.splitlines()) and after.count("### Why") == 1
    assert ERROR in after and "`a - b` became `a + b`" in after
    assert ("The operator was wrong." in after) == (fields == CAUSE)


def test_approve_all_leaves_what_is_incomplete(project):
    candidate = fix_id(project)
    project.ok(
        "extract", Conversation(project.root, "zh").say("好").prompt("不要用 pip，用 uv。").save()
    )
    result = project.ok("inbox", "approve", "--all")
    assert project.found("pip") == [one["id"] for one in result["approved"]] != []
    assert [one["id"] for one in result["skipped"]] == [candidate]
    assert project.error("inbox", "approve", "--all", candidate)["error"] == "INVALID_INPUT"


def test_the_inbox_and_its_rejections_survive_git_clean(project):
    fix, preference = learned(project, sample("correction"), sample("fixed"))[::-1]
    project.ok("inbox", "reject", fix["id"])
    project.git("clean", "-fdx")
    logs = (sample("fixed", 3), sample("fixed"))
    assert [one["id"] for one in learned(project, *logs)] == [preference["id"]]


def test_worktrees_share_the_inbox(project, tmp_path):
    candidate = fix_id(project)
    project.commit()
    project.git("worktree", "add", "-q", tmp_path / "linked")
    linked = Project(tmp_path / "linked")
    record = approve(linked, candidate)
    assert (linked.root / OWN / f"{record['id']}.md").exists() and waiting(project) == []


def test_each_workspace_of_a_repository_has_its_own(project):
    fix_id(project)
    project.write("service/.compound.toml", "")
    assert project.ok("inbox", "--workspace", "service", "list")["candidates"] == []


def test_without_git(tmp_path):
    folder = Project(tmp_path / "plain")
    assert waiting(folder) == [] and os.listdir(folder.root) == []
    record = approve(folder, fix_id(folder))
    assert folder.read(".compound/.gitignore") == "*\n"
    folder.write("calc.py", BROKEN)
    assert folder.inspect(record["id"])["freshness"] == "stale"
    assert folder.ok("extract")["candidates"] == []


def test_the_inbox_follows_a_later_git_init(tmp_path):
    folder = Project(tmp_path / "plain")
    candidate = fix_id(folder)
    assert [one["id"] for one in waiting(folder.init())] == [candidate]
    folder.git("clean", "-xdff")
    assert [one["id"] for one in waiting(folder)] == [candidate]


@pytest.mark.parametrize("action", ["show", "approve", "reject"])
@pytest.mark.parametrize("name", ["fix-000000000000", "../seen"])
def test_an_unknown_id(project, action, name):
    fix_id(project)
    assert project.error("inbox", action, name)["error"] == "ENOENT"


def test_a_damaged_candidate_hides_no_other(project):
    candidate = fix_id(project)
    project.write(".git/compound/inbox/root/waiting/fix-000000000000.json", "{")
    listed = project.ok("inbox", "list")
    assert [one["id"] for one in listed["candidates"]] == [candidate]
    assert "fix-000000000000.json is damaged" in listed["warnings"][0]


def test_a_logs_text_stays_text_on_a_terminal(project):
    (found,) = learned(project, Conversation(project.root).recover("OSError: [/b] \x1b]0;x\x07"))
    for command in (["list"], ["show", found["id"]]):
        shown = project.run("inbox", *command, "--format", "text").out
        assert "OSError: [/b]" in shown and "\x1b" not in shown


@posix_only
def test_the_walk_on_a_terminal(project, tmp_path, monkeypatch):
    import pty

    project.write("calc.py", FIXED)
    talk = Conversation(project.root).recover().prompt("Always use uv.").prompt("Never use sudo.")
    learned(project, talk.prompt("Never use tabs."))
    editor = tmp_path / "editor.py"
    editor.write_text(
        "import pathlib, sys\n"
        "draft = pathlib.Path(sys.argv[1])\n"
        "draft.write_text(draft.read_text().replace('|-\\n  \\n', '|-\\n  Typed by hand.\\n'))\n"
    )
    monkeypatch.setenv("VISUAL", f"{sys.executable} {editor}")
    keyboard, terminal = pty.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal)
    process = subprocess.Popen([*COMPOUND, "inbox"], cwd=project.root, **streams)
    os.close(terminal)
    with process, open(keyboard, "r+b", buffering=0) as screen:
        for answer in (b"a", b"a", b"what", b"r", b""):
            seen = b""
            while b"(q)uit" not in seen:
                seen += screen.read(4096)
            screen.write(answer + b"\n")
        assert process.wait(60) == 0
    assert [one["title"] for one in waiting(project)] == ["Never use tabs"]
    preference, fix = sorted((project.root / OWN).iterdir())
    assert "Always use uv." in preference.read_text() and "Typed by hand." in fix.read_text()
    assert "anchors" in fix.read_text()


def test_one_list_and_one_approval_triage_the_inbox(project):
    talk = Conversation(project.root).fail().say("The sign is wrong.").edit().run()
    learned(project, talk.prompt("Always use uv.").prompt("Never use tabs."))
    fix, uv, tabs = waiting(project)
    assert fix["brief"] == {
        "resolution": "- In `calc.py`, `a - b` became `a + b`",
        "command": "pytest",
        "symptoms": [ERROR],
        "fixedIn": 1,
        "remarks": ["The sign is wrong."],
    }
    decide = ("inbox", "approve", "--input", "-")
    for mistake in ({"id": "fix-000000000000"}, {"id": uv["id"], "reject": "maybe"}, tabs, {}):
        project.error(*decide, stdin=json.dumps([{"id": tabs["id"], "reject": True}, mistake]))
    given = [{"id": fix["id"]}, {"id": uv["id"], "title": "uv"}, {"id": tabs["id"], "reject": True}]
    done = project.ok(*decide, stdin=json.dumps(given))
    assert [one["candidate"] for one in done["approved"]] == [uv["id"]]
    assert (done["rejected"], done["skipped"][0]["id"]) == ([tabs["id"]], fix["id"])
    assert [one["id"] for one in waiting(project)] == [fix["id"]]


def test_decisions_may_be_written_in_yaml(project):
    kept, dropped = (one["id"] for one in two_preferences(project))
    given = f"- id: {kept}\n  reject: false\n- id: {dropped}\n  reject: true\n"
    done = project.ok("inbox", "approve", "--input", "-", stdin=given)
    assert ([one["candidate"] for one in done["approved"]], done["rejected"]) == ([kept], [dropped])


def two_preferences(project):
    talk = Conversation(project.root).say("Hello.").prompt("Always use uv.")
    return learned(project, talk.prompt("Never use tabs."))


def test_a_list_tells_where_each_guard_matches(project):
    project.write("src/stash.py", f"{BAD}\n")
    project.commit()
    given = [{"id": two_preferences(project)[0]["id"], "guards": [GUARD]}]
    done = project.ok("inbox", "approve", "--input", "-", stdin=json.dumps(given))
    assert [one["count"] for one in done["approved"][0]["guardMatches"]] == [1]


def test_a_signal_leaves_no_batch_half_done(project):
    two_preferences(project)
    with pytest.raises(KeyboardInterrupt):
        inbox.approve_all(
            workspace=project.root,
            progress=lambda _, done, __: signal.raise_signal(signal.SIGINT) if done else None,
        )
    assert (waiting(project), len(project.ok("list")["records"])) == ([], 2)
