"""What a command line and its output suggest. A rough reading will do, since nothing is run."""

import os
import re

Steps = list[list[str]]  # The words of each simple command.

_READERS = "cat sed head tail nl less bat type get-content gc"
# What these print is quoted from somewhere, so an error in it is not theirs.
_QUOTERS = f"""{_READERS} grep egrep rg findstr select-string awk cut sort uniq tr tee jq diff wc
    ls dir get-childitem find tree cd pwd echo printf true select-object out-string compound"""
_GIT_QUOTERS = ("diff", "log", "show", "grep", "blame", "status")
_COMMAND_LENGTH, _ENDS = 4000, 20_000

# Patterns stay strings so that most events compile none of them.
_WORD = r""""[^"]*"|'[^']*'|\d?>&\d|[;|&\n]|[^\s;|&]+"""
_FAILURE = (
    r"(?:Error|Exception|Expired|\berror|\bfatal|\bpanic)(?:[:=\[]| [A-Z\[]| in thread)"
    r"|\bFAIL|\b[1-9]\d{0,5} (?:fail|error)|Traceback \(most|panicked at|ERR!|: not found"
    r"|command not found|No such file|[Pp]ermission denied|onnection refused|Segmentation fault"
    r"|is not recognized as|[Ff]ailed(?::| to| with)|xit(?:ed|ed with)? (?:code |status )?[1-9]"
    r"|\b(?:ERROR|FATAL)\b|(?:^|\n|: )(?:[Cc]annot|[Cc]ould not|[Uu]nable to) |timed out"
    r"|[✗✘✕]|(?:错误|异常)[:：]|失败|无法|超时"
)
_FAILURE_HINTS = (
    "err xception expired fail fatal panic trace no denied refused fault exit able timed"
)
_PASSED = r"(?m)^\W{0,80}(?:Tests:? +)?\d{1,9} pass(?:ed|ing)?\b|^OK\b|^ok  |^test result: ok"
_NOT_ALL_PASSED = r"FAIL|\b[1-9]\d{0,5} (?:fail|error)"
_SUMMARY_LINES = 6


def steps(command: str) -> Steps:
    found: Steps = [[]]
    for word in re.findall(_WORD, command[:_COMMAND_LENGTH]):
        if word in ";|&\n":
            found.append([])
        else:
            found[-1].append(word.strip("\"'"))
    return [[words[0].lower(), *words[1:]] for words in found if words]


def outline(command: str) -> str:
    """Enough to know it by. Options and variables may hold passwords that no mask would catch."""
    first_line = steps(command.lstrip().partition("\n")[0])
    named = ([word for word in words if "=" not in word][:2] for words in first_line)
    return "; ".join(" ".join(word for word in words if word[:1] != "-") for words in named)


def only_quotes(command: Steps) -> bool:
    return bool(command) and all(map(_quotes, command))


def hides_status(command: str) -> bool:
    """In `pytest | tail` and `make; echo $?`, the exit code is that of the last word."""
    last = command.rpartition("&&")[2]
    return ("|" in last or ";" in last) and only_quotes(steps(last)[1:][-1:])


def _quotes(words: list[str]) -> bool:
    program, action = [*(word for word in words if not word.startswith("--")), "", ""][:2]
    if program == "git":
        return action in _GIT_QUOTERS
    return program in _QUOTERS.split() and (program, action) != ("compound", "verify")


def files_read(command: Steps, folder: str) -> list[str]:
    files: list[str] = []
    for program, *arguments in command:
        if program == "cd" and arguments:
            folder = os.path.join(folder, arguments[-1])
        elif program in _READERS.split():
            files += filter(os.path.isfile, (os.path.join(folder, word) for word in arguments))
    return files


def reads_as_failure(output: str) -> bool:
    ends = output if len(output) < 2 * _ENDS else f"{output[:_ENDS]}\n{output[-_ENDS:]}"
    lowered = ends.lower()
    if ends.isascii() and not any(hint in lowered for hint in _FAILURE_HINTS.split()):
        return False
    if "\x1b" in ends:
        ends = re.sub(r"\x1b\[[\d;]{0,40}m", "", ends)
    # Passing tests log errors on purpose, so a runner's closing summary has the last word.
    summary = "\n".join(ends.rstrip().splitlines()[-_SUMMARY_LINES:])
    if (passed := re.search(_PASSED, summary)) and not re.search(_NOT_ALL_PASSED, summary):
        ends = summary[passed.end() :]
    return re.search(_FAILURE, ends) is not None
