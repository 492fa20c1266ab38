"""What a step is for: looking around, putting something right, or getting round a check.

The hook loads this, so patterns stay strings until one is needed.
"""

import re

from compound.shell.commands import Step, unquote
from compound.shell.launchers import EVERYDAY_PROGRAMS

_EVERYDAY = (
    r"(?:\$\S*|activate\S*"
    r"|(?:get|select|write|out|test|set|new|remove|copy|move|format|where|foreach)-\w+"
    r"|(?:pip|npm|uv pip|conda) (?:list|ls|show|freeze|view)|docker (?:compose )?(?:ps|logs|images)"
    r")(?: |$)|.* (?:--version|--help|--collect-only|--co|--dry-run)(?: |$)"
    r"|(?:python|node|ruby|perl|bash|sh)(?: -[a-zA-Z])*(?: -[ceV](?: |$)| -(?: |$)|$)"
)
_INSTALL = (
    r"(?:pip|uv pip|uv|poetry|pipenv|pdm|conda|mamba|npm|pnpm|yarn|bun|bundle|gem|composer|cargo|go"
    r"|rustup|apt|apt-get|apk|dnf|yum|brew|choco|winget|playwright|dotnet)(?: -\S+)* "
    r"(?:i|ci|(?:un|re)?install|add|get|remove|update|upgrade|sync|lock|restore|mod)(?: |$)(.*)"
)
# What else is run to put things right, by the words that projects name it with.
_MENDING = (
    r"(?!git |gh )(?:\S+ ){1,4}(?:\w+[:-])?(?:fix|(?:re)?build|compile|setup|bootstrap|init|reset"
    r"|prune|(?:re)?start|up|login|trust|use|unlock|clean|migrate|makemigrations|upgrade|generate"
    r"|codegen|fmt|format)(?:[:-]\w+)?(?: |$)|.* (?:--fix|--write)(?: |$)"
    r"|(?:source|export|unset|kill|pkill|black|isort|gofmt -w|gh auth \w+"
    r"|git (?:apply|pull|fetch|rebase|submodule|lfs pull|remote set-url))(?: |$)"
)
_WANTS_SOFTWARE = (
    r"(?i)not (?:found|find|installed|recognized|resolve|load)|n't (?:find|resolve|load)|no such"
    r"|no module|import|version|has no attribute|unrecognized arg|shared object|requires|找不到"
)
_FILE_TOOLS = ("rm", "mv", "cp", "ln", "mkdir", "touch", "chmod", "chown", "remove-item")
_REWINDING = r"git (?:stash(?! list| show)|reset --hard|restore|(?:checkout|switch) (?!-[bc] ))"
# The options and variables that skip a check, narrow it, force their way or only ask for help.
_BYPASS = (
    r"(?i:--(?:force|skip|ignore|deselect|dry-run|insecure|unsafe|dangerous|bypass|exit-zero"
    r"|pass-?with|break-system|trusted-host|legacy-peer|disable-(?:\w+-)?(?:check|valid|verif|hook)"
    r"|no-(?:\w+-)?(?:verify|check|hook|sign|strict|valid|lint|test|audit|sandbox|cov)).*"
    r"|-D\S*skip.*|core\.hookspath.*"
    r"|[\w.-]*(?:verify|sign|ssl|unauthorized|check|strict|hook|husky)\w*=(?:0|false|no|off))"
    r"|(?:\w+_)?(?:SKIP|BYPASS|DISABLED?|IGNORE|INSECURE|UNSAFE|NO_?VERIFY|ALLOW|EXCLUDE)(?:_\w+)?=.*"
    r"|-[fhk]|--(?:admin|help|version)|sudo|doas"
)
_MOST_TYPED = 2000


def is_everyday(step: Step) -> bool:
    """Looking around, housekeeping and throwaway scripts."""
    return step.words[0] in EVERYDAY_PROGRAMS or bool(re.match(_EVERYDAY, step.line))


def may_mend(step: Step, output: str) -> bool:
    """Whether it could be what ends the failure that printed `output`."""
    if step.only_quotes or {"--check", "--dry-run", "--diff", "--help"}.intersection(step.words):
        return False
    install = re.match(_INSTALL, step.line)
    if not install and step.words[0] not in _FILE_TOOLS:
        return bool(re.match(_MENDING, step.line))
    if install and re.search(_WANTS_SOFTWARE, output):
        return True
    # Files are moved and packages added all the time, so only those that the error names count.
    named = re.findall(r"(?<!\S)[^\s-]\S*", install[1]) if install else step.operands
    names = (word.rstrip("/*").rpartition("/")[2].lower() for word in named)
    if not named:
        return not re.search(r"(?i)refused|timed out|already in use", output)
    return any(len(name) > 1 and name in output.lower() for name in names)


def bypasses(step: Step) -> set[str]:
    """Its words that get round a check."""
    typed = map(unquote, step.text[:_MOST_TYPED].split())
    found = set(filter(re.compile(_BYPASS).fullmatch, typed))
    if step.words[:2] == ("git", "commit"):
        found.update(word for word in step.words if re.fullmatch(r"-[a-z]*n[a-z]*", word))
    return found


def blinds(step: Step) -> bool:
    """Whether a later pass shows nothing: it turns a check off, or sets the edits aside."""
    if step.words[0] in _FILE_TOOLS:
        return "+x" not in step.words and bool(re.search(r"\.git/hooks|\.husky", step.line))
    if step.words[0] == "export" or step.words[1:2] == ("config",):
        return bool(bypasses(step))
    return step.words[0] == "git" and bool(re.match(_REWINDING, step.line))
