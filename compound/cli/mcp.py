"""`compound mcp`."""

import gc
from typing import Annotated

from compound.base.errors import CompoundError, extra_advice
from compound.flags import Flag
from compound.project.workspace import Workspace


def mcp(
    workspace: Annotated[
        str | None, Flag("--workspace DIR", "The project for calls that name none.")
    ] = None,
) -> None:
    """Serve the records to an MCP client, over standard input and output."""
    from compound.hosts import program
    from compound.hosts.mcp_greeting import Wire

    if lack := program.mcp_lack():
        raise CompoundError("MISSING_DEPENDENCY", f"{lack} {extra_advice('mcp')}")
    defaults = {}
    if workspace is not None:
        defaults["workspace"] = str(Workspace.open(workspace).root)
    wire = Wire()
    wire.greet(defaults)
    gc.disable()  # It slows the SDK's import.
    try:
        from compound.hosts.mcp_server import Server

        server = Server(defaults)
        gc.freeze()
    finally:
        gc.enable()
    server.serve(wire)
