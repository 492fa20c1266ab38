"""Credentials that their own shape gives away."""

import re
from collections.abc import Iterator

from compound.base.secrets.values import (
    CHARACTERS,
    Rule,
    Secret,
    apply,
    is_placeholder,
    is_random,
    stands_out,
)

# Each is followed by a random body. Identifiers that are public, like Stripe's `pk_`, are left out.
_PREFIXES = """
    ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ glpat- gldt- glrt- glptt- glcbt- gloas- GR1348941 ATATT
    ATCTT ATBB npm_ pypi-Ag rubygems_ CLOJARS_ oy2 AKCp cmVmdGtu dckr_pat_ dckr_oat_ CCIPAT_ bkua_
    sk- sk_ rk_live_ rk_test_ whsec_ sq0atp- sq0csp- EAAA shpat_ shpca_ shppa_ shpss_ rzp_live_
    hf_ api_org_ gsk_ xai- pplx- r8_ nvapi- tvly- lsv2_ pcsk_ fw_ csk- jina_ tgp_v1_ wandb_v1_
    xoxa- xoxb- xoxc- xoxd- xoxe- xoxe. xoxp- xoxr- xoxs- xapp- SG. xkeysib- xsmtpsib- key- re_
    AIza GOCSPX- ya29. dop_v1_ doo_v1_ dor_v1_ hvs. hvb. hvr. dp.pt. dp.st. dp.ct. dp.sa. ops_eyJ
    glsa_ glc_ sntrys_ sntryu_ NRAK- NRII- dt0c01. squ_ sqp_ sqa_ PMAK- lin_api_ ntn_ secret_
    figd_ sbp_ sb_secret_ pscale_tkn_ pscale_pw_ napi_ nfp_ rnd_ fo1_ fm2_ vcp_ HRKU- pul- dapi
    tskey- AGE-SECRET-KEY- sk.eyJ sl. CFPAT- pat-na1- pat-eu1- phx_ sgp_ AVNS_ cfut_ cfat_ EAA
"""
_VENDORS = tuple(_PREFIXES.split())
_SHAPES = (
    r"(?:A[KS]IA[A-Z0-9]{16}|LTAI[A-Za-z0-9]{12,20}|AKID[A-Za-z0-9]{32}|AKLT[\w-]{20,})\b"  # Clouds
    r"|(?:SK|SEC)[0-9a-f]{32,64}\b|[0-9a-f]{32}-us\d\d?\b"  # Twilio, DingTalk and Mailchimp.
    r"|[0-9a-f]{32}\.[A-Za-z0-9]{16}\b|pat[A-Za-z0-9]{14}\.[0-9a-f]{64}"  # Zhipu and Airtable.
    r"|[MNO][\w-]{23,27}\.[\w-]{6}\.[\w-]{27,}|[A-Za-z0-9]{14}\.atlasv1\.[\w-]{40,}"  # Discord, HCP
    r"|eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w.-]{8,}"  # A signed token.
    r"|[a-z]{2,10}[-_](?:live|prod|pat|sk|secret|api|key|token)[-_][A-Za-z0-9]{24}[\w-]*"
)
_LONGEST_SAMPLE = 200
_IN_A_WORD = bytes(ord("x" if chr(code) in CHARACTERS else " ") for code in range(256))
_RULES = (
    Rule(
        "private key",
        ("PRIVATE KEY",),
        r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----(?:\s|\\[rn]){0,80}+"
        r"((?:[\w-]{1,20}: .{0,80}+\s{1,80}+){0,3}[A-Za-z0-9+/]{20}(?:[\s\\]*+[A-Za-z0-9+/=]++)*+)",
        lambda value: len(set(value)) > 2 and "xxxxxxxx" not in value.lower(),
    ),
    Rule(
        "webhook",
        ("hook",),
        r"(?:hooks\.slack\.com[\w.]{0,20}/(?:services|workflows|triggers)|/api/webhooks/\d{8,20}"
        r"|/bot/v2/hook|/IncomingWebhook|hooks\.zapier\.com[\w.]{0,20}/hooks/catch)/([\w/-]{20,})",
        is_random,
    ),
    Rule("access token", (":AA",), r"(?<!\d)\d{8,12}:AA[\w-]{30,}", is_random),  # Telegram.
    Rule("access token", ("1//0",), r"1//0[\w-]{30,}", is_random),  # Google's refresh token.
    Rule("cloud key", ("Q~",), r"[\w~.-]{3}\dQ~[\w~.-]{31,34}", is_random),  # Microsoft Entra.
    Rule(
        "password", ("AUTH ",), r"(?m)(?:^|> |`)AUTH (?:[a-z]\w{0,30} )?([^\s`]{7,200})", stands_out
    ),
    Rule(
        "password hash",
        ("$2a$", "$2b$", "$2y$", "$apr1$", "$6$", "$y$", "$argon2"),
        r"\$(?:2[aby]|apr1|6|y|argon2\w{1,2})\$[\w./$=,+]{28,}",
        lambda value: is_random(value) and not is_placeholder(value[1:]),
    ),
)


def find(text: str) -> Iterator[Secret]:
    # Each character becomes one byte, and a search for a run of one byte is the quickest there is.
    marks = text.encode("ascii", "replace").translate(_IN_A_WORD) + b" "
    end = 0
    while (start := marks.find(b"x" * 16, end)) >= 0:
        end = marks.find(b" ", start)
        word = text[start:end].rstrip(".")
        # Neither a name in small letters nor a commit.
        if word.strip("abcdefghijklmnopqrstuvwxyz_.-") and word.strip("0123456789abcdef"):
            yield from _in_word(text, start, word)
    yield from apply(_RULES, text, text)


def _in_word(text: str, start: int, word: str) -> Iterator[Secret]:
    """A token may follow a full stop, an escaped newline or an encoded sign."""
    long = [part for part in word.replace("_", ".").replace("-", ".").split(".") if len(part) >= 10]
    # A long word in small letters, as in a file's name, is no token's body.
    if all(part.isalpha() and part.islower() and len(part) < 20 for part in long):
        return
    places = [0, *(dot.end() for dot in re.finditer(r"\.+|^[-_]+", word[:_LONGEST_SAMPLE]))]
    if start and text[start - 1] in "\\%":
        places.insert(0, 1 if text[start - 1] == "\\" else 2)
    for place in places:
        if length := _token_length(word[place:]):
            yield Secret(start + place, start + place + length, "access token")
            return


def _token_length(word: str) -> int:
    if word.startswith(_VENDORS):
        prefix = max(filter(word.startswith, _VENDORS), key=len)
        body = word[len(prefix) : _LONGEST_SAMPLE]
        # A prefix that could begin any word or any Base64 text needs a longer body.
        least = 20 if prefix[-1] in "-_." else 30
        if len(body) >= least and (is_random(body) or _is_unbroken(prefix, body)):
            return len(word)
    is_mixed = any(map(str.isdigit, word)) or word.startswith(("AKIA", "ASIA", "LTAI"))
    if is_mixed and (shape := re.match(_SHAPES, word)):
        is_made_up = len(set(shape[0])) < 8 or re.search("(?i)x{6}|example", shape[0])
        return 0 if is_made_up else shape.end()
    return 0


def _is_unbroken(prefix: str, body: str) -> bool:
    """Some bodies are of one case or mostly digits, and so do not look random."""
    if prefix[-1] not in "-_" or len(set(body)) < 3 or is_placeholder(body):
        return False
    return bool(re.fullmatch(r"[\d-]*+(?:(?=.*\d)[A-Za-z0-9]{22,}|[A-Za-z]{30,})", body))
