"""Print the lesson line of a seeded sample of cards, to be labelled as instructions or not.

card_lines.py DATA [--sample 100] [--seed 1]
"""

import argparse
import random
from pathlib import Path

from compound.base.quoting import quote
from compound.project.workspace import Workspace
from compound.records import advice, lessons, store

USUAL_LINE_BYTES = 330  # What a card leaves for it, beside another card.


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--sample", type=int, default=100)
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    corpora = sorted((args.data / "corpora").iterdir())
    files = (record for folder in corpora for record in store.load_all(Workspace(folder), {}))
    found = [lesson for record in files for lesson in lessons.of(record)]
    for number, lesson in enumerate(random.Random(args.seed).sample(found, args.sample), 1):
        print(number, quote(advice.of(lesson), USUAL_LINE_BYTES))


if __name__ == "__main__":
    main()
