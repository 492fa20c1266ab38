"""The skills, inside real DSH."""

import json
import re

import pytest
from dsh_driver import bash, call, say, text_of
from support import OWN


def run_the_skills_command(request):
    """What a model does with a skill that it has just loaded."""
    skill = text_of(request["messages"][-1])
    return bash(re.search(r"```bash\n(.*?)```", skill, re.DOTALL)[1])


@pytest.mark.parametrize("flags", [[], ["--user"]])
def test_one_conversation_captures_and_another_recalls(project, dsh, home, flags):
    project.write("src/worker.py", "def stop(child):\n    child.wait()\n")
    project.commit()
    project.write("src/worker.py", "def stop(child):\n    child.stdin.close()\n    child.wait()\n")
    project.ok("setup", "dsh", *flags)

    load = call("skill", name="dsh-compound-capture")
    outside = bash('touch "$HOME/outside"')
    turn = dsh.run("记录这次的经验", [load, run_the_skills_command, outside, say("Saved.")])
    listing = text_of(turn.requests[0])
    assert "`dsh-compound-capture`" in listing and "`dsh-compound-recall`" in listing
    assert json.loads(turn.results[1])["freshness"] == "fresh"
    assert "进程不退出" in project.read(f"{OWN}/worker-never-exits.md")
    # Under /tmp the sandbox hides the home folder; anywhere else it is read-only.
    assert "[exit code: 1]" in turn.results[2] and not (home / "outside").exists()

    load = call("skill", name="dsh-compound-recall")
    turn = dsh.run("Seen this before?", [load, run_the_skills_command, say("Yes.")], "second")
    (hit,) = json.loads(turn.results[1])["results"]
    assert (hit["id"], hit["match"], hit["freshness"]) == ("worker-never-exits", "strong", "fresh")


def test_after_removal_dsh_starts_without_compound(project, dsh):
    project.ok("setup", "dsh", "--profile", "sdk")
    assert "dsh-compound/plugin.mjs" in dsh.cli("--profile", "sdk", "--dump-config")
    assert "compound" not in dsh.cli("--profile", "headless", "--dump-config")
    project.ok("setup", "dsh", "--remove")
    assert "compound" not in dsh.cli("--profile", "sdk", "--dump-config")
    assert "dsh-compound" not in text_of(dsh.run("Hello", [say("Hello.")]).requests[0])
