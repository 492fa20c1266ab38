"""Whether a value is a credential, or a placeholder, a name or a word that stands in its place."""

from __future__ import annotations

import re
from itertools import pairwise

from compound.base.light import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from collections.abc import Callable, Iterator


class Secret(NamedTuple):
    start: int
    end: int
    kind: str


class Rule(NamedTuple):
    kind: str
    hints: tuple[str, ...]  # The pattern is tried only if one of these occurs.
    pattern: str  # The last group that matches is the value.
    is_secret: Callable[[str], bool]
    needs: str = ""  # And only if this does too.


def places(word: str, text: str) -> Iterator[int]:
    end = 0
    while (start := text.find(word, end)) >= 0:
        end = start + len(word)
        yield start


def apply(rules: tuple[Rule, ...], text: str, searched: str) -> Iterator[Secret]:
    """`searched` is `text`, or `text` in lower case."""
    for kind, hints, pattern, is_secret, needs in rules:
        if needs in searched and any(map(searched.__contains__, hints)):
            for found in re.finditer(pattern, searched, re.ASCII):
                start, end = found.span(found.lastindex or 0)
                if is_secret(text[start:end]):
                    yield Secret(start, end, kind)


_PLACEHOLDER = (
    r"^(?:[<{\[(]|\$[a-z_{(\d][\w:]*$|\$[a-z_]+[./\[]|%[\w(]+[%)]|%\w$|[@:&*!][a-z_]+$|\\)|^[\W_]*$"
    r"|[$#]\{|\$\(|\{\{|\{[a-z_]+\}|<[\w -]+>|x{4}|^x+$|\*{3}|\.{3}|…|•|\[masked"
    r"|your|redacted|change[-_]?(?:me|it|this)|replace[-_]?(?:me|with)|placeholder|example"
    r"|(?<![a-z])(?:dummy|fake|sample|mock)(?![a-z])"
)
# Words whose digits are part of their spelling.
_TERMS = (
    r"(?i:u?int|float|utf-?|base|sha-?|aes-?|rsa-?|pkcs#?|ed|[ehpr]s|x|[iu])"
    r"(?:8|12|16|32|58|64|128|256|384|509|512|2048|4096|25519)(?!\d)"
    r"|(?i:oauth2|auth0|argon2(?:id|i|d)?|pbkdf2|md5|sha-?1|k8s|i18n|e2e|2fa|1password|ec2|ipv[46]"
    r"|utf8mb4|win(?:32|1[01])|python[23]|sqlite3|log4j|neo4j|wpa[23]|fido2|socks5|(?:rfc|iso)-?\d+)"
    r"|v\d(?:alpha|beta)\d?"
    r"|(?<![A-Za-z0-9])[sSrR][23](?![a-z0-9])|(?:(?<![A-Za-z0-9])v|(?<=[a-z_])V)\d\d?(?![a-z0-9])"
)
_NAME = r"(?:[-_.:/?]{0,2}(?:[A-Z]?[a-z]++|[A-Z]++(?![a-z])|[A-Z]{1,5}[a-z]++))++_*[!?]?"
_REFERENCE = (
    r"[A-Z][A-Z\d]*(?:_[A-Z\d]+)+"  # A constant.
    r"|(?:[a-z_]\w*|ENV)(?:[?!]?\.[A-Za-z_]\w*|::\w+|->\w+)+[!?]?"  # A dotted name.
    r"|(?:[.~]*|[\w.-]+)(?:/[a-z_.@][\w.@-]*|/[A-Z][A-Za-z.]*){2,}/?|[.~]+[/\\].*|[A-Z]:[\\/].*"
    r"|\w+://.*|arn:.*|[\w/.-]+\.(?:[a-z]{2,4}|p12|p8):\d[\d:-]*"  # Paths and addresses.
    r"|[\w/.-]+\.(?:pem|key|p12|p8|jks|txt|json|ya?ml|toml|md|[jt]sx?|py|go|rs|rb|sh|env|conf|zip)"
    r"|[\w.+-]+@[a-z][\w-]*(?:\.[a-z]{2,})+|[\w./-]+@[v^~]?\d+\.[\d.]+"  # Mail, and packages.
    r"|[v^~]?\d+(?:[-.:/]\d+)+(?:[-T][\w:.]+)?|\d+[-.]?(?:[a-z]{1,2}|min|bits?|bytes?|chars?|digits?)"
    r"|--?[a-z][a-z-]*(?:=.*)?|#[0-9a-f]{6}|[\w?\[\]-]*(?:\|[\w?\[\].-]+){2,}"  # Flags, colours.
    r"|[A-Za-z_][\w.:]*(?:\(.*[()]|\[.*\]|<.*>|[(\[<][\w.]*)[!?]?"  # Calls and generic types.
    r"|[A-Za-z_.]{3,}\([^)]*|[\w.]*[a-z\d](?:Key|Token|Secret)"  # The start of a call, and a class.
    r"|(?:vault|ssm|env|file|secrets?|keyring):[\w/.#-]+"  # Where the value is kept.
)
# A variable or a stand-in that is named after what it holds.
_CREDENTIAL_NAME = (
    r"(?:[A-Za-z]+[-_]|[A-Za-z]+_[a-z_]+_|[A-Za-z]+(?=[A-Z])|(?i:my|the|some|new|old|db|user|api))?"
    r"(?i:(?:secret)?pass(?:w(?:or)?d|phrase)?|pwd?|secret|token|key|credential|hash)s?"
    r"(?:[_A-Z][A-Za-z_]*|-here)?"
)
# The endings of words that describe something: "expired", "mandatory", "unavailable".
_REMARK = (
    r"(?:ed|ing|ly|ion|[ai]ble|[ae]nt|ive|al|ity|[oa]ry|ous|less|ful|ic|[ae]te|ure|ect|where|text"
    r"|tten|known|enough|safe|case|only|side|wise|proof|long)$"
)
# What is said of a password, its usual types, and the defaults that protect nothing.
_WORDS = """
    string str text varchar bytes buffer boolean bool number integer object unknown any char input
    null none nil true false yes no empty blank unset default optional invalid incorrect wrong
    correct valid hidden prompt stdin value field file environment variable plaintext plain same
    vault keychain keyring bcrypt scrypt argon error failure success mismatch forgot reset change
    include omit inherit require requires minimum maximum length strong weak short manager policy
    todo fixme tbd undefined missing removed omitted masked unused pending disabled required
    login expects contains specifies overrides
    postgres postgresql mysql mariadb redis mongo root admin user username guest test demo foo bar
    foobar local localhost example something anything whatever here below above await function
    return const option options argument parameter flag when with from then that this into instead
    only must will should would which without before after because does uses takes sets and the for
"""
# A digit or sign beside a letter. Starting at the rarer character makes the search quick.
MIXED = r"[\d!#@$%&*](?:(?<=[A-Za-z].)|(?<=[A-Za-z][-_.;\[].)|(?<=\d)[A-Za-z])"
_NOT_RANDOM = r"(?i:x{6}|example|your)|^\d{4}-\d\d-\d\dT"
_LONGEST_EXAMPLE = 200
_ORDINARY_WORDS = frozenset(_WORDS.split())


def is_placeholder(value: str) -> bool:
    if value.startswith(("{", "[", "(")) and _is_bracketed_secret(value[1:].rstrip("}])")):
        return False
    return bool(re.search(_PLACEHOLDER, value.lower()))


def is_example(value: str) -> bool:
    """A token that is typed along the alphabet, or a test's value that counts to three."""
    lowered = value.lower()
    if 16 <= len(value) <= _LONGEST_EXAMPLE and "abcdefgh" in lowered:
        steps = sum(ord(b) - ord(a) == 1 for a, b in pairwise(lowered))
        return 2 * steps > len(value)
    return "test" in value and bool(re.fullmatch(r"[a-z]{0,3}[-_]?test[-_]?123", value))


def _is_bracketed_secret(inside: str) -> bool:
    """A password may begin with a bracket, and ODBC puts one in braces."""
    is_word = re.fullmatch(r"(?=.*\d)\w[\w!#$%&*+;@^~-]{7,}", inside, re.ASCII)
    is_name = re.search(r"(?i)pass|pwd|secret|token|key|^[a-z_]+\d$", inside)
    return bool(is_word) and not is_name and stands_out(inside)


def is_random(value: str) -> bool:
    """Long, and changing between digits, capitals and small letters as no name does."""
    if len(value) < 16 or len(set(value)) < 8 or re.search(_NOT_RANDOM, value):
        return False
    runs = re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+", value)
    in_words = sum(len(run) for run in runs if _is_pronounceable(run))
    has_mixture = len(runs) > 4 + value.count("-") + value.count("_") + value.count(".")
    return has_mixture and in_words < 0.5 * len(value)


def _is_pronounceable(run: str) -> bool:
    if len(run) < 3 or not run.strip("abcdefABCDEF0123456789"):
        return False
    return not re.search("^[^aeiouy]+$|[^aeiouy]{5}", run.lower())


def is_key(value: str) -> bool:
    """For a value that is called a token or a key. Code gives such names to much else."""
    if len(value) < 8 or " " in value or is_placeholder(value):
        return False
    if is_random(value):
        is_name = value.endswith(("Key", "Token", "Secret")) or value.startswith(("./", "~/"))
        return not is_name and "://" not in value and not value.startswith("sha256:")
    is_slug = re.fullmatch(r"[A-Za-z]+\d?(?:[-_/:.](?:[A-Za-z]+\d{0,3}|\d{1,4}))+", value)
    return bool(re.search(r"\d", value)) and is_contrived(value) and not is_slug


def is_contrived(value: str) -> bool:
    """Letters with digits or signs, as people make passwords, and no name, path or version."""
    if len(value) < 6 or not re.search("[A-Za-z]", value) or is_placeholder(value):
        return False
    if is_random(value) and "://" not in value:
        return True
    return not (_is_reference(value) or re.fullmatch(_NAME, re.sub(_TERMS, "Term", value)))


def stands_out(value: str, shortest: int = 7) -> bool:
    """Unlike anything else that a sentence about a password might mention."""
    if len(value) < shortest or not re.search(MIXED, value) or not is_contrived(value):
        return False
    # A commit, a ticket, a route, or a product and its version.
    other = (
        r"(?![a-f]\d+$)[0-9a-f]{7,12}|[0-9a-f]{40}|[A-Z]*[-#]\d+|/.*|.*/[a-z]+[-/].*|.*@v\d|\w+:\d+"
        r"|[A-Za-z-]+\d+(?:\.\d+)+"
        r"|[a-z]+(?:-[a-z]+)*-\d\d?|\d+(?:-[a-z]+)+|[A-Za-z/+&-]+|[\w.]+\.\*"
    )
    return not (re.fullmatch(other, value) or is_setting(value))


def is_setting(value: str) -> bool:
    """`name=value`. Base64 ends in that sign, and a password may have one after what is no name."""
    name, _, rest = value.rstrip("=").partition("=")
    is_name = rest and re.fullmatch(
        r"[A-Za-z_.-]+(?:\d+(?:[-_.][\w.-]+)?)?", re.sub(_TERMS, "a", name)
    )
    return bool(is_name) and ";" not in rest


def is_opaque(value: str) -> bool:
    """A key that nothing but its neighbourhood calls one, so no slug or model's name will do."""
    return is_key(value) and (is_random(value) or (stands_out(value) and "-" not in value))


def _is_reference(value: str) -> bool:
    is_disguised_word = re.fullmatch(
        r"[a-z]+(?:\d[a-z]+)+\.[A-Z]\w*", re.sub(_TERMS, "term", value)
    )
    return bool(re.fullmatch(_REFERENCE, value)) and not is_disguised_word


def is_password(value: str) -> bool:
    """For a value that stands where only a password can, so that plain words count too."""
    lowered = value.lower()
    if len(value) < 4 or lowered in _ORDINARY_WORDS or is_placeholder(value):
        return False
    if is_contrived(value):
        return True
    return not (_is_reference(value) or re.fullmatch(_CREDENTIAL_NAME, value))


def is_passphrase(value: str) -> bool:
    """Unrelated words, where a label or a message would have grammar."""
    words = value.split()
    is_plain = len(words) > 2 and all(word.isalpha() and word.islower() for word in words)
    has_grammar = any(len(word) < 3 or word in _ORDINARY_WORDS for word in words)
    return is_plain and not has_grammar and "passw" not in value and not is_placeholder(value)


def is_likely_password(value: str) -> bool:
    """For a value that follows a label, where a variable, a type or a remark could stand too."""
    if is_contrived(value):
        return True
    if len(value) < 6 or not is_password(value):
        return False
    is_phrase = re.fullmatch("[a-z]+(?:-[a-z]+){3,}", value)
    is_word = re.fullmatch(r"[a-z]{8,}|[A-Z]{10,}", value)
    is_remark = re.search(_REMARK + "|passw", value.lower())
    return bool(value.isdigit() or is_phrase or (is_word and not is_remark))


CHARACTERS = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-"
PASSWORD = (
    r"(?:passw(?:or)?d|passphrase|passcode|pwd|(?<![a-z])(?:pass|(?:db|root|bind|admin)?pw|psk"
    r"|(?:db|user|admin|root|store|key|ssh|smtp|mail|ftp|pg|redis|sudo|vpn|wifi|proxy)pass))"
)
KEY = (
    r"secret|token|cred|(?:api|access|account|private|subscription|licen[cs]e|sign|signing|master"
    r"|encrypt|encryption|app|auth|client|admin|service|role|shared|session|hmac|aes|jwt)_?key"
)
PUBLIC = r"(?:public|publishable|pub|cache|idempotency|page|next|continuation|site)_?[a-z]+$"
# After "password" or "token", these name a fact about it, where "admin" or "openai" says whose.
_FACTS = """
    file path dir url uri endpoint host port id ids uuid name names ref arn type kind format prefix
    suffix length len size min max count limit policy regex pattern rule rules chars charset hint
    label field input placeholder prompt message msg error text title header param env var version
    algorithm alg algo encoder encoding hash hasher digest sha checksum fingerprint method mode
    provider manager store class model expiry expires expiration ttl timeout at date time rate
    address contract mint symbol user username owner command cmd selector scope commit etag region
    lifetime age duration interval period rotation usage budget bucket metadata page
"""
_ABOUT = frozenset(_FACTS.split())


def in_snake_case(label: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[-.]", "_", label).lower()


def names_a_password(name: str) -> bool:
    """`db_password_prod`, but not `password_file` or `pass_rate`."""
    return _holds(PASSWORD, name) and not name.startswith("pass_")


def names_a_key(name: str) -> bool:
    is_public = re.search(PUBLIC, name) or name.endswith(("_public", "_pub"))
    return _holds(KEY, name) and not is_public


def _holds(word: str, name: str) -> bool:
    found = re.search(rf"(?:{word})(?:ential)?s?\d*(?![a-z])", name)
    return found is not None and _ABOUT.isdisjoint(name[found.end() :].split("_"))
