"""The user's settings and the project's. Each annotation's note is in docs/reference.md."""

import os
from collections.abc import Callable, Mapping

from compound.base import disk, limits
from compound.base.errors import CompoundError
from compound.base.light import TYPE_CHECKING, Annotated, NamedTuple, suppress

if TYPE_CHECKING:
    from typing import Any, TypeVar

    _Table = TypeVar("_Table", bound=tuple[Any, ...])

PROJECT_FILE = ".compound.toml"
_NOTHING: "Mapping[str, Any]" = {}


class SemanticSettings(NamedTuple):
    enabled: Annotated[bool, "Search by meaning as well as by words"] = False
    model: Annotated[str, "A hub name or a folder; with `url`, the endpoint's model"] = ""
    url: Annotated[str, "An OpenAI-compatible endpoint, such as `http://localhost:11434/v1`"] = ""
    api_key_env: Annotated[str, "The environment variable that holds the endpoint's key"] = ""


class ChatSettings(NamedTuple):
    url: Annotated[str, "An OpenAI-compatible chat endpoint, for the judge and `--condense`"] = ""
    model: Annotated[str, "The endpoint's model"] = ""
    api_key_env: Annotated[str, "The environment variable that holds the endpoint's key"] = ""


class HookSettings(NamedTuple):
    max_cards: Annotated[int, "Cards in one injection"] = 2
    max_bytes: Annotated[int, "Bytes in one injection"] = 1200
    catalogue_bytes: Annotated[int, "Bytes of titles when a conversation starts; 0 for none"] = 8000
    max_per_turn: Annotated[int, "Injections in one turn"] = 3
    repeat_after: Annotated[int, "Turns before a conversation may get a record again"] = 30
    cooldown_after: Annotated[int, "Times a record may fire within `cooldown_minutes`"] = 5
    cooldown_minutes: Annotated[int, "The span in which its firings are counted"] = 60
    deadline_ms: Annotated[int, "Milliseconds after which the hook gives up"] = 2000
    observe_only: Annotated[bool, "Log each decision, but inject nothing"] = False
    pause: Annotated[bool, "Let a record's `pause` hold a command back, once"] = True
    all_projects: Annotated[bool, "Search the registered `projects` too"] = False
    judge: Annotated[bool, "Ask the `chat` model whether a lesson changes the next step"] = False
    forward_reasoning: Annotated[bool, "In DSH, match the model's reasoning and tool calls"] = False
    extract: Annotated[bool, "Run `compound extract` at the end of each turn"] = False
    drafts: Annotated[bool, "Offer fixes from the inbox that worked twice, as `unreviewed`"] = False


class ProjectGates(NamedTuple):
    max_cards: Annotated[int, "Lowers the user's `hook.max_cards`"] = 1_000_000
    max_bytes: Annotated[int, "Lowers the user's `hook.max_bytes`"] = 1_000_000
    catalogue_bytes: Annotated[int, "Lowers the user's `hook.catalogue_bytes`"] = 1_000_000
    max_per_turn: Annotated[int, "Lowers the user's `hook.max_per_turn`"] = 1_000_000
    repeat_after: Annotated[int, "Raises the user's `hook.repeat_after`"] = 0
    cooldown_after: Annotated[int, "Lowers the user's `hook.cooldown_after`"] = 1_000_000
    cooldown_minutes: Annotated[int, "Raises the user's `hook.cooldown_minutes`"] = 0
    observe_only: Annotated[bool, "Turns on `hook.observe_only` for everyone"] = False
    pause: Annotated[bool, "`false` turns off `hook.pause` for everyone"] = True


class PromoteSettings(NamedTuple):
    staged_at: Annotated[int, "Successes that make a lesson `staged`"] = 5
    active_at: Annotated[int, "Successes that make a lesson `active`"] = 7


class UserSettings(NamedTuple):
    projects: Annotated[Mapping[str, str], "Other projects: name = folder"] = _NOTHING
    semantic: SemanticSettings = SemanticSettings()
    chat: ChatSettings = ChatSettings()
    hook: HookSettings = HookSettings()


class ProjectSettings(NamedTuple):
    root: Annotated[str, "The records folder, if not `docs/solutions`"] = ""
    documents: Annotated[tuple[str, ...], "Other Markdown to search: `GLOB` or `GLOB by UNIT`"] = ()
    packs: Annotated[tuple[object, ...], "Others' lessons: `[[packs]]` with `source`, `ref`"] = ()
    checks: Annotated[Mapping[str, list[str]], "Each record's trial: id = arguments"] = _NOTHING
    promote: PromoteSettings = PromoteSettings()
    hook: ProjectGates = ProjectGates()


def user_folder() -> str:
    if home := os.environ.get("COMPOUND_HOME"):
        return os.path.abspath(home)
    base = os.environ.get("APPDATA" if os.name == "nt" else "XDG_CONFIG_HOME")
    return os.path.join(base or os.path.join(os.path.expanduser("~"), ".config"), "compound")


def user_file() -> str:
    return os.path.join(user_folder(), "config.toml")


def load_user() -> tuple[UserSettings, list[str]]:
    """The settings, and a warning for each key that means nothing here."""
    return _load(user_file(), UserSettings(), os.path.join(user_folder(), "state"))


def project_folders(settings: UserSettings) -> dict[str, str]:
    """Each registered project's real folder. A relative one starts from the settings' own."""
    return {
        name: os.path.realpath(os.path.join(user_folder(), os.path.expanduser(folder)))
        for name, folder in settings.projects.items()
    }


def change_user(changes: Mapping[tuple[str, str], object]) -> None:
    """Set each (table, key) in the user's file, or delete it with None. Comments are kept."""
    from pathlib import Path

    import tomlkit

    path = Path(user_file())
    path.parent.mkdir(parents=True, exist_ok=True)
    with disk.locked(path.with_suffix(".lock")):
        load_user()  # Refuses a file that will not parse.
        old = disk.read_bytes(path, limits.SETTINGS_BYTES) if path.exists() else None
        data = old or b""
        ending = "\r\n" if disk.is_all_crlf(data) else "\n"
        document = tomlkit.parse(disk.decode(data, str(path)).replace(ending, "\n"))
        for (name, key), value in changes.items():
            # Settings are read without regard to case; a project's name is not a setting.
            table = document.setdefault(next((t for t in document if t.lower() == name), name), {})
            if name != "projects":
                key = next((written for written in table if written.lower() == key), key)
            if value is None:
                table.pop(key, None)
            else:
                table[key] = value
        new = tomlkit.dumps(document).replace("\n", ending).encode()
        disk.write_all({path: disk.Change(old, new)})


def load_project(path: str, state: str | None) -> tuple[ProjectSettings, list[str]]:
    settings, warnings = _load(path, ProjectSettings(), state)
    if "documents" in settings.checks:  # Its value has the form of a check.
        warnings.append(f"{path}: `documents` is ignored below [checks]. Move it to the top.")
    return settings, warnings


def _load(path: str, defaults: "_Table", state: str | None) -> "tuple[_Table, list[str]]":
    if not os.path.exists(path):
        return defaults, []
    text = disk.decode(disk.read_bytes(path, limits.SETTINGS_BYTES), path, "INVALID_SETTINGS")
    warnings: list[str] = []
    try:
        parsed = kept(text, _toml, state and os.path.join(state, "settings.json"))
        return _table(parsed, defaults, f"{path}: ", warnings), warnings
    except (ValueError, RecursionError) as error:
        hint = " Write Windows paths with / or in single quotes." if "\\" in text else ""
        raise CompoundError("INVALID_SETTINGS", f"{path} is not valid: {error}.{hint}") from None


def _toml(text: str) -> "Any":
    import tomllib

    return tomllib.loads(text)


def kept(text: str, parse: "Callable[[str], Any]", file: str | None) -> "Any":
    """Loading a parser takes most of a Python start, so its answer is kept with the text."""
    match file and disk.read_state(file):
        case [earlier, dict(parsed)] if earlier == text:
            return parsed
    parsed = parse(text)
    if file:
        with suppress(OSError, TypeError):  # JSON has no dates.
            disk.write_state(file, [text, parsed])
    return parsed


def _table(given: "dict[str, Any]", defaults: "Any", where: str, warnings: list[str]) -> "Any":
    values = {}
    for written, value in given.items():
        key = written.lower().replace("-", "_")
        if key not in defaults._fields:
            known = ", ".join(defaults._fields)
            warnings.append(f"{where}{written} is not a setting here and is ignored; use {known}.")
        elif hasattr(default := getattr(defaults, key), "_fields") and isinstance(value, dict):
            values[key] = _table(value, default, f"{where}{key}.", warnings)
        else:
            values[key] = _value(key, value, default)
    return defaults._replace(**values)


def _value(key: str, value: "Any", default: "Any") -> "Any":
    def is_words(words: "Any") -> bool:
        return isinstance(words, list) and all(isinstance(word, str) for word in words)

    if key == "packs":
        wanted, fits = "tables, each under a line [[packs]]", isinstance(value, list)
    elif type(default) is tuple:
        value = [value] if isinstance(value, str) else value
        wanted, fits = "a list of strings", is_words(value)
    elif key == "checks":
        wanted = 'a table of argument lists, such as my-id = ["pytest", "-q"]'
        fits = isinstance(value, dict) and all(map(is_words, value.values()))
    elif isinstance(default, dict | tuple):
        wanted, fits = "a table", isinstance(value, dict) and is_words(list(value.values()))
    elif isinstance(default, bool):
        wanted, fits = "true or false, without quotes", isinstance(value, bool)
    elif isinstance(default, str):
        wanted, fits = "a string in quotes", isinstance(value, str)
    else:
        wanted, fits = "a whole number of 0 or more", type(value) is int and value >= 0
    if not fits:
        raise ValueError(f"`{key}` must be {wanted}")
    return tuple(value) if isinstance(value, list) else value
