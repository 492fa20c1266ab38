"""What a host starts and waits for: `compound mcp`, and the calls of DSH's plugin."""

import json
import sys
from typing import Annotated

from compound.base.errors import CompoundError, extra_advice
from compound.cli import output
from compound.flags import Flag
from compound.hosts import program
from compound.project import config
from compound.project.workspace import Workspace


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


def dsh_plugin() -> None:
    """Private to the plugin, which is installed from this same package."""


def plugin_settings() -> None:
    settings, _ = config.load_user()
    needed = {
        "file": str(config.user_file()),
        "forwardReasoning": settings.hook.forward_reasoning,
        "keyNames": [settings.chat.api_key_env, settings.semantic.api_key_env],
    }
    print(json.dumps(needed))


def plugin_command() -> None:
    from compound.hosts import dsh_command  # The plugin's first event must not wait for this.

    request = json.load(sys.stdin.buffer)
    reply = dsh_command.answer(request["cwd"], request["input"], request.get("off", False))
    print(json.dumps(output.terminal_safe(reply)))
