"""`compound inbox`."""

import sys
import textwrap
from typing import TYPE_CHECKING, Annotated, Any

import typer

from compound.base.errors import CompoundError
from compound.cli import capture, drafts, options, output
from compound.inbox import inbox as job
from compound.project.workspace import Workspace
from compound.records import draft

if TYPE_CHECKING:
    from compound.results import (
        ApproveAllResult,
        ApproveResult,
        Candidate,
        CandidateResult,
        InboxResult,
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
}
_BLANKS = {"verification": "verification:\n  command: |-\n    \n  result: |-\n    \n"}
_ID_HELP = "The candidate, as `inbox list` names it."
_Id = Annotated[str, typer.Argument(metavar="ID", help=_ID_HELP)]

app = typer.Typer()


@app.callback(invoke_without_command=True)
def _inbox(
    context: typer.Context,
    workspace: options.WorkspaceOption = None,
    output_format: options.FormatOption = None,
) -> None:
    """Review candidate lessons. On a terminal, walk through them one by one."""
    # These two may stand before the subcommand as well as after it.
    given = {"workspace": workspace, "output_format": output_format}
    context.default_map = dict.fromkeys(("list", "show", "approve", "reject"), given)
    if context.invoked_subcommand:
        return
    if _is_interactive() and output_format != "json":
        _walk(Workspace.open(workspace))
    else:
        list_candidates(workspace, output_format)


@app.command("list")
def list_candidates(
    workspace: options.WorkspaceOption = None, output_format: options.FormatOption = None
) -> None:
    """List the candidates that wait."""
    output.emit(job.list_candidates(Workspace.open(workspace)), output_format, draw_list)


@app.command()
def show(
    candidate_id: _Id,
    workspace: options.WorkspaceOption = None,
    output_format: options.FormatOption = None,
) -> None:
    """Show one candidate in full."""
    output.emit(
        job.show(Workspace.open(workspace), candidate_id), output_format, _draw_with_choices
    )


@app.command()
def approve(
    candidate_id: Annotated[str | None, typer.Argument(metavar="[ID]", help=_ID_HELP)] = None,
    everything: Annotated[
        bool, typer.Option("--all", help="Take all that are complete and do not conflict.")
    ] = False,
    source: options.InputOption = None,
    replace: options.ReplaceOption = None,
    allow_duplicate: options.AllowDuplicateOption = False,
    allow_secret: options.AllowSecretOption = False,
    workspace: options.WorkspaceOption = None,
    output_format: options.FormatOption = None,
) -> None:
    """Make a record of a candidate. What it lacks comes from --input or your editor."""
    project = Workspace.open(workspace)
    if everything and not any((candidate_id, source, replace, allow_duplicate)):
        with output.progress() as progress:
            result = job.approve_all(project, progress, allow_secret=allow_secret)
        return output.emit(result, output_format, _draw_approved)
    if everything or candidate_id is None:
        message = "Name one candidate, or pass --all, which takes only --allow-secret."
        raise CompoundError("INVALID_INPUT", message)
    shown = job.show(project, candidate_id)
    edit = bool(shown["missing"]) and _is_interactive()
    flags = {"replace": replace, "allow_duplicate": allow_duplicate, "allow_secret": allow_secret}
    return output.emit(_approve(project, shown, source, edit, flags), output_format, capture.draw)


@app.command()
def reject(
    candidate_id: _Id,
    workspace: options.WorkspaceOption = None,
    output_format: options.FormatOption = None,
) -> None:
    """Drop a candidate for good."""
    result = job.reject(Workspace.open(workspace), candidate_id)
    output.emit(result, output_format, lambda console, _: console.print(f"Rejected {result['id']}"))


def _is_interactive() -> bool:
    return bool(sys.stdin and sys.stdin.isatty() and sys.stdout.isatty())


def _approve(
    project: Workspace,
    shown: "CandidateResult",
    source: str | None,
    edit: bool,
    flags: dict[str, Any],
) -> "ApproveResult":
    if source is None and not edit:
        return job.approve(project, shown["id"], **flags)
    with drafts.obtain(project, source, _template(shown)) as (fields, warnings):
        result = job.approve(project, shown["id"], fields, **flags)
    result["warnings"] += warnings
    return result


def _template(shown: "CandidateResult") -> str:
    from compound.records import yaml_edit

    fields = {key: shown.get(key) for key in draft.FIELDS if key not in ("id", "source")}
    fields = {key: value for key, value in fields.items() if key not in shown["missing"]}
    blanks = "".join(_BLANKS.get(key, f"{key}: |-\n  \n") for key in shown["missing"])
    advice = "# Write the text indented under each `|-`. Leave it unchanged to cancel.\n"
    # The front matter of a record without a body is these fields, in YAML that is easy to edit.
    return advice + blanks + yaml_edit.record_text(fields, "").strip().removeprefix("---\n")[:-3]


def _walk(project: Workspace) -> None:
    console, listed = output.console(), job.list_candidates(project)
    if not listed["candidates"]:
        return output.emit(listed, "text", draw_list)
    for number, candidate in enumerate(listed["candidates"], 1):
        console.rule(f"{number} of {len(listed['candidates'])}")
        if not _review(project, candidate["id"]):
            break
    return None


def _review(project: Workspace, candidate_id: str) -> bool:
    """Ask about one candidate until it is settled or skipped. False means stop."""
    from rich.prompt import Prompt

    console, shown = output.console(), job.show(project, candidate_id)
    output.emit(shown, "text", _draw)
    while True:
        try:
            question = "(a)pprove, (e)dit and approve, (r)eject, (s)kip or (q)uit"
            answer = Prompt.ask(question, console=console, default="s").strip().lower()[:1]
            if answer in ("a", "e"):
                edit = (answer == "e" or bool(shown["missing"])) and "content" not in shown
                output.emit(_approve(project, shown, None, edit, {}), "text", capture.draw)
            elif answer == "r":
                job.reject(project, candidate_id)
            if answer in ("a", "e", "r", "s", "q"):
                return answer != "q"
        except EOFError:
            return False
        except CompoundError as error:
            output.report(error, ["--format", "text"])


def _notes(candidate: "Candidate") -> str:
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


def draw_list(console: "output.Console", result: "InboxResult") -> None:
    for candidate in result["candidates"]:
        console.print(candidate["title"], style="bold")
        console.print(f"  {candidate['id']}  {_notes(candidate)}", style="dim")
    if result["candidates"]:
        console.print("Review them with `compound inbox`.")
    else:
        console.print("The inbox is empty. `compound extract` fills it from agents' logs.")


def _draw(console: "output.Console", shown: "CandidateResult") -> None:
    console.print(shown["title"], style="bold")
    about = [shown["id"], _notes(shown), *(shown["source"] or {}).values()]
    console.print("  ".join(about), style="dim")
    for key, heading in _PARTS.items():
        value: Any = shown.get(key)
        if value or key in shown["missing"]:
            parts = value.values() if isinstance(value, dict) else value
            text = value if isinstance(value, str) else "\n".join(parts or ())
            label = " (model-drafted)" if key in shown.get("modelDrafted", ()) else ""
            console.print(f"\n{heading}{label}", style="bold cyan")
            _draw_part(console, text or "Not shown by the log.")
    for occurrence in shown.get("occurrences", [])[:1]:
        console.print("\nWhat happened", style="bold cyan")
        said = (f"The agent: {remark}" for remark in occurrence["remarks"])
        lines = [f"$ {occurrence['command']}", occurrence["output"], *occurrence["then"], *said]
        _draw_part(console, "\n".join(lines))
    if shown.get("conflict"):
        advice = f"To change it, approve with --replace {shown['conflict']}"
        console.print(f"\nThe record {shown['recordId']} differs. {advice}", style="yellow")


def _draw_with_choices(console: "output.Console", shown: "CandidateResult") -> None:
    _draw(console, shown)
    console.print(f"\nSave it with: compound inbox approve {shown['id']}", soft_wrap=True)
    console.print(f"Drop it with: compound inbox reject {shown['id']}", soft_wrap=True)


def _draw_part(console: "output.Console", text: str) -> None:
    """The terminal wraps it, so that a long command can be copied whole."""
    console.print(textwrap.indent(text, "  "), soft_wrap=True)


def _draw_approved(console: "output.Console", result: "ApproveAllResult") -> None:
    for record in result["approved"]:
        console.print(f"Saved {record['path']}", soft_wrap=True)
    for left in result["skipped"]:
        console.print(f"Left {left['id']}: {left['message']}", style="yellow", soft_wrap=True)
    console.print(f"{len(result['approved'])} approved, {len(result['skipped'])} left.")
