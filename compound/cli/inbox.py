"""`compound inbox`, and the commands that fill and empty it: `extract`, `import` and `export`."""

import sys
import textwrap
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.console import Console
from rich.prompt import Prompt

from compound import flags
from compound.base.errors import CompoundError
from compound.cli import options, output, writing
from compound.flags import Flag
from compound.inbox import exchange
from compound.inbox import inbox as job
from compound.learn import extract as extraction
from compound.project.workspace import Workspace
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
    context: typer.Context, workspace: flags.Folder = None, output_format: output.Format = None
) -> None:
    """Review candidate lessons. On a terminal, walk through them one by one."""
    # These two may stand before the subcommand as well as after it.
    given = {"workspace": workspace, "output_format": output_format}
    context.default_map = dict.fromkeys(getattr(context.command, "commands", ()), given)
    if context.invoked_subcommand:
        return
    if _is_interactive() and output_format != "json":
        _walk(flags.opened(workspace))
    else:
        list_candidates(**given)


@flags.extends(job.approve)
def approve(
    id: Annotated[str | None, Flag("[ID]", "The candidate, as `inbox list` names it.")] = None,
    everything: Annotated[
        bool, Flag("--all", "Take all that are complete and do not conflict.")
    ] = False,
    source: writing.Input = None,
    output_format: output.Format = None,
    **given: Any,
) -> None:
    """Make a record of a candidate. What it lacks comes from --input or your editor.

    With no ID, --input is a list. Each entry has an `id`, and fields or `reject: true`.
    """
    project = flags.opened(given.pop("workspace", None))
    if everything and not (id or source or given.keys() - {"allow_secret"}):
        approved = output.call(job.approve_all, given | {"workspace": project})
        return output.emit(approved, output_format, _draw_approved)
    if source and not (id or everything or given.keys() - {"allow_secret"}):
        decisions, warnings = draft.load_many(*writing.read_bytes(project, source))
        decided = job.decide(decisions, workspace=project, **given)
        decided["warnings"] += warnings
        return output.emit(decided, output_format, _draw_approved)
    if everything or id is None:
        message = "Name one candidate, or pass --all or --input, with only --allow-secret."
        raise CompoundError("INVALID_INPUT", message)
    shown = job.show(id, workspace=project)
    result = _approve(project, shown, source, bool(shown["missing"]) and _is_interactive(), given)
    return output.emit(result, output_format, writing.draw_saved)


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


def _walk(project: Workspace) -> None:
    console, listed = output.console(), job.list_candidates(workspace=project)
    if not listed["candidates"]:
        return output.emit(listed, "text", draw_list)
    for number, candidate in enumerate(listed["candidates"], 1):
        console.rule(f"{number} of {len(listed['candidates'])}")
        if not _review(project, candidate["id"]):
            break
    return None


def _review(project: Workspace, candidate_id: str) -> bool:
    """Ask about one candidate until it is settled or skipped. False means stop."""
    console, shown = output.console(), job.show(candidate_id, workspace=project)
    output.emit(shown, "text", _draw)
    while True:
        try:
            question = "(a)pprove, (e)dit and approve, (r)eject, (s)kip or (q)uit"
            answer = Prompt.ask(question, console=console, default="s").strip().lower()[:1]
            if answer in ("a", "e"):
                edit = (answer == "e" or bool(shown["missing"])) and "content" not in shown
                output.emit(_approve(project, shown, None, edit, {}), "text", writing.draw_saved)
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


def draw_list(console: Console, result: InboxResult) -> None:
    for candidate in result["candidates"]:
        console.print(candidate["title"], style="bold")
        console.print(f"  {candidate['id']}  {_notes(candidate)}", style="dim")
        if fix := candidate.get("brief", {}).get("resolution"):
            console.print(f"  {fix}", no_wrap=True, overflow="ellipsis")
    if result["candidates"]:
        console.print("Review them with `compound inbox`.")
    else:
        console.print("The inbox is empty. `compound extract` fills it from agents' logs.")


def _draw(console: Console, shown: CandidateResult) -> None:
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
            _draw_part(console, text or "Not known yet.")
    for occurrence in shown.get("occurrences", [])[:1]:
        console.print("\nWhat happened", style="bold cyan")
        said = (f"The agent: {remark}" for remark in occurrence["remarks"])
        lines = [f"$ {occurrence['command']}", occurrence["output"], *occurrence["then"], *said]
        _draw_part(console, "\n".join(lines))
    if shown.get("conflict"):
        advice = f"To change it, approve with --replace {shown['conflict']}"
        console.print(f"\nThe record {shown['recordId']} differs. {advice}", style="yellow")


def _draw_with_choices(console: Console, shown: CandidateResult) -> None:
    _draw(console, shown)
    console.print(f"\nSave it with: compound inbox approve {shown['id']}", soft_wrap=True)
    console.print(f"Drop it with: compound inbox reject {shown['id']}", soft_wrap=True)


def _draw_part(console: Console, text: str) -> None:
    """The terminal wraps it, so that a long command can be copied whole."""
    console.print(textwrap.indent(text, "  "), soft_wrap=True)


def _draw_approved(console: Console, result: ApproveAllResult) -> None:
    for record in result["approved"]:
        console.print(f"Saved {record['path']}", soft_wrap=True)
        writing.draw_guards(console, record.get("guardMatches", []))
    for name in result["rejected"]:
        console.print(f"Rejected {name}")
    for left in result["skipped"]:
        console.print(f"Left {left['id']}: {left['message']}", style="yellow", soft_wrap=True)
    console.print(f"{len(result['approved'])} approved, {len(result['skipped'])} left.")


@flags.extends(extraction.extract)
def extract(
    latest: Annotated[
        bool, Flag("--latest", "This workspace's last conversation (the default).")
    ] = False,
    output_format: output.Format = None,
    **given: Any,
) -> None:
    if latest + ("paths" in given) + ("all_logs" in given) > 1:
        raise CompoundError("INVALID_INPUT", "Give only one of --latest, --all and paths.")
    output.emit(output.call(extraction.extract, given), output_format, _draw_extracted)


def _draw_extracted(console: Console, result: ExtractResult) -> None:
    if result["candidates"]:
        draw_list(console, result)
    added = f"New candidates: {len(result['candidates'])}."
    if result["logs"]:
        added = f"Logs read: {result['logs']}. {added} Updated: {len(result['updated'])}."
    console.print(added)


@flags.extends(exchange.export)
def export(
    target: Annotated[
        str | None, Flag("--output FILE", "A new file; by default standard output.")
    ] = None,
    output_format: output.Format = None,
    **given: Any,
) -> None:
    document = exchange.export(**given)
    if target in (None, "-"):
        sys.stdout.buffer.write(exchange.serialise(document))
        sys.stdout.flush()
        for warning in output.terminal_safe(document["warnings"]):
            print(f"Note: {warning}", file=sys.stderr)
        return
    path = Path(str(target)).absolute()
    exchange.write(document, path)
    count = len(document["records"])
    result = {"path": str(path), "records": count, "warnings": document["warnings"]}
    output.emit(result, output_format, _draw_exported)


def _draw_exported(console: Console, result: dict[str, Any]) -> None:
    console.print(f"Records exported to {result['path']}: {result['records']}", soft_wrap=True)


def _draw_imported(console: Console, result: ImportResult) -> None:
    for status, colour in _TO_REVIEW.items():
        for entry in result[status]:
            console.print(f"{status:<12}", style=colour, end="")
            console.print(f"{entry['recordId']}  {entry['title']}")
    for error in result["errors"]:
        console.print(error["message"], style="red", soft_wrap=True)
    console.print(", ".join(f"{len(result[status])} {status}" for status in _STATUSES) + ".")
    if result["applied"] and result["new"] + result["conflicting"]:
        console.print("They wait in the inbox. `compound inbox approve --all` takes the new ones.")
    elif result["new"] + result["conflicting"]:
        console.print("Nothing was changed. Pass --apply to put them in the inbox.")


list_candidates = options.drawn(job.list_candidates, draw_list)
show = options.drawn(job.show, _draw_with_choices)
reject = options.drawn(job.reject, lambda console, one: console.print(f"Rejected {one['id']}"))
import_file = options.drawn(exchange.import_file, _draw_imported)
