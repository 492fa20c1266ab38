"""What a step is for: looking around, changing files, or checking."""

import re
from functools import lru_cache

from compound.shell.commands import Step, join
from compound.shell.launchers import EVERYDAY_PROGRAMS

_EVERYDAY = re.compile(
    r"(?:\$\S*|activate\S*"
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
# What else is run to put things right, by the words that projects name it with.
_MENDING = re.compile(
    r"(?!git |gh )(?:\S+ ){1,4}(?:\w+[:-])?(?:fix|build|rebuild|compile|setup|bootstrap|init|reset"
    r"|prune|restart|login|trust|use|unlock)(?:[:-]\w+)?(?: |$)"
    r"|(?:source|export|unset|kill|pkill|gh auth \w+|git (?:rebase|remote set-url)) "
)
_LOOKING_UP = re.compile(r"(?:status|list|ls|show|view|where|info|get|search|logs?|diff|help)")
_REWINDING = re.compile(
    r"git (?:stash(?! list| show)|reset --hard|restore|(?:checkout|switch) (?!-[bc] ))"
)
_ONE_LINER = re.compile(r"(?:python|node|ruby|perl|bash|sh)(?: -[a-zA-Z])* -[ce] ")
_PRINTING = re.compile(
    r"cat|head|tail|less|more|[ef]?grep|rg|ag|sed|awk|jq|cut|sort|nl|diff|od|xxd|type"
    r"|get-content|select-string"
)


@lru_cache(64)
def is_everyday(step: Step) -> bool:
    """Looking around, housekeeping and throwaway scripts: never part of a workflow."""
    return step.words[0] in EVERYDAY_PROGRAMS or bool(_EVERYDAY.match(step.line))


def is_probe(step: Step) -> bool:
    """A one-line script that changes nothing, and so can be run again as a check."""
    return bool(_ONE_LINER.match(step.line)) and not step.writes_by_script


@lru_cache(64)
def is_change(step: Step) -> bool:
    is_trial = {"--check", "--dry-run", "--diff", "--help"}.intersection(step.words)
    return not is_trial and bool(_CHANGING.match(step.line))


def is_remedy(step: Step) -> bool:
    """Whether it could be what made a failing command pass."""
    if step.only_quotes or "--help" in step.words:
        return False
    return is_change(step) or bool(_MENDING.match(step.line))


def is_lookup(step: Step) -> bool:
    """Whether it only asks a tool how things stand."""
    return any(map(_LOOKING_UP.fullmatch, step.words[1:3]))


def only_looks(step: Step) -> bool:
    return step.only_quotes and not step.written and not is_change(step)


def is_rewind(step: Step) -> bool:
    """Whether it sets aside edits, so that the log no longer shows the state of the files."""
    return bool(_REWINDING.match(step.line))


def printed(step: Step) -> list[str]:
    """The files that it may have put in the output."""
    if not _PRINTING.fullmatch(step.words[0]) or step.written or is_change(step):
        return []
    return [join(step.folder, name.removeprefix("<")) for name in step.operands]


def printed_by(found: list[Step]) -> list[str]:
    """Of a whole command. A check's output is often sent to a file, and printed from there."""
    own = (step for step in found if not is_everyday(step))
    written = {join(step.folder, name) for step in own for name in step.written}
    return [path for step in found for path in printed(step) if path not in written]


def checked(found: list[Step]) -> list[int]:
    """The positions of the steps whose passing or failing is the point of the command."""
    own = [at for at, step in enumerate(found) if not is_everyday(step)]
    # An install is the check only when it is not there to prepare for another.
    tests = [at for at in own if not is_change(found[at])]
    return tests or [at for at, step in enumerate(found) if is_probe(step)] or own
