"""Results cut to what an agent needs in order to act. Each key means what it does in full."""

from __future__ import annotations

import os

from compound.base import quick_json
from compound.base.light import TYPE_CHECKING
from compound.base.quoting import MARK, quote
from compound.base.text import cut_to_bytes, shortened

if TYPE_CHECKING:
    from collections.abc import Mapping
    from os import PathLike
    from typing import Any

    from compound.results import (
        CaptureResult,
        Hit,
        InspectResult,
        ListResult,
        RecallResult,
        ReportResult,
        UpdateResult,
    )

    Brief = dict[str, Any]

USUAL_LIMIT = 3
USUAL_TODO = 20
_THREE_HITS_BYTES = 1440
_LEAST_FIX_BYTES, _TITLE_BYTES, _WARNING_BYTES = 80, 90, 200
_TELLING_ID = 50  # An id this long says what the title would.


def recall(result: RecallResult, root: str | PathLike[str]) -> Brief:
    """Three hits share a budget, and a strong one gets more of it than a weak one."""
    hits = result["results"]
    warnings = [cut_to_bytes(warning, _WARNING_BYTES) for warning in result["warnings"][:1]]
    rows = [_hit(hit, root) for hit in hits]
    room = _THREE_HITS_BYTES * max(len(hits), USUAL_LIMIT) // USUAL_LIMIT - _size([rows, warnings])
    shares = [3 if hit["match"] == "strong" else 1 for hit in hits]
    # The last come first, so that what they leave goes to the best.
    for at, (row, hit) in reversed(list(enumerate(zip(rows, hits, strict=True)))):
        size = max(room * shares[at] // sum(shares[: at + 1]), _LEAST_FIX_BYTES)
        row["fix"] = quote(hit["fix"] or "", size)
        if row["fix"] == MARK:
            row["fix"] = quote(hit["fix"] or "", max(room // 2, size))
        room -= _size(row["fix"])
    return {"results": rows, "warnings": warnings}


def _hit(hit: Hit, root: str | PathLike[str]) -> Brief:
    row = _kept(hit, root, "id", "path", "match", "freshness", "project")
    if len(hit["id"]) < _TELLING_ID:
        row["title"] = shortened(hit["title"], _TITLE_BYTES)
    if hit["line"] > 1:
        row["line"] = hit["line"]
    if (hit["status"] or "").lower().startswith("stale"):
        row["status"] = "stale"
    return row | {"fix": ""}


def inspect(result: InspectResult, root: str | PathLike[str]) -> Brief:
    brief = _kept(result, root, "id", "title", "path", "line", "digest", "freshness", "status")
    about = ("symptoms", "aliases", "retired", "retiredReason", "supersededBy")
    brief["metadata"] = _kept(result["metadata"], root, *about)
    brief["evidenceFiles"] = [
        one for one in result["evidenceFiles"] if one["status"] != "unchanged"
    ]
    return brief | _kept(result, root, "project", "goneNames", "body", "history", "warnings")


def capture(result: CaptureResult, root: str | PathLike[str]) -> Brief:
    return _kept(
        result, root, "id", "path", "digest", "freshness", "content", "guardMatches", "warnings"
    )


def update(result: UpdateResult, root: str | PathLike[str]) -> Brief:
    rows = [_kept(row, root, "id", "digest", "freshness") for row in result["records"]]
    return {"records": rows, **_kept(result, root, "dryRun", "guardMatches", "warnings")}


def list_records(result: ListResult, root: str | PathLike[str]) -> Brief:
    """Only those in force."""
    if "titles" in result:
        return {"titles": result["titles"], "warnings": result["warnings"]}
    in_force = (row for row in result["records"] if row["inForce"])
    rows = [_kept(row, root, "id", "title", "freshness") for row in in_force]
    return {"records": rows, "warnings": result["warnings"]}


def report(result: ReportResult, root: str | PathLike[str]) -> Brief:
    """The to-do list without the use. An excerpt stands in for its item's message."""
    rows = []
    for item in result["todo"]:
        if excerpt := item.get("excerpt"):
            rows.append(
                _kept(item, root, "id", "title") | {"excerpt": _kept(excerpt, root, *excerpt)}
            )
        else:
            rows.append(_kept(item, root, "id", "reason", "message", "evidence", "settle"))
    more = _kept(result, root, "reread", "page", "warnings")
    return {"todo": rows, "counts": result["counts"], **more}


def _kept(result: Mapping[str, Any], root: str | PathLike[str], *keys: str) -> Brief:
    """Those that say something, with a path inside the workspace given from its root."""
    kept = {key: result[key] for key in keys if result.get(key) or key == "warnings"}
    top = os.path.join(root, "")
    if kept.get("path", "").startswith(top):
        kept["path"] = kept["path"].removeprefix(top).replace(os.sep, "/")
    return kept


def _size(value: object) -> int:
    return len(quick_json.dumps(value, ensure_ascii=False).encode(errors="replace"))
