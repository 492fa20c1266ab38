"""Values as YAML, in the layout that Prettier would give them."""

import re
from typing import Any

import frontmatter
import yaml

from compound.records import keys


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
