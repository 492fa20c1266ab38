"""Telling a host's words from a person's: in a prompt, and in what is shown to an agent."""

import re

from compound.base.masking import mask
from compound.base.text import without_cards

_TAGS = (
    r"system[-_]reminder|ide_\w+|teammate-message|task-notification|agent-message"
    r"|cross-session-message"
    r"|local-command-\w+|command-(?:name|message)|bash-(?:input|stdout|stderr)"
    r"|user-prompt-submit-hook|environment_context|user_instructions|INSTRUCTIONS|skill"
    r"|subagent_notification|turn_aborted|user_shell_command|hook_prompt|system_instruction"
    r"|hook_context|session_context|system_notification"
)
_BLOCK = rf"(?s)<({_TAGS})(?: [^<>]{{0,500}})?>.*?(?:</\1>|\Z)|</?command-args>"
# Our own tag, those of the hosts, and those that mark a model's turns and calls. `List<Skill>` is
# a type.
_TAG = (
    r"(?i)(?!(?<=\w)<(?-i:[A-Z][a-z]+)>)"
    rf"<(?=\s*/?\s*(?:compound-lessons|antml:|(?:{_TAGS}|system|developer|human"
    r"|assistant|think(?:ing)?|invoke|(?:function|tool)[-_]\w+|(?:start|end)_of_turn)"
    r"(?:\s*>|\s+\w+=))|/?[|｜][\w｜])"
)
_LINE_LENGTH = 2000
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
    if text.lstrip().startswith("<task-notification>"):
        return ""  # The host says more after the tag.
    if "<" in text:
        text = re.sub(_BLOCK, "", text)
    text = text.strip()
    if text.startswith(_EDITOR_OPENINGS):
        return text.partition(_EDITOR_CLOSING)[2].strip()
    return "" if text.startswith(_NOTICES) else text


def safe(text: str) -> str:
    """Without unseen characters, and with `&lt;` opening any tag of ours or of a host's."""
    if not text.replace("\n", "").isprintable():
        text = mask("".join(map(_visible, text)))  # What was taken out may have split a secret.
    return re.sub(_TAG, "&lt;", text) if "<" in text else text


def _visible(character: str) -> str:
    if character.isprintable() or character in "\n\t":
        return character
    return " " if character.isspace() else ""


def safe_line(text: str) -> str:
    return safe(" ".join(mask(text)[:_LINE_LENGTH].split()))
