"""How time and memory grow with the number of lessons.

    python benchmarks/growth.py [--size 800] [--compound PATH] [JOB ...]

Each job runs at `--size` and at ten times that. Ten times the cost is in line with the input.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple


class Cost(NamedTuple):
    seconds: float  # Of the processor, so that other work on the machine counts for little.
    megabytes: float


class Project(NamedTuple):
    compound: str
    root: Path

    def write(self, name: str, text: str) -> str:
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        (self.root / name).write_text(text, "utf-8")
        return name

    def run(self, *arguments: str) -> Cost:
        command = [self.compound, *arguments]
        process = subprocess.Popen(command, cwd=self.root, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            sys.exit(f"compound {' '.join(arguments)} failed.")
        kilobytes = usage.ru_maxrss / 1024 if sys.platform == "darwin" else usage.ru_maxrss
        return Cost(usage.ru_utime + usage.ru_stime, kilobytes / 1024)


Costs = Iterator[tuple[str, Cost]]


def words(n: int) -> str:
    return " ".join(f"w{n}x{k}" for k in range(10))


def lesson(n: int) -> str:
    return f"Job {n} stalls\n\n**Problem:** {words(2 * n)}\n\n**Fix:** {words(2 * n + 1)}\n\n"


def lessons_file(project: Project, size: int) -> Costs:
    lessons = "".join(f"## {lesson(n)}" for n in range(size))
    project.write("docs/solutions/lessons.md", f"# Lessons\n\n{lessons}")
    yield "report", project.run("report")
    yield "report --output", project.run("report", "--output", "lessons.html")
    yield "list", project.run("list")
    yield "check", project.run("check")


def records(project: Project, size: int) -> Costs:
    for n in range(size):
        project.write(f"docs/solutions/job-{n}.md", f"# {lesson(n)}")
    yield "check", project.run("check")
    yield "list", project.run("list")
    yield "report --output", project.run("report", "--output", "lessons.html")
    yield "export", project.run("export")
    drafts = [{"id": f"job-{n}", "aliases": ["heron"]} for n in range(min(size // 10, 1000))]
    file = project.write("drafts.json", json.dumps(drafts))
    yield "update a tenth", project.run("update", "--input", file)


def exported(project: Project, size: int) -> Costs:
    entries = [{"path": f"job-{n}.md", "text": f"# {lesson(n)}"} for n in range(size)]
    document = {"format": "compound-export", "version": 1, "records": entries}
    yield from imported(project, json.dumps(document))


def experiences(project: Project, size: int) -> Costs:
    entries = (
        {"id": n + 1, "problem": f"Job {n} stalls\n{words(2 * n)}", "solution": words(2 * n + 1)}
        for n in range(size)
    )
    yield from imported(project, "\n".join(map(json.dumps, entries)))


def imported(project: Project, text: str) -> Costs:
    """`import --apply` writes one file for each entry, so it is what approving is held against."""
    yield "import --apply", project.run("import", project.write("import.json", text), "--apply")
    yield "inbox list", project.run("inbox", "list")
    yield "inbox reject", project.run("inbox", "reject", next(project.root.rglob("import-*")).stem)
    yield "inbox approve --all", project.run("inbox", "approve", "--all")


JOBS: dict[str, Callable[[Project, int], Costs]] = {
    job.__name__: job for job in (lessons_file, records, exported, experiences)
}


def measure(compound: str, job: str, size: int) -> dict[str, Cost]:
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["git", "init", "-q", folder], check=True)
        return dict(JOBS[job](Project(compound, Path(folder)), size))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", metavar="JOB", help=", ".join(JOBS))
    parser.add_argument("--size", type=int, default=800)
    parser.add_argument("--compound", default=str(Path(sys.executable).with_name("compound")))
    given = parser.parse_args()
    sizes = (given.size, 10 * given.size)
    for job in given.jobs or JOBS:
        small, large = (measure(given.compound, job, size) for size in sizes)
        print(f"{job}: {sizes[0]:,} lessons, then {sizes[1]:,}", flush=True)
        for name, one in small.items():
            ten = large[name]
            time = f"{one.seconds:6.2f} s {ten.seconds:7.2f} s {ten.seconds / one.seconds:5.1f}x"
            memory = f"{one.megabytes:5.0f} MB {ten.megabytes:5.0f} MB"
            print(f"  {name:20}{time}  {memory} {ten.megabytes / one.megabytes:5.1f}x", flush=True)


if __name__ == "__main__":
    main()
