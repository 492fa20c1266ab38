import json
import os
import subprocess
from collections import Counter
from contextlib import suppress
from pathlib import Path

import pytest
from markdown_it import MarkdownIt
from pool_fix import AFTER, BEFORE, fixed
from support import COMPOUND, OWN, posix_only

RECORD = f"{OWN}/redis-pool.md"


def check(project, *flags):
    result = project.run("check", *flags)
    findings = json.loads(result.out)["findings"]
    return result.status, [(one["code"], one["path"], one["line"]) for one in findings]


@pytest.mark.parametrize(
    ("old", "new", "code", "line"),
    [
        (
            "tags: [redis]",
            "<<<<<<< HEAD\ntags: [a]\n=======\ntags: [b]\n>>>>>>> x",
            "CONFLICT_MARKERS",
            4,
        ),
        ("pytest -q", "<<<<<<< HEAD\na\n=======\nb\n>>>>>>> x", "CONFLICT_MARKERS", 27),
        ("[redis]", '"redis', "BAD_FRONT_MATTER", 4),
        ("under load", "since PR #12", "LOST_TEXT", 3),
        ("tags:", "title: Again\ntags:", "LOST_TEXT", 4),
        ("12 passed", "https://ci:made-up-pw@host.invalid", "SECRET", 30),
        ("title:", "name:", "INVALID_RECORD", 1),
        ("## Resolution", "## Musings", "INVALID_RECORD", 1),
        ("tags:", "valid_until: 01/02/2026\ntags:", "INVALID_RECORD", 4),
        ("tags:", "files: [../x]\ntags:", "INVALID_RECORD", 4),
    ],
)
def test_errors(project, old, new, code, line):
    project.capture()
    assert check(project) == (0, [])
    project.write(RECORD, project.read(RECORD).replace(old, new))
    assert check(project) == (1, [(code, RECORD, line)])


def test_other_tools_habits_are_no_errors(project):
    text = "---\nid: 7\nkind: [x]\nstatus: odd # yes\n---\n"
    text += "# T\n\nA\n=======\n\n```\n<<<<<<< HEAD\n```\n"
    project.write("docs/solutions/a.md", text)
    assert check(project) == (0, [])


@pytest.mark.parametrize("suffix", [".md", ".mdx", ".markdown"])
def test_a_successor_may_have_any_suffix(project, suffix):
    project.write("docs/solutions/old.md", "---\nsuperseded_by: new\n---\n# Old\n")
    new = project.write(f"docs/solutions/new{suffix}", "# New\n")
    project.commit()
    assert check(project) == (0, [])
    new.unlink()
    assert check(project, "--base", "HEAD")[1] == [("UNKNOWN_ID", "docs/solutions/old.md", 2)]


def test_warnings_and_notes(project):
    fixed(project)
    project.write("src/whole.py", "x = 1\n")
    project.capture("--allow-duplicate", id="twin", files=["src/whole.py"])
    project.write("src/whole.py", "x = 2\n")
    project.write("src/pool.py", BEFORE)
    project.write(
        "docs/solutions/a.md",
        "---\nrelated: [docs/solutions/lost.md]\n---\n`src/gone.py` `and/or`\n[b](b.md)",
    )
    project.write("docs/solutions/c.md", "---\nsuperseded_by: nobody\n---\n")
    status, findings = check(project)
    assert status == 0
    assert findings == [
        ("UNKNOWN_ID", "docs/solutions/a.md", 2),
        ("UNKNOWN_ID", "docs/solutions/a.md", 5),
        ("UNKNOWN_ID", "docs/solutions/c.md", 2),
        ("STALE", RECORD, 7),
        ("DUPLICATE", f"{OWN}/twin.md", 1),
        ("DRIFTED", f"{OWN}/twin.md", 7),
    ]
    assert check(project, "--fail-on", "stale")[0] == 1
    project.ok("retire", "redis-pool")
    assert check(project, "--fail-on", "stale")[0] == 0


def test_base_looks_only_at_the_branch(project):
    project.write("docs/solutions/old-fault.md", "---\ntitle: *x* y\n---\n")
    project.write("docs/solutions/mention.md", "# Mention\n\nSee `src/pool.py`.\n")
    fixed(project)
    project.git("checkout", "-qb", "work")
    assert check(project, "--base", "main") == (0, [])
    project.write("src/pool.py", "# One\n# Two\n" + AFTER.replace("'ok'", "'bad'"))
    project.commit()
    assert check(project, "--base", "main") == (
        0,
        [("STALE", "src/pool.py", 10), ("CITED_FILE", "src/pool.py", 1)],
    )
    assert "Redis pool exhausted under load" in project.run("check", "--base", "main").out
    assert check(project, "--base", "main", "--fail-on", "stale")[0] == 1
    project.write("docs/solutions/new.md", "---\ntitle: *x* y\n---\n")
    assert check(project, "--base", "main")[1][0] == (
        "BAD_FRONT_MATTER",
        "docs/solutions/new.md",
        2,
    )


def test_base_does_not_blame_a_branch_for_what_was_already_stale(project):
    fixed(project)
    project.write("src/pool.py", BEFORE)
    project.commit()
    project.write("src/pool.py", BEFORE + "x = 1\n")
    assert check(project, "--base", "HEAD", "--fail-on", "stale") == (
        0,
        [("CITED_FILE", "src/pool.py", 1)],
    )


def test_base_reports_a_deleted_file(project):
    fixed(project)
    project.git("rm", "-q", "src/pool.py")
    assert check(project, "--base", "HEAD") == (0, [("STALE", "src/pool.py", 1)])


@pytest.mark.parametrize(
    "flags", [["--base", "nowhere"], ["--nonsense"], ["--workspace", "absent"]]
)
def test_it_exits_2_when_it_cannot_run(project, flags):
    result = project.run("check", *flags)
    assert (result.status, result.out) == (2, "")
    assert json.loads(result.err)["message"]


def test_a_records_text_stays_text_in_every_format(project):
    title = "x\n::error::100% `` <img src=x> [a](b) @all [red]y[/red] \x1b[2J"
    project.write("a,b.py", "x = 1\n")
    project.write("docs/solutions/a.md", f"---\ntitle: {json.dumps(title)}\n---\n\nRun `a,b.py`.\n")
    project.commit()
    (project.root / "a,b.py").unlink()
    shown = {
        kind: project.run("check", "--base", "HEAD", "--format", kind).out
        for kind in ("github", "markdown", "text")
    }
    annotation, _ = shown["github"].splitlines()
    assert annotation.startswith("::warning file=a%2Cb.py,line=1,")
    assert "x%0A::error::100%25" in annotation
    page = MarkdownIt().render(shown["markdown"])
    assert "&lt;img src=x&gt; [a](b) @all" in page
    assert "[red]y[/red]" in shown["text"]
    assert "\x1b" not in "".join(shown.values())


def test_reading_files_and_calling_git_do_not_grow_with_the_records(project, monkeypatch):
    fixed(project)
    for number in range(30):
        copy = project.read(RECORD).replace(
            "src/pool.py", f"src/gone{number}.py" if number % 2 else "src/pool.py"
        )
        project.write(f"{OWN}/copy-{number}.md", copy)
    project.commit()
    project.write("src/pool.py", BEFORE)
    reads, calls = Counter(), []
    read_bytes, run = Path.read_bytes, subprocess.run
    monkeypatch.setattr(
        Path, "read_bytes", lambda path: reads.update([path.name]) or read_bytes(path)
    )
    monkeypatch.setattr(subprocess, "run", lambda *a, **k: calls.append(a) or run(*a, **k))
    assert len(check(project, "--base", "HEAD")[1]) == 16
    assert reads["pool.py"] <= 2  # To judge it, and to show it.
    assert len(calls) < 25


def test_a_harmless_credential_can_be_marked(project):
    line = "Log in at https://ci:made-up-pw@host.invalid"
    project.capture("--allow-secret", problem=line)
    assert check(project)[0] == 1
    marked = project.read(RECORD).replace(line, f"{line} <!-- compound:allow-secret -->")
    project.write(RECORD, marked)
    assert check(project) == (0, [])


def test_base_follows_a_file_that_moved_earlier(project):
    fixed(project)
    project.git("mv", "src", "lib")
    project.commit()
    project.write("lib/pool.py", f"import io\n{AFTER}")
    assert check(project, "--base", "HEAD") == (0, [("CITED_FILE", "lib/pool.py", 1)])


def test_a_conflicted_record_is_shown_with_a_warning_and_never_edited(project):
    project.capture()
    project.write(RECORD, project.read(RECORD) + "<<<<<<< HEAD\na\n=======\nb\n>>>>>>> x\n")
    assert "merge conflict" in project.inspect()["warnings"][0]
    assert project.error("retire", "redis-pool")["error"] == "MALFORMED_RECORD"


def test_a_folder_without_records_is_a_warning(project):
    assert "no records in" in project.ok("check")["warnings"][0]


@posix_only
def test_a_terminal_sees_the_work_go_on_and_no_word_of_drift(project):
    import pty

    project.write("src/pool.py", "SIZE = 1\n")
    for number in range(6):
        project.write(f"docs/solutions/n{number}.md", f"# Fault{number}\n\nSee `src/pool.py`.\n")
    project.commit()
    project.write("src/pool.py", "SIZE = 1\nWAIT = 2\n")
    project.commit()
    assert [one["code"] for one in project.ok("check")["findings"]] == ["DRIFTED"] * 6
    ours, theirs = pty.openpty()
    options = {"stdout": theirs, "stderr": theirs, "env": os.environ | {"TERM": "xterm"}}
    shown = b""
    with subprocess.Popen([*COMPOUND, "check"], cwd=project.root, **options):
        os.close(theirs)
        with os.fdopen(ours, "rb", 0) as screen, suppress(OSError):
            while chunk := screen.read(4096):
                shown += chunk
    assert b"Comparing the lessons" in shown and b"no findings" in shown
    assert b"[DRIFTED]" not in shown
