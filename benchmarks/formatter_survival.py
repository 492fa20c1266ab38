"""How many anchors are still found after a formatter has rewritten real source files.

    python benchmarks/formatter_survival.py FOLDER '*.py' -- ruff format --isolated

It copies up to 150 of the files, anchors ten random runs of one to three lines in each, and runs
the formatter with the copies' folder as its last argument.
"""

import argparse
import json
import random
import subprocess
import tempfile
from pathlib import Path

from compound.freshness.anchors import anchoring
from compound.freshness.anchors.anchors import Source


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("pattern")
    parser.add_argument("formatter", nargs="+")
    given = parser.parse_args()
    chance = random.Random(1)
    files = [f for f in sorted(given.folder.glob(given.pattern)) if f.stat().st_size < 60_000]
    with tempfile.TemporaryDirectory() as scratch:
        anchored = []
        for number, file in enumerate(chance.sample(files, min(len(files), 150))):
            copy = Path(scratch, f"{number}{file.suffix}")
            copy.write_bytes(file.read_bytes())
            source = Source(copy.name, copy.read_bytes())
            starts = [chance.randint(1, len(source.lines)) for _ in range(10)]
            runs = [(n, min(n + chance.randint(0, 2), len(source.lines))) for n in starts]
            made = [anchoring.on_lines(source, lines, None) for lines in runs]
            anchored.append((copy, source.text, list(filter(None, made))))
        subprocess.run([*given.formatter, "."], cwd=scratch, stdout=subprocess.DEVNULL)
        found = []
        for copy, before, anchors in anchored:
            source = Source(copy.name, copy.read_bytes())
            found += map(source.holds, anchors if source.text != before else [])
    print(json.dumps({"anchors": len(found), "survived": round(sum(found) / len(found), 3)}))


if __name__ == "__main__":
    main()
