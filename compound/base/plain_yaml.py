"""YAML read as people mean it: scalars stay text, and text that YAML would drop is reported."""

import re
from typing import Any, NamedTuple

import yaml

from compound.base import limits

_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_HARMLESS_DEPTH = 200  # Each level of nesting needs a mark, so a text with fewer is parsed once.
# YAML 1.1 folds these as line breaks, though editors and JSON keep them as text.
_BREAKS, _STAND_INS = "\x85\u2028\u2029", "\ufdd0\ufdd1\ufdd2"
_SHOW_BREAKS = str.maketrans(_STAND_INS, _BREAKS)
HIDE_BREAKS = str.maketrans(_BREAKS, _STAND_INS)
# Common slips for which the parser's own words are no help.
_SLIPS = {
    r"(?m)^ *\t": "a tab indents a line, where YAML needs spaces",
    r"(?m)^```": "a Markdown code fence is not YAML",
    r"(?m)^ *[\w-]+(:[\xa0\u3000]|：)": "a key needs a plain colon and a plain space after it",
    r"(?m)(: |^ *- )[`@%]": "a value that starts with `, @ or % needs quotes",
}


class YamlError(Exception):
    def __init__(self, line: int, cause: str) -> None:
        super().__init__(cause)
        self.line = line
        self.cause = cause


class Loss(NamedTuple):
    line: int
    cause: str
    certain: bool  # False for what may well be a deliberate comment.


def load(text: str, keep_cut_text: bool = False) -> tuple[Any, list[Loss]]:
    """Dicts, lists, strings and None, so that `no` and `1.10` are not retyped."""
    hidden = text.translate(HIDE_BREAKS) if any(char in text for char in _BREAKS) else text
    try:
        _refuse_deep_nesting(hidden)
        root = yaml.compose(hidden, _LOADER)
    except yaml.MarkedYAMLError as error:
        # An unclosed quote is noticed at the end, but is mended where it opens.
        opened = error.context_mark if "scanning" in (error.context or "") else None
        mark = opened or error.problem_mark
        line = mark.line if mark else 0
        nearby = "\n".join(text.split("\n")[max(line - 1, 0) : line + 1])
        slip = next((name for shape, name in _SLIPS.items() if re.search(shape, nearby)), None)
        raise YamlError(line + 1, slip or error.problem or "bad syntax") from None
    except yaml.reader.ReaderError as error:
        line = hidden.count("\n", 0, max(hidden.find(chr(max(error.character, 0))), 0)) + 1
        raise YamlError(line, "a control character is not allowed") from None
    builder = _Builder(hidden, restore_breaks=hidden != text, keep_cut_text=keep_cut_text)
    return (builder.value(root, 0) if root else None), builder.losses


def _refuse_deep_nesting(text: str) -> None:
    # Checked on the event stream, because libyaml's composer would overflow the C stack.
    if len(text) < limits.YAML_VALUES and sum(map(text.count, "[{-?:")) < _HARMLESS_DEPTH:
        return
    depth = 0
    for count, event in enumerate(yaml.parse(text, _LOADER)):
        if isinstance(event, yaml.CollectionStartEvent):
            depth += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            depth -= 1
        _refuse_excess(event.start_mark.line + 1 if event.start_mark else 1, depth, count // 2)


def _refuse_excess(line: int, depth: int, values: int) -> None:
    if depth > limits.YAML_DEPTH:
        raise YamlError(line, f"it nests deeper than {limits.YAML_DEPTH} levels")
    if values > limits.YAML_VALUES:
        raise YamlError(line, f"it holds more than {limits.YAML_VALUES} values, aliases included")


class _Builder:
    def __init__(self, text: str, restore_breaks: bool, keep_cut_text: bool) -> None:
        self.losses: list[Loss] = []
        self._lines = text.splitlines() if "#" in text or "!" in text else []  # Else none is cut.
        self._restore_breaks = restore_breaks
        self._keep_cut_text = keep_cut_text
        self._values = 0

    def value(self, node: yaml.Node, depth: int) -> Any:
        is_text = isinstance(node, yaml.ScalarNode)
        # Long text counts for more, so that aliases cannot multiply it.
        self._values += 1 + (len(node.value) // 100 if is_text else 0)
        if not is_text or self._values > limits.YAML_VALUES:
            _refuse_excess(node.start_mark.line + 1, depth + (not is_text), self._values)
            if isinstance(node, yaml.MappingNode):
                return self._mapping(node, depth)
            return [self.value(item, depth + 1) for item in node.value]
        text = None if node.tag.endswith(":null") else node.value
        if self._lines and not getattr(node, "style", None) and (loss := self._cut_text(node)):
            self.losses.append(loss)
            if loss.certain and self._keep_cut_text:
                first, *rest = self._lines[node.start_mark.line : node.end_mark.line + 1]
                text = " ".join(line.strip() for line in (first[node.start_mark.column :], *rest))
        return text.translate(_SHOW_BREAKS) if text and self._restore_breaks else text

    def _mapping(self, node: yaml.MappingNode, depth: int) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        for key_node, value_node in node.value:
            key = str(self.value(key_node, depth + 1))
            if key in mapping:
                cause = f"`{key}` is given twice, and only the last counts; merge the two"
                self.losses.append(Loss(key_node.start_mark.line + 1, cause, True))
            mapping[key] = self.value(value_node, depth + 1)
        return mapping

    def _cut_text(self, node: yaml.Node) -> Loss | None:
        line, column = node.end_mark.line, node.end_mark.column
        rest = self._lines[line][column : column + 80].strip() if line < len(self._lines) else ""
        if rest.startswith("#") and len(rest) > 1:
            cause = "the text from ` #` on is read as a comment; put the value in quotes"
            return Loss(line + 1, cause, certain=not rest[1].isspace())
        if node.tag.startswith("!"):
            cause = "a word that starts with `!` is read as a tag; put the value in quotes"
            return Loss(node.start_mark.line + 1, cause, True)
        return None
