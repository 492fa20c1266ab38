"""A shell command line, as the programs that it runs. Nothing here is ever executed."""

import posixpath
import re
from typing import NamedTuple

_TOKEN = re.compile(
    r"""\#[^\n]*|&&|\|[|&]?|[\d&]?>>?(?:&\d)?|[;&\n()]"""
    r"""|(?:\$\([^()]*+\)|'[^']*+'|"(?:[^"\\]|\\.)*+"|\\.|[^\s;&|()>])++""",
    re.DOTALL,
)
_HEREDOC = re.compile(
    r"""(?<!<)<<-? ?['"]?(\w++)['"]?([^\n]*+)\n(?:.*?\n)??(?:\t*\1$|[^\n]*\Z)""", re.S | re.M
)
# Words that only say how the real program is started.
_LAUNCHER = re.compile(
    r"(?:\w+=\S*|sudo|env|time|nice|exec|npx(?: -y| --yes)?|bunx|uvx|timeout \d\S*"
    r"|(?:uv|poetry|pipenv|pdm|hatch) run|(?:bundle|pnpm|npm) exec"
    r"|(?:\S*[/\\])?(?:python[\d.]*|py)(?:\.exe)?(?: -[BuI3])* -m) "
)
_EVERYDAY = re.compile(
    r"(?:git|gh|ls|ll|dir|tree|cat|head|tail|less|more|wc|[ef]?grep|rg|ag|find|fd|echo|printf|pwd"
    r"|which|where|whoami|type|command|stat|file|du|df|ps|lsof|kill|pkill|sleep|date|env|printenv"
    r"|export|set|unset|source|\.|test|\[\[?|true|false|exit|diff|cmp|sort|uniq|cut|tr|nl|awk|sed"
    r"|jq|xargs|tee|curl|wget|ping|uname|clear|od|xxd|popd|for|while|if|then|else|fi|do|done|[{}]"
    r"|rm|mv|cp|ln|mkdir|rmdir|touch|chmod|chown|patch|\$\S*|activate\S*"
    r"|(?:get|select|write|out|test|set|new|remove|copy|move|format|where|foreach)-\w+"
    r"|(?:pip|npm|uv pip|conda) (?:list|ls|show|freeze|view)|docker (?:compose )?(?:ps|logs|images)"
    r")(?: |$)|.* (?:--version|--help|--collect-only|--co|--dry-run)(?: |$)"
    r"|(?:python|node|ruby|perl|bash|sh)(?: -[a-zA-Z])*(?: -[ceV](?: |$)| -(?: |$)|$)"
)
_CHANGING = re.compile(
    r"(?:rm|mv|cp|ln|mkdir|touch|chmod|chown|patch|(?:remove|copy|move|new)-item|(?:set|add)-content"
    r"|(?:sed|perl)(?: -\w+)* (?:-\w*i\S*|--in-place)|git (?:apply|pull|submodule update|lfs pull)"
    r"|(?:pip|uv pip|uv|poetry|pipenv|pdm|conda|mamba|npm|pnpm|yarn|bun|bundle|gem|composer|cargo"
    r"|rustup|apt|apt-get|apk|dnf|yum|brew|choco|winget|playwright)(?: -\S+)* "
    r"(?:i|ci|install|uninstall|reinstall|add|remove|update|upgrade|sync|lock|rebuild)"
    r"|go (?:get|generate|mod (?:tidy|download|vendor))|dotnet (?:add|restore)"
    r"|docker[ -]compose (?:up|restart|build)|(?:systemctl|docker) (?:start|restart)"
    r"|(?:\S+ ){1,3}(?:\w+:)?(?:clean|migrate|makemigrations|generate|codegen|fmt|format)"
    r"|alembic upgrade|black|isort|gofmt -w|.* (?:--fix|--write))(?: |$)"
)
_REWINDING = re.compile(
    r"git (?:stash(?! list| show)|reset --hard|restore|(?:checkout|switch) (?!-[bc] ))"
)
_WRITING_SCRIPT = re.compile(
    r"\.write_(?:text|bytes)\(|\bwriteFile|open\([^()\n]{1,200}, ?['\"][wa]"
)
_ONE_LINER = re.compile(r"(?:python|node|ruby|perl|bash|sh)(?: -[a-zA-Z])* -[ce] ")
_PRINTING = re.compile(
    r"cat|head|tail|less|more|[ef]?grep|rg|ag|sed|awk|jq|cut|sort|nl|diff|od|xxd|type"
    r"|get-content|select-string"
)
_PASS_THROUGH = ("tail", "head", "tee", "cat", "select-object", "out-string")


class Step(NamedTuple):
    """One program, with the pipeline that follows it."""

    text: str  # As typed, without the pipeline and redirections.
    words: tuple[str, ...]  # Unquoted, from the program's plain name on.
    folder: str
    written: tuple[str, ...]  # Files that output is redirected to.
    filters: tuple[str, ...]  # Programs that output is piped through.
    then: str  # The operator before the next step.
    writes_by_script: bool

    @property
    def is_everyday(self) -> bool:
        """Looking around, housekeeping and throwaway scripts: never part of a workflow."""
        return bool(_EVERYDAY.match(" ".join(self.words)))

    @property
    def is_probe(self) -> bool:
        """A one-line script that changes nothing, and so can be run again as a check."""
        return bool(_ONE_LINER.match(" ".join(self.words))) and not self.writes_by_script

    @property
    def printed(self) -> list[str]:
        """The files that it may have put in the output."""
        prints = _PRINTING.fullmatch(self.words[0]) and not self.written and not self.is_change
        named = [word for word in self.words[1:] if prints and not word.startswith("-")]
        return [join(self.folder, name.removeprefix("<")) for name in named]

    @property
    def is_change(self) -> bool:
        only_looks = {"--check", "--dry-run", "--diff", "--help"}.intersection(self.words)
        return not only_looks and bool(_CHANGING.match(" ".join(self.words)))

    @property
    def is_rewind(self) -> bool:
        """Whether it sets aside edits, so that the log no longer shows the state of the files."""
        return bool(_REWINDING.match(" ".join(self.words)))

    @property
    def shows_all_output(self) -> bool:
        return not self.written and all(name in _PASS_THROUGH for name in self.filters)


def steps(command: str, folder: str) -> list[Step]:
    """The steps in order. A command that involves compound itself has none."""
    tokens = _TOKEN.findall(_HEREDOC.sub(r"\2", command.replace("\\\n", " ")))
    found: list[Step] = []
    stages: list[list[str]] = [[]]
    written: list[str] = []
    outer: list[str] = []
    remaining = iter([*tokens, ";"])
    for token in remaining:
        if token in ("|", "|&"):
            stages.append([])
        elif re.fullmatch(r"[\d&]?>>?", token):
            written.append(_unquote(next(remaining, "")))
        elif token == "(":
            outer.append(folder)
        elif token in ("&&", "||", ";", "\n", "&", ")"):
            words, *piped = map(_words, stages)
            if any(stage[:1] == ("compound",) for stage in (words, *piped)):
                return []
            if words[:1] in (("cd",), ("pushd",), ("set-location",)):
                folder = join(folder, words[-1])
            elif words:
                filters = tuple(stage[0] for stage in piped if stage)
                script = words[0] in ("python", "node") and bool(_WRITING_SCRIPT.search(command))
                text = " ".join(stages[0])
                found.append(Step(text, words, folder, tuple(written), filters, token, script))
            elif found and found[-1].then == ")":
                found[-1] = found[-1]._replace(then=token)
            folder = outer.pop() if token == ")" and outer else folder
            stages, written = [[]], []
        elif not re.match(r"#|[\d&]?>", token):
            stages[-1].append(token)
    return found


def checked(found: list[Step]) -> list[int]:
    """The positions of the steps whose passing or failing is the point of the command."""
    own = [at for at, step in enumerate(found) if not step.is_everyday]
    # An install is the check only when it is not there to prepare for another.
    tests = [at for at in own if not found[at].is_change]
    return tests or [at for at, step in enumerate(found) if step.is_probe] or own


def _unquote(word: str) -> str:
    return word.replace('"', "").replace("'", "")


def _words(tokens: list[str]) -> tuple[str, ...]:
    # Spaces inside a word are set aside, so that the launchers can be matched as one line.
    line = " ".join(re.sub(r"\s", "\0", _unquote(token)) for token in tokens) + " "
    start = 0
    while launcher := _LAUNCHER.match(line, start):
        start = launcher.end()
    words = [word.replace("\0", " ") for word in line[start:].split()]
    if not words:
        return ()
    program = re.sub(r"^.*(?:bin|Scripts)[/\\]|^\.[/\\]|\.(?:exe|cmd)$", "", words[0]).lower()
    if re.match(r"\./[^/]+$|(?:\./)?bin/", words[0]) and _EVERYDAY.fullmatch(program):
        program = f"./{program}"  # The project's own script, though it is named `test`.
    return (re.sub(r"^(python|pip)[\d.]+$", r"\1", program), *words[1:])


def join(folder: str, path: str) -> str:
    """`path` as seen from `folder`, with `/`. The log may come from another system."""
    path = path.replace("\\", "/")
    if not re.match("[A-Za-z]:/|~", path):
        path = posixpath.join(folder.replace("\\", "/"), path)
    return posixpath.normpath(path)
