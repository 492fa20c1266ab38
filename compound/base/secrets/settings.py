"""Credentials that a name gives away: in settings, code, addresses, headers and cookies."""

import re
from collections.abc import Iterator

from compound.base.secrets import values
from compound.base.secrets.values import Rule, Secret, apply

_HINTS = ("pass", "pw", "psk", "secret", "token", "key", "auth", "cred", "sess", "sig", "_pat")
_SIGNS = frozenset("=:：>\"'`*]\\(?\t")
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
    rf"{_ENDINGS}(?P<suffix>[\w.-]{{0,40}}+)(?:\\?[\"'`])?\]?\**"
    r"(?:(?:: ?(?:str|string|&str)| string)?[ \t]{0,30}+(?:=>|[:?]?=|[:：])\**[ \t]{0,30}+"
    r"|(?<=[\"']), ?(?=[\"'])(?!.value.:)|\((?=[\"'])|\"?>"
    r"|[\"']?,?\s{1,40}+[\"']?value[\"']?[:=] ?| +(?=[\"']))"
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
        ("identified ",),
        r"identified (?:with \w{1,40} )?by (?:password )?"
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
        is_quoted = found.lastindex != 5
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
    # `f("password", "x")` and `password "x"` are as often a list of fields, or prose.
    is_loose = "value" not in joint and not re.search("[=:：>]", joint)
    if found["suffix"]:
        is_place = joint == ":" and "." in label  # `tokens.py:12`
        is_default = joint[1:].startswith(",") and label.isupper()
        return (is_default or not is_loose) and not is_place and values.vouches_for(name, value)
    if re.search(_PASSWORD_NAME, name):
        if name in ("pwd", "oldpwd") and value.startswith("/"):
            return False
        if label == "PASS" and joint.startswith(":"):  # A test's verdict.
            return False
        if is_loose and before.upper().endswith(("WITH ", "ENCRYPTED ", "LOGIN ")):
            return values.is_password(value)
        if is_loose or name == "pass" or name.endswith(("first_pass", "second_pass")):
            return " " not in value and values.is_contrived(value) and "=" not in value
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


_APART_HINTS = ("pass", "pwd", "secret", "token", "key")
_LONG = 20_000
_APART_SIGNS = frozenset("=:\"'>]<|?![")
_WORD = r"([!#-&(-;=?-_a-~]{6,400}+)"
_APART_QUOTED = r"""[bru@]?["'`]([!#-&(-_a-~]{6,400}+)["'`]"""
# A digit or sign beside a letter. Starting at the rarer character makes the search quick.
_MIXED = r"[\d!#@$%&*](?:(?<=[A-Za-z].)|(?<=[A-Za-z][-_].)|(?<=\d)[A-Za-z])"
_GAP = r"\s{0,80}+"
_ASSIGN = r"""["']?\]?(?:: ?[\w.\[\]]{1,30})? {0,30}+(?:=>|:?=|:)"""
_FORMS = (
    # A YAML block or list, a continued line, a here-document, and a line that a formatter broke.
    rf"""{_ASSIGN} {{0,9}}(?:[|>][-+\d]{{0,2}}|[\\(\[]|<<[-~]?['"]?\w{{1,20}}['"]?)?"""
    rf" *+\r?\n{_GAP}"
    rf"""(?:- |(?:value|default): )?(?:{_APART_QUOTED}(?!:)|{_WORD}(?<![:,;{{(])[ \r]*+(?:\n|$))""",
    rf"""{_ASSIGN}{_GAP}[bru]?(?:\"\"\"|'''){_GAP}{_WORD}{_GAP}["']""",
    rf"{_ASSIGN} {{0,9}}(?:!!\w{{1,9}}|&\w{{1,40}}) [\"']?{_WORD}",  # A YAML tag or anchor.
    # `SecretStr("…")`, `[]byte("…")` and `["…"]`.
    rf"{_ASSIGN} {{0,9}}(?:(?:new |\[\])?[\w.:]{{0,30}}(?i:str|string|secret|bytes?|from|of|encode)"
    rf"\(|\[|r#){_APART_QUOTED}",
    rf"\[\d{{0,4}}\] ?= ?{_APART_QUOTED}",  # An array of characters.
    # XML, with a property list's `</key><string>`.
    rf"""(?:["']|</\w{{1,20}})?>{_GAP}(?:<(?i:string|value)>{_GAP})?"""
    rf"(?:<!\[CDATA\[{_GAP}([!-~]{{6,400}}?){_GAP}\]\]>|{_WORD}{_GAP}</)",
    # What is used when the variable is not set.
    rf"""["']?[\])!]{{0,2}}{_GAP}(?:\|\|=?|\?\?=?|\?:|or|\{{|\| ?default\(|, ?default ?[=:]"""
    rf"|\.(?:unwrap_or|orElse|getOrElse|default)\w{{0,5}}\((?:\|_?\|)?){_GAP}{_APART_QUOTED}",
    rf"""{_ASSIGN} ?[\w.]{{1,40}}(?:\([^\n()]{{0,60}}?(?:, ?(?:default=)?|default=))"""
    rf"(?<=[ =,]){_APART_QUOTED}\)",
    r":[-=]?([!#-&(-_a-z|~]{6,400}+)\}",
    rf"\" \{{[^{{}}]{{0,200}}?\bdefault {{0,30}}= {_APART_QUOTED}",  # A variable of Terraform's.
)
_ANY_FORM = "|".join(_FORMS)
# `set -x NAME …`, `gh secret set NAME --body …`, or two columns.
_SPACED = (
    rf"""(?<!\W)[ \t]{{1,30}}+(?:(?:--body|-b|--value) )?"""
    rf"""(?:{_APART_QUOTED}|{_WORD}(?<![.,:)]))(?![^\s`])"""
)


def find_apart(text: str, lowered: str) -> Iterator[Secret]:
    for hint in filter(lowered.__contains__, _APART_HINTS):
        for at in values.places(hint, lowered):
            end = at + len(ahead := text[at : at + 60]) - len(ahead.lstrip(values.CHARACTERS))
            rest = text[end : end + 32].lstrip(" ")
            if rest[:1] in _APART_SIGNS or rest.startswith(("or '", 'or "')):
                yield from _after_name(text, at, end, _ANY_FORM)
            if text[end : end + 1] in (" ", "\t") and _is_variable(text, at, end) and _leads(rest):
                yield from _after_name(text, at, end, _SPACED)


def _is_variable(text: str, at: int, end: int) -> bool:
    """`DB_PASSWORD` or `github.token`, and no word of a sentence."""
    return text[at - 1 : at] in ("_", ".", "/") or "_" in text[at:end] or text[end] == "\t"


def _leads(rest: str) -> bool:
    """Whether the very next word could be a value, or the flag that brings one."""
    word = rest.partition(" ")[0]
    return word in ("--body", "-b", "--value") or _has_mixed_word(word)


def _has_mixed_word(text: str) -> bool:
    return any(map(re.compile(_MIXED).search, [word for word in text.split() if len(word) > 6]))


def _after_name(text: str, at: int, end: int, forms: str) -> Iterator[Secret]:
    before, following = text[max(at - 40, 0) : at], text[end : end + 260]
    label = before[len(before.rstrip(values.CHARACTERS)) :] + text[at:end]
    # These checks spare most text the compiling of the forms. For a long one, the forms cost less.
    if label.lower() in ("key", "keys") or not (len(text) > _LONG or _has_mixed_word(following)):
        return
    if (found := re.compile(forms, re.ASCII).match(text, end)) and _has_mixed_word(following):
        start, stop = found.span(found.lastindex or 0)
        if values.vouches_for(values.in_snake_case(label), text[start:stop]):
            yield Secret(start, stop, "password or key")
