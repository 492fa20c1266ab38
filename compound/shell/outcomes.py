"""Whether a command failed. The hook and `extract` both ask here."""

import re

from compound.base.light import NamedTuple
from compound.base.text import without_colour
from compound.shell.commands import Step, quotes, simple

_END_LENGTH, _SUMMARY_LINES, _VERDICT_LINES = 20_000, 6, 30
# Patterns stay strings so that most of the hook's events compile none of them.
_FAILURE = (
    r"(?:Error|Exception|Expired|\berror|\bfatal|\bpanic)(?:[:=\[]| [A-Z\[]| in thread)"
    r"|\wError\r?(?:\n|$)|\.(?:errors|exceptions)\.[A-Z]|\bFAIL|\b[1-9]\d{0,5} (?:fail|error)"
    r"|[Ff]ailed(?::| to| with)|xit(?:ed|ed with)? (?:code |status )?[1-9]"
    r"|# fail [1-9]|\b(?:ERROR|FATAL)\b|(?:^|\n|: )(?:[Cc]annot|[Cc]ould not|[Uu]nable to) "
)
_FAILURE_HINTS = "err xception expired fail fatal panic xit not unable"  # Each match holds one.
# Some lack a first letter, which comes in either case.
_FAILURE_PHRASES = (
    *("Traceback (most", "panicked at", "Segmentation fault", "core dumped", "\nKilled", "\nE   "),
    *(": not found", "command not found", "is not recognized as", "No such file", "o space left"),
    *("ermission denied", "ccess is denied", "onnection refused", "already in use", "timed out"),
    *("ECONNRE", "EADDRINUSE", "ENOENT", "EACCES", "ETIMEDOUT", "ERR!", "npm error", ": *** "),
    *("No module named", "undefined reference", ": undefined: ", "uild failed", "\nnot ok "),
    *("[rejected]", "CONFLICT (", "✗", "✘", "✕", "错误:", "错误：", "异常:", "异常：", "失败"),
    *("无法", "超时", "拒绝", "找不到", "未找到", "权限不", "不是内部或外部命令"),
)
_PASSED = (
    r"(?m)(?<![\w.])[1-9]\d* pass(?:ed|ing)\b|^ *[1-9]\d* pass$|^(?:OK|PASS|ok)\b|^test result: ok"
    r"|^All checks passed|^Success: |BUILD SUCCESS|^Build succeeded|^ +Finished "
    r"|[Cc]ompiled successfully|✓ built in|^# pass [1-9]"
)
_ALL_PASSED = r"(?m)^\W{0,80}(?:Tests:? +)?\d{1,9} pass(?:ed|ing)?\b|^OK\b|^ok  |^test result: ok"
_NOT_ALL_PASSED = r"FAIL|\b[1-9]\d{0,5} (?:fail|error)"
_NOTHING_RAN = (
    r"(?m)^=* ?\d+ (?:skipped|deselected|xfailed)\b.* in \d|no tests ran|^Ran 0 tests"
    r"|^No tests found"
)
_PASS_THROUGH = ("tail", "head", "tee", "cat", "select-object", "out-string")
_SPEAKERS = ("bash", "zsh", "sh", "(eval)", "fatal", "error", "usage")
_ECHOED_CODE = r"(?i)(?:exit|rc|status|code)[\w ]{0,8}?[=: ] ?(\d{1,3})\s*\Z"


class Run(NamedTuple):
    command: str
    folder: str
    output: str
    exit_code: int | None  # None where the host does not say.
    time: str = ""


def failed(run: Run, check: Step, after: list[Step]) -> bool:
    """Whether the step `check` failed: by its own exit code, or else by the output's words."""
    if check.then == "&":
        return False
    code = _own_exit_code(run, check, after)
    return _reads_as_failure(run.output) if code is None else code != 0


def any_failed(run: Run, steps: list[Step]) -> bool:
    """Whether the command as a whole failed, or the last step that does more than quote text."""
    if run.exit_code:
        return True
    working = [at for at, step in enumerate(steps) if not step.only_quotes]
    if not working:
        return False
    last, after = steps[working[-1]], steps[working[-1] + 1 :]
    if last.then == "&":
        return _reads_as_failure(run.output)
    if not quotes(last.stages[-1]):  # A pipeline's exit code is that of its last program.
        last = last._replace(filters=())
    return failed(run, last, after)


def complaints(output: str, steps: list[Step]) -> str:
    """Of commands that only quote text, the lines that are their own, or the shell's."""
    programs = (words[0].rpartition("/")[2] for step in steps for words in step.stages)
    speakers = {*_SPEAKERS, *programs}
    lines = without_colour(output).splitlines()
    named = ((line.partition(":")[0].rpartition("/")[2].rstrip().lower(), line) for line in lines)
    return "\n".join(line for speaker, line in named if speaker in speakers)


def shells_own(output: str) -> str:
    """The lines in which the shell refuses a part of a command that passes all the same."""
    if "sh:" not in output and "(eval):" not in output:
        return ""
    return "\n".join(re.findall(r"(?m)^(?:\(eval\)|zsh|bash):(?: line )?\d+: .*", output))


def passed(run: Run, check: Step, after: list[Step]) -> bool:
    """A check may have neither failed nor passed, as far as the output shows."""
    if hides_exit_code(run.command, [check, *after][-1]):
        run = run._replace(exit_code=None)
    output = _ends(run.output)
    if check.then == "&" or failed(run, check, after) or re.search(_NOTHING_RAN, output):
        return False
    is_shown = not check.written and all(words[0] in _PASS_THROUGH for words in check.filters)
    is_seen_whole = run.exit_code == 0 and is_shown
    return is_seen_whole or _own_exit_code(run, check, after) == 0 or bool(verdict(output))


def verdict(output: str) -> str:
    """The last line in which a run says that it passed."""
    lines = reversed(_ends(output[-_END_LENGTH:]).splitlines()[-_VERDICT_LINES:])
    return next(filter(re.compile(_PASSED).search, lines), "").strip(" =")


def hides_exit_code(command: str, last: Step) -> bool:
    """A `cd` or an assignment is no step, but after the last one its code is the command's."""
    if last.text.startswith("! "):
        return True
    is_followed = simple(command)[-1:] != simple(last.text)
    return is_followed and last.then != "&&" and not last.filters


def _own_exit_code(run: Run, check: Step, after: list[Step]) -> int | None:
    """A pipe or a later command hides it."""
    if check.filters and "pipefail" not in run.command:
        return None
    if len(after) == 1 and check.then != "&&" and "$?" in after[0].text:
        echoed = re.search(_ECHOED_CODE, without_colour(run.output[-100:]))
        return int(echoed[1]) if echoed else None
    if after and (run.exit_code or any(step.then != "&&" for step in [check, *after[:-1]])):
        return None
    return run.exit_code


def _ends(output: str) -> str:
    if len(output) > 2 * _END_LENGTH:
        output = f"{output[:_END_LENGTH]}\n{output[-_END_LENGTH:]}"
    return without_colour(output).replace("\r\n", "\n")


def _reads_as_failure(output: str) -> bool:
    ends = _ends(output)
    if not _mentions_failure(ends):
        return False
    # Passing tests log errors on purpose, so a runner's closing summary has the last word.
    summary = "\n".join(ends.rstrip().splitlines()[-_SUMMARY_LINES:])
    if (passed := re.search(_ALL_PASSED, summary)) and not re.search(_NOT_ALL_PASSED, summary):
        return _mentions_failure(summary[passed.end() :])
    return True


def _mentions_failure(text: str) -> bool:
    lines, lowered = f"\n{text}", text.lower()
    if any(phrase in lines for phrase in _FAILURE_PHRASES):
        return True
    is_hinted = any(hint in lowered for hint in _FAILURE_HINTS.split())
    return is_hinted and re.search(_FAILURE, text) is not None
