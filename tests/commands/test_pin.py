import pytest
from pool_fix import AFTER, BEFORE, fixed
from support import OWN

THEIRS = """\
---
title: 'Theirs'   # as written
files:
- src/a.py
status: active
---
See `src/b.py:12`, `src/gone.py`, `dist/out.js`, `docs/solutions/other.md` and `os.path`.
"""
PATH = "docs/solutions/bugs/theirs.md"


@pytest.fixture
def theirs(project):
    for path in ("src/a.py", "src/b.py", "dist/out.js"):
        project.write(path, f"name = '{path}'\n")
    project.write(".gitignore", "dist\n")
    project.write("docs/solutions/other.md", "# Other\n")
    project.write(PATH, THEIRS)
    project.commit()
    return project


def statuses(result):
    return {row["id"]: row["status"] for row in result["records"]}


@pytest.mark.parametrize(
    "text", [THEIRS, THEIRS.replace("\n", "\r\n"), "# Plain\n\n`src/a.py` `src/b.py`"]
)
def test_pin_only_adds_its_own_lines(theirs, text):
    theirs.write(PATH, text)
    theirs.commit()
    assert statuses(theirs.ok("pin", "--all")) == {"bugs/theirs": "pinned", "other": "no-files"}
    assert theirs.git("diff", "--numstat").split()[1:] == ["0", PATH]
    assert "schema" not in theirs.read(PATH)
    shown = theirs.inspect("theirs")
    assert [file["path"] for file in shown["evidenceFiles"]] == ["src/a.py", "src/b.py"]
    assert shown["freshness"] == "fresh"
    assert statuses(theirs.ok("pin", "theirs")) == {"bugs/theirs": "unchanged"}


def test_an_uncommitted_change_is_shown_and_then_accepted(theirs):
    theirs.ok("pin", "--all")
    pinned = theirs.read(PATH)
    theirs.write("src/a.py", "name = 'new'\n")
    assert statuses(theirs.ok("pin", "--all"))["bugs/theirs"] == "needs-accept"
    assert theirs.error("pin", "--all", "--accept")["error"] == "INVALID_INPUT"
    (change,) = theirs.ok("pin", "theirs")["records"][0]["changes"]
    assert change["diff"].split("\n")[1:3] == ["-name = 'src/a.py'", "+name = 'new'"]
    assert (theirs.read(PATH), theirs.inspect("theirs")["freshness"]) == (pinned, "drifted")
    theirs.ok("pin", "theirs", "--accept")
    assert len(set(theirs.read(PATH).split("\n")) - set(pinned.split("\n"))) == 1
    theirs.commit()
    theirs.git("reset", "-q", "--soft", "HEAD~1")
    theirs.commit("Squashed")
    assert theirs.inspect("theirs")["evidenceStatus"] == "unchanged"


def test_an_intact_entry_is_left_alone_but_for_its_move(project):
    fixed(project)
    before = project.read(f"{OWN}/redis-pool.md")
    project.git("mv", "src/pool.py", "src/moved.py")
    project.write("src/moved.py", "# Edited\n" + AFTER)
    project.ok("pin", "--all")
    assert project.read(f"{OWN}/redis-pool.md") == before.replace("src/pool.py", "src/moved.py")


def test_accepting_moves_a_stale_anchor_to_the_new_lines(project):
    fixed(project)
    project.write("src/pool.py", AFTER.replace("'ok'", "'fine'"))
    assert "'fine'" in project.run("pin", "redis-pool", "--format", "text").out
    assert project.inspect()["freshness"] == "stale"
    project.ok("pin", "redis-pool", "--accept")
    assert project.inspect()["freshness"] == "fresh"
    project.write("src/pool.py", BEFORE)
    assert project.inspect()["freshness"] == "stale"


def test_accepting_a_deleted_fix_anchors_none_of_its_neighbours(project):
    before = "def stop(worker):\n    worker.flush()\n    worker.wait()\n"
    fixed(project, before, before.replace("flush()\n", "flush()\n    worker.stdin.close()\n"))
    project.write("src/pool.py", before + "\nLIMIT = 1\n")
    project.commit()
    (warning,) = project.ok("pin", "redis-pool", "--accept")["warnings"]
    assert "was dropped" in warning
    project.write("src/pool.py", before.replace("flush()", "flush(True)"))
    assert project.inspect()["freshness"] == "drifted"


def test_a_file_that_moved_into_a_credential_folder_is_not_excerpted(project):
    fixed(project)
    project.git("mv", "src", ".aws")
    project.write(".aws/pool.py", AFTER.replace("'ok'", "'heron'"))
    project.ok("pin", "redis-pool", "--accept")
    pinned = project.read(f"{OWN}/redis-pool.md")
    assert ".aws/pool.py" in pinned and "heron" not in pinned


def test_lines_added_by_hand_become_an_anchor(project):
    project.write("a.py", AFTER)
    project.capture()
    path = f"{OWN}/redis-pool.md"
    project.write(path, project.read(path).replace("tags:", "files:\n  - a.py:7-8\ntags:"))
    project.ok("pin", "redis-pool")
    project.write("a.py", BEFORE)
    assert project.inspect()["freshness"] == "stale"


def test_a_broken_record_is_never_rewritten(theirs):
    broken = THEIRS.replace("'Theirs'", '"Theirs')
    theirs.write(PATH, broken)
    theirs.run("recall", "--query", "theirs")
    theirs.run("check")
    assert "line 2" in theirs.error("pin", "theirs")["message"]
    assert PATH in theirs.ok("pin", "--all")["warnings"][0]
    assert theirs.read(PATH) == broken


def test_a_dry_run_writes_nothing(theirs):
    assert statuses(theirs.ok("pin", "theirs", "--dry-run")) == {"bugs/theirs": "pinned"}
    assert theirs.read(PATH) == THEIRS


def test_a_short_path_is_pinned_if_only_one_file_has_it(project):
    for path in ("app/db/pool.py", "app/db/util.py", "app/ui/util.py"):
        project.write(path, f"name = '{path}'\n")
    project.write(PATH, "# Theirs\n\nSee `pool.py`, `db/pool.py` and `util.py`.\n")
    assert project.ok("pin", "--all")["records"][0]["status"] == "pinned"
    assert [f["path"] for f in project.inspect("theirs")["evidenceFiles"]] == ["app/db/pool.py"]
    assert project.ok("pin", "--all")["records"][0]["status"] == "unchanged"
