"""The stores of mnemon, mulch and dsh-experience, read as candidates and never changed."""

import json
import os
import re
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from typing import Any, Literal, NamedTuple

from compound.base import disk, limits
from compound.base.errors import CompoundError
from compound.base.masking import MASK, clean
from compound.base.text import code_span, counted, one_line, short_hash, timestamp
from compound.inbox.candidates import Candidate, Experience
from compound.project.workspace import Workspace
from compound.records import draft, store
from compound.records.values import as_list, as_text

_MULCH_KINDS = {"convention": "preference", "guide": "workflow"}
_MULCH_PROSE = ("content", "description", "rationale")
# Any other text is a field of a type that the team has declared.
_MULCH_OWN = (
    r"id|type|name|title|resolution|classification|owner|status|date|\w+_at|tags|files|dir_anchors"
    rf"|relates_to|supersedes|outcomes|{'|'.join(_MULCH_PROSE)}"
)
_SUPERSEDED = """select target_id from edges join insights newer on newer.id = source_id
    where edge_type = 'supersedes' and newer.deleted_at is null"""


class Entry(NamedTuple):
    file: str
    unit: Literal["line", "record"]
    number: int
    make: Callable[[], Candidate]


def nearby(workspace: Workspace) -> list[str]:
    """The stores that this project or its user has, as `import` takes them."""
    users = os.environ.get("MNEMON_DATA_DIR") or "~/.mnemon"
    places = (".mulch", ".mnemon", users)
    return [place for place in places if _files(workspace.root / os.path.expanduser(place))]


def is_store(path: Path) -> bool:
    if path.is_dir() or (path.suffix == ".jsonl" and path.absolute().parent.name == "expertise"):
        return True
    if not path.is_file():  # Looking into a pipe would take from it.
        return False
    with path.open("rb") as file:
        return file.read(16) == b"SQLite format 3\0"


def entries(workspace: Workspace, path: Path, warnings: list[str]) -> Iterator[Entry]:
    files = _files(path) if path.is_dir() else [path]
    if not files:
        message = f"{path} is a folder, and no mnemon or mulch store. Name .mulch, or a mnemon.db."
        raise CompoundError("INVALID_INPUT", message)
    for file in map(Path, map(os.path.abspath, files)):
        if file.is_relative_to(workspace.root):  # A repository may hold a link of that name.
            workspace.path(file.relative_to(workspace.root).as_posix())
    disk.refuse_over(sum(file.stat().st_size for file in files), limits.IMPORT_BYTES, str(path))
    if files[0].suffix == ".jsonl":
        yield from _mulch(files, warnings)
        return
    warnings.append(
        "A mnemon store may hold memories of other projects, and personal ones. "
        "Read them before you approve them into this repository."
    )
    for file in files:
        rows = _always_given(file) if file.name == "memories.json" else _insights(file)
        for number, row in enumerate(rows, 1):
            yield Entry(str(file), "record", number, partial(_memory, row, warnings))


def _files(folder: Path) -> list[Path]:
    for expertise in (folder / ".mulch/expertise", folder / "expertise", folder):
        if expertise.name == "expertise" and expertise.is_dir():
            return sorted(filter(Path.is_file, expertise.glob("*.jsonl")))
    name = os.environ.get("MNEMON_STORE", "")
    if not name and (folder / "active").is_file():
        name = disk.read_bytes(folder / "active", limits.SETTINGS_BYTES).decode(
            "utf-8-sig", "replace"
        )
    name = name.strip() if re.fullmatch(r"\s*[\w-]{1,100}\s*", name) else "default"
    places = (f"data/{name}/mnemon.db", "mnemon.db", "runtime/memories.json")
    return [folder / place for place in places if (folder / place).is_file()]


def refuse_many(count: int, name: object, units: str) -> None:
    if count > limits.IMPORT_ENTRIES:
        message = f"{name} is over the limit of {limits.IMPORT_ENTRIES:,} {units}. Split it."
        raise CompoundError("TOO_LARGE", message)


def _insights(file: Path) -> list[dict[str, Any]]:
    """The live memories. Recent ones may be only in the write-ahead log."""
    real = file.resolve()
    # Even a reader would create that log, unless it is told that there is none to heed.
    mode = "mode=ro" if os.path.exists(f"{real}-wal") else "immutable=1"
    try:
        with closing(sqlite3.connect(f"{real.as_uri()}?{mode}", uri=True)) as database:
            database.row_factory = sqlite3.Row
            database.text_factory = partial(bytes.decode, errors="replace")
            listed = database.execute("select name from sqlite_master where type = 'table'")
            tables = {name for (name,) in listed}
            if "insights" not in tables:
                raise sqlite3.DatabaseError("it has no table of insights")
            query = "select id, content, category, tags, created_at from insights"
            query += " where deleted_at is null"
            if "edges" in tables:
                query += f" and id not in ({_SUPERSEDED})"
            rows = database.execute(query).fetchmany(limits.IMPORT_ENTRIES + 1)
    except sqlite3.Error as error:
        message = f"{file} cannot be read as a mnemon store: {error}."
        raise CompoundError("INVALID_INPUT", message) from None
    refuse_many(len(rows), file, "records")
    return list(map(dict, rows))


def _always_given(file: Path) -> list[dict[str, Any]]:
    """What dsh-mnemon gives on every turn. It need not be in any database."""
    match _json(disk.decode(disk.read_bytes(file, limits.DRAFT_BYTES), str(file))):
        case {"entries": list(rows)} if all(isinstance(row, dict) for row in rows):
            return rows
    raise CompoundError("INVALID_INPUT", f"{file} holds no list of `entries`. Mend it.")


def _memory(row: dict[str, Any], warnings: list[str]) -> Experience:
    is_preference = row.get("category") == "preference" or row.get("target") == "user"
    fields = {
        "kind": "preference" if is_preference else "fact",
        "text": as_text(row.get("content")),
        "tags": _json(as_text(row.get("tags"))),
    }
    source = {"host": "mnemon", "time": row.get("created_at")}
    return _candidate(fields, source, warnings, row.get("id"))


def _mulch(files: list[Path], warnings: list[str]) -> Iterator[Entry]:
    latest: dict[object, tuple[Entry, dict[str, Any]]] = {}
    for file in files:
        text = disk.decode(file.read_bytes(), str(file))
        refuse_many(len(latest) + text.count("\n"), file.parent, "lines")
        for number, line in enumerate(text.split("\n"), 1):
            if line.strip() and not line.lstrip().startswith("#"):
                row = parsed if isinstance(parsed := _json(line), dict) else {}
                make = partial(_expertise, file.stem, row, warnings)
                # A merge can leave two versions of one entry.
                name = f"{file.stem}:{row.get('id') or number}"
                latest[name] = Entry(str(file), "line", number, make), row
    replaced = {name for _, row in latest.values() for name in as_list(row.get("supersedes"))}
    live = [
        entry
        for name, (entry, row) in latest.items()
        if row.get("status") not in ("deprecated", "archived")
        and replaced.isdisjoint((name, as_text(row.get("id"))))
    ]
    if left := len(latest) - len(live):
        warnings.append(f"Left out as deprecated or superseded: {counted(left, 'record')}.")
    yield from live


def _expertise(domain: str, row: dict[str, Any], warnings: list[str]) -> Experience:
    if not isinstance(row.get("type"), str):
        raise CompoundError("INVALID_INPUT", "It is not a JSON object with a `type`.")
    told = [as_text(row[key]) for key in _MULCH_PROSE if row.get(key)]
    told += [
        f"{key}: {as_text(value)}"
        for key, value in row.items()
        if isinstance(value, str | list) and not re.fullmatch(_MULCH_OWN, key)
    ]
    # Mulch fills these in from whatever had changed, so they are told of and not watched.
    if told and (paths := as_list(row.get("files")) + as_list(row.get("dir_anchors"))):
        told.append(f"Files: {', '.join(map(code_span, paths))}")
    kind, name = _MULCH_KINDS.get(row["type"], "fact"), as_text(row.get("name"))
    if told and re.fullmatch(r"[a-z0-9_-]+", name):  # A handle, which alone would say little.
        name = f"{name}: {_opening(told[0])}"
    fields = {
        "kind": "solution" if row.get("resolution") else kind,
        "title": as_text(row.get("title")) or name,
        "tags": [domain, *as_list(row.get("tags"))],
    }
    if fields["kind"] == "solution":
        fields |= {"problem": "\n\n".join(told), "resolution": as_text(row.get("resolution"))}
    else:
        fields["text"] = "\n\n".join(told)
    own_id = row.get("id") and f"{domain}:{row['id']}"
    return _candidate(fields, {"host": "mulch", "time": row.get("recorded_at")}, warnings, own_id)


def experience(line: str, warnings: list[str]) -> Experience:
    """A line of dsh-experience's JSONL."""
    disk.refuse_over(len(line), limits.DRAFT_BYTES, "It")
    match row := _json(line):
        case {"problem": str(problem), "solution": str(fix)} if problem.strip() and fix.strip():
            first_line = clean(problem).strip().partition("\n")[0]
        case _:
            message = "It is not valid JSON with a `problem` and a `solution`, as text."
            raise CompoundError("INVALID_INPUT", message)
    session, created = str(row.get("sourceSession") or ""), row.get("createdAt")
    source = {
        "host": "dsh-experience",
        "conversation": session and short_hash(session),
        "time": timestamp(created) or created,
    }
    fields = {
        "id": _experience_id(str(row.get("id") or short_hash(clean(problem).strip()))),
        "kind": "solution",
        "title": first_line,
        "tags": as_list(row.get("keywords"), commas=True),
        "problem": problem,
        "resolution": fix,
    }
    return _candidate(fields, source, warnings)


def _experience_id(own: str) -> str:
    """It follows from the entry's own id, so that a later version of the entry conflicts."""
    if store.is_slug(own) and re.search("[a-z].*-|-.*[a-z]", own):
        return own
    prefixed = f"experience-{own}"
    return prefixed if store.is_slug(prefixed) else f"experience-{short_hash(own)}"


def _candidate(
    given: dict[str, Any], source: dict[str, Any], warnings: list[str], own_id: object = None
) -> Experience:
    """Without an `id`, it gets one from its title and its id in the other tool."""
    disk.refuse_over(len(repr(given)), limits.DRAFT_BYTES, "It")
    fields: dict[str, Any] = {
        key: clean(text).strip() for key, text in given.items() if key != "tags" and text
    }
    told = fields.get("text") or fields.get("problem", "")
    fields["title"] = one_line(fields.get("title") or _opening(told), 100)
    fields["tags"] = list(map(clean, as_list(given["tags"])))
    slug = store.slug_of(fields["title"])[:60].strip("-") or source["host"]
    fields["id"] = given.get("id") or f"{slug}-{short_hash(as_text(own_id) or told)[:6]}"
    fields["source"] = {key: one_line(clean(str(one)), 40) for key, one in source.items() if one}
    draft.parse(fields, unverified=True)
    if any(MASK in str(fields.get(key)) and MASK not in str(given[key]) for key in given):
        warnings.append(f"What looks like a credential in {fields['id']} is masked.")
    key = short_hash(fields["id"], told, fields.get("resolution", ""))
    return Experience(id=f"import-{key}", draft=fields)


def _opening(text: str) -> str:
    return re.split(r"\n|(?<=[.!?])\s(?=[A-Z])|(?<=[。！？])", text.strip(), maxsplit=1)[0]


def _json(text: str) -> Any:
    """None if it is no JSON, or too long to be an entry."""
    with suppress(ValueError, RecursionError):
        return json.loads(text) if len(text) <= limits.DRAFT_BYTES else None
    return None
