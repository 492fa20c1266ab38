"""One row in a DSH patch file. The rest, `!!js` tags and comments included, is left as it is."""

import json
import re
import textwrap
from pathlib import Path
from typing import Any

import yaml

from compound.hosts.setup.plan import Plan, Table, unreadable

_HEADER = "# Patches for DSH. `compound setup dsh` made this file.\n"


def plan_row(plan: Plan, path: Path, row: Table, program: str | None) -> bool:
    """Add, renew or remove the row. False if a person has edited it, and so it stays.

    `program` is the path that setup last wrote in it, if that is known.
    """
    text = before = plan.read_text(path)
    items = _patches(path, text).value if text.strip() else []
    for item in items:
        match _plain(item):
            case {"insert": [*rows]} as patch if any(_has_our_id(other) for other in rows):
                if patch == {"insert": [row]} and not plan.removing:
                    return True
                if patch.keys() != {"insert"} or not _as_written(rows, row, program):
                    plan.keep_edited(f"the compound row in {path}")
                    return False
                text = _without(text, _patches(path, text), item)
                break
    if not plan.removing:
        text = text if text.strip() else _HEADER + "[]\n"
        text = _with(text, _patches(path, text), {"insert": [row]})
    if text != before:
        _patches(path, text)  # DSH does not start if this file is broken.
        plan.write_text(path, text, emptied=text == _HEADER + "[]\n")
    return True


def _patches(path: Path, text: str) -> yaml.SequenceNode:
    try:
        root = yaml.compose(text, yaml.SafeLoader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise unreadable(path, f"line {line}: {error.problem}") from None
    except (yaml.YAMLError, RecursionError) as error:
        raise unreadable(path, error) from None
    if not isinstance(root, yaml.SequenceNode):
        raise unreadable(path, "it must hold a list, if only an empty one: []")
    return root


def _plain(node: yaml.Node, depth: int = 5) -> Any:
    """The node as text, lists and tables, as deep as our own row goes."""
    if isinstance(node, yaml.ScalarNode):
        return node.value
    if not depth:
        return None
    if isinstance(node, yaml.SequenceNode):
        return [_plain(item, depth - 1) for item in node.value]
    return {str(key.value): _plain(value, depth - 1) for key, value in node.value}


def _has_our_id(row: Any) -> bool:
    return isinstance(row, dict) and row.get("id") == "compound"


def _as_written(rows: list[Any], wanted: Table, program: str | None) -> bool:
    """Whether it differs from `wanted` only by where compound is."""
    if len(rows) != 1:
        return False
    config = rows[0].get("config", {})
    alike = rows[0] | {"config": None} == wanted | {"config": None}
    if not (alike and isinstance(config, dict) and config.keys() <= {"program"}):
        return False
    return program is None or rows[0] == wanted or config.get("program") == program


def _with(text: str, root: yaml.SequenceNode, patch: Table) -> str:
    start, end = root.start_mark.index, root.end_mark.index
    if root.flow_style and root.value:
        first = root.value[0].start_mark.index
        return f"{text[:first]}{json.dumps(patch, ensure_ascii=False)}, {text[first:]}"
    block = yaml.safe_dump([patch], sort_keys=False, allow_unicode=True, width=10_000)
    block = textwrap.indent(block, " " * root.start_mark.column).lstrip()
    if not root.value:
        return text[:start] + block.rstrip() + text[end:]
    # First, so that the person's own patches come later and can override it.
    return text[:start] + block + " " * root.start_mark.column + text[start:]


def _without(text: str, root: yaml.SequenceNode, item: yaml.Node) -> str:
    start, end = item.start_mark.index, _end(item)
    if root.flow_style:
        return text[:start] + re.sub(r"^\s*, ?", "", text[end:])
    before = text[: text.rindex("-", 0, start)]
    if len(root.value) == 1:
        return f"{before}[]{text[end:]}"  # A file of comments alone would stop DSH.
    return before.rstrip(" ") + text[end:].partition("\n")[2]


def _end(node: yaml.Node) -> int:
    """Where its last value ends. A block's own end mark lies past the comments after it."""
    while isinstance(node, yaml.CollectionNode) and not node.flow_style:
        node = node.value[-1][1] if isinstance(node, yaml.MappingNode) else node.value[-1]
    return int(node.end_mark.index)
