"""What a host starts and waits for: `compound hook`, `compound mcp`, and DSH's plugin's calls."""

import json
import sys
from typing import Annotated

from compound import flags
from compound.base.errors import CompoundError, extra_advice
from compound.flags import Flag
from compound.hosts import hook as hooking
from compound.hosts import program
from compound.project import config
from compound.project.workspace import Workspace


def hook(workspace: flags.Folder = None) -> None:
    """Answer one event from an agent's host with the lessons that apply.

    It reads the event as JSON on standard input, prints `hookSpecificOutput` or nothing, and
    always exits 0. `compound setup` installs it, and `compound log` explains what it did.
    """
    hooking.run([] if workspace is None else ["--workspace", str(workspace)])


def mcp(
    workspace: Annotated[
        str | None, Flag("--workspace DIR", "The project for calls that name none.")
    ] = None,
) -> None:
    """Serve the records to an MCP client, over standard input and output."""
    if lack := program.mcp_lack():
        raise CompoundError("MISSING_DEPENDENCY", f"{lack} {extra_advice('mcp')}")
    from compound.hosts import mcp_server  # It needs the extra.

    mcp_server.serve(None if workspace is None else Workspace.open(workspace).folder)


def dsh_plugin(call: Annotated[str, Flag("settings|command", "")] = "settings") -> None:
    """Private to the plugin, which is installed from this same package."""
    if call == "command":
        from compound.cli import dsh_command  # The plugin's first event must not wait for this.

        request = json.load(sys.stdin.buffer)
        print(json.dumps(dsh_command.answer(request["cwd"], request["input"], request.get("off"))))
        return
    settings, _ = config.load_user()
    needed = {
        "file": str(config.user_file()),
        "forwardReasoning": settings.hook.forward_reasoning,
        "keyNames": [settings.chat.api_key_env, settings.semantic.api_key_env],
    }
    print(json.dumps(needed))
