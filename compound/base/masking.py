"""Find credentials in text, and mask them."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import wraps
from typing import Any, NamedTuple, ParamSpec, TypeVar

from compound.base.text import without_colour

MASK = "[masked]"
_Value = TypeVar("_Value")
_Arguments = ParamSpec("_Arguments")


class Secret(NamedTuple):
    start: int
    end: int
    kind: str


_NAMES = "passw(?:or)?d|pwd|secret|token|(?:api|access|account|secret|private)[_-]?key|密码|密钥"
# (kind, hints, pattern). A pattern is compiled only once a hint occurs, to keep start-up quick.
# Group 1 is the secret. Lookbehinds stop `task-…` from reading as an `sk-…` key.
_PATTERNS = (
    (
        "private key",
        ("private key",),
        r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----(?:\s|\\n){0,80}"
        r"((?:[\w-]{1,20}: .{0,80}\s{1,80}){0,3}[A-Za-z0-9+/]{20}[A-Za-z0-9+/=\s\\]*)",
    ),
    (
        "password in a URL",
        ("://",),
        r"://[^\s:/@]{0,100}:(?!\d+[/?#])([^\s/]{1,200})@(?!sha256:)[\w\[]",
    ),
    (
        "API key",
        ("sk-", "k_live_"),
        r"(?<![\w-])(sk-(?:[a-z0-9]{1,8}-){0,2}(?=[a-z_-]{0,40}[A-Z0-9])"
        r"(?=[\w-]{0,80}?[A-Za-z0-9]{16})[\w-]{20,}|[sr]k_live_\w{16,})",
    ),
    (
        "access token",
        ("ghp_", "gho_", "ghu_", "ghs_", "ghr_", "_pat_", "glpat-", "xox", "npm_", "hf_", "pypi-a"),
        r"(?<![\w-])((?:gh[pousr]|npm|hf)_[A-Za-z0-9]{30,}|github_pat_\w{30,}|glpat-[\w-]{20,}"
        r"|xox[abeprs]-\d[\w-]{10,}|pypi-AgE[\w-]{40,})",
    ),
    (
        "cloud key",
        ("akia", "asia", "aiza", "ltai", "akid"),
        r"(?<!\w)(A[KS]IA[A-Z0-9]{16}|AIza[\w-]{35}|LTAI[A-Za-z0-9]{12,20}|AKID[A-Za-z0-9]{32})\b",
    ),
    ("webhook", ("hooks.slack.com",), r"hooks\.slack\.com/services/(T\w+/B\w+/\w{20,})"),
    ("signed token", ("eyj",), r"(?<![\w-])(eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]{8,})"),
    (
        "authorization header",
        ("bearer ", "basic "),
        r"(?i:bearer|authorization: {0,2}basic) (?=[A-Za-z._~+/-]{0,60}[\d=])([\w.~+/=-]{16,})",
    ),
    (
        "password or key",
        ("passw", "pwd", "secret", "token", "key", "密码", "密钥"),
        rf"(?:(?i:{_NAMES})[\"'`]? {{0,3}}[:=：] {{0,3}}|--(?i:{_NAMES}) )[\"'`]?"
        r"((?<=[\"'])[!#-&(-~]{8,200}+(?=[\"'])|[\w+/=!@#%^&*~.$-]{8,}+(?![(\[{<]))",
    ),
    (
        "password in a command",
        ("curl ",),
        r"curl [^\n|;]{0,200}?(?:-u|--user) [\"']?[^\s:]{1,100}:([^\s\"']{4,200})",
    ),
)
_PLACEHOLDER = (
    r"(?i)^[$<{%\[]|^\W+$|x{4}|\*{3}|\.{3}|your|redacted|changeme|placeholder"
    r"|^(?:pass|passwd|password|pwd|pw|secret|token|密码)$"
)
_ORDINARY = (
    r"[A-Za-z_]\w*(\.[A-Za-z_]\w*)+\.?|[A-Z_]+_[A-Z\d_]+"  # A dotted name, or a constant.
    r"|[a-z]+(\d?[A-Z][a-z]{2,})+"  # camelCase
    r"|(k8s|[a-z]+\d?)([-_/][a-z]+\d{0,3})+"  # A slug.
    r"|[.~]+/.*|/[a-z]+/.*|\w+://.*"  # A path or an address.
)


def find_secrets(text: str) -> Iterator[Secret]:
    lowered = text.lower()
    for kind, hints, pattern in _PATTERNS:
        if any(hint in lowered for hint in hints):
            for found in re.finditer(pattern, text, re.ASCII):
                if _is_real(kind, found[1]):
                    yield Secret(found.start(1), found.start(1) + len(found[1].rstrip()), kind)


def _is_real(kind: str, value: str) -> bool:
    if kind == "password or key":
        # Code and prose assign names, paths and numbers to these words far more often than secrets.
        has_both = re.search(r"\d", value) and re.search("[A-Za-z]", value)
        if not has_both or re.fullmatch(_ORDINARY, value):
            return False
    elif not kind.startswith("password"):
        return len(set(value)) > 2 and not re.search("[xX]{8}", value)
    return not re.search(_PLACEHOLDER, value)


def mask(text: str) -> str:
    """Mask before cutting text short: half a credential is no longer recognised."""
    return _covered(text, (secret[:2] for secret in find_secrets(text)))


def mask_arguments(words: Sequence[str]) -> list[str]:
    """A command's words, masked as its whole line would be: a flag gives the next word away."""
    quotes = [_quote_for(word) for word in words]
    line = " ".join(quote + word + quote for quote, word in zip(quotes, words, strict=True))
    waiting = sorted(find_secrets(line), reverse=True)
    shown, at = [], 0
    for quote, word in zip(quotes, words, strict=True):
        first = at + len(quote)
        last = first + len(word)
        spans = []
        while waiting and waiting[-1].start < last:
            secret = waiting.pop()
            spans.append((max(secret.start - first, 0), secret.end - first))
            if secret.end > last + len(quote):
                waiting.append(secret._replace(start=last))
        shown.append(mask(_covered(word, (span for span in spans if span[1] > 0))))
        at = last + len(quote) + 1
    return shown


def _quote_for(word: str) -> str:
    if not re.search(r"[\s;&|()<>`'\"]", word):
        return ""
    return '"' if "'" in word else "'"


def _covered(text: str, spans: Iterable[tuple[int, int]]) -> str:
    pieces, done = [], 0
    for start, end in sorted(spans):
        if start >= done:
            pieces += [text[done:start], MASK]
        done = max(done, end)
    return "".join(pieces) + text[done:]


def clean(text: str) -> str:
    """Text from a log, made fit to keep: masked, and without colours or control characters."""
    return mask(re.sub("[\x00-\x08\x0b-\x1f\x7f\ud800-\udfff]", "", without_colour(text)))


def mask_all(value: _Value) -> _Value:
    """A JSON value with every string in it masked."""
    masked: Any = value
    if isinstance(value, str):
        masked = mask(value)
    elif isinstance(value, list | tuple):
        masked = [mask_all(item) for item in value]
    elif isinstance(value, dict):
        masked = {mask_all(key): mask_all(item) for key, item in value.items()}
    return masked  # type: ignore[no-any-return]


def masked(job: Callable[_Arguments, _Value]) -> Callable[_Arguments, _Value]:
    """Masks a job's whole result. Elsewhere, text is masked only before it is cut, kept or sent."""

    @wraps(job)
    def run(*arguments: _Arguments.args, **options: _Arguments.kwargs) -> _Value:
        return mask_all(job(*arguments, **options))

    return run
