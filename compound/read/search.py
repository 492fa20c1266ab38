"""Questions put to the index, and which lessons may answer them."""

from __future__ import annotations

from collections import Counter
from functools import partial

from compound.base import quick_json
from compound.base.errors import CompoundError
from compound.base.light import TYPE_CHECKING, NamedTuple
from compound.read import ranking
from compound.read.catalogue import title_key
from compound.read.index import ENTRY_COLUMNS, NEVER, Entry, Index, tag_key, today
from compound.read.languages import is_everyday
from compound.read.query import Query, corrected, forms, in_language, parse
from compound.read.ranking import LANGUAGE_MARK, Fields, Likeness, Scorer

if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator, Mapping, Sequence
    from sqlite3 import Connection

    from compound.read.cues import Matcher

KINDS = ("solution", "preference", "fact", "workflow", "state", "event")

_SHORTLIST = 15  # Lessons that FTS5 hands on for exact scoring.
_LOOKUP_TERMS = 24
_QUOTE_LOOKUP_TERMS = 400
# FTS5 fixes BM25's saturation at 1.2; scaled weights make it agree with `ranking`.
_ROUGH_RANK = "bm25(words, 0.85, 0.85, 0.35, 0.35)"
# The citations of the paths in a JSON list, or of anything under them. "0" sorts next after "/".
_CITING = """json_each(?) AS asked JOIN citations ON citations.path = asked.value
    OR (citations.path > asked.value || '/' AND citations.path < asked.value || '0')"""


class Filters(NamedTuple):
    tags: Sequence[str] = ()  # All of them.
    kind: str | None = None
    files: Sequence[str] = ()  # Any of them; relative to the workspace, and may be folders.
    day: str | None = None  # YYYY-MM-DD; today if None.

    def condition(self, db: Connection) -> tuple[str, list[str]]:
        """SQL on `entries` for all but the day, and its parameters."""
        clauses = ["1", *["instr(tags, ?)"] * len(self.tags)]
        values = [tag_key(tag) for tag in self.tags]
        if self.kind:
            clauses.append("kind = ?")
            values.append(self.kind)
        if self.files:
            covered = [row for row, _ in _fitting(db, "path", _in_paths(self.files))]
            rows = f"SELECT entry FROM {_CITING} UNION SELECT value FROM json_each(?)"
            clauses.append(f"+entries.id IN ({rows})")
            values += [quick_json.dumps(self.files), quick_json.dumps(covered)]
        return " AND ".join(clauses), values


EVERYTHING = Filters()


def checked_kind(given: str | None) -> str | None:
    if given is not None and given.lower() not in (*KINDS, "document"):
        raise CompoundError("INVALID_INPUT", f"The kind must be {', '.join(KINDS)} or document.")
    return given and given.lower()


def _current(db: Connection, entry: Entry, filters: Filters) -> Entry | None:
    """The entry if it is in force, or else the successor that is."""
    day, visited, fits = filters.day or today(), set(), True
    while not entry.in_force(day):
        is_too_early = day < entry.retired < NEVER
        if not entry.successor_path or is_too_early or entry.path in visited:
            return None
        visited.add(entry.path)
        condition, values = filters._replace(files=()).condition(db)
        sql = f"SELECT {ENTRY_COLUMNS}, {condition} FROM entries WHERE path = ?"
        if not (row := db.execute(sql, (*values, entry.successor_path)).fetchone()):
            return None
        entry, fits = Entry(*row[:-1]), row[-1]
    return entry if fits else None


class Match(NamedTuple):
    entry: Entry
    score: float
    strong: bool
    likeness: Likeness | None = None  # For a match by words; so are the next two.
    margin: float = 0.0  # See `ranking.margin`.
    bar: float = 0.0  # The margin that makes a match strong.
    similarity: float | None = None
    replaces: str | None = None  # The id of the superseded record that was really matched.
    cue: str = ""  # For a match by `cued`: the pattern, the glob or the symptom's words.
    is_titled: bool = False  # The query is its title.


def search(
    index: Index,
    query: str | Query,
    filters: Filters = EVERYTHING,
    limit: int = 5,
    similarities: Mapping[Entry, float] | None = None,
) -> list[Match]:
    """The best matches, strong ones first. `similarities` come from `semantic`."""
    parsed = parse(query) if isinstance(query, str) else query
    matches = index.read(lambda db: _search(db, parsed, filters, limit, similarities or {}))
    return sorted(_given(index, matches), key=order)[:limit]


def _given(index: Index, matches: list[Match]) -> list[Match]:
    overruled = index.overruled([match.entry for match in matches])
    return [match for match in matches if match.entry not in overruled]


def order(match: Match) -> tuple[bool, bool, float, str]:
    return not match.is_titled, not match.strong, -match.score, match.entry.path


def citing(index: Index, filters: Filters) -> list[Match]:
    """Records that cite `filters.files`, newest first, and then those whose `paths` cover them.

    A mere mention in the prose is weak.
    """

    def listing(db: Connection) -> list[Match]:
        condition, values = filters._replace(files=()).condition(db)
        sql = f"""SELECT {ENTRY_COLUMNS}, max(listed) FROM {_CITING} JOIN entries
            ON entries.id = entry WHERE {condition} GROUP BY entry
            ORDER BY max(listed) DESC, created DESC, entries.path"""
        return _listed(filters, sql, [quick_json.dumps(filters.files), *values], db)

    covered = cued(index, "path", _in_paths(filters.files), filters)
    found: dict[int, Match] = {}
    for match in sorted([*index.read(listing), *covered], key=lambda match: not match.strong):
        found.setdefault(match.entry.row, match)
    return list(found.values())


def _in_paths(paths: Sequence[str]) -> Matcher:
    from compound.read import cues  # A question in words needs none.

    return cues.in_paths(list(paths))


def cued(index: Index, kind: str, matcher: Matcher, filters: Filters = EVERYTHING) -> list[Match]:
    """Records with a `command`, `symptom` or `path` that fits."""

    def listing(db: Connection) -> list[Match]:
        condition, values = filters._replace(files=()).condition(db)
        sql = f"SELECT {ENTRY_COLUMNS}, 1 FROM entries WHERE id = ? AND {condition}"
        found: dict[int, Match] = {}
        for row, what in _fitting(db, kind, matcher):
            for match in _listed(filters, sql, [str(row), *values], db):
                found.setdefault(match.entry.row, match._replace(cue=what))
        return list(found.values())

    return _given(index, index.read(listing))


def _fitting(db: Connection, kind: str, matcher: Matcher) -> list[tuple[int, str]]:
    """The longest cue first: it says the most."""
    rows = db.execute("SELECT entry, cue FROM cues WHERE kind = ?", (kind,)).fetchall()
    fits = sorted((-len(cue), row, what) for row, cue in rows if (what := matcher(cue)))
    return [(row, what) for _, row, what in fits]


def core(index: Index) -> list[Match]:
    """The `core` records that are in force, newest first."""
    sql = f"SELECT {ENTRY_COLUMNS}, 1 FROM entries WHERE core ORDER BY created DESC, path"
    matches = index.read(partial(_listed, EVERYTHING, sql, []))
    return [match for match in _given(index, matches) if not match.replaces]


def entries(index: Index, filters: Filters = EVERYTHING) -> list[Entry]:
    """Every entry that passes the filters, in force or not, in path order."""

    def listing(db: Connection) -> list[Entry]:
        condition, values = filters.condition(db)
        sql = f"SELECT {ENTRY_COLUMNS} FROM entries WHERE {condition} ORDER BY path, section"
        return [Entry(*row) for row in db.execute(sql, values)]

    return index.read(listing)


def _listed(filters: Filters, sql: str, values: list[str], db: Connection) -> list[Match]:
    found: dict[int, Match] = {}
    for *columns, strong in db.execute(sql, values).fetchall():
        entry = Entry(*columns)
        shown = _current(db, entry, filters)
        if shown and (shown == entry or shown.row not in found):
            replaces = None if shown == entry else entry.id
            found[shown.row] = Match(shown, 1.0 if strong else 0.5, bool(strong), replaces=replaces)
    return list(found.values())


def _search(
    db: Connection,
    query: Query,
    filters: Filters,
    limit: int,
    similarities: Mapping[Entry, float],
) -> list[Match]:
    counts = _Counts(db)
    (records,) = db.execute("SELECT count(*) FROM entries").fetchone()
    wanted = max(_SHORTLIST, limit)
    scorers: dict[str, Scorer] = {}
    lookups: list[str] = []
    for mark, reading in _readings(db, query).items():
        reading = corrected(db, reading, counts.__getitem__)
        scorer = scorers[mark] = Scorer(reading, records, counts.__getitem__)
        lookups += _lookups(reading, scorer, counts)
    titled = _titled(db, query, filters)
    sources = [_ranked(db, lookup, filters) for lookup in dict.fromkeys(lookups)]
    sources.append(iter(titled))
    sources.append(iter(sorted(similarities, key=similarities.__getitem__, reverse=True)))
    shortlist = {
        entry: shown
        for source in sources
        for entry, shown in _first_lessons(db, source, filters, wanted, limit)
    }
    scored = {}
    for entry in shortlist:
        if row := db.execute("SELECT * FROM words WHERE rowid = ?", (entry.row,)).fetchone():
            fields = Fields(*row)
            scored[entry] = scorers[fields.language].score(fields)

    by_words = sorted(scored, key=lambda entry: -scored[entry].score)
    matches: dict[int, Match] = {}
    for entry in by_words:
        likeness, shown, similarity = scored[entry], shortlist[entry], similarities.get(entry)
        is_related = likeness.related or (similarity or 0) >= ranking.RELATED_MEANING
        if shown.row in matches or not (is_related or entry in titled):
            continue
        rival = next((scored[e].score for e in by_words if shortlist[e].twin != shown.twin), 0.0)
        matches[shown.row] = Match(
            shown,
            ranking.with_meaning(likeness.score, similarity or 0, query),
            scorer.is_strong(likeness, rival),
            likeness,
            ranking.margin(likeness, rival),
            scorer.bar,
            similarity,
            None if shown == entry else entry.id,
            is_titled=entry in titled,
        )
    return list(matches.values())


def _titled(db: Connection, query: Query, filters: Filters) -> list[Entry]:
    condition, values = filters.condition(db)
    sql = f"""SELECT {ENTRY_COLUMNS} FROM entries
        WHERE (title_key = ? OR listed_key = ?) AND {condition}"""
    key = 0 if query.is_log else title_key(query.text)
    return [Entry(*row) for row in db.execute(sql, (key, key, *values))] if key else []


def _readings(db: Connection, query: Query) -> dict[str, Query]:
    """The query in each language that the records have, by their `Fields.language`."""
    sql = "SELECT term FROM vocabulary WHERE term > ?1 AND term < ?1 || '~'"
    marks = [mark for (mark,) in db.execute(sql, (LANGUAGE_MARK,)).fetchall()]
    return {"": query} | {m: in_language(query, m.removeprefix(LANGUAGE_MARK)) for m in marks}


class _Counts(dict[str, int]):
    """How many entries hold each term or phrase."""

    def __init__(self, db: Connection) -> None:
        self._db = db

    def __missing__(self, term: str) -> int:
        sql = "SELECT count(*) FROM words WHERE words MATCH ?"
        count: int = self._db.execute(sql, (_any_of(forms(term)),)).fetchone()[0]
        self[term] = count
        return count


def _any_of(phrases: Iterable[str]) -> str:
    """An FTS5 expression. Terms hold only letters and digits, so nothing in them is syntax."""
    return " OR ".join(f'"{phrase}"' for phrase in phrases)


def _lookups(query: Query, scorer: Scorer, counts: _Counts) -> Iterator[str]:
    if present := [term for term in query.weights if " " not in term and counts[term]]:
        yield _any_of(sorted(present, key=scorer.weight, reverse=True)[:_LOOKUP_TERMS])
    # A long log may quote a symptom in a line that is not scored.
    others = dict.fromkeys(term for line in query.lines for term in sorted(line))
    if unscored := [term for term in others if not (term in query.weights or is_everyday(term))]:
        yield f"head: ({_any_of(unscored[:_QUOTE_LOOKUP_TERMS])})"


def _ranked(db: Connection, lookup: str, filters: Filters) -> Iterator[Entry]:
    condition, values = filters.condition(db)
    within = f"AND +rowid IN (SELECT id FROM entries WHERE {condition})" if values else ""
    sql = f"SELECT rowid FROM words WHERE words MATCH ? {within} ORDER BY {_ROUGH_RANK}"
    for row in db.execute(sql, (lookup, *values)):
        yield Entry(
            *db.execute(f"SELECT {ENTRY_COLUMNS} FROM entries WHERE id = ?", row).fetchone()
        )


def _first_lessons(
    db: Connection,
    ranked: Iterator[Entry],
    filters: Filters,
    wanted: int,
    limit: int,
) -> Iterator[tuple[Entry, Entry]]:
    """Each entry with the one to show for it, until there are `wanted` that are not copies."""
    copies: Counter[int] = Counter()
    for entry in ranked:
        # Further down, one copy is enough to stand for its lesson.
        allowed = limit if copies.total() < wanted else 1
        if copies[entry.twin] < allowed and (shown := _current(db, entry, filters)):
            copies[entry.twin] += 1
            yield entry, shown
            if len(copies) >= wanted:
                return
