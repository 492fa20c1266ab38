"""The files that a record names, as they were when it was written, with the fix it came with."""

import re
from collections import defaultdict
from functools import partial

from compound.base import limits
from compound.freshness import fingerprint
from compound.freshness import past as kinds
from compound.freshness.anchors import traces
from compound.freshness.anchors.anchors import Source
from compound.freshness.history_cache import citations_from_json
from compound.freshness.past import Past
from compound.freshness.versions import Change, Version, Writing
from compound.project.files import is_code
from compound.project.git_log import Edit
from compound.records.citations import Anchor, Citation

# A larger change is an import, a release or a sweep, and not one lesson's fix.
_MOST_CHANGED_FILES = 100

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
    watched = [cited for cited in still_named if cited.fix or cited.path not in past.busy_files]
    return tuple(watched[: limits.CITED_FILES])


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
    key = ("origin", changes, *names, *sorted(past.busy_files))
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
        if is_code(past.workspace, path) and not kinds.is_generated(path)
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
    sources = [edit for edit in changed if not kinds.is_writing(edit.path)]
    # Tests are the fix only where there is no other.
    fixes = [edit for edit in sources if not kinds.is_test(edit.path)] or sources
    return [(change, edit) for edit in fixes]


def _trace(past: Past, fix: tuple[Change, Edit], reviewed: bytes, to_pin: bool) -> Anchor | None:
    change, edit = fix
    before = _stored(past, edit.old_blob, limits.ANCHORED_FILE_BYTES)
    after = _stored(past, edit.blob, limits.ANCHORED_FILE_BYTES) if change[1:] else reviewed
    if (
        before is None
        or after is None
        or b"\0" in after
        or len(reviewed) > limits.ANCHORED_FILE_BYTES
    ):
        return None
    if edit.path in past.busy_files and _is_routine(edit.path, before, after):
        return None
    if not (match := traces.of_fix(edit.path, before, after, reviewed)):
        return None
    if not to_pin:  # The lines are shown from git, and only when they break.
        return Anchor("", "", match)
    return traces.with_excerpt(match, Source(edit.path, before), Source(edit.path, reviewed))


def _is_routine(path: str, before: bytes, after: bytes) -> bool:
    """In a file that most commits change, a new version number or list entry is no fix."""
    old, new = (re.sub(rb"\d+", b"0", data) for data in (before, after))
    return old == new or not traces.is_program(path)


def _read(past: Past, commit: str | None, path: str) -> bytes | None:
    if commit is None:
        return past.read_now(path, limits.CITED_FILE_BYTES)
    return _stored(past, past.tree(commit)[path], limits.CITED_FILE_BYTES)


def _stored(past: Past, blob: str | None, limit: int) -> bytes | None:
    data = past.read(blob, limit)
    if data is None and past.lacks(blob):
        raise UnreadableError
    return data


_MOST_FILES = 300  # Of one commit.
_NEW_HOMES = 4
# Fewer of the fix's phrases than this share are in a file by chance.
_BY_CHANCE = 0.1


def new_homes(past: Past, cited: Citation) -> tuple[str, ...]:
    """The files that gained the fix's phrases in the very change in which its own lost them."""
    fix, data = cited.fix, past.read_now(cited.path) if cited.fix else None
    if not (fix and data and traces.is_valid(fix)) or fingerprint.of(data) == cited.sha256:
        return ()

    def is_lost(version: bytes) -> bool:
        key = ("remains", fix.match, cited.path, fingerprint.of(version))
        found = past.cache.cached(
            *key, compute=lambda: traces.remains(fix, traces.phrases(cited.path, version))
        )
        return traces.Remains(*found).is_undone

    if not (
        is_lost(data)
        and (loss := past.loss(cited.path, lambda blob: not is_lost(past.read(blob) or b"")))
    ):
        return ()
    if commit := loss[0]:
        changed = {edit.path: edit.old_blob for edit in commit.edits if edit.blob}
    else:
        changed = {path: past.committed.get(path) for path in sorted(past.dirty)}
    others = [path for path in changed if path != cited.path and _may_hold(past, cited.path, path)]
    gains = {path: _gain(past, fix, path, changed[path]) for path in others[:_MOST_FILES]}
    best = sorted(gains, key=lambda path: -gains[path])[:_NEW_HOMES]
    return tuple(path for path in best if gains[path] > _BY_CHANCE)


def _may_hold(past: Past, home: str, path: str) -> bool:
    is_alike = path.rpartition(".")[2] == home.rpartition(".")[2]
    is_source = kinds.is_test(path) == kinds.is_test(home) and not kinds.is_writing(path)
    return is_alike and is_source and path in past.now and is_code(past.workspace, path)


def _gain(past: Past, fix: Anchor, path: str, old_blob: str | None) -> float:
    """A twin that had the phrases all along gains nothing."""
    found = traces.added_among(fix, traces.phrases(path, past.read_now(path) or b""))
    if found:
        found = found - traces.phrases(path, past.read(old_blob) or b"")
    return traces.remains(fix, found).kept if found else 0
