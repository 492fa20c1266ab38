"""The judge, against a scripted endpoint on loopback."""

import json
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import filelock
import pytest
from hook_support import (
    LESSON,
    SYMPTOM,
    TOPICS,
    Conversation,
    configure,
    failure,
    prompt,
    read,
    start,
    tenant_lesson,
    topic_lessons,
    write_record,
)

from compound.project import config

FAILED = failure(SYMPTOM)


class Endpoint(ThreadingHTTPServer):
    """`reply` is the model's text, a (status, body), or a function of the request's handler."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.reply, self.requests, self.closing = "yes", [], threading.Event()

    def use(self, model="small", **settings):
        url = f"http://127.0.0.1:{self.server_port}/v1/"
        chat = f"url = '{url}'\nmodel = '{model}'\napi_key_env = 'JUDGE_KEY'"
        configure(chat=chat, **{"judge": True} | settings)

    def stop(self):
        self.closing.set()
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(self)
        with suppress(OSError):
            reply = self.server.reply(self) if callable(self.server.reply) else self.server.reply
            if isinstance(reply, str):
                reply = 200, json.dumps({"choices": [{"message": {"content": reply}}]})
            if reply:
                self.send_response(reply[0])
                self.end_headers()
                self.wfile.write(reply[1].encode())

    def log_message(self, *arguments):
        pass


@pytest.fixture
def judge():
    endpoint = Endpoint()
    threading.Thread(target=endpoint.serve_forever, args=(0.01,), daemon=True).start()
    endpoint.use()
    yield endpoint
    endpoint.stop()


@pytest.fixture
def chat(project):
    tenant_lesson(project)
    return Conversation(project)


def test_the_judge_sees_the_situation_and_the_lesson_but_no_secret(chat, judge, monkeypatch):
    monkeypatch.setenv("JUDGE_KEY", "made-up-key\n")
    assert LESSON in chat.send(failure(f"{SYMPTOM} at postgres://app:made-up-pw@db.invalid/x"))
    (request,) = judge.requests
    assert (request.path, request.body["model"]) == ("/v1/chat/completions", "small")
    assert request.headers["Authorization"] == "Bearer made-up-key"
    question = request.body["messages"][-1]["content"]
    assert SYMPTOM in question
    assert LESSON in question
    assert "made-up-pw" not in question


@pytest.mark.parametrize(
    "answer",
    [
        "Yes.",
        " YES\n",
        "**Yes**, it names the fix.",
        '{"answer": "yes"}',
        "<think>No? Hm.</think>\nyes",
    ],
)
def test_a_clear_yes_gives_the_card(chat, judge, answer):
    judge.reply = answer
    assert chat.cards(FAILED) == ["tenant"]


@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        ("No.", "judge-no"),
        ("unsure", "judge-unsure"),
        ("Yes, no or unsure.", "judge-unsure"),
        ("Yes, but I am not sure", "judge-unsure"),
        ("", "judge-unparsable"),
        ("Yesterday it worked", "judge-unparsable"),
        ("yes/no", "judge-unparsable"),
        ("It may be yes.", "judge-unparsable"),
        ("<think>Yes, perhaps", "judge-unparsable"),
    ],
)
def test_any_other_answer_drops_the_card_and_uses_nothing_up(chat, judge, answer, reason):
    judge.reply = answer
    assert chat.why_silent(FAILED) == reason
    judge.reply = "yes"
    assert chat.cards(FAILED) == ["tenant"]


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ((404, '{"error": "model small is not loaded"}'), "model small is not loaded"),
        ((200, "<html>"), "no usable answer"),
        ((200, '{"choices": []}'), "no message"),
        ((200, '{"choices": [{"message": {"content": null}}]}'), "no message"),
        (None, "closed connection"),
    ],
)
def test_a_servers_fault_drops_the_card_and_is_named(chat, judge, reply, cause):
    judge.reply = reply
    assert chat.why_silent(FAILED) == "judge-failed"
    assert cause in chat.last["warnings"][0]


def test_a_server_that_is_down(chat, judge):
    judge.stop()
    assert [chat.why_silent(FAILED) for _ in range(2)] == ["judge-failed", "judge-resting"]


def stall(request):
    request.server.closing.wait()


def trickle(request):
    request.send_response(200)
    request.end_headers()
    while not request.server.closing.wait(0.1):
        request.wfile.write(b" ")


@pytest.mark.parametrize("reply", [stall, trickle])
def test_a_late_judge_is_left_behind_and_then_left_alone(chat, judge, reply):
    judge.reply = reply
    judge.use(deadline_ms=3000)
    assert chat.process(FAILED) == ""
    assert chat.last["reason"] == "judge-late"
    assert chat.why_silent(FAILED) == "judge-resting"
    assert len(judge.requests) == 1


def test_pauses_double_up_to_five_minutes_and_an_answer_ends_them(chat, judge, monkeypatch):
    now = [time.time()]
    monkeypatch.setattr(time, "time", lambda: now[0])

    def after(seconds):
        now[0] += seconds
        return Conversation(chat.project).why_silent(FAILED)

    judge.reply = (500, "")
    assert after(0) == "judge-failed"
    for pause in (5, 10, 20, 40, 80, 160, 300, 300):
        assert [after(pause - 1), after(2)] == ["judge-resting", "judge-failed"]
    assert len(judge.requests) == 9
    judge.reply = "no"
    assert after(301) == "judge-no"
    judge.reply = (500, "")
    assert [after(0), after(6)] == ["judge-failed", "judge-failed"]


def test_another_model_starts_afresh(chat, judge):
    judge.reply = (404, "")
    assert chat.why_silent(FAILED) == "judge-failed"
    judge.reply = "yes"
    judge.use(model="other")
    assert chat.cards(FAILED) == ["tenant"]


def test_calls_are_made_one_at_a_time(chat, judge):
    steps = []

    def slowly(request):
        steps.append("in")
        time.sleep(0.3)
        steps.append("out")
        return "yes"

    topic_lessons(chat.project)
    judge.reply = slowly
    given = chat.together([failure(TOPICS[name]) for name in ("redis", "kafka", "nginx")])
    assert given == [["redis"], ["kafka"], ["nginx"]]
    assert steps == ["in", "out"] * 3


def test_a_queue_longer_than_the_deadline_drops_the_card(chat, judge):
    judge.use(deadline_ms=2000)
    with filelock.FileLock(Path(config.user_folder()) / "judge.lock"):
        assert chat.why_silent(FAILED) == "judge-busy"
    assert judge.requests == []


def test_each_card_is_judged_alone_and_a_file_once_a_turn(chat, judge):
    write_record(chat.project, "style", "Jobs are named with verbs", files=["src/jobs.py"])
    judge.reply = lambda request: "yes" if LESSON in json.dumps(request.body) else "no"
    assert chat.cards(read("src/jobs.py")) == ["tenant"]
    assert chat.send(read("src/jobs.py")) == ""
    assert {one["reason"] for one in chat.last["records"]} == {"already-given", "already-judged"}
    assert len(judge.requests) == 2
    chat.send(prompt("continue"))
    judge.reply = "yes"
    assert chat.cards(read("src/jobs.py")) == ["style"]


def test_it_is_asked_only_about_a_card_that_would_be_given(chat, judge):
    write_record(chat.project, "tabs", "Prefer tabs", core=True)
    assert chat.cards(start()) == ["tabs"]
    assert chat.send(prompt("make the logo on the login page bigger")) == ""
    judge.use(judge=False)
    assert chat.cards(FAILED) == ["tenant"]
    judge.use()
    assert chat.why_silent(FAILED) == "already-given"
    assert judge.requests == []


def test_a_project_cannot_set_the_judge(chat, judge):
    chat.project.write(".compound.toml", Path(config.user_file()).read_text())
    configure()
    assert chat.cards(FAILED) == ["tenant"]
    assert judge.requests == []


def test_with_no_endpoint_strong_is_the_gate(chat):
    configure(judge=True)
    assert chat.cards(FAILED) == ["tenant"]
    assert "chat.url is not set" in chat.last["warnings"][0]
