"""Write `tests/data/released/` with the installed build. Run it only from a release's checkout.

PYTHONPATH=tests python tests/released/write_workspace.py
"""

import json
import os
import shutil
import sys
import tempfile
from pathlib import Path

from conversations import BROKEN, FIXED, Conversation
from release_facts import RELEASED, anchor_facts, candidate_ids, json_keys, surface
from support import Project

CHECK = ["python", "check.py"]
SETTINGS = f"""documents = ["NOTES.md"]
checks.redis-pool = {json.dumps(CHECK)}
promote = {{ staged_at = 1, active_at = 1 }}
hook = {{ max_cards = 1 }}
"""
POOL = "def fetch(pool):\n    connection = pool.take()\n    return connection.get()\n"
RELEASING = POOL.replace("    return", "    with connection:\n        return")


def write_records(project):
    project.write(".compound.toml", SETTINGS)
    project.write("NOTES.md", "# Notes\n\n## Staging\n\nThe staging queue drains at noon.\n")
    project.write("check.py", "raise SystemExit('with' not in open('pool.py').read())\n")
    project.write("pool.py", POOL)
    project.write("calc.py", FIXED)
    project.commit()
    project.write("pool.py", RELEASING)
    project.capture(files=["pool.py"], symptoms=["PoolTimeout: no free connection after 30 s"])
    rule = {"id": "use-pnpm", "kind": "preference", "title": "使用 pnpm", "text": "不要用 npm。"}
    project.ok("capture", "--input", "-", stdin=json.dumps(rule | {"core": True}))
    project.capture("--allow-duplicate", id="old-pool", title="Raise the pool's size")
    project.ok("retire", "old-pool", "--by", "redis-pool")
    project.write("docs/solutions/math/sums.md", "# Sums are wrong\n\nThe fix is in `calc.py`.\n")
    project.ok("pin", "math/sums")
    project.commit()


def earn_a_skill(project):
    project.write("pool.py", POOL)
    project.ok("verify", "redis-pool", "--begin", "--", *CHECK)
    project.write("pool.py", RELEASING)
    project.ok("verify", "redis-pool", "--", *CHECK)
    project.ok("promote", "--apply")


def fill_inbox(project):
    logs = [Conversation("/project", f"day-{day}") for day in range(3)]
    for log in logs:
        log.run("ruff check .").run("mypy").run("pytest tests/unit")
    logs[0].recover(old=BROKEN, new=FIXED).prompt("No, always use tabs, not spaces.")
    logs[1].recover("ValueError: the ledger has no opening balance")
    for log in logs:
        project.write(RELEASED / f"logs/{log.name}.jsonl.zstd", log.save().read_bytes())
    for candidate in project.ok("extract", RELEASED / "logs")["candidates"]:
        if "ledger" in candidate["title"]:
            project.ok("inbox", "reject", candidate["id"])
    other = Project(project.root.with_name("other")).init()
    other.capture(id="imported", title="A lesson from another project")
    other.ok("export", "--output", "export.json")
    other.write("lines.jsonl", '{"id": "slow-start", "problem": "Slow", "solution": "Warm it"}\n')
    for name in ("export.json", "lines.jsonl"):
        project.ok("import", other.root / name, "--apply")


def main(scratch):
    os.environ.update(HOME=str(scratch), COMPOUND_HOME=str(scratch / "compound"))
    os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    (scratch / ".gitconfig").write_text("[user]\nname = Test\nemail = test@example.invalid\n")
    project = Project(scratch / "project").init()
    write_records(project)
    earn_a_skill(project)
    fill_inbox(project)
    for host in ("claude", "codex"):
        project.ok("setup", host)
    project.ok("export", "--output", RELEASED / "export.json")
    unsaved = shutil.ignore_patterns(".git", ".compound")
    shutil.copytree(project.root, RELEASED / "workspace", ignore=unsaved)
    inbox = project.root / ".git/compound/inbox/root"
    shutil.copytree(inbox, RELEASED / "inbox", ignore=shutil.ignore_patterns("lock"))
    facts = {
        "anchors": anchor_facts(),
        "candidates": candidate_ids(Project(scratch / "ids").init()),
        "surface": sorted(surface()),
        "keys": sorted(json_keys(project)),
    }
    for name, value in facts.items():
        text = json.dumps(value, indent=0, ensure_ascii=False)
        (RELEASED / f"{name}.json").write_text(f"{text}\n", "utf-8")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
