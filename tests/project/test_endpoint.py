"""Busy servers, thinking models and refused fields, against a scripted endpoint on loopback."""

import json
import sys
import threading
import time
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import pytest

from compound.base.errors import CompoundError
from compound.hook.judge import Judge
from compound.inbox.candidates import Candidate
from compound.index import embedders
from compound.learn import condense
from compound.project import endpoint
from compound.project.config import ChatSettings, SemanticSettings

THOUGHT_TOKENS = 2000


@pytest.fixture
def server(home, monkeypatch):
    """`model` turns a request and the answer into a status, a body and perhaps headers."""
    script = SimpleNamespace(model=plain, answer="yes", requests=[], waits=[])
    clock = SimpleNamespace(monotonic=time.monotonic, time=time.time, sleep=script.waits.append)
    monkeypatch.setattr(endpoint, "time", clock)

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            script.requests.append(request)
            status, body, *headers = script.model(request, script.answer)
            self.send_response(status)
            for header in headers:
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

        def log_message(self, *arguments):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as listener:
        threading.Thread(target=listener.serve_forever, args=(0.01,), daemon=True).start()
        (home / "compound").mkdir(exist_ok=True)
        script.chat = ChatSettings(f"http://127.0.0.1:{listener.server_port}/v1", "scripted")
        yield script
        listener.shutdown()


def said(finish="stop", **message):
    return 200, {"choices": [{"message": message, "finish_reason": finish}]}


def refused(message):
    return 400, {"error": {"message": message}}


def plain(request, answer):
    return said(content=answer)


def always_thinks(request, answer):
    if request.get("max_tokens", request.get("max_completion_tokens")) < THOUGHT_TOKENS:
        return said("length", content=None, reasoning="Let me see")
    return said(content=answer, reasoning="Let me see.")


def thinks_aloud(request, answer):
    if request["max_tokens"] < THOUGHT_TOKENS:
        return said("length", content="<think>No, wait")
    return said(content=f"<think>No, wait.</think>\n{answer}")


def ollama(request, answer):
    if request.get("reasoning_effort") == "none":
        return said(content=answer)
    return said("length", content="", reasoning="Let me see")


def llama_cpp(request, answer):
    if request.get("chat_template_kwargs") == {"enable_thinking": False}:
        return said(content=answer)
    return said("length", content="", reasoning_content="Let me see")


def hosted_reasoner(request, answer):
    for field in ("chat_template_kwargs", "enable_thinking"):
        if field in request:
            return refused(f"Unknown parameter: '{field}'.")
    if "max_tokens" in request:
        return refused("Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.")
    if "temperature" in request:
        return refused("Unsupported value: 'temperature' does not support 0 with this model.")
    if request.get("reasoning_effort") != "low":
        return refused("'reasoning_effort' does not support 'none'. Use 'low', 'medium' or 'high'.")
    return always_thinks(request, answer)


def curt(request, answer):
    is_known = request.keys() <= {"model", "messages", "temperature", "max_tokens"}
    return said(content=answer) if is_known else refused("Bad request")


def in_parts(request, answer):
    return said(content=[{"type": "thinking", "thinking": "No."}, {"type": "text", "text": answer}])


MODELS = [always_thinks, thinks_aloud, ollama, llama_cpp, hosted_reasoner, curt, in_parts]


def ask(server, timeout=30):
    return endpoint.chat(server.chat, "Be brief.", "Is it so?", 16, timeout)


@pytest.mark.parametrize("model", MODELS)
def test_a_model_judges_and_the_next_card_takes_one_request(server, model):
    server.model = model
    for _ in range(2):
        server.requests.clear()
        judge = Judge(server.chat, None, time.monotonic() + 30)
        assert judge.objection("prompt", "It hangs.", "Close the pipe.") == ""
    assert len(server.requests) == 1


@pytest.mark.parametrize("model", MODELS)
def test_a_model_condenses(server, model):
    server.model, server.answer = model, '{"title": "Close the pipe"}'
    candidate = Candidate(id="workflow-1", draft={"kind": "workflow"})
    assert condense.prose(server.chat, candidate) == {"title": "Close the pipe"}


def test_what_one_model_refuses_is_still_sent_to_another(server):
    server.model = hosted_reasoner
    ask(server)
    server.model, server.chat = plain, server.chat._replace(model="other")
    ask(server)
    assert server.requests[-1]["temperature"] == 0


def test_endless_thinking_is_named(server):
    server.model = lambda *_: said("length", content=None, reasoning="Hm")
    with pytest.raises(CompoundError, match="still thinking"):
        ask(server)
    assert len(server.requests) == 2


def test_a_refusal_for_another_cause_is_reported_and_teaches_nothing(server):
    server.model = lambda *_: refused("The prompt is too long")
    with pytest.raises(CompoundError, match="too long"):
        ask(server)
    server.model = ollama
    assert ask(server) == "yes"


def busy_once(server, then, *headers):
    server.model = lambda *given: then(*given) if server.waits else (429, {}, *headers)


def test_embeddings_are_asked_for_again_when_the_server_says(server):
    busy_once(server, lambda *_: (200, {"data": [{"embedding": [0, 2]}]}), ("Retry-After", "7"))
    embedder = embedders.load(SemanticSettings(url=server.chat.url))
    assert embedder.embed(["text"]).tolist() == [[0, 1]]
    assert server.waits == [7]


def test_retry_after_may_be_a_date(server):
    busy_once(server, plain, ("Retry-After", formatdate(time.time() + 600, usegmt=True)))
    assert ask(server, timeout=3600) == "yes"
    assert 300 < server.waits[0] <= 600


def test_a_wait_past_the_deadline_is_not_begun(server):
    busy_once(server, plain, ("Retry-After", "31"))
    with pytest.raises(CompoundError, match="limiting requests"):
        ask(server)
    assert server.waits == []


@pytest.mark.parametrize("header", ["", "soon", "-1", "nan"])
def test_a_server_that_stays_busy_is_left_after_growing_waits(server, header):
    server.model = lambda *_: (429, {}, ("Retry-After", header))
    with pytest.raises(CompoundError, match="429"):
        ask(server)
    assert server.waits == [0.25, 0.5, 1, 2]


def test_without_onnx_runtime_an_endpoint_is_advised(monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(CompoundError, match=r"semantic\.url"):
        embedders.load(SemanticSettings())
