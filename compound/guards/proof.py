"""The guards of records: reading them, proving them, and where they match in a workspace.

The records may be any, such as another repository's. The workspace only supplies the code.
"""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from compound.base.errors import CompoundError
from compound.base.text import one_line
from compound.freshness import fingerprint
from compound.freshness.anchors import anchors
from compound.guards import changes
from compound.guards.changes import Unchecked
from compound.guards.guard import Guard, covering
from compound.guards.scanner import NO_PARSER, Match, Scanner, parser_folder
from compound.project import files
from compound.project.workspace import Workspace
from compound.records.record import Record
from compound.records.values import as_globs, as_text
from compound.results import GuardMatches, GuardPlace

_EITHER_QUOTES = ("python", "javascript", "typescript", "tsx", "ruby", "php", "lua")
_FIRST_PLACES, _PLACE_LENGTH = 10, 160


class Survey(NamedTuple):
    matches: list[Match]
    unchecked: list[Unchecked]
    covered: dict[tuple[str, int], list[str]]  # The files of each guard.


def guards_of(record: Record) -> list[Guard]:
    """Broken ones too, so that they can be reported. Other tools may have their own `guards`."""
    given = record.fields.get("guards") or []
    entries = given if isinstance(given, list) else [given]
    if record.kind == "document" or record.whole is not record:
        return []
    if not record.schema:
        entries = [one for one in entries if isinstance(one, dict) and {"bad", "good"} & one.keys()]
    return [_guard(record.id, number, one) for number, one in enumerate(entries, 1)]


def _guard(lesson: str, number: int, entry: Any) -> Guard:
    given = entry if isinstance(entry, dict) else {}
    language, text = (as_text(given.get(key)) for key in ("language", "text"))
    bad, good = (
        code.rstrip() if isinstance(code := given.get(key), str) else "" for key in ("bad", "good")
    )
    paths = as_globs(given.get("paths"))
    return Guard(lesson, number, paths, language.lower(), given.get("rule"), text, bad, good)


def refusal(guard: Guard, cause: str) -> str:
    return f"Guard {guard.number} of {guard.lesson} is not proven: {cause}."


def fault_at_fix(
    scanner: Scanner, workspace: Workspace, record: Record, guard: Guard, as_pinned: bool = False
) -> str:
    """With `as_pinned`, a file that has changed since is passed over: the match may be later."""
    for cited in record.citations:
        if not (cited.anchors and covering([guard], cited.path)):
            continue
        with suppress(OSError, CompoundError):
            file = fingerprint.CitedFile(workspace, cited.path)
            if not file.source or (as_pinned and not file.has(cited.sha256)):
                continue
            kept = (one for one in cited.anchors if anchors.is_valid(one) and not one.removed)
            fixed = list(filter(None, map(file.source.locate, kept)))
            for match in scanner.scan([guard], cited.path, file.data).matches:
                on_fix = any(match.first <= last and first <= match.last for first, last in fixed)
                if on_fix and not match.is_allowed:
                    return f"it matches the fix itself, at {cited.path}:{match.first}"
    return ""


def survey(scanner: Scanner, guards: list[Guard], workspace: Workspace) -> Survey:
    """Every file that git would see. The guards must be proven."""
    found, read = Survey([], [], {guard.name: [] for guard in guards}), changes.on_disk(workspace)
    for path in files.code_files(workspace) if guards else ():
        own = [] if changes.is_record(workspace, path) else covering(guards, path)
        if not own or (data := read(path)) is None:
            continue
        scan = scanner.scan(own, path, data)
        found.matches.extend(scan.matches)
        if scan.unchecked:
            found.unchecked.append(Unchecked(path, scan.line, scan.unchecked, False))
        for guard in own:
            found.covered[guard.name].append(path)
    return found


def prove(
    workspace: Workspace, records: Iterable[Record], warnings: list[str]
) -> list[GuardMatches]:
    """Refuses a guard that is not proven, and says where the others match today."""
    guards = []
    with Scanner() as scanner:
        for record in records:
            for guard in guards_of(record):
                cause = NO_PARSER if guard.rule and not parser_folder() else scanner.fault(guard)
                if cause := cause or fault_at_fix(scanner, workspace, record, guard):
                    raise CompoundError("BAD_GUARD", f"{refusal(guard, cause)} Nothing was saved.")
                if _depends_on_quotes(scanner, guard):
                    warnings.append(
                        f"Guard {guard.number} of {guard.lesson} misses the same code with the "
                        "other kind of quotes. Match a string by `regex`, not in `pattern`."
                    )
                guards.append(guard)
        found = survey(scanner, guards, workspace)
    warnings += (
        f"Guard {guard.number} of {guard.lesson} covers no file today. Check its `paths`."
        for guard in guards
        if not found.covered[guard.name]
    )
    return [_matches_of(guard, found, workspace) for guard in guards]


def _depends_on_quotes(scanner: Scanner, guard: Guard) -> bool:
    other = guard.bad.translate(str.maketrans("'\"", "\"'"))
    is_alike = guard.language in _EITHER_QUOTES and other != guard.bad
    return is_alike and bool(scanner.fault(guard._replace(bad=other)))


def _matches_of(guard: Guard, found: Survey, workspace: Workspace) -> GuardMatches:
    own = [match for match in found.matches if match.guard is guard]
    standing = [match for match in own if not match.is_allowed]
    covered = set(found.covered[guard.name])
    unchecked = [f"{one.path}: {one.cause}" for one in found.unchecked if one.path in covered]
    return {
        "id": guard.lesson,
        "guard": guard.number,
        "files": len(covered),
        "count": len(standing),
        "allowed": len(own) - len(standing),
        "places": list(_places(standing[:_FIRST_PLACES], workspace)),
        "unchecked": unchecked,
    }


def _places(matches: list[Match], workspace: Workspace) -> Iterator[GuardPlace]:
    for path in dict.fromkeys(match.path for match in matches):
        source = fingerprint.showable(workspace, path)
        lines = source.masked_lines if source else []
        for match in matches:
            if match.path == path:
                text = one_line("".join(lines[match.first - 1 : match.first]), _PLACE_LENGTH)
                yield {"path": path, "line": match.first, "text": text}
