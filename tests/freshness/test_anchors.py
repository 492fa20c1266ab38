import subprocess
import sys
import textwrap

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pool_fix import AFTER, BEFORE, fixed, freshness
from support import DATA, OWN

from compound.freshness.anchors import anchoring
from compound.freshness.anchors.anchors import Source


def holds(path, before, after, later):
    made = anchoring.on_fix(Source(path, before.encode()), Source(path, after.encode()))
    assert made
    return all(map(Source(path, later.encode()).holds, made))


def test_the_stored_form_never_changes(project):
    fixed(project)
    assert textwrap.indent(
        """\
anchors:
  - lines: 7-8
    text: |-
      if value:
          pool.give(connection, 'ok')
    match: code 433acda9 1a33b20a
""",
        "    ",
    ) in project.read(f"{OWN}/redis-pool.md")


@pytest.mark.parametrize(
    ("later", "expected"),
    [
        (AFTER, "fresh"),
        (AFTER.replace("\n", "\r\n"), "fresh"),
        ("# A comment\n" + AFTER.replace("flush", "drain"), "intact"),
        (AFTER.replace("get(key)", "get(key, 1)"), "intact"),
        (AFTER.replace("if value:", "if value:  # Why\n        log(key)"), "intact"),
        ("\n\n\n".join(reversed(AFTER.split("\n\n\n"))), "intact"),
        ("class Pool:\n" + textwrap.indent(AFTER, "\t"), "intact"),
        (BEFORE, "stale"),
        (AFTER.replace("        pool.give", "        pass  # pool.give"), "stale"),
        (AFTER.replace("'ok')", "'ok').later()"), "stale"),
        (AFTER.replace("'ok'", "'bad'"), "stale"),
        (AFTER.replace("if value:", "if not value:"), "stale"),
        (AFTER.replace("if value:\n    ", "if value:\n        pass\n"), "stale"),
    ],
)
def test_later_edits(project, later, expected):
    fixed(project)
    assert freshness(project, later) == expected


@pytest.mark.parametrize(
    ("path", "before", "after"),
    [
        ("a.py", BEFORE, BEFORE.replace("        connection.flush()\n", "")),
        ("a.py", BEFORE, BEFORE.removesuffix("    return None\n")),
        ("a.py", BEFORE, BEFORE.replace("        pool.clear", "    pool.clear")),
        ("a.py", "a()\nb()\nc()\n", "b()\na()\nc()\n"),
        ("a.py", "x = a + b * c\ny()\n", "x = (a + b) * c\ny()\n"),
        ("a.py", "x = (1)\ny()\n", "x = (1,)\ny()\n"),
        ("a.py", "x = 1  # teh\ny()\n", "x = 1  # the\ny()\n"),
        ("a.py", 'x = "a,b"\ny()\n', 'x = "a, b"\ny()\n'),
        (
            "a.py",
            "def a():\n    ok()\ndef b():\n    no()\n",
            "def a():\n    ok()\ndef b():\n    ok()\n",
        ),
        (
            "a.go",
            "func a() {\n\tif x {\n\t\tb()\n\t\tc()\n\t}\n}\n",
            "func a() {\n\tif x {\n\t\tb()\n\t}\n\tc()\n}\n",
        ),
        ("a.yml", "a:\n  b: 1\nc: 2\n", "a:\n  b: 1\n  c: 2\n"),
        ("Makefile", "all:\n    build\n", "all:\n\tbuild\n"),
        ("说明.txt", "超时 30\n", "超时 60\n"),
    ],
)
def test_undoing_any_kind_of_fix_is_stale(path, before, after):
    assert holds(path, before, after, f"first = 0\n\n{after}")
    assert not holds(path, before, after, before)
    assert not holds(path, before, after, f"first = 0\n\n{before}")


LINES = [
    "a()",
    "b(1)",
    "if x:",
    "    a()",
    "    return",
    "# note",
    "",
    "}",
    "f({",
    "'",
    "x = [",
    "]",
]


@settings(max_examples=400)
@given(
    *[st.lists(st.sampled_from(LINES), max_size=10).map("\n".join)] * 2,
    st.sampled_from(["a.py", "a.js", "a.rs", "a.yml"]),
)
def test_anchors_hold_after_the_fix_and_never_before_it(before, after, path):
    old, new = Source(path, before.encode()), Source(path, after.encode())
    made = anchoring.on_fix(old, new)
    assert all(map(new.holds, made))
    assert not made or not all(map(old.holds, made))


UNFORMATTED = """\
from typing import (Any, Callable)
def retry(call:Callable[...,Any], attempts=3, *, delay=.50,
    on_error=None, label=u'it\\'s', mask=0XFF):
  '''Try it
     again.'''
  for attempt in range(attempts): log(f'try {attempt+1}')
  if attempts > 10 and on_error is not None and label != 'x': raise ValueError('too ' 'many')
  assert attempts_allowed_by_the_operator > attempts_made_so_far and delay_between_attempts > 0
  options = {'attempts': attempts, 'delay': delay, 'labels': [label, label.upper(), label.lower(),]}
  total = attempts * delay + \\
      mask
  a = 1; b = 2
  return (call(**options))
"""


def every_line_survives(path, before, after):
    source, formatted = Source(path, before.encode()), Source(path, after.encode())
    assert before != after
    for number in range(1, len(source.lines) + 1):
        anchor = anchoring.on_lines(source, (number, number), None)
        assert anchor.match.startswith("text") or formatted.holds(anchor), anchor.text


def test_ruff_format_leaves_anchors_intact():
    command = [sys.executable, "-m", "ruff", "format", "--isolated", "-"]
    formatted = subprocess.run(
        command, input=UNFORMATTED, capture_output=True, text=True, check=True
    )
    every_line_survives("a.py", UNFORMATTED, formatted.stdout)


def test_prettier_leaves_anchors_intact():
    before, after = ((DATA / f"prettier/{name}.tsx").read_text() for name in ("before", "after"))
    every_line_survives("a.tsx", before, after)


def test_inspect_shows_the_lines_then_and_now(project):
    fixed(project)
    project.write("src/pool.py", "\n" * 30 + AFTER.replace("'ok'", "'bad'"))
    (anchor,) = project.inspect()["evidenceFiles"][0]["staleAnchors"]
    was = "pool.give(connection, 'ok')"
    assert anchor == {"lines": "38", "was": was, "now": was.replace("ok", "bad")}


@pytest.mark.parametrize("how", ["committed", "untracked", "edited"])
def test_a_moved_file_is_followed(project, how):
    fixed(project)
    (project.root / "src/pool.py").unlink()
    path, text = (
        ("lib/pool.py", AFTER + "x = 1\n" * 90) if how == "edited" else ("lib/连接.py", AFTER)
    )
    project.write(path, text)
    if how == "committed":
        project.commit()
    shown = project.inspect()
    assert (shown["freshness"], shown["evidenceStatus"]) == ("intact", "missing")
    assert shown["evidenceFiles"][0]["movedTo"] == path


def test_a_file_moved_and_then_reverted_is_stale(project):
    fixed(project)
    project.git("mv", "src/pool.py", "src/other.py")
    project.commit()
    assert freshness(project, BEFORE, "src/other.py") == "stale"
    assert project.inspect()["evidenceFiles"][0]["movedTo"] == "src/other.py"


def test_a_deleted_file_is_stale(project):
    fixed(project)
    (project.root / "src/pool.py").unlink()
    assert project.inspect()["freshness"] == "stale"


@pytest.mark.parametrize("fix", ["HEAD~1", "HEAD~2..HEAD~1", "HEAD~2..", "HEAD~2...HEAD~1"])
def test_a_committed_fix(project, fix):
    for text in (BEFORE, AFTER, "# Later\n" + AFTER):
        project.write("src/pool.py", text)
        project.commit()
    assert project.capture("--fix", fix, files=["src/pool.py"])["warnings"] == []
    assert (freshness(project, AFTER), freshness(project, BEFORE)) == ("intact", "stale")


def test_with_no_fix_the_file_is_cited_whole_with_advice(project):
    project.write("src/pool.py", AFTER)
    project.commit()
    assert project.refused("--fix=--output=x", files=["src/pool.py"])["error"] == "GIT_ERROR"
    assert "--fix" in project.capture(files=["src/pool.py"])["warnings"][0]
    assert freshness(project, BEFORE) == "drifted"


@pytest.mark.parametrize("lines", ["0", "3", "9-7", "7-99"])
def test_lines_that_cannot_be_cited(project, lines):
    project.write("a.py", AFTER)
    assert "cannot be cited" in project.refused(files=[f"a.py:{lines}"])["message"]


def test_named_lines_are_tested_against_the_text_before_the_fix(project):
    project.write("a.py", BEFORE)
    project.commit()
    project.write("a.py", BEFORE.replace("        pool.clear", "    pool.clear"))
    project.capture(files=["a.py:13"])
    assert freshness(project, BEFORE, "a.py") == "stale"


def test_a_large_fix_keeps_the_record_short(project):
    before = "".join(f"step_{n}()\nkeep_{n}()\n" for n in range(300))
    after = before.replace("step_", "new_") + "".join(f"added_{n}()\n" for n in range(900))
    fixed(project, before, after)
    assert project.read(f"{OWN}/redis-pool.md").count("\n") < 80
    assert freshness(project, after.replace("added_700", "other")) == "stale"


def test_secrets_and_ignored_files_are_never_excerpted(project):
    project.write(".gitignore", ".env\n")
    project.write(".env", "NAME=private-one\n")
    project.write(".aws/config", "name = private-two\n")
    project.write("a.py", "URL = 'postgres://app:private-three@db.invalid'\n")
    project.capture(files=[".env:1", ".aws/config:1", "a.py:1"])
    assert "private-" not in project.read(f"{OWN}/redis-pool.md")
    assert project.ok("check")["findings"] == []
    # A record can claim an anchor in any file.
    project.write(
        f"{OWN}/redis-pool.md", project.read(f"{OWN}/redis-pool.md").replace("a.py", ".env")
    )
    assert project.inspect()["freshness"] == "stale"
    assert "private-" not in str([project.inspect(), project.ok("pin", "redis-pool", "--accept")])
    assert "private-" not in project.read(f"{OWN}/redis-pool.md")


def test_released_checksums_still_match():
    script = (DATA / "prettier/before.tsx").read_text()
    stored = {
        "a.py": "code bf34982c 3*51b274b4 3*278a1b72 3*b6fe2ea0 3*663d8502 3*84a45eaa",
        "a.tsx": "code fc903788 13*13395914 13*89b93c58 13*8f1b2bb0 13*433534aa 10*a4395c94",
        "a.java": "code fc903788 13*e69ab855 13*e4f072f5 13*694cdfff 13*ce8b49e3 10*a4395c94",
        "a.yml": "code f292fc13 3*ba8d342d 3*70eb06ef 3*213ae450 3*6d0d854a",
        "a.sh": "code 65cd7127 3*7f531152 3*db9128be 3*85d10b06 3*cd9abc96",
        "a.txt": "code f292fc13 3*8b743b43 3*4a079a80 3*fdfd43c9 3*2dda64ff",
    }
    for path, match in stored.items():
        text = script if path in ("a.tsx", "a.java") else UNFORMATTED
        assert any(Source(path, text.encode()).find(match)), path


@pytest.mark.parametrize(
    ("after", "formatted"),
    [
        ("say(`a ${b.join(',')}`)\n", 'say(`a ${b.join(",")}`);\n'),
        ("const r = /^['a]+$/i\n", "const r =\n  /^['a]+$/i;\n"),
        ("ok = (a === b) && c\n", "ok = a === b && c;\n"),
    ],
)
def test_prettiers_rewrites_of_a_script(after, formatted):
    assert holds("a.js", "old()\n", after, formatted)


def test_parentheses_that_change_the_meaning_count():
    assert not holds("a.js", "old()\n", "ok = (a || b) && c\n", "ok = a || b && c\n")


@pytest.mark.parametrize(
    ("path", "before", "after"),
    [
        ("a.py", 'run("q", (x))', 'run("q", (x,))'),
        ("a.py", "run(a, b)", "run((a, b))"),
        ("a.py", "x = a - b - c", "x = a - (b - c)"),
        ("a.ts", "x = await g()[0]", "x = (await g())[0]"),
        ("a.ts", "x = await g()?.y", "x = (await g())?.y"),
        ("a.py", "x = f or g(1)", "x = (f or g)(1)"),
        ("a.py", "x = a * b // c", "x = a * (b // c)"),
        ("a.rs", "x = a + b as f64;", "x = (a + b) as f64;"),
        ("a.c", "x = a | b & c;", "x = (a | b) & c;"),
        ("a.c", "x = a & b == 0;", "x = (a & b) == 0;"),
        ("a.js", "x = await g().y", "x = (await g()).y"),
        ("a.js", 'x = "a" + b ? c : d', 'x = "a" + (b ? c : d)'),
        ("a.c", "if (r = g() < 0) stop();", "if ((r = g()) < 0) stop();"),
        ("a.sh", "echo '$HOME'", 'echo "$HOME"'),
        ("a.sh", 'rm "$D" /tmp', 'rm "$D"/tmp'),
        ("Makefile", "a:\n    x", "a:\n\tx"),
        ("a.go", "package a", "//go:build linux\npackage a"),
        ("a.css", "a { b: url(http://c/x.png); }", "a { b: url(http://c/y.png); }"),
        ("a.yml", "web:\n  a: 1\ndb:\n  a: 1\n  b: 2", "web:\n  a: 1\n  b: 2\ndb:\n  a: 1"),
    ],
)
def test_a_subtle_change_is_anchored_beside_a_plain_one(path, before, after):
    old, new = "\nsame\nplain = 1\n", "\nsame\nplain = 2\n"
    assert not holds(path, before + old, after + new, before + new)


def test_a_deleted_line_may_be_used_elsewhere():
    after = BEFORE.replace("    return value\n", "").replace("        pool.clear()\n", "")
    assert holds("a.py", BEFORE, after, after + "def g():\n    if x:\n        pool.clear()\n")


@pytest.mark.parametrize("committed", [False, True])
@pytest.mark.parametrize("how", ["deleted", "renamed and undone"])
def test_a_twin_is_not_a_move(project, how, committed):
    project.write("web/pool.py", AFTER)
    fixed(project)
    project.git("mv", "src", "lib")
    if how == "deleted":
        project.git("rm", "-qrf", "lib")
    else:
        project.write("lib/pool.py", BEFORE)
    if committed:
        project.commit()
    assert project.inspect()["freshness"] == "stale"


def test_a_fix_in_a_file_that_is_being_renamed(project):
    project.write("old.py", BEFORE)
    project.commit()
    project.git("mv", "old.py", "new.py")
    project.write("new.py", AFTER)
    project.capture(files=["new.py"])
    assert freshness(project, BEFORE, "new.py") == "stale"


def replace(project, *flags, files=("src/pool.py",)):
    return project.capture("--replace", project.inspect()["digest"], *flags, files=list(files))


def test_accepting_an_unrelated_edit_keeps_the_fixs_anchor(project):
    fixed(project)
    project.write("src/pool.py", AFTER.replace("flush", "drain"))
    assert replace(project, "--accept")["freshness"] == "fresh"
    assert freshness(project, BEFORE.replace("flush", "drain")) == "stale"


def test_sending_the_same_fix_again_does_not_clear_stale(project):
    fixed(project, after=AFTER.replace("flush", "drain"))
    project.write("src/pool.py", AFTER)
    assert replace(project, "--fix", "HEAD")["freshness"] == "stale"
    assert replace(project, "--fix", "HEAD", "--accept")["freshness"] == "fresh"
    assert "No longer cited" in replace(project, files=[])["warnings"][0]


def test_another_line_does_not_clear_stale_but_a_new_fix_does(project):
    fixed(project)
    project.write("src/pool.py", BEFORE.replace("flush", "drain"))
    assert replace(project, files=["src/pool.py:7-8", "src/pool.py:1"])["freshness"] == "stale"
    project.commit()
    project.write("src/pool.py", BEFORE.replace("flush", "empty"))
    project.commit()
    assert replace(project, "--fix", "HEAD")["freshness"] == "fresh"


def test_a_line_cited_by_hand_joins_the_files_entry(project):
    fixed(project)
    path = f"{OWN}/redis-pool.md"
    project.write(path, project.read(path).replace("\n---\n", "\n  - src/pool.py:1\n---\n"))
    project.ok("pin", "redis-pool")
    assert project.read(path).count("src/pool.py") == 1
    assert freshness(project, BEFORE) == freshness(project, AFTER.replace("os", "io", 1)) == "stale"


@pytest.mark.parametrize("heading", ["", "import os\n\n\n"])
@pytest.mark.parametrize("is_committed", [False, True])
def test_a_stale_diff_shows_the_line_that_replaced_the_fix(project, heading, is_committed):
    before = "def stop(worker):\n    worker.wait(timeout=30)\n"
    after = before.replace("    worker.wait", "    worker.stdin.close()\n    worker.wait")
    fixed(project, before, after)
    project.write("src/pool.py", heading + after.replace("stdin.close()", "send(STOP)"))
    if is_committed:
        project.commit()
    (shown,) = project.inspect()["evidenceFiles"][0]["staleAnchors"]
    assert (shown["was"], shown["now"]) == ("worker.stdin.close()", "worker.send(STOP)")
    assert shown["lines"] == str(2 + heading.count("\n"))
