"""What a command line and its output suggest. A rough reading will do, since nothing is run."""

import os
import re

Steps = list[list[str]]  # The words of each simple command.

_READERS = "cat sed head tail nl less bat type get-content gc"
# What these print is quoted from somewhere, so an error in it is not theirs.
_QUOTERS = f"""{_READERS} grep egrep rg findstr select-string awk cut sort uniq tr tee jq diff wc
    ls dir get-childitem find tree cd pwd echo printf true select-object out-string compound"""
_LAUNCHERS = ("env", "xargs", "sudo", "time")
_GIT_QUOTERS = ("diff", "log", "show", "grep", "blame", "status")
_COMMAND_LENGTH, _ENDS = 4000, 20_000

# Patterns stay strings so that most events compile none of them.
_WORD = r"""\d?>&\d|[;|&\n]|(?:"[^"]*"|'[^']*'|[^\s;|&])+"""
_FAILURE = (
    r"(?:Error|Exception|Expired|\berror|\bfatal|\bpanic)(?:[:=\[]| [A-Z\[]| in thread)"
    r"|\wError\r?(?:\n|$)|\.(?:errors|exceptions)\.[A-Z]|\bFAIL|\b[1-9]\d{0,5} (?:fail|error)"
    r"|[Ff]ailed(?::| to| with)|xit(?:ed|ed with)? (?:code |status )?[1-9]"
    r"|\b(?:ERROR|FATAL)\b|(?:^|\n|: )(?:[Cc]annot|[Cc]ould not|[Uu]nable to) "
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
    return [words for words in map(_from_program, found) if words]


def _from_program(words: list[str]) -> list[str]:
    """`LC_ALL=C xargs /bin/grep x` as `grep x`."""
    for position, word in enumerate(words):
        if "=" not in word and word not in _LAUNCHERS and not word.startswith("-"):
            name = word.replace("\\", "/").rpartition("/")[2].lower().removesuffix(".exe")
            return [name, *words[position + 1 :]]
    return []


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
    return any(mark in last for mark in "|;\n") and only_quotes(steps(last)[1:][-1:])


def _quotes(words: list[str]) -> bool:
    pairs = zip(["", *words], words, strict=False)
    # Without options, and the values of git's -C and -c.
    named = (word for before, word in pairs if word[:1] != "-" and before.lower() != "-c")
    program, action = [*named, "", ""][:2]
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
    if "\x1b" in ends:
        ends = re.sub(r"\x1b\[[\d;]{0,40}m", "", ends)
    if not _mentions_failure(ends):
        return False
    # Passing tests log errors on purpose, so a runner's closing summary has the last word.
    summary = "\n".join(ends.rstrip().splitlines()[-_SUMMARY_LINES:])
    if (passed := re.search(_PASSED, summary)) and not re.search(_NOT_ALL_PASSED, summary):
        return _mentions_failure(summary[passed.end() :])
    return True


def _mentions_failure(text: str) -> bool:
    lines, lowered = f"\n{text}", text.lower()
    if any(phrase in lines for phrase in _FAILURE_PHRASES):
        return True
    is_hinted = any(hint in lowered for hint in _FAILURE_HINTS.split())
    return is_hinted and re.search(_FAILURE, text) is not None
