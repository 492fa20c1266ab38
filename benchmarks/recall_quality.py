"""Score `compound recall` on labelled queries, through its command line.

    recall_quality.py DATA [--queries FILE] [--semantic] [--misses] [--json]

DATA holds `queries.jsonl` and `corpora/`. `recall_more_queries.jsonl` is a second set of
model-written, model-labelled queries on the same corpora.

first   a right record is ranked first              (share of answerable queries)
top5    a right record is among the five returned   (share of answerable queries)
sure    the first result is right and marked strong (share of answerable queries)
misled  the first result is wrong and marked strong (share of all queries of the kind)

For kind `none` no record is right, so `misled` is the false-alarm rate.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

COMPOUND = shutil.which("compound", path=Path(sys.executable).parent) or "compound"
SAME_WORDS = ("error", "symptom", "task", "zh")  # Kinds that word search alone can answer.

Query = dict[str, Any]
Hits = list[tuple[str, bool]]  # (workspace-relative path, marked strong), best first.


def read_queries(path: Path) -> list[Query]:
    with path.open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def copy_corpus(data: Path, name: str, parent: Path) -> Path:
    """A writable git workspace holding one corpus."""
    workspace = parent / name
    for source in (data / "corpora" / name).rglob("*.md"):
        target = workspace / source.relative_to(data / "corpora" / name)
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, target)
    subprocess.run(["git", "init", "-q", str(workspace)], check=True)
    return workspace.resolve()


def recall(flags: list[str], workspace: Path, query: str) -> Hits:
    command = [COMPOUND, "recall", "--workspace", str(workspace), "--limit", "5", *flags]
    done = subprocess.run([*command, f"--query={query}"], capture_output=True, encoding="utf-8")
    if done.returncode:
        raise SystemExit(f"recall failed on {query[:60]!r}: {done.stderr.strip()[-200:]}")
    result = json.loads(done.stdout)
    if "--semantic" in flags and result["retrievalMethod"] == "bm25f":
        raise SystemExit(result["warnings"][0])
    return [
        (Path(hit["path"]).relative_to(workspace).as_posix(), hit["match"] == "strong")
        for hit in result["results"]
    ]


def score(queries: list[Query], answers: list[Hits]) -> dict[str, dict[str, float]]:
    rows = defaultdict(list)
    for query, hits in zip(queries, answers, strict=True):
        right = [path in query["relevant"] for path, _ in hits[:5]]
        first, strong = bool(right) and right[0], bool(hits) and hits[0][1]
        row = (first, any(right), first and strong, strong and not first)
        rows[query["kind"]].append(row)
        if query["kind"] in SAME_WORDS:
            rows["same-words"].append(row)
        if query["relevant"]:
            rows["answerable"].append(row)
    names = ("first", "top5", "sure", "misled")
    return {
        kind: {"n": len(found)}
        | {name: sum(row[i] for row in found) / len(found) for i, name in enumerate(names)}
        for kind, found in sorted(rows.items())
    }


def table(scores: dict[str, dict[str, float]]) -> str:
    lines = [f"{'kind':<12}{'n':>5}{'first':>8}{'top5':>8}{'sure':>8}{'misled':>8}"]
    for kind, row in scores.items():
        count, *shares = row.values()
        lines.append(f"{kind:<12}{count:>5}" + "".join(f"{share:>8.2f}" for share in shares))
    return "\n".join(lines)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("--queries", type=Path)
    parser.add_argument("--semantic", action="store_true", help="with the model in your settings")
    parser.add_argument("--misses", action="store_true", help="list the queries that went wrong")
    parser.add_argument("--json", action="store_true")
    args = parser.parse_args()
    sys.stdout.reconfigure(encoding="utf-8")  # On Windows a pipe is in the code page.

    queries = read_queries(args.queries or args.data / "queries.jsonl")
    flags = ["--semantic" if args.semantic else "--no-semantic"]
    with tempfile.TemporaryDirectory() as scratch:
        names = {query["corpus"] for query in queries}
        workspaces = {name: copy_corpus(args.data, name, Path(scratch)) for name in names}

        def ask(query: Query) -> Hits:
            return recall(flags, workspaces[query["corpus"]], query["query"])

        with ThreadPoolExecutor(os.cpu_count()) as pool:
            answers = list(pool.map(ask, queries))

    if args.misses:
        for query, hits in zip(queries, answers, strict=True):
            (row, *_) = score([query], [hits]).values()
            if row["misled"] or (query["relevant"] and not row["first"]):
                print(json.dumps(query | {"got": hits[:2]}, ensure_ascii=False))
    scores = score(queries, answers)
    print(json.dumps(scores) if args.json else table(scores))


if __name__ == "__main__":
    main()
