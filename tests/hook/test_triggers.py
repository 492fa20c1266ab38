"""Which events bring a card, in the shape that each host sends."""

import json
import os
import shutil

import pytest
from hook_support import (
    LESSON,
    SYMPTOM,
    Conversation,
    claude,
    codex,
    configure,
    dsh,
    failure,
    prompt,
    read,
    start,
    tenant_lesson,
    tool,
    wait_until,
    write_record,
)
from support import DATA, Project, posix_only

from compound.hosts import events

TRACEBACK = f'Traceback (most recent call last):\n  File "run.py", line 3, in main\n{SYMPTOM}\n'
ROUTINE = "".join(f"compiling module {n} of the bundle\n" for n in range(20_000))


@pytest.fixture
def chat(project):
    configure()
    tenant_lesson(project)
    return Conversation(project)


def named(**cases):
    return pytest.mark.parametrize("event", cases.values(), ids=cases)


@named(
    prompt=prompt(f"Why does the worker die with {SYMPTOM}?"),
    claude=failure(TRACEBACK),
    claude_bare=failure("") | {"error": SYMPTOM},
    claude_powershell=failure(TRACEBACK.replace("\n", "\r\n")) | {"tool_name": "PowerShell"},
    claude_piped=claude("pytest 2>&1 | tail -20", f"{TRACEBACK}1 failed, 4 passed in 0.1s"),
    claude_piped_then_chained=claude("python run.py | sort && echo done", TRACEBACK),
    claude_echoed=claude("python run.py; echo $?", f"{TRACEBACK}1"),
    claude_script=claude("python run.py\necho done", f"{TRACEBACK}done"),
    claude_excused=claude("cd src && python run.py || true", TRACEBACK),
    codex=codex("python run.py", TRACEBACK),
    codex_bare=codex("python run.py", SYMPTOM),
    codex_no_command=tool("Bash", {}, SYMPTOM),
    codex_coloured=codex("npm test", "\x1b[31mKeyError\x1b[0m: 'tenant_id'\n"),
    codex_after_tests=codex("pytest && ./run", f"4 passed in 0.1s\n{TRACEBACK}"),
    codex_framed=codex(
        "make", f"Wall time: 1 seconds\nProcess exited with code 2\nOutput:\n{SYMPTOM}"
    ),
    codex_object=codex("make", {"output": SYMPTOM, "exit_code": 1}),
    codex_blocks=codex("make", [{"type": "text", "text": TRACEBACK}]),
    dsh=dsh("python run.py", f"[stderr]\n{TRACEBACK}[exit code: 1]"),
    dsh_pwsh=dsh("python run.py", f"{SYMPTOM}\r\n[exit code: -1]\r\n", "pwsh"),
    dsh_killed=dsh("python run.py", f"{SYMPTOM}\n[killed by signal: SIGKILL]"),
    dsh_shortened=dsh("make", f"{SYMPTOM}\n[exit code: 1]\n\n(Output was shortened.)"),
    dsh_piped=dsh("python run.py 2>&1 | head", TRACEBACK),
    half_an_emoji=failure(f"\ud83d {SYMPTOM}"),
    at_the_end_of_a_long_log=failure(ROUTINE + TRACEBACK),
    amid_a_long_log=failure(ROUTINE + TRACEBACK + ROUTINE),
)
def test_a_matching_prompt_or_failure_brings_the_card(chat, event):
    assert LESSON in chat.send(event)


@named(
    claude=claude("python report.py", TRACEBACK),
    claude_chained=claude("python report.py && echo done", TRACEBACK),
    claude_piped=claude("pytest -s | tail", f"{TRACEBACK}5 passed in 0.1s"),
    codex_pytest=codex("pytest -s", f"{TRACEBACK}===== 5 passed in 0.1s ====="),
    codex_unittest=codex("python -m unittest", f"{TRACEBACK}Ran 5 tests in 0.1s\n\nOK"),
    codex_jest=codex("npm test", f"{SYMPTOM}\nTests:       5 passed, 5 total\nTime: 1 s"),
    codex_bun=codex("bun test", f"{SYMPTOM}\n 5 pass\n 0 fail"),
    codex_go=codex("go test -v", f"{SYMPTOM}\nPASS\nok  \texample/jobs\t0.1s"),
    codex_framed=codex("make", f"Process exited with code 0\nOutput:\n{SYMPTOM}"),
    codex_object=codex("make", {"output": SYMPTOM, "exit_code": 0}),
    dsh=dsh("python report.py", f"[stderr]\n{TRACEBACK}"),
)
def test_passing_output_is_searched_for_symptoms_alone(chat, event):
    assert events.read(event).trigger == "output"
    assert LESSON in chat.send(event)


@named(
    claude_searched=claude("cat app.log | grep tenant", SYMPTOM),
    codex_plain=codex("python report.py", "Background jobs lose their tenant"),
    codex_searched=codex("pwd && rg tenant 2>&1 | head", f"app.log:3:{SYMPTOM}"),
    codex_history=codex("git --no-pager log -1", f"Fix {SYMPTOM}"),
    codex_history_elsewhere=codex("git -C ../app -c color.ui=never log", f"Fix {SYMPTOM}"),
    codex_searched_each=codex("find . -print0 | LC_ALL=C xargs -0 /bin/grep tenant", SYMPTOM),
    codex_searched_on_windows=codex("C:\\tools\\rg.exe tenant", SYMPTOM),
    codex_recall=codex("compound recall --query tenant", json.dumps({"symptoms": [SYMPTOM]})),
    wrapped=claude("rtk git log -3; timeout 9 rg tenant", SYMPTOM),
    looped=claude("for f in *.log; do tail $f; done", SYMPTOM),
    another_terminal=claude("tmux capture-pane -p", SYMPTOM),
)
def test_quoted_text_and_mere_words_in_passing_output_are_not_searched(chat, event):
    assert chat.why_silent(event) == "passed"


@pytest.mark.parametrize(
    "output",
    [
        "connect ECONNREFUSED 127.0.0.1:6379",
        "npm error code ERESOLVE",
        "make: *** No rule to make target 'dist'.  Stop.",
        "main.c:(.text+0x1): undefined reference to `f'",
        "./a.go:3:2: undefined: limit",
        "AssertionError",
        "psycopg2.errors.UniqueViolation: duplicate key",
        "/usr/bin/python: No module named pytest",
        " ! [rejected] main -> main (fetch first)",
        "write /tmp/x: no space left on device",
        "not ok 1 - adds",
        "Killed",
        "系统找不到指定的路径。",
        "'rg' 不是内部或外部命令，也不是可运行的程序",
    ],
)
def test_a_failure_is_known_by_its_words_where_no_exit_code_is_sent(output):
    assert events.read(codex("make", output)).trigger == "failure"


def test_an_interrupted_command_is_not_a_failure(chat):
    assert chat.why_silent(failure(SYMPTOM) | {"is_interrupt": True}) == "interrupted"


def test_an_unrelated_prompt_or_failure_gets_nothing(chat):
    assert chat.why_silent(prompt("make the logo on the login page bigger")) == "no-match"
    assert chat.send(failure("TypeError: logo.width is undefined")) == ""
    assert chat.send(failure("KeyError: 'colour'")) == ""


def test_the_hosts_own_lines_are_not_searched(chat):
    write_record(chat.project, "exit", "Exit code 1 on stderr", symptoms=["exit code: 1"])
    assert chat.why_silent(dsh("false", "(no output)\n[exit code: 1]")) == "no-text"
    assert chat.why_silent(failure("")) == "no-text"


@pytest.mark.parametrize(
    "text",
    [
        "ok, continue",
        "继续",
        "好的，继续吧。",
        "繼續",
        "Yes please!",
        "LGTM 👍",
        "let’s go",
        "2",
        "/compact",
    ],
)
def test_an_acknowledgement_gets_nothing(chat, text):
    write_record(chat.project, "continue", f"{text} continue 继续", symptoms=[text])
    assert chat.why_silent(prompt(text)) == "acknowledgement"


def test_a_request_after_an_acknowledgement_counts(chat):
    write_record(chat.project, "gateway", "上传大文件时网关返回超时", symptoms=["网关返回超时"])
    assert chat.cards(prompt("好的，继续。上传大文件时网关返回超时")) == ["gateway"]
    assert chat.cards(prompt(f"ok, continue with {SYMPTOM}")) == ["tenant"]


def test_its_own_text_gets_nothing_even_in_another_conversation(chat):
    card = chat.send(failure(SYMPTOM))
    other = Conversation(chat.project)
    assert other.why_silent(prompt(card)) == "own-text"
    assert other.why_silent(prompt(card[:-30])) == "own-text"
    assert other.why_silent(failure(card)) == "own-text"
    assert other.why_silent(prompt(f"{card}\nthanks")) == "acknowledgement"
    assert other.cards(prompt(f"{card}\n{SYMPTOM}")) == ["tenant"]


def test_a_hosts_notice_is_not_a_prompt(chat):
    notice = f"<task-notification>\n<summary>{SYMPTOM}</summary>\n</task-notification>"
    assert chat.why_silent(prompt(notice)) == "host-notice"


def test_reasoning_is_neither_matched_nor_logged_unless_the_user_asks(chat):
    event = {"hook_event_name": "Reasoning", "host": "dsh", "text": f"Perhaps {SYMPTOM} again."}
    assert chat.why_silent(event) == "reasoning-off"
    assert chat.last["text"] == ""
    configure(forward_reasoning=True)
    assert chat.cards(event) == ["tenant"]


def patch(header):
    return tool("apply_patch", {"command": f"*** Begin Patch\r\n{header}\r\n@@\r\n*** End Patch"})


@named(
    read=read("src/jobs.py"),
    backslashes=read("src\\jobs.py"),
    dotted=read("./docs/../src/jobs.py"),
    edit=tool("Edit", {"file_path": "src/jobs.py", "old_string": "a", "new_string": "b"}),
    write=tool("write", {"file_path": "src/jobs.py", "content": ""}),
    patch=patch("*** Add File: new.py\r\n+x\r\n*** Update File: src/jobs.py"),
    patch_delete=patch("*** Delete File: src\\jobs.py"),
    sed=codex("sed -n '1,80p' src/jobs.py", "payload"),
    cd=claude('cd src && nl -ba "jobs.py" | head', "payload"),
    powershell=dsh("Get-Content -Path src/jobs.py", "payload", "pwsh"),
    workdir=tool("bash", {"command": "cat jobs.py", "workdir": "src"}, "payload"),
)
def test_opening_a_cited_file_brings_the_card(chat, event):
    assert chat.cards(event) == ["tenant"]


def test_a_path_may_be_absolute_or_relative_to_a_subfolder(chat):
    root = chat.project.root
    for event in (
        read(root / "src" / "jobs.py"),
        read(f"{root}\\src\\jobs.py"),
        read("jobs.py") | {"cwd": str(root / "src")},
    ):
        assert Conversation(chat.project).cards(event) == ["tenant"]


@posix_only
def test_a_workspace_may_be_reached_through_a_link(chat, tmp_path):
    (link := tmp_path / "link").symlink_to(chat.project.root)
    assert chat.cards(read(link / "src/jobs.py")) == ["tenant"]
    event = read(chat.project.root / "src/jobs.py") | {"cwd": str(link)}
    assert Conversation(chat.project).cards(event) == ["tenant"]


@pytest.mark.parametrize(
    "path", ["jobs.py", "src/jobs.pyc", "lib/src/jobs.py", "../src/jobs.py", "."]
)
def test_another_file_gets_nothing(chat, path):
    assert chat.why_silent(read(path)) == "not-cited"


def test_a_files_content_is_never_matched(chat):
    assert chat.why_silent(tool("read", {"file_path": "app.log"}, TRACEBACK)) == "not-cited"
    assert chat.why_silent(tool("WebFetch", {"url": "x"}, TRACEBACK)) == "other-tool"


def test_a_path_in_another_tools_prose_counts_and_the_rest_are_counted(chat):
    def mention(name, path):
        text = f"# Note {name}\n\nSee `{path}` and `package.json` for {name}.\n"
        chat.project.write(f"docs/solutions/{name}.md", text)

    mention("a", "src/app.py")
    assert chat.cards(read("web/src/app.py")) == ["a"]
    for name in "bcdefg":
        mention(name, "web/src/app.py")
    said = Conversation(chat.project).send(read("web/src/app.py"))
    assert f"\n{7 - said.count('id: ')} more about this file" in said
    assert Conversation(chat.project).why_silent(read("package.json")) == "weak"


@pytest.mark.parametrize(
    ("name", "trigger", "text"),
    [
        ("post-tool-use-bash-failed", "failure", "checking\nAssertionError: -1 != 5"),
        ("post-tool-use-edit", "file", "calc.py"),
        ("post-tool-use-read", "file", "calc.py"),
        ("post-tool-use-read-error", "file", "missing.py"),
        ("session-start", "start", ""),
        ("stop", "stop", ""),
    ],
)
def test_events_recorded_from_dsh(chat, name, trigger, text):
    event = json.loads((DATA / "dsh" / "hooks" / f"{name}.json").read_bytes())
    chat.send(event | {"cwd": str(chat.project.root)})
    assert (chat.last["trigger"], chat.last["text"]) == (trigger, text)


def test_a_submodule_with_no_records_uses_its_parents(chat, tmp_path):
    library = Project(tmp_path / "ui").init()
    library.commit()
    allow = ("-c", "protocol.file.allow=always")
    chat.project.git(*allow, "submodule", "add", library.root.as_posix(), "libs/ui")
    inside = chat.project.root / "libs" / "ui"
    assert chat.cards(failure(SYMPTOM) | {"cwd": str(inside)}) == ["tenant"]
    assert os.listdir(inside) == [".git"]


def test_retired_records_are_silent_and_a_successor_speaks_for_them(chat):
    chat.project.ok("retire", "tenant")
    assert chat.send(failure(SYMPTOM)) == chat.send(read("src/jobs.py")) == ""
    write_record(chat.project, "newer", "Workers receive a context object")
    chat.project.ok("retire", "tenant", "--undo")
    chat.project.ok("retire", "tenant", "--by", "newer")
    assert chat.cards(failure(SYMPTOM)) == ["newer"]


def test_only_core_records_are_offered_at_the_start(chat):
    assert chat.why_silent(start()) == "no-core"
    for name in ("tabs", "uv", "zh"):
        write_record(chat.project, name, f"Prefer {name}", kind="preference", core=True)
    write_record(chat.project, "old", "Prefer pip", core=True, valid_until="2020-01-01")
    assert chat.cards(start()) == ["tabs", "uv", "zh"]
    assert chat.why_silent(start("resume")) == "already-given"
    assert chat.cards(start("compact")) == ["tabs", "uv", "zh"]


def stop(transcript):
    return {"hook_event_name": "Stop", "transcript_path": str(transcript)}


def test_a_turn_ends_in_extraction_only_by_a_setting(chat, tmp_path):
    transcript = tmp_path / "session.v4.jsonl.zstd"
    shutil.copy(DATA / "dsh" / "logs" / "fixed.session.v4.jsonl.zstd", transcript)
    assert chat.why_silent(stop(transcript)) == "turn-ended"
    assert chat.project.ok("inbox", "list")["candidates"] == []
    configure(extract=True)
    assert chat.process(stop(transcript)) == ""
    wait_until(lambda: chat.project.ok("inbox", "list")["candidates"])


def test_a_failed_extraction_is_logged(chat, tmp_path):
    configure(extract=True)
    (transcript := tmp_path / "notes.jsonl").write_text("not a log\n")
    assert chat.process(stop(transcript)) == ""
    wait_until(lambda: chat.project.ok("log", "--reason", "extract-failed")["decisions"])
    (decision,) = chat.project.ok("log", "--reason", "extract-failed")["decisions"]
    assert "notes.jsonl" in decision["warnings"][0]


def test_a_bash_tool_is_dshs_only_if_the_event_says_so():
    event = tool("bash", {"command": "make"}, f"Exit code: 1\n{SYMPTOM}")
    assert events.read(event | {"host": "dsh"}).trigger == "output"
    assert events.read(event).trigger == "failure"


@posix_only
@pytest.mark.parametrize(
    "name", ["pool<v2>", "连接\u3000池", "two  spaces", "a | b", "50%41", "a b"]
)
def test_the_id_on_a_card_is_one_that_inspect_takes(chat, name):
    chat.project.write(f"docs/solutions/{name}.md", "# Heron blocks the ferry queue\n\nFeed it.\n")
    (shown,) = chat.cards(prompt("heron blocks the ferry queue"))
    assert chat.project.inspect(shown)["id"] == name
