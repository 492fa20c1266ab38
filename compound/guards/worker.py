"""The process in which ast-grep runs, started by `scanner.py` as a bare script.

A repository's rule can take ast-grep any time at all, with Python's lock held, or overflow its
stack. Here that ends only this process. Each request names a language, some code, the rules and
the seconds for each step. It gets one answer for the parse, then one for each rule.
"""

import faulthandler
import marshal
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ast_grep_py import Config, SgNode

# The parser reports what it could not place, and makes up an empty token for what it missed.
_BROKEN: "Config" = {"rule": {"any": [{"kind": "ERROR"}, {"regex": "^$"}]}}
_CLOSERS = (")", "]", "}", '"', "'", "end", "fi", "done")
_ALLOWING: "Config" = {"rule": {"regex": "compound:allow"}}


def _parsed(root: "SgNode", has_exceptions: bool) -> tuple[int, list[tuple[int, str]]]:
    """The first line that does not parse, or 0, and the comments that allow something."""
    broken = (node for node in root.find_all(_BROKEN) if node.kind() in ("ERROR", *_CLOSERS))
    nodes = root.find_all(_ALLOWING) if has_exceptions else []
    comments = [(_lines(node)[0], node.text()) for node in nodes if "comment" in node.kind()]
    return next((_lines(node)[0] for node in broken), 0), comments


def _lines(node: "SgNode") -> tuple[int, int]:
    start, end = node.range().start, node.range().end
    return start.line + 1, max(start.line + 1, end.line + bool(end.column))


def _answer(value: object) -> None:
    data = marshal.dumps(value)  # type: ignore[arg-type]
    sys.stdout.buffer.write(len(data).to_bytes(4) + data)
    sys.stdout.buffer.flush()


def main() -> None:
    # The package's own folder, so that its library loads without `typing`, at half the cost.
    sys.path.insert(0, sys.argv[1])
    from ast_grep_py import SgRoot

    while size := int.from_bytes(sys.stdin.buffer.read(4)):
        language, code, rules, seconds = marshal.loads(sys.stdin.buffer.read(size))
        faulthandler.dump_traceback_later(seconds, exit=True)
        try:
            root = SgRoot(code, language).root()
        except BaseException:  # A Rust panic is no `Exception`.
            _answer(f"ast-grep has no language `{language}`. Use `text` for such files")
            rules = []
        else:
            _answer(_parsed(root, "compound:allow" in code))
        for rule in rules:
            faulthandler.dump_traceback_later(seconds, exit=True)
            try:
                nodes = root.find_all({"rule": rule})
                _answer([(*_lines(node), node.text()[:200]) for node in nodes])
            except BaseException as error:
                cause = str(error).partition("Stack backtrace")[0].strip().split("\n")[-1]
                _answer(f"its rule does not compile: {cause.lstrip(' 0123456789:').rstrip('.')}")
        faulthandler.cancel_dump_traceback_later()


if __name__ == "__main__":
    main()
