"""The lines in which hosts put a command's exit code among its output."""

import re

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


def opening(output: str) -> int | None:
    """Claude Code and Codex state the code before the output."""
    head = output[:_OPENING_LENGTH]
    return int(found[1]) if " code" in head and (found := re.search(_OPENING, head)) else None


def split_dsh(result: str) -> tuple[str, int | None]:
    """The output, and the exit code if it is stated. A notice may follow the code."""
    return _split(result, _DSH) if "\n[" in f"\n{result[-_ENDING_LENGTH:]}" else (result, None)


def split_copilot(result: str) -> tuple[str, int | None]:
    output, code = _split(result, _COPILOT) if "exit code" in result else (result, None)
    return output.rstrip(), code


def _split(result: str, mark: str) -> tuple[str, int | None]:
    found = list(re.compile(mark).finditer(result, max(len(result) - _ENDING_LENGTH, 0)))
    return (result[: found[-1].start()], int(found[-1][1] or _KILLED)) if found else (result, None)


def split_gemini(result: str) -> tuple[str, int | None]:
    """It states only a code that is not 0, and a log has the hooks' answers too."""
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
