"""Check that recall's constants are not fitted to one corpus, or to one size of collection.

    recall_cross_validate.py DATA [--queries FILE]

Across corpora: each corpus is scored with the constants that do best on all the others.
Across sizes: each query is put to a collection of 1, 5 or 20 records of its corpus (a right one,
if there is one, and others at random), and to all the corpora as one collection.

The columns are those of recall_quality.py.
"""

import argparse
import itertools
import random
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path
from unittest import mock

from recall_quality import Hits, Query, copy_corpus, read_queries, score

from compound.project.workspace import Workspace
from compound.read import ranking
from compound.read import search as find
from compound.read.index import Index
from compound.records import store

GRID = {"SATURATION": (2.0, 3.5, 5.0), "RARITY_POWER": (0.4, 0.6, 1.0)}
BAR_SHIFTS = [step / 40 for step in range(-8, 13)]
MOST_MISLED = 0.04  # Of `none` queries, when a bar is chosen.
SIZES = (1, 5, 20)
COLUMNS = [
    ("same-words", "first"),
    ("same-words", "top5"),
    ("same-words", "sure"),
    ("error", "sure"),
    ("zh", "sure"),
    ("none", "misled"),
    ("answerable", "misled"),
]

Matches = list[find.Match]


def search(root: Path, queries: Sequence[Query]) -> list[Matches]:
    with Index(Workspace.open(root)) as index:
        return [find.search(index, query["query"]) for query in queries]


def hits(matches: Matches, shift: float = 0) -> Hits:
    """The matches as they would be marked with the bar moved by `shift`."""
    return [
        (m.entry.path, bool(m.likeness and m.likeness.quoted) or m.margin >= m.bar + shift)
        if shift
        else (m.entry.path, m.strong)
        for m in matches
    ]


def show(name: str, queries: list[Query], answers: list[Hits]) -> None:
    scores = score(queries, answers)
    print(f"{name:<16}" + "".join(f"{scores[kind][key]:>12.2f}" for kind, key in COLUMNS))


def across_corpora(roots: dict[str, Path], queries: dict[str, list[Query]]) -> None:
    runs = []
    for values in itertools.product(*GRID.values()):
        with mock.patch.multiple(ranking, **dict(zip(GRID, values, strict=True))):
            runs.append({name: search(roots[name], asked) for name, asked in queries.items()})

    def scores(
        run: dict[str, list[Matches]], shift: float, names: list[str]
    ) -> dict[str, dict[str, float]]:
        answers = [hits(matches, shift) for name in names for matches in run[name]]
        return score([query for name in names for query in queries[name]], answers)

    answers = []
    for held_out in queries:
        others = [name for name in queries if name != held_out]
        allowed = [
            (sum(tried["same-words"][key] for key in ("first", "top5", "sure")), at, shift)
            for (at, run), shift in itertools.product(enumerate(runs), BAR_SHIFTS)
            if (tried := scores(run, shift, others))["none"]["misled"] <= MOST_MISLED
        ]
        _, at, shift = max(allowed)
        answers += [hits(matches, shift) for matches in runs[at][held_out]]
    everything = list(itertools.chain(*queries.values()))
    shipped = [hits(found) for name in queries for found in search(roots[name], queries[name])]
    show("as shipped", everything, shipped)
    show("corpus held out", everything, answers)


def across_sizes(roots: dict[str, Path], queries: list[Query], scratch: Path) -> None:
    chance = random.Random(0)
    paths = {name: store.paths(Workspace.open(root)) for name, root in roots.items()}
    for size in SIZES:
        answers = []
        for number, query in enumerate(queries):
            others = [path for path in paths[query["corpus"]] if path not in query["relevant"]]
            root = scratch / f"{size}-{number}"
            for path in (query["relevant"][:1] + chance.sample(others, len(others)))[:size]:
                (root / path).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(roots[query["corpus"]] / path, root / path)
            answers += map(hits, search(root, [query]))
            shutil.rmtree(root)
        show(f"{size} record{'s' * (size > 1)}", queries, answers)

    for name, root in roots.items():
        shutil.copytree(root / "docs/solutions", scratch / "all/docs/solutions" / name)
    answers = [
        [(path.replace(f"/{query['corpus']}/", "/", 1), strong) for path, strong in hits(matches)]
        for query, matches in zip(queries, search(scratch / "all", queries), strict=True)
    ]
    show(f"{sum(map(len, paths.values()))} records", queries, answers)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("--queries", type=Path)
    args = parser.parse_args()
    queries = read_queries(args.queries or args.data / "queries.jsonl")
    by_corpus: dict[str, list[Query]] = {}
    for query in queries:
        by_corpus.setdefault(query["corpus"], []).append(query)

    for line in zip(*COLUMNS, strict=True):
        print(" " * 16 + "".join(f"{word:>12}" for word in line))
    with tempfile.TemporaryDirectory() as folder:
        names = sorted(corpus.name for corpus in (args.data / "corpora").iterdir())
        roots = {name: copy_corpus(args.data, name, Path(folder)) for name in names}
        across_corpora(roots, by_corpus)
        across_sizes(roots, queries, Path(folder))


if __name__ == "__main__":
    main()
