import json
import re
import shutil

import pytest
from support import DATA, OWN, Project

CASES = json.loads((DATA / "schema1/expected/index/cases.json").read_bytes())
IDS = sorted(path.stem for path in (DATA / "schema1" / OWN).iterdir())
PROSE = ("title", "tags", "problem", "rootCause", "resolution", "whenToUse", "verification")


@pytest.fixture
def old(tmp_path):
    return Project(shutil.copytree(DATA / "schema1", tmp_path / "old"))


def case_parts(old, case):
    text = (DATA / "schema1/expected" / case["file"]).read_text("utf-8")
    arguments = [word.replace("WORKSPACE", str(old.root)) for word in case["argv"]]
    return arguments, json.loads(text)


def reflow(old):
    shutil.copytree(DATA / "schema1-prettier", old.root / OWN, dirs_exist_ok=True)


@pytest.mark.parametrize(
    "case", [c for c in CASES if "/" not in c["file"]], ids=lambda c: c["file"]
)
def test_inspect_gives_what_the_node_tool_gave(old, case):
    arguments, expected = case_parts(old, case)
    result = old.ok(*arguments)
    assert result["path"] == str(old.root / expected.pop("path").removeprefix("WORKSPACE/"))
    assert len(result["warnings"]) == len(expected.pop("warnings"))
    # Node cuts a long text in the middle of a sentence.
    opening = result["summary"]["problem"].removesuffix(" […]")
    assert opening and expected["summary"]["problem"].startswith(opening)
    result["summary"]["problem"] = expected["summary"]["problem"]
    assert {key: result[key] for key in expected} == expected


@pytest.mark.parametrize("case", [c for c in CASES if c["exit"]], ids=lambda c: c["file"])
def test_errors_keep_their_codes(old, case):
    arguments, expected = case_parts(old, case)
    if "bad-limit" in case["file"]:
        arguments[-1] = "101"
    assert old.error(*arguments)["error"] == expected["error"]


def test_recall_keeps_every_key(old):
    arguments, expected = case_parts(old, next(c for c in CASES if "chinese.json" in c["file"]))
    result = old.ok(*arguments)
    assert result.keys() >= expected.keys()
    assert result["results"][0].keys() >= expected["results"][0].keys()
    assert result["results"][0]["id"] == "chinese-worker-exit"


@pytest.mark.parametrize("name", IDS)
def test_the_old_drafts_are_still_accepted(old, name):
    expected = old.inspect(name)["metadata"]
    shutil.rmtree(old.root / "docs")
    old.write("src/legacy.js", "restored")
    saved = old.ok("capture", "--input", f"drafts/{name}.json")["metadata"]
    assert [saved[key] for key in PROSE] == [expected[key] for key in PROSE]


def test_records_read_the_same_after_prettier(old):
    before = {name: old.inspect(name) for name in IDS}
    reflow(old)
    for name in IDS:
        after = old.inspect(name)
        assert after["metadata"] == before[name]["metadata"]
        assert after["evidenceFiles"] == before[name]["evidenceFiles"]


@pytest.mark.parametrize("reflowed", [False, True])
def test_migration_loses_nothing(old, reflowed):
    before = {name: old.inspect(name) for name in IDS}
    if reflowed:
        reflow(old)
    assert [row["id"] for row in old.ok("migrate")["migrated"]] == IDS
    for name in IDS:
        after, expected = old.inspect(name), before[name]["metadata"]
        assert after["evidenceFiles"] == before[name]["evidenceFiles"]
        assert after["metadata"]["schemaVersion"] == 2
        for key in (*PROSE, "files", "createdAt", "updatedAt"):
            if (name, key) == ("hand-edited", "resolution"):
                assert "use a stopwatch stub." in " ".join(after["metadata"][key].split())
            else:
                assert after["metadata"][key] == expected[key], (name, key)
        assert "## Notes" not in after["body"]
    assert old.ok("migrate")["migrated"] == []
    assert reflowed or old.read(f"{OWN}/bom-crlf.md").startswith("\ufeff---\r\nschema: 2\r\n")


def test_migration_keeps_both_sides_of_a_rewritten_body(old):
    path = f"{OWN}/hand-edited.md"
    header, _, body = old.read(path).partition("\n\n")
    body = body.replace("It measured real elapsed time.", "The clock was real.")
    body = body.replace("## When to use", "## Links\n\nSee the wiki.\n\n## When to use")
    old.write(path, f"{header}\n\n{body}\nA last remark.\n")
    old.ok("migrate")
    migrated = old.inspect("hand-edited")
    assert migrated["metadata"]["rootCause"] == "The clock was real."
    for kept in ("It measured real elapsed time.", "## Links\n\nSee the wiki.", "A last remark."):
        assert kept in migrated["body"]


def test_a_dry_run_of_migrate_writes_nothing(old):
    assert len(old.ok("migrate", "--dry-run")["migrated"]) == len(IDS)
    assert old.inspect("english-retry")["metadata"]["schemaVersion"] == 1


def test_a_replace_upgrades_and_keeps_the_fingerprints(old):
    before = old.inspect("fenced-code")
    old.ok("capture", "--input", "drafts/fenced-code.json", "--replace", before["digest"])
    after = old.inspect("fenced-code")
    assert after["metadata"]["schemaVersion"] == 2
    assert after["metadata"]["createdAt"] == before["metadata"]["createdAt"]
    assert after["evidenceStatus"] == "changed"


def test_a_line_ending_conversion_is_unchanged(old):
    old.write("tests/retry.txt", old.read("tests/retry.txt").replace("\n", "\r\n"))
    assert old.inspect("hand-edited")["evidenceStatus"] == "unchanged"


def test_migration_keeps_small_edits_and_comments(old):
    path = f"{OWN}/english-retry.md"
    header, _, body = old.read(path).partition("\n---\n")
    cause = old.inspect("english-retry")["metadata"]["rootCause"]
    body = body.replace(cause, f"_{cause} >").replace("\nResult:", "\nRun it twice.\n\nResult:")
    old.write(path, f"{header}\n# Ask Lin first.\n---\n{body}")
    old.ok("migrate")
    migrated = old.inspect("english-retry")["metadata"]
    assert migrated["rootCause"] == f"_{cause} >"
    assert "twice" not in migrated["verification"]["command"]
    assert "Run it twice." in old.read(path) and "# Ask Lin first." in old.read(path)


def test_migration_keeps_headings_that_were_reworded_or_left_empty(old):
    path = f"{OWN}/headings-and-rules.md"
    header, _, body = old.read(path).partition("\n---\n")
    stored = old.inspect("headings-and-rules")["metadata"]
    inner = re.search(r"(?m)^## .*", "\n".join(str(stored[key]) for key in PROSE))[0]
    body = body.replace(f"\n{inner}\n", f"\n{inner} on Windows\n", 1)
    old.write(path, f"{header}\n---\n{body}\n## To be written\n")
    old.ok("migrate")
    assert f"{inner} on Windows" in old.read(path) and "## To be written" in old.read(path)
