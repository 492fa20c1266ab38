"""Calls to an OpenAI-compatible endpoint that the user's own settings name."""

import http.client
import json
import os
import time
import urllib.error
import urllib.request
from contextlib import suppress
from email.utils import parsedate_to_datetime
from pathlib import Path
from typing import Any

from compound.base import disk, limits
from compound.base.errors import CompoundError
from compound.base.masking import mask
from compound.project import config
from compound.project.config import ChatSettings, SemanticSettings

_FAULTS = (OSError, ValueError, RecursionError, http.client.HTTPException)
_CAUSE_LENGTH = 160
_ADVICE = "Check the server and your settings"
# Cloudflare refuses urllib's own name.
_HEADERS = {"Content-Type": "application/json", "User-Agent": "compound"}
_RETRIES, _FIRST_WAIT = 4, 0.25


class _Refusal(CompoundError):
    """An HTTP error, with the server's own words, which name a missing model or a wrong field."""

    def __init__(self, url: str, error: urllib.error.HTTPError) -> None:
        self.status, self.said = error.code, ""
        self.retry_after = error.headers.get("Retry-After", "").strip()
        with suppress(*_FAULTS), error:
            self.said = " ".join(mask(error.read(4 * limits.KIB).decode(errors="replace")).split())
        cause = f"{error} {self.said[:_CAUSE_LENGTH]}".strip()
        advice = "It is limiting requests, so try again later" if self.status == 429 else _ADVICE
        super().__init__("ENDPOINT_ERROR", f"{url} gave no usable answer: {cause}. {advice}.")

    def wait(self, retries: int) -> float | None:
        """The seconds after which the same request may succeed, if it ever may."""
        if self.status not in (429, 503) or retries >= _RETRIES:
            return None
        if self.retry_after.replace(".", "", 1).isdecimal():
            return float(self.retry_after)
        with suppress(ValueError, OverflowError):
            return max(parsedate_to_datetime(self.retry_after).timestamp() - time.time(), 0)
        return _FIRST_WAIT * (1 << retries) if self.status == 429 else None


def call(
    settings: ChatSettings | SemanticSettings, route: str, body: object, timeout: float
) -> Any:
    """POST `body` to `route`, or GET when `body` is None, and return the JSON reply.

    A server that is busy is asked again when it says, if that is within `timeout`.
    """
    deadline, retries = time.monotonic() + timeout, 0
    while True:
        try:
            return _request(settings, route, body, max(deadline - time.monotonic(), 0.001))
        except _Refusal as refusal:
            wait = refusal.wait(retries)
            if wait is None or time.monotonic() + wait >= deadline:
                raise
        time.sleep(wait)
        retries += 1


def _request(
    settings: ChatSettings | SemanticSettings, route: str, body: object, timeout: float
) -> Any:
    url = f"{settings.url.rstrip('/')}/{route}"
    try:
        if not url.startswith(("http://", "https://")):
            raise ValueError("the url must start with http:// or https://")
        data = None if body is None else json.dumps(body).encode()
        request = urllib.request.Request(url, data, _HEADERS)
        if key := os.environ.get(settings.api_key_env, "").strip():
            request.add_unredirected_header("Authorization", f"Bearer {key}")
        with _opener(request.host).open(request, timeout=timeout) as response:
            return json.loads(disk.read_stream(response, limits.REPLY_BYTES, url))
    except urllib.error.HTTPError as error:
        raise _Refusal(url, error) from None
    except _FAULTS as error:
        message = f"{url} gave no usable answer: {error}. {_ADVICE}."
        raise CompoundError("ENDPOINT_ERROR", message) from None


def chat(settings: ChatSettings, system: str, user: str, max_tokens: int, timeout: float) -> str:
    """The model's answer, without its thinking, which `max_tokens` does not count."""
    deadline, dialect = time.monotonic() + timeout, Dialect(settings)
    messages = [{"role": "system", "content": system}, {"role": "user", "content": user}]
    while True:
        body = {"model": settings.model, "messages": messages} | dialect.options(max_tokens)
        try:
            reply = call(settings, "chat/completions", body, deadline - time.monotonic())
        except _Refusal as refusal:
            if refusal.status in (400, 422) and dialect.give_way(refusal.said):
                continue
            raise
        if (answer := _answer(settings, reply)) is not None:
            dialect.remember()
            return answer
        if not dialect.allow_thinking():
            message = f"{settings.model} was still thinking when its tokens ran out."
            raise CompoundError("ENDPOINT_ERROR", f"{message} Choose a model that thinks less.")
        dialect.remember()  # Even if the next answer comes too late.


def _answer(settings: ChatSettings, reply: Any) -> str | None:
    """None if the model only thought."""
    match reply:
        case {"choices": [{"message": dict(message)} as choice, *_]}:
            content = message.get("content")
            if isinstance(content, list):
                parts = (part.get("text") for part in content if isinstance(part, dict))
                content = "".join(part for part in parts if isinstance(part, str))
            answer = content.rpartition("</think>")[2].strip() if isinstance(content, str) else ""
            has_thought = message.get("reasoning") or message.get("reasoning_content")
            was_cut = choice.get("finish_reason") == "length"
            if (was_cut and answer.startswith("<think>")) or (
                not answer and (has_thought or was_cut)
            ):
                return None
            if isinstance(content, str):
                return answer
    raise CompoundError("ENDPOINT_ERROR", f"{settings.url} answered with no message.")


def _opener(host: str) -> urllib.request.OpenerDirector:
    # A system-wide proxy, common on Windows, cannot reach a model on this machine.
    local = host.startswith(("localhost", "127.", "[::1]"))
    return urllib.request.build_opener(urllib.request.ProxyHandler({} if local else None))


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
