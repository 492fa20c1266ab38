"""Receipts: one small file for each run that `verify` or the hook watched."""

import hashlib
import json
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path, PurePath
from typing import Any, Literal, NamedTuple

from compound.base import disk, limits
from compound.base.errors import CompoundError
from compound.base.masking import mask, mask_arguments
from compound.freshness.fingerprint import CitedFile
from compound.project.workspace import Workspace
from compound.records import markdown, store
from compound.records.record import Record
from compound.trials import snapshot

_VERSION = 1
Outcome = Literal["passed", "failed", "timeout", "not-started"]
Trial = Literal["begun", "success", "regression"]


class Receipt(NamedTuple):
    """The fields are the file's JSON keys."""

    id: str
    at: str
    command: list[str]
    outcome: Outcome
    exitCode: int | None
    outputSha256: str
    code: str  # The state of the workspace's code.
    watchedCode: str  # See `watched_state`.
    record: str  # The state of the record's text.
    trial: Trial | None
    failingCode: str | None  # For a trial's result: the code on which the trial began.
    meantToFail: bool | None = None  # A `--begin` run, whether or not a trial began.
    watchedBy: Literal["hook"] | None = None  # Absent where `verify` ran the command.
    fix: str | None = None  # See `fix_state`. Releases up to 0.3.0 did not write it.


class Observation(NamedTuple):
    """The last run of the lesson's own check that passed or failed, and what has changed since."""

    run: Receipt
    code_changed: bool
    record_changed: bool

    @property
    def passed(self) -> bool:
        return self.run.outcome == "passed"


def folder(workspace: Workspace, record_id: str) -> str:
    return f"{workspace.records}/{store.OWN_FOLDER}/receipts/{record_id}".removeprefix("./")


def write(workspace: Workspace, receipt: Receipt) -> str:
    # The random part keeps two branches from ever choosing the same name.
    name = f"{re.sub('[-:.]', '', receipt.at)}-{os.urandom(3).hex()}.json"
    path = f"{folder(workspace, receipt.id)}/{name}"
    workspace.write(path, encoded(receipt))
    return path


def encoded(receipt: Receipt) -> bytes:
    fields = {"receipt": _VERSION, **receipt._asdict()}
    if not receipt.watchedBy:
        del fields["watchedBy"]
    text = json.dumps(fields, indent=2, ensure_ascii=False)
    return f"{text}\n".encode(errors="backslashreplace")


def read(workspace: Workspace, record_id: str, warnings: list[str]) -> list[Receipt]:
    """A record's receipts, oldest first."""
    return sorted(_newest_first(workspace, record_id, warnings), key=lambda receipt: receipt.at)


def _newest_first(workspace: Workspace, record_id: str, warnings: list[str]) -> Iterator[Receipt]:
    place = folder(workspace, record_id)
    if not os.path.isdir(workspace.root / place) or workspace.resolve(place) is None:
        return
    names = (name for name in os.listdir(workspace.root / place) if name.endswith(".json"))
    for name in sorted(names, reverse=True):
        try:
            data = disk.read_bytes(workspace.path(f"{place}/{name}"), limits.SETTINGS_BYTES)
            yield checked(json.loads(data), record_id)
        except (OSError, CompoundError, ValueError, RecursionError) as error:
            warnings.append(f"{place}/{name} is not a receipt and is ignored: {error}")


def checked(fields: Any, record_id: str) -> Receipt:
    match fields:
        case {"receipt": 1, "at": str(), "command": list(), "outcome": str(), "code": str()} if (
            fields.get("id") == record_id
            and all(isinstance(word, str) for word in fields["command"])
            and isinstance(fields.get("failingCode"), str | None)
        ):
            return Receipt._make(fields.get(name) for name in Receipt._fields)
    raise ValueError("a field is missing, or it is for another record or version.")


def record_state(record: Record) -> str:
    """A digest of what the lesson says. Pinning, retiring and reformatting leave it alone.

    Stored receipts hold it, so it knows only YAML front matter and headings marked with `#`.
    """
    if record.schema1:
        prose = [*(section.text for section in record.sections), record.title, *record.symptoms]
    else:
        is_yaml = record.span.language == "YAML"
        prose = [] if record.parsed or not is_yaml else [record.text[: record.span.body].strip()]
        titles = [record.field("title") if is_yaml else ""]
        body = record.body if is_yaml else record.text
        for line, fenced in markdown.lines(body):
            level = 0 if fenced else markdown.hash_level(line)
            if level == 1:
                titles.append(" ".join(line[1:].split()).removesuffix(" #"))
            elif level != 2:
                prose.append(line)
        prose.append(next(filter(None, titles), record.id.rpartition("/")[2]))
        prose += record.symptoms if is_yaml else []
    wording = markdown.without_formatting("\n".join(prose))
    return hashlib.sha256(wording.encode(errors="replace")).hexdigest()


def fix_state(record: Record) -> str:
    """A digest of what the lesson says to do, which is what a trial tries."""
    wording = markdown.without_formatting(record.part("resolution") or record.body)
    return hashlib.sha256(wording.encode(errors="replace")).hexdigest()


def watched_state(workspace: Workspace, record: Record) -> str:
    """A digest of the files that the record cites, or of all the code if it cites none."""
    if not record.listed_paths:
        return snapshot.digest(snapshot.take(workspace))
    return files_state(workspace, record.listed_paths)


def files_state(workspace: Workspace, paths: list[str]) -> str:
    hashes = []
    for path in sorted(paths):
        hashes.append("unreadable")
        with suppress(OSError, CompoundError):
            hashes[-1] = CitedFile(workspace, path).sha256
    return hashlib.sha256(" ".join(hashes).encode()).hexdigest()


def observed(workspace: Workspace, record: Record) -> Observation | None:
    for run in _newest_first(workspace, record.id, []):
        is_decided = run.outcome == "passed" or _is_real_failure(run)
        if is_decided and is_own(workspace, record, run.command):
            code_changed = run.watchedCode != watched_state(workspace, record)
            return Observation(run, code_changed, run.record != record_state(record))
    return None


def _is_real_failure(run: Receipt) -> bool:
    """A trial begins by failing on purpose, which says nothing against the lesson."""
    return run.outcome == "failed" and run.trial != "begun" and not run.meantToFail


# A path starts a word, or follows a sign or a short flag such as `-I`.
_START = r"(?:(?<![\w.~])|(?<=-[A-Za-z]))"
_END = r"(?![\w.-])"
_SLASH = r"[\\/]{1,4}"
# As Windows, Git Bash, Cygwin and WSL spell a drive.
_DRIVE = r"(?:{0}:|(?:/mnt|/cygdrive)?/{0})"
_ANY_HOME = (
    rf"(?:{_DRIVE.format('[A-Za-z]')}{_SLASH}(?i:users){_SLASH}|/Users/|/home/)"
    r"""(?:[\w.~-]+(?: [\w.-]+){1,2}(?=\\)|[\w.~-]+)"""
)


def stored(workspace: Workspace, command: Sequence[str]) -> list[str]:
    """Receipts are committed: the checkout becomes `.`, a home folder `~`, a credential a mask."""
    words = mask_arguments(command)
    homes = [os.path.expanduser("~"), os.environ.get("USERPROFILE", "")]
    for folder, short in ((str(workspace.root), "."), *((home, "~") for home in homes)):
        for spelling in _spellings(folder, words):
            words = [re.sub(_START + _pattern(spelling) + _END, short, word) for word in words]
    return [re.sub(_START + _ANY_HOME, "~", word) for word in words]


def _spellings(folder: str, words: list[str]) -> list[str]:
    """The folder's own path, and those in the command that reach it through a link."""
    if len(PurePath(folder.replace("\\", "/")).parts) < 2:
        return []
    real = os.path.realpath(folder)
    pieces = {piece for word in words for piece in (word, *re.split(r"""[\s="',;]""", word))}
    paths = [Path(piece) for piece in pieces if os.path.isabs(piece) and "\0" not in piece]
    above = {str(one) for path in paths for one in (path, *path.parents)}
    linked = (path for path in above if os.path.realpath(path) == real)
    return sorted({folder, real, *linked}, key=len, reverse=True)


def _pattern(folder: str) -> str:
    first, *rest = re.split(r"[\\/]+", folder.rstrip("\\/"))
    names = _SLASH.join(re.escape(name).replace("\\ ", r"(?:\\? |%20)") for name in rest)
    if re.fullmatch("[A-Za-z]:", first):
        return f"(?i:{_DRIVE.format(first[0])}{_SLASH}{names})"
    return f"{re.escape(first)}{_SLASH}{names}"


def checks(workspace: Workspace, record: Record, known: list[str]) -> list[list[str]]:
    """The record's entries in `[checks]`."""
    checks = workspace.settings.checks.items()
    return [
        check for name, check in checks if store.matching(workspace, name, known) == [record.path]
    ]


def is_own(workspace: Workspace, record: Record, command: Sequence[str]) -> bool:
    """Whether it is the record's entry in `[checks]`, or without one, its verification."""
    words = stored(workspace, command)
    if named := checks(workspace, record, [record.path]):
        return any(words == stored(workspace, check) for check in named)
    if not (verification := record.verification[0]):
        return False
    # A line with a pipe or `&&` can only be run through a shell.
    is_in_shell = len(words) == 3 and re.fullmatch(r"(?i)-l?c|/c|-command", words[1])
    shell = PurePath(words[0]).stem.lower() if is_in_shell else ""
    line = (
        words[2] if shell in ("sh", "bash", "zsh", "cmd", "pwsh", "powershell") else " ".join(words)
    )
    return _unquoted(line) == _unquoted(stored(workspace, [mask(verification)])[0])


def _unquoted(line: str) -> list[str]:
    return re.sub("[\"']", "", line).split()
