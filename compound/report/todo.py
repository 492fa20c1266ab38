"""What needs attention, most urgent first."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from compound.base.masking import mask
from compound.base.quoting import quote
from compound.base.text import code_span, counted, cut_to_bytes, one_line
from compound.commands.check.code_changes import listing
from compound.freshness import names
from compound.freshness.history_cache import Gone
from compound.records import advice, store
from compound.records.lessons import Lesson
from compound.records.record import SCHEMA, Record
from compound.report.survey import Survey, Surveyed
from compound.results import CitedFile, Clue, Reread, TodoReason

HEADINGS: dict[TodoReason, str] = {
    "stale": "Stale",
    "did-not-help": "Did not help",
    "mostly-allowed": "Guards that are mostly allowed",
    "no-lesson": "Errors that recur with no lesson",
    "broken": "Broken records",
    "duplicate": "Duplicates",
    "expired": "Expired",
    "no-cues": "No cues",
}
REFRESH = "Ask your agent to refresh the lessons, and it works through this list."
_CLUES, _REREAD = 2, 3
_SAID_BYTES, _CODE_BYTES = 200, 200
_FEW_ALLOWED = 3  # Fewer exceptions say nothing of a guard.


class Task(NamedTuple):
    id: str
    reason: TodoReason
    title: str
    why: str
    command: str
    record: Record | None = None
    evidence: tuple[Clue, ...] = ()


def of(survey: Survey) -> list[Task]:
    # Among equals, the lesson that agents see most comes first.
    in_force = sorted(survey.in_force, key=lambda one: -survey.given[one.record.id])
    return [
        *(_stale(one, survey) for one in in_force if _is_doubted(one)),
        *_unhelpful(in_force, survey),
        *_mostly_allowed(in_force, survey),
        *_without_lesson(survey),
        *_broken(survey),
        *_duplicates(survey),
        *_expired(survey),
        *(_without_cues(one.record) for one in in_force if _needs_cues(one.record)),
    ]


def _task(record: Record, reason: TodoReason, why: str, command: str) -> Task:
    """The record's id takes the place of ID in `command`."""
    command = command.replace("ID", store.as_argument(record.id), 1)
    return Task(record.id, reason, record.title, why, command, record)


def _is_doubted(lesson: Surveyed) -> bool:
    return lesson.freshness == "stale" or lesson.record.is_marked_stale


def _stale(lesson: Surveyed, survey: Survey) -> Task:
    record = lesson.record
    files = [one for one in lesson.files if _is_stale(one)]
    changed = [code_span(one["path"]) for one in files if one["status"] != "missing"]
    gone = [code_span(one["path"]) for one in files if one["status"] == "missing"]
    gone += [code_span(one.name) for one in lesson.alarms]
    said = []
    if record.is_marked_stale:
        reason = quote(mask(one_line(record.field("stale_reason"))), 2 * _SAID_BYTES)
        said.append(f"Its authors wrote `status: stale`{f': {reason}' if reason else '.'}")
    if changed:
        said.append(f"Its fix in {listing(changed)} has changed.")
    if gone:
        said.append(f"{listing(gone)} left the code.")
    if given := survey.given[record.id]:
        said.append(f"It was given {counted(given, 'time')}.")
    clues = [_file_clue(record, one) for one in files[:_CLUES]]
    clues += [_name_clue(record, one) for one in lesson.alarms[: _CLUES - len(clues)]]
    # Code is watched for the whole file.
    command = f"compound inspect {store.as_argument(record.whole.id)} --brief"
    return Task(record.id, "stale", record.title, " ".join(said), command, record, tuple(clues))


def ways_to_settle(record: Record) -> str:
    keep = "delete its `status` line" if record.is_marked_stale else "`compound pin ID --accept`"
    return f"Keep: {keep}. Correct: `compound update ID --input -`. Retire: `compound retire ID`."


def _clue(record: Record, name: str, commit: Iterable[object] | None) -> Clue:
    says = names.sentence_with(record, name) or advice.of(record)
    clue: Clue = {"name": name, "says": quote(mask(says), _SAID_BYTES)}
    if commit:
        sha, day, subject = map(str, commit)
        clue["commit"] = f"{sha[:8]} {day} {one_line(subject, 100)}"
    return clue


def _file_clue(record: Record, file: CitedFile) -> Clue:
    clue = _clue(record, file["path"], file["changedIn"].values() if "changedIn" in file else None)
    for lines in file.get("staleAnchors", [])[:1]:
        was, now = (
            code and cut_to_bytes(code, _CODE_BYTES) for code in (lines["was"], lines["now"])
        )
        clue["change"] = {"lines": lines["lines"], "was": was, "now": now}
    return clue


def _name_clue(record: Record, gone: Gone) -> Clue:
    clue = _clue(record, gone.name, gone.culprit)
    clue["left"] = f"Only mentions, as in {gone.told_in}." if gone.told_in else "Nothing."
    if gone.file and gone.file != gone.name:
        clue["left"] += f" It was in {gone.file}."
    return clue


def to_reread(survey: Survey) -> list[Reread]:
    """No rule sees a reversed decision, so a reader takes those where one would cost most."""
    changed = [
        (one.record, [file["path"] for file in one.files if _may_matter(file)])
        for one in survey.in_force
        if not _is_doubted(one)
    ]
    changed.sort(key=lambda one: -len(one[1]) * (1 + survey.given[one[0].id]))
    return [
        {"id": record.id, "title": record.title, "changedFiles": paths[:_REREAD]}
        for record, paths in changed[:_REREAD]
        if paths
    ]


def _may_matter(file: CitedFile) -> bool:
    return file["status"] in ("changed", "missing") and file.get("freshness") != "intact"


def _is_stale(file: CitedFile) -> bool:
    is_deleted = file["status"] == "missing" and "movedTo" not in file
    return file.get("freshness", "stale" if is_deleted else None) == "stale"


def _unhelpful(in_force: list[Surveyed], survey: Survey) -> Iterator[Task]:
    records = sorted((one.record for one in in_force), key=lambda r: -survey.did_not_help[r.id])
    for record in records:
        failed, helped = survey.did_not_help[record.id], survey.helped[record.id]
        if failed > helped:
            why = f"The error came back after its card, {failed} of {failed + helped} times."
            yield _task(record, "did-not-help", why, "compound inspect ID")


def _mostly_allowed(in_force: list[Surveyed], survey: Survey) -> Iterator[Task]:
    records = {one.record.id: one.record for one in in_force}
    for use in survey.guards:
        allowed, fired = use["allowed"], use["fired"]
        if allowed >= _FEW_ALLOWED and 2 * allowed > fired:
            why = f"Guard {use['guard']} is allowed at {allowed} of its {fired} places."
            yield _task(records[use["id"]], "mostly-allowed", why, "compound inspect ID")


def _without_lesson(survey: Survey) -> Iterator[Task]:
    for error in survey.recurring:
        why = f"It came up in {error.conversations} conversations, and has no lesson."
        yield Task(error.id, "no-lesson", error.title, why, error.command)


def _broken(survey: Survey) -> Iterator[Task]:
    records = {one.record.path: one.record for one in reversed(survey.lessons)}
    for path, finding in {one.path: one for one in reversed(survey.errors)}.items():
        record = records.get(path)
        why = f"Line {finding.line}: {one_line(mask(finding.message))}"
        title = record.title if record else path
        yield Task(finding.id or path, "broken", title, why, "compound check", record)


def _duplicates(survey: Survey) -> Iterator[Task]:
    records = {one.record.path: one.record for one in survey.in_force if _is_a_file(one.record)}
    for later, earlier in survey.twins:
        if later in records and earlier in records:
            record, twin = records[later], records[earlier]
            why = f"It is very like {code_span(twin.id)}. Merge it into that one first."
            command = f"compound retire ID --by {store.as_argument(twin.id)}"
            yield _task(record, "duplicate", why, command)


def _expired(survey: Survey) -> Iterator[Task]:
    for record in (one.record for one in survey.lessons):
        until = record.validity.valid_until
        is_retired = record.validity.is_withdrawn or record.validity.retired
        if until and until < survey.today and not is_retired and _is_a_file(record):
            why = f"It expired on {until}. If it still holds, give it a later `validUntil` instead."
            yield _task(record, "expired", why, "compound retire ID")


def _is_a_file(record: Record) -> bool:
    """Only a whole record has front matter of its own to edit."""
    return not isinstance(record, Lesson) and record.kind != "document"


def _needs_cues(record: Record) -> bool:
    comes_unasked = record.core or record.commands
    is_editable = record.schema <= SCHEMA and not (record.problems or record.conflict_line)
    return _is_a_file(record) and is_editable and not (record.aliases or comes_unasked)


def _without_cues(record: Record) -> Task:
    lacking = "aliases" if record.symptoms else "aliases or symptoms"
    why = f"It has no {lacking}, so only its own words find it."
    return _task(record, "no-cues", why, "compound update ID --add --input -")
