"""What `compound setup` installs, inside the real Gemini CLI, OpenCode and Copilot CLI.

These run only when COMPOUND_TEST_HOSTS names the folder that holds the three. Each takes seconds to
start, so one conversation shows many things.
"""

import json
import os
import re
from contextlib import closing

import pytest
from dsh_driver import call, first_candidate, say
from host_drivers import HOSTS, Copilot, Gemini, OpenCode, OpenCode2, opening_a_title
from support import Project, posix_only

pytestmark = [
    pytest.mark.slow,
    posix_only,
    pytest.mark.skipif(not HOSTS, reason="COMPOUND_TEST_HOSTS is not set"),
]

PROMPT = "Why do I get CertificateError: the gateway's chain has expired?"
LESSONS = {
    "opening": {"title": "Money is counted in cents", "core": True},
    "asked": {"title": "Gateway chain expired", "symptoms": [PROMPT[13:-1]]},
    "failed": {"title": "Redis pool exhausted under load"},
    "late": {"title": "Kafka consumer lag keeps growing"},
    "buried": {"title": "One writer at a time", "symptoms": ["LockError: ledger is busy"]},
    "opened": {"title": "Ledger rows are append-only", "files": ["ledger.py"]},
    "edited": {"title": "Quotas reset at midnight", "files": ["quota.py"]},
    "named": {"title": "Stamps go stale", "commands": ["touch stamp"]},
    "paused": {"title": "Releases need a tag", "commands": ["touch release"], "pause": True},
}


@pytest.fixture(scope="session")
def cache(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


@pytest.fixture(params=[Gemini, OpenCode, OpenCode2, Copilot])
def host(request, project, home, cache):
    if not request.param.command[0]:
        pytest.skip("COMPOUND_TEST_OPENCODE2 is not set")
    Project(home).write("compound/config.toml", "[hook]\ndeadline_ms = 4500\nmax_per_turn = 9\n")
    started = request.param(project, cache)
    with closing(started.model):
        yield started


def capture(project, *names):
    for name in names:
        prose = dict.fromkeys(("problem", "rootCause", "resolution", "whenToUse"), f"See {name}.")
        project.capture("--allow-duplicate", id=name, tags=[name], **prose, **LESSONS[name])
    project.ok("list", "--titles")  # So that on a busy machine the start is still in time.


def new_cards(requests):
    """The ids of the cards that each request has more than the one before it."""
    seen, news = [], []
    for request in requests:
        found = re.findall(r"id: (\w+) \|", request)
        news.append(sorted(found[len(seen) :]))
        seen = found
    return news


def check_every_trigger(project, host, *more_steps):
    def repeat(request):
        assert not (project.root / "release").exists()
        return host.shell("touch release")

    project.write("ledger.py", "rows = []\n")
    project.write("quota.py", "limit = 1\n")
    project.write("test.sh", "echo 'Redis pool exhausted under load'; exit $1\n")
    capture(project, *LESSONS)
    steps = [
        (host.shell("sh test.sh 0"), []),
        (host.shell("sh test.sh 3"), ["failed"]),
        (host.read("ledger.py"), ["opened"]),
        (host.edit("quota.py", "limit = 1", "limit = 2"), ["edited"]),
        (host.shell("touch stamp"), ["named"]),
        (host.shell("touch release"), ["paused"]),
        (repeat, []),
        *more_steps,
    ]
    requests = host.run(PROMPT, [step for step, _ in steps])
    assert new_cards(requests) == [["asked", "opening"], *(cards for _, cards in steps)]
    assert "run it again" in requests[6] and (project.root / "release").exists()
    assert "dsh-compound-capture" in requests[0]


def test_each_trigger_brings_its_card_once_though_set_up_three_times(project, host):
    for arguments in ([host.name], [host.name, "--user"], ["claude"]):
        project.ok("setup", *arguments)
    in_background = []
    if host.name == "copilot":
        project.write("slow.sh", "sleep 1; echo 'Kafka consumer lag keeps growing'; exit 1\n")
        start = call("bash", command="sh slow.sh", description="Test", mode="async", shellId="job")
        in_background = [(start, []), (call("read_bash", shellId="job", delay=20), ["late"])]
    # OpenCode 1 may lose what is printed before it has opened the file for a long output.
    buried = "seq 30000; sleep 1; echo 'LockError: ledger is busy'; seq 30000; exit 1\n"
    project.write("long.sh", buried)
    in_long_output = [] if host.name == "gemini" else [(host.shell("sh long.sh"), ["buried"])]
    check_every_trigger(project, host, *in_background, *in_long_output)
    # A start may also be logged as owed, or as given already: hosts run it beside the first prompt.
    decisions = project.ok("log")["decisions"]
    given = [decision["trigger"] for decision in decisions if decision["reason"] == "injected"]
    assert (
        given.count("start"),
        [decision["trigger"] for decision in decisions].count("prompt"),
    ) == (1, 1)


def test_the_catalogue_is_opened_and_a_subagent_is_a_conversation_of_its_own(project, host):
    project.write("test.sh", "echo 'Redis pool exhausted under load'; exit 1\n")
    capture(project, "opening", "failed")
    project.ok("setup", host.name)
    failing = host.shell("sh test.sh")
    script = [opening_a_title(host.shell), *host.delegate(failing), failing]
    first, opened, *later = host.run("Hello", script)
    assert "See failed." not in first and "See failed." in opened
    for request in (first, *later):
        assert request.count("Titles of the lessons") == request.count("id: opening |") == 1
    assert ["id: failed |" in request for request in later] == [False, True, False, True]


@pytest.mark.parametrize("host", [Gemini], indirect=True)
def test_gemini_resumes_with_the_first_prompt_and_reads_a_background_command(project, host):
    def read_the_job(request):
        job = int(re.findall(r"PID: (\d+)", json.dumps(request["contents"]))[-1])
        return call("read_background_output", pid=job, delay_ms=3000)

    project.write("slow.sh", f'sleep 1; echo "{PROMPT[13:-1]}"; exit 1\n')
    capture(project, "opening", "asked")
    project.ok("setup", "gemini")
    start = call("run_shell_command", command="sh slow.sh", is_background=True)
    requests = host.run("Remember the walrus", [start, read_the_job])
    assert new_cards(requests) == [["opening"], [], ["asked"]]
    (resumed,) = host.run("Go on", [], "--resume", "latest")
    assert "Remember the walrus" in resumed and "id: opening |" in resumed


@pytest.mark.parametrize("host", [Copilot], indirect=True)
def test_copilot_gets_the_start_again_after_its_summary(project, host):
    """It summarises in the background, while the conversation goes on."""

    def step(request):
        if "<overview>" in str(request["messages"][-1]):
            return say("<overview>The story so far.</overview>")
        if "The story so far" not in json.dumps(request):
            return host.shell("seq 2500")
        host.model.script.clear()
        return say("Done.")

    capture(project, "opening", "failed")
    project.ok("setup", "copilot")
    host.env["COPILOT_PROVIDER_MAX_PROMPT_TOKENS"] = "100000"
    host.env["COPILOT_BACKGROUND_COMPACTION_THRESHOLD"] = "0.4"
    *_, last = host.run("Hello", [step] * 15)
    assert "The story so far" in last
    assert last.count("id: opening |") == last.count("Titles of the lessons") == 1


@pytest.mark.parametrize("host", [Copilot], indirect=True)
def test_copilot_is_served_by_the_setup_of_claude_code(project, host):
    project.ok("setup", "claude")
    check_every_trigger(project, host)


@pytest.mark.parametrize("flags", [[], ["--user"]])
def test_one_setup_gives_cards_skills_and_mcp_and_the_log_is_extracted(project, host, flags):
    project.write("mode", "wrong\n")
    project.write("test.sh", "grep -q right mode || { echo 'ValueError: bad mode'; exit 1; }\n")
    capture(project, "asked")
    project.ok("setup", host.name, *flags)
    if flags:
        host.home.write("compound/config.toml", "[hook]\ndeadline_ms = 4500\nextract = true\n")
    check = host.shell("sh test.sh")
    inspect = host.mcp("inspect", id="asked", workspace=str(project.root))
    script = [check, host.read("mode"), host.edit("mode", "wrong", "right"), check, inspect]
    first, *_, before, last = host.run(PROMPT, script)
    assert "id: asked |" in first and "dsh-compound-recall" in first
    digest = project.inspect("asked")["digest"]
    assert digest not in before and digest in last
    candidate = first_candidate(project) if flags else project.ok("extract")["candidates"][0]
    assert "ValueError: bad mode" in candidate["title"]


def test_a_teammate_without_compound_loses_nothing(project, host):
    capture(project, "paused")
    project.ok("setup", host.name)
    project.ok("setup", "claude")
    folders = host.env["PATH"].split(os.pathsep)
    host.env["PATH"] = os.pathsep.join(f for f in folders if not os.path.exists(f"{f}/compound"))
    assert new_cards(host.run("Hello", [host.shell("touch release")])) == [[], []]
    assert (project.root / "release").exists()
    assert not re.search("(?i)not found|error|failed", host.done.stdout + host.done.stderr)
