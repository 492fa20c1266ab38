"""A repository that misbehaves, and input past each limit."""

import json
import os
import re
import shutil
import subprocess

import pytest
from support import COMPOUND, OWN, Project, lesson, posix_only

from compound.base import limits

CONTROLS = "\x1b]0;title\x07\x1b[2J\x9b31m\u202e"
MARKUP = "[bold red]loud[/] [/nothing] :smile: [link=https://example.invalid]here[/link]"
OUTSIDE = "# Zebra crossing\n\nwords from outside\n"


@pytest.fixture
def outside(tmp_path):
    folder = Project(tmp_path / "outside")
    folder.write("zebra.md", OUTSIDE)
    yield folder.root
    assert {file.name: file.read_text() for file in folder.root.iterdir()} == {"zebra.md": OUTSIDE}


@posix_only
@pytest.mark.parametrize(
    "link", ["docs", "docs/solutions", OWN, f"{OWN}/zebra.md", ".compound", ".compound.toml"]
)
def test_nothing_passes_through_a_link_that_leaves_the_workspace(project, outside, link):
    path = project.root / link
    path.parent.mkdir(parents=True, exist_ok=True)
    path.symlink_to(outside / "zebra.md" if path.suffix else outside)
    commands = [["recall", "--query", "crossing"], ["inspect", "zebra"], ["list"], ["check"]]
    commands += [["pin", "--all"], ["retire", "zebra"], ["migrate"], ["promote", "--apply"]]
    for arguments in [*commands, ["capture", "--input", "-"]]:
        result = project.run(*arguments, stdin=json.dumps(lesson(id="zebra")))
        assert "Zebra crossing" not in result.out + result.err
        assert result.status == 0 or json.loads(result.err)["error"] in ("UNSAFE_PATH", "ENOENT")
    assert result.status == 1


@posix_only
def test_a_cited_file_that_becomes_a_link_is_not_shown(project, outside):
    project.write("a.py", "release()\n")
    project.capture(files=["a.py:1"])
    (project.root / "a.py").unlink()
    (project.root / "a.py").symlink_to(outside / "zebra.md")
    assert project.inspect()["freshness"] == "unknown"
    assert "Zebra" not in project.run("pin", "redis-pool", "--accept").out


def test_a_committed_state_folder_is_never_believed(project, tmp_path):
    project.capture()
    project.found("redis")
    states = [path.name for path in (project.root / ".compound").iterdir() if path.is_dir()]
    project.git("add", "-f", ".")
    project.commit()
    project.git("clone", "-q", ".", str(tmp_path / "clone"))
    clone = Project(tmp_path / "clone")
    assert clone.found("redis") == ["redis-pool"]
    assert len([path for path in (clone.root / ".compound").iterdir() if path.is_dir()]) == 2
    assert len(states) == 1 and clone.git("status", "--porcelain") == ""


def test_a_projects_settings_cannot_name_an_endpoint(project):
    project.capture()
    project.write(
        ".compound.toml",
        '[semantic]\nenabled = true\nurl = "not-a-url"\n[chat]\nurl = "not-a-url"\n'
        '[hook]\njudge = true\n[projects]\nother = ".."\n',
    )
    result = project.ok("recall", "--query", "redis pool", "--all-projects")
    assert result["retrievalMethod"] == "bm25f"
    ignored = [re.search(r"(\S+) is not a setting here", note)[1] for note in result["warnings"]]
    assert ignored == ["semantic", "chat", "hook.judge", "projects"]


@pytest.mark.parametrize("root", ["..", "../outside", ".git/lessons"])
def test_a_projects_settings_cannot_place_records_outside(project, root):
    project.write(".compound.toml", f'root = "{root}"\n')
    assert project.refused()["error"] == "UNSAFE_PATH"


@posix_only
@pytest.mark.parametrize(
    "arguments",
    [
        ["recall", "--query", "quokka", "--explain"],
        ["recall", "--query", f"quokka {MARKUP}{CONTROLS}"],
        ["inspect", "ID", "--history"],
        ["inspect", f"absent {MARKUP}{CONTROLS}"],
        ["list"],
        ["check"],
        ["pin", "--all"],
        ["retire", "ID"],
        ["verify", "ID", "--", "echo", MARKUP + CONTROLS],
    ],
    ids=lambda arguments: arguments[0],
)
def test_markup_and_escapes_stay_text(project, arguments):
    name, text = "[bold red]loud[blink]\x1b[2J", json.dumps(f"Quokka {MARKUP}{CONTROLS}")
    project.write(
        f"docs/solutions/{name}.md",
        f"---\ntitle: {text}\ntags: [{text}]\nsymptoms: [{text}]\n"
        f"compound_files: [{{path: {text}, sha256: a}}]\n---\n"
        f"## Problem\n\nQuokka {MARKUP}{CONTROLS} &#27;[2J &#x9b;31m\n\n```{CONTROLS}\nx\n```\n",
    )
    project.commit(MARKUP + CONTROLS)
    typed = [name if word == "ID" else word for word in arguments]
    result = project.run(typed[0], "--format", "text", *typed[1:])
    shown = result.out + result.err
    assert "[bold red]loud" in shown and "This is a bug" not in shown
    assert not re.search("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202e]", shown)


LAUGHS = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))
HUGE = None  # A sparse file of 8 GiB.
CAPTURE, RECORD = ["capture", "--input", "draft"], "docs/solutions/a.md"
PAST_A_LIMIT = {
    "draft": ("draft", HUGE, CAPTURE, "limit of 1 MiB"),
    "endless draft": ("a", "", ["capture", "--input", "-"], "limit of 1 MiB"),
    "endless query": ("a", "", ["recall", "--query", "-"], "limit of 8 MiB"),
    "draft aliases": ("draft", LAUGHS, CAPTURE, "values"),
    "draft nesting": ("draft", "a: " + "[" * 300_000, CAPTURE, "nest"),
    "JSON nesting": ("draft", '{"a":' * 100_000, CAPTURE, "nest"),
    "citations": (
        "draft",
        json.dumps(lesson(files=list(map(str, range(limits.CITED_FILES + 1))))),
        CAPTURE,
        "at most",
    ),
    "record": (RECORD, HUGE, ["check"], "limit of 2 MiB"),
    "record aliases": (RECORD, f"---\n{LAUGHS}---\n", ["check"], "values"),
    "record nesting": (RECORD, f"---\na: {'[' * 1_000_000}\n---\n", ["check"], "nest"),
    "settings": (".compound.toml", HUGE, ["list"], "limit of 1 MiB"),
    "settings nesting": (".compound.toml", "a = " + "[" * 500_000, ["list"], "not valid"),
}


def capped(project, arguments):
    """Run with 400 MiB of memory and 20 seconds of processor time, and endless input."""
    import resource

    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (400 << 20, 400 << 20))
        resource.setrlimit(resource.RLIMIT_CPU, (20, 20))

    with open("/dev/zero", "rb") as endless:
        options = {"stdin": endless, "preexec_fn": cap, "capture_output": True, "text": True}
        return subprocess.run([*COMPOUND, *arguments], cwd=project.root, **options)


linux_only = pytest.mark.skipif(not shutil.which("prlimit"), reason="needs Linux's resource caps")


@linux_only
@pytest.mark.parametrize("case", PAST_A_LIMIT)
def test_input_past_a_limit_is_refused_under_a_cap(project, case):
    path, content, arguments, cause = PAST_A_LIMIT[case]
    file = project.write(path, content or "")
    if content is HUGE:
        os.truncate(file, 8 << 30)
    done = capped(project, arguments)
    assert done.returncode == 1 and cause in done.stdout + done.stderr, done.stderr[-500:]


@linux_only
@pytest.mark.parametrize(
    "unit", ["a", "`", "[", "\\", "# ", "<!--", "```\n", "## a\n", "sk-", "://", "token=", "中"]
)
@pytest.mark.slow
def test_a_large_repetitive_record_is_read_under_a_cap(project, unit):
    size = limits.RECORD_BYTES // 4
    project.write(RECORD, "# Quokka\n\n## Problem\n\n" + unit * (size // len(unit.encode())))
    for arguments in (["recall", "--query", "quokka"], ["inspect", "a"], ["check"]):
        done = capped(project, arguments)
        assert done.returncode == 0, (arguments, done.stderr[-500:])
