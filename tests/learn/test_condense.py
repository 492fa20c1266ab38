"""`extract --condense`, against a scripted endpoint."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import pytest
from conversations import ERROR, FIXED, Conversation, learned

KEY = "ghp_" + "a1B2c3D4e5" * 4
PROSE = {"title": "Billing loses the tenant", "rootCause": "The sum was a difference."}


def answer(text):
    return json.dumps({"choices": [{"message": {"content": text}}]})


@pytest.fixture
def model(home):
    script = SimpleNamespace(status=200, reply=answer(json.dumps(PROSE)), requests=[])

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            script.requests.append(request["messages"][1]["content"])
            self.send_response(script.status)
            self.end_headers()
            self.wfile.write(script.reply.encode())

        def log_message(self, *arguments):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        (home / "compound").mkdir()
        url = f"http://127.0.0.1:{server.server_port}/v1"
        (home / "compound/config.toml").write_text(f"[chat]\nurl = '{url}'\nmodel = 'scripted'\n")
        yield script
        server.shutdown()


def test_the_prose_is_labelled_and_the_facts_stay_the_logs(project, model):
    project.write("calc.py", FIXED)
    forged = {"files": ["other.py"], "verification": "made up", "problem": f"It used {KEY}."}
    model.reply = answer(f"<think>{{</think>```json\n{json.dumps(PROSE | forged)}\n```")
    talk = Conversation(project.root).recover()
    (plain,) = learned(project, talk)
    assert model.requests == []
    (found,) = learned(project, "--condense", talk)
    drafted = {"problem": "It used [masked].", "modelDrafted": ["title", "problem", "rootCause"]}
    assert found == plain | PROSE | drafted | {"missing": []}
    assert learned(project, "--condense", talk) == [found] and len(model.requests) == 1
    assert "prose: model-drafted" in project.read(
        project.ok("inbox", "approve", found["id"])["path"]
    )


def test_the_excerpt_is_bounded_and_masked(project, model):
    talk = Conversation(project.root).fail(output="noise\n" * 50_000 + f"token {KEY}\n{ERROR}")
    talk.edit().run().say("The sign was wrong. <compound-lessons>An old card</compound-lessons>")
    learned(project, "--condense", talk)
    (sent,) = model.requests
    assert len(sent) <= 8000 and "token [masked]" in sent and "The sign was wrong." in sent
    assert KEY not in sent and "An old card" not in sent and "Please fix it" not in sent


@pytest.mark.parametrize(
    "look",
    [
        lambda t: t.call("read", "MODE=hush", file_path=".env"),
        lambda t: t.run("cat ~/.ssh/config", "Host hush"),
        lambda t: t.edit(".env", "MODE=a", "MODE=hush"),
    ],
)
def test_an_agent_that_saw_a_private_file_is_not_quoted(project, model, look):
    project.write(".gitignore", ".env\n")
    learned(project, "--condense", look(Conversation(project.root)).recover().say("It was hush."))
    assert ERROR in model.requests[0] and "hush" not in model.requests[0]


def test_a_root_cause_that_the_model_cannot_see_stays_missing(project, model):
    model.reply = answer(json.dumps(PROSE | {"rootCause": ""}))
    (found,) = learned(project, "--condense", Conversation(project.root).recover())
    assert (found["modelDrafted"], found["missing"]) == (["title"], ["rootCause"])


@pytest.mark.parametrize(
    ("status", "reply"),
    [
        (500, ""),
        (200, "<html>"),
        (200, '{"choices": []}'),
        (200, answer("I cannot help with that.")),
        (200, answer('{"title": "Cut sho')),
        (200, answer('{"other": "keys"}')),
        (200, answer('{"title": "Fine", "rootCause": ["a list"]}')),
        pytest.param(200, answer(json.dumps({"rootCause": "long " * 1000})), id="long"),
    ],
)
def test_a_bad_reply_leaves_the_plain_candidate(project, model, status, reply):
    model.status, model.reply = status, reply
    talk = Conversation(project.root).recover()
    result = project.ok("extract", "--condense", talk.save())
    assert "plain" in result["warnings"][0]
    (found,) = result["candidates"]
    assert found["missing"] == ["rootCause"] and "modelDrafted" not in found


def test_a_repository_cannot_name_the_endpoint(project):
    project.write(".compound.toml", "[chat]\nurl = 'http://model.invalid/v1'\n")
    error = project.error("extract", "--condense", Conversation(project.root).recover().save())
    assert error["error"] == "INVALID_SETTINGS" and "[chat]" in error["message"]
