"""What the user typed, apart from what a host or another agent put into the prompt."""

import re

from compound.base.text import without_cards

HOST_TAGS = (
    r"system[-_]reminder|ide_\w+|teammate-message|task-notification|agent-message"
    r"|cross-session-message"
    r"|local-command-\w+|command-(?:name|message)|bash-(?:input|stdout|stderr)"
    r"|user-prompt-submit-hook|environment_context|user_instructions|INSTRUCTIONS|skill"
    r"|subagent_notification|turn_aborted|user_shell_command|hook_prompt|system_instruction"
    r"|hook_context|session_context|system_notification"
)
_BLOCK = rf"(?s)<({HOST_TAGS})(?: [^<>]{{0,500}})?>.*?(?:</\1>|\Z)|</?command-args>"
# Nothing in a prompt that opens so was typed.
_NOTICES = (
    "[SYSTEM NOTIFICATION",
    "[Request interrupted",
    "This session is being continued from",
    "Caveat: The messages below",
    "Base directory for this skill:",
    "Stop hook feedback:",
    "Operation stopped by hook:",
    "# AGENTS.md instructions for",
)
_EDITOR_OPENINGS = ("# Context from my IDE setup:", "# Files mentioned by the user:")
_EDITOR_CLOSING = "## My request for Codex:"


def typed(prompt: str) -> str:
    """The user's own words, which may be none. Cards are taken out too."""
    text = without_cards(prompt)
    if "<" in text:
        text = re.sub(_BLOCK, "", text)
    text = text.strip()
    if text.startswith(_EDITOR_OPENINGS):
        return text.partition(_EDITOR_CLOSING)[2].strip()
    return "" if text.startswith(_NOTICES) else text
