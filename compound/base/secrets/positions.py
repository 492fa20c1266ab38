"""Credentials that only their position gives away: in a call, a dialogue or a row."""

import re
from collections.abc import Iterator

from compound.base.secrets import values
from compound.base.secrets.values import Rule, Secret, apply

_QUOTED = r"""["']([^"'\s]{6,200}+)["']"""
_ARGUMENT = r"""(?:"[^"\n]{0,200}+"|'[^'\n]{0,200}+'|[\w.$]{1,40}+), ?"""
_WORD = r"([!#-&(-_a-~]{6,200}+)"
_RULES = (
    Rule(
        "password in a call",
        ("bcrypt.", "password_hash(", "_password("),
        rf"(?:bcrypt\.(?:hash|compare|checkpw)\w{{0,4}}|password_hash|_password)\(b?{_QUOTED}",
        values.stands_out,
    ),
    Rule(
        "password in a browser test",
        (".fill(", ".type(", "keys("),
        rf"passw[^\n()]{{0,30}}+\){{1,2}}\.(?:fill|type|send_?keys)\({_QUOTED}",
        values.is_contrived,
    ),
    Rule(
        "password in an expect script",
        ("send",),
        r"assword[^\n]{0,20}?\s{1,20}+(?:\w{1,20}\.)?send(?:line)?[ (](?:-- )?"
        r"[\"']([^\"'\s\\]{6,200})",
        values.is_contrived,
        needs="assword",
    ),
    Rule(
        "password in a device's settings",
        ("enable secret", "enable password", "username ", "community ", "key-string", "isakmp "),
        r"(?:(?:enable|username \S{1,40}(?: privilege \d\d?)?) (?:secret|password)(?: \d)?"
        rf"|snmp-server community|key-string|isakmp key) {_WORD}",
        values.stands_out,
    ),
    Rule(
        "password in an address",  # With no scheme.
        ("root:", "admin:", "user:", "app:", "postgres:"),
        r"(?<![^\s\"'`=(])[a-z_][\w-]{1,30}+:([^\s@/:\"'`]{7,100}+)@[a-z\d][\w.-]{1,100}+[:/]\w",
        values.stands_out,
        needs="@",
    ),
)
_CONNECTING = Rule(
    "password in a call",
    ("connect(", "connection(", "wifi.begin(", "mysqli(", "pdo(", "bind_s("),
    r"(?:connect|connection|wifi\.begin|mysqli|pdo|bind_s)\( ?"
    rf"(?:{_ARGUMENT}){{1,2}}{_QUOTED}",
    lambda value: values.stands_out(value) and not re.search("[:/.]", value),
)
_AUTH = Rule(  # Redis's command.
    "password", ("AUTH ",), rf"(?m)(?:^|> |`)AUTH (?:[a-z]\w{{0,30}} )?{_WORD}", values.stands_out
)


def find(text: str, lowered: str) -> Iterator[Secret]:
    yield from apply(_RULES, text, lowered)
    # Tracebacks are full of calls that connect, but few are given a string after a comma.
    if any(map(text.__contains__, (', "', ", '", ',"', ",'"))):
        yield from apply((_CONNECTING,), text, lowered)
    yield from apply((_AUTH,), text, text)
    for separator in ",\t":
        if "\n" in text and separator + "password" in lowered:
            yield from _rows(text, separator)


def _rows(text: str, separator: str) -> Iterator[Secret]:
    """The cells under a heading of "password", in CSV or TSV."""
    at = width = column = 0
    for line in text.split("\n"):
        cells = line.rstrip("\r").split(separator)
        if "password" in (headings := [cell.lower() for cell in cells])[1:]:
            width, column = len(cells), headings.index("password")
        elif len(cells) != width:
            width = 0
        elif len(cell := cells[column]) < 200 and " " not in cell and values.stands_out(cell):
            start = at + sum(map(len, cells[:column])) + column
            yield Secret(start, start + len(cell), "password")
        at += len(line) + 1
