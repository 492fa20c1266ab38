"""The MCP tools, which follow from the commands' signatures. A model reads each description."""

import inspect
import json
import os
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, NamedTuple, get_type_hints

from pydantic import TypeAdapter, ValidationError

from compound import api, flags, results
from compound.base.errors import CompoundError
from compound.base.text import one_line
from compound.flags import Flag
from compound.inbox import exchange
from compound.project.workspace import Workspace
from compound.read import brief
from compound.records import keys

_PAGE = 50  # Hosts cut a long result short, or refuse it.
_TEXT = {"type": "string"}
_TEXTS = {"type": "array", "items": _TEXT}
_GUARD = {
    "paths": _TEXTS,
    "language": _TEXT,
    "rule": {"type": "object", "description": "An ast-grep rule, with language"},
    "text": _TEXT | {"description": "Or a phrase in one line, with … for what varies"},
    "bad": _TEXT | {"description": "Code that it must match"},
    "good": _TEXT | {"description": "Code that it must not match"},
}
_SHAPES: dict[keys.Shape, dict[str, Any]] = {
    "text": _TEXT,
    "date": _TEXT,
    "kind": {"type": "string", "enum": list(keys.KINDS)},
    "words": _TEXTS,
    "list": _TEXTS,
    "flag": {"type": "boolean"},
    "guards": {"type": "array", "items": {"type": "object", "properties": _GUARD}},
    "verification": {"type": "object", "properties": {"command": _TEXT, "result": _TEXT}},
}
# Shown to the model but checked by `capture`, whose messages are the same in every front end.
DRAFT_FIELDS = {
    field: _SHAPES[key.shape] | {"description": key.about}
    for field, key in keys.IN_DRAFT.items()
    if key.about
}

_DRAFT = {"type": "object", "properties": DRAFT_FIELDS}
_TYPES: dict[Any, dict[str, Any]] = {
    str: _TEXT,
    bool: {"type": "boolean"},
    int: {"type": "integer"},
    float: {"type": "number"},
    list[str]: _TEXTS,
    dict[str, Any]: _DRAFT,
    list[dict[str, Any]]: {"type": "array", "items": _DRAFT},
}


@flags.extends(api.recall)
def _recall(
    query: Annotated[str, Flag("", "The exact error text, or words in any language.")] = "",
    queries: Annotated[flags.Texts, Flag("", "More ways to ask, tried together.")] = (),
    kind: Annotated[Any, Flag("|".join(keys.KINDS), "Only records of this kind.")] = None,
    **given: Any,
) -> api.RecallResult:
    return api.recall([query, *queries] if query else queries, kind=kind, **given)


@flags.extends(api.inspect)
def _inspect(**given: Any) -> api.InspectResult:
    result = api.inspect(**given)
    if (stored := result["metadata"])["schemaVersion"] == 1:
        # Keys that a person added could break the schema, and a client would refuse the result.
        for added in stored.keys() - results.Metadata.__required_keys__ - {"updatedAt"}:
            del stored[added]  # type: ignore[misc]
    return result


@flags.extends(api.report)
def _report(
    limit: Annotated[int, Flag("", f"How many items, up to {_PAGE}.")] = brief.USUAL_TODO,
    **given: Any,
) -> api.ReportResult:
    return api.report(limit=limit, **given)


@flags.extends(api.update)
def _update(
    drafts: Annotated[list[dict[str, Any]], Flag("", "Each has an `id` and the fields to set.")],
    **given: Any,
) -> api.UpdateResult:
    return api.update(drafts, **given)


@flags.extends(api.export_records)
def _export(
    output: Annotated[str, Flag("", "A new .json file in the project, to hold the records.")] = "",
    **given: Any,
) -> api.ExportResult:
    document = api.export_records(**given)
    if not output:
        return document
    if not output.endswith(".json"):
        raise CompoundError("INVALID_INPUT", "`output` must name a .json file.")
    workspace = Workspace.open(given["workspace"])
    exchange.write(document, path := workspace.path(workspace.relative(output)))
    document["warnings"].append(f"Records exported to {path}: {len(document['records'])}.")
    document["records"] = []
    return document


class Tool(NamedTuple):
    run: Callable[..., Any]
    brief: Callable[[Any, Path], dict[str, Any]] | None = None
    writes: bool = False
    paged: str = ""  # The key of a list that is given a page at a time.
    is_cut: bool = False  # Its lists are cut to a page.


TOOLS = {
    "recall": Tool(_recall, brief.recall),
    "inspect": Tool(_inspect, brief.inspect),
    "list": Tool(api.list_records, brief.list_records, paged="records"),
    "check": Tool(api.check, paged="findings"),
    "report": Tool(_report, brief.report, is_cut=True),
    "capture": Tool(api.capture, brief.capture, writes=True),
    "update": Tool(_update, brief.update, writes=True),
    "retire": Tool(api.retire, writes=True),
    "extract": Tool(api.extract, writes=True, is_cut=True),
    "import": Tool(api.import_records, writes=True, is_cut=True),
    "export": Tool(_export, writes=True, paged="records"),
    "inbox_list": Tool(api.inbox_list, paged="candidates"),
    "inbox_show": Tool(api.inbox_show),
    "inbox_approve": Tool(api.inbox_approve, writes=True),
    "inbox_decide": Tool(api.inbox_decide, writes=True),
    "inbox_reject": Tool(api.inbox_reject, writes=True),
}
# What a model needs to know, besides what the function's docstring says.
_ADVICE = {
    "recall": "Call it before debugging an error or changing unfamiliar code. A `strong` match is "
    "worth reading with `inspect`; a `weak` one is a lead. No hits is a real answer. A `freshness` "
    "of `stale` or `drifted` means that the cited code has changed since.",
    "capture": "You must have seen a check pass. A solution needs title, problem, rootCause, "
    "resolution, whenToUse and verification. Other kinds need id, title and text. To change a "
    "record, use `update`.",
    "inbox_show": "`missing` names the fields that its approval must supply.",
    "inbox_approve": "Never invent a root cause.",
}


class _Argument(NamedTuple):
    kind: Any
    flag: Flag
    default: Any


def _arguments(tool: Tool, workspace: str | None) -> dict[str, _Argument]:
    folder = Flag("", "The absolute path of your working directory.")
    found = {"workspace": _Argument(str, folder, workspace or inspect.Parameter.empty)}
    for name, one in flags.declared(tool.run).items():
        if one.flag.in_mcp and name != "workspace":
            default = inspect.signature(one.owner).parameters[name].default
            found[name] = _Argument(one.hint if one.hint in _TYPES else one.kind, one.flag, default)
    if draft := inspect.signature(tool.run).parameters.get("draft"):
        found["draft"] = _Argument(dict[str, Any], Flag("", "The lesson's fields."), draft.default)
    if tool.paged:
        found["offset"] = _Argument(int, Flag("", f"How many to skip; {_PAGE} come at a time."), 0)
    if tool.brief:
        found["brief"] = _Argument(bool, Flag("", "Only what you need in order to act."), False)
    return found


def listed(workspace: str | None) -> list[dict[str, Any]]:
    """The answer to `tools/list`. `workspace` is the project for calls that name none."""
    return [
        {
            "name": name,
            "description": _description(name, tool),
            "inputSchema": _input_schema(_arguments(tool, workspace)),
            "outputSchema": _output_schema(tool),
            "annotations": {"readOnlyHint": not tool.writes, "openWorldHint": False}
            | ({"destructiveHint": True} if tool.writes else {}),
        }
        for name, tool in TOOLS.items()
    ]


def _description(name: str, tool: Tool) -> str:
    only_if_asked = "Only when the user asks." if tool.writes else ""
    return one_line(f"{tool.run.__doc__} {only_if_asked} {_ADVICE.get(name, '')}")


def _input_schema(arguments: dict[str, _Argument]) -> dict[str, Any]:
    properties, required = {}, []
    for name, (kind, flag, default) in arguments.items():
        properties[name] = _TYPES[kind] | {"description": flag.help}
        if flag.choices:
            properties[name]["enum"] = flag.choices
        if default is inspect.Parameter.empty:
            required.append(name)
        elif default:
            properties[name]["default"] = default
    return {"type": "object", "properties": properties, "required": required}


def _output_schema(tool: Tool) -> dict[str, Any]:
    schema = TypeAdapter(get_type_hints(tool.run)["return"]).json_schema()
    if tool.brief:  # A brief result is the whole one with keys left out.
        for part in (schema, *schema.get("$defs", {}).values()):
            part.pop("required", None)
    return schema


def call(name: str, arguments: dict[str, Any], workspace: str | None) -> str:
    """The tool's result, as JSON."""
    if name not in TOOLS:
        raise CompoundError("INVALID_INPUT", f"Unknown tool: {name}.")
    tool = TOOLS[name]
    given = _checked(name, {"workspace": workspace} | arguments, _arguments(tool, workspace))
    is_brief, offset = given.pop("brief", False), given.pop("offset", 0)
    if offset < 0:
        raise CompoundError("INVALID_INPUT", "`offset` cannot be negative.")
    if is_brief and name == "recall":
        given.setdefault("limit", brief.USUAL_LIMIT)
    root = given["workspace"] = _root_of(given.get("workspace") or workspace or "")
    # The server's own folder is wherever its host was started.
    if "path" in given:
        given["path"] = root / os.path.expanduser(given["path"])
    if "paths" in given:
        given["paths"] = [root / os.path.expanduser(path) for path in given["paths"]]
    result = tool.run(**given)
    if tool.is_cut:
        _cut(result, result["warnings"])
    if tool.paged:
        items, end = result[tool.paged], offset + _PAGE
        if len(items) > end:
            more = f"There are {len(items)} {tool.paged}. Pass offset={end} for the next ones."
            result["warnings"].append(more)
        result[tool.paged] = items[offset:end]
    if is_brief and tool.brief:
        result = tool.brief(result, root)
    return encodable(json.dumps(result, ensure_ascii=False, separators=(",", ":")))


def _cut(part: dict[str, Any], warnings: list[str]) -> None:
    for key, value in part.items():
        if isinstance(value, dict):
            _cut(value, warnings)
        elif isinstance(value, list) and value is not warnings and len(value) > _PAGE:
            warnings.append(f"`{key}` shows {_PAGE} of {len(value)}.")
            del value[_PAGE:]


def _checked(tool: str, arguments: dict[str, Any], known: dict[str, _Argument]) -> dict[str, Any]:
    # If they were ignored, a misspelt `dry_run` would write.
    if unknown := ", ".join(sorted(arguments.keys() - known.keys())):
        raise CompoundError("INVALID_INPUT", f"{tool} takes {', '.join(known)}; not {unknown}.")
    given = {}
    for name, (kind, _, default) in known.items():
        value = arguments.get(name)
        if value is None and default is inspect.Parameter.empty:
            raise CompoundError("INVALID_INPUT", f"`{name}` is missing.")
        if value is None:
            continue
        if isinstance(value, str) and kind is not str:
            with suppress(ValueError, RecursionError):  # Some clients send a list as JSON text.
                value = json.loads(value)
        try:
            given[name] = TypeAdapter(kind).validate_python(value)
        except ValidationError as error:
            raise CompoundError("INVALID_INPUT", f"`{name}`: {error.errors()[0]['msg']}.") from None
    return given


def encodable(text: str) -> str:
    """Half an emoji in a record, or a file name that is not UTF-8, must not cost the result."""
    return re.sub("[\ud800-\udfff]", "\ufffd", text)


def _root_of(folder: str) -> Path:
    """The project that the command line would find from there: a subfolder starts no new store."""
    if not Path(folder).is_absolute():
        message = f"`workspace` must be an absolute path, not {folder!r}."
        raise CompoundError("INVALID_WORKSPACE", message)
    return Workspace.open(None, Workspace.open(folder).root).root
