"""A pack's lessons beside the project's own."""

import json

import pytest
from guard_support import BAD, GUARD, LESSON
from hook_support import (
    SYMPTOM,
    Conversation,
    before,
    configure,
    failure,
    prompt,
    read,
    start,
    tenant_lesson,
    tool,
    write_record,
)
from pack_support import ENGINEERING, declare, hits, publisher, release, subscribe

TITLE = "Background jobs lose their tenant"


@pytest.fixture
def other(project, tmp_path):
    configure(catalogue_bytes=8000)
    other = publisher(tmp_path, commands=["celery worker"], paths=["queues/**"])
    other.capture(**LESSON, guards=[GUARD])
    subscribe(project, release(other, "v1"))
    return other


def findings(project, *flags):
    result = json.loads(project.run("check", *flags).out)
    return result["passed"], [(one["code"], one["path"]) for one in result["findings"]]


def test_the_agent_gets_them_under_the_packs_name(project, other):
    assert f"- {TITLE} [pack platform]\n" in Conversation(project).send(start())
    for event in (failure(SYMPTOM), before("celery worker"), read("queues/mail.py")):
        agent = Conversation(project)
        assert "id: tenant | project: platform" in agent.send(event)
        assert not agent.last["warnings"]


@pytest.mark.parametrize(
    "words", [["tenant"], ["platform/tenant"], ["tenant", "--project=platform"]]
)
def test_its_files_are_not_this_repositorys(project, other, words):
    project.write("src/jobs.py", "something else\n")
    shown = project.ok("inspect", *words)
    assert (shown["project"], shown["freshness"]) == ("platform", "unknown")
    assert "pack's own repository" in shown["evidenceFiles"][0]["cause"]
    assert project.ok("recall", SYMPTOM)["results"][0]["freshness"] == "unknown"
    assert project.ok("recall", "--file", "src/jobs.py")["results"] == []
    assert findings(project) == (True, [])


def test_a_local_twin_wins_while_it_is_in_force(project, other):
    tenant_lesson(project, id="ours", resolution="Pass the tenant as an argument.")
    assert hits(project) == ["ours"] and Conversation(project).cards(failure(SYMPTOM)) == ["ours"]
    assert [one for one in project.ok("list", "--titles")["titles"] if TITLE in one] == [TITLE]
    project.ok("retire", "ours")
    assert hits(project) == ["platform/tenant"]


def test_a_namesake_is_no_twin(project, other):
    write_record(project, "tenant", "Each customer has a schema")
    assert hits(project) == ["platform/tenant"]
    assert project.inspect("tenant")["title"] == "Each customer has a schema"
    assert project.ok("inspect", "tenant", "--project", "platform")["title"] == TITLE


@pytest.mark.parametrize("flags", [[], ["--reason", "We have one tenant."], ["--by", "redis-pool"]])
def test_retiring_is_for_this_repository_and_can_be_undone(project, other, flags):
    project.capture()
    project.commit()
    project.ok("retire", "tenant", *flags)
    assert hits(project) == [] and Conversation(project).cards(before("celery worker")) == []
    assert findings(project) == (True, []) and hits(other) == ["tenant"]
    assert "sets this lesson aside" in project.inspect("platform/tenant")["warnings"][-1]
    project.ok("retire", "platform/tenant", "--undo")
    assert hits(project) == ["platform/tenant"] and project.git("status", "--porcelain") == ""


@pytest.mark.parametrize(
    "words", [["update", "tenant", "--input", "-"], ["pin", "tenant"], ["verify", "tenant", "git"]]
)
def test_nothing_in_a_pack_is_edited(project, other, words):
    error = project.error(*words, stdin='{"tags": ["x"]}')
    assert error["error"] == "READ_ONLY" and other.root.as_uri() in error["message"]


def test_its_guards_run_here(project, other):
    project.commit()
    project.git("checkout", "-qb", "topic")
    file = project.write("src/patch.py", f"{BAD}\n")
    told = Conversation(project).send(tool("Edit", {"file_path": str(file)}))
    assert "src/patch.py:1 repeats" in told and "id: platform/ext-diff" in told
    project.commit()
    assert findings(project, "--base", "main") == (False, [("REPEATED", "src/patch.py")])
    project.write("src/patch.py", f"{BAD}  # compound:allow ext-diff\n")
    assert findings(project, "--base", "main") == (True, [])

    project.write("src/patch.py", f"{BAD}\n")
    project.ok("retire", "ext-diff")
    project.commit()
    note = "docs/solutions/dsh-compound/retired-platform-ext-diff.md"
    assert findings(project, "--base", "main") == (True, [("WEAKENED_GUARD", note)])
    assert Conversation(project).send(tool("Edit", {"file_path": str(file)})) == ""


def test_a_guards_own_example_is_no_mistake_and_a_broken_guard_fails(project):
    guard = {"paths": ["**"], "text": "npm install", "bad": "npm install", "good": "pnpm add"}
    text = "---\ntitle: Use pnpm\napplies_when: [adding]\nguards: {}\n---\nNever npm install.\n"
    project.write("house/pnpm.md", text.format(json.dumps([guard])))
    project.write("setup.sh", "npm install\n")
    declare(project, {"source": "house"})
    assert findings(project) == (True, [("REPEATED", "setup.sh")])
    project.write("house/pnpm.md", text.format(json.dumps([guard | {"bad": "yarn"}])))
    assert findings(project) == (False, [("BAD_GUARD", ".compound.toml")])


def test_a_pack_that_was_never_fetched_is_said_once_and_fails_the_check(project, tmp_path):
    configure()
    declare(project, {"source": publisher(tmp_path).root.as_uri(), "ref": "v1"})
    for first in (start(), prompt("Mend the jobs")):
        agent = Conversation(project)
        assert "`compound sync`" in agent.send(first)
        assert agent.send(failure(SYMPTOM)) == agent.send(start("resume")) == ""
    project.commit()
    for flags in ([], ["--staged"], ["--base", "main"]):
        assert findings(project, *flags) == (False, [("MISSING_PACK", ".compound.toml")])
    told = json.loads(project.run("doctor").out)["checks"]
    assert [one["status"] for one in told if one["name"] == "packs"] == ["problem"]
    configure(observe_only=True)
    assert Conversation(project).send(start()) == ""


@pytest.mark.parametrize("file", [".compound.toml", ENGINEERING])
def test_a_branch_that_drops_a_pack_or_its_guard_says_so(project, file):
    guard = {"paths": ["*.sh"], "text": "npm install", "bad": "npm install", "good": "pnpm add"}
    text = "---\ntitle: Use pnpm\napplies_when: [adding]\nguards: {}\n---\n{}\n"
    settings = (
        "packs:\n  - source: house\n" if file == ENGINEERING else '[[packs]]\nsource="house"\n'
    )
    project.write("house/pnpm.md", text.format(json.dumps([guard]), "Always."))
    project.write(file, settings)
    project.commit()
    project.write("house/pnpm.md", text.format(json.dumps([guard]), "Nearly always."))
    project.write(file, f"# Ours.\n{settings}")
    assert findings(project, "--base", "main") == (True, [])
    project.write("house/pnpm.md", text.format("[]", "Always."))
    assert findings(project, "--base", "main") == (True, [("WEAKENED_GUARD", "house/pnpm.md")])
    project.write(file, "")
    assert findings(project, "--base", "main") == (True, [("WEAKENED_GUARD", file)])
