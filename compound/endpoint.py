"""Calls to an OpenAI-compatible endpoint that the user's own settings name."""

import http.client
import json
import os
import urllib.error
import urllib.request
from typing import Any

from compound import disk, limits
from compound.config import ChatSettings, SemanticSettings
from compound.errors import CompoundError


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
        if key := os.environ.get(settings.api_key_env):
            request.add_unredirected_header("Authorization", f"Bearer {key}")
        with _opener(request.host).open(request, timeout=timeout) as response:
            return json.loads(disk.read_stream(response, limits.REPLY_BYTES, url))
    except (OSError, ValueError, RecursionError, http.client.HTTPException) as error:
        message = f"{url} gave no usable answer: {error}. Check the server and your settings."
        raise CompoundError("ENDPOINT_ERROR", message) from None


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
