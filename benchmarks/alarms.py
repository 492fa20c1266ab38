"""Score the `stale` items of `compound report` against labelled lessons of real repositories.

    python benchmarks/alarms.py LABELS OWNER/NAME=GIT_DIR... [--misses]

LABELS has one JSON object a line, with `repo`, `commit`, `path` and `label`. The label `outdated`
means that following the lesson misleads, or that something central to it is gone.

found   of the lessons labelled outdated, those that are listed
true    of the labelled lessons that are listed, those that are outdated
listed  of all the lessons, labelled or not, those that are listed
bytes   the median and the largest item of `report --brief`
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path


def stale_items(git_dir: str, commit: str) -> tuple[dict[str, int], int]:
    """The size of each listed lesson's item, by its path, and the number of lessons."""
    with tempfile.TemporaryDirectory() as scratch:
        work = Path(scratch, "work")
        subprocess.run(["git", "clone", "-qn", "--shared", git_dir, work], check=True)
        # A mirror may lack its largest files, which fails the checkout of those alone.
        subprocess.run(["git", "checkout", "-q", commit], cwd=work, capture_output=True)
        command = [sys.executable, "-m", "compound", "report", "--reason", "stale"]
        command += ["--limit", "10000"]
        env = os.environ | {"COMPOUND_HOME": f"{scratch}/user"}
        full, brief = (
            json.loads(subprocess.check_output(command + flags, cwd=work, env=env))
            for flags in ([], ["--brief"])
        )
    pairs = zip(full["todo"], brief["todo"], strict=True)
    return {item["path"]: len(json.dumps(short)) for item, short in pairs}, full["lessons"]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("labels", type=Path)
    parser.add_argument("repositories", nargs="+")
    parser.add_argument("--misses", action="store_true", help="list what went wrong")
    args = parser.parse_args()
    labels = list(map(json.loads, args.labels.read_text("utf-8").splitlines()))

    sizes: list[int] = []
    lessons = outdated = alarmed = right = 0
    for name, _, git_dir in (one.partition("=") for one in args.repositories):
        own = [label for label in labels if label["repo"] == name]
        if not own:
            parser.error(f"{args.labels} has no labels for {name}")
        items, count = stale_items(git_dir, own[0]["commit"])
        sizes += items.values()
        lessons += count
        for label in own:
            is_listed, is_outdated = label["path"] in items, label["label"] == "outdated"
            outdated += is_outdated
            alarmed += is_listed
            right += is_listed and is_outdated
            if args.misses and is_listed != is_outdated:
                print(label["label"], name, label["path"])
    print(f"found {right}/{outdated}  true {right}/{alarmed}  listed {len(sizes)}/{lessons}")
    if sizes:
        print(f"bytes {statistics.median(sizes):.0f}, {max(sizes)}")


if __name__ == "__main__":
    main()
