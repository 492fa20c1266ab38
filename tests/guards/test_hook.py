"""The agent hears of a repeated mistake, or an undone fix, at its edit and at its commit."""

import json
import sys

import pytest
from guard_support import BAD, ENDLESS, FIX, GOOD, GUARD, LESSON, RECORD, guarded
from hook_support import Conversation, before, claude, configure, prompt, read, start, tool

BROKEN = "def stop(child):\n    child.terminate()\n    child.wait()\n"
FIXED = BROKEN.replace("    child.wait()", "    child.stdout.close()\n    child.wait(timeout=5)")


@pytest.fixture
def agent(project):
    configure()
    return Conversation(project)


def edit(agent, path, text):
    agent.project.write(path, text)
    return agent.send(tool("Edit", {"file_path": path}))


def test_each_place_is_told_once(project, agent):
    project.write("src/a.py", f"old = {BAD}\n")
    guarded(project)
    assert agent.cards(prompt(LESSON["title"])) == ["ext-diff"]
    assert not edit(agent, "src/a.py", f"import os\nold = {BAD}\n")
    said = edit(agent, "src/a.py", f"old = {BAD}\nnew = {BAD}\n")
    assert "- src/a.py:2 repeats" in said and FIX in said
    assert agent.last["reason"] == "guarded" and "goes against" in agent.told_the_user
    assert not edit(agent, "src/a.py", f"import os\nold = {BAD}\nnew = {BAD}\n")
    assert "src/b.py:1" in edit(agent, "src/b.py", f"{BAD}\n")
    assert not edit(agent, "src/b.py", f"{GOOD}\n")
    assert "src/b.py:1" in edit(agent, "src/b.py", f"{BAD}\n")
    agent.send(start("compact"))
    assert "src/b.py:1" in edit(agent, "src/b.py", f"{BAD}\n")


@pytest.mark.parametrize(
    "event",
    [
        tool("Write", {"file_path": "src/a.py"}),
        tool("MultiEdit", {"file_path": "src/a.py"}),
        tool("write", {"file_path": "src/a.py"}) | {"host": "dsh"},
        tool("edit", {"filePath": "src/a.py"}) | {"host": "opencode"},
        tool("apply_patch", {"command": "*** Begin Patch\n*** Add File: src/a.py\n+x"}),
        tool("replace", {"file_path": "src/a.py"}) | {"hook_event_name": "AfterTool"},
        tool("Edit", {"path": "src/a.py"}) | {"host": "copilot"},
        tool("replace_string_in_file", {"filePath": "src/a.py"}),
        tool("Write", {"file_path": "src/a.py"})
        | {"hook_event_name": "postToolUse", "host": "cursor"},
    ],
)
def test_every_hosts_edit_tool(project, agent, event):
    guarded(project)
    project.write("src/a.py", f"{BAD}\n")
    assert "src/a.py:1 repeats" in project.run("hook", stdin=agent.payload(event)).out


def test_silence(project, agent):
    project.write(".gitignore", "src/local.py\n")
    guarded(project)
    assert not edit(agent, "src/local.py", f"{BAD}\n")
    assert not edit(agent, "scripts/a.py", f"{BAD}\n")
    assert not edit(agent, "src/a.py", f"{BAD}  # compound:allow ext-diff\n")
    project.write("src/b.py", f"{BAD}\n")
    assert not agent.send(read("src/b.py"))
    configure(observe_only=True)
    assert not edit(agent, "src/b.py", f"{BAD}\n")
    configure()
    proven = project.read(RECORD)
    project.write(RECORD, proven.replace(GOOD, BAD))
    assert not edit(agent, "src/b.py", f"{BAD}\n")
    project.write(RECORD, proven)
    project.ok("retire", "ext-diff")
    assert not edit(agent, "src/b.py", f"{BAD}\n")


def test_a_personal_guard_follows_the_user(project, agent):
    project.capture("--personal", **LESSON, guards=[GUARD])
    assert "src/a.py:1" in edit(agent, "src/a.py", f"{BAD}\n")


def test_what_does_not_fit_comes_next(project, agent):
    for n in range(6):
        project.capture("--allow-duplicate", **LESSON | {"id": f"diff-{n}"}, guards=[GUARD])
    said = [edit(agent, "src/a.py", f"{BAD}\n") for _ in range(4)]
    assert "more to come" in said[0] and max(len(text.encode()) for text in said) <= 1200
    assert "".join(said).count("repeats the mistake") == 6


@pytest.mark.parametrize("is_committed", [True, False])
def test_an_undone_fix_is_told_after_its_card(project, agent, is_committed):
    project.write("src/a.py", BROKEN)
    project.commit()
    project.write("src/a.py", FIXED)
    project.capture(files=["src/a.py"])
    if is_committed:
        project.commit()
    assert agent.cards(read("src/a.py")) == ["redis-pool"]
    assert not edit(agent, "src/a.py", FIXED.replace("(timeout=5)", "(\n        timeout=5\n    )"))
    said = edit(agent, "src/a.py", FIXED.replace("    child.stdout.close()\n", ""))
    assert "These lines went:\n    child.stdout.close()\n  Fix" in said
    assert not edit(agent, "src/a.py", BROKEN)


def test_a_fix_that_was_lost_earlier_is_not_this_edits_doing(project, agent):
    project.write("src/a.py", FIXED)
    project.capture(files=["src/a.py:3-4"])
    project.commit()
    project.write("src/a.py", BROKEN)
    project.commit()
    assert "no longer has" not in edit(agent, "src/a.py", f"{BROKEN}x = 1\n")


def test_the_lines_that_went_are_masked_as_their_file_is(project, agent):
    key = "\n".join(["-----BEGIN RSA PRIVATE KEY-----", *(f"MIIEow{n}BAAKCAQEA" * 4 for n in "AB")])
    text = f'KEY = """\n{key}\n-----END RSA PRIVATE KEY-----"""\nconnect(KEY)\n'
    project.write("src/a.py", text)
    project.capture(files=["src/a.py:1-6"])
    project.commit()
    said = edit(agent, "src/a.py", text.replace("MIIEowB", "MIIEowC"))
    assert "[masked]" in said and "MIIEow" not in said


def test_what_the_shell_wrote_is_told_at_the_commit(project, agent):
    project.write("src/worker.py", FIXED)
    project.capture(files=["src/worker.py:3-4"])
    guarded(project)
    project.write("src/a.py", f"{BAD}\n")
    project.git("add", "src")
    project.write("src/b.py", f"{BAD}\n")
    project.write("src/worker.py", BROKEN)
    command = "git add -A && git -c user.name=me commit -m 'Save'"
    assert not agent.process(before("git status"))
    said = agent.process(before(command))
    assert "src/a.py:1" in said and "src/b.py" not in said
    project.commit()
    said = agent.send(claude(command, "3 files changed"))
    assert "src/b.py:1" in said and "child.stdout.close()" in said and "src/a.py" not in said


def test_a_commit_that_did_not_happen_blames_no_earlier_one(project, agent):
    guarded(project)
    project.write("src/a.py", f"{BAD}\n")
    project.commit()
    assert not agent.send(before("git commit -m x | cat"))
    assert not agent.send(claude("git commit -m x | cat", "nothing to commit"))


@pytest.mark.slow
def test_an_endless_rule_leaves_time_for_the_others(project, agent):
    guarded(project, ENDLESS, GUARD)
    configure(deadline_ms=6000)
    project.write("src/a.py", f"{BAD}\n" + "x\n" * 500)
    said = agent.process(tool("Edit", {"file_path": "src/a.py"}))
    assert "src/a.py:1 repeats" in said and "could not check" in said


def test_an_edit_that_nothing_covers_loads_no_guard(project, agent):
    guarded(project)
    script = "from compound.__main__ import main; main()"
    for path, is_loaded in (("src/a.py", True), ("README.md", False)):
        project.write(path, "x = 1\n")
        process = agent.spawn(launcher=[sys.executable, "-X", "importtime", "-c", script])
        _, log = process.communicate(agent.payload(tool("Edit", {"file_path": path})))
        assert (b"compound.guards" in log) == is_loaded


def test_the_report_counts_and_lists_a_guard_that_is_mostly_allowed(project, agent):
    guarded(project)
    for name in "abcd":
        assert edit(agent, f"src/{name}.py", f"{BAD}\n")
    project.git("add", "src")
    assert json.loads(project.run("check", "--staged").out)["passed"] is False
    assert "mostly-allowed" not in project.ok("report")["counts"]
    for name in "abc":
        project.write(f"src/{name}.py", f"{BAD}  # compound:allow ext-diff\n")
    result = project.ok("report", "--reason", "mostly-allowed")
    assert result["use"]["guards"] == [{"id": "ext-diff", "guard": 1, "fired": 4, "allowed": 3}]
    assert [item["id"] for item in result["todo"]] == ["ext-diff"]
    for form in ("text", "markdown"):
        shown = project.run("report", "--format", form, "--output", "page.html").out
        assert "guard 1 fired at 4 places, 3 allowed" in shown
    assert "guard 1 fired at 4 places, 3 allowed" in project.read("page.html")


@pytest.mark.parametrize("how", ["git mv", "mv", "cut"])
def test_an_old_match_that_moves_to_another_file_is_not_told(project, agent, how):
    old = f"def save(path):\n    return {BAD}\n"
    file = project.write("src/a.py", old)
    guarded(project)
    if how == "git mv":
        project.git("mv", "src/a.py", "src/b.py")
    elif how == "mv":
        file.unlink()
    else:
        file.write_text("import b\n")
    assert not edit(agent, "src/b.py", f"import os\n{old}")
    assert "- src/b.py:3 repeats" in edit(agent, "src/b.py", f"{old}new = {BAD}\n")
