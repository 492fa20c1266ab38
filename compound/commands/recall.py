"""Find the records that answer a question, an error or a file, and list them all."""

import time
from collections.abc import Sequence
from contextlib import ExitStack
from typing import TYPE_CHECKING, NamedTuple

from compound.base import disk, limits
from compound.base.errors import CompoundError, extra_advice
from compound.base.masking import mask, masked
from compound.freshness.freshness import Evidence
from compound.index import views
from compound.project import config, projects
from compound.project.workspace import Workspace
from compound.read import passage, search
from compound.read.index import Entry, Index, Progress
from compound.read.query import Query, parse
from compound.read.search import Filters, Match
from compound.records import citations, store
from compound.records.keys import KINDS
from compound.records.record import Record
from compound.records.values import NOT_A_DATE, as_day

if TYPE_CHECKING:
    from compound.results import Hit, ListedRecord, ListResult, RecallResult

USUAL_LIMIT = 5
_WARNINGS = 20
_ECHOED_QUERY = 2000
_FUSION_DEPTH = 20
_FUSION_DAMPING = 60  # The usual constant of reciprocal rank fusion.

_Similarities = dict[tuple[int, Index], dict[Entry, float]]  # By the query's position.


class _Found(NamedTuple):
    source: Index
    match: Match


@masked
def recall(
    workspace: Workspace,
    queries: str | Sequence[str] = (),
    *,
    limit: int = USUAL_LIMIT,
    tags: Sequence[str] = (),
    kind: str | None = None,
    files: Sequence[str] = (),
    as_of: str | None = None,
    all_projects: bool = False,
    semantic: bool | None = None,
    explain: bool = False,
    progress: Progress | None = None,
) -> "RecallResult":
    """`semantic=None` follows the user's setting."""
    texts = [queries] if isinstance(queries, str) else list(queries)
    _require_question(texts, files, limit)
    paths = [workspace.relative(citations.split_lines(file)[0]) for file in files]
    filters = Filters(tags, _kind(kind), paths, _day(as_of))
    if "." in filters.files:
        raise CompoundError("INVALID_INPUT", "--file takes a file or folder; `list` shows all.")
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
        depth = limit if len(parsed) < 2 else max(limit, _FUSION_DEPTH)
        rankings = [
            [
                _Found(index, match)
                for index in names
                for match in search.search(
                    index, query, filters, depth, similarities.get((at, index))
                )
            ]
            for at, query in enumerate(parsed)
        ]
        if rankings:
            hits = _fuse(
                [sorted(each, key=lambda hit: search.order(hit.match)) for each in rankings]
            )
        else:
            hits = [
                _Found(index, match) for index in names for match in search.citing(index, filters)
            ]
        evidence = {index: Evidence(index.workspace) for index in names}
        results = [
            _describe(
                record,
                match,
                evidence[index],
                explain,
                names[index] if all_projects or index.workspace is not workspace else "",
            )
            for index, match in hits[:limit]
            if (record := index.load(match.entry))
        ]
        for index, name in names.items():
            found = index.workspace.warnings + index.warnings()
            warnings += found if index.workspace is workspace else [f"{name}: {w}" for w in found]

    if texts and not any(hit["match"] == "strong" for hit in results):
        from compound.records import elsewhere

        if unread := elsewhere.unread(workspace):
            warnings.insert(0, elsewhere.advice(unread))
    method = "bm25f" if texts else "citation"
    if any(similarities.values()):
        method = "bm25f+embeddings"
    return {
        "query": mask("\n".join(texts)[: 10 * _ECHOED_QUERY])[:_ECHOED_QUERY],
        "results": results,
        "warnings": warnings[:_WARNINGS],
        "retrievalMethod": method,
        "scanned": sum(index.scanned for index in names),
        "truncated": False,
    }


@masked
def list_records(
    workspace: Workspace,
    *,
    tags: Sequence[str] = (),
    kind: str | None = None,
    progress: Progress | None = None,
) -> "ListResult":
    """Every record in path order, retired ones too. Documents are listed only as a `kind`."""
    evidence, today = Evidence(workspace), time.strftime("%Y-%m-%d")
    with Index(workspace, progress) as index:
        entries = search.entries(index, Filters(tags, _kind(kind)))
        loaded = (index.load(entry) for entry in entries if kind or entry.kind != "document")
        records: list[ListedRecord] = [
            {
                "id": record.id,
                "title": record.title,
                "kind": record.kind,
                "tags": record.tags,
                "path": str(workspace.root / record.path),
                "digest": record.digest,
                "createdAt": record.created,
                "freshness": evidence.of(record).freshness,
                "inForce": record.in_force(today),
            }
            for record in filter(None, loaded)
        ]
        warnings = workspace.warnings + index.warnings()
        if not records and entries and not kind:
            warnings.append(f"`--kind document` lists the {len(entries)} lessons in `documents`.")
    return {"records": records, "warnings": warnings[:_WARNINGS]}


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


def _kind(given: str | None) -> str | None:
    if given is not None and given.lower() not in (*KINDS, "document"):
        raise CompoundError("INVALID_INPUT", f"The kind must be {', '.join(KINDS)} or document.")
    return given and given.lower()


def _day(given: str | None) -> str | None:
    if given is not None and not as_day(given):
        raise CompoundError("INVALID_INPUT", f"{given!r} {NOT_A_DATE}")
    return as_day(given)


def _open(
    stack: ExitStack,
    searched: dict[str, Workspace],
    own: Workspace,
    progress: Progress | None,
    warnings: list[str],
) -> dict[Index, str]:
    names = {}
    for name, project in searched.items():
        try:
            names[stack.enter_context(Index(project, progress))] = name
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
    if not any(index.scanned for index in indexes):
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


def _fuse(rankings: list[list[_Found]]) -> list[_Found]:
    """By reciprocal rank. A hit is described by its best match, so it is strong if any is."""
    if len(rankings) == 1:
        return rankings[0]
    found: dict[tuple[Index, str, int | None], list[tuple[int, Match]]] = {}
    for hits in rankings:
        for rank, (index, match) in enumerate(hits, 1):
            found.setdefault((index, match.entry.path, match.entry.section), []).append(
                (rank, match)
            )
    fused = []
    for (index, *_), places in found.items():
        best = min((match for _, match in places), key=search.order)
        score = sum(1 / (_FUSION_DAMPING + rank) for rank, _ in places)
        fused.append(
            (
                (not best.strong, -score, search.order(best)),
                _Found(index, best._replace(score=score)),
            )
        )
    return [hit for _, hit in sorted(fused, key=lambda pair: pair[0])]


def _describe(
    record: Record, match: Match, evidence: Evidence, explain: bool, project: str
) -> "Hit":
    terms = match.likeness.terms if match.likeness else {}
    hit: Hit = {
        **views.summary(record, evidence),  # type: ignore[typeddict-item]  # A subset of its keys.
        "score": round(match.score, 4),
        "match": "strong" if match.strong else "weak",
        "passage": passage.best(record, terms),
    }
    if project:
        hit["project"] = project
    if match.replaces:
        hit["supersedes"] = store.id_of(evidence.workspace, match.replaces)
    if explain:
        hit["explain"] = {
            "terms": {t: round(terms[t], 3) for t in sorted(terms, key=lambda t: -terms[t])},
            "quoted": bool(match.likeness and match.likeness.quoted),
            "margin": round(match.margin, 3) if match.likeness else None,
            "bar": round(match.bar, 3) if match.likeness else None,
            "similarity": match.similarity and round(match.similarity, 3),
        }
    return hit
