"""Where each lesson lies in a file that may hold many.

A heading is one lesson if it has parts of its own. Otherwise it is a group, whose subheadings,
table rows or bullets are the lessons.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from compound.records import list_items, markdown, parts
from compound.records.markdown import Block

_FIX, _TROUBLES = "resolution", {"problem", "rootCause"}
_PREFACE_LENGTH = 400
_DATED = r"\W*(?:[A-Z]+-)?20\d\d[-/.年]?\d\d?[-/.月]?\d"
_COLLECTION = (
    r"(?i)(?<![a-z])(?:lessons|learnings|troubleshooting|faq|gotchas|pitfalls|napkin|mistakes|errors"
    r"|known.issues|debugging|critical.patterns)(?![a-z])|教训|踩坑|常见问题|教訓|교훈"
)


class Place(NamedTuple):
    """It survives a trip through JSON, so the index can keep it."""

    title: str
    start: int  # Offsets into the body: the lesson's first line, its text, and its end.
    text_start: int
    end: int
    columns: str = ""  # For a table's row, the table's first line.
    is_section: bool = False  # Merely a document's section, whose heading says little by itself.


class _Node:
    def __init__(self, body: str, block: Block) -> None:
        self.block, self.end = block, block.end  # `block` stops at the first subheading.
        self.children: list[_Node] = []
        self.role = parts.role(block.heading, max(block.level, 2))
        self.items = list_items.lessons(body, block)
        # The labels in a list of lessons are those lessons' own.
        labels = [] if self.items else parts.labels(body, block)
        self.roles = {parts.role(label.heading, parts.LABEL) for label in labels}
        self.is_lesson = self.holds_lessons = False

    @property
    def is_complete(self) -> bool:
        """A decision that is only proposed has a status in place of a fix."""
        return bool(self.roles & _TROUBLES and self.roles & {_FIX, parts.STATUS})

    def settle(self) -> None:
        """Once its children are settled."""
        self.end = self.children[-1].end if self.children else self.end
        inner = [child for child in self.children if child.is_lesson or child.holds_lessons]
        own = (child for child in self.children if not (child.is_lesson or child.holds_lessons))
        self.roles |= {child.role for child in own}
        is_told = self.is_complete or (_FIX in self.roles and len(inner) < 2)
        is_dated = bool(re.match(_DATED, self.block.heading)) and not (self.children or self.items)
        self.is_lesson = is_told or is_dated
        self.holds_lessons = not self.is_lesson and bool(inner or self.items)
        # A part may have a fix of its own, or a list, and still be a part.
        if _FIX in {child.role for child in inner} and self._has_one_story():
            self.is_lesson, self.holds_lessons = True, False

    def _has_one_story(self) -> bool:
        plain = [child for child in self.children if len(child.block.heading.split()) < 4]
        roles = [child.role for child in plain if not re.search(r"\d", child.block.heading)]
        return _FIX in roles and bool(_TROUBLES.intersection(roles))


def is_collection(name: str, title: str) -> bool:
    """Whether the file is called what people call a file of many lessons."""
    return any(
        len(re.split(r"[-_ ]+", text)) < 6 and re.search(_COLLECTION, text)
        for text in (name, title)
    )


def places(body: str, *, is_collection: bool, is_document: bool) -> list[Place]:
    """Empty if the file is one lesson. A document is otherwise cut at least at each `##`."""
    body = markdown.without_asides(body)
    root = _tree(body)
    while len(root.children) == 1 and (root.children[0].block.level == 1 or is_collection):
        if body[root.block.text_start : root.block.end].strip():
            break
        root = root.children[0]
    if is_collection:
        is_one = root.is_complete and (not root.children or _is_whole(root))
    elif is_document:
        is_one = root.is_lesson
    else:
        has_parts = root.is_lesson or bool(root.roles & {_FIX, *_TROUBLES})
        is_one = has_parts or 2 * _covered(root) < len(body.strip())
    if is_one:
        return []
    found = list(_group(body, root, is_collection))
    has_section = is_document and any(body.startswith("## ", place.start) for place in found)
    return found if len(found) > 1 or has_section else []


def section(block: Block, *, is_section: bool = True) -> Place:
    return Place(block.heading, block.start, block.text_start, block.end, is_section=is_section)


def _tree(body: str) -> _Node:
    opening, *blocks = markdown.blocks(body, deepest=6)
    path = [_Node(body, opening)]
    for block in blocks:
        while path[-1].block.level >= block.level:
            path.pop().settle()
        path[-1].children.append(node := _Node(body, block))
        path.append(node)
    for node in reversed(path):
        node.settle()
    return path[0]


def _is_whole(node: _Node) -> bool:
    """Whether most of its subheadings are parts."""
    return 2 * sum(bool(child.role) for child in node.children) > len(node.children)


def _covered(node: _Node) -> int:
    """The length of the text that is plainly lessons."""
    in_items = node.block.end - node.block.start if node.items else 0
    sizes = (c.end - c.block.start if c.is_lesson else _covered(c) for c in node.children)
    return in_items + sum(sizes)


def _group(body: str, node: _Node, is_collection: bool) -> Iterator[Place]:
    block = node.block
    items = node.items or (list_items.notes(body, block) if is_collection else [])
    rest = body[block.text_start : items[0].start if items else block.end]
    # What opens a file of lessons, or a group of them, only says what they are.
    is_preface = (is_collection and node.children) or (items and len(rest) < _PREFACE_LENGTH)
    if rest.strip() and not is_preface:
        opening = block._replace(end=block.text_start + len(rest))
        yield section(opening, is_section=not is_collection)
    yield from (Place(*item) for item in items)
    for child in node.children:
        if _is_group(body, child, is_collection):
            yield from _group(body, child, is_collection)
        elif body[child.block.text_start : child.end].strip():
            is_section = not (is_collection or child.is_lesson)
            yield section(child.block._replace(end=child.end), is_section=is_section)


def _is_group(body: str, node: _Node, is_collection: bool) -> bool:
    if node.is_lesson:
        return False
    if node.holds_lessons or node.block.level == 1:
        return True
    if not is_collection:
        return False
    has_own_text = bool(body[node.block.text_start : node.block.end].strip())
    if not node.children:
        return bool(list_items.notes(body, node.block))
    has_steps = re.match(r"(?i)(?:step )?1\W", node.children[0].block.heading) is not None
    return not (has_own_text or has_steps or _is_whole(node))
