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
from compound.project.config import ChatSettings, SemanticSettings
from compound.project.dialect import Dialect

_FAULTS = (OSError, ValueError, RecursionError, http.client.HTTPException)
_CAUSE_LENGTH = 160
_ADVICE = "Check the server and your settings"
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
        request = urllib.request.Request(url, data, {"Content-Type": "application/json"})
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
