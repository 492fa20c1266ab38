"""Whether the name of a setting or a variable says that it holds a credential."""

import re

from compound.base.secrets import values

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
    lifetime age duration interval period rotation usage budget bucket
"""
_ABOUT = frozenset(_FACTS.split())


def in_snake_case(label: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[-.]", "_", label).lower()


def vouches_for(name: str, value: str) -> bool:
    """For a name that only contains the word, or stands apart: the value must show it too."""
    # Spares `KeyError: "user_id"` and its like the compiling of the pattern.
    if " " in value or name.rpartition("_")[2] in _ABOUT:
        return False
    found = re.search(rf"(?:({PASSWORD})|{KEY})(?:ential)?s?\d*(?![a-z])", name)
    if not found or _ABOUT.intersection(name[found.end() :].split("_")):
        return False
    if found[1] and (found[1] != "pass" or found.start() or name == "pass"):
        return values.stands_out(value) or (values.is_random(value) and values.is_key(value))
    if re.search(PUBLIC, name[: found.end()]) or name.endswith(("_public", "_pub")):
        return False
    return values.is_opaque(value)
