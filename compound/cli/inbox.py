"""`compound inbox`, and the commands that fill and empty it: `extract`, `import` and `export`."""

import sys
import textwrap
from pathlib import Path
from typing import Annotated, Any

from rich.prompt import Prompt

from compound import flags
from compound.base.errors import CompoundError
from compound.cli import output, writing
from compound.cli.screen import Screen
from compound.flags import Flag
from compound.inbox import exchange
from compound.inbox import inbox as job
from compound.learn import extract as extraction
from compound.project.workspace import Workspace
from compound.read.index import Progress
from compound.records import draft, yaml_edit
from compound.results import (
    ApproveAllResult,
    ApproveResult,
    Candidate,
    CandidateResult,
    Comparison,
    ExtractResult,
    ImportResult,
    InboxResult,
    RejectResult,
)

_PARTS = {
    "symptoms": "Symptoms",
    "commands": "Commands",
    "problem": "Problem",
    "rootCause": "Root cause",
    "resolution": "Resolution",
    "whenToUse": "When to use",
    "verification": "Verification",
    "files": "Files",
    "text": "Text",
    "content": "Content",
    "diff": "The fix",
    "again": "The same fix again",
}
_BLANKS = {"verification": "verification:\n  command: |-\n    \n  result: |-\n    \n"}
_STATUSES: tuple[Comparison, ...] = ("new", "identical", "conflicting", "rejected")
_TO_REVIEW: dict[Comparison, str] = {"new": "green", "conflicting": "yellow"}


def inbox(
    workspace: flags.Folder = None, output_format: output.Format = None
) -> InboxResult | None:
    """Review candidate lessons. On a terminal, walk through them one by one."""
    project = flags.opened(workspace)
    listed = job.list_candidates(workspace=project)
    if not (listed["candidates"] and _is_interactive()) or output_format == "json":
        return listed
    for number, candidate in enumerate(listed["candidates"], 1):
        Screen().rule(f"{number} of {len(listed['candidates'])}")
        if not _review(project, candidate["id"]):
            break
    return None


@flags.extends(job.approve)
def approve(
    id: Annotated[str | None, Flag("[ID]", "The candidate, as `inbox list` names it.")] = None,
    everything: Annotated[
        bool, Flag("--all", "Take all that are complete and do not conflict.")
    ] = False,
    source: writing.Input = None,
    progress: Progress | None = None,
    **given: Any,
) -> ApproveResult | ApproveAllResult:
    """Make a record of a candidate. What it lacks comes from --input or your editor.

    With no ID, --input is a list. Each entry has an `id`, and fields or `reject: true`.
    """
    project = flags.opened(given.pop("workspace", None))
    if everything and not (id or source or given.keys() - {"allow_secret"}):
        return job.approve_all(workspace=project, progress=progress, **given)
    if source and not (id or everything or given.keys() - {"allow_secret"}):
        decisions, warnings = draft.load_many(*writing.read_bytes(project, source))
        decided = job.decide(decisions, workspace=project, **given)
        decided["warnings"] += warnings
        return decided
    if everything or id is None:
        message = "Name one candidate, or pass --all or --input, with only --allow-secret."
        raise CompoundError("INVALID_INPUT", message)
    shown = job.show(id, workspace=project)
    return _approve(project, shown, source, bool(shown["missing"]) and _is_interactive(), given)


def _is_interactive() -> bool:
    return bool(sys.stdin and sys.stdin.isatty() and sys.stdout.isatty())


def _approve(
    project: Workspace,
    shown: CandidateResult,
    source: str | None,
    edit: bool,
    given: dict[str, Any],
) -> ApproveResult:
    if source is None and not edit:
        return job.approve(shown["id"], workspace=project, **given)
    with writing.obtain(project, source, _template(shown)) as (fields, warnings):
        result = job.approve(shown["id"], fields, workspace=project, **given)
    result["warnings"] += warnings
    return result


def _template(shown: CandidateResult) -> str:
    fields = {key: shown.get(key) for key in draft.FIELDS if key not in ("id", "source")}
    fields = {key: value for key, value in fields.items() if key not in shown["missing"]}
    blanks = "".join(_BLANKS.get(key, f"{key}: |-\n  \n") for key in shown["missing"])
    advice = "# Write the text indented under each `|-`. Leave it unchanged to cancel.\n"
    # The front matter of a record without a body is these fields, in YAML that is easy to edit.
    return advice + blanks + yaml_edit.record_text(fields, "").strip().removeprefix("---\n")[:-3]


def _review(project: Workspace, candidate_id: str) -> bool:
    """Ask about one candidate until it is settled or skipped. False means stop."""
    shown = job.show(candidate_id, workspace=project)
    output.emit(shown, "text", "inbox.draw_candidate")
    while True:
        try:
            question = "(a)pprove, (e)dit and approve, (r)eject, (s)kip or (q)uit"
            answer = Prompt.ask(question, console=Screen(), default="s").strip().lower()[:1]
            if answer in ("a", "e"):
                edit = (answer == "e" or bool(shown["missing"])) and "content" not in shown
                output.emit(_approve(project, shown, None, edit, {}), "text", "writing.draw_saved")
            elif answer == "r":
                job.reject(candidate_id, workspace=project)
            if answer in ("a", "e", "r", "s", "q"):
                return answer != "q"
        except EOFError:
            return False
        except CompoundError as error:
            output.report(error, ["--format", "text"])


def _notes(candidate: Candidate) -> str:
    notes: list[str] = [candidate["kind"]]
    if candidate["conversations"] > 1:
        notes.append(f"in {candidate['conversations']} conversations")
    elif candidate["count"] > 1:
        notes.append(f"met {candidate['count']} times")
    notes += [f"needs {field}" for field in candidate["missing"]]
    if "modelDrafted" in candidate:
        notes.append("model-drafted")
    if "unverified" in candidate:
        notes.append("unverified")
    return ", ".join(notes)


def draw_list(screen: Screen, result: InboxResult) -> None:
    for candidate in result["candidates"]:
        screen.print(candidate["title"], style="bold")
        screen.print(f"  {candidate['id']}  {_notes(candidate)}", style="dim")
        if fix := candidate.get("brief", {}).get("resolution"):
            screen.cut(f"  {fix}")
    if result["candidates"]:
        screen.print("Review them with `compound inbox`.")
    else:
        screen.print("The inbox is empty. `compound extract` fills it from agents' logs.")


def draw_candidate(screen: Screen, shown: CandidateResult) -> None:
    screen.print(shown["title"], style="bold")
    about = [shown["id"], _notes(shown), *(shown["source"] or {}).values()]
    screen.print("  ".join(about), style="dim")
    for key, heading in _PARTS.items():
        value: Any = shown.get(key)
        if value or key in shown["missing"]:
            parts = value.values() if isinstance(value, dict) else value
            text = value if isinstance(value, str) else "\n".join(parts or ())
            label = " (model-drafted)" if key in shown.get("modelDrafted", ()) else ""
            screen.print(f"\n{heading}{label}", style="bold cyan")
            screen.whole(textwrap.indent(text or "Not known yet.", "  "))
    for occurrence in shown.get("occurrences", [])[:1]:
        screen.print("\nWhat happened", style="bold cyan")
        said = (f"The agent: {remark}" for remark in occurrence["remarks"])
        lines = [f"$ {occurrence['command']}", occurrence["output"], *occurrence["then"], *said]
        screen.whole(textwrap.indent("\n".join(lines), "  "))
    if shown.get("conflict"):
        advice = f"To change it, approve with --replace {shown['conflict']}"
        screen.print(f"\nThe record {shown['recordId']} differs. {advice}", style="yellow")


def draw_with_choices(screen: Screen, shown: CandidateResult) -> None:
    draw_candidate(screen, shown)
    screen.whole(f"\nSave it with: compound inbox approve {shown['id']}")
    screen.whole(f"Drop it with: compound inbox reject {shown['id']}")


def draw_rejected(screen: Screen, result: RejectResult) -> None:
    screen.print(f"Rejected {result['id']}")


def draw_approved(screen: Screen, result: ApproveResult | ApproveAllResult) -> None:
    if "candidate" in result:
        writing.draw_saved(screen, result)
        return
    for record in result["approved"]:
        screen.whole(f"Saved {record['path']}")
        writing.draw_guards(screen, record.get("guardMatches", []))
    for name in result["rejected"]:
        screen.print(f"Rejected {name}")
    for left in result["skipped"]:
        screen.whole(f"Left {left['id']}: {left['message']}", style="yellow")
    screen.print(f"{len(result['approved'])} approved, {len(result['skipped'])} left.")


@flags.extends(extraction.extract)
def extract(
    latest: Annotated[
        bool, Flag("--latest", "This workspace's last conversation (the default).")
    ] = False,
    **given: Any,
) -> ExtractResult:
    if latest + ("paths" in given) + ("all_logs" in given) > 1:
        raise CompoundError("INVALID_INPUT", "Give only one of --latest, --all and paths.")
    return extraction.extract(**given)


def draw_extracted(screen: Screen, result: ExtractResult) -> None:
    if result["candidates"]:
        draw_list(screen, result)
    found, updated = len(result["candidates"]), len(result["updated"])
    if result["logs"]:
        screen.print(f"Logs read: {result['logs']}. New candidates: {found}. Updated: {updated}.")
    else:
        screen.print(f"Candidates found: {found}.")


@flags.extends(exchange.export)
def export(
    target: Annotated[
        str | None, Flag("--output FILE", "A new file; by default standard output.")
    ] = None,
    **given: Any,
) -> dict[str, Any] | None:
    document = exchange.export(**given)
    if target in (None, "-"):
        sys.stdout.buffer.write(exchange.serialise(document))
        sys.stdout.flush()
        for warning in output.terminal_safe(document["warnings"]):
            print(f"Note: {warning}", file=sys.stderr)
        return None
    path = Path(str(target)).absolute()
    exchange.write(document, path)
    return {
        "path": str(path),
        "records": len(document["records"]),
        "warnings": document["warnings"],
    }


def draw_exported(screen: Screen, result: dict[str, Any]) -> None:
    screen.whole(f"Records exported to {result['path']}: {result['records']}")


def draw_imported(screen: Screen, result: ImportResult) -> None:
    for status, colour in _TO_REVIEW.items():
        for entry in result[status]:
            name = entry["id"] if result["applied"] else entry["recordId"]
            screen.whole((f"{status:<12}", colour), f"{name}  {entry['title']}")
    for error in result["errors"]:
        screen.whole(error["message"], style="red")
    screen.print(", ".join(f"{len(result[status])} {status}" for status in _STATUSES) + ".")
    if result["applied"] and result["new"]:
        screen.print("They wait in the inbox. `compound inbox approve --all` takes the new ones.")
    elif result["applied"] and result["conflicting"]:
        screen.print("They wait in the inbox. Review them with `compound inbox`.")
    elif result["new"] + result["conflicting"]:
        screen.print("Nothing was changed. Pass --apply to put them in the inbox.")
