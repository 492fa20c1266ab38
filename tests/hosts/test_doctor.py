"""`compound doctor`, and the answers of DSH's `/compound`."""

import json
import os
import re
import shlex
import shutil
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from support import Project, posix_only

from compound.project import config


def findings(project, status):
    checks = project.ok("doctor")["checks"]
    return {check["name"]: check for check in checks if check["status"] == status}


def slash(project, typed):
    request = json.dumps({"cwd": str(project.root), "input": typed})
    return project.ok("dsh-plugin", "command", stdin=request)


@pytest.fixture
def settings(home):
    return lambda text: Project(home / "compound").write("config.toml", text)


@pytest.fixture
def models():
    """An endpoint on loopback that serves two models."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            if self.headers["User-Agent"].startswith("Python-urllib"):  # As Cloudflare does.
                self.send_error(403)
                return
            self.send_response(200 if self.path == "/v1/models" else 404)
            self.end_headers()
            self.wfile.write(b'{"data": [{"id": "qwen3:4b"}, {"id": "gemma"}]}')

        def do_POST(self):
            asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            said = "Yes." if asked["model"] == "gemma" else "Let me think."
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps({"choices": [{"message": {"content": said}}]}).encode())

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/v1"
        server.shutdown()


def test_a_sound_installation(project):
    assert {"dsh", "claude", "codex"} <= findings(project, "off").keys()
    assert [path.name for path in project.root.iterdir()] == [".git"]
    project.ok("setup", "dsh", "--profile", "web")
    project.ok("setup", "claude", "--user")
    project.ok("setup", "codex")
    assert {"dsh", "claude", "codex"} <= findings(project, "warning").keys()
    project.capture()
    prompt = {"hook_event_name": "UserPromptSubmit", "prompt": "Hello", "cwd": str(project.root)}
    project.run("hook", stdin=json.dumps(prompt | {"host": "dsh", "session_id": "one"}))
    assert findings(project, "ok").keys() & {"mcp", "dsh", "claude", "codex"} == {"mcp", "dsh"}
    assert project.ok("doctor")["ok"]
    assert "Nothing is broken" in project.run("doctor", "--format", "text").out


@pytest.mark.parametrize(
    ("arguments", "lost"),
    [
        ("dsh", "~/.dsh/cordis.patch.yml"),
        ("dsh", "~/.dsh"),
        ("dsh --user --profile web", "~/.dsh/profiles/web/dsh-compound/plugin.mjs"),
        ("dsh", ".dsh"),
        ("claude", ".claude/settings.json"),
        ("claude --user", "~/.claude/skills"),
        ("codex", ".codex/config.toml"),
    ],
)
def test_its_advice_mends_a_lost_piece(project, arguments, lost):
    project.ok("setup", *arguments.split())
    path = project.root / os.path.expanduser(lost)
    shutil.rmtree(path) if path.is_dir() else path.unlink()
    assert not project.ok("doctor")["ok"]
    (problem,) = findings(project, "problem").values()
    assert str(path) in problem["detail"]
    project.ok(*shlex.split(re.search("`compound (.*)`", problem["mend"])[1]))
    assert project.ok("doctor")["ok"]


def test_in_a_subfolder_of_a_clone(project):
    below = Project(project.write("pkg/a.py", "").parent)
    for host in ("claude", "codex", "gemini"):
        project.ok("setup", host)
    (project.root / ".claude/settings.local.json").unlink()
    assert project.ok("doctor")["ok"]
    assert "in a subfolder" in findings(project, "off")["gemini"]["detail"]
    problems = findings(below, "problem")
    assert problems.keys() == {"claude", "gemini"}
    for problem in problems.values():
        below.ok(*shlex.split(re.search("`compound (.*)`", problem["mend"])[1]))
    assert below.ok("doctor")["ok"]


def test_the_home_folder_is_no_project(home):
    here = Project(home)
    for host in ("dsh", "claude", "codex"):
        here.ok("setup", host, "--user")
    assert findings(here, "problem") == {}
    for flags in ([], ["--remove"]):
        assert "Pass --user" in here.error("setup", "claude", *flags)["message"]


def test_each_broken_file_is_named_once(project, settings):
    files = [settings("[hook"), project.write(".compound.toml", "root = 1")]
    problems = [check for check in project.ok("doctor")["checks"] if check["status"] == "problem"]
    assert all(str(file) in check["detail"] for file, check in zip(files, problems, strict=True))


@posix_only
def test_a_missing_or_shadowed_command(project, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "to PATH" in findings(project, "problem")["command"]["mend"]
    Project(tmp_path).write("compound", "#!/bin/sh\necho 0.1.0\n").chmod(0o755)
    assert "comes first on the PATH" in findings(project, "problem")["command"]["detail"]


def test_warnings_break_nothing(project, settings):
    project.write("docs/solutions/bad.md", "---\ntitle: *urgent* fix\n---\n")
    project.write(".compound", "")
    settings("colour = 1\n[projects]\nold = 'gone'\n")
    assert findings(project, "warning").keys() == {"settings", "records", "index", "projects"}
    assert project.ok("doctor")["ok"]


@pytest.mark.parametrize("line", ["observe_only = true", "max_cards = 0"])
def test_a_setting_that_silences_the_hook_is_named(project, line):
    assert "hook" in findings(project, "ok")
    project.write(".compound.toml", f"[hook]\n{line}\n")
    assert line in findings(project, "warning")["hook"]["detail"]
    assert f"Automatic recall: silent, since {line}" in slash(project, "status")["text"]


def test_the_slash_commands_search_says_whose_record_it_is(project, settings, tmp_path):
    billing = Project(tmp_path / "billing").init()
    billing.write("docs/solutions/pool.md", "# Redis pool exhausted\n\nRelease it.\n")
    settings(f"[hook]\nall_projects = true\n[projects]\nbilling = '{billing.root}'\n")
    assert re.search("pool .* in billing", slash(project, "search redis pool")["text"])


def test_a_long_answer_of_the_slash_command_is_cut(project):
    lines = (json.dumps({"id": f"a-{n}", "problem": f"P {n}", "solution": "S"}) for n in range(40))
    project.ok("import", project.write("old.jsonl", "\n".join(lines)), "--apply")
    *shown, last = slash(project, "inbox")["text"].splitlines()
    assert len(shown) == 60 and "`compound inbox list`" in last


def test_the_judge(project, settings, models):
    for url, model, status in [
        (models, "gemma", "ok"),
        (models, "qwen3:4b", "problem"),
        (models, "llama", "warning"),
        (f"{models}/wrong", "gemma", "problem"),
        ("", "", "problem"),
    ]:
        settings(f"[hook]\njudge = true\n[chat]\nurl = '{url}'\nmodel = '{model}'\n")
        assert "judge" in findings(project, status)


def test_the_slash_command_lists_and_switches_the_judge(project, settings, models):
    file = settings(f"[chat]  # Mine.\nurl = '{models}'\n")
    assert slash(project, " model ")["text"] == "qwen3:4b\ngemma"
    assert slash(project, "model llama")["kind"] == "error"
    slash(project, "model qwen3:4b")
    chosen, _ = config.load_user()
    assert (chosen.chat.model, chosen.hook.judge) == ("qwen3:4b", True)
    assert "# Mine." in file.read_text()
    assert "qwen3:4b (the judge)" in slash(project, "model")["text"]
    assert "Judge: qwen3:4b" in slash(project, "")["text"]
    slash(project, "model off")
    assert "Judge: none" in slash(project, "status")["text"]
    assert slash(project, "search logo")["text"].startswith("Nothing relevant found")
    assert slash(project, "what?")["text"].startswith("/compound")


def test_search_by_meaning_is_tried(project, settings, tmp_path, monkeypatch):
    settings(f"[semantic]\nenabled = true\nmodel = '{tmp_path}'\n")
    assert "cannot be used" in findings(project, "problem")["semantic"]["detail"]
    monkeypatch.delattr("compound.index.embedders")
    monkeypatch.setitem(sys.modules, "compound.index.embedders", None)
    assert '".[mcp,semantic]"' in findings(project, "problem")["semantic"]["mend"]
