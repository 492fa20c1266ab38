"""One line of dsh-experience's JSONL, as a candidate."""

import json
import re
from typing import Any

from compound.base import disk, limits
from compound.base.errors import CompoundError
from compound.base.masking import MASK, clean
from compound.base.text import one_line, short_hash, timestamp
from compound.inbox import additions
from compound.inbox.candidates import Experience
from compound.project.workspace import Workspace
from compound.records import draft, store
from compound.results import Comparison


def candidate(line: str, warnings: list[str]) -> Experience:
    disk.refuse_over(len(line), limits.DRAFT_BYTES, "It")
    try:
        entry = json.loads(line)
    except (ValueError, RecursionError) as error:
        cause = getattr(error, "msg", "too deep or large")
        raise CompoundError("INVALID_INPUT", f"It is not valid JSON ({cause}).") from None
    match entry:
        case {"problem": str(problem), "solution": str(fix)} if problem.strip() and fix.strip():
            problem, fix = clean(problem).strip(), clean(fix).strip()
        case _:
            raise CompoundError("INVALID_INPUT", "It needs a `problem` and a `solution`, as text.")
    session, keywords = str(entry.get("sourceSession") or ""), entry.get("keywords") or []
    created = entry.get("createdAt") or ""
    source = {
        "host": "dsh-experience",
        "conversation": session and short_hash(session),
        "time": timestamp(created) or one_line(clean(str(created)), 40),
    }
    fields = {
        "id": _record_id(str(entry.get("id") or short_hash(problem))),
        "kind": "solution",
        "title": one_line(problem.partition("\n")[0], 100),
        "tags": [clean(str(word)) for word in keywords if word]
        if isinstance(keywords, list)
        else clean(str(keywords)),
        "problem": problem,
        "resolution": fix,
        "source": {key: value for key, value in source.items() if value},
    }
    draft.parse(fields, unverified=True)
    if MASK in problem + fix and MASK not in line:
        warnings.append(f"What looks like a credential in {fields['id']} is masked.")
    key = short_hash(str(fields["id"]), problem, fix)
    return Experience(id=f"import-{key}", draft=fields)


def _record_id(own: str) -> str:
    """It follows from the entry's own id, so that a later version of the entry conflicts."""
    if store.is_slug(own) and re.search("[a-z].*-|-.*[a-z]", own):
        return own
    prefixed = f"experience-{own}"
    return prefixed if store.is_slug(prefixed) else f"experience-{short_hash(own)}"


def compare(workspace: Workspace, fields: dict[str, Any]) -> tuple[Comparison, str | None]:
    """`new`, `identical` or `conflicting`, and the digest of the record that has its id."""
    path = store.own_path(workspace, fields["id"])
    if not workspace.path(path).exists():
        return "new", None
    record, wanted = store.load(workspace, path), draft.parse(fields, unverified=True).prose
    held = {role: record.lead if role == "text" else record.part(role) for role in wanted}
    same = all(additions.holds(held[role] or "", text) for role, text in wanted.items())
    return "identical" if same else "conflicting", record.digest
