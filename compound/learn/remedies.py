"""Whether what was run after a failure could have mended it, or only got round it."""

import posixpath
import re

from compound.shell.commands import Step, unquote

_MOST_TYPED = 2000
_SKIPPING_OPTION = re.compile(
    r"(?i)--(?:force|skip|ignore|deselect|dry-run|insecure|unsafe|dangerous|bypass|exit-zero"
    r"|pass-?with|break-system|trusted-host|admin$|disable-(?:\w+-)?(?:check|valid|verif|hook)"
    r"|no-(?:\w+-)?(?:verify|check|hook|sign|strict|valid|lint|test|audit|sandbox|cov)).*"
    r"|-D\S*skip.*|core\.hookspath.*|[\w.-]*(?:verify|sign|ssl)=(?:false|0|no|off)"
)
_SKIPPING_VARIABLE = re.compile(
    r"(?:\w+_)?(?:SKIP|BYPASS|DISABLED?|IGNORE|INSECURE|UNSAFE|NO_?VERIFY|ALLOW|EXCLUDE)(?:_\w+)?=.*"
    r"|\w*(?:VERIFY|UNAUTHORIZED|CHECKS?|STRICT|HOOKS?)\w*=(?:0|false|no|off)"
)
_SWITCHED_OFF = re.compile(r"[A-Z_]+=(?:0|false|no|off)")
_INSTALL = re.compile(
    r"(?:pip|uv pip|uv|poetry|pipenv|pdm|conda|mamba|npm|pnpm|yarn|bun|bundle|gem|composer|cargo"
    r"|go|apt|apt-get|apk|dnf|yum|brew|choco|winget)(?: -\S+)* (?:i|ci|install|add|get|sync)\b(.*)"
)
_WANTS_SOFTWARE = re.compile(
    r"(?i)not (?:found|find|installed|recognized|resolve|load)|n't (?:find|resolve|load)|no such"
    r"|no module|import|version|has no attribute|unrecognized arg|shared object|requires|找不到"
)
_UNREACHABLE = re.compile(r"(?i)conn\w* ?(?:refused|reset)|timed out|already in use|unreachable")
_FILE_TOOLS = ("rm", "mv", "cp", "ln", "mkdir", "touch", "chmod", "chown")


def evasions(step: Step) -> set[str]:
    """Its words that skip a check or force their way."""
    typed = [unquote(word) for word in step.text[:_MOST_TYPED].split()]
    found = {word for word in step.words if _SKIPPING_OPTION.fullmatch(word)}
    found.update(filter(_SKIPPING_VARIABLE.fullmatch, typed))
    found.update(word for word in typed[:1] if word in ("sudo", "doas"))
    if step.words[0] == "git":  # What a variable turns off here is a hook.
        found.update(filter(_SWITCHED_OFF.fullmatch, typed))
        found.update(word for word in step.words if re.fullmatch(r"-[a-z]*n[a-z]*", word))
    return found


def evades(failed: Step, later: Step) -> bool:
    return not evasions(later) <= evasions(failed)


def disarms(step: Step, failed: Step) -> bool:
    """Whether it turns a check off for the commands that follow, so that a pass shows nothing."""
    if step.words[0] == "export":
        is_hooked = failed.words[0] == "git" and any(map(_SWITCHED_OFF.fullmatch, step.words))
        return is_hooked or bool(evasions(step))
    if step.words[0] in _FILE_TOOLS:
        return "+x" not in step.words and bool(re.search(r"\.git/hooks|\.husky", step.line))
    return step.words[1:2] == ("config",) and bool(evasions(step))


def packages(step: Step) -> list[str]:
    """Those that it installs by name."""
    install = _INSTALL.match(step.line)
    words = re.sub(r" (?:-[rce]|--filter|--prefix|--cwd) \S+", "", install[1]) if install else ""
    return re.findall(r"(?<!\S)@?(\w[\w./-]*)", words.lower())


def is_idle_install(step: Step, output: str) -> bool:
    """Whether it installs something that the failure does not call for."""
    if not _INSTALL.match(step.line) or _WANTS_SOFTWARE.search(output):
        return False
    if named := packages(step):
        return not any(posixpath.basename(name) in output.lower() for name in named)
    return _UNREACHABLE.search(output) is not None


def may_mend(step: Step, output: str) -> bool:
    """Files are moved and removed all the time, so only those that the error names count."""
    if step.words[0] in _FILE_TOOLS:
        names = (posixpath.basename(word.rstrip("/*")) for word in step.operands)
        return any(len(name) > 1 and name in output for name in names)
    return not is_idle_install(step, output)
