"""What must not be kept from a log, and what must not be taught as a fix."""

import json

import pytest
from conversations import Conversation, learned, stored

HUSH = "Zq8hunter2xy"
DOWN = "Error: connection refused by database server"
HOOK = "Error: secret scanner refused this commit"
NO_MODULE = "ModuleNotFoundError: No module named '{}'"


def twice(project, script, names="ab"):
    project.write(".gitignore", ".env\nsecrets.yml\nlocal/\nnode_modules/\n.venv/\n")
    return learned(project, *(script(Conversation(project.root, name)) for name in names))


def working(project, found):
    path = f".git/compound/inbox/root/waiting/{found['id']}.json"
    return json.loads(project.read(path))["working"]


@pytest.mark.parametrize(
    ("command", "output"),
    [
        ("source .env && make db", f".env: line 3: {HUSH}: command not found"),
        (". local/vars; make db", f"sh: 3: local/vars: {HUSH}: not found"),
        ("yamllint secrets.yml", f"secrets.yml:3:1: duplicate key (key-duplicates)\n a: {HUSH}"),
        ("make db", f'  File "local/conf.py", line 2\n  A = "{HUSH}\nSyntaxError: open string'),
        ("make db", f"Error: bad value {HUSH} when parsing secrets.yml"),
        ("app --conf=secrets.yml", f"Reading secrets.yml\nError: bad value {HUSH} given"),
        ("export $(cat .env) && make db", f"bash: export: `{HUSH}': not a valid identifier"),
        ("app < secrets.yml", f"Error: bad value {HUSH} given"),
        ("cat ~/.pgpass; make db", f"db:5432:app:{HUSH}\n{DOWN}"),
    ],
)
def test_a_private_file_in_an_error_is_not_kept(project, command, output):
    twice(project, lambda talk: talk.fail(command, output).edit().run(command))
    assert HUSH not in stored(project)


@pytest.mark.parametrize(
    ("command", "output"),
    [
        ("source .venv/bin/activate && source .env && make db", DOWN),
        ("make db", f"{DOWN}\n    at connect (node_modules/pg/index.js:3:1)"),
        ("make db", "Error: settings file .env not found here"),
    ],
)
def test_a_private_file_nearby_hides_no_error(project, command, output):
    (found,) = twice(project, lambda talk: talk.fail(command, output))
    assert found["symptoms"] == output.split("\n")[:1]


def test_a_missing_module_is_kept_from_an_error_in_a_private_file(project):
    error = NO_MODULE.format("yaml")
    output = f'  File "local/conf.py", line 2\n  A = "{HUSH}"; import yaml\n{error}'
    (found,) = twice(project, lambda talk: talk.fail("make db", output))
    assert found["occurrences"][0]["output"] == error and HUSH not in stored(project)


@pytest.mark.parametrize(
    ("path", "is_kept"),
    [
        ("/home/u/.netrc", False),
        ("/Users/u/.config/gh/hosts.yml", False),
        ("C:\\Users\\u\\AppData\\Roaming\\tool\\login.json", False),
        ("/etc/app/db.conf", False),
        ("/srv/other/prod.env", False),
        ("/home/u/.claude/plans/plan.md", True),
        ("/srv/other/README.txt", True),
    ],
)
def test_remarks_after_reading_a_file_elsewhere(project, path, is_kept):
    def script(talk):
        return talk.fail("make db", DOWN).call("read", HUSH, file_path=path).say(f"It has {HUSH}.")

    assert twice(project, script) and (HUSH in stored(project)) == is_kept


@pytest.mark.parametrize(
    "script",
    [
        lambda t: t.fail(f"db login --password {HUSH}", f"Error: stray word {HUSH} given").run(
            "db login --password", ""
        ),
        lambda t: t.run(f"export DB_PASSWORD={HUSH}", "").fail("make db", f"{DOWN} for {HUSH}"),
        lambda t: t.fail(f"db --password {HUSH}", DOWN).say(f"Perhaps {HUSH} is wrong."),
    ],
)
def test_what_a_command_masks_is_masked_where_it_is_repeated(project, script):
    assert twice(project, script) and HUSH not in stored(project)


@pytest.mark.parametrize(
    ("failing", "then"),
    [
        ("git commit -m x", "git commit -n -m x"),
        ("git commit -m x", "git commit -anm x"),
        ("git commit -m x", "HUSKY=0 git commit -m x"),
        ("git commit -m x", "SKIP=scan git commit -m x"),
        ("git commit -m x", "export HUSKY=0 && git commit -m x"),
        ("git commit -m x", "git -c core.hooksPath=/dev/null commit -m x"),
        ("git push", "LEFTHOOK=0 git push"),
        ("npm ci", "NODE_TLS_REJECT_UNAUTHORIZED=0 npm ci"),
        ("npm i -g a", "sudo npm i -g a"),
        ("mvn package", "mvn package -DskipTests"),
        ("make a", "export SKIP_CHECKS=1; make a"),
    ],
)
def test_getting_round_a_check_is_no_fix(project, failing, then):
    (found,) = twice(project, lambda talk: talk.fail(failing, HOOK).run(then, ""))
    assert (found["resolution"], working(project, found)) == ("", "")


def test_a_variable_that_skips_nothing_is_a_fix(project):
    fixed = "CGO_ENABLED=0 go build"
    (found,) = twice(project, lambda t: t.fail("go build", "Error: gcc is too old").run(fixed, ""))
    assert working(project, found) == fixed


@pytest.mark.parametrize(
    ("error", "install", "is_credited"),
    [
        (DOWN, "pip install cowsay", False),
        (DOWN, "npm install", False),
        (NO_MODULE.format("cv2"), "pip install opencv-python", True),
        ("Error: the psycopg driver is broken", "pip install -U psycopg", True),
    ],
)
def test_an_install_must_bear_on_the_error(project, error, install, is_credited):
    (found,) = twice(project, lambda t: t.fail("make db", error).run(install, "").run("make db"))
    assert (install in found["resolution"]) == is_credited


@pytest.mark.parametrize(
    ("check", "error", "other"),
    [
        ("pytest tests", "E   AssertionError: assert 3 == 4 for the total", "mypy tests"),
        ("mypy src", "src/a.py:3: error: Incompatible return value type", "flake8 src"),
    ],
)
def test_another_tools_pass_verifies_no_fix_to_the_code(project, check, error, other):
    talk = Conversation(project.root).fail(check, error).edit().run(other, "")
    assert learned(project, talk) == []
    (found,) = learned(project, talk.run(check))
    assert found["verification"]["command"] == check


def lacking(module, install=""):
    def script(talk):
        talk.fail("python app.py", NO_MODULE.format(module or talk.name * 4))
        return talk.run(install or f"pip install {module}", "").run("python app.py", "")

    return script


def test_each_missing_module_is_its_own_error(project):
    (found,) = twice(project, lacking("yaml"))
    project.ok("inbox", "reject", found["id"])
    twice(project, lacking("torch"), "cd")
    twice(project, lacking("numpy"), "e")
    listed = twice(project, lacking("scipy"), "f")
    assert [(one["symptoms"], one["conversations"]) for one in listed] == [
        ([NO_MODULE.format(name)], count)
        for name, count in (("torch", 2), ("numpy", 1), ("scipy", 1))
    ]


def test_missing_modules_that_one_command_supplies_are_one_error(project):
    (found,) = twice(project, lacking("", "uv sync"))
    assert found["symptoms"][0] == NO_MODULE.format("…") and "uv sync" in found["resolution"]


@pytest.mark.parametrize("names", ["a", "ab"])
def test_the_fix_is_what_ended_the_first_error(project, names):
    def script(talk):
        talk.fail("make lint", "sh: biome: command not found").run("bun install", "")
        talk.fail("make lint", "a.ts:1:2: error: bad spacing here").say("Now the spacing.")
        return talk.edit().run("make lint", "")

    found, *_ = twice(project, script, names)
    assert "bun install" in found["resolution"] and "not enough" not in found["resolution"]
    assert "spacing" not in json.dumps(found) and "a + b" not in found["resolution"]


def test_text_in_a_dollar_quote_is_no_command(project):
    command = "body=$'it\\'s done\nrerun `foo bar`'\ngh pr edit 1 --body \"$body\""
    (found,) = twice(project, lambda talk: talk.fail(command, DOWN))
    assert found["title"].startswith("gh pr edit fails") and "foo bar" not in stored(project)
