"""The skills, inside real DSH, and in the shell that it uses on Windows."""

import json
import re
import shutil
import subprocess

import pytest
from dsh_driver import bash, call, say, text_of
from support import OWN, ROOT, Project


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


@pytest.mark.skipif(not shutil.which("pwsh"), reason="needs PowerShell")
def test_the_skills_commands_in_powershell(project, monkeypatch):
    def shown(skill, language):
        text = Project(ROOT).read(f"skills/dsh-compound-{skill}/SKILL.md")
        return re.search(rf"```{language}\s(.*?)```", text, re.DOTALL)[1]

    def powershell(command, given=""):
        arguments = ["pwsh", "-NoProfile", "-NonInteractive", "-Command", command]
        return json.loads(
            subprocess.check_output(arguments, input=given.encode(), cwd=project.root)
        )

    monkeypatch.setenv("POWERSHELL_TELEMETRY_OPTOUT", "1")
    monkeypatch.setenv("POWERSHELL_UPDATECHECK", "Off")
    project.write("src/worker.py", "child.stdin.close()\n")
    awkward = """进程不退出: $HOME, `n, $(exit), 'a' and "b" stay as they are"""
    draft = json.loads(re.search(r"(?s)\{.*\}", shown("capture", "bash"))[0]) | {"problem": awkward}
    typed = json.dumps(draft, ensure_ascii=False)
    saved = powershell(re.sub(r"(?m)^\{.*\}", lambda _: typed, shown("capture", "powershell")))
    assert project.inspect(saved["id"])["metadata"]["problem"] == awkward
    assert powershell(shown("recall", "powershell"))["results"][0]["id"] == saved["id"]

    # Codex on Windows runs hooks in PowerShell too.
    event = json.dumps({"hook_event_name": "UserPromptSubmit", "prompt": draft["symptoms"][0]})
    assert (
        saved["id"] in powershell("compound hook", event)["hookSpecificOutput"]["additionalContext"]
    )


def test_after_removal_dsh_starts_without_compound(project, dsh):
    project.ok("setup", "dsh", "--profile", "sdk")
    assert "dsh-compound/plugin.mjs" in dsh.cli("--profile", "sdk", "--dump-config")
    assert "compound" not in dsh.cli("--profile", "headless", "--dump-config")
    project.ok("setup", "dsh", "--remove")
    assert "compound" not in dsh.cli("--profile", "sdk", "--dump-config")
    assert "dsh-compound" not in text_of(dsh.run("Hello", [say("Hello.")]).requests[0])
