"""Records that nobody pinned get the truth from git's history."""

import json
import os
import subprocess
import sys

import pytest
from pool_fix import AFTER, BEFORE
from support import Project

LESSON = """\
---
title: Pool runs dry
---
## Problem

`fetch` in `src/pool.py` leaked. Copy `src/your_pool.py` as `my_fetch`.

## Solution

Give the connection back. Then call `count_open`.
"""
RECORD = "docs/solutions/leak.md"
COUNT = "def count_open(pool):\n    return len(pool)\n"
ELSEWHERE = AFTER.replace("flush", "drain")


@pytest.fixture
def unfixed(project):
    project.write("src/pool.py", BEFORE)
    project.write("src/stats.py", COUNT)
    project.commit("Start")
    return project


@pytest.fixture
def adopted(unfixed):
    unfixed.write("src/pool.py", AFTER)
    unfixed.write(RECORD, LESSON)
    unfixed.commit("Fix the leak")
    return unfixed


def change(project, path, text, message="Change"):
    project.write(path, text)
    project.commit(message)


def warnings(project, *flags):
    findings = json.loads(project.run("check", *flags).out)["findings"]
    return [one for one in findings if one["severity"] == "warning"]


def codes(project, *flags):
    return [one["code"] for one in warnings(project, *flags)]


def cloned(project, *flags):
    project.git("config", "uploadpack.allowFilter", "true")
    project.git("clone", "-q", *flags, project.root.as_uri(), "../clone")
    return Project(project.root.parent / "clone")


@pytest.mark.parametrize("is_pinned", [False, True])
@pytest.mark.parametrize(
    ("later", "expected"),
    [
        (AFTER, "fresh"),
        (ELSEWHERE, "intact"),
        (AFTER.replace("(connection, 'ok')", '(\n  connection,\n  "ok",\n)'), "intact"),
        (AFTER.replace("'ok'", "'done'"), "intact"),
        (BEFORE, "stale"),
        (AFTER.replace("    if value:\n        pool", "    # if value:\n    # pool"), "stale"),
    ],
)
def test_the_fix_that_a_record_came_with(adopted, is_pinned, later, expected):
    if is_pinned:
        adopted.ok("pin", "--all")
    adopted.write("src/pool.py", later)
    assert adopted.inspect("leak")["freshness"] == expected


def test_a_stale_record_shows_the_lines_and_the_commit_and_nothing_is_written(adopted):
    assert not warnings(adopted)
    change(adopted, "src/pool.py", BEFORE, "Simplify")
    culprit = adopted.git("rev-parse", "HEAD")
    for number in range(7):
        change(adopted, "src/pool.py", f"{BEFORE}size = {number}\n")
    (finding,) = warnings(adopted)
    assert (finding["code"], finding["changedIn"]["commit"]) == ("STALE", culprit)
    assert "pool.give(connection, 'ok')" in finding["change"]["was"]
    assert "Simplify" in adopted.run("inspect", "leak", "--format", "text").out
    assert "- if value:" in adopted.run("check", "--format", "markdown").out
    assert adopted.git("status", "--porcelain") == ""


def test_a_fix_that_only_deleted_lines(unfixed):
    unfixed.write("src/pool.py", BEFORE.replace("        pool.clear()\n", ""))
    change(unfixed, RECORD, LESSON)
    unfixed.write("src/pool.py", BEFORE)
    assert codes(unfixed) == ["STALE"]


def test_the_fix_may_be_in_another_commit_of_the_merged_branch(unfixed):
    unfixed.git("checkout", "-qb", "fix")
    change(unfixed, "src/pool.py", AFTER)
    change(unfixed, RECORD, LESSON)
    unfixed.git("checkout", "-q", "main")
    unfixed.git("merge", "-q", "--no-ff", "--no-edit", "fix")
    change(unfixed, "src/pool.py", BEFORE)
    assert codes(unfixed) == ["STALE"]


def test_a_record_may_name_the_file_of_its_fix_later(unfixed):
    unfixed.write("src/pool.py", AFTER)
    change(unfixed, RECORD, LESSON.replace("`src/pool.py`", "the pool"))
    change(unfixed, RECORD, LESSON)
    unfixed.write("src/pool.py", BEFORE)
    assert codes(unfixed) == ["STALE"]


def test_a_fix_may_come_with_any_edit_to_the_record(unfixed):
    change(unfixed, RECORD, LESSON)
    unfixed.write("src/pool.py", AFTER)
    change(unfixed, RECORD, f"{LESSON}\nNow this is done for us.\n")
    unfixed.write("src/pool.py", BEFORE)
    assert codes(unfixed) == ["STALE"]


@pytest.mark.parametrize(
    ("path", "text"),
    [
        (RECORD, LESSON.replace("---\n##", "aliases: [leak, 泄漏]\n---\n\n##")),
        (RECORD, LESSON.replace(". ", ".\n").replace("\n", "\r\n")),
        (RECORD, LESSON.replace("src/pool.py", "pool.py")),
        ("docs/solutions/bugs/moved.md", LESSON),
        (RECORD, f"{LESSON}\nAsk the platform team about `src/pool.py` and `count_open`.\n"),
        (RECORD, f"{LESSON}\n现在连接池会自动归还。\n"),
    ],
)
def test_no_edit_clears_an_alarm(adopted, path, text):
    adopted.write("src/stats.py", "")
    change(adopted, "src/pool.py", BEFORE)
    (adopted.root / RECORD).unlink()
    adopted.write(path, text)
    assert sorted(codes(adopted)) == ["GONE_NAME", "STALE"]
    adopted.commit()
    adopted.ok("pin", "--all")
    assert sorted(codes(adopted)) == ["GONE_NAME", "STALE"]


def test_a_hit_stays_stale_between_an_edit_and_the_next_check(adopted):
    change(adopted, "src/stats.py", "")
    adopted.run("check")
    for text, expected in (
        (f"{LESSON}\nAsk us.\n", "stale"),
        (LESSON.replace("_open", ""), "fresh"),
    ):
        adopted.write(RECORD, text)
        assert (
            adopted.ok("recall", "--query", "pool runs dry")["results"][0]["freshness"] == expected
        )


def test_a_remark_that_comes_with_the_undoing_is_no_new_fix(adopted):
    adopted.write("src/pool.py", BEFORE)
    change(adopted, RECORD, f"{LESSON}\nAsk the platform team about `src/pool.py`.\n")
    assert codes(adopted) == codes(adopted, "--base", "HEAD^") == ["STALE"]


def test_correcting_a_moved_path_does_not_clear_its_undone_fix(adopted):
    adopted.git("mv", "src/pool.py", "src/pools.py")
    adopted.commit()
    change(adopted, "src/pools.py", BEFORE)
    change(adopted, RECORD, LESSON.replace("src/pool.py", "src/pools.py"))
    assert codes(adopted) == ["STALE"]


def test_a_name_that_the_code_got_after_the_record_is_watched_from_the_next_edit(adopted):
    lesson = LESSON.replace("count_open", "my_fetch")
    change(adopted, RECORD, lesson)
    adopted.write("src/mine.py", "my_fetch = 1\n")
    change(adopted, RECORD, f"{lesson}\nIt is there now.\n")
    change(adopted, "src/mine.py", "")
    change(adopted, RECORD, f"{lesson}\nAsk the platform team.\n")
    assert codes(adopted) == ["GONE_NAME"]


def test_advice_that_uses_an_accepted_name_is_not_fresh(unfixed):
    def freshness(project):
        return project.ok("recall", "--query", "pool runs dry")["results"][0]["freshness"]

    change(unfixed, RECORD, LESSON)
    change(unfixed, "src/stats.py", "")
    assert "count_open" in unfixed.ok("pin", "leak", "--accept")["warnings"][0]
    assert unfixed.git("diff", "--numstat").split()[:2] == ["1", "0"]
    unfixed.commit()
    assert freshness(unfixed) == freshness(cloned(unfixed, "--depth=1")) == "drifted"
    assert codes(unfixed) == []
    accepted = unfixed.read(RECORD)
    unfixed.write(RECORD, accepted.replace("call `count_open`", "count again"))
    assert unfixed.inspect("leak")["freshness"] == "fresh"
    unfixed.write(RECORD, accepted)
    change(unfixed, "src/stats.py", COUNT)
    assert unfixed.inspect("leak")["freshness"] == "fresh"
    unfixed.ok("pin", "leak")
    unfixed.write("src/stats.py", "")
    assert codes(unfixed) == ["GONE_NAME"]


def test_a_new_lesson_clears_nothing_for_its_neighbour(unfixed):
    def entry(title, fix):
        return f"\n## {title}\n\n**Problem:** It fails.\n\n**Fix:** {fix}\n"

    old = entry("Count", "Call `count_open`.") + entry("Leak", "Give it back.")
    change(unfixed, "docs/solutions/lessons.md", f"# Lessons\n{old}")
    change(unfixed, "src/stats.py", "")
    many = " ".join(f"`name_{number}`" for number in range(400))
    change(unfixed, "docs/solutions/lessons.md", f"# Lessons\n{entry('Disk', many)}{old}")
    assert codes(unfixed) == ["GONE_NAME"]
    assert unfixed.inspect("lessons#count")["freshness"] == "stale"
    assert unfixed.inspect("lessons#disk")["freshness"] == "unpinned"


def test_a_name_in_a_large_file_is_not_gone(adopted):
    change(adopted, "src/stats.py", "x = 1\n" * 300_000 + COUNT)
    assert not warnings(adopted)


def test_a_moved_path_is_named_and_its_fix_still_watched(adopted):
    adopted.git("mv", "src/pool.py", "src/pools.py")
    adopted.commit()
    (finding,) = adopted.ok("check")["findings"]
    assert (finding["code"], finding["goneNames"][0]["now"]) == ("MOVED_FILE", "src/pools.py")
    assert adopted.inspect("leak")["freshness"] == "intact"
    adopted.write("src/pools.py", BEFORE)
    assert "STALE" in codes(adopted)


def test_a_first_pin_hides_nothing_and_serves_a_shallow_clone(adopted):
    adopted.write("src/stats.py", "")
    change(adopted, "src/pool.py", BEFORE)
    adopted.ok("pin", "--all")
    adopted.commit()
    clone = cloned(adopted, "--depth=1")
    assert sorted(codes(clone)) == sorted(codes(adopted)) == ["GONE_NAME", "STALE"]
    assert clone.ok("check")["warnings"] == []
    assert adopted.ok("pin", "leak")["records"][0]["status"] == "needs-accept"
    adopted.ok("pin", "leak", "--accept")
    adopted.write("src/pool.py", f"{BEFORE}size = 1\n")
    assert (codes(adopted), adopted.inspect("leak")["freshness"]) == ([], "drifted")


@pytest.mark.parametrize(
    ("flag", "cause"), [("--depth=1", "shallow"), ("--filter=blob:none", "partial")]
)
def test_a_clone_without_the_past_says_so_once_and_pins_nothing(adopted, flag, cause):
    change(adopted, "docs/solutions/other.md", "# Other\n\nSee `src/pool.py`.\n")
    change(adopted, "src/pool.py", BEFORE)
    clone = cloned(adopted, flag)
    (warning,) = clone.ok("check")["warnings"]
    assert cause in warning and "2 unpinned records" in warning
    clone.ok("pin", "--all")
    assert clone.git("status", "--porcelain") == ""


def test_pin_leaves_out_lock_files(unfixed):
    unfixed.write("uv.lock", "a\n")
    change(unfixed, RECORD, f"{LESSON}\nSee `uv.lock`.\n")
    unfixed.ok("pin", "--all")
    assert [one["path"] for one in unfixed.inspect("leak")["evidenceFiles"]] == ["src/pool.py"]


def test_a_file_taken_out_stays_out_and_one_newly_named_comes_in(adopted):
    adopted.ok("pin", "--all")
    text = adopted.read(RECORD)
    text = text[: text.index("compound_files:")] + text[text.index("compound_names:") :]
    adopted.write(RECORD, text)
    assert adopted.ok("pin", "--all")["records"][0]["status"] == "unchanged"
    adopted.write(RECORD, f"{text}\nSee also `src/stats.py`.\n")
    adopted.ok("pin", "leak")
    assert [one["path"] for one in adopted.inspect("leak")["evidenceFiles"]] == ["src/stats.py"]


def test_what_only_this_checkout_has_is_not_pinned_as_a_name(adopted):
    adopted.write(".gitignore", "dist\n")
    adopted.write("dist/out.js", "x\n")
    change(adopted, RECORD, f"{LESSON}\nIt is built into `dist/out.js`.\n")
    adopted.ok("pin", "--all")
    adopted.commit()
    assert not warnings(cloned(adopted))


def test_hits_and_cards_show_what_check_learned_without_git(adopted, monkeypatch):
    change(adopted, "src/stats.py", "")
    adopted.run("check")
    adopted.write("src/pool.py", BEFORE)
    event = {
        "hook_event_name": "PostToolUse",
        "cwd": str(adopted.root),
        "session_id": "one",
        "tool_name": "Edit",
        "tool_input": {"file_path": str(adopted.root / "src/pool.py")},
        "tool_response": {},
    }
    adopted.found("pool runs dry")
    with monkeypatch.context() as patched:
        patched.setenv("PATH", "")
        command = [sys.executable, "-m", "compound", "hook"]
        card = subprocess.run(
            command, input=json.dumps(event), capture_output=True, text=True
        ).stdout
        (hit,) = adopted.ok("recall", "--query", "pool runs dry")["results"]
    assert "stale: src/pool.py lost the fix, count_open was removed" in card
    assert (hit["freshness"], hit["goneNames"][0]["name"]) == ("stale", "count_open")
    adopted.write("src/pool.py", AFTER)
    adopted.write("src/stats.py", COUNT)
    assert adopted.ok("recall", "--query", "pool runs dry")["results"][0]["freshness"] == "fresh"


def test_a_damaged_cache_is_replaced(adopted):
    change(adopted, "src/pool.py", BEFORE)
    expected = warnings(adopted)
    (cache,) = adopted.root.glob(".compound/*/history*")
    cache.write_bytes(b"not a database" * 100)
    assert warnings(adopted) == warnings(adopted) == expected
    assert cache.read_bytes().startswith(b"SQLite")


def annotations(project):
    shown = project.run("check", "--base", "HEAD", "--format", "github").out
    return [line for line in shown.splitlines() if line.startswith("::")]


def test_a_branch_hears_only_of_what_it_breaks(adopted):
    adopted.write("src/pool.py", ELSEWHERE)
    assert annotations(adopted) == []
    summary = adopted.run("check", "--base", "HEAD", "--format", "markdown").out
    assert "Pool runs dry" in summary.partition("<details>")[2]
    adopted.write("src/pool.py", BEFORE)
    adopted.write("src/stats.py", "import os\n")
    undone, removed = annotations(adopted)
    assert undone.startswith("::warning file=src/pool.py,line=7,")
    assert '"Pool runs dry" (leak). Keep the fix' in undone
    assert "Its fix:%0AGive the connection back" in undone
    assert removed.startswith("::warning file=src/stats.py,line=") and "count_open" in removed
    adopted.commit()
    adopted.write("src/pool.py", f"{BEFORE}size = 1\n")
    adopted.write("src/stats.py", "")
    assert annotations(adopted) == []


def test_the_gravest_annotation_comes_first(adopted):
    adopted.write("src/pool.py", BEFORE)
    adopted.write("docs/solutions/a.md", "# A\n\n[lost](lost.md)\n")
    assert ["STALE" in line for line in annotations(adopted)] == [True, False]


def test_advice_names_a_record_by_one_word_that_no_shell_expands(unfixed):
    unfixed.write("src/pool.py", AFTER)
    change(unfixed, "docs/solutions/漏 $(id); a.md", LESSON)
    unfixed.write("src/pool.py", BEFORE)
    word = "漏%20%24%28id%29%3B%20a"
    for flags in ((), ("--base", "HEAD")):
        assert f" {word} --" in warnings(unfixed, *flags)[0]["message"]
    unfixed.ok("pin", word, "--accept")
    assert codes(unfixed) == []


def test_pin_says_how_each_kind_of_record_gets_files(project):
    project.capture(files=[])
    assert "`compound update`" in project.run("pin", "--all", "--format", "text").out


@pytest.mark.parametrize(
    "path",
    [
        "src/file-lock.py",
        "todos/views.py",
        "scripts/release",
        "Dockerfile",
        ".npmrc",
        "源 码/池.py",
    ],
)
def test_code_is_watched_whatever_its_file_is_called(project, path):
    change(project, path, BEFORE)
    project.write(path, AFTER)
    change(project, RECORD, LESSON.replace("src/pool.py", path))
    project.write(path, BEFORE)
    assert codes(project) == ["STALE"]


def test_a_readme_holds_no_fix(project):
    change(project, "README.md", "# Pool\n")
    project.write("README.md", "# Pool\n\nIt has twelve commands and two skills.\n")
    change(project, RECORD, "# Counts\n\nKeep `README.md` up to date.\n")
    project.write("README.md", "# Pool\n")
    assert codes(project) == []


def test_plans_and_changelogs_keep_no_name_alive(adopted):
    for path in ("todos/1.md", ".planning/try.py", "docs/a.py", "NEWS", "web/History.md"):
        adopted.write(path, COUNT)
    change(adopted, "src/stats.py", "")
    assert codes(adopted) == ["GONE_NAME"]


def test_a_short_method_is_no_file_suffix(unfixed):
    change(unfixed, RECORD, "# Count\n\nUse `count_open.cache()`.\n")
    unfixed.write("src/stats.py", "")
    assert codes(unfixed) == ["GONE_NAME"]


def test_a_partial_clone_says_that_it_cannot_look_for_an_identifier(unfixed):
    change(unfixed, RECORD, "# Count\n\nUse `count_open`.\n")
    change(unfixed, "src/stats.py", "size = 1\n")
    (warning,) = cloned(unfixed, "--filter=blob:none").ok("check")["warnings"]
    assert "partial" in warning


def test_upkeep_of_a_record_does_not_bring_its_old_faults_to_a_branch(adopted):
    change(adopted, "src/stats.py", "")
    adopted.write(RECORD, LESSON.replace("title:", "tags: [pool]\ntitle:"))
    adopted.ok("pin", "--all")
    assert annotations(adopted) == []
    adopted.write("src/pool.py", BEFORE)
    (undone,) = annotations(adopted)
    assert undone.startswith("::warning file=src/pool.py,line=7,")
    assert adopted.ok("check", "--base", "HEAD")["checked"] == 1


def test_checking_leaves_gits_index_alone(project):
    project.write("docs/solutions/pool.md", LESSON)
    source = project.write("src/pool.py", AFTER)
    project.commit()
    os.utime(source, (1, 1))  # So that git would like to refresh it.
    index = (project.root / ".git/index").read_bytes()
    project.ok("check")
    assert (project.root / ".git/index").read_bytes() == index


@pytest.mark.parametrize("is_pinned", [False, True])
def test_splitting_a_file_undoes_no_fix_that_only_added_lines(unfixed, is_pinned):
    added = "def give_back(pool, connection):\n    pool.give(connection, 'ok')\n    pool.wake()\n"
    unfixed.write(RECORD, LESSON)
    change(unfixed, "src/pool.py", added + BEFORE)
    if is_pinned:
        unfixed.ok("pin", "--all")
        unfixed.commit()
    unfixed.write("src/pool.py", BEFORE)
    assert codes(unfixed) == ["STALE"]
    unfixed.write("src/giving.py", added)
    assert codes(unfixed) == codes(unfixed, "--base", "HEAD") == []
    unfixed.commit()
    assert codes(unfixed) == codes(unfixed, "--base", "HEAD^") == []
    assert unfixed.ok("recall", "--query", "pool runs dry")["results"][0]["freshness"] != "stale"
    change(unfixed, "src/giving.py", "LIMIT = 1\n")
    assert codes(unfixed) == ["STALE"]


def test_a_fix_counts_in_the_file_that_an_earlier_release_saw_it_move_into(unfixed):
    added = "def give_back(pool, connection):\n    pool.give(connection, 'ok')\n    pool.wake()\n"
    unfixed.write(RECORD, LESSON)
    change(unfixed, "src/pool.py", added + BEFORE)
    unfixed.ok("pin", "--all")
    pinned = unfixed.read(RECORD)
    unfixed.write(RECORD, pinned.replace("    fix:", "    moved_into: [src/giving.py]\n    fix:"))
    unfixed.write("src/pool.py", BEFORE)
    assert codes(unfixed) == ["STALE"]
    unfixed.write("src/giving.py", added)
    assert codes(unfixed) == []
