import json
import os
import subprocess

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from support import COMPOUND, OWN, ROOT, Project, lesson, posix_only

from compound.base import limits
from compound.commands.capture import capture
from compound.project.workspace import Workspace

RECORD = f"{OWN}/redis-pool.md"
AWKWARD = ["## ", "# ", "---", "===", "```", "~~~", "````", "\\", "\n", "\n\n", "    ", "\t", ": "]
AWKWARD += [
    " #",
    "## Resolution",
    "<<<<<<< ",
    "\u2028",
    "\x85",
    "\ufeff",
    "'",
    '"',
    "中",
    "🐛",
    "no",
]
letters = st.characters(exclude_categories=["Cs", "Cc"])
texts = st.lists(st.sampled_from(AWKWARD) | st.text(letters, max_size=4), min_size=1, max_size=14)
texts = texts.map("".join).map(str.strip).filter(bool)


@settings(max_examples=250)
@given(st.lists(texts, min_size=8, max_size=8))
def test_any_text_survives_the_round_trip(tmp_path_factory, values):
    keys = ("title", "problem", "rootCause", "resolution", "whenToUse")
    fields = dict(zip(keys, values, strict=False)) | {"symptoms": [values[5]]}
    draft = lesson(**fields, verification={"command": values[6], "result": values[7]})
    workspace = Workspace(tmp_path_factory.getbasetemp())
    result = capture(draft, workspace=workspace, dry_run=True, allow_duplicate=True)
    assert {key: result["metadata"][key] for key in fields} == fields
    assert list(result["metadata"]["verification"].values())[:2] == values[6:]
    assert yaml.safe_load(result["content"].split("\n---\n")[0])["title"] == values[0]


def test_the_file_reads_well(project):
    project.write("a.py", "x = 1\n")
    project.capture(
        files=["a.py:1"], symptoms=["PoolTimeout: no connection"], aliases=["连接池耗尽"]
    )
    lines = project.read(RECORD).split("\n")
    assert lines[:7] == [
        "---",
        "schema: 2",
        "title: Redis pool exhausted under load",
        "tags: [redis]",
        "symptoms:",
        '  - "PoolTimeout: no connection"',
        "aliases: [连接池耗尽]",
    ]
    assert "\n---\n\n## Problem\n\nRequests" in project.read(RECORD)
    assert lines[-8:] == ["## Verification", "", "```sh", "pytest -q", "```", "", "12 passed", ""]


def test_strict_parsers_read_what_it_writes(project):
    project.capture(title="Cache: miss after PR #12", symptoms=["`make dist` hangs"], tags=["1.10"])
    fields = yaml.safe_load(project.read(RECORD).split("---\n")[1])
    assert fields["title"] == "Cache: miss after PR #12"
    assert (fields["symptoms"], fields["tags"]) == (["`make dist` hangs"], ["1.10"])


def test_piped_text_is_utf8_whatever_the_locale(project):
    title = "naïve retry → backoff"
    done = subprocess.run(
        [*COMPOUND, "capture", "--input", "-"],
        input=json.dumps(lesson(title=title), ensure_ascii=False).encode(),
        env=os.environ | {"PYTHONIOENCODING": "cp1252", "LC_ALL": "C"},
        cwd=project.root,
        capture_output=True,
    )
    assert json.loads(done.stdout.decode())["metadata"]["title"] == title
    assert f"title: {title}\n" in project.read(RECORD)


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_a_yaml_draft_from_anywhere(project, tmp_path, ending, encoding):
    project.write("src/worker.py", "pass\n")
    text = (ROOT / "examples/lesson.yaml").read_text("utf-8").replace("rootCause", "Root_Cause")
    draft = tmp_path / "我的 draft.yaml"
    draft.write_bytes(text.replace("\n", ending).encode(encoding))
    saved = project.ok("capture", "--input", draft)["metadata"]
    assert saved["rootCause"].endswith("waited for more input.")
    assert saved["aliases"] == ["hangs at shutdown", "进程不退出"]


@pytest.mark.parametrize(
    ("draft", "cause"),
    [
        (json.dumps(lesson(title="连接池"), ensure_ascii=False).encode("gbk"), "not UTF-8"),
        ('{\n"title": "a",}', "line 2"),
        ('{"title": "a", "title": "b"}', "twice"),
        ("title: Fails since PR #12", "comment"),
        ("title: `make` hangs", "line 1"),
        ("", "no draft"),
        (json.dumps(lesson(resolution=None, solution="Release it.")), "`solution` is not"),
        ("title: A\nverification:\n\tcommand: x", "a tab"),
        ("```yaml\ntitle: A\n```", "code fence"),
        ("id: a\ntitle：连接池\nproblem: x", "plain colon"),
        ("symptoms:\n  - `make` hangs", "needs quotes"),
        ('{"title": "A",}', "trailing commas"),
        ("[" * 100_000, "nest"),
        ("[" * 33 + "]" * 33, "deeper"),
        ('{"a": ' + "[" * 100_000, "deeply"),
        (
            "a: &a [x, x]\n"
            + "".join(
                f"{n}: &{n} [*{p}, *{p}]\n"
                for p, n in zip("abcdefghijklmnopqrs", "bcdefghijklmnopqrst", strict=True)
            ),
            "aliases",
        ),
        (json.dumps(lesson(rootCause=" ")), "rootCause"),
        (json.dumps(lesson(problem=["a"])), "problem"),
        (json.dumps(lesson(problem="C:\bin")), "U+0008"),
        (json.dumps(lesson(problem="\ud83d")), "U+D83D"),
        (json.dumps(lesson(verification={"command": "x"})), "verification.result"),
        (json.dumps(lesson(validUntil="01/02/2026")), "validUntil"),
        (json.dumps(lesson(id=None, title="连接池耗尽")), "id"),
    ],
    ids=lambda value: value if len(value) < 20 and isinstance(value, str) else "draft",
)
def test_a_bad_draft_is_refused_with_its_cause(project, draft, cause):
    error = project.error("capture", "--input", "-", stdin=draft)
    assert error["error"] == "INVALID_INPUT"
    assert cause in error["message"]
    assert not (project.root / "docs").exists()


def test_a_huge_draft_is_refused(project):
    assert project.refused(problem="x" * limits.DRAFT_BYTES)["error"] == "TOO_LARGE"


def test_an_unknown_field_is_a_warning(project):
    check = {"command": "a", "result": "b", "when": "today"}
    warnings = " ".join(project.capture(severity="high", verification=check)["warnings"])
    assert "`severity`" in warnings
    assert "`when`" in warnings


@pytest.mark.parametrize(
    "typed", ["./src/a b.py", "src\\a b.py", "{root}/src/a b.py", "src/x/../a b.py"]
)
def test_spellings_of_a_path(project, typed):
    project.write("src/a b.py", "pass\n")
    project.write(".github/ci.yml", "on: push\n")
    saved = project.capture(files=[typed.format(root=project.root), ".github/ci.yml"])
    assert [file["path"] for file in saved["metadata"]["files"]] == ["src/a b.py", ".github/ci.yml"]


@pytest.mark.parametrize(
    "typed", ["../outside", "..\\outside", "{outside}", ".git/config", "a/.GIT/x", "C:\\x"]
)
def test_paths_outside_are_unsafe(project, typed):
    outside = project.write("../outside", "private")
    assert project.refused(files=[typed.format(outside=outside)])["error"] == "UNSAFE_PATH"


def test_a_replace_needs_the_current_digest(project):
    digest = project.capture()["digest"]
    assert project.refused()["error"] == "ALREADY_EXISTS"
    assert project.refused("--replace", "nonsense")["error"] == "INVALID_INPUT"
    project.capture("--replace", digest, resolution="Use a context manager.")
    assert project.refused("--replace", digest)["error"] == "CONFLICT"
    assert project.inspect()["metadata"]["resolution"] == "Use a context manager."


def test_a_replace_changes_only_what_the_draft_changes(project):
    project.write("a.py", "x = 1\n")
    project.capture(files=["a.py"], symptoms=["PoolTimeout: no connection"])
    edited = project.read(RECORD).replace("tags: [redis]", "# Reviewed\nowner: ana\ntags:\n- redis")
    edited = edited.replace("    sha256", "    note: the pool\n    sha256")
    edited = edited.replace("## Resolution", "## Dead ends\n\nA larger pool.\n\n## Resolution")
    edited = "\ufeff" + edited.replace("\n", "\r\n")
    project.write(RECORD, edited)
    digest = project.inspect()["digest"]
    project.capture("--replace", digest, files=["a.py"], title="Pool dry", rootCause="A leak.")
    expected = edited.replace(lesson()["rootCause"], "A leak.").replace(
        lesson()["title"], "Pool dry"
    )
    assert project.read(RECORD) == expected


@pytest.mark.parametrize(("cited", "state"), [("a.py", "drifted"), ("a.py:1", "stale")])
def test_fixing_a_typo_does_not_hide_changed_code(project, cited, state):
    project.write("a.py", "x = 1\n")
    project.commit()
    digest = project.capture(files=[cited])["digest"]
    project.write("a.py", "x = 2\n")
    replaced = project.capture("--replace", digest, files=[cited], title="Typo mended")
    assert "Kept the earlier fingerprints of a.py" in replaced["warnings"][0]
    assert project.inspect()["freshness"] == state
    project.capture("--replace", replaced["digest"], "--accept", files=[cited])
    assert project.inspect()["freshness"] == "fresh"


def test_a_near_duplicate_names_the_record_to_update(project):
    digest = project.capture()["digest"]
    again = {"id": "pool-again", "title": "The Redis pool is exhausted under load"}
    error = project.refused(**again)
    assert error["error"] == "DUPLICATE"
    assert "redis-pool" in error["message"]
    assert digest in error["message"]
    assert project.capture("--replace", digest, **again)["id"] == "redis-pool"
    assert project.capture("--allow-duplicate", **again)["id"] == "pool-again"


def test_another_lesson_on_the_same_subject_is_no_duplicate(project):
    digest = project.capture()["digest"]
    other = {
        "id": "redis-eviction",
        "title": "Redis evicts sessions under load",
        "problem": "Users are logged out each morning.",
        "rootCause": "Sessions share a database with the cache.",
        "resolution": "Move sessions to their own instance.",
    }
    assert project.refused("--replace", digest, **other)["error"] == "CONFLICT"
    assert project.capture(**other)["id"] == "redis-eviction"


def test_a_dry_run_shows_the_file(project):
    content = project.capture("--dry-run")["content"]
    assert sorted(os.listdir(project.root)) == [".git"]
    project.capture()
    assert project.read(RECORD) == content


def test_a_secret_is_refused_and_never_shown(project):
    url = "postgres://app:made-up-pw@db.invalid/x"
    error = project.refused(resolution=f"Connect to {url}")
    assert error["error"] == "SECRET"
    assert "`resolution`" in error["message"]
    assert sorted(os.listdir(project.root)) == [".git"]
    shown = [error, project.capture("--allow-secret", title=f"Redis {url}", resolution=url)]
    for command in (["inspect", "redis-pool"], ["recall", "--query", "redis"], ["list"], ["check"]):
        shown += [project.run(*command, "--format", kind) for kind in ("text", "json")]
    assert "made-up-pw" in project.read(RECORD)
    assert "made-up-pw" not in str(shown)


def test_other_kinds_need_only_a_title_and_text(project):
    draft = {
        "kind": "preference",
        "title": "Use pnpm, never npm",
        "text": "## Always\npnpm.",
        "core": True,
    }
    saved = project.ok("capture", "--input", "-", stdin=json.dumps(draft))
    assert saved["id"] == "use-pnpm-never-npm"
    assert {key: saved["metadata"][key] for key in draft} == draft
    flags = ("capture", "--input", "-", "--replace", saved["digest"])
    assert (
        project.ok(*flags, stdin=json.dumps(draft | {"text": "Yarn."}))["metadata"]["text"]
        == "Yarn."
    )


def test_two_branches_merge_cleanly(project):
    project.commit()
    project.git("checkout", "-qb", "other")
    project.capture()
    project.commit()
    project.git("checkout", "-q", "main")
    project.capture(
        id="fonts", title="Fonts blur", problem="Blurry.", rootCause="Scale.", resolution="Round."
    )
    project.commit()
    project.git("merge", "-q", "other", "-m", "Merge")
    assert project.git("ls-files").split() == [f"{OWN}/fonts.md", RECORD]
    assert (project.found("pool exhausted")[:1], project.found("fonts")) == (
        ["redis-pool"],
        ["fonts"],
    )


@posix_only
@pytest.mark.parametrize("complete", [True, False])
def test_the_editor_opens_on_a_terminal(tmp_path, complete):
    import pty

    project = Project(tmp_path / "project")
    typed = project.write("../typed", yaml.safe_dump(lesson(problem="It fails." * complete)))
    controller, terminal = pty.openpty()
    done = subprocess.run(
        [*COMPOUND, "capture"],
        stdin=terminal,
        env=os.environ | {"VISUAL": "", "EDITOR": f"cp '{typed}'", "TMPDIR": str(tmp_path)},
        cwd=project.root,
        capture_output=True,
    )
    os.close(controller)
    os.close(terminal)
    kept = list(tmp_path.glob("lesson-*.yaml"))
    if complete:
        assert (project.inspect()["metadata"]["problem"], kept) == ("It fails.", [])
    else:
        assert str(kept[0]) in json.loads(done.stderr)["message"]
        assert kept[0].read_bytes() == typed.read_bytes()


def test_a_replace_keeps_subsections_that_it_does_not_mention(project):
    project.capture(resolution="Release it.\n\n### Steps\n\nOld steps.")
    text = project.read(RECORD).replace("## When", "### Why not kill\n\nData loss.\n\n## When")
    project.write(RECORD, f"{text}\n### Follow-up\n\nAlert on it.\n")
    digest = project.inspect()["digest"]
    saved = project.capture("--replace", digest, resolution="Close it.\n\n### Steps\n\nNew steps.")
    assert saved["metadata"]["resolution"].endswith("New steps.\n\n### Why not kill\n\nData loss.")
    assert "Alert on it." in project.read(RECORD) and "Old steps" not in project.read(RECORD)
    assert len(saved["warnings"]) == 2


def test_a_lesson_cannot_end_before_it_begins(project):
    assert "later" in project.refused(validFrom="2026-05-01", validUntil="2026-04-01")["message"]


def test_the_draft_may_be_the_argument(project):
    project.write("draft.json", json.dumps(lesson()))
    assert project.error("capture", "draft.json", "--input", "-")["error"] == "INVALID_INPUT"
    assert project.ok("capture", "draft.json")["id"] == "redis-pool"


def test_a_compilers_colours_are_dropped(project):
    coloured = "\x1b[01;31m\x1b[Kerror:\x1b[m\x1b[K \x1b]8;;file:a.c\x07expected\x1b]8;;\x07 ;"
    assert project.capture(problem=coloured)["metadata"]["problem"] == "error: expected ;"


def test_accents_and_curly_apostrophes_do_not_break_up_an_id(project):
    assert (
        project.capture(id="", title="Café worker doesn’t exit")["id"] == "cafe-worker-doesnt-exit"
    )


def test_a_mostly_latin_title_gives_an_id_whatever_its_other_script(project):
    assert project.capture(id="", title="Redis pool 연결 고갈 문제 해결")["id"] == "redis-pool"


def test_a_line_that_every_failure_prints_makes_no_duplicate(project):
    shared = {"symptoms": ["Error: Process completed with exit code 1."]}
    project.capture(**shared)
    other = {
        "title": "Redis image fills the disk",
        "rootCause": "Old layers.",
        "resolution": "Prune.",
    }
    assert project.capture(id="disk", **other, **shared)["id"] == "disk"
