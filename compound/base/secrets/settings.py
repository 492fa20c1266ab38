"""Credentials that a name gives away: in settings, code, addresses, headers and cookies."""

import re
from collections.abc import Iterator

from compound.base.secrets import values
from compound.base.secrets.values import Rule, Secret, apply

_HINTS = ("pass", "pw", "psk", "secret", "token", "key", "auth", "cred", "sess", "sig", "_pat")
_SIGNS = frozenset("=:：>\"'`*]\\?\t")
_ENDINGS = (
    r"(?:pass(?:w(?:or)?d|phrase|code)?|pwd?|psk|secret|token|key|auth|cred(?:ential)?s?"
    r"|sess(?:ion)?(?:[-_]?id)?|sig(?:nature)?|_pat)"
    r"(?:[-_]?(?:\d|base|data|value|prod|dev|test|old|new|confirm(?:ation)?))?"
)
_LONGEST, _NAME_REACH = 400, 60
_QUOTED = r"""\\?"((?:[^"\\\n]|\\[^"\n]){1,400}+)\\?"|'([^'\n]{1,400}+)'|`([^`\n]{1,400}+)`"""
# It ends where the next parameter begins.
_BARE = r"""(?:(?!&(?:amp;)?[\w.\[\]-]{1,40}=|&&|[,;]\w{1,40}[=:]|</)[!#-&(-:<-\[\]-_a-~])"""
_ASSIGNED = (
    rf"{_ENDINGS}(?:\\?[\"'`])?\]?\**"
    r"(?:(?:: ?(?:str|string|&str)| string)?[ \t]{0,30}+(?:=>|[:?]?=|[:：])\**[ \t]{0,30}+"
    r"|\"?>|[\"']?,?\s{1,40}+[\"']?value[\"']?[:=] ?)"
    rf"(?=(?:[brun@]?(?:{_QUOTED})|({_BARE}{{1,{_LONGEST}}}+)))"
)
_PASSWORD_NAME = values.PASSWORD + r"(?:_?(?:\d|value|prod|dev|test|old|new|confirm\w*))?$"
_LOGIN_COOKIE = (
    r"sess|sid|auth|token|jwt|login|remember|csrf|xsrf|secret|identity|^__(?:secure|host)"
)


def _is_header_value(value: str) -> bool:
    is_base64 = re.fullmatch("[A-Za-z0-9+/]{8,}={1,2}", value)
    return bool(is_base64) or values.is_key(value)


_RULES = (
    Rule(
        "password in a URL",
        ("://",),
        r"://[^\s:/]{0,100}+:(?!\d+[/?#])([^\s/]{1,200})@(?!sha256:)[\w\[]",
        values.is_password,
        needs="@",
    ),
    Rule(
        "password in a URL",  # With a slash that should have been escaped.
        ("://",),
        r"://[\w.%+-]{0,100}+:(?!\d+[/?#])([^\s@\"'<>`,()]{6,200}+)(?<!/)@(?!sha256:)[a-z\d\[]",
        lambda value: "://" not in value and values.is_contrived(value.replace("/", "")),
        needs="@",
    ),
    Rule(
        "token in a URL",
        ("://",),
        r"://([\w-]{20,200}+):?(?:x-oauth-basic)?@",
        values.is_random,
        "@",
    ),
    Rule(
        "password in an address",
        ("@tcp(", ":thin:"),
        r":thin:\w{1,40}/([^\s/]{1,100})@|:([^\s:]{1,100}?)@tcp\(",
        values.is_password,
    ),
    Rule(
        "authorization header",
        ("bearer", "authorization"),
        r"(?:bearer,? {1,3}|authorization[\\\"'\]]{0,3} ?(?:[:,]|=>?)? {0,3}[\\\"']{0,2}"
        r"(?:[a-z][a-z-]{2,15} {1,3})?)(\w[\w.~+/=:|%-]{6,400}[\w/=+-]*+(?:\.[\w-]++)*+)(?<![.:])",
        _is_header_value,
    ),
    Rule(
        "password in SQL",
        ("identified ", "password '"),
        r"(?:identified (?:with \w{1,40} )?by (?:password )?|(?:with|encrypted|login) password )"
        r"(?:'([^'\n]{1,200})'|\"([^\"\n]{1,200})\")",
        values.is_password,
    ),
    Rule("password in SQL", ("identified by",), r"identified by ([\w#$]+)", values.is_contrived),
    Rule(
        "password",
        ("requirepass", "masterauth", "auth_pass", "rootpw", "bindpw", "login "),
        r"(?:requirepass|masterauth|auth_pass|rootpw|bindpw|login \S{1,60}\s{1,20}password)"
        r" +([!#-&(-_a-~]{1,200}+)(?=\s*+$|\s*\n|`| machine )",
        values.is_likely_password,
    ),
    Rule(
        "password in a call",
        ("auth", "login(", "credential"),
        r"(?:auth ?= ?|auth|login|credentials?|authentication)\( ?[\"'][^\"'\n]{1,80}[\"'], ?"
        r"[\"']([^\"'\n]{1,200})[\"']",
        values.is_likely_password,
    ),
    Rule(
        "password",
        (":5432:",),  # A line of .pgpass.
        r":5432:[\w*-]{1,63}:[\w*-]{1,63}:([!-_a-~]{1,200})",
        values.is_password,
    ),
)


def find(text: str, lowered: str) -> Iterator[Secret]:
    yield from apply(_RULES, text, lowered)
    yield from _assigned(text, lowered)
    if "cookie" in lowered or " -b " in lowered:
        yield from _cookies(text, lowered)
    if "\tTRUE\t" in text or "\tFALSE\t" in text:  # The file of `curl --cookie-jar`.
        yield from _login_cookies(re.finditer(r"\t(?:TRUE|FALSE)\t\d+\t(\S+)\t(\S+)", text))


def _assignment(lowered: str, at: int) -> re.Match[str] | None:
    """Only a name that a sign follows is worth compiling the pattern for."""
    rest = lowered[at : at + _NAME_REACH].lstrip(values.CHARACTERS).lstrip(" ")
    if rest[:1] in _SIGNS or rest.lstrip().startswith(("value", "string")):
        return re.compile(_ASSIGNED, re.ASCII).match(lowered, at)
    return None


def _assigned(text: str, lowered: str) -> Iterator[Secret]:
    done = 0
    starts = (at for hint in _HINTS if hint in lowered for at in values.places(hint, lowered))
    for at in sorted(starts):
        if at + _NAME_REACH < done or not (found := _assignment(lowered, at)):
            continue
        start, end = found.span(found.lastindex or 0)
        if start < done or (end - start < 4 and text[start] != "{"):
            continue
        is_quoted = found.lastindex != 4
        if text[start] == "{" and (braced := re.match(r"\{[^{}\s]+\}", text[start : start + 80])):
            end = max(end, start + braced.end())  # ODBC's way to quote a semicolon.
        value = text[start:end] if is_quoted else _trimmed(text[start:end])
        is_endless = not is_quoted and end - start == _LONGEST
        if not _is_credential(text, found, value, is_quoted):
            if is_endless:  # Judging each name inside it would scan the same text again and again.
                done = end
            continue
        if is_endless and (rest := re.compile(_BARE + "++").match(text, end)):
            value = text[start : rest.end()]
        done = start + len(value)
        yield Secret(start, done, "password or key")


def _trimmed(value: str) -> str:
    """Without the punctuation of the sentence or the code around it."""
    value = value.rstrip(".,:").removesuffix("**")
    for opening, closing in ("{}", "[]", "()"):
        if opening not in value:
            value = value.rstrip(closing)
    return value


def _is_credential(text: str, found: re.Match[str], value: str, is_quoted: bool) -> bool:
    before = text[max(found.start() - 40, 0) : found.start()]
    stem = before[len(before.rstrip(values.CHARACTERS)) :]
    written = text[found.start() : found.end()]
    joint = written.lstrip(values.CHARACTERS)
    label = stem + written.removesuffix(joint)
    name = values.in_snake_case(label)
    is_element = joint in (">", '">')
    if is_element and not text.startswith("</", found.end() + len(value)):
        return False
    if re.search(_PASSWORD_NAME, name):
        if name in ("pwd", "oldpwd") and value.startswith("/"):
            return False
        if label == "PASS" and joint.startswith(":"):  # A test's verdict.
            return False
        if name == "pass" or name.endswith(("first_pass", "second_pass")):
            return " " not in value and values.is_contrived(value) and not values.is_setting(value)
        is_literal = is_quoted or is_element or (joint == "=" and not label.islower())
        if is_literal and "`" not in text[found.end() : found.end() + 1]:
            return values.is_password(value) and not _is_message(name, value)
        rest = text[found.end() + len(value) : found.end() + len(value) + 2].strip(" \r")
        is_last = rest[:1] in ("", "\n", "`", "#", ";", "&", "'", '"') or not rest.isascii()
        if is_last and " = " not in joint:
            return values.is_likely_password(value)
        return values.is_contrived(value) and " " not in value
    if re.search(values.PUBLIC, name):
        return False
    if re.search(values.KEY, name):
        return values.is_key(value)
    # `key`, `auth`, `session` and `sig` name much that is no secret.
    is_parameter = before.removesuffix(stem).endswith(("?", "&", ";")) and joint == "="
    if name == "auth" or name.endswith("_auth"):
        return _is_header_value(value) and "/" not in value.partition(":")[2]
    if "sess" in name:
        is_cookie = joint == "=" and name.endswith(("_session", "_sess"))
        is_meant = is_parameter or is_cookie or name.endswith(("phpsessid", "sessionid"))
    else:
        is_meant = is_parameter or label.isupper() or name.endswith(("_key", "key_data"))
    return is_meant and values.is_key(value) and values.is_random(value)


def _is_message(name: str, value: str) -> bool:
    """A form's label or an error's text, or the gap between two strings."""
    if not value.isascii() or value != value.strip():
        return True
    if " " not in value or name.endswith("psk") or "phrase" in name or values.is_passphrase(value):
        return False
    return not any(map(values.is_contrived, value.split())) and not re.search(r"\w[!#@]\w", value)


def _cookies(text: str, lowered: str) -> Iterator[Secret]:
    for header in re.finditer(r"(?:cookies?[\\\"'\]]{0,3} ?[:=： ]| -b )([^\n]*)", lowered):
        pairs = re.compile(r"(?<![\w.-])([\w.-]++)=\"?([\w%.~+/=:|!*$-]{8,}+)", re.ASCII)
        yield from _login_cookies(pairs.finditer(text, *header.span(1)))


def _login_cookies(pairs: Iterator[re.Match[str]]) -> Iterator[Secret]:
    for pair in pairs:
        name, value = pair[1].lower(), pair[2]
        if re.search(_LOGIN_COOKIE, name):
            is_secret = values.is_key(value)
        else:
            is_analytics = name.startswith("_g")
            is_secret = len(value) >= 24 and values.is_random(value) and not is_analytics
        if is_secret:
            yield Secret(*pair.span(2), "cookie")
