"""What a file is for."""

import re

_LOCK = re.compile(r"(^|/)(go\.(work\.)?sum|[^/]*[.-]lock(b|file|\.\w+)?|npm-shrinkwrap\.json)$")
_NEWS = r"(^|/)(change(log|s)|history|news|releases?(.notes)?)(\.(md|rst|txt))?$|(^|/)\.changeset/"
_WRITING = re.compile(rf"^\.?(docs?|plans?|planning|todos?)/|{_NEWS}", re.IGNORECASE)
_TEST = re.compile(
    r"(^|/)(tests?|__tests__|specs?|testdata|fixtures)/|[._](test|spec)\.|(^|/)test_"
)


def is_generated(path: str) -> bool:
    """Lock files and changelogs, which change all the time and mean nothing by it."""
    return bool(_LOCK.search(path) or re.search(_NEWS, path, re.IGNORECASE))


def is_writing(path: str) -> bool:
    """Text about the code, where a name lives on after the code has lost it."""
    return _WRITING.search(path) is not None


def is_report(data: bytes) -> bool:
    """The page of `compound report`, under any name. It repeats every name that a record uses."""
    return b'<meta name="generator" content="compound report">' in data[:1024]


def is_test(path: str) -> bool:
    return _TEST.search(path) is not None
