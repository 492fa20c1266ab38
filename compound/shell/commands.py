"""A shell command line, as the programs that it runs. Nothing here is ever executed.

Stored workflows are named by a step's `words`, so the way to them must not change.
"""

import posixpath
import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import dropwhile, pairwise

from compound.base.light import NamedTuple

Words = tuple[str, ...]  # Unquoted, from the program's plain name on.

# The hook reads every command, so patterns stay strings until one is needed.
_TOKEN = (
    r"""(?s)\#[^\n]*|&&|\|[|&]?|[\d&]?>>?(?:&\d)?|[;&\n()]"""
    r"""|(?:\$\([^()]*+\)|\$'(?:[^'\\]|\\.)*+'|'[^']*+'|"(?:[^"\\]|\\.)*+"|\\.|[^\s;&|()>])++"""
)
_SPECIAL = frozenset("#&|>;\n()'\"\\")
# Neither a shift nor the end of a quoted text is one, and the last line cannot open one.
_HEREDOC = (
    r"""(?sm)(?<!<)<<-?[ \t]*+\\?(['"]?)([^\W\d][\w.-]*+)\1(?!['")])([^\n]*+)\n"""
    r"(?:.*?\n)??(?:\t*\2\r?$|[^\n]*\Z)|(<<[^\n]*+\Z)"
)
_WRITING_SCRIPT = r"\.write_(?:text|bytes)\(|\bwriteFile|open\([^()\n]{1,200}, ?['\"][wa]"
_OPERATORS = ("&&", "||", ";", "\n", "&", "(", ")", "|", "|&")
_KEYWORDS = ("if", "then", "elif", "else", "while", "until", "do", "!", "{")
_FOLDER_CHANGERS = ("cd", "pushd", "set-location")
_READERS = ("cat", "sed", "head", "tail", "nl", "less", "bat", "type", "get-content", "gc")
# What these print is quoted from somewhere, so an error in it is not theirs.
_QUOTERS = """grep egrep rg findstr select-string awk cut sort uniq tr tee jq diff wc ls dir
    get-childitem find tree pwd echo printf true select-object out-string for done fi }"""
_GIT_QUOTERS = ("diff", "log", "show", "grep", "blame", "status")
_EVERYDAY = """git gh ls ll dir tree cat head tail less more wc grep egrep fgrep rg ag find fd echo
    printf pwd which where whoami type command stat file du df ps lsof kill pkill sleep date env
    printenv export set unset source . test [ [[ true false exit diff cmp sort uniq cut tr nl awk
    sed jq xargs tee curl wget ping uname clear od xxd popd for while if then else fi do done { }
    rm mv cp ln mkdir rmdir touch chmod chown patch"""
EVERYDAY_PROGRAMS = frozenset(_EVERYDAY.split())
_LOOKING = (
    r"(?:\$\S*|activate\S*"
    r"|(?:get|select|write|out|test|set|new|remove|copy|move|format|where|foreach)-\w+"
    r"|(?:pip|npm|uv pip|conda) (?:list|ls|show|freeze|view)|docker (?:compose )?(?:ps|logs|images)"
    r")(?: |$)|.* (?:--version|--help|--collect-only|--co|--dry-run)(?: |$)"
    r"|(?:python|node|ruby|perl|bash|sh)(?: -[a-zA-Z])*(?: -[ceV](?: |$)| -(?: |$)|$)"
)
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


class Step(NamedTuple):
    """One program, with the pipeline that follows it."""

    text: str  # As typed, without the pipeline and redirections.
    words: Words
    folder: str
    written: tuple[str, ...]  # Files that output is redirected to.
    filters: tuple[Words, ...]  # Programs that output is piped through.
    then: str  # The operator before the next step.
    writes_by_script: bool

    @property
    def line(self) -> str:
        return " ".join(self.words)

    @property
    def stages(self) -> tuple[Words, ...]:
        return self.words, *self.filters

    @property
    def operands(self) -> list[str]:
        return [word for word in self.words[1:] if not word.startswith("-")]

    @property
    def only_quotes(self) -> bool:
        return all(map(quotes, self.stages))

    @property
    def is_everyday(self) -> bool:
        """Looking around, housekeeping and throwaway scripts."""
        return self.words[0] in EVERYDAY_PROGRAMS or bool(re.match(_LOOKING, self.line))

    @property
    def opened(self) -> list[str]:
        """The words that could be files which it shows or writes as a whole."""
        readers = [words for words in self.stages if _file_name(words) in _READERS]
        names = [name for words in readers for name in (*words[1:], *self.written)]
        return [join(self.folder, name) for name in names if not name.startswith("-")]


def steps(command: str, folder: str) -> list[Step]:
    """The steps in order, for a command that starts in `folder`."""
    found: list[Step] = []
    stages: list[list[str]] = [[]]
    written: list[str] = []
    outer_folders: list[str] = []
    is_script = ("python" in command or "node" in command) and re.search(_WRITING_SCRIPT, command)
    for typed, targets, operator in _pieces(command):
        stages[-1] += typed
        written += targets
        if operator in ("|", "|&"):
            stages.append([])
        elif operator == "(":
            outer_folders.append(folder)
        else:
            words, *piped = map(_words, stages)
            if words and words[0] in _FOLDER_CHANGERS:
                folder = join(folder, words[-1])
            elif words:
                text, filters = " ".join(stages[0]), tuple(filter(None, piped))
                writes = words[0] in ("python", "node") and bool(is_script)
                found.append(Step(text, words, folder, tuple(written), filters, operator, writes))
            elif found and found[-1].then == ")":
                found[-1] = found[-1]._replace(then=operator)
            if operator == ")" and outer_folders:
                folder = outer_folders.pop()
            stages, written = [[]], []
    return found


def simple(command: str) -> list[list[str]]:
    """The words of each simple command, still quoted, without keywords and redirections."""
    pieces = (dropwhile(_KEYWORDS.__contains__, typed) for typed, _, _ in _pieces(command))
    return list(filter(None, map(list, pieces)))


def outline(command: str) -> str:
    """Enough to know it by. Options and variables may hold passwords that no mask would catch."""
    first_line = steps(command.lstrip().partition("\n")[0], "")
    stages = (words for step in first_line for words in step.stages)
    named = ([word for word in words if "=" not in word][:2] for words in stages)
    return "; ".join(" ".join(word for word in words if word[:1] != "-") for words in named)


def join(folder: str, path: str) -> str:
    """`path` as seen from `folder`, with `/`. The command may have run on another system."""
    path = path.replace("\\", "/")
    if path[1:3] != ":/" and not path.startswith("~"):
        path = posixpath.join(folder.replace("\\", "/"), path)
    return posixpath.normpath(path)


def _pieces(command: str) -> Iterator[tuple[list[str], list[str], str]]:
    """Up to each operator: the words, the files that output is sent to, and that operator."""
    command = command.replace("\\\n", " ").replace("\\\r\n", " ")
    if "<<" in command:
        command = re.sub(_HEREDOC, r"\3\4", command)
    is_plain = _SPECIAL.isdisjoint(command)  # Most are, and need no pattern compiled.
    remaining = iter([*(command.split() if is_plain else re.findall(_TOKEN, command)), ";"])
    typed: list[str] = []
    written: list[str] = []
    for token in remaining:
        if token in _OPERATORS:
            yield typed, written, token
            typed, written = [], []
        elif token.lstrip("&0123456789").startswith(">"):
            if token.endswith(">"):  # Not `2>&1`.
                written.append(unquote(next(remaining, "")))
        elif not token.startswith("#"):
            typed.append(token)


def unquote(word: str) -> str:
    return word.replace('"', "").replace("'", "")


def _words(tokens: list[str]) -> Words:
    return layers([word for word in map(unquote, tokens) if word])[-1]


def _file_name(words: Words) -> str:
    """`./cat` is the project's own script, but `C:/tools/rg` is ripgrep."""
    if words[0].startswith("./"):
        return words[0]
    return words[0].replace("\\", "/").rpartition("/")[2]


@lru_cache(64)
def quotes(words: Words) -> bool:
    """Whether the program only prints text that it has found somewhere."""
    if words[0] in _KEYWORDS:
        words = layers(list(words[1:]))[-1] or ("true",)
    program = _file_name(words)
    pairs = pairwise(words)
    # Without options, and the values of git's -C and -c.
    action = next(
        (word for before, word in pairs if word[:1] != "-" and before.lower() != "-c"), ""
    )
    if program == "git":
        return action in _GIT_QUOTERS
    if program.endswith("mux"):  # Another terminal's screen, through tmux or the like.
        return action.startswith("capture")
    if program == "compound":
        return action != "verify"
    return program in _READERS or program in _QUOTERS.split()


def layers(words: list[str]) -> list[Words]:
    """The command as each launcher sees it: `sudo pip install`, then `pip install`.

    The last is the real program's, and is empty if the launchers start nothing.
    """
    starts = [0]
    while starts[-1] < len(words) and (after := _after_launcher(words, starts[-1])) > starts[-1]:
        starts.append(after)
    return [_from(words, start) if start < len(words) else () for start in starts[-_MOST_LAYERS:]]


def _from(words: list[str], start: int) -> Words:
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
