"""The overview, `setup`, `doctor`, `projects` and `log` on a terminal."""

from datetime import datetime
from typing import Any

from rich.text import Text

from compound.base.text import counted, one_line
from compound.cli.screen import Screen
from compound.hook.report import REASONS
from compound.results import DoctorResult, Learned, LogResult, ProjectsResult, SetupResult

_STYLES = {"ok": "green", "off": "dim", "warning": "yellow", "problem": "bold red"}
_USES = {"cards": "Given most", "helped": "Helped", "didNotHelp": "Did not help"}
_MOST_GIVEN = 5


def draw_overview(screen: Screen, result: dict[str, Any]) -> None:
    screen.table(((Text(name, "bold"), fact) for name, fact in result["facts"].items()), "", "")
    screen.print(f"\nNext: {result['next']}", style="bold cyan")
    screen.print(result["why"])
    screen.print("\n`compound --help` lists every command.", style="dim")


def draw_setup(screen: Screen, result: SetupResult) -> None:
    for change in result["changes"]:
        action = change["action"]
        verb = f"Would {action}" if result["dryRun"] else f"{action.capitalize()}d"
        screen.whole((verb, "red" if action == "delete" else "green"), " ", change["path"])
    if not result["changes"]:
        screen.print("Nothing to change.")
    if result["nextSteps"] and not result["dryRun"]:
        screen.print("\n".join(result["nextSteps"]), style="bold")
    if "learned" in result:
        _draw_learned(screen, result["learned"])


def _draw_learned(screen: Screen, learned: Learned) -> None:
    read = f"\nRead {counted(learned['logs'], 'log')}."
    if not learned["errors"]:
        screen.print(f"{read} No error has come up in two conversations yet.")
        return
    screen.print(f"{read} The errors that cost most:\n")
    for one in learned["errors"]:
        screen.cut((f"{one['conversations']:>4} conversations  ", "bold"), one_line(one["error"]))
        if one["working"]:
            screen.cut(f"{'':20}worked: {one_line(one['working'])}", style="green")
    waiting = counted(learned["candidates"], "candidate")
    screen.print(f"\nThe inbox has {waiting}. Run `compound inbox`, or ask your agent to.")


def draw_checks(screen: Screen, result: DoctorResult) -> None:
    rows = []
    for check in result["checks"]:
        words = Text(check["detail"])
        if check["mend"]:
            words.append(f"\n{check['mend']}", "dim" if check["status"] == "off" else "bold")
        rows.append([Text(check["status"], _STYLES[check["status"]]), Text(check["name"]), words])
    screen.table(rows, "", "", "")
    screen.print("\nNothing is broken." if result["ok"] else "\nMend each problem above.")


def projects() -> None:
    """Register other projects, for `recall --all-projects`."""


def draw_projects(screen: Screen, result: ProjectsResult) -> None:
    for project in result["projects"]:
        screen.whole((project["name"], "cyan"), "  ", project["path"])
    if not result["projects"]:
        screen.print("No projects are registered. Add one with `compound projects add DIR`.")


def draw_log(screen: Screen, result: LogResult) -> None:
    counts: Any = result["counts"]
    if not counts["events"]:
        screen.whole(f"No such decisions in {result['workspace']}.")
        screen.print("The hook logs only where there are records; `compound doctor` checks it.")
        return
    warned: set[str] = set()  # A faulty setting is the same warning on every decision.
    for decision in result["decisions"]:
        _draw_decision(screen, decision)
        for warning in (warning for warning in decision["warnings"] if warning not in warned):
            screen.whole(f"    {warning}", style="yellow")
            warned.add(warning)
    screen.print()
    rows = ((str(count), why, REASONS.get(why, "")) for why, count in counts["reasons"].items())
    screen.table(rows, "Events", "Reason", "Meaning")
    for key, label in _USES.items():
        if most := list(counts[key].items())[:_MOST_GIVEN]:
            screen.print(f"\n{label}: " + ", ".join(f"{name} ({count})" for name, count in most))


def _draw_decision(screen: Screen, decision: dict[str, Any]) -> None:
    when = datetime.fromisoformat(decision["at"]).astimezone().strftime("%m-%d %H:%M:%S")
    screen.cut(
        (f"{when}  ", "dim"),
        (f"{decision['reason']:<16} ", "green" if decision["reason"] == "injected" else "bold"),
        (f"{decision['trigger']}  " if decision["trigger"] != "none" else "", "dim"),
        one_line(decision["text"]),
    )
    for record in decision["records"]:
        shown = f"    {record['reason']:<16}{record['score']:>5.2f}  {record['id']}"
        screen.cut(shown, style="dim" if record["reason"] == "weak" else "")
