"""Which command lines a record's `commands` match."""

import pytest

from compound.shell import patterns


@pytest.mark.parametrize(
    ("pattern", "line", "expected"),
    [
        ("npm install", "cd web && CI=1 npm install left-pad", True),
        ("npm install", "timeout 60 /usr/bin/npm --silent install | tail", True),
        ("npm install", "for d in a b; do (cd $d; rtk npm install); done", True),
        ("npm install", "bash -lc 'ls; npm install'", True),
        ("npm install", 'echo "$(npm install)"', True),
        ("npm install", "& npm.cmd install", True),
        ("npm install", "git commit -m 'npm install'", False),
        ("npm install", "echo '$(npm install)' # npm install", False),
        ("npm install", "bash -c \"echo 'a; npm install'\"", False),
        ("npm install", "cat <<E\nnpm install\nE", False),
        ("npm install", "cat <<\\E\nnpm install\nE", False),
        ("npm install", "cat <<  E\nnpm install\nE", False),
        ("npm install", "cat <<'THE-END'\nx\nTHE-END\nnpm install", True),
        ("npm install", "cat <<E\r\nx\r\nE\r\nnpm \\\r\n install", True),
        ("npm install", "echo $((1<<3)) $((1<<n))\nnpm install", True),
        ("npm install", "grep '<<EOF' a.sh\nnpm install", True),
        ("npm install", 'echo "\\$(npm install)"', False),
        ("npm install", "bash -euo pipefail -c 'npm install'", True),
        ("npm install", "pwsh -ExecutionPolicy Bypass -NoLogo -Command npm install", True),
        ("curl | sh", "curl -s example.com | sudo sh", True),
        ("curl | sh", "curl -O example.com", False),
        ("cd web && npm install", "cd web", False),
        ("npm install", "pnpm install", False),
        ("npm install", "npm test > install", False),
        ("npm install", "npm test; install x", False),
        ("gh pr diff --stat", "gh pr diff 104 --stat=80", True),
        ("gh pr diff --stat", "gh diff pr --stat", False),
        ("git push --force*", "git push origin --force-with-lease", True),
        ("rm *.sql", "ls | xargs rm db/a.sql", True),
        ("rm ?.sql", "rm a.sql", False),
        ("sudo pip install", "sudo -u bo pip install x", True),
        ("sudo pip install", "pip install x", False),
        ("pytest", "uv run python -m pytest -q", True),
        ("deploy.sh", "bash ./scripts/deploy.sh prod", True),
        ("# nothing", "ls", False),
        ("x " + "*a" * 200 + "b", "x " + "a" * 5000, False),
    ],
)
def test_a_pattern_against_a_line(pattern, line, expected):
    assert patterns.matches(pattern, patterns.run_by(line)) is expected
