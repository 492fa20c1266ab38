"""What a checkout cannot see is unknown, and what it can see is judged by git's whole history."""

import json
import os

import pytest
from pool_fix import AFTER, BEFORE, fixed
from support import OWN, Project, posix_only

RECORD = f"{OWN}/redis-pool.md"
LOCAL = ("-c", "protocol.file.allow=always")


def cloned(project, *flags):
    project.git("config", "uploadpack.allowFilter", "true")
    project.git("clone", "-q", *flags, project.root.as_uri(), "../clone")
    return Project(project.root.parent / "clone")


def cause(project):
    shown = project.inspect()
    assert shown["freshness"] == "unknown"
    assert project.run("check", "--fail-on", "stale").status == 0
    return shown["evidenceFiles"][0]["cause"]


def fails(project):
    return project.run("check", "--base", "main", "--fail-on", "stale").status == 1


@pytest.fixture
def with_submodule(project, tmp_path):
    library = Project(tmp_path / "library").init()
    library.write("pool.py", BEFORE)
    library.commit()
    project.git(*LOCAL, "submodule", "add", "-q", library.root.as_uri(), "vendor/lib")
    project.write("vendor/lib/pool.py", AFTER)
    project.capture(files=["vendor/lib/pool.py"], problem="See `vendor/lib/pool.py`.")
    project.git("-C", "vendor/lib", "commit", "-qam", "Fix")
    project.commit()
    return project


def test_a_submodule_that_is_not_checked_out(with_submodule):
    assert "submodule vendor/lib" in cause(cloned(with_submodule))


def test_a_branch_that_moves_an_ignored_submodule_back(with_submodule):
    with_submodule.git("config", "-f", ".gitmodules", "submodule.vendor/lib.ignore", "all")
    with_submodule.commit()
    with_submodule.git("-C", "vendor/lib", "checkout", "-q", "HEAD^")
    assert fails(with_submodule)


def test_an_ignored_file_in_another_clone(project):
    project.write(".gitignore", "local.ini\n")
    project.write("local.ini", "size = 4\n")
    project.capture(files=["local.ini"])
    project.commit()
    assert "git-ignored" in cause(cloned(project))


def test_a_sparse_checkout_keeps_its_citations_and_names(project):
    project.write("docs/solutions/note.md", "# Note\n\nSee `src/pool.py` and `open_pool`.\n")
    fixed(project, f"{BEFORE}open_pool = 1\n", f"{AFTER}open_pool = 1\n")
    project.git("sparse-checkout", "set", "docs")
    assert "sparse" in cause(project)
    project.ok("pin", "redis-pool", "--accept")
    assert "src/pool.py" in project.read(RECORD)


def test_a_repository_that_git_refuses(project, monkeypatch):
    fixed(project)
    project.git("mv", "src/pool.py", "src/moved.py")
    monkeypatch.setenv("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1")
    assert "safe.directory" in cause(project)
    checks = json.loads(project.run("doctor").out)["checks"]
    assert [one["status"] for one in checks if one["name"] == "git"] == ["problem"]


def test_a_branch_that_undoes_a_fix_in_a_partial_clone(project):
    fixed(project)
    project.git("checkout", "-qb", "topic")
    project.git("mv", "src/pool.py", "src/moved.py")
    project.write("src/moved.py", BEFORE)
    project.commit()
    clone = cloned(project, "--filter=blob:none")
    assert clone.run("check", "--base", "origin/main", "--fail-on", "stale").status == 1
    assert clone.ok("inspect", "redis-pool", "--history")["history"]


def test_a_twin_stays_a_twin_in_long_history_and_in_a_shallow_clone(project):
    project.write("tools/bench.py", f"import time\n{AFTER}")
    fixed(project)
    project.git("rm", "-q", "src/pool.py")
    project.commit("Drop the pool")
    head = project.git("rev-parse", "HEAD")
    commit = "commit refs/heads/main\ncommitter T <t@example.invalid> 1 +0000\ndata 0\n"
    stream = f"{commit}from {head}\n\n" + f"{commit}\n" * 400
    project.git("fast-import", "--quiet", stdin=stream.encode())
    (file,) = project.inspect()["evidenceFiles"]
    assert (file["freshness"], file["changedIn"]["subject"]) == ("stale", "Drop the pool")
    assert cloned(project, "--depth=1").inspect()["freshness"] == "stale"


@posix_only
def test_a_fix_cited_through_a_link(project):
    project.write("src/pool.py", BEFORE)
    os.symlink("src/pool.py", project.root / "pool.py")
    project.commit()
    project.write("src/pool.py", AFTER)
    project.capture(files=["pool.py"])
    project.commit()
    project.write("src/pool.py", AFTER.replace("flush", "drain"))
    assert project.inspect()["freshness"] == "intact"
    project.write("src/pool.py", BEFORE)
    assert fails(project)


def test_a_named_fix_that_was_reverted_is_stale(project):
    for text in (BEFORE, AFTER, BEFORE):
        project.write("src/pool.py", text)
        project.commit()
    assert project.capture("--fix", "HEAD^", files=["src/pool.py"])["freshness"] == "stale"


def test_a_named_fix_without_files_is_a_warning(project):
    project.commit()
    assert "--fix has no effect" in project.capture("--fix", "HEAD")["warnings"][0]


def test_an_anchor_of_a_newer_release_is_unknown_and_is_kept(project):
    fixed(project)
    project.write(RECORD, project.read(RECORD).replace("match: code", "match: grammar9"))
    project.write("src/pool.py", BEFORE)
    assert "newer" in cause(project)
    project.ok("pin", "redis-pool", "--accept")
    assert "grammar9" in project.read(RECORD)


def test_a_conflict_in_a_code_block_fails_while_git_holds_it_unmerged(project):
    project.capture(resolution="Run:\n\n```sh\nmake drain\n```")
    project.commit()
    project.git("branch", "topic")
    for branch in ("topic", "main"):
        project.git("checkout", "-q", branch)
        project.write(RECORD, project.read(RECORD).replace("drain", f"drain-{branch}"))
        project.commit()
    with pytest.raises(AssertionError):
        project.git("merge", "topic")
    assert project.run("check").status == 1
    project.commit()
    assert project.run("check").status == 0


def test_pin_names_a_conflict_in_the_front_matter(project):
    fixed(project)
    markers = "<<<<<<< HEAD\ntags: [a]\n=======\ntags: [b]\n>>>>>>> topic"
    project.write(RECORD, project.read(RECORD).replace("tags: [redis]", markers))
    assert "merge conflict" in project.error("pin", "redis-pool", "--accept")["message"]


def test_history_is_utf8_whatever_git_is_set_to(project):
    project.capture()
    project.commit("修复连接池")
    project.git("config", "i18n.logOutputEncoding", "gbk")
    assert project.ok("inspect", "redis-pool", "--history")["history"][0]["subject"] == "修复连接池"


@pytest.mark.parametrize("history", ["squashed", "shallow", "none"])
def test_a_namesake_is_no_move_where_history_cannot_tell(project, history):
    project.write("examples/pool.py", f"import sys\n{AFTER}")
    fixed(project)
    project.git("rm", "-q", "src/pool.py")
    project.commit()
    if history == "shallow":
        project = cloned(project, "--depth=1")
    else:
        (project.root / ".git").rename(project.root.parent / "old.git")
    if history == "squashed":
        project.init().commit()
    assert "cannot tell whether it became examples/pool.py" in cause(project)
