"""A check's output in brief. Stored candidates are named by `symptoms`, so it never changes.

`causes.py` chooses better, and the hook loads both, so patterns stay strings until they are needed.
"""

import re
from collections.abc import Callable
from itertools import islice

from compound.base.text import without_colour
from compound.shell.outcomes import PASSED

_SYMPTOMS = 3
_SYMPTOM_LENGTH = 240
_KEPT_HEAD, _KEPT_TAIL = 16_000, 32_000
# From the most telling kind of line to the least. Group 1 is the error.
_ERROR_LINES = (
    r"^(?!E  ).*\nE +(\S.*)",
    r"^[ \t]*((?:Uncaught |Caused by: )?[\w.$]*(?:Error|Exception)(?: \[\w+\])?: .*)",
    r"^(.*(?:\b(?:error|fatal)(?:\[\w+\]| [A-Z]+\d+)?|panic|ERROR): .*)",
    r"^([A-Z]{1,5}\d{3,4} .*)\n +--> ",  # ruff
    r"^ +\d+:\d+ +error +(.*)",  # ESLint
    r"^[ \t]*(\S+\.\w+:\d+(?::\d+)?: (?!warning|note).*|--- FAIL: \S+|● .*|FAIL: .*)",
    r"(?i)^(.*(?:not found|no such|no module|denied|refused|cannot|could not|unable|timed out"
    r"|找不到|无法|错误|失败|异常|超时).*)",
    r"(?i)^(?!make\S* \*\*\*|found \d+ error)(.*(?:error|fail).*)",
    r"^([^\w\n]*+\w.*+)\s*\Z",
)
_FAILED_TEST = r"(?m)^(?:FAILED|ERROR) (\S+\.py\S*).*"


def readable(output: str) -> str:
    """Whole lines from the start and the end, without colours or huge lines."""
    if len(output) > _KEPT_HEAD + _KEPT_TAIL:
        head, tail = output[:_KEPT_HEAD], output[-_KEPT_TAIL:]
        output = head.rpartition("\n")[0] + "\n" + tail.partition("\n")[2]
    lines = without_colour(output).splitlines()
    return "\n".join(line.rstrip() for line in lines if len(line) < 4000 and line.strip())


def symptoms(output: str, clean: Callable[[str], str]) -> list[str]:
    """`clean` masks a line before it is cut."""
    for pattern in _ERROR_LINES:
        matches = re.finditer(pattern, "\n" + output, re.MULTILINE)
        lines = [found[1] for found in islice(matches, 50)]
        if lines:
            lines[1:1] = [found[0] for found in islice(re.finditer(_FAILED_TEST, output), 1)]
            distinct: dict[str, bool] = {}
            for line in lines:
                if len(distinct) < _SYMPTOMS:
                    distinct[clean(line).strip()[:_SYMPTOM_LENGTH]] = True
            return list(distinct)
    return []


def failed_tests(output: str) -> list[str]:
    """The tests that pytest's summary names."""
    return re.findall(_FAILED_TEST, output)


def summary(output: str, clean: Callable[[str], str]) -> str:
    """The line in which a passing run says so, or else its last."""
    lines = output.splitlines()
    telling = next(filter(re.compile(PASSED).search, reversed(lines)), lines[-1] if lines else "")
    return clean(telling).strip(" =")[:_SYMPTOM_LENGTH]
