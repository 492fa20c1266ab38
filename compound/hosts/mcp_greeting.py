"""An MCP client's opening questions, answered before the SDK has loaded.

Importing the SDK takes over a second, and Codex waits about one for a server's tools. `make docs`
writes the SDK's own answers to the file beside this one.
"""

import io
import json
import os
from importlib.metadata import version
from pathlib import Path
from typing import Any

ANSWERS = Path(__file__).with_suffix(".json")
_REPLAYED = "compound-replayed-handshake"


class Wire(io.TextIOBase):
    """Standard input and output. The SDK hears the handshake too, but does not answer it again."""

    def __init__(self) -> None:
        self._input = open(os.dup(0), encoding="utf-8", errors="replace")  # noqa: SIM115
        self._output = open(os.dup(1), "w", encoding="utf-8", newline="\n")  # noqa: SIM115
        self._for_the_sdk: list[str] = []
        # A child process or a stray print must not reach the client.
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)

    def greet(self, defaults: dict[str, str]) -> None:
        """Answer until the tools are listed, or until something else is asked."""
        answers = json.loads(ANSWERS.read_bytes())
        line = self._input.readline()
        match _parsed(line):
            case {
                "id": str() | int() as number,
                "method": "initialize",
                "params": {"protocolVersion": revision, "capabilities": {}, "clientInfo": {}},
            } as request if revision in answers["revisions"]:
                answers["initialize"]["serverInfo"]["version"] = version("dsh-compound")
                self._answer(number, answers["initialize"] | {"protocolVersion": revision})
                self._for_the_sdk.append(json.dumps(request | {"id": _REPLAYED}) + "\n")
            case _:
                self._for_the_sdk.append(line)
                return
        while line := self._input.readline():
            match _parsed(line):
                case {"id": str() | int() as number, "method": "tools/list"}:
                    for tool in answers["tools"]:
                        set_defaults(tool["inputSchema"], defaults)
                    self._answer(number, {"tools": answers["tools"]})
                    return
                case {"method": "notifications/initialized"}:
                    self._for_the_sdk.append(line)
                case _:
                    self._for_the_sdk.append(line)
                    return

    def readline(self, size: int = -1, /) -> str:  # type: ignore[override]
        if self._for_the_sdk:
            return self._for_the_sdk.pop(0)
        return self._input.readline()

    def write(self, line: str, /) -> int:
        if _REPLAYED not in line or json.loads(line).get("id") != _REPLAYED:
            self._output.write(line)
            self._output.flush()
        return len(line)

    def _answer(self, number: str | int, result: dict[str, Any]) -> None:
        self.write(json.dumps({"jsonrpc": "2.0", "id": number, "result": result}) + "\n")


def set_defaults(schema: dict[str, Any], defaults: dict[str, str]) -> None:
    for name, value in defaults.items():
        schema["required"].remove(name)
        schema["properties"][name]["default"] = value


def _parsed(line: str) -> Any:
    try:
        return json.loads(line)
    except (ValueError, RecursionError):  # The SDK says what is wrong with it.
        return None
