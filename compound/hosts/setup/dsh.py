"""DeepSeek Harness: the skills, the bundle, and the row that mounts its plugin.

The row goes in a patch file rather than a profile's list of bundles. That needs no pnpm, covers
profiles that do not exist yet, and if the files are ever lost DSH only warns, and still starts.
"""

import json
import os
from pathlib import Path

from compound.base.errors import CompoundError
from compound.hosts import program
from compound.hosts.setup import copies, dsh_patch
from compound.hosts.setup.plan import Plan, Table

BUNDLE = "dsh-compound"
_PROGRAM_NOTE = ".compound-program"  # The path that setup put in the row.
_EVERY_PROJECT = "every project"
# DSH creates these on first use.
_STOCK_PROFILES = {"acp", "headless", "sdk", "sdk-minimal", "web"}


def home() -> Path:
    return Path(os.environ.get("DSH_HOME") or "~/.dsh").expanduser().absolute()


def profiles() -> list[str]:
    folders = (path for path in home().glob("profiles/*") if path.is_dir())
    return sorted(folder.name for folder in folders if folder.name != "node_modules")


def plan_dsh(plan: Plan) -> None:
    profile = plan.profile
    plan.found = is_set_up(plan, profile)
    skills = plan.host_folder("DSH_HOME", ".dsh") / "skills"
    known = sorted(_STOCK_PROFILES.union(profiles()))
    if profile is not None and profile not in known:
        message = f"{home()} has no profile {profile}. Choose one of {', '.join(known)}."
        raise CompoundError("INVALID_INPUT", message)
    # A removal that names no profile undoes them all.
    layers = [profile] if profile or not plan.removing else [None, *profiles()]
    users = [user for name in layers for user in _plan_plugin(plan, name)]
    elsewhere = {None, *profiles()}.difference(layers)
    if not (plan.removing and any(is_set_up(plan, name) for name in elsewhere)):
        copies.plan_skills(plan, "dsh", ".dsh/skills", skills)
    if plan.removing and users:
        plan.warnings.append(f"Kept DSH's plugin, which is still set up for {', '.join(users)}.")
    plan.next_steps.append("Restart DSH. `/compound` then shows the status.")


def is_set_up(plan: Plan, profile: str | None) -> bool:
    """Whether this project, or this user, has asked for the plugin in that profile."""
    return _user(plan) in copies.users(plan, _layer(profile) / BUNDLE)


def profiles_with_bundle(plan: Plan) -> list[str]:
    """Those to which `dsh plugin add` has added it."""
    manifests = {name: _layer(name) / "package.json" for name in profiles()}
    return [name for name, path in manifests.items() if json.dumps(BUNDLE) in plan.read_text(path)]


def _layer(profile: str | None) -> Path:
    return home() / "profiles" / profile if profile else home()


def _user(plan: Plan) -> str:
    return str(plan.workspace.root.resolve()) if plan.workspace else _EVERY_PROJECT


def _plan_plugin(plan: Plan, profile: str | None) -> list[str]:
    """One plugin serves every project that was set up. Returns the others that it serves."""
    folder, patch = _layer(profile) / BUNDLE, _layer(profile) / "cordis.patch.yml"
    others = [
        user
        for user in copies.users(plan, folder)
        if user != _user(plan) and (user == _EVERY_PROJECT or os.path.isdir(user))
    ]
    row: Table = {"id": "compound", "name": f"./{BUNDLE}/plugin.mjs"}
    if command := program.installed():
        row["config"] = {"program": str(command)}
    if plan.removing and profile and not folder.is_dir():
        return []  # Never set up here, so the profile's own files are not even read.
    files = _bundle_files() | {_PROGRAM_NOTE: str(command or "").encode()}
    noted = plan.read_text(folder / _PROGRAM_NOTE)
    # With a receipt but no note, compound may have been installed anywhere.
    written = None if copies.users(plan, folder) and not noted else noted or str(command)
    if not plan.removing:
        # The files first, since a running DSH reloads its patch at once.
        copies.plan_copy(plan, folder, files, [*others, _user(plan)])
        dsh_patch.plan_row(plan, patch, row, written)
    elif others or (dsh_patch.plan_row(plan, patch, row, written) and not _is_linked(plan, folder)):
        copies.plan_copy(plan, folder, files, others)
    return others


def _bundle_files() -> copies.Files:
    skills = copies.files_in(copies.skills_folder())
    files = copies.files_in(copies.PACKAGE / "hosts" / "dsh_bundle")
    return files | {f"skills/{name}": data for name, data in skills.items()}


def _is_linked(plan: Plan, folder: Path) -> bool:
    """A profile that `dsh plugin add` linked to the folder would not start without it."""
    for name in profiles_with_bundle(plan):
        if (_layer(name) / "node_modules" / BUNDLE).resolve() == folder.resolve():
            advice = f"Run `dsh plugin --profile {name} remove {BUNDLE}`, then this again."
            plan.warnings.append(f"Kept {folder}, which the profile {name} uses. {advice}")
            return True
    return False
