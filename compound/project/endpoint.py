"""Calls to an OpenAI-compatible endpoint that the user's own settings name."""

import http.client
import json
import os
import time
import urllib.error
import urllib.request
from contextlib import suppress
from email.utils import parsedate_to_datetime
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
_THINKING_TOKENS = 4096
_KEPT_SECONDS = 24 * 3600  # Servers are upgraded, and a model's name comes to mean another.
# Ollama and OpenAI read the first, llama.cpp and vLLM the second, and DashScope the third.
_THINKING_OFF: dict[str, Any] = {
    "reasoning_effort": "none",
    "chat_template_kwargs": {"enable_thinking": False},
    "enable_thinking": False,
}
_THINKS, _NEEDS_EFFORT = "thinks", "needs effort"


class _Refusal(CompoundError):
    """An HTTP error, with the server's own words, which name a missing model or a wrong field."""

    def __init__(self, url: str, error: urllib.error.HTTPError) -> None:
        self.status, self.said = error.code, ""
        with suppress(*_FAULTS), error:
            self.said = " ".join(mask(error.read(4 * limits.KIB).decode(errors="replace")).split())
        cause = f"{error} {self.said[:_CAUSE_LENGTH]}".strip()
        advice = "It is limiting requests, so try again later" if self.status == 429 else _ADVICE
        super().__init__("ENDPOINT_ERROR", f"{url} gave no usable answer: {cause}. {advice}.")


def call(
    settings: ChatSettings | SemanticSettings, route: str, body: object, timeout: float
) -> Any:
    """POST `body` to `route`, or GET when `body` is None, and return the JSON reply.

    A server that is busy is asked again when it says, if that is within `timeout`.
    """
    url, deadline = f"{settings.url.rstrip('/')}/{route}", time.monotonic() + timeout
    key = os.environ.get(settings.api_key_env, "").strip()
    retries = 0
    while True:
        try:
            return _request(url, key, body, max(deadline - time.monotonic(), 0.001))
        except urllib.error.HTTPError as error:
            wait = _wait(error, retries)
            if wait is None or time.monotonic() + wait >= deadline:
                raise _Refusal(url, error) from None
            error.close()
            time.sleep(wait)
            retries += 1
        except _FAULTS as error:
            message = f"{url} gave no usable answer: {error}. {_ADVICE}."
            raise CompoundError("ENDPOINT_ERROR", message) from None


def _request(url: str, key: str, body: object, timeout: float) -> Any:
    if not url.startswith(("http://", "https://")):
        raise ValueError("the url must start with http:// or https://")
    data = None if body is None else json.dumps(body).encode()
    request = urllib.request.Request(url, data, _HEADERS)
    if key:
        request.add_unredirected_header("Authorization", f"Bearer {key}")
    # A system-wide proxy, common on Windows, cannot reach a model on this machine.
    is_local = request.host.startswith(("localhost", "127.", "[::1]"))
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({} if is_local else None))
    with opener.open(request, timeout=timeout) as response:
        return json.loads(disk.read_stream(response, limits.REPLY_BYTES, url))


def _wait(error: urllib.error.HTTPError, retries: int) -> float | None:
    """The seconds after which the same request may succeed, if it ever may."""
    if error.code not in (429, 503) or retries >= _RETRIES:
        return None
    after = error.headers.get("Retry-After", "").strip()
    if after.replace(".", "", 1).isdecimal():
        return float(after)
    with suppress(ValueError, OverflowError):
        return max(parsedate_to_datetime(after).timestamp() - time.time(), 0)
    return _FIRST_WAIT * (1 << retries) if error.code == 429 else None


def chat(settings: ChatSettings, system: str, user: str, max_tokens: int, timeout: float) -> str:
    """The model's answer, without its thinking, which `max_tokens` does not count.

    It asks for a short, repeatable answer with no thinking, and gives up what is refused. What it
    learns is kept, as the hook has no time to learn it again for every card.
    """
    deadline, file = time.monotonic() + timeout, os.path.join(config.user_folder(), "chat.json")
    known: set[str] = set()  # The refused fields, and the two marks.
    match disk.read_state(file):
        case [settings.url, settings.model, float(at), list(kept)] if (
            time.time() - at < _KEPT_SECONDS
        ):
            known = set(map(str, kept))
    quirks = set(known)
    messages = [{"role": "system", "content": system}, {"role": "user", "content": user}]
    while True:
        options = _options(quirks, max_tokens)
        body = {"model": settings.model, "messages": messages} | options
        try:
            reply = call(settings, "chat/completions", body, deadline - time.monotonic())
        except _Refusal as refusal:
            refused = _refused(options, refusal.said.lower())
            if refusal.status not in (400, 422) or not refused:
                raise
            quirks |= refused
            continue
        if (answer := _answer(settings, reply)) is None:
            if not quirks.isdisjoint((_THINKS, "max_tokens")):  # It had room.
                message = f"{settings.model} was still thinking when its tokens ran out."
                raise CompoundError("ENDPOINT_ERROR", f"{message} Choose a model that thinks less.")
            quirks.add(_THINKS)
        if quirks != known:  # Now, since the next answer may come too late.
            with suppress(OSError):
                disk.write_state(file, [settings.url, settings.model, time.time(), sorted(quirks)])
        if answer is not None:
            return answer


def _options(quirks: set[str], answer_tokens: int) -> dict[str, Any]:
    room = answer_tokens + _THINKING_TOKENS
    wanted = {"temperature": 0, **_THINKING_OFF}
    if _NEEDS_EFFORT in quirks:
        wanted["reasoning_effort"] = "low"
    if "max_tokens" in quirks:
        wanted["max_completion_tokens"] = room  # The models that want this one all think.
    else:
        wanted["max_tokens"] = room if _THINKS in quirks else answer_tokens
    return {field: value for field, value in wanted.items() if field not in quirks}


def _refused(sent: dict[str, Any], complaint: str) -> set[str]:
    named = {field for field in sent if field in complaint}
    if "reasoning_effort" in sent and ("reasoning" in complaint or "effort" in complaint):
        takes_low = "low" in complaint and sent["reasoning_effort"] != "low"
        named = named - {"reasoning_effort"} | {_NEEDS_EFFORT if takes_low else "reasoning_effort"}
    # A server that does not say which field it dislikes most likely means these.
    return named or sent.keys() & _THINKING_OFF.keys()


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
            is_thinking = was_cut and answer.startswith("<think>")
            if is_thinking or (not answer and (has_thought or was_cut)):
                return None
            if isinstance(content, str):
                return answer
    raise CompoundError("ENDPOINT_ERROR", f"{settings.url} answered with no message.")
