"""Install compound into an agent, or take it out again."""

import json
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Annotated

from compound import flags
from compound.base.errors import CompoundError, extra_advice
from compound.base.masking import masked
from compound.flags import Flag
from compound.hosts import program
from compound.hosts.setup import agents, dsh, learn, lesson_files
from compound.hosts.setup.plan import Plan
from compound.hosts.table import HOSTS
from compound.project import config, git
from compound.project.workspace import Workspace
from compound.records import documents, store
from compound.results import SetupResult

ALL = "all"


@flags.command
@masked
def setup(
    host: Annotated[str | None, Flag("|".join(HOSTS), "The agent.")] = None,
    *,
    every_host: Annotated[bool, Flag("--all", "Every agent that is installed here.")] = False,
    user: Annotated[bool, Flag("--user", "For all your projects, not just this one.")] = False,
    profile: Annotated[
        str | None, Flag("--profile NAME", "One DSH profile; by default every one.")
    ] = None,
    remove: Annotated[bool, Flag("--remove", "Undo the setup.")] = False,
    learning: Annotated[
        bool, Flag("--learn", "Learn from this project's conversations, old and new.")
    ] = False,
    dry_run: flags.DryRun = False,
    workspace: flags.Folder = None,
    progress: Callable[[str, int, int], None] | None = None,
) -> SetupResult:
    """Give an agent the skills, and recall that needs no asking."""
    if bool(host) == every_host:
        raise CompoundError("INVALID_INPUT", f"Give either --all or one of {', '.join(HOSTS)}.")
    if user and workspace is not None:
        raise CompoundError("INVALID_INPUT", "--user is for every project. Leave --workspace out.")
    if learning and remove:
        raise CompoundError("INVALID_INPUT", "Give --learn or --remove, not both.")
    host = host or ALL
    learn_in = flags.opened(workspace) if learning else None
    workspace = None if user else flags.opened(workspace)
    planned = plan(workspace, host, profile=profile, remove=remove)
    if learn_in and is_home(learn_in):
        planned.warnings.append("Learning is for one project at a time. Give --learn in each.")
        learn_in = None
    if learn_in:
        learn.plan_start(planned, learn_in)
    if remove:
        learn.plan_end(planned)
    if workspace:
        for name in planned.hosts:
            lesson_files.plan_documents(planned, workspace, name)
    changes = planned.changes()
    if not dry_run:
        planned.apply()
    warnings = list(dict.fromkeys(planned.warnings))
    if not remove:
        warnings += _hindrances(planned)
    result: SetupResult = {
        "hosts": planned.hosts,
        "dryRun": dry_run,
        "changes": changes,
        "nextSteps": planned.next_steps if changes and not remove else [],
        "warnings": warnings,
    }
    if workspace and not remove and not (store.paths(workspace) or workspace.settings.documents):
        result["nextSteps"] += learn.invitation(workspace)
    if learn_in and not dry_run:
        result["learned"] = learn.read(learn_in, progress, warnings)
    return result


def is_home(workspace: Workspace) -> bool:
    """There, a project's `.claude`, `.codex` and `.dsh` would be the user's own."""
    return workspace.root.resolve() == Path.home().resolve()


def plan(
    workspace: Workspace | None, host: str, *, profile: str | None = None, remove: bool = False
) -> Plan:
    if profile is not None and host != "dsh":
        raise CompoundError("INVALID_INPUT", "Only DSH has profiles. Leave --profile out.")
    if workspace and is_home(workspace):
        message = f"{workspace.root} is your home folder. Pass --user, or run this in a project."
        raise CompoundError("INVALID_INPUT", message)
    planned = Plan(workspace, remove, profile)
    planned.hosts = [host]
    if host == ALL:
        planned.hosts = list(HOSTS) if remove else _installed(workspace)
    for name in planned.hosts:
        getattr(dsh if name == "dsh" else agents, f"plan_{name}")(planned)
    return planned


def _hindrances(planned: Plan) -> Iterator[str]:
    if not program.on_path():
        yield f"`compound` is not on the PATH. {program.path_advice()}"
    if workspace := planned.workspace:  # A project's setup is meant to be committed.
        names = map(workspace.resolve, planned.written() - planned.personal)
        with suppress(CompoundError):  # Git may refuse the repository, which `doctor` explains.
            if ignored := sorted(git.ignored(workspace.root, filter(None, names))):
                more = f" and {len(ignored) - 3} more" if ignored[3:] else ""
                some = ", ".join(ignored[:3]) + more
                yield f"Git ignores {some}, so each teammate and worktree must run setup too."
    if planned.hosts != ["dsh"] and (lack := program.mcp_lack()):
        yield f"{lack} {extra_advice('mcp')} Then run setup again, which adds the server."


def _is_installed(host: str) -> bool:
    programs = (host, "cursor-agent") if host == "cursor" else (host,)
    folders = (os.path.expanduser(os.path.expandvars(named)) for named in HOSTS[host].folders)
    return any(map(shutil.which, programs)) or any(map(os.path.isdir, folders))


def _installed(workspace: Workspace | None) -> list[str]:
    found = list(filter(_is_installed, HOSTS))
    if not found:
        message = f"No agent was found on the PATH or at home. Name one of {', '.join(HOSTS)}."
        if workspace and (unread := documents.unread(workspace)):
            message += (
                f" To search this project's lessons by hand, add them in {config.PROJECT_FILE}: "
                f"documents = {json.dumps(unread, ensure_ascii=False)}"
            )
        raise CompoundError("INVALID_INPUT", message)
    return found
