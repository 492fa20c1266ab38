"""The files that a record cites, as its front matter and body give them."""

import posixpath
import re
from typing import Any, NamedTuple

from compound.base.text import split_lines
from compound.records.values import as_list, as_text

# Keys under which other tools list source files.
PATH_KEYS = ("files", "file", "related_files", "affected_files", "source_refs")


class Anchor(NamedTuple):
    lines: str  # Where it was when pinned, as `41` or `41-48`. Only a hint.
    text: str  # An excerpt for people.
    match: str  # What finds it again; see anchors/anchors.py.
    removed: bool = False  # The fix deleted these lines, so they must not come back.
    refined: str = ""  # Takes the place of `match`, in a mode that the first release lacks.


class Citation(NamedTuple):
    path: str
    sha256: str | None = None
    anchors: tuple[Anchor, ...] = ()
    fix: Anchor | None = None  # Inferred from history; see anchors/traces.py.
    moved_into: tuple[str, ...] = ()  # Other files that took over some of `fix`.
    is_inferred: bool = False  # From history, and not written in the record.


def tidy(path: str) -> str:
    return posixpath.normpath(split_lines(path.replace("\\", "/"))[0])


def read(entries: Any) -> list[Citation]:
    if not isinstance(entries, list):
        entries = [entries] if isinstance(entries, dict) else as_list(entries, commas=True)
    citations = []
    for entry in entries:
        fields = entry if isinstance(entry, dict) else {"path": entry}
        if path := as_text(fields.get("path")):
            sha256 = as_text(fields.get("sha256")).lower() or None
            anchors = _read_anchors(fields.get("anchors"))
            fix = next(iter(_read_anchors([fields.get("fix")])), None)
            moved_into = tuple(map(tidy, as_list(fields.get("moved_into"))))
            citations.append(Citation(tidy(path), sha256, anchors, fix, moved_into))
    return citations


def _read_anchors(entries: Any) -> tuple[Anchor, ...]:
    return tuple(
        Anchor(
            as_text(entry.get("lines")),
            str(entry.get("removed", entry.get("text")) or "").rstrip("\n"),
            " ".join(as_text(entry.get("match")).split()),  # A formatter may have wrapped it.
            "removed" in entry,
            " ".join(as_text(entry.get("refined")).split()),
        )
        for entry in (entries if isinstance(entries, list) else [])
        if isinstance(entry, dict)
    )


def merged(citations: list[Citation]) -> list[Citation]:
    """One citation for each path, with all its anchors and its first fingerprint."""
    by_path: dict[str, Citation] = {}
    for cited in citations:
        first = by_path.get(cited.path, cited)
        anchors = tuple(dict.fromkeys(first.anchors + cited.anchors))
        sha256, fix = first.sha256 or cited.sha256, first.fix or cited.fix
        by_path[cited.path] = Citation(cited.path, sha256, anchors, fix, first.moved_into)
    return list(by_path.values())


def as_entries(citations: list[Citation], old: Any, moves: dict[str, str]) -> list[Any]:
    """Entries for the front matter. Those in `old` stay as written, or keep their added keys."""
    written = {
        moves.get(cited.path, cited.path): (cited, entry)
        for entry in reversed(old if isinstance(old, list) else [])
        for cited in read([entry])
    }
    entries = []
    for citation in citations:
        was, entry = written.get(citation.path, (None, None))
        added = entry.items() if isinstance(entry, dict) else ()
        extra = {key: value for key, value in added if key not in Citation._fields}
        entries.append(entry if was == citation else _as_fields(citation) | extra)
    return entries


def _as_fields(citation: Citation) -> dict[str, Any]:
    fields = {
        "path": citation.path,
        "sha256": citation.sha256,
        "anchors": list(map(_anchor_fields, citation.anchors)),
        "fix": citation.fix and _anchor_fields(citation.fix),
        "moved_into": list(citation.moved_into),
    }
    return {key: value for key, value in fields.items() if value}


def _anchor_fields(anchor: Anchor) -> dict[str, str]:
    lines, text, match, removed, refined = anchor
    fields = {"lines": lines, "removed" if removed else "text": text, "match": match}
    return fields | {"refined": refined} if refined else fields


def backticked(body: str) -> list[str]:
    """Inline code that looks like a file's path. Whether it exists is for the caller to see."""
    found = []
    for code in dict.fromkeys(re.findall(r"`([^`\n]{3,260})`", body)):
        if not ("." in code or "/" in code or "\\" in code):
            continue
        path = tidy(code)
        has_suffix = re.search(r"\w\.[A-Za-z]\w{0,9}$", path)
        plain = not re.search(r"[*?<>|\"':=]|^[/~$-]|^\.\./", path)
        if plain and ("/" in path or has_suffix) and (" " not in path or has_suffix):
            found.append(path)
    return list(dict.fromkeys(found))
