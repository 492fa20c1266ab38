"""The paths and identifiers that a record uses, and how far its advice leans on each."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

from compound.base import limits
from compound.base.text import short_hash
from compound.records import citations, keys, markdown, parts
from compound.records.citations import Anchor, Citation
from compound.records.record import Record
from compound.records.values import as_day, as_list, as_text

_SPAN = r"`([^`\n]{3,260})`"
_FILE = r"[^.]\.[a-z]{1,5}$"
_BARE_FILE = r"\.[a-z][\w-]+|[A-Z][a-z]+file"  # Such as `.npmrc` and `Dockerfile`.
# Plain words are found in any code, so only snake_case and camelCase are watched.
_COMPOSITE = r"[A-Za-z0-9]_+[A-Za-z0-9]|[a-z][A-Z]"
_STORY_ROLES = ("problem", "rootCause", "verification", parts.ATTEMPTS)
_BACKGROUND = (
    r"(?i)\W*(why|examples?|related|references?|see also|investigation|history|timeline"
    r"|(\w+ )?files\b|相关|参考|示例|排查)"
)
# A sample that shows what not to do, and the mark that ends it.
_OLD_WAY = r"(?i)\W*(before|old|wrong|bad|removed|deleted)\b|\W*(❌|修改前|错误)"
_NEW_WAY = r"(?i)\W*(after|new|correct|right|good|fixed)\b|\W*(✅|修改后|正确)"
_URL = r"://[!#-'*-;=?-_a-~]+"  # What it names is elsewhere, and keeps its name.
_COMMENT = r"\s*(#|//|--|/\*|<!--)"

LEANED_ON = 2  # The uses from which advice is taken to need a name.


class Names(NamedTuple):
    paths: list[str]
    identifiers: list[str]  # Those in code spans.
    advised: dict[str, int]  # How often the advice's prose uses each of those.
    sampled: dict[str, int]  # And how often its code blocks use any identifier.

    @property
    def words(self) -> list[str]:
        return list(dict.fromkeys([*self.identifiers, *self.sampled]))


class Subject(NamedTuple):
    """What history needs of a record, so that thousands of them need little memory."""

    id: str
    path: str
    digest: str
    prose: str  # The digest of its body.
    names: Names
    stored: list[str]  # The names that `pin` knew to be real.
    accepted: list[str]  # Those that a person knows to be gone.
    citations: list[Citation]
    listed: list[str]  # The paths that its front matter names.
    is_own: bool
    is_settled: bool
    day: str | None  # The date that it gives itself.

    @classmethod
    def of(cls, record: Record) -> "Subject":
        return cls(
            record.id,
            record.path,
            record.digest,
            short_hash(record.body),
            of_record(record),
            as_list(record.fields.get(keys.WATCHED_NAMES)),
            accepted_in(record),
            record.citations,
            record.listed_paths[: limits.CITED_FILES],
            bool(record.schema),
            is_settled(record),
            as_day(record.created),
        )

    @classmethod
    def from_json(cls, stored: list[Any]) -> "Subject":
        plain = cls(*stored)
        cited = list(map(citation_from_json, plain.citations))
        return plain._replace(names=Names(*plain.names), citations=cited)

    @property
    def names_code(self) -> bool:
        return bool(self.names.paths or self.names.words or self.unpinned)

    @property
    def is_pinned(self) -> bool:
        return any(cited.sha256 for cited in self.citations)

    @property
    def unpinned(self) -> list[str]:
        """Entries that could carry a fingerprint, and have none."""
        return [cited.path for cited in self.citations if not cited.sha256]

    @property
    def citable(self) -> list[str]:
        """In compound's own records, the author chose the files."""
        return list(dict.fromkeys(self.unpinned + ([] if self.is_own else self.names.paths)))


def citation_from_json(stored: Any) -> Citation:
    path, sha256, anchors, fix, moved_into, is_inferred = stored
    anchors = tuple(Anchor(*one) for one in anchors)
    return Citation(path, sha256, anchors, fix and Anchor(*fix), tuple(moved_into), is_inferred)


def accepted_in(record: Record) -> list[str]:
    return as_list(record.whole.fields.get(keys.GONE_NAMES))


def is_settled(record: Record) -> bool:
    """Whether its own citations are the whole list: `pin` completed it, or its author chose it."""
    is_chosen = bool(record.schema) and any(cited.sha256 for cited in record.citations)
    return is_chosen or keys.WATCHED_NAMES in record.fields


def of_record(record: Record) -> Names:
    own_keys = (record.pins_key, keys.WATCHED_NAMES, keys.GONE_NAMES, "dsh_compound", "guards")
    fields = {k: v for k, v in record.fields.items() if k not in (*own_keys, "paths", "globs")}
    prose = "\n".join(line for line, fenced in markdown.lines(record.body) if not fenced)
    paths, identifiers = _in_spans(f"{as_text(list(fields.values()))}\n{prose}")
    if not record.schema:
        listed = (cited for key in citations.PATH_KEYS for cited in citations.read(fields.get(key)))
        values = (item for value in fields.values() for item in as_list(value) if " " not in item)
        bare = citations.backticked("".join(f"`{value}`\n" for value in values))
        paths = [cited.path for cited in listed if "://" not in cited.path] + bare + paths
    advised = Counter(dict.fromkeys(_identifiers(record.title), LEANED_ON))
    sampled: Counter[str] = Counter()
    for line, is_sample, weight in advice_lines(record):
        if is_sample:
            sampled.update(_identifiers(line))
        else:
            advised.update({name: weight for found in _in_spans(line) for name in found})
    # In compound's own records, the author chose the files that the lesson stands on.
    chosen = [cited.path for cited in record.citations if record.schema]
    advised.update({p: LEANED_ON for p in paths if any(fits(p, path) for path in chosen)})
    most = limits.WATCHED_NAMES
    return Names(
        list(dict.fromkeys(paths))[:most],
        list(dict.fromkeys(identifiers))[:most],
        dict(advised),
        dict(sampled.most_common(most)),
    )


def _in_spans(text: str) -> tuple[list[str], list[str]]:
    paths: list[str] = []
    identifiers: list[str] = []
    for span in dict.fromkeys(re.findall(_SPAN, text)):
        paths += citations.backticked(f"`{span}`")
        if re.fullmatch(_BARE_FILE, span):
            paths.append(span)
        for piece, is_called in re.findall(r"([\w./@-]+)(\(?)", span):
            if "/" in piece and re.search(_FILE, piece) and not re.search(r"[*<{$~]|://", span):
                paths += citations.backticked(f"`{piece}`")
            elif "/" not in piece and (is_called or not re.search(_FILE, piece)):
                identifiers += _identifiers(piece)
    return paths, identifiers


def _identifiers(text: str) -> list[str]:
    words = re.findall(r"\b[A-Za-z_]\w{3,}", text, re.ASCII)
    return [word for word in words if re.search(_COMPOSITE, word)]


def advice_lines(record: Record) -> Iterator[tuple[str, bool, int]]:
    """Each line that says what to do, whether it is in a code block, and what a use there weighs.

    The paragraph that opens the fix is the one that a card shows, so one use there is enough.
    """
    body = record.body
    fixes = [block.text_start for role, block in record.parts if role == "resolution"]
    blocks = markdown.blocks(body, deepest=6)
    marks = [(b.start, b.end, role in _STORY_ROLES) for role, b in record.parts]
    marks += [
        (block.start, block.end, True)
        for block in markdown.nested(blocks)
        if block.level > 1 and re.match(_BACKGROUND, block.heading)
    ]
    is_story = bytearray(len(body) + 1)
    for start, end, story in sorted(marks):  # The innermost part decides.
        is_story[start:end] = [story] * (end - start)
    openings = sorted(fixes or (block.text_start for block in blocks), reverse=True)
    end, is_opening, has_begun, is_old = -1, False, False, False
    for line, fenced in markdown.lines(body):
        end += len(line) + 1
        while openings and openings[-1] <= end:
            openings.pop()
            is_opening, has_begun = True, False
        if not line.strip():
            is_opening = is_opening and not has_begun
            continue
        has_begun = has_begun or fenced or not markdown.hash_level(line)
        is_remark = not fenced or re.match(_COMMENT, line)
        if is_remark and re.match(_OLD_WAY, line):
            is_old = True
        elif not fenced or (is_remark and re.match(_NEW_WAY, line)):
            is_old = False
        if is_story[end - 1] or (fenced and (is_old or is_remark or line.startswith("-"))):
            continue
        yield line, fenced, LEANED_ON if is_opening else 1


def sentence_with(record: Record, name: str) -> str:
    """Where the advice uses the name: in a sentence if it does, or else in a code block."""
    lines = [(fenced, line) for line, fenced, _ in advice_lines(record) if mentions(line, name)]
    line = min(lines, key=lambda one: one[0], default=(False, ""))[1]
    sentences = re.split(r"(?<=[.!?]) +(?=[A-Z])|(?<=[。！？])", line)
    return next((one.strip() for one in sentences if mentions(one, name)), "")


def rewritten(record: Record, new_names: dict[str, str]) -> str:
    """Its text with those names swapped where they stand whole, but not in pins or guards."""
    stored = rf"^(?:{record.pins_key}|{keys.GONE_NAMES}|guards):.*\n(?:(?:[ \t#-].*)?\n)*"
    whole = "|".join(
        rf"(?<!\w)(?<!\w-){name}(?!\w|-[A-Za-z])"
        if re.fullmatch(r"\w+", name)
        else rf"(?:(?<![\w./-])|(?<=(?<!\w)\./)){re.escape(name)}(?![\w-]|[./]\w)"
        for name in sorted(new_names, key=len, reverse=True)
    )

    def swap(found: re.Match[str]) -> str:
        return new_names.get(found[0], found[0])

    front = re.sub(f"(?am){stored}|{_URL}|{whole}", swap, record.text[: record.span.body])
    return front + re.sub(f"(?a){_URL}|{whole}", swap, record.body)


def fits(name: str, path: str) -> bool:
    """People name a file by any ending of its path."""
    return f"/{path}".endswith(f"/{name}")


def mentions(text: str, name: str) -> bool:
    """Whether it has the identifier, or the last part of the path, as a whole word."""
    last = name.rpartition("/")[2]
    return last in text and re.search(rf"(?a)(?<!\w){re.escape(last)}(?!\w)", text) is not None
