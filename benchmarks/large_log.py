"""Memory and time of `compound extract` on a large log.

    python benchmarks/large_log.py [--megabytes 200]

Each log is a seeded conversation of file reads, test runs and fixes, with a correction at its very
end. Time is CPU time, as a multiple of parsing the same lines with `json.loads` and nothing else.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from itertools import count
from pathlib import Path
from typing import Any

import zstandard

Json = dict[str, Any]
Call = tuple[str, Json, str, int]  # Tool, arguments, output and exit code.
CORRECTION = "No, use uv, not pip."
FIX_EVERY = 20
LISTED = 11  # Ten fixes, and the correction.


def calls() -> Iterator[Call]:
    chance = random.Random(1)
    lines = [f"    value_{n} = compute({chance.getrandbits(64):x})\n" for n in range(5000)]
    for number in count():
        path = f"src/module_{number % 500}.py"
        # Now and then a line of 4 MB, as a pasted image makes.
        length = 100_000 if number % 400 == 399 else chance.randint(50, 1000)
        yield "read", {"file_path": path}, "".join(chance.choices(lines, k=length)), 0
        passing = "".join(f"tests/test_{number}.py::test_{n} PASSED\n" for n in range(200))
        if number % FIX_EVERY == 0:
            error = f"KeyError: 'setting_{number}' is missing from the context\n1 failed"
            yield "bash", {"command": "pytest -v"}, passing + error, 1
            yield "edit", {"file_path": path, "old_string": "a - b", "new_string": "a + b"}, "", 0
        yield "bash", {"command": f"cat {path}; pytest -v"}, f"{passing}200 passed in 1.2s", 0


def dsh(folder: str, steps: Iterator[Call]) -> Iterator[Json]:
    def text(words: str) -> Json:
        return {"content": [{"type": "text", "text": words}]}

    yield {"type": "session", "version": 4, "id": "large", "cwd": folder}
    for number, (tool, arguments, output, code) in enumerate(steps):
        source = {"callId": str(number)}
        call = source | {"name": tool, "arguments": json.dumps(arguments)}
        yield {"type": "tool/call", "data": call}
        message = text(output + f"\n[exit code: {code}]" * code) | {"source": source}
        yield {"type": "tool/result", "data": {"message": message}}
    yield {"type": "user/message", "data": text(CORRECTION) | {"source": {"kind": "user"}}}


def claude(folder: str, steps: Iterator[Call]) -> Iterator[Json]:
    def entry(role: str, content: object) -> Json:
        return {"type": role, "sessionId": "large", "cwd": folder, "message": {"content": content}}

    for number, (tool, arguments, output, code) in enumerate(steps):
        call = {"type": "tool_use", "id": str(number), "name": tool.title(), "input": arguments}
        yield entry("assistant", [call])
        result = {"type": "tool_result", "tool_use_id": str(number), "is_error": bool(code)}
        yield entry("user", [result | {"content": f"Exit code {code}\n" * code + output}])
    yield entry("user", CORRECTION)


def write(log: Path, host: str, size: int) -> Json:
    written, expected, parsing = 0, 1, 0.0

    def enough() -> Iterator[Call]:
        nonlocal expected
        for call in calls():
            if call[0] == "read" and written >= size:
                return
            expected += call[0] == "edit"
            yield call

    with log.open("wb") as file:
        for entry in {"dsh": dsh, "claude": claude}[host](str(log.parent), enough()):
            line = json.dumps(entry).encode() + b"\n"
            written += len(line)
            file.write(zstandard.compress(line) if log.suffix == ".zstd" else line)
            start = time.process_time()
            json.loads(line)
            parsing += time.process_time() - start
    return {"bytes": written, "expected": min(expected, LISTED), "parsing": parsing}


def measure(name: str, size: int) -> Json:
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["git", "init", "-q", folder], check=True)
        log = Path(folder, name)
        # In another process, since a child's peak memory starts at its parent's.
        with ProcessPoolExecutor(1) as pool:
            made = pool.submit(write, log, name.partition(".")[0], size).result()
        command = [sys.executable, "-m", "compound", "extract", "--workspace", folder, str(log)]
        process = subprocess.Popen(command, stdout=subprocess.PIPE)
        assert process.stdout
        result = json.load(process.stdout)
        usage = os.wait4(process.pid, 0)[2]
    assert (len(result["candidates"]), result["warnings"]) == (made["expected"], [])
    seconds = usage.ru_utime + usage.ru_stime
    return {
        "log": name,
        "megabytes": round(made["bytes"] / 1e6),
        "candidates": made["expected"],
        "peak MiB": round(usage.ru_maxrss / (1 << (20 if sys.platform == "darwin" else 10))),
        "CPU seconds": round(seconds, 1),
        "times json.loads": round(seconds / made["parsing"], 1),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=200)
    size = parser.parse_args().megabytes * 1_000_000
    for name in ("dsh.jsonl.zstd", "dsh.jsonl", "claude.jsonl"):
        print(json.dumps(measure(name, size)), flush=True)


if __name__ == "__main__":
    main()
