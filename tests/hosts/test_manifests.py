"""The files that others install from: the plugin's manifests and the GitHub action."""

import json
import os
import shlex
import shutil
import subprocess
import tomllib

import pytest
import yaml
from pack_support import declare, publisher
from support import COMPOUND, ROOT, Project, posix_only


def manifest(path):
    return json.loads((ROOT / path).read_bytes())


@pytest.mark.parametrize(
    ("host", "hooks"), [("claude", ".claude/settings.json"), ("codex", ".codex/hooks.json")]
)
def test_the_plugin_has_the_hooks_that_setup_writes(project, host, hooks):
    project.ok("setup", host)
    plugin = manifest(f".{host}-plugin/plugin.json")
    assert manifest(plugin["hooks"]) == json.loads(project.read(hooks))


@pytest.mark.parametrize(
    "path",
    [
        ".claude-plugin/plugin.json",
        ".codex-plugin/plugin.json",
        "compound/hosts/dsh_bundle/package.json",
    ],
)
def test_each_manifest_has_the_packages_version(path):
    package = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    assert manifest(path)["version"] == package["version"]


@posix_only
@pytest.mark.parametrize(
    ("fail_on", "status", "depth", "is_anothers"),
    [("error", 0, "--depth=1", False), ("stale", 1, "--filter=tree:0", True)],
)
def test_the_action_annotates_an_undone_fix_in_a_partial_checkout(
    project, tmp_path, fail_on, status, depth, is_anothers
):
    broken = "def stop(child):\n    child.wait()\n"
    project.write("worker.py", broken)
    project.commit("Start")
    project.write("worker.py", broken.replace("    child", "    child.stdin.close()\n    child"))
    project.capture(files=["worker.py"])
    # Unless it is fetched first, this pack fails the check.
    declare(project, {"source": publisher(tmp_path).root.as_uri(), "ref": "v1"})
    project.commit("Fix")
    project.git("branch", "trunk")
    project.git("checkout", "-b", "undo")
    project.write("worker.py", broken)
    project.commit("Undo")
    project.git("config", "uploadpack.allowFilter", "true")
    project.git("clone", depth, project.root.as_uri(), str(tmp_path / "checkout"))
    installed = tmp_path / "runner/compound/bin/compound"
    Project(tmp_path).write(installed, f'#!/bin/sh\nexec {shlex.join(COMPOUND)} "$@"\n')
    installed.chmod(0o755)

    script = yaml.safe_load((ROOT / "action.yml").read_bytes())["runs"]["steps"][-1]["run"]
    runner = {"RUNNER_TEMP": str(tmp_path / "runner"), "RUNNER_OS": "Linux"}
    runner |= {"GITHUB_STEP_SUMMARY": str(tmp_path / "summary"), "BASE": "trunk"}
    runner |= {"FAIL_ON": fail_on, "PYTHON": str(tmp_path / "python/bin/python")}
    if is_anothers and os.geteuid() == 0:  # As in a container.
        os.chown(tmp_path / "checkout", 1001, 1001)

    def act(**inputs):
        options = {"cwd": tmp_path / "checkout", "capture_output": True, "text": True}
        command = ["bash", "-eo", "pipefail", "-c", script]
        return subprocess.run(command, env=os.environ | runner | inputs, **options)

    done = act()
    assert done.returncode == status, done
    assert "file=worker.py" in done.stdout and "the fix for the lesson" in done.stdout
    assert "redis-pool" in (tmp_path / "summary").read_text("utf-8")
    assert "Nothing differs" not in done.stdout and "Nothing differs" in act(BASE="undo").stdout


@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is not installed")
def test_actionlint_accepts_the_workflows_and_the_action(project):
    """It reads an action only where a workflow uses it."""
    shutil.copytree(ROOT / ".github", project.root / ".github")
    shutil.copy(ROOT / "action.yml", project.root)
    job = {"runs-on": "ubuntu-latest", "steps": [{"uses": "./", "with": {"fail-on": "stale"}}]}
    project.write(".github/workflows/use.yml", json.dumps({"on": "push", "jobs": {"use": job}}))
    done = subprocess.run(["actionlint"], cwd=project.root, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
