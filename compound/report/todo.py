"""What needs attention, most urgent first."""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from compound.base.errors import CompoundError
from compound.base.masking import mask
from compound.base.text import code_span, counted, one_line, short_hash
from compound.commands.check.code_changes import listing
from compound.inbox.candidates import Solution
from compound.inbox.store import InboxStore
from compound.learn.recurring import CONVERSATIONS
from compound.project.workspace import Workspace
from compound.read import cues
from compound.records import store, symptoms
from compound.records.lessons import Lesson
from compound.records.record import SCHEMA, Record
from compound.report.survey import Survey, Surveyed
from compound.report.usage import Usage
from compound.results import CitedFile, TodoReason


class Task(NamedTuple):
    id: str
    reason: TodoReason
    title: str
    why: str
    command: str
    record: Record | None = None


class _Error(NamedTuple):
    id: str
    title: str
    text: str
    conversations: int
    command: str


def of(survey: Survey, usage: Usage, errors: list[Task]) -> list[Task]:
    """`errors` are those `without_lesson`."""
    # Among equals, the lesson that agents see most comes first.
    in_force = sorted(survey.in_force, key=lambda one: -usage.given[one.record.id])
    return [
        *(_stale(one, usage) for one in in_force if one.freshness == "stale"),
        *_unhelpful(in_force, usage),
        *errors,
        *_broken(survey),
        *_duplicates(survey),
        *_expired(survey),
        *(_without_cues(one.record) for one in in_force if _needs_cues(one.record)),
    ]


def _task(record: Record, reason: TodoReason, why: str, command: str) -> Task:
    return Task(record.id, reason, record.title, why, command, record)


def _stale(lesson: Surveyed, usage: Usage) -> Task:
    record = lesson.record
    files = [one for one in lesson.files if is_stale(one)]
    changed = [code_span(one["path"]) for one in files if one["status"] != "missing"]
    gone = [code_span(one["path"]) for one in files if one["status"] == "missing"]
    gone += [code_span(one["name"]) for one in lesson.gone]
    said = []
    if changed:
        said.append(f"its fix in {listing(changed)} has changed")
    if gone:
        said.append(f"{listing(gone)} left the code")
    why = ", and ".join(said) or "its code has changed"
    given = usage.given[record.id]
    use = f" It was given {counted(given, 'time')}." if given else ""
    # Code is watched for the whole file.
    file_id = record.id.partition("#")[0] if isinstance(record, Lesson) else record.id
    command = f"compound inspect {store.as_argument(file_id)}"
    return _task(record, "stale", f"{why[0].upper()}{why[1:]}.{use}", command)


def is_stale(file: CitedFile) -> bool:
    is_deleted = file["status"] == "missing" and "movedTo" not in file
    return file.get("freshness", "stale" if is_deleted else None) == "stale"


def _unhelpful(in_force: list[Surveyed], usage: Usage) -> Iterator[Task]:
    records = sorted((one.record for one in in_force), key=lambda r: -usage.did_not_help[r.id])
    for record in records:
        failed, helped = usage.did_not_help[record.id], usage.helped[record.id]
        if failed > helped:
            why = f"The error came back after its card, {failed} of {failed + helped} times."
            yield _task(
                record, "did-not-help", why, f"compound inspect {store.as_argument(record.id)}"
            )


def without_lesson(workspace: Workspace, survey: Survey, usage: Usage) -> Iterator[Task]:
    errors = [
        one for one in _errors(workspace, survey, usage) if one.conversations >= CONVERSATIONS
    ]
    if not errors:
        return
    # A lesson may have been captured since the error was last seen.
    known = [phrase for one in survey.in_force for _, phrase in symptoms.of(one.record)]
    for error in sorted(errors, key=lambda one: -one.conversations):
        if not any(cues.is_in(phrase, error.text.lower()) for phrase in known):
            why = f"It came up in {error.conversations} conversations, and has no lesson."
            yield Task(error.id, "no-lesson", error.title, why, error.command)


def _errors(workspace: Workspace, survey: Survey, usage: Usage) -> Iterator[_Error]:
    """Those in the inbox, and those that only the hook has seen so far."""
    stored, extracted = InboxStore(workspace), set()
    for one in stored.readable(survey.warnings):
        if isinstance(one, Solution) and not one.leftOut:
            extracted.update(one.errors)
            text, command = (
                "\n".join(one.draft.get("symptoms", ())),
                f"compound inbox show {one.id}",
            )
            yield _Error(one.id, one.draft["title"], text, one.conversations, command)
    for candidate_id in stored.ids("decided"):
        with suppress(CompoundError):  # `compound inbox` tells of a damaged file.
            decision = stored.decision(candidate_id)
            extracted.update(decision.errors if decision else ())
    for cause, conversations in usage.unanswered:
        if cause.family not in extracted:
            name = f"error-{short_hash(cause.line)}"
            yield _Error(name, cause.line, cause.line, conversations, "compound extract --all")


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
            command = (
                f"compound retire {store.as_argument(record.id)} --by {store.as_argument(twin.id)}"
            )
            yield _task(record, "duplicate", why, command)


def _expired(survey: Survey) -> Iterator[Task]:
    for record in (one.record for one in survey.lessons):
        until = record.validity.valid_until
        is_retired = record.validity.is_withdrawn or record.validity.retired
        if until and until < survey.today and not is_retired and _is_a_file(record):
            why = f"It expired on {until}. If it still holds, give it a later `validUntil` instead."
            yield _task(record, "expired", why, f"compound retire {store.as_argument(record.id)}")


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
    return _task(
        record, "no-cues", why, f"compound update {store.as_argument(record.id)} --add --input -"
    )
