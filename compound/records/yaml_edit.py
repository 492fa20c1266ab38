"""Changing values in YAML. Only a changed value is written anew, and every comment stays."""

import json
import re
from bisect import bisect_left
from collections import defaultdict, deque
from itertools import chain
from typing import Any

import frontmatter
import yaml

from compound.base import plain_yaml
from compound.records import keys
from compound.records.values import as_texts

Fields = dict[str, Any]


class Uneditable(Exception):
    """The YAML is laid out so that the change would touch something else."""


def edited(source: str, old: Fields, new: Fields) -> str:
    """`source`, which reads as `old`, changed to read as `new`. The result is checked."""
    try:
        before = _Document(source)
        text = before.with_fields(old, new)
        kept_comments = sorted(_Document(text).comments) == sorted(before.comments)
        if kept_comments and (plain_yaml.load(text)[0] or {}) == as_texts(new):
            return text
    except (yaml.YAMLError, plain_yaml.YamlError):
        pass
    raise Uneditable


class _Document:
    """Each method gives new text for whole lines of the old, from `start` to a node's end."""

    def __init__(self, source: str) -> None:
        self._source = source
        # The Python parser, because it gives offsets in characters.
        self._parsed = source.translate(plain_yaml.HIDE_BREAKS)
        self._comment_starts: list[int] = []
        self.comments: list[str] = []
        done = 0
        for token in yaml.scan(self._parsed, yaml.SafeLoader):
            start, end = token.start_mark.index, token.end_mark.index
            self._note_comments(done, start)
            if isinstance(token, yaml.ScalarToken) and token.style in ("|", ">"):
                self._note_comments(start, self._line_end(start))
            done = max(done, end)

    def _note_comments(self, start: int, end: int) -> None:
        for found in re.compile("#.*").finditer(self._source, start, end):
            self._comment_starts.append(found.start())
            self.comments.append(found[0])

    def with_fields(self, old: Fields, new: Fields) -> str:
        root = yaml.compose(self._parsed, yaml.SafeLoader)
        if root is None or not _is_block(root, yaml.MappingNode):
            return self._source + dump(new)
        return self._mapping(0, root, old, new, tail=self._source[self._end(root) :])

    def _mapping(
        self, start: int, node: yaml.Node, old: Fields, new: Fields, tail: str = ""
    ) -> str:
        """New keys go below `tail`, whose comments and blank lines belong to the last value."""
        pieces = []
        counting = {str(key.value): key for key, _ in node.value}  # The last of twins.
        for key_node, value_node in node.value:
            key, line = str(key_node.value), self._line_start(key_node.start_mark.index)
            end = max(self._end(value_node), self._line_end(key_node.end_mark.index))
            if key not in old:
                raise Uneditable
            pieces.append(self._source[start:line])
            if key not in new:
                pieces.append(self._comments_alone(line, end, key_node.start_mark.column))
            elif key_node is counting[key] and as_texts(new[key]) != old[key]:
                pieces.append(self._entry(key_node, value_node, old[key], new[key]))
            else:
                pieces.append(self._source[line:end])
            start = end
        pieces.append(tail)
        if added := {key: value for key, value in new.items() if key not in old}:
            pieces.append(_indented(dump(added), node.value[0][0].start_mark.column))
        return "".join(pieces)

    def _entry(self, key_node: yaml.Node, node: yaml.Node, old: Any, new: Any) -> str:
        line = self._line_start(key_node.start_mark.index)
        if node.start_mark.index < key_node.end_mark.index:  # An alias.
            raise Uneditable
        if new and isinstance(new, list) and _is_block(node, yaml.SequenceNode):
            below = self._line_end(key_node.end_mark.index)
            return self._source[line:below] + self._sequence(below, node, old, new)
        if new and isinstance(new, dict) and _is_block(node, yaml.MappingNode):
            return self._mapping(line, node, old, new)
        written = dump({key_node.value: new})
        if isinstance(node, yaml.SequenceNode) and node.value and _are_texts(new):
            if not self._comments_in(node.start_mark.index, node.end_mark.index):
                return self._bracketed(line, node, old, new)
            written = f"key: {dump(new, one_line=True)}"
        first, _, rest = written[written.index(":") :].partition("\n")
        column = key_node.start_mark.column
        comments = self._comments_in(line, self._end(node))
        if comments and comments[0][1:2].isspace():  # `#412` would be read as more of the value.
            first += f" {comments.pop(0)}"
        opening = self._source[line : key_node.end_mark.index]
        return f"{opening}{first}\n" + _indented(rest + _one_a_line(comments), column)

    def _bracketed(self, start: int, node: yaml.Node, old: list[Any], new: list[str]) -> str:
        """A list in `[]` keeps its items' quotes and its layout."""
        spans = [(item.start_mark.index, item.end_mark.index) for item in node.value]
        items = [
            dump([item], one_line=True)[1:-2] if at is None else self._source[slice(*spans[at])]
            for item, at in zip(new, _pairing(old, new), strict=True)
        ]
        separator = self._source[spans[-2][1] : spans[-1][0]] if len(spans) > 1 else ", "
        opening = self._source[start : spans[0][0]]
        return opening + separator.join(items) + self._source[spans[-1][1] : self._end(node)]

    def _sequence(self, start: int, node: yaml.Node, old: list[Any], new: list[Any]) -> str:
        """An item takes the comments above it wherever it goes."""
        starts = [start, *map(self._end, node.value)]
        # The node itself starts at its anchor or tag, if it has one.
        dash = re.compile(r"(?m)^ *(?=-)").search(self._source, start)
        column, pairing = len(dash[0]) if dash else 0, _pairing(old, as_texts(new))
        gone = [
            self._comments_alone(starts[at], starts[at + 1], column)
            for at in sorted(set(range(len(old))) - set(pairing))
        ]
        pieces = []
        for item, at in zip(new, pairing, strict=True):
            if at is None:
                pieces.append(_indented(dump([item]), column))
            elif as_texts(item) == old[at]:
                pieces.append(self._source[starts[at] : starts[at + 1]])
            elif _is_block(node.value[at], yaml.MappingNode):
                pieces.append(self._mapping(starts[at], node.value[at], old[at], item))
            else:
                pieces.append(self._comments_alone(starts[at], starts[at + 1], column))
                pieces.append(_indented(dump([item]), column))
        return "".join(gone + pieces)

    def _comments_in(self, start: int, end: int) -> list[str]:
        starts = self._comment_starts
        return self.comments[bisect_left(starts, start) : bisect_left(starts, end)]

    def _comments_alone(self, start: int, end: int, column: int) -> str:
        return _indented(_one_a_line(self._comments_in(start, end)), column)

    def _end(self, node: yaml.Node) -> int:
        """The end of its last line. A block's own end mark lies beyond the comments after it."""
        while _is_block(node, yaml.CollectionNode):
            node = node.value[-1][1] if isinstance(node, yaml.MappingNode) else node.value[-1]
        end = node.end_mark.index
        while end and self._source[end - 1] in " \n":
            end -= 1
        return self._line_end(end)

    def _line_start(self, offset: int) -> int:
        return self._source.rfind("\n", 0, offset) + 1

    def _line_end(self, offset: int) -> int:
        return self._source.find("\n", offset) + 1 or len(self._source)


def _pairing(old: list[Any], new: list[Any]) -> list[int | None]:
    """For each new item, the old one that it is. Else, of a mapping, one that opens as it does."""
    pairing: list[int | None] = [None] * len(new)
    for length in (None, 2, 1):
        unused: dict[str, deque[int]] = defaultdict(deque)
        for at in sorted(set(range(len(old))) - set(pairing)):
            unused[_opening(old[at], length)].append(at)
        for place, item in enumerate(new):
            if pairing[place] is None and (alike := unused[_opening(item, length)]):
                pairing[place] = alike.popleft()
    return pairing


def _opening(item: Any, length: int | None) -> str:
    """A mapping as the first of its keys and values. Whole, the order of its keys is nothing."""
    if length and isinstance(item, dict):
        item = [*chain(*item.items())][:length]
    return json.dumps(item, sort_keys=True)


def _is_block(node: yaml.Node, kind: type[yaml.CollectionNode]) -> bool:
    return isinstance(node, kind) and not node.flow_style


def _are_texts(value: Any) -> bool:
    return isinstance(value, list) and set(map(type, value)) == {str}


def _one_a_line(comments: list[str]) -> str:
    return "".join(f"{comment}\n" for comment in comments)


def _indented(text: str, column: int) -> str:
    return re.sub(r"(?m)^(?=.)", " " * column, text)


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


def dump(value: Any, one_line: bool = False) -> str:
    return str(yaml.dump(value, allow_unicode=True, default_flow_style=one_line, **_STYLE))


def record_text(fields: dict[str, Any], body: str) -> str:
    """A whole record. Empty fields are left out."""
    post = frontmatter.Post(body.lstrip("\n"))
    post.metadata = {key: value for key, value in fields.items() if value}
    return f"{frontmatter.dumps(post, **_STYLE)}\n"
