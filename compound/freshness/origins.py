"""The files that a record names, as they were when it was written, with the fix it came with."""

import re
from collections import defaultdict
from functools import partial
from pathlib import Path

from compound.base import limits
from compound.freshness import fingerprint
from compound.freshness.anchors import traces
from compound.freshness.anchors.anchors import Source
from compound.freshness.history_cache import citations_from_json
from compound.freshness.past import Past, is_generated, is_test, is_writing
from compound.freshness.versions import Change, Version, Writing
from compound.project.files import is_code
from compound.project.git_log import Edit
from compound.records.citations import Anchor, Citation

# A larger change is an import, a release or a sweep, and not one lesson's fix.
_MOST_CHANGED_FILES = 100
_BY_CHANCE = 0.1  # The share of a fix's phrases that other code may gain.
_README = r"(?i)(^|/)readme[\w.-]*\.md$"  # It tells of a fix, and holds none.

_Pair = tuple[Version, Version]  # A record's first version, and the one that is being read.


class UnreadableError(Exception):
    """Git lacks a file's old content."""


def citations(
    past: Past, names: tuple[str, ...], writing: Writing, to_pin: bool
) -> tuple[Citation, ...]:
    """Under today's paths. A deleted file is left out: it is reported as a name that is gone.

    A file is taken from the first version of the record that named it, under any of its paths.
    One that came with no fix may get it from a later version, but no edit replaces a fix.
    """
    found: dict[str, Citation] = {}
    known_as: dict[str, set[str]] = defaultdict(set)
    with_fix: set[str] = set()
    for version in writing.versions:
        if not (version.commit or to_pin):
            continue
        wanted = [name for name in version.files if name not in with_fix]
        for cited in (
            _cached(past, tuple(wanted), (writing.versions[0], version), to_pin) if wanted else ()
        ):
            with_fix.update(_endings(cited.path) if cited.fix else ())
            path = cited.path if cited.path in past.now else past.departure(cited.path)[1]
            if not path:
                continue
            known_as[path].update(_endings(path), _endings(cited.path))
            if path not in found or (cited.fix and not found[path].fix):
                found[path] = cited._replace(path=path)
    still_named = (cited for path, cited in found.items() if not known_as[path].isdisjoint(names))
    return tuple(still_named)[: limits.CITED_FILES]


def new_home(past: Past, cited: Citation) -> tuple[str, str] | None:
    """The cited file, and another that gained its fix in the very change in which it lost it."""
    path, fix = cited.path, cited.fix
    if not (fix and traces.is_valid(fix) and (now := past.read_now(path))):
        return None

    def holds(data: bytes | None) -> bool:
        return not traces.remains(fix, traces.phrases(path, data or b"")).is_undone

    def share(data: bytes | None, before: bytes | None = None) -> float:
        gained = traces.phrases(path, data or b"") - traces.phrases(path, before or b"")
        return traces.remains(fix, gained).kept if traces.added_among(fix, gained) else 0

    if fingerprint.of(now) == cited.sha256 or holds(now):
        return None
    if any(share(past.read_now(other)) for other in cited.moved_into):
        return None
    if not (loss := past.loss(path, lambda blob: holds(past.read(blob)))):
        return None
    if loss[0]:
        before = {edit.path: edit.old_blob for edit in loss[0].edits}
    else:
        before = {other: past.committed.get(other) for other in sorted(past.dirty)}
    kind = Path(path).suffix, is_test(path)
    alike = [one for one in before if (Path(one).suffix, is_test(one)) == kind]
    for other in alike[:_MOST_CHANGED_FILES]:
        if other != path and share(past.read_now(other), past.read(before[other])) > _BY_CHANCE:
            return path, other
    return None


def _endings(path: str) -> list[str]:
    """The names that fit a path."""
    parts = path.split("/")
    return ["/".join(parts[start:]) for start in range(len(parts))]


def _cached(
    past: Past, names: tuple[str, ...], versions: _Pair, to_pin: bool
) -> tuple[Citation, ...]:
    compute = partial(_then, past, names, versions, to_pin)
    if to_pin:
        return tuple(compute())
    changes = str([(version.commit, version.came_with) for version in versions])
    key = ("origin", changes, *names)
    return citations_from_json(past.cache.cached(*key, compute=compute))


def _then(past: Past, names: tuple[str, ...], versions: _Pair, to_pin: bool) -> list[Citation]:
    version = versions[1]
    tree = past.tree(version.commit)
    fitting = past.paths(version.commit).matching(names)
    named = {
        name: [name] if name in tree else [p for p in fitting[name] if p.endswith(f"/{name}")]
        for name in names
        if name in fitting
    }
    candidates = {
        path
        for paths in named.values()
        for path in paths
        if is_code(past.workspace, path) and not is_generated(path)
    }
    fixes = _fixes(past, versions, candidates)
    # A name that fits several files means the one that the fix changed.
    chosen = [paths[0] for paths in named.values() if len(paths) == 1 and paths[0] in candidates]
    found = []
    for path in list(dict.fromkeys([*chosen, *fixes]))[: limits.CITED_FILES]:
        if (data := _read(past, version.commit, path)) is not None:
            made = (_trace(past, fix, data, to_pin) for fix in fixes.get(path, ()))
            trace = next(filter(None, made), None)
            found.append(Citation(path, fingerprint.of(data), (), trace, is_inferred=True))
    return found


def _fixes(past: Past, versions: _Pair, files: set[str]) -> dict[str, list[tuple[Change, Edit]]]:
    """Each file's changes that came with the record: when it was added, then when it named it."""
    fixes = defaultdict(list)
    for came_with in dict.fromkeys(version.came_with for version in versions):
        found = (_sources(past, change, files) for change in came_with)
        for change, edit in next(filter(None, found), []):
            fixes[edit.path].append((change, edit))
    return fixes


def _sources(past: Past, change: Change, files: set[str]) -> list[tuple[Change, Edit]]:
    edits = past.plain_edits(*change) if files else []
    if len(edits) > _MOST_CHANGED_FILES:
        return []
    changed = [edit for edit in edits if edit.old_blob and edit.blob and edit.path in files]
    sources = [e for e in changed if not (is_writing(e.path) or re.search(_README, e.path))]
    # Tests are the fix only where there is no other.
    fixes = [edit for edit in sources if not is_test(edit.path)] or sources
    return [(change, edit) for edit in fixes]


def _trace(past: Past, fix: tuple[Change, Edit], reviewed: bytes, to_pin: bool) -> Anchor | None:
    (change, edit), most = fix, limits.ANCHORED_FILE_BYTES
    before = _stored(past, edit.old_blob, most)
    after = _stored(past, edit.blob, most) if change[1:] else reviewed
    if before is None or after is None or b"\0" in after or len(reviewed) > most:
        return None
    if not (match := traces.of_fix(edit.path, before, after, reviewed)):
        return None
    if not to_pin:  # The lines are shown from git, and only when they break.
        return Anchor("", "", match)
    return traces.with_excerpt(match, Source(edit.path, before), Source(edit.path, reviewed))


def _read(past: Past, commit: str | None, path: str) -> bytes | None:
    if commit is None:
        return past.read_now(path, limits.CITED_FILE_BYTES)
    return _stored(past, past.tree(commit)[path], limits.CITED_FILE_BYTES)


def _stored(past: Past, blob: str | None, limit: int) -> bytes | None:
    data = past.read(blob, limit)
    if data is None and past.lacks(blob):
        raise UnreadableError
    return data
