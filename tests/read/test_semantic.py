"""Search by meaning, with a scripted endpoint on loopback and with a real ONNX model."""

import json
import os
import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from support import COMPOUND

from compound.project.workspace import Workspace
from compound.read import recall

MODEL = "Xenova/all-MiniLM-L6-v2"
TOPICS = (("redis", "pool", "连接池"), ("font", "typeface", "字体"))
PARAPHRASE = "the typeface blinks"


def configure(home, **settings):
    (home / "compound").mkdir(exist_ok=True)
    lines = "".join(f"{key} = {json.dumps(value)}\n" for key, value in settings.items())
    (home / "compound/config.toml").write_text(f"[semantic]\n{lines}", "utf-8")


@pytest.fixture
def team(project):
    project.capture()
    text = "# Fonts flicker in Safari\n\nText flashes while the web font is loading.\n"
    project.write("docs/solutions/fonts.md", text)
    return project


class Endpoint(BaseHTTPRequestHandler):
    """A text's vector says which topic it is about, or else is its own."""

    def do_POST(self):
        server = self.server
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        server.requests.append(body | {"path": self.path, "key": self.headers["Authorization"]})
        rows = [{"index": at, "embedding": self.vector(t)} for at, t in enumerate(body["input"])]
        status, reply = server.answer(rows[::-1])
        self.send_response(status)
        self.end_headers()
        self.wfile.write(reply if isinstance(reply, bytes) else json.dumps(reply).encode())

    def vector(self, text):
        topics = [at for at, words in enumerate(TOPICS) if any(w in text.lower() for w in words)]
        axes = topics or [self.server.others.setdefault(text, len(self.server.others) + 2)]
        return [self.server.likeness, *(float(axis in axes) for axis in range(60))]

    def log_message(self, *_):
        pass


@pytest.fixture
def endpoint(home):
    with ThreadingHTTPServer(("127.0.0.1", 0), Endpoint) as server:
        server.requests, server.others, server.likeness = [], {}, 0.0
        server.answer = lambda rows: (200, {"data": rows})
        server.sent = lambda: "\n".join(t for body in server.requests for t in body["input"])
        server.url = f"http://127.0.0.1:{server.server_port}/v1"
        configure(home, url=server.url, model="small")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize("likeness", [0.0, 2.0], ids=["plain", "all-texts-alike"])
def test_other_words_and_languages_are_found_but_never_strong(team, endpoint, likeness):
    endpoint.likeness = likeness
    for query, expected in ((PARAPHRASE, "fonts"), ("连接池不够用", "redis-pool")):
        assert team.found(query) == []
        result = team.ok("recall", query, "--semantic", "--explain")
        (hit,) = result["results"]
        assert (hit["id"], hit["match"]) == (expected, "weak")
        assert hit["explain"]["similarity"] > 0.7
        assert (result["retrievalMethod"], result["warnings"]) == ("bm25f+embeddings", [])
    assert team.found("a holiday by the sea", "--semantic") == []


def test_a_strong_match_by_words_stays_first_and_strong(team, endpoint):
    hit = team.ok("recall", "Redis pool exhausted under load", "--semantic")["results"][0]
    assert (hit["id"], hit["match"]) == ("redis-pool", "strong")


def test_the_setting_turns_it_on_and_the_flag_off(team, endpoint, home, monkeypatch):
    monkeypatch.setenv("EMBEDDING_KEY", "made-up")
    configure(home, enabled=True, url=endpoint.url, model="small", api_key_env="EMBEDDING_KEY")
    assert team.found(PARAPHRASE, "--no-semantic") == [] == endpoint.requests
    assert team.found(PARAPHRASE) == ["fonts"]
    sent = {(body["path"], body["model"], body["key"]) for body in endpoint.requests}
    assert sent == {("/v1/embeddings", "small", "Bearer made-up")}


def test_a_repository_cannot_turn_it_on(team, endpoint):
    team.write(".compound.toml", f'[semantic]\nenabled = true\nurl = "{endpoint.url}"\n')
    assert team.found(PARAPHRASE) == [] == endpoint.requests


def test_vectors_are_cached_by_content_and_model(team, endpoint, home):
    def embedded():
        endpoint.requests.clear()
        assert team.found(PARAPHRASE, "--semantic")
        return [word for word in ("Redis", "Safari") if word in endpoint.sent()]

    assert embedded() == ["Redis", "Safari"]
    assert embedded() == []
    (team.root / "docs/solutions/fonts.md").rename(team.root / "docs/solutions/moved.md")
    assert embedded() == []
    team.write("docs/solutions/moved.md", "# Fonts jump in Safari\n")
    assert embedded() == ["Safari"]
    configure(home, url=endpoint.url, model="large")
    assert embedded() == ["Redis", "Safari"]
    next(team.root.glob(".compound/*/vectors.sqlite")).write_bytes(b"damaged" * 1000)
    assert embedded() == ["Redis", "Safari"]


def test_the_first_run_reports_progress(team, endpoint):
    def steps():
        seen = []
        workspace = Workspace.open(team.root)
        recall.recall(
            PARAPHRASE, workspace=workspace, semantic=True, progress=lambda *at: seen.append(at)
        )
        return [step[1:] for step in seen if step[0] == "Embedding records"]

    assert steps() == [(2, 2)]
    assert steps() == []


def test_filters_and_retirement_apply(team, endpoint):
    assert team.found(PARAPHRASE, "--semantic", "--tag", "redis") == []
    team.ok("retire", "fonts")
    assert team.found(PARAPHRASE, "--semantic") == []


def test_no_credential_is_sent(team, endpoint):
    address = "postgres://app:made-up-pw@db.invalid/x"
    team.write("docs/solutions/db.md", f"# Use {address}\n\nIt is at {address} these days.\n")
    team.found(f"cannot reach {address}", "--semantic")
    assert "db.invalid" in endpoint.sent() and "made-up-pw" not in endpoint.sent()


def assert_words_only(result, cause):
    assert [hit["id"] for hit in result["results"]] == ["redis-pool"]
    assert result["retrievalMethod"] == "bm25f"
    (warning,) = result["warnings"]
    assert warning.startswith("Searched by words only") and cause in warning


BAD_ANSWERS = {
    "status": lambda rows: (500, {"error": "no such model"}),
    "html": lambda rows: (200, b"<html>"),
    "list": lambda rows: (200, []),
    "too-few": lambda rows: (200, {"data": rows[1:]}),
    "ragged": lambda rows: (200, {"data": [{"embedding": [1]}, *rows[1:]]}),
    "text": lambda rows: (200, {"data": [{"embedding": "AAAA"} for _ in rows]}),
    "nan": lambda rows: (200, {"data": [{"embedding": [float("nan")]} for _ in rows]}),
}


@pytest.mark.parametrize("answer", BAD_ANSWERS.values(), ids=BAD_ANSWERS)
def test_a_failing_endpoint_leaves_words_and_a_warning(team, endpoint, answer):
    working, endpoint.answer = endpoint.answer, answer
    assert_words_only(team.ok("recall", "redis pool", "--semantic"), endpoint.url)
    endpoint.answer = working
    assert team.found(PARAPHRASE, "--semantic") == ["fonts"]


def test_without_the_extra_it_says_what_to_install(team):
    script = "import sys; sys.modules['numpy'] = None; from compound.__main__ import main; main()"
    command = [sys.executable, "-c", script, "recall", "redis pool", "--semantic"]
    done = subprocess.run(command, cwd=team.root, capture_output=True, check=True)
    assert_words_only(json.loads(done.stdout), ".[mcp,semantic]")


def ask(project, query, **environment):
    """In a process of its own, since the hub's client reads its settings once."""
    command = [*COMPOUND, "recall", query, "--semantic"]
    options = {"cwd": project.root, "env": os.environ | environment, "capture_output": True}
    return json.loads(subprocess.run(command, check=True, **options).stdout)


def test_a_model_that_cannot_be_had_leaves_words_and_a_warning(team, home):
    result = ask(team, "redis pool", HF_HUB_OFFLINE="1", HF_HOME=str(home), HF_HUB_CACHE=str(home))
    assert_words_only(result, "paraphrase-multilingual-MiniLM-L12-v2")
    for name in ("model.onnx", "tokenizer.json"):
        (home / name).write_text("damaged")
    configure(home, model=str(home))
    assert_words_only(ask(team, "redis pool"), "semantic.model")


@pytest.mark.slow
def test_a_real_model_by_hub_name_and_by_folder(team, home, pytestconfig):
    cache = pytestconfig.cache.mkdir("models")  # Outlives the throwaway home folder.
    query = "lettering blinks when a page opens on an iPhone"
    assert team.found(query) == []
    configure(home, model=MODEL)
    first = ask(team, query, HF_HUB_CACHE=str(cache))
    if not list(cache.rglob("*.onnx")) and not os.environ.get("CI"):
        pytest.skip(f"{MODEL} could not be downloaded")
    assert ([hit["id"] for hit in first["results"]], first["warnings"]) == (["fonts"], [])
    offline = {"HF_HUB_CACHE": str(cache), "HF_HUB_OFFLINE": "1"}
    assert ask(team, query, **offline) == first
    assert ask(team, "a recipe for banana bread", **offline)["results"] == []

    shutil.copytree(next(cache.rglob("tokenizer.json")).parent, home / "compound/model")
    configure(home, model="./model")
    assert ask(team, query) == first
