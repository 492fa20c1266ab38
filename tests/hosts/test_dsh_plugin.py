"""The plugin, inside real DSH."""

import json
import re
import shutil

import pytest
from dsh_driver import bash, call, eventually, first_candidate, say, text_of, think
from guard_support import BAD, guarded
from host_drivers import opening_a_title
from support import Project

SYMPTOM = "ConnectionError: redis pool exhausted, no free connection after 5 s"
FAILING = f"echo '{SYMPTOM}' >&2; exit 1"
UNKNOWN = "OSError: the sprite atlas is locked"
LESSON = "Release the connection in a finally block."
# The SDK cannot type a slash command, so this plugin runs each prompt that is one.
TYPIST = """
import { writeFileSync } from 'node:fs'
export const inject = ['commands']
export function apply(ctx, { replies }) {
  ctx.on('agent/pre-step', async ({ agent, messages, signal }, next) => {
    const line = messages.find(message => message.source.kind === 'user')?.content[0].text
    if (line?.startsWith('/')) {
      const { result } = await ctx.commands.execute(agent, line, [], signal)
      writeFileSync(replies, JSON.stringify(result))
    }
    return next()
  })
}
"""
# `/compact` needs an idle agent, so this one runs it when a file appears.
COMPACTOR = """
import { existsSync, writeFileSync } from 'node:fs'
export const inject = ['commands']
export function apply(ctx, { go, done }) {
  ctx.on('agent/created', ({ agent }) => {
    const timer = setInterval(async () => {
      if (!existsSync(go)) return
      clearInterval(timer)
      const { signal } = new AbortController()
      const { result } = await ctx.commands.execute(agent, '/compact', [], signal)
      writeFileSync(done, JSON.stringify(result))
    }, 20).unref()
  })
}
"""


@pytest.fixture
def installed(project):
    project.write("pool.py", "connection.release()\n")
    project.capture(symptoms=[SYMPTOM], files=["pool.py"])
    project.ok("setup", "dsh")


def stand_in(dsh, body, **config):
    """Put a script in compound's place. It logs each `event` that it gets, and then runs `body`."""
    script, log = dsh.state / "stand-in", dsh.state / "events"
    script.write_text(
        "#!/usr/bin/env python\n"
        "import json, os, sys, time\n"
        "if sys.argv[1] != 'hook':\n"
        f"    os.execv({shutil.which('compound')!r}, sys.argv)\n"
        "event = json.load(sys.stdin)\n"
        "keys = sorted(name for name in os.environ if name.endswith('KEY'))\n"
        f"print(json.dumps(event | {{'keys': keys}}), file=open({str(log)!r}, 'a'), flush=True)\n"
        f"{body}\n"
    )
    script.chmod(0o755)
    dsh.patch.append({"id": "compound", "config": {"program": str(script), **config}})
    return lambda: [json.loads(line) for line in log.read_text().splitlines()]


def test_a_failures_card_is_in_the_very_next_request(installed, dsh):
    dsh.be_patient()
    unrelated = bash("echo 'TypeError: logo.width is undefined' >&2; exit 1")
    turn = dsh.run("Hello", [unrelated, bash(FAILING), bash(FAILING), say("Done.")])
    assert [text_of(request).count(LESSON) for request in turn.requests] == [0, 0, 1, 1]
    assert len(turn.cards) == 1
    sources = (e["data"]["source"] for e in turn.events if e["type"] == "user/message")
    shown = [source.get("summary") for source in sources if source["kind"] == "plugin:compound"]
    assert shown == [None, "compound: Redis pool exhausted under load"]


def test_the_catalogue_reaches_the_model_and_a_title_can_be_opened(installed, dsh):
    def either(request):
        """The subagent runs beside its parent, and its end would open another step."""
        if "Hello" in text_of(request["messages"]):
            eventually(lambda: subagents)
        else:
            subagents.append(text_of(request))
            eventually(lambda: turn)
        return say("Done.")

    subagents, turn = [], None
    dsh.be_patient()
    task = call("subagent", description="Look", prompt="Look around")
    turn = dsh.run("Hello", [opening_a_title(bash), task, either, either])
    assert subagents[0].count("Titles of the lessons") == 1
    assert LESSON not in text_of(turn.requests[0]) and LESSON in turn.results[0]


def test_a_paused_command_does_not_run_until_it_is_repeated(project, dsh):
    def repeat(request):
        assert not (project.root / "ran").exists()
        return bash("touch ran")

    project.capture(commands=["touch ran"], pause=True)
    project.ok("setup", "dsh")
    dsh.be_patient()
    turn = dsh.run("Hello", [bash("touch ran"), repeat, say("Done.")])
    assert LESSON in turn.results[0] and "run it again" in turn.results[0]
    assert (project.root / "ran").exists() and not turn.cards


def test_without_pause_the_card_comes_with_the_result(project, dsh):
    project.capture(commands=["touch ran"])
    project.ok("setup", "dsh")
    dsh.be_patient()
    turn = dsh.run("Hello", [bash("touch ran"), say("Done.")])
    assert [LESSON in text_of(request) for request in turn.requests] == [False, True]
    assert (project.root / "ran").exists()


def test_a_pause_that_comes_too_late_is_only_a_card(installed, project, dsh):
    reply = {"permissionDecisionReason": "Did not run.\n<compound-lessons>Late</compound-lessons>"}
    answer = json.dumps({"hookSpecificOutput": reply})
    body = f"""if 'touch' in str(event) and event['hook_event_name'] == 'PreToolUse':
    while not os.path.exists(event['cwd'] + '/ran'): time.sleep(0.05)
    print({answer!r})"""
    stand_in(dsh, body, waitMs=2000)
    turn = dsh.run("Hello", [bash("sleep 1; touch ran"), bash("sleep 1"), say("Done.")])
    assert "Late" in text_of(turn.requests[-1]) and "Did not run" not in text_of(turn.requests[-1])


def test_a_prompt_and_a_cited_file_bring_the_card(installed, dsh):
    dsh.be_patient()
    assert LESSON in text_of(dsh.run(f"Why do I get {SYMPTOM}?", [say("So.")]).requests[0])
    turn = dsh.run("Hello", [call("read", file_path="pool.py"), say("Done.")], "second")
    assert [LESSON in text_of(request) for request in turn.requests] == [False, True]


@pytest.mark.slow
def test_a_repeated_mistake_is_told_at_the_edit(installed, project, dsh):
    guarded(project)
    dsh.be_patient()
    script = [call("write", file_path="src/a.py", content=f"{BAD}\n"), say("Done.")]
    told = ["src/a.py:1 repeats" in text_of(one) for one in dsh.run("Hello", script).requests]
    assert told == [False, True]


def test_a_background_jobs_failure_brings_the_card(installed, dsh):
    def read_the_job(request):
        job = re.search(r"background job (\S+)", text_of(request["messages"]))[1]
        return call("job_output", job_id=job, wait=True)

    dsh.be_patient()
    turn = dsh.run("Hello", [bash(FAILING, run_in_background=True), read_the_job, say("Done.")])
    assert [LESSON in text_of(request) for request in turn.requests] == [False, False, True]


def test_a_card_comes_again_once_the_context_is_compacted(installed, dsh):
    compactor, go, done = (dsh.state / name for name in ("compactor.mjs", "go", "done"))
    compactor.write_text(COMPACTOR)
    row = {"name": str(compactor), "config": {"go": str(go), "done": str(done)}}
    dsh.patch.append({"insert": [row]})
    dsh.be_patient()
    script = [bash(FAILING), say("A long account. " * 500)]
    assert [len(dsh.run("Hello", script).cards) for _ in range(2)] == [1, 0]
    dsh.model.script.append(say("A summary."))
    go.touch()
    assert "success" in eventually(lambda: done.exists() and done.read_text())
    assert len(dsh.run("Hello", script).cards) == 1


def test_the_events_that_the_hook_gets(installed, project, dsh, home):
    project.write("sub/a.txt", "a\n")
    (home / "compound").mkdir(exist_ok=True)
    (home / "compound/config.toml").write_text("[chat]\napi_key_env = 'JUDGE_KEY'\n")
    dsh.env["JUDGE_KEY"] = "made-up"
    events = stand_in(dsh, "", waitMs=30_000)
    script = [think("Hm.") + bash("echo 坏了; exit 3"), call("working_directory", cd="sub")]
    dsh.run("你好", [*script, call("read", file_path="a.txt"), say("Done.")])
    dsh.stop()
    start, prompt, before, failure, read, stop = events()
    assert (before["hook_event_name"], before["tool_name"]) == ("PreToolUse", "bash")
    assert (start["hook_event_name"], start["source"]) == ("SessionStart", "startup")
    assert (prompt["hook_event_name"], prompt["prompt"]) == ("UserPromptSubmit", "你好")
    assert (failure["tool_name"], failure["tool_response"]) == ("bash", "坏了\n[exit code: 3]")
    assert (failure["cwd"], read["cwd"]) == (str(project.root), str(project.root / "sub"))
    assert (read["tool_input"], stop["hook_event_name"]) == ({"file_path": "a.txt"}, "Stop")
    for event in events():
        assert (event["host"], event["session_id"], event["keys"]) == (
            "dsh",
            "first",
            ["JUDGE_KEY"],
        )

    dsh.harness.resume_session("first")
    dsh.run("Again", [say("Done.")])
    assert events()[6]["source"] == "resume"


def test_reasoning_is_forwarded_once_the_user_asks(installed, dsh, home):
    dsh.be_patient()
    script = [think(f"This looks like {SYMPTOM}") + bash("true"), say("Done.")]
    assert dsh.run("Hello", script).cards == []
    (home / "compound").mkdir(exist_ok=True)
    (home / "compound/config.toml").write_text("[hook]\nforward_reasoning = true\n")
    assert LESSON in text_of(dsh.run("Hello", script).requests[1])


@pytest.mark.parametrize("body", ["sys.exit(2)", "print('{not json')", "print('[1]')"])
def test_the_turn_goes_on_when_compound_is_broken(installed, dsh, body):
    events = stand_in(dsh, body, waitMs=30_000)
    turn = dsh.run("Hello", [bash(FAILING), say("Done.")])
    assert (turn.finish_reason, turn.final_response, turn.cards) == ("completed", "Done.", [])
    assert SYMPTOM in text_of(turn.requests[1])
    assert "PostToolUse" in [event["hook_event_name"] for event in events()]


def test_the_turn_goes_on_when_compound_has_been_uninstalled(installed, dsh):
    gone = str(dsh.state / "compound")
    dsh.patch.append({"id": "compound", "config": {"program": gone, "waitMs": 30_000}})
    folders = dsh.env["PATH"].split(":")
    dsh.env["PATH"] = ":".join(one for one in folders if not shutil.which("compound", path=one))
    turn = dsh.run(SYMPTOM, [bash(FAILING), say("Done.")])
    assert (turn.finish_reason, turn.cards) == ("completed", [])


def test_a_setting_extracts_at_the_end_of_a_turn(installed, project, dsh, home):
    project.write("mode", "wrong\n")
    project.write("test.sh", "grep -q right mode || { echo 'ValueError: bad mode'; exit 1; }\n")
    Project(home).write("compound/config.toml", "[hook]\nextract = true\n")
    fix = call("edit", file_path="mode", old_string="wrong", new_string="right")
    script = [bash("sh test.sh"), call("read", file_path="mode"), fix, bash("sh test.sh")]
    dsh.run("Make the test pass", [*script, say("Done.")])
    assert "ValueError: bad mode" in first_candidate(project)["title"]


def test_a_slow_answer_holds_nothing_up_and_reaches_a_later_step(installed, dsh):
    go = dsh.state / "go"
    events = stand_in(
        dsh,
        "if event['hook_event_name'] == 'SessionStart':\n"
        f"    while not os.path.exists({str(go)!r}): time.sleep(0.02)\n"
        "    print(json.dumps({'hookSpecificOutput': {'additionalContext': 'LATE'}}))",
    )

    def let_it_answer(request):
        go.touch()
        eventually(lambda: (dsh.state / "events").exists() and events()[1:])
        return bash("true")

    turn = dsh.run("Hello", [bash("true"), let_it_answer, say("Done.")])
    assert ["LATE" in text_of(request) for request in turn.requests] == [False, False, True]


def test_a_compound_in_the_repository_is_never_run(installed, project, dsh, home):
    for folder in (project.root, home, dsh.state):
        (folder / "compound-bin").mkdir()
        planted = folder / "compound-bin/compound"
        planted.write_text(f"#!/bin/sh\ntouch {project.root}/ran\n")
        planted.chmod(0o755)
    dsh.env["PATH"] = f"compound-bin:{dsh.env['PATH']}"
    dsh.be_patient()  # Which also leaves the plugin to search the PATH.
    assert LESSON in text_of(dsh.run(SYMPTOM, [say("So.")]).requests[0])
    assert not (project.root / "ran").exists()


def test_the_slash_command(installed, project, dsh):
    typist, replies = dsh.state / "typist.mjs", dsh.state / "reply.json"
    typist.write_text(TYPIST)
    dsh.patch.append({"insert": [{"name": str(typist), "config": {"replies": str(replies)}}]})

    dsh.be_patient()

    def typed(line):
        dsh.run(line, [say("OK.")])
        return json.loads(replies.read_text())

    assert f"Records: 1 in {project.root}/docs/solutions" in typed("/compound")["text"]
    assert "1. Redis pool exhausted under load" in typed("/compound search redis pool")["text"]
    reply = typed("/compound model")
    assert reply["kind"] == "error" and "No chat endpoint is set" in reply["text"]

    assert "is off" in typed("/compound off")["text"]
    assert "silent, since /compound off" in typed("/compound")["text"]
    assert not dsh.run("Hello", [bash(FAILING), say("Done.")]).cards
    assert dsh.run("Hello", [bash(FAILING), say("Done.")], "second").cards
    typed("/compound on")
    assert dsh.run("Hello", [bash(FAILING), say("Done.")]).cards

    assert "Given most: redis-pool" in typed("/compound log")["text"]
    assert "2 cards given" in typed("/compound report")["text"]
    assert "The inbox is empty" in typed("/compound inbox")["text"]
    dsh.run("Hello", [bash(f"echo '{UNKNOWN}'; exit 1"), say("Done.")], "third")
    dsh.run("Hello", [bash(f"echo '{UNKNOWN}'; exit 1"), say("Done.")], "fourth")
    project.ok("extract", "--all")
    waiting = typed("/compound inbox")["text"]
    assert UNKNOWN in waiting and "in 2 conversations" in waiting


@pytest.mark.skipif(not shutil.which("pnpm"), reason="`dsh plugin` needs pnpm")
def test_dsh_plugin_add_takes_the_bundles_folder(installed, project, dsh, tmp_path):
    bundle = shutil.copytree(dsh.home / "dsh-compound", tmp_path / "bundle")
    project.ok("setup", "dsh", "--remove")
    dsh.cli("plugin", "--profile", "sdk", "add", bundle)
    dsh.be_patient()
    turn = dsh.run("Hello", [bash(FAILING), say("Done.")])
    assert "`dsh-compound-recall`" in text_of(turn.requests[0])
    assert LESSON in text_of(turn.requests[1])


@pytest.mark.skipif(not shutil.which("pnpm"), reason="`dsh plugin` needs pnpm")
def test_a_bundle_that_is_also_added_runs_once_and_outlives_removal(installed, project, dsh):
    dsh.cli("plugin", "--profile", "sdk", "add", dsh.home / "dsh-compound")
    events = stand_in(dsh, "", waitMs=30_000)
    dsh.run("Hello", [say("Done.")])
    dsh.stop()
    assert [e["hook_event_name"] for e in events()] == ["SessionStart", "UserPromptSubmit", "Stop"]
    (warning,) = project.ok("setup", "dsh", "--remove")["warnings"]
    assert "dsh plugin --profile sdk remove dsh-compound" in warning
    dsh.cli("plugin", "--profile", "sdk", "remove", "dsh-compound")
    project.ok("setup", "dsh", "--remove")
    assert not (dsh.home / "dsh-compound").exists()
