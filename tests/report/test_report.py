"""The to-do list and the counts of use, as JSON, text and Markdown."""

import json
import shlex
import shutil
import subprocess

import pytest
from hook_support import (
    SYMPTOM,
    Conversation,
    claude,
    configure,
    failure,
    tenant_lesson,
    tool,
    write_record,
)
from pool_fix import BEFORE, fixed
from support import OWN, Project, posix_only

from compound import api
from compound.base import limits
from compound.inbox.candidates import Solution
from compound.inbox.store import InboxStore
from compound.project.workspace import Workspace
from compound.records import store

THEIRS = "---\ntitle: Pelican uploads are dropped\n---\n\n## Fix\n\nRaise the gateway's limit.\n"
PORT_ERROR = "Error: listen EADDRINUSE: address already in use :::5173"


def todo(project, *flags):
    return [(item["id"], item["reason"]) for item in project.ok("report", *flags)["todo"]]


def meet(project, error, conversations=1):
    configure(cooldown_after=1000)
    return [Conversation(project).cards(failure(error)) for _ in range(conversations)]


def candidate(project, error, conversations):
    draft = {"kind": "solution", "title": error, "symptoms": [error]}
    found = Solution(id=f"solution-{conversations:012}", draft=draft, conversations=conversations)
    InboxStore(Workspace(project.root)).put(found)
    return found.id


def test_the_most_urgent_comes_first_and_each_says_what_to_run(project):
    project.write("docs/solutions/a/uploads.md", THEIRS)
    write_record(project, "freeze", "Code freeze", valid_until="2020-01-31", kind="state")
    for name in ("copy-1", "copy-2"):
        write_record(project, name, "Gradle daemon vanished", kind="fact", aliases=["oom"])
    project.write("docs/solutions/torn.md", "---\ntitle: [\n---\n\nText.\n")
    recurring = candidate(project, PORT_ERROR, 3)
    candidate(project, "Error: seen only once here", 1)
    fixed(project)
    project.write("src/pool.py", BEFORE)
    report = project.ok("report")
    assert [(item["id"], item["reason"]) for item in report["todo"]] == [
        ("redis-pool", "stale"),
        (recurring, "no-lesson"),
        ("torn", "broken"),
        ("copy-2", "duplicate"),
        ("freeze", "expired"),
        ("a/uploads", "no-cues"),
        ("redis-pool", "no-cues"),
    ]
    assert "`src/pool.py`" in report["todo"][0]["message"]
    for item in report["todo"]:
        assert item["message"].endswith(f"Run `{item['command']}`.")
        done = project.run(*shlex.split(item["command"])[1:], stdin='{"aliases": ["other"]}')
        assert done.err == "", item
    assert [reason for _, reason in todo(project)] == ["stale", "no-lesson", "broken"]


def test_a_stale_lesson_that_is_given_comes_before_one_that_is_not(project):
    fixed(project)
    tenant_lesson(project)
    assert meet(project, SYMPTOM) == [["tenant"]]
    project.write("src/pool.py", BEFORE)
    (project.root / "src/jobs.py").unlink()
    assert todo(project, "--reason", "stale") == [("tenant", "stale"), ("redis-pool", "stale")]
    project.ok("retire", "tenant")
    assert "tenant" not in dict(todo(project))


def drop_what_one_of_many_names(project):
    project.write("src/jobs.py", "def drain_retry_queue():\n    pass\n")
    many = "## Jobs pile up\n\nCall `drain_retry_queue` first.\n\n## Logs are loud\n\nUse INFO.\n"
    project.write("docs/solutions/lessons.md", f"# Lessons\n\n{many}")
    project.commit()
    project.write("src/jobs.py", "import os\n")
    project.commit("Drop the queue")


def test_in_a_file_of_many_only_the_lesson_that_names_what_is_gone_is_stale(project):
    drop_what_one_of_many_names(project)
    (item,) = project.ok("report", "--output", "a.html")["todo"]
    assert (item["id"], item["reason"]) == ("lessons#jobs-pile-up", "stale")
    assert "<code>drain_retry_queue</code>" in project.read("a.html")
    # The page holds the name now, and is not taken for code.
    (gone,) = project.ok(*item["command"].split()[1:], "--brief")["goneNames"]
    assert gone["changedIn"]["subject"] == "Drop the queue"


def test_inspect_and_recall_judge_one_lesson_of_many_as_the_report_does(project):
    drop_what_one_of_many_names(project)
    shown = project.inspect("lessons#jobs-pile-up")
    assert (shown["freshness"], shown["goneNames"][0]["name"]) == ("stale", "drain_retry_queue")
    assert project.inspect("lessons#logs-are-loud")["freshness"] == "unpinned"
    assert project.ok("recall", "jobs pile up")["results"][0]["freshness"] == "stale"


def test_only_a_record_that_can_take_cues_is_asked_for_them(project):
    many = "".join(
        f"## {name} fails at night\n\nRestart {name}.\n\n" for name in ("Kafka", "Redis")
    )
    project.write("docs/solutions/lessons.md", f"# Lessons\n\n{many}")
    write_record(project, "rule", "Use pnpm", commands=["npm install"], kind="fact")
    project.write("docs/solutions/old.md", "---\nstatus: deprecated\n---\n\n# Old\n\nText.\n")
    report = project.ok("report")
    assert (report["todo"], report["lessons"]) == ([], 3)


def test_a_batch_for_cues_has_the_errors_that_each_record_quotes(project):
    body = (
        "## Problem\n\n`send` stalls, with `upload failed: body too large` from `nginx`.\n\n"
        "```\nValueError: chunk is over the limit\nassert size == limit, 'upload failed'\n```\n\n"
        "## Fix\n\nRaise the limit.\n"
    )
    for number in range(25):
        project.write(f"docs/solutions/n{number:02}.md", f"# Upload {number}\n\n{body}")
    batch = project.ok("report", "--reason", "no-cues", "--brief")
    assert (len(batch["todo"]), batch["counts"]["no-cues"]) == (20, 25)
    assert batch["todo"][0]["excerpt"]["fix"] == "Raise the limit."
    assert batch["todo"][0]["excerpt"]["errors"] == [
        "upload failed: body too large",
        "ValueError: chunk is over the limit",
    ]


def test_an_error_that_the_hook_keeps_seeing_wants_a_lesson_until_it_has_one(project):
    tenant_lesson(project, aliases=["no tenant"])
    meet(project, PORT_ERROR)
    meet(project, "src/a.ts(3,1): error TS2304: Cannot find name 'total'.", 3)
    assert todo(project) == []
    meet(project, PORT_ERROR.replace("5173", "5174"))
    (item,) = project.ok("report")["todo"]
    assert item["reason"] == "no-lesson" and "EADDRINUSE" in item["title"]
    project.capture(symptoms=["listen EADDRINUSE: address already in use"], aliases=["port taken"])
    assert todo(project) == []


def test_a_lesson_that_fails_more_often_than_it_helps_is_to_be_looked_at(project):
    def conversation(rerun):
        talk = Conversation(project)
        assert talk.cards(failure(SYMPTOM, "pytest")) == ["tenant"]
        talk.send(tool("Edit", {"file_path": str(project.root / "src/jobs.py")}))
        talk.send(rerun)

    configure()
    tenant_lesson(project, aliases=["no tenant"])
    conversation(failure(SYMPTOM, "pytest"))
    assert todo(project) == [("tenant", "did-not-help")]
    conversation(claude("pytest", "3 passed in 0.1s"))
    report = project.ok("report")
    assert report["todo"] == []
    for counts in (report["use"], *report["use"]["lessons"]):
        assert (counts["given"], counts["helped"], counts["didNotHelp"]) == (2, 1, 1)


def test_use_outlasts_the_log(project, monkeypatch):
    monkeypatch.setattr(limits, "HOOK_LOG_BYTES", 500)
    tenant_lesson(project)
    project.capture()
    assert meet(project, SYMPTOM, 9) == [["tenant"]] * 9
    assert project.ok("log")["counts"]["cards"]["tenant"] < 9
    use = project.ok("report")["use"]
    assert (use["given"], sum(use["days"].values()), use["neverGiven"]) == (9, 9, ["redis-pool"])
    assert [(one["id"], one["given"]) for one in use["lessons"]] == [("tenant", 9)]
    assert "this machine alone" in use["note"]


def test_use_outlasts_a_worktree_and_leaves_out_what_was_only_observed(project, tmp_path):
    tenant_lesson(project)
    project.commit()
    project.git("worktree", "add", "-q", str(tmp_path / "other"))
    assert meet(Project(tmp_path / "other"), SYMPTOM) == [["tenant"]]
    project.git("worktree", "remove", "--force", str(tmp_path / "other"))
    configure(observe_only=True)
    assert Conversation(project).why_silent(failure(SYMPTOM)) == "observed"
    assert project.ok("report")["use"]["given"] == 1


def test_cards_that_only_the_log_has_are_counted(project):
    tenant_lesson(project)
    meet(project, SYMPTOM, 2)
    shutil.rmtree(project.root / ".git/compound/use")
    assert project.ok("report")["use"]["given"] == 2


def test_a_personal_lesson_is_not_this_projects_use(project):
    project.capture()
    project.capture("--personal", title="Jobs lose their tenant", symptoms=[SYMPTOM])
    assert meet(project, SYMPTOM) == [["redis-pool"]]
    assert project.ok("report")["use"]["neverGiven"] == ["redis-pool"]


def test_the_terminal_gets_one_screen(project, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    tenant_lesson(project)
    meet(project, SYMPTOM)
    for number in range(40):
        name = f"{number}-{'long-' * 15}name"
        write_record(
            project, name, f"Freeze \x1b[2J {number}", valid_until="2020-01-01", kind="fact"
        )
    lines = project.run("report", "--format", "text").out.splitlines()
    assert sum(len(line) // 81 + 1 for line in lines) <= 23
    assert "To do: 40 expired, 1 no-cues" in lines
    assert "this machine alone" in " ".join(map(str.strip, lines[-2:]))  # Windows wraps sooner.
    whole = project.run("report", "--format", "text", "--reason", "expired").out
    assert whole.count("compound retire") == 40 and "\x1b" not in whole


def test_the_terminal_names_a_broken_record(project, monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")
    project.write("docs/solutions/deep/torn.md", "---\ntitle: `x` fails\n---\n\nText.\n")
    shown = project.run("report", "--format", "text").out
    assert "deep/torn: Line 2" in shown and "starts with `, @" in shown


def test_a_recall_that_finds_nothing_points_to_a_waiting_inbox(project):
    assert "inbox" not in project.run("recall", "port", "--format", "text").out.split("docs")[-1]
    candidate(project, PORT_ERROR, 3)
    assert "lists its 1 candidate." in project.run("recall", "port", "--format", "text").out


def test_markdown_keeps_a_records_text_in_code_spans(project):
    project.write("docs/solutions/a.md", "# Ask @ops about `#12` <b>now</b>\n\nText.\n")
    text = project.run("report", "--format", "markdown").out
    assert "#### No cues (1)\n\n- [ ] `` Ask @ops about `#12` <b>now</b> ``: " in text


@posix_only
def test_a_command_is_safe_to_paste(project):
    project.write("docs/solutions/-a $(touch made) b.md", THEIRS)
    (item,) = project.ok("report")["todo"]
    given = json.dumps({"aliases": ["too big"]}).encode()
    subprocess.run(item["command"], shell=True, cwd=project.root, input=given, check=True)
    assert todo(project) == [] and not (project.root / "made").exists()


def shared(project):
    """The page and the Markdown."""
    posted = project.run("report", "--format", "markdown", "--output", "a.html").out
    return project.read("a.html"), posted


def test_what_is_shared_has_no_trace_of_a_git_ignored_record(project):
    project.capture(title="Gradle daemon vanished")
    write_record(project, "heron-copy", "Heron", kind="fact", symptoms=[SYMPTOM], tags=["heron"])
    project.write(f"{OWN}/heron-twin.md", project.read(f"{OWN}/redis-pool.md"))
    project.write(f"{OWN}/heron-torn.md", "---\ntitle: [\n---\n\nText.\n")
    project.write(f"{OWN}/heron-bytes.md", b"\xff\xfe")
    project.write(".gitignore", "heron-*\n")
    assert meet(project, SYMPTOM) == [["heron-copy"]]
    for text in shared(project):
        assert "heron" not in text.lower() and "Gradle daemon vanished" in text
        assert "private: 4 records." in text and "No card has been given yet" in text
    own = project.ok("report", "--output", "a.html")
    assert own["use"]["given"] == 1 and own["counts"].keys() >= {"broken", "duplicate"}
    assert "private: 4 records." in own["warnings"][-1]


def test_what_is_shared_quotes_no_log_and_no_path_of_this_machine(project, monkeypatch):
    monkeypatch.setattr(limits, "RECORD_BYTES", 5000)
    project.write("docs/solutions/large.md", "x" * 6000)
    tenant_lesson(project)
    meet(project, PORT_ERROR, 2)
    waiting = candidate(project, "SyncError: jane.roe is bankrupt", 3)
    assert project.ok("report")["counts"]["no-lesson"] == 2
    for text in shared(project):
        assert "jane.roe" not in text and "EADDRINUSE" not in text
        assert f"compound inbox show {waiting}" in text and "2 conversations" in text
        assert "large.md is over the limit" in text and str(project.root) not in text


def test_a_file_of_many_lessons_is_not_read_for_each(project, monkeypatch):
    many = "".join(f"## Job {n} stalls\n\nRestart w{n}.\n\n" for n in range(50))
    project.write("docs/solutions/lessons.md", f"# Lessons\n\n{many}")
    reads, read = [], store.read
    monkeypatch.setattr(store, "read", lambda *given: reads.append(1) or read(*given))
    assert project.ok("report")["lessons"] == 50 and 0 < len(reads) < 6


def test_the_page_replaces_only_an_earlier_page(project):
    project.capture()
    for _ in range(2):
        assert project.ok("report", "--output", "a.html")["page"] == str(project.root / "a.html")
    project.write("index.html", "<p>Mine</p>")
    assert project.error("report", "--output", "index.html")["error"] == "ALREADY_EXISTS"
    assert project.error("report", "--output", f"{OWN}/redis-pool.md")["error"] == "INVALID_INPUT"
    assert project.read("index.html") == "<p>Mine</p>"


@posix_only
def test_the_page_is_not_written_through_a_link_that_leaves_the_workspace(project, tmp_path):
    (project.root / "lessons.html").symlink_to(tmp_path / "outside.html")
    assert project.error("report", "--output", "lessons.html")["error"] == "UNSAFE_PATH"
    assert not (tmp_path / "outside.html").exists()


def test_the_api_gives_what_the_command_does(project):
    assert api.report(workspace=project.root, output=project.root / "empty.html")["todo"] == []
    project.capture()
    assert api.report(workspace=project.root) == project.ok("report")
    for wrong in ({"reason": "old"}, {"limit": -1}):
        with pytest.raises(api.CompoundError, match=next(iter(wrong))):
            api.report(workspace=project.root, **wrong)
