"""Where the `compound` command is, and whether it can serve MCP."""

import os
import re
import sys
import sysconfig
from collections.abc import Iterable
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

WINDOWS = os.name == "nt"
_INSTALLERS = {"pipx_metadata.json": "pipx ensurepath", "uv-receipt.toml": "uv tool update-shell"}


def on_path() -> Path | None:
    """What a shell runs for plain `compound`: on Windows, perhaps pyenv's or npm's batch file."""
    # Not shutil.which: on Windows it looks in the current folder, which is the repository's.
    return _first(os.get_exec_path(), (".exe", ".bat", ".cmd") if WINDOWS else ("",))


def installed() -> Path | None:
    """This installation's own command, whether or not a shell would find it."""
    schemes = (sysconfig.get_default_scheme(), sysconfig.get_preferred_scheme("user"))
    folders = [*(sysconfig.get_path("scripts", scheme) for scheme in schemes), *os.get_exec_path()]
    return _first(folders, (".exe",) if WINDOWS else ("",))  # Node will not start a batch file.


def path_advice() -> str:
    """How to make plain `compound` work, as the skills and a project's hooks need."""
    command = installed()
    if command is None:
        return "Install it as a command, with pipx or `uv tool install`."
    # The folder of a tool's private environment would bring its Python onto the PATH too.
    for marker, mend in _INSTALLERS.items():
        if Path(sys.prefix, marker).exists():
            return f"Run `{mend}`, then restart the agent."
    if WINDOWS:
        where = 'under "Edit environment variables for your account"'
        return f"Add {command.parent} to Path {where}, then restart the agent."
    return f"Add {command.parent} to PATH in your shell's profile, then restart the agent."


def mcp_lack() -> str | None:
    """Why the MCP server cannot run, found without the second that importing the SDK takes."""
    try:
        found = version("mcp")
    except PackageNotFoundError:
        return "The MCP server needs the `mcp` package."
    major, minor = map(int, re.findall(r"\d+", f"{found}.0")[:2])
    if major == 2 and minor >= 4:
        return None
    return f"The MCP server needs `mcp` 2.4 or a later 2.x, not {found}."


def _first(folders: Iterable[str], suffixes: tuple[str, ...]) -> Path | None:
    for folder in filter(os.path.isabs, (folder.strip('"') for folder in folders)):
        for path in (Path(folder, f"compound{suffix}") for suffix in suffixes):
            if os.path.isfile(path) and os.access(path, os.X_OK):
                return path
    return None
