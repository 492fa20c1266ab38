"""Install compound into an agent, or take it out again."""

from collections.abc import Callable
from pathlib import Path
from pkgutil import resolve_name

from compound.base.errors import CompoundError
from compound.base.masking import masked
from compound.hosts import program
from compound.hosts.setup import lesson_files
from compound.hosts.setup.plan import Plan
from compound.hosts.table import HOSTS
from compound.project.workspace import Workspace
from compound.results import SetupResult


@masked
def setup(
    workspace: Workspace | None,
    host: str,
    *,
    profile: str | None = None,
    remove: bool = False,
    dry_run: bool = False,
) -> SetupResult:
    """Without a workspace, it is for every project of this user."""
    planned = plan(workspace, host, profile=profile, remove=remove)
    if workspace:
        lesson_files.plan_documents(planned, workspace, host)
    changes = planned.changes()
    if not dry_run:
        planned.apply()
    warnings = planned.warnings
    if not remove and not program.on_path():
        warnings.append(f"`compound` is not on the PATH. {program.path_advice()}")
    if not remove and HOSTS[host].gets_mcp and (lack := program.mcp_lack()):
        warnings.append(f"{lack} {program.MCP_ADVICE}")
    return {
        "host": host,
        "scope": "project" if workspace else "user",
        "dryRun": dry_run,
        "changes": changes,
        "nextSteps": planned.next_steps if changes and not remove else [],
        "warnings": warnings,
    }


@masked
def with_learning(
    result: SetupResult,
    workspace: Workspace,
    progress: Callable[[str, int, int], None] | None = None,
) -> SetupResult:
    """A setup's result, after `--learn`. A dry run reads nothing."""
    from compound.hosts.setup import learn

    result["changes"] += learn.turn_on(result["dryRun"])
    if not (result["dryRun"] or is_home(workspace)):
        result["learned"] = learn.read(workspace, progress, result["warnings"])
    return result


def is_home(workspace: Workspace) -> bool:
    """There, a project's `.claude`, `.codex` and `.dsh` would be the user's own."""
    return workspace.root.resolve() == Path.home().resolve()


def plan(
    workspace: Workspace | None, host: str, *, profile: str | None = None, remove: bool = False
) -> Plan:
    if profile is not None and not HOSTS[host].has_profiles:
        raise CompoundError("INVALID_INPUT", "Only DSH has profiles. Leave --profile out.")
    if workspace and is_home(workspace):
        message = f"{workspace.root} is your home folder. Pass --user, or run this in a project."
        raise CompoundError("INVALID_INPUT", message)
    planned = Plan(workspace, remove, profile)
    resolve_name(f"{__name__}.{HOSTS[host].planner}")(planned)
    return planned
