"""Each form in which a lesson is shown, masked and shaped once for the index to keep.

A `card` and the `passages` depend on the record alone. The other forms say how the lesson's code
stands, so they are kept only while their `sources` are unchanged.
"""

from __future__ import annotations

import json
import os
import re
import time
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from compound.base import limits, quoting
from compound.base.errors import CompoundError
from compound.base.masking import mask, mask_all
from compound.base.prompts import safe, safe_line
from compound.base.text import checksum, shortened
from compound.freshness.evidence import Evidence
from compound.freshness.history import doubts, learn
from compound.freshness.history_cache import Known
from compound.freshness.names import Subject
from compound.freshness.past import Past
from compound.index import facts, views
from compound.project import config
from compound.project.workspace import Workspace
from compound.read.index import Entry, Index, git_files, stamp_of_files
from compound.read.ranking import is_specific
from compound.read.recall import PASSAGE_BYTES
from compound.read.terms import terms
from compound.records import advice, markdown, store, symptoms
from compound.records.lessons import Lesson
from compound.records.record import Record
from compound.records.splitting import Place
from compound.trials import receipts

if TYPE_CHECKING:
    from compound.read.index import Form
    from compound.results import Described, InspectResult

Row = tuple[object, ...]

_CONFLICT = "Not shown, since this record has a merge conflict that is not resolved."
_TITLE_BYTES, _PROBLEM_BYTES, _TELLING_TERMS = 200, 70, 2
_OF_ANY_WORK = terms("phase sprint round batch wave part review feedback lessons learnings misc")
_SECOND = 1_000_000_000
_FINE_TICK, _COARSE_TICK = _SECOND // 50, 2 * _SECOND


def is_settled(status: os.stat_result, since: int) -> bool:
    """One written since the clock's tick at `since` began could change and look the same."""
    tick = _FINE_TICK if status.st_mtime_ns % _SECOND else _COARSE_TICK
    first, last = since - tick, time.time_ns() + tick
    return not (first < status.st_mtime_ns < last or first < status.st_ctime_ns < last)


def load(index: Index, entry: Entry) -> Record | None:
    """The lesson from its file, or None if that is gone or broken by now."""
    try:
        if not (whole := index.parsed.get(entry.path)):
            data, is_document = store.read(index.workspace, entry.path), entry.kind == "document"
            whole = store.parse(index.workspace, entry.path, data, is_document=is_document)
    except (CompoundError, OSError):
        return None
    if entry.section is None:
        return whole
    index.parsed[entry.path] = whole
    sql = "SELECT place FROM entries WHERE id = ? AND digest = ?"
    row = index.read(lambda db: db.execute(sql, (entry.row, whole.digest)).fetchone())
    return Lesson(whole, entry.id, Place(*json.loads(row[0]))) if row else None


def on_demand(index: Index, entry: Entry, form: Form) -> Any:
    if not (record := load(index, entry)):
        return None
    index.finisher = index.finisher or Finisher(index.workspace)
    value, row = index.finisher.finished(record, form)
    if row:
        index.unsaved.append(row)
    return value


class Finisher:
    """One look at the code, for any number of lessons."""

    def __init__(self, workspace: Workspace) -> None:
        self._started = time.time_ns()
        self._workspace, self._evidence = workspace, Evidence(workspace)

    def in_advance(self, record: Record) -> list[Row]:
        forms: list[Form] = ["passages", "card"]
        # Looking for a file that has moved takes git, and cannot be kept.
        if all(os.path.exists(self._workspace.root / one.path) for one in record.whole.citations):
            forms.append("hit")
        return [row for form in forms if (row := self.finished(record, form)[1])]

    def finished(self, record: Record, form: Form) -> tuple[Any, Row | None]:
        value, sources = self._shaped(record, form)
        if sources is None:
            return value, None
        stamp = stamp_of_files(self._workspace.folder, sources, {})
        for path in sources:
            with suppress(OSError, ValueError):
                if not is_settled(os.stat(self._workspace.root / path), self._started):
                    return value, None
        stored = json.dumps(value, separators=(",", ":"))
        place = (record.path, record.id, form, record.digest)
        return value, (*place, json.dumps(sources), stamp, stored)

    def _shaped(self, record: Record, form: Form) -> tuple[Any, list[str] | None]:
        match form:
            case "hit":
                return _hit(self._evidence, record)
            case "inspection":
                result, sources = inspection(self._workspace, record)
                return mask_all(result), sources
            case "listed":
                listed = views.listed(record, self._evidence)
                return mask_all(listed), self._evidence.sources(record)
            case "card":
                return _card(record), []
            case "passages":
                return _passages(record), []


def _hit(evidence: Evidence, record: Record) -> tuple[dict[str, Any], list[str] | None]:
    workspace = evidence.workspace
    summary = mask_all(views.summary(record, evidence))
    told = [facts.freshness(evidence.of(record), record), facts.verification(workspace, record)]
    value = {
        "summary": summary,
        "fix": quoting.pieces(summary["fix"] or "", limits.RECORD_BYTES),
        "isStale": summary["freshness"] == "stale" or record.is_marked_stale,
        "facts": list(map(safe_line, filter(None, told))),
    }
    return value, _sources(evidence, record, summary)


def inspection(workspace: Workspace, record: Record) -> tuple[InspectResult, list[str] | None]:
    """Unlike a hit, it asks git's history. The caller masks it."""
    with Past(workspace) as past:
        subjects = [Subject.of(record.whole)] if record.kind != "document" else []
        known = learn(past, subjects)
        evidence = Evidence(workspace, past.cache, known)
        result = views.whole(record, evidence)
        states = evidence.of(record).files
        result["evidenceFiles"] = [views.file_changes(past, state) for state in states]
        result["warnings"] += doubts(subjects, known)
        sources = _sources(evidence, record, result)
        is_open = result["freshness"] == "stale" or any(_is_open(past, k) for k in known.values())
    if is_open or sources is None:
        return result, None
    root = workspace.root
    git = git_files(workspace) or [str(folder / ".git") for folder in (root, *root.parents)]
    return result, sources + git


def _is_open(past: Past, known: Known) -> bool:
    """Whether a change to some file that is not among the sources could alter what is known."""
    if known.gone or known.doubt:  # A name that is gone may come back in any file.
        return True
    # Git may come to ignore a new file, and a deleted one may be put back.
    moving = past.now.keys() ^ past.committed.keys() if past.head else ()
    return any(path in past.committed or path in known.witnesses for path in moving)


def _sources(evidence: Evidence, record: Record, shown: Described) -> list[str] | None:
    workspace, sources = evidence.workspace, evidence.sources(record)
    if sources is None or (shown["observed"] and not record.listed_paths):
        return None  # All the code counts.
    if os.path.isdir(workspace.root / (folder := receipts.folder(workspace, record.id))):
        names = (f"{folder}/{name}" for name in os.listdir(workspace.root / folder))
        sources += [*names, *record.listed_paths, config.PROJECT_FILE]
    return [*sources, folder]


def listed_title(record: Record) -> str:
    """One that says too little, such as "Phase 4 fixes", gets the first words of the problem."""
    title = shortened(safe_line(record.title), _TITLE_BYTES)
    if len(set(filter(is_specific, terms(title))).difference(_OF_ANY_WORK)) >= _TELLING_TERMS:
        return title
    stated = advice.quotable(next(iter(record.symptoms), "") or record.part("problem"))
    prose = (line for line, fenced in markdown.lines(stated) if not (fenced or line[:1] == "#"))
    problem = safe_line(" ".join(prose).strip().removeprefix("- ").split(". ")[0])
    problem = shortened(problem, _PROBLEM_BYTES)
    is_new = problem.rstrip(".。") not in title and any(map(is_specific, terms(problem)))
    return f"{title}: {problem}" if is_new else title


def _passages(record: Record) -> list[list[quoting.Piece]]:
    if advice.is_in_conflict(record):
        return []
    texts = [*record.symptoms, *(section.text for section in record.sections)]
    return [
        paragraph for text in texts for paragraph in quoting.paragraphs(mask(text), PASSAGE_BYTES)
    ]


def _card(record: Record) -> dict[str, Any]:
    lesson = advice.of(record)
    stated = record.part("whenToUse") or "\n".join(record.symptoms) or record.part("problem")
    applies = advice.quotable(stated)
    if advice.is_in_conflict(record):
        lesson, applies = _CONFLICT, ""
    resolution = record.part("resolution") or ""
    return {
        "title": safe_line(record.title),
        "lesson": quoting.pieces(safe(lesson), limits.CARD_BYTES),
        "applies": []
        if applies == lesson
        else quoting.pieces(safe(applies), limits.CARD_BYTES // 3),
        "label": mask(store.escaped(record.id)),
        # A new pin, tag or line wrap does not change it.
        "wording": checksum(" ".join(lesson.split()).encode(errors="replace")),
        "isOwn": bool(record.schema),
        "isMarkedStale": record.is_marked_stale,
        "cites": record.cited_paths,
        "phrases": [phrase for _, phrase in symptoms.of(record)],
        "commands": record.commands,
        "pauses": record.pause,
        "check": record.verification[0] if record.commands else None,
        "quoted": re.findall(r"`([^`\n]+)`", resolution) if record.pause else [],
    }
