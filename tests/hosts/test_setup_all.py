"""`setup --all`, and what the hosts' setups share."""

import json
import shutil

import pytest
from host_drivers import tree

from compound.hosts.table import HOSTS

QUESTION = "Pelican gateway drops uploads"


@pytest.fixture
def programs(monkeypatch):
    """The hosts' programs that are on the PATH."""
    found, which = [], shutil.which
    known = {*HOSTS, "cursor-agent"}
    monkeypatch.setattr(
        shutil, "which", lambda name: (name in found or None) if name in known else which(name)
    )
    return found


def set_up(project):
    """Of the files alone: no host is started here."""
    checks = project.ok("doctor")["checks"]
    checks = [one for one in checks if one["name"] in HOSTS and "subfolder" not in one["detail"]]
    return {one["name"]: "ok" if "leaves it" in one["detail"] else one["status"] for one in checks}


@pytest.mark.parametrize("flags", [[], ["--user"]])
def test_all_is_those_on_the_path_or_with_a_folder_at_home(project, home, programs, flags):
    programs += ["codex", "copilot", "cursor-agent"]
    (home / ".gemini").mkdir()
    (home / ".gemini" / "installation_id").write_text("1")
    project.write("TROUBLESHOOTING.md", f"## {QUESTION}\n\nRaise the limit.\n")
    before = tree(project.root, home)
    preview = project.ok("setup", "--all", *flags, "--dry-run")
    result = project.ok("setup", "--all", *flags)
    assert result["hosts"] == ["codex", "gemini", "copilot", "cursor"]
    assert (result["changes"], result["warnings"]) == (preview["changes"], [])
    assert set_up(project) == dict.fromkeys(HOSTS, "off") | dict.fromkeys(result["hosts"], "ok")
    assert project.ok("setup", "--all", *flags)["changes"] == []
    programs.clear()
    assert project.ok("setup", "--all", *flags, "--remove")["warnings"] == []
    assert tree(project.root, home) == before


def test_a_host_is_found_where_its_variable_puts_it(project, programs, tmp_path, monkeypatch):
    (tmp_path / "settings/opencode").mkdir(parents=True)
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "settings"))
    assert project.ok("setup", "--all")["hosts"] == ["opencode"]


def test_setup_says_what_git_ignores(project):
    project.write(".gitignore", ".mcp.json\n")
    (warning,) = project.ok("setup", "claude")["warnings"]
    assert warning.startswith("Git ignores .mcp.json, so")
    assert "settings.local" not in project.git("status", "--porcelain", "-uall")


def test_no_server_is_registered_until_it_can_start(project, programs, monkeypatch):
    def servers():
        named = (b'"mcp"', b"SERVES_MCP = true")
        files = (data for path, data in tree(project.root).items() if "skills" not in path.parts)
        return sum(any(name in data for name in named) for data in files if data)

    programs += ["claude", "codex", "gemini", "opencode", "copilot", "cursor"]
    with monkeypatch.context() as without:
        without.setattr("compound.hosts.program.mcp_lack", lambda: "It is missing.")
        assert "run setup again" in project.ok("setup", "--all")["warnings"][0]
        assert servers() == 0 and project.ok("doctor")["ok"]
    project.ok("setup", "--all")
    assert servers() == 6
    monkeypatch.setattr("compound.hosts.program.mcp_lack", lambda: "It is missing.")
    assert project.ok("setup", "--all")["changes"] == [], "a teammate's server stays"
    assert not project.ok("doctor")["ok"]


def test_all_is_refused_without_a_host_or_beside_one(project, programs):
    assert "No agent was found" in project.error("setup", "--all")["message"]
    for arguments in ([], ["claude", "--all"]):
        assert "either --all or one of" in project.error("setup", *arguments)["message"]


def test_without_a_host_the_error_says_how_to_search_a_lessons_file(project, programs):
    project.write("docs/adr/0001-queues.md", "# Use queues\n\nThe walrus needs them.\n")
    message = project.error("setup", "--all")["message"]
    project.write(".compound.toml", message[message.index("documents =") :])
    assert project.found("walrus") == ["docs/adr/0001-queues.md"]


def test_learn_says_once_that_it_is_on(project, programs):
    for is_first in (True, False):
        steps = project.ok("setup", "claude", "--learn")["nextSteps"]
        assert any("Learning is now on" in step for step in steps) == is_first


def test_one_broken_file_stops_them_all(project, programs):
    programs += ["claude", "cursor"]
    project.write(".cursor/hooks.json", "{")
    before = tree(project.root)
    assert "hooks.json is not valid" in project.error("setup", "--all")["message"]
    assert tree(project.root) == before


def test_a_removal_leaves_the_other_hosts_whole(project, programs):
    programs += ["claude", "codex", "gemini", "opencode", "copilot", "cursor"]
    project.ok("setup", "--all")
    for gone in ("claude", "codex"):
        project.ok("setup", gone, "--remove")
    assert list(set_up(project).values()) == ["off"] * 3 + ["ok"] * 4
    (project.root / ".opencode/plugins/compound.js").unlink()
    assert set_up(project)["opencode"] == "problem"


def test_each_hosts_own_layout_and_units(project):
    for host in ("gemini", "cursor"):
        project.ok("setup", host)
    (group,) = json.loads(project.read(".gemini/settings.json"))["hooks"]["BeforeTool"]
    (handler,) = group["hooks"]
    assert (group["matcher"], handler["timeout"]) == ("run_shell_command|invoke_agent", 5000)
    assert ":-" not in handler["command"], "Gemini CLI would put /dev/null there on Windows too"
    cursor = json.loads(project.read(".cursor/hooks.json"))
    handler = {"command": "compound hook", "timeout": 5, "matcher": "Shell"}
    assert (cursor["version"], cursor["hooks"]["preToolUse"]) == (1, [handler])


def test_a_users_copilot_hook_outlives_compound(project, home):
    project.ok("setup", "copilot", "--user")
    written = json.loads((home / ".copilot/hooks/compound.json").read_text())
    assert written["hooks"]["PreToolUse"][0]["command"].endswith("; exit 0")


@pytest.mark.parametrize(
    ("host", "file"), [("cursor", ".cursor/rules/a.mdc"), ("gemini", "TROUBLESHOOTING.md")]
)
def test_what_a_host_reads_by_itself_is_not_added_to_documents(project, host, file):
    project.write(file, f"## {QUESTION}\n\nRaise the limit.\n")
    project.write("GEMINI.md", "@./TROUBLESHOOTING.md\n")
    project.ok("setup", host)
    assert project.found(QUESTION) == []
    project.ok("setup", "opencode")
    assert project.found(QUESTION)


def test_comments_in_geminis_settings_are_kept_or_nothing_is_changed(project):
    text = """// Ours.
{
  "a": "http://a/*", // Why.
  /* Servers. */
  "mcpServers": {
    "b": {"command": "b"} // Last.
  }
}
"""
    project.write(".gemini/settings.json", text)
    assert set_up(project)["gemini"] == "off"
    project.ok("setup", "gemini")
    assert set_up(project)["gemini"] == "ok"
    assert '\n    "compound": {\n      "command"' in project.read(".gemini/settings.json")
    project.ok("setup", "gemini", "--remove")
    assert project.read(".gemini/settings.json") == text
    project.ok("setup", "gemini")
    noted = project.read(".gemini/settings.json").replace('"args"', '/* Mine. */ "args"')
    project.write(".gemini/settings.json", noted)
    assert "would lose it" in project.error("setup", "gemini", "--remove")["message"]
    assert project.read(".gemini/settings.json") == noted


@pytest.mark.parametrize(
    "text",
    [
        '{\n  // "theme": "dark"\n}\n',
        '{"hooks": {/* None yet. */}}',
        '{\n  "hooks": {\n    "AfterTool": [\n      // Off for now.\n    ]\n  }\n}\n',
        '{ "a" : 1 /* Why. */ , "b" : 2 }',
    ],
)
def test_a_comment_in_an_empty_table_or_before_a_comma_is_kept(project, text):
    project.write(".gemini/settings.json", text)
    project.ok("setup", "gemini")
    assert set_up(project)["gemini"] == "ok"
    project.ok("setup", "gemini", "--remove")
    assert project.read(".gemini/settings.json") == text


@pytest.mark.parametrize("text", ['{"hooks": {}}', '{"hooks": {"stop": [{"command": "a"}]}}'])
def test_cursors_file_has_a_version_for_as_long_as_it_is_set_up(project, text):
    project.write(".cursor/hooks.json", text)
    before = tree(project.root)
    project.ok("setup", "cursor")
    assert json.loads(project.read(".cursor/hooks.json"))["version"] == 1
    project.ok("setup", "cursor", "--remove")
    assert tree(project.root) == before


def test_geminis_earlier_matcher_is_renewed_and_their_own_hook_keeps_it(project):
    project.ok("setup", "gemini")
    settings = json.loads(project.read(".gemini/settings.json"))
    (group,) = settings["hooks"]["BeforeTool"]
    theirs = {"matcher": "run_shell_command", "hooks": [{"command": "./lint.sh"}]}
    settings["hooks"]["BeforeTool"] = [theirs | {"hooks": theirs["hooks"] + group["hooks"]}]
    project.write(".gemini/settings.json", json.dumps(settings))
    assert project.ok("setup", "gemini")["warnings"] == []
    renewed = json.loads(project.read(".gemini/settings.json"))
    assert renewed["hooks"]["BeforeTool"] == [theirs, group]
