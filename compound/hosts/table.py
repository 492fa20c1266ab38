"""A row for each host. The hook, `setup` and `doctor` know a host only from here."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from compound.shell import exit_marks


class Host(NamedTuple):
    title: str
    planner: str  # The function in `hosts/setup/` that plans its setup.
    shell_tools: tuple[str, ...]
    file_tools: tuple[str, ...]
    exit_mark: Callable[[str], exit_marks.Mark | None]
    marks_every_failure: bool = False
    # The events that setup asks for in its hooks file, each with the tools that it is for.
    events: Mapping[str, tuple[str, ...]] = {}
    gets_mcp: bool = True
    has_profiles: bool = False
    # What it reads into each conversation by itself: these, and the files that these import with @.
    loads: tuple[str, ...] = ()
    imports_from: tuple[str, ...] = ()


_CLAUDE_SHELLS = ("Bash", "PowerShell")
_CLAUDE_FILES = ("Read", "Edit", "MultiEdit", "NotebookEdit", "Write")

HOSTS = {
    "dsh": Host(
        "DeepSeek Harness",
        "dsh.plan_dsh",
        shell_tools=("bash", "pwsh"),
        file_tools=("read", "edit", "write"),
        exit_mark=exit_marks.dsh,
        marks_every_failure=True,
        gets_mcp=False,
        has_profiles=True,
    ),
    "claude": Host(
        "Claude Code",
        "agents.plan_claude",
        imports_from=("CLAUDE.md", "AGENTS.md"),
        shell_tools=_CLAUDE_SHELLS,
        file_tools=_CLAUDE_FILES,
        exit_mark=exit_marks.opening,
        events={
            "SessionStart": (),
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
        shell_tools=("Bash", "shell", "exec_command"),
        file_tools=("apply_patch",),
        exit_mark=exit_marks.opening,
        events={
            "SessionStart": (),
            "UserPromptSubmit": (),
            "PreToolUse": ("Bash",),
            "PostToolUse": ("Bash", "apply_patch"),
        },
    ),
}
