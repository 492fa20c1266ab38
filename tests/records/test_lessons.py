"""Lessons as teams keep them: many in a file, in other languages, and withdrawn by other tools."""

import json

import pytest
from hook_support import Conversation, configure, failure, prompt
from hypothesis import given, settings
from hypothesis import strategies as st

from compound.records import advice, lessons
from compound.records.record import Document, Record

TOLD = [
    ("Thumbnails come out rotated", "Portrait photos lie sideways.", "Call exif_transpose first."),
    ("Invoices are mailed twice", "Two cron hosts share a batch.", "Take an advisory lock."),
    ("Uploads stall behind the proxy", "Big videos stop at 99 percent.", "Disable buffering."),
]
QUESTION, FIX = "uploads stall behind the proxy, big videos stop at 99 percent", TOLD[2][2]
LOG_ENTRY = (
    "## [ERR-20260302-00{n}] {}\n\n**Logged**: 2026-03-02\n**Status**: resolved\n\n"
    "### Summary\n\n{}\n\n### Suggested Fix\n\n{}\n\n### Resolution\n\n"
    "- **Resolved**: 2026-03-03\n\n"
)
SHAPES = {
    "dated": ("", "## 2026-03-0{n}: {}\n\n{}\n\n**Rule**: {}\n\n"),
    "grouped": ("## Aktiv\n\n", "### {}\n\n**Fehler:** {}\n\n**Regel:** {}\n\n"),
    "deeper": ("## Archiv\n\n### März\n\n", "#### {}\n**問題**: {}\n**ルール**: {}\n\n"),
    "labelled list": ("", "## {}\n- **증상**: {}\n- **해결**: {}\n- **효과**: 통과\n\n"),
    "bullets": ("", "- **{}.** {}\n  **Next time:** {}\n\n"),
    "rows": (
        "## Mistakes\n\n| Day | What broke | Do this instead |\n|---|---|---|\n",
        "| 2026-03-0{n} | {}. {} | {} |\n",
    ),
    "bold lines": ("", "**{}**\n\nObjaw: {}\nFix: {}\n\n---\n\n"),
    "log": ("<!--\n## Title\n**Fix:** What to do.\n-->\n\n", LOG_ENTRY),
    "patterns": (
        "Read first.\n\n",
        "## Pattern {n}: {}\n\n**Problem:** {}\n\n**Solution:** {}\n\n",
    ),
}


def many(shape, told=TOLD):
    opening, layout = SHAPES[shape]
    entries = (layout.format(*lesson, n=n) for n, lesson in enumerate(told, 1))
    return f"# Team notes\n\n{opening}{''.join(entries)}"


def one(front="", heading="Solution", fix=FIX):
    return f"{front}# {TOLD[2][0]}\n\n## Problem\n\n{TOLD[2][1]}\n\n## {heading}\n\n{fix}\n"


def read(text):
    return Record("x", "x.md", text.encode())


def card(project, event=None):
    configure()
    return Conversation(project).send(event or prompt(QUESTION))


@pytest.mark.parametrize("path", ["tasks/lessons.md", "docs/solutions/team.md"])
@pytest.mark.parametrize("shape", SHAPES)
def test_each_of_many_lessons_is_a_hit_and_a_card(project, shape, path):
    project.write(".compound.toml", 'documents = ["tasks/*.md"]\n')
    project.write(path, many(shape).replace("\n", "\r\n"))
    hit = project.ok("recall", QUESTION)["results"][0]
    assert hit["fix"] == FIX
    assert "Uploads stall" in many(shape).split("\n")[hit["line"] - 1]
    assert FIX in card(project) and TOLD[1][2] not in card(project)
    project.write(path, many(shape).replace("Portrait", "Tall, narrow"))
    assert project.inspect(hit["id"])["fix"] == FIX


@pytest.mark.parametrize("shape", ["grouped", "bullets", "rows"])
def test_an_id_does_not_depend_on_the_lessons_before_it(shape):
    ids = [[one.id for one in lessons.of(read(many(shape, told)))] for told in (TOLD, TOLD[1:])]
    assert ids[0][1:] == ids[1]


def test_the_ids_of_a_file_and_of_its_sections_still_work(project):
    project.write(".compound.toml", 'documents = ["lessons.md"]\n')
    project.write("lessons.md", many("grouped"))
    project.write("docs/solutions/team.md", many("dated"))
    for name in ("lessons.md#aktiv", "team"):
        assert all(fix in project.inspect(name)["body"] for *_, fix in TOLD)


def test_an_entrys_quoted_error_is_its_symptom(project):
    entry = (
        "## {0} breaks\n\n### Error\n\n```\n{0}: lease {1} was revoked\n```\n\n### Fix\n\n{2}\n\n"
    )
    text = entry.format("heron", "token", FIX) + entry.format("walrus", "grant", "Wait.")
    project.write("docs/solutions/errors.md", text)
    assert FIX in card(project, failure("starting\nheron: lease token was revoked\nstopping"))


def test_a_lesson_with_many_parts_stays_one():
    steps = "".join(f"### Fix {n}\n\n**Problem:** A{n}.\n\n**Fix:** B{n}.\n\n" for n in range(4))
    for text in (one(fix=steps), one(heading="Cause") + steps.replace("###", "##")):
        assert len(lessons.of(read(text))) == 1


@pytest.mark.parametrize(
    "heading", ["Suggested Fix", "🔧 Cambios técnicos", "Lösung", "対処法", "해결", "Решение"]
)
def test_the_fix_is_found_in_other_languages(heading):
    assert advice.of(read(one(heading=heading))) == FIX


@pytest.mark.parametrize(
    "text",
    [
        one(heading="Solutions tried (did not work)", fix="Wait.")
        + f"\n## Final solution\n\n{FIX}",
        one(fix=f"### Attempt 1\n\nWait.\n\n### Then\n\n{FIX}"),
        one(heading="What didn't work", fix="**Fix:** Wait.") + f"\n## What worked\n\n{FIX}",
        one(fix=f"```\n// ❌ Wrong\nWait.\n// ✅ Correct\n{FIX}\n```"),
        f"# Uploads\n\nDate: 2026-03-02\n\n{FIX}\n\n## Failed attempts\n\nWait.\n",
    ],
)
def test_a_failed_attempt_is_never_the_fix(text):
    told = advice.of(read(text))
    assert FIX in told and "Wait" not in told and "2026" not in told


@pytest.mark.parametrize(
    ("name", "text", "is_offered"),
    [
        ("a", one("---\nstatus: resolved\n---\n"), True),
        ("a", one("---\nStatus: Deprecated\n---\n"), False),
        ("a", one('+++\nstatus = "rejected"\n+++\n'), False),
        ("a", one() + "\n## Status\n\nPartly superseded\n", True),
        ("a", one() + "\n## Status\n\nSuperseded by a later decision\n", False),
        ("_Archive/net/a", one("---\nstatus: resolved\n---\n"), False),
        ("archive/a", one("---\nstatus: Fixed\n---\n"), True),
        ("stalls/README", one(), True),
        ("a", one(fix=f"Status: rejected by the proxy\n\n{FIX}"), True),
        ("a", one().replace("# Up", "# [SUPERSEDED] Up"), False),
        ("memory", one(fix="[[ -f a ]]\n[[ -f b ]]\n[a](a.md)\n[b](b.md)\n[c](c.md)"), True),
        ("README", one(), False),
        ("stalls/README", f"# {QUESTION}\n\nDisable buffering.\n", True),
        ("archive/a", one("---\nstatus: active\n---\n"), True),
        ("index", f"# Index\n\n- [{QUESTION}](a.md)\n- [Other](b.md)\n", False),
        ("_template", one(), False),
        ("email-template", one(), True),
        ("new", one("---\ndate: YYYY-MM-DD\n---\n"), False),
    ],
)
def test_what_is_withdrawn_or_is_no_lesson_is_not_offered(project, name, text, is_offered):
    project.write(f"docs/solutions/{name}.md", text)
    assert bool(project.found(QUESTION)) == is_offered


def test_a_record_marked_stale_says_so(project):
    project.write("docs/solutions/a.md", one("---\nstatus: stale\n---\n"))
    assert project.ok("recall", "--brief", QUESTION)["results"][0]["status"] == "stale"
    assert "status: stale" in card(project)


def test_a_decision_is_one_lesson_and_its_successor_speaks_for_it(project):
    adr = "# {}\n\nDate: 2026-03-02\n\n## Status\n\n{}\n\n## Context\n\nMany write.\n\n"
    adr += "## Decision\n\n{}\n"
    project.write(".compound.toml", 'documents = ["adr"]\n')
    project.write("adr/4.md", adr.format("Engine for the billing ledger", "Accepted", "Use Mongo."))
    assert [hit["fix"] for hit in project.ok("recall", "billing ledger")["results"]] == [
        "Use Mongo."
    ]
    project.write(
        "adr/4.md", project.read("adr/4.md").replace("Accepted", "Superseded by [9](9.md)")
    )
    project.write("adr/9.md", adr.format("Events", "Accepted", "Use Postgres."))
    assert project.found("billing ledger") == ["adr/9.md"]


def test_a_memory_is_found_by_its_description(project):
    project.write(".compound.toml", 'documents = ["memory/*"]\n')
    front = "---\nname: feedback\ndescription: Never mock the payment gateway\n---\n\n"
    project.write(
        "memory/a.mdc", f"{front}**Why:** It hid a bug.\n\n**How to apply:** Use a sandbox."
    )
    (hit,) = project.ok("recall", "mock the payment gateway")["results"]
    assert (hit["id"], hit["fix"]) == ("memory/a.mdc", "Use a sandbox.")


PIECES = ["# A\n", "## Fix\n", "### 2026-03-02 B\n", "**Fix:** c ", "**Problem:** ", "- ", "\n"]
PIECES += ["| Problem | Fix |\n|--|--|\n", "| a | b |\n", "```\n", "<!--", "-->", "**Do it now.** "]


@settings(max_examples=300)
@given(st.lists(st.sampled_from(PIECES), max_size=30).map("".join), st.booleans())
def test_any_file_splits_into_lessons_that_are_found_by_their_ids(text, is_document):
    whole = (Document if is_document else Record)("lessons", "lessons.md", text.encode())
    found = lessons.of(whole)
    assert len({lesson.id for lesson in found}) == len(found)
    for lesson in found:
        assert advice.of(lessons.find(whole, lesson.id)) == advice.of(lesson)


@pytest.mark.parametrize(
    "heading",
    [
        "Decision Drivers",
        "Resolution time",
        "Solution 1: retry (failed)",
        "Fix: retry (did not work)",
        "Solution A - FAILED",
        "方案一（失败）",
        "Lösung (funktioniert nicht)",
    ],
)
def test_a_heading_that_only_looks_like_the_fix(heading):
    assert (
        advice.of(read(one(heading=heading, fix="Wait.") + f"\n## Decision Outcome\n\n{FIX}"))
        == FIX
    )


def test_a_problem_may_be_that_something_does_not_work():
    text = f"# Notes\n\n## Hot reload does not work\n\n### Cause\n\nA proxy.\n\n### Fix\n\n{FIX}\n"
    assert advice.of(read(text)) == FIX


@pytest.mark.parametrize(
    "code", ["priority: high\ntags: [x]", "// before it starts\na\n// after that\nb"]
)
def test_a_fix_that_is_code_is_given_as_it_is(code):
    assert code in advice.of(read(one(fix=f"```\n{code}\n```")))


def titles(text, path="lessons.md"):
    return [one.title for one in lessons.of(Document(path, path, text.encode()))]


@pytest.mark.parametrize(
    "layout",
    [
        "## {}\n\n### Objaw\n\n{}\n\n### Naprawa\n\n{}\n\n",
        "## {}\n\n## Objaw\n\n{}\n\n## Naprawa\n\n{}\n\n",
        "## Grupa {n}\n\nWstęp.\n\n### {}\n\n**Belirti:** {}\n\n**Çözüm:** {}\n\n",
        "**Oire:** {}. {}\n\n**Korjaus:** {}\n\n",
        "- **{}.** {}\n  **Oorzaak:** x\n  **Oplossing:** {}\n",
        "<details>\n<summary>{}</summary>\n\nA: {}\nB: {}\n</details>\n\n",
    ],
)
@pytest.mark.parametrize("path", ["lessons.md", "journal/bolt.md"])
def test_the_unit_is_found_whatever_its_labels_say(layout, path):
    entries = "".join(layout.format(*lesson, n=n) for n, lesson in enumerate(TOLD))
    text = f"# Dziennik\n\n{entries}\n## References\n\nThe wiki.\n"
    assert titles(text, path) == [title for title, _, _ in TOLD]


@pytest.mark.parametrize("path", ["debugging.md", "learnings/a.md", "docs/build-errors.md", "a.md"])
@pytest.mark.parametrize("last", ["Sources", "References", "What we changed"])
def test_an_ordinary_record_is_never_cut(path, last):
    text = f"# Uploads stall\n\n## Problem\n\nThey stop.\n\n## {last}\n\nThe wiki.\n"
    assert titles(text, path) == ["Uploads stall"]


def test_a_record_that_is_named_like_a_collection_is_not_cut_into_its_parts():
    text = b"# Fix build errors\n\n## Context\n\nWe upgraded.\n\n## Steps\n\nPin it.\n"
    (lesson,) = lessons.of(Record("x", "docs/solutions/fix-build-errors.md", text))
    assert lesson.title == "Fix build errors"


def test_a_heading_that_says_nothing_takes_its_first_sentence():
    text = "".join(f"## 2026-03-0{n}\n\n**Problem:** {TOLD[n][1]}\n**Fix:** A.\n\n" for n in (1, 2))
    assert titles(text)[0] == "2026-03-01: Two cron hosts share a batch"


def test_an_entry_of_documents_states_the_unit_and_earlier_ids_still_work(project):
    project.write("notes.md", many("grouped"))
    counts, ids = [], []
    for entry in ("notes.md", "notes.md by ##", "notes.md by file", "*.md by ###"):
        project.write(".compound.toml", f'documents = ["{entry}"]\n')
        listed = project.ok("list", "--kind", "document")["records"]
        counts.append(len(listed))
        ids += [one["id"] for one in listed]
        assert all(project.inspect(name)["body"] for name in ids)
    assert counts == [3, 1, 1, 3]
    project.write(".compound.toml", 'documents = ["notes.md by line"]\n')
    assert "After `by` comes one of" in project.ok("list")["warnings"][0]


def changed_lines(old, new):
    return [line for line in old.split("\n") if line not in new.split("\n")]


@pytest.mark.parametrize("path", ["tasks/lessons.md", "docs/solutions/team.md"])
@pytest.mark.parametrize("shape", SHAPES)
def test_one_of_many_is_retired_and_updated_in_its_own_lines(project, shape, path):
    project.write(".compound.toml", 'documents = ["tasks/*.md"]\n')
    project.write(path, written := many(shape, TOLD[::-1]).replace("\n", "\r\n").encode())
    name, *_ = project.found(QUESTION)
    (other,) = project.found("thumbnails rotated")
    project.ok("retire", name, "--by", other, "--reason", "A | b --> `c`")
    assert not project.found(QUESTION) and project.found("invoices mailed twice")
    project.ok("retire", name, "--undo")
    assert (project.root / path).read_bytes() == written
    changes = {"title": "Heron drops videos", "resolution": "Stream it.", "aliases": ["pelican"]}
    drafts = [changes | {"id": name}, {"id": other, "whenToUse": "On phones."}]
    assert len(project.ok("update", "--input", "-", stdin=json.dumps(drafts))["records"]) == 2
    (hit,) = project.ok("recall", "pelican")["results"]
    assert (hit["title"], hit["fix"]) == ("Heron drops videos", "Stream it.")
    assert project.inspect(name)["title"] == "Heron drops videos"
    assert "On phones." in project.inspect(other)["body"]
    edited = (project.root / path).read_bytes().decode()
    gone = "".join(changed_lines(written.decode(), edited))
    assert edited.count("\n") == edited.count("\r\n")
    assert FIX in gone and not any(words in gone for words in TOLD[1])


def test_what_one_of_many_cannot_take_is_refused(project):
    project.write("docs/solutions/team.md", many("grouped"))
    name, *_ = project.found(QUESTION)
    for wanted, changes in (("team#aktiv", {"tags": ["a"]}), (name, {"kind": "fact"})):
        error = project.error("update", wanted, "--input", "-", stdin=json.dumps(changes))
        assert "one" in error["message"]
    assert project.read("docs/solutions/team.md") == many("grouped")


def test_no_words_for_one_of_many_are_dropped(project):
    table = "| Problem | Fix |\n|---|---|\n| Pool dries | Release it |\n| Disk fills | Prune it |\n"
    project.write("docs/solutions/team.md", f"# Troubleshooting\n\n{table}")
    update = ("update", "team#pool-dries", "--add", "--input", "-")
    assert "row" in project.error(*update, stdin='{"text": "Also on phones."}')["message"]
    project.write("docs/solutions/team.md", many("grouped"))
    update = ("update", project.found(QUESTION)[0], "--add", "--input", "-")
    project.ok(*update, stdin='{"title": "Heron drops videos"}')
    assert project.inspect(update[1])["metadata"]["aliases"] == [TOLD[2][0]]


def test_a_miss_says_that_an_archive_is_not_searched(project):
    project.write("docs/solutions/archive/a.md", one())
    assert "archive/a.md" in project.ok("recall", QUESTION)["warnings"][0]


@pytest.mark.parametrize(
    "text",
    [
        f"**Symptom.** Videos stop.\n\n**Why.** A proxy.\n\n**Fix.** {FIX}\n",
        f"## ❌ WRONG (It buffers)\n\nWait.\n\n## ✅ CORRECT\n\n{FIX}\n",
        f"## Original prompt\n\nMend it.\n\n## What I learned\n\n{FIX}\n",
    ],
)
def test_the_fix_is_found_as_public_lessons_files_mark_it(text):
    assert advice.of(read(f"# Uploads stall\n\n{text}")) == FIX


def test_bold_lines_with_a_repeated_label_are_lessons_without_any_heading():
    text = "".join("**{}**\n\nSymptom: {} Fix: {}\n\n---\n\n".format(*told) for told in TOLD)
    assert titles(f"# Gotchas\n\n{text}") == [title for title, _, _ in TOLD]


def test_a_section_after_the_contents_is_not_dropped_with_them():
    text = "# Guide\n\n## Contents\n\n- a\n\n## Overview\n\nHerons.\n\n## Setup\n\nRun it.\n"
    assert titles(text, "guide.md") == ["Guide: Overview", "Guide: Setup"]
