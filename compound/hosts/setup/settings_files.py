"""The hooks and the MCP entry, in a host's JSON or TOML settings."""

import copy
import json
import re
import shlex
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import tomlkit

from compound.base.errors import CompoundError
from compound.hosts import program
from compound.hosts.setup import copies, json_text
from compound.hosts.setup.plan import Plan, Table, unreadable
from compound.hosts.table import HOSTS
from compound.project import config

_SERVER = "compound MCP server"
KEY_VARIABLE = "COMPOUND_API_KEY"
# Where the user's settings, models and logs are.
_SERVERS_VARIABLES = [
    *(KEY_VARIABLE, "COMPOUND_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_CACHE_HOME"),
    *("HF_HOME", "HF_ENDPOINT", "DSH_HOME", "CLAUDE_CONFIG_DIR", "CODEX_HOME"),
    *("GEMINI_CLI_HOME", "COPILOT_HOME"),
]
_ANY_INSTALLATION = r"(?:(?:[A-Za-z]:)?/(?:.*/)?)?compound(?:\.exe)?"
# For a teammate without compound, a committed hook must do nothing and exit 0: Copilot, which runs
# Claude Code's hooks too, denies the command otherwise. Both endings hold in sh and PowerShell, and
# the first in fish and cmd, which Codex may use. PowerShell reads the `${…}` as `$null`.
OPTIONAL = " ; exit 0"
OPTIONAL_AND_QUIET = " 2>${null:-/dev/null}" + OPTIONAL
# Gemini CLI would fill in a `:-` default itself, on Windows too.
OPTIONAL_FOR_GEMINI = " 2>${null-/dev/null}" + OPTIONAL
_ENDS_AS_OURS = re.compile(r'"compound hook(?: 2>\$\{null\S+)? ; exit 0"')
_RUNS_HOOK = re.compile(r"""(?:^|[\s/\\'"])compound(?:\.exe)?['"]? hook\b""")


@contextmanager
def remembering(plan: Plan, in_project: str, for_user: Path) -> Iterator[None]:
    """A note says what the person had before setup, and so what a removal must leave."""
    note = plan.place(f"{in_project}/{copies.RECEIPT}", for_user / copies.RECEIPT)
    try:
        noted = json.loads(plan.read_text(note) or '{"wasEmpty": []}')
        plan.was_there, plan.noted_program = set(noted["wasEmpty"]), noted.get("program")
    except (ValueError, TypeError, KeyError, RecursionError):
        raise unreadable(note) from None
    yield
    facts: Table = {"wasEmpty": sorted(plan.was_there)}
    if not plan.workspace:
        facts["program"] = program_name(plan)
    if note.exists() or any(facts.values()):
        plan.write_text(note, json.dumps(facts) + "\n", emptied=plan.removing)


def _is_our_program(plan: Plan, path: str) -> bool:
    """Whether a setup named it. With no note of that, it may have been installed anywhere."""
    if plan.workspace:
        return path == "compound"
    if plan.noted_program is None:
        return re.fullmatch(_ANY_INSTALLATION, path) is not None
    return path == plan.noted_program or (program.WINDOWS and path == "compound")


def _is_ours(plan: Plan, entry: str, path: Path, is_as_written: bool) -> bool:
    """An entry that was there before the first setup is the person's, however like ours it is."""
    label = f"{entry} in {path.name}"
    if not plan.was_set_up:
        plan.was_there.add(label)
    if not is_as_written:
        plan.keep_edited(f"the {entry} in {path}")
    elif plan.removing and label in plan.was_there:
        plan.warnings.append(f"Kept the {entry} in {path}: setup did not write it.")
    return is_as_written and label not in plan.was_there


def _claim(plan: Plan, entry: str, path: Path) -> None:
    plan.was_there.discard(f"{entry} in {path.name}")


def program_name(plan: Plan) -> str:
    """A project's files are committed, so only a user's own name the path."""
    path = None if plan.workspace else program.installed()
    return path.as_posix() if path else "compound"


def hook_command(plan: Plan, ending: str = "") -> str:
    if plan.workspace:
        return f"compound hook{ending}"
    path = program_name(plan)
    # On Windows the shell may be bash, cmd or PowerShell, and no quoting suits all three.
    if program.WINDOWS:
        return f"{path} hook" if re.fullmatch(r"[-+./:\w]+", path) else "compound hook"
    return f"{shlex.quote(path)} hook"


def plan_hooks(plan: Plan, path: Path, host: str, wanted: Table) -> None:
    with editing_json(plan, path) as document:
        set_hooks(plan, path, document, host, wanted)


def plan_flat_hooks(plan: Plan, path: Path, host: str, wanted: Table) -> None:
    """In Cursor's and Copilot's layout, the file has a version, and handlers are not in groups."""
    bare, label = {"version": 1}, f"version in {path.name}"
    with editing_json(plan, path) as document:
        if not plan.removing and document == bare:
            plan.was_there.add(label)
        if not plan.removing and "version" not in document:
            if document:
                plan.was_there.add(f"no {label}")
            document.update(bare)
        had_hooks = "hooks" in document
        set_hooks(plan, path, document, host, wanted, is_flat=True)
        if had_hooks and document == bare and label not in plan.was_there:
            document.clear()
        if plan.removing and f"no {label}" in plan.was_there:
            document.pop("version", None)


def set_hooks(
    plan: Plan, path: Path, document: Table, host: str, wanted: Table, is_flat: bool = False
) -> None:
    # Where the skills and their receipt are not committed, a hook's ending still shows a setup.
    if _ENDS_AS_OURS.search(json.dumps(document.get("hooks"))):
        plan.was_set_up = True
    match document:
        case {"disableAllHooks": True}:
            _warn_of_switch(plan, path, "disableAllHooks")
        case {"hooksConfig": {"enabled": False}}:
            _warn_of_switch(plan, path, "hooksConfig.enabled")
    with _member(plan, path, document, "hooks", {}) as hooks:
        for event, tools in HOSTS[host].events.items():
            matcher = {"matcher": "|".join(tools)} if tools else {}
            group = wanted | matcher if is_flat else matcher | {"hooks": [wanted]}
            former = "|".join(HOSTS[host].former_events.get(event, ()))
            with _member(plan, path, hooks, event, []) as groups:
                _set_group(plan, f"{event} hook", path, groups, group, former)


def _set_group(
    plan: Plan, entry: str, path: Path, groups: list[Any], ours: Table, former: str
) -> None:
    """A flat handler counts as a group of one. `former` is an earlier setup's matcher."""
    found = [(group, one) for group in groups for one in _handlers(group) if _runs_hook(one)]
    if found:
        plan.found = True
    elif not plan.removing:
        groups.append(ours)
        _claim(plan, entry, path)
    (wanted,) = _handlers(ours)
    for group, handler in found:
        is_in_place = group.get("matcher") == ours.get("matcher")
        is_known = is_in_place or (bool(former) and group.get("matcher") == former)
        if not _is_ours(plan, entry, path, is_known and _as_written(plan, handler, wanted)):
            continue
        if is_in_place and not plan.removing:
            handler.update(wanted)
            continue
        if len(_handlers(group)) > 1:
            group["hooks"].remove(handler)
        else:
            groups.remove(group)
        if not plan.removing:
            groups.append(ours)


def _handlers(group: object) -> list[Any]:
    match group:
        case {"hooks": list(handlers)}:
            return handlers
    return [group]


def _warn_of_switch(plan: Plan, path: Path, setting: str) -> None:
    if not plan.removing:
        plan.warnings.append(f"`{setting}` in {path} turns hooks off. Delete it to get cards.")


def _runs_hook(handler: object) -> bool:
    return isinstance(handler, dict) and bool(_RUNS_HOOK.search(str(handler.get("command"))))


def _as_written(plan: Plan, handler: Table, wanted: Table) -> bool:
    """Whether it differs from `wanted` only by the folder that compound is in, or by the ending."""
    command = str(handler["command"])
    for ending in (OPTIONAL_AND_QUIET, OPTIONAL_FOR_GEMINI, OPTIONAL):
        command = command.removesuffix(ending)
    with suppress(ValueError):
        match shlex.split(command):
            case [path, "hook"] if _is_our_program(plan, path):
                return handler | {"command": wanted["command"]} == wanted
    return False


def set_server(
    plan: Plan, path: Path, document: Table, key: str = "mcpServers", **passed: object
) -> None:
    """`passed` has a host hand over the variables that it would withhold."""
    wanted = {"command": program_name(plan), "args": ["mcp"], **passed}
    if passed and not plan.removing:
        _warn_of_key(plan, path)
    with _member(plan, path, document, key, {}) as servers:
        if "compound" not in servers:
            if not (plan.removing or program.mcp_lack()):
                servers["compound"] = wanted
                _claim(plan, _SERVER, path)
            return
        plan.found = plan.has_server = True
        match servers["compound"]:
            case {"command": str(command), "args": ["mcp"], **more}:
                is_as_written = more in ({}, passed) and _is_our_program(plan, command)
            case _:
                is_as_written = False
        if not _is_ours(plan, _SERVER, path, is_as_written):
            return
        if plan.removing:
            del servers["compound"]
        else:
            servers["compound"] = wanted


def _warn_of_key(plan: Plan, path: Path) -> None:
    with suppress(CompoundError):  # `doctor` names a fault in the settings.
        if (name := config.load_user()[0].semantic.api_key_env) not in ("", KEY_VARIABLE):
            plan.warnings.append(
                f"The MCP server in {path} may not be given {name}. "
                f"Keep the key in {KEY_VARIABLE}, and name that in `semantic.api_key_env`."
            )


@contextmanager
def _member(plan: Plan, path: Path, parent: Table, key: str, empty: Any) -> Iterator[Any]:
    """The table or list under `key`: added if the caller fills it, dropped if it empties it."""
    value = parent.get(key, empty)
    if type(value) is not type(empty):
        raise unreadable(path, f"`{key}` must be {'a list' if empty == [] else 'a table'}")
    label, was_filled = f"{key} in {path.name}", bool(value)
    if key in parent and not value and not plan.removing:
        plan.was_there.add(label)
    yield value
    if value:
        parent[key] = value
    elif was_filled and label not in plan.was_there:
        del parent[key]


@contextmanager
def editing_json(plan: Plan, path: Path, *, allows_comments: bool = False) -> Iterator[Table]:
    text = plan.read_text(path)
    text = text if text.strip() else "{}\n"
    bare = json_text.uncommented(text) if allows_comments else text
    try:
        document, before = json.loads(bare), json.loads(bare)
    except (ValueError, RecursionError) as error:
        raise unreadable(path, f"{error} (JSON has no comments or trailing commas)") from None
    if not isinstance(document, dict):
        raise unreadable(path, "it must hold one JSON object")
    yield document
    if document != before:
        edited = json_text.rewritten(text, document)
        if json_text.comments(edited) != json_text.comments(text):
            raise unreadable(path, "a comment stands where the edit would lose it")
        _write(plan, path, edited, not before, not document and bare == text)


def _write(plan: Plan, path: Path, text: str, was_empty: bool, is_empty: bool) -> None:
    if was_empty and path.exists():
        plan.was_there.add(path.name)
    plan.write_text(path, text, emptied=is_empty and path.name not in plan.was_there)


def plan_toml_server(plan: Plan, path: Path) -> None:
    text = plan.read_text(path)
    try:
        before = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise unreadable(path, error) from None
    match before:
        case {"features": {"hooks": False}}:
            _warn_of_switch(plan, path, "features.hooks")
    after = copy.deepcopy(before)
    set_server(plan, path, after, "mcp_servers", env_vars=_SERVERS_VARIABLES)
    if after == before:
        return None
    old, new = (document.get("mcp_servers", {}).get("compound") for document in (before, after))
    for edited in _toml_edits(text, old, new):
        with suppress(ValueError):
            # An emptied `[mcp_servers]` header may stay.
            if {"mcp_servers": {}} | tomllib.loads(edited) == {"mcp_servers": {}} | after:
                if edited.count("#") < text.count("#"):  # A comment would go with the table.
                    return plan.keep_edited(f"the {_SERVER} in {path}")
                return _write(plan, path, edited, not text.strip(), not edited.strip())
    raise unreadable(path, "`mcp_servers` is laid out in a way that cannot be edited")


def _toml_edits(text: str, old: Table | None, new: Table | None) -> Iterator[str]:
    """First as plain text, which a removal undoes to the byte; then for any other layout."""

    def table(server: Table | None) -> str:
        return "\n" + tomlkit.dumps({"mcp_servers": {"compound": server}}) if server else ""

    if old:
        yield f"\n{text}".replace(table(old), table(new), 1).removeprefix("\n")
    else:
        yield text + table(new) if text else table(new).lstrip()
    document: Any = tomlkit.parse(text)
    if new:
        document["mcp_servers"]["compound"] = new
    else:
        del document["mcp_servers"]["compound"]
    yield tomlkit.dumps(document)
