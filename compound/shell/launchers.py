"""The program that a simple command really runs. Stored workflows are named by these words."""

_EVERYDAY = """git gh ls ll dir tree cat head tail less more wc grep egrep fgrep rg ag find fd echo
    printf pwd which where whoami type command stat file du df ps lsof kill pkill sleep date env
    printenv export set unset source . test [ [[ true false exit diff cmp sort uniq cut tr nl awk
    sed jq xargs tee curl wget ping uname clear od xxd popd for while if then else fi do done { }
    rm mv cp ln mkdir rmdir touch chmod chown patch"""
EVERYDAY_PROGRAMS = frozenset(_EVERYDAY.split())
# Words that only say how the real program is started, and those of their options that take a value.
_LAUNCHERS = {
    **dict.fromkeys(("sudo", "doas"), ("-u", "-g")),
    "env": ("-u", "-C"),
    **dict.fromkeys(("nice", "ionice"), ("-n", "-c")),
    **dict.fromkeys(("timeout", "gtimeout"), ("-s", "-k")),
    "stdbuf": ("-i", "-o", "-e"),
    "xargs": ("-I", "-n", "-P", "-d", "-L"),
    "xvfb-run": ("-s", "-n"),
    "dotenv": ("-e", "-f", "-v"),
    "npx": ("-p", "--package"),
    "uvx": ("--from", "--with", "--python"),
    **dict.fromkeys(("time", "exec", "nohup", "unbuffer", "caffeinate", "winpty", "cross-env"), ()),
    **dict.fromkeys(("bunx", "bun x", "bundle exec", "pnpm exec", "npm exec", "yarn exec"), ()),
    **dict.fromkeys(("pnpm dlx", "yarn dlx", "pipx run", "direnv exec"), ()),
    **dict.fromkeys(("poetry run", "pipenv run", "pdm run", "hatch run", "dotenv run"), ()),
    **dict.fromkeys(("conda run", "mamba run", "micromamba run"), ("-n", "--name", "-p")),
    "uv run": ("--with", "--python", "--extra", "--group", "--project", "--package"),
    # It shortens other programs' output, and a host's hook may put it before every command.
    **dict.fromkeys(("rtk", "rtk proxy", "rtk err", "rtk test", "rtk summary"), ()),
}
_WITH_AN_OPERAND = ("timeout", "gtimeout", "direnv exec")
_UP_TO_DASHES = ("mise exec", "mise x", "op run", "doppler run", "infisical run", "aws-vault exec")
_RTK_READERS = ("read", "smart", "json", "log")
_MOST_LAYERS, _MOST_OPTIONS = 8, 16


def unwrapped(words: list[str]) -> tuple[str, ...]:
    """`CI=1 timeout 60 /usr/bin/python3 -m pytest -q` as `pytest -q`."""
    starts = _starts(words)
    return _from(words, starts[-1]) if starts[-1] < len(words) else ()


def layers(words: list[str]) -> list[tuple[str, ...]]:
    """The command as each launcher sees it: `sudo pip install`, then `pip install`."""
    starts = _starts(words)[-_MOST_LAYERS:]
    return [_from(words, start) for start in starts if start < len(words)]


def _starts(words: list[str]) -> list[int]:
    starts = [0]
    while starts[-1] < len(words) and (after := _after_launcher(words, starts[-1])) > starts[-1]:
        starts.append(after)
    return starts


def _from(words: list[str], start: int) -> tuple[str, ...]:
    if start and words[start] in _RTK_READERS and plain_name(words[start - 1]) == "rtk":
        return "cat", *words[start + 1 :]
    return plain_name(words[start]), *words[start + 1 :]


def _after_launcher(words: list[str], start: int) -> int:
    """Where the launcher at `start` ends, or `start` if there is none."""
    name, is_assignment, _ = words[start].partition("=")
    if is_assignment and name.isidentifier():
        return start + 1
    if _is_python(words[start]):
        at = start + 1
        while words[at : at + 1] in (["-B"], ["-u"], ["-I"], ["-3"]):
            at += 1
        return at + 1 if words[at : at + 1] == ["-m"] else start
    program = plain_name(words[start])
    if program == "command" and not "".join(words[start + 1 : start + 2]).startswith("-"):
        return start + 1
    for length in (2, 1):
        launcher = " ".join([program, *words[start + 1 : start + length]])
        if launcher in _UP_TO_DASHES and "--" in words[start : start + _MOST_OPTIONS]:
            return words.index("--", start) + 1
        if launcher in _LAUNCHERS:
            at = start + length
            while at < len(words) and words[at].startswith("-"):
                at += 2 if words[at] in _LAUNCHERS[launcher] else 1
            return at + 1 if launcher in _WITH_AN_OPERAND else at
    return start


def _is_python(word: str) -> bool:
    name = word.replace("\\", "/").rpartition("/")[2].removesuffix(".exe")
    return name == "py" or name.rstrip("0123456789.") == "python"


def plain_name(word: str) -> str:
    """Without an installation's folder, a Windows suffix or Python's version."""
    slashed = word.replace("\\", "/")
    ends = [slashed.rfind(name) + len(name) for name in ("bin/", "Scripts/") if name in slashed]
    start = max(ends, default=2 if slashed.startswith("./") else 0)
    name = word[start:].removesuffix(".exe").removesuffix(".cmd").lower()
    if name.rstrip("0123456789.") in ("python", "pip"):
        return name.rstrip("0123456789.")
    if word[:start] in ("./", "bin/", "./bin/") and name in EVERYDAY_PROGRAMS:
        return f"./{name}"  # The project's own script, though it is named `test`.
    return name
