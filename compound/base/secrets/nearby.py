"""A credential that stands near its name: in a sentence of any language, in code or in a table.

Little is known here of grammar or syntax. The further a value is from its name, the more it must
look like a credential by itself.
"""

import re
from collections.abc import Iterator
from itertools import pairwise

from compound.base.secrets import values
from compound.base.secrets.values import Secret

_PASSWORDS = """
    password passphrase passcode passwd pwd pw p/w pass pin passwort kennwort mot_de_passe senha
    wachtwoord contraseña パスワード 비밀번호 пароль 密码 密碼 口令 授权码 授權碼 提取码 账密 帳密
"""
_LOGINS = "creds credentials login log_in logged_in sign_in signed_in 账号 帐号 帳號 账户 登录 登入"
_KEYS = "token key secret cookie recovery_code backup_code 密钥 秘钥 密鑰 金鑰 令牌 凭证 憑證"
_OWNERS = ("admin ", "root ", "db ", "wifi ", "ssh ", "sudo ", "vpn ")
_REACH = 100  # How far from its name a credential is looked for.

_LETTER = r"[!#-&*+\-.0-9=?-Z^_a-z~]"
_OPENING_QUOTES = "`\"'“「‘"
_WORD = (
    # All that is between quotes.
    rf"""(?<=[{_OPENING_QUOTES}])(?![),.\]])(?:[!#-&(-\[\]-_a-~]|\\(?=\w)){{4,200}}+"""
    r"""(?=\\?[`"'”」’](?!:))"""
    # All that ends a line, an element, a cell or bold text.
    r"|(?:(?<=[\s>=])|(?<=\*\*|A\[))(?![(\[{-]|\*\W|[A-Za-z_]+(?:\d+(?:_\w*)?)?=(?!\w{1,40};\w))"
    r"[!#-&(-;=?-_a-~]{6,400}?(?<![.,:;)}=*])"
    r"(?=[ \r]*+(?:\n|\Z|\|(?!\S))|</|\]\]>|\*\*|&\w{1,40}=)"
    # A word that is no key, no call and no part of something longer.
    r"|(?<![\w./@{-])(?<!\w:)(?<![ ^?]\[)(?:(?<![!-~] )-)?"  # After a word, a dash begins a flag.
    r"[\w$@#!+%](?:[!#-&*+\--9?-Z^_a-z~]|:(?=\w)){3,}+=*+"
    r"(?![:(\[{]|[\"']:|<\w|(?<==)(?:\w|[\"']\S))"
)
_SENTENCE_END = (
    r"[.!?;] (?!The (?:new|old) one|it )(?<!\?\? )|[。！？；]|，(?![^，]{0,12}[是为為成用填：])"
)
# What may stand right before a value.
_INTRODUCES = (
    r"(?:\b(?:is|was|are|to|be|as|still|now|just|remains|becomes|type|enter|use|using|try|tried"
    r"|with|of|or|ist|lautet|est|es|body|b|value)|'s|[:=>(\[]| -|^|[^\x00-\x7f])\W*$"
)
# What may stand between an identifier and a value that is not in quotes.
_JOINS = r"(?:--body|-b|--value|[\s\"'`:=>*-]|\bis|<!\[CDATA\[)++"
_STATES = r"(?:\b(?:is|was|to|still|now|just)|[是为為成用填]|[新旧]的):?$|^(?:[:：…›»]|s)$"
# In code or a table, what follows is about something else.
_MOVES_ON = (
    r"""(?:[,{] ?["']?| (?=\w+=))(?!value|default)\w+["']?(?::| ?=)"""
    r"|;\S|(?<!\|)\| (?!default)|==|~"
)
# What stands between a value and the name that comes after it.
_CALLS = (
    r"[\"'`*”」]* ?(?:(?:as|is|was|in|into|at|for|(?:when|if) (?:\w+ ){1,2}for) "
    r"(?:(?:the|an?|your|my|its|our|their|his|her) (?:[\w'-]+ ){0,3})?"
    r"|\((?:the )?(?:\w+ )?|(?:<-|←|—|#|//) (?:the )?(?:\w+ )?"
    r"|(?:[是为為]|作为|作為)[^，。；,\n]{0,20}|[^\x00-\x7f]{1,6})$"
)


class _Mention:
    """A name in the text around it. A name in code is the whole identifier."""

    def __init__(self, text: str, start: int, end: int) -> None:
        self.text, self.word = text, text[start:end].lower()
        if self.word.isascii():
            start = len(text[:start].rstrip(values.CHARACTERS))
            end += len(text[end:].removesuffix(text[end:].lstrip(values.CHARACTERS)).rstrip("."))
        self.before, self.label, self.end = text[:start], text[start:end], end
        self.is_code = self.label.lower() not in (self.word, "password-protected")

    def values_after(self) -> Iterator[tuple[str, int, str]]:
        """What leads to each word that the name may be introducing, its place, and the word."""
        for found in re.compile(_WORD, re.ASCII).finditer(self.text, self.end):
            lead, rest = self.text[self.end : found.start()], self.text[found.end() :]
            ending = re.compile(_SENTENCE_END).search(self.text, self.end, found.end() + 12)
            if len(lead) > _REACH or (ending and ending.start() < found.start()):
                return
            is_quoted = lead.endswith(tuple(_OPENING_QUOTES))
            stops = "." if self.is_code or "\n" in lead else ".?*"
            if "\n" in lead:
                is_meant = _is_below(lead, rest)
            elif re.fullmatch(r"[ `*]*\|[ `*]*", lead):  # The next cell of a table.
                is_meant = rest.lstrip(" `*").startswith("|")
            elif self.is_code and not lead.endswith(("'", '"')):
                is_meant = bool(re.fullmatch(_JOINS, lead))
            else:
                is_meant = not re.search(_MOVES_ON, lead) and bool(re.search(_INTRODUCES, lead))
            if is_meant:
                yield lead, found.start(), found[0] if is_quoted else found[0].rstrip(stops)

    def value_before(self) -> tuple[int, str]:
        """As in "use … as the password"."""
        calls = None if self.is_code else re.search(_CALLS, self.before)
        found = calls and re.search(rf"(?<!{_LETTER}){_LETTER}++$", self.before[: calls.start()])
        return (found.start(), found[0]) if found else (0, "")


def _is_below(lead: str, rest: str) -> bool:
    """On a later line, a value is called one, or stands alone below a line that lacks one."""
    first, _, others = lead.partition("\n")
    if re.search(r"(?i)\b(?:value|default|send(?:line)?)(?! :=)\W{1,5}$|<string>$", others):
        return others.count("\n") < 2
    is_open = re.search(r"^\W*(?:[A-Z]+|\d)?\W*$|[:：][*\s]*$", first)
    is_alone = re.fullmatch(r"\s*(?:```\w*\s+)?[-*\s\"'`]*", others)
    return bool(is_open and is_alone and re.match(r"[\"'`,) \r]*(?:\n|$)", rest))


def find(text: str, lowered: str) -> Iterator[Secret]:
    for name, search in _SEARCHES.items():
        if name in lowered:
            for first, mention in _mentions(name, text, lowered, is_picky=search is not _password):
                for start, end, kind in search(mention):
                    is_cut = end == len(mention.text)  # A long value goes on.
                    rest = is_cut and re.compile(r"[\w+/.-]+", re.ASCII).match(text, first + end)
                    yield Secret(first + start, rest.end() if rest else first + end, kind)
    if "\n" in text and any(name in lowered for name in ("password", "密码", "密碼", "口令")):
        for separator in filter(text.__contains__, "|,\t"):
            yield from _column(text, separator)


def _mentions(name: str, text: str, lowered: str, is_picky: bool) -> Iterator[tuple[int, _Mention]]:
    """Each reaches only a little past the next, so that the work is linear."""
    starts = [at for at in values.places(name, lowered) if _is_a_name(text, at, name)]
    for at, following in pairwise([*starts, len(text) + _REACH]):
        first, end = max(at - _REACH, 0), at + len(name)
        # This spares most text the compiling of the patterns.
        words = (word for word in text[first : end + _REACH + 20].split() if len(word) > 6)
        is_mixed = (not word.isalpha() and re.search(values.MIXED, word) for word in words)
        has_room = following > end + 3 or text[end : end + 1].isspace()
        if has_room and (not is_picky or any(is_mixed)):
            around = text[first : min(end + 4 * _REACH, following + 40)]
            yield first, _Mention(around, at - first, end - first)


def _is_a_name(text: str, start: int, name: str) -> bool:
    """A word of a sentence or of an identifier, and no part of an address or an everyday word."""
    end = start + len(name)
    before, after = text[start - 1 : start], text[end : end + 1]
    if not name.isascii():
        return True
    goes_on = after.islower() or (after.isupper() and text[end - 1].isupper())
    is_plural = after in "sS" and text[end + 1 : end + 3].lstrip(" \"'").startswith(("=", ":"))
    if after in ("@", "/") or (after.isascii() and goes_on and not is_plural):
        return False
    if name == "pin":
        return text.startswith("PIN", start) and not before.isalpha()
    if name == "pass" and before != "_" and not (before.islower() and text[start] == "P"):
        earlier = text[max(start - 40, 0) : start].lower()
        return not before.isalpha() and ("user" in earlier or earlier.endswith(_OWNERS))
    return True


def _password(mention: _Mention) -> Iterator[Secret]:
    name, text = values.in_snake_case(mention.label), mention.text
    if mention.is_code and not values.names_a_password(name):
        return
    for lead, at, value in mention.values_after():
        if values.stands_out(value) or _is_stated(mention, lead, value, text[at + len(value) :]):
            yield Secret(at, at + len(value), "password")
            break
    phrase = r"[^\n.]{0,40}?\b(?:is|was|to|type|enter|use) [\"'`]([a-z ]{12,200})[\"'`]"
    if (found := re.compile(phrase).match(text, mention.end)) and values.is_passphrase(found[1]):
        yield Secret(*found.span(1), "password")
    at, value = mention.value_before()
    is_pointed_at = mention.before.endswith(("这个", "這個")) and values.is_likely_password(value)
    if is_pointed_at or values.stands_out(value):
        yield Secret(at, at + len(value), "password")


def _is_stated(mention: _Mention, lead: str, value: str, after: str) -> bool:
    """Where the text says outright what the password is, a short or plain word may be it."""
    if lead in ('", "', "', '", '("', "('", ' "', " '") and values.is_contrived(value):
        return not values.is_setting(value)
    gap = lead.strip(" *\n`'\"“「")
    is_stated = bool(re.search(_STATES, gap)) or (
        lead.endswith(("with `", "with '", 'with "')) and not value.isalpha()
    )
    if mention.is_code or (gap and not is_stated) or re.match("[`\"']\\W", lead + value):
        return False
    if mention.word == "提取码":  # It opens a shared link.
        return not values.is_placeholder(value)
    if mention.word == "pin" and not value.isalpha():
        return value.isdigit()
    if not value.isalpha():
        is_near = len(gap) < 4 and values.is_contrived(value) and not values.is_setting(value)
        return is_near or values.stands_out(value, 6) or (value.isdigit() and len(value) >= 6)
    if lead == " ":  # But not "with the password provider".
        is_noun = re.search("(?:er|or|box|back|base|point|th|gy|ice|ism|flow|s)$", value)
        is_stated = mention.before.endswith(("with the ", "with ", "using the ")) and not is_noun
    is_marked = lead[-1:] in "`'\"" or not (mention.word + gap[-3:]).isascii()
    ends_clause = after[:1] in ".,;)\r\n" or after.startswith((" (", " all along", " again"))
    is_close = len(lead.rpartition(". ")[2]) < 30
    is_said = is_marked or (ends_clause and is_close and not gap.endswith(("to", ":")))
    return is_stated and is_said and values.is_likely_password(value)


def _login(mention: _Mention) -> Iterator[Secret]:
    """A user and a password, written as `admin / …`."""
    pair = (
        r"(?<![\w/.:-])[\w.@-]{2,40}+`?(?: ?/ ?|:)`?([\w$@#!]" + _LETTER + r"{5,}+)(?<!@)(?![/(:])"
    )
    # In Chinese they may come first.
    start = mention.end if mention.word.isascii() else max(len(mention.before) - 40, 0)
    line = mention.text[start : mention.end + _REACH].partition("\n")[0]
    if not mention.is_code and (found := re.search(pair, line, re.ASCII)):
        value = found[1].rstrip(".")
        is_introduced = found.start() < 50 and re.search(_INTRODUCES, line[: found.start()])
        if is_introduced and values.stands_out(value):
            yield Secret(start + found.start(1), start + found.start(1) + len(value), "password")


def _key(mention: _Mention) -> Iterator[Secret]:
    name = values.in_snake_case(mention.label)
    if name == "key":  # That of a table or a cache, unless the word before says otherwise.
        name = "_".join([*mention.before.lower().split()[-1:], name])
    is_named = values.names_a_key(name) or not (mention.is_code or mention.word == "key")
    is_variable = mention.label.endswith("_KEY") and not re.search(values.PUBLIC, name)
    if not (is_named or is_variable):
        return
    for lead, at, value in mention.values_after():
        is_other = re.search(r"(?i)commit|sha|hash|fingerprint|(?:\b|_)id\b|digest|address", lead)
        is_close = mention.is_code or re.search(r"^ ?(?:is|was|[是为為])\W*$|=.*[\"']$", lead)
        is_secret = values.is_opaque if is_named and is_close else _is_long_key
        if is_named and (mention.label.startswith("--") or lead in ('", "', "', '")):
            is_secret = values.is_key
        if not is_other and is_secret(value):
            yield Secret(at, at + len(value), "key")
            break
    at, value = mention.value_before()
    if _is_long_key(value):
        yield Secret(at, at + len(value), "key")


def _is_long_key(value: str) -> bool:
    return len(value) >= 20 and values.is_random(value) and values.is_key(value)


def _column(text: str, separator: str) -> Iterator[Secret]:
    """The cells under a heading of "password", in a Markdown table, CSV or TSV."""
    heading = r"(?i)[\s*`]*+[\w ]{0,12}?(?:password|密码|密碼|口令)[\s*`]*+"
    is_secret = values.is_likely_password if separator == "|" else values.stands_out
    at = width = column = 0
    for line in text.split("\n"):
        cells = line.split(separator)
        if len(cells) != width or not (column or separator == "|"):  # It may be a heading.
            named = (n for n, cell in enumerate(cells) if n and re.fullmatch(heading, cell[:50]))
            width, column = len(cells), next(named, 0)
        elif column:
            value = cells[column].strip(" \t\r`*")
            if value.isascii() and " " not in value and len(value) <= _REACH and is_secret(value):
                start = at + sum(map(len, cells[:column])) + column + cells[column].index(value)
                yield Secret(start, start + len(value), "password")
        at += len(line) + 1


_SEARCHES = {
    name.replace("_", " "): search
    for names, search in ((_PASSWORDS, _password), (_LOGINS, _login), (_KEYS, _key))
    for name in names.split()
}
