"""The lessons in a file: itself, each of many, or none for an index page or a blank form."""

import json
import posixpath
import re
import textwrap
from bisect import bisect_left
from collections import Counter
from contextlib import suppress
from functools import cached_property, lru_cache
from typing import Any

from compound.base import limits
from compound.base.masking import mask
from compound.records import keys, markdown, splitting
from compound.records.keys import Kind
from compound.records.record import Record
from compound.records.splitting import Place, words
from compound.records.values import as_text, as_texts

# One lesson of many has no front matter, so it keeps its own keys in a comment.
OWN_KEYS = re.compile(r"(?m)^<!-- compound (\{[^<>\n]*\}) -->\n| <!-- compound (\{[^<>\n]*\}) -->")
_COLLECTION = (
    r"(?i)(?<![a-z])(?:lessons|learnings|troubleshooting|faq|gotchas|pitfalls|napkin|mistakes"
    r"|errors|known.(?:issues|problems|bugs)|common.(?:issues|problems)|debugging|footguns"
    r"|critical.patterns)(?![a-z])|教训|踩坑|避坑|常见问题|故障排|教訓|교훈"
)
_FOLDER_OF_LESSONS = rf"{_COLLECTION}|solutions|adrs?$|decisions|post-?mortems|incidents"
_SYMPTOM_LINES = 3
# What a file says of itself holds for each of its lessons.
_SHARED_KEYS = (*keys.names_of("date"), "status", "superseded_by", "tags", "paths", "globs")
_FORM_NAME = r"_(?:.*[-_.])?(?:template|example)|(?:\d+|adr|lesson|solution|record)[-_.]?template"
_LINK_TO_PAGE = r"\]\([^\s():]{1,300}(?:\.mdx?|/)[#)]|\[\[\w[^\]\n]{0,200}\]\]"


class Lesson(Record):
    """One of many in a file. Its id is `FILE#slug`, and its digest is the whole file's."""

    def __init__(self, whole: Record, lesson_id: str, place: Place) -> None:
        written = OWN_KEYS.sub("", whole.body[place.text_start : place.end])
        text = written[: text_end(written)]
        if place.columns:
            named = zip(markdown.cells(place.columns), markdown.cells(text), strict=False)
            text = "\n\n".join(f"**{name.strip('*')}:** {cell}" for name, cell in named if cell)
        elif not has_heading(whole, place):
            first, _, rest = text.partition("\n")
            text = f"{first}\n{textwrap.dedent(rest)}"
        fields = {key: whole.fields[key] for key in _SHARED_KEYS if key in whole.fields}
        self.own_keys = _own_keys(whole, place)
        data = f"# {place.title or whole.title[:200]}\n\n{text.strip()}\n".encode()
        super().__init__(lesson_id, whole.path, data, fields | self.own_keys)
        self.digest, self.place, self._whole = whole.digest, place, whole

    @property
    def whole(self) -> Record:
        return self._whole

    @cached_property
    def line(self) -> int:  # type: ignore[override]
        return bisect_left(self.whole.line_ends, self.whole.span.body + self.place.start) + 1

    @property
    def kind(self) -> Kind:
        return self.whole.kind

    @cached_property
    def symptoms(self) -> list[str]:
        """Its own, and the output that is quoted in a part such as `Error`."""
        stated = (block for role, block in self.parts if role == "problem")
        quoting = (b for b in stated if re.match(r"(?i)\W*(?:error|symptom|错误|症状)", b.heading))
        quoted = (markdown.split_fence(self.body[b.text_start : b.end])[0] for b in quoting)
        lines = [line.strip() for code in quoted for line in (code or "").split("\n")]
        return super().symptoms + list(filter(None, lines))[:_SYMPTOM_LINES]


def has_heading(whole: Record, place: Place) -> bool:
    return whole.body[place.start : place.text_start].endswith("\n")


def text_end(written: str) -> int:
    """The blank lines and the rule that part it from the next lesson are not its text."""
    return len(written.rstrip().removesuffix("\n---").rstrip())


def of(whole: Record) -> list[Record]:
    if whole.schema:
        return [whole]
    name = posixpath.splitext(posixpath.basename(whole.path))[0].lower()
    if _is_form(whole, name) or _is_index(whole, name):
        return []
    return [*many(whole)] or [whole]


def many(whole: Record) -> list[Lesson]:
    """Empty for a file that is one lesson."""
    if not (places := _places(whole)[: limits.FILE_LESSONS]):
        return []
    taken = Counter[str]()
    named = {(b.start, b.heading): _name(whole, b.heading, taken) for b in _top_sections(whole)}
    found = []
    for place in places:
        lesson_id = named.get((place.start, place.name)) or _name(whole, place.name, taken)
        found.append(Lesson(whole, lesson_id, place))
    return found


def excess(whole: Record) -> list[str]:
    """A warning, if the file has lessons past the limit."""
    limit = limits.FILE_LESSONS
    if whole.body.count("\n") < limit or len(places := _places(whole)) <= limit:
        return []
    line = Lesson(whole, whole.id, places[limit]).line
    return [
        f"{whole.path}, line {line}: the lessons from here on are not searched, since one file "
        f"may hold {limit:,}. Move them to another file."
    ]


@lru_cache(1)  # The index asks again, for what is past the limit.
def _places(whole: Record) -> list[Place]:
    if whole.unit and not whole.schema:
        return splitting.stated_places(whole.body, whole.unit)
    if whole.schema or whole.symptoms or whole.commands:
        return []  # They could not be shared out.
    folder, name = posixpath.split(posixpath.splitext(whole.path)[0])
    is_document, expected = (
        whole.kind == "document",
        _expected(whole, folder.rpartition("/")[2], name),
    )
    roles = {section.role for section in whole.sections if len(section.heading.split()) < 3}
    if expected != "many" and (whole.field("problem_type") or roles >= {"problem", "resolution"}):
        return []  # The usual record, known without a closer look.
    found = splitting.places(whole.body, whole.title[:200], expected)
    # `fix-build-errors` is named like a collection, but `Context` and `Steps` are no lessons.
    is_outline = all(has_heading(whole, one) and words(one.name) < 3 for one in found)
    if is_outline and expected == "many" and not is_document and words(name.replace("-", " ")) > 2:
        found = splitting.places(whole.body, whole.title[:200], "one")
    is_section = is_document and any(whole.body.startswith("##", one.start) for one in found)
    return found if len(found) > 1 or is_section else []


def _expected(whole: Record, folder: str, name: str) -> splitting.Expected:
    titled = "" if whole.field("problem_type") else re.split(r"[:：(（]| [-–—] ", whole.title)[0]
    for text in (name, titled[:200]):  # A longer name is one lesson's.
        if len(re.findall(r"[^\W_]+", text)) < 5 and re.search(_COLLECTION, text):
            return "many"
    is_dated = whole.created or re.search(r"20\d\d-?\d\d-?\d\d", name)
    is_one = whole.kind != "document" or is_dated or re.search(_FOLDER_OF_LESSONS, folder)
    return "one" if is_one else "sections"


def find(whole: Record, wanted: str) -> Record | None:
    """The lesson with this id. So that an id outlasts a guess, any heading or item answers."""
    found = many(whole)
    renamed = (one for one in found if f"{whole.id}#{one.own_keys.get('id')}" == wanted)
    if lesson := next((one for one in (*found, whole) if one.id == wanted), next(renamed, None)):
        return lesson
    taken = Counter[str]()
    top = {block.start: block for block in _top_sections(whole)}
    places = [Place(b.heading, b.heading, b.start, b.text_start, b.end) for b in top.values()]
    places += (
        one for one in splitting.every_place(whole.body) if one.start not in top or not one.start
    )
    place = next((one for one in places if _name(whole, one.name, taken) == wanted), None)
    if place is None:
        return None
    same = (one for one in found if (one.place.start, one.place.end) == (place.start, place.end))
    return next(same, None) or Lesson(whole, wanted, place)


def _own_keys(whole: Record, place: Place) -> dict[str, Any]:
    if comment := OWN_KEYS.search(whole.body, place.text_start, place.end):
        with suppress(ValueError, RecursionError):
            return dict(as_texts(json.loads(comment[1] or comment[2])))
    return {}


def _top_sections(whole: Record) -> list[markdown.Block]:
    """They are named first, so that an id does not depend on the headings below them."""
    blocks = markdown.blocks(whole.body)
    return [block for block in blocks if whole.body[block.text_start : block.end].strip()]


def _name(whole: Record, heading: str, taken: Counter[str]) -> str:
    """As GitHub names a heading, so that an id is a link too."""
    named = "" if heading == whole.title else mask(heading)  # No mask would know it in a slug.
    slug = re.sub(r"[^\w-]", "", named[:400].lower().replace(" ", "-"))
    taken[slug] += 1
    if taken[slug] > 1:
        return f"{whole.id}#{slug}-{taken[slug] - 1}"
    return f"{whole.id}#{slug}" if slug else whole.id


def _is_form(whole: Record, name: str) -> bool:
    if re.fullmatch(_FORM_NAME, name):
        return True
    is_blank = as_text(whole.fields.get("date")).upper().startswith("YYYY")
    has_blank_title = re.fullmatch(r"[\[{<]+[^\]}>]*[\]}>]+", whole.title[:200]) is not None
    return is_blank or has_blank_title or "_templates/" in whole.id


def _is_index(whole: Record, name: str) -> bool:
    """A page of links to other pages."""
    if name not in ("readme", "index", "_index", "memory", "toc", "summary"):
        return False
    if {role for role, _ in whole.parts} >= {"problem", "resolution"}:
        return False
    lines = [line for line in whole.body.split("\n") if line.strip()]
    links = sum(bool(re.search(_LINK_TO_PAGE, line)) for line in lines)
    entries = sum(not line.startswith(("#", " ")) for line in lines)
    return links > 1 and 2 * links >= entries
