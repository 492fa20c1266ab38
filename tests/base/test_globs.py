"""`paths` are read as git reads `.gitignore`."""

import subprocess

import pytest

from compound.base import globs

FILES = ["a.py", "src/a.py", "src/db/a.sql", "db/a.sql", "db/old/b.sql", "web/db", "docs/x/y.md"]


@pytest.mark.parametrize(
    "written",
    ["*.py", "/a.py", "db", "db/", "db/**", "db/*.sql", "**/db/*", "src/**/a.*", "*.sql !b.sql"],
)
def test_the_same_files_as_git(tmp_path, written):
    subprocess.run(["git", "init", "-q", tmp_path], check=True)
    (tmp_path / ".gitignore").write_text("\n".join(written.split()))
    asked = subprocess.run(["git", "check-ignore", *FILES], cwd=tmp_path, capture_output=True)
    found = [path for path in FILES if globs.matching(written.split(), path)]
    assert found == asked.stdout.decode().split()


def test_braces_are_alternatives():
    assert globs.matching(["src/*.{ts,tsx}"], "src/a.tsx") == "src/*.{ts,tsx}"
    assert not globs.matching(["src/*.{ts,tsx}"], "src/a.js")


def test_globs_that_would_never_end_as_expressions():
    assert not globs.matching(
        ["*a" * 60 + "b", "{a,b}" * 60, "**/" * 60 + "b"], "a/" * 60 + "a" * 200
    )
