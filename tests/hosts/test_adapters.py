"""Each host's payloads and the form of its answers. Cursor's and VS Code's are from their docs."""

import itertools
import json

import pytest
from guard_support import BAD, guarded
from support import Project

from compound.shell import exit_marks

FAILURE = "Redis pool exhausted under load"
CARD = "id: redis-pool |"
_ticks = itertools.count()


def claude_like(name, **fields):
    return {"hook_event_name": name, "session_id": "s", "timestamp": str(next(_ticks))} | fields


class Copilot:
    def prompt(self, text):
        return claude_like("UserPromptSubmit", prompt=text)

    def before(self, command):
        return claude_like("PreToolUse", tool_name="Bash", tool_input={"command": command})

    def after(self, command, output, code):
        result = {"text_result_for_llm": f"{output}\n<shellId: 0 completed with exit code {code}>"}
        return self.before(command) | {"hook_event_name": "PostToolUse", "tool_result": result}

    def read(self, path):
        return claude_like("PostToolUse", tool_name="Read", tool_input={"path": path})

    def context(self, reply):
        return reply["additionalContext"]

    def denial(self, reply):
        assert reply["permissionDecision"] == "deny"
        return reply["permissionDecisionReason"]


class VSCode:
    def _event(self, name, **fields):
        about = {"sessionId": "s", "timestamp": str(next(_ticks)), "transcript_path": "log.json"}
        return {"hookEventName": name} | about | fields

    def prompt(self, text):
        return self._event("UserPromptSubmit", prompt=text)

    def before(self, command):
        given = {"command": command}
        return self._event("PreToolUse", tool_name="run_in_terminal", tool_input=given)

    def after(self, command, output, code):
        response = f"Error: {output}" if code else output  # It has no field for the code.
        return self.before(command) | {"hookEventName": "PostToolUse", "tool_response": response}

    def read(self, path):
        return self._event("PostToolUse", tool_name="read_file", tool_input={"filePath": path})

    def context(self, reply):
        return reply["hookSpecificOutput"]["additionalContext"]

    def denial(self, reply):
        return Copilot().denial(reply["hookSpecificOutput"])


class Gemini(VSCode):
    def _event(self, name, **fields):
        return claude_like(name, transcript_path="log.jsonl", **fields)

    def prompt(self, text):
        return self._event("BeforeAgent", prompt=text)

    def before(self, command):
        given = {"command": command}
        return self._event("BeforeTool", tool_name="run_shell_command", tool_input=given)

    def after(self, command, output, code):
        response = {"llmContent": f"Output: {output}" + (f"\nExit Code: {code}" if code else "")}
        return self.before(command) | {"hook_event_name": "AfterTool", "tool_response": response}

    def read(self, path):
        return self._event("AfterTool", tool_name="read_file", tool_input={"file_path": path})

    def denial(self, reply):
        assert reply["decision"] == "deny"
        return reply["reason"]


class Cursor:
    def _event(self, name, **fields):
        about = {"conversation_id": "s", "generation_id": "turn", "cursor_version": "3.0.0"}
        return {"hook_event_name": name, "tool_use_id": str(next(_ticks))} | about | fields

    def prompt(self, text):
        return self._event("beforeSubmitPrompt", prompt=text)

    def before(self, command):
        return self._event("preToolUse", tool_name="Shell", tool_input={"command": command})

    def after(self, command, output, code):
        result = json.dumps({"exitCode": code, "stdout": output})
        return self.before(command) | {"hook_event_name": "postToolUse", "tool_output": result}

    def read(self, path):
        return self._event("postToolUse", tool_name="Read", tool_input={"file_path": path})

    def context(self, reply):
        return reply["additional_context"]

    def denial(self, reply):
        assert reply["permission"] == "deny"
        return reply["agent_message"]


@pytest.fixture(params=[Copilot, VSCode, Gemini, Cursor])
def host(request):
    return request.param()


@pytest.fixture
def send(project, home):
    Project(home).write("compound/config.toml", "[hook]\ndeadline_ms = 60000\n")

    def reply(payload, cwd="."):
        result = project.run("hook", stdin=json.dumps(payload), cwd=cwd)
        assert (result.status, result.err) == (0, "")
        return json.loads(result.out or "null")

    return reply


def test_a_prompt_a_failure_and_a_file_are_answered_in_the_hosts_form(project, host, send):
    project.write("pool.py", "release()\n")
    project.capture(files=["pool.py"])
    assert send(host.after("sh test.sh", FAILURE, 0)) is None
    payloads = [host.prompt(FAILURE), host.after("sh test.sh", FAILURE, 1), host.read("pool.py")]
    for number, payload in enumerate(payloads):
        reply = send(payload | dict.fromkeys(("session_id", "conversation_id"), f"s{number}"))
        assert len(reply.keys() - {"systemMessage", "continue"}) == 1
        assert CARD in host.context(reply)


def test_a_pause_denies_once(project, host, send):
    project.capture(commands=["make release"], pause=True)
    assert CARD in host.denial(send(host.before("make release")))
    assert send(host.before("make release")) is None
    assert send(host.after("make release", "", 0)) is None


@pytest.mark.parametrize("host", [Gemini, Cursor], indirect=True)
def test_a_card_that_would_be_dropped_before_a_command_comes_after_it(project, host, send):
    project.capture(commands=["make release"])
    assert send(host.before("make release")) is None
    reply = send(host.after("make release", "", 0))
    assert CARD in host.context(reply)
    assert isinstance(host, Cursor) or reply["systemMessage"] == f"compound: {FAILURE}"
    assert send(host.after("ls", "", 0)) is None


def test_an_event_that_two_setups_send_is_taken_once(project, host, send):
    project.capture(symptoms=[FAILURE])
    payload = host.prompt(FAILURE)
    assert send(payload) and send(payload) is None
    assert len(project.ok("log")["decisions"]) == 1
    send(host.prompt(FAILURE))
    assert len(project.ok("log")["decisions"]) == 2, "the same words again are another event"


def test_cursors_failures_and_its_project_folder(project, send):
    project.capture()
    failed = Cursor().before("sh test.sh") | {"hook_event_name": "postToolUseFailure"}
    failed |= {"error_message": FAILURE, "cwd": "", "workspace_roots": [str(project.root)]}
    assert send(failed | {"failure_type": "permission_denied"}, cwd="..") is None
    assert CARD in send(failed | {"failure_type": "error"}, cwd="..")["additional_context"]


def test_cursor_gets_a_verdict_with_every_answer_to_a_prompt_or_a_command(project, send):
    guarded(project)
    project.capture(commands=["git commit"])
    project.write("src/a.py", f"{BAD}\n")
    project.git("add", "-A")
    assert send(Cursor().prompt(FAILURE))["continue"] is True
    for _ in range(2):
        reply = send(Cursor().before("git commit -m Change"))
        assert reply is None or reply["permission"] == "deny"


@pytest.mark.parametrize("odd", [None, 7, [7], {"a": 7}, "["])
def test_a_field_of_any_type_is_no_error(project, host, send, odd):
    project.capture()
    payload = host.after("ls", "", 0)
    for key in payload:
        assert send(host.after("ls", "", 0) | {key: odd}) is None
    assert {entry["reason"] for entry in project.ok("log")["decisions"]}.isdisjoint({"bad-event"})


@pytest.mark.parametrize(
    ("result", "split"),
    [
        ("Output: (empty)\nProcess Group PGID: 7", ("", 0)),
        ("Output: a\nb\nExit Code: 2\nBackground PIDs: 8\nProcess Group PGID: 7", ("a\nb", 2)),
        ("Output: Exit Code: 5\nmore\nProcess Group PGID: 7", ("Exit Code: 5\nmore", 0)),
        ("Output: a\nSignal: 9\nProcess Group PGID: 7", ("a", 128)),
        ("Command moved to background (PID: 7).", ("Command moved to background (PID: 7).", None)),
    ],
)
def test_geminis_results(result, split):
    assert exit_marks.split_gemini(f"<untrusted_context>\n{result}\n</untrusted_context>") == split


def test_geminis_subagent_has_the_events_between_its_start_and_its_stop(project, send):
    def delegation(name, task):
        given = {"agent_name": "helper", "prompt": task}
        return gemini._event(name, tool_name="invoke_agent", tool_input=given)

    def gets_card():
        return CARD in str(send(gemini.after("pytest", FAILURE, 1)))

    gemini = Gemini()
    project.capture()
    assert [gets_card(), gets_card()] == [True, False]
    given = send(delegation("BeforeTool", "Look"))["hookSpecificOutput"]["tool_input"]
    assert given["agent_name"] == "helper" and given["prompt"].startswith("Look\n\n<compound")
    assert gets_card()
    send(delegation("AfterTool", given["prompt"]))
    send(delegation("BeforeTool", "Never ends"))
    send(gemini.prompt("Hello"))
    assert not gets_card()
    assert {one["conversation"] for one in project.ok("log")["decisions"]} > {"s"}


def test_an_owed_start_and_a_card_fit_together_in_what_the_host_takes(project, home, send):
    settings = "[hook]\ndeadline_ms = 60000\nmax_bytes = 50000\ncatalogue_bytes = 50000\n"
    Project(home).write("compound/config.toml", settings)
    for number in range(150):
        project.write(
            f"docs/solutions/{number}.md", f"# Rule {number} {'of the house ' * 6}\n\nObey."
        )
    project.capture()
    send(claude_like("PreCompact"))
    text = send(Copilot().after("pytest", FAILURE, 1))["additionalContext"]
    assert CARD in text and "of the house" in text and len(text.encode()) <= 9500
