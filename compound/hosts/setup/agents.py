"""Claude Code and Codex: the skills, the hooks and the MCP entry."""

import copy
import json
import os
import re
import shlex
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import tomlkit

from compound.hosts import program
from compound.hosts.setup import copies, json_text
from compound.hosts.setup.plan import Plan, unreadable
from compound.view import Json

_TIMEOUT_SECONDS = 5
# Each event, and the tools that it is for.
_EVERYWHERE = {"SessionStart": None, "UserPromptSubmit": None, "Stop": None}
_CLAUDE_EVENTS = _EVERYWHERE | {
    "PostToolUse": "Bash|PowerShell|Read|Edit|MultiEdit|Write",
    "PostToolUseFailure": "Bash|PowerShell",
}
_CODEX_EVENTS = _EVERYWHERE | {"PostToolUse": "Bash|apply_patch"}
# Wherever compound was installed at the time.
_PROGRAM = r"(?:.*[/\\])?compound(?:\.exe)?"
_RUNS_HOOK = re.compile(r"""(?:^|[\s/\\'"])compound(?:\.exe)?['"]? hook\b""")


def plan_claude(plan: Plan) -> None:
    moved = os.environ.get("CLAUDE_CONFIG_DIR")
    folder = Path(moved).absolute() if moved else Path.home() / ".claude"
    copies.plan_skills(plan, "claude", ".claude/skills", folder / "skills")
    _plan_hooks(plan, plan.place(".claude/settings.json", folder / "settings.json"), _CLAUDE_EVENTS)
    path = plan.place(".mcp.json", (folder if moved else Path.home()) / ".claude.json")
    with _editing_json(plan, path) as document:
        _set_server(plan, path, document, "mcpServers")
    approve = ", and approve the `compound` MCP server when it asks" if plan.workspace else ""
    plan.next_steps.append(f"Restart Claude Code{approve}.")


def plan_codex(plan: Plan) -> None:
    folder = Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex").absolute()
    copies.plan_skills(plan, "codex", ".agents/skills", Path.home() / ".agents" / "skills")
    _plan_hooks(plan, plan.place(".codex/hooks.json", folder / "hooks.json"), _CODEX_EVENTS)
    _plan_toml_server(plan, plan.place(".codex/config.toml", folder / "config.toml"))
    trust = ", trust this project," if plan.workspace else ""
    plan.next_steps.append(f"Restart Codex{trust} and approve the hooks in /hooks.")


def _program(plan: Plan) -> str:
    """A project's files are committed, so only a user's own name the path."""
    path = None if plan.workspace else program.installed()
    return path.as_posix() if path else "compound"


def _hook_command(plan: Plan) -> str:
    path = _program(plan)
    # On Windows the shell may be bash, cmd or PowerShell, and no quoting suits all three.
    if os.name == "nt":
        return f"{path} hook" if re.fullmatch(r"[-+./:\w]+", path) else "compound hook"
    return f"{shlex.quote(path)} hook"


def _plan_hooks(plan: Plan, path: Path, events: Mapping[str, str | None]) -> None:
    wanted = {"type": "command", "command": _hook_command(plan), "timeout": _TIMEOUT_SECONDS}
    with _editing_json(plan, path) as document, _member(path, document, "hooks", {}) as hooks:
        for event, matcher in events.items():
            with _member(path, hooks, event, []) as groups:
                ours = list(_our_handlers(groups))
                plan.found |= bool(ours)
                if not ours and not plan.removing:
                    groups.append(({"matcher": matcher} if matcher else {}) | {"hooks": [wanted]})
                for group, handler in ours:
                    if group.get("matcher") != matcher or not _as_written(handler, wanted):
                        plan.keep_edited(f"the {event} hook in {path}")
                    elif not plan.removing:
                        handler.update(wanted)
                    elif len(group["hooks"]) > 1:
                        group["hooks"].remove(handler)
                    else:
                        groups.remove(group)


def _our_handlers(groups: list[Any]) -> Iterator[tuple[Json, Json]]:
    for group in groups:
        handlers = group.get("hooks") if isinstance(group, dict) else None
        for handler in handlers if isinstance(handlers, list) else ():
            if isinstance(handler, dict) and _RUNS_HOOK.search(str(handler.get("command"))):
                yield group, handler


def _as_written(handler: Json, wanted: Json) -> bool:
    """Whether it differs from `wanted` only by the folder that compound is in."""
    with suppress(ValueError):
        match shlex.split(str(handler["command"])):
            case [path, "hook"] if re.fullmatch(_PROGRAM, path) and "$" not in path:
                return handler | {"command": wanted["command"]} == wanted
    return False


def _set_server(plan: Plan, path: Path, document: Json, key: str) -> None:
    wanted = {"command": _program(plan), "args": ["mcp"]}
    with _member(path, document, key, {}) as servers:
        plan.found |= "compound" in servers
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
def _member(path: Path, parent: Json, key: str, empty: Any) -> Iterator[Any]:
    """The table or list under `key`: added if the caller fills it, dropped if it empties it."""
    value = parent.get(key, empty)
    if type(value) is not type(empty):
        raise unreadable(path, f"`{key}` must be {'a list' if empty == [] else 'a table'}")
    was_filled = bool(value)
    yield value
    if value:
        parent[key] = value
    elif was_filled:
        del parent[key]


@contextmanager
def _editing_json(plan: Plan, path: Path) -> Iterator[Json]:
    text = plan.read_text(path)
    text = text if text.strip() else "{}\n"
    try:
        document, before = json.loads(text), json.loads(text)
    except (ValueError, RecursionError) as error:
        raise unreadable(path, f"{error} (JSON has no comments or trailing commas)") from None
    if not isinstance(document, dict):
        raise unreadable(path, "it must hold one JSON object")
    yield document
    if document != before:
        plan.write_text(path, json_text.rewritten(text, document), emptied=not document)


def _plan_toml_server(plan: Plan, path: Path) -> None:
    text = plan.read_text(path)
    try:
        before = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise unreadable(path, error) from None
    after = copy.deepcopy(before)
    _set_server(plan, path, after, "mcp_servers")
    if after == before:
        return None
    old, new = (document.get("mcp_servers", {}).get("compound") for document in (before, after))
    for edited in _toml_edits(text, old, new):
        with suppress(ValueError):
            # An emptied `[mcp_servers]` header may stay.
            if {"mcp_servers": {}} | tomllib.loads(edited) == {"mcp_servers": {}} | after:
                return plan.write_text(path, edited, emptied=not edited.strip())
    raise unreadable(path, "`mcp_servers` is laid out in a way that cannot be edited")


def _toml_edits(text: str, old: Json | None, new: Json | None) -> Iterator[str]:
    """First as plain text, which a removal undoes to the byte; then for any other layout."""

    def table(server: Json | None) -> str:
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
