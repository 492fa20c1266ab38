"""What a run's output says: whether it passed, and which lines are its error."""

import re
from itertools import islice
from typing import NamedTuple

from compound.shell.commands import Step

_SYMPTOMS = 3
_SYMPTOM_LENGTH = 240
_KEPT_HEAD, _KEPT_TAIL = 16_000, 32_000
_COLOUR = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]")
_FAILED = re.compile(
    r"(?<![\w.])[1-9]\d* (?:failed|failing|errors?)\b|^(?:FAIL|--- FAIL|ERROR[: ]|Traceback \(|E  )"
    r"|^[\w.]*(?:Error|Exception): |\berror(?:\[\w+\]| [A-Z]+\d+)?: |^npm (?:ERR!|error)"
    r"|^make\S* \*\*\*|^panic: |BUILD FAIL|: command not found|: No module named |^# fail [1-9]",
    re.MULTILINE,
)
_PASSED = re.compile(
    r"(?<![\w.])[1-9]\d* pass(?:ed|ing)\b|^(?:OK|PASS|ok)\b|^All checks passed|^Success: "
    r"|BUILD SUCCESS|^Build succeeded|^ +Finished |[Cc]ompiled successfully|✓ built in"
    r"|^# pass [1-9]",
    re.MULTILINE,
)
_NOTHING_RAN = re.compile(
    r"^=* ?\d+ (?:skipped|deselected|xfailed)\b.* in \d|no tests ran|^Ran 0 tests|^No tests found",
    re.MULTILINE,
)
_ECHOED_CODE = re.compile(r"(?i)(?:exit|rc|status|code)[\w ]{0,8}?[=: ] ?(\d{1,3})\s*\Z")
# From the most telling kind of line to the least. Group 1 is the error.
_ERROR_LINES = [
    re.compile(pattern, re.MULTILINE)
    for pattern in (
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
]
_FAILED_TEST = re.compile(r"^(?:FAILED|ERROR) (\S+\.py\S*).*", re.MULTILINE)


class Run(NamedTuple):
    command: str
    folder: str
    output: str
    exit_code: int
    time: str


def readable(output: str) -> str:
    """Whole lines from the start and the end, without colours or huge lines."""
    if len(output) > _KEPT_HEAD + _KEPT_TAIL:
        head, tail = output[:_KEPT_HEAD], output[-_KEPT_TAIL:]
        output = head.rpartition("\n")[0] + "\n" + tail.partition("\n")[2]
    lines = _COLOUR.sub("", output).splitlines()
    return "\n".join(line.rstrip() for line in lines if len(line) < 4000 and line.strip())


def failed(run: Run, output: str, check: Step, after: list[Step]) -> bool:
    code = _exit_code(run, output, check, after)
    return check.then != "&" and bool(_FAILED.search(output) if code is None else code)


def passed(run: Run, output: str, check: Step, after: list[Step]) -> bool:
    """Of a check that has not failed. It may have done neither, as far as the log shows."""
    silent = not run.output.strip() and check.shows_all_output and check.filters and not after
    shown = _exit_code(run, output, check, after) == 0 or silent or _PASSED.search(output)
    return check.then != "&" and bool(shown) and not _NOTHING_RAN.search(output)


def _exit_code(run: Run, output: str, check: Step, after: list[Step]) -> int | None:
    """The check's own. A pipe or a later command hides it."""
    code: int | None = run.exit_code
    if check.filters and "pipefail" not in run.command:
        code = None
    elif len(after) == 1 and check.then != "&&" and "$?" in after[0].text:
        echoed = _ECHOED_CODE.search(output[-100:])
        code = int(echoed[1]) if echoed else None
    elif after and (code or any(step.then != "&&" for step in [check, *after[:-1]])):
        code = None
    return code


def symptoms(output: str) -> list[str]:
    for pattern in _ERROR_LINES:
        lines = [found[1] for found in islice(pattern.finditer("\n" + output), 50)]
        if lines:
            lines[1:1] = [found[0] for found in islice(_FAILED_TEST.finditer(output), 1)]
            distinct = dict.fromkeys(line.strip()[:_SYMPTOM_LENGTH] for line in lines)
            return list(distinct)[:_SYMPTOMS]
    return []


def failed_tests(output: str) -> list[str]:
    """The tests that pytest's summary names."""
    return _FAILED_TEST.findall(output)


def summary(output: str) -> str:
    """The line in which a passing run says so, or else its last."""
    lines = output.splitlines()
    telling = next(filter(_PASSED.search, reversed(lines)), lines[-1] if lines else "")
    return telling.strip(" =")[:_SYMPTOM_LENGTH]
