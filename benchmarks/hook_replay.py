"""Replay labelled queries through `compound hook`, each after a conversation's start.

    hook_replay.py DATA [--host claude|codex|dsh] [--misses]

DATA holds `queries.jsonl` and `corpora/`. A query of kind `error`, or a `none` of several lines,
arrives as a failed command in the shape that the host sends. Any other arrives as a prompt.

right   a card of a right record was given
wrong   cards were given, and none of them is right; for kind `none`, any card
extra   a right card came with one that is not
silent  no card was given
named   a right record's title was shown, in the catalogue, as a lead or on a card
later   the mean number of bytes added after the start
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

COMPOUND = shutil.which("compound", path=Path(sys.executable).parent) or "compound"
# Neither a busy machine nor the queries replayed before may silence a card.
SETTINGS = "[hook]\ndeadline_ms = 60000\ncooldown_after = 1000000\n"
COLUMNS = ("right", "wrong", "extra", "silent", "named")
START = {"hook_event_name": "SessionStart", "source": "startup"}
CARD_ID = r"(?m)^  id: (.+?) \| "

Json = dict[str, Any]


def use_settings(scratch: Path) -> None:
    os.environ["COMPOUND_HOME"] = str(scratch)
    (scratch / "config.toml").write_text(SETTINGS, "utf-8")


def copy_corpus(data: Path, name: str, scratch: Path) -> Path:
    source = data / "corpora" / name
    for file in source.rglob("*.md"):
        target = scratch / name / file.relative_to(source)
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, target)
    return scratch / name


def read_queries(data: Path) -> list[Json]:
    with (data / "queries.jsonl").open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def event_of(query: Json, host: str = "claude") -> Json:
    text = query["query"]
    if query["kind"] != "error" and not (query["kind"] == "none" and "\n" in text):
        return {"hook_event_name": "UserPromptSubmit", "prompt": text}
    call = {
        "hook_event_name": "PostToolUse",
        "tool_name": "Bash",
        "tool_input": {"command": "make"},
    }
    return (
        call
        | {
            "claude": {"hook_event_name": "PostToolUseFailure", "error": f"Exit code 1\n{text}"},
            "codex": {"tool_response": text},
            "dsh": {"tool_name": "bash", "tool_response": f"{text}\n[exit code: 1]"},
        }[host]
    )


def said(workspace: Path, conversation: str, event: Json) -> str:
    given = json.dumps(event | {"session_id": conversation, "cwd": str(workspace)}).encode()
    reply = subprocess.run([COMPOUND, "hook"], input=given, stdout=subprocess.PIPE, check=True)
    return (
        json.loads(reply.stdout)["hookSpecificOutput"]["additionalContext"] if reply.stdout else ""
    )


def titles(workspace: Path) -> dict[str, list[str]]:
    """The opening of each lesson's title, by its file."""
    listed = subprocess.run([COMPOUND, "list"], cwd=workspace, stdout=subprocess.PIPE, check=True)
    found = defaultdict(list)
    for record in json.loads(listed.stdout)["records"]:
        path = Path(record["path"]).relative_to(workspace).as_posix()
        found[path].append(" ".join(record["title"].split())[:60])
    return found


def outcomes(given: list[str], relevant: list[str]) -> list[str]:
    right = [path in relevant for path in given]
    if not any(right):
        return ["wrong" if given else "silent"]
    return ["right"] if all(right) else ["right", "extra"]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("--host", choices=("claude", "codex", "dsh"), default="claude")
    parser.add_argument("--kind", help="only queries of this kind")
    parser.add_argument("--misses", action="store_true", help="list the wrong cards")
    parser.add_argument("--starts", type=Path, help="a folder in which to save each start's text")
    args = parser.parse_args()
    sys.stdout.reconfigure(encoding="utf-8")  # On Windows a pipe is in the code page.

    queries = [query for query in read_queries(args.data) if args.kind in (None, query["kind"])]
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    starts = {}
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder).resolve()
        use_settings(scratch)
        names = {query["corpus"] for query in queries}
        known = {name: titles(copy_corpus(args.data, name, scratch)) for name in names}
        for number, query in enumerate(queries):
            name, events = query["corpus"], (START, event_of(query, args.host))
            start, later = (said(scratch / name, f"c{number}", event) for event in events)
            starts[name] = start
            given = [f"docs/solutions/{one}.md" for one in re.findall(CARD_ID, later)]
            found = outcomes(given, query["relevant"])
            right = (title for path in query["relevant"] for title in known[name][path])
            found += ["named"] * any(title in start + later for title in right)
            for row in (query["kind"], *["answerable"] * bool(query["relevant"])):
                counts[row].update(["n", *found])
                counts[row]["later"] += len(later.encode())
            if args.misses and "wrong" in found:
                print(json.dumps(query | {"given": given}, ensure_ascii=False))

    print(f"{'kind':<12}{'n':>5}" + "".join(f"{name:>8}" for name in (*COLUMNS, "later")))
    for kind, row in sorted(counts.items()):
        shares = "".join(f"{row[name] / row['n']:>8.1%}" for name in COLUMNS)
        print(f"{kind:<12}{row['n']:>5}{shares}{row['later'] // row['n']:>8}")
    for name, start in sorted(starts.items()):
        print(f"The start of {name}: {len(start.encode())} bytes")
        if args.starts:
            (args.starts / f"{name}.txt").write_text(start, "utf-8")


if __name__ == "__main__":
    main()
