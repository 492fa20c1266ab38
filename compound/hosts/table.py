"""A row for each host. The hook, `setup` and `doctor` know a host only from here."""

from __future__ import annotations

from compound.base.light import TYPE_CHECKING, NamedTuple
from compound.hook.triggers import Manner

if TYPE_CHECKING:
    from collections.abc import Callable, Mapping
    from typing import Any

    Payload = dict[str, Any]  # A host's JSON, in which any value may be of any type.


class Host(NamedTuple):
    title: str
    planner: str  # The function in `hosts/setup/` that plans its setup.
    programs: tuple[str, ...]  # It is installed if one of these is on the PATH,
    folders: tuple[str, ...]  # or if one of these exists.
    shell_tools: tuple[str, ...]
    file_tools: tuple[str, ...]
    # Knows its payloads, if they do not name it. Hosts run one another's hooks files.
    sent: Callable[[Payload], bool] | None = None
    adapter: str = ""  # Its name in `hosts/adapters.py`, unless it speaks as Claude Code does.
    # The events that setup asks for in its hooks file, each with the tools that it is for.
    events: Mapping[str, tuple[str, ...]] = {}
    former_events: Mapping[str, tuple[str, ...]] = {}  # Where an earlier setup asked for fewer.
    gets_mcp: bool = True
    has_profiles: bool = False
    serves_subfolders: bool = True  # Started in one, it still finds the project's setup.
    manner: Manner = Manner()


_AMPLE = 40_000  # So many bytes at the start came whole.
_COPILOT_RULES = (".github/copilot-instructions.md", "AGENTS.md", "CLAUDE.md")
_CLAUDE_SHELLS = ("Bash", "PowerShell")
_CLAUDE_FILES = ("Read", "Edit", "MultiEdit", "NotebookEdit", "Write")
_GEMINI_SHELLS, _GEMINI_FILES = ("run_shell_command",), ("read_file", "replace", "write_file")
_GEMINI_EVENTS = ("BeforeAgent", "BeforeTool", "AfterTool", "AfterAgent")
# A command that outlasts Copilot's wait ends in one of these.
_COPILOT_SHELLS = (*_CLAUDE_SHELLS, "read_bash", "read_powershell")
_COPILOT_FILES = ("Read", "Edit", "Write", "apply_patch")
# VS Code runs Copilot's hooks files and Claude Code's, for every tool.
_VS_CODE_SHELLS = ("run_in_terminal", "runTerminalCommand")
_VS_CODE_FILES = ("create_file", "replace_string_in_file", "insert_edit_into_file", "editFiles")


def _is_gemini(payload: Payload) -> bool:
    """Its start has the same name as Claude Code's."""
    log = str(payload.get("transcript_path")).replace("\\", "/")
    return payload.get("hook_event_name") in _GEMINI_EVENTS or "/chats/session-" in log


def _is_copilot(payload: Payload) -> bool:
    """Gemini CLI and VS Code give the time too, but also their log."""
    is_vs_code = "hookEventName" in payload or "tool_response" in payload
    return "timestamp" in payload and "transcript_path" not in payload and not is_vs_code


HOSTS = {
    "dsh": Host(
        "DeepSeek Harness",
        "dsh.plan_dsh",
        programs=("dsh",),
        folders=("~/.dsh", "$DSH_HOME"),
        shell_tools=("bash", "pwsh"),
        file_tools=("read", "edit", "write"),
        gets_mcp=False,
        has_profiles=True,
        manner=Manner(start_bytes=_AMPLE, loads=("AGENTS.md", "CLAUDE.md")),
    ),
    "claude": Host(
        "Claude Code",
        "agents.plan_claude",
        programs=("claude",),
        folders=("~/.claude", "$CLAUDE_CONFIG_DIR"),
        manner=Manner(
            loads=("CLAUDE.md", ".claude/rules"), imports_from=("CLAUDE.md", "AGENTS.md")
        ),
        shell_tools=_CLAUDE_SHELLS,
        file_tools=_CLAUDE_FILES,
        events={
            "SessionStart": (),
            "SubagentStart": (),
            "UserPromptSubmit": (),
            "PreToolUse": _CLAUDE_SHELLS,
            "PostToolUse": _CLAUDE_SHELLS + _CLAUDE_FILES,
            "PostToolUseFailure": _CLAUDE_SHELLS,
            "Stop": (),
        },
    ),
    "codex": Host(
        "Codex",
        "agents.plan_codex",
        programs=("codex",),
        folders=("~/.codex", "$CODEX_HOME"),
        shell_tools=("Bash", "shell", "exec_command"),
        file_tools=("apply_patch",),
        sent=lambda payload: "rollout-" in str(payload.get("transcript_path")),
        manner=Manner(loads=("AGENTS.md",)),
        events={
            "SessionStart": (),
            "SubagentStart": (),
            "UserPromptSubmit": (),
            "PreToolUse": ("Bash",),
            "PostToolUse": ("Bash", "apply_patch"),
            "Stop": (),
        },
    ),
    "gemini": Host(
        "Gemini CLI",
        "agents.plan_gemini",
        programs=("gemini",),
        folders=("~/.gemini", "$GEMINI_CLI_HOME/.gemini"),
        serves_subfolders=False,
        shell_tools=(*_GEMINI_SHELLS, "read_background_output"),
        file_tools=_GEMINI_FILES,
        sent=_is_gemini,
        adapter="gemini",
        # Text at the start would make `--resume` lose the user's first prompt.
        manner=Manner(
            hears_before_command=False,
            hears_start=False,
            names_subagents=False,
            start_bytes=_AMPLE,
            loads=("GEMINI.md",),
            imports_from=("GEMINI.md",),
        ),
        # Not PreCompress, which comes before every request.
        events={
            "SessionStart": (),
            "BeforeAgent": (),
            "BeforeTool": (*_GEMINI_SHELLS, "invoke_agent"),
            "AfterTool": (
                *_GEMINI_SHELLS,
                *_GEMINI_FILES,
                "read_background_output",
                "invoke_agent",
            ),
            "AfterAgent": (),
        },
        former_events={"BeforeTool": _GEMINI_SHELLS, "AfterTool": _GEMINI_SHELLS + _GEMINI_FILES},
    ),
    "opencode": Host(
        "OpenCode",
        "agents.plan_opencode",
        programs=("opencode",),
        folders=("~/.config/opencode", "$XDG_CONFIG_HOME/opencode"),
        shell_tools=("bash", "shell"),
        file_tools=("read", "edit", "write", "apply_patch", "patch"),
        manner=Manner(hears_before_command=False, start_bytes=_AMPLE, loads=("AGENTS.md",)),
    ),
    "copilot": Host(
        "Copilot CLI",
        "agents.plan_copilot",
        programs=("copilot",),
        folders=("~/.copilot", "$COPILOT_HOME"),
        manner=Manner(loads=(*_COPILOT_RULES, ".github/instructions"), imports_from=_COPILOT_RULES),
        shell_tools=_COPILOT_SHELLS + _VS_CODE_SHELLS,
        file_tools=_COPILOT_FILES + _VS_CODE_FILES,
        sent=_is_copilot,
        adapter="copilot",
        events={
            "SessionStart": (),
            "SubagentStart": (),
            "UserPromptSubmit": (),
            "PreToolUse": _CLAUDE_SHELLS,
            "PostToolUse": _COPILOT_SHELLS + _COPILOT_FILES,
            "PreCompact": (),
            "Stop": (),
        },
    ),
    "cursor": Host(
        "Cursor",
        "agents.plan_cursor",
        programs=("cursor", "cursor-agent"),
        folders=("~/.cursor",),
        shell_tools=("Shell",),
        file_tools=("Read", "Write"),
        sent=lambda payload: "cursor_version" in payload or "workspace_roots" in payload,
        adapter="cursor",
        manner=Manner(hears_before_command=False, loads=(".cursor/rules", "AGENTS.md")),
        # Not `stop`: `extract` does not read its logs.
        events={
            "sessionStart": (),
            "beforeSubmitPrompt": (),
            "preToolUse": ("Shell",),
            "postToolUse": ("Shell", "Read", "Write"),
            "postToolUseFailure": ("Shell",),
            "preCompact": (),
        },
    ),
}
