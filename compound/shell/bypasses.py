"""Commands that get past a check without satisfying it."""

import re

_BYPASS = (
    r"(?i:(?<!\S)--?(?:[\w-]*-)?(?:force|skip|ignore|insecure|unsafe|dangerously|bypass|deselect"
    r"|disable|allow|admin|override|break-system|legacy-peer|trusted-host|exit-zero|privileged)\b)"
    r"|(?i:--no-?(?:verify|check|gpg|hooks?|audit|sandbox|strict|lint|test|validat|frozen|ssl))"
    r"|-D\S*[Ss]kip|--passWithNoTests|(?i:-ExecutionPolicy\b)"
    r"|(?i:\b\w*(?:skip|no_?verify|insecure|unsafe|bypass|disable|ignore|force|allow)\w*=)"
    r"|\b(?:HUSKY|LEFTHOOK|PRE_COMMIT)\w*=|\b(?:unset|env -u) CI\b"
    r"|(?i:(?:verify|gpgsign|check\w*|strict\S*|unauthorized|validate)"
    r"[= ]['\"]?(?:false|no|off|0)\b)"
    r"|(?i:hookspath|safe\.directory)|\|\| *(?:true|:|exit 0)(?!\S)"
    r"|(?<![\w/.-])(?:sudo|doas)\s|\bchmod (?:-R )?0?777\b|\bpre-commit uninstall\b"
    r"|\bgit\b[^;&|]* (?:commit\b[^;&|]* -[a-z]*n[a-z]*|(?:push|add|tag|checkout)\b[^;&|]* -u?fu?"
    r"|push\b[^;&|]* \+\S+)(?!\S)|\bcurl\b[^;&|]* -[a-zA-Z]*k|\bgradlew?\b[^;&|]* -x\b"
    r"|\brm\b[^;&|]*\.(?:git/hooks|husky)\b"
)
_LENGTH = 2000


def found(command: str) -> bool:
    """It errs on the side of yes: the price is a card that is not given."""
    return re.search(_BYPASS, command[:_LENGTH]) is not None
