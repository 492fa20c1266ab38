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
    folders: tuple[str, ...]  # It is installed if one exists, or if its name is on the PATH.
    # Knows its payloads, if they do not name it. Hosts run one another's hooks files.
    sent: Callable[[Payload], bool] | None = None
    adapter: str = ""  # Its name in `hosts/adapters.py`, unless it speaks as Claude Code does.
    # The events that setup asks for in its hooks file, each with the tools that it is for.
    events: Mapping[str, tuple[str, ...]] = {}
    former_events: Mapping[str, tuple[str, ...]] = {}  # Where an earlier setup asked for fewer.
    serves_subfolders: bool = True  # Started in one, it still finds the project's setup.
    manner: Manner = Manner()


_AMPLE = 40_000  # So many bytes at the start came whole.
_COPILOT_RULES = (".github/copilot-instructions.md", "AGENTS.md", "CLAUDE.md")
_CLAUDE_SHELLS = ("Bash", "PowerShell")
_CLAUDE_FILES = ("Read", "Edit", "MultiEdit", "NotebookEdit", "Write")
_GEMINI_SHELLS, _GEMINI_FILES = ("run_shell_command",), ("read_file", "replace", "write_file")
_GEMINI_RESULTS = (*_GEMINI_SHELLS, *_GEMINI_FILES, "read_background_output")
_GEMINI_EVENTS = ("BeforeAgent", "BeforeTool", "AfterTool", "AfterAgent")
# A command that outlasts Copilot's wait ends in one of these.
_COPILOT_SHELLS = (*_CLAUDE_SHELLS, "read_bash", "read_powershell")
_TURNS = dict.fromkeys(("SessionStart", "SubagentStart", "UserPromptSubmit", "Stop"), ())

# Most hosts do not name themselves, so a tool is known by any host's name for it, in lower case.
# VS Code, whose names end each list, runs Copilot's hooks and Claude Code's for every tool.
SHELL_TOOLS = (
    *("bash", "powershell", "pwsh", "shell", "exec_command", "read_bash", "read_powershell"),
    *("run_shell_command", "read_background_output", "run_in_terminal", "runterminalcommand"),
)
FILE_TOOLS = (
    *("read", "edit", "multiedit", "notebookedit", "write", "read_file", "replace", "write_file"),
    *("create_file", "replace_string_in_file", "insert_edit_into_file", "editfiles"),
)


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
        folders=("~/.dsh", "$DSH_HOME"),
        manner=Manner(start_bytes=_AMPLE, loads=("AGENTS.md", "CLAUDE.md")),
    ),
    "claude": Host(
        "Claude Code",
        folders=("~/.claude", "$CLAUDE_CONFIG_DIR"),
        manner=Manner(
            loads=("CLAUDE.md", ".claude/rules"), imports_from=("CLAUDE.md", "AGENTS.md")
        ),
        events={
            **_TURNS,
            "PreToolUse": _CLAUDE_SHELLS,
            "PostToolUse": _CLAUDE_SHELLS + _CLAUDE_FILES,
            "PostToolUseFailure": _CLAUDE_SHELLS,
        },
    ),
    "codex": Host(
        "Codex",
        folders=("~/.codex", "$CODEX_HOME"),
        sent=lambda payload: "rollout-" in str(payload.get("transcript_path")),
        manner=Manner(loads=("AGENTS.md",)),
        events={
            **_TURNS,
            "PreToolUse": ("Bash",),
            "PostToolUse": ("Bash", "apply_patch"),
        },
    ),
    "gemini": Host(
        "Gemini CLI",
        folders=("~/.gemini", "$GEMINI_CLI_HOME/.gemini"),
        serves_subfolders=False,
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
            "AfterTool": (*_GEMINI_RESULTS, "invoke_agent"),
            "AfterAgent": (),
        },
        former_events={"BeforeTool": _GEMINI_SHELLS, "AfterTool": _GEMINI_SHELLS + _GEMINI_FILES},
    ),
    "opencode": Host(
        "OpenCode",
        folders=("~/.config/opencode", "$XDG_CONFIG_HOME/opencode"),
        manner=Manner(hears_before_command=False, start_bytes=_AMPLE, loads=("AGENTS.md",)),
    ),
    "copilot": Host(
        "Copilot CLI",
        folders=("~/.copilot", "$COPILOT_HOME"),
        manner=Manner(loads=(*_COPILOT_RULES, ".github/instructions"), imports_from=_COPILOT_RULES),
        sent=_is_copilot,
        adapter="copilot",
        events={
            **_TURNS,
            "PreToolUse": _CLAUDE_SHELLS,
            "PostToolUse": (*_COPILOT_SHELLS, "Read", "Edit", "Write", "apply_patch"),
            "PreCompact": (),
        },
    ),
    "cursor": Host(
        "Cursor",
        folders=("~/.cursor",),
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
