import pytest

from compound.shell import unreviewed

REFUSED = "error: unrecognized subcommand 'bun'"


def offered(failed, working, error=""):
    return unreviewed.typed(unreviewed.quotable(working, unreviewed.Command(".", failed), error))


@pytest.mark.parametrize(
    ("failed", "working", "error"),
    [
        ("pytest -q", "uv run pytest -q", ""),
        ("pytest", "PYTHONPATH=src .venv/bin/python -m pytest", ""),
        ("python manage.py migrate", "python3 manage.py migrate", ""),
        ("jest", "./node_modules/.bin/jest", ""),
        ("pytest", r".venv\Scripts\pytest.exe", ""),
        ("python x.py", "/usr/bin/python3 x.py", ""),
        ("npm run dev", "pnpm run dev", ""),
        ("docker-compose up", "docker compose up", ""),
        ("rtk bun run test", "bun run test", REFUSED),
        ("wrap bun test", "bun test", REFUSED),
        ("gh pr diff 7 --stat", "gh pr diff 7", "unknown flag: --stat"),
        ("npm test", "cd web && npm test", ""),
        ("pytest", "pip install -e '.[dev]' && pytest", ""),
        ("go test ./...", "go mod download && go test ./...", ""),
        ("npm install", "pnpm install", ""),
    ],
)
def test_another_form_or_an_install_is_offered(failed, working, error):
    assert offered(failed, working, error) == working


@pytest.mark.parametrize(
    ("failed", "working", "error"),
    [
        ("git checkout main", "git clean -fdx && git checkout main", ""),
        ("git branch -d old", "git branch -D old", ""),
        ("git push", "git push --mirror", ""),
        ("git commit -m x", "LEFTHOOK=0 git commit -m x", ""),
        ("make install", "sudo make install", ""),
        ("jest", "jest -u", ""),
        ("rtk bun run lint", "bun run deploy", REFUSED),
        ("npm run publish", "pnpm publish", ""),
        ("deploy --dry-run", "deploy", "unknown option --dry-run"),
        ("ruff format --check", "ruff format", "unknown option --check"),
        ("cargo build --locked", "cargo build", "needs an update but --locked was passed"),
        ("terraform apply", "cd prod && terraform apply", ""),
        ("alembic downgrade base", "DB=prod alembic downgrade base", ""),
        ("dotenv -e .env.test prisma migrate reset", "prisma migrate reset", ""),
        ("git rm data", "rm data", "unrecognized subcommand 'rm'"),
        ("rm '*'", "rm *", ""),
        ("staging/bin/deploy", "prod/bin/deploy", ""),
        ("./reset", "npx reset", ""),
        ("npm run lint", "deploy/bin/npm ci && npm run lint", ""),
        ("make test deploy", "cd prod && make test deploy", ""),
        ("pytest", "pytest", ""),
        ("pytest", "pip install --break-system-packages six && pytest", ""),
        ("pytest", "pip install https://example.invalid/a.whl && pytest", ""),
        ("pytest", "pip install $(cat names) && pytest", ""),
        ("pytest", "pip install six… && pytest", ""),
        ("pytest", "pip uninstall -y six && pytest", ""),
        ("npm test", "npm ci; rm -r data && npm test", ""),
        ("npm test", "rm -r node_modules && npm ci && npm test", ""),
        ("npm test", "cd ~ && npm ci && npm test", ""),
    ],
)
def test_nothing_else_is(failed, working, error):
    assert offered(failed, working, error) == ""


def test_of_other_work_only_the_install_is_offered():
    assert offered("npm run lint", "npm ci && npm run deploy") == "npm ci"


@pytest.mark.parametrize(
    ("working", "line"),
    [
        ("cd web && npm ci && cd web && npm test", "cd web && npm ci && npm test"),
        ("cd web && npm ci && make", "cd web && npm ci && cd .. && make"),
        ('cd a && npm ci && cd "b c" && make', 'cd a && npm ci && cd "../b c" && make'),
        ('npm ci && cd "$(git rev-parse --show-toplevel)" && make', "npm ci && make"),
    ],
)
def test_each_stored_command_runs_in_its_own_folder(working, line):
    assert unreviewed.typed(unreviewed.stored(working)) == line
