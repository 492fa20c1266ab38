"""A quote holds the author's own lines, and says where it was cut."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from compound.base.quoting import MARK, quote


def every_quote(text):
    return {quote(text, size) for size in range(len(text.encode()) + 1)}


@pytest.mark.parametrize(
    ("text", "cuts"),
    [
        ("Stop it. Then start it.", ["Stop it. […]"]),
        ("先停止服务。然后再次启动。", ["先停止服务。 […]"]),
        ("Never wait\nfor it. Kill it, always.", ["Never wait\nfor it. […]"]),
        ("Run `echo a. Then b` now, e.g. Monday at noon.", []),
        ("Run git add . && git commit -m 'Done. Really' at once", []),
        (
            "~~Use npm. It is fast.~~ Use pnpm, always.",
            ["~~Use npm. It is fast.~~ Use pnpm, always."],
        ),
        ("1. Stop it\n2. Start it again", ["1. Stop it\n[…]"]),
    ],
)
def test_prose_is_cut_between_sentences(text, cuts):
    assert every_quote(text) == {MARK, text, *cuts}


@pytest.mark.parametrize(
    "command",
    [
        "rm -rf build \\\n  --one-file-system",
        "find . -name '*.tmp' |\nxargs rm",
        "psql -c 'DELETE FROM jobs\nWHERE done'",
        "Remove-Item build `\n-WhatIf",
        "helm upgrade shop\n--dry-run",
        "DELETE FROM jobs\nWHERE done\nAND old;",
        "update\njobs\nset done = 1\nwhere old;",
        "items=(\none\ntwo\n)",
        "# rm -rf ~/.gradle\n./gradlew build",
    ],
)
def test_a_command_is_whole_or_absent(command):
    text = f"```sh\nmake stop\n{command}\nmake start-everything\n```"
    first = f"```sh\nmake stop\n```\n{MARK}"
    assert every_quote(text) == {MARK, first, f"```sh\nmake stop\n{command}\n```\n{MARK}", text}


@pytest.mark.parametrize(
    "listing",
    [
        "```diff\n-verify = False\n+verify = True\n```",
        "```\nverify = 1\n-retries = 0\n+retries = 3\n```",
        "```sh\ncat > a.sql <<EOF\nDELETE FROM jobs\nWHERE done\nEOF\n```",
        "```sh\nif [ -d build ]; then\nrm -rf build\necho gone\nfi\n```",
        "```python\npool.close()\npool.open()\n```",
    ],
)
def test_a_listing_that_cannot_be_cut_is_passed_over(listing):
    text = f"Do this:\n\n{listing}\n\nThen test."
    assert f"Do this:\n{MARK}\n\nThen test. {MARK}" in every_quote(text)
    assert all(listing in shown or "```" not in shown for shown in every_quote(text))


def test_a_fence_that_is_never_closed_is_still_code():
    text = "Run:\n```sh\necho Done. Now && rm -rf build/a-long-folder-name"
    assert every_quote(text) == {MARK, f"Run:\n{MARK}", text}


LINES = ["Stop it.", "- a step", "```sh", "```", "rm a \\", "  b", "", "网关。再试。", "| a | b |"]


@given(st.lists(st.sampled_from(LINES), max_size=12), st.integers(5, 120))
def test_a_quote_fits_and_adds_nothing(lines, size):
    text = "\n".join(lines)
    shown = quote(text, size)
    assert len(shown.encode()) <= size
    assert all(line.removesuffix(MARK).rstrip() in f"{text}```" for line in shown.split("\n"))
    assert MARK in shown or shown.split() == text.split()
