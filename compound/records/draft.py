"""A draft: the lesson as its author gives it, before it is a record."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from compound.base import disk, limits, masking, plain_yaml
from compound.base.errors import CompoundError
from compound.records import schema1, store
from compound.records.record import KINDS
from compound.records.values import as_day, as_flag, as_list

_TEXTS = ("id", "title", "kind", "text", *schema1.PROSE)
_LISTS = ("tags", "symptoms", "aliases", "files")
_DATES = {"validFrom": "valid_from", "validUntil": "valid_until"}
FIELDS = (*_TEXTS, *_LISTS, *_DATES, "verification", "core", "source")
_COLOURS = r"\x1b\[[0-9;]*m"


class Draft(NamedTuple):
    id: str
    fields: dict[str, Any]  # Front matter. What the draft does not mention is absent.
    prose: dict[str, str]  # By role, and `text`, `command` and `result`.
    files: list[str] | None
    warnings: list[str]


def load(data: bytes, name: str) -> tuple[dict[str, Any], list[str]]:
    """A JSON or YAML draft's fields, and warnings about how it was read."""
    text = disk.decode(data, name)
    losses: list[plain_yaml.Loss] = []
    try:
        if name.lower().endswith(".json") or re.match(r'\s*\{\s*"', text):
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
    if not isinstance(fields, dict):
        raise _invalid(f"{name} holds no draft. Give one object with `title`, `problem` and so on.")
    return fields, list(notes)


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
    usual = {name.lower(): name for name in names}
    pairs = []
    for key, value in given.items():
        if name := usual.get(re.sub("[-_ ]", "", str(key).lower())):
            pairs.append((name, value))
        else:
            warnings.append(f"`{key}` is not a draft field and was not saved ({', '.join(names)}).")
    return {name: value for name, value in _without_repeats(pairs).items() if value is not None}


def parse(given: Mapping[str, Any], unverified: bool = False) -> Draft:
    """Validate a draft. An `unverified` one needs only its problem and resolution."""
    warnings: list[str] = []
    known = known_fields(given, warnings)
    check = known.get("verification", {})
    if not isinstance(check, Mapping):
        raise _invalid("`verification` must hold a `command` and its `result`.")
    known |= known_fields(check, warnings, ("command", "result"))
    texts = {key: _text(key, known.get(key, "")) for key in (*_TEXTS, "command", "result")}
    kind = texts.pop("kind").lower() or "solution"
    if kind not in KINDS:
        raise _invalid(f"`kind` must be one of {', '.join(KINDS)}.")
    _require(texts, kind, unverified, warnings)
    record_id, title = texts.pop("id"), texts.pop("title")
    lists = {key: _list(key, known[key]) for key in _LISTS if key in known}
    files = lists.pop("files", None)
    if len(files or ()) > limits.CITED_FILES:
        raise CompoundError("TOO_LARGE", f"A draft may cite {limits.CITED_FILES} files at most.")
    fields = {"title": title, "kind": None if kind == "solution" else kind, **lists}
    fields |= _options(known) | {"unverified": unverified}  # type: ignore[arg-type]
    prose = {key: text for key, text in texts.items() if text}
    return Draft(record_id or _slug(title), fields, prose, files, warnings)


def _require(texts: dict[str, str], kind: str, unverified: bool, warnings: list[str]) -> None:
    needed = ["text"] if kind != "solution" else ["problem", "resolution"]
    if kind == "solution" and not unverified:
        needed = [*schema1.PROSE, "command", "result"]
    elif texts["command"] or texts["result"]:
        needed += ["command", "result"]
    if missing := [key for key in ("title", *needed) if not texts[key]]:
        names = (f"verification.{key}" if key in ("command", "result") else key for key in missing)
        # A misspelt key, or text that is not indented under its key, is the usual cause.
        advice = warnings[0] if warnings else "Fill in what is missing."
        raise _invalid(f"The draft lacks {', '.join(names)}. {advice}")


def _text(name: str, value: Any) -> str:
    if not isinstance(value, str):
        raise _invalid(f"`{name}` must be text. Put it in quotes.")
    text = re.sub(r"(?<!\r)\r++\n", "\n", re.sub(_COLOURS, "", value)).strip()
    if found := re.search("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f\ud800-\udfff]", text):
        hint = "If it is from a Windows path, double the backslash"
        raise _invalid(f"`{name}` holds the character U+{ord(found[0]):04X}. {hint}.")
    return text


def _list(name: str, value: Any) -> list[str]:
    items = value if isinstance(value, list) else [value]
    for item in items:
        # An unquoted `Error: text` in YAML is a mapping of one string to another.
        is_pair = isinstance(item, dict) and [type(text) for text in item.values()] == [str]
        if not isinstance(item, str | int | float | None) and not (is_pair and name != "files"):
            raise _invalid(f"`{name}` must be a list of strings. Put each in quotes.")
    texts = (_text(name, text) for text in as_list(value, commas=name in ("tags", "aliases")))
    return list(dict.fromkeys(filter(None, texts)))


def _options(known: dict[str, Any]) -> dict[str, Any]:
    options: dict[str, Any] = {}
    if "core" in known:
        options["core"] = as_flag(known["core"])
        if options["core"] is None:
            raise _invalid("`core` must be true or false.")
    for name, key in _DATES.items():
        if name in known:
            options[key] = as_day(known[name])
            if known[name] and not options[key]:
                raise _invalid(f"`{name}` is not a date, or could be two. Write it as 2026-03-02.")
    if (options.get("valid_from") or "") > (options.get("valid_until") or "9"):
        raise _invalid("`validFrom` is later than `validUntil`.")
    if isinstance(source := known.get("source"), Mapping):
        options["source"] = {_text("source", k): _text("source", v) for k, v in source.items()}
    elif source is not None:
        options["source"] = _text("source", source)
    return options


def _slug(title: str) -> str:
    words = re.findall("[a-z0-9]+", title.lower().replace("'", ""))[:8]
    mostly_latin = 2 * sum(map(str.isascii, title)) > len(title) and len(words) > 1
    if not (title.isascii() or mostly_latin) or not store.is_slug("-".join(words)):
        raise _invalid("The title gives no id. Add an `id`, such as redis-pool-exhausted.")
    return "-".join(words)


def refuse_secrets(draft: Draft) -> None:
    everything = {"id": draft.id, **draft.fields, **draft.prose, "files": draft.files}
    for field, value in everything.items():
        for secret in (found for text in _strings(value) for found in masking.find_secrets(text)):
            name = f"verification.{field}" if field in ("command", "result") else field
            raise CompoundError(
                "SECRET",
                f"`{name}` holds what looks like a credential ({secret.kind}). "
                "Put a placeholder in its place, or pass --allow-secret if it is harmless.",
            )


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        yield from (f"{key}: {item}" for key, item in value.items())
    else:
        yield from map(str, value if isinstance(value, list) else [value])


def _invalid(message: str) -> CompoundError:
    return CompoundError("INVALID_INPUT", message)
