"""A draft: the lesson as its author gives it, before it is a record."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import date
from pathlib import PurePath
from typing import Any, NamedTuple

from compound.base import disk, limits, masking, plain_yaml
from compound.base.errors import CompoundError
from compound.base.text import without_colour
from compound.records import schema1, store, values
from compound.records.keys import GUARD_KEYS, IN_DRAFT, KINDS, Key
from compound.records.values import as_day, as_flag, as_list, mapped

FIELDS = tuple(IN_DRAFT)


class Draft(NamedTuple):
    id: str
    fields: dict[str, Any]  # Front matter. What the draft does not mention is absent.
    prose: dict[str, str]  # By role, and `text`, `command` and `result`.
    files: list[str] | None
    warnings: list[str]


def as_read(given: object) -> dict[str, Any]:
    """Python's values as a JSON file would give them: tuples as lists, paths and dates as text."""

    def plain(value: object) -> object:
        if isinstance(value, PurePath | date):
            return str(value)
        if isinstance(value, Mapping):
            return dict(value)
        raise _invalid(f"A draft cannot hold a {type(value).__name__}.")

    if not isinstance(given, Mapping):
        raise _invalid("A draft is a mapping: `title`, `problem` and so on.")
    text = json.dumps(given, ensure_ascii=False, default=plain, separators=(",", ":"))
    disk.refuse_over(len(text.encode(errors="replace")), limits.DRAFT_BYTES, "The draft")
    return dict(json.loads(text))


def load(data: bytes, name: str) -> tuple[dict[str, Any], list[str]]:
    """A JSON or YAML draft's fields, and warnings about how it was read."""
    (fields, *others), warnings = load_many(data, name)
    if others:
        raise _invalid(f"{name} holds a list of drafts. Give one at a time.")
    return fields, warnings


def load_many(data: bytes, name: str) -> tuple[list[dict[str, Any]], list[str]]:
    """The same for one draft, or a list of them."""
    text = disk.decode(data, name, encoding=json.detect_encoding(data))
    losses: list[plain_yaml.Loss] = []
    try:
        if name.lower().endswith(".json") or re.match(r'[\s\[]*+\{\s*"', text):
            fields = json.loads(text, object_pairs_hook=_without_repeats, strict=False)
        else:
            fields, losses = plain_yaml.load(text)
    except json.JSONDecodeError as error:
        hint = "It allows no comments, code fences, trailing commas or single backslashes"
        message = f"{name}, line {error.lineno}: not valid JSON: {error.msg}. {hint}."
        raise _invalid(message) from None
    except (ValueError, RecursionError):
        raise _invalid(f"{name} nests too deeply, or holds a huge number.") from None
    except plain_yaml.YamlError as error:
        advice = "Put text in quotes, or under `|-`"
        raise _invalid(
            f"{name}, line {error.line}: not valid YAML: {error.cause}. {advice}."
        ) from None
    notes = {f"{name}, line {loss.line}: {loss.cause}.": loss.certain for loss in losses}
    if certain := [note for note, is_certain in notes.items() if is_certain]:
        raise _invalid(certain[0])
    drafts = fields if isinstance(fields, list) else [fields]
    if not drafts or not all(isinstance(one, dict) for one in drafts):
        raise _invalid(f"{name} holds no draft. Give an object with `title`, `problem` and so on.")
    return drafts, list(notes)


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for key, value in pairs:
        if key in fields:
            raise _invalid(f"The draft gives `{key}` twice. Merge the two.")
        fields[key] = value
    return fields


def known_fields(
    given: Mapping[str, Any], warnings: list[str], names: tuple[str, ...] = FIELDS
) -> dict[str, Any]:
    """The fields under their usual names, so that `root_cause` and `RootCause` both work."""
    named = _named(given, warnings, names)
    return {name: value for name, value in named.items() if value is not None}


def _named(given: Mapping[str, Any], warnings: list[str], names: tuple[str, ...]) -> dict[str, Any]:
    usual = {name.lower(): name for name in names}
    pairs = []
    for key, value in given.items():
        if name := usual.get(re.sub("[-_ ]", "", str(key).lower())):
            pairs.append((name, value))
        else:
            warnings.append(f"`{key}` is not a draft field and was not saved ({', '.join(names)}).")
    return _without_repeats(pairs)


def parse(given: Mapping[str, Any], unverified: bool = False) -> Draft:
    """Validate a whole draft. An `unverified` one needs only its problem and resolution."""
    lesson = parse_changes({key: value for key, value in given.items() if value is not None})
    fields = {"title": "", "kind": None, **lesson.fields, "unverified": unverified}
    prose = {name: text for name, text in lesson.prose.items() if text}
    texts = prose | {"title": lesson.fields.get("title", "")}
    _require(texts, lesson.fields.get("kind") or "solution", unverified, lesson.warnings)
    record_id = lesson.id or store.slug_of(texts["title"])
    if not record_id:
        raise _invalid("The title gives no id. Add an `id`, such as redis-pool-exhausted.")
    return lesson._replace(id=record_id, fields=fields, prose=prose)


def parse_changes(given: Mapping[str, Any]) -> Draft:
    """Validate the fields that are given. One that is null becomes empty."""
    warnings: list[str] = []
    known = _named(given, warnings, FIELDS)
    check = known.pop("verification", {})
    if check is None:
        check = {"command": "", "result": ""}
    if not isinstance(check, Mapping):
        raise _invalid("`verification` must hold a `command` and its `result`.")
    check = known_fields(check, warnings, ("command", "result"))
    prose = {name: _text(name, value) for name, value in check.items()}
    fields: dict[str, Any] = {}
    for name, key in IN_DRAFT.items():
        if name in known and key.name:
            fields[key.name] = None if known[name] is None else _value(key, known[name])
        elif name in known:
            prose[name] = "" if known[name] is None else _text(name, known[name])
    _note_lost_characters([fields.get("title") or "", *prose.values()], warnings)
    if values.starts_after_it_ends(fields.get("valid_from"), fields.get("valid_until")):
        raise _invalid("`validFrom` is later than `validUntil`.")
    files = (fields.pop("files") or []) if "files" in fields else None
    if len(files or ()) > limits.CITED_FILES:
        raise CompoundError("TOO_LARGE", f"A draft may cite {limits.CITED_FILES} files at most.")
    return Draft(prose.pop("id", ""), fields, prose, files, warnings)


def _value(key: Key, given: Any) -> Any:
    """A field as the front matter holds it."""
    match key.shape:
        case "words" | "list":
            return _list(key, given)
        case "guards":
            return [_guard(one) for one in (given if isinstance(given, list) else [given])]
        case "kind":
            kind = _text(key.field, given).lower() or "solution"
            if kind not in KINDS:
                raise _invalid(f"`kind` must be one of {', '.join(KINDS)}.")
            return None if kind == "solution" else kind
        case "flag":
            if as_flag(given) is None:
                raise _invalid(f"`{key.field}` must be true or false.")
            return as_flag(given)
        case "date":
            if given and not as_day(given):
                raise _invalid(f"`{key.field}` {values.NOT_A_DATE}")
            return as_day(given)
        case "source" if isinstance(given, Mapping):
            return {_text("source", name): _text("source", text) for name, text in given.items()}
    return _text(key.field, given)


def _guard(given: Any) -> dict[str, Any]:
    """In the form to store. Whether it works is for `compound.guards` to prove."""
    if not isinstance(given, Mapping) or not given.keys() <= set(GUARD_KEYS):
        message = f"Each of `guards` is an object, with no keys but {', '.join(GUARD_KEYS)}."
        raise CompoundError("BAD_GUARD", message)
    guard = {key: given[key] for key in GUARD_KEYS if given.get(key) is not None}
    try:
        return dict(mapped(guard, _as_code, depth=3))  # It is in `guards`, in the front matter.
    except ValueError:
        message = "A guard's `rule` nests too deeply. Simplify it."
        raise CompoundError("BAD_GUARD", message) from None


def _as_code(value: Any) -> Any:
    """Checked as any text is, but with its spaces kept."""
    is_code = isinstance(value, str) and _text("guards", value)
    return value.replace("\r\n", "\n") if is_code else value


def _require(texts: dict[str, str], kind: str, unverified: bool, warnings: list[str]) -> None:
    needed = ["text"] if kind != "solution" else ["problem", "resolution"]
    if kind == "solution" and not unverified:
        needed = [*schema1.PROSE, "command", "result"]
    elif "command" in texts or "result" in texts:
        needed += ["command", "result"]
    if missing := [key for key in ("title", *needed) if not texts.get(key)]:
        names = (f"verification.{key}" if key in ("command", "result") else key for key in missing)
        # A misspelt key, or text that is not indented under its key, is the usual cause.
        advice = warnings[0] if warnings else "Fill in what is missing."
        raise _invalid(f"The draft lacks {', '.join(names)}. {advice}")


def _note_lost_characters(texts: list[str], warnings: list[str]) -> None:
    """Windows PowerShell pipes ASCII, with a question mark for every other character."""
    if not all(map(str.isascii, texts)) or not any("????" in text for text in texts):
        return
    message = (
        "The draft has runs of ?, as when Windows PowerShell pipes text that is not ASCII. "
        "Save it to a file, and pass that to --input."
    )
    if any("????" in text and 2 * text.count("?") > len(text) for text in texts):
        raise _invalid(message)
    warnings.append(message)


def _text(name: str, value: Any) -> str:
    if not isinstance(value, str):
        raise _invalid(f"`{name}` must be text. Put it in quotes.")
    text = re.sub(r"(?<!\r)\r++\n", "\n", without_colour(value)).strip()
    if found := re.search("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f\ud800-\udfff]", text):
        hint = "If it is from a Windows path, double the backslash"
        raise _invalid(f"`{name}` holds the character U+{ord(found[0]):04X}. {hint}.")
    return text


def _list(key: Key, value: Any) -> list[str]:
    name = key.field
    if isinstance(value, str):
        value = _unquoted_list(key, value.strip())
    items = value if isinstance(value, list) else [value]
    for item in items:
        # An unquoted `Error: text` in YAML is a mapping of one string to another.
        is_pair = isinstance(item, dict) and [type(text) for text in item.values()] == [str]
        if not isinstance(item, str | int | float | None) and not (is_pair and name != "files"):
            raise _invalid(f"`{name}` must be a list of strings. Put each in quotes.")
    texts = (_text(name, text) for text in as_list(value, commas=key.shape == "words"))
    return list(dict.fromkeys(filter(None, texts)))


def _unquoted_list(key: Key, text: str) -> Any:
    """Some models send a list as its text. A symptom or a glob may open with `[` and be none."""
    if re.fullmatch(r"(?s)\[.*\]" if key.shape == "words" else r"(?s)\[\s*+([\"'].*)?\]", text):
        with suppress(ValueError, RecursionError):
            return json.loads(text)
        with suppress(plain_yaml.YamlError):
            return plain_yaml.load(text)[0]
    return text


def refuse_secrets(draft: Draft) -> None:
    everything = {"id": draft.id, **draft.fields, **draft.prose, "files": draft.files}
    for field, value in everything.items():
        secrets = (found for text in _strings(value) for found in masking.find_secrets(text))
        if secret := next(secrets, None):
            name = f"verification.{field}" if field in ("command", "result") else field
            raise CompoundError(
                "SECRET",
                f"`{name}` holds what looks like a credential ({secret.kind}). "
                "Put a placeholder in its place, or pass --allow-secret if it is harmless.",
            )


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        yield from (f"{key}: {text}" for key, item in value.items() for text in _strings(item))
    elif isinstance(value, list):
        yield from (text for item in value for text in _strings(item))
    else:
        yield str(value)


def _invalid(message: str) -> CompoundError:
    return CompoundError("INVALID_INPUT", message)
