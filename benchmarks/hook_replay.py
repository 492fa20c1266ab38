"""Replay labelled queries through `compound hook`, each in a conversation of its own.

    hook_replay.py DATA [--host claude|codex|dsh] [--misses]

DATA holds `queries.jsonl` and `corpora/`. A query of kind `error`, or a `none` of several lines,
arrives as a failed command in the shape that the host sends. Any other arrives as a prompt.

right   a card of a right record was given
wrong   cards were given, and none of them is right; for kind `none`, any card
extra   a right card came with one that is not
silent  no card was given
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
COLUMNS = ("right", "wrong", "extra", "silent")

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


def cards(workspace: Path, event: Json) -> list[str]:
    """The paths of the records that the hook gives."""
    payload = event | {"session_id": os.urandom(8).hex(), "cwd": str(workspace)}
    given = json.dumps(payload).encode()
    reply = subprocess.run([COMPOUND, "hook"], input=given, stdout=subprocess.PIPE, check=True)
    text = reply.stdout and json.loads(reply.stdout)["hookSpecificOutput"]["additionalContext"]
    return [f"docs/solutions/{name}.md" for name in re.findall(r"(?m)^  id: (.+?) \| ", text or "")]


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
    args = parser.parse_args()
    sys.stdout.reconfigure(encoding="utf-8")  # On Windows a pipe is in the code page.

    queries = [query for query in read_queries(args.data) if args.kind in (None, query["kind"])]
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        use_settings(scratch)
        for name in {query["corpus"] for query in queries}:
            copy_corpus(args.data, name, scratch)
        for query in queries:
            given = cards(scratch / query["corpus"], event_of(query, args.host))
            found = outcomes(given, query["relevant"])
            for row in (query["kind"], *["answerable"] * bool(query["relevant"])):
                counts[row].update(["n", *found])
            if args.misses and "wrong" in found:
                print(json.dumps(query | {"given": given}, ensure_ascii=False))

    print(f"{'kind':<12}{'n':>5}" + "".join(f"{name:>8}" for name in COLUMNS))
    for kind, row in sorted(counts.items()):
        shares = "".join(f"{row[name] / row['n']:>8.1%}" for name in COLUMNS)
        print(f"{kind:<12}{row['n']:>5}{shares}")


if __name__ == "__main__":
    main()
