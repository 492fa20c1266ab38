"""A record's Markdown as HTML that can run nothing and fetch nothing."""

import posixpath
import re
from collections.abc import Mapping
from urllib.parse import quote, unquote

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup

from compound.base import limits
from compound.base.masking import mask
from compound.records.record import Record

_PARSER = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
_SPANS = MarkdownIt("zero").enable("backticks")
_FIRST_LEVEL = 2  # Added to a heading's level: the page and the lesson's title are above it.


def anchor(lesson_id: str) -> str:
    return "lesson/" + quote(lesson_id, errors="replace")


def sentence(text: str) -> Markup:
    """Only its code spans are Markdown."""
    return Markup(_SPANS.renderInline(text))


def body(record: Record, anchors: Mapping[str, str]) -> Markup:
    """`anchors` has each record's place on the page, by path, so that links between them work."""
    text = mask(record.body)
    if len(text) > limits.PAGE_LESSON_LENGTH:
        text = text[: limits.PAGE_LESSON_LENGTH] + "\n\n… The rest is in the file."
    tokens = _PARSER.parse(re.sub(r"(?m)\A\s*# .*\n|^<!--[^<>]*-->$", "", text))
    for token in tokens:
        if token.type in ("heading_open", "heading_close"):
            token.tag = f"h{min(max(int(token.tag[1]), 2) + _FIRST_LEVEL, 6)}"
        elif style := token.attrs.pop(
            "style", None
        ):  # A table's alignment. The policy bars styles.
            token.attrs["class"] = str(style).removeprefix("text-align:")
        elif token.children:
            _disarm(token, posixpath.dirname(record.path), anchors)
    return Markup(_PARSER.renderer.render(tokens, _PARSER.options, {}))


def _disarm(inline: Token, folder: str, anchors: Mapping[str, str]) -> None:
    # An escape or an entity may have hidden a credential until now.
    has_escapes = "\\" in inline.content or "&" in inline.content
    link_tag = "a"
    for token in inline.children or ():
        if token.type == "image":
            token.type, token.content = "text", f"[image: {token.content or token.attrs['src']}]"
        elif token.type == "link_open":
            token.attrs = {**_link(str(token.attrs["href"]), folder, anchors)}
            token.tag = link_tag = "a" if token.attrs else "span"
        elif token.type == "link_close":
            token.tag = link_tag
        if has_escapes and token.type == "text":
            token.content = mask(token.content)


def _link(target: str, folder: str, anchors: Mapping[str, str]) -> dict[str, str]:
    if re.match("(?i)https?://", target):
        return {"href": mask(target), "rel": "noopener noreferrer"}
    path = unquote(target.partition("#")[0])
    place = anchors.get(posixpath.normpath(posixpath.join(folder, path))) or anchors.get(path)
    return {"href": f"#{place}"} if place else {}
