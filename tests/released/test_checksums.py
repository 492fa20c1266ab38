"""Anchors and rejections are stored as checksums, so the same input must give the same ones."""

import json

from conversations import TRANSCRIPT, Conversation, sample
from support import DATA

from compound.freshness.anchors import anchors, statements

FIRST = DATA / "released/b625fe5"
SUFFIXES = """py pyi pyw bzl js jsx mjs cjs ts tsx mts cts json jsonc json5 css scss less php dart
    vue svelte c h cc cpp cxx hpp cs go java kt kts rs scala swift proto zig gradle yaml yml sh bash
    zsh ps1 mk makefile dockerfile rb pl r toml cfg ini conf tf cmake sql md lua txt PY"""
# Each kind of lexing reads these lines in its own way.
MIXED = "a = ('x' # b\n  , 1.50) // c\n\tb: `d` 'ee'\n- f  \"g\"\n"
ERRORS = (
    "AssertionError",
    "\x1b[31mError: listen EADDRINUSE 127.0.0.1:3000 after 12 ms\x1b[0m",
    "src/a.ts(12,5): error TS2322: Type 'string' is not assignable to type 'number'.",
    "E   KeyError: 'id' at 0x7f3a2c in /tmp/run-1/a.py, line 9\nFAILED tests/test_a.py::test_b",
    "2026-03-02 10:00:00.123 错误：找不到 deadbeef12 的配置文件",
    "\x1b[01;31m\x1b[Kerror:\x1b[m\x1b[K expected a semicolon before return",
    "",
)


def anchor_facts():
    """Each sample's statements and anchors in each mode, and how each suffix is read."""
    facts = {
        f"a.{suffix}": _statements(MIXED, f"a.{suffix}", "code") for suffix in SUFFIXES.split()
    }
    for file in sorted((FIRST / "sources").iterdir()):
        name, data = file.name.removesuffix(".sample"), file.read_bytes()
        source = anchors.Source(name, data)
        for mode in ("code", "text", "exact"):
            facts[f"{name} {mode}"] = _statements(source.text, name, mode)
            facts[f"{name} {mode} matches"] = [
                anchors.describe(source.statements(mode), mode, tight) for tight in (False, True)
            ]
    return facts


def _statements(text, name, mode):
    return [f"{s.first}-{s.last} {s.depth} {s.key}" for s in statements.split(text, name, mode)]


def candidate_ids(project):
    """The ids that `extract` gives, by the log that each comes from."""
    logs = {name: [sample(name)] for name in ("fixed", "correction")} | {"claude": [TRANSCRIPT]}
    for number, error in enumerate(ERRORS):
        logs[f"error {number}"] = [Conversation("/project", f"e{number}").recover(error).save()]
    logs["chinese"] = [Conversation("/project", "zh").say("好").prompt("不對，請用 pnpm。").save()]
    routine = (
        "cd web && npm run lint -- --quiet",
        "uv run pytest -q -k slow tests",
        "go vet ./...",
    )
    logs["workflow"] = []
    for day in range(3):
        log = Conversation("/project", f"w{day}")
        for command in routine:
            log.run(command)
        logs["workflow"].append(log.save())
    ids = {}
    for name, paths in logs.items():
        ids[name] = sorted(one["id"] for one in project.ok("extract", *paths)["candidates"])
        for candidate_id in ids[name]:
            project.ok("inbox", "reject", candidate_id)
    return ids


def stored(name):
    return json.loads((FIRST / f"{name}.json").read_bytes())


def test_every_language_is_read_as_before_in_every_mode():
    assert anchor_facts() == stored("anchors")


def test_candidates_keep_their_ids(project):
    assert candidate_ids(project) == stored("candidates")
