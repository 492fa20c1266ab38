"""A record's Markdown as HTML that can run nothing and fetch nothing."""

import posixpath
import re
from collections.abc import Mapping
from unicodedata import east_asian_width
from urllib.parse import quote, unquote

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline, emphasis
from markdown_it.token import Token
from markupsafe import Markup
from mdit_py_plugins.container import container_plugin

from compound.base import limits
from compound.base.masking import mask
from compound.records import keys, markdown
from compound.records.record import Record
from compound.records.values import as_list

_FIRST_LEVEL = 2  # Added to a heading's level: the page and the lesson's title are above it.
_BOXES = {"[ ] ": "☐ ", "[x] ": "☑ ", "[X] ": "☑ "}
_SHOWN_ELSEWHERE = {*keys.IN_FRONT_MATTER, "dsh_compound", "symptom", "globs", "date"}


def _emphasis(state: StateInline, silent: bool) -> bool:
    """CommonMark wants a space after `**句。**`, and Chinese is written without any."""
    start, known = state.pos, len(state.delimiters)
    if not emphasis.tokenize(state, silent):
        return False
    before, after = state.src[start - 1 : start], state.src[state.pos : state.pos + 1]
    if state.src[start] == "*" and any(east_asian_width(one) in "WF" for one in before + after):
        for delimiter in state.delimiters[known:]:
            delimiter.open, delimiter.close = bool(after.strip()), bool(before.strip())
    return True


def _strong(state: StateInline, silent: bool) -> bool:
    return state.src.startswith("**", state.pos) and _emphasis(state, silent)


_PARSER = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
_PARSER.use(container_plugin, "callout", validate=lambda name, _: bool(name.strip()))
_PARSER.inline.ruler.at("emphasis", _emphasis)
_SPANS = MarkdownIt("zero").enable(["backticks", "emphasis"])
_SPANS.inline.ruler.at("emphasis", _strong)


def anchor(lesson_id: str) -> Markup:
    return Markup("lesson/" + quote(mask(lesson_id), errors="replace"))


def sentence(text: str) -> Markup:
    """Only code spans and `**` are Markdown here, since it may name `__init__` or `*.py`."""
    return Markup(_SPANS.renderInline(mask(text)))


def is_prose(value: str) -> bool:
    return value.count(" ") > 1 or not value.isascii()


def front_matter(record: Record) -> dict[str, list[str]]:
    """What other tools and people keep there. A key can show its value to be a credential."""
    names = (key.lower() for key in record.front[0] if record.whole is record)
    return {
        mask(name): [
            mask(f"{name}: {value}").split(": ", name.count(": ") + 1)[-1]
            for value in as_list(record.fields[name])
        ]
        for name in names
        if name not in _SHOWN_ELSEWHERE
    }


def body(record: Record, anchors: Mapping[str, str]) -> Markup:
    """`anchors` has each record's place on the page, by path, so that links between them work."""
    text = re.sub(r"\A\s*# .*\n", "", _without_comments(mask(record.body)))
    if not record.parsed:
        text = f"{markdown.fence(mask(record.text[: record.span.body]).strip())}\n\n{text}"
    if len(text) > limits.PAGE_LESSON_LENGTH:
        text = text[: limits.PAGE_LESSON_LENGTH] + "\n\n… The rest is in the file."
    tokens = _PARSER.parse(text)
    for at, token in enumerate(tokens):
        if token.type in ("heading_open", "heading_close"):
            token.tag = f"h{min(max(int(token.tag[1]), 2) + _FIRST_LEVEL, 6)}"
        elif token.type == "container_callout_open":
            token.attrs["data-label"] = token.info.strip()
        elif "style" in token.attrs:  # A table's alignment. The policy bars styles.
            token.attrs["class"] = str(token.attrs.pop("style")).removeprefix("text-align:")
        elif token.children:
            first = token.children[0]
            if tokens[at - 2].type == "list_item_open" and token.content[:4] in _BOXES:
                first.content = _BOXES.get(first.content[:4], first.content[:4]) + first.content[4:]
            _disarm(token, posixpath.dirname(record.path), anchors)
    return Markup(_PARSER.renderer.render(tokens, _PARSER.options, {}))


def _without_comments(text: str) -> str:
    """Only those that start a line: any other may be in indented or quoted code."""
    kept, done = [], 0
    for start, end in markdown.asides(text):
        if text.startswith("<!--", start) and text[start - 1 : start] in ("", "\n"):
            kept.append(text[done:start])
            done = end
    return "".join(kept) + text[done:]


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
