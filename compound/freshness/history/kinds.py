"""What a file is for."""

import re

from compound.freshness.anchors import traces

_LOCK = re.compile(
    r"(^|/)(go\.(work\.)?sum|npm-shrinkwrap\.json)$|\.lock(b|file)?$|[.-]lock\.(json|ya?ml|hcl)$"
)
# Without a suffix or capitals, `release` and `history` are scripts.
_NEWS = re.compile(
    r"(^|/)((?i:(change(log|s)|history|news|releases?(.notes)?)\.(md|rst|txt)|changelog)"
    r"|CHANGES|HISTORY|NEWS|RELEASES?(.NOTES)?)$|(^|/)\.changeset/"
)
_DOCS = re.compile(r"\.?docs?/|\.(plans?|planning|todos?)/", re.IGNORECASE)
_PLANS = re.compile(r"(plans?|planning|todos?)/", re.IGNORECASE)  # Or a package of that name.
_TEST = re.compile(
    r"(^|/)(tests?|__tests__|specs?|testdata|fixtures)/|[._](test|spec)\.|(^|/)test_"
)


def is_generated(path: str) -> bool:
    """Lock files and changelogs, which change all the time and mean nothing by it."""
    return bool(_LOCK.search(path) or _NEWS.search(path))


def is_writing(path: str) -> bool:
    """Text about the code, where a name lives on after the code has lost it."""
    if _PLANS.match(path) and not traces.is_program(path):
        return True
    return bool(_DOCS.match(path) or _NEWS.search(path))


def is_report(data: bytes) -> bool:
    """The page of `compound report`, under any name. It repeats every name that a record uses."""
    return b'<meta name="generator" content="compound report">' in data[:1024]


def is_test(path: str) -> bool:
    return _TEST.search(path) is not None
