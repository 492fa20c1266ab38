"""Review candidates. Only approval makes a record."""

from collections.abc import Callable, Iterable, Mapping
from functools import cache
from typing import Annotated, Any

from compound import flags, results
from compound.base import processes
from compound.base.errors import CompoundError, as_compound_error
from compound.base.masking import masked
from compound.base.text import one_line
from compound.flags import Flag
from compound.inbox import approval, archive
from compound.inbox.approval import Batch
from compound.inbox.candidates import Candidate, Experience, ExportedFile, FixCommit, Solution
from compound.inbox.store import InboxStore
from compound.project.workspace import Workspace
from compound.records.draft import as_read
from compound.records.values import as_flag
from compound.results import (
    ApproveAllResult,
    Approved,
    ApproveResult,
    CandidateResult,
    InboxResult,
    RejectResult,
)

_BRIEFED, _BRIEF_LENGTH, _BRIEF_LINES = 10, 300, 4

CandidateId = Annotated[str, Flag("ID", "The candidate, as `inbox list` names it.")]


@flags.command
@masked
def list_candidates(*, workspace: flags.Folder = None) -> InboxResult:
    """List the candidates that wait. The likeliest lessons come first."""
    workspace = flags.opened(workspace)
    warnings = list(workspace.warnings)
    found = ranked(InboxStore(workspace).readable(warnings))
    return {"candidates": rows(found), "warnings": warnings}


def ranked(candidates: Iterable[Candidate]) -> list[Candidate]:
    """Without those that are left out."""
    return sorted((one for one in candidates if not one.leftOut), key=_rank)


def _rank(one: Candidate) -> tuple[float, int, int, str]:
    place = one.place if isinstance(one, FixCommit) else 0
    return -(one.weight or one.conversations), place, -one.count, one.draft["title"]


def rows(candidates: list[Candidate]) -> list[results.Candidate]:
    """The first few come with enough to decide on."""
    made = list(map(summary, candidates))
    for row, candidate in zip(made[:_BRIEFED], candidates, strict=False):
        if brief := _brief(candidate):
            row["brief"] = brief
    return made


def _brief(candidate: Candidate) -> dict[str, Any]:
    facts: dict[str, Any] = {key: candidate.draft.get(key) for key in ("text", "resolution")}
    if isinstance(candidate, Solution) and candidate.occurrences:
        seen = candidate.occurrences[0]
        facts |= {"command": seen["command"], "symptoms": candidate.draft.get("symptoms")}
        facts |= {"fixedIn": candidate.fixedIn, "remarks": seen["remarks"]}
        facts["then"] = [] if candidate.fixedIn else seen["then"]
    for key, value in facts.items():
        if isinstance(value, list):
            facts[key] = [one_line(line, _BRIEF_LENGTH) for line in value[:_BRIEF_LINES]]
        elif isinstance(value, str):
            facts[key] = one_line(value, 2 * _BRIEF_LENGTH)
    return {key: value for key, value in facts.items() if value}


def summary(candidate: Candidate) -> results.Candidate:
    row: results.Candidate = {
        "id": candidate.id,
        "kind": candidate.draft["kind"],
        "title": candidate.draft["title"],
        "count": candidate.count,
        "conversations": candidate.conversations,
        "missing": candidate.missing,
        "source": candidate.draft.get("source"),
    }
    if candidate.modelDrafted:
        row["modelDrafted"] = candidate.modelDrafted
    if isinstance(candidate, Experience | FixCommit):
        row["unverified"] = True
    if isinstance(candidate, FixCommit):
        row["message"], row["diff"] = candidate.draft["problem"], candidate.diff
        row["again"] = candidate.again
    return row


@flags.command
@masked
def show(id: CandidateId, *, workspace: flags.Folder = None) -> CandidateResult:
    """Show one candidate in full."""
    workspace = flags.opened(workspace)
    candidate = _find(InboxStore(workspace), id)
    drafted: Any = candidate.draft  # Its keys are those of the result.
    shown: CandidateResult = drafted | summary(candidate)
    shown.pop("message", None)  # It is the draft's `problem`.
    if isinstance(candidate, Solution):
        shown["attempts"] = candidate.attempts
        shown["occurrences"], shown["fixedIn"] = candidate.occurrences, candidate.fixedIn
    if isinstance(candidate, ExportedFile):
        shown["content"] = archive.unpack(candidate.file)[1].decode("utf-8-sig", "replace")
    if isinstance(candidate, ExportedFile | Experience):
        status, digest = approval.compare(workspace, candidate)
        shown["recordId"] = candidate.draft["id"]
        shown["conflict"] = digest if status == "conflicting" else None
    return shown


@flags.command
@masked
def approve(
    id: CandidateId,
    draft: Mapping[str, Any] | None = None,
    *,
    replace: flags.Replace = None,
    allow_duplicate: flags.AllowDuplicate = False,
    allow_secret: flags.AllowSecret = False,
    workspace: flags.Folder = None,
) -> ApproveResult:
    """Make a record of a candidate. The fields of `draft` fill in or override its own."""
    workspace, fields = flags.opened(workspace), as_read(draft or {})
    inbox_store = InboxStore(workspace)
    _find(inbox_store, id)  # So that a mistyped id creates no inbox.
    with inbox_store.lock(), processes.held():  # The record and the decision go together.
        candidate = _find(inbox_store, id)
        result = approval.save(workspace, candidate, fields, replace, allow_duplicate, allow_secret)
        inbox_store.decide(candidate, "approved")
    return result


@flags.command
@masked
def approve_all(
    *,
    allow_secret: flags.AllowSecret = False,
    workspace: flags.Folder = None,
    progress: Callable[[str, int, int], None] | None = None,
) -> ApproveAllResult:
    """Approve each candidate that is complete and conflicts with nothing. The rest wait on."""
    workspace = flags.opened(workspace)
    warnings: list[str] = []
    waiting = [one for one in InboxStore(workspace).readable(warnings) if not one.leftOut]
    # Experiences come last, so that their batch knows every other record.
    waiting.sort(key=lambda candidate: isinstance(candidate, Experience))
    batch = cache(lambda: Batch(workspace, [one for one in waiting if isinstance(one, Experience)]))

    def save(candidate: Candidate) -> ApproveResult:
        if isinstance(candidate, Experience):
            return batch().save(candidate, allow_secret)
        return approval.save(workspace, candidate, {}, allow_secret=allow_secret)

    return _settle(workspace, [one.id for one in waiting], save, warnings, progress)


@flags.command
@masked
def decide(
    decisions: Annotated[
        list[dict[str, Any]],
        Flag("", "Each has a candidate's `id`, and either `reject: true` or fields for its draft."),
    ],
    *,
    allow_secret: flags.AllowSecret = False,
    workspace: flags.Folder = None,
) -> ApproveAllResult:
    """Approve some candidates and reject others. One that cannot be saved waits on."""
    project, given = flags.opened(workspace), [as_read(one) for one in decisions]
    inbox_store, by_id = InboxStore(project), {str(one.get("id")): one for one in given}
    for one in given:  # A rejection is for good, so a mistake stops all before it starts.
        if not isinstance(one.get("id"), str) or as_flag(one.get("reject", False)) is None:
            message = "Each entry needs a candidate's `id`. Its `reject` is true or false."
            raise CompoundError("INVALID_INPUT", message)
        if by_id[one["id"]] is not one:
            raise CompoundError("INVALID_INPUT", f"{one['id']} is given twice. Decide it once.")
        _find(inbox_store, one["id"])

    def save(candidate: Candidate) -> ApproveResult | None:
        fields = {key: value for key, value in by_id[candidate.id].items() if key != "id"}
        if as_flag(fields.pop("reject", False)):
            return None
        return approval.save(project, candidate, fields, allow_secret=allow_secret)

    return _settle(project, list(by_id), save, [], None)


def _settle(
    workspace: Workspace,
    ids: list[str],
    save: Callable[[Candidate], ApproveResult | None],
    warnings: list[str],
    progress: Callable[[str, int, int], None] | None,
) -> ApproveAllResult:
    """A candidate of which `save` makes no record is rejected. A signal waits for the last."""
    result: ApproveAllResult = {"approved": [], "rejected": [], "skipped": [], "warnings": warnings}
    if not ids:
        return result
    inbox_store = InboxStore(workspace)
    with inbox_store.lock(), workspace.lock(), processes.held():
        for done, name in enumerate(ids):
            if progress:
                progress("Approving", done, len(ids))
            try:
                candidate = _find(inbox_store, name)  # As it is now, with the lock held.
                saved = save(candidate)
                inbox_store.decide(candidate, "approved" if saved else "rejected")
            except (CompoundError, OSError) as error:
                failure = as_compound_error(error)
                result["skipped"].append(
                    {"id": name, "error": failure.code, "message": failure.message}
                )
                continue
            if saved:
                row: Approved = {"id": saved["id"], "path": saved["path"], "candidate": name}
                if "guardMatches" in saved:
                    row["guardMatches"] = saved["guardMatches"]
                result["approved"].append(row)
                warnings += saved["warnings"]
            else:
                result["rejected"].append(name)
    result["warnings"] = list(dict.fromkeys(warnings))
    return result


@flags.command
def reject(id: CandidateId, *, workspace: flags.Folder = None) -> RejectResult:
    """Drop a candidate for good: neither extract nor import offers it again."""
    workspace = flags.opened(workspace)
    inbox_store = InboxStore(workspace)
    _find(inbox_store, id)
    with inbox_store.lock():
        inbox_store.decide(_find(inbox_store, id), "rejected")
    return {"id": id, "rejected": True}


def _find(inbox_store: InboxStore, candidate_id: str) -> Candidate:
    if candidate := inbox_store.waiting(candidate_id):
        return candidate
    message = f"No candidate {candidate_id} is waiting. `compound inbox list` shows the ids."
    raise CompoundError("ENOENT", message)
