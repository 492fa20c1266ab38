"""The lessons in a file: itself, each of many, or none for an index page or a blank form."""

import posixpath
import re
import textwrap
from bisect import bisect_left
from collections import Counter
from functools import cached_property

from compound.base import limits
from compound.records import keys, list_items, markdown, splitting, store
from compound.records.keys import Kind
from compound.records.record import Record
from compound.records.splitting import Place as Place
from compound.records.values import as_text

_SLUG_WORDS, _SYMPTOM_LINES = 10, 3
# What a file says of itself holds for each of its lessons.
_SHARED_KEYS = (*keys.names_of("date"), "status", "superseded_by", "tags", "paths", "globs")
_FORM_NAME = r"_(?:.*[-_.])?(?:template|example)|(?:\d+|adr|lesson|solution|record)[-_.]?template"
_LINK_TO_PAGE = r"\]\([^\s():]{1,300}(?:\.mdx?|/)[#)]|\[\[\w[^\]\n]{0,200}\]\]"


class Lesson(Record):
    """One of many in a file. Its id is `FILE#slug`, and its digest is the whole file's."""

    def __init__(self, whole: Record, lesson_id: str, place: Place) -> None:
        text = whole.body[place.text_start : place.end]
        if place.columns:
            text = list_items.row_as_text(place.columns, text)
        elif not markdown.hash_level(whole.body[place.start : place.start + 8]):
            first, _, rest = text.partition("\n")
            text = list_items.without_title(f"{first}\n{textwrap.dedent(rest)}", place.title)
        fields = {key: whole.fields[key] for key in _SHARED_KEYS if key in whole.fields}
        title = place.title[:400] or whole.title[:200]
        if place.is_section and title != whole.title[:200]:
            title = f"{whole.title[:200]}: {title}"
        data = f"# {title}\n\n{text.strip()}\n".encode()
        super().__init__(lesson_id, whole.path, data, (fields, []))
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
        """The output that is quoted in a part such as `Error`."""
        stated = (block for role, block in self.parts if role == "problem")
        quoting = (b for b in stated if re.match(r"(?i)\W*(?:error|symptom|错误|症状)", b.heading))
        quoted = (markdown.split_fence(self.body[b.text_start : b.end])[0] for b in quoting)
        lines = [line.strip() for code in quoted for line in (code or "").split("\n")]
        return list(filter(None, lines))[:_SYMPTOM_LINES]


def of(whole: Record) -> list[Record]:
    if whole.schema:
        return [whole]
    if _is_form(whole) or _is_index(whole):
        return []
    return many(whole) or [whole]


def many(whole: Record) -> list[Record]:
    """Empty for a file that is one lesson."""
    if not (places := _places(whole)[: limits.FILE_LESSONS]):
        return []
    taken = Counter[str]()
    named = {block.start: _name(whole, block.heading, taken) for block in _top_sections(whole)}
    return [Lesson(whole, _id(whole, place, named, taken), place) for place in places]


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


def _places(whole: Record) -> list[Place]:
    is_document = whole.kind == "document"
    is_collection = any(splitting.is_collection(name, whole.title) for name in _names(whole))
    if whole.schema or whole.symptoms or whole.commands:
        return []  # They could not be shared out.
    if whole.field("problem_type") and not splitting.is_collection(_names(whole)[0], ""):
        return []
    roles = {section.role for section in whole.sections if len(section.heading.split()) < 3}
    if roles >= {"problem", "resolution"} and not is_collection:
        return []  # The usual record, known without a closer look.
    return splitting.places(whole.body, is_collection=is_collection, is_document=is_document)


def find(whole: Record, wanted: str) -> Record | None:
    """The lesson with this id. Any `##` section answers to its own too, lesson or not."""
    taken = Counter[str]()
    sections = (
        Lesson(whole, _name(whole, b.heading, taken), splitting.section(b))
        for b in _top_sections(whole)
    )
    return next((one for one in (*many(whole), whole, *sections) if one.id == wanted), None)


def _top_sections(whole: Record) -> list[markdown.Block]:
    """They are named first, so that an id does not depend on the headings below them."""
    blocks = markdown.blocks(whole.body)
    return [block for block in blocks if whole.body[block.text_start : block.end].strip()]


def _id(whole: Record, place: Place, named: dict[int, str], taken: Counter[str]) -> str:
    if whole.body[place.start : place.text_start].endswith("\n") or not place.title:
        return named.get(place.start) or _name(whole, place.title, taken)
    return _name(whole, " ".join(place.title.split()[:_SLUG_WORDS])[:80], taken)


def _name(whole: Record, heading: str, taken: Counter[str]) -> str:
    """As GitHub names a heading, so that an id is a link too."""
    words = "" if heading == whole.title else heading
    slug = re.sub(r"[^\w-]", "", words[:400].lower().replace(" ", "-"))
    taken[slug] += 1
    if taken[slug] > 1:
        return f"{whole.id}#{slug}-{taken[slug] - 1}"
    return f"{whole.id}#{slug}" if slug else whole.id


def _names(whole: Record) -> list[str]:
    """The file's name, and for a document its folder's too."""
    folder, name = posixpath.split(store.without_suffix(whole.path))
    return [name, posixpath.basename(folder)] if whole.kind == "document" else [name]


def _is_form(whole: Record) -> bool:
    name = _names(whole)[0].lower()
    if ("template" in name or "example" in name) and re.fullmatch(_FORM_NAME, name):
        return True
    is_blank = as_text(whole.fields.get("date")).upper().startswith("YYYY")
    return is_blank or ("_templates/" in whole.id) or _has_blank_title(whole)


def _has_blank_title(whole: Record) -> bool:
    title = whole.title[:200]
    return title.startswith(("[", "{", "<")) and bool(
        re.fullmatch(r"[\[{<]+[^\]}>]*[\]}>]+", title)
    )


def _is_index(whole: Record) -> bool:
    name = _names(whole)[0].lower()
    is_called_index = name in ("readme", "index", "_index", "memory", "toc", "summary")
    is_titled_index = re.search(r"(?i)(?:^|\W\s)(?:index|索引|目录)$", whole.title[:200])
    if not (is_called_index or is_titled_index):
        return False
    told = {role for role, _ in whole.parts} & {"problem", "rootCause", "resolution"}
    if told >= {"problem", "resolution"}:
        return False
    if name == "readme" and whole.kind != "document" and not told:
        return True
    lines = [line for line in whole.body.split("\n") if line.strip()]
    links = sum(bool(re.search(_LINK_TO_PAGE, line)) for line in lines)
    entries = sum(not markdown.hash_level(line) for line in lines)
    return links > 1 and (bool(is_titled_index) or 2 * links >= entries)
