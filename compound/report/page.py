"""The report as one HTML file, which needs no server and makes no request."""

import base64
import difflib
import hashlib
import os
import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from datetime import date, timedelta
from importlib.resources import files
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from compound.base import disk
from compound.base.errors import CompoundError
from compound.base.masking import mask
from compound.base.text import counted, printable
from compound.freshness.past import is_report
from compound.project.workspace import Workspace
from compound.read.terms import simplified
from compound.records.store import as_argument
from compound.report import prose, todo
from compound.report.survey import Survey
from compound.results import ReportResult, StaleAnchor

_DAYS, _LEAST_WEEKS, _MOST_WEEKS = 28, 12, 52
_DIFF_TAGS = {"-": "del", "+": "ins", " ": "span"}


def destination(workspace: Workspace, output: str) -> Path:
    """Only an earlier report is overwritten."""
    path = Path(os.path.abspath(output))
    if path.suffix.lower() not in (".html", ".htm"):
        message = f"--output writes a page, so name an .html file, not {output!r}."
        raise CompoundError("INVALID_INPUT", message)
    if path.is_relative_to(workspace.root):  # A repository may hold a link of that name.
        workspace.path(path.relative_to(workspace.root).as_posix())
    if not path.exists():
        return path
    if path.is_file():
        with path.open("rb") as file:
            if not (opening := file.read(1024)) or is_report(opening):
                return path
    message = f"{path} exists, and is no report. Delete it, or name another file."
    raise CompoundError("ALREADY_EXISTS", message)


def write(path: Path, name: str, result: ReportResult, survey: Survey) -> None:
    anchors = {one.record.path: prose.anchor(one.record.id) for one in reversed(survey.lessons)}
    groups, by_lesson = defaultdict(list), defaultdict(list)
    for task in todo.of(survey):
        groups[task.reason].append(task)
        by_lesson[task.record and task.record.id].append(task)
    environment = Environment(
        loader=PackageLoader("compound.report", "assets"),
        autoescape=True,
        finalize=_masked,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    filters = (prose.anchor, prose.sentence, prose.front_matter, prose.body, counted, as_argument)
    environment.filters.update({one.__name__: one for one in filters}, diff=_diff)
    environment.tests["prose"] = prose.is_prose
    environment.globals.update(usage=survey, anchors=anchors, tasks_of=by_lesson)
    assets = files("compound.report") / "assets"
    style, script = ((assets / name).read_text("utf-8") for name in ("page.css", "page.js"))
    lessons = sorted(survey.lessons, key=lambda one: -survey.given[one.record.id])
    html = environment.get_template("page.html").render(
        name=name,
        result=result,
        today=survey.today,
        groups=groups,
        headings=todo.HEADINGS,
        lessons=sorted(lessons, key=lambda one: not one.in_force),
        timeline=timeline(survey.days, survey.today),
        variants=_variants(survey),
        style=Markup(style),
        script=Markup(script),
        policy=Markup(_policy(style, script)),
    )
    disk.write_atomic(path, printable(html).encode())


def _masked(value: object) -> object:
    """Every text that the template prints. What is already HTML was masked before it was made."""
    return mask(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def timeline(days: Mapping[str, int], today: str) -> tuple[str, list[tuple[str, int]]]:
    """The unit, and each bar's first day and cards: by day, or by week for up to a year."""
    given = {date.fromisoformat(day): cards for day, cards in days.items()}
    last = max([date.fromisoformat(today), *given])  # The log's days are in UTC.
    span = (last - min(given, default=last)).days + 1
    if span <= _DAYS:
        unit, step, count = "day", 1, _DAYS
    else:
        unit, step, count = "week", 7, min(max(-(-span // 7), _LEAST_WEEKS), _MOST_WEEKS)
    first = last - timedelta(step * count - 1)
    totals = Counter[int]()
    for day, cards in given.items():
        totals[(day - first).days // step] += cards
    starts = (first + timedelta(at * step) for at in range(count))
    return unit, [(f"{day.day} {day:%b}", totals[at]) for at, day in enumerate(starts)]


def _diff(change: StaleAnchor) -> list[tuple[str, str]]:
    was, now = (mask(side or "").splitlines() for side in (change["was"], change["now"]))
    changed = list(difflib.unified_diff(was, now, n=len(was)))[3:]  # Without its heading.
    lines = [(_DIFF_TAGS[line[0]], line[1:]) for line in changed]
    # A lone bracket that changed tells the reader nothing.
    return lines if any(tag != "span" and re.search(r"\w", line) for tag, line in lines) else []


def _variants(survey: Survey) -> str:
    """Pairs of a traditional character and its simplified form, for those that could match."""
    texts = (one.record.text for one in survey.lessons)
    used = {letter for text in texts if not text.isascii() for letter in set(text)}
    chinese = list(map(chr, range(0x4E00, 0xA000)))
    if used.isdisjoint(chinese):
        return ""
    pairs = zip(chinese, simplified(" ".join(chinese)).split(" "), strict=True)
    return "".join(old + new for old, new in pairs if old != new and (old in used or new in used))


def _policy(style: str, script: str) -> str:
    def source(text: str) -> str:
        return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"

    return (
        f"default-src 'none'; style-src {source(style)}; script-src {source(script)}; "
        "img-src data:; base-uri 'none'; form-action 'none'"
    )
