"""`pin`, `retire`, `migrate`, `verify` and `promote` on a terminal."""

from collections import Counter

from rich.console import Console
from rich.table import Table
from rich.text import Text

from compound.cli import drawing, options, output
from compound.commands import migrate as migration
from compound.commands import pin as pinning
from compound.commands import promote as promotion
from compound.commands import retire as retirement
from compound.commands import verify as verification
from compound.records import store
from compound.results import (
    MigrateResult,
    PinResult,
    PromoteResult,
    RetireResult,
    Standing,
    VerifyResult,
)

_TRIALS = {
    "begun": "The trial has begun. Apply the lesson, then verify again without --begin.",
    "success": "The trial is a success.",
    "regression": "The trial is a regression: the lesson's count starts again.",
}


def _draw_pinned(console: Console, result: PinResult) -> None:
    for record in result["records"]:
        freshness = record["freshnessBefore"]
        # Of many records, drift is only counted: `pin ID` shows it.
        if (
            freshness == "stale"
            or record["status"] == "needs-accept"
            or (record["changes"] and len(result["records"]) == 1)
        ):
            console.print(Text(f"{record['id']}  ").append(drawing.freshness(freshness)))
            for entry in record["changes"]:
                drawing.cited_file(console, entry)
            for name in record.get("goneNames", ()):
                drawing.gone_name(console, name)
        if record["status"] == "needs-accept":
            command = f"compound pin {store.as_argument(record['id'])} --accept"
            console.print(f"  If the lesson still holds: {command}", soft_wrap=True)
    wording = {
        "pinned": "would be pinned" if result["dryRun"] else "pinned",
        "unchanged": "already pinned",
        "needs-accept": "left for review",
        "no-files": "with no file to pin",
    }
    counts: Counter[str] = Counter(record["status"] for record in result["records"])
    totals = [f"{counts[status]} {words}" for status, words in wording.items() if counts[status]]
    console.print(", ".join(totals) or "No records.", style="bold")
    if counts["no-files"]:
        console.print(
            "Give compound's own records their `files` "
            "with `compound update`. In other records, name the files in backticks."
        )


def _draw_retired(console: Console, result: RetireResult) -> None:
    state = f"retired since {result['retired']}" if result["retired"] else "in force"
    successor = f", superseded by {result['supersededBy']}" if result["supersededBy"] else ""
    console.print(f"{result['id']} is {state}{successor}.")


def _draw_migrated(console: Console, result: MigrateResult) -> None:
    for record in result["migrated"]:
        console.print(f"{'Would convert' if result['dryRun'] else 'Converted'} {record['id']}")
    if not result["migrated"]:
        console.print("No schema 1 records.")


def _draw_run(console: Console, result: VerifyResult) -> None:
    if result["output"].strip():
        console.out(result["output"].rstrip(), style="dim")
    code = "" if result["exitCode"] is None else f" (exit {result['exitCode']})"
    colour = "green" if result["outcome"] == "passed" else "red"
    console.print(f"{result['id']}: {result['outcome']}{code}", style=f"bold {colour}")
    console.print(f"Receipt: {result['receipt']}", soft_wrap=True)
    if result["trial"]:
        console.print(_TRIALS[result["trial"]])


def _draw_standing(console: Console, result: PromoteResult) -> None:
    tried = [row for row in result["lessons"] if any(_figures(row))]
    headings = ("Lesson", "Stage", "Successes", "Regressions", "Helped", "Did not")
    table = Table(*headings, box=None, pad_edge=False)
    for row in sorted(tried, key=lambda row: -row["successes"]):
        stage = row["stage"] + (f" ({row['heldBack']})" if "heldBack" in row else "")
        table.add_row(row["id"], stage, *map(str, _figures(row)))
    if tried:
        console.print(table)
    if untried := len(result["lessons"]) - len(tried):
        console.print(f"Candidates with no trial yet: {untried}", style="dim")
    if unwritten := sum(row.get("unwrittenReceipts", 0) for row in tried):
        console.print(f"Trials that the hook watched: {unwritten}. --apply writes their receipts.")
    written = result["receipts"] + result["written"]
    for verb, paths in (("Wrote", written), ("Withdrew", result["removed"])):
        for path in paths:
            console.print(f"{verb} {path}")


def _figures(row: Standing) -> tuple[int, ...]:
    return row["successes"], row["regressions"], row["helped"], row["didNotHelp"]


pin = options.drawn(pinning.pin, _draw_pinned, output.COMPARING)
retire = options.drawn(retirement.retire, _draw_retired)
migrate = options.drawn(migration.migrate, _draw_migrated)
verify = options.drawn(verification.verify, _draw_run)
promote = options.drawn(promotion.promote, _draw_standing)
