"""Whether a command line runs what a record's `commands` name. A pattern is never an expression."""

import re

from compound.shell import commands
from compound.shell.commands import Words, layers, plain_name

_SHELLS = ("bash", "sh", "zsh", "dash", "pwsh", "powershell", "cmd")
_SCRIPT_FLAG = r"(?i)-[a-z]{0,3}c|-command|/c"
_TAKES_A_VALUE = r"-[a-z]{0,4}o|(?i:-executionpolicy)"
_SUBSTITUTION = r"'[^']*+'|\\.|\$\(([^()]*+)\)"
_DEEPEST = 3


def run_by(command: str, depth: int = 0) -> list[Words]:
    """Each simple command, with and without its wrappers, and those that it gives to a shell."""
    found: list[Words] = []
    for tokens in commands.simple(command):
        seen = list(filter(None, layers(list(map(_unquoted, tokens)))))
        found += seen
        scripts = [script for token in tokens for script in _substituted(token)]
        if seen and seen[-1][0] in _SHELLS:
            scripts.append(_script(seen[-1][1:]))
        if depth < _DEEPEST:
            found += [words for script in scripts for words in run_by(script, depth + 1)]
    return found


def matches(pattern: str, run: list[Words]) -> bool:
    """A pattern of several commands, such as `curl | sh`, needs them all."""
    parts = commands.simple(pattern)
    return bool(parts) and all(_is_run(part, run) for part in parts)


def _is_run(part: list[str], run: list[Words]) -> bool:
    """The program is the first word, and the arguments include the rest, in order."""
    program, *wanted = map(_unquoted, part)
    program = plain_name(program)
    return any(_is_program(program, words[0]) and _include(words[1:], wanted) for words in run)


def _is_program(wanted: str, name: str) -> bool:
    name, wanted = name.replace("\\", "/"), wanted.replace("\\", "/")
    return _fits(wanted, name) or _fits(f"*/{wanted}", name)


def _include(arguments: Words, wanted: list[str]) -> bool:
    remaining = iter(arguments)
    return all(any(_is_argument(word, given) for given in remaining) for word in wanted)


def _is_argument(wanted: str, given: str) -> bool:
    return _fits(wanted, given) or (given[:2] == "--" and given.partition("=")[0] == wanted)


def _fits(wanted: str, word: str) -> bool:
    if "*" not in wanted:
        return wanted == word
    first, *middle, last = wanted.split("*")
    at = len(first)
    for piece in middle:
        if (at := word.find(piece, at)) < 0:
            return False
        at += len(piece)
    return word.startswith(first) and word[at:].endswith(last)


def _script(arguments: Words) -> str:
    """What follows a shell's `-c`, or else the file that it runs."""
    for at, word in enumerate(arguments):
        if re.fullmatch(_SCRIPT_FLAG, word):
            return " ".join(arguments[at + 1 :])
        is_value = at and re.fullmatch(_TAKES_A_VALUE, arguments[at - 1])
        if not (word.startswith("-") or is_value):
            return " ".join(f"'{word}'" for word in arguments[at:])
    return ""


def _substituted(token: str) -> list[str]:
    return list(filter(None, re.findall(_SUBSTITUTION, token))) if "$(" in token else []


def _unquoted(token: str) -> str:
    """Quotes inside quotes stay, since the text may be a script."""
    if len(token) > 1 and token[0] == token[-1] and token[0] in "'\"":
        return token[1:-1]
    return commands.unquote(token)
