"""Patterns so wide that their card would come with everyday work."""

from collections.abc import Iterator

from compound.base import globs
from compound.base.text import code_span, one_line
from compound.commands.check.finding import Finding
from compound.records.record import Record
from compound.shell import patterns

_LOOKING_AROUND = """
    ls -la; cd src; pwd; cat README.md; head README.md; tail README.md; sed -n 1,9p README.md
    grep -rn word .; rg word; find . -name word; echo word; wc -l README.md; mkdir -p out
    git status; git diff; git log; git show; git add README.md; git branch
"""
# These do many unrelated jobs, so the program alone says little.
_OF_MANY_USES = "python node npm pnpm yarn bun uv go cargo dotnet make docker gh bash sh"
_EVERYDAY = _LOOKING_AROUND + "\n".join(f"{name} --version" for name in _OF_MANY_USES.split())
_ANY_FILES = ("README.md", "src/main.c", "web/pages/home.css")


def patterns_of(record: Record) -> Iterator[Finding]:
    def wide(pattern: str, message: str) -> Finding:
        text = f"{code_span(one_line(pattern, 80))} {message}"
        return Finding("WIDE_PATTERN", record.path, record.line_of(pattern), text, record.id)

    everyday = patterns.run_by(_EVERYDAY) if record.commands else []
    for pattern in record.commands:
        if patterns.matches(pattern, everyday):
            example = " ".join(next(one for one in everyday if patterns.matches(pattern, [one])))
            advice = "Add the subcommand or flag that the lesson is about"
            yield wide(pattern, f"matches everyday commands, such as `{example}`. {advice}.")
    covering = [globs.matching(record.paths, path) for path in _ANY_FILES]
    if all(covering):
        yield wide(covering[0] or "", "covers every file. Name a folder, or use `core`.")
