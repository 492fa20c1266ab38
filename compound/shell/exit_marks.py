"""The lines in which hosts put a command's exit code among its output."""

import re

from compound.base.light import NamedTuple

# Patterns stay strings so that most of the hook's events compile none of them.
_DSH = r"(?m)^\[(?:exit code: (-?\d{1,10})|killed by signal: \w+)\]\r?$"
_OPENING = r"(?m)^(?:Exit code:?|Process exited with code) (-?\d{1,10})\r?$"
_COPILOT = r"<(?:shellId: [^<>\n]{1,200} completed|exited) with exit code (-?\d{1,10})>"
_GEMINI_TRAILERS = ("Exit Code", "Signal", "Background PIDs", "Process Group PGID")
_OPENING_LENGTH, _ENDING_LENGTH = 200, 20_000
_KILLED = 128
_FRAMING = (
    *("[stderr]", "[exit code: ", "[killed by signal: ", "(no output)"),
    *("Exit code", "Process exited with code", "Chunk ID:", "Wall time:", "Original token count:"),
)
_FRAME_LENGTH = 32


class Mark(NamedTuple):
    exit_code: int
    start: int


def dsh(output: str) -> Mark | None:
    """It comes after the output, though a notice may follow it."""
    start = max(len(output) - _ENDING_LENGTH, 0)
    if "\n[" not in f"\n{output[start:]}":
        return None
    found = list(re.compile(_DSH).finditer(output, start))
    return Mark(int(found[-1][1] or _KILLED), found[-1].start()) if found else None


def opening(output: str) -> Mark | None:
    head = output[:_OPENING_LENGTH]
    if " code" in head and (found := re.search(_OPENING, head)):
        return Mark(int(found[1]), found.start())
    return None


def split_copilot(result: str) -> tuple[str, int | None]:
    """The output, and the exit code if the command has ended."""
    start = max(len(result) - _ENDING_LENGTH, 0)
    found = list(re.compile(_COPILOT).finditer(result, start)) if "exit code" in result else []
    if not found:
        return result, None
    return result[: found[-1].start()].rstrip(), int(found[-1][1])


def split_gemini(result: str) -> tuple[str, int | None]:
    """The same. It states only a code that is not 0, and a log has the hooks' answers too."""
    text = result.rsplit("<hook_context>", 1)[0] if "</hook_context>" in result[-50:] else result
    text = text.strip().removeprefix("<untrusted_context>").removesuffix("</untrusted_context>")
    lines = text.strip().rsplit("\n", len(_GEMINI_TRAILERS))
    trailers: dict[str, str] = {}
    while lines[1:] and lines[-1].partition(": ")[0] in _GEMINI_TRAILERS:
        name, _, value = lines.pop().partition(": ")
        trailers.setdefault(name, value)
    text = "\n".join(lines)
    if not (trailers or text.startswith("Output: ")):
        return text, None
    output = "" if text == "Output: (empty)" else text.removeprefix("Output: ")
    if re.fullmatch(r"-?\d{1,10}", code := trailers.get("Exit Code", "")):
        return output, int(code)
    return output, _KILLED if "Signal" in trailers else 0


def unframed(output: str) -> str:
    """Without the host's own lines, which every failure shares."""
    return "\n".join(
        line
        for line in output.splitlines()
        if len(line) > _FRAME_LENGTH or not (line.startswith(_FRAMING) or line == "Output:")
    )
