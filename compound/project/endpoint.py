"""Calls to an OpenAI-compatible endpoint that the user's own settings name."""

import http.client
import json
import os
import urllib.error
import urllib.request
from contextlib import suppress
from typing import Any

from compound.base import disk, limits
from compound.base.errors import CompoundError
from compound.base.masking import mask
from compound.project.config import ChatSettings, SemanticSettings

_FAULTS = (OSError, ValueError, RecursionError, http.client.HTTPException)
_CAUSE_LENGTH = 160


def call(
    settings: ChatSettings | SemanticSettings, route: str, body: object, timeout: float
) -> Any:
    """POST `body` to `route`, or GET when `body` is None, and return the JSON reply."""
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
    except _FAULTS as error:
        message = (
            f"{url} gave no usable answer: {_cause(error)}. Check the server and your settings."
        )
        raise CompoundError("ENDPOINT_ERROR", message) from None


def _cause(error: Exception) -> str:
    """With the server's own words, which name a missing model or a prompt that is too long."""
    if isinstance(error, urllib.error.HTTPError):
        with suppress(*_FAULTS), error:
            said = mask(error.read(4 * limits.KIB).decode(errors="replace"))
            return f"{error} {' '.join(said.split())[:_CAUSE_LENGTH]}".strip()
    return str(error)


def chat(settings: ChatSettings, system: str, user: str, max_tokens: int, timeout: float) -> str:
    messages = [{"role": "system", "content": system}, {"role": "user", "content": user}]
    body = {"model": settings.model, "messages": messages, "temperature": 0}
    match call(settings, "chat/completions", body | {"max_tokens": max_tokens}, timeout):
        case {"choices": [{"message": {"content": str(text)}}, *_]}:
            return text
    raise CompoundError("ENDPOINT_ERROR", f"{settings.url} answered with no message.")


def _opener(host: str) -> urllib.request.OpenerDirector:
    # A system-wide proxy, common on Windows, cannot reach a model on this machine.
    local = host.startswith(("localhost", "127.", "[::1]"))
    return urllib.request.build_opener(urllib.request.ProxyHandler({} if local else None))
