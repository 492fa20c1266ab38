"""One record, whichever tool or person wrote it."""

import hashlib
import re
from functools import cached_property
from typing import Any, NamedTuple

from compound.base import disk
from compound.base.errors import CompoundError
from compound.records import citations, front_matter, markdown, parts, schema1, validity
from compound.records.citations import Citation
from compound.records.front_matter import Problem
from compound.records.keys import FOREIGN_PINS, KINDS, Kind
from compound.records.parts import Part
from compound.records.validity import Validity
from compound.records.values import as_day, as_flag, as_globs, as_list, as_text

SCHEMA = 2
_GLOB_KEYS = ("paths", "globs")
_FALLBACK_KEYS = {
    "problem": ("problem", "symptoms", "symptom", "summary", "description"),
    "rootCause": ("root_cause",),
    "resolution": ("solution", "resolution"),
    "whenToUse": ("applies_when", "when_to_use"),
}
_PROSE_KEYS = ("title", "aliases", *(key for keys in _FALLBACK_KEYS.values() for key in keys))

_STATUS_HINT = "[Ss]tatu[st]|STATUS|状态|狀態|ステータス|상태|Estado|Статус"


class Section(NamedTuple):
    heading: str
    role: str  # See `parts.role`.
    text: str


class Record:
    """`schema` is 0 for another tool's record. `text` and `body` have LF line endings."""

    line = 1  # Where it starts in its file.
    unit = ""  # What one lesson is in its file, if `documents` says.

    def __init__(
        self, record_id: str, path: str, data: bytes, keys: dict[str, Any] | None = None
    ) -> None:
        """`keys` take the place of its front matter."""
        self.id, self.path, self.data = record_id, path, data
        self.digest = hashlib.sha256(data).hexdigest()
        self.text = disk.decode(data, path, "MALFORMED_RECORD").replace("\r\n", "\n")
        if "\0" in self.text:
            raise disk.not_utf8(path, 1, "MALFORMED_RECORD")
        if "\r" in self.text and "\n" not in self.text:
            message = f"{path}: its lines end in CR alone. Save it with LF or CRLF."
            raise CompoundError("MALFORMED_RECORD", message)
        self._texts: dict[str, str | None] = {}  # A hit or a card asks for each part many times.
        self.span = front_matter.locate(self.text)
        self.body = self.text[self.span.body :]
        self.front = front_matter.parse(self.text) if keys is None else (keys, [])
        self.problems: list[Problem] = [*self.front[1]]
        self.parsed = all(problem.code != "BAD_FRONT_MATTER" for problem in self.problems)
        self.fields = {key.lower(): value for key, value in self.front[0].items()}
        if any(problem.code == "LOST_TEXT" for problem in self.problems):
            typed = front_matter.as_typed(self.text[self.span.start : self.span.end])
            self.fields |= {key: typed[key] for key in _PROSE_KEYS if key in typed}
        self.schema1 = schema1.metadata(self.fields.get("dsh_compound"))
        stated = self.field("schema")
        declared = stated and re.fullmatch(r"([2-9]|[1-9]\d{1,5})(\.0)?", stated)
        self.schema = int(declared[1]) if declared else 0
        if self.schema1:
            self.schema = 1
            self.fields |= self.schema1
        elif "dsh_compound" in self.fields and self.parsed:
            message = "The `dsh_compound` JSON lacks a schema 1 field. Restore it from git."
            self.problems.append(Problem("INVALID_RECORD", 2, message))

    @property
    def whole(self) -> "Record":
        """Its file as one record. That is itself, unless it is one lesson of many."""
        return self

    def with_data(self, data: bytes) -> "Record":
        """The same file, as it would be read with these bytes."""
        changed = type(self)(self.id, self.path, data)
        changed.unit = self.unit
        return changed

    def field(self, *keys: str) -> str:
        """The text of the first of `keys` that has any."""
        for key in keys:
            if text := as_text(self.fields.get(key)):
                return text
        return ""

    def line_of(self, text: str) -> int:
        """The first line that holds `text`, or 1."""
        return self.text.count("\n", 0, max(self.text.find(text), 0)) + 1

    @cached_property
    def line_ends(self) -> list[int]:
        return [found.start() for found in re.finditer("\n", self.text)]

    @cached_property
    def title(self) -> str:
        first_heading = (block.heading for block in self._blocks if block.level == 1)
        if stated := self.field("title") or next(first_heading, ""):
            return stated
        # An agent's memory and a Cursor rule have only this.
        return self.field("description")[:200] or self.id.rpartition("/")[2]

    @property
    def tags(self) -> list[str]:
        return as_list(self.fields.get("tags"), commas=True)

    @property
    def symptoms(self) -> list[str]:
        return as_list(self.fields.get("symptoms") or self.fields.get("symptom"))

    @property
    def aliases(self) -> list[str]:
        return as_list(self.fields.get("aliases"), commas=True)

    @property
    def commands(self) -> list[str]:
        return as_list(self.fields.get("commands"))

    @property
    def pause(self) -> bool:
        return bool(as_flag(self.fields.get("pause")))

    @property
    def paths(self) -> list[str]:
        """Globs of the files that the lesson is offered with. They are not citations."""
        return [glob for key in _GLOB_KEYS for glob in as_globs(self.fields.get(key))]

    @property
    def kind(self) -> Kind:
        stated = self.field("kind").lower()
        return next((kind for kind in KINDS if kind == stated), "solution")

    @property
    def core(self) -> bool:
        return bool(as_flag(self.fields.get("core")))

    @property
    def unverified(self) -> bool:
        return bool(as_flag(self.fields.get("unverified")))

    @property
    def created(self) -> str | None:
        return self.field("createdAt", "created", "date", "created_date") or None

    @property
    def updated(self) -> str | None:
        return self.field("updatedAt", "updated", "last_updated", "updated_date") or None

    @property
    def superseded_by(self) -> str | None:
        return self.field("superseded_by") or validity.linked_successor(self.status, self.path)

    @cached_property
    def status(self) -> str:
        """Another tool's word for it: a key, or else a short part, as in a decision record."""
        if self.schema or self.field("status") or not re.search(_STATUS_HINT, self.body[:2000]):
            return self.field("status")
        # A label further down is some program's status, quoted.
        told = (b.start for role, b in self.parts if role != parts.STATUS)
        head_end = next(told, len(self.body))
        in_table = validity.status_cells(self.body[: min(head_end, 2000)])
        if withdrawn := next(filter(validity.withdraws, in_table), ""):
            return withdrawn
        own = [p for p in self.parts if p.block.level != parts.LABEL or p.block.start < head_end]
        named = [part for part in own if len(part.block.heading.split()) < 3]
        block = parts.best(self.body, named, parts.STATUS)
        return self.body[block.text_start : block.end].strip()[:400] if block else ""

    @property
    def is_marked_stale(self) -> bool:
        return self.status.lower().startswith("stale")

    def day(self, key: str) -> str | None:
        """`retired`, `valid_from` or `valid_until`, as YYYY-MM-DD."""
        return as_day(self.fields.get(key))

    @cached_property
    def validity(self) -> Validity:
        retired, successor = self.day("retired"), self.superseded_by
        is_undated = not retired and bool(successor or as_flag(self.fields.get("retired")))
        is_marked = validity.withdraws(self.status) or (
            validity.is_archived(self.id) and not validity.outlasts_archive(self.title, self.status)
        )
        is_marked = is_marked or (not self.schema and validity.is_struck_out(self.title))
        days = (self.day("valid_from"), self.day("valid_until"))
        return Validity(is_undated or is_marked, retired, *days, successor)

    def in_force(self, day: str) -> bool:
        return self.validity.in_force(day)

    @property
    def pins_key(self) -> str:
        return "files" if self.schema else FOREIGN_PINS

    @cached_property
    def citations(self) -> list[Citation]:
        """The entries that carry, or could carry, fingerprints."""
        return citations.read(self.fields.get(self.pins_key)) if self.parsed else []

    @cached_property
    def listed_paths(self) -> list[str]:
        """Paths that the front matter cites, pinned or not."""
        entries = [self.fields.get(key) for key in citations.PATH_KEYS]
        listed = self.citations + [cited for entry in entries for cited in citations.read(entry)]
        return list(dict.fromkeys(cited.path for cited in listed if "://" not in cited.path))

    @cached_property
    def cited_paths(self) -> list[str]:
        """`listed_paths`, and for another tool's record whatever else looks like a path."""
        if self.schema:
            return self.listed_paths
        others = (value for key, value in self.fields.items() if key not in _GLOB_KEYS)
        values = [item for value in others for item in as_list(value)]
        quoted = "".join(f"`{value}`\n" for value in values if " " not in value)
        return list(dict.fromkeys(self.listed_paths + citations.backticked(quoted + self.text)))

    @cached_property
    def consistent(self) -> bool:
        return not self.schema1 or schema1.is_consistent(self.schema1, self.body)

    @cached_property
    def _blocks(self) -> list[markdown.Block]:
        return markdown.blocks(self.body)

    @cached_property
    def sections(self) -> list[Section]:
        """All the prose, in order. Front matter that will not parse comes first, as text."""
        if self.schema1:
            stored = [Section(name, key, self.schema1[key]) for key, name in schema1.PROSE.items()]
            check = Section("Verification", "verification", "\n".join(map(str, self.verification)))
            return [*stored, check, *([] if self.consistent else [Section("", "", self.body)])]
        unparsed = [] if self.parsed else [Section("", "", self.text[: self.span.body])]
        return unparsed + [
            Section(heading, parts.role(heading, level), text)
            for heading, level, _, start, end in self._blocks
            if (text := self.body[start:end].strip()) or heading
        ]

    @cached_property
    def parts(self) -> list[Part]:
        """Other writers put them under `#` or `###` too, or after labels."""
        return parts.of(markdown.without_asides(self.body), self.title)

    def _section_text(self, role: str) -> str | None:
        fitting = [section for section in self.sections if section.role == role and section.text]
        if self.schema or (len(fitting) == 1 and role != "resolution"):
            return min(fitting, key=lambda one: parts.rank(one.heading)).text if fitting else None
        if not (block := parts.best(self.body, self.parts, role)):
            return None
        text = self.body[block.text_start : block.end].strip()
        return parts.without_attempts(text) if role == "resolution" else text

    def _prose(self, text: str) -> str:
        return markdown.unescape(text) if self.schema >= SCHEMA else text

    @cached_property
    def lead(self) -> str | None:
        """The text before the first section: all of the lesson, for kinds other than solution."""
        if self.schema1:
            return None
        opening = (self.body[b.text_start : b.end].strip() for b in self._blocks[:2] if b.level < 2)
        return self._prose(next(filter(None, opening), "")) or None

    def part(self, role: str) -> str | None:
        """The `problem`, `rootCause`, `resolution` or `whenToUse`."""
        if role not in self._texts:
            self._texts[role] = self._section_text(role)
        if text := self._texts[role]:
            return self._prose(text)
        if self.schema:
            return None
        return self.field(*_FALLBACK_KEYS.get(role, ())) or (
            self.lead if role == "problem" else None
        )

    @cached_property
    def verification(self) -> tuple[str | None, str | None]:
        """The reported command and its result."""
        if self.schema1:
            return self.schema1["verification"]["command"], self.schema1["verification"]["result"]
        command, result = markdown.split_fence(self._section_text("verification") or "")
        return command, self._prose(result) or None

    @cached_property
    def conflict_line(self) -> int | None:
        """Markers in a code block are an example, unless that block is the verification command."""
        if "<<<<<<<" not in self.text and ">>>>>>>" not in self.text:
            return None
        section = ""
        for number, (line, fenced) in enumerate(markdown.lines(self.text), 1):
            if not fenced and line.startswith("## "):
                section = line[3:]
            is_command = self.schema == SCHEMA and section == parts.OWN["verification"]
            if re.match(r"(<{7}|>{7})( \S|$)", line) and (is_command or not fenced):
                return number
        return None

    @property
    def warnings(self) -> list[str]:
        found = [f"{self.path}, line {line}: {message}" for _, line, message in self.problems]
        if self.conflict_line:
            found.append(f"{self.path}, line {self.conflict_line}: A merge conflict is unresolved.")
        if not self.consistent:
            found.append(
                f"{self.path}: the body differs from the JSON above it. "
                "Read both; `compound migrate` merges them."
            )
        if self.schema > SCHEMA:
            found.append(f"{self.path} has schema {self.schema}. Upgrade compound to read it all.")
        return found


class Document(Record):
    """A file that `documents` names. Its id is its path."""

    @property
    def kind(self) -> Kind:
        return "document"

    @property
    def warnings(self) -> list[str]:
        return []  # Its form is another tool's business.
