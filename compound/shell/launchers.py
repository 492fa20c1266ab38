"""The program that a simple command really runs. Stored workflows are named by these words."""

_EVERYDAY = """git gh ls ll dir tree cat head tail less more wc grep egrep fgrep rg ag find fd echo
    printf pwd which where whoami type command stat file du df ps lsof kill pkill sleep date env
    printenv export set unset source . test [ [[ true false exit diff cmp sort uniq cut tr nl awk
    sed jq xargs tee curl wget ping uname clear od xxd popd for while if then else fi do done { }
    rm mv cp ln mkdir rmdir touch chmod chown patch"""
EVERYDAY_PROGRAMS = frozenset(_EVERYDAY.split())
# Words that only say how the real program is started, and those of their options that take a value.
_LAUNCHERS = {
    "sudo": ("-u", "-g"),
    "env": ("-u", "-C"),
    "nice": ("-n",),
    "timeout": ("-s", "-k"),
    "xargs": ("-I", "-n", "-P", "-d", "-L"),
    "npx": ("-p", "--package"),
    "uvx": ("--from", "--with", "--python"),
    **dict.fromkeys(("time", "exec", "bunx", "bundle exec", "pnpm exec", "npm exec"), ()),
    **dict.fromkeys(("poetry run", "pipenv run", "pdm run", "hatch run"), ()),
    "uv run": ("--with", "--python", "--extra", "--group", "--project", "--package"),
}


def unwrapped(words: list[str]) -> tuple[str, ...]:
    """`CI=1 timeout 60 /usr/bin/python3 -m pytest -q` as `pytest -q`."""
    start = 0
    while start < len(words) and (after := _after_launcher(words, start)) > start:
        start = after
    if start >= len(words):
        return ()
    return _plain_name(words[start]), *words[start + 1 :]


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
    for length in (1, 2):
        launcher = " ".join(words[start : start + length])
        if launcher in _LAUNCHERS:
            at = start + length
            while at < len(words) and words[at].startswith("-"):
                at += 2 if words[at] in _LAUNCHERS[launcher] else 1
            return at + 1 if launcher == "timeout" else at
    return start


def _is_python(word: str) -> bool:
    name = word.replace("\\", "/").rpartition("/")[2].removesuffix(".exe")
    return name == "py" or name.rstrip("0123456789.") == "python"


def _plain_name(word: str) -> str:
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
