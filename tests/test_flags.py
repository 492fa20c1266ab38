"""The flags that are read without Typer mean what they mean to Typer."""

import time
from pathlib import Path

import pytest
import typer
from hypothesis import given, settings
from hypothesis import strategies as st

from compound.cli import app, output, typer_app

COMMANDS = {name: app.COMMANDS[name] for name in ("recall", "list", "inspect", "log")}
IN_TYPER = {name: typer.main.get_command(typer_app.build(name)).commands[name] for name in COMMANDS}
VALUES = ["redis", "连接池", "two\nlines", "a=b", "3", "007", "-1", "３", "json", "JSON", "", " "]
ODD = ["-", "--", "-x", "--lim", "--=x"]


def names(command):
    declared = command.parameters().values()
    return [name for one in declared for name in one.flag.name.split("/") if name]


def by_typer(name, arguments):
    values = IN_TYPER[name].make_context(name, list(arguments)).params
    return {k: list(v) if type(v) is tuple else v for k, v in values.items() if v not in (None, ())}


def without_typer(name, arguments):
    return app.read_flags(COMMANDS[name], arguments)


@pytest.mark.parametrize("name", COMMANDS)
@settings(max_examples=150)
@given(data=st.data())
def test_whatever_is_read_without_typer_is_read_alike(name, data):
    flag, value = st.sampled_from(names(COMMANDS[name])), st.sampled_from(VALUES + ODD)
    piece = st.one_of(
        st.tuples(flag | value),
        st.tuples(flag, value | flag),
        st.tuples(st.tuples(flag, value).map("=".join)),
    )
    arguments = [word for words in data.draw(st.lists(piece, max_size=3)) for word in words]
    if (values := without_typer(name, arguments)) is not None:
        assert values == by_typer(name, arguments)


@pytest.mark.parametrize(
    "line",
    [
        "recall redis pool --kind solution --limit 3 --explain --brief --format=json",
        "recall --query - --query --brief --tag a --tag=b --file a.py --file b.py --no-semantic",
        "recall a --as-of 2026-01-01 b --all-projects --semantic --workspace .",
        "inspect redis-pool --history --project other --brief --format text",
        "inspect --id redis-pool --workspace .",
        "list --tag a --kind rule --brief",
        "log --limit 3 --reason weak",
    ],
)
def test_every_usual_form_is_read_without_typer(line):
    name, *arguments = line.split()
    assert without_typer(name, arguments) == by_typer(name, arguments)


@pytest.mark.parametrize(
    "line",
    [
        "recall --help",
        "recall --limit x",
        "recall --limit",
        "recall --format yaml",
        "recall --brief=yes",
        "recall -- -x",
        "inspect a b",
        "list a",
    ],
)
def test_anything_unusual_is_left_to_typer(line):
    name, *arguments = line.split()
    assert without_typer(name, arguments) is None


@pytest.mark.parametrize("words", app.COMMANDS)
def test_each_format_of_a_command_has_its_drawing(words):
    command = app.COMMANDS[words]
    chosen = command.parameters().get("output_format")
    assert bool(chosen) == bool(command.drawing)
    for form in set(chosen.flag.choices if chosen else ()) - {"json"}:
        suffix = "" if form == "text" else f"_as_{form}"
        assert callable(output.load(f"cli.{command.drawing}{suffix}"))


def test_inspect_answers_from_the_index_as_it_does_from_the_file(project):
    project.capture()
    parsed = project.inspect()
    time.sleep(0.1)  # A record written this instant would be read again.
    assert project.found("redis") == ["redis-pool"]
    assert project.inspect() == project.inspect() == parsed

    record = Path(parsed["path"])
    record.write_bytes(record.read_bytes().replace(b"---\n", b"---\naliases: [new]\n", 1))
    assert project.inspect()["metadata"]["aliases"] == ["new"]
