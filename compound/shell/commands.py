"""A shell command line, as the programs that it runs. Nothing here is ever executed."""

import posixpath
import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import dropwhile, pairwise

from compound.base.light import NamedTuple
from compound.shell.launchers import EVERYDAY_PROGRAMS, unwrapped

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
_EVERYDAY = (
    r"(?:\$\S*|activate\S*"
    r"|(?:get|select|write|out|test|set|new|remove|copy|move|format|where|foreach)-\w+"
    r"|(?:pip|npm|uv pip|conda) (?:list|ls|show|freeze|view)|docker (?:compose )?(?:ps|logs|images)"
    r")(?: |$)|.* (?:--version|--help|--collect-only|--co|--dry-run)(?: |$)"
    r"|(?:python|node|ruby|perl|bash|sh)(?: -[a-zA-Z])*(?: -[ceV](?: |$)| -(?: |$)|$)"
)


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
        return self.words[0] in EVERYDAY_PROGRAMS or bool(re.match(_EVERYDAY, self.line))

    @property
    def opened(self) -> list[str]:
        """The words that could be files which it shows or writes as a whole."""
        readers = [words for words in self.stages if _file_name(words) in _READERS]
        names = [name for words in readers for name in (*words[1:], *self.written)]
        return [join(self.folder, name) for name in names if not name.startswith("-")]


def steps(command: str, folder: str) -> list[Step]:
    """The steps in order, for a command that starts in `folder`."""
    found: list[Step] = []
    stages: list[list[str]] = []
    written: list[str] = []
    outer_folders: list[str] = []
    is_script = ("python" in command or "node" in command) and re.search(_WRITING_SCRIPT, command)
    for typed, targets, operator in _pieces(command):
        stages += [typed] if typed or operator != "(" else []
        written += targets
        if operator == "(":
            outer_folders.append(folder)
        elif operator not in ("|", "|&"):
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
            stages, written = [], []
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
    return unwrapped([word for word in map(unquote, tokens) if word])


def _file_name(words: Words) -> str:
    """`./cat` is the project's own script, but `C:/tools/rg` is ripgrep."""
    if words[0].startswith("./"):
        return words[0]
    return words[0].replace("\\", "/").rpartition("/")[2]


@lru_cache(64)
def quotes(words: Words) -> bool:
    """Whether the program only prints text that it has found somewhere."""
    if words[0] in _KEYWORDS:
        words = unwrapped(list(words[1:])) or ("true",)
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
