"""Time `compound hook` on 433 records, as a multiple of a bare start of the same Python.

    hook_speed.py DATA [--runs 31] [--cpu]

DATA holds `queries.jsonl` and `corpora/plate`. Each run of the hook is paired with a bare start,
and a figure is the median of the pairs' ratios. The index is warm, and a settings file exists.
"""

import argparse
import compileall
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from itertools import cycle, islice
from pathlib import Path

from hook_replay import COMPOUND, Json, copy_corpus, event_of, read_queries, use_settings

import compound
from compound.hook.report import report

CITED, NAMED = "src/editor.ts", "npm install"
PASSING_LOG = "".join(f"tests/test_{n}.py::test_error_handling PASSED\n" for n in range(200))


def tool_call(name: str, given: Json, response: object) -> Json:
    call = {"tool_name": name, "tool_input": given, "tool_response": response}
    return {"hook_event_name": "PostToolUse", **call}


def cases(queries: list[Json]) -> dict[str, list[Json]]:
    def of(*kinds: str) -> list[Json]:
        return [event_of(query) for query in queries if query["kind"] in kinds]

    tests, passed = {"command": "pytest -v"}, f"{PASSING_LOG}200 passed in 1.2s"
    before = {"hook_event_name": "PreToolUse"}
    return {
        "prompt": of("symptom", "task"),
        "no record answers": of("none"),
        "failed command": of("error"),
        "cited file": [tool_call("Read", {"file_path": CITED}, {})],
        "other file": [tool_call("Read", {"file_path": "src/other.ts"}, {})],
        "conversation start": [{"hook_event_name": "SessionStart", "source": "startup"}],
        "before a command": [tool_call("Bash", tests, None) | before],
        "before a named command": [tool_call("Bash", {"command": NAMED}, None) | before],
        "passing command": [tool_call("Bash", tests, {"stdout": passed, "stderr": ""})],
        "passing command, Codex": [tool_call("Bash", tests, passed)],
        "acknowledgement": [{"hook_event_name": "UserPromptSubmit", "prompt": "ok, continue"}],
        "end of turn": [{"hook_event_name": "Stop"}],
    }


def children_cpu() -> float:
    import resource

    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("--runs", type=int, default=31)
    parser.add_argument("--cpu", action="store_true", help="CPU time, for a busy POSIX machine")
    args = parser.parse_args()
    clock = children_cpu if args.cpu else time.perf_counter

    def seconds(command: list[str], given: bytes = b"") -> float:
        start = clock()
        subprocess.run(command, input=given, stdout=subprocess.DEVNULL, check=True)
        return clock() - start

    compileall.compile_dir(compound.__path__[0], quiet=1)  # As an installer does.
    queries = [query for query in read_queries(args.data) if query["corpus"] == "plate"]
    with tempfile.TemporaryDirectory() as folder:
        use_settings(Path(folder))
        root = copy_corpus(args.data, "plate", Path(folder))
        (root / CITED).parent.mkdir()
        (root / CITED).write_text("export {}\n", "utf-8")
        front = f"schema: 2\ntitle: Cited\nfiles: [{CITED}]\ncommands: [{NAMED}]"
        record = f"---\n{front}\n---\n\nA note on the editor.\n"
        min(root.rglob("*.md")).write_text(record, "utf-8")

        def hook(event: Json) -> float:
            payload = event | {"session_id": os.urandom(8).hex(), "cwd": str(root)}
            return seconds([COMPOUND, "hook"], json.dumps(payload).encode())

        hook({"hook_event_name": "SessionStart"})
        print(f"{'event':<24}{'starts':>7}{'ms':>6}  decisions")
        for name, events in cases(queries).items():
            logged = report(workspace=root)["counts"]["events"]
            runs = islice(cycle(events), args.runs)
            pairs = [(hook(event), seconds([sys.executable, "-c", "pass"])) for event in runs]
            ratio = statistics.median(own / bare for own, bare in pairs)
            took = statistics.median(own for own, _ in pairs) * 1000
            # Shown so that a hook that is quick because it is broken cannot pass unnoticed.
            decisions = report(workspace=root, limit=logged + args.runs)["decisions"][logged:]
            reasons = Counter(decision["reason"] for decision in decisions).most_common()
            print(f"{name:<24}{ratio:>7.1f}{took:>6.0f}  {dict(reasons)}", flush=True)


if __name__ == "__main__":
    main()
