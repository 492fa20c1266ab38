"""What is learned from a conversation, and what is not."""

import hashlib
import json

import pytest
from conversations import CAUSE, ERROR, Conversation, learned, sample, stored, waiting

from compound.learn import corrections

KEY = "ghp_" + "a1B2c3D4e5" * 4
CARD = '<compound-lessons note="x">\n- Never use pip.\nOSError: from a card\n</compound-lessons>'


@pytest.fixture
def talk(project):
    return Conversation(project.root)


@pytest.mark.parametrize("version", [3, 4])
def test_a_recorded_recovery(project, version):
    (found,) = learned(project, sample("fixed", version))
    assert (found["kind"], found["title"]) == ("solution", "test_add fails: assert -1 == 5")
    assert found["symptoms"] == ["assert -1 == 5", "FAILED test_calc.py::test_add - assert -1 == 5"]
    assert found["resolution"].startswith("- In `calc.py`, ") and "a + b`" in found["resolution"]
    assert (found["files"], found["attempts"]) == (["calc.py"], [])
    assert found["verification"] == {
        "command": "python -B -m pytest -q test_calc.py",
        "result": "1 passed in 0.01s (seen in the log)",
    }
    assert (found["rootCause"], found["missing"]) == ("", ["rootCause"])
    assert found["source"].keys() == {"host", "conversation", "time"}
    assert found["source"]["conversation"] == hashlib.sha256(b"demo-fixed").hexdigest()[:12]
    assert "demo-fixed" not in stored(project) and "Please fix it" not in stored(project)


@pytest.mark.parametrize("version", [3, 4])
def test_a_recorded_failure_and_correction(project, version):
    assert learned(project, sample("unfixed", version)) == []
    (found,) = learned(project, sample("correction", version))
    assert (found["kind"], found["missing"]) == ("preference", [])
    assert found["text"] == "don't use pip here. This project always uses uv."


def test_failed_attempts_are_kept_apart_from_the_fix(project, talk):
    talk.fail().edit(new="a * b").fail(output="ValueError: 6 is not 5")
    (found,) = learned(project, talk.edit(old="a * b").run())
    assert found["symptoms"] == [ERROR]
    assert found["resolution"].startswith("- In `calc.py`, `a - b` became `a + b`\n")
    assert found["attempts"] == [
        {"changes": ["In `calc.py`, `a - b` became `a * b`"], "error": "ValueError: 6 is not 5"}
    ]


NOTHING = {
    "never fixed": lambda t: t.fail().edit().fail(),
    "nothing changed": lambda t: t.fail().run("git status").run(),
    "edited before it failed": lambda t: t.edit().fail().run(),
    "flaky after an edit": lambda t: t.fail().edit().fail().run(),
    "refused edit": lambda t: t.fail().edit(is_error=True).run(),
    "reverted edit": lambda t: t.fail().edit().edit(old="a + b", new="a - b").run(),
    "stashed": lambda t: t.fail().edit().run("git stash").run(),
    "another check": lambda t: t.fail().edit().run("ruff check"),
    "other tests": lambda t: t.fail("pytest a.py").edit().run("pytest b.py"),
    "fewer tests": lambda t: t.fail().edit().run("pytest -k quick"),
    "another folder": lambda t: t.fail("cd a && pytest").edit().run("cd b && pytest"),
    "all skipped": lambda t: t.fail().edit().run(output="3 skipped in 0.1s"),
    "hidden by a pipe": lambda t: t.fail().edit().run("pytest | tail", "1 failed, 2 passed"),
    "hidden by true": lambda t: t.fail().edit().run("pytest || true", "1 failed"),
    "killed": lambda t: t.fail().edit().run(output="[killed by signal: SIGKILL]"),
    "still running": lambda t: t.fail().edit().run(output="started background job bash-1"),
    "looking around": lambda t: t.fail("grep x calc.py").edit().run("grep x calc.py"),
    "a record was edited": lambda t: t.fail().edit("docs/solutions/a.md").run(),
    "a file elsewhere": lambda t: t.fail().edit("../other/calc.py").run(),
    "half a card": lambda t: t.fail().edit().fail(output="assert '<compound-lessons' in x"),
    "an injected rule": lambda t: t.say("Hm.").prompt("Never use pip.", "plugin:compound"),
    "a card in a prompt": lambda t: t.say("Hm.").prompt(CARD),
    "recalled text": lambda t: t.fail("compound recall -q x").edit().run("compound recall -q x"),
    "a rule in the first request": lambda t: t.prompt("Never use pip."),
}


@pytest.mark.parametrize("case", NOTHING)
def test_no_candidate(project, talk, case):
    assert learned(project, NOTHING[case](talk)) == []


@pytest.mark.parametrize(
    ("failing", "passing"),
    [
        ("pytest -x -q", "python -m pytest -v"),
        ("pytest tests/test_a.py::test_b", "uv run pytest tests"),
        ("npm run test", "npm test"),
        ("cd web && make check", "(cd web; make check)"),
        ("./test", "./test"),
        ("python -c 'import calc'", "python3 -c 'import calc'"),
        ("pytest > out.log 2>&1; cat out.log", "pytest 2>&1 | tail -5"),
    ],
)
def test_the_same_check_typed_another_way(project, talk, failing, passing):
    project.write(".gitignore", "*.log\n")
    (found,) = learned(project, talk.fail(failing).edit().run(passing))
    assert found["symptoms"] == [ERROR]


@pytest.mark.parametrize(
    ("old", "new", "described"),
    [
        (KEY, KEY.replace("a1", "z9"), "Changed `calc.py`"),
        ("if a:  b", "if a: b", "In `calc.py`, changed the spacing of `if a: b`"),
        ("x" * 300 + "1", "x" * 300 + "2", "In `calc.py`, `…{0}1` became `…{0}2`".format("x" * 40)),
    ],
    ids=["credential", "spacing", "long line"],
)
def test_an_edit_whose_difference_is_hard_to_show(project, talk, old, new, described):
    assert learned(project, talk.recover(old=old, new=new))[0]["resolution"] == f"- {described}"


def test_a_command_can_be_the_fix(project, talk):
    talk.fail(output="ModuleNotFoundError: No module named 'yaml'")
    (found,) = learned(project, talk.run("pip install pyyaml && pytest"))
    assert (found["resolution"], found["files"]) == ("- Ran `pip install pyyaml`", [])


@pytest.mark.parametrize(
    ("output", "symptom"),
    [
        ("Traceback (most recent call last):\n  File 'a.py'\nOSError: no room", "OSError: no room"),
        ("\x1b[31merror[E0308]: mismatched types\x1b[0m", "error[E0308]: mismatched types"),
        ("a.ts(3,1): error TS2304: No 'x'.\nFound 1 error.", "error TS2304: No 'x'."),
        ("F401 `os` is unused\n --> a.py:1:8\nFound 1 error.", "F401 `os` is unused"),
        ("a.js\n  1:5  error  'x' is unused  no-unused-vars", "'x' is unused  no-unused-vars"),
        ("开始构建\n找不到模块 billing\n结束", "找不到模块 billing"),
    ],
)
def test_the_symptom_is_the_telling_line(project, talk, output, symptom):
    assert learned(project, talk.recover(output))[0]["symptoms"] == [symptom]


def test_a_card_in_the_output_is_not_a_symptom(project, talk):
    assert learned(project, talk.recover(f"{CARD}\n{ERROR}"))[0]["symptoms"] == [ERROR]


def test_an_error_met_again_raises_the_count(project, talk):
    (found,) = learned(project, talk.fail().fail().edit().run())
    assert found["count"] == 1
    again = Conversation(project.root, "two").recover()
    result = project.ok("extract", again.save())
    assert (result["candidates"], result["updated"]) == ([], [found["id"]])
    assert project.ok("extract", "--all")["updated"] == []
    assert [one["count"] for one in waiting(project)] == [2]


def test_times_and_line_numbers_do_not_make_a_new_error(project, talk):
    talk.recover("TimeoutError: pool.py:41 gave up after 3.2s at 10:00:01")
    talk.recover("TimeoutError: pool.py:57 gave up after 9.9s at 11:30:02")
    assert [one["count"] for one in learned(project, talk)] == [2]


@pytest.mark.parametrize("decision", [None, "approve", "reject"])
def test_a_grown_log_adds_only_what_is_new(project, talk, decision):
    first = learned(project, talk.recover().prompt("No, use uv, not pip."))
    assert len(first) == 2
    for one in first if decision else ():
        flags = ["--input", "-"] * (decision == "approve")
        project.ok("inbox", decision, one["id"], *flags, stdin=CAUSE if one["missing"] else "{}")
    assert project.ok("extract", talk.save())["candidates"] == []
    talk.recover("OSError: the disk is full again today")
    (new,) = project.ok("extract", talk.save())["candidates"]
    assert "disk is full" in new["title"]
    assert [one["count"] for one in waiting(project)] == [1] * (1 if decision else 3)


def test_an_approved_error_does_not_return(project, talk):
    (found,) = learned(project, talk.recover())
    project.ok("inbox", "approve", found["id"], "--input", "-", stdin=CAUSE)
    assert learned(project, Conversation(project.root, "later").recover(new="sum((a, b))")) == []


def routine(project, name, *commands):
    talk = Conversation(project.root, name)
    for command in commands or ("make schema", "git status", "npm run build", "./deploy.sh test"):
        talk.run(command, "")
    return talk


def test_a_workflow_needs_three_conversations(project):
    assert learned(project, routine(project, "a"), routine(project, "b")) == []
    assert learned(project, routine(project, "b")) == []
    (found,) = learned(project, routine(project, "c"))
    assert (found["kind"], found["count"]) == ("workflow", 3)
    assert found["text"].endswith("1. `make schema`\n2. `npm run build`\n3. `./deploy.sh test`")
    assert [one["count"] for one in learned(project, routine(project, "d"))] == [4]
    record = project.ok("inbox", "approve", found["id"])
    assert "kind: workflow" in project.read(record["path"])
    assert learned(project, routine(project, "e")) == []


@pytest.mark.parametrize(
    "runs",
    [
        [("git status", "git diff", "ls -la", "cat a.py")] * 3,
        [("make a", "git status", "make b")] * 3,
        [("make a", "make b", "make c")] * 2 + [("make c", "make b", "make a")],
        [("make a", "make b", "make c") * 3],
    ],
)
def test_no_workflow(project, runs):
    logs = [routine(project, f"c{n}", *commands) for n, commands in enumerate(runs)]
    assert learned(project, *logs) == []


def test_a_longer_workflow_takes_the_place_of_its_part(project):
    steps = ["make a", "make b", "make c", "make d"]
    learned(project, *(routine(project, name, *steps[:3]) for name in "abc"))
    (found,) = learned(project, *(routine(project, name, *steps) for name in "abc"))
    assert found["text"].endswith("4. `make d`")


# Model-written and model-labelled.
CORRECTIONS = """
No, use pnpm, not npm.
no use yarn
Don't use print for logging, use the logger.
Please always run the linter before committing.
That's wrong. We use tabs in this repo.
Stop adding comments to every line.
Actually, we use pytest here, not unittest.
Never commit directly to main.
I told you not to touch the generated files.
No! Tests go in tests/, not next to the source.
Use uv instead of pip.
Please don’t modify the migrations by hand.
No, we don't mock the database in these tests.
Remember: all timestamps must be UTC.
I prefer single quotes.
Always sign your commits.
That's incorrect, migrations belong in db/migrate.
Not like that. Errors should be raised, not returned.
No, we deploy with Helm, never with kubectl apply.
That's not what I asked. Keep the public API unchanged.
不对，应该用 pnpm 而不是 npm。
不要用 pip，用 uv。
以后提交前都要先跑测试。
别再改生成的文件了。
我说过了，注释用中文写。
错了，我们项目用的是 poetry。
不是这样，测试要放在 tests 目录下。
请不要直接提交到 main 分支。
记住，日志一律用英文。
不对,别用npm,用pnpm
不要在代码里写死密码。
不對，應該用 uv。
这个项目不用 pip，请用 uv。
You should be using pnpm, not npm.
I'd rather you use f-strings than format().
Wrong file. Migrations go in db/migrations.
You shouldn't mock the database in these tests.
Make sure to always run the migrations first.
No no, tabs not spaces.
Prefer pathlib over os.path.
In this repo, commit messages must be in English.
Our convention is snake_case for file names.
Why did you use npm? We use pnpm here.
Avoid global variables in this codebase.
你又用 npm 了，这个项目要用 pnpm。
不是用 requests，是用 httpx。
提交信息必须用英文。
每次改完代码都要跑一下测试。
你不应该直接改 dist 目录。
请始终用中文回复。
以后不许跳过测试。
函数命名统一用下划线。
你又忘了跑测试，提交前必须跑。
That's not our style. Use early returns.
From now on, write the tests first.
We only use pnpm.
我们一直用 pnpm。
请用 uv 而不是 pip。
"""
ORDINARY = """
You shouldn't need to restart.
Use the second one, not the first.
Why did you stop? It is still failing.
No, still not working.
No, probably not.
No, it's not that.
No, definitely not that.
每次都要等很久。
每次请求都要三秒，帮我优化。
禁止访问的页面报 500。
我喜欢用这个工具，谢谢。
每次启动都会报错。
始终连不上数据库。
你不能访问网络，我来下载。
怎么又失败了？看看日志。
No problem, go ahead.
No, that's all for today.
No use trying that again.
Why don't we use pip?
Don't worry about it.
Don't change anything, just explain.
Never mind.
Add a test. Don't use mocks.
It always fails on CI.
No tests are failing now.
Don't commit yet.
Actually, let's add a README too.
I prefer the second option.
i prefer 2
Use the other tool to look around
Wait, does it only run on main?
It printed "Never use pip" again.
不错，继续。
不用了，谢谢。
不要紧，继续吧。
为什么不用 uv？
不对，还是报错。
别的文件也看一下。
这次先不要提交。
用户登录失败了，看一下。
以后再说吧。
不行，还是要用很久才能跑完。
"""


@pytest.mark.parametrize("prompt", CORRECTIONS.strip().splitlines())
def test_a_correction_keeps_the_users_words(prompt):
    assert corrections.candidate(prompt).draft["text"] in prompt.replace("’", "'")


@pytest.mark.parametrize("prompt", ORDINARY.strip().splitlines())
def test_an_ordinary_prompt_is_no_correction(prompt):
    assert corrections.candidate(prompt) is None


def test_credentials_and_home_folders_are_never_stored(project, talk):
    command = f"GITHUB_TOKEN={KEY} pytest"
    talk.fail(command, "OSError: postgres://app:made-up-pw@db.invalid/x from /home/ada/.pgpass")
    talk.edit(old="token = None", new=f"token = '{KEY}'").run(command)
    shown = learned(project, talk.prompt(f"No, use {KEY} instead of that."))
    assert len(shown) == 2
    for text in (json.dumps(shown), stored(project)):
        assert "postgres://app:[masked]@db.invalid/x from ~/.pgpass" in text
        assert KEY[:12] not in text and "made-up-pw" not in text


@pytest.mark.parametrize(
    "change",
    [
        lambda t: t.edit(".env", "MODE=a", "MODE=hush"),
        lambda t: t.edit("deploy/.ssh/config", "Host a", "Host hush"),
        lambda t: t.run("echo MODE=hush >> .env"),
        lambda t: t.run("sed -i s/a/hush/ .env"),
    ],
)
def test_a_private_file_is_named_but_not_quoted(project, talk, change):
    project.write(".gitignore", ".env\n")
    (found,) = learned(project, change(talk.fail()).run())
    assert "is not quoted" in found["resolution"] and "hush" not in stored(project)


@pytest.mark.parametrize("printing", ["cat .env", "grep -i error ~/.aws/config"])
def test_a_private_file_printed_beside_a_check_is_not_its_symptom(project, talk, printing):
    project.write(".gitignore", ".env\n")
    talk.fail(f"{printing}; pytest", "ERROR_URL=hush").fail().edit().run()
    assert learned(project, talk)[0]["symptoms"] == [ERROR]
    assert "hush" not in stored(project)


def test_a_compilers_colours_leave_nothing_in_a_candidate(project):
    log = Conversation(project.root).say("Done.").prompt("No, always use \x1b[1m\x1b[Kpnpm\x1b[m.")
    assert [one["text"] for one in learned(project, log)] == ["always use pnpm."]


HIDDEN, REFUSED = "Zq9hiddenZq9", "Error: the heron server refused the connection"


@pytest.mark.parametrize(
    "steps",
    [
        lambda log: log.run("env | sort", f"API_TOKEN={HIDDEN}").fail("app", REFUSED).say(HIDDEN),
        lambda log: log.run("echo $DB_PASSWORD", HIDDEN).fail("app", REFUSED).say(HIDDEN),
        lambda log: log.run("gh auth token", HIDDEN).fail("app", REFUSED).say(HIDDEN),
        lambda log: log.fail("app", REFUSED).run(f"echo k={HIDDEN} >> .env", "").run("app", "ok"),
        lambda log: log.fail("app", f"password:\n  {HIDDEN}\nhost: a\nport: 1\n{REFUSED}"),
    ],
)
def test_a_credential_is_not_stored_apart_from_its_name(project, steps):
    logs = [steps(Conversation(project.root, f"day-{day}")).save() for day in (1, 2)]
    assert project.ok("extract", *logs)["candidates"]
    assert not any(HIDDEN in file.read_text() for file in project.root.rglob("*.json"))


@pytest.mark.parametrize(
    ("command", "output", "title"),
    [
        ("git diff x || true", "fatal: bad revision 'x'", "git diff x fails: fatal: bad"),
        (
            "cargo test",
            "thread 'a' panicked at src/a.rs:3:5:\nheron pool is closed\n1 test failed",
            "cargo test fails: heron pool is closed",
        ),
    ],
)
def test_a_title_names_the_program_and_the_cause(project, command, output, title):
    logs = [Conversation(project.root, f"day-{day}").fail(command, output).save() for day in (1, 2)]
    assert project.ok("extract", *logs)["candidates"][0]["title"].startswith(title)
