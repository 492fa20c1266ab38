import contextlib
import re
import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import OWN

from compound.base import limits
from compound.base.errors import CompoundError
from compound.commands.check import record_faults
from compound.project.workspace import Workspace
from compound.records import edit, store
from compound.records.record import Record
from compound.records.values import as_day

FOREIGN = """\
---
title: Uploads time out
tags: [gateway, upload]
applies_when: A proxy sits in front
date: 2026-03-02
kind: Solution Article
---

# Uploads time out

## 症状 / Symptom

上传大文件时网关返回超时

## 2. What fixed it

Raise the limit.

```sh
## Root cause
```
"""


def read(text):
    return Record("x", "x.md", text if isinstance(text, bytes) else text.encode())


@pytest.mark.parametrize(
    "saved",
    [
        FOREIGN,
        "\ufeff" + FOREIGN,
        FOREIGN.replace("\n", "\r\n"),
        "\n \n" + FOREIGN,
        FOREIGN.replace("---\n", "--- \n"),
        FOREIGN.replace("title:", "Title:").replace("tags:", "TAGS:"),
        FOREIGN.replace("[gateway, upload]", "gateway, upload"),
        FOREIGN.replace("\n## ", "\n### ", 2),
        FOREIGN.replace("\n## ", "\n# ", 2),
        FOREIGN.replace("## ", "##\xa0"),
        re.sub(r"(?m)^## ([^R].*)", r"\1\n-----", FOREIGN),
        FOREIGN.replace("## ", "##\u3000"),
    ],
)
def test_another_tools_record_however_it_is_saved(saved):
    record = read(saved)
    assert (record.title, record.tags, record.kind) == (
        "Uploads time out",
        ["gateway", "upload"],
        "solution",
    )
    assert record.part("problem") == "上传大文件时网关返回超时"
    assert record.part("resolution").startswith("Raise the limit.")
    assert (record.part("rootCause"), record.part("whenToUse")) == (None, "A proxy sits in front")
    assert record.warnings == []


def test_lines_that_end_in_cr_are_named_not_misread(project):
    project.write("docs/solutions/a.md", FOREIGN.replace("\n", "\r"))
    assert "CR alone" in project.error("inspect", "a")["message"]


@pytest.mark.parametrize("encoding", ["gbk", "utf-16", "utf-16-le"])
def test_other_encodings_are_named_not_misread(project, encoding):
    project.write("docs/solutions/a.md", FOREIGN.encode(encoding))
    assert "not UTF-8" in project.error("inspect", "a")["message"]


@pytest.mark.parametrize(
    "spelling",
    [
        "2026-03-22",
        "2026/3/22",
        "2026.03.22",
        "20260322",
        "2026年3月22日",
        "22 March 2026",
        "Mar 22nd, 2026",
        "22/03/2026",
        "3/22/2026",
        "2026-03-22T08:00:00Z",
    ],
)
def test_date_spellings(spelling):
    assert as_day(spelling) == "2026-03-22"


@pytest.mark.parametrize("spelling", ["01/02/2026", "2026-02-30", "soon"])
def test_a_doubtful_date_is_not_guessed(spelling):
    assert as_day(spelling) is None


def test_broken_front_matter_gives_its_line_and_keeps_its_text():
    record = read(FOREIGN.replace("applies_when: A", "applies_when: `A`"))
    assert [problem[:2] for problem in record.problems] == [("BAD_FRONT_MATTER", 4)]
    assert record.title == "Uploads time out"
    assert "proxy sits in front" in record.sections[0].text


def test_ids_and_file_names(project):
    for path in ("a/same.md", "b/same.md", "a/Only One.MD", "README.md", "a/Template.md"):
        project.write(f"docs/solutions/{path}", "# A title\n")
    for name in ("a/Only One", "Only One", "Only One.md", "docs\\solutions\\a\\Only One.MD"):
        assert project.inspect(name)["id"] == "a/Only One"
    error = project.error("inspect", "same")
    assert error["error"] == "AMBIGUOUS_ID"
    assert "docs/solutions/b/same.md" in error["message"]
    assert project.error("inspect", "readme")["error"] == "ENOENT"
    assert project.error("inspect", "../../x")["error"] == "INVALID_ID"


def test_absent_values_are_null(project):
    project.write("docs/solutions/plain.md", "# Plain\n")
    shown = project.inspect("plain")
    assert (shown["freshness"], shown["evidenceStatus"]) == ("unpinned", "unknown")
    assert shown["metadata"]["rootCause"] is shown["metadata"]["createdAt"] is None


def test_a_higher_schema_is_read_but_never_edited(project):
    project.capture()
    path = f"{OWN}/redis-pool.md"
    project.write(path, project.read(path).replace("schema: 2", "schema: 3"))
    shown = project.inspect()
    assert shown["metadata"]["resolution"].startswith("Release")
    assert project.refused("--replace", shown["digest"])["error"] == "MALFORMED_RECORD"
    assert project.error("retire", "redis-pool")["error"] == "MALFORMED_RECORD"


def test_a_huge_record_is_refused(project):
    project.write("docs/solutions/big.md", "x" * (limits.RECORD_BYTES + 1))
    assert project.error("inspect", "big")["error"] == "TOO_LARGE"


PIECES = ["---\n", "\n", "\r\n", "  ", "- ", "files:", "path: a", "anchors:", "match: ", "title: "]
PIECES += [
    "schema: 2\n",
    "dsh_compound: {",
    "}",
    "[",
    "]",
    "&a ",
    "*a",
    "|",
    '"',
    "# ",
    "## Problem",
]
PIECES += ["```", "? ", "!x ", "retired: ", "\x85", "\r", "tags:", ": ", "x", "\t", "<<: ", "...\n"]


@settings(max_examples=600)
@given(st.lists(st.sampled_from(PIECES), max_size=25).map("".join))
def test_any_file_is_read_and_an_edit_is_exact_or_refused(middle):
    record = read(f"---\n{middle}\n---\nBody\n")
    assert record.title
    assert all(fault.line >= 1 for fault in record_faults.faults(record))
    assert isinstance(record.cited_paths, list)
    with contextlib.suppress(CompoundError):
        changed = edit.edited(record, {"retired": "2026-01-02", "files": [{"path": "b"}]})
        assert changed.fields == record.fields | {"retired": "2026-01-02", "files": [{"path": "b"}]}
        assert changed.body == record.body


def test_every_public_record_is_read(corpora):
    failures, records = {}, []
    for folder in corpora.iterdir():
        records += store.load_all(Workspace(folder), failures)
    names = [path.name.lower() for path in corpora.glob("*/docs/solutions/**/*.md")]
    assert len(records) == len([name for name in names if name not in ("template.md",)]) - len(
        list(corpora.glob("*/docs/solutions/README.md"))
    )
    assert failures == {}
    assert sum(bool(record.part("problem")) for record in records) > 0.98 * len(records)
    assert sum(bool(record.part("resolution")) for record in records) > 0.95 * len(records)


@pytest.mark.parametrize("typed", ["redis", "reids-pool", "Redis-Pool"])
def test_a_near_id_is_suggested(project, typed):
    project.capture()
    assert "Did you mean redis-pool?" in project.error("inspect", typed)["message"]


def test_a_title_may_be_underlined_but_a_rule_is_no_underline():
    record = read("Queue stalls\n====\n\n**Date**: today\n**By**: us\n---\n\n- Fix\n---\n")
    assert [section.heading for section in record.sections] == [record.title] == ["Queue stalls"]


@pytest.mark.parametrize("suffix", [".mdx", ".markdown"])
def test_other_markdown_suffixes_are_read(project, suffix):
    project.write(f"docs/solutions/birds{suffix}", "# Heron blocks the queue\n\nFeed it.\n")
    assert project.found("heron blocks the queue") == ["birds"]
    project.write("docs/solutions/birds.md", "# Egret\n")
    assert project.inspect(f"birds{suffix}")["title"] == "Heron blocks the queue"


def test_decomposed_names_are_found_as_they_are_typed(project):
    name = unicodedata.normalize("NFD", "café")
    project.write(f"docs/solutions/{name}.md", "# Menu\n")
    project.write(f"{name}/{name}.py", "x = 1\n")
    assert project.inspect("café")["title"] == "Menu"
    assert project.capture(files=["café/café.py"])["freshness"] == "fresh"
