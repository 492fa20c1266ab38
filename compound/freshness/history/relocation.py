"""A fix that left its file may only have been moved, as when a long file is split."""

from compound.freshness import fingerprint
from compound.freshness.anchors import traces
from compound.freshness.history import kinds
from compound.freshness.history.past import Past
from compound.freshness.known import Remains
from compound.project.files import is_code
from compound.records.citations import Anchor, Citation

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
        found = past.memory.cached(
            *key, compute=lambda: traces.remains(fix, traces.phrases(cited.path, version))
        )
        return Remains(*found).is_lost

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
    return traces.remains(fix, found)[1] if found else 0
