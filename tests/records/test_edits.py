"""An edit changes only what it was asked to, or is refused."""

import contextlib
import json

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from support import OWN, lesson

from compound.base.errors import CompoundError
from compound.project.workspace import Workspace
from compound.records import edit, lessons, markdown, parts, store
from compound.records.record import Record

RECORD = f"{OWN}/redis-pool.md"
TOKEN = "ghp_" + "q7Xk2LmP9vRt4Bn8Zc1Hd5Jw3Fs6Ga0YeUio"
ASIDES = [
    "[^1]: See the warning,\n    and its second line.\n\n    Another paragraph.",
    '[docs]: https://example.invalid/pool "The pool"',
    "<!-- markdownlint-disable MD013 -->",
    "<!--\nAsk ops.\n\nThey know.\n-->",
    "{/* A note in MDX. */}",
    "### Why not kill\n\nData loss.",
    "Rollout notes\n-------------\n\nRestart the night shift first.",
]


def read(text):
    return Record("x", "x.md", text.encode())


def replace(project, **changes):
    return project.capture("--replace", project.inspect()["digest"], **changes)


@pytest.mark.parametrize("aside", ASIDES)
@pytest.mark.parametrize("before", ["## Root cause", "## When to use", None])
def test_what_a_person_added_survives_a_replace(project, aside, before):
    project.capture()
    text = project.read(RECORD)
    text = text.replace(before, f"{aside}\n\n{before}") if before else f"{text}\n{aside}\n"
    project.write(RECORD, text)
    replace(project, resolution="Use a context manager.")
    assert project.read(RECORD) == text.replace(lesson()["resolution"], "Use a context manager.")


def test_a_definition_that_the_draft_restates_is_not_doubled(project):
    project.capture(resolution="Release it.[^1]\n\n[^1]: Old.")
    saved = replace(project, resolution="Close it.[^1]\n\n[^1]: New.")
    assert saved["metadata"]["resolution"] == "Close it.[^1]\n\n[^1]: New."


def test_a_comment_in_code_is_the_sections_own_text(project):
    project.capture(resolution="Delete `<!-- a -->`.\n\n```html\n<!-- b -->\n```")
    assert replace(project, resolution="Keep it.")["metadata"]["resolution"] == "Keep it."


def test_a_comment_that_spans_sections_is_not_cut_in_half(project):
    project.capture()
    text = project.read(RECORD).replace("## When", "<!--\n## When").replace("## Ver", "-->\n## Ver")
    project.write(RECORD, text)
    error = project.refused("--replace", project.inspect()["digest"], resolution="Other.")
    assert "not closed" in error["message"] and project.read(RECORD) == text


def test_a_fixture_is_not_a_fix(project):
    parts = "## Fixture\n\nTwo workers.\n\n## Fixes\n\nClose the pipe.\n"
    project.write("docs/solutions/redis-pool.md", f"# Hang\n\n{parts}")
    assert project.inspect()["summary"]["resolution"] == "Close the pipe."
    replace(project)
    assert "Two workers." in project.read("docs/solutions/redis-pool.md")


@pytest.mark.parametrize(
    ("before", "fields", "after"),
    [
        ("tags: [a] # Why.\n", {"tags": ["a", "b"]}, "tags: [a, b] # Why.\n"),
        ("title: A # Why.\n", {"title": "B\nC"}, "title: |- # Why.\n  B\n  C\n"),
        ("title: | # Why.\n  A\nb: 1\n", {"title": "B"}, "title: B # Why.\nb: 1\n"),
        ("a: 1\nretired: x # Why.\n", {"retired": None}, "a: 1\n# Why.\n"),
        ("s:\n- a # One.\n- b # Two.\n", {"s": ["b", "c"]}, "s:\n# One.\n- b # Two.\n- c\n"),
        ("s: [\n  a, # One.\n  b # Two.\n]\n", {"s": ["c"]}, "s: [c] # One.\n# Two.\n"),
        (
            "f:\n  - path: a # Ours.\n    rank: 3\n    sha: x\n",
            {"f": [{"path": "b", "sha": "z", "rank": "3", "new": "1a"}]},
            "f:\n  - path: b # Ours.\n    rank: 3\n    sha: z\n    new: 1a\n",
        ),
    ],
)
def test_yaml_comments_and_neighbours_stay(before, fields, after):
    assert edit.edited(read(f"---\n{before}---\n"), fields).text == f"---\n{after}---\n"


@pytest.mark.parametrize(
    ("before", "fields", "after"),
    [
        ("a:\n  - b\n  # - c\n", {"d": "e"}, "a:\n  - b\n  # - c\nd: e\n"),
        ("a: |+\n  b\n\n", {"d": "e"}, "a: |+\n  b\n\nd: e\n"),
        ("tags: &t\n  - a\n", {"tags": ["a", "b"]}, "tags: &t\n  - a\n  - b\n"),
        (
            "a:\n  - c: d # why\n    b: e\n",
            {"a": [{"b": "e", "c": "d"}, "f"]},
            "a:\n  - c: d # why\n    b: e\n  - f\n",
        ),
    ],
)
def test_an_addition_leaves_the_lines_above_it_as_they_are(before, fields, after):
    record = Record("a", "a.md", f"---\n{before}---\nText.\n".encode())
    assert edit.edited(record, fields).text == f"---\n{after}---\nText.\n"


def test_a_comment_on_a_cited_file_survives_a_pin(project):
    project.write("a.py", "x = 1\n")
    project.capture(files=["a.py"])
    project.write(RECORD, project.read(RECORD).replace("a.py", "a.py # Ask the platform team."))
    project.write("a.py", "x = 2\n")
    project.ok("pin", "redis-pool", "--accept")
    assert "a.py # Ask the platform team.\n" in project.read(RECORD)
    assert project.inspect()["freshness"] == "fresh"


@pytest.mark.parametrize(
    ("language", "front"),
    [
        ("TOML", '+++\ntitle = "Heron"\ntags = ["bird"]\ndate = 2026-03-02\n+++\n'),
        ("JSON", '{\n  "title": "Heron",\n  "tags": ["bird"], "date": "2026-03-02"\n}\n'),
        ("JSON", ';;;\n{"title": "Heron", "tags": ["bird"], "date": "2026-03-02"}\n;;;\n'),
    ],
)
def test_other_front_matter_is_read_and_never_rewritten(project, language, front):
    project.write("docs/solutions/a.md", f"{front}\nFeed it.\n")
    about = project.inspect("a")["metadata"]
    assert (about["title"], about["tags"], about["createdAt"]) == ("Heron", ["bird"], "2026-03-02")
    assert language in project.error("retire", "a")["message"]
    assert project.read("docs/solutions/a.md") == f"{front}\nFeed it.\n"


def test_masked_text_is_put_back(project):
    problem = f"It fails.\n\nThe dummy {TOKEN} is rejected."
    shown = project.capture("--allow-secret", problem=problem, symptoms=[TOKEN])["metadata"]
    replace(project, problem=shown["problem"].replace("fails", "hangs"), symptoms=shown["symptoms"])
    assert project.read(RECORD).count(TOKEN) == 2 and "It hangs." in project.read(RECORD)


def test_a_mask_that_cannot_be_put_back_is_refused(project):
    digest = project.capture("--allow-secret", problem=f"The dummy {TOKEN} fails.")["digest"]
    error = project.refused("--replace", digest, problem="Now [masked] hangs.")
    assert "only shown masked" in error["message"] and TOKEN in project.read(RECORD)


ENTRIES = [
    "title: A title # {}\n",
    "# {}\ntags: [a, b]\n",
    "symptoms: # {}\n  - one\n  # Between.\n  - 'two' # Last.\n",
    "notes: > # {}\n  Folded # not a comment\n\n",
    "files:\n- path: a.py # {}\n  rank: 3\n- b.py\n",
    "aliases: [\n  x, # {}\n  y,\n]\n",
    "retired: # {}\n",
]
words = st.text("ab :#-'\n中", min_size=1, max_size=8).map(str.strip).filter(bool)
values = st.one_of(
    st.none(),
    words,
    st.lists(st.sampled_from(["one", "two", "a", "new"]) | words, max_size=3),
    st.lists(st.fixed_dictionaries({"path": st.sampled_from(["a.py", "c.py"]), "sha": words})),
)


@settings(max_examples=400)
@given(
    st.lists(st.sampled_from(ENTRIES), min_size=1, unique=True),
    st.sampled_from(["title", "tags", "symptoms", "notes", "files", "aliases", "retired", "new"]),
    values,
    st.sampled_from(["\n", "\r\n"]),
)
def test_a_field_is_set_without_touching_another_or_a_comment(entries, key, value, ending):
    written = [entry.format(f"Comment {number}.") for number, entry in enumerate(entries)]
    record = read(f"---\n{''.join(written)}---\nBody\n".replace("\n", ending))
    changed = edit.edited(record, {key: value})
    assert (changed.fields.get(key) or None) == (value or None)
    assert all(f"# Comment {number}." in changed.text for number in range(len(entries)))
    others = [entry for entry in written if f"{key}:" not in entry]
    assert all(entry.rstrip().replace("\n", ending) in changed.data.decode() for entry in others)


HEADINGS = ["## {}\n\n", "## {}\n", "{}\n---\n\n", "##  {} ##\n\n\n"]
PROSE = ["Old words.", "- a\n- b", "```\n## Fix\n```", "| a |\n|---|", "```", "<!-- open", "---"]
section = st.tuples(
    st.sampled_from(HEADINGS), st.lists(st.sampled_from(PROSE + ASIDES), max_size=3)
)


@settings(max_examples=400)
@given(
    st.lists(section, min_size=3, max_size=3),
    st.integers(0, 2),
    st.sampled_from(["New words.", "## Fix\n```", "a\n---", "```\nb\n```"]),
)
def test_a_section_is_set_without_touching_another_or_an_aside(sections, chosen, text):
    assume(sum(pieces.count("```") for _, pieces in sections) < 2)  # Two make a code block.
    roles = ["problem", "resolution", "whenToUse"]
    written = [
        layout.format(parts.OWN[role]) + "".join(f"{piece}\n\n" for piece in pieces)
        for role, (layout, pieces) in zip(roles, sections, strict=True)
    ]
    record = read("---\nschema: 2\n---\n" + "".join(written))
    with contextlib.suppress(CompoundError):
        body = edit.with_prose(record, None, {roles[chosen]: markdown.escape(text)}, [])
        assert text in edit.edited(record, {}, body).part(roles[chosen])
        assert body.startswith("".join(written[:chosen]))
        assert "".join(written[chosen + 1 :]) in body
        if not {"```", "<!-- open"}.intersection(sections[chosen][1]):
            assert all(body.count(aside) >= record.body.count(aside) for aside in ASIDES)


@pytest.mark.slow
def test_every_public_record_is_edited_and_put_back_byte_for_byte(corpora):
    records = [r for folder in corpora.iterdir() for r in store.load_all(Workspace(folder), {})]
    undone = 0
    for record in filter(lambda record: record.parsed, records):
        fields = {"retired": "2026-01-02", "compound_files": [{"path": "a.py"}]}
        changed = edit.edited(record, fields)
        assert edit.edited(changed, dict.fromkeys(fields)).data == record.data
        if isinstance(tags := record.fields.get("tags"), list) and tags:
            tagged = edit.edited(record, {"tags": [*tags, "added"]})
            assert edit.edited(tagged, {"tags": tags}).data == record.data, record.path
        has_fix = any(s.role == "resolution" and s.text for s in record.sections)
        is_sure = has_fix and not parts.is_stand_in(
            parts.best(record.body, record.parts, "resolution").heading
        )
        if is_sure and not lessons.many(record) and not markdown.has_open_fence(record.body):
            block = parts.best(record.body, record.parts, "resolution")
            old = record.body[block.text_start : block.end].strip()
            changed = edit.edited(
                record, {}, edit.with_prose(record, None, {"resolution": f"New.\n\n{old}"}, [])
            )
            body = edit.with_prose(changed, None, {"resolution": old}, [])
            assert edit.edited(changed, {}, body).data == record.data, record.path
            undone += 1
    assert undone > 900


@pytest.mark.parametrize("encoding", ["utf-16", "utf-8-sig"])
@pytest.mark.parametrize("name", ["lesson.json", "lesson.yaml"])
def test_a_draft_as_powershell_saves_it(project, name, encoding):
    fields = lesson(problem="子进程无法退出")
    lines = [f"{key}: {json.dumps(value, ensure_ascii=False)}" for key, value in fields.items()]
    text = json.dumps(fields, ensure_ascii=False) if "json" in name else "\r\n".join(lines)
    project.write(name, text.encode(encoding))
    assert project.ok("capture", name)["metadata"]["problem"] == "子进程无法退出"


def test_text_that_a_pipe_turned_into_question_marks_is_not_saved_in_silence(project):
    assert "PowerShell" in project.refused(problem="????????")["message"]
    saved = project.capture(problem="The log shows ???? where the customer's name should be.")
    assert "PowerShell" in saved["warnings"][0]


@pytest.mark.parametrize(
    "layout",
    [
        "## Fix\n\n{}\n\n**Root cause:** A race.\n\n**What didn't work:** Sleeping.\n",
        "- **Problem:** Bad.\n- **Fix:** {}\n- Owner: Ann\n- Ticket: 12\n",
        "**Fix:** {}\n\nSee also the wiki.\n\n---\n\nA footer.\n",
        "## Fix\n\n{}\n\n<!--\n## Old fix\nHidden.\n-->\n",
        "## Fix\n\n{}\n\n## Implementation notes\n\nMine.\n",
        "## Fix\n\n{}\n\nNotes\n-\n\nMine.\n",
        "## Fix\n\n{}\n\nNotes on\nthe rollout\n---\n\nMine.\n",
        "## Fix\n\n{}\n\n<h2>Notes</h2>\n\nMine.\n",
        "## Fix\n\n{}\n\n[a]: <a b.md>\n\n> [b]: b.md\n",
    ],
)
def test_what_only_stands_near_another_tools_part_stays(layout):
    record = read("# Pool\n\n" + layout.format("Old."))
    assert edit.with_prose(
        record, None, {"resolution": "New."}, []
    ) == "# Pool\n\n" + layout.format("New.")


def test_a_section_that_only_stands_in_for_a_part_is_not_written_over():
    record = read("# Pool\n\n## Implementation notes\n\nMine.\n")
    body = edit.with_prose(record, None, {"resolution": "New."}, [])
    assert "Mine." in body and edit.edited(record, {}, body).part("resolution") == "New."


def test_a_mask_is_refused_though_its_secret_stands_elsewhere_too(project):
    digest = project.capture("--allow-secret", problem=f"A {TOKEN}", resolution=f"B {TOKEN}")[
        "digest"
    ]
    error = project.refused("--replace", digest, problem="A [masked]", resolution="C [masked]")
    assert "only shown masked" in error["message"]
