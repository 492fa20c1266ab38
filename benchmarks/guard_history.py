"""Replay public histories against guards that were written from a mistake's first fix.

    guard_history.py CLONES [WORD ...]

CLONES holds each repository of `guard_mistakes.yaml` as OWNER+NAME or OWNER+NAME/repo. Every later
commit is compared with its parent, as `check --base` would. A return is a later fix of the same
mistake. It is `stopped` if the guard fails the commit that brought a line which it mends, `listed`
if `capture` would have shown that line on the day of the first fix, and otherwise `missed`.
"""

import argparse
import json
import re
from collections import Counter
from pathlib import Path
from typing import Any

from compound.base import plain_yaml
from compound.guards import changes, proof
from compound.guards.changes import Change
from compound.guards.guard import Guard, covering
from compound.guards.scanner import Match, Scanner
from compound.project import git, git_log
from compound.project.git_log import Blobs
from compound.project.workspace import Workspace
from compound.records.record import Record


def history(root: Path, *revisions: str) -> dict[str, dict[str, str | None]]:
    """Each commit that is no merge, with the paths that it changes."""
    return {
        commit.id: {edit.old_path: edit.path if edit.blob else None for edit in commit.edits}
        for commit in git_log.commits(root, "--no-merges", *revisions, renames=True)
    }


class Replay:
    def __init__(self, root: Path, guard: Guard, scanner: Scanner, blobs: Blobs) -> None:
        self.root, self.guard, self.scanner, self.blobs = root, guard, scanner, blobs

    def added(self, paths: dict[str, str | None], before: str, after: str) -> list[Match]:
        def version(revision: str) -> "changes.Reader":
            return changes.from_git(self.blobs, lambda path: f"{revision}:{path}")

        change = Change(paths, version(before), version(after))
        return changes.added(self.scanner, [self.guard], change, Workspace(self.root)).matches

    def origins(self, fix: str) -> list[set[str]]:
        """For each match that this commit mends, the commits that wrote its lines."""
        (paths,) = history(self.root, "-1", fix).values()
        undone = {new: old for old, new in paths.items() if new}
        spans = (f"-L{m.first},{m.last}:{m.path}" for m in self.added(undone, fix, f"{fix}^"))
        logs = (git.run(self.root, "log", "-s", "--format=%H", span, f"{fix}^") for span in spans)
        return [
            set(re.findall(r"(?m)^[0-9a-f]{40}$", log.decode(errors="replace"))) for log in logs
        ]


def replay(root: Path, mistake: dict[str, Any], totals: Counter[str]) -> None:
    text = f"---\nschema: 2\nguards: {json.dumps([mistake['guard']])}\n---\n"
    (guard,) = proof.guards_of(Record("lesson", "lesson.md", text.encode()))
    with Scanner(60) as scanner, Blobs(root) as blobs:
        assert not (fault := scanner.fault(guard)), fault
        run, later = Replay(root, guard, scanner, blobs), history(root, f"{mistake['fix']}..HEAD")
        failed = {
            commit: matches
            for commit, paths in later.items()
            if (matches := run.added(paths, f"{commit}^", commit))
        }
        outcomes, culprits = {}, set()
        for fix in mistake["returns"]:
            origins = run.origins(fix)
            bringing = failed.keys() & set().union(*origins)
            culprits |= bringing
            is_older = any(commits - later.keys() for commits in origins)
            outcomes[fix] = "stopped" if bringing else "listed" if is_older else "missed"
    others = [commit for commit in failed if commit not in culprits]
    covered = sum(any(covering([guard], path) for path in paths) for paths in later.values())
    totals.update([*outcomes.values()], commits=len(later), covered=covered, others=len(others))
    print(f"{mistake['repository']}, {mistake['name']}: {outcomes}")
    print(f"  {len(others)} other commits fail, of {len(later)} ({covered} change a covered file)")
    for commit in others:
        match = failed[commit][0]
        print(f"    {commit[:8]} {match.path}:{match.first} {' '.join(match.text.split())[:90]}")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("clones", type=Path)
    parser.add_argument("words", nargs="*", help="Only the mistakes that have one of these")
    args = parser.parse_args()
    mistakes, _ = plain_yaml.load(
        Path(__file__).with_name("guard_mistakes.yaml").read_text("utf-8")
    )
    totals = Counter[str]()
    for mistake in mistakes:
        if not args.words or any(word in str(mistake) for word in args.words):
            root = args.clones / mistake["repository"].replace("/", "+")
            replay(root / "repo" if (root / "repo").is_dir() else root, mistake, totals)
    print(dict(totals))


if __name__ == "__main__":
    main()
