"""Writing records: new front matter, and edits that touch only the lines they must."""

import codecs
import difflib
import re
import textwrap
from typing import Any

import frontmatter
import yaml

from compound.base import disk, limits, plain_yaml
from compound.base.errors import CompoundError
from compound.records import header, headings, keys, markdown
from compound.records.record import SCHEMA, Record


class _Dumper(yaml.SafeDumper):
    """Writes YAML as Prettier would, so that formatting a new record changes little."""

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, False)

    def choose_scalar_style(self) -> str:
        style = super().choose_scalar_style()
        text: str = getattr(self.event, "value", "")
        unescaped = '"' not in text and "\\" not in text and max(text, default="") <= "\uffff"
        return '"' if style == "'" and unescaped else style

    def represent_text(self, text: str) -> yaml.ScalarNode:
        # Without quotes, these are line breaks to YAML 1.1 or numbers to YAML 1.2.
        if re.search("[\x85\u2028\u2029]|^[-+.\\d]+e[-+]?\\d+$|^0o?\\d+$", text):
            return self.represent_scalar("tag:yaml.org,2002:str", text, '"')
        style = "|" if "\n" in text else None
        return self.represent_scalar("tag:yaml.org,2002:str", text, style)

    def represent_fields(self, fields: dict[str, Any]) -> yaml.MappingNode:
        node = self.represent_mapping("tag:yaml.org,2002:map", fields)
        for key, value in node.value:
            if key.value in keys.names_of("words") and isinstance(value, yaml.SequenceNode):
                value.flow_style = True
            elif key.value in keys.names_of("date") and isinstance(value, yaml.ScalarNode):
                value.tag = yaml.resolver.Resolver().resolve(  # type: ignore[no-untyped-call]
                    yaml.ScalarNode, value.value, (True, False)
                )
        return node

    def ignore_aliases(self, data: Any) -> bool:
        return True


_Dumper.add_representer(str, _Dumper.represent_text)
_Dumper.add_representer(dict, _Dumper.represent_fields)
_STYLE: dict[str, Any] = {"Dumper": _Dumper, "sort_keys": False, "width": float("inf")}


def _dump(value: Any) -> str:
    return str(yaml.dump(value, allow_unicode=True, default_flow_style=False, **_STYLE))


def new_text(fields: dict[str, Any], body: str) -> str:
    """A whole record. Empty fields are left out."""
    post = frontmatter.Post(body.lstrip("\n"))
    post.metadata = {key: value for key, value in fields.items() if value}
    return f"{frontmatter.dumps(post, **_STYLE)}\n"


def require_editable(record: Record) -> None:
    if record.schema > SCHEMA:
        message = f"{record.path} has schema {record.schema}. Upgrade compound to edit it."
        raise CompoundError("MALFORMED_RECORD", message)
    for code, line, cause in record.problems:
        if code != "LOST_TEXT":
            message = f"{record.path}, line {line}: {cause} Nothing was changed."
            raise CompoundError("MALFORMED_RECORD", message)


def edited(record: Record, fields: dict[str, Any], body: str | None = None) -> Record:
    """`record` with these top-level fields set, or removed where they are empty."""
    require_editable(record)
    if record.conflict_line:
        message = f"{record.path}, line {record.conflict_line}: resolve its merge conflict first."
        raise CompoundError("MALFORMED_RECORD", message)
    text, span = record.text, record.span
    source = text[span.start : span.end]
    written = {key.lower(): key for key in record.front[0]}
    expected = dict(record.front[0])
    try:
        for name, value in fields.items():
            key = written.get(name, name)
            as_read = plain_yaml.load(_dump({key: value}))[0][key] if value else None
            if as_read != (expected.get(key) or None):
                source = _set_field(source, key, value, expected.pop(key, None))
                expected |= {key: as_read} if value else {}
    except yaml.YAMLError:
        raise _unusual_layout(record) from None
    body = record.body if body is None else body
    if span.body and (source or not record.front[0]):
        closing = text[span.end : span.body]
        text = text[: span.start] + source + closing + body
    else:
        text = f"---\n{source}---\n{body}" if source else body
    if header.parse(text)[0] != expected:
        raise _unusual_layout(record)
    return with_text(record, text)


def _unusual_layout(record: Record) -> CompoundError:
    return CompoundError(
        "MALFORMED_RECORD",
        f"{record.path}: its front matter cannot be edited safely. "
        "Write it as plain `key: value` lines, without YAML aliases. Nothing was changed.",
    )


def _set_field(source: str, key: str, value: Any, old: Any) -> str:
    # The Python parser, because it gives offsets in characters.
    root = yaml.compose(source.translate(plain_yaml.HIDE_BREAKS), yaml.SafeLoader)
    margin = " " * root.start_mark.column if root else ""
    fresh = textwrap.indent(_dump({key: value}), margin) if value else ""
    for key_node, node in reversed(root.value if root else []):
        if key_node.value == key:
            start = source.rfind("\n", 0, key_node.start_mark.index) + 1
            if value and isinstance(value, list) and isinstance(old, list) and not node.flow_style:
                items_start = source.index("\n", start) + 1
                fresh = source[start:items_start] + _items(source, items_start, node, old, value)
            return source[:start] + fresh + source[_end(source, node) :]
    return source + fresh


def _items(source: str, start: int, node: yaml.Node, old: list[Any], new: list[Any]) -> str:
    """A block list in which the items that stay keep their own lines and comments."""
    kept = {}
    for item, item_node in zip(old, node.value, strict=True):
        end = _end(source, item_node)
        kept[repr(item)], start = source[start:end], end
    margin = " " * node.start_mark.column
    return "".join(kept.get(repr(item)) or textwrap.indent(_dump([item]), margin) for item in new)


def _end(source: str, node: yaml.Node) -> int:
    """The end of a value's last line. A block's own end mark lies beyond the comments after it."""
    while isinstance(node, yaml.CollectionNode) and not node.flow_style:
        node = node.value[-1][1] if isinstance(node, yaml.MappingNode) else node.value[-1]
    return source.index("\n", len(source[: node.end_mark.index].rstrip())) + 1


def with_text(record: Record, text: str) -> Record:
    """`record` with new text, keeping its BOM and the endings of the lines that stay."""
    raw = record.data.decode("utf-8-sig")
    if disk.is_all_crlf(record.data):
        text = text.replace("\n", "\r\n")
    elif "\r\n" in raw:
        old, new = raw.split("\n"), text.split("\n")
        matcher = difflib.SequenceMatcher(None, record.text.split("\n"), new)
        for before, after, size in matcher.get_matching_blocks():
            new[after : after + size] = old[before : before + size]
        text = "\n".join(new)
    bom = codecs.BOM_UTF8 if record.data.startswith(codecs.BOM_UTF8) else b""
    return as_record(record.id, record.path, bom + text.encode())


def as_record(record_id: str, path: str, data: bytes) -> Record:
    """What is about to be written, refused if it could not be read back."""
    disk.refuse_over(len(data), limits.RECORD_BYTES, path)
    record = Record(record_id, path, data)
    require_editable(record)
    return record


def with_sections(
    body: str, lead: str | None, sections: dict[str, str], warnings: list[str]
) -> str:
    """`body` with the opening text and each role's section replaced. Other sections stay."""
    if lead is not None:
        blocks = markdown.blocks(body)
        titled = len(blocks) > 1 and blocks[1].level == 1 and not body[: blocks[0].end].strip()
        body = _replace_text(body, blocks[1 if titled else 0], lead, warnings)
    for role, text in sections.items():
        fitting = [b for b in markdown.blocks(body) if headings.role(b.heading, b.level) == role]
        if fitting:
            block = min(fitting, key=lambda b: headings.rank(b.heading))
            body = _replace_text(body, block, text, warnings)
        else:
            body = f"{body.rstrip()}\n\n" if body.strip() else "\n"
            body += f"## {headings.OWN[role]}\n\n{text}\n"
    return body


def _replace_text(body: str, block: markdown.Block, text: str, warnings: list[str]) -> str:
    old = body[block.text_start : block.end]
    given = {part.heading for part in markdown.blocks(text, deepest=3)}
    for part in markdown.blocks(old, deepest=3):
        if part.level == 3 and part.heading not in given:
            text += f"\n\n{old[part.start : part.end].strip()}"
            warnings.append(f"Kept `### {part.heading}`. To drop it, edit the file.")
    if old.strip() == text:
        return body
    above, below = body[: block.text_start].removesuffix("\n"), body[block.end :]
    return (f"{above}\n" if above else "") + f"\n{text}\n" + (f"\n{below}" if below else "")


def verification_text(command: str, result: str) -> str:
    return f"{markdown.fence(command, 'sh')}\n\n{markdown.escape(result)}"
