"""Export and import."""

import json
import shutil
import sys

import pytest
from conversations import waiting
from support import DATA, OWN, Project, posix_only

from compound import api
from compound.base import limits
from compound.records import store

AWKWARD = {
    "crlf.md": b"---\r\ntitle: Windows\r\n---\r\n\r\nText\r\n",
    "bom.md": "\ufeff# 网关超时\n\u2028no final newline".encode(),
    "深/层/gbk.md": "# 网关超时\n".encode("gbk"),
    "utf16.MD": "# Wide\n".encode("utf-16"),
    "broken.md": b"---\ntitle: *urgent* fix\n---\n",
    "future.md": b"---\nschema: 9\ntitle: Later\n---\n",
    "empty.md": b"",
    "empty.mdx": b"# Same id\n",
    ".rules/a b#1 %20.mdc": b"---\nglobs: *.py\n---\nText\n",
    "topic/README.Markdown": b"# Topic\n",
}
ENTRY = {
    "id": "1766000000000-0",
    "problem": "上传大文件时网关返回超时",
    "solution": "Raise proxy_read_timeout to 300 s.",
    "keywords": ["nginx", "网关"],
    "sourceSession": "private-session-id",
    "createdAt": "2026-03-02T10:00:00.000Z",
    "embedding": [0.125, 0.25],
}
SECOND = {"id": "2", "problem": "Fonts are blurry in print", "solution": "Embed them as outlines."}


@pytest.fixture
def target(tmp_path):
    return Project(tmp_path / "target").init()


def records(project):
    top = project.root / "docs/solutions"
    files = (file for file in top.rglob("*") if file.is_file())
    return {file.relative_to(top).as_posix(): file.read_bytes() for file in files}


def exported(project, *flags):
    return project.write("export.json", project.run("export", *flags).out)


def export_of(*entries, version=1):
    return json.dumps({"format": "compound-export", "version": version, "records": entries})


def lines(*entries):
    return "".join(json.dumps(entry, ensure_ascii=False) + "\n" for entry in entries)


def restore(project, file, *flags):
    assert project.ok("import", file, "--apply")["errors"] == []
    result = project.ok("inbox", "approve", "--all", *flags)
    assert result["skipped"] == [] == waiting(project)
    return result


def tally(result):
    return [len(result[key]) for key in ("new", "identical", "conflicting", "rejected", "errors")]


def test_every_record_comes_back_byte_for_byte(project, target):
    shutil.copytree(DATA / "schema1/docs", project.root / "docs")
    for path, data in AWKWARD.items():
        project.write(f"docs/solutions/{path}", data)
    file = exported(project)
    assert file.read_bytes().isascii()
    restore(target, file)
    assert records(target) == records(project) and len(records(target)) == 18
    assert tally(target.ok("import", file, "--apply")) == [0, 18, 0, 0, 0]
    assert exported(target).read_bytes() == file.read_bytes()


def test_the_public_corpora_come_back_byte_for_byte(project, target, corpora):
    for corpus in corpora.glob("*/docs/solutions"):
        skipped = shutil.ignore_patterns("README.md", "TEMPLATE.md")
        shutil.copytree(corpus, project.root / "docs/solutions" / corpus.parts[-3], ignore=skipped)
    allowed = "--allow-secret"  # One shows a dummy token.
    restore(target, exported(project, allowed), allowed)
    assert records(target) == records(project) and len(records(target)) > 1000


@posix_only
def test_names_that_only_windows_refuses_come_back(project, target):
    for name in ("Q: why?.md", "a\\b.md", "tab\there.md", "aux.md", "v1./x.md"):
        project.write(f"docs/solutions/{name}", "# Text\n")
    restore(target, exported(project))
    assert records(target) == records(project) and len(records(target)) == 5
    project.write("docs/solutions/..\\up.md", "# Text\n")
    assert "Rename it" in project.error("export")["message"]


def test_receipts_come_back_with_their_record(project, target):
    project.capture()
    for status in (0, 1):
        project.ok("verify", "redis-pool", "--", sys.executable, "-c", f"exit({status})")
    restore(target, exported(project))
    assert records(target) == records(project) and len(records(target)) == 3
    project.write(".gitignore", "receipts/\n")
    assert "receipts" not in project.ok("export")["records"][0]


@pytest.mark.parametrize(
    "path", ["a/x.json", "../../package.json", "dsh-compound/receipts/b/x.json", "b.md"]
)
def test_an_entry_brings_no_file_but_its_own_receipts(project, path):
    entry = {"path": "a.md", "text": "x", "receipts": [{"path": path, "text": "{}"}]}
    file = project.write("in.json", export_of(entry))
    assert project.error("import", file)["error"] == "UNSAFE_PATH"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gbk"])
def test_a_credential_is_exported_only_when_allowed(project, encoding):
    text = "# 登录\n\n密码是" + "Tr0ub4" + "dor9Zq7Lm\n"
    project.write("docs/solutions/a.mdx", text.encode(encoding))
    error = project.error("export", "--output", "out.json")
    assert error["error"] == "SECRET" and "a.mdx, line 3" in error["message"]
    assert not (project.root / "out.json").exists()
    with pytest.raises(api.CompoundError, match="credential"):
        api.export_records(workspace=project.root)
    allowed = api.export_records(allow_secret=True, workspace=project.root)
    assert allowed == project.ok("export", "--allow-secret") and len(allowed["records"]) == 1


@posix_only
def test_what_git_ignores_is_counted_and_not_named(project, tmp_path):
    project.write("docs/solutions/local/committed.md", "# Committed\n")
    project.commit()
    project.write(".gitignore", "local/\n*.own.md\n")
    project.write("docs/solutions/local/heron.md", "DB_PASS=" + "Tr0ub4" + "dor9Zq7Lm\n")
    project.write("docs/solutions/heron.own.md", "# Heron\n")
    (project.root / "docs/solutions/heron-link.own.md").symlink_to(tmp_path / "outside.md")
    done = project.run("export")
    assert [one["path"] for one in json.loads(done.out)["records"]] == ["local/committed.md"]
    assert "heron" not in done.out.lower()
    assert "private: 2 records." in done.out and "private: 2 records." in done.err


def test_an_ignored_clone_among_the_records_is_left_out(project):
    project.write(".gitignore", "heron/\n")
    for name in ("heron", "open"):
        Project(project.root / "docs/solutions" / name).init().write("a.md", "# Text\n")
    document = project.ok("export")
    assert [one["path"] for one in document["records"]] == ["open/a.md"]
    assert "heron" not in str(document)


@posix_only
def test_a_workspace_inside_an_ignored_folder_exports_nothing(project, tmp_path):
    project.write(".gitignore", "scratch/\n")
    file = project.write("scratch/app/docs/solutions/heron.md", "# Heron\n")
    file.with_name("heron-link.md").symlink_to(tmp_path / "outside.md")
    document = project.ok("export", "--workspace", "scratch/app")
    assert "heron" not in str(document) and "1 record." in document["warnings"][-1]


def test_without_git_to_ask_nothing_is_exported(project, monkeypatch):
    project.capture()
    monkeypatch.setenv("PATH", "")
    assert project.error("export")["error"] == "GIT_ERROR"


def test_records_land_in_the_targets_own_folder(project, target):
    project.capture()
    target.write(".compound.toml", "root = 'kb'\n")
    restore(target, exported(project))
    assert target.read("kb/dsh-compound/redis-pool.md") == project.read(f"{OWN}/redis-pool.md")


def test_export_overwrites_no_file(project):
    project.capture()
    assert project.ok("export", "--output", "out.json")["records"] == 1
    assert project.read("out.json") == project.run("export").out
    assert project.error("export", "--output", "out.json")["error"] == "ALREADY_EXISTS"


def test_a_preview_writes_nothing_and_a_conflict_waits_to_be_asked(project, target):
    for name in ("new", "same", "differs"):
        project.write(f"docs/solutions/{name}.md", f"# {name}\n")
    target.write("docs/solutions/same.md", "# same\r\n")
    target.write("docs/solutions/differs.md", "# Ours\n")
    file, before = exported(project), set(target.root.rglob("*"))
    preview = target.ok("import", file)
    assert tally(preview) == [1, 1, 1, 0, 0] and set(target.root.rglob("*")) == before
    assert "1 new, 1 identical, 1 conflicting" in target.run("import", file, "--format=text").out

    target.ok("import", file, "--apply")
    assert len(waiting(target)) == 2 and "new.md" not in records(target)
    result = target.ok("inbox", "approve", "--all")
    assert [one["id"] for one in result["approved"]] == ["new"]
    assert [one["error"] for one in result["skipped"]] == ["CONFLICT"]
    assert records(target)["differs.md"] == b"# Ours\n"

    (conflict,) = preview["conflicting"]
    assert target.ok("inbox", "show", conflict["id"])["conflict"] == conflict["digest"]
    target.ok("inbox", "approve", conflict["id"], "--replace", conflict["digest"])
    assert records(target)["differs.md"] == b"# differs\n"


def test_a_record_written_after_the_import_is_not_overwritten(project):
    file = project.write("in.json", export_of({"path": "a.md", "text": "# Theirs\n"}))
    (entry,) = project.ok("import", file, "--apply")["new"]
    project.write("docs/solutions/a.md", "# Ours\n")
    assert project.error("inbox", "approve", entry["id"])["error"] == "CONFLICT"


def test_a_credential_is_restored_only_when_allowed(project):
    text = "# Login\npostgres://app:made-up-pw@db.invalid/x\n"
    marked = text.replace("/x", "/x <!-- compound:allow-secret -->")
    file = export_of({"path": "a.md", "text": text}, {"path": "b.md", "text": marked})
    project.ok("import", project.write("in.json", file), "--apply")
    (left,) = project.ok("inbox", "approve", "--all")["skipped"]
    assert left["error"] == "SECRET" and "a.md, line 2" in left["message"]
    assert project.error("inbox", "approve", left["id"])["error"] == "SECRET"
    assert records(project) == {"b.md": marked.encode()}
    project.ok("inbox", "approve", "--all", "--allow-secret")
    assert records(project) == {"a.md": text.encode(), "b.md": marked.encode()}


@pytest.mark.parametrize(
    "path",
    [
        *("../a.md", "x/../../a.md", "..\\a.md", "/a.md", "C:/a.md", "\\\\host\\a.md"),
        *(".git/a.md", "x/.. /a.md", "a.py", "a\0.md", ""),
    ],
)
def test_no_path_leads_outside_the_records(project, path):
    file = project.write("in.json", export_of(*({"path": p, "text": "x"} for p in ("ok.md", path))))
    (error,) = project.ok("import", file, "--apply")["errors"]
    assert (error["record"], error["error"]) == (2, "UNSAFE_PATH")
    project.ok("inbox", "approve", "--all")
    assert list(project.root.parent.rglob("*.md")) == [project.root / "docs/solutions/ok.md"]


@posix_only
def test_nor_does_a_link_made_after_the_import(project):
    file = project.write("in.json", export_of({"path": "team/a.md", "text": "x"}))
    (entry,) = project.ok("import", file, "--apply")["new"]
    project.write("docs/solutions/README.md", "")
    (project.root / "docs/solutions/team").symlink_to(project.root)
    assert project.error("inbox", "approve", entry["id"])["error"] == "UNSAFE_PATH"
    assert project.error("import", file)["error"] == "UNSAFE_PATH"


def test_an_experience_becomes_an_unverified_record(project):
    file = project.write("experience.jsonl", lines(ENTRY, SECOND | {"id": "../../x"}))
    restore(project, file)
    assert project.found("网关") == ["experience-1766000000000-0"]
    text = project.read(f"{OWN}/experience-1766000000000-0.md")
    for kept in ("unverified: true", "tags: [nginx, 网关]", "2026-03-02", ENTRY["solution"]):
        assert kept in text
    for dropped in ("Root cause", "Verification", "0.125", "private-session-id"):
        assert dropped not in text
    assert tally(project.ok("import", file, "--apply")) == [0, 2, 0, 0, 0]
    assert project.run("check").status == 0


def test_a_changed_experience_conflicts(project):
    restore(project, project.write("a.jsonl", lines(ENTRY)))
    changed = project.write("a.jsonl", lines(ENTRY | {"solution": "Upload in chunks."}))
    (entry,) = project.ok("import", changed, "--apply")["conflicting"]
    assert project.ok("inbox", "approve", "--all")["approved"] == []
    record = project.ok("inbox", "approve", entry["id"], "--replace", entry["digest"])
    assert f"{ENTRY['solution']}\n\nUpload in chunks." in project.read(record["path"])
    assert tally(project.ok("import", changed)) == [0, 1, 0, 0, 0]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("value", [[], {}, "ab"])
def test_too_many_values_are_refused_before_they_are_parsed(project, monkeypatch, value, encoding):
    monkeypatch.setattr(limits, "IMPORT_VALUES", 100)
    crowded = json.dumps([ENTRY | {"keywords": [value] * 100}]).encode(encoding)
    assert project.error("import", project.write("a.json", crowded))["error"] == "TOO_LARGE"
    quoted = json.dumps([ENTRY | {"solution": '["{' * 200}]).encode(encoding)
    assert tally(project.ok("import", project.write("a.json", quoted))) == [1, 0, 0, 0, 0]


def test_an_experience_can_update_the_record_that_it_duplicates(project):
    restore(project, project.write("a.jsonl", lines(ENTRY)))
    twin = project.write("a.jsonl", lines(ENTRY | {"id": "other", "keywords": ["proxy"]}))
    (entry,) = project.ok("import", twin, "--apply")["new"]
    assert project.error("inbox", "approve", entry["id"])["error"] == "DUPLICATE"
    old = project.inspect("experience-1766000000000-0")
    assert (
        project.ok("inbox", "approve", entry["id"], "--replace", old["digest"])["id"] == old["id"]
    )


def test_many_experiences_are_held_against_the_records_and_each_other(project, monkeypatch):
    restore(project, project.write("a.jsonl", lines(ENTRY)))
    project.write("docs/solutions/Experience-9.mdx", "# Taken\n")
    twins = [ENTRY | {"id": "again"}, SECOND, SECOND | {"id": "3"}]
    others = [{"id": str(n), "problem": f"w{n}a w{n}b", "solution": f"w{n}c"} for n in range(9, 40)]
    project.ok("import", project.write("b.jsonl", lines(*twins, *others)), "--apply")
    scans, scan = [], store.scan
    monkeypatch.setattr(store, "scan", lambda *given: scans.append(1) or scan(*given))
    result = project.ok("inbox", "approve", "--all")
    refused = sorted(one["error"] for one in result["skipped"])
    assert refused == ["ALREADY_EXISTS", "DUPLICATE", "DUPLICATE"]
    assert len(result["approved"]) == 31 and 0 < len(scans) < 5


def test_a_rejected_entry_stays_rejected(project):
    file = project.write("a.jsonl", lines(ENTRY))
    project.ok("inbox", "reject", project.ok("import", file, "--apply")["new"][0]["id"])
    assert tally(project.ok("import", file, "--apply")) == [0, 0, 0, 1, 0]
    assert waiting(project) == []


@pytest.mark.parametrize("created", [1766000000000, "1766000000000", 1766000000.5])
def test_an_experiences_time_may_be_a_number(project, created):
    restore(project, project.write("a.jsonl", lines(SECOND | {"createdAt": created})))
    assert project.inspect("experience-2")["metadata"]["source"]["time"] == "2025-12-17T19:33:20Z"


@pytest.mark.parametrize("field", ["problem", "solution"])
def test_an_experiences_credential_is_masked(project, field):
    entry = SECOND | {field: "Use postgres://app:made-up-pw@db.invalid/x"}
    file = project.write("a.jsonl", lines(entry))
    assert "masked" in project.ok("import", file)["warnings"][0]
    restore(project, file)
    assert "app:[masked]@" in project.read(f"{OWN}/experience-2.md")


def test_bad_lines_are_reported_by_number_and_the_rest_is_taken(project):
    text = (
        lines(ENTRY) + "\n{cut\n" + lines([], {"problem": "x"}, ENTRY | {"solution": "x"}, SECOND)
    )
    result = project.ok("import", project.write("a.jsonl", text), "--apply")
    assert [error["line"] for error in result["errors"]] == [3, 4, 5, 6]
    assert result["errors"][3]["message"].endswith("with other content, by line 1.")
    assert len(waiting(project)) == 2


SAVED = {
    "BOM": lambda text: text.encode("utf-8-sig"),
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "CR": lambda text: text.replace("\n", "\r").encode(),
    "no final newline": lambda text: text.strip().encode(),
    "UTF-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "UTF-16 without BOM": lambda text: text.encode("utf-16-le"),
    "GBK": lambda text: text.encode("gbk"),
}


@pytest.mark.parametrize("form", SAVED)
def test_an_export_as_people_save_it(project, form):
    document = json.loads(export_of({"path": "a.md", "text": "# 网关\n"}))
    file = project.write("in", SAVED[form](json.dumps(document, indent=1, ensure_ascii=False)))
    if form == "GBK":
        assert "line 7: the text is not UTF-8" in project.error("import", file)["message"]
    else:
        restore(project, file)
        assert records(project) == {"a.md": "# 网关\n".encode()}


@pytest.mark.parametrize("form", SAVED)
def test_experiences_as_people_save_them(project, form):
    clean = project.ok("import", project.write("in", lines(SECOND, ENTRY)))
    file = project.write("in", SAVED[form](lines(SECOND, ENTRY)))
    if form.startswith(("GBK", "UTF-16")):
        assert "the text is not UTF-8" in project.error("import", file)["message"]
    else:
        assert project.ok("import", file) == clean


def test_experiences_gathered_in_an_array(project):
    clean = project.ok("import", project.write("in", lines(SECOND, ENTRY)))
    assert project.ok("import", project.write("in", json.dumps([SECOND, ENTRY], indent=2))) == clean


@pytest.mark.parametrize(
    ("text", "code", "cause"),
    [
        (export_of(version=2), "UNSUPPORTED_VERSION", "version 2"),
        (export_of({"path": "a.md", "text": "x"})[:-9], "INVALID_INPUT", "cut short"),
        (export_of({"path": "a.md", "base64": "!"}), "INVALID_INPUT", "record 1"),
        ("# Notes\n", "INVALID_INPUT", "line 1: It is not valid JSON"),
        pytest.param("x\n" * (limits.IMPORT_ENTRIES + 1), "TOO_LARGE", "100,000 lines", id="many"),
    ],
)
def test_a_file_that_cannot_be_imported(project, text, code, cause):
    error = project.error("import", project.write("in", text), "--apply")
    assert error["error"] == code and cause in error["message"]
