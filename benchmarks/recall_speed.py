"""Time `compound recall` as a whole process, each figure as a ratio within one run.

    recall_speed.py DATA [--copies 10] [--packs] [--cpu] [--json]      (Linux; needs ripgrep)

small_vs_python   warm recall on 433 records / a bare start of the same interpreter
flags_vs_python   the same with words as arguments, --kind, --limit and --explain
inspect_vs_python `inspect` of one of those records
large_vs_ripgrep  warm recall on --copies of all 1,060 files / ripgrep scanning them
edit_vs_warm      recall after one record changed / warm recall, on the large set
cold_vs_ripgrep   the first recall, with no index / ripgrep, on the large set

With --packs, what 20 packs of 200 lessons add to a warm recall on the 433, in bare Python starts:
fetched_packs     as git repositories that `sync` has fetched
folder_packs      as folders in the workspace, of which each file may change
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
from collections.abc import Callable
from functools import partial
from itertools import cycle, islice
from pathlib import Path

from recall_quality import COMPOUND, copy_corpus

import compound

QUERY = "selection toolbar drag timeout"
PACKS, PACK_LESSONS = 20, 200


def timed(*command: str, cpu: bool) -> tuple[float, float]:
    """Seconds and peak MiB."""
    start = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{command[0]} failed")
    seconds = usage.ru_utime + usage.ru_stime if cpu else time.perf_counter() - start
    return seconds, usage.ru_maxrss / 1024


def ratio(top: Callable[[], tuple[float, float]], base: Callable[[], tuple[float, float]]) -> float:
    return statistics.median(top()[0] / base()[0] for _ in range(11))


def with_packs(data: Path, scratch: Path, cpu: bool) -> dict[str, float]:
    lessons = cycle(sorted((data / "corpora").rglob("*.md")))
    kinds = ("none", "fetched", "folder")
    plain, fetched, folder = (copy_corpus(data, "plate", scratch / kind) for kind in kinds)
    for number in range(PACKS):
        pack = folder / f"packs/team-{number}"
        (records := pack / "docs/solutions").mkdir(parents=True)
        for at, source in enumerate(islice(lessons, PACK_LESSONS)):
            (records / f"{at}-{source.name}").write_bytes(source.read_bytes())
        who = ("-c", "user.name=Test", "-c", "user.email=test@example.invalid")
        for words in (("init", "-qb", "main"), ("add", "-A"), (*who, "commit", "-qm", "Lessons")):
            subprocess.run(["git", *words], cwd=pack, check=True)
        for workspace, ref in ((fetched, 'ref = "main"\n'), (folder, "")):
            with (workspace / ".compound.toml").open("a") as settings:
                settings.write(f'[[packs]]\nsource = "{pack}"\n{ref}')

    def recall(workspace: Path) -> float:
        return timed(COMPOUND, "recall", "--workspace", str(workspace), QUERY, cpu=cpu)[0]

    def added(workspace: Path) -> float:
        timed(COMPOUND, "sync", "--workspace", str(workspace), cpu=cpu)
        return statistics.median(
            (recall(workspace) - recall(plain)) / timed(sys.executable, "-c", "pass", cpu=cpu)[0]
            for _ in range(41)
        )

    return {"fetched_packs": added(fetched), "folder_packs": added(folder)}


def show(figures: dict[str, float], as_json: bool) -> None:
    figures = {name: round(value, 2) for name, value in figures.items()}
    print(json.dumps(figures) if as_json else "\n".join(f"{k} {v}" for k, v in figures.items()))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path, help="the folder that holds corpora/")
    parser.add_argument("--copies", type=int, default=10)
    parser.add_argument("--packs", action="store_true", help="measure packs alone")
    parser.add_argument("--cpu", action="store_true", help="CPU time, for a busy machine")
    parser.add_argument("--json", action="store_true")
    args = parser.parse_args()
    python, corpora = sys.executable, args.data / "corpora"
    measure = partial(timed, cpu=args.cpu)
    compileall.compile_dir(compound.__path__[0], quiet=1)  # As an installer does.

    with tempfile.TemporaryDirectory() as scratch:
        os.environ["COMPOUND_HOME"] = f"{scratch}/home"
        if args.packs:
            show(with_packs(args.data, Path(scratch), args.cpu), args.json)
            return
        small, large = copy_corpus(args.data, "plate", Path(scratch)), Path(scratch) / "large"
        for copy in range(args.copies):
            for source in corpora.rglob("*.md"):
                corpus, _, _, *rest = source.relative_to(corpora).parts
                target = large.joinpath("docs/solutions", f"{corpus}-{copy}", *rest)
                target.parent.mkdir(parents=True, exist_ok=True)
                target.write_bytes(source.read_bytes() + f"\ncopy {copy}\n".encode())

        def recall(workspace: Path = large) -> tuple[float, float]:
            return measure(COMPOUND, "recall", "--workspace", str(workspace), "--query", QUERY)

        def ripgrep() -> tuple[float, float]:
            return measure("rg", "-il", QUERY.replace(" ", "|"), str(large / "docs"))

        def recall_after_edit() -> tuple[float, float]:
            with target.open("a") as record:
                record.write("edited\n")
            return recall()

        def starts(*arguments: str) -> float:
            command = (COMPOUND, *arguments, "--workspace", str(small))
            return ratio(lambda: measure(*command), lambda: measure(python, "-c", "pass"))

        recall(small)
        one = max(small.glob("docs/solutions/*/*.md")).relative_to(small)
        flags = ("--kind", "solution", "--limit", "3", "--explain")
        cold_seconds, cold_mib = recall()
        figures = {
            "small_vs_python": starts("recall", "--query", QUERY),
            "flags_vs_python": starts("recall", *QUERY.split(), *flags),
            "inspect_vs_python": starts("inspect", "--id", str(one)),
            "large_vs_ripgrep": ratio(recall, ripgrep),
            "edit_vs_warm": ratio(recall_after_edit, recall),
            "cold_vs_ripgrep": cold_seconds / statistics.median(ripgrep()[0] for _ in range(5)),
            "warm_seconds": statistics.median(recall()[0] for _ in range(5)),
            "cold_seconds": cold_seconds,
            "warm_mib": recall()[1],
            "cold_mib": cold_mib,
        }
    show(figures, args.json)


if __name__ == "__main__":
    main()
