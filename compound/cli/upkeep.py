"""`pin`, `retire`, `migrate`, `verify`, `promote` and `sync` on a terminal."""

from collections import Counter

from compound.base.text import counted
from compound.cli.screen import Screen, cited_file, freshness, gone_name
from compound.records import store
from compound.results import (
    MigrateResult,
    PinResult,
    PromoteResult,
    RetireResult,
    SyncResult,
    VerifyResult,
)

_TRIALS = {
    "begun": "The trial has begun. Apply the lesson, then verify again without --begin.",
    "success": "The trial is a success.",
    "regression": "The trial is a regression: the lesson's count starts again.",
}
_SOURCES = {
    "fetched": "fetched",
    "unchanged": "unchanged",
    "folder": "read in place",
    "kept": "not reached, so the last copy serves",
    "failed": "not fetched",
}
_NAMED = 10


def draw_pinned(screen: Screen, result: PinResult) -> None:
    for record in result["records"]:
        state, is_alone = record["freshnessBefore"], len(result["records"]) == 1
        # Of many records, drift is only counted: `pin ID` shows it.
        if (
            state == "stale"
            or record["status"] == "needs-accept"
            or (record["changes"] and is_alone)
        ):
            is_settled = screen.given.get("accept") and record["status"] == "pinned"
            screen.whole(f"{record['id']}  {'was ' if is_settled else ''}", freshness(state))
            for entry in record["changes"]:
                cited_file(screen, entry)
            for name in record.get("goneNames", ()):
                gone_name(screen, name)
        if record["status"] == "needs-accept":
            command = f"compound pin {store.as_argument(record['id'])} --accept"
            screen.whole(f"  If the lesson still holds: {command}")
    wording = {
        "pinned": "would be pinned" if result["dryRun"] else "pinned",
        "unchanged": "already pinned",
        "needs-accept": "left for review",
        "no-files": "with no file to pin",
    }
    counts: Counter[str] = Counter(record["status"] for record in result["records"])
    totals = [f"{counts[status]} {words}" for status, words in wording.items() if counts[status]]
    screen.print(", ".join(totals) or "No records.", style="bold")
    if counts["no-files"]:
        screen.print(
            "Give compound's own records their `files` "
            "with `compound update`. In other records, name the files in backticks."
        )


def draw_retired(screen: Screen, result: RetireResult) -> None:
    state = f"retired since {result['retired']}" if result["retired"] else "in force"
    successor = f", superseded by {result['supersededBy']}" if result["supersededBy"] else ""
    screen.print(f"{result['id']} is {state}{successor}.")


def draw_migrated(screen: Screen, result: MigrateResult) -> None:
    for record in result["migrated"]:
        screen.print(f"{'Would convert' if result['dryRun'] else 'Converted'} {record['id']}")
    if not result["migrated"]:
        screen.print("No schema 1 records.")


def draw_run(screen: Screen, result: VerifyResult) -> None:
    if result["output"].strip():
        screen.out(result["output"].rstrip(), style="dim")
    code = "" if result["exitCode"] is None else f" (exit {result['exitCode']})"
    colour = "green" if result["outcome"] == "passed" else "red"
    screen.print(f"{result['id']}: {result['outcome']}{code}", style=f"bold {colour}")
    screen.whole(f"Receipt: {result['receipt']}")
    if result["trial"]:
        screen.print(_TRIALS[result["trial"]])


def draw_standing(screen: Screen, result: PromoteResult) -> None:
    rows = []
    for row in sorted(result["lessons"], key=lambda row: -row["successes"]):
        stage = row["stage"] + (f" ({row['heldBack']})" if "heldBack" in row else "")
        figures = row["successes"], row["regressions"], row["helped"], row["didNotHelp"]
        if any(figures):
            rows.append([row["id"], stage, *map(str, figures)])
    if rows:
        screen.table(rows, "Lesson", "Stage", "Successes", "Regressions", "Helped", "Did not")
    if untried := len(result["lessons"]) - len(rows):
        screen.print(f"Candidates with no trial yet: {untried}", style="dim")
    if unwritten := sum(row.get("unwrittenReceipts", 0) for row in result["lessons"]):
        screen.print(f"Trials that the hook watched: {unwritten}. --apply writes their receipts.")
    written = result["receipts"] + result["written"]
    for verb, paths in (("Wrote", written), ("Withdrew", result["removed"])):
        for path in paths:
            screen.print(f"{verb} {path}")


def draw_synced(screen: Screen, result: SyncResult) -> None:
    for row in result["sources"]:
        place = f"{row['source']} at {row['ref']}" if "ref" in row else row["source"]
        commit = f" ({row['commit'][:7]})" if "commit" in row else ""
        screen.whole(f"{place}: {_SOURCES[row['status']]}{commit}")
        if "behind" in row:
            screen.print(f"  The pin is behind {row['behind']}.", style="yellow")
        if "error" in row:
            screen.print(f"  {row['error']}", style="red")
    for pack in result["packs"]:
        screen.print(f"{pack['name']}: {counted(pack['lessons'], 'lesson')}", style="bold")
        for verb in ("added", "changed", "removed"):
            if ids := pack[verb]:
                more = f" and {len(ids) - _NAMED} more" if len(ids) > _NAMED else ""
                screen.print(f"  {verb}: {', '.join(ids[:_NAMED])}{more}")
    for error in result["errors"]:
        screen.print(error, style="red")
    if not (result["sources"] or result["errors"]):
        screen.print("This project declares no packs. Add [[packs]] to .compound.toml.")
