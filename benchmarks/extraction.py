"""What `compound extract` finds in real conversations, and what it costs.

    extraction.py LABELS FOLDER...

Each FOLDER holds one repository's logs, and is named OWNER+NAME. LABELS is JSONL with a `repo`
(OWNER/NAME) and a `pattern`, a regular expression for an error that came up in two conversations.

found       labelled errors that are a symptom of some candidate
first ten   the same, among the first ten solutions and workflows
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

Json = dict[str, Any]
RUNS = 3
PARSE = """
import contextlib, json, pathlib, sys
for log in pathlib.Path(sys.argv[1]).glob("*.jsonl"):
    for line in log.open("rb"):
        with contextlib.suppress(ValueError):
            json.loads(line)
"""


def cost(*arguments: str) -> tuple[float, int]:
    """The processor seconds and peak MiB of one Python process."""
    process = subprocess.Popen([sys.executable, *arguments], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, arguments
    peak = usage.ru_maxrss >> (20 if sys.platform == "darwin" else 10)
    return usage.ru_utime + usage.ru_stime, peak


def inbox(workspace: str, *arguments: str) -> Any:
    command = [sys.executable, "-m", "compound", "inbox", *arguments, "--workspace", workspace]
    return json.loads(subprocess.check_output(command))


def measure(logs: Path, patterns: list[str], scratch: str) -> Json:
    parsing, first, second = [], [], []
    for _ in range(RUNS):
        workspace = tempfile.mkdtemp(dir=scratch)
        subprocess.run(["git", "init", "-q", workspace], check=True)
        extract = ("-m", "compound", "extract", "--workspace", workspace, str(logs))
        parsing.append(cost("-c", PARSE, str(logs))[0])
        first.append(cost(*extract))
        second.append(cost(*extract)[0])
    listed = [one for one in inbox(workspace, "list")["candidates"] if one["kind"] != "preference"]
    shown = ["\n".join(inbox(workspace, "show", one["id"]).get("symptoms", [])) for one in listed]
    hits = [[bool(re.search(one, text, re.MULTILINE)) for text in shown] for one in patterns]
    return {
        "logs": len(list(logs.glob("*.jsonl"))),
        "labelled": len(patterns),
        "found": sum(map(any, hits)),
        "first ten": sum(any(one[:10]) for one in hits),
        "candidates": len(listed),
        "peak MiB": max(peak for _, peak in first),
        "times parsing": round(min(first)[0] / min(parsing), 1),
        "second run": round(min(second) / min(parsing), 1),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("labels", type=Path)
    parser.add_argument("folders", type=Path, nargs="+")
    given = parser.parse_args()
    labels = [json.loads(line) for line in given.labels.read_text("utf-8").splitlines()]
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["COMPOUND_HOME"] = scratch
        for folder in given.folders:
            name = folder.name.replace("+", "/")
            patterns = [label["pattern"] for label in labels if label["repo"] == name]
            print(name, json.dumps(measure(folder, patterns, scratch)), flush=True)


if __name__ == "__main__":
    main()
