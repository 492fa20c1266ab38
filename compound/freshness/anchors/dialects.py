"""The mode `syntax`: `code`, after rewriting what that mode misreads in some languages.

Stored anchors depend on this output. Changing it needs a new mode name.
"""

import re

from compound.freshness.anchors import statements
from compound.freshness.anchors.statements import Statement

MODE = "syntax"
_QUOTED = r"""'[^'\n]*+'|"[^"\n]*+\""""
_SLASH_STAR = r"/\*(?![!+])[\s\S]*?(?:\*/|\Z)"  # `/*!` and `/*+` are read by SQL servers.
_COMMENTS = {
    "sql": rf"{_SLASH_STAR}|--.*",
    "tf hcl": rf"{_SLASH_STAR}|(?<!:)//.*",
    "rb rake gemspec gemfile rakefile": r"^=begin\b[\s\S]*?(?:^=end\b.*|\Z)",
    "pl pm": r"^=[a-z][\s\S]*?(?:^=cut\b.*|\Z)",
    "lua": r"--\[\[[\s\S]*?(?:\]\]|\Z)|--.*",
    "hs elm": r"\{-(?!#)[\s\S]*?(?:-\}|\Z)|-- .*",
    "ps1 psm1": r"<#[\s\S]*?(?:#>|\Z)",
    "html htm xml xaml csproj plist svg vue svelte": r"<!--[\s\S]*?(?:-->|\Z)",
}
# What is expanded between double quotes, and is plain text between single ones.
_EXPANDED = {
    "rb rake gemspec gemfile rakefile": r"#[{$@]|\\[^'\"\\]",
    "pl pm php": r"[$@][\w{]|\\[^'\"\\]",
    "toml yaml yml": r"\\",
}
# Suffixes that `code` does not know, under one that it does.
_READ_AS = dict.fromkeys(("rake", "gemspec", "gemfile", "rakefile"), "rb")
_READ_AS |= {"pm": "pl", "psm1": "ps1", "hcl": "tf"}
_INTERPRETERS = dict.fromkeys(("sh", "bash", "zsh", "dash", "ksh"), "sh")
_INTERPRETERS |= {"python": "py", "node": "js", "ruby": "rb", "perl": "pl", "pwsh": "ps1"}
_JSX_SPACE = r"""\{(?:" "|' ')\}"""  # Prettier adds it where it wraps a line.


def split(source: str, path: str) -> list[Statement]:
    suffix = _suffix(source, path)
    if comment := _entry(_COMMENTS, suffix):
        source = re.sub(f"(?m)({comment})|{_QUOTED}", _without_comment, source)
    if expanded := _entry(_EXPANDED, suffix):
        source = re.sub(_QUOTED, lambda found: _marked(found[0], expanded), source)
    if _has_jsx(source, suffix):
        source = re.sub(_JSX_SPACE, " ", source)
    return statements.split(source, f"file.{_READ_AS.get(suffix, suffix)}", "code")


def is_misread(source: str, path: str) -> bool:
    """Whether `code` could get a later version of this file wrong."""
    suffix = _suffix(source, path)
    if suffix in ("toml", "yaml", "yml"):
        return "\\" in source
    is_special = bool(_entry(_COMMENTS, suffix) or _entry(_EXPANDED, suffix))
    return is_special or _has_jsx(source, suffix) or suffix != _suffix("", path)


def _suffix(source: str, path: str) -> str:
    name = path.rpartition("/")[2].lower()
    if "." not in name and source.startswith("#!"):
        words = re.findall("[a-z]+", source[:200].partition("\n")[0])
        return next(filter(None, map(_INTERPRETERS.get, words)), name)
    return name.rpartition(".")[2]


def _entry(table: dict[str, str], suffix: str) -> str | None:
    return next((value for known, value in table.items() if suffix in known.split()), None)


def _has_jsx(source: str, suffix: str) -> bool:
    return suffix in ("jsx", "tsx") or (suffix in ("js", "mjs") and "</" in source)


def _without_comment(found: re.Match[str]) -> str:
    return " " + "\n" * found[0].count("\n") if found[1] else found[0]


def _marked(quoted: str, expanded: str) -> str:
    is_literal = quoted.startswith("'") and re.search(expanded, quoted)
    return f"literal {quoted}" if is_literal else quoted
