"""DeepSeek Harness: the skills, the bundle, and the row that mounts its plugin.

The row goes in a patch file rather than a profile's list of bundles. That needs no pnpm, covers
profiles that do not exist yet, and if the files are ever lost DSH only warns, and still starts.
"""

import json
import os
import re
import textwrap
from pathlib import Path
from typing import Any

import yaml

from compound.base.errors import CompoundError
from compound.hosts import program
from compound.hosts.setup import copies
from compound.hosts.setup.plan import Plan, Table, unreadable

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
        plan_row(plan, patch, row, written)
    elif others or (plan_row(plan, patch, row, written) and not _is_linked(plan, folder)):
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


_HEADER = "# Patches for DSH. `compound setup dsh` made this file.\n"


def plan_row(plan: Plan, path: Path, row: Table, program: str | None) -> bool:
    """Add, renew or remove the row. False if a person has edited it, and so it stays.

    `program` is the path that setup last wrote in it, if that is known.
    """
    text = before = plan.read_text(path)
    items = _patches(path, text).value if text.strip() else []
    for item in items:
        match _plain(item):
            case {"insert": [*rows]} as patch if any(_has_our_id(other) for other in rows):
                if patch == {"insert": [row]} and not plan.removing:
                    return True
                if patch.keys() != {"insert"} or not _as_written(rows, row, program):
                    plan.keep_edited(f"the compound row in {path}")
                    return False
                text = _without(text, _patches(path, text), item)
                break
    if not plan.removing:
        text = text if text.strip() else _HEADER + "[]\n"
        text = _with(text, _patches(path, text), {"insert": [row]})
    if text != before:
        _patches(path, text)  # DSH does not start if this file is broken.
        plan.write_text(path, text, emptied=text == _HEADER + "[]\n")
    return True


def _patches(path: Path, text: str) -> yaml.SequenceNode:
    try:
        root = yaml.compose(text, yaml.SafeLoader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise unreadable(path, f"line {line}: {error.problem}") from None
    except (yaml.YAMLError, RecursionError) as error:
        raise unreadable(path, error) from None
    if not isinstance(root, yaml.SequenceNode):
        raise unreadable(path, "it must hold a list, if only an empty one: []")
    return root


def _plain(node: yaml.Node, depth: int = 5) -> Any:
    """The node as text, lists and tables, as deep as our own row goes."""
    if isinstance(node, yaml.ScalarNode):
        return node.value
    if not depth:
        return None
    if isinstance(node, yaml.SequenceNode):
        return [_plain(item, depth - 1) for item in node.value]
    return {str(key.value): _plain(value, depth - 1) for key, value in node.value}


def _has_our_id(row: Any) -> bool:
    return isinstance(row, dict) and row.get("id") == "compound"


def _as_written(rows: list[Any], wanted: Table, program: str | None) -> bool:
    """Whether it differs from `wanted` only by where compound is."""
    if len(rows) != 1:
        return False
    config = rows[0].get("config", {})
    alike = rows[0] | {"config": None} == wanted | {"config": None}
    if not (alike and isinstance(config, dict) and config.keys() <= {"program"}):
        return False
    return program is None or rows[0] == wanted or config.get("program") == program


def _with(text: str, root: yaml.SequenceNode, patch: Table) -> str:
    start, end = root.start_mark.index, root.end_mark.index
    if root.flow_style and root.value:
        first = root.value[0].start_mark.index
        return f"{text[:first]}{json.dumps(patch, ensure_ascii=False)}, {text[first:]}"
    block = yaml.safe_dump([patch], sort_keys=False, allow_unicode=True, width=10_000)
    block = textwrap.indent(block, " " * root.start_mark.column).lstrip()
    if not root.value:
        return text[:start] + block.rstrip() + text[end:]
    # First, so that the person's own patches come later and can override it.
    return text[:start] + block + " " * root.start_mark.column + text[start:]


def _without(text: str, root: yaml.SequenceNode, item: yaml.Node) -> str:
    start, end = item.start_mark.index, _end(item)
    if root.flow_style:
        return text[:start] + re.sub(r"^\s*, ?", "", text[end:])
    before = text[: text.rindex("-", 0, start)]
    if len(root.value) == 1:
        return f"{before}[]{text[end:]}"  # A file of comments alone would stop DSH.
    return before.rstrip(" ") + text[end:].partition("\n")[2]


def _end(node: yaml.Node) -> int:
    """Where its last value ends. A block's own end mark lies past the comments after it."""
    while isinstance(node, yaml.CollectionNode) and not node.flow_style:
        node = node.value[-1][1] if isinstance(node, yaml.MappingNode) else node.value[-1]
    return int(node.end_mark.index)
