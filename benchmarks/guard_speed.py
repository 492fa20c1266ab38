"""Time guards, in CPU seconds and as multiples of a bare start of the same Python. POSIX only.

    guard_speed.py [--runs 21] [--guards 200] [--files 500]

The code is this project's own source, copied until there are enough files. Every guard covers
every file. A figure for the hook is the median over pairs of one hook and one bare start.
"""

import argparse
import compileall
import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import chdir
from itertools import cycle
from pathlib import Path

import compound

PACKAGE = Path(compound.__path__[0])
COMPOUND = str(Path(sys.executable).with_name("compound"))
CODE = (PACKAGE / "records" / "record.py").read_text("utf-8")
FIX = "".join(f"option_{n} = load('setting_{n}')\n" for n in range(40))


def cpu(*command: str, given: str = "") -> tuple[float, str]:
    start = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    out = subprocess.run(command, input=given, capture_output=True, text=True).stdout
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - start, out


def commit() -> None:
    identity = ["-c", "user.name=a", "-c", "user.email=a@example.invalid"]
    subprocess.run(["git", "add", "-A"], check=True)
    subprocess.run(["git", *identity, "commit", "-qm", "Work"], check=True)


def write(path: str, text: str) -> None:
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text, "utf-8")


def write_guards(count: int, has_words: bool) -> None:
    """A rule without words of its own must be run on every file."""
    for n in range(count):
        rule = {"pattern": f"unsafe_{n}($$$)"}
        if not has_words:
            rule = {"kind": "call", "has": {"field": "function", "regex": f"^un(safe)_{n}$"}}
        guard = {"paths": ["src/**/*.py"], "language": "python", "rule": rule}
        guard |= {"bad": f"unsafe_{n}(a)", "good": "safe(a)"}
        front = f"schema: 2\nkind: fact\ntitle: Rule {n}\nguards: {json.dumps([guard])}"
        write(f"docs/solutions/rule-{n}.md", f"---\n{front}\n---\n\nCall safe_{n} instead.\n")


def time_edits(runs: int) -> None:
    for path, lines in (("lib/short.py", "1-2"), ("lib/long.py", "1-40")):
        write(path, FIX + CODE)
        draft = {"id": path[4:-3], "kind": "fact", "title": path, "text": f"Keep {lines}."}
        given = json.dumps(draft | {"files": [f"{path}:{lines}"]})
        assert cpu(COMPOUND, "capture", "--allow-duplicate", "--input", "-", given=given)[1]
    write("src/a.py", CODE)
    commit()
    time.sleep(0.1)  # A record written this instant would be read again.
    edits = {
        "nothing covers it": ("other/a.py", CODE),
        "guards, none near a match": ("src/a.py", f"{CODE}x = 1\n"),
        "guards, parsed, no match": ("src/a.py", f"{CODE}# unsafe_7\n"),
        "guards, a new match": ("src/a.py", f"{CODE}unsafe_7(a)\n"),
        "a short fix, intact": ("lib/short.py", f"{FIX}{CODE}x = 1\n"),
        "a long fix, intact": ("lib/long.py", f"{FIX}{CODE}x = 1\n"),
        "a fix taken out": ("lib/long.py", CODE),
    }
    for name, (path, text) in edits.items():
        write(path, text)
        event = {"hook_event_name": "PostToolUse", "tool_name": "Edit", "cwd": os.getcwd()}
        event["tool_input"] = {"file_path": path}
        ratios = []
        for _ in range(runs):
            given = json.dumps(event | {"session_id": os.urandom(8).hex()})
            own, out = cpu(COMPOUND, "hook", given=given)
            ratios.append(own / cpu(sys.executable, "-c", "pass")[0])
        told = "told" if "goes against" in out else "silent"
        print(f"edit, {name}: {statistics.median(ratios):.1f} starts, {told}", flush=True)


def time_branch(guards: int, files: int) -> None:
    sources = cycle(file.read_text("utf-8") for file in sorted(PACKAGE.rglob("*.py")))
    texts = {f"src/part_{n // 50}/file_{n}.py": next(sources) for n in range(files)}
    kinds = {"no guards": (0, True), "rules with words": (guards, True)}
    for name, (count, has_words) in (kinds | {"rules without": (guards, False)}).items():
        for record in Path("docs/solutions").glob("rule-*.md"):
            record.unlink()
        write_guards(count, has_words)
        for path, text in texts.items():
            write(path, text)
        commit()
        for n, (path, text) in enumerate(texts.items()):
            write(path, text + ("unsafe_7(a)\n" if n % 50 == 0 else "x = 1\n"))
        commit()
        cpu(COMPOUND, "check", "--base", "HEAD")  # Fills what `check` remembers of the records.
        seconds, out = cpu(COMPOUND, "check", "--base", "HEAD~")
        found = sum(one["code"] == "REPEATED" for one in json.loads(out)["findings"])
        print(f"check --base, {name}: {seconds:.1f} s, {found} repeated", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--runs", type=int, default=21)
    parser.add_argument("--guards", type=int, default=200)
    parser.add_argument("--files", type=int, default=500, help="0 times only the hook")
    args = parser.parse_args()
    compileall.compile_dir(PACKAGE, quiet=1)  # As an installer does.
    with (
        tempfile.TemporaryDirectory() as folder,
        tempfile.TemporaryDirectory() as home,
        chdir(folder),
    ):
        os.environ["COMPOUND_HOME"] = home
        write(f"{home}/config.toml", "[hook]\ndeadline_ms = 60000\n")
        subprocess.run(["git", "init", "-q"], check=True)
        write_guards(args.guards, has_words=True)
        time_edits(args.runs)
        if args.files:
            time_branch(args.guards, args.files)


if __name__ == "__main__":
    main()
