"""`compound mcp`."""

import gc
from typing import Annotated

import typer

from compound.base.errors import CompoundError
from compound.project.workspace import Workspace


def mcp(
    workspace: Annotated[
        str | None,
        typer.Option(metavar="DIR", help="The project for calls that name none."),
    ] = None,
) -> None:
    """Serve the records to an MCP client, over standard input and output."""
    from compound.hosts import program

    if lack := program.mcp_lack():
        raise CompoundError("MISSING_DEPENDENCY", f"{lack} {program.MCP_ADVICE}")
    gc.disable()  # It slows the SDK's import, and Codex waits only a second for a server.
    try:
        from compound.hosts.mcp_server import Server

        server = Server(None if workspace is None else Workspace.open(workspace).root)
        gc.freeze()
    finally:
        gc.enable()
    server.run()
