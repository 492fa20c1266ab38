"""The optional fields of a chat request, fitted to what a server and its model accept."""

import json
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from compound.base import disk
from compound.base.errors import CompoundError
from compound.project import config

_THINKING_TOKENS = 4096
_KEPT_SECONDS = 24 * 3600  # Servers are upgraded, and a model's name comes to mean another.
# Ollama and OpenAI read the first, llama.cpp and vLLM the second, and DashScope the third.
_THINKING_OFF: dict[str, Any] = {
    "reasoning_effort": "none",
    "chat_template_kwargs": {"enable_thinking": False},
    "enable_thinking": False,
}
_THINKS, _NEEDS_EFFORT = "thinks", "needs effort"


class Dialect:
    """It asks for a short, repeatable answer with no thinking, and gives up what is refused.

    What it learns is kept, as the hook has no time to learn it again for every card.
    """

    def __init__(self, chat: config.ChatSettings) -> None:
        self._chat, self._file = chat, Path(config.user_folder(), "chat.json")
        self._saved = self._load()
        self._quirks = set(self._saved)  # The refused fields, and the two marks above.

    def options(self, answer_tokens: int) -> dict[str, Any]:
        room = answer_tokens + _THINKING_TOKENS
        wanted = {"temperature": 0, **_THINKING_OFF}
        if _NEEDS_EFFORT in self._quirks:
            wanted["reasoning_effort"] = "low"
        if "max_tokens" in self._quirks:
            wanted["max_completion_tokens"] = room  # The models that want this one all think.
        else:
            wanted["max_tokens"] = room if _THINKS in self._quirks else answer_tokens
        return {field: value for field, value in wanted.items() if field not in self._quirks}

    def give_way(self, complaint: str) -> bool:
        """Drops the fields that a refusal names. False if there is nothing left to try."""
        sent, complaint = self.options(0), complaint.lower()
        named = {field for field in sent if field in complaint}
        if "reasoning_effort" in sent and ("reasoning" in complaint or "effort" in complaint):
            named.add("reasoning_effort")
        if "reasoning_effort" in named and "low" in complaint and _NEEDS_EFFORT not in self._quirks:
            named = named - {"reasoning_effort"} | {_NEEDS_EFFORT}
        # A server that does not say which field it dislikes most likely means these.
        dropped = named or sent.keys() & _THINKING_OFF.keys()
        self._quirks |= dropped
        return bool(dropped)

    def allow_thinking(self) -> bool:
        """Makes room for a model whose thinking cannot be turned off. False if it had room."""
        had_room = _THINKS in self._quirks or "max_tokens" in self._quirks
        self._quirks.add(_THINKS)
        return not had_room

    def remember(self) -> None:
        if self._quirks != self._saved:
            self._saved = set(self._quirks)
            saved = [self._chat.url, self._chat.model, time.time(), sorted(self._quirks)]
            with suppress(OSError, CompoundError):
                disk.write_atomic(self._file, json.dumps(saved).encode())

    def _load(self) -> set[str]:
        with suppress(OSError, ValueError):
            match json.loads(self._file.read_bytes()):
                case [self._chat.url, self._chat.model, float(at), list(quirks)]:
                    if time.time() - at < _KEPT_SECONDS:
                        return set(map(str, quirks))
        return set()
