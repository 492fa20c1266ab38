"""Write a folder of `tests/data/released/`. Run it with a release's Python and its `tests`:

PYTHONPATH=RELEASE/tests RELEASE/.venv/bin/python tests/released/write_workspace.py FOLDER
"""

import json
import os
import shutil
import sys
import tempfile
from pathlib import Path
from unittest import mock

import hook_support as events
from conversations import BROKEN, FIXED, Conversation
from support import Project

CHECK = ["python", "check.py"]
SETTINGS = f"""documents = ["NOTES.md"]
checks.redis-pool = {json.dumps(CHECK)}
promote = {{ staged_at = 1, active_at = 1 }}
hook = {{ max_cards = 1, pause = true }}
"""
POOL = "def fetch(pool):\n    connection = pool.take()\n    return connection.get()\n"
RELEASING = POOL.replace("    return", "    with connection:\n        return")
SYMPTOM = "PoolTimeout: no free connection after 30 s"
RETRY = "def deliver_invoice(message):\n    return transport.send(message)\n"
RETRYING = RETRY.replace("(message)\n", "(message, attempts=5, backoff=exponential_backoff)\n")
HOSTS = ("dsh", "claude", "codex", "gemini", "opencode", "copilot", "cursor")


def write_records(project):
    project.write(".compound.toml", SETTINGS)
    project.write("NOTES.md", "# Notes\n\n## Staging\n\nThe staging queue drains at noon.\n")
    project.write("check.py", "raise SystemExit('with' not in open('pool.py').read())\n")
    project.write("pool.py", POOL)
    project.write("calc.py", FIXED)
    project.write("mail.py", RETRY)
    project.commit()
    project.write("pool.py", RELEASING)
    project.capture(files=["pool.py"], symptoms=[SYMPTOM])
    rule = {"id": "use-pnpm", "kind": "preference", "title": "使用 pnpm", "text": "不要用 npm。"}
    rule |= {"core": True, "commands": ["npm install"], "pause": True, "paths": ["web/**"]}
    project.ok("capture", "--input", "-", stdin=json.dumps(rule))
    project.capture("--allow-duplicate", id="old-pool", title="Raise the pool's size")
    project.ok("retire", "old-pool", "--by", "redis-pool", "--reason", "It only hid the leak.")
    project.write("docs/solutions/math/sums.md", "# Sums are wrong\n\nThe fix is in `calc.py`.\n")
    project.ok("pin", "math/sums")
    project.commit()
    # A record that comes with its fix gets a trace.
    project.write("mail.py", RETRYING)
    fix = "In `mail.py`, `deliver_invoice` now passes `exponential_backoff`."
    project.write("docs/solutions/mail.md", f"# Invoices are lost\n\n## Solution\n\n{fix}\n")
    project.commit()
    project.ok("pin", "mail")
    project.capture("--personal", id="my-proxy", title="My proxy drops websockets")
    project.commit()


def earn_a_skill(project):
    project.write("pool.py", POOL)
    project.ok("verify", "redis-pool", "--begin", "--", *CHECK)
    project.write("pool.py", RELEASING)
    project.ok("verify", "redis-pool", "--", *CHECK)
    project.ok("promote", "--apply")


def be_helped(project):
    chat = events.Conversation(project)
    assert chat.cards(events.failure(SYMPTOM, "make load")) == ["redis-pool"]
    chat.send(events.claude("make load", "done"))


def fill_inbox(project, folder):
    logs = [Conversation("/project", f"day-{day}") for day in range(3)]
    for log in logs:
        log.run("ruff check .").run("mypy").run("pytest tests/unit")
    for log in logs[1:]:
        log.fail("pytest -q", "ModuleNotFoundError: No module named 'billing_core'")
        log.run("uv run pytest -q")
    logs[0].recover(old=BROKEN, new=FIXED).prompt("No, always use tabs, not spaces.")
    logs[1].recover("ValueError: the ledger has no opening balance")
    for log in logs:
        project.write(folder / f"logs/{log.name}.jsonl.zstd", log.save().read_bytes())
    shutil.rmtree(Path.home() / ".dsh")
    for candidate in project.ok("extract", folder / "logs")["candidates"]:
        if "ledger" in candidate["title"]:
            project.ok("inbox", "reject", candidate["id"])
    other = Project(project.root.with_name("other")).init()
    other.capture(id="imported", title="A lesson from another project")
    other.ok("export", "--output", "export.json")
    other.write("lines.jsonl", '{"id": "slow-start", "problem": "Slow", "solution": "Warm it"}\n')
    for name in ("export.json", "lines.jsonl"):
        project.ok("import", other.root / name, "--apply")


def main(scratch, folder):
    home = scratch / "home"
    os.environ.update(HOME=str(home), COMPOUND_HOME=str(home / "compound"))
    os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    Project(home).write(".gitconfig", "[user]\nname = Test\nemail = test@example.invalid\n")
    project = Project(scratch / "project").init()
    events.configure(drafts=True, max_bytes=2000)
    write_records(project)
    earn_a_skill(project)
    be_helped(project)
    fill_inbox(project, folder)
    project.ok("projects", "add")
    with mock.patch("compound.hosts.program.installed", lambda: Path("/opt/bin/compound")):
        for host in HOSTS:
            project.ok("setup", host, "--learn")
            project.ok("setup", host, "--user")
    project.ok("export", "--output", folder / "export.json")
    unsaved = shutil.ignore_patterns(".git", ".compound", ".gitconfig", "*lock")
    places = {"workspace": project.root, "git": project.root / ".git/compound", "home": home}
    for name, place in places.items():
        shutil.copytree(place, folder / name, ignore=unsaved)
    for file in filter(Path.is_file, folder.rglob("*")):
        file.write_bytes(file.read_bytes().replace(bytes(project.root), b"/PROJECT"))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), Path(sys.argv[1]).absolute())
