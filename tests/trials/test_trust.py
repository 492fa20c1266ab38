import json
import re
import sys
import time
from pathlib import Path

import pytest
import yaml
from dsh_driver import call, say, text_of
from support import OWN, posix_only

from compound.records.record import Record
from compound.trials import skills

# It also writes a log, as real checks do.
CHECK = [
    sys.executable,
    "-S",
    "-c",
    "open('run.log', 'a').write('x'); raise SystemExit('broken' in open('app.txt').read())",
]
SKILL = ".agents/skills/lesson-redis-pool/SKILL.md"
RECORD = f"{OWN}/redis-pool.md"


def set_check(project, command=CHECK):
    thresholds = "[promote]\nstaged_at = 1\nactive_at = 2\n"
    project.write(".compound.toml", f"[checks]\nredis-pool = {json.dumps(command)}\n{thresholds}")


@pytest.fixture
def lab(project):
    project.write("pool.py", "release()\n")
    project.write("app.txt", "fine")
    project.capture(files=["pool.py:1"])
    set_check(project)
    project.commit()
    return project


def verify(project, *flags, command=CHECK):
    return project.ok("verify", "redis-pool", *flags, "--", *command)


def begin(project, state):
    project.write("app.txt", f"broken {state}")
    return verify(project, "--begin")


def trial(project, state, fix="fine"):
    begin(project, state)
    project.write("app.txt", fix)
    return verify(project)["trial"]


def standing(project):
    (row,) = project.ok("promote")["lessons"]
    return row["stage"], row["successes"], row["regressions"]


def test_a_receipt_tells_observed_from_self_reported(lab):
    assert (lab.inspect()["evidence"]["source"], lab.inspect()["observed"]) == (
        "self-reported",
        None,
    )
    receipt = json.loads(Path(verify(lab)["receipt"]).read_bytes())
    assert (receipt["command"][1:], receipt["exitCode"]) == (CHECK[1:], 0)
    (hit,) = lab.ok("recall", "--query", "redis pool")["results"]
    assert hit["evidence"]["source"] == "observed"
    assert (hit["observed"]["codeChanged"], hit["observed"]["recordChanged"]) == (False, False)
    lab.write("pool.py", "release()\nmore()\n")
    lab.write(RECORD, lab.read(RECORD).replace("finally", "with"))
    assert (
        "code and record changed since" in lab.run("inspect", "redis-pool", "--format", "text").out
    )
    lab.write("app.txt", "broken")
    assert verify(lab)["outcome"] == "failed"
    assert lab.inspect()["evidence"]["source"] == "self-reported"
    assert standing(lab) == ("candidate", 0, 0)


def test_a_lesson_that_cites_nothing_watches_the_whole_tree(project):
    project.write("app.txt", "fine")
    project.capture()
    set_check(project)
    verify(project)
    project.commit()
    assert not project.inspect()["observed"]["codeChanged"]
    project.write("app.txt", "other")
    assert project.inspect()["observed"]["codeChanged"]


def test_there_is_no_shell_and_no_secret_in_the_receipt(lab):
    command = [
        sys.executable,
        "-c",
        "import sys; print(sys.argv[1])",
        "$HOME; *",
        "--token",
        "hunter2hunter2",
    ]
    result = verify(lab, command=command)
    assert result["output"].strip() == "$HOME; *"
    assert "hunter2" not in Path(result["receipt"]).read_text()
    assert lab.error("verify", "redis-pool")["error"] == "INVALID_INPUT"


@posix_only
def test_a_timeout_ends_the_commands_children_too(lab):
    result = verify(lab, "--timeout", "0.2", command=["sh", "-c", "(sleep 1; touch late) & wait"])
    time.sleep(1.2)
    assert (result["outcome"], (lab.root / "late").exists()) == ("timeout", False)


def test_successes_promote_and_a_regression_withdraws(lab):
    lab.write(".claude/settings.json", "{}")
    assert (trial(lab, 1), standing(lab)) == ("success", ("staged", 1, 0))
    assert lab.ok("promote", "--apply")["written"] == []
    assert (trial(lab, 2), standing(lab)) == ("success", ("active", 2, 0))
    assert not (lab.root / SKILL).exists()
    assert lab.ok("promote", "--apply")["written"] == [SKILL, SKILL.replace(".agents", ".claude")]
    fields = yaml.safe_load(lab.read(SKILL).split("---\n")[1])
    assert (fields["name"], fields["metadata"]["compound-record"]) == (
        "lesson-redis-pool",
        "redis-pool",
    )
    assert (lab.ok("promote", "--apply")["written"], lab.ok("check")["findings"]) == ([], [])
    assert (trial(lab, 3, "still broken"), standing(lab)) == ("regression", ("candidate", 0, 1))
    assert [one["code"] for one in lab.ok("check")["findings"]] == ["UNEARNED_SKILL"] * 2
    assert len(lab.ok("promote", "--apply")["removed"]) == 2
    assert not (lab.root / SKILL).parent.exists()


def test_the_default_thresholds(lab):
    lab.write(".compound.toml", lab.read(".compound.toml").partition("[promote]")[0])
    stages = [trial(lab, number) and standing(lab)[0] for number in range(7)]
    assert stages == ["candidate"] * 4 + ["staged"] * 2 + ["active"]


def test_toggling_a_fix_earns_nothing(lab):
    assert trial(lab, 1) == "success"
    lab.write("app.txt", "broken 1")
    lab.commit()
    assert trial(lab, 1, "fine again") is None
    for receipt in list((lab.root / OWN).rglob("*.json")):
        receipt.with_stem(f"{receipt.stem}-copy").write_bytes(receipt.read_bytes())
    assert standing(lab) == ("staged", 1, 0)


@pytest.mark.parametrize("spoiler", ["record", "check", "other command", "a day", "new beginning"])
def test_what_spoils_a_trial(lab, monkeypatch, spoiler):
    assert begin(lab, 1)["trial"] == "begun"
    lab.write("app.txt", "fine")
    command = [sys.executable, "-c", "pass"] if spoiler in ("check", "other command") else CHECK
    if spoiler == "record":
        lab.write(RECORD, lab.read(RECORD).replace("finally", "with"))
    elif spoiler == "check":
        set_check(lab, command)
    elif spoiler == "a day":
        monkeypatch.setattr(time, "time", lambda now=time.time: now() + 90_000)
    elif spoiler == "new beginning":
        assert verify(lab, "--begin")["trial"] is None
    assert verify(lab, command=command)["outcome"] == "passed"
    assert standing(lab) == ("candidate", 0, 0)


def test_a_flaky_pass_is_no_success(lab):
    flaky = [sys.executable, "-c", "import os; assert os.path.exists('../mended')"]
    set_check(lab, flaky)
    verify(lab, "--begin", command=flaky)
    lab.write("../mended", "")
    assert "no change to the code" in verify(lab, command=flaky)["warnings"][0]


def test_a_command_that_cannot_start_is_neither(lab):
    set_check(lab, ["no-such-program"])
    for flags in (["--begin"], []):
        assert verify(lab, *flags, command=["no-such-program"])["outcome"] == "not-started"
    assert standing(lab) == ("candidate", 0, 0)


@pytest.mark.parametrize("reason", ["stale", "retired"])
def test_a_stale_or_retired_lesson_is_not_active(lab, reason):
    assert [trial(lab, 1), trial(lab, 2)] == ["success"] * 2
    lab.ok("promote", "--apply")
    lab.write("pool.py", "leak()\n") if reason == "stale" else lab.ok("retire", "redis-pool")
    result = lab.ok("promote", "--apply")
    assert (result["lessons"][0]["heldBack"], result["removed"]) == (reason, [SKILL])


@pytest.mark.parametrize("written_by_person", [True, False])
def test_a_persons_skill_is_never_touched(lab, written_by_person):
    assert [trial(lab, 1), trial(lab, 2)] == ["success"] * 2
    lab.ok("promote", "--apply")
    theirs = "Mine.\n" if written_by_person else lab.read(SKILL) + "Also this.\n"
    lab.write(SKILL, theirs)
    assert SKILL in lab.ok("promote", "--apply")["warnings"][0]
    lab.ok("retire", "redis-pool")
    lab.ok("promote", "--apply")
    assert lab.read(SKILL) == theirs


def test_real_dsh_loads_a_promoted_skill_until_it_regresses(lab, dsh):
    assert [trial(lab, state) for state in (1, 2)] == ["success", "success"]
    lab.ok("promote", "--apply")
    turn = dsh.run("The pool is dry", [call("skill", name="lesson-redis-pool"), say("Done.")])
    assert "`lesson-redis-pool`" in text_of(turn.requests[0])
    assert "Release the connection in a finally block." in turn.results[0]

    assert trial(lab, 3, fix="still broken") == "regression"
    lab.ok("promote", "--apply")
    dsh.stop()
    turn = dsh.run("The pool is dry", [say("Done.")], "second")
    assert "lesson-redis-pool" not in text_of(turn.requests[0])


def test_a_checks_own_files_are_not_a_change_to_the_code(lab):
    check = [*CHECK[:-1], f"import os; open(f'report-{{os.getpid()}}', 'w'); {CHECK[-1]}"]
    set_check(lab, check)
    results = []
    for text, flags in [("broken", ["--begin"]), ("fine", [])] * 2:
        lab.write("app.txt", text)
        results.append(verify(lab, *flags, command=check)["trial"])
    assert results == ["begun", "success", "begun", None]


def test_committing_a_crlf_file_changes_nothing(project):
    project.capture()
    project.write("app.txt", "fine\r\n")
    set_check(project)
    verify(project)
    project.commit()
    assert project.inspect()["observed"]["codeChanged"] is False


@pytest.mark.parametrize(
    ("printed", "touched", "result"),
    [
        ("NameError: name 'Flase' is not defined", None, None),
        ("NameError: name 'Flase' is not defined", "pool.py", "success"),
        ("NameError: name 'Flase' is not defined", "db/pool.sql", "success"),
        ("PoolTimeout: no free connection after 12 s", None, "success"),
    ],
)
def test_a_trial_must_bear_on_the_lesson(project, printed, touched, result):
    check = [sys.executable, "-S", "-c", "raise SystemExit(open('app.txt').read() or None)"]
    project.write("pool.py", "release()\n")
    symptom = "PoolTimeout: no free connection after 30 s"
    project.capture(files=["pool.py"], paths=["db/**"], symptoms=[symptom])
    set_check(project, check)
    project.write("app.txt", printed)
    assert verify(project, "--begin", command=check)["trial"] == "begun"
    project.write("app.txt", "")
    if touched:
        project.write(touched, "changed\n")
    finished = verify(project, command=check)
    assert finished["trial"] == result
    assert result or "none of the record's symptoms" in finished["warnings"][0]


def test_a_begin_run_is_no_observed_failure_even_without_a_trial(lab):
    assert verify(lab, "--begin", command=[sys.executable, "-c", "1 / 0"])["trial"] is None
    assert lab.inspect()["observed"] is None


def test_a_failure_says_where_it_ran_if_it_was_typed_elsewhere(lab):
    lab.write("web/test.py", "")
    failed = lab.ok("verify", "redis-pool", "--", sys.executable, "test.py", cwd="web")
    assert f"workspace's root, {lab.root}, not in" in failed["warnings"][-1]
    assert lab.ok("verify", "redis-pool", "--", *CHECK, cwd="web")["warnings"] == []


def test_a_reformatted_skill_is_still_withdrawn(lab):
    steps = "In this order:\n\n* Close it.\n* *Then* wait."
    lab.capture("--replace", lab.inspect()["digest"], files=["pool.py:1"], resolution=steps)
    assert [trial(lab, state) for state in "ab"] == ["success"] * 2
    lab.ok("promote", "--apply")
    formatted = lab.read(SKILL).replace("\n* ", "\n- ").replace("*Then*", "_Then_")
    lab.write(SKILL, formatted.replace('"', "'"))
    assert lab.ok("promote", "--apply")["written"] == []
    lab.ok("retire", "redis-pool")
    assert lab.ok("promote", "--apply")["removed"] == [SKILL]


def test_only_the_lessons_own_check_is_observed(lab):
    lab.write("app.txt", "broken")
    assert verify(lab)["warnings"] == []
    other = verify(lab, command=[sys.executable, "-S", "-c", ""])
    assert "not its check" in other["warnings"][0]
    receipt = Path(other["receipt"])
    for number in range(30):
        receipt.with_name(f"{receipt.stem}{number}.json").write_bytes(receipt.read_bytes())
    assert lab.inspect()["observed"]["outcome"] == "failed"


@pytest.mark.parametrize(
    ("stated", "command", "source"),
    [
        ("git log  '-1'", ["git", "log", "-1"], "observed"),
        ("git log -1", ["git", "--version"], "self-reported"),
        ("git log -1", ["git", "log"], "self-reported"),
        pytest.param("git log | cat", ["sh", "-c", "git log | cat"], "observed", marks=posix_only),
        pytest.param("false", ["echo", "-c", "false"], "self-reported", marks=posix_only),
    ],
)
def test_without_checks_the_verification_is_its_own_check(project, stated, command, source):
    project.capture(verification={"command": stated, "result": "fine"})
    project.commit()
    assert verify(project, command=command)["outcome"] == "passed"
    assert project.inspect()["evidence"]["source"] == source


def test_a_receipt_names_no_home_folder_and_no_checkout(lab, monkeypatch):
    monkeypatch.setenv("USERPROFILE", "D:\\Profiles\\Jane Roe")
    words = {
        f"{lab.root}/tests": "./tests",
        f"--rootdir={lab.root}": "--rootdir=.",
        f"-I{Path.home()}/include": "-I~/include",
        f"cd '{lab.root}' && make": "cd '.' && make",
        "d:/profiles/jane roe/x": "~/x",
        "/d/Profiles/Jane Roe/x": "~/x",
        "C:\\Users\\张 三\\.venv": "~\\.venv",
        "/mnt/c/Users/jane/x": "~/x",
        "src/home/page.py": "src/home/page.py",
    }
    receipt = Path(verify(lab, command=["git", "--version", *words])["receipt"])
    assert json.loads(receipt.read_bytes())["command"][2:] == list(words.values())


@posix_only
def test_a_receipt_knows_the_checkout_through_a_link(lab, tmp_path):
    (link := tmp_path / "link").symlink_to(lab.root)
    receipt = Path(verify(lab, command=["ls", f"{link}/app.txt"])["receipt"])
    assert json.loads(receipt.read_bytes())["command"] == ["ls", "./app.txt"]


def test_a_skill_keeps_code_as_written_and_runs_none():
    body = "Use `println!` and `user!.name`, not `a != b`.\n\nNow !`id` here.\n\n```!\nid\n```"
    text = skills.text(Record("macro", "macro.md", f"# Macro\n\n{body}".encode()))
    assert "Use `println!` and `user!.name`, not `a != b`." in text
    assert " !`" not in text and "```!" not in text


@pytest.mark.parametrize("state", ["as written", "edited", "without a digest of its lesson"])
def test_a_skill_whose_lesson_has_changed_is_reported(lab, state):
    def codes():
        return [one["code"] for one in lab.ok("check")["findings"]]

    assert trial(lab, 1) == trial(lab, 2) == "success"
    lab.ok("promote", "--apply")
    if state == "edited":
        lab.write(SKILL, lab.read(SKILL).replace("Release the", "Always release the"))
    elif state != "as written":
        lab.write(SKILL, re.sub(r"  compound-lesson.*\n", "", lab.read(SKILL)))
    lab.write(RECORD, lab.read(RECORD).replace("tags:", "aliases: [leak]\ntags:"))
    assert codes() == []
    lab.write(RECORD, lab.read(RECORD).replace("## Problem\n\n", "## Problem\n\nAt night. "))
    assert codes() == ["OUTDATED_SKILL"]
    lab.ok("promote", "--apply")
    assert codes() == ([] if state == "as written" else ["OUTDATED_SKILL"])


def test_a_changed_fix_must_earn_its_skill_again(lab):
    assert trial(lab, 1) == trial(lab, 2) == "success"
    lab.ok("promote", "--apply")
    lab.write(RECORD, lab.read(RECORD).replace("Release the", "Never release the"))
    result = lab.ok("promote", "--apply")
    assert (result["written"], result["removed"]) == ([], [SKILL])
    assert standing(lab) == ("candidate", 0, 0)
    assert trial(lab, 3) == trial(lab, 4) == "success"
    lab.ok("promote", "--apply")
    assert "Never release the" in lab.read(SKILL)
