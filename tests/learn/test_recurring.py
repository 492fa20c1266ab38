"""What keeps going wrong, across conversations."""

import json
import os

import pytest
from conversations import CAUSE, ERROR, Conversation, learned, stored, waiting

from compound.learn.extract import extract
from compound.learn.logs.logs import Log
from compound.shell import causes

REFUSED = "error: unrecognized subcommand 'bun'\n\nUsage: wrap <COMMAND>"
STALE = "SyntaxError: Export named '{}' not found in module '{}/dist/index.js'."
LINT = "{0}.go:{1}:2: Error return value of `{0}.Close` is not checked (errcheck)\n\t{0}.Close()"
KEY = "ghp_" + "a1B2c3D4e5" * 4


def talks(project, script, names="abc"):
    return [script(Conversation(project.root, name)) for name in names]


def detour(talk):
    return talk.fail("wrap bun test", REFUSED).run("bun test", "12 pass\n0 fail")


def facts(project, candidate):
    return json.loads(project.read(f".git/compound/inbox/root/waiting/{candidate['id']}.json"))


def test_another_command_works(project):
    (found,) = learned(project, *talks(project, detour))
    assert (found["count"], found["conversations"], found["fixedIn"]) == (3, 3, 3)
    assert found["symptoms"] == ["error: unrecognized subcommand 'bun'"]
    assert found["resolution"].startswith("Run `bun test` instead of `wrap bun test`.")
    assert (found["commands"], found["missing"]) == (["wrap bun"], ["rootCause"])
    kept = facts(project, found)
    assert (kept["failing"], kept["working"]) == ("wrap bun test", "bun test")
    assert kept["errors"] == [causes.cause(REFUSED, "wrap bun test").key]
    record = project.ok("inbox", "approve", found["id"], "--input", "-", stdin=CAUSE)
    assert "wrap bun" in project.read(record["path"])
    assert learned(project, *talks(project, detour, "de")) == []


@pytest.mark.parametrize(
    ("failing", "error", "then", "working"),
    [
        ("gh pr diff --stat", "unknown flag: --stat", ["gh pr view", "gh pr diff"], "gh pr diff"),
        ("cat -A a", "cat: illegal option -- A", ["cat -v a"], "cat -v a"),
        ("git add [a]/b", "zsh:1: no matches found: [a]/b", ["git add '[a]/b'"], "git add '[a]/b'"),
        ("npm ci", "npm error unable to resolve tree", ["npm ci --legacy-peer-deps"], ""),
        ("npm install", "npm error Unsupported URL Type", ["pnpm install"], "pnpm install"),
        ("npm ci", "npm error unable to resolve tree", ["npm ci --legacy"], "npm ci --legacy"),
        ("npm test", 'Error: Missing script: "test"', ["cd a && npm test"], "cd a && npm test"),
        ("bin/go.sh a", "sh: no such file: bin/go.sh", ["./tools/go.sh a"], "./tools/go.sh a"),
        ("make a", "Error: dist is out of date", ["make build", "make a"], "make build && make a"),
        ("pytest a.py", ERROR, ["pytest b.py"], ""),
        ("pytest", ERROR, ["pytest -k quick"], ""),
        ("pytest", ERROR, ["cd web && pytest"], ""),
        ("pytest", ERROR, ["pytest"], ""),
        ("pytest", ERROR, ["rm -rf scratch", "pytest"], ""),
        ("pytest", ERROR, ["pip install a", "pytest | grep passed"], ""),
        ("git commit -m a", ERROR, ["git commit -m a --no-verify"], ""),
        ("git push", "error: branch is protected here", ["git push --force"], ""),
        ("tool sync", "Error: config is out of date", ["tool sync --help"], ""),
    ],
)
def test_what_counts_as_the_fix(project, failing, error, then, working):
    logs = talks(project, lambda talk: talk.fail(failing, error), "ab")
    for log in logs:
        for command in then:
            log.run(command, "")
    (found,) = learned(project, *logs)
    assert facts(project, found)["working"] == working
    assert ("resolution" in found["missing"]) == (not working)


def test_an_error_with_no_fix_waits_for_one(project):
    logs = talks(project, lambda talk: talk.fail("wrap bun test", REFUSED), "ab")
    (found,) = learned(project, *logs)
    assert found["missing"] == ["rootCause", "resolution", "verification"]
    error = project.error("inbox", "approve", found["id"], "--input", "-", stdin=CAUSE)
    assert "resolution and verification" in error["message"]
    (fixed,) = learned(project, *talks(project, detour, "c"))
    assert (fixed["id"], fixed["conversations"], fixed["fixedIn"]) == (found["id"], 3, 1)


def test_what_varies_is_taken_out(project):
    logs = [
        Conversation(project.root, name).fail("bun cli.ts", STALE.format(name, project.root))
        for name in ("loadAll", "mergeTwo")
    ]
    (found,) = learned(project, *logs)
    assert found["symptoms"][0] == STALE.format("…", "").replace("'/", "'")


def test_each_finding_of_a_linter_gets_the_edit_that_it_points_at(project):
    logs = []
    for line, name in enumerate(("file", "conn")):
        output = f"{LINT.format(name, line)}\n1 issues:\n[lint] ERROR task failed"
        talk = Conversation(project.root, name).fail("task lint", output)
        talk.edit(f"{name}.go", "other := 1", "other := 2")
        logs.append(talk.edit(f"{name}.go", f"{name}.Close()", "must(x)").run("task lint", ""))
    (found,) = learned(project, *logs)
    assert found["symptoms"][0] == "Error return value of `…` is not checked (errcheck)"
    assert "became `must(x)`" in found["resolution"] and "other" not in found["resolution"]
    assert "commands" not in found


def linted(project, name, rules):
    output = "\n".join(f"a.go:3:1: this breaks the {rule} rule ({rule})" for rule in rules.split())
    return Conversation(project.root, name).fail("task lint", output)


def test_each_rule_of_a_linter_is_its_own_error(project):
    logs = [linted(project, name, "alpha beta") for name in "abc"]
    logs += [linted(project, name, "alpha delta") for name in "de"]
    listed = [(one["title"].split()[-1], one["conversations"]) for one in learned(project, *logs)]
    assert listed == [("(alpha)", 5), ("(beta)", 3), ("(delta)", 2)]


def test_reading_in_parts_lists_what_one_run_would(project):
    once = Conversation(project.root, "once").recover()
    narrow = talks(project, lambda talk: talk.run("a").run("b").run("c").run("d"))
    assert len(learned(project, once, *narrow)) == 2

    def script(talk):
        for word in ("disk", "pool", "queue", "cache", "index"):
            talk.fail(f"start {word}", f"Error: the {word} is full")
        return talk.run("b").run("c").run("d")

    *errors, _, workflow = learned(project, *talks(project, script, "de"))
    assert (workflow["title"], workflow["conversations"]) == ("Run b, then c, then d", 5)
    assert [one["conversations"] for one in errors] == [2] * 5


@pytest.mark.parametrize(
    "change", [None, {"source": {}}, {"met": []}, {"incidents": [{"sightings": [{}]}]}]
)
def test_damaged_tallies_are_named(project, change):
    (log,) = talks(project, detour, "a")
    learned(project, log)
    path = ".git/compound/inbox/root/seen.json"
    (tally,) = json.loads(project.read(path))["logs"]
    project.write(path, json.dumps({"version": 1, "logs": [tally | change if change else {}]}))
    assert "seen.json is damaged" in project.error("extract", log.save())["message"]


def test_what_is_skipped_in_a_folder_is_named(project):
    folder = Conversation(project.root).save().parent
    (folder / "other.jsonl").write_text("{\n")
    result = project.ok("extract", folder)
    assert result["logs"] == 1
    assert result["warnings"] == [f"Skipped 1 file with no readable log: {folder / 'other.jsonl'}"]


def test_the_text_is_tidy_and_its_commands_can_be_copied(project):
    command = "tool sync " + " ".join(f"--option-{number}" for number in range(20))

    def script(talk):
        talk.fail(command, f"sync {'━' * 40}\n{ERROR}\n{ERROR}\n{'-' * 40}")
        return talk.edit(old="a = 1", new="a = 2").edit(old="a = 1", new="a = 2").run(command)

    (found,) = learned(project, *talks(project, script, "ab"))
    assert found["occurrences"][0]["output"] == f"sync\n{ERROR}"
    assert found["resolution"].count("became") == 1
    assert f"$ {command}\n" in project.run("inbox", "show", found["id"], "--format", "text").out


NO_ERROR = {
    "a search": lambda t: t.fail("rg heron src", ""),
    "a verdict": lambda t: t.fail("make lint", "make: *** [lint] Error 1"),
    "a bare assertion": lambda t: t.fail(output="E   assert 1 == 2"),
    "a quoted error": lambda t: t.run("cat app.log", ERROR),
    "one conversation": lambda t: t.fail().fail().run().fail() if t.name == "a" else t,
}
EVERYDAY = {
    "a missing file": lambda t: t.fail("cat a.md", "cat: a.md: No such file or directory"),
    "a compiler": lambda t: t.fail("go build", "a.go:3:1: declared and not used: x"),
    "what passing tests log": lambda t: t.run(output=f"{ERROR}\n3 passed").fail(),
}


@pytest.mark.parametrize("case", NO_ERROR)
def test_what_names_no_recurring_error(project, case):
    assert learned(project, *talks(project, NO_ERROR[case])) == []


@pytest.mark.parametrize("case", EVERYDAY)
def test_everyday_work_is_listed_below_a_rarer_error(project, case):
    rarer = talks(project, lambda talk: talk.fail("wrap bun test", REFUSED), "de")
    listed = learned(project, *talks(project, EVERYDAY[case]), *rarer)
    assert [one["conversations"] for one in listed] == [2, 3]


def test_a_complaint_counts_though_the_command_passes(project):
    def script(talk):
        return talk.run(
            f"ls {talk.name}/*.md; true", f"(eval):1: no matches found: {talk.name}/*.md"
        )

    (found,) = learned(project, *talks(project, script))
    assert (found["title"], found["conversations"]) == ("ls fails: no matches found: …", 3)


def test_a_title_names_the_cause_and_not_the_verdict(project):
    finding = "error MD040/fenced-code-language Fenced code blocks should have a language"
    output = f"✖ markdownlint --fix:\na.md:3 {finding}\nerror: test failed, to rerun pass `--lib`"
    (found,) = learned(project, *talks(project, lambda talk: talk.fail("git commit", output)))
    assert found["title"] == f"git commit fails: {finding}"


def test_the_shortlist_is_refilled_after_a_decision(project):
    def script(talk):
        for letter in "abcdefghijklmnopqrstuv":
            talk.fail("make", f"Error: the {letter * 3} is full")
        return talk

    logs = talks(project, script, "ab")
    first = learned(project, *logs)
    project.ok("inbox", "reject", first[0]["id"])
    (new,) = project.ok("extract", "--all")["candidates"]
    assert len(first) == 20 and new["id"] not in [one["id"] for one in first]


def test_a_fix_that_is_listed_late_still_has_its_edits(project):
    talk = Conversation(project.root)
    for letter in "abcdefghijk":
        talk.recover(f"OSError: the {letter * 3} is full")
    first = learned(project, talk)
    project.ok("inbox", "reject", first[0]["id"])
    (late,) = project.ok("extract", "--all")["candidates"]
    assert facts(project, late)["edits"] == facts(project, first[1])["edits"] != {}


def test_what_is_said_after_the_next_prompt_is_not_about_the_error(project):
    def script(talk):
        return talk.fail().say("No tenant is set.").prompt("Write a post.").say("Here it is.")

    (found,) = learned(project, *talks(project, script))
    assert found["occurrences"][0]["remarks"] == ["No tenant is set."]


def test_a_hosts_notice_is_no_preference(project):
    notice = "<task-notification>Done.</task-notification>\nAlways read the output file."
    assert learned(project, *talks(project, lambda talk: talk.say("Hm.").prompt(notice))) == []


def test_a_record_already_answers_it(project):
    (found,) = learned(project, *talks(project, detour, "ab"))
    project.capture(symptoms=["error: unrecognized subcommand 'bun'"])
    assert learned(project, *talks(project, detour, "c")) == []
    assert project.ok("inbox", "show", found["id"])["id"] == found["id"]


def test_a_one_off_ranks_below_and_routine_work_last(project):
    once = Conversation(project.root, "once").recover().recover().recover()
    once.recover("E   assert 1 == 2")
    assert len(learned(project, once)) == 2
    listed = learned(project, *talks(project, detour, "ab"))
    assert [(one["conversations"], one["count"]) for one in listed] == [(2, 2), (1, 3), (1, 1)]
    assert listed[1]["symptoms"] == [ERROR]


@pytest.mark.parametrize(
    "output", [ERROR, "× Imports are not sorted\nerror: lint exited with code 1"]
)
@pytest.mark.parametrize("is_released", [False, True])
def test_a_rejected_error_stays_rejected_when_it_recurs(project, output, is_released):
    (found,) = learned(project, Conversation(project.root).recover(output))
    project.ok("inbox", "reject", found["id"])
    if is_released:  # It stored only the id.
        path = f".git/compound/inbox/root/decided/{found['id']}.json"
        project.write(path, json.dumps({"version": 1, "decision": "rejected", "time": "2026"}))
        os.remove(project.root / ".git/compound/inbox/root/seen.json")
    assert learned(project, *talks(project, lambda talk: talk.fail(output=output))) == []


def test_the_first_release_can_reject_what_recurs(project):
    (found,) = learned(project, *talks(project, detour, "ab"))
    inbox = ".git/compound/inbox/root"
    os.remove(project.root / f"{inbox}/waiting/{found['id']}.json")
    decision = {"version": 1, "decision": "rejected", "time": "2026"}
    project.write(f"{inbox}/decided/{found['id']}.json", json.dumps(decision))
    assert learned(project, *talks(project, detour, "c")) == []


def test_logs_that_the_first_release_has_read_are_read_again(project):
    logs = talks(project, lambda talk: talk.fail("wrap bun test", REFUSED), "ab")
    (found,) = learned(project, *logs)
    inbox = ".git/compound/inbox/root"
    os.remove(project.root / f"{inbox}/waiting/{found['id']}.json")
    old = [
        {
            "log": one["log"],
            "source": one["source"],
            "met": {"fix-0": 9},
            "steps": [],
            "commands": {},
        }
        for one in json.loads(project.read(f"{inbox}/seen.json"))["logs"]
    ]
    project.write(f"{inbox}/seen.json", json.dumps({"version": 1, "logs": old}))
    assert learned(project, *logs) == [found]


def test_show_tells_what_happened(project):
    def script(talk):
        talk.fail("make a", f"Building with {KEY}\nError: dist is out of date")
        talk.say("The bundle predates the schema.").run("sleep 2; date", "")
        talk.run("make build", "").run("make a", "")
        return talk.say("It is generated.")

    (found,) = learned(project, *talks(project, script, "ab"))
    assert found["occurrences"][0] | {"time": ""} == {
        "time": "",
        "command": "make a",
        "output": "Building with [masked]\nError: dist is out of date",
        "then": ["Ran `make build`", "Ran `make a`"],
        "remarks": ["The bundle predates the schema.", "It is generated."],
    }
    assert KEY not in stored(project)
    assert "predates" in project.run("inbox", "show", found["id"], "--format", "text").out


@pytest.mark.parametrize(
    "script",
    [
        lambda t: t.run("cat .env", "MODE=hush").fail().say("It is hush."),
        lambda t: t.fail().edit(".env", "MODE=a", "MODE=hush").say("It is hush.").run(),
        lambda t: t.fail().run("echo MODE=hush >> .env", "").run(),
        lambda t: t.fail("cat .env; git push", "Error: hush is the word").fail(),
    ],
)
def test_nothing_private_is_remembered(project, script):
    project.write(".gitignore", ".env\n")
    assert learned(project, *talks(project, script, "ab"))
    assert "hush" not in stored(project)


def test_a_second_run_reads_only_the_logs_that_changed(project, monkeypatch):
    logs = talks(project, detour)
    paths, read, events = [log.save() for log in logs], [], Log.events
    extract(paths, workspace=project.root)
    monkeypatch.setattr(Log, "events", lambda log, *to: read.append(log.path) or events(log, *to))
    detour(logs[1]).save()
    assert extract(paths, workspace=project.root)["logs"] == 3 and read == [paths[1]]
    assert [(one["conversations"], one["count"]) for one in waiting(project)] == [(3, 4)]


def test_asking_how_things_stand_is_no_workflow(project):
    logs = talks(project, lambda talk: talk.run("mux status").run("bd where").run("bd list --json"))
    assert learned(project, *logs) == []
