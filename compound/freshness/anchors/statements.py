"""A file as a list of statements that stays the same when the file is reformatted.

Stored anchors depend on this output. A change to it needs a new name in MODES.
"""

import re
from typing import NamedTuple

from compound.freshness.anchors import lexing
from compound.freshness.anchors.lexing import Token

# From the most forgiving to the strictest: `code` ignores comments and layout, `text` ignores
# only spacing and quote style, and `exact` nothing.
MODES = ("code", "text", "exact")
_SUFFIXES = {
    "python": "py pyi pyw bzl",
    "script": "js jsx mjs cjs ts tsx mts cts json jsonc json5 css scss less php dart vue svelte",
    "braces": "c h cc cpp cxx hpp cs go java kt kts rs scala swift proto zig gradle",
    "yaml": "yaml yml",
    "shell": "sh bash zsh ps1 mk makefile dockerfile",
    "hashes": "rb pl r toml cfg ini conf tf cmake",
}
_LANGUAGES = {suffix: name for name, known in _SUFFIXES.items() for suffix in known.split()}
# A longer argument list is split at its commas, so that an edit to one item spares the rest.
_SHORT_GROUP = 60
_INFIX = {*"=+/%|^.,?:", "&&", "||", "??", "=>", "->", ":=", "==", "!=", "===", "!==", "<=", ">="}
_CONTINUES_BEFORE = _INFIX | {*"-*&<(["}
_CONTINUES_AFTER = _INFIX | {*">{)]", "?."}
_BLOCK_WORDS = {"if", "elif", "else", "for", "while", "try", "except", "finally", "with", "def"}
_BLOCK_WORDS |= {"class", "async"}

# This mode is `code`, after rewriting what that one misreads in some languages.
SYNTAX = "syntax"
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


class Statement(NamedTuple):
    key: str
    depth: int
    first: int
    last: int


def split(source: str, path: str, mode: str) -> list[Statement]:
    if mode == SYNTAX:
        return _in_its_dialect(source, path)
    suffix = path.rpartition("/")[2].rpartition(".")[2].lower()
    language = _LANGUAGES.get(suffix, "") if mode == "code" else ""
    if mode == "exact":
        return [Statement(line, 0, n, n) for n, line in enumerate(source.split("\n"), 1)]
    if language in ("python", "script", "braces"):
        return _Splitter(lexing.tokens(source.replace("\t", " " * 8), language), language).run()
    if language == "shell" and suffix in ("mk", "makefile"):
        source = source.replace("\n\t", "\n> ")  # Only a tab starts a recipe's line.
    return _by_line(source, language)


def _by_line(source: str, language: str) -> list[Statement]:
    statements = []
    margins: list[int] = []
    parents: list[str] = []
    for number, line in enumerate(source.split("\n"), 1):
        if language and "#" in line:
            line = re.sub(r"^\s*#(?!!).*|\s#\s[^\"'#]*$", "", line)
        if not (key := _line_key(line, language)):
            continue
        depth = 0
        if language == "yaml":
            # A list nests the same whether or not its dashes are indented.
            depth = _depth(margins, len(line) - len(line.lstrip(" -")))
            parents[depth - 1 :] = [key]
            key = " ".join(parents[-2:])  # The same line under another key is another setting.
        statements.append(Statement(key, depth, number, number))
    return statements


def _line_key(line: str, language: str) -> str:
    if language == "shell":  # Quotes and the spaces between words have meaning.
        return " ".join(line.split())
    return " ".join(re.findall(r"\w+|\S", line.replace("'", '"')))


def _depth(margins: list[int], margin: int) -> int:
    while margins and margins[-1] >= margin:
        margins.pop()
    margins.append(margin)
    return len(margins)


class _Splitter:
    def __init__(self, tokens: list[Token], language: str) -> None:
        self._tokens, self._python = tokens, language == "python"
        self._partner = lexing.partners([token.text for token in tokens])
        self._statements: list[Statement] = []
        self._pending: list[Token] = []
        self._margins: list[int] = []
        self._indent = 0
        self._nesting = 0

    def run(self) -> list[Statement]:
        index = 0
        while index < len(self._tokens):
            index = self._step(index) + 1
        self._end()
        return self._statements

    def _step(self, index: int) -> int:
        """Take one token, or one short group. Returns the index of the last token taken."""
        token, partner = self._tokens[index], self._partner.get(index, index)
        if self._starts_statement(index):
            self._end()
            if self._python:
                self._indent = _depth(self._margins, token.column)
        if partner > index and self._is_short_group(index, partner):
            self._pending += self._tokens[index : partner + 1]
            return partner
        if partner < index:
            self._end()
            self._nesting -= 1
        if token.text == ";" or (token.text == "," and self._nesting):
            self._end()
            return index
        self._pending.append(token)
        if partner > index:
            self._end()
            self._nesting += 1
        elif self._python and token.text == ":" and self._pending[0].text in _BLOCK_WORDS:
            self._end()
            if not token.enclosed:
                self._indent += 1  # For a body on the same line.
        return index

    def _is_short_group(self, opening: int, closing: int) -> bool:
        inside = self._tokens[opening : min(closing, opening + _SHORT_GROUP)]
        return closing - opening < _SHORT_GROUP and all(token.text != "{" for token in inside)

    def _starts_statement(self, index: int) -> bool:
        if not index:
            return True
        previous, token = self._tokens[index - 1 : index + 1]
        on_new_line = token.first > previous.last and not token.enclosed
        if self._python:
            return on_new_line
        if token.text in _CONTINUES_AFTER or previous.text in _CONTINUES_BEFORE:
            return False
        # The body of an `if` without braces belongs to it, on whichever line it stands.
        head = self._tokens[self._partner.get(index - 1, index) - 1].text
        if previous.text == "else" or (previous.text == ")" and head in ("if", "for", "while")):
            return False
        return on_new_line or (previous.text == "}" and token.text[0].isalpha())

    def _end(self) -> None:
        pending, self._pending = self._pending, []
        is_docstring = self._python and len(pending) == 1 and pending[0].text[0] == "'"
        if pending and not (is_docstring and not pending[0].enclosed):
            key = " ".join(token.text for token in pending)
            depth = self._indent + self._nesting
            self._statements.append(Statement(key, depth, pending[0].first, pending[-1].last))


def _in_its_dialect(source: str, path: str) -> list[Statement]:
    suffix = _suffix(source, path)
    if comment := _entry(_COMMENTS, suffix):
        source = re.sub(f"(?m)({comment})|{_QUOTED}", _without_comment, source)
    if expanded := _entry(_EXPANDED, suffix):
        source = re.sub(_QUOTED, lambda found: _marked(found[0], expanded), source)
    if _has_jsx(source, suffix):
        source = re.sub(_JSX_SPACE, " ", source)
    return split(source, f"file.{_READ_AS.get(suffix, suffix)}", "code")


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
