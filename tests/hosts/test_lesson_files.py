"""`setup` finds the lessons that a project keeps elsewhere."""

import pytest

LESSON = "# Lessons\n\n## Pelican gateway drops uploads\n\nRaise the limit.\n"
QUESTION = "pelican gateway drops uploads"


@pytest.mark.parametrize(
    "path", ["tasks/lessons.md", "TROUBLESHOOTING.md", ".learnings/ERRORS.md", "docs/adr/1.md"]
)
def test_they_are_mentioned_until_setup_names_them(project, path):
    project.write(path, LESSON)
    project.commit()
    assert path.split("/")[0] in project.ok("recall", QUESTION)["warnings"][0]
    assert "are not searched" in project.run("doctor").out
    project.ok("setup", "claude")
    assert project.found(QUESTION) and "are not searched" not in project.run("doctor").out
    assert project.ok("setup", "claude")["changes"] == []
    project.ok("setup", "claude", "--remove")
    assert project.git("status", "--porcelain") == ""


@pytest.mark.parametrize(
    "settings",
    [
        "# Ours.\n[hook]\nmax_cards = 1\n",
        'documents = ["a.md"]  # Ours.\n',
        'documents = [\n  "a.md",\n]\n',
    ],
)
def test_the_last_host_to_go_gives_the_settings_back(project, settings):
    project.write("tasks/lessons.md", LESSON)
    project.write(".compound.toml", settings)
    for host in ("claude", "codex"):
        project.ok("setup", host)
    project.ok("setup", "claude", "--remove")
    assert project.found(QUESTION)
    project.ok("setup", "codex", "--remove")
    assert project.read(".compound.toml") == settings


def test_what_is_ignored_loaded_already_or_taken_out_is_not_added(project):
    for path in ("tasks/lessons.md", "gotchas.md", "pitfalls.md"):
        project.write(path, LESSON)
    project.write(".gitignore", "gotchas.md\n")
    project.write("CLAUDE.md", "Read @tasks/lessons.md first.\n")
    project.ok("setup", "claude")
    assert project.found(QUESTION) == ["pitfalls.md#pelican-gateway-drops-uploads"]
    project.write(
        ".compound.toml", project.read(".compound.toml").replace('= ["pitfalls.md"]', "= []")
    )
    assert project.ok("setup", "claude")["changes"] == []


def test_a_named_document_that_git_ignores_is_not_dropped_in_silence(project):
    project.write("jottings/lessons.md", LESSON)
    project.write(".gitignore", "jottings/\n")
    project.write(".compound.toml", 'documents = ["jottings/*.md"]\n')
    assert "jottings/*.md is skipped" in project.ok("recall", QUESTION)["warnings"][0]


def test_a_weak_hit_does_not_hide_that_they_are_unread(project):
    project.write("TROUBLESHOOTING.md", LESSON)
    project.write("docs/solutions/other.md", "# Nightly jobs\n\nThe pelican gateway is slow.\n")
    result = project.ok("recall", QUESTION)
    assert [hit["match"] for hit in result["results"]] == ["weak"]
    assert "TROUBLESHOOTING.md" in result["warnings"][0]


def test_setup_shows_what_it_sees_and_offers_the_doubtful(project):
    for path in ("api/docs/team-gotchas.md", ".jules/bolt.md", "ops/runbooks/a.md", "docs/FAQ.md"):
        project.write(path, f"{LESSON}\n## Heron queue loses jobs\n\nAcknowledge late.\n")
    project.write("vendor/lib/TROUBLESHOOTING.md", LESSON)
    searched, offered = project.ok("setup", "claude")["nextSteps"][-2:]
    assert "- .jules/bolt.md, 2 lessons: Pelican gateway drops uploads; Heron" in searched
    assert "ops/runbooks/a.md" in offered and "docs/FAQ.md" in offered
    assert project.read(".compound.toml").endswith('[".jules", "api/docs/team-gotchas.md"]\n')
    assert "4 lessons in 2 files" in project.run("doctor").out
