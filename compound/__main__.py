"""The entry point."""

import gc
import os
import sys

_READERS = (["recall"], ["inspect"], ["list"], ["log"])  # They leave nothing to tidy.


def main() -> None:
    arguments = sys.argv[1:]
    if arguments[:1] == ["hook"] and arguments[1:] not in (["--help"], ["-h"]):
        _hook(arguments[1:])
    # Collecting garbage, during imports and at exit, would be a tenth of a recall's time.
    gc.set_threshold(100_000)
    from compound.cli.app import run

    status = run(arguments) if arguments[:1] in _READERS else _run_until_stopped(arguments)
    if status == 0 and arguments[:1] in _READERS:
        for stream in filter(None, (sys.stdout, sys.stderr)):
            stream.flush()
        os._exit(0)  # Nothing is left open, and unloading the modules would only delay the agent.
    gc.freeze()
    sys.exit(status)


def _run_until_stopped(arguments: list[str]) -> int:
    from compound.base import processes
    from compound.cli.app import run

    try:
        # The server works in other threads, which an exception in this one would wait for.
        processes.handle_with(processes.end if arguments[:1] == ["mcp"] else processes.unwind)
        return run(arguments)
    except processes.Stopped as stop:
        processes.end(stop.number)


def _hook(arguments: list[str]) -> None:
    """Without Typer, and with exit code 0 even if the installation is broken."""
    try:
        gc.disable()  # The process is too short-lived to gain from it.
        from compound.hosts import hook

        hook.run(arguments)
    finally:
        os._exit(0)  # A normal exit could wait for the thread that missed its deadline.


if __name__ == "__main__":
    main()
