"""Where each lesson lies in a file that may hold many.

The lessons are what repeats. Their parts repeat their names from one to the next, in whatever
language, while their titles do not. So a heading that has such parts is a lesson, and one that only
gathers others is a group, whose subheadings or list items are the lessons.
"""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise
from typing import Literal, NamedTuple

from compound.base import limits
from compound.base.masking import mask
from compound.base.text import one_line
from compound.records import markdown, parts
from compound.records.markdown import Block

# What is known of a file from outside: it is called a collection, is any other document, or is
# most likely one lesson.
Expected = Literal["many", "sections", "one"]
UNITS = ("file", "#", "##", "###", "####", "bold", "bullet", "row")

_STORY = {"problem", "rootCause", "resolution"}
_PREFACE, _SENTENCE, _TOPIC_WORDS, _TITLE_LENGTH = 600, 80, 4, 240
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
_BULLET = re.compile(r"(?m)^(?:[-*+]|\d{1,3}[.)]) +")
_MARGIN = re.compile(r"(?m)^(?![-*+]? )")
_LINK = re.compile(r"(?m)[^\n\[]{0,8}\[[^\]\n]*+\]\([^)\n]*+\)[^\w\n]*$")
_CLAIM = re.compile(r"(?s)(?:[\[(]?20\d\d-\d\d-\d\d[\])]?[-–—: ]*)?\*\*(.{1,400}?)\*\*")
_BOLD_LINE = re.compile(
    r"(?m)^\*\*((?:.|\n(?!\n)){1,400}?)\*\*"
    r"|^(?:<details>\s*+)?<(?:summary|h[2-6])\b[^<>]{0,200}>((?s:.){1,400}?)</(?:summary|h\d)>"
)
_RULE = r"\|? *+:?-++:? *+(?:\| *+:?-++:? *+)++\|? *+$"
_TABLE = re.compile(rf"(?m)^(.{{1,2000}})\n{_RULE}((?:\n++(?!.*+\n{_RULE}).*\|.*)++)")


class Place(NamedTuple):
    """Where a lesson lies. It survives a trip through JSON, so the index can keep it."""

    title: str
    name: str  # The words that its id is made of.
    start: int  # Offsets into the body: the lesson's first line, its text, and its end.
    text_start: int
    end: int
    columns: str = ""  # For a table's row, the table's first line.


class _Mark(NamedTuple):
    """The label or the heading of a part."""

    start: int
    end: int
    name: str


class _File:
    def __init__(self, body: str) -> None:
        visible = markdown.without_asides(body)
        self.prose = markdown.without_code(visible)
        self.blocks = markdown.blocks(visible, deepest=6)
        labels = [
            _Mark(*label.span(), _name(parts.label_name(label)))
            for label in parts.ANY_LABEL.finditer(self.prose)
        ]
        headings = [
            _Mark(block.start, block.text_start, name)
            for block in self.blocks
            if block.level > 1 or block not in self.blocks[:2]  # Not the title.
            if not re.search(rf"{_PLURAL}|\d", block.heading)
            if 0 < words(name := _name(block.heading)) <= _TOPIC_WORDS
        ]
        counts = Counter(mark.name for mark in labels + headings)
        self.repeated = counts.keys() - _once(counts)
        self.part_names = self.repeated.union(filter(_is_known, counts))
        self.marks = sorted(mark for mark in labels + headings if mark.name in self.part_names)

    def marks_in(self, start: int, end: int) -> list[_Mark]:
        return self.marks[bisect_left(self.marks, (start,)) : bisect_left(self.marks, (end,))]

    def is_told(self, place: Place) -> bool:
        """Whether it is plainly a lesson: it has a date, a fix, or parts of two names."""
        if place.columns:
            roles = {parts.role(name, 2) for name in markdown.cells(place.columns)}
            return roles >= {"problem", "resolution"}
        names = {mark.name for mark in self.marks_in(place.text_start, place.end)}
        has_fix = any(parts.role(name, 2) == "resolution" for name in names)
        return has_fix or len(names) > 1 or bool(re.match(_DATE, place.name))

    def tree(self) -> "_Section":
        """The section that holds all the others: the title's, if there is one."""
        path = [root := _Section(self, self.blocks[0])]
        for block in self.blocks[1:]:
            if marks := self.marks_in(block.start, block.start + 1):
                above = next(one for one in reversed(path) if one.block.level < block.level)
                above.part_headings[marks[0].name] += 1
            if marks and marks[0].name in self.repeated:
                path[-1].block = path[-1].block._replace(end=block.end)
            else:
                while path[-1].block.level >= block.level:
                    path.pop()
                path[-1].children.append(section := _Section(self, block))
                path.append(section)
            for open_section in path:
                open_section.end = block.end
        is_titled = len(root.children) == 1 and root.children[0].block.level == 1
        return root.children[0] if is_titled and len(root.text) < _PREFACE else root


class _Section:
    """A heading with all that is under it. `block` stops at the first that does not repeat."""

    def __init__(self, file: _File, block: Block) -> None:
        self.file, self.block, self.end = file, block, block.end
        self.role = parts.role(block.heading, 2)
        self.children: list[_Section] = []
        # One that repeats here stands beside the titles of the lessons whose part it is.
        self.part_headings = Counter[str]()

    @property
    def text(self) -> str:
        return self.file.prose[self.block.text_start : self.block.end].strip()

    @cached_property
    def is_topic(self) -> bool:
        """`Docker` names a subject, where a lesson's title says something of one."""
        heading = self.block.heading[:200]
        return words(heading) <= (2 if re.match(_DATE, heading) else _TOPIC_WORDS)

    @cached_property
    def items(self) -> list[Place]:
        """Of the kinds of item that fill most of its own text, the one that comes first."""
        file, block = self.file, self.block
        bullets = _bullets(file, block)
        no_items = sum(
            bool(file.marks_in(one.start, one.start + 5) or _LINK.match(file.prose, one.start))
            for one in bullets
        )
        kinds = (
            _bold_lines(file, block),
            bullets if 2 * no_items < len(bullets) else [],
            _runs_of_parts(file, block),
            _rows(file, block),
        )
        filling = [kind for kind in kinds if len(kind) > 1 and 2 * _size(kind) > len(self.text)]
        return min(filling, key=lambda kind: kind[0].start, default=[])

    @cached_property
    def has_told_items(self) -> bool:
        told = sum(map(self.file.is_told, self.items))
        return told > 1 and 3 * told >= len(self.items)

    @cached_property
    def parts(self) -> set[str]:
        """The names of its own parts, which are not those of its items."""
        file, block = self.file, self.block
        first = self.items[0].start if self.items else block.end
        names = _once(self.part_headings) | {
            mark.name
            for mark in file.marks_in(block.text_start, block.end)
            if mark.start < first
            or (not self.has_told_items and _MARGIN.match(file.prose, mark.start))
        }
        # `Cause: a full disk` and `Fix: rotate the logs` tell one story too.
        told = [child.role for child in self.children if child.role in _STORY]
        return names.union(told) if len(told) == len(set(told)) > 1 else names

    @cached_property
    def holds(self) -> bool:
        """Whether there are more lessons inside it than it has parts."""
        titled = (child for child in self.children if child.role != parts.ATTEMPTS)
        inner = sum(child.is_lesson or child.holds for child in titled)
        if self.parts:
            return inner > len(self.parts)
        return bool(inner) or self.has_told_items

    @cached_property
    def is_lesson(self) -> bool:
        is_dated = re.match(_DATE, self.block.heading) and not self.is_topic
        return bool(self.parts or is_dated) and not self.holds


def places(body: str, title: str, expected: Expected) -> list[Place]:
    """Empty if the file is one lesson."""
    root = (file := _File(body)).tree()
    in_collection = expected == "many"
    if _has_own_parts(root, in_collection) and not (in_collection and root.holds):
        return []
    found = list(_inside(root, "" if in_collection else title))
    return [] if expected == "one" and 3 * sum(map(file.is_told, found)) < 2 * len(found) else found


def stated_places(body: str, unit: str) -> list[Place]:
    """Each heading of one level, or each item of one kind, whatever the file looks like."""
    file = _File(body)
    if find := {"bold": _bold_lines, "bullet": _bullets, "row": _rows}.get(unit):
        return [place for block in file.blocks for place in find(file, block)]
    return [_place(one) for one in markdown.nested(file.blocks) if "#" * one.level == unit]


def every_place(body: str) -> Iterator[Place]:
    """All that could be taken for a lesson, under each name that it could have."""
    file = _File(body)
    yield from map(_place, markdown.nested(file.blocks))
    for block in file.blocks:
        yield from (*_rows(file, block), *_bold_lines(file, block), *_runs_of_parts(file, block))
        for bullet in _bullets(file, block):
            yield from (bullet, _under(block.heading, bullet))


def words(text: str) -> float:
    """How much a title says, in any script. Numbers say nothing."""
    unspaced = len(re.findall("[\u3040-\u9fff]", text))
    return len(re.findall(r"[^\W\d\u3040-\u9fff][^-\s\u3040-\u9fff]*", text)) + unspaced / 2


def _has_own_parts(root: _Section, in_collection: bool) -> bool:
    """`Overview` opens many a collection, but `Problem` or `Fix` is a part of the one lesson."""
    labels = Counter(mark.name for mark in root.file.marks if mark.name in root.parts)
    once = _once(root.part_headings if root.children or root.part_headings else labels)
    loose = (one for one in root.children if one.is_topic and not (one.is_lesson or one.holds))
    once |= {_name(one.block.heading) for one in loose if not in_collection}
    named = [name for name in once if parts.role(name, 2) in _STORY]
    return len(named) > 1 or not all(map(parts.is_stand_in, named))


def _inside(group: _Section, title: str) -> Iterator[Place]:
    """`title` is that of a file that is no collection, whose sections say little without it."""
    file, block = group.file, group.block
    heading = block.heading if block.level > 1 else ""
    items = group.items if _is_list(group, not title) else []
    own = block._replace(end=items[0].start if items else block.end)
    # What opens a file of lessons, or a group of them, only says what they are.
    is_preface = not title or items or group.holds
    if len(file.prose[own.text_start : own.end].strip(" \n-")) > (_PREFACE if is_preface else 0):
        yield _place(own, title)
    for item in items:
        is_plain = not (item.columns or _are_claims([item]) or group.has_told_items)
        yield _under(heading, item) if is_plain and words(heading) else item
    lists = sum(one.is_topic and _is_list(one, not title) for one in group.children)
    for child in group.children:
        whole = child.block._replace(end=child.end)
        is_pointer = re.fullmatch(_POINTERS, _name(whole.heading)) and not child.holds
        if is_pointer or not file.prose[whole.text_start : whole.end].strip(" \n-"):
            continue
        if _is_group(child, not title, among_lists=2 * lists > max(len(group.children), 2)):
            yield from _inside(child, title)
        elif child.is_lesson or not title:
            yield _titled(file, _place(whole, heading if words(whole.heading) < 3 else ""))
        else:
            yield _place(whole, title)


def _is_group(section: _Section, in_collection: bool, among_lists: bool) -> bool:
    if section.holds or section.is_lesson or not section.is_topic:
        return section.holds
    if not section.children:
        is_gathering = among_lists or re.search(_PLURAL, section.block.heading)
        return bool(is_gathering or _are_claims(section.items)) and _is_list(section, in_collection)
    are_titles = 2 * sum(not child.is_topic for child in section.children) > len(section.children)
    return in_collection or are_titles


def _is_list(section: _Section, in_collection: bool) -> bool:
    """Whether its items are about different things, and not the steps or details of one."""
    items, block = section.items, section.block
    if section.has_told_items or not items:
        return section.has_told_items
    opening = section.file.prose[block.text_start : items[0].start].strip()
    if block.level > 1 and opening.endswith((":", "：")):
        return False
    are_sentences = _size(items) > _SENTENCE * len(items)
    if _are_claims(items):
        return in_collection or are_sentences
    is_gathering = block.level < 2 or re.search(_PLURAL, block.heading)
    is_subject = block.level == 2 and section.is_topic and are_sentences
    return in_collection and bool(is_gathering or is_subject)


def _bullets(file: _File, block: Block) -> list[Place]:
    marks = _BULLET.finditer(file.prose, block.text_start, block.end)
    return _items(file.prose, [mark.span() for mark in marks], block.end)


def _bold_lines(file: _File, block: Block) -> list[Place]:
    """What stands in for headings: bold lines or statements that name no part."""
    prose, found = file.prose, []
    for one in _BOLD_LINE.finditer(prose, block.text_start, block.end):
        bold = one_line(one[1] or re.sub("</?(?:b|strong)>", "", one[2]))
        is_line = not prose[one.end() : one.end() + 9].partition("\n")[0].strip()
        is_inside = one.start() > block.text_start and prose[one.start() - 2] not in "\n "
        is_label = _name(bold) in file.part_names or bold.endswith((":", "："))
        if not (is_label or is_inside) and words(bold) > (1 if is_line else 3):
            found.append(_item(bold.rstrip(".。"), *one.span(), block.end))
    return [one._replace(end=following.start) for one, following in pairwise(found)] + found[-1:]


def _runs_of_parts(file: _File, block: Block) -> list[Place]:
    """As in `Problem: … Fix: … Problem: … Fix: …`, where the first part opens each lesson."""
    marks = file.marks_in(block.text_start, block.end)
    opening = [
        (line, mark.end)
        for mark in marks
        if mark.name == marks[0].name
        if mark.start - (line := file.prose.rfind("\n", 0, mark.start) + 1) < 5
    ]
    runs = _items(file.prose, opening, block.end)
    if runs and (heading := re.match("#+ (.*)", file.prose[runs[0].start : opening[0][1]])):
        return [one._replace(name=heading[1].strip()) for one in runs]
    return [one._replace(text_start=one.start) for one in runs]  # The label is part of the text.


def _rows(file: _File, block: Block) -> list[Place]:
    """Each is named by its cell for the problem, or else by the first that holds a few words."""
    found = []
    for table in _TABLE.finditer(file.prose, block.text_start, block.end):
        roles = [parts.role(name, 2) for name in markdown.cells(table[1])]
        for row in re.compile(".+").finditer(file.prose, *table.span(2)):
            told = markdown.cells(row[0])
            stated = [cell for cell, role in zip(told, roles, strict=False) if role == "problem"]
            subject = next(iter(stated + [cell for cell in told if words(cell) > 2]), told[0])
            if title := one_line(mask(subject).replace("**", ""), _TITLE_LENGTH):
                found.append(_item(title, row.start(), *row.span())._replace(columns=table[1]))
    return found


def _items(prose: str, marks: list[tuple[int, int]], last: int) -> list[Place]:
    """From each mark to the next. A claim that has more text after it is the title alone."""
    del marks[limits.FILE_LESSONS + 1 :]  # One more shows that the limit was passed.
    found = []
    for (start, text_start), (end, _) in pairwise([*marks, (last, last)]):
        if (bold := _CLAIM.match(prose, text_start, end)) and _is_statement(bold[1]):
            title = one_line(bold[1], _TITLE_LENGTH).rstrip(".:。")
            text_start = bold.end() if prose[bold.end() : end].strip() else text_start
        else:
            text = prose[text_start : min(end, text_start + 1000)]
            title = _first_sentence(re.split(r"\n(?:\*\*|#)", text.strip())[0])
        found.append(_item(title, start, text_start, end))
    return found


def _is_known(name: str) -> bool:
    return words(name) < 3 and parts.role(name, 2) in _STORY and parts.is_only_name(name)


def _is_statement(bold: str) -> bool:
    is_long = len(bold.split()) > 3 or (len(bold) > 8 and not bold.isascii())
    is_label = len(bold.split()) < 5 and parts.role(bold, 2)
    return (is_long or bold.endswith(".")) and not is_label


def _are_claims(items: list[Place]) -> bool:
    """Whether most have titles of their own, and not only a bullet before their text."""
    return 2 * sum(one.text_start - one.start > 6 for one in items) > len(items)


def _first_sentence(text: str) -> str:
    first = re.split(r"(?<=[.!?]) |(?<=。)| — ", one_line(mask(text[:1000])), maxsplit=1)[0]
    return one_line(first.replace("**", "").replace("\0", ""), _TITLE_LENGTH).rstrip(".:。")


def _name(heading: str) -> str:
    return re.sub(r"^[\W\d]+|\W+$", "", heading[:200]).lower()


def _once(counts: Counter[str]) -> set[str]:
    return {name for name in counts if counts[name] == 1}


def _size(items: list[Place]) -> int:
    return sum(one.end - one.start for one in items)


def _item(title: str, start: int, text_start: int, end: int) -> Place:
    return Place(title, " ".join(mask(title).split()[:10])[:80], start, text_start, end)


def _place(block: Block, above: str = "") -> Place:
    title = re.sub(r"\*\*(\w.*?)\*\*", r"\1", block.heading[:400])
    if above and title != above:
        title = f"{above[:200]}: {title}".removesuffix(": ")
    return Place(title, block.heading, block.start, block.text_start, block.end)


def _under(heading: str, item: Place) -> Place:
    """A plain bullet often leaves its subject to the heading above it."""
    return _item(f"{heading[:240]}: {item.title}", item.start, item.text_start, item.end)


def _titled(file: _File, place: Place) -> Place:
    """A heading that is only a date or a number takes its lesson's first sentence."""
    if words(place.name) > 1 or not re.search(r"\d", place.name):
        return place
    marks = file.marks_in(place.text_start, place.end)
    stated = (mark.end for mark in marks if parts.role(mark.name, 2) == "problem")
    text = file.prose[next(stated, place.text_start) : place.end].strip("-*+# \n")
    sentence = _first_sentence(text.partition("\n")[0])
    return place._replace(title=f"{place.name}: {sentence}") if sentence else place
