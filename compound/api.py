"""compound's jobs as functions. This is the only public module.

Each function returns what its command prints as JSON, and raises `CompoundError` where the command
reports an error. Without a `workspace`, the project is found from the current folder.
"""

from compound import flags as _flags
from compound.base.errors import CompoundError
from compound.commands.capture import capture
from compound.commands.check import check
from compound.commands.listing import list_records
from compound.commands.migrate import migrate
from compound.commands.pin import pin
from compound.commands.promote import promote
from compound.commands.retire import retire
from compound.commands.sync import sync
from compound.commands.update import update
from compound.commands.verify import verify
from compound.inbox.exchange import export as export_records
from compound.inbox.exchange import import_file as import_records
from compound.inbox.inbox import approve as inbox_approve
from compound.inbox.inbox import approve_all as inbox_approve_all
from compound.inbox.inbox import decide as inbox_decide
from compound.inbox.inbox import list_candidates as inbox_list
from compound.inbox.inbox import reject as inbox_reject
from compound.inbox.inbox import show as inbox_show
from compound.learn.extract import extract
from compound.read.recall import inspect, recall
from compound.report import report
from compound.results import (
    ApproveAllResult,
    ApproveResult,
    Candidate,
    CandidateResult,
    CaptureResult,
    CheckResult,
    ExportResult,
    ExtractResult,
    Finding,
    Freshness,
    Hit,
    ImportResult,
    InboxResult,
    InspectResult,
    Kind,
    ListedRecord,
    ListResult,
    MigrateResult,
    PinResult,
    PromoteResult,
    RecallResult,
    RejectResult,
    ReportResult,
    RetireResult,
    SyncResult,
    UpdateResult,
    VerifyResult,
)

__all__ = [
    "ApproveAllResult",
    "ApproveResult",
    "Candidate",
    "CandidateResult",
    "CaptureResult",
    "CheckResult",
    "CompoundError",
    "ExportResult",
    "ExtractResult",
    "Finding",
    "Freshness",
    "Hit",
    "ImportResult",
    "InboxResult",
    "InspectResult",
    "Kind",
    "ListResult",
    "ListedRecord",
    "MigrateResult",
    "PinResult",
    "PromoteResult",
    "RecallResult",
    "RejectResult",
    "ReportResult",
    "RetireResult",
    "SyncResult",
    "UpdateResult",
    "VerifyResult",
    "capture",
    "check",
    "export_records",
    "extract",
    "import_records",
    "inbox_approve",
    "inbox_approve_all",
    "inbox_decide",
    "inbox_list",
    "inbox_reject",
    "inbox_show",
    "inspect",
    "list_records",
    "migrate",
    "pin",
    "promote",
    "recall",
    "report",
    "retire",
    "sync",
    "update",
    "verify",
]

for _name in filter(str.islower, __all__):
    _flags.settle(globals()[_name], globals())
