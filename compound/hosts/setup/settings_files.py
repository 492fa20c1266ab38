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

from compound.hosts import program
from compound.hosts.setup import copies, json_text
from compound.hosts.setup.plan import Plan, Table, unreadable
from compound.hosts.table import HOSTS

# Wherever compound was installed at the time.
_PROGRAM = r"(?:.*[/\\])?compound(?:\.exe)?"
# For a teammate without compound, a committed hook must do nothing and exit 0: Copilot, which runs
# Claude Code's hooks too, denies the command otherwise. Both endings hold in sh and PowerShell, and
# the first in fish and cmd, which Codex may use. PowerShell reads the `${…}` as `$null`.
OPTIONAL = " ; exit 0"
OPTIONAL_AND_QUIET = " 2>${null:-/dev/null}" + OPTIONAL
# Gemini CLI would fill in a `:-` default itself, on Windows too.
OPTIONAL_FOR_GEMINI = " 2>${null-/dev/null}" + OPTIONAL
_RUNS_HOOK = re.compile(r"""(?:^|[\s/\\'"])compound(?:\.exe)?['"]? hook\b""")


@contextmanager
def remembering_empty_tables(plan: Plan, in_project: str, for_user: Path) -> Iterator[None]:
    """A removal drops what it leaves empty, unless a note there says that the person had it so."""
    note = plan.place(f"{in_project}/{copies.RECEIPT}", for_user / copies.RECEIPT)
    try:
        plan.was_empty = set(json.loads(plan.read_text(note) or '{"wasEmpty": []}')["wasEmpty"])
    except (ValueError, TypeError, KeyError, RecursionError):
        raise unreadable(note, "it is damaged, and can be deleted") from None
    yield
    text = json.dumps({"wasEmpty": sorted(plan.was_empty)}) + "\n"
    if note.exists() or plan.was_empty:
        plan.write_text(note, text, emptied=plan.removing)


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


def set_hooks(plan: Plan, path: Path, document: Table, host: str, wanted: Table) -> None:
    """In Claude Code's layout, where each event has groups of handlers."""
    with _member(plan, path, document, "hooks", {}) as hooks:
        for event, matcher in _matchers(plan, path, document, host):
            with _member(plan, path, hooks, event, []) as groups:
                ours = list(_our_handlers(groups))
                if ours:
                    plan.found = True
                elif not plan.removing:
                    groups.append(matcher | {"hooks": [wanted]})
                for group, handler in ours:
                    is_moved = group.get("matcher") != matcher.get("matcher")
                    if is_moved or not _as_written(handler, wanted):
                        plan.keep_edited(f"the {event} hook in {path}")
                    elif not plan.removing:
                        handler.update(wanted)
                    elif len(group["hooks"]) > 1:
                        group["hooks"].remove(handler)
                    else:
                        groups.remove(group)


def plan_flat_hooks(plan: Plan, path: Path, host: str, wanted: Table) -> None:
    """In Cursor's and Copilot's layout, where the file has a version and no groups."""
    bare, label = {"version": 1}, f"version in {path.name}"
    with editing_json(plan, path) as document:
        if not plan.removing and document == bare:
            plan.was_empty.add(label)
        if not plan.removing and "version" not in document:
            if document:
                plan.was_empty.add(f"no {label}")
            document.update(bare)
        had_hooks = "hooks" in document
        with _member(plan, path, document, "hooks", {}) as hooks:
            for event, matcher in _matchers(plan, path, document, host):
                with _member(plan, path, hooks, event, []) as handlers:
                    _set_handler(plan, f"the {event} hook in {path}", handlers, wanted | matcher)
        if had_hooks and document == bare and label not in plan.was_empty:
            document.clear()
        if plan.removing and f"no {label}" in plan.was_empty:
            document.pop("version", None)


def _set_handler(plan: Plan, label: str, handlers: list[Any], wanted: Table) -> None:
    ours = list(filter(_runs_hook, handlers))
    if ours:
        plan.found = True
    elif not plan.removing:
        handlers.append(wanted)
    for handler in ours:
        if not _as_written(handler, wanted):
            plan.keep_edited(label)
        elif plan.removing:
            handlers.remove(handler)
        else:
            handler.update(wanted)


def _matchers(plan: Plan, path: Path, document: Table, host: str) -> Iterator[tuple[str, Table]]:
    match document:
        case {"disableAllHooks": True}:
            _warn_of_switch(plan, path, "disableAllHooks")
        case {"hooksConfig": {"enabled": False}}:
            _warn_of_switch(plan, path, "hooksConfig.enabled")
    for event, tools in HOSTS[host].events.items():
        yield event, {"matcher": "|".join(tools)} if tools else {}


def _warn_of_switch(plan: Plan, path: Path, setting: str) -> None:
    if not plan.removing:
        plan.warnings.append(f"`{setting}` in {path} turns hooks off. Delete it to get cards.")


def _our_handlers(groups: list[Any]) -> Iterator[tuple[Table, Table]]:
    for group in groups:
        handlers = group.get("hooks") if isinstance(group, dict) else None
        if isinstance(handlers, list):
            for handler in filter(_runs_hook, handlers):
                yield group, handler


def _runs_hook(handler: object) -> bool:
    return isinstance(handler, dict) and bool(_RUNS_HOOK.search(str(handler.get("command"))))


def _as_written(handler: Table, wanted: Table) -> bool:
    """Whether it differs from `wanted` only by the folder that compound is in, or by the ending."""
    command = str(handler["command"])
    for ending in (OPTIONAL_AND_QUIET, OPTIONAL_FOR_GEMINI, OPTIONAL):
        command = command.removesuffix(ending)
    with suppress(ValueError):
        match shlex.split(command):
            case [path, "hook"] if re.fullmatch(_PROGRAM, path) and "$" not in path:
                return handler | {"command": wanted["command"]} == wanted
    return False


def set_server(plan: Plan, path: Path, document: Table, key: str = "mcpServers") -> None:
    wanted = {"command": program_name(plan), "args": ["mcp"]}
    with _member(plan, path, document, key, {}) as servers:
        if "compound" in servers:
            plan.found = True
        match servers.get("compound", wanted):
            case {"command": str(command), "args": ["mcp"], **more} if not more and re.fullmatch(
                _PROGRAM, command
            ):
                if plan.removing:
                    servers.pop("compound", None)
                else:
                    servers["compound"] = wanted
            case _:
                plan.keep_edited(f"the compound MCP server in {path}")


@contextmanager
def _member(plan: Plan, path: Path, parent: Table, key: str, empty: Any) -> Iterator[Any]:
    """The table or list under `key`: added if the caller fills it, dropped if it empties it."""
    value = parent.get(key, empty)
    if type(value) is not type(empty):
        raise unreadable(path, f"`{key}` must be {'a list' if empty == [] else 'a table'}")
    label, was_filled = f"{key} in {path.name}", bool(value)
    if key in parent and not value and not plan.removing:
        plan.was_empty.add(label)
    yield value
    if value:
        parent[key] = value
    elif was_filled and label not in plan.was_empty:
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
        plan.was_empty.add(path.name)
    plan.write_text(path, text, emptied=is_empty and path.name not in plan.was_empty)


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
    set_server(plan, path, after, "mcp_servers")
    if after == before:
        return None
    old, new = (document.get("mcp_servers", {}).get("compound") for document in (before, after))
    for edited in _toml_edits(text, old, new):
        with suppress(ValueError):
            # An emptied `[mcp_servers]` header may stay.
            if {"mcp_servers": {}} | tomllib.loads(edited) == {"mcp_servers": {}} | after:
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
