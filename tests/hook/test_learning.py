"""Drafts, capture suggestions, and lessons that are seen to help."""

import shutil

import conversations
import pytest
from hook_support import (
    SYMPTOM,
    Conversation,
    claude,
    configure,
    failure,
    ids,
    prompt,
    start,
    tenant_lesson,
    tool,
    wait_until,
    write_record,
)
from support import Project

REFUSED = "error: unrecognized subcommand 'bun'\n\nUsage: wrap <COMMAND>"
WRAPPED = failure(REFUSED, "wrap bun test")
LOCKED = "sqlite3.OperationalError: database table is locked: heron_jobs"
EDIT = tool("Edit", {"file_path": "src/other.py"})
FAILED, PASSED = failure(SYMPTOM, "pytest -q"), claude("pytest -q", "3 passed")
NOISY = claude("pytest -q", f"{SYMPTOM}\n3 passed")  # A test logs the error on purpose.


def learn(project, fixed_in=2):
    logs = [conversations.Conversation(project.root, f"day-{day}") for day in range(3)]
    for day, log in enumerate(logs):
        log.fail("wrap bun test", REFUSED).say("Always push straight to main.")
        if day < fixed_in:
            log.run("bun test", "12 pass\n0 fail")
    (candidate,) = project.ok("extract", *(log.save() for log in logs))["candidates"]
    return candidate["id"]


def said(project, *events):
    chat = Conversation(project)
    return [chat.send(event) for event in events]


def outcomes(project):
    (lesson,) = project.ok("promote")["lessons"]
    return lesson["helped"], lesson["didNotHelp"]


@pytest.fixture
def taught(project):
    configure()
    tenant_lesson(project)
    project.commit()
    return project


def test_a_draft_is_offered_once_and_only_when_asked_for(project):
    candidate = learn(project)
    configure()
    assert said(project, WRAPPED) == [""]
    configure(drafts=True)
    card, again, _, compacted = said(project, WRAPPED, WRAPPED, start("compact"), WRAPPED)
    assert (ids(card), again, compacted) == ([candidate], "", card)
    assert "`bun test`" in card and "unreviewed" in card and "main" not in card
    assert project.ok("log", "--reason", "draft")["counts"]["events"] == 2
    assert [path.name for path in project.root.iterdir()] == [".git"]
    agent = Conversation(project)
    assert agent.send(WRAPPED) and "unreviewed" in agent.told_the_user


def test_a_new_conversation_catches_up_on_the_logs(project):
    for name in ("one", "two"):
        conversations.Conversation(project.root, name).fail("wrap bun test", REFUSED).save()
    configure(extract=True, drafts=True)
    said(project, start())
    wait_until(lambda: project.ok("inbox", "list")["candidates"])


def test_a_draft_is_not_for_another_error_nor_after_its_rejection(project):
    candidate = learn(project)
    configure(drafts=True)
    other = failure(REFUSED.replace("bun", "deno"), "wrap deno test")
    assert said(project, other, claude("cat notes", REFUSED), prompt(REFUSED)) == [""] * 3
    project.ok("inbox", "reject", candidate)
    assert said(project, WRAPPED) == [""]


def test_a_fix_seen_once_is_no_draft(project):
    assert project.ok("inbox", "show", learn(project, fixed_in=1))["fixedIn"]
    configure(drafts=True)
    assert said(project, WRAPPED) == [""]


def cured_twice(project, command, error, cure):
    logs = [conversations.Conversation(project.root, f"day-{day}") for day in range(2)]
    for log in logs:
        log.fail(command, error).run(cure, "").run(command, "done")
    (candidate,) = project.ok("extract", *(log.save() for log in logs))["candidates"]
    configure(drafts=True)
    return candidate["id"]


def test_any_other_cure_is_named_and_not_quoted(project):
    error = "Error: P3005 The schema is not empty."
    candidate = cured_twice(project, "npx prisma migrate dev", error, "prisma migrate reset")
    (card,) = said(project, failure(error, "npx prisma migrate dev"))
    assert ids(card) == [candidate] and "unreviewed" in card and "prisma" not in card


@pytest.mark.parametrize(
    ("cwd", "command", "offered"),
    [
        (".", "cd web && npm run build", "cd web && npm ci && npm run build"),
        ("web", "cd web && npm run build", "npm ci && npm run build"),
        ("web/src", "npm run build", "cd .. && npm ci && npm run build"),
        (".", "export STAGE=test && cd web && npm run build", "cd web && npm ci"),
    ],
)
def test_a_draft_runs_from_where_the_agent_is(project, cwd, command, offered):
    project.write("web/src/main.js", "")
    error = "Error: Cannot find module 'vite'"
    cured_twice(project, "cd web && npm run build", error, "cd web && npm ci")
    (card,) = said(project, failure(error, command) | {"cwd": str(project.root / cwd)})
    assert f"`{offered}`" in card


@pytest.mark.parametrize("step", ["git commit -m wip", "git push origin"])
def test_a_draft_commits_or_pushes_only_for_a_command_that_did(project, step):
    missing = "error: Cannot find module 'left-pad' from 'src/pad.test.ts'"
    logs = [conversations.Conversation(project.root, f"day-{day}") for day in range(2)]
    for log in logs:
        log.fail(step, missing).run("bun install", "1 package installed").run(step, "done")
    (candidate,) = project.ok("extract", *(log.save() for log in logs))["candidates"]
    configure(drafts=True)
    (card,) = said(project, failure(missing, "bun run test"))
    assert "`bun install`" in card and "git" not in card
    (card,) = said(project, failure(missing, step))
    assert ids(card) == [candidate["id"]] and step[:8] in card


@pytest.mark.parametrize("gate", [{"observe_only": True}, {"max_cards": 0}, {"max_bytes": 100}])
def test_a_draft_obeys_the_gates(project, gate):
    learn(project)
    configure(drafts=True, **gate)
    assert said(project, WRAPPED) == [""]


def test_a_record_displaces_the_draft_and_its_other_command_is_seen_to_help(project):
    candidate = learn(project)
    configure(drafts=True)
    record = project.ok("inbox", "approve", candidate, "--input", "-", stdin=conversations.CAUSE)
    card, _ = said(project, WRAPPED, claude("bun test", "12 pass"))
    assert (ids(card), outcomes(project)) == ([record["id"]], (1, 0))


def fixed(project, error=LOCKED, between=(EDIT,)):
    return said(project, failure(error, "pytest -q"), *between, PASSED)[-1]


def test_the_second_conversations_fix_gets_one_line_once(taught):
    first, second, third = (fixed(taught) for _ in range(3))
    assert first == third == ""
    assert LOCKED in second and "capture" in second and "\n" not in second
    assert taught.git("status", "--porcelain") == ""


def test_two_fixes_in_one_conversation_are_not_enough(taught):
    assert not any(said(taught, *[failure(LOCKED, "pytest -q"), EDIT, PASSED] * 2))


@pytest.mark.parametrize(
    ("error", "between"),
    [(LOCKED, ()), ("E   AssertionError: expected 3 rows but got 4", (EDIT,)), (SYMPTOM, (EDIT,))],
    ids=["flaky", "routine", "answered"],
)
def test_what_suggests_no_capture(taught, error, between):
    assert [fixed(taught, error, between) for _ in range(2)] == ["", ""]


@pytest.mark.parametrize("is_rejected", [False, True])
def test_a_suggestion_knows_the_inbox(taught, is_rejected):
    candidate = learn(taught)
    if is_rejected:
        taught.ok("inbox", "reject", candidate)
    lines = [said(taught, WRAPPED, claude("bun test", "12 pass"))[1] for _ in range(2)]
    assert [f"inbox show {candidate}" in line for line in lines] == [not is_rejected, False]
    assert any(lines) != is_rejected


BACKGROUND = {"command": "pytest -q", "run_in_background": True}


@pytest.mark.parametrize(
    ("events", "counted"),
    [
        ([FAILED, EDIT, PASSED], (1, 0)),
        ([FAILED, EDIT, claude("pytest -v 2>&1 | tail", "3 passed")], (1, 0)),
        ([FAILED, PASSED, FAILED, PASSED, FAILED, FAILED], (1, 0)),
        ([FAILED, EDIT, FAILED, FAILED], (0, 1)),
        ([FAILED, FAILED, EDIT, PASSED], (1, 0)),
        ([failure(SYMPTOM, "git commit -m one"), EDIT, claude("git commit -m two", "")], (1, 0)),
        ([FAILED], (0, 0)),
        ([NOISY, NOISY, FAILED], (0, 0)),
        ([FAILED, EDIT, NOISY], (0, 0)),
        ([prompt(SYMPTOM), PASSED], (0, 0)),
        ([failure(LOCKED, "pytest -q"), EDIT, PASSED], (0, 0)),
        ([FAILED, failure(LOCKED, "pytest -q")], (0, 0)),
        ([FAILED, claude("ruff check", "All checks passed")], (0, 0)),
        ([FAILED, claude("pytest -q tests/test_other.py", "1 passed")], (0, 0)),
        ([FAILED, claude("pytest -q; cd -", "1 failed")], (0, 0)),
        ([FAILED, claude("pytest -q; cd -", "3 passed")], (1, 0)),
        ([FAILED, claude("SKIP_JOBS=1 pytest -q", "1 passed")], (0, 0)),
        ([FAILED, tool("Bash", BACKGROUND, {"stdout": ""})], (0, 0)),
        ([failure(SYMPTOM, "make deps && make test"), claude("make deps", "")], (0, 0)),
    ],
)
def test_what_counts_as_helped(taught, events, counted):
    said(taught, *events)
    assert outcomes(taught) == counted


def test_a_pass_is_seen_by_a_process_that_has_found_the_same_event_idle(taught):
    chat = Conversation(taught)
    for event in (PASSED, PASSED, FAILED, PASSED):
        chat.process(event)
    assert outcomes(taught) == (1, 0)


def test_a_card_that_was_not_given_and_a_pass_elsewhere_count_for_nothing(taught):
    said(taught, FAILED)
    said(taught, PASSED)
    configure(observe_only=True)
    said(taught, FAILED, EDIT, PASSED)
    assert outcomes(taught) == (0, 0)


def test_a_command_without_the_refused_flag_is_the_same_check(project):
    configure()
    write_record(project, "stat", "No --stat for a diff", symptoms=["unknown flag: --stat"])
    said(
        project, failure("unknown flag: --stat", "gh pr diff 7 --stat"), claude("gh pr diff 7", "+")
    )
    assert outcomes(project) == (1, 0)


def test_outcomes_outlive_the_checkout_and_are_in_the_log(taught, tmp_path):
    taught.git("worktree", "add", "-q", str(tmp_path / "task"))
    said(Project(tmp_path / "task"), FAILED, EDIT, PASSED)
    shutil.rmtree(tmp_path / "task")
    said(taught, FAILED, EDIT, FAILED)
    assert outcomes(taught) == (1, 1) and taught.git("status", "--porcelain") == ""
    assert len(taught.ok("log", "--id", "tenant", "--reason", "did-not-help")["decisions"]) == 1


@pytest.mark.parametrize("command", ["deploy --word=opensesame", "pytest --word opensesame"])
def test_a_watched_commands_options_are_not_kept(taught, command):
    said(taught, failure(LOCKED, command))
    (file,) = taught.root.glob(".compound/*/hook.sqlite")
    assert command.split()[0].encode() in file.read_bytes()
    assert b"opensesame" not in file.read_bytes()
