"""Running guards on code: their own examples, and one version of one file. The hook loads this."""

from __future__ import annotations

import marshal
import os
import re
import sys
from collections import Counter
from contextlib import suppress
from zlib import crc32

from compound.base import limits
from compound.base.light import TYPE_CHECKING, NamedTuple
from compound.guards.guard import Guard, lines_with

if TYPE_CHECKING:
    from collections.abc import Iterable
    from subprocess import Popen
    from typing import Any, Self

    # A match's first and last line and its text; or else, why there is no telling.
    Spans = list[tuple[int, int, str]] | str

_ALLOW = r"compound:allow[ \t]++((?:[\w./-]++(?:, *+)?)++)"
_GAVE_UP = "ast-grep ran out of time or memory"
NO_PARSER = "ast-grep-py is not installed"  # Windows on ARM has no wheel for it.
_STRIKES = 3  # Files on which one guard may do so, before it is left out of the rest.
_KEPT_LINES, _KEPT_LENGTH = 40, 400  # Of a match, to know it again.


class Match(NamedTuple):
    guard: Guard
    path: str
    first: int
    last: int
    text: str
    is_allowed: bool

    @property
    def place(self) -> str:
        """Stays the same when lines move, or are laid out anew."""
        return f"{self.guard.lesson} {checksum(self.path)}{checksum(self.text)}"


class Scan(NamedTuple):
    lines: list[str]
    matches: list[Match]
    unchecked: str = ""  # Why the file may hold other matches too.
    line: int = 1  # Where that cause is.

    def wording(self, match: Match) -> tuple[tuple[str, int], str]:
        """The same for a match that has moved, with the rest of its lines."""
        lines = self.lines[match.first - 1 : min(match.last, match.first + _KEPT_LINES)]
        return match.guard.name, checksum(" ".join(line[:_KEPT_LENGTH] for line in lines))


def checksum(text: str) -> str:
    words = " ".join(re.findall(r"\w+", text))
    return f"{crc32(words.encode(errors='replace')):08x}"


class Scanner:
    """Open it with `with`. ast-grep is started when it is first needed."""

    def __init__(self, seconds: float | None = None) -> None:
        """`seconds` takes the place of the usual allowance for each step."""
        self._seconds = seconds
        self._worker: Popen[bytes] | None = None
        self._strikes = Counter[tuple[str, int]]()
        self._needs: dict[int, tuple[Guard, list[str]]] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stop()

    def fault(self, guard: Guard) -> str:
        """Why the guard is not proven by its examples, if it is not."""
        if lack := guard.lack():
            return lack
        for example, code in (("bad", guard.bad), ("good", guard.good)):
            # As in a file, since some grammars need a line to end.
            (spans,) = self._run([guard], f"{code}\n", guard.language)[0]
            if isinstance(spans, str):
                return "" if spans == NO_PARSER else spans  # Its files will be unchecked.
            if bool(spans) != (example == "bad"):
                return f"it {'matches' if spans else 'does not match'} its `{example}` example"
        return ""

    def scan(
        self, guards: Iterable[Guard], path: str, data: bytes | str, parse: bool = False
    ) -> Scan:
        """`data` may be the reason why the file cannot be read.

        A file that lacks every guard's words is known to pass, and is parsed only on request.
        """
        if isinstance(data, str):
            return Scan([], [], data)
        encoding = "utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig"
        text = data.decode(encoding, "replace").replace("\r\n", "\n")
        if "\n" not in text:
            text = text.replace("\r", "\n")
        if "\0" in text:
            return Scan([], [], "it is not text")
        lower, scan = text.lower(), Scan(text.split("\n"), [])
        by_language: dict[str, list[Guard]] = {}
        for guard in guards:
            if all(word in lower for word in self._needed(guard)):
                by_language.setdefault(guard.language, []).append(guard)
            elif parse:
                by_language.setdefault(guard.language, [])
        for language, group in by_language.items():
            answers, broken, comments = self._run(group, text, language)
            allowed = _allowed(comments)
            if broken:
                scan = scan._replace(unchecked=f"it does not parse as {language}", line=broken)
            for guard, spans in zip(group, answers, strict=True):
                if isinstance(spans, str):
                    scan = scan._replace(unchecked=f"{spans} (a guard of {guard.lesson})")
                else:
                    scan.matches.extend(_matches(guard, path, spans, allowed))
        return scan

    def _needed(self, guard: Guard) -> list[str]:
        if id(guard) not in self._needs:
            self._needs[id(guard)] = guard, guard.needs()
        return self._needs[id(guard)][1]

    def _run(
        self, guards: list[Guard], code: str, language: str
    ) -> tuple[list[Spans], int, list[tuple[int, str]]]:
        """Each guard's matches, the first line that does not parse, and the comments that allow."""
        if not language:
            lines = code.split("\n")
            found = ([(n, n, text) for n, text in lines_with(one.text, lines)] for one in guards)
            return [*found], 0, [(1, code)]
        if not (self._worker or parser_folder()):
            return [NO_PARSER] * len(guards), 0, []
        seconds = self._seconds or limits.GUARD_SECONDS * (1 + len(code) / (256 * limits.KIB))
        answers: list[Spans] = [_GAVE_UP] * len(guards)
        waiting = [n for n, guard in enumerate(guards) if self._strikes[guard.name] < _STRIKES]
        while True:
            self._send((language, code, [_typed(guards[n].rule) for n in waiting], seconds))
            if not isinstance(parsed := self._receive(), tuple):
                return [parsed] * len(guards), 0 if guards else 1, []
            while waiting:
                number = waiting.pop(0)
                answers[number] = self._receive()
                if not self._worker:
                    self._strikes[guards[number].name] += 1
                    break
            if not waiting:
                return answers, parsed[0], parsed[1]

    def _send(self, request: tuple[str, str, list[Any], float]) -> None:
        if not self._worker:
            self._worker = _started()
        data = marshal.dumps(request)
        assert self._worker.stdin
        with suppress(OSError):  # It has ended, which the answer will show.
            self._worker.stdin.write(len(data).to_bytes(4) + data)
            self._worker.stdin.flush()

    def _receive(self) -> Any:
        assert self._worker and self._worker.stdout
        size = int.from_bytes(self._worker.stdout.read(4))
        if size and len(data := self._worker.stdout.read(size)) == size:
            return marshal.loads(data)
        self._stop()
        return _GAVE_UP

    def _stop(self) -> None:
        if self._worker:
            with suppress(OSError), self._worker as worker:
                worker.kill()  # Leaving the block closes its pipes and waits for it.
        self._worker = None


def parser_folder() -> str:
    from importlib.machinery import PathFinder

    package = PathFinder.find_spec("ast_grep_py")
    return os.path.dirname(package.origin or "") if package else ""


def _started() -> Popen[bytes]:
    import subprocess

    script = os.path.join(os.path.dirname(__file__), "worker.py")
    return subprocess.Popen(
        [sys.executable, "-IS", script, parser_folder()],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
    )


def _typed(rule: Any, key: str = "") -> Any:
    """Front matter is read as text, and ast-grep wants these few values otherwise."""
    if isinstance(rule, dict):
        return {name: _typed(value, name) for name, value in rule.items()}
    if isinstance(rule, list):
        return list(map(_typed, rule))
    if key == "reverse":
        return str(rule).lower() == "true"
    return int(rule) if key in ("line", "column") and re.fullmatch(r"\d{1,9}", str(rule)) else rule


def _allowed(comments: list[tuple[int, str]]) -> set[tuple[int, str]]:
    """Each line with each lesson that it names."""
    return {
        (number, name.strip(" ."))
        for first, comment in comments
        if "compound:allow" in comment
        for number, line in enumerate(comment.split("\n"), first)
        for names in re.findall(_ALLOW, line.replace("-->", " "))
        for name in names.split(",")
    }


def _matches(
    guard: Guard, path: str, spans: list[tuple[int, int, str]], allowed: set[tuple[int, str]]
) -> Iterable[Match]:
    """One for each line on which any starts."""
    names = {guard.lesson, guard.lesson.rpartition("/")[2]}
    outermost = {span[0]: span for span in reversed(spans)}
    ends = {last for _, last, _ in spans}
    for first, last, text in sorted(outermost.values()):
        # A formatter moves a comment to the last line. One beside another match is that one's.
        lines = [first, last] if first - 1 in ends else [first - 1, first, last]
        is_allowed = any((line, name) in allowed for line in lines for name in names)
        yield Match(guard, path, first, last, text, is_allowed)
