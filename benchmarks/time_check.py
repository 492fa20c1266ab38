"""Time `pin --all` and `check` on many pinned records, against reading the same files.

    python benchmarks/time_check.py DATA [--records 10000]

The records are DATA/corpora's, repeated. Each cites two of 2,000 generated source files, one of
them with an anchor, and a branch then edits a tenth of those files.
"""

import argparse
import hashlib
import itertools
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from compound.freshness.anchors import anchoring
from compound.freshness.anchors.anchors import Source
from compound.records import citations, front_matter, yaml_edit
from compound.records.citations import Citation

SOURCES = 2000
COMPOUND = [sys.executable, "-m", "compound"]
# The least that any checker must do.
READ_ALL = """
import hashlib, pathlib
for folder in ("docs", "src"):
    for file in pathlib.Path(folder).rglob("*.*"):
        hashlib.sha256(file.read_bytes()).digest()
"""


def write_sources(root: Path) -> list[Citation]:
    (root / "src").mkdir()
    cited = []
    for number in range(SOURCES):
        path = f"src/part{number}.py"
        data = "".join(f"def f{n}(x):\n    return x * {number} + {n}\n\n\n" for n in range(50))
        (root / path).write_bytes(data.encode())
        anchor = anchoring.on_lines(Source(path, data.encode()), (41, 42), None)
        assert anchor
        cited.append(Citation(path, hashlib.sha256(data.encode()).hexdigest(), (anchor,)))
    return cited


def write_records(root: Path, data: Path, count: int, cited: list[Citation]) -> None:
    texts = [file.read_text("utf-8") for file in sorted(data.glob("corpora/*/docs/**/*.md"))]
    bodies = [text[front_matter.locate(text).body :] for text in texts]
    (root / "docs/solutions").mkdir(parents=True)
    for number, body in zip(range(count), itertools.cycle(bodies)):
        files = [cited[number % SOURCES], cited[(number + 7) % SOURCES]._replace(anchors=())]
        entries = citations.as_entries(files, None, {})
        text = yaml_edit.record_text({"title": f"Lesson {number}", "compound_files": entries}, body)
        (root / f"docs/solutions/{number}.md").write_bytes(text.encode())


def measure(root: Path, command: list[str]) -> tuple[float, int]:
    """Seconds, and peak memory in MiB."""
    start = time.perf_counter()
    with subprocess.Popen(command, cwd=root, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    assert os.waitstatus_to_exitcode(status) in (0, 1), command
    return time.perf_counter() - start, usage.ru_maxrss // 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--records", type=int, default=10_000)
    given = parser.parse_args()
    root = Path(tempfile.mkdtemp())
    write_records(root, given.data, given.records, write_sources(root))
    git = ["git", "-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.invalid"]
    for arguments in (["init", "-q"], ["add", "."], ["commit", "-qm", "Start"]):
        subprocess.run(git + arguments, cwd=root, check=True)
    for number in range(0, SOURCES, 10):
        file = root / f"src/part{number}.py"
        broken = file.read_text().replace("+ 10\n", "- 10\n")
        file.write_text(broken if number % 20 else f"import os\n{file.read_text()}")

    floor = min(measure(root, [sys.executable, "-c", READ_ALL])[0] for _ in range(3))
    for arguments in (["check"], ["check", "--base", "HEAD"], ["pin", "--all", "--dry-run"]):
        seconds, mib = measure(root, COMPOUND + arguments)
        figures = {"seconds": round(seconds, 1), "vs_reading": round(seconds / floor), "mib": mib}
        print(json.dumps({"command": " ".join(arguments), **figures}), flush=True)
    shutil.rmtree(root, ignore_errors=True)


if __name__ == "__main__":
    main()
