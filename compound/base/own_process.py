"""Running one of compound's own modules in another process."""

import os
import subprocess
import sys
from collections.abc import Mapping, Sequence


def start(
    module: str,
    arguments: Sequence[str] = (),
    variables: Mapping[str, str] | None = None,
    pipes: int = subprocess.DEVNULL,
) -> "subprocess.Popen[bytes]":
    """A host waits for whoever holds its pipes, and may end its child's whole process group."""
    flags = 0
    if sys.platform == "win32":
        flags = subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP
    # Without -P and another folder, a repository's own `compound/` would be imported.
    options = "-PE" if sys.flags.ignore_environment else "-P"
    return subprocess.Popen(
        [sys.executable, options, "-m", module, *arguments],
        cwd=os.path.dirname(sys.executable),
        env={**os.environ, **(variables or {})},
        stdin=pipes,
        stdout=pipes,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
        creationflags=flags,
    )
