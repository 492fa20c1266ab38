"""The id that every release gives to a one-off fix. Decisions are stored by it, so it is frozen."""

import re
from collections.abc import Callable

from compound.base.text import short_hash
from compound.shell.outcomes import Run

_LINE_LENGTH = 240
# From the most telling kind of line to the least. Group 1 is the error.
_ERROR_LINES = (
    r"^(?!E  ).*\nE +(\S.*)",
    r"^[ \t]*((?:Uncaught |Caused by: )?[\w.$]*(?:Error|Exception)(?: \[\w+\])?: .*)",
    r"^(.*(?:\b(?:error|fatal)(?:\[\w+\]| [A-Z]+\d+)?|panic|ERROR): .*)",
    r"^([A-Z]{1,5}\d{3,4} .*)\n +--> ",
    r"^ +\d+:\d+ +error +(.*)",
    r"^[ \t]*(\S+\.\w+:\d+(?::\d+)?: (?!warning|note).*|--- FAIL: \S+|● .*|FAIL: .*)",
    r"(?i)^(.*(?:not found|no such|no module|denied|refused|cannot|could not|unable|timed out"
    r"|找不到|无法|错误|失败|异常|超时).*)",
    r"(?i)^(?!make\S* \*\*\*|found \d+ error)(.*(?:error|fail).*)",
    r"^([^\w\n]*+\w.*+)\s*\Z",
)
_LEFT_OUT = re.compile(
    r"\d{4}-\d\d-\d\d|\d\d:\d\d:\d\d[\d.,]*|\b\d+(?:\.\d+)? ?m?s\b|(?<=\w)[:(]\d+(?:[:,]\d+)?"
    r"|\bline \d+|\b0x[0-9a-f]+|\b(?=[a-f]{0,6}\d)[0-9a-f]{7,}\b|\S*/te?mp/\S+"
)


def of(run: Run, command: str, portable: Callable[[str], str]) -> tuple[str, str]:
    """The id, and the line that it is made from."""
    matches = (re.search(pattern, f"\n{run.output}", re.MULTILINE) for pattern in _ERROR_LINES)
    line = next((portable(one[1]).strip()[:_LINE_LENGTH] for one in matches if one), "")
    words = _LEFT_OUT.sub("", (line or f"exit code {run.exit_code}").lower()).split()
    # A few words, such as `AssertionError`, are the same error only in the same place.
    place = command if len(words) < 4 else ""
    if test := re.search(r"(?m)^(?:FAILED|ERROR) (\S+\.py\S*)", run.output):
        place = portable(test[1])
    return f"fix-{short_hash(' '.join(words), place)}", line
