"""Draw docs/report.png: the page of `compound report`, for a project that is made up here.

It needs the `test` extra and Chromium. With a folder as its argument, it leaves the project there.
"""

import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
from datetime import date, timedelta
from pathlib import Path

from playwright.sync_api import sync_playwright

from compound import api
from compound.project import use
from compound.project.workspace import Workspace

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
BROKEN = "def finish(worker):\n    worker.flush()\n    worker.wait(timeout=30)\n"
FIXED = BROKEN.replace("    worker.wait", "    worker.stdin.close()\n    worker.wait")
UNDONE = BROKEN.replace("    worker.wait", "    worker.stdin.write(STOP)\n    worker.wait")
# An id, a title, the fix, and how often it is given.
LESSONS = [
    ("use-pnpm", "Install with pnpm, never npm", "Run `pnpm install`.", 9),
    ("worker-never-exits", "Worker never exits after its last job", "Close stdin, then wait.", 5),
    ("redis-pool", "Redis pool runs dry under load", "Release in a `finally` block.", 6),
    ("gbk-export", "导出的 CSV 在 Excel 里显示乱码", "写入时使用 `utf-8-sig` 编码。", 3),
    ("webhook-retries", "Retried webhooks charge twice", "Key on the event's id.", 3),
    ("migration-lock", "Adding an index locks the orders table", "Build it concurrently.", 2),
    ("utc-midnight", "Invoice tests fail around midnight", "Freeze the clock in UTC.", 2),
    ("arm-images", "Images built on a Mac crash in staging", "Pass `--platform`.", 1),
    ("cart-cookie", "Safari drops the cart cookie", "Set `SameSite=Lax`.", 0),
    ("rounding", "Totals are a cent short", "Round once, after the tax.", 0),
    ("search-cache", "Search shows products that were deleted", "Purge by tag.", 0),
    ("smtp-limit", "Receipts stop after a big sale", "Send through the queue.", 0),
]
ERROR = "Error: listen EADDRINUSE: address already in use :::5173"


def git(root: Path, *arguments: str) -> None:
    author = ["-c", "user.name=Demo", "-c", "user.email=demo@example.invalid"]
    subprocess.run(["git", *author, *arguments], cwd=root, check=True, capture_output=True)


def commit(root: Path, message: str) -> None:
    git(root, "add", "-A")
    git(root, "commit", "-m", message)


def make_lessons(root: Path) -> None:
    (root / "src").mkdir(parents=True)
    git(root, "init")
    for name in ("worker", *(row[0] for row in LESSONS)):
        (root / f"src/{name}.py").write_text(BROKEN.replace("finish", name.replace("-", "_")))
    (worker := root / "src/worker.py").write_text(BROKEN)
    commit(root, "Start")
    worker.write_text(FIXED)
    for at, (name, title, fix, given) in enumerate(LESSONS):
        cited = "src/worker.py" if name == "worker-never-exits" else f"src/{name}.py"
        draft = {
            "id": name,
            "title": title,
            "tags": [name.partition("-")[0]],
            "aliases": [name.replace("-", " ")] if given else [],
            "problem": f"{title}.",
            "rootCause": f"See `{cited}`.",
            "resolution": fix,
            "whenToUse": "When it happens again.",
            "verification": {"command": "pytest -q", "result": "48 passed"},
            "files": [cited] if at % 7 else [],
        }
        api.capture(draft, allow_duplicate=True, workspace=root)
    commit(root, "Close the worker's stdin")
    worker.write_text(UNDONE)
    (root / "src/rounding.py").write_text(BROKEN + "    return None\n")
    commit(root, "Stop workers with a message")


def make_use(root: Path) -> None:
    """Three months of the hook's log."""
    chance, entries = random.Random(7), []
    names = [name for name, _, _, given in LESSONS for _ in range(given)]
    for ago in range(84):
        for _ in range(chance.randint(0, 4 - ago // 24)):
            card = {"id": chance.choice(names), "project": root.name, "reason": "injected"}
            entries.append({"ago": ago, "reason": "injected", "records": [card]})
            if chance.random() < 0.4:
                use.count_outcome(Workspace(root), card["id"], str(len(entries)), "helped")
    entries += [{"ago": ago, "text": ERROR, "conversation": str(ago)} for ago in range(4)]
    blank = {"event": "", "conversation": "", "trigger": "failure", "text": "", "ms": 0}
    blank |= {"reason": "no-match", "records": [], "warnings": []}
    with (Path(Workspace(root).state_folder()) / "hook-1.ndjson").open("w") as log:
        for entry in entries:
            at = f"{date.today() - timedelta(entry.pop('ago'))}T12:00:00Z"
            print(json.dumps({"at": at} | blank | entry), file=log)


def main(folder: Path) -> None:
    os.environ["COMPOUND_HOME"] = str(folder / "home")
    make_lessons(root := folder / "storefront")
    make_use(root)
    api.report(output=folder / "lessons.html", workspace=root)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        page = browser.new_page(viewport={"width": 1180, "height": 1018})
        page.goto((folder / "lessons.html").as_uri())
        page.screenshot(path=Path(__file__).with_name("report.png"))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(sys.argv[1] if sys.argv[1:] else temporary).resolve())
