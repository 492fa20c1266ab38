"""The paths and identifiers that a record uses."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from compound.base import limits
from compound.freshness.history_cache import is_settled, prose_digest
from compound.records import citations, keys, markdown
from compound.records.citations import Citation
from compound.records.record import Record
from compound.records.values import as_list, as_text

_SPAN = r"`([^`\n]{3,260})`"
_FILE = r"[^.]\.[a-z]{1,5}$"
_BARE_FILE = r"\.[a-z][\w-]+|[A-Z][a-z]+file"  # Such as `.npmrc` and `Dockerfile`.
# Plain words are found in any code, so only snake_case and camelCase are watched.
_COMPOSITE = r"[A-Za-z0-9]_+[A-Za-z0-9]|[a-z][A-Z]"

Names = tuple[Sequence[str], Sequence[str]]  # Paths, and identifiers.


class Subject(NamedTuple):
    """What history needs of a record, so that thousands of them need little memory."""

    path: str
    digest: str
    prose: str
    paths: tuple[str, ...]
    identifiers: tuple[str, ...]
    stored: frozenset[str]  # The names that `pin` knew to be real.
    accepted: frozenset[str]  # Those that a person knows to be gone.
    citations: list[Citation]
    is_own: bool
    is_settled: bool

    @classmethod
    def of(cls, record: Record, names: Names | None = None) -> "Subject":
        """Pass `names` only if they were kept from a record with the same digest."""
        paths, identifiers = map(tuple, names or of_record(record))
        return cls(
            record.path,
            record.digest,
            prose_digest(record.body),
            paths,
            identifiers,
            frozenset(as_list(record.fields.get(keys.WATCHED_NAMES))),
            frozenset(as_list(record.fields.get(keys.GONE_NAMES))),
            record.citations,
            bool(record.schema),
            is_settled(record),
        )

    @property
    def is_pinned(self) -> bool:
        return any(cited.sha256 for cited in self.citations)

    @property
    def unpinned(self) -> tuple[str, ...]:
        """Entries that could carry a fingerprint, and have none."""
        return tuple(cited.path for cited in self.citations if not cited.sha256)

    @property
    def citable(self) -> tuple[str, ...]:
        """In compound's own records, the author chose the files."""
        return self.unpinned if self.is_own else tuple(dict.fromkeys(self.unpinned + self.paths))


def in_spans(text: str) -> list[str]:
    prose = "\n".join(line for line, fenced in markdown.lines(text) if not fenced)
    return re.findall(_SPAN, prose)


def of_record(record: Record) -> Names:
    own_keys = (
        record.pins_key,
        keys.WATCHED_NAMES,
        keys.GONE_NAMES,
        "dsh_compound",
        "paths",
        "globs",
    )
    fields = {key: value for key, value in record.fields.items() if key not in own_keys}
    spans = re.findall(_SPAN, as_text(list(fields.values()))) + in_spans(record.body)
    paths: list[str] = []
    identifiers: list[str] = []
    if not record.schema:
        entries = (
            cited for key in citations.PATH_KEYS for cited in citations.read(fields.get(key))
        )
        listed = [cited.path for cited in entries if "://" not in cited.path]
        values = (item for value in fields.values() for item in as_list(value) if " " not in item)
        paths = listed + citations.backticked("".join(f"`{value}`\n" for value in values))
    for span in dict.fromkeys(spans):
        paths += citations.backticked(f"`{span}`")
        if re.fullmatch(_BARE_FILE, span):
            paths.append(span)
        for piece, is_called in re.findall(r"([\w./@-]+)(\(?)", span):
            if "/" in piece and re.search(_FILE, piece) and not re.search(r"[*<{$~]|://", span):
                paths += citations.backticked(f"`{piece}`")
            elif "/" not in piece and (is_called or not re.search(_FILE, piece)):
                identifiers += re.findall(r"\b[A-Za-z_]\w{3,}", piece, re.ASCII)
    composite = (name for name in identifiers if re.search(_COMPOSITE, name))
    watched = [tuple(dict.fromkeys(names))[: limits.WATCHED_NAMES] for names in (paths, composite)]
    return watched[0], watched[1]
