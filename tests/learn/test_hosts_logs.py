"""Codex's logs, and what of any host's log is not the conversation as it stands."""

import json
import shutil
import uuid

import pytest
from conversations import ERROR, Conversation, learned

PATCH = "*** Begin Patch\n*** Update File: calc.py\n@@\n-a - b\n+a + b\n*** End Patch"
DIFF = {"type": "update", "unified_diff": "@@ -1 +1 @@\n-a - b\n+a + b\n"}


def call(name, call_id, output, **arguments):
    given = {"name": name, "call_id": call_id, "arguments": json.dumps(arguments)}
    result = {"type": "function_call_output", "call_id": call_id, "output": output}
    return [{"type": "function_call"} | given, result]


def oldest(call_id, output, code, root):
    result = json.dumps({"output": output, "metadata": {"exit_code": code}})
    return call("shell", call_id, result, command=["bash", "-lc", "pytest"])


def direct(call_id, output, code, root):
    result = f"Wall time: 1 seconds\nProcess exited with code {code}\nOutput:\n{output}"
    return call("exec_command", call_id, result, cmd="pytest")


def polled(call_id, output, code, root):
    begun = f"Process running with session ID 7\nOutput:\n{output}"
    ended = f"Process exited with code {code}\nOutput:\n"
    started = call("exec_command", call_id, begun, cmd="pytest")
    return started + call("write_stdin", f"{call_id}+", ended, session_id=7)


def item(call_id, output, code, root):
    ran = {"type": "CommandExecution", "id": call_id, "command": ["/bin/zsh", "-c", "pytest"]}
    ran |= {"cwd": root.as_uri(), "aggregated_output": output, "exit_code": code}
    return [{"type": "item_completed", "item": ran}]


def both(*facts):
    asked, answered = direct(*facts)
    return [asked, *item(*facts), answered]


def said(text):
    return {"type": "user_message", "message": text}


def rollout(project, home, payloads, name="one", **meta):
    lines = [{"type": "session_meta", "payload": {"id": name, "cwd": str(project.root)} | meta}]
    lines += [{"type": "event_msg", "payload": payload} for payload in payloads]
    path = home / f".codex/sessions/2026/03/02/rollout-{name}.jsonl"
    path.parent.mkdir(parents=True, exist_ok=True)
    timed = ({"timestamp": "2026-03-02T10:00:00.000Z"} | line for line in lines)
    path.write_text("".join(json.dumps(line) + "\n" for line in timed))
    return path


def recovery(project, run=direct):
    changes = {str(project.root / "calc.py"): DIFF}
    asked = {"type": "custom_tool_call", "name": "apply_patch", "call_id": "p", "input": PATCH}
    answered = {"type": "custom_tool_call_output", "call_id": "p", "output": "Exit code: 0\n"}
    ended = {"type": "patch_apply_end", "call_id": "p", "success": True, "changes": changes}
    edited = {"type": "item_completed", "item": {"type": "FileChange", "changes": changes}}
    edit = {oldest: [asked, answered], item: [edited]}.get(run, [asked, ended, answered])
    return [*run("a", ERROR, 1, project.root), *edit, *run("b", "1 passed", 0, project.root)]


@pytest.mark.parametrize("run", [oldest, direct, polled, item, both])
def test_each_way_that_codex_logs_a_fix(project, home, run):
    rollout(project, home, recovery(project, run))
    (found,) = learned(project, "--all")
    assert (found["title"], found["count"]) == (f"pytest fails: {ERROR}", 1)
    assert found["resolution"] == "- In `calc.py`, `a - b` became `a + b`"
    assert found["source"]["host"] == "codex"


def test_codex_takes_back_a_turn(project, home):
    back = {"type": "thread_rolled_back", "num_turns": 1}
    reply = {"type": "agent_message", "message": "Hm."}
    turns = [said("Go."), reply, said("Never use yarn."), *recovery(project), back]
    found = learned(project, rollout(project, home, [*turns, said("Never use npm.")]))
    assert [one["title"] for one in found] == ["Never use npm"]


def test_a_codex_subagent_is_not_the_user_nor_another_conversation(project, home):
    source = {"subagent": {"thread_spawn": {"parent_thread_id": "one"}}}
    failure = direct("a", ERROR, 1, project.root)
    rollout(project, home, failure)
    rollout(project, home, [*failure, said("Never use npm.")], "child", source=source)
    rollout(project, home, failure, "fork", forked_from_id="one")
    assert learned(project, "--all") == []


class Transcript:
    """A Claude Code log. To set `leaf` to an earlier entry is what /rewind does."""

    def __init__(self, project):
        self.project, self.entries, self.leaf = project, [], None
        self.prompt("Let us begin.")

    def add(self, kind, content):
        entry = {"type": kind, "uuid": str(uuid.uuid4()), "parentUuid": self.leaf}
        self.entries.append(entry | {"version": "2.1.240", "message": {"content": content}})
        self.leaf = entry["uuid"]
        return self

    def prompt(self, text):
        return self.add("user", text).add("assistant", "Understood.")

    def fail(self, result):
        asked = {"type": "tool_use", "id": "1", "name": "Bash", "input": {"command": "pytest"}}
        answered = {"type": "tool_result", "tool_use_id": "1", "is_error": True, "content": result}
        return self.add("assistant", [asked]).add("user", [answered])

    def save(self, name="one"):
        lines = (json.dumps(entry | {"sessionId": name}) + "\n" for entry in self.entries)
        return self.project.write(f"../{name}.jsonl", "".join(lines))


@pytest.mark.parametrize("is_read_before", [False, True])
def test_a_rewound_correction_is_no_candidate(project, is_read_before):
    log = Transcript(project)
    kept = log.leaf
    log.prompt("No, always use yarn, not npm.").prompt("Never use tabs.")
    if is_read_before:
        assert len(learned(project, log.save())) == 2
    log.leaf = kept
    found = learned(project, log.prompt("No, always use pnpm, not npm.").save())
    assert [one["text"] for one in found] == ["always use pnpm, not npm."]


def test_a_resumed_conversations_copy_counts_once(project):
    log = Transcript(project).fail(f"Exit code 1\n{ERROR}")
    assert learned(project, log.save(), log.save("resumed")) == []
    again = Transcript(project).fail(f"Exit code 1\n{ERROR}").save("other")
    assert [one["conversations"] for one in learned(project, again)] == [2]


def test_a_command_that_a_hook_stopped_did_not_fail(project):
    logs = [Transcript(project).fail("Error: ask Ada about tests").save(name) for name in "ab"]
    assert learned(project, *logs) == []


def test_another_agents_message_is_not_the_users(project):
    log = Transcript(project).prompt('<teammate-message id="a">Never use pip.</teammate-message>')
    assert learned(project, log.save()) == []


@pytest.mark.parametrize("place", [".claude/worktrees/topic", "../elsewhere"])
def test_a_conversation_in_a_worktree(project, place):
    project.write(".gitignore", ".claude/\n")
    project.commit()
    project.git("worktree", "add", "-q", place)
    Conversation((project.root / place).resolve()).recover().save()
    (found,) = learned(project, "--all")
    assert found["resolution"] == "- In `calc.py`, `a - b` became `a + b`"


def test_a_conversation_in_a_worktree_that_is_gone(project):
    folder = project.root / ".claude/worktrees/topic"
    folder.mkdir(parents=True)
    Conversation(folder).recover().save()
    shutil.rmtree(folder)
    assert learned(project, "--all")[0]["files"] == ["calc.py"]
