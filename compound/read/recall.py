"""Find the lessons that answer a question, an error or a file, and show one in full."""

from __future__ import annotations

from contextlib import ExitStack

from compound import flags
from compound.base import disk, limits, quoting
from compound.base.errors import CompoundError, extra_advice
from compound.base.light import TYPE_CHECKING, Annotated, NamedTuple
from compound.base.masking import mask
from compound.base.text import split_lines
from compound.flags import Flag
from compound.project import config, projects
from compound.read import search
from compound.read.index import ENTRY_COLUMNS, Entry, Index, Progress
from compound.read.languages import unaccented
from compound.read.query import parse
from compound.read.search import Filters, Match
from compound.read.terms import SYMBOL_NAMES

if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence

    from compound.project.workspace import Workspace
    from compound.read.query import Query
    from compound.results import Hit, InspectResult, RecallResult

    _Similarities = dict[tuple[int, Index], dict[Entry, float]]  # By the query's position.

USUAL_LIMIT = 5
MOST_WARNINGS = 20
_ECHOED_QUERY = 2000
PASSAGE_BYTES = 360
_FUSION_DEPTH = 20
_FUSION_DAMPING = 60  # The usual constant of reciprocal rank fusion.


class _Found(NamedTuple):
    source: Index
    match: Match


@flags.command
def recall(
    query: Annotated[
        flags.Texts,
        Flag("--query TEXT", "Words or an exact error, or - for a piped log. Repeatable."),
    ] = (),
    *,
    files: Annotated[
        flags.Paths, Flag("--file PATH", "Only records that cite this file or folder.")
    ] = (),
    tags: flags.Tags = (),
    kind: flags.OfKind = None,
    limit: Annotated[int, Flag("--limit N", "The most hits; 3 if brief.")] = USUAL_LIMIT,
    as_of: Annotated[
        flags.Day | None, Flag("--as-of DATE", "Answer with what was in force that day.")
    ] = None,
    all_projects: Annotated[
        bool, Flag("--all-projects", "Search your registered projects too.")
    ] = False,
    semantic: Annotated[
        bool | None,
        Flag("--semantic/--no-semantic", "Search by meaning too; by default as set.", in_mcp=False),
    ] = None,
    explain: Annotated[bool, Flag("--explain", "Show why each hit matched.", in_mcp=False)] = False,
    workspace: flags.Folder = None,
    progress: Progress | None = None,
) -> RecallResult:
    """Find the records that answer a question, an error or a file."""
    workspace = flags.opened(workspace)
    texts, files, tags = flags.several(query), flags.several(files), flags.several(tags)
    _require_question(texts, files, limit)
    filters = Filters(tags, search.checked_kind(kind), _paths(workspace, files), _day(as_of))
    settings, warnings = config.load_user()
    searched = projects.searched(workspace, settings, warnings, registered=all_projects)
    if any("\ufffd" in text for text in texts):
        warnings.append("Some of the query is not UTF-8 (it may be GBK), and was not searched.")

    parsed = [parse(text) for text in texts]
    with ExitStack() as stack:
        names = _open(stack, searched, workspace, progress, warnings)
        similarities: _Similarities = {}
        if parsed and (settings.semantic.enabled if semantic is None else semantic):
            similarities = _similarities(settings.semantic, list(names), parsed, filters, warnings)
        results = []
        for index, match in _ranked(list(names), parsed, filters, limit, similarities)[:limit]:
            if hit := _hit(index, match, explain):
                results.append(hit)
                if all_projects or index.workspace is not workspace:
                    hit["project"] = mask(
                        index.workspace.pack_name(match.entry.path) or names[index]
                    )
        warnings = list(map(mask, warnings))
        for index, name in names.items():
            found = [*map(mask, index.workspace.warnings), *index.scan().warnings]
            is_own = index.workspace is workspace or index.workspace.is_shelf
            warnings += found if is_own else [f"{name}: {warning}" for warning in found]
        scans = [index.scan() for index in names]

    if texts and not any(hit["match"] == "strong" for hit in results):
        warnings = scans[0].unread + warnings
    method = "bm25f" if texts else "citation"
    if any(similarities.values()):
        method = "bm25f+embeddings"
    return {
        "query": mask("\n".join(texts)[: 10 * _ECHOED_QUERY])[:_ECHOED_QUERY],
        "results": results,
        "warnings": warnings[:MOST_WARNINGS],
        "retrievalMethod": method,
        "scanned": sum(scan.files for scan in scans),
        "truncated": False,
    }


def _require_question(texts: list[str], files: Sequence[str], limit: int) -> None:
    if not 1 <= limit <= limits.RESULTS:
        raise CompoundError("INVALID_INPUT", f"The limit must be from 1 to {limits.RESULTS}.")
    if len(texts) > limits.QUERIES:
        raise CompoundError("TOO_LARGE", f"One recall takes {limits.QUERIES} queries at most.")
    for text in texts:
        disk.refuse_over(len(text), limits.QUERY_BYTES, "The query")
    if not (texts or files):
        raise CompoundError(
            "INVALID_INPUT",
            "Say what to find: --query TEXT, --query - for a piped log, or --file PATH.",
        )
    if not all(text.strip() for text in (*texts, *files)):
        raise CompoundError("INVALID_INPUT", "A query or a file is blank. Give words or a path.")


def _paths(workspace: Workspace, files: Sequence[str]) -> list[str]:
    paths = [workspace.relative(split_lines(file)[0]) for file in files]
    if "." in paths:
        raise CompoundError("INVALID_INPUT", "--file takes a file or folder; `list` shows all.")
    return paths


def _day(given: flags.Day | None) -> str | None:
    if given is None:
        return None
    from compound.records.values import NOT_A_DATE, as_day

    if not (day := as_day(str(given))):
        raise CompoundError("INVALID_INPUT", f"{given!r} {NOT_A_DATE}")
    return day


def _open(
    stack: ExitStack,
    searched: dict[str, Workspace],
    own: Workspace,
    progress: Progress | None,
    warnings: list[str],
) -> dict[Index, str]:
    names: dict[Index, str] = {}
    for name, project in searched.items():
        try:
            index = stack.enter_context(Index(project, progress).beside(next(iter(names), None)))
            index.scan()
            names[index] = name
        except (CompoundError, OSError) as error:
            if project is own:
                raise
            warnings.append(projects.skip_warning(name, error))
    return names


def _similarities(
    settings: config.SemanticSettings,
    indexes: list[Index],
    queries: list[Query],
    filters: Filters,
    warnings: list[str],
) -> _Similarities:
    if not any(index.scan().files for index in indexes):
        return {}
    try:
        from compound.index import embedders, semantic

        embedder = embedders.load(settings)
        return {
            (at, index): semantic.similarities(index, embedder, query, filters)
            for at, query in enumerate(queries)
            for index in indexes
        }
    except ImportError as error:
        cause = f"{error}. {extra_advice('semantic')}"
    except CompoundError as error:
        cause = error.message
    warnings.append(f"Searched by words only, not by meaning: {cause}")
    return {}


def _ranked(
    indexes: list[Index], queries: list[Query], filters: Filters, limit: int, alike: _Similarities
) -> list[_Found]:
    if not queries:
        return [
            _Found(index, match) for index in indexes for match in search.citing(index, filters)
        ]
    depth = limit if len(queries) == 1 else max(limit, _FUSION_DEPTH)
    rankings = []
    for at, query in enumerate(queries):
        found = [
            _Found(index, match)
            for index in indexes
            for match in search.search(index, query, filters, depth, alike.get((at, index)))
        ]
        rankings.append(sorted(found, key=lambda hit: search.order(hit.match)))
    return rankings[0] if len(rankings) == 1 else _fused(rankings)


def _fused(rankings: list[list[_Found]]) -> list[_Found]:
    """By reciprocal rank. A hit is described by its best match, so it is strong if any is."""
    found: dict[tuple[Index, int], list[tuple[int, Match]]] = {}
    for hits in rankings:
        for rank, (index, match) in enumerate(hits, 1):
            found.setdefault((index, match.entry.row), []).append((rank, match))
    fused = []
    for (index, _), places in found.items():
        best = min((match for _, match in places), key=search.order)
        score = sum(1 / (_FUSION_DAMPING + rank) for rank, _ in places)
        order = (not best.is_titled, not best.strong, -score, search.order(best))
        fused.append((order, _Found(index, best._replace(score=score))))
    return [hit for _, hit in sorted(fused, key=lambda pair: pair[0])]


def _hit(index: Index, match: Match, explain: bool) -> Hit | None:
    if not (finished := index.finished(match.entry, "hit")):
        return None
    hit: Hit = finished["summary"]
    hit["path"] = mask(index.path_of(match.entry))
    hit["fix"] = hit["fix"] and quoting.Quote(hit["fix"], finished["fix"])
    terms = match.likeness.terms if match.likeness else {}
    hit["score"] = round(match.score, 4)
    hit["match"] = "strong" if match.strong else "weak"
    hit["passage"] = _passage(index.finished(match.entry, "passages"), terms)
    if match.replaces:
        hit["supersedes"] = mask(match.replaces)
    if explain:
        hit["explain"] = {
            "terms": {t: round(terms[t], 3) for t in sorted(terms, key=lambda t: -terms[t])},
            "quoted": bool(match.likeness and match.likeness.quoted),
            "margin": round(match.margin, 3) if match.likeness else None,
            "bar": round(match.bar, 3) if match.likeness else None,
            "similarity": match.similarity and round(match.similarity, 3),
        }
    return hit


def _passage(
    paragraphs: list[list[quoting.Piece]] | None, terms: Mapping[str, float]
) -> str | None:
    """The symptom or paragraph with the most of `terms`, which shows why the lesson matched."""
    wanted = spellings(terms).items()

    def worth(text: str) -> float:
        lowered = unaccented(text.lower())
        return sum([weight for word, weight in wanted if word in lowered])

    if not paragraphs:
        return None
    best = max(paragraphs, key=lambda pieces: worth("".join([text for text, _ in pieces])))
    return quoting.around(best, worth, PASSAGE_BYTES)


def spellings(terms: Mapping[str, float]) -> dict[str, float]:
    """Each matched term as the start of a written word: the stem `retri` is in `retry`."""
    words = {term: weight for term, weight in terms.items() if " " not in term}
    longer = {term: weight for term, weight in words.items() if len(term) > 1}
    named = {name: words[term] for name, term in SYMBOL_NAMES.items() if term in words}
    return named | {
        term[:-1] if len(term) > 4 and term[-1] in "ie" else term: weight
        for term, weight in (longer or words).items()
    }


@flags.command
def inspect(
    id: flags.RecordId,
    *,
    history: Annotated[
        bool, Flag("--history", "Add its revisions from git, and its source.")
    ] = False,
    project: Annotated[
        str | None, Flag("--project NAME", "Look in this project or pack: a hit's `project`.")
    ] = None,
    workspace: flags.Folder = None,
) -> InspectResult:
    """Show one record in full, and whether its code has changed."""
    workspace = flags.opened(workspace)
    if not (project or history) and (result := _inspected(workspace, id)):
        return result
    from compound.commands import inspection

    return inspection.inspect(workspace, id, history=history, project=project)


def _inspected(workspace: Workspace, wanted: str) -> InspectResult | None:
    """None unless the index is up to date, and has one lesson of that very name."""
    if not workspace.state_folder(create=False):
        return None
    sql = f"SELECT {ENTRY_COLUMNS} FROM entries WHERE name = ?1 OR path = ?1 AND section IS NULL"
    with Index(workspace) as index:
        if not (wanted.isprintable() and index.is_current()):
            return None
        found = index.read(lambda db: [Entry(*row) for row in db.execute(sql, (wanted,))])
        result: InspectResult | None = None
        if len(found) == 1 and (result := index.finished(found[0], "inspection")):
            result["path"] = mask(index.path_of(found[0]))
            result["warnings"] += map(mask, workspace.warnings)
    return result
