"""The docs against the product: generated pages, links, and the commands that they show."""

import json
import re
import runpy
import shlex
import subprocess
import sys

import pytest
import typer
import yaml
from support import COMPOUND, ROOT, posix_only

from compound.cli.typer_app import build
from compound.commands.check.findings import SEVERITY

SKILLS = sorted(ROOT.glob("skills/*/SKILL.md"))
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *SKILLS])
REFERENCE = (ROOT / "docs/reference.md").read_text("utf-8")


def name(page):
    return page.relative_to(ROOT).as_posix()


def blocks(page, language):
    return re.findall(rf"(?ms)^```(?:{language})\n(.*?)^```$", page.read_text("utf-8"))


def run_block(project, block):
    """What the commands print, one JSON object each."""
    done = subprocess.run(["bash", "-ec", block], cwd=project.root, capture_output=True)
    assert done.returncode == 0, (block, done.stdout, done.stderr)
    return [
        json.loads(text) for text in re.findall(r"(?ms)^\{$.*?^\}$|^\{[^\n]+", done.stdout.decode())
    ]


def test_generated_tables_are_current():
    written = runpy.run_path(str(ROOT / "docs/generate.py"))["reference"]()
    assert written == REFERENCE, "Run `make docs`."


def test_every_error_code_is_documented():
    source = "".join(file.read_text("utf-8") for file in ROOT.glob("compound/**/*.py"))
    codes = set(re.findall(r'CompoundError\(\s*"(\w+)"', source))
    assert len(codes) > 10 and {code for code in codes if f"`{code}`" not in REFERENCE} == set()


def test_every_finding_is_documented_with_its_severity():
    rows = re.findall(
        r"(?m)^\| (\w+) \| (`.*?`) \|", REFERENCE.partition("## Findings")[2].partition("\n## ")[0]
    )
    assert {code: row[0] for row in rows for code in re.findall(r"\w+", row[1])} == SEVERITY


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_links_lead_somewhere(page):
    for file, section in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists()
        if section:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text("utf-8").lower())
            assert section in [re.sub(r"[^\w -]", "", one).replace(" ", "-") for one in headings]


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_commands_and_flags_exist(page):
    root, unknown = typer.main.get_command(build()), []
    code = "\n".join(blocks(page, "sh|bash|powershell"))
    shown = re.findall(r"(?m)(?:^|\| )compound ([a-z][^\n#<|>]*)", code)
    for line in shown + re.findall(r"`compound ([a-z][^`\n]*)`", page.read_text("utf-8")):
        command = root
        for word in shlex.split(line.partition(" -- ")[0]):
            flags = {flag for one in command.params for flag in one.opts + one.secondary_opts}
            if word.startswith("--"):
                unknown += [] if word in {*flags, "--help"} else [(line, word)]
            elif children := getattr(command, "commands", None):
                unknown += [(line, part) for part in word.split("|") if part not in children]
                command = children.get(word, command)
    assert unknown == []


@posix_only
@pytest.mark.parametrize("readme", ["README.md", "README.zh-CN.md"])
def test_the_readme_word_for_word(project, readme):
    (block,) = blocks(ROOT / readme, "sh")
    saved, by_words, by_error, checked = run_block(project, block)
    assert saved["id"] == "worker-never-exits" and checked["passed"]
    assert [found["results"][0]["id"] for found in (by_words, by_error)] == [saved["id"]] * 2


@posix_only
def test_the_skills_word_for_word(project):
    project.write("src/worker.py", "wait()\n")
    test = "def test():\n    assert 'close' in open('src/worker.py').read()\n"
    project.write("tests/test_worker.py", test)
    check = 'checks.worker-never-exits = ["python", "-m", "pytest", "tests/test_worker.py"]'
    project.write(".compound.toml", check)
    shown = (block for page in SKILLS for block in blocks(page, "bash"))
    capture, recall, correct, begin, finish, *refresh = shown
    assert run_block(project, capture)[0]["freshness"] == "fresh"
    assert run_block(project, recall)[0]["results"][0]["match"] == "strong"
    run_block(project, correct)
    resolution = project.ok("inspect", "worker-never-exits")["summary"]["resolution"]
    assert resolution.startswith("Close stdin") and "Since version 3" in resolution
    assert run_block(project, begin)[0]["trial"] == "begun"
    project.write("src/worker.py", "close()\nwait()\n")
    assert run_block(project, finish)[0]["trial"] == "success"
    project.write("docs/solutions/db/pool-runs-dry.md", "# Pool runs dry\n\nRelease it.\n")
    todo, batch, (_, after) = (run_block(project, block) for block in refresh)
    assert todo[0]["counts"]["no-cues"] == 1 and batch[0]["todo"][0]["id"] == "db/pool-runs-dry"
    assert after["todo"] == [] and project.found("数据库连接不够用") == ["db/pool-runs-dry"]


@pytest.mark.parametrize("skill", SKILLS, ids=name)
def test_skills_keep_to_the_agent_skills_format(skill):
    fields = yaml.safe_load(skill.read_text("utf-8").split("---\n")[1])
    assert fields["name"] == skill.parent.name
    assert len(fields["description"]) <= 1024 and not fields["description"].isascii()


def test_the_demo_tells_its_story(monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")  # As a pipe is on Windows.
    done = subprocess.run([sys.executable, ROOT / "examples/demo.py"], capture_output=True)
    story = r"in 3 conversations.*did not run.*uv run pytest.*Nothing relevant"
    story += r".*stash.py:2 repeats.*\[REPEATED\].*intact.*\[STALE\]"
    assert re.search(story, done.stdout.decode(), re.DOTALL), done.stderr


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("compound re", ["recall", "report", "retire"]),
        ("compound pin --ac", ["--accept"]),
        ("compound inspect red", ["redis-pool"]),
    ],
)
def test_shell_completion(project, monkeypatch, typed, offered):
    project.capture()
    monkeypatch.chdir(project.root)
    monkeypatch.setenv("_COMPOUND_COMPLETE", "complete_bash")
    monkeypatch.setenv("COMP_WORDS", typed)
    monkeypatch.setenv("COMP_CWORD", str(typed.count(" ")))
    assert subprocess.run(COMPOUND, capture_output=True, text=True).stdout.split() == offered
