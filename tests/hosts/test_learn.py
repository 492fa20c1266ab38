"""`setup --learn`, and the whole way from a repeated error to a lesson that helped."""

import json

from conversations import Conversation
from dsh_driver import bash, eventually, say, text_of
from hook_support import configure, ids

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
    assert planned["changes"][-1] == {"action": "create", "path": str(config.user_file())}
    assert "learned" not in planned and not config.user_file().exists()

    learned = project.ok("setup", "claude", "--learn")["learned"]
    rows = [(one["conversations"], one["working"], one["offered"]) for one in learned["errors"]]
    assert (learned["logs"], rows) == (3, [(3, "bun test", True), (2, None, False)])
    hook = config.load_user()[0].hook
    assert hook.extract and hook.drafts
    again = project.ok("setup", "claude", "--learn")
    assert (again["changes"], again["learned"]) == ([], learned)
    assert REFUSED in project.run("setup", "claude", "--learn", "--format", "text").out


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
