"""What an agent waits for most often loads no parser, and none of Python's slower modules."""

import subprocess
import sys
import time

import pytest
from hook_support import (
    SYMPTOM,
    Conversation,
    before,
    claude,
    configure,
    failure,
    prompt,
    read,
    start,
    tenant_lesson,
    write_record,
)
from pack_support import ENGINEERING, MONEY, publisher, rule, subscribe
from support import COMPOUND

SLOW = """typing json sqlite3 pathlib hashlib tomllib subprocess threading
    typer rich yaml stopwordsiso compound.records compound.index compound.freshness"""
PACKS = "compound.project.packs"


@pytest.fixture(scope="module")
def launcher():
    return [sys.executable, "-X", "importtime", "-c", "from compound.__main__ import main; main()"]


@pytest.fixture
def ready(project):
    configure(catalogue_bytes=8000)
    project.write(".compound.toml", "[hook]\nmax_cards = 2\n")
    tenant_lesson(project, aliases=["租户丢失"], problem="A job crashes in `run_job`.")
    write_record(project, "pnpm", "Use pnpm", commands=["npm install"])
    project.commit()
    time.sleep(0.05)  # A file written this instant would be read again.
    for command in (["recall", "tenant"], ["inspect", "tenant"], ["list"]):
        subprocess.run([*COMPOUND, *command], cwd=project.root, check=True)
    return project


def run(project, launcher, *arguments, given=b"", unwanted=f"{SLOW} {PACKS}"):
    done = subprocess.run(
        [*launcher, *arguments], cwd=project.root, input=given, capture_output=True
    )
    names = [line.rpartition("|")[2].strip() for line in done.stderr.decode().splitlines()]
    return done.stdout.decode(), set(names[names.index("compound") :]).intersection(
        unwanted.split()
    )


@pytest.mark.parametrize(
    "arguments",
    [
        ["recall", "--query", SYMPTOM],
        ["recall", "租户丢失", "--brief", "--kind", "solution", "--limit", "3"],
        ["recall", "--file", "src/jobs.py", "--explain"],
        ["inspect", "tenant", "--brief"],
        ["list"],
    ],
)
def test_a_command(ready, launcher, arguments):
    out, slow = run(ready, launcher, *arguments)
    assert "Background jobs lose their tenant" in out and slow == set()


@pytest.mark.parametrize(
    ("event", "speaks"),
    [
        (prompt(SYMPTOM), True),
        (failure(SYMPTOM), True),
        (read("src/jobs.py"), True),
        (before("npm install"), True),
        (before("npm test"), False),
        (claude("make | tail", "done"), False),
        (prompt("ok"), False),
        (start(), True),
    ],
)
def test_an_event(ready, launcher, event, speaks):
    out, slow = run(ready, launcher, "hook", given=Conversation(ready).payload(event))
    assert (bool(out), slow) == (speaks, set())


@pytest.mark.parametrize("arguments", [["list"], ["log"], ["--version"]])
def test_a_command_that_needs_no_typer(ready, launcher, arguments):
    out, slow = run(ready, launcher, *arguments)
    assert out and slow.isdisjoint({"typer", "rich"})


def test_the_api_loads_no_front_end_and_no_extra():
    program = "import sys, compound.api; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert {"typer", "rich", "mcp", "pydantic", "numpy"}.isdisjoint(loaded)


def test_packs_and_the_settings_that_declare_them(project, launcher, tmp_path):
    configure()
    project.write("house/cents.md", rule())
    project.write(ENGINEERING, "docs_root: notes\npacks:\n  - source: house\n")
    subscribe(project, publisher(tmp_path))
    time.sleep(0.05)
    for query in (SYMPTOM, MONEY):
        project.ok("recall", query)
        out, slow = run(project, launcher, "recall", query, unwanted=SLOW)
        assert '"project"' in out and slow == set()
    event = Conversation(project).payload(failure(SYMPTOM))
    out, slow = run(project, launcher, "hook", given=event, unwanted=SLOW)
    assert "project: platform" in out and slow == set()


def test_only_the_extras_own_modules_need_an_extra():
    script = """
import importlib, pkgutil, sys, compound
sys.modules.update(dict.fromkeys("mcp anyio pydantic numpy onnxruntime tokenizers".split()))
for module in pkgutil.walk_packages(compound.__path__, "compound."):
    try:
        importlib.import_module(module.name)
    except ImportError:
        print(module.name.rpartition(".")[2])
"""
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    assert set(done.stdout.split()) == {"mcp_server", "mcp_tools", "embedders", "semantic"}
