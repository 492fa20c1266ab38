"""Wrappers are seen through."""

import pytest

from compound.shell.commands import layers


@pytest.mark.parametrize(
    ("typed", "real"),
    [
        ("rtk git log -3", "git log -3"),
        ("rtk proxy pytest", "pytest"),
        ("rtk test cargo test", "cargo test"),
        ("rtk read a.py", "cat a.py"),
        ("CI=1 /usr/bin/env nohup stdbuf -oL npm test", "npm test"),
        ("mise exec node@20 -- npm test", "npm test"),
        ("conda run -n web pytest", "pytest"),
        ("direnv exec . make", "make"),
        ("command npm test", "npm test"),
        ("command -v npm", "command -v npm"),
        ("mise run lint", "mise run lint"),
    ],
)
def test_the_real_program(typed, real):
    assert " ".join(layers(typed.split())[-1]) == real
