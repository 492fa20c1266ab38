"""Draw the README's picture from what examples/demo.py really prints."""

import io
import os
import re
import subprocess
import sys
from pathlib import Path

from rich.console import Console
from rich.text import Text

DOCS = Path(__file__).parent
WIDTH = 96
SHOWN_STEPS = (1, 2, 5)  # A hit, silence, and the undone fix.

demo = subprocess.run(
    [sys.executable, str(DOCS.parent / "examples" / "demo.py")],
    env=os.environ | {"FORCE_COLOR": "1", "TERM": "xterm", "COLUMNS": str(WIDTH)},
    stdout=subprocess.PIPE,
    encoding="utf-8",
    check=True,
)
printed = re.sub(r"[\w/-]+/docs/solutions", "docs/solutions", demo.stdout)  # A temporary folder.
steps = re.split(r"\n(?=# )", printed)[1:]
text = Text.from_ansi("\n".join(steps[number] for number in SHOWN_STEPS).rstrip())
text.highlight_regex(r"(?m)^# .*", "dim italic")
console = Console(record=True, width=WIDTH, file=io.StringIO())
console.print(text)
picture = console.export_svg(title="make demo", unique_id="demo")
# Rich links a web font, which GitHub would not load.
(DOCS / "demo.svg").write_bytes(re.sub(r"\s*@font-face \{[^}]*\}", "", picture).encode())
