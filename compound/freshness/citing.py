"""Making citations: a fingerprint of each file, and anchors on the fix."""

from collections.abc import Mapping

from compound.base import limits
from compound.base.errors import CompoundError
from compound.base.text import split_lines
from compound.freshness import fingerprint
from compound.freshness.anchors import anchoring, anchors
from compound.freshness.anchors.anchors import Lines, Source
from compound.freshness.fingerprint import CitedFile
from compound.project import git, git_log
from compound.project.workspace import Workspace
from compound.records.citations import Anchor, Citation

# Anchors made without being asked for, so that a record stays short enough to review.
_ANCHORS_PER_RECORD, _MOST_PER_FILE, _FEWEST_PER_FILE = 16, 8, 2

# Each path's text before the fix, and after it. None means as the file is now.
Fix = Mapping[str, tuple[bytes, bytes | None]]


def parse(workspace: Workspace, typed: list[str]) -> dict[str, list[Lines]]:
    """Each cited path, with the lines named for it."""
    wanted: dict[str, list[Lines]] = {}
    for citation in typed:
        name, lines = split_lines(citation)
        ranges = wanted.setdefault(workspace.relative(name), [])
        if lines and lines not in ranges:
            ranges.append(lines)
    return wanted


def read_fix(workspace: Workspace, paths: list[str], revisions: str | None) -> Fix:
    """The fix as `A..B` or one commit gives it; without `revisions`, the uncommitted changes."""
    if revisions is None:
        return _uncommitted(workspace, paths)
    root, limit = workspace.root, limits.ANCHORED_FILE_BYTES
    older, dots, newer = revisions.replace("...", "..").partition("..")
    last = git.commit(root, (newer or "HEAD") if dots else older)
    first = git.commit(root, older or "HEAD") if dots else git.find_commit(root, f"{last}^")
    if first and "..." in revisions:
        first = git.merge_base(root, first, last)
    if first is None:
        return {}
    old_names = {new: old for old, new in git_log.changes(root, first, last).items()}
    targets = {path: workspace.resolve(path) or path for path in paths}
    earlier = {path: old_names.get(target, target) for path, target in targets.items()}
    before = git_log.contents(root, first, earlier.values(), limit)
    after = git_log.contents(root, last, targets.values(), limit)
    return {
        path: (before[earlier[path]], after[target])
        for path, target in targets.items()
        if earlier[path] in before and target in after
    }


def _uncommitted(workspace: Workspace, paths: list[str]) -> Fix:
    fix: dict[str, tuple[bytes, None]] = {}
    # Git keeps a link as the name of its target, so the target itself is asked for.
    targets = {path: workspace.resolve(path) or path for path in paths}
    for root, names in git.by_repository(workspace.root, targets.values()).items():
        found = git_log.contents(root, "HEAD", names, limits.ANCHORED_FILE_BYTES)
        if len(found) < len(names) and git.find_commit(root, "HEAD"):
            moved = {old: new for old, new in git_log.changes(root, "HEAD").items() if new in names}
            renamed = git_log.contents(root, "HEAD", moved, limits.ANCHORED_FILE_BYTES)
            found |= {moved[old] or old: before for old, before in renamed.items()}
        fix |= {names[name]: (before, None) for name, before in found.items()}
    return {path: fix[target] for path, target in targets.items() if target in fix}


def cite(
    workspace: Workspace, wanted: dict[str, list[Lines]], fix: Fix, warnings: list[str]
) -> list[Citation]:
    private = workspace.private(list(wanted))
    most = min(max(_ANCHORS_PER_RECORD // (len(wanted) or 1), _FEWEST_PER_FILE), _MOST_PER_FILE)
    citations = []
    for path, ranges in wanted.items():
        file = open_cited(workspace, path)
        found: list[Anchor] = []
        if path in private or file.source is None:
            cause = "git-ignored or private" if path in private else "binary or very large"
            warnings.append(f"{path} is {cause}, so it is cited whole, without anchors.")
        elif ranges:
            before = Source(path, fix[path][0]) if path in fix else None
            found = [_on_lines(file.source, lines, before) for lines in ranges]
        elif path in fix:
            found = _on_fix(file.source, *fix[path], most, warnings)
        found.sort(key=anchors.pinned_lines)
        sha256 = file.sha256
        if file.source and not all(map(file.source.holds, found)):
            sha256 = fingerprint.of(fix[path][1] or b"")
        citations.append(Citation(path, sha256, tuple(found)))
    return citations


def open_cited(workspace: Workspace, path: str) -> CitedFile:
    try:
        return CitedFile(workspace, path)
    except (FileNotFoundError, NotADirectoryError):
        message = f"The cited file {path} does not exist. Paths start at {workspace.root}."
        raise CompoundError("ENOENT", message) from None


def _on_lines(source: Source, lines: Lines, before: Source | None) -> Anchor:
    in_file = 1 <= lines[0] <= lines[1] <= len(source.lines)
    if in_file and (anchor := anchoring.on_lines(source, lines, before)):
        return anchor._replace(lines=anchors.show_lines(lines), text=source.excerpt(lines, 8))
    cause = "those lines are blank" if in_file else f"the file has lines 1-{len(source.lines)}"
    message = f"{source.path}:{lines[0]}-{lines[1]} cannot be cited: {cause}."
    raise CompoundError("INVALID_INPUT", message)


def _on_fix(
    now: Source, before: bytes, after: bytes | None, most: int, warnings: list[str]
) -> list[Anchor]:
    made = anchoring.on_fix(Source(now.path, before), Source(now.path, after) if after else now)
    holding = [anchor for anchor in made if now.holds(anchor)]
    if made and not holding:
        # Cited whole, as it is now, the file would read as fresh without its fix.
        warnings.append(f"{now.path} no longer has the fix's lines, so the record is stale.")
        return made[:most]
    if len(holding) < len(made):
        warnings.append(
            f"{now.path}: some of the fix's lines have changed since, and are left out."
        )
    if len(holding) > most:
        warnings.append(
            f"{now.path} changed in {len(holding)} places, and the largest {most} are anchored. "
            f"To choose, cite lines, as in {now.path}:41-48."
        )
    return holding[:most]


def accepted(file: CitedFile, old: Citation, may_excerpt: bool) -> Citation:
    """`old` pinned to `file` as it is now. A broken anchor moves to the lines that replaced it."""
    source = file.source
    if source is None:
        return Citation(file.path, file.sha256)
    kept = list(filter(anchors.is_newer, old.anchors))
    for anchor in filter(anchors.is_valid, old.anchors):
        if source.holds(anchor):
            kept.append(anchor)
        elif may_excerpt and not anchor.removed and (lines := source.resembling(anchor)):
            kept += filter(None, [anchoring.on_lines(source, lines, None)])
    return Citation(file.path, file.sha256, tuple(dict.fromkeys(kept)))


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

    file = open_cited(workspace, old.path)
    broken = [anchor for anchor in kept if not _holds(file, anchor)]
    if accept:
        kept = [anchor for anchor in kept if anchor not in broken]
    lacking = [lines for lines in ranges if lines not in map(anchors.pinned_lines, kept)]
    made: tuple[Anchor, ...] = ()
    if lacking or not ranges:
        made = cite(workspace, {old.path: lacking}, fix, warnings)[0].anchors
    if not (made or ranges):
        return accepted(file, old, not workspace.private([old.path])) if accept else old

    is_same_fix = {anchor.match for anchor in kept} & {anchor.match for anchor in made}
    if is_named_fix and not ranges and not is_same_fix:
        kept = []
    merged = {anchor.match: anchor for anchor in (*made, *kept)}.values()
    # A fingerprint of the file as it is now would hide the broken anchors that remain.
    sha256 = old.sha256 if set(broken) & set(kept) else file.sha256
    return Citation(old.path, sha256, tuple(sorted(merged, key=anchors.pinned_lines)))


def _holds(file: CitedFile, anchor: Anchor) -> bool:
    return anchors.is_valid(anchor) and file.source is not None and file.source.holds(anchor)
