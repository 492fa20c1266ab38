"""Capture a lesson, recall it, change the code, and see the report, in a throwaway repository."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

BROKEN = "def stop(worker):\n    worker.wait(timeout=30)\n"
FIXED = "def stop(worker):\n    worker.stdin.close()\n    worker.wait(timeout=30)\n"


def main(root: Path) -> None:
    def git(*arguments: str) -> None:
        identity = ["-c", "user.name=Demo", "-c", "user.email=demo@example.invalid"]
        unsigned = ["-c", "commit.gpgsign=false"]
        subprocess.run(["git", *identity, *unsigned, *arguments], cwd=root, check=True)

    def step(story: str, code: str, *arguments: str) -> None:
        (root / "src/worker.py").write_text(code)
        typed = " ".join(f'"{word}"' if " " in word else word for word in arguments)
        print(f"\n# {story}\n$ compound {typed}", flush=True)
        command = [sys.executable, "-m", "compound", *arguments, "--format", "text"]
        subprocess.run(command, cwd=root, check=True)

    (root / "src").mkdir()
    (root / "src/worker.py").write_text(BROKEN)
    shutil.copy(Path(__file__).with_name("lesson.yaml"), root)
    git("init", "-q")
    git("add", ".")
    git("commit", "-q", "-m", "Add the worker")

    error = "subprocess.TimeoutExpired: worker still running after 30 s"
    step("A bug is fixed, and its lesson is kept.", FIXED, "capture", "--input", "lesson.yaml")
    step("Later, the same error turns up.", FIXED, "recall", "--query", error)
    step("An unrelated question gets nothing.", FIXED, "recall", "--query", "resize the logo")
    edited = FIXED + "\n\ndef start(): ...\n"
    step("The file changes, but the fix is still there.", edited, "recall", "--query", "进程不退出")
    step("Someone undoes the fix.", BROKEN, "inspect", "worker-never-exits")
    step("CI reports that the fix was undone.", BROKEN, "check")


if __name__ == "__main__":
    sys.stdout.reconfigure(encoding="utf-8")  # On Windows a pipe is in the code page.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        main(Path(folder))
