"""Where each host but DSH keeps its skills, its hooks and its MCP servers."""

import json
import os
from pathlib import Path

from compound.hosts import program
from compound.hosts.setup import copies
from compound.hosts.setup import settings_files as files
from compound.hosts.setup.plan import Plan, Table

_TIMEOUT_SECONDS = 5
_IGNORING = "# Added by `compound setup claude`.\n/settings.local.json\n"
_OPENCODE_PLUGIN = copies.PACKAGE / "hosts" / "opencode_plugin.js"


def plan_claude(plan: Plan) -> None:
    folder = plan.host_folder("CLAUDE_CONFIG_DIR", ".claude")
    outer = folder if os.environ.get("CLAUDE_CONFIG_DIR") else Path.home()
    copies.plan_skills(plan, "claude", ".claude/skills", folder / "skills")
    settings = plan.place(".claude/settings.json", folder / "settings.json")
    with files.remembering(plan, ".claude", folder):
        for path in (settings, *_for_subfolders(plan)):
            files.plan_hooks(plan, path, "claude", _handler(plan, files.OPTIONAL_AND_QUIET))
        _plan_server(plan, plan.place(".mcp.json", outer / ".claude.json"))
    approve = ", and approve the `compound` MCP server when it asks" if plan.workspace else ""
    plan.next_steps.append(f"Restart Claude Code{approve}.")


def _for_subfolders(plan: Plan) -> list[Path]:
    """Started in a subfolder, Claude Code reads only this one of the repository's settings."""
    if not (plan.workspace and (plan.workspace.root / ".git").exists()):
        return []
    local, ignoring = map(
        plan.workspace.path, (".claude/settings.local.json", ".claude/.gitignore")
    )
    plan.personal |= {local}
    text = plan.read_text(ignoring)
    if plan.removing and _IGNORING in text:
        rest = text.replace(_IGNORING, "")
        plan.write_text(ignoring, rest, emptied=not rest)
    elif not plan.removing and "settings.local.json" not in text:
        plan.write_text(ignoring, _IGNORING + text)
    return [local]


def plan_codex(plan: Plan) -> None:
    folder = plan.host_folder("CODEX_HOME", ".codex")
    _plan_shared_skills(plan, "codex", Path.home())
    hooks = plan.place(".codex/hooks.json", folder / "hooks.json")
    with files.remembering(plan, ".codex", folder):
        files.plan_hooks(plan, hooks, "codex", _handler(plan, files.OPTIONAL))
        files.plan_toml_server(plan, plan.place(".codex/config.toml", folder / "config.toml"))
    trust = ", trust this project," if plan.workspace else ""
    plan.next_steps.append(f"Restart Codex{trust} and approve the hooks in /hooks.")


def plan_gemini(plan: Plan) -> None:
    home = plan.host_folder("GEMINI_CLI_HOME", "")
    _plan_shared_skills(plan, "gemini", home)
    settings = plan.place(".gemini/settings.json", home / ".gemini" / "settings.json")
    handler = _handler(plan, files.OPTIONAL_FOR_GEMINI) | {"timeout": _TIMEOUT_SECONDS * 1000}
    with (
        files.remembering(plan, ".gemini", home / ".gemini"),
        files.editing_json(plan, settings, allows_comments=True) as document,
    ):
        files.set_hooks(plan, settings, document, "gemini", {"name": "compound"} | handler)
        files.set_server(
            plan, settings, document, env={files.KEY_VARIABLE: f"${files.KEY_VARIABLE}"}
        )
    plan.next_steps.append(_restart(plan, "Gemini CLI"))
    if plan.workspace:
        plan.next_steps.append(
            "To start it in a subfolder, run `compound setup gemini --user` too."
        )


def plan_opencode(plan: Plan) -> None:
    """Its plugin is the hooks, and names the MCP server."""
    folder = plan.host_folder("XDG_CONFIG_HOME", ".config") / "opencode" / "plugins"
    _plan_shared_skills(plan, "opencode", Path.home())
    for name in ("compound.js", copies.RECEIPT):  # Refused if a link leads out of the project.
        plan.place(f".opencode/plugins/{name}", folder)
    folder = plan.place(".opencode/plugins", folder)
    quoted = json.dumps(files.program_name(plan)).encode()
    plugin = _OPENCODE_PLUGIN.read_bytes().replace(b'"compound"', quoted, 1)
    present = plan.read(folder / "compound.js")
    plan.has_server = present is not None and b"SERVES_MCP = false" not in present
    if program.mcp_lack() and not plan.has_server:
        plugin = plugin.replace(b"SERVES_MCP = true", b"SERVES_MCP = false")
    if copies.users(plan, folder):
        plan.found = True
    copies.plan_copy(plan, folder, {"compound.js": plugin}, [] if plan.removing else ["opencode"])
    plan.next_steps.append("Restart OpenCode.")


def plan_copilot(plan: Plan) -> None:
    folder = plan.host_folder("COPILOT_HOME", ".copilot")
    _plan_shared_skills(plan, "copilot", Path.home())
    hooks = plan.place(".github/hooks/compound.json", folder / "hooks" / "compound.json")
    # A user's own hook has the ending too, or uninstalling compound would deny every command.
    command = files.hook_command(plan) + files.OPTIONAL_AND_QUIET
    handler = {"type": "command", "command": command, "timeoutSec": _TIMEOUT_SECONDS}
    with files.remembering(plan, ".github", folder):
        files.plan_flat_hooks(plan, hooks, "copilot", handler)
        # Not .mcp.json, which `setup claude --remove` would take from it.
        _plan_server(plan, plan.place(".github/mcp.json", folder / "mcp-config.json"))
    plan.next_steps.append(_restart(plan, "Copilot CLI"))


def plan_cursor(plan: Plan) -> None:
    folder = Path.home() / ".cursor"
    _plan_shared_skills(plan, "cursor", Path.home())
    hooks = plan.place(".cursor/hooks.json", folder / "hooks.json")
    # No ending is needed: Cursor goes on when a hook cannot run.
    handler = {"command": files.hook_command(plan), "timeout": _TIMEOUT_SECONDS}
    with files.remembering(plan, ".cursor", folder):
        files.plan_flat_hooks(plan, hooks, "cursor", handler)
        _plan_server(plan, plan.place(".cursor/mcp.json", folder / "mcp.json"))
    plan.next_steps.append(_restart(plan, "Cursor"))
    plan.next_steps.append(f"If Cursor then blocks commands, delete `preToolUse` in {hooks}.")


def _plan_shared_skills(plan: Plan, host: str, home: Path) -> None:
    copies.plan_skills(plan, host, ".agents/skills", home / ".agents" / "skills")


def _handler(plan: Plan, ending: str) -> Table:
    command = files.hook_command(plan, ending)
    return {"type": "command", "command": command, "timeout": _TIMEOUT_SECONDS}


def _plan_server(plan: Plan, path: Path) -> None:
    with files.editing_json(plan, path) as document:
        files.set_server(plan, path, document)


def _restart(plan: Plan, title: str) -> str:
    return f"Restart {title}{', and trust this folder when it asks' if plan.workspace else ''}."
