"""Kills, races and disks that refuse: no record is lost or torn, and the next command works."""

import json
import os
import random
import select
import shlex
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from support import COMPOUND, DATA, OWN, Project, lesson, posix_only

from compound.project.workspace import Workspace

pytestmark = pytest.mark.slow
KILLS = int(os.environ.get("COMPOUND_KILLS", 20))  # For each command.
# A kill can only change what is on disk by landing before or after one of these calls.
DISK_CALLS = {"open", "write", "flush", "fsync", "close", "__exit__", "replace", "unlink", "mkdir"}
DISK_CALLS |= {"rmdir", "chmod", "flock", "connect", "execute", "executemany", "commit"}
FAILS = [sys.executable, "-S", "-c", "raise SystemExit('broken' in open('app.txt').read())"]
NEW = lesson(id="fonts", title="Fonts blur", problem="Blurry.", resolution="Hint.", rootCause="DPI")
WRITERS = {
    "capture": ["capture", "--input", "new.json"],
    "replace": ["capture", "--input", "edit.json", "--replace", "DIGEST"],
    "pin": ["pin", "--all"],
    "retire": ["retire", "redis-pool", "--by", "theirs"],
    "migrate": ["migrate"],
    "verify": ["verify", "redis-pool", "--", *FAILS],
    "promote": ["promote", "--apply"],
    "recall": ["recall", "--query", "redis"],
    "extract": ["extract", DATA / "dsh/logs/correction.session.v4.jsonl.zstd"],
    "approve": ["inbox", "approve", "CANDIDATE", "--input", "cause.json"],
    "reject": ["inbox", "reject", "CANDIDATE"],
    "import": ["import", "old.jsonl", "--apply"],
    "export": ["export", "--output", "export.json"],
    "setup": ["setup", "claude"],
    "projects": ["projects", "add"],
}
# What a command says when the killed one had already done its work.
DONE_ALREADY = {"ALREADY_EXISTS", "CONFLICT", "ENOENT", "DUPLICATE"}


@pytest.fixture
def busy(project, monkeypatch):
    """A workspace in which every command in WRITERS has something to write."""
    for name in ("english-retry", "fenced-code"):
        project.write(f"{OWN}/{name}.md", (DATA / "schema1" / OWN / f"{name}.md").read_bytes())
    project.write("docs/solutions/theirs.md", "# Slow start\n\nSee `pool.py`.\n")
    project.write("pool.py", "release()\n")
    project.write("new.json", json.dumps(NEW))
    project.write("edit.json", json.dumps(lesson(resolution="Use a context manager.")))
    project.write(
        ".compound.toml", f"checks.redis-pool = {json.dumps(FAILS)}\npromote.active_at = 1\n"
    )
    project.write("cause.json", '{"rootCause": "The wrong sign."}')
    project.write("old.jsonl", '{"id": "old", "problem": "Slow tests", "solution": "Cache"}\n')
    project.write(".claude/settings.json", '{"env": {"A": "1"}}')
    monkeypatch.setenv("COMPOUND_HOME", "home")  # Inside each copy of the workspace.
    project.capture(files=["pool.py:1"])
    project.ok("extract", DATA / "dsh/logs/fixed.session.v4.jsonl.zstd")
    for text, flags in (("broken", ["--begin"]), ("fine", [])):
        project.write("app.txt", text)
        project.ok("verify", "redis-pool", *flags, "--", *FAILS)
    project.commit()
    shutil.rmtree(project.root / ".git" / "hooks", ignore_errors=True)  # Quicker to copy.
    return project


def command(project, name):
    (candidate,) = project.ok("inbox", "list")["candidates"]
    values = {"DIGEST": project.inspect()["digest"], "CANDIDATE": candidate["id"]}
    return [values.get(word, str(word)) for word in WRITERS[name]]


def saved(project):
    """Each file and candidate. Receipts are named by time, so they are only parsed."""
    inbox = project.ok("inbox", "list")
    assert inbox["warnings"] == []
    found = {candidate["id"]: candidate for candidate in inbox["candidates"]}
    for file in project.root.rglob("*"):
        path = file.relative_to(project.root)
        if not file.is_file() or path.parts[0] in (".git", ".compound") or path.suffix == ".lock":
            continue
        if "receipts" in path.parts and path.suffix == ".json":
            assert json.loads(file.read_bytes())["id"] == "redis-pool"
        else:
            found[path.as_posix()] = file.read_bytes()
    return found


def run_until(project, arguments, moment):
    """Run in a child that is killed at that disk call. One that lives returns their number."""
    reader, writer = os.pipe()
    if (child := os.fork()) == 0:
        calls = 0

        def count(frame, event, function):
            nonlocal calls
            if event in ("c_call", "c_return") and function.__name__ in DISK_CALLS:
                calls += not isinstance(getattr(function, "__self__", None), str | bytes)
                if calls == moment:
                    os.kill(os.getpid(), signal.SIGKILL)

        try:
            sys.setprofile(count)
            status = project.run(*arguments).status
            sys.setprofile(None)
            os.write(writer, f"{calls if status == 0 else 0}".encode())
        finally:
            os._exit(0)
    os.close(writer)
    _, status = os.waitpid(child, 0)
    with open(reader, "rb") as report:
        return None if os.WIFSIGNALED(status) else int(report.read())


@posix_only
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("name", WRITERS)
def test_a_kill_at_any_moment(busy, tmp_path, name):
    def fresh_copy():
        shutil.rmtree(tmp_path / "copy", ignore_errors=True)
        return Project(shutil.copytree(busy.root, tmp_path / "copy"))

    arguments, old = command(busy, name), saved(busy)
    fresh_copy().ok(*arguments)  # Loads its modules, so that imports are not counted.
    calls = run_until(copy := fresh_copy(), arguments, moment=-1)
    new = saved(copy)
    assert calls and (new != old or name in ("verify", "recall"))
    # Most commands read first and write last, so half of the kills aim at the end.
    chance, killed = random.Random(name), 0
    for turn in range(KILLS):
        moment = chance.randint(max(calls - 40, 1) if turn % 2 else 1, calls)
        killed += run_until(copy := fresh_copy(), arguments, moment) is None
        left = {path: data for path, data in saved(copy).items() if not path.endswith(".tmp")}
        for path in old.keys() | left.keys():
            assert left.get(path) in (old.get(path), new.get(path)), (moment, path)
        again = copy.run(*arguments)
        assert again.status == 0 or json.loads(again.err)["error"] in DONE_ALREADY, (moment, again)
        final = saved(copy)
        assert {path: final.get(path) for path in new} == new, moment
        assert [path for path in final.keys() - new.keys() if path.startswith("docs/")] == []
        assert copy.found("slow start")[0] == "theirs"
    assert killed >= 0.9 * KILLS


def at_once(project, jobs):
    """Each (arguments, draft) in its own process."""

    def run(job):
        feed = json.dumps(job[1]).encode()
        done = subprocess.run(
            [*COMPOUND, *job[0]], input=feed, cwd=project.root, stdout=-1, stderr=-1
        )
        return json.loads(done.stdout or done.stderr)

    with ThreadPoolExecutor(len(jobs)) as pool:
        return list(pool.map(run, jobs))


def test_twenty_racing_replaces_have_one_winner(project):
    replace = ["capture", "--input", "-", "--replace", project.capture()["digest"]]
    results = at_once(project, [(replace, lesson(resolution=f"Way {n}.")) for n in range(20)])
    (winner,) = [result for result in results if "error" not in result]
    assert [result["error"] for result in results if "error" in result] == ["CONFLICT"] * 19
    assert project.inspect()["digest"] == winner["digest"]


def test_twenty_readers_and_writers_at_once(project):
    project.capture()
    shutil.rmtree(project.root / ".compound")
    capture = ["capture", "--input", "-", "--allow-duplicate"]
    writers = [(capture, lesson(id=f"other-{n}", title=f"Quokka {n}")) for n in range(10)]
    results = at_once(project, writers + [(["recall", "--query", "redis exhausted"], None)] * 10)
    assert [result for result in results if "error" in result] == []
    assert {result["results"][0]["id"] for result in results[10:]} == {"redis-pool"}
    assert len(project.found("quokka", "--limit", "20")) == 10


def in_sandbox(project, mount, script):
    """Run a shell script in the workspace, with that mount in place."""
    if not shutil.which("bwrap"):
        (pytest.fail if os.environ.get("CI") and sys.platform == "linux" else pytest.skip)("bwrap")
    sandbox = ["bwrap", "--dev-bind", "/", "/", *map(str, mount), "--chdir", project.root]
    return subprocess.run([*sandbox, "sh", "-c", script], capture_output=True, text=True)


@pytest.mark.parametrize("name", WRITERS)
def test_a_read_only_workspace(busy, name):
    old = saved(busy)
    script = shlex.join(COMPOUND + command(busy, name))
    done = in_sandbox(busy, ["--ro-bind", busy.root, busy.root], script)
    if name == "recall":
        assert json.loads(done.stdout)["results"][0]["id"] == "redis-pool"
    else:
        assert (done.returncode, json.loads(done.stderr)["error"]) == (1, "EROFS")
    assert saved(busy) == old


@pytest.mark.parametrize("name", WRITERS)
def test_a_full_disk(busy, tmp_path, name):
    small, full = tmp_path / "small", tmp_path / "full"
    small.mkdir()
    run = shlex.join(COMPOUND + command(busy, name))
    script = f"""
        cp -a . {small} && cd {small} && cat /dev/zero > .git/filler 2> /dev/null
        {run} > {tmp_path}/answer 2>&1
        rm .git/filler && cp -a . {full} && {run}
    """
    done = in_sandbox(busy, ["--size", 4 << 20, "--tmpfs", small], script)
    answer = json.loads(Path(tmp_path / "answer").read_bytes())
    if name == "recall":
        assert answer["results"][0]["id"] == "redis-pool"
    else:
        assert answer["error"] == "ENOSPC" and str(small) in answer["message"]
    assert saved(Project(full)) == saved(busy)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("name", ["replace", "pin", "retire", "migrate", "capture"])
def test_a_file_saved_meanwhile_is_kept(busy, monkeypatch, name):
    arguments, write_all, expected = command(busy, name), Workspace.write_all, saved(busy)

    def save_first(workspace, changes):
        path = [path for path, change in changes.items() if change.old != change.new][-1]
        expected[path] = expected.get(path, b"") + b"Drain stderr too.\n"
        busy.write(path, expected[path])
        write_all(workspace, changes)

    monkeypatch.setattr(Workspace, "write_all", save_first)
    assert busy.error(*arguments)["error"] == "CONFLICT"
    assert saved(busy) == expected


SIGNAL_AT_A_RENAME = """
import os, signal, sys, threading
from compound import __main__, api
from compound.base import processes
replace = os.replace
def signalled(source, target):
    replace(source, target)
    os.kill(os.getpid(), signal.{name})
os.replace = signalled
{call}
"""
MIGRATIONS = {
    "command": "sys.argv[1:] = ['migrate']; __main__.main()",
    "api": "api.migrate()",
    "server": "processes.handle_with(processes.end); t = threading.Thread(target=api.migrate); "
    "t.start(); t.join()",
}


@posix_only
@pytest.mark.parametrize(
    ("caller", "name"),
    [("command", "SIGTERM"), ("command", "SIGHUP"), ("api", "SIGTERM"), ("server", "SIGTERM")],
)
def test_a_signal_leaves_a_batch_whole(busy, caller, name):
    script = SIGNAL_AT_A_RENAME.format(name=name, call=MIGRATIONS[caller])
    done = subprocess.run([sys.executable, "-c", script], cwd=busy.root, preexec_fn=heed_signals)
    assert done.returncode == -signal.Signals[name]
    assert busy.ok("migrate", "--dry-run")["migrated"] == []
    assert list(busy.root.glob("docs/**/*.tmp")) == []


def heed_signals():
    """The tests may be run in the background, or under nohup."""
    for number in (signal.SIGINT, signal.SIGHUP):
        signal.signal(number, signal.SIG_DFL)


@posix_only
@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP", "SIGINT"])
@pytest.mark.parametrize("child", ["check", "git"])
def test_a_signal_ends_the_child(project, tmp_path, child, name):
    project.capture()
    os.mkfifo(pipe := tmp_path / "pipe")
    (program := tmp_path / "bin" / child).parent.mkdir()
    program.write_text(f"#!/bin/sh\ncat > /dev/null\nexec sleep 30 > '{pipe}'\n")
    program.chmod(0o755)
    arguments = (
        ["verify", "redis-pool", "--", program] if child == "check" else ["check", "--base", "main"]
    )
    env = os.environ | {"PATH": f"{program.parent}:{os.environ['PATH']}"}
    options = {"cwd": project.root, "env": env, "preexec_fn": heed_signals}
    with subprocess.Popen([*COMPOUND, *arguments], **options) as process, pipe.open("rb") as held:
        process.send_signal(signal.Signals[name])
        # The pipe reads as closed once the child is gone.
        assert select.select([held], [], [], 20)[0]
    assert process.returncode in (130, -signal.Signals[name])
