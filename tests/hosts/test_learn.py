"""`setup --learn`, and the whole way from a repeated error to a lesson that helped."""

import json
from pathlib import Path

import pytest
from conversations import Conversation
from dsh_driver import bash, eventually, say, text_of
from hook_support import Conversation as Chat
from hook_support import configure, failure, ids
from support import Project

from compound.hook import background
from compound.project import config

REFUSED = "error: unrecognized subcommand 'bun'"


def test_it_reads_the_conversations_so_far_and_shows_what_cost_most(project):
    for day in range(3):
        log = Conversation(project.root, f"day-{day}", start=1_700_000_000_000 + day * 10**8)
        log.fail("wrap bun test", REFUSED).run("bun test", "12 pass")
        if day:
            log.fail("make up", "Error: the docker daemon is not running")
        log.save()
    planned = project.ok("setup", "claude", "--learn", "--dry-run")
    assert {"action": "create", "path": str(Path(background.learning_file()))} in planned["changes"]
    assert "learned" not in planned and not Path(background.learning_file()).exists()

    learned = project.ok("setup", "claude", "--learn")["learned"]
    rows = [(one["conversations"], one["working"]) for one in learned["errors"]]
    assert (learned["logs"], rows) == (3, [(3, "bun test"), (2, None)])
    assert not Path(config.user_file()).exists()
    again = project.ok("setup", "claude", "--learn")
    assert (again["changes"], again["learned"]) == ([], learned)
    assert REFUSED in project.run("setup", "claude", "--learn", "--format", "text").out


def teach(project):
    logs = [Conversation(project.root, f"day-{day}") for day in range(2)]
    for log in logs:
        log.fail("wrap bun test", REFUSED).run("bun test", "12 pass")
    project.ok("extract", "--workspace", project.root, *(log.save() for log in logs))


def gets_a_draft(project):
    return "unreviewed" in Chat(project).send(failure(REFUSED, "wrap bun test"))


@pytest.mark.parametrize("flags", [[], ["--user"]])
def test_it_is_for_one_project_and_its_worktrees_until_the_removal(project, tmp_path, flags):
    project.write("a.txt", "")
    project.commit()
    project.git("worktree", "add", "-q", str(tmp_path / "task"))
    other = Project(tmp_path / "other")
    other.git("init", "-q")
    other.write(".compound.toml", "[hook]\nextract = true\ndrafts = true\n")
    configure()
    teach(project)
    teach(other)
    project.ok("setup", "claude", "--learn", *flags)
    other.ok("setup", "claude", "--remove", "--workspace", other.root)
    places = (project, Project(tmp_path / "task"), other)
    assert list(map(gets_a_draft, places)) == [True, True, False]
    project.ok("setup", "claude", "--remove", *flags)
    assert not gets_a_draft(project) and not Path(background.learning_file()).exists()


def test_a_setting_in_the_users_own_file_stays(project):
    configure(extract=True, drafts=True)
    before = Path(config.user_file()).read_bytes()
    teach(project)
    project.ok("setup", "claude", "--learn")
    (warning,) = project.ok("setup", "claude", "--remove")["warnings"]
    assert "keeps learning on" in warning and Path(config.user_file()).read_bytes() == before
    assert gets_a_draft(project)


def test_it_does_not_go_with_remove(project):
    assert "not both" in project.error("setup", "claude", "--learn", "--remove")["message"]


def test_in_dsh_a_repeated_error_becomes_a_draft_then_a_record_that_helps(project, dsh):
    script = '[ "$2" ] && { echo "error: unknown option --fast" >&2; exit 2; }; echo 3 passed\n'
    project.write("check.sh", script)
    project.commit()
    configure()
    project.ok("setup", "dsh", "--learn")
    dsh.be_patient()

    def converse(name):
        steps = [bash("sh check.sh unit --fast"), bash("sh check.sh unit"), say("Done.")]
        return dsh.run("Run the checks", steps, name)

    assert converse("first").cards == []
    (suggestion,) = converse("second").cards
    assert "capture" in suggestion

    def proven():
        listed = project.ok("inbox", "list")["candidates"]
        return [
            one["id"] for one in listed if project.ok("inbox", "show", one["id"])["fixedIn"] > 1
        ]

    (candidate,) = eventually(proven)
    third = converse("third")
    assert ids(third.cards[0]) == [candidate]
    assert "`sh check.sh unit`" in text_of(third.requests[1]) and "unreviewed" in third.cards[0]

    cause = json.dumps({"rootCause": "The script takes only a suite's name."})
    record = project.ok("inbox", "approve", candidate, "--input", "-", stdin=cause)
    cards = converse("fourth").cards
    assert {name for card in cards for name in ids(card)} == {record["id"]}
    (lesson,) = project.ok("promote")["lessons"]
    assert (lesson["helped"], lesson["didNotHelp"]) == (1, 0)
