"""`compound mcp`. It loads no other command's drawing, since a host waits for it."""

from typing import Annotated

from compound.base.errors import CompoundError, extra_advice
from compound.flags import Flag
from compound.hosts import program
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
