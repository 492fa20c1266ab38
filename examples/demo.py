"""A learned lesson, a pause, a guard and an undone fix, in an invented, throwaway repository."""

import contextlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

BROKEN = "def stop(worker):\n    worker.wait(timeout=30)\n"
FIXED = "def stop(worker):\n    worker.stdin.close()\n    worker.wait(timeout=30)\n"
# What the agent ran, what it printed, and whether it failed.
DETOUR = [
    ("pytest -q", "Exit code 1\nModuleNotFoundError: No module named 'shop'", True),
    ("uv run pytest -q", "12 passed in 0.31s", False),
]
REVIEW = """\
id: tests-need-uv
title: Run the tests through uv
rootCause: The package is installed only in uv's environment.
commands: [pytest]
pause: true
"""


def git(*arguments: str) -> None:
    identity = ["-c", "user.name=Demo", "-c", "user.email=demo@example.invalid"]
    subprocess.run(["git", *identity, "-c", "commit.gpgsign=false", *arguments], check=True)


def compound(*arguments: str, given: str = "") -> str:
    command = [sys.executable, "-m", "compound", *arguments]
    done = subprocess.run(command, input=given.encode(), stdout=subprocess.PIPE, check=True)
    return done.stdout.decode()


def step(story: str, *arguments: str, status: int = 0) -> None:
    typed = " ".join(f'"{word}"' if " " in word else word for word in arguments)
    print(f"\n# {story}\n$ compound {typed}", flush=True)
    done = subprocess.run([sys.executable, "-m", "compound", *arguments, "--format", "text"])
    if done.returncode != status:
        sys.exit(f"It should have exited with {status}.")


def write_conversation(name: str) -> None:
    """As Claude Code logs it."""
    messages = [("user", "Run the tests.")]
    for command, printed, failed in DETOUR:
        call = {"type": "tool_use", "id": name + command, "name": "Bash"}
        call["input"] = {"command": command}
        result = {"type": "tool_result", "tool_use_id": call["id"], "is_error": failed}
        messages += [("assistant", [call]), ("user", [result | {"content": printed}])]
    header = {"sessionId": name, "cwd": os.getcwd(), "version": "2.1.0"}
    with open(f"logs/{name}.jsonl", "w", encoding="utf-8") as log:
        for number, (speaker, content) in enumerate(messages):
            entry = {"type": speaker, "message": {"content": content}}
            chain = {"uuid": f"{name}{number}", "parentUuid": f"{name}{number - 1}"}
            print(json.dumps(header | entry | chain), file=log)


def a_lesson_is_learned() -> None:
    Path("logs").mkdir()
    for name in ("monday", "tuesday", "friday"):
        write_conversation(name)
    step("An agent met the same error in three conversations.", "extract", "logs")
    (candidate,) = json.loads(compound("inbox", "list"))["candidates"]
    Path("review.yaml").write_text(REVIEW)
    story = "A reviewer adds the cause, and asks for a pause."
    step(story, "inbox", "approve", candidate["id"], "--input", "review.yaml")


def the_mistake_is_paused() -> None:
    event = {"hook_event_name": "PreToolUse", "session_id": "monday-next", "cwd": os.getcwd()}
    event |= {"tool_name": "Bash", "tool_input": {"command": "pytest -q"}}
    reply = json.loads(compound("hook", given=json.dumps(event)))["hookSpecificOutput"]
    print("\n# Next week an agent is about to run `pytest -q`. The hook tells it:")
    print(reply["permissionDecisionReason"])
    step("An unrelated question gets nothing.", "recall", "--query", "resize the logo")


def a_mistake_is_stopped() -> None:
    Path("src").mkdir()
    Path("src/patch.py").write_text("patch = run('git', 'diff', '--no-ext-diff')\n")
    step(
        "A lesson is kept with a guard, which is proven first.", "capture", "--input", "guard.yaml"
    )
    git("add", "src", "docs")
    git("commit", "-q", "-m", "Keep the user's diff tool out of our patches")
    Path("src/stash.py").write_text("def save(path):\n    return run('git', 'diff', path)\n")
    event = {"hook_event_name": "PostToolUse", "session_id": "next-year", "cwd": os.getcwd()}
    event |= {"tool_name": "Write", "tool_input": {"file_path": "src/stash.py"}}
    reply = json.loads(compound("hook", given=json.dumps(event)))["hookSpecificOutput"]
    print("\n# Next year an agent writes the same mistake in another file. The hook tells it:")
    print(reply["additionalContext"])
    step("If it goes on, the pull request fails.", "check", "--base", "HEAD", status=1)
    Path("src/stash.py").unlink()


def a_fix_is_undone() -> None:
    worker = Path("src/worker.py")
    worker.write_text(BROKEN)
    git("add", "src")
    git("commit", "-q", "-m", "Add the worker")
    worker.write_text(FIXED)
    step("A bug is fixed, and its lesson is kept.", "capture", "--input", "lesson.yaml")
    worker.write_text(FIXED + "\n\ndef start(): ...\n")
    step("The file changes, but the fix is still there.", "recall", "--query", "进程不退出")
    worker.write_text(BROKEN)
    step("Someone undoes the fix, and CI says so.", "check")


if __name__ == "__main__":
    sys.stdout.reconfigure(encoding="utf-8")  # On Windows a pipe is in the code page.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        for name in ("lesson.yaml", "guard.yaml"):
            shutil.copy(Path(__file__).with_name(name), folder)
        # The user's own settings play no part, and a slow machine must not miss the deadline.
        os.environ["COMPOUND_HOME"] = folder
        Path(folder, "config.toml").write_text("[hook]\ndeadline_ms = 4500\n")
        with contextlib.chdir(folder):
            git("init", "-q")
            a_lesson_is_learned()
            the_mistake_is_paused()
            a_mistake_is_stopped()
            a_fix_is_undone()
