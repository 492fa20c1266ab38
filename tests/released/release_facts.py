"""What a release promises, as plain values that can be stored and compared."""

import inspect
import json
import typing

import typer
from conversations import TRANSCRIPT, Conversation, sample
from hook_support import Conversation as Chat
from hook_support import configure, prompt
from support import DATA, lesson
from typing_extensions import is_typeddict

from compound import api
from compound.cli.commands import build
from compound.freshness.anchors import anchors, statements
from compound.hosts import mcp_server
from compound.project import config

RELEASED = DATA / "released"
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
    for file in sorted((RELEASED / "sources").iterdir()):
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


def surface():
    """Commands and flags, settings, `compound.api` and the MCP tools, one fact to a line."""
    yield from _flags("compound", typer.main.get_command(build()))
    for scope, defaults in (("user", config.UserSettings()), ("project", config.ProjectSettings())):
        for key, value in defaults._asdict().items():
            yield from (f"setting {scope} {key} {part}" for part in getattr(value, "_fields", [""]))
    for name in api.__all__:
        yield from _described(f"api.{name}", getattr(api, name))
    for tool in mcp_server.Server()._tool_manager.list_tools():
        yield from (f"mcp {tool.name} {name}" for name in tool.parameters["properties"])


def _flags(name, command):
    yield name
    for place in range(sum(one.param_type_name != "option" for one in command.params)):
        yield f"{name} argument {place}"
    for parameter in command.params:
        if parameter.param_type_name == "option":
            yield from (f"{name} {flag}" for flag in parameter.opts + parameter.secondary_opts)
        yield from (f"{name} ={choice}" for choice in getattr(parameter.type, "choices", ()))
    for child_name, child in getattr(command, "commands", {}).items():
        yield from _flags(f"{name} {child_name}", child)


def _described(name, value):
    yield name
    if inspect.isfunction(value):
        for place, parameter in enumerate(inspect.signature(value).parameters.values()):
            where = "keyword" if parameter.kind is parameter.KEYWORD_ONLY else place
            default = "" if parameter.default is parameter.empty else f"={parameter.default!r}"
            yield f"{name} {where} {parameter.name}{default}"
    elif is_typeddict(value):
        for key, hint in typing.get_type_hints(value).items():
            yield from _described(f"{name}.{key}", hint)
    else:
        for part in typing.get_args(value):
            if isinstance(part, str):
                yield f"{name}={part}"
            else:
                yield from set(_described(name, part)) - {name}


def json_keys(project):
    """The path of every key that the commands print in the released workspace, which this edits."""
    configure()
    Chat(project).send(prompt("redis pool exhausted under load"))
    project.commit()
    waiting = [one["id"] for one in project.ok("inbox", "list")["candidates"]]
    preference, workflow = (
        next(name for name in waiting if name.startswith(kind)) for kind in ("pref", "work")
    )
    project.write("pool.py", "def fetch(pool):\n    return pool.take().get()\n")
    project.write("draft.json", json.dumps(lesson(id="new", title="New", problem="Other.")))
    commands = [
        ("recall", "redis pool exhausted", "--explain", "--all-projects"),
        ("inspect", "redis-pool", "--history"),
        *[(name,) for name in ("list", "check", "log", "doctor", "promote", "export", "migrate")],
        ("pin", "redis-pool"),
        ("verify", "redis-pool", "--", "git", "--version"),
        ("capture", "draft.json", "--dry-run", "--allow-duplicate"),
        ("retire", "use-pnpm"),
        ("import", RELEASED / "export.json"),
        ("extract", sample("correction")),
        ("inbox", "list"),
        *[("inbox", "show", name) for name in waiting],
        ("inbox", "approve", preference),
        ("inbox", "reject", workflow),
        ("inbox", "approve", "--all"),
        ("projects", "add"),
        ("setup", "claude", "--remove", "--dry-run"),
    ]
    keys = set()
    for command in commands:
        name = " ".join(command[: 2 if command[0] == "inbox" else 1]).removesuffix(" --all")
        keys |= set(_key_paths(name, json.loads(project.run(*command).out)))
    return keys


def _key_paths(path, value):
    yield path
    if isinstance(value, dict) and not path.endswith((".terms", ".reasons", ".cards")):
        for key, item in value.items():
            yield from _key_paths(f"{path}.{key}", item)
    elif isinstance(value, list):
        for item in value:
            yield from _key_paths(path, item)
