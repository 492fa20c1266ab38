"""The MCP server's tools. Each docstring and description here is read by a model."""

from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import Field, WithJsonSchema

from compound import api
from compound.base import limits
from compound.base.errors import CompoundError
from compound.project.workspace import Workspace
from compound.read.brief import USUAL_TODO
from compound.records import keys
from compound.results import Metadata, TodoReason

_PAGE = 50  # Hosts cut a long result short, or refuse it.
_Item = TypeVar("_Item")


_TEXT = {"type": "string"}
_SHAPES: dict[keys.Shape, dict[str, Any]] = {
    "text": _TEXT,
    "date": _TEXT,
    "kind": {"type": "string", "enum": list(keys.KINDS)},
    "words": {"type": "array", "items": _TEXT},
    "list": {"type": "array", "items": _TEXT},
    "flag": {"type": "boolean"},
    "guards": {
        "type": "array",
        "items": {
            "type": "object",
            "properties": {
                "paths": {"type": "array", "items": _TEXT},
                "language": _TEXT,
                "rule": {"type": "object", "description": "An ast-grep rule, with language"},
                "text": _TEXT | {"description": "Or a phrase in one line, with … for what varies"},
                "bad": _TEXT | {"description": "Code that it must match"},
                "good": _TEXT | {"description": "Code that it must not match"},
            },
        },
    },
    "verification": {"type": "object", "properties": {"command": _TEXT, "result": _TEXT}},
}
# Shown to the model but checked by `capture`, whose messages are the same in every front end.
DRAFT_FIELDS = {
    field: _SHAPES[key.shape] | {"description": key.about}
    for field, key in keys.IN_DRAFT.items()
    if key.about
}

Folder = Annotated[str, Field(description="The absolute path of your working directory")]
Draft = Annotated[dict[str, Any], WithJsonSchema({"type": "object", "properties": DRAFT_FIELDS})]
Tags = Annotated[tuple[str, ...], Field(description="Only records with all of these tags")]
Offset = Annotated[int, Field(ge=0, description=f"How many to skip; {_PAGE} are given at a time")]
Replace = Annotated[str | None, Field(description="The digest of the record to update")]
AllowDuplicate = Annotated[bool, Field(description="Only if the lesson really is another")]
AllowSecret = Annotated[bool, Field(description="Only if the user says that it is no credential")]


def recall(
    workspace: Folder,
    query: Annotated[str, Field(description="The exact error text, or words in any language")] = "",
    queries: Annotated[tuple[str, ...], Field(description="More ways to ask, tried together")] = (),
    files: Annotated[tuple[str, ...], Field(description="Only records that cite these")] = (),
    tags: Tags = (),
    kind: api.Kind | None = None,
    limit: Annotated[int, Field(description=f"From 1 to {limits.RESULTS}")] = 5,
    as_of: Annotated[str | None, Field(description="What was in force on this YYYY-MM-DD")] = None,
    all_projects: Annotated[bool, Field(description="Search registered projects too")] = False,
) -> api.RecallResult:
    """Search the project's saved lessons, before debugging an error or changing unfamiliar code.

    A `strong` match is worth reading with `inspect`; a `weak` one is a lead. No hits is a real
    answer. A `freshness` of `stale` or `drifted` means that the cited code has changed since.
    """
    return api.recall(
        [query, *queries] if query else queries,
        files=files,
        tags=tags,
        kind=kind,
        limit=limit,
        as_of=as_of,
        all_projects=all_projects,
        workspace=root_of(workspace),
    )


def inspect(
    workspace: Folder,
    id: str,
    history: Annotated[bool, Field(description="Add its git revisions and its source")] = False,
    project: Annotated[str | None, Field(description="The hit's `project`, if it has one")] = None,
) -> api.InspectResult:
    """Read one record in full, with its digest and how the code that it cites has changed."""
    result = api.inspect(id, history=history, project=project, workspace=root_of(workspace))
    if (stored := result["metadata"])["schemaVersion"] == 1:
        # Keys that a person added could break the schema, and a client would refuse the result.
        for added in stored.keys() - Metadata.__required_keys__ - {"updatedAt"}:
            del stored[added]  # type: ignore[misc]
    return result


def list_records(
    workspace: Folder, tags: Tags = (), kind: api.Kind | None = None, offset: Offset = 0
) -> api.ListResult:
    """List the project's records, retired ones too. To find one by its subject, use `recall`."""
    result = api.list_records(tags=tags, kind=kind, workspace=root_of(workspace))
    _keep_page(result["records"], "records", offset, result["warnings"])
    return result


def capture(
    workspace: Folder,
    draft: Draft,
    fix: Annotated[str | None, Field(description="If the fix is committed: COMMIT or A..B")] = None,
    replace: Replace = None,
    accept: Annotated[
        bool, Field(description="With `replace`: you have checked the lesson against today's code")
    ] = False,
    allow_duplicate: AllowDuplicate = False,
    allow_secret: AllowSecret = False,
    dry_run: bool = False,
    personal: Annotated[bool, Field(description="About the user's own machine or habits")] = False,
) -> api.CaptureResult:
    """Save a lesson as a Markdown record, when the user asks and you have seen a check pass.

    A solution needs title, problem, rootCause, resolution, whenToUse and verification. Other kinds
    need id, title and text. To change a record, use `update`.
    """
    return api.capture(
        draft,
        fix=fix,
        replace=replace,
        accept=accept,
        allow_duplicate=allow_duplicate,
        allow_secret=allow_secret,
        dry_run=dry_run,
        personal=personal,
        workspace=root_of(workspace),
    )


def update(
    workspace: Folder,
    drafts: Annotated[list[Draft], Field(description="Each has an `id` and the fields to set")],
    add: Annotated[bool, Field(description="Add to lists and text; replace neither")] = False,
    replace: Annotated[str | None, Field(description="For one draft: the record's digest")] = None,
    allow_secret: AllowSecret = False,
    dry_run: bool = False,
) -> api.UpdateResult:
    """Set only the given fields of existing records, when the user asks. A null removes one."""
    return api.update(
        drafts,
        add=add,
        replace=replace,
        allow_secret=allow_secret,
        dry_run=dry_run,
        workspace=root_of(workspace),
    )


def check(
    workspace: Folder,
    base: Annotated[str | None, Field(description="Only what changed since this branch")] = None,
    offset: Offset = 0,
) -> api.CheckResult:
    """Find records that are broken, or whose cited code has changed. The gravest come first."""
    result = api.check(base=base, workspace=root_of(workspace))
    _keep_page(result["findings"], "findings", offset, result["warnings"])
    return result


def report(
    workspace: Folder,
    reason: Annotated[
        TodoReason | None, Field(description="Only these. With no-cues, each has an excerpt")
    ] = None,
    limit: Annotated[int, Field(ge=0, le=_PAGE, description="How many items")] = USUAL_TODO,
) -> api.ReportResult:
    """List what in the lessons needs attention, most urgent first. `counts` is of all of it."""
    result = api.report(reason=reason, limit=limit, workspace=root_of(workspace))
    use = result["use"]
    if max(len(use["lessons"]), len(use["neverGiven"])) > _PAGE:
        result["warnings"].append(f"The lists in `use` are cut to {_PAGE}.")
    del use["lessons"][_PAGE:], use["neverGiven"][_PAGE:]
    return result


def retire(
    workspace: Folder,
    id: str,
    by: Annotated[str | None, Field(description="The id of the record that replaces it")] = None,
    undo: Annotated[bool, Field(description="Bring it back")] = False,
    reason: Annotated[str | None, Field(description="Why it no longer holds")] = None,
) -> api.RetireResult:
    """Take a record out of recall without deleting it, when the user asks."""
    return api.retire(id, by=by, undo=undo, reason=reason, workspace=root_of(workspace))


def inbox_list(workspace: Folder, offset: Offset = 0) -> api.InboxResult:
    """List the candidate lessons, drawn from logs or imported, that wait for the user's review."""
    result = api.inbox_list(workspace=root_of(workspace))
    _keep_page(result["candidates"], "candidates", offset, result["warnings"])
    return result


def inbox_show(workspace: Folder, id: str) -> api.CandidateResult:
    """Read one candidate. `missing` names the fields that its approval must supply."""
    return api.inbox_show(id, workspace=root_of(workspace))


def inbox_approve(
    workspace: Folder,
    id: str,
    draft: Draft = {},  # noqa: B006 (it is only read, and makes a plainer schema than None)
    replace: Replace = None,
    allow_duplicate: AllowDuplicate = False,
    allow_secret: AllowSecret = False,
) -> api.ApproveResult:
    """Make a record of a candidate, only when the user asks.

    The fields in `draft` fill in or override the candidate's own. Never invent a root cause.
    """
    return api.inbox_approve(
        id,
        draft,
        replace=replace,
        allow_duplicate=allow_duplicate,
        allow_secret=allow_secret,
        workspace=root_of(workspace),
    )


def inbox_reject(workspace: Folder, id: str) -> api.RejectResult:
    """Drop a candidate for good, only when the user asks."""
    return api.inbox_reject(id, workspace=root_of(workspace))


def root_of(folder: str) -> Path:
    """The project that the command line would find from there: a subfolder starts no new store."""
    if not Path(folder).is_absolute():
        # The server's own folder is wherever its host was started.
        message = f"`workspace` must be an absolute path, not {folder!r}."
        raise CompoundError("INVALID_WORKSPACE", message)
    return Workspace.open(None, Workspace.open(folder).root).root


def _keep_page(items: list[_Item], noun: str, offset: int, warnings: list[str]) -> None:
    end = offset + _PAGE
    if len(items) > end:
        warnings.append(f"There are {len(items)} {noun}. Pass offset={end} for the next ones.")
    items[:] = items[offset:end]
