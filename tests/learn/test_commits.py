"""`extract --git`, on real repositories."""

import json

import pytest
from support import DATA, Project

WRONG = "def save():\n    return run('git', 'diff', cwd=folder)\n"
RIGHT = WRONG.replace("'diff'", "'diff', '--no-ext-diff'")
WHY = "The patch was empty, because git ran diff.external."
FILLED = json.dumps({"rootCause": "git runs diff.external.", "resolution": "Pass --no-ext-diff."})


def commit(project, path, text, message="Change", day=None):
    project.write(path, text)
    project.git("add", "-A")
    project.git("commit", "-qm", message, *([f"--date=2026-03-{day}T12:00"] if day else []))


def fix(project, path="src/stash.py", message=f"Fix lost changes\n\n{WHY}", day=None):
    commit(project, path, WRONG)
    commit(project, path, RIGHT, message, day)


def offered(project):
    return project.ok("extract", "--git")["candidates"]


def titles(project):
    return [one["title"] for one in offered(project)]


def test_an_explained_fix_comes_first_and_a_chore_not_at_all(project):
    fix(project, message=f"Fix lost changes\n\n{WHY}\n\nSigned-off-by: Jane <j@example.invalid>")
    commit(project, "src/b.py", "b = 1\n", "修复崩溃")
    commit(project, "src/c.py", "c = 1\n", "Fix typo")
    commit(project, "src/d.py", "d = 1\n", "Add d")
    commit(project, "tests/test_a.py", "e = 1\n", f"Fix a test\n\n{WHY}")
    first, second = offered(project)
    assert (first["message"], second["title"]) == (WHY, "修复崩溃")
    assert first["diff"].split("\n") == [
        "@@ src/stash.py:2",
        " def save():",
        "-    return run('git', 'diff', cwd=folder)",
        "+    return run('git', 'diff', '--no-ext-diff', cwd=folder)",
    ]
    assert project.ok("inbox", "list")["candidates"] == [first, second]
    assert project.ok("inbox", "approve", "--all")["approved"] == []
    project.ok("extract", DATA / "dsh" / "logs")
    assert "--no-ext-diff" in project.run("inbox", "show", first["id"], "--format", "text").out


def test_approval_anchors_on_the_commit_though_the_file_has_moved(project):
    fix(project)
    project.git("mv", "src", "lib")
    commit(project, "lib/stash.py", f"import os\n\n\n{RIGHT}")
    (found,) = offered(project)
    saved = project.ok("inbox", "approve", found["id"], "--input", "-", stdin=FILLED)
    text = (project.root / saved["path"]).read_text()
    assert "unverified: true" in text and "Verification" not in text
    assert found["source"]["commit"] in text and offered(project) == []
    project.write("lib/stash.py", f"import sys\n\n\n{RIGHT}")
    assert project.inspect(saved["id"])["freshness"] == "intact"
    project.write("lib/stash.py", WRONG)
    assert project.inspect(saved["id"])["freshness"] == "stale"


def test_the_same_fix_made_again_is_one_candidate_and_ranks_higher(project):
    fix(project, "a.py", "Fix stashing", day=1)
    fix(project, "b.py", "Fix patches", day=2)
    commit(project, "c.py", "c = 1\n", "Fix the count", day=3)
    repeated, other = offered(project)
    assert other["title"] == "Fix the count" and repeated["count"] == 2
    assert repeated["again"][0].endswith(" Fix stashing")


@pytest.mark.parametrize("cause", ["undone", "captured", "named", "rejected"])
def test_what_is_gone_or_settled_is_left_out(project, cause):
    fix(project)
    (found,) = offered(project)
    if cause == "undone":
        commit(project, "src/stash.py", WRONG)
    elif cause == "captured":
        project.capture("--fix", "HEAD", files=["src/stash.py"])
    elif cause == "named":
        project.write("docs/solutions/a.md", f"# Stash\n\nSee {found['source']['commit'][:8]}.\n")
    else:
        project.ok("inbox", "reject", found["id"])
    assert offered(project) == project.ok("inbox", "list")["candidates"] == []


def test_twenty_at_a_time(project):
    for number in range(22):
        commit(project, f"m{number}.py", f"a = {number}\n", f"Fix crash {number}")
    first = offered(project)
    project.ok("inbox", "reject", first[0]["id"])
    assert len(first) == len(second := offered(project)) == 20 and second[:19] == first[1:]


def test_a_message_keeps_neither_its_diffs_password_nor_a_home_folder(project):
    commit(project, "db.yml", "password:\n  hunter2hunter2\n")
    message = "Fix login\n\nIn /home/jane/shop, hunter2hunter2 had expired."
    commit(project, "db.yml", "password:\n  swordfish99x\n", message)
    assert offered(project)[0]["message"] == "In ~/shop, [masked] had expired."


def test_no_credential_and_no_private_file_is_shown(project):
    key = "-----BEGIN RSA PRIVATE KEY-----\n{}\n-----END RSA PRIVATE KEY-----\n"
    lines = ["MIIEowIBAAKCAQEAx7Zq3vLk9Tn2Rb8YcW4dHs6FjP1uGe5AoXi0NmQrVt7yBzKl"] * 9
    token = "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"
    commit(project, "key.py", key.format("\n".join(lines)))
    lines[5] = lines[5].replace("x7Zq", "h3Rn")
    commit(project, "key.py", key.format("\n".join(lines)), f"Fix the key\n\nIt was {token}.")
    fix(project, ".ssh/setup.py")
    assert titles(project) == ["Fix the key"]
    (stored,) = (file.read_text() for file in project.root.rglob("commit-*.json"))
    assert "MIIEow" not in stored and token not in stored


def test_gits_settings_and_unusual_files_change_nothing(project):
    for setting in ("diff.noprefix", "diff.mnemonicPrefix", "log.showSignature", "color.ui"):
        project.git("config", setting, "always" if setting == "color.ui" else "true")
    commit(project, "我的 脚本.py", WRONG.replace("\n", "\r\n").encode())
    project.write("logo.bin", b"\0\1")
    commit(project, "我的 脚本.py", RIGHT.replace("\n", "\r\n").encode(), "Fix it")
    (found,) = offered(project)
    assert found["diff"].startswith("@@ 我的 脚本.py:2\n def save():\n-")


def test_a_workspace_in_a_subfolder_sees_only_its_own_fixes(project):
    fix(project, "web/a.py", "Fix the site")
    fix(project, "api/a.py", "Fix the server")
    (found,) = project.ok("extract", "--git", "--workspace", project.root / "api")["candidates"]
    assert found["title"] == "Fix the server" and found["diff"].startswith("@@ a.py:2\n def")


def test_a_shallow_clone_says_so(project, tmp_path):
    fix(project)
    project.git("clone", "-q", "--depth=1", project.root.as_uri(), str(tmp_path / "shallow"))
    result = Project(tmp_path / "shallow").ok("extract", "--git")
    assert result["candidates"] == [] and "git fetch --unshallow" in result["warnings"][0]


def test_without_commits_or_a_repository(project, tmp_path):
    assert offered(project) == []
    assert "needs git" in Project(tmp_path / "plain").error("extract", "--git")["message"]
    assert project.error("extract", "--git", "--all")["error"] == "INVALID_INPUT"


def test_a_fix_whose_statement_was_rewritten_is_anchored_where_it_stands(project):
    commit(project, "a.py", "run(\n    'git', 'diff',\n    '--binary',\n)\n")
    commit(
        project, "a.py", "run(\n    'git', 'diff',\n    '--binary', '--no-ext-diff',\n)\n", "Fix it"
    )
    today = "import os\n\ncall('git', 'diff-index', '--binary', '--no-ext-diff', tree)\n"
    commit(project, "a.py", today)
    saved = project.ok("inbox", "approve", offered(project)[0]["id"], "--input", "-", stdin=FILLED)
    assert saved["freshness"] == "fresh"
    project.write("a.py", today.replace("import os", "import sys"))
    assert project.inspect(saved["id"])["freshness"] == "intact"
    project.write("a.py", today.replace(" '--no-ext-diff',", ""))
    assert project.inspect(saved["id"])["freshness"] == "stale"


def test_a_partial_clone_is_told_why_it_cannot_be_read(project, tmp_path):
    fix(project)
    project.git("config", "uploadpack.allowFilter", "true")
    project.git("clone", "-q", "--filter=blob:none", project.root.as_uri(), str(tmp_path / "part"))
    assert "partial clone" in Project(tmp_path / "part").error("extract", "--git")["message"]
