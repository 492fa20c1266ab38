"""Only the user's own words are left of a prompt."""

import pytest

from compound.base import prompts


@pytest.mark.parametrize(
    "added",
    [
        "<system-reminder>\nThe list is idle.\n</system-reminder>",
        "<ide_selection>a { color: teal }</ide_selection>",
        '<teammate-message teammate_id="b">Done</teammate-message>',
        "<environment_context><cwd>/a</cwd></environment_context>",
        "# Context from my IDE setup:\n\n## Open tabs:\n- a.css\n\n## My request for Codex:",
    ],
)
def test_what_a_host_added_is_left_out(added):
    assert prompts.typed(f"{added}\nwhy is <div> wide?") == "why is <div> wide?"
    assert prompts.typed(added) == ""


def test_the_arguments_of_a_slash_command_were_typed():
    prompt = "<command-name>/fix</command-name>\n<command-args>the pool</command-args>"
    assert prompts.typed(prompt) == "the pool"


def test_a_type_is_no_tag():
    assert prompts.safe("List<Skill>, Vec<Human>") == "List<Skill>, Vec<Human>"
    assert prompts.safe("a<system> <System> a<SYSTEM>").count("&lt;") == 3
