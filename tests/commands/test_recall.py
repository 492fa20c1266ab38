"""`compound recall` and `compound list`."""

import json
import shutil
import subprocess

import pytest
from support import COMPOUND, OWN, Project

from compound.base import limits


def note(project, name, text, **front):
    header = "".join(f"{key}: {json.dumps(value)}\n" for key, value in front.items())
    project.write(f"docs/solutions/{name}.md", f"---\n{header}---\n# {text}\n")


def ids(result, key="results"):
    return [found["id"] for found in result[key]]


def text(project, *arguments):
    result = project.run(*arguments, "--format", "text")
    assert result.status == 0
    return result.out


@pytest.fixture
def team(project):
    project.write("src/db/pool.py", "size = 1\n")
    project.capture(files=["src/db/pool.py"], symptoms=["PoolTimeout: no free connection"])
    note(project, "fonts", "Fonts flicker in Safari", tags=["CSS", "前端"])
    note(project, "tabs", "Indent with tabs in Safari extensions", kind="preference", tags=["css"])
    return project


def test_a_sentence_needs_only_some_of_its_words(team):
    assert team.found("why does our redis pool keep running dry on busy mornings") == ["redis-pool"]


def test_a_hit_says_how_sure_and_how_fresh_it_is(team):
    (hit,) = team.ok("recall", "redis", "pool", "exhausted")["results"]
    assert (hit["match"], hit["freshness"]) == ("strong", "fresh")
    assert hit["path"] == str(team.root / OWN / "redis-pool.md")
    team.write("src/db/pool.py", "size = 2\n")
    (hit,) = team.ok("recall", "redis pool")["results"]
    assert hit["evidenceStatus"] == "changed" and hit["changedFiles"] == ["src/db/pool.py"]
    assert "Changed" not in text(team, "recall", "redis pool")


@pytest.mark.parametrize(
    "query",
    ["can't bind", '"half open', "NOT (a", "*", "a AND", "head:x", "NEAR(", "^", "%_\\", "\udcff"],
)
def test_punctuation_is_never_syntax(team, query):
    assert team.found(query) == []
    assert team.found(f"{query} flicker") == ["fonts"]


def test_a_path_with_a_line_finds_the_record_that_cites_it(team):
    assert team.found("src/db/pool.py:41") == ["redis-pool"]


def test_bad_front_matter_hides_nothing(project):
    note(project, "a", "Alpaca")
    project.write("docs/solutions/b.md", "---\ntitle: *urgent* fix\n---\nBadger\n")
    note(project, "c", "Coyote")
    result = project.ok("recall", "coyote")
    assert ids(result) == ["c"]
    assert result["warnings"][0].startswith("docs/solutions/b.md, line 2")
    assert project.found("badger") == ["b"]


def test_a_megabyte_of_coloured_log_is_read_from_a_pipe(team):
    noise = b"".join(b"\x1b[32mINFO\x1b[0m served /items/%d\r\n" % n for n in range(16_000))
    failure = b"\x1b[1;31mPool\x1b[0mTimeout: no free \x1b[4mconnection\x1b[0m\r\n\xff\x00\r\n"
    log = noise + failure + noise
    assert len(log) > limits.MIB
    command = [*COMPOUND, "recall", "--query", "-"]
    done = subprocess.run(command, cwd=team.root, input=log, capture_output=True, check=True)
    hits = json.loads(done.stdout)["results"]
    assert [(hit["id"], hit["match"]) for hit in hits] == [("redis-pool", "strong")]
    assert len(done.stdout) < 10_000


@pytest.mark.parametrize(
    "saved",
    [
        lambda log: log.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda log: log.replace("\n", "\r").encode(),
        lambda log: log.replace(" ", "\xa0").encode(),
    ],
)
def test_a_saved_log_gives_the_clean_result(team, saved):
    log = "starting\nworking\nPoolTimeout: no free connection\n"
    clean, other = (team.ok("recall", "--query", "-", stdin=given) for given in (log, saved(log)))
    assert other["results"] == clean["results"] != []


@pytest.mark.parametrize(
    ("arguments", "stdin", "code"),
    [
        ([], b"", "INVALID_INPUT"),
        (["--query", " "], b"", "INVALID_INPUT"),
        (["--query", "-"], b"", "INVALID_INPUT"),
        (["--query", "-"], "redis".encode("utf-16"), "INVALID_INPUT"),
        (["--query", "-"], None, "TOO_LARGE"),
        ([f"--query={n}" for n in range(limits.QUERIES + 1)], b"", "TOO_LARGE"),
        (["redis", "--limit", "0"], b"", "INVALID_INPUT"),
        (["redis", "--limit", "101"], b"", "INVALID_INPUT"),
        (["redis", "--kind", "recipe"], b"", "INVALID_INPUT"),
        (["redis", "--as-of", "01/02/2026"], b"", "INVALID_INPUT"),
        (["--file", "../outside.py"], b"", "UNSAFE_PATH"),
    ],
)
def test_a_bad_question_is_refused(project, arguments, stdin, code):
    stdin = b"x" * (limits.QUERY_BYTES + 1) if stdin is None else stdin
    assert project.error("recall", *arguments, stdin=stdin)["error"] == code


def test_the_limit_goes_to_a_hundred(project):
    for number in range(130):
        note(project, f"n{number}", f"Walrus number {number}")
    assert len(project.found("walrus")) == 5
    assert len(set(project.found("walrus", "--limit", 100))) == 100


def test_tags_and_kinds_filter_recall_and_list(team):
    for flags, expected in {
        ("--tag", "css"): ["fonts", "tabs"],
        ("--tag", "ＣＳＳ", "--tag", "前端"): ["fonts"],
        ("--tag", "cs"): [],
        ("--kind", "Preference"): ["tabs"],
        ("--kind", "solution", "--tag", "css"): ["fonts"],
    }.items():
        assert sorted(team.found("safari", *flags)) == expected
        assert ids(team.ok("list", *flags), "records") == expected


def test_a_filter_reaches_below_the_best_matches(project):
    for number in range(60):
        note(project, f"n{number}", f"Walrus walrus {number}")
    note(project, "rare", "A long title that names the walrus only once", tags=["zoo"])
    assert project.found("walrus", "--tag", "zoo") == ["rare"]


def test_repeated_queries_are_fused_by_rank(project):
    note(project, "one", "The walrus")
    note(project, "two", "The falcon")
    note(project, "both", "A walrus meets a falcon one day")
    assert [project.found(word)[0] for word in ("walrus", "falcon")] != ["both", "both"]
    hits = project.ok("recall", "--query", "walrus", "--query", "falcon")["results"]
    assert [hit["id"] for hit in hits] == ["both", "one", "two"]
    assert [hit["score"] for hit in hits] == [round(share, 4) for share in (2 / 62, 1 / 61, 1 / 61)]


def test_explain_gives_the_terms_and_the_margin(team):
    assert "explain" not in team.ok("recall", "flicker")["results"][0]
    first, second = team.ok("recall", "safari flickers", "--explain")["results"]
    assert set(first["explain"]["terms"]) == {"safari", "flicker", "flicker safari"}
    assert set(second["explain"]["terms"]) == {"safari"}
    assert second["match"] == "weak" and second["explain"]["margin"] < second["explain"]["bar"]
    assert "Why: flicker" in text(team, "recall", "safari flickers", "--explain")


def test_a_credential_is_masked_in_the_query_and_the_passage(project):
    address = "postgres://app:made-up-pw@db.invalid/x"
    project.write("docs/solutions/db.md", f"# Database\n\nThe walrus uses {address} daily.\n")
    result = project.run("recall", f"walrus {address}", "--explain")
    assert ids(json.loads(result.out)) == ["db"] and "made-up-pw" not in result.out


@pytest.mark.parametrize(
    ("typed", "folder"),
    [
        ("src/db/pool.py", "."),
        ("./src/db/pool.py", "."),
        ("src\\db\\pool.py", "."),
        ("src/db/pool.py:41", "."),
        ("{root}/src/db/pool.py", "."),
        ("src/db/", "."),
        ("pool.py", "src/db"),
    ],
)
def test_a_file_finds_the_records_that_cite_it_pinned_or_not(team, typed, folder):
    team.write("docs/solutions/prose.md", "# Sizing\n\nSee `src/db/pool.py` for the walrus.\n")
    team.write("docs/solutions/near.md", "# Near\n\nSee `src/db2/pool.py` for the walrus.\n")
    path = typed.format(root=team.root)
    hits = team.ok("recall", "--file", path, cwd=folder)["results"]
    found = [(hit["id"], hit["match"], hit["freshness"]) for hit in hits]
    assert found == [("redis-pool", "strong", "fresh"), ("prose", "weak", "unpinned")]
    assert ids(team.ok("recall", "walrus", "--file", path, cwd=folder)) == ["prose"]


def test_a_file_that_nothing_cites_gives_no_hits(team):
    assert team.ok("recall", "--file", "src/db/other.py")["results"] == []


@pytest.mark.parametrize(
    ("front", "in_force", "not_in_force"),
    [
        ({"retired": "2020-03-02"}, "2020-03-01", "2020-03-02"),
        ({"valid_until": "2020-03-02"}, "2020-03-02", "2020-03-03"),
        ({"valid_from": "2999-03-02"}, "2999-03-02", "2999-03-01"),
    ],
)
def test_a_record_answers_only_while_in_force(project, front, in_force, not_in_force):
    note(project, "old", "Walrus", files=["a.py"], **front)
    for question in (["walrus"], ["--file", "a.py"]):
        assert ids(project.ok("recall", *question)) == []
        assert ids(project.ok("recall", *question, "--as-of", not_in_force)) == []
        assert ids(project.ok("recall", *question, "--as-of", in_force)) == ["old"]
    assert [record["inForce"] for record in project.ok("list")["records"]] == [False]


def test_a_superseded_record_leads_to_its_successor(project):
    note(project, "first", "Walrus", retired="2020-01-01", superseded_by="second")
    note(project, "second", "Falcon", retired="2021-01-01", superseded_by="third")
    note(project, "third", "Badger")
    (hit,) = project.ok("recall", "walrus")["results"]
    assert (hit["id"], hit["supersedes"]) == ("third", "first")
    assert project.found("walrus falcon badger") == ["third"]
    assert project.found("walrus", "--as-of", "2020-06-01") == ["second"]
    assert project.found("walrus", "--as-of", "2019-06-01") == ["first"]


def test_a_succession_that_leads_nowhere_gives_nothing(project):
    note(project, "a", "Walrus one", superseded_by="b")
    note(project, "b", "Walrus two", superseded_by="a")
    note(project, "c", "Walrus three", superseded_by="missing")
    assert project.found("walrus") == []


def test_other_projects_are_searched_on_request_against_their_own_files(team, tmp_path):
    other = Project(tmp_path / "shop").init()
    other.write("src/db/pool.py", "size = 99\n")
    note(other, "local", "Redis eviction")
    team.ok("projects", "add", "--name", "billing")
    assert other.found("redis pool exhausted") == ["local"]
    hits = other.ok("recall", "redis pool exhausted", "--all-projects")["results"]
    found = [(hit["id"], hit["project"], hit["freshness"]) for hit in hits]
    assert found == [("redis-pool", "billing", "fresh"), ("local", "shop", "unpinned")]
    team.root.rename(tmp_path / "moved")
    result = other.ok("recall", "redis", "--all-projects")
    assert ids(result) == ["local"] and "billing" in result["warnings"][0]


GUIDE = "# Guide\n\nHello.\n\n## Deploy\n\nShip the walrus.\n\n## 回滚\n\n```\n## falcon\n```\n"


def test_documents_are_searched_by_section(team):
    team.write("docs/guide.md", GUIDE)
    assert team.found("walrus") == []
    team.write(".compound.toml", 'documents = ["docs/**/*.md"]\n')
    (hit,) = team.ok("recall", "walrus")["results"]
    assert (hit["id"], hit["title"]) == ("docs/guide.md#deploy", "Guide: Deploy")
    assert (hit["kind"], hit["passage"]) == ("document", "Ship the walrus.")
    assert team.found("falcon", "--kind", "document") == ["docs/guide.md#回滚"]
    assert team.found("walrus", "--kind", "solution") == []
    assert team.found("flicker") == ["fonts"]  # A record inside the glob stays one record.
    assert len(team.ok("list")["records"]) == 3
    team.write(".compound.toml", "")
    assert team.found("walrus") == []


def test_documents_leave_out_what_is_private_or_outside(project, tmp_path):
    (tmp_path / "outside.md").write_text(GUIDE, "utf-8")
    for path in ("ignored/a.md", ".ssh/a.md", "open/a.md"):
        project.write(path, GUIDE)
    project.write(".gitignore", "ignored/\n")
    project.write(".compound.toml", 'documents = ["**/*.md", "../*.md"]\n')
    result = project.ok("recall", "walrus")
    assert ids(result) == ["open/a.md#deploy"] and "../*.md" in result["warnings"][0]


def test_a_subfolder_uses_the_records_at_the_root(team):
    assert ids(team.ok("recall", "flicker", cwd="src/db")) == ["fonts"]
    assert not (team.root / "src/db/.compound").exists()


def test_text_shows_the_passage_the_fix_and_a_records_markup_as_text(team):
    note(team, "odd", "[bold]Walrus[/bold] \x1b[2J")
    shown = text(team, "recall", "PoolTimeout: no free connection")
    assert "1. Redis pool exhausted under load" in shown and "redis-pool  strong  fresh" in shown
    assert "PoolTimeout: no free connection" in shown and "Fix: Release the connection" in shown
    for shown in (text(team, "recall", "walrus"), text(team, "list")):
        assert "[bold]Walrus[/bold]" in shown and "\x1b" not in shown
    assert "Nothing relevant found" in text(team, "recall", "make the logo bigger")


@pytest.mark.slow
def test_every_real_file_is_listed_and_found_by_its_title(project, corpora):
    expected = 0
    for corpus in corpora.iterdir():
        shutil.copytree(corpus / "docs/solutions", project.root / "docs/solutions" / corpus.name)
        names = [file.name.lower() for file in (corpus / "docs/solutions").rglob("*.md")]
        expected += sum(name not in ("readme.md", "template.md") for name in names)
    records = project.ok("list")["records"]
    assert len({record["path"] for record in records}) == expected > 1000
    for record in records[::25]:
        assert record["id"] in project.found(record["title"])


def test_text_quotes_the_fix_and_breaks_no_word_or_id(project, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    name = "long-" * 12 + "name"
    fix = "- Call `feed(**fish)` **now**, as [the guide](a.md) says\n- " + "patiently " * 40
    project.write(f"docs/solutions/{name}.md", f"# Zoo\n\nA walrus.\n\n## Fix\n\n{fix}")
    shown = text(project, "recall", "walrus")
    assert "- Call `feed(**fish)` **now**, as [the guide](a.md) says" in shown
    assert "patiently" not in shown and "[…]" in shown
    assert name in shown.split() and name in text(project, "list").split()


@pytest.mark.parametrize("query", ["redis pool", "--help", "-", "", "--"])
def test_the_plain_forms_answer_as_typer_would(project, query):
    project.capture()
    asked, place = ["--query", query], ["--workspace", project.root]
    for flags in (asked, asked + place, place + asked):
        plain = project.run("recall", *flags, stdin="redis")
        assert plain == project.run("recall", *flags, "--format", "json", stdin="redis")
