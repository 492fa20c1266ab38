import shutil
import subprocess

import pytest
from support import COMPOUND, Project

from compound.project import config


@pytest.fixture
def billing(tmp_path):
    other = Project(tmp_path / "计费 billing").init()
    other.write("pool.py", "connection.release()\n")
    other.capture(files=["pool.py"])
    return other


def names(result):
    return [project["name"] for project in result["projects"]]


def test_a_siblings_lesson_is_found_and_checked_against_its_own_files(project, billing):
    project.write("pool.py", "something else\n")
    assert names(project.ok("projects", "add", billing.root)) == ["计费-billing"]
    assert project.found("redis pool") == []
    (hit,) = project.ok("recall", "--query", "redis pool", "--all-projects")["results"]
    assert (hit["project"], hit["freshness"]) == ("计费-billing", "fresh")
    record = project.ok("inspect", hit["id"], "--project", hit["project"])
    assert (record["digest"], record["freshness"]) == (hit["digest"], "fresh")


def test_an_own_hit_is_inspected_by_its_label_too(project, billing):
    project.capture()
    project.ok("projects", "add", billing.root, "--name", project.root.name)
    hits = project.ok("recall", "--query", "redis pool", "--all-projects")["results"]
    assert len(hits) == 2
    for hit in hits:
        assert project.ok("inspect", hit["id"], "--project", hit["project"])["path"] == hit["path"]
    assert project.error("inspect", "redis-pool", "--project", "other")["error"] == "ENOENT"


def test_adding_again_changes_nothing_or_renames(project, billing):
    billing.ok("projects", "add", "--name", "a")
    assert names(billing.ok("projects", "add")) == ["a"]
    assert names(billing.ok("projects", "add", "--name", "b.c")) == ["b.c"]
    assert project.error("projects", "add", "--name", "b.c")["error"] == "ALREADY_EXISTS"
    assert project.error("projects", "add", "--name", "a b")["error"] == "INVALID_INPUT"
    assert project.error("projects", "add", "nowhere")["error"] == "ENOENT"
    assert "no records" in project.ok("projects", "add")["warnings"][0]


def test_a_project_that_has_gone_is_a_warning_and_can_be_removed(project, billing):
    project.ok("projects", "add", billing.root)
    shutil.rmtree(billing.root)
    project.capture()
    found = project.ok("recall", "redis pool", "--all-projects")
    assert len(found["results"]) == 1 and "计费-billing" in found["warnings"][0]
    listed = project.ok("projects", "list")
    assert not listed["projects"][0]["exists"] and "is gone" in listed["warnings"][0]
    assert project.ok("projects", "remove", billing.root) == {"projects": [], "warnings": []}
    assert project.error("projects", "remove", "计费-billing")["error"] == "ENOENT"


@pytest.mark.parametrize("end", ["\r\n", "\n"])
def test_the_rest_of_the_settings_file_is_kept(project, home, end):
    text = "# 我的设置\r\n[Projects]\r\nold = 'D:\\code'  # Mine.\r\n\r\n"
    text += f"[hook]{end}max_cards = 1{end}"
    settings = Project(home / "compound")
    settings.write("config.toml", text)
    assert names(project.ok("projects", "add")) == ["old", "project"]
    project.ok("projects", "remove", "project")
    assert settings.read("config.toml") == text
    settings.write("config.toml", "[projects")
    assert project.error("projects", "add")["error"] == "INVALID_SETTINGS"
    assert settings.read("config.toml") == "[projects"


def test_racing_additions_are_all_kept(tmp_path):
    roots = [Project(tmp_path / f"p{number}").root for number in range(5)]
    racers = [subprocess.Popen([*COMPOUND, "projects", "add", root]) for root in roots]
    assert [racer.wait() for racer in racers] == [0] * 5
    assert sorted(config.load_user()[0].projects) == [root.name for root in roots]


def test_a_documents_section_can_be_inspected(project, billing):
    billing.write(".compound.toml", 'documents = ["docs/**/*.md"]')
    billing.write("docs/guide.md", "# Guide\n\n## Invoices\n\nInvoices are sent monthly.\n")
    billing.ok("projects", "add")
    (hit,) = project.ok("recall", "invoices monthly", "--all-projects")["results"]
    section = project.ok("inspect", hit["id"], "--project", hit["project"])
    assert section["kind"] == "document" and "sent monthly" in section["body"]
