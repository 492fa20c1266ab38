"""The skills that `promote` writes, and how they are told from a person's."""

import hashlib
import json
import os
import re
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Literal, NamedTuple

from compound.base import disk, limits
from compound.base.errors import CompoundError
from compound.base.masking import mask
from compound.base.quoting import quote
from compound.base.text import one_line
from compound.freshness.evidence import Evidence
from compound.project.workspace import Workspace
from compound.records import front_matter, markdown, store
from compound.records.record import Record
from compound.trials import receipts

_SHARED, _CLAUDE = ".agents/skills", ".claude/skills"
_NAME_LENGTH = 64  # The Agent Skills limit.
_DESCRIPTION_LENGTH = 500  # DSH cuts the rest.
_DIGEST_LINE = r"(?m)^  compound-digest:.*\n"

Fault = Literal["unearned", "outdated"]


class Skill(NamedTuple):
    path: str
    record_id: str
    edited: bool
    data: bytes
    lesson: str | None  # A digest of the lesson as it was. Skills of 0.3.0 and before have none.


def paths(workspace: Workspace, record: Record) -> list[str]:
    folders = [_SHARED, _CLAUDE] if (workspace.root / ".claude").is_dir() else [_SHARED]
    return [f"{folder}/{_name(record.id)}/SKILL.md" for folder in folders]


def _name(record_id: str) -> str:
    name = f"lesson-{record_id}"
    if store.is_slug(name) and len(name) <= _NAME_LENGTH:
        return name
    slug = "-".join(re.findall("[a-z0-9]+", name.lower()))[: _NAME_LENGTH - 9].rstrip("-")
    return f"{slug}-{hashlib.sha256(record_id.encode()).hexdigest()[:8]}"


def text(record: Record) -> str:
    told = mask("\n\n".join([f"{record.title}.", record.part("whenToUse") or "", *record.symptoms]))
    prose = "\n".join(line for line, fenced in markdown.lines(told) if not fenced)
    size = len(prose[:_DESCRIPTION_LENGTH].encode())
    description = one_line(quote(prose, size), _DESCRIPTION_LENGTH)
    # Claude Code runs !`…` at the start of a word, and a ```! block, when it loads a skill.
    body = re.sub(r"(?<![^\s\ufeff])!(?=`)|```(?=!)", r"\g<0> ", mask(record.body.strip()))
    place = record.path.replace("`", "'")
    opening = (
        f"---\nname: {_name(record.id)}\ndescription: {_quoted(description)}\n"
        f"metadata:\n  compound-record: {_quoted(record.id)}\n"
        f'  compound-lesson: "{_lesson_digest(record)}"\n'
    )
    rest = (
        f"---\n\nThis lesson has passed repeated trials in this project. It comes from the record\n"
        f"`{place}`; edit that, then run `compound promote --apply`.\n"
        f"Check that it fits the code as it is now before you apply it.\n\n{body}\n"
    )
    opening += f'  compound-wording: "{_digest(_wording(opening + rest))}"\n'
    return f'{opening}  compound-digest: "{_digest(opening + rest)}"\n{rest}'


def _quoted(value: str) -> str:
    return json.dumps("".join(filter(str.isprintable, value)), ensure_ascii=False)


def _digest(skill_text: str) -> str:
    """Without spacing, so that an editor's or git's line endings are no edit."""
    return hashlib.sha256("".join(skill_text.split()).encode()).hexdigest()[:16]


def _lesson_digest(record: Record) -> str:
    return receipts.record_state(record)[:16]


def _wording(skill_text: str) -> str:
    """Without the digests, and without what a formatter changes: quotes, rules and list marks."""
    text = re.sub(r"(?m)^  compound-(?:digest|wording):.*\n", "", skill_text)
    text = re.sub(r"(?m)^ *\d+[.)] |[-*_~`]{3,}", "", text).replace("'", "").replace('"', "")
    return markdown.without_formatting(text)


def says_the_same(one: str, other: str) -> bool:
    return _wording(one) == _wording(other)


def written(workspace: Workspace) -> Iterator[Skill]:
    """Every skill that names a record."""
    for folder in (_SHARED, _CLAUDE):
        is_there = workspace.resolve(folder) == folder and (workspace.root / folder).is_dir()
        if is_there:
            for name in sorted(os.listdir(workspace.root / folder)):
                if skill := read(workspace, f"{folder}/{name}/SKILL.md"):
                    yield skill


def read(workspace: Workspace, path: str) -> Skill | None:
    with suppress(OSError, CompoundError):
        data = disk.read_bytes(workspace.path(path), 2 * limits.RECORD_BYTES)
        content = disk.decode(data, path).replace("\r\n", "\n")
        match front_matter.parse(content)[0] if "compound-record" in content else None:
            case {
                "metadata": {"compound-record": str(record_id), "compound-digest": digest} as about
            }:
                is_untouched = digest == _digest(re.sub(_DIGEST_LINE, "", content, count=1))
                is_reformatted = about.get("compound-wording") == _digest(_wording(content))
                is_edited = not (is_untouched or is_reformatted)
                return Skill(path, record_id, is_edited, data, about.get("compound-lesson"))
    return None


def out_of_step(evidence: Evidence, warnings: list[str]) -> Iterator[tuple[Skill, Fault]]:
    """The skills whose lesson is gone or no longer active, or now says something else."""
    workspace = evidence.workspace
    skills = list(written(workspace))
    known = store.paths(workspace) if skills else []
    for skill in skills:
        stage = None
        with suppress(OSError, CompoundError):
            record = store.find(workspace, skill.record_id, known)
            stage = standing(evidence, record, warnings).stage
        if stage != "active":
            yield skill, "unearned"
        elif not _tells(skill, record):
            yield skill, "outdated"


def _tells(skill: Skill, record: Record) -> bool:
    if skill.lesson:
        return skill.lesson == _lesson_digest(record)
    told = _wording(skill.data.decode(errors="replace").replace("\r\n", "\n"))
    body = _wording(mask(record.body))
    return body in told if skill.edited else told.endswith(body)


Stage = Literal["candidate", "staged", "active"]
HeldBack = Literal["stale", "retired"]


class Standing(NamedTuple):
    stage: Stage
    successes: int  # Since the last regression.
    regressions: int
    held_back: HeldBack | None  # If only that keeps it from being active.


def standing(
    evidence: Evidence,
    record: Record,
    warnings: list[str],
    unwritten: Sequence[receipts.Receipt] = (),
) -> Standing:
    known = [*receipts.read(evidence.workspace, record.id, warnings), *unwritten]
    if known:  # The trials of an earlier fix say nothing of this one.
        fix, text = receipts.fix_state(record), receipts.record_state(record)
        known = [one for one in known if one.fix == fix or one.record == text]
    successes, tried, regressed = 0, set(), set()
    for receipt in sorted(known, key=lambda receipt: receipt.at):
        if receipt.trial == "regression":
            successes = 0
            regressed.add(receipt.failingCode)
        elif receipt.trial != "success":
            continue
        # Checked here as well as in `verify`, since two branches can try the same state.
        elif receipt.failingCode not in tried:
            successes += 1
        tried.add(receipt.failingCode)
    needed = evidence.workspace.settings.promote
    stage: Stage = "candidate"
    held_back: HeldBack | None = None
    if successes >= max(needed.active_at, 1):
        if not record.in_force(time.strftime("%Y-%m-%d")):
            held_back = "retired"
        elif evidence.of(record).freshness == "stale":
            held_back = "stale"
        stage = "staged" if held_back else "active"
    elif successes >= max(needed.staged_at, 1):
        stage = "staged"
    return Standing(stage, successes, len(regressed), held_back)
