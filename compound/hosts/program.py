"""Where the `compound` command is, and whether it can serve MCP."""

import os
import re
import sysconfig
from collections.abc import Iterable
from pathlib import Path

_FILE = "compound.exe" if os.name == "nt" else "compound"
MCP_ADVICE = 'Install compound again with its extra, as "dsh-compound[mcp]" or ".[mcp]".'


def on_path() -> Path | None:
    # Not shutil.which: on Windows it looks in the current folder, which is the repository's.
    return _first(os.get_exec_path())


def installed() -> Path | None:
    """This installation's own command, whether or not a shell would find it."""
    schemes = (sysconfig.get_default_scheme(), sysconfig.get_preferred_scheme("user"))
    return _first(sysconfig.get_path("scripts", scheme) for scheme in schemes) or on_path()


def path_advice() -> str:
    """How to make plain `compound` work, as the skills and a project's hooks need."""
    command = installed()
    if command is None:
        return "Install it as a command, with pipx or `uv tool install`."
    if os.name == "nt":
        where = 'under "Edit environment variables for your account"'
        return f"Add {command.parent} to Path {where}, then restart the agent."
    return f"Add {command.parent} to PATH in your shell's profile, then restart the agent."


def mcp_lack() -> str | None:
    """Why the MCP server cannot run, found without the second that importing the SDK takes."""
    from importlib.metadata import PackageNotFoundError, version

    try:
        found = version("mcp")
    except PackageNotFoundError:
        return "The MCP server needs the `mcp` package."
    major, minor = map(int, re.findall(r"\d+", f"{found}.0")[:2])
    if major == 2 and minor >= 4:
        return None
    return f"The MCP server needs `mcp` 2.4 or a later 2.x, not {found}."


def _first(folders: Iterable[str]) -> Path | None:
    for folder in filter(os.path.isabs, folders):
        path = Path(folder, _FILE)
        if os.path.isfile(path) and os.access(path, os.X_OK):
            return path
    return None
