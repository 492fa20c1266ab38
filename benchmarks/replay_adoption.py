"""Adopt a repository that already has docs/solutions, and count right and wrong warnings.

    python benchmarks/replay_adoption.py GIT_DIR [--pulls 30] [--beside OTHER_COMPOUND]

The truth is worked out here, by simpler rules than compound's and with none of its code.

outdated   records whose code spans name a path or identifier that existed at their last commit, and
           is gone; `found` are those that `check` warns of after `pin --all`
sound      the other records; `alarmed` are those that it warns of
invented   warnings about a path that no commit had
undoable   records committed with a change, to a source file that they name, that can still be
           undone; `caught` are those whose file is then stale
annotated  of the last commits, each taken as a pull request, those with a GitHub annotation
--beside   processor time of a first and a second `check`, over that of the other build
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

RECORDS = "docs/solutions"
COMPOUND = [sys.executable, "-m", "compound"]
GIT = ["git", "-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.invalid"]
NOT_CODE = r"docs/|plans/|todos/|\.planning/|\.gocache|.*CHANGELOG"
TEST = r"(^|/)(tests?|testdata|fixtures)/|[._]test\.|(^|/)test_"
WORD = r"[A-Za-z_][\w-]{3,}"


def run(*command: str, feed: bytes = b"") -> subprocess.CompletedProcess[bytes]:
    return subprocess.run(command, input=feed, capture_output=True)


def git(*arguments: str) -> list[str]:
    done = run(*GIT, "-c", "core.quotepath=off", *arguments)
    return done.stdout.decode(errors="replace").splitlines()


def compound(*arguments: str) -> str:
    done = run(*COMPOUND, *arguments)
    assert done.stdout, done.stderr
    return done.stdout.decode()


def commit() -> None:
    git("add", "-A")
    git("commit", "-qm", "Replay", "--allow-empty", "--no-verify")


@cache
def files(revision: str) -> list[str]:
    return git("ls-tree", "-r", "--name-only", revision)


def has(paths: list[str], name: str) -> bool:
    return any(f"/{path}".endswith(f"/{name}") for path in paths)


def in_code(revision: str, word: str) -> bool:
    holders = (row.partition(":")[2] for row in git("grep", "-lwFI", "-e", word, revision))
    return any(not re.match(NOT_CODE, path) for path in holders)


def code_words(revision: str) -> set[str]:
    paths = [path for path in files(revision) if not re.match(NOT_CODE, path)]
    feed = "".join(f"{revision}:{path}\n" for path in paths).encode()
    text = run("git", "cat-file", "--batch", feed=feed).stdout.decode(errors="ignore")
    return {*re.findall(WORD, text), *re.findall(r"\w+", text)}


def named(record: str) -> tuple[set[str], set[str]]:
    """The paths and the identifiers in a record's code spans."""
    prose = re.sub(r"(?s)```.*?```", "", Path(record).read_text("utf-8", "replace"))
    paths, words = set(), set()
    for span in re.findall(r"`([^`\n]+)`", prose):
        if path := re.fullmatch(r"([\w./@-]+\.\w{1,5})(?::[\d-]+)?", span):
            paths.add(path[1])
        else:
            words.update(re.findall(WORD, span))
    return paths, {word for word in words if re.search(r"\w_\w|[a-z][A-Z]", word)}


def is_outdated(record: str, head: str, words_now: set[str]) -> bool:
    (then,) = git("log", "-1", "--format=%H", head, "--", record)
    paths, words = named(record)
    lost_path = any(has(files(then), path) and not has(files(head), path) for path in paths)
    return lost_path or any(in_code(then, word) for word in words - words_now)


def fix_of(record: str, head: str) -> bytes | None:
    log = ("--format=%H", head, "--", record)
    born = (git("log", "--follow", *log) or git("log", *log))[-1]
    changed = git("diff", "--name-only", "--diff-filter=M", f"{born}^", born)
    paths, _ = named(record)
    sources = [p for p in changed if "/" in p and not re.search(f"^({NOT_CODE})|{TEST}", p)]
    own = [source for source in sources if any(has([source], path) for path in paths)]
    if not own or len(changed) > 30:
        return None
    patch = run("git", "diff", f"{born}^", born, "--", *own).stdout
    return None if run("git", "apply", "-R", "--check", feed=patch).returncode else patch


def is_caught(record: str, patch: bytes) -> bool:
    run("git", "apply", "-R", feed=patch)
    cited = json.loads(compound("inspect", record))["evidenceFiles"]
    git("checkout", "--", ".")
    return any(file.get("freshness") == "stale" for file in cited)


def annotations(head: str, pulls: int) -> list[int]:
    first, *later = reversed(git("rev-list", "--first-parent", f"-{pulls + 1}", head))
    git("checkout", "-qf", first)
    compound("pin", "--all")
    counts = []
    for revision in later:
        commit()
        git("restore", "--source", revision, "--staged", "--worktree", ".", f":!{RECORDS}")
        shown = compound("check", "--base", "HEAD", "--format", "github")
        counts.append(len(re.findall("(?m)^::", shown)))
    return counts


def ratios(other: str) -> dict[str, float]:
    def seconds(*command: str) -> float:
        before = sum(os.times()[2:4])
        run(*command, "check")
        return sum(os.times()[2:4]) - before

    rounds = []
    for _ in range(3):
        shutil.rmtree(".compound", ignore_errors=True)
        rounds.append((seconds(*COMPOUND), seconds(*COMPOUND), seconds(other)))
    first, second, beside = map(min, zip(*rounds, strict=True))
    return {"first_check": round(first / beside, 1), "second_check": round(second / beside, 2)}


def measure(pulls: int) -> dict[str, int]:
    (head,) = git("rev-parse", "HEAD")
    records = [p for p in files(head) if re.fullmatch(rf"{RECORDS}/(?!.*README).*\.md", p)]
    words_now = code_words(head)
    outdated = {record for record in records if is_outdated(record, head, words_now)}
    fixes = {record: patch for record in records if (patch := fix_of(record, head))}
    ever = git("log", "--format=", "--name-only", "--no-renames", "-m", head)
    compound("pin", "--all")
    commit()
    findings = json.loads(compound("check"))["findings"]
    warned = {f["path"] for f in findings if f["code"] in ("STALE", "GONE_NAME", "MISSING_FILE")}
    gone = [one["name"] for finding in findings for one in finding.get("goneNames", ())]
    caught = sum(is_caught(record, patch) for record, patch in fixes.items())
    counts = annotations(head, pulls)
    return {
        "outdated": len(outdated),
        "found": len(outdated & warned),
        "sound": len(records) - len(outdated),
        "alarmed": len(warned - outdated),
        "invented": sum(not any(name in path for path in ever) for name in gone if "." in name),
        "undoable": len(fixes),
        "caught": caught,
        "pulls": len(counts),
        "annotated": sum(map(bool, counts)),
        "annotations": sum(counts),
    }


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("git_dir", type=Path)
    parser.add_argument("--pulls", type=int, default=30)
    parser.add_argument("--beside", type=Path)
    given = parser.parse_args()
    other, start = given.beside and str(given.beside.absolute()), Path.cwd()
    with tempfile.TemporaryDirectory() as scratch:
        run("git", "clone", "-qs", str(given.git_dir), scratch)
        os.chdir(scratch)
        git("reset", "-q")  # A snapshot that lacks a blob is cloned without an index.
        timed = ratios(other) if other else {}
        print(json.dumps(measure(given.pulls) | timed))
        os.chdir(start)


if __name__ == "__main__":
    main()
