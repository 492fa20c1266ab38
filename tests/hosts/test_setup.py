import json
import os
import shlex
import shutil
import subprocess
import sys
import tomllib
from importlib.metadata import version
from pathlib import Path, PureWindowsPath

import pytest
import yaml
from host_drivers import tree
from hypothesis import given
from hypothesis import strategies as st
from support import ROOT, Project, posix_only

from compound.base.errors import CompoundError
from compound.hosts import program, setup
from compound.hosts.setup import copies, json_text
from compound.project.workspace import Workspace

HOSTS = ["dsh", "claude", "codex", "gemini", "opencode", "copilot", "cursor"]
SKILL = "dsh-compound-recall/SKILL.md"
CLAUDE_HOOK, CODEX_HOOK = "compound hook 2>${null:-/dev/null} ; exit 0", "compound hook ; exit 0"
GEMINI_HOOK = "compound hook 2>${null-/dev/null} ; exit 0"
THEIR_HOOK = {"matcher": "Bash", "hooks": [{"type": "command", "command": "./lint.sh"}]}
SETTINGS = {"env": {"名字": "值"}, "hooks": {"PostToolUse": [THEIR_HOOK]}}


def hooks(text):
    """Each event's commands."""
    return {
        event: [handler["command"] for group in groups for handler in group["hooks"]]
        for event, groups in json.loads(text.lstrip("\ufeff"))["hooks"].items()
    }


@pytest.mark.parametrize("flags", [[], ["--user"]])
@pytest.mark.parametrize("host", HOSTS)
def test_previewed_installed_repeated_and_undone(project, home, host, flags):
    before = tree(project.root, home)
    preview = project.ok("setup", host, *flags, "--dry-run")
    assert tree(project.root, home) == before
    result = project.ok("setup", host, *flags)
    assert (result["changes"], result["warnings"]) == (preview["changes"], [])
    written = {path for path, data in tree(project.root, home).items() if data}
    assert written == {Path(change["path"]) for change in result["changes"]}
    assert bool(tree(project.root)) == (not flags)
    assert project.ok("setup", host, *flags)["changes"] == []
    assert project.ok("setup", host, *flags, "--remove")["warnings"] == []
    assert tree(project.root, home) == before
    assert project.ok("setup", host, *flags, "--remove")["changes"] == []


def test_a_projects_files_call_plain_compound(project, home):
    for host in HOSTS:
        project.ok("setup", host)
    for folder in (".dsh", ".claude", ".agents"):
        assert project.read(f"{folder}/skills/{SKILL}") == Project(ROOT).read(f"skills/{SKILL}")
    events = [
        "SessionStart",
        "SubagentStart",
        "UserPromptSubmit",
        "PreToolUse",
        "PostToolUse",
        "Stop",
    ]
    assert hooks(project.read(".codex/hooks.json")) == {e: [CODEX_HOOK] for e in events}
    events += ["PostToolUseFailure"]
    assert hooks(project.read(".claude/settings.json")) == {e: [CLAUDE_HOOK] for e in events}
    assert "|NotebookEdit|" in project.read(".claude/settings.json")
    assert project.read(".claude/settings.json").count('"timeout": 5') == len(events)
    server = {"compound": {"command": "compound", "args": ["mcp"]}}
    assert json.loads(project.read(".mcp.json")) == {"mcpServers": server}
    codex = tomllib.loads(project.read(".codex/config.toml"))
    assert "COMPOUND_HOME" in codex["mcp_servers"]["compound"].pop("env_vars")
    assert codex == {"mcp_servers": server}
    everything = b"".join(filter(None, tree(project.root).values())).decode()
    assert not any(str(path) in everything for path in (home, project.root, sys.prefix))


@posix_only
def test_a_users_hook_works_off_the_path_and_follows_a_reinstall(project, home, monkeypatch):
    for name in ("old", "it's new"):
        link = home / name / "compound"
        link.parent.mkdir()
        link.symlink_to(shutil.which("compound"))
        monkeypatch.setattr(program, "installed", lambda path=link: path)
        assert project.ok("setup", "claude", "--user")["warnings"] == []
    (command,) = hooks((home / ".claude/settings.json").read_text())["UserPromptSubmit"]
    assert shlex.split(command) == [str(link), "hook"]
    assert subprocess.run(command, shell=True, input=b"{}", cwd=home).returncode == 0


def test_the_hosts_own_variables_move_a_users_files(project, tmp_path, monkeypatch):
    for name in ("DSH_HOME", "CLAUDE_CONFIG_DIR", "CODEX_HOME"):
        monkeypatch.setenv(name, str(tmp_path / name))
    for host in HOSTS:
        project.ok("setup", host, "--user")
    for path in (
        f"DSH_HOME/skills/{SKILL}",
        "CLAUDE_CONFIG_DIR/.claude.json",
        "CODEX_HOME/hooks.json",
    ):
        assert (tmp_path / path).is_file()
    for host in HOSTS:
        project.ok("setup", host, "--user", "--remove")
    for name in ("DSH_HOME", "CLAUDE_CONFIG_DIR", "CODEX_HOME"):
        assert list((tmp_path / name).iterdir()) == []


@pytest.mark.parametrize(
    ("host", "path", "text"),
    [
        ("claude", ".claude/settings.json", "{}\n"),
        ("claude", ".claude/settings.json", '{\n  "hooks": {}\n}\n'),
        ("claude", ".claude/settings.json", '{"hooks": {"Stop": []}, "env": {}}'),
        ("claude", ".mcp.json", '{\r\n  "mcpServers": {}\r\n}'),
        ("cursor", ".cursor/hooks.json", '{"version": 1}'),
        ("cursor", ".cursor/hooks.json", '{"version": 1, "hooks": {}}'),
        ("cursor", ".cursor/hooks.json", '{"version": 1, "hooks": {"stop": [{"command": "a"}]}}'),
        ("gemini", ".gemini/settings.json", '{"mcpServers": {}, "ui": {"theme": "ANSI"}}'),
        ("codex", ".codex/config.toml", ""),
        ("codex", ".codex/config.toml", "[mcp_servers]\n"),
    ],
)
def test_what_was_there_but_empty_is_there_afterwards(project, host, path, text):
    project.write(path, text)
    before = tree(project.root)
    project.ok("setup", host)
    assert "compound" in project.read(path) and project.ok("setup", host)["changes"] == []
    project.ok("setup", host, "--remove")
    assert tree(project.root) == before


@pytest.mark.parametrize(
    ("host", "path", "text"),
    [
        ("claude", ".claude/settings.json", '{"disableAllHooks": true}'),
        ("gemini", ".gemini/settings.json", '{"hooksConfig": {"enabled": false}}'),
        ("codex", ".codex/config.toml", "[features]\nhooks = false\n"),
    ],
)
def test_hooks_that_the_host_has_turned_off_are_pointed_out(project, host, path, text):
    project.write(path, text)
    (warning,) = project.ok("setup", host)["warnings"]
    assert "turns hooks off" in warning
    assert warning in [check["detail"] for check in project.ok("doctor")["checks"]]


@pytest.mark.parametrize(
    ("name", "is_named"), [("张三", True), ("Jo Smith", False), ("a&b", False)]
)
def test_on_windows_a_hook_names_only_a_path_that_every_shell_takes(
    project, home, monkeypatch, name, is_named
):
    exe = PureWindowsPath(rf"C:\Users\{name}\Scripts\compound.exe")
    monkeypatch.setattr(program, "WINDOWS", True)
    monkeypatch.setattr(program, "installed", lambda: exe)
    project.ok("setup", "codex", "--user")
    codex = Project(home / ".codex")
    command = f"C:/Users/{name}/Scripts/compound.exe hook" if is_named else "compound hook"
    assert hooks(codex.read("hooks.json"))["SessionStart"] == [command]
    server = tomllib.loads(codex.read("config.toml"))["mcp_servers"]["compound"]
    assert PureWindowsPath(server["command"]) == exe
    assert project.ok("setup", "codex", "--user")["changes"] == []
    project.ok("setup", "codex", "--user", "--remove")
    assert tree(home) == {}


def test_on_windows_a_batch_file_is_on_the_path_but_never_given_to_a_host(tmp_path, monkeypatch):
    shim, exe = (Project(tmp_path).write(path, "") for path in ("a/compound.cmd", "b/compound.exe"))
    shim.chmod(0o755)
    exe.chmod(0o755)
    monkeypatch.setattr(program, "WINDOWS", True)
    monkeypatch.setenv("PATH", f'"{shim.parent}"{os.pathsep}{exe.parent}')
    assert (program.on_path(), program.installed().name) == (shim, "compound.exe")


def test_the_bundle_has_the_packages_version():
    bundle = json.loads(Project(ROOT).read("compound/hosts/dsh_bundle/package.json"))
    assert bundle["version"] == version("dsh-compound")


@pytest.mark.parametrize(
    "text",
    [
        json.dumps(SETTINGS),
        json.dumps(SETTINGS, indent=2).replace("\n", "\r\n", 3),
        json.dumps(SETTINGS, indent=4, ensure_ascii=False) + "\n",
        "\ufeff" + json.dumps(SETTINGS, indent="\t").replace("\n", "\r\n"),
        '{ "env": { "名字": "值" },\n  "hooks": { "PostToolUse": [ '
        + json.dumps(THEIR_HOOK)
        + " ] } }",
    ],
)
def test_a_users_settings_are_kept_and_restored_to_the_byte(project, text):
    project.write(".claude/settings.json", text)
    project.ok("setup", "claude")
    project.ok("setup", "claude")
    edited = project.read(".claude/settings.json")
    assert hooks(edited)["PostToolUse"] == ["./lint.sh", CLAUDE_HOOK]
    assert json.loads(edited.lstrip("\ufeff"))["env"] == SETTINGS["env"]
    assert ("\n" in edited.replace("\r\n", "")) == ("\n" in text.replace("\r\n", ""))
    project.ok("setup", "claude", "--remove")
    assert project.read(".claude/settings.json") == text


@pytest.mark.parametrize(
    "text",
    [
        '# 注释\nmodel = "o3"',
        '# Mixed\r\nmodel = "o3"\n',
        'model = "o3"\r\n\r\n[mcp_servers.docs]\r\ncommand = "docs"  # Mine.\r\n\r\n',
        '[mcp_servers.docs]\ncommand = "docs"\n[tui]\nx = 1\n',
        'mcp_servers = {docs = {command = "docs"}}\n',
    ],
)
def test_codexs_toml_is_kept_and_restored(project, text):
    project.write(".codex/config.toml", text)
    project.ok("setup", "codex")
    edited = tomllib.loads(project.read(".codex/config.toml"))
    assert edited["mcp_servers"].pop("compound")["args"] == ["mcp"]
    assert edited == {"mcp_servers": {}} | tomllib.loads(text)
    project.ok("setup", "codex", "--remove")
    assert project.read(".codex/config.toml") == text


@pytest.mark.parametrize(
    "text",
    [
        "# Your patch layer\n[]\n",
        "[] # None yet",
        "# Mixed\r\n- id: a\n  disabled: true\r\n",
        "# 注释\n- id: a\n  config:\n    home: !!js process.env.HOME\n# The end",
        "---\r\n  - id: a\r\n    disabled: true\r\n",
        '[\n  {"id": "a", "disabled": true}\n]\n',
    ],
)
def test_dshs_patch_file_is_kept_and_restored(project, home, text):
    def patches(text):
        return yaml.load(text, yaml.BaseLoader)

    dsh = Project(home / ".dsh")
    dsh.write("profiles/mine/cordis.patch.yml", text)
    project.ok("setup", "dsh", "--profile", "mine")
    ours, *theirs = patches(dsh.read("profiles/mine/cordis.patch.yml"))
    assert (dsh.root / "profiles/mine" / ours["insert"][0]["name"]).is_file()
    assert theirs == patches(text)
    assert project.ok("setup", "dsh", "--profile", "mine")["changes"] == []
    project.ok("setup", "dsh", "--profile", "mine", "--remove")
    assert dsh.read("profiles/mine/cordis.patch.yml") == text


@pytest.mark.parametrize("flags", [[], ["--remove"]])
@pytest.mark.parametrize(
    ("host", "path", "content"),
    [
        ("claude", ".claude/settings.json", '{"env": {},}'),
        ("claude", ".claude/settings.json", '{"hooks": []}'),
        ("claude", ".claude/settings.json", '{"hooks": {"Stop": "x"}}'),
        ("claude", ".claude.json", "[]"),
        ("claude", ".claude.json", "{}".encode("utf-16")),
        ("codex", ".codex/config.toml", "model = o3"),
        ("codex", ".codex/config.toml", "mcp_servers = 1"),
        ("dsh", ".dsh/cordis.patch.yml", "[]\n- id: a\n"),
        ("dsh", ".dsh/cordis.patch.yml", "id: a\n"),
    ],
)
def test_a_file_that_will_not_parse_stops_everything(project, home, host, path, content, flags):
    file = Project(home).write(path, content)
    before = tree(home)
    error = project.error("setup", host, "--user", *flags)
    assert error["error"] == "INVALID_SETTINGS" and str(file) in error["message"]
    assert tree(home) == before


def test_what_a_person_edited_is_neither_replaced_nor_removed(project):
    project.ok("setup", "claude")
    skill = project.write(f".claude/skills/{SKILL}", "Mine now.")
    settings = json.loads(project.read(".claude/settings.json"))
    settings["hooks"]["Stop"][0]["hooks"][0]["timeout"] = 20
    settings["hooks"]["SessionStart"][0]["hooks"] += THEIR_HOOK["hooks"]
    project.write(".claude/settings.json", json.dumps(settings))
    servers = '{"mcpServers": {"compound": {"command": "uv", "args": ["run", "compound", "mcp"]}}}'
    project.write(".mcp.json", servers)

    again = project.ok("setup", "claude")
    assert (again["changes"], len(again["warnings"])) == ([], 3)
    assert len(project.ok("setup", "claude", "--remove")["warnings"]) == 3
    assert (skill.read_text(), project.read(".mcp.json")) == ("Mine now.", servers)
    left = hooks(project.read(".claude/settings.json"))
    assert left == {"SessionStart": ["./lint.sh"], "Stop": [CLAUDE_HOOK]}


def server(command):
    return json.dumps({"mcpServers": {"compound": {"command": command, "args": ["mcp"]}}})


def stop_hook(command):
    handler = {"type": "command", "command": command, "timeout": 5}
    return json.dumps({"hooks": {"Stop": [{"hooks": [handler]}]}})


@pytest.mark.parametrize("command", ["compound", "./.venv/bin/compound", "/opt/bin/compound"])
@pytest.mark.parametrize(
    ("arguments", "path", "text"),
    [
        (["claude"], ".mcp.json", server("@")),
        (["claude", "--user"], ".claude.json", server("@")),
        (["claude"], ".claude/settings.json", stop_hook("@ hook")),
        (["claude", "--user"], ".claude/settings.json", stop_hook("@ hook")),
        (["gemini"], ".gemini/settings.json", server("@")),
        (["copilot"], ".github/mcp.json", server("@")),
        (
            ["codex"],
            ".codex/config.toml",
            '[mcp_servers.compound]\ncommand = "@"\nargs = ["mcp"]\n',
        ),
        (
            ["cursor"],
            ".cursor/hooks.json",
            '{"version": 1, "hooks": {"preCompact": [{"command": "@ hook", "timeout": 5}]}}',
        ),
        (
            ["dsh", "--user"],
            ".dsh/cordis.patch.yml",
            "- insert: [{id: compound, name: ./dsh-compound/plugin.mjs, config: {program: @}}]\n",
        ),
        (["opencode"], ".opencode/plugins/compound.js", "// Runs @.\n"),
    ],
)
def test_an_entry_written_by_hand_outlives_setup(project, home, arguments, path, text, command):
    place = Project(home) if "--user" in arguments else project
    place.write(path, text := text.replace("@", command))
    for flags in (["--remove"], [], [], ["--remove"]):
        project.ok("setup", *arguments, *flags)
        assert command in place.read(path)
    assert place.read(path) == text


@pytest.mark.parametrize("flags", [[], ["--user"]])
def test_a_path_that_a_person_changed_after_setup_stays(project, home, flags):
    project.ok("setup", "claude", *flags)
    place, path = (Project(home), ".claude.json") if flags else (project, ".mcp.json")
    place.write(path, server("/opt/bin/compound"))
    for more in ([], ["--remove"]):
        project.ok("setup", "claude", *flags, *more)
        assert place.read(path) == server("/opt/bin/compound")


def test_a_skill_copied_by_hand_and_a_comment_in_the_servers_table_stay(project):
    skill = project.write(f".agents/skills/{SKILL}", Project(ROOT).read(f"skills/{SKILL}"))
    project.ok("setup", "codex")
    text = project.read(".codex/config.toml").replace("args", "# Ask Li first.\nargs")
    project.write(".codex/config.toml", text)
    project.ok("setup", "codex", "--remove")
    assert skill.exists() and project.read(".codex/config.toml") == text


def test_a_setup_whose_skills_were_not_committed_is_still_removed(project):
    project.ok("setup", "claude")
    shutil.rmtree(project.root / ".claude/skills")
    project.ok("setup", "claude", "--remove")
    assert tree(project.root) == {}


def test_a_file_saved_meanwhile_stops_every_write(project):
    project.write(".mcp.json", "{}")
    planned = setup.plan(Workspace(project.root), "claude")
    project.write(".mcp.json", '{"theirs": 1}')
    with pytest.raises(CompoundError, match="changed while"):
        planned.apply()
    assert list(filter(None, tree(project.root).values())) == [b'{"theirs": 1}']


def test_an_edited_row_keeps_its_plugin(project, home):
    project.ok("setup", "dsh")
    patch = home / ".dsh/cordis.patch.yml"
    patch.write_text(edited := patch.read_text() + "      waitMs: 300\n")
    assert "the compound row" in project.ok("setup", "dsh", "--remove")["warnings"][0]
    assert patch.read_text() == edited and (home / ".dsh/dsh-compound/plugin.mjs").exists()


def test_an_older_releases_skill_is_renewed_and_crlf_is_no_edit(project, tmp_path, monkeypatch):
    Project(tmp_path / "old").write(SKILL, "Old.\n")
    with monkeypatch.context() as older:
        older.setattr(copies, "skills_folder", lambda: tmp_path / "old")
        project.ok("setup", "codex")
    project.write(f".agents/skills/{SKILL}", "Old.\r\n")
    assert project.ok("setup", "codex")["warnings"] == []
    assert "compound recall" in project.read(f".agents/skills/{SKILL}")


def test_dshs_plugin_stays_until_its_last_project_leaves(project, home, tmp_path):
    other, deleted = Project(tmp_path / "other"), Project(tmp_path / "deleted")
    for each in (project, other, deleted):
        each.ok("setup", "dsh", "--workspace", each.root)
    shutil.rmtree(deleted.root)
    (warning,) = project.ok("setup", "dsh", "--remove")["warnings"]
    assert str(other.root) in warning and "compound" in (home / ".dsh/cordis.patch.yml").read_text()
    assert tree(project.root) == {}
    other.ok("setup", "dsh", "--remove", "--workspace", other.root)
    assert tree(home) == {}


def test_the_skills_stay_while_another_profile_is_set_up(project):
    for profile in ("web", "sdk"):
        project.ok("setup", "dsh", "--profile", profile)
    project.ok("setup", "dsh", "--profile", "web", "--remove")
    assert (project.root / ".dsh/skills" / SKILL).exists()
    project.ok("setup", "dsh", "--profile", "sdk", "--remove")
    assert tree(project.root) == {}


@posix_only
def test_skills_that_two_hosts_share_stay_until_both_leave(project):
    project.write(".agents/skills/theirs/SKILL.md", "Theirs.")
    (project.root / ".claude").mkdir()
    (project.root / ".claude/skills").symlink_to("../.agents/skills")
    before = tree(project.root)
    project.ok("setup", "claude")
    project.ok("setup", "codex")
    project.ok("setup", "claude", "--remove")
    assert (project.root / ".agents/skills" / SKILL).exists()
    project.ok("setup", "claude")
    project.ok("setup", "--all", "--remove")
    assert tree(project.root) == before


@posix_only
@pytest.mark.parametrize("link", [".claude", ".mcp.json", f".claude/skills/{SKILL}"])
def test_a_link_out_of_the_project_is_refused(project, home, link):
    (project.root / link).parent.mkdir(parents=True, exist_ok=True)
    (project.root / link).symlink_to(home / "elsewhere")
    assert project.error("setup", "claude")["error"] == "UNSAFE_PATH"
    assert tree(home) == {}


@posix_only
def test_a_dotfile_managers_link_and_a_private_mode_survive(project, home):
    real = Project(home).write("dotfiles/claude.json", "{}\n")
    real.chmod(0o600)
    (home / ".claude.json").symlink_to(real)
    project.ok("setup", "claude", "--user")
    assert "mcpServers" in real.read_text() and real.stat().st_mode & 0o777 == 0o600
    project.ok("setup", "claude", "--user", "--remove")
    assert (home / ".claude.json").is_symlink() and real.read_text() == "{}\n"


def test_it_says_how_to_mend_the_path(project, monkeypatch):
    folder = Path(shutil.which("compound")).parent
    monkeypatch.setenv("PATH", os.curdir)
    (warning,) = project.ok("setup", "dsh")["warnings"]
    assert f"not on the PATH. Add {folder} to" in warning
    monkeypatch.setattr(sys, "prefix", str(project.write("pipx_metadata.json", "{}").parent))
    assert "`pipx ensurepath`" in project.ok("setup", "dsh")["warnings"][0]


@pytest.mark.parametrize(
    "arguments",
    [
        ["vim"],
        ["dsh", "--profile", "wbe"],
        ["dsh", "--profile", "../.."],
        ["claude", "--profile", "web"],
        ["claude", "--user", "--workspace", "."],
    ],
)
def test_bad_arguments_write_nothing(project, home, arguments):
    assert project.error("setup", *arguments)["error"] == "INVALID_INPUT"
    assert tree(project.root, home) == {}


def test_text_output(project):
    assert "Would create" in project.run("setup", "codex", "--dry-run", "--format", "text").out
    assert "/hooks" in project.run("setup", "codex", "--format", "text").out


VALUES = st.recursive(
    st.none() | st.text(max_size=3) | st.integers(2, 4),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from('ab"'), inner),
)


@given(VALUES, VALUES, st.sampled_from([None, 0, 2, "\t"]))
def test_rewritten_json_means_the_new_value(old, new, indent):
    assert json.loads(json_text.rewritten(json.dumps(old, indent=indent), new)) == new


@pytest.mark.parametrize(
    ("host", "file"), [("claude", ".claude/settings.json"), ("codex", ".codex/hooks.json")]
)
def test_the_first_releases_hooks_are_upgraded(project, host, file):
    project.ok("setup", host)
    current = json.loads(project.read(file))
    old = json.loads(project.read(file).replace(CLAUDE_HOOK, CODEX_HOOK).replace(" ; exit 0", ""))
    del old["hooks"]["PreToolUse"]
    project.write(file, json.dumps(old))
    assert not [text for text in project.ok("setup", host)["warnings"] if "hook" in text]
    assert json.loads(project.read(file)) == current


@posix_only
@pytest.mark.parametrize("command", [CLAUDE_HOOK, CODEX_HOOK, GEMINI_HOOK])
@pytest.mark.parametrize("shell", ["sh", "bash", "pwsh"])
def test_a_committed_hook_works_with_compound_and_exits_0_without(project, shell, command):
    if not (path := shutil.which(shell)):
        pytest.skip(f"needs {shell}")

    others = [one for one in os.get_exec_path() if not shutil.which("compound", path=one)]
    folders = os.pathsep.join([str(project.root / "bin"), *others])

    def run():
        env = os.environ | {"PATH": folders, "POWERSHELL_TELEMETRY_OPTOUT": "1"}
        options = {"env": env, "cwd": project.root, "capture_output": True}
        return subprocess.run([path, "-c", command], input=b"event\n", **options)

    missing = run()
    assert (missing.returncode, missing.stdout) == (0, b"")
    if command != CODEX_HOOK and shell != "pwsh":
        assert missing.stderr == b""
    project.write("bin/compound", '#!/bin/sh\nread given; echo "$@" $given\n').chmod(0o755)
    assert run().stdout == b"hook event\n"
