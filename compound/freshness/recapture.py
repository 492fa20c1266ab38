"""The citations of a record that is being replaced. Only a deliberate act clears an alarm."""

from compound.freshness import citing
from compound.freshness.anchors import anchors
from compound.freshness.anchors.anchors import Lines
from compound.freshness.citing import Fix
from compound.freshness.fingerprint import CitedFile
from compound.project.workspace import Workspace
from compound.records.citations import Anchor, Citation


def update_citation(
    workspace: Workspace,
    old: Citation,
    ranges: list[Lines],
    fix: Fix,
    warnings: list[str],
    *,
    is_named_fix: bool,
    accept: bool,
) -> Citation:
    """`old`, as a draft cites it now: with these lines, or bare."""
    # The same lines as before are the old draft sent again, not a request for new anchors.
    known = {anchors.pinned_lines(anchor): anchor for anchor in old.anchors}
    kept = [known[lines] for lines in ranges if lines in known] if ranges else list(old.anchors)
    is_asked = len(kept) < len(ranges) if ranges else is_named_fix
    if not (is_asked or accept):
        return old._replace(anchors=tuple(kept))

    file = citing.open_cited(workspace, old.path)
    broken = [anchor for anchor in kept if not _holds(file, anchor)]
    if accept:
        kept = [anchor for anchor in kept if anchor not in broken]
    lacking = [lines for lines in ranges if lines not in map(anchors.pinned_lines, kept)]
    made: tuple[Anchor, ...] = ()
    if lacking or not ranges:
        made = citing.cite(workspace, {old.path: lacking}, fix, warnings)[0].anchors
    if not (made or ranges):
        return citing.accepted(file, old, not workspace.private([old.path])) if accept else old

    is_same_fix = {anchor.match for anchor in kept} & {anchor.match for anchor in made}
    if is_named_fix and not ranges and not is_same_fix:
        kept = []
    merged = {anchor.match: anchor for anchor in (*made, *kept)}.values()
    # A fingerprint of the file as it is now would hide the broken anchors that remain.
    sha256 = old.sha256 if set(broken) & set(kept) else file.sha256
    return Citation(old.path, sha256, tuple(sorted(merged, key=anchors.pinned_lines)))


def _holds(file: CitedFile, anchor: Anchor) -> bool:
    return anchors.is_valid(anchor) and file.source is not None and file.source.holds(anchor)
