"""The files whose text may be in a command's output."""

import posixpath
import re

from compound.shell import causes, error_lines, purposes
from compound.shell.commands import Step, join
from compound.shell.outcomes import Run

_PATH = r"(?<![\w.~/\\@$-])((?:[A-Za-z]:)?[\w.~/\\@$-]++)"
# As in `a.yml:3:1`, `.env: line 3`, `"a.py", line 3` and `a.ts(3,1)`.
_LOCATED = re.compile(rf"{_PATH}(?:[:(]\d|['\"`]?[:,]? \(?(?:at |on )?line:? \d)")
_ABOUT_CONTENT = re.compile(
    r"(?i)pars[ei]|decod|syntax|解析|无效"
    r"|(?<![\w./-])(?:invalid|unexpected|unknown|illegal|malformed|duplicate|bad|value)\b"
)
_FED = re.compile(r"(?:\$\(cat |`cat |(?<!<)<(?![<(])) *['\"]?([\w.~/\\@$-]+)")
# What is installed or built is git-ignored too, but it is in every stack trace and is no secret.
_GENERATED = re.compile(r"/(?:node_modules|(?:site|dist)-packages|\.?venv|vendor|dist|target)/")


def fed(command: str, steps: list[Step]) -> list[str]:
    """Those that it prints, or takes its arguments or its input from."""
    taken = _FED.findall(command) if "<" in command or "cat " in command else []
    folders = {step.folder for step in steps if any(name in step.text for name in taken)}
    return purposes.printed_by(steps) + [join(one, name) for one in folders for name in taken]


def quoted(run: Run, steps: list[Step]) -> set[str]:
    """Those that it was fed, and those that its errors are about, as parsers quote their input."""
    output = error_lines.readable(run.output)
    names = set(_LOCATED.findall(output))
    for cause in causes.causes(run.output, run.command):
        if _ABOUT_CONTENT.search(cause.line):
            names.update(re.findall(_PATH, cause.line))
    folders = {step.folder for step in steps}
    paths = {join(one, name.rstrip(".")) for name in filter(_is_file, names) for one in folders}
    for step in steps:
        given = (word.rpartition("=")[2] for word in step.words[1:])
        paths.update(
            join(step.folder, name)
            for name in filter(_is_file, given)
            if posixpath.basename(name) in output and name not in step.written
        )
    return {path for path in paths if not _GENERATED.search(path)}.union(fed(run.command, steps))


def _is_file(name: str) -> bool:
    return re.search(r"[./\\][A-Za-z_]", name) is not None and " " not in name
