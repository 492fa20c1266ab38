"""dsh-compound 0.1's records: JSON in the front matter, repeated in the body."""

import re
from typing import Any

PROSE = {
    "problem": "Problem",
    "rootCause": "Root cause",
    "resolution": "Resolution",
    "whenToUse": "When to use",
}
# These two sentences are part of the format: a body is compared with them.
_DISCLAIMER = (
    "> Verification below is self-reported. "
    "This helper did not execute the command or verify correctness."
)
_CAVEAT = (
    "Matching hashes mean only that these files have not changed since capture; "
    "they do not prove the lesson is correct."
)


def metadata(given: Any) -> dict[str, Any] | None:
    """The JSON object, or None if it is malformed. After a formatter its values are all text."""
    match given:
        case {
            "schemaVersion": 1 | "1",
            "tags": list(tags),
            "files": list(files),
            "verification": {"command": str(), "result": str()} as verification,
        } if (
            all(isinstance(given.get(key), str) for key in ("id", "title", "createdAt", *PROSE))
            and all(isinstance(tag, str) for tag in tags)
            and all(map(_is_fingerprint, files))
        ):
            reported = {"source": "self-reported", "executedByHelper": False}
            return {**given, "schemaVersion": 1, "verification": {**verification, **reported}}
    return None


def _is_fingerprint(entry: Any) -> bool:
    match entry:
        case {"path": str(), "sha256": str(sha256)}:
            return bool(re.fullmatch("[0-9a-f]{64}", sha256))
    return False


def body_blocks(stored: dict[str, Any]) -> list[tuple[str, str]]:
    """The body that the JSON stands for, as (field, text). Fixed wording has no field."""
    blocks = [("title", f"# {stored['title']}"), ("", _DISCLAIMER)]
    for field, heading in PROSE.items():
        blocks += [("", f"## {heading}"), (field, stored[field])]
    hashes = (f"- {entry['path']} — SHA-256: {entry['sha256']}" for entry in stored["files"])
    return [
        *blocks,
        ("", "## Reported verification"),
        ("command", f"Command: {stored['verification']['command']}"),
        ("result", f"Result: {stored['verification']['result']}"),
        ("", "## Source fingerprints"),
        ("", "\n".join(hashes)),
        ("", _CAVEAT),
    ]


def is_consistent(stored: dict[str, Any], body: str) -> bool:
    expected = "\n\n".join(text for _, text in body_blocks(stored))
    return expected.replace("\r\n", "\n") == body.strip()
