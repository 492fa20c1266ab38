"""Where each lesson lies in a file that may hold many.

The lessons are what repeats. Their parts repeat their names from one to the next, in whatever
language, while their titles do not. So a heading that has such parts is a lesson, and one that only
gathers others is a group, whose subheadings or list items are the lessons.
"""

import re
from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from typing import Literal

from compound.records import list_items, markdown, parts
from compound.records.list_items import Place, words
from compound.records.markdown import Block

# What is known of a file from outside: it is called a collection, is any other document, or is
# most likely one lesson.
Expected = Literal["many", "sections", "one"]

_STORY = {"problem", "rootCause", "resolution"}
_MOST, _PREFACE, _SENTENCE, _TOPIC_WORDS = 0.7, 600, 80, 4
_MARGIN = re.compile(r"(?m)^(?![-*+]? )")
_LINK = re.compile(r"(?m)[^\n\[]{0,8}\[[^\]\n]*+\]\([^)\n]*+\)[^\w\n]*$")
_DATE = r"\W*(?:[A-Z]+-)?20\d\d[-/.年]?[01]?\d[-/.月]?\d"
# As a heading, each of these gathers lessons, though one of them alone would be a part.
_PLURAL = (
    r"(?i)\b(?:lessons|learnings|notes|preferences|patterns|mistakes|gotchas|pitfalls|rules|tips"
    r"|corrections|conventions|errors|issues|problems|solutions)\b|偏好|注意事项|常见问题"
)
# A table of contents, a list of sources or the form of an entry is no lesson.
_POINTERS = (
    r"sources?|references?|related(?: \w+)?|see also|links|(?:table of )?contents|index|format"
    r"|template|参考\w{0,2}|相关\w{0,2}|目录|索引.*"
)


class _Section:
    """A heading with all that is under it. `block` stops at the first subheading."""

    def __init__(self, file: "_File", block: Block) -> None:
        self.file, self.block, self.end = file, block, block.end
        self.children: list[_Section] = []
        self.name = re.sub(r"^[\W\d]+|\W+$", "", block.heading[:200]).lower()
        self.role = parts.role(block.heading, 2)
        self.text = file.prose[block.text_start : block.end].strip()

    @cached_property
    def is_part(self) -> bool:
        if re.search(_PLURAL, self.name) or re.search(r"\d", self.name) or not self.name:
            return False
        is_known = self.role in _STORY and words(self.name) < 3 and parts.is_only_name(self.name)
        return is_known or self.file.headings[self.name] > 1

    @cached_property
    def is_topic(self) -> bool:
        """`Docker` names a subject, where a lesson's title says something of one."""
        heading = self.block.heading[:200]
        return words(heading) <= (2 if re.match(_DATE, heading) else _TOPIC_WORDS)

    @cached_property
    def items(self) -> list[Place]:
        """Of the kinds of item that fill most of its own text, the one that comes first."""
        prose, block = self.file.prose, self.block
        bullets = list_items.bullets(prose, block)
        kinds = (
            list_items.bold_lines(prose, block, self.file.labels),
            bullets if 2 * sum(map(self._is_label_or_link, bullets)) < len(bullets) else [],
            list_items.label_runs(prose, block),
            list_items.rows(prose, block),
        )
        filling = [kind for kind in kinds if kind and 2 * _size(kind) > len(self.text)]
        return min(filling, key=lambda kind: (len(kind) < 2, kind[0].start), default=[])

    def _is_label_or_link(self, item: Place) -> bool:
        found = self.file.labels_in(item.start, item.end)
        is_link = _LINK.match(self.file.prose, item.start, item.end) is not None
        return is_link or (bool(found) and found[0][1] < item.start + 5)

    @cached_property
    def parts(self) -> set[str]:
        """The names of its labels and subheadings, but for those of its items."""
        first = self.items[0].start if self.items else self.block.end
        labels = {
            name
            for name, at in self.file.labels_in(self.block.text_start, self.block.end)
            if at < first or (not self.has_told_items and _MARGIN.match(self.file.prose, at))
        }
        names = {child.name for child in self.children if child.is_part}
        # `Cause: a full disk` and `Fix: rotate the logs` tell one story too.
        roles = [child.role for child in self.children if child.role in _STORY]
        if len(roles) == len(set(roles)) > 1 and not any(one.holds for one in self.children):
            names |= {child.name for child in self.children if child.role in _STORY}
        return labels | names

    @cached_property
    def has_told_items(self) -> bool:
        """Whether its items have parts of their own, or columns for a problem and a fix."""
        if len(self.items) < 2:
            return False
        if columns := self.items[0].columns:
            return {parts.role(c, 2) for c in markdown.cells(columns)} >= {"problem", "resolution"}
        told = [one for one in self.items if _tell(self.file.names_in(one.text_start, one.end))]
        return len(told) > 1 and 3 * len(told) >= len(self.items)

    @cached_property
    def holds(self) -> bool:
        """Whether there are more lessons inside it than it has parts."""
        others = (one for one in self.children if not one.is_part and one.role != parts.ATTEMPTS)
        inner = [one for one in others if one.is_lesson or one.holds]
        if len(inner) > max(len(self.parts), 1):
            return True
        return not self.parts and bool(inner or self.has_told_items)

    @cached_property
    def is_lesson(self) -> bool:
        is_dated = re.match(_DATE, self.block.heading) and not self.is_topic
        return bool(self.parts or is_dated) and not self.holds

    def lessons_size(self) -> int:
        """The length of the text that is plainly lessons."""
        if self.is_part:
            return 0
        if self.is_lesson:
            is_told = _tell(self.parts) or re.match(_DATE, self.block.heading)
            return self.end - self.block.start if is_told else 0
        own = _size(self.items) if self.has_told_items else 0
        return own + sum(child.lessons_size() for child in self.children)


class _File:
    def __init__(self, body: str, expected: Expected) -> None:
        visible = markdown.without_asides(body)
        self.prose, self.is_collection = markdown.without_code(visible), expected == "many"
        self.blocks = markdown.blocks(visible, deepest=6)
        self.sections = [_Section(self, block) for block in self.blocks]
        self.headings = Counter(one.name for one in self.sections if one.block.level > 1)
        counts = Counter(name for name, _ in list_items.labels(self.prose, 0, len(body)))
        self.labels = {
            name
            for name, count in counts.items()
            if count > 1 or (words(name) < 4 and parts.role(name, 2) in _STORY)
        }

    def labels_in(self, start: int, end: int) -> list[tuple[str, int]]:
        found = list_items.labels(self.prose, start, end)
        return [(name, label.start()) for name, label in found if name in self.labels]

    def names_in(self, start: int, end: int) -> set[str]:
        return {name for name, _ in self.labels_in(start, end)}

    def tree(self) -> _Section:
        """The section that holds all the others: the title's, if there is one."""
        root, *sections = self.sections
        path = [root]
        for section in sections:
            while path[-1].block.level >= section.block.level:
                path.pop()
            path[-1].children.append(section)
            path.append(section)
            for open_section in path:
                open_section.end = section.end
        for section in self.sections:
            section.children = _with_parts_inside(section.children)
        if len(root.children) == 1 and root.children[0].block.level == 1:
            return root.children[0] if len(root.text) < _PREFACE else root
        return root


def places(body: str, title: str, expected: Expected) -> list[Place]:
    """Empty if the file is one lesson."""
    root = _File(body, expected).tree()
    own = _size(root.items) if root.has_told_items else 0
    plain = (own + sum(child.lessons_size() for child in root.children)) / max(len(body.strip()), 1)
    top = [one for one in root.children if one.role in _STORY]
    loose = (one for one in top if one.is_topic and not (one.is_lesson or one.holds))
    named = {one.name for one in top if one.is_part}
    named |= {one.name for one in loose if expected != "many"}
    if not root.children:
        named = {name for name in root.parts if parts.role(name, 2) in _STORY}
    # `Overview` opens many a collection, but `Problem` or `Fix` is a part of the one lesson.
    has_own_parts = len(named) > 1 or not all(map(parts.is_stand_in, named))
    if has_own_parts and not (expected == "many" and root.holds):
        return []
    others = [one for one in root.children if not (one.is_lesson or one.holds)]
    if expected == "one" and (plain < _MOST or len(others) > max(2, len(root.children) / 3)):
        return []
    return list(_inside(root, title))


def stated_places(body: str, unit: str) -> list[Place]:
    """Each heading of one level, or each item of one kind, whatever the file looks like."""
    file = _File(body, "many")
    if unit.startswith("#"):
        return [_place(one) for one in markdown.nested(file.blocks) if one.level == len(unit)]
    if unit == "bold":
        return [p for b in file.blocks for p in list_items.bold_lines(file.prose, b, file.labels)]
    find = list_items.rows if unit == "row" else list_items.bullets
    return [] if unit == "file" else [p for block in file.blocks for p in find(file.prose, block)]


def every_place(body: str) -> Iterator[Place]:
    """All that could be taken for a lesson, under each name that it could have."""
    file = _File(body, "many")
    yield from map(_place, markdown.nested(file.blocks))
    for block in file.blocks:
        yield from list_items.rows(file.prose, block)
        yield from list_items.bold_lines(file.prose, block, file.labels)
        yield from list_items.label_runs(file.prose, block)
        for bullet in list_items.bullets(file.prose, block):
            yield from (bullet, _under(block.heading, bullet))


def _with_parts_inside(siblings: list[_Section]) -> list[_Section]:
    """Parts that are written at the level of their lessons' titles go under those titles."""
    counts = Counter(one.name for one in siblings if one.is_part)
    kept: list[_Section] = []
    opener = ""
    for one in siblings:
        is_repeated = counts[one.name] > 1
        if is_repeated and kept and one.name != opener:
            kept[-1].children.append(one)
            kept[-1].end = one.end
        else:
            opener = opener or (one.name if is_repeated else "")
            one.is_part = one.is_part and not is_repeated
            kept.append(one)
    return kept


def _inside(group: _Section, title: str) -> Iterator[Place]:
    file, block = group.file, group.block
    heading = block.heading if block.level > 1 else ""
    items = group.items if _is_list(group) else []
    rest = file.prose[block.text_start : items[0].start if items else block.end].strip(" \n-")
    # What opens a file of lessons, or a group of them, only says what they are.
    is_preface = file.is_collection or items or group.holds
    if len(rest) > (_PREFACE if is_preface else 0):
        own = block._replace(end=items[0].start if items else block.end)
        yield _place(own, "" if file.is_collection else title)
    for item in items:
        is_plain = (
            not item.columns and item.text_start < item.start + 6 and not group.has_told_items
        )
        yield _under(heading, item) if is_plain and words(heading) else item
    # What most of the headings are, the doubtful ones among them are too.
    lists = sum(_is_list(one) and one.is_topic for one in group.children)
    titled = sum(one.is_lesson or not (one.is_topic or one.holds) for one in group.children)
    are_lessons, are_lists = (2 * n > max(len(group.children), 2) for n in (titled, lists))
    for child in group.children:
        whole = child.block._replace(end=child.end)
        text = file.prose[whole.text_start : whole.end].strip(" \n-")
        if not text or (re.fullmatch(_POINTERS, child.name) and not child.holds):
            continue
        if _is_group(child, are_lessons, are_lists):
            yield from _inside(child, title)
        elif child.is_lesson or file.is_collection:
            yield _titled(_place(whole, heading if words(whole.heading) < 3 else ""), child)
        else:
            yield _place(whole, title)


def _is_group(section: _Section, among_lessons: bool, among_lists: bool) -> bool:
    children = section.children
    if among_lessons and not section.is_topic and not (children and section.holds):
        return False
    if section.holds or section.is_lesson:
        return section.holds
    if not children:
        is_gathering = among_lists or re.search(_PLURAL, section.name)
        return _is_list(section) and bool(is_gathering or _are_claims(section))
    are_titles = 2 * sum(not child.is_topic for child in children) > len(children)
    return are_titles or (section.file.is_collection and section.is_topic)


def _is_list(section: _Section) -> bool:
    """Whether its items are about different things, and not the steps or details of one."""
    items, prose, block = section.items, section.file.prose, section.block
    if section.has_told_items or not items:
        return bool(items)
    opening = prose[block.text_start : items[0].start].strip()
    if len(items) < 2 or (block.level > 1 and opening.endswith((":", "："))):
        return False
    are_sentences = _size(items) > _SENTENCE * len(items)
    if _are_claims(section):
        return section.file.is_collection or are_sentences
    is_gathering = block.level < 2 or re.search(_PLURAL, section.name)
    return section.file.is_collection and bool(is_gathering or (section.is_topic and are_sentences))


def _are_claims(section: _Section) -> bool:
    """Whether most of its items have titles of their own."""
    marks = (section.file.prose[one.start : one.text_start] for one in section.items)
    return 2 * sum(len(mark) > 6 for mark in marks) > len(section.items)


def _tell(names: set[str]) -> bool:
    """Whether parts of these names make a lesson, even in a file that may be just one."""
    return len(names) > 1 or any(parts.role(name, 2) == "resolution" for name in names)


def _size(items: list[Place]) -> int:
    return sum(one.end - one.start for one in items)


def _place(block: Block, above: str = "") -> Place:
    title = re.sub(r"\*\*(\w.*?)\*\*", r"\1", block.heading[:400])
    if above and title != above:
        title = f"{above[:200]}: {title}".removesuffix(": ")
    return Place(title, block.heading, block.start, block.text_start, block.end)


def _under(heading: str, item: Place) -> Place:
    """A plain bullet often leaves its subject to the heading above it."""
    title = f"{heading[:240]}: {item.title}"
    return item._replace(title=title, name=list_items.id_words(title))


def _titled(place: Place, section: _Section) -> Place:
    """A heading that is only a date, a number or `Problem` takes its lesson's first sentence."""
    if words(section.block.heading) > 1 or not (section.role or re.search(r"\d", place.name)):
        return place
    prose = section.file.prose
    first = next((one.text for one in (section, *section.children) if one.text), "")
    stated = (
        prose[label.end() : place.end]
        for name, label in list_items.labels(prose, place.text_start, place.end)
        if parts.role(name, 2) == "problem"
    )
    sentence = list_items.first_sentence(next(stated, first).strip("-*+ \n").partition("\n")[0])
    return place._replace(title=f"{place.name}: {sentence}") if sentence else place
