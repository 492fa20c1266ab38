"""The line that names a failure's cause, and the key by which it is known again."""

import pytest

from compound.shell import causes

CAUSES = {
    "Traceback:\n  File 'a.py', line 3\nOSError: no room left": "OSError: no room left",
    "Exit code 2\nerror: unknown command 'x'\n\nUsage: a": "error: unknown command 'x'",
    "[lint] a.go:3:1: bad name used (style)\n[lint] ERROR task failed": "bad name used (style)",
    "F401 `os` is never used\n --> a.py:1:8\nFound 1 error.": "F401 `os` is never used",
    "a.js\n  1:5  error  'x' is never used  no-unused": "'x' is never used  no-unused",
    '  × Imports are not sorted\nerror: script "a" exited with code 1': "Imports are not sorted",
    "zsh:1: command not found: yq": "command not found: yq",
    "accepts at most 1 arg(s), received 2": "accepts at most 1 arg(s), received 2",
    "npm error code E404\nnpm error No match here\nnpm error Note that": "npm error No match here",
    "pm error errno -2\npm error cwd /a/b\npm error No match here": "pm error No match here",
    "checker: a.go:3:1: x is declared twice": "x is declared twice",
    "开始构建\n找不到模块 billing\n结束": "找不到模块 billing",
    "\x1b[31mfatal: bad object name\x1b[0m\r\n": "fatal: bad object name",
    "make: *** [lint] Error 1": None,
    "[test] ERROR task failed": None,
    "12 | throw new Error('no such thing');\n 1 fail": None,
    "": None,
}


@pytest.mark.parametrize("output", CAUSES)
def test_the_cause(output):
    found = causes.cause(output)
    assert (found and found.line) == CAUSES[output]


@pytest.mark.parametrize(
    ("line", "one", "other", "is_same"),
    [
        ("Error: pool gave up after {} at /tmp/x", "3.2s", "19s", True),
        ("error: Cannot find module '{}' from here", "react", "vue", False),
        ("error: Cannot find module 'react' from '{}'", "a.ts", "b.ts", True),
        ("a.go:1:2: {} returns an interface (ireturn)", "Get", "Default", True),
        ("a.go:1:2: {}: it is not safe (gosec)", "G104", "G204", False),
        ("Error: unknown flag: {}", "--short", "--stat", False),
        ("error: unexpected argument '{}' found", "-P", "-C", False),
        ("KeyError: '{}'", "tenant", "region", False),
        ("{}: the value is not usable", "TypeError", "ValueError", False),
    ],
)
def test_what_is_the_same_error(line, one, other, is_same):
    first, second = (causes.cause(line.format(part)) for part in (one, other))
    assert (first.key == second.key) == is_same


def test_one_long_message_is_one_cause():
    found = causes.causes("npm error No match here\nnpm error Note that you can also install")
    assert [one.line for one in found] == ["npm error No match here"]


def test_a_name_that_the_command_gave_is_part_of_the_key():
    first, second = (
        causes.cause(f"error: unrecognized subcommand '{name}'", f"wrap {name}")
        for name in ("bun", "deno")
    )
    assert first.family == second.family and first.key != second.key


@pytest.mark.parametrize("piece", ["a", "a.", "'", "error: ", "a: ", "1", ")", "[a] ", "/a", "\n"])
def test_a_huge_output_gives_a_few_short_lines(piece):
    found = causes.causes(("Error: bad thing " + piece * 3000)[:3900] + "\n" + piece * 1_000_000)
    assert 1 <= len(found) <= 8 and all(len(one.line) <= 300 for one in found)
