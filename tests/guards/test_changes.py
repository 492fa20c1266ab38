"""`check` fails on the matches that a branch, or the next commit, adds."""

import json
import subprocess

import pytest
import yaml
from guard_support import BAD, ENDLESS, FIX, GOOD, GUARD, RECORD, RULE, guarded
from support import ROOT, posix_only

from compound.base import limits

FILLER = "".join(f"value_{n} = {n}\n" for n in range(12))
ALLOW = "# compound:allow ext-diff (wanted here)"


def found(project, *flags, code="REPEATED"):
    findings = json.loads(project.run("check", *flags).out)["findings"]
    return [one for one in findings if one["code"] == code]


def places(project, *flags, code="REPEATED"):
    return [f"{one['path']}:{one['line']}" for one in found(project, *flags, code=code)]


def test_a_new_match_fails_and_an_old_one_is_a_note(project):
    project.write("src/old.py", f"{BAD}\n")
    guarded(project)
    assert project.run("check").status == 0
    assert [one["severity"] for one in found(project)] == ["note"]
    project.write("src/new.py", f"import os\n{BAD}\n")
    result = project.run("check", "--base", "main", "--format", "github")
    assert result.status == 1 and result.out.count("::error") == 1
    assert "::error file=src/new.py,line=2" in result.out and FIX in result.out


@pytest.mark.parametrize(
    ("after", "added"),
    [
        ({"a": f"import os\n{FILLER}x = {BAD}\n"}, []),
        ({"a": f"x = {BAD}\n{FILLER}"}, []),
        ({"a": f"{FILLER}x = run(\n    'git',\n    'diff',\n    path,\n)\n"}, []),
        ({"a": f"{FILLER}x = run('git', 'diff', name)\n"}, []),
        ({"a": None, "b": f"{FILLER}x = {BAD}\n"}, []),
        ({"a": FILLER, "b": f"def f():\n    x = {BAD}\n"}, []),
        ({"a": f"x = {BAD}\n{FILLER}x = {BAD}\n"}, ["src/a.py:1"]),
        ({"b": f"x = {BAD}\n"}, ["src/b.py:1"]),
        ({"a": f"{FILLER}x = {GOOD}\n", "b": f"x = {BAD}\n"}, ["src/b.py:1"]),
        ({"a": f"{FILLER}x = {GOOD}\ny = run('git', 'diff', other)\n"}, ["src/a.py:14"]),
    ],
    ids=[
        "pushed-down",
        "moved-up",
        "wrapped",
        "edited",
        "renamed",
        "moved-out",
        "doubled",
        "copied",
        "traded",
        "swapped",
    ],
)
def test_which_matches_are_new(project, after, added):
    project.write("src/a.py", f"{FILLER}x = {BAD}\n")
    guarded(project)
    for name, text in after.items():
        file = project.write(f"src/{name}.py", text or "")
        if text is None:
            file.unlink()
    project.commit()
    assert places(project, "--base", "main") == added


@pytest.mark.parametrize(
    ("code", "lines"),
    [
        (f"{BAD}  {ALLOW}\n{BAD}\n", [2]),
        (f"{ALLOW}\n{BAD}\n{BAD}\n", [3]),
        (f"run(\n    'git', 'diff'\n)  {ALLOW}\n", []),
        (f"{BAD}  # compound:allow other, ext-diff.\n", []),
        (f"{BAD}  # compound:allow ext-diff-2\n", [1]),
        (f"print('compound:allow ext-diff')\n{BAD}\n", [2]),
    ],
)
def test_an_exception_is_a_comment(project, code, lines):
    guarded(project)
    project.write("src/a.py", code)
    assert [one["line"] for one in found(project, "--base", "main")] == lines


def test_taking_an_exception_away_makes_a_place_new(project):
    project.write("src/a.py", f"{ALLOW}\n{BAD}\n")
    guarded(project)
    project.write("src/a.py", f"{BAD}\n")
    assert places(project, "--base", "main") == ["src/a.py:1"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "gbk"])
def test_files_as_people_save_them(project, encoding):
    guarded(project)
    project.write("src/差异.py", f"# 比较\r\n{BAD}\r\n".encode(encoding))
    assert places(project, "--base", "main") == ["src/差异.py:2"]


def test_a_text_guard_passes_over_its_own_record(project):
    project.commit()
    text = {"paths": ["**"], "text": "FROM …:latest", "bad": "FROM a:latest", "good": "FROM a:1"}
    guarded(project, text)
    project.write("Dockerfile", "# compound:allow ext-diff\nFROM a:latest\nFROM b:latest\n")
    assert places(project) == places(project, "--base", "main~") == ["Dockerfile:3"]


def test_what_cannot_be_checked_is_said_and_stops_nothing(project):
    guarded(project)
    project.write("src/broken.py", "x = 1\ndef f(:\n    pass\n")
    project.write("src/large.py", "#" * (limits.GUARDED_FILE_BYTES + 1))
    project.write("src/z.py", f"{BAD}\n")
    flags = ("--base", "main")
    assert places(project, *flags, code="UNCHECKED") == ["src/broken.py:2", "src/large.py:1"]
    assert places(project, *flags) == ["src/z.py:1"]
    assert project.run("check", *flags, "--format", "github").out.count("::warning file") == 2


@pytest.mark.slow
def test_a_rule_that_hangs_or_crashes_stops_nothing(project, monkeypatch):
    deep = {"kind": "assignment", "has": {"kind": "lambda", "stopBy": {"kind": "call"}}}
    guarded(project, ENDLESS, GUARD | {"rule": deep, "bad": "x = lambda: 1"}, GUARD)
    monkeypatch.setattr(limits, "GUARD_SECONDS", 1)
    project.write("src/deep.py", f"x = {'[' * 100_000}lambda: 1{']' * 100_000}\n")
    project.write("src/long.py", f"{BAD}\n" + "x\n" * 500)
    findings = json.loads(project.run("check", "--base", "main").out)["findings"]
    assert [(one["code"], one["path"]) for one in findings] == [
        ("REPEATED", "src/long.py"),
        ("UNCHECKED", "src/deep.py"),
        ("UNCHECKED", "src/long.py"),
    ]


def test_a_guard_broken_by_hand_is_an_error(project):
    guarded(project)
    project.write(RECORD, project.read(RECORD).replace("argument_list", "dictionary"))
    project.commit()
    assert places(project, code="BAD_GUARD") == [f"{RECORD}:5"] and project.run("check").status == 1
    project.ok("retire", "ext-diff")
    assert project.run("check").status == 0


NARROWER = RULE | {"has": {"pattern": "path"}}


@pytest.mark.parametrize(
    ("guards", "severity", "words"),
    [
        (None, "warning", "removes a guard"),
        ([GUARD | {"paths": ["src/new/*.py"]}], "warning", "src/a.py is no longer covered"),
        (
            [GUARD | {"rule": {"pattern": "eval($A)"}, "bad": "eval(a)"}],
            "warning",
            "`bad` example now passes",
        ),
        ([GUARD | {"rule": NARROWER}], "warning", "would have stopped src/a.py:1"),
        ([GUARD | {"paths": ["*.py"]}], "note", "changes a guard"),
    ],
)
def test_a_weakened_guard_is_in_the_summary(project, guards, severity, words):
    guarded(project)
    project.write("src/a.py", "run('git', 'diff', name)\n")
    project.ok("update", "ext-diff", "--input", "-", stdin=json.dumps({"guards": guards}))
    (finding,) = found(project, "--base", "main", code="WEAKENED_GUARD")
    assert finding["severity"] == severity and words in finding["message"]
    assert words in project.run("check", "--base", "main", "--format", "markdown").out


def test_deleting_or_retiring_a_lesson_removes_its_guard_but_moving_it_does_not(project):
    guarded(project)
    project.git("mv", RECORD, "docs/solutions/moved.md")
    assert not found(project, "--base", "main", code="WEAKENED_GUARD")
    project.git("reset", "-q", "--hard")
    project.ok("retire", "ext-diff")
    assert places(project, "--base", "main", code="WEAKENED_GUARD") == [f"{RECORD}:1"]
    (project.root / RECORD).unlink()
    assert places(project, "--base", "main", code="WEAKENED_GUARD") == [f"{RECORD}:1"]


@pytest.mark.parametrize("flags", [("--base", "main"), ("--staged",)])
@pytest.mark.parametrize(
    ("file", "text"),
    [
        (".compound.toml", 'root = "kb/solutions"'),
        (".compound-engineering/config.yaml", "docs_root: kb"),
    ],
)
def test_another_records_folder_removes_the_guards_that_stay_behind(project, flags, file, text):
    guarded(project)
    project.write(file, text)
    project.git("add", ".")
    assert places(project, *flags, code="WEAKENED_GUARD") == [f"{RECORD}:1"]
    project.git("mv", "docs", "kb")
    assert not found(project, *flags, code="WEAKENED_GUARD")


def test_staged_means_the_index(project):
    guarded(project)
    project.write("src/a.py", f"{BAD}\n")
    project.git("add", "src")
    project.write("src/a.py", f"{GOOD}\n")
    project.write("src/b.py", f"{BAD}\n")
    assert places(project, "--staged") == ["src/a.py:1"]


def test_a_merge_brings_no_new_match(project):
    project.write("src/both.py", FILLER)
    guarded(project)
    project.write("src/theirs.py", f"{BAD}\n")
    project.write("src/both.py", f"{FILLER}{BAD}\n")
    project.commit()
    project.git("checkout", "-q", "main")
    project.write("src/both.py", f"import os\n{FILLER}")
    project.commit()
    project.git("merge", "--no-commit", "topic")
    project.write("src/own.py", f"y = {BAD}\n")
    project.git("add", "src")
    assert places(project, "--staged") == ["src/own.py:1"]


@posix_only
def test_the_pre_commit_hook_stops_a_commit_of_all_changes(project):
    project.write("src/a.py", "x = 1\n")
    guarded(project)
    (hook,) = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())
    project.write(".git/hooks/pre-commit", f"#!/bin/sh\nexec {hook['entry']}\n").chmod(0o755)
    project.write("src/a.py", f"{BAD}\n")
    done = subprocess.run(["git", "commit", "-am", "x"], cwd=project.root, capture_output=True)
    assert done.returncode == 1 and b"src/a.py:1: error" in done.stderr


@pytest.mark.parametrize("is_committed", [True, False])
@pytest.mark.parametrize("flags", [(), ("--base", "main")])
def test_a_finding_shows_the_lines_that_went(project, flags, is_committed):
    lines = [f"option_{n} = load('setting_{n}', fallback={n})\n" for n in range(9)]
    project.write("src/a.py", "".join(lines) + FILLER)
    project.capture(files=["src/a.py:1-9"])
    project.commit()
    project.git("checkout", "-qb", "topic")
    project.write("src/a.py", "".join(lines[:7]) + FILLER)
    if is_committed:
        project.commit()
    (finding,) = found(project, *flags, code="STALE")
    assert finding["change"]["was"] == "".join(lines[7:]).strip()
