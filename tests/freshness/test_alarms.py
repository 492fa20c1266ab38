"""An alarm is about the advice, and is cheap to settle."""

import json
import time
from unittest import mock

import pytest
from support import Project

RECORD = "docs/solutions/hang.md"
PIPES = (
    "def drain_pipe(child):\n    chunk_size = 4096\n"
    "    while child.stdout.read(chunk_size):\n        pass\n    return child\n"
)
ADVICE = "It is simple. Call `drain_pipe` in `src/pipes.py` first."
SAMPLE = "```python\n{}drain_pipe(child)\ndrain_pipe(other)\n```"


def lesson(project, advice=ADVICE, story="It hangs.", front=""):
    project.write("src/pipes.py", PIPES)
    project.commit()
    text = f"---\ntitle: Worker hangs\n{front}---\n\n## Problem\n\n{story}\n\n## Fix\n\n{advice}\n"
    project.write(RECORD, text)
    project.commit()
    return text


def change(project, text, message="Let the runner own its streams"):
    project.write("src/pipes.py", text)
    project.commit(message)


def warned(project):
    return [one["code"] for one in project.ok("check")["findings"] if one["severity"] != "note"]


def stale(project):
    return project.ok("report", "--reason", "stale", "--brief")["todo"]


def card(project):
    event = {"hook_event_name": "PostToolUse", "cwd": str(project.root), "session_id": "one"}
    event |= {"tool_name": "Read", "tool_input": {"file_path": str(project.root / "src/pipes.py")}}
    return project.run("hook", stdin=json.dumps(event)).out


@pytest.mark.parametrize(
    ("advice", "is_alarm"),
    [
        (ADVICE, True),
        (f"Do this:\n\n{SAMPLE.format('')}", True),
        ("Close it.\n\nUse `drain_pipe`.\n\n## Prevention\n\nTest `drain_pipe`.", True),
        ("Close it.\n\nIt is much like `drain_pipe`.", False),
        (f"Close it.\n\n{SAMPLE.format('# Before:' + chr(10))}", False),
        (f"Close it.\n\n**Wrong:**\n\n{SAMPLE.format('')}", False),
        (f"Close it.\n\n### What didn't work\n\n{SAMPLE.format('')}", False),
        ("Close it.\n\n## Files changed\n\n- `drain_pipe`\n- `drain_pipe` again", False),
        ("Do this:\n\n```python\nchunk_size = 1\nread(chunk_size)\n```", False),
    ],
)
def test_only_a_name_that_the_advice_needs_is_an_alarm(project, advice, is_alarm):
    lesson(project, advice, "`drain_pipe` hung.\n\nThen `drain_pipe` hung again.")
    project.write("src/README.md", "Use `drain_pipe`.\n")
    change(project, '"""Once drain_pipe."""\n# drain_pipe was here.\nLIMIT = 1\n')
    assert warned(project) == ["GONE_NAME"] * is_alarm
    assert project.run("check", "--fail-on", "stale").status == len(stale(project)) == is_alarm


@pytest.mark.parametrize("is_pinned", [False, True])
def test_a_file_in_the_story_and_a_changeset_may_go(project, is_pinned):
    project.write(".changeset/calm.md", "A fix.\n")
    lesson(project, "Close it, as `.changeset/calm.md` says.", "`src/pipes.py` hung.")
    if is_pinned:
        project.ok("pin", "--all")
    project.git("rm", "-q", "src/pipes.py", ".changeset/calm.md")
    project.commit()
    assert warned(project) == stale(project) == []


def test_a_lesson_written_up_later_is_about_the_code_of_its_date(project, monkeypatch):
    with monkeypatch.context() as then:
        then.setenv("GIT_COMMITTER_DATE", "2020-01-01T12:00:00Z")
        change(project, PIPES)
    change(project, "LIMIT = 1\n")
    project.write(RECORD, f"---\ndate: 2020-01-01\n---\n\n## Fix\n\n{SAMPLE.format('')}\n")
    project.commit()
    assert warned(project) == ["GONE_NAME"]


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_fix_rewrites_just_the_renamed_words(project, ending):
    text = lesson(project, f"{ADVICE} See `pipes.py:3`, not `my_drain_pipe` or `lib/pipes.py`.")
    project.write(RECORD, text.replace("\n", ending))
    project.git("mv", "src/pipes.py", "src/streams.py")
    project.commit()
    project.write("src/streams.py", PIPES.replace("drain_pipe(child", "empty_pipe(child, n"))
    project.commit()
    assert warned(project) == stale(project) == []
    result = project.ok("check", "--fix")
    assert result["fixed"][0]["renamed"]["drain_pipe"] == "empty_pipe"
    assert [one for one in result["findings"] if "goneNames" in one] == []
    text = text.replace("`drain_pipe", "`empty_pipe").replace("src/pipes", "src/streams")
    expected = text.replace("`pipes.py", "`streams.py").replace("\n", ending)
    assert (project.root / RECORD).read_bytes() == expected.encode()


def test_a_name_replaced_by_an_older_one_is_no_rename(project):
    project.write("src/streams.py", "def empty_pipe(child):\n    pass\n")
    project.write("src/main.py", "done = drain_pipe(child, 1)\n")
    text = lesson(project)
    project.write("src/main.py", "done = empty_pipe(child, 1)\n")
    change(project, "")
    assert project.ok("check", "--fix")["fixed"] == []
    assert (warned(project), project.read(RECORD)) == (["GONE_NAME"], text)


def test_a_function_that_was_split_is_no_rename(project):
    project.write("src/main.py", "done = drain_pipe(child, 1)\n")
    text = lesson(project)
    project.write("src/main.py", "done = skip_pipe(child, 1)\n")
    change(
        project, PIPES.replace("drain_pipe", "empty_pipe") + "\ndef skip_pipe(child):\n    pass\n"
    )
    assert project.ok("check", "--fix")["fixed"] == []
    assert (warned(project), project.read(RECORD)) == (["GONE_NAME"], text)


def test_a_new_name_on_other_code_is_no_rename(project):
    lesson(project)
    change(project, "def close_pipe(child):\n    chunk_size = 4096\n    child.stdout.close()\n")
    assert warned(project) == ["GONE_NAME"]


def test_a_card_tells_of_a_rename_and_not_of_drift(project):
    lesson(project)
    change(project, PIPES.replace("drain_pipe", "empty_pipe"))
    assert project.inspect("hang")["freshness"] == "drifted"
    shown = card(project)
    assert "drain_pipe is now empty_pipe" in shown
    for command in ("list", "report", "check"):
        shown += project.run(command, "--format", "text").out
    assert "drifted" not in shown.lower()


def test_an_item_has_the_sentence_the_commit_and_what_is_left(project):
    lesson(project, ADVICE + "\n\n" + "There is more to say. " * 300)
    project.git("checkout", "-qb", "topic")
    change(project, "# No drain_pipe.\n")
    change(project, "# No drain_pipe at all.\n", "Reword")
    project.git("checkout", "-q", "main")
    project.git("merge", "-q", "--no-ff", "--no-edit", "topic")
    (item,) = stale(project)
    (clue,) = item["evidence"]
    assert clue["says"] == "Call `drain_pipe` in `src/pipes.py` first."
    assert clue["commit"].endswith("Let the runner own its streams")
    assert "mentions" in clue["left"] and len(json.dumps(item)) < 1000
    assert all(way in item["settle"] for way in ("--accept", "update", "retire"))


def test_the_authors_own_doubt_is_listed(project):
    lesson(project, front="status: stale\nstale_reason: The heron screen went.\n")
    (item,) = stale(project)
    assert "The heron screen went." in item["message"] and "`status`" in item["settle"]


def test_a_lesson_whose_code_changed_is_offered_for_rereading(project):
    lesson(project)
    assert "reread" not in project.ok("report")
    change(project, PIPES.replace("4096", "1"))
    report = project.ok("report", "--reason", "stale", "--brief")
    assert (report["todo"], report["reread"][0]["changedFiles"]) == ([], ["src/pipes.py"])


def test_a_link_in_a_code_span_is_an_example(project):
    lesson(project, "Write `[title](file.md)`, as in [this](lost.md).")
    assert warned(project) == ["UNKNOWN_ID"]


def test_a_clone_that_cannot_tell_says_so_only_to_a_branch_that_it_concerns(project):
    lesson(project)
    project.git("clone", "-q", "--depth=1", project.root.as_uri(), "../clone")
    clone = type(project)(project.root.parent / "clone")
    clone.write("other.py", "x = 1\n")
    assert clone.ok("check", "--base", "HEAD")["warnings"] == []
    clone.write("src/pipes.py", "")
    assert "shallow" in clone.ok("check", "--base", "HEAD")["warnings"][0]


def test_fix_follows_a_link_and_leaves_addresses_longer_names_and_guards(project):
    guard = (
        "guards:\n  - paths: [src/*.py]\n    text: drain_pipe(None)\n\n# Examples\n"
        "    bad: drain_pipe(None)\n    good: drain_pipe(child)\n"
    )
    others = "See https://example.com/drain_pipe#drain_pipe, and drain_pipe-notes.md."
    text = lesson(project, f"{ADVICE} [Here](../../src/pipes.py). {others}", front=guard)
    project.git("mv", "src/pipes.py", "src/streams.py")
    project.commit()
    project.write("src/streams.py", PIPES.replace("drain_pipe", "empty_pipe"))
    project.commit()
    assert project.ok("check", "--fix")["passed"]
    expected = text.replace("`drain_pipe", "`empty_pipe").replace("src/pipes", "src/streams")
    assert project.read(RECORD) == expected


@pytest.mark.parametrize(
    ("path", "text", "is_gone"),
    [
        ("src/README", "Use drain_pipe.", True),
        ("README.txt", "Use drain_pipe.", True),
        ("guide.adoc", "Use drain_pipe.", True),
        ("src/a.ts", "close(child); /* drain_pipe did this. */", True),
        ("src/a.vue", "<p/> <!-- drain_pipe -->", True),
        ("src/a.py", "def close():\n    '''Was drain_pipe.'''", True),
        ("src/a.ts", "scan('src/*', drain_pipe, '**/a');", False),
        ("CMakeLists.txt", "add_library(drain_pipe)", False),
    ],
)
def test_a_name_that_lives_on_only_in_prose_or_a_comment_is_gone(project, path, text, is_gone):
    lesson(project)
    project.write(path, text)
    change(project, "LIMIT = 1\n")
    assert warned(project) == ["GONE_NAME"] * is_gone


@pytest.mark.parametrize("is_committed", [False, True])
@pytest.mark.parametrize("advice", [ADVICE, "Call `drain_pipe`.\n\nThen `drain_pipe` again."])
@pytest.mark.parametrize(
    "step",
    [
        lambda project: project.write("src/pipes.py", "LIMIT = 1\n"),
        lambda project: project.write("src/pipes.py", PIPES.replace("drain_pipe", "empty_pipe")),
        lambda project: (project.root / "src/pipes.py").unlink(),
        lambda project: (project.root / "src").rename(project.root / "lib"),
        lambda project: project.write("src/other.py", "LIMIT = 1\n"),
    ],
)
def test_an_inspection_that_was_kept_gives_way_to_a_change(project, step, advice, is_committed):
    lesson(project, advice)
    time.sleep(0.05)  # Nothing is kept about a file that was written this instant.
    project.ok("recall", "hangs")
    assert "goneNames" not in project.inspect("hang")
    with mock.patch("compound.index.finishing.inspection", side_effect=AssertionError):
        project.inspect("hang")
    step(project)
    if is_committed:
        project.commit()
    as_anew(project)


def keep_inspection(project):
    project.ok("recall", "hangs")
    time.sleep(0.05)
    return project.inspect("hang")["freshness"]


def as_anew(project):
    shown, anew = project.inspect("hang"), project.ok("inspect", "hang", "--history")
    assert shown == {key: anew[key] for key in anew.keys() - {"history", "source"}}
    return shown["freshness"]


@pytest.mark.parametrize("folder", [".", "web"])
def test_an_inspection_gives_way_when_git_arrives(tmp_path, folder):
    top, inside = Project(tmp_path / "new"), Project(tmp_path / "new" / folder)
    inside.write(RECORD, f"# Worker hangs\n\n{ADVICE}\n")
    inside.write("src/pipes.py", PIPES)
    assert keep_inspection(inside) == "unpinned"
    top.init().commit()
    assert as_anew(inside) == "fresh"


def test_an_inspection_gives_way_when_the_last_comment_on_a_name_goes(project):
    change(project, PIPES)
    project.write(RECORD, "# Worker hangs\n\n## Fix\n\nCall `drain_pipe` first.\n")
    project.ok("pin", "hang")
    project.write("src/pipes.py", "# drain_pipe\n")
    assert keep_inspection(project) != "stale"
    project.write("src/pipes.py", "LIMIT = 1\n")
    assert as_anew(project) == "stale"


def test_an_inspection_gives_way_when_git_comes_to_ignore_the_last_use(project):
    lesson(project, "Call `drain_pipe` first.")
    change(project, "LIMIT = 1\n")
    project.write("old/copy.py", PIPES)
    assert keep_inspection(project) != "stale"
    project.write(".gitignore", "old/\n")
    assert as_anew(project) == "stale"


def test_an_inspection_gives_way_when_a_deleted_file_is_put_back(project):
    lesson(project, "Mend `pipes.py`.")
    project.write("web/pipes.py", "LIMIT = 1\n")
    project.commit()
    (project.root / "src/pipes.py").unlink()
    assert keep_inspection(project) == "unpinned"
    project.write("src/pipes.py", PIPES)
    assert as_anew(project) == "fresh"


def test_a_rule_in_the_prose_is_not_taken_for_the_end_of_front_matter(project):
    project.write(RECORD, f"# Worker hangs\n\n{ADVICE}\n\n---\n\nSee `drain_pipe`.\n")
    change(project, PIPES)
    change(project, "LIMIT = 1\n")
    assert {one["line"] for one in project.ok("check")["findings"]} == {3}
