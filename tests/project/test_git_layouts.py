import os

import pytest
from pool_fix import AFTER, BEFORE, fixed, freshness
from support import OWN, Project, posix_only


def test_a_squash_merge_in_a_shallow_clone_with_autocrlf(project, tmp_path):
    project.commit()
    project.git("checkout", "-qb", "fix")
    fixed(project)
    project.git("checkout", "-q", "main")
    project.git("merge", "--squash", "fix")
    project.commit()
    options = ("-q", "--depth", "1", "--config", "core.autocrlf=true")
    project.git("clone", *options, project.root.as_uri(), str(tmp_path / "clone"))
    clone = Project(tmp_path / "clone")
    assert "\r\n" in clone.read("src/pool.py")
    assert clone.inspect()["freshness"] == "fresh"
    assert (freshness(clone, AFTER + "x = 1\n"), freshness(clone, BEFORE)) == ("intact", "stale")


def test_with_autocrlf_only_the_fix_is_anchored(project):
    project.git("config", "core.autocrlf", "true")
    fixed(project, BEFORE.replace("\n", "\r\n"), AFTER.replace("\n", "\r\n"))
    assert freshness(project, AFTER.replace("flush", "drain")) == "intact"


def test_a_worktree_has_its_own_records(project, tmp_path):
    project.commit()
    project.git("worktree", "add", "-q", str(tmp_path / "tree"))
    tree = Project(tmp_path / "tree")
    fixed(tree)
    assert freshness(tree, BEFORE) == "stale"
    assert not (project.root / "docs").exists()


def test_a_file_in_a_submodule(project, tmp_path):
    library = Project(tmp_path / "library").init()
    library.write("pool.py", BEFORE)
    library.commit()
    project.git(
        "-c", "protocol.file.allow=always", "submodule", "add", str(library.root), "libs/ui"
    )
    project.write("libs/ui/pool.py", AFTER)
    project.capture(files=["libs/ui/pool.py"])
    assert freshness(project, BEFORE, "libs/ui/pool.py") == "stale"
    assert project.ok("inspect", "redis-pool", cwd="libs/ui")["id"] == "redis-pool"


@pytest.mark.parametrize("setting", ["no commits", "no repository", "no git program"])
def test_without_history(tmp_path, monkeypatch, setting):
    project = Project(tmp_path / "project")
    if setting != "no repository":
        project.init()
    if setting == "no git program":
        monkeypatch.setenv("PATH", str(tmp_path))
    project.write("src/pool.py", AFTER)
    project.capture(files=["src/pool.py:7-8"])
    (project.root / "src/pool.py").rename(project.root / "moved.py")
    assert project.inspect()["freshness"] == "intact"
    assert project.ok("pin", "--all")["records"][0]["status"] == "pinned"
    assert project.ok("check")["findings"] == []
    assert project.run("check", "--base", "main").status == 2
    assert project.ok("inspect", "redis-pool", "--history")["history"] == []


def test_a_subfolder_uses_the_root_store(project):
    project.write("services/billing/a.py", "pass\n")
    draft = "kind: fact\ntitle: Bills are monthly\ntext: Yes.\nfiles: services/billing/a.py"
    saved = project.ok("capture", "--input", "-", stdin=draft, cwd="services/billing")
    assert saved["path"] == str(project.root / OWN / "bills-are-monthly.md")
    assert os.listdir(project.root / "services/billing") == ["a.py"]
    assert project.ok("recall", "--query", "bills", cwd="services")["results"]


def test_a_workspace_below_the_git_root(project):
    inner = Project(project.root / "apps/web")
    inner.write(".compound.toml", "")
    fixed(inner)
    inner.write("src/pool.py", BEFORE)
    report = inner.run("check", "--base", "HEAD", "--format", "github").out
    assert report.startswith("::warning file=apps/web/src/pool.py,")


@pytest.mark.parametrize(
    ("path", "text"),
    [
        (".compound-engineering/config.yaml", "# docs_root: other\ndocs_root: kb\n"),
        (".compound.toml", "\ufeffRoot = 'kb\\solutions'\r\n"),
    ],
)
def test_settings_move_the_records(project, path, text):
    project.write(path, text)
    assert project.capture()["path"] == str(
        project.root / "kb/solutions/dsh-compound/redis-pool.md"
    )
    assert project.found("redis") == ["redis-pool"]
    assert not (project.root / "docs").exists()


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("root = '../x'", "UNSAFE_PATH"),
        ("root = '.git'", "UNSAFE_PATH"),
        ("root = 3", "INVALID_SETTINGS"),
        ("root =", "INVALID_SETTINGS"),
    ],
)
def test_bad_settings(project, text, code):
    project.write(".compound.toml", text)
    assert project.refused()["error"] == code


def test_a_project_cannot_name_an_endpoint(project):
    project.write(".compound.toml", "[semantic]\nenabled = true\nurl = 'nowhere'\n")
    assert "semantic is not a setting here" in project.capture()["warnings"][0]


@posix_only
@pytest.mark.parametrize("link", ["docs", OWN, ".compound", "src"])
def test_nothing_goes_through_a_link_that_leaves(project, tmp_path, link):
    outside = Project(tmp_path / "outside")
    outside.write("a.md", "# Quokka\n")
    (project.root / link).parent.mkdir(parents=True, exist_ok=True)
    (project.root / link).symlink_to(outside.root)
    assert project.refused(files=["src/a.md"] if link == "src" else [])["error"] == "UNSAFE_PATH"
    assert "Quokka" not in str([project.run("list"), project.run("inspect", "a")])
    assert os.listdir(outside.root) == ["a.md"]


def test_git_hook_variables_do_not_redirect_it(project, tmp_path, monkeypatch):
    fixed(project)
    project.write("src/pool.py", BEFORE)
    monkeypatch.setenv("GIT_DIR", str(tmp_path / "elsewhere"))
    (stale, *_) = findings = project.ok("check", "--base", "HEAD")["findings"]
    assert stale["code"] == "STALE"
    monkeypatch.setenv("GIT_LITERAL_PATHSPECS", "1")
    assert project.ok("check", "--base", "HEAD")["findings"] == findings


def test_an_empty_git_folder_is_no_repository(tmp_path):
    (tmp_path / ".git").mkdir()
    plain = Project(tmp_path / "plain")
    plain.write("a.py", "x = 1\n")
    assert plain.capture(files=["a.py"])["path"].startswith(str(plain.root))
