"""What may be kept of a log: no credential, no text of a private file, and no local folder."""

import os
import posixpath
import re
from collections.abc import Collection
from functools import lru_cache
from pathlib import Path

from compound.base.masking import MASK, clean, find_secrets
from compound.project.workspace import Workspace
from compound.shell.commands import EVERYDAY_PROGRAMS, Step, join

_CREDENTIALS = re.compile(
    r"(?i)(?:^|/)(?:\.(?:ssh|aws|gnupg|kube)(?:/|$)|\$\{?HOME\}?/\."
    r"|(?:[._]netrc|\.pgpass|\.git-credentials|\.env(?:\.local)?)$)"
)
# Outside the workspace git cannot say what is private. Tools keep their logins in such places.
_SETTINGS = re.compile(
    r"(?i)^(?:~|/root|(?:[a-z]:)?/(?:home|Users)/[^/]+)/(?:\.|AppData/|Library/)|^/(?:etc|run|proc)/"
    r"|/\.[^/]+$|/\.config/|\.(?:env|pem|key|p12|tfvars|tfstate)$"
    r"|(?:secret|credential|passw|token)[^/]*(?:/[^/]*)?$"
)
_PROSE_OR_CODE = re.compile(r"\.(?:md|py|[cm]?[jt]sx?|go|rs|rb|java|c|h)$|/skills/")
_SHORTEST_SECRET, _MOST_SECRETS = 4, 200
_NAME_BYTES, _PATH_LENGTH = 255, 1000
_HOME = re.compile(r"(?<![\w.:/])(?:/home/|/Users/|[A-Za-z]:[/\\]Users[/\\])[^\s/\\]+")

_PATH = r"(?<![\w.~/\\@$-])((?:[A-Za-z]:)?[\w.~/\\@$-]++)"
# As in `a.yml:3:1`, `.env: line 3`, `"a.py", line 3` and `a.ts(3,1)`.
_LOCATED = re.compile(rf"{_PATH}(?:[:(]\d|['\"`]?[:,]? \(?(?:at |on )?line:? \d)")
_ABOUT_CONTENT = re.compile(
    r"(?i)pars[ei]|decod|syntax|解析|无效"
    r"|(?<![\w./-])(?:invalid|unexpected|unknown|illegal|malformed|duplicate|bad|value)\b"
)
_FED = re.compile(r"(?:\$\(cat |`cat |(?<!<)<(?![<(])) *['\"]?([\w.~/\\@$-]+)")
_PRINTING = re.compile(
    r"cat|head|tail|less|more|[ef]?grep|rg|ag|sed|awk|jq|cut|sort|nl|diff|od|xxd|type"
    r"|get-content|select-string"
)
# Commands that print all variables, or else the one value that is named.
_PRINTS_VALUES = re.compile(
    r"(?<![\w./-])(?:print)?env *(?:$|[|;&])|(?:printenv |echo \"?\$\{?)(\w+)| (token)$"
)
# What is installed or built is git-ignored too, but it is in every stack trace and is no secret.
_GENERATED = re.compile(r"/(?:node_modules|(?:site|dist)-packages|\.?venv|vendor|dist|target)/")


def shown(command: str, steps: list[Step]) -> set[str]:
    """The files that a command prints, or takes its arguments or its input from."""
    taken = _FED.findall(command) if "<" in command or "cat " in command else []
    paths = {join(step.folder, name) for step in steps for name in taken if name in step.text}
    for step in steps:
        if _PRINTING.fullmatch(step.words[0]) and not step.written:
            paths.update(join(step.folder, name.removeprefix("<")) for name in step.operands)
    # A check's output is often sent to a file, and printed from there.
    own = (step for step in steps if step.words[0] not in EVERYDAY_PROGRAMS)
    return paths - {join(step.folder, name) for step in own for name in step.written}


def quoted(output: str, errors: list[str], steps: list[Step]) -> set[str]:
    """The files that these errors are about, since parsers quote their input."""
    names = set(_LOCATED.findall(output))
    for line in filter(_ABOUT_CONTENT.search, errors):
        names.update(re.findall(_PATH, line))
    folders = {step.folder for step in steps}
    paths = {join(one, name.rstrip(".")) for name in filter(_is_file, names) for one in folders}
    for step in steps:
        given = filter(_is_file, (word.rpartition("=")[2] for word in step.words[1:]))
        named = (name for name in given if posixpath.basename(name) in output)
        paths.update(join(step.folder, name) for name in named if name not in step.written)
    return {path for path in paths if not _GENERATED.search(path)}


def _is_file(name: str) -> bool:
    return re.search(r"[./\\][A-Za-z_]", name) is not None and " " not in name


class Privacy:
    """Which files must not be quoted. Git is asked about each once."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._known: dict[str, bool] = {}

    def of(self, paths: list[str]) -> set[str]:
        if unknown := list({path for path in paths if path not in self._known}):
            hidden = self._workspace.private(unknown)
            self._known |= {one: one in hidden or bool(_CREDENTIALS.search(one)) for one in unknown}
        return {path for path in paths if self._known[path]}


class LogPaths:
    """A log that began in an unrelated folder is taken to be about a copy of the workspace."""

    def __init__(
        self, workspace: Workspace, privacy: Privacy, began_in: str, twin: Path | None
    ) -> None:
        """`twin` is the workspace's root in the other worktree where the log began."""
        self._workspace = workspace
        self._base = join(str(twin or began_in), ".")
        self._is_local = (
            twin is None
            and os.path.isabs(began_in)
            and clean(began_in) == began_in
            and (
                workspace.resolve(began_in) is not None
                or workspace.root.resolve().is_relative_to(os.path.realpath(began_in))
            )
        )
        roots = {str(workspace.root), str(workspace.root.resolve())}
        spellings = (
            r"[/\\]".join(map(re.escape, re.split(r"[/\\]", root)))
            for root in (roots if self._is_local else {self._base})
            if len(root) > 1
        )
        either = "|".join(sorted(spellings, reverse=True)) or "(?!)"
        self._root = re.compile(rf"(?<![\w.-])(?:{either})(?:([/\\])|(?![\w.-]))")
        self.private = privacy.of
        self._brief = lru_cache(1000)(self._portable)
        self.relative = lru_cache(10_000)(self._relative)
        self._secrets: set[str] = set()

    def note_secrets(self, command: str) -> None:
        """An error or a remark may repeat one without the option that gave it away."""
        for secret in find_secrets(command):
            value = command[secret.start : secret.end]
            if len(value) >= _SHORTEST_SECRET and len(self._secrets) < _MOST_SECRETS:
                self._secrets.add(value)

    def note_printed(self, command: str, output: str) -> None:
        if found := _PRINTS_VALUES.search(command):
            self.note_secrets(f"{found[1] or found[2] or ''}={output}")

    def _relative(self, path: str) -> str | None:
        """None outside the workspace. The workspace itself is ``""``."""
        if len(path) > _PATH_LENGTH or clean(path) != path or path.startswith("~"):
            return None
        if any(len(name) > _NAME_BYTES for name in path.encode().split(b"/")):
            return None
        if not self._is_local:
            if not f"{path}/".lower().startswith(posixpath.join(self._base, "").lower()):
                return None
            path = path[len(self._base) :].lstrip("/")
        elif path[1:3] == ":/" and not os.path.isabs(path):  # Another system's drive.
            return None
        return self._workspace.resolve(path)

    def source_file(self, path: str) -> str | None:
        """Like `relative`, but None for what compound itself keeps."""
        inside, records = self.relative(path), f"{self._workspace.records}/"
        return inside if inside and not inside.startswith((records, ".compound/")) else None

    def any_private(self, logged: Collection[str]) -> bool:
        """Whether any of these paths, as the log gives them, must not be quoted."""
        logged = [path.replace("\\", "/") for path in logged]
        if any(map(_CREDENTIALS.search, logged)):
            return True
        outside = (path for path in logged if self.relative(path) is None)
        if any(_SETTINGS.search(path) and not _PROSE_OR_CODE.search(path) for path in outside):
            return True
        return bool(self.private(list(filter(None, map(self.relative, logged)))))

    def portable(self, text: str) -> str:
        """Masked, and without this machine's folders."""
        text = self._brief(text) if len(text) < _PATH_LENGTH else self._portable(text)
        for secret in sorted((one for one in self._secrets if one in text), key=len, reverse=True):
            text = re.sub(rf"(?<![^\W_]){re.escape(secret)}(?![^\W_])", MASK, text)
        return text

    def _portable(self, text: str) -> str:
        text = self._root.sub(lambda found: "" if found[1] else ".", clean(text))
        return _HOME.sub("~", text)

    def command(self, text: str, folder: str) -> str:
        """A command as it would be typed at the workspace's root."""
        inside = self.relative(folder)
        typed = f'"{inside}"' if inside and " " in inside else inside
        return self.portable(f"cd {typed} && {text}" if inside else text)
