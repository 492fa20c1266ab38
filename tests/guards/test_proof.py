"""A guard is proven, or it is refused."""

import json

import pytest
from guard_support import BAD, GOOD, GUARD, LESSON, RECORD, guarded
from support import Project

from compound import api
from compound.base.errors import CompoundError
from compound.guards import proof, scanner
from compound.guards.guard import Guard, lines_with
from compound.guards.scanner import Scanner

TEXT = {
    "paths": ["Dockerfile"],
    "text": "FROM …:latest",
    "bad": "FROM a:latest",
    "good": "FROM a:1",
}


def update(project, *flags, **fields):
    return project.run("update", "ext-diff", "--input", "-", *flags, stdin=json.dumps(fields))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"bad": GOOD}, "does not match its `bad`"),
        ({"good": BAD}, "matches its `good`"),
        ({"good": f"{BAD}  # compound:allow ext-diff"}, "matches its `good`"),
        ({"good": None}, "lacks `good`"),
        ({"paths": []}, "lacks `paths`"),
        ({"rule": {"kind": "no_such_kind"}}, "Kind `no_such_kind` is invalid"),
        ({"rule": {"kinds": "call"}}, "unknown field `kinds`"),
        ({"rule": "run($$$)"}, "an ast-grep rule object"),
        ({"language": "cobol"}, "no language `cobol`"),
        ({"text": "git"}, "either"),
        ({"text": "…", "rule": None, "language": None}, "one line"),
        ({"constraints": {}}, "no keys but"),
    ],
)
def test_what_is_not_proven_is_refused(project, change, cause):
    error = project.refused(**LESSON, guards=[GUARD | change])
    assert error["error"] == "BAD_GUARD" and cause in error["message"]
    assert not (project.root / RECORD).exists()


def test_it_must_not_match_the_fix(project):
    project.write("src/a.py", f"import os\n{BAD}\n")
    error = project.refused(**LESSON, guards=[GUARD], files=["src/a.py:2"])
    assert "the fix itself, at src/a.py:2" in error["message"]
    assert project.capture(**LESSON, guards=[GUARD], files=["src/a.py:1"])["guardMatches"]


def test_a_dry_run_says_where_it_matches(project):
    secret = "ghp_" + "a1B2c3D4e5" * 3 + "a1B2c3"
    project.write(".gitignore", "src/local.py\n")
    project.write("src/local.py", f"{BAD}\n")
    project.write("src/a.py", f"{BAD}; token = '{secret}'\n{BAD}  # compound:allow ext-diff\n")
    project.write("src/blob.py", b"\0")
    result = project.capture("--dry-run", "--brief", **LESSON, guards=[GUARD, TEXT])
    assert result["guardMatches"][0] == {
        "id": "ext-diff",
        "guard": 1,
        "files": 2,
        "count": 1,
        "allowed": 1,
        "places": [{"path": "src/a.py", "line": 1, "text": f"{BAD}; token = '[masked]'"}],
        "unchecked": ["src/blob.py: it is not text"],
    }
    assert result["warnings"][-1] == "Guard 2 of ext-diff covers no file today. Check its `paths`."
    assert not (project.root / RECORD).exists()


def test_update_proves_adds_and_removes(project):
    guarded(project)
    before = project.read(RECORD)
    assert "BAD_GUARD" in update(project, guards=[GUARD | {"good": BAD}]).err
    assert project.read(RECORD) == before
    added = json.loads(update(project, "--add", guards=[GUARD, TEXT]).out)
    assert [one["guard"] for one in added["guardMatches"]] == [1, 2]
    assert project.inspect("ext-diff")["metadata"]["guards"] == [GUARD, TEXT]
    assert update(project, guards=None).status == 0 and "guards" not in project.read(RECORD)


def test_numbers_and_flags_survive_the_front_matter(project):
    rule = {"kind": "identifier", "nthChild": {"position": 2, "reverse": True}}
    project.write("src/a.py", "[1,\n x,\n 2]\n")
    result = guarded(project, GUARD | {"rule": rule, "bad": "[1, x, 2]", "good": "[1, 2, x]"})
    assert [place["line"] for place in result["guardMatches"][0]["places"]] == [2]


def test_guards_survive_export_and_import(project, tmp_path):
    guarded(project, GUARD, TEXT)
    project.ok("export", "--output", tmp_path / "lessons.json")
    other = Project(tmp_path / "other").init()
    other.ok("import", tmp_path / "lessons.json", "--apply")
    for candidate in other.ok("inbox", "list")["candidates"]:
        other.ok("inbox", "approve", candidate["id"])
    assert other.inspect("ext-diff")["metadata"]["guards"] == [GUARD, TEXT]


@pytest.mark.parametrize(
    ("phrase", "line", "matches"),
    [
        ("npm install", "RUN  npm\tinstall -g x", True),
        ("npm install", "RUN pnpm install", False),
        ("npm install", "npm installer; npm install", True),
        ("FROM …:latest", "FROM a:latest2", False),
        ("FROM …:latest", ":latest FROM a", False),
        ("a.*b", "a-b", False),
        ("不要…缓存", "这里不要用缓存啊", True),
        ("…".join("a" * 200) + "…b", "b " + "a" * 100_000, False),
    ],
)
def test_text(phrase, line, matches):
    assert bool(list(lines_with(phrase, [line]))) == matches


@pytest.mark.parametrize(
    ("language", "rule", "code"),
    [
        ("python", {"pattern": "load($$$ARGS)"}, "load(1)"),
        ("python", {"any": [{"pattern": "eval($A)"}, {"pattern": "exec($A)"}]}, "exec(a)"),
        ("python", {"kind": "call", "not": {"has": {"pattern": "safe"}}}, "f()"),
        ("python", {"kind": "identifier", "regex": "colou?r|hue"}, "hue"),
        ("python", {"kind": "identifier", "regex": r"^\x61$"}, "a"),
        ("python", {"pattern": {"context": "class A: x = 1", "selector": "assignment"}}, "x = 1"),
        ("php", {"pattern": "echo $A;"}, "<?php ECHO $b;"),
        ("tsx", {"pattern": "<img $$$ />"}, "const a = <img src='b' />"),
        ("rust", {"pattern": "$A.unwrap()"}, 'fn f() { g(r"").unwrap(); }'),
    ],
)
def test_the_search_for_words_hides_no_match(language, rule, code):
    with Scanner() as scanner:
        scan = scanner.scan(
            [Guard("a", 1, ["*"], language, rule, "", str(rule), "")], "a", code.encode()
        )
    assert len(scan.matches) == 1 and not scan.unchecked


def test_without_ast_grep_no_rule_is_saved_and_its_files_are_unchecked(project, monkeypatch):
    guarded(project, GUARD, TEXT)
    project.write("src/a.py", f"{BAD}\n")
    project.write("Dockerfile", "FROM node:latest\n")
    for module in (scanner, proof):
        monkeypatch.setattr(module, "parser_folder", lambda: "")
    found = api.check(base="main", workspace=project.root)["findings"]
    assert [(one["code"], one["path"]) for one in found] == [
        ("REPEATED", "Dockerfile"),
        ("UNCHECKED", "src/a.py"),
    ]
    with pytest.raises(CompoundError, match="ast-grep-py is not installed"):
        api.update({"guards": [GUARD]}, "ext-diff", workspace=project.root)


def test_lines_may_end_in_a_carriage_return_alone(project):
    project.write("src/a.py", f"# A comment.\r{BAD}\r")
    assert guarded(project)["guardMatches"][0]["count"] == 1


def test_the_report_lists_a_guard_that_is_not_proven(project):
    guarded(project)
    project.write(RECORD, project.read(RECORD).replace("argument_list", "dictionary"))
    (item,) = project.ok("report", "--reason", "broken", "--brief")["todo"]
    assert item["id"] == "ext-diff" and "is not proven" in item["message"]


@pytest.mark.parametrize(
    ("rule", "is_told"),
    [({"pattern": "run('git', 'diff')"}, True), ({"pattern": "run($$$)", "regex": "diff"}, False)],
)
def test_a_rule_that_knows_one_kind_of_quotes_is_told_so(project, rule, is_told):
    guard = GUARD | {"rule": rule, "bad": "run('git', 'diff')", "good": "run('git', 'log')"}
    warnings = project.capture(guards=[guard])["warnings"]
    assert any("other kind of quotes" in warning for warning in warnings) == is_told
