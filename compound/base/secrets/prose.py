"""Credentials in a sentence or a table, in English and Chinese."""

import re
from collections.abc import Callable, Iterator

from compound.base.secrets import values
from compound.base.secrets.values import Secret

_PASSWORDS = ("password", "passphrase", "passcode", "passwd", "pwd", "pw", "p/w", "pass", "pin")
_LOGINS = ("creds", "credentials", "login", "log in", "logged in", "sign in", "signed in")
_KEYS = ("token", "key", "secret", "cookie", "recovery code", "backup code")
_SECRETS = ("secret", "token", "api key", "secret key")
_FOREIGN_PASSWORDS = ("passwort", "kennwort", "mot de passe", "senha", "wachtwoord")
_UNICODE_PASSWORDS = ("パスワード", "비밀번호", "пароль", "contraseña")
_CHINESE_PASSWORDS = ("密码", "密碼", "口令", "授权码", "授權碼", "提取码", "账密", "帳密")
_CHINESE_LOGINS = ("账号", "帐号", "帳號", "账户", "登录", "登入")
_CHINESE_KEYS = ("密钥", "秘钥", "密鑰", "金鑰", "令牌", "凭证", "憑證")
# These stand for a password that was named a little earlier.
_STAND_INS = ("new one", "old one", "current one", "opens with", "unlocks with", "新的", "旧的")
_STATING = (" is ", " was ", " still ", " now ", " is just ", " was just ")
_OWNERS = ("admin ", "root ", "db ", "wifi ", "ssh ", "sudo ", "vpn ")
_NOUN = r"(?:er|or|box|back|base|point|th|gy|ice|ism|flow|s)$"  # "With the password provider."
_REACH = 100  # How far from its name a credential is looked for.
_PASSWORD_CHARACTERS = "".join(filter(str.isalnum, map(chr, range(128)))) + "!#$%&*+-.=?@^_~"
_CANDIDATE = (
    r"""`([^`\n]{4,200})`|"([^"\n]{4,200})"|(?<!\w)'([^'\n]{4,200})'|[“「‘]([ -~]{4,200})[”」’]"""
    r"|\*\*([!-)+-~]{4,200})\*\*|([\w$@#!+/][!#-&*+\--:=?-Z^_a-z~]{3,})"
)
_SENTENCE_END = r"[.!?;] |[。！？；|]|\n(?![ \t]*+\S++[ \t]*+(?:\n|$))"
_LEAD = (
    r"(?:\b(?:is|was|are|to|be|as|still|now|just|remains|becomes|type|enter|use|using|try|tried"
    r"|with|of|ist|lautet|est|es)|'s|[:：=→>—(]| -|[^\x00-\x7f])[\s*]*$"
)
# Under a heading or a line that ends with a colon, perhaps in a code block.
_ON_ITS_OWN_LINE = (
    r"(?:[^\n]{0,100}[:：])?[* \r]*+\n\s*+(?:```\w*+\s++)?`?([!#-&*+\--_a-~]++)`?[ \r]*+(?:\n|$)"
)
_CALLED = (
    r"[\"'`*”」]* ?(?:(?:as|is|was|in|into|at|for|(?:when|if) (?:\w+ ){1,2}for) "
    r"(?:(?:the|an?|your|my|its|our|their|his|her) (?:[\w'-]+ ){0,3})?"
    r"|\((?:the )?(?:\w+ )?|(?:<-|←|—|#|//) (?:the )?(?:\w+ )?"
    r"|(?:[是为為]|作为|作為)[^，。；,\n]{0,20}|[^\x00-\x7f]{1,6})$"
)

_Search = Callable[[str, int, int], Iterator[Secret]]


def find(text: str, lowered: str) -> Iterator[Secret]:
    searches: list[tuple[tuple[str, ...], _Search]] = [
        (_PASSWORDS + _FOREIGN_PASSWORDS, _passwords),
        (_LOGINS, _logins),
        (_KEYS, _keys),
        (_SECRETS, _secrets),
    ]
    if "passw" in lowered or "密码" in text:
        searches.append((_STAND_INS, _passwords))
    if not text.isascii():
        searches += [
            (_CHINESE_PASSWORDS + _UNICODE_PASSWORDS, _passwords),
            (_CHINESE_LOGINS, _logins),
            (_CHINESE_KEYS, _keys),
            (_CHINESE_KEYS, _secrets),
        ]
    for names, search in searches:
        for name in names:
            if name in lowered:
                yield from _around(name, list(_mentions(name, text, lowered)), text, search)
    if (
        "-" in text
        and "|" in text
        and any(name in lowered for name in ("password", *_CHINESE_PASSWORDS))
    ):
        yield from _columns(text)


def _around(name: str, starts: list[int], text: str, search: _Search) -> Iterator[Secret]:
    """Searches near each mention, but never past its neighbours, so no text is read thrice."""
    for index, start in enumerate(starts):
        first = max(start - _REACH, starts[index - 1] if index else 0)
        last = min([start + 4 * _REACH, *starts[index + 1 : index + 2]])
        for found in search(text[first:last], start - first, start - first + len(name)):
            yield Secret(first + found.start, first + found.end, found.kind)


def _mentions(name: str, text: str, lowered: str) -> Iterator[int]:
    """Where `name` is a word of a sentence, and no part of an identifier or a path."""
    for start in values.places(name, lowered):
        end = start + len(name)
        before, after = text[start - 1 : start], text[end : end + 1]
        if name in _STAND_INS:
            nearby = lowered[max(start - _REACH, 0) : start]
            if "passw" not in nearby and "密码" not in nearby:
                continue
        if name.isascii():
            if before.isascii() and (before.isalnum() or before in ("_", "-", ".", "$")):
                continue
            ends_sentence = after in ".;!" and not text[end + 1 : end + 2].strip()
            is_word = after in " :,\r\n*)?" or ends_sentence or text.startswith("'s ", end)
            if after.isascii() and not is_word:
                continue
            # These are everyday words, unless they are written as a label.
            if name == "pin" and not text.startswith("PIN", start):
                continue
            earlier = lowered[max(start - 40, 0) : start]
            if name == "pass" and "user" not in earlier and not earlier.endswith(_OWNERS):
                continue
        yield start


def _candidates(text: str, start: int) -> Iterator[tuple[str, int, str, bool]]:
    """The words in the rest of a sentence: what leads to each, its place, and if it is quoted."""
    for found in re.finditer(_CANDIDATE, text[start:], re.ASCII):
        lead = text[start : start + found.start()]
        if len(lead) > _REACH or re.search(_SENTENCE_END, lead.removesuffix("\n")):
            return
        group = found.lastindex or 0
        is_quoted = group < 6
        if not is_quoted and text.startswith(("(", "[", "<", "{"), start + found.end()):
            continue
        value = found[group] if is_quoted else found[group].rstrip(".:?*")
        yield lead, start + found.start(group), value, is_quoted


def _passwords(text: str, start: int, end: int) -> Iterator[Secret]:
    name = text[start:end].lower()
    for lead, at, value, is_quoted in _candidates(text, end):
        is_word = _is_plain_word(text[:start], lead, value, text[at + len(value) :])
        if is_word or _is_named_password(name, lead, value, is_quoted):
            yield Secret(at, at + len(value), "password")
            return
    if (alone := re.match(_ON_ITS_OWN_LINE, text[end:])) and values.stands_out(alone[1]):
        yield Secret(end + alone.start(1), end + alone.end(1), "password")
    # "Use … as the password", "用 … 这个密码".
    at, value = _called(text[:start])
    is_pointed_at = text[:start].endswith(("这个", "這個")) and values.is_likely_password(value)
    if is_pointed_at or values.stands_out(value):
        yield Secret(at, at + len(value), "password")


def _called(before: str) -> tuple[int, str]:
    """The word that the end of `before` is about to give a name to, and its place."""
    called = re.search(_CALLED, before)
    end = called.start() if called else 0
    start = len(before[:end].rstrip(_PASSWORD_CHARACTERS))
    return start, before[start:end]


def _is_plain_word(before: str, lead: str, value: str, after: str) -> bool:
    """A word that ends "the password is …" or "with the password …", and describes nothing."""
    if lead == " ":
        is_stated = before.endswith(("with the ", "with ", "using the ")) and not re.search(
            _NOUN, value
        )
    else:
        is_stated = len(lead) < 30 and lead.endswith(_STATING)
    ends_clause = after[:1] in ".,;)\r\n" or after.startswith((" (", " all along", " again"))
    return is_stated and ends_clause and value.isalpha() and values.is_likely_password(value)


def _is_named_password(name: str, lead: str, value: str, is_quoted: bool) -> bool:
    gap = lead.strip(" *\n")
    is_stated = bool(
        re.search(r"(?:\b(?:is|was|to|still|now)|[是为為成用填]):?$|^(?:[:：…›»]|'s)$", gap)
    )
    if name == "提取码":  # It opens a shared link, and is four characters long.
        return gap in ("", ":", "：") and value.isalnum() and not values.is_placeholder(value)
    if value.isdigit():
        is_near = not gap or (is_stated and (name == "pin" or len(value) >= 6 or is_quoted))
        return is_near and len(value) >= (4 if name == "pin" else 6)
    if gap == ",":  # "The password, …, was changed."
        return values.stands_out(value)
    if (gap and not re.search(_LEAD, lead)) or ("，" in gap and not is_stated):
        return False
    if " " in value:
        if name == "passphrase" and is_stated:
            return value.replace(" ", "").isalpha()
        return gap.endswith(("type", "enter", "use")) and values.is_passphrase(value)
    if gap in ("", "is", "was", "to", ":", "：", "是", "为", "為") and values.is_contrived(value):
        return "=" not in value.rstrip("=")
    if is_stated and (is_quoted or not (name + gap).isascii()) and value.isalpha():
        return values.is_likely_password(value)
    return values.stands_out(value)


def _logins(text: str, start: int, end: int) -> Iterator[Secret]:
    """A user and a password, written as `admin / …`."""
    if not text[start].isascii() and "/" in text[:start]:  # "用 admin/… 登录"
        before = text[:start].rstrip(" `")
        at = len(before.rstrip(_PASSWORD_CHARACTERS))
        is_pair = re.search(r"(?<![\w/.:])\w{2,20} ?/ ?$", before[:at], re.ASCII)
        if is_pair and values.stands_out(before[at:]):
            yield Secret(at, len(before), "password")
    window = text[end : end + _REACH].partition("\n")[0]
    if "/" not in window and ":" not in window[2:]:
        return
    pair = (
        r"(?:[^.;。]{0,40}?(?:[:：是为]|\b(?:are|is|as|with)))?[ `*]*[\w.@-]{2,40}+`?(?: ?/ ?|:)`?"
        r"([\w$@#!][!#-&*+\-.0-9=?-Z^_a-z~]{5,}+)(?![/(:])"
    )
    if (found := re.match(pair, window, re.ASCII)) and values.stands_out(
        value := found[1].rstrip(".")
    ):
        yield Secret(end + found.start(1), end + found.start(1) + len(value), "password")


def _secrets(text: str, _: int, end: int) -> Iterator[Secret]:
    """A key that is too short to look random, where a sentence states it outright."""
    for verb in (" is ", " was ", "是", "为", "為"):
        if text.startswith(verb, end):
            rest = text[end + len(verb) :].lstrip(" `'\"")
            value = rest.removesuffix(rest.lstrip(_PASSWORD_CHARACTERS + "/")).rstrip(".?*")
            if not value.isalpha() and values.is_opaque(value):
                yield Secret(len(text) - len(rest), len(text) - len(rest) + len(value), "key")


def _keys(text: str, start: int, end: int) -> Iterator[Secret]:
    words = text[: end + _REACH + 20].split()
    if not any(len(word) >= 20 and re.search("[A-Za-z0-9]{12}", word) for word in words):
        return
    at, value = _called(text[:start])
    is_lookup = text[start:end].lower() == "key" and not re.search(
        r"(?i)(?:api|access|secret|license|master) $", text[:start]
    )
    if len(value) >= 20 and not is_lookup and values.is_random(value) and values.is_key(value):
        yield Secret(at, at + len(value), "key")
    for lead, at, value, _is_quoted in _candidates(text, end):
        if len(value) < 20 or not re.fullmatch(r"[\w+/.~%-]+=*", value):
            continue
        is_stated = re.search(r"(?:^|\b(?:is|was|to|now)|[:：是为為成(]|->)[\s*]*$", lead)
        is_other = re.search(
            r"(?i)commit|sha|hash|fingerprint|(?:\b|_)id\b|digest|[\"{}=<\\]", lead
        )
        is_bare_label = text[end - 3 : end].lower() == "key" and lead.strip() == ":"
        if is_stated and not is_other and not is_bare_label and values.is_random(value):
            yield Secret(at, at + len(value), "key")
            return


def _columns(text: str) -> Iterator[Secret]:
    """The cells of a table that lie under, or beside, one that says "password"."""
    heading = r"(?i)[\s*`]*+[\w ]{0,12}?(?:password|密码|密碼|口令)[\s*`]*+"
    columns: set[int] = set()
    at = 0
    for line in text.split("\n"):
        cells = line.split("|")
        if len(cells) < 3:
            columns = set()
        else:
            place, is_beside = at, False
            for column, cell in enumerate(cells):
                value = cell.strip(" \t\r`*")
                is_word = value.isascii() and " " not in value and len(value) <= _REACH
                is_under = is_word and column in columns and values.is_likely_password(value)
                if is_under or (is_word and is_beside and values.stands_out(value)):
                    start = place + cell.index(value)
                    yield Secret(start, start + len(value), "password")
                is_beside = len(cell) < _REACH and bool(re.fullmatch(heading, cell))
                if is_beside and text[at + len(line) : at + len(line) + 8].lstrip(
                    "\n |:"
                ).startswith("-"):
                    columns.add(column)
                place += len(cell) + 1
        at += len(line) + 1
