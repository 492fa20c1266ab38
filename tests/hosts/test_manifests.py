"""The files that others install from: the plugin's manifests and the GitHub action."""

import json
import os
import shlex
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
@pytest.mark.parametrize(("fail_on", "status"), [("error", 0), ("stale", 1)])
def test_the_action_annotates_an_undone_fix_in_a_shallow_checkout(
    project, tmp_path, fail_on, status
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
    project.git("clone", "--depth=1", project.root.as_uri(), str(tmp_path / "checkout"))
    installed = tmp_path / "runner/compound/bin/compound"
    Project(tmp_path).write(installed, f'#!/bin/sh\nexec {shlex.join(COMPOUND)} "$@"\n')
    installed.chmod(0o755)

    script = yaml.safe_load((ROOT / "action.yml").read_bytes())["runs"]["steps"][-1]["run"]
    runner = {"RUNNER_TEMP": str(tmp_path / "runner"), "RUNNER_OS": "Linux"}
    runner |= {"GITHUB_STEP_SUMMARY": str(tmp_path / "summary"), "BASE": "trunk"}
    done = subprocess.run(
        ["bash", "-eo", "pipefail", "-c", script],
        cwd=tmp_path / "checkout",
        env=os.environ | runner | {"FAIL_ON": fail_on},
        capture_output=True,
        text=True,
    )
    assert done.returncode == status, done
    assert "file=worker.py" in done.stdout and "the fix for the lesson" in done.stdout
    assert "redis-pool" in (tmp_path / "summary").read_text("utf-8")
