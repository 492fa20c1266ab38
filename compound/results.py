"""The types of what the jobs return: the command line's JSON, key for key."""

from typing import Any, Literal, NotRequired, final

# The MCP SDK cannot read the standard library's TypedDict before Python 3.12.
from typing_extensions import TypedDict

from compound.freshness.evidence import EvidenceStatus as EvidenceStatus
from compound.freshness.evidence import Freshness as Freshness
from compound.records.keys import Kind as Kind
from compound.trials.receipts import Outcome, Trial
from compound.trials.skills import HeldBack, Stage

Severity = Literal["error", "warning", "note"]
Comparison = Literal["new", "identical", "conflicting", "rejected"]
PinStatus = Literal["pinned", "unchanged", "needs-accept", "no-files"]
ContentStatus = Literal["consistent", "modified"]
TodoReason = Literal[
    "stale",
    "did-not-help",
    "mostly-allowed",
    "no-lesson",
    "broken",
    "duplicate",
    "expired",
    "no-cues",
]
VerificationSource = Literal["self-reported", "observed", "unverified"]


class _Warned(TypedDict):
    warnings: list[str]


class RecordFile(TypedDict):
    id: str
    path: str


class _Version(RecordFile):
    digest: str


class Summary(TypedDict):
    problem: str | None
    whenToUse: str | None
    resolution: str | None


class Verification(TypedDict):
    command: str | None
    result: str | None
    source: VerificationSource
    executedByHelper: bool


class ObservedRun(TypedDict):
    outcome: Literal["passed", "failed"]
    command: list[str]
    at: str
    codeChanged: bool
    recordChanged: bool


class StaleAnchor(TypedDict):
    lines: str
    was: str | None
    now: str | None


class ChangedIn(TypedDict):
    commit: str
    date: str
    subject: str


class GoneName(TypedDict):
    name: str
    now: NotRequired[str]
    changedIn: NotRequired[ChangedIn]


class CitedFile(TypedDict):
    path: str
    status: EvidenceStatus
    freshness: NotRequired[Freshness]
    movedTo: NotRequired[str]
    staleAnchors: NotRequired[list[StaleAnchor]]
    diff: NotRequired[str | None]
    changedIn: NotRequired[ChangedIn]
    cause: NotRequired[str]


class Fingerprint(TypedDict):
    path: str
    sha256: str | None


class Metadata(TypedDict):
    """Of a schema 1 record, its own JSON: the required keys and `updatedAt`."""

    schemaVersion: int | None
    id: str
    title: str
    tags: list[str]
    problem: str | None
    rootCause: str | None
    resolution: str | None
    whenToUse: str | None
    verification: Verification
    files: list[Fingerprint]
    createdAt: str | None
    updatedAt: NotRequired[str | None]
    kind: NotRequired[Kind]
    symptoms: NotRequired[list[str]]
    aliases: NotRequired[list[str]]
    commands: NotRequired[list[str]]
    pause: NotRequired[bool]
    paths: NotRequired[list[str]]
    guards: NotRequired[Any]
    text: NotRequired[str | None]
    core: NotRequired[bool]
    retired: NotRequired[str | None]
    retiredReason: NotRequired[str | None]
    supersededBy: NotRequired[str | None]
    validFrom: NotRequired[str | None]
    validUntil: NotRequired[str | None]
    source: NotRequired[Any]


class Described(_Version, _Warned):
    title: str
    kind: Kind
    tags: list[str]
    line: int
    fix: str | None
    status: str | None  # Another tool's word for the record, such as `stale`.
    contentStatus: ContentStatus
    summary: Summary
    evidence: Verification
    observed: ObservedRun | None
    evidenceStatus: EvidenceStatus
    freshness: Freshness
    changedFiles: list[str]
    evidenceFiles: list[CitedFile]
    goneNames: NotRequired[list[GoneName]]


class Explanation(TypedDict):
    terms: dict[str, float]
    quoted: bool
    margin: float | None
    bar: float | None
    similarity: float | None


class Hit(Described):
    score: float
    match: Literal["strong", "weak"]
    passage: str | None
    project: NotRequired[str]
    supersedes: NotRequired[str]
    explain: NotRequired[Explanation]


class RecallResult(_Warned):
    query: str
    results: list[Hit]
    retrievalMethod: str
    scanned: int
    truncated: bool


class Revision(TypedDict):
    commit: str
    date: str
    author: str
    subject: str
    path: str


class InspectResult(Described):
    metadata: Metadata
    body: str
    project: NotRequired[str]  # Its pack.
    history: NotRequired[list[Revision]]
    source: NotRequired[Any]


class ListedRecord(_Version):
    title: str
    kind: Kind
    tags: list[str]
    createdAt: str | None
    freshness: Freshness
    inForce: bool


class ListResult(_Warned):
    records: list[ListedRecord]
    titles: NotRequired[list[str]]  # With `titles`, in place of the records.


class GuardPlace(TypedDict):
    path: str
    line: int
    text: str


class GuardMatches(TypedDict):
    """Where one guard matches today. `guard` is its number in the record, from 1."""

    id: str
    guard: int
    files: int
    count: int
    allowed: int
    places: list[GuardPlace]
    unchecked: list[str]


class CaptureResult(_Version, _Warned):
    metadata: Metadata
    contentStatus: ContentStatus
    evidenceStatus: EvidenceStatus
    evidenceNote: str
    freshness: Freshness
    content: NotRequired[str]
    guardMatches: NotRequired[list[GuardMatches]]


class UpdatedRecord(_Version):
    changed: bool
    freshness: Freshness


class UpdateResult(_Warned):
    records: list[UpdatedRecord]
    dryRun: bool
    guardMatches: NotRequired[list[GuardMatches]]


class Finding(TypedDict):
    code: str
    severity: Severity
    path: str
    line: int
    message: str
    id: NotRequired[str]
    changedIn: NotRequired[ChangedIn]
    change: NotRequired[StaleAnchor]
    goneNames: NotRequired[list[GoneName]]


class Fixed(RecordFile):
    renamed: dict[str, str]  # Each old name, and the new one.


class CheckResult(_Warned):
    findings: list[Finding]
    passed: bool
    checked: int
    fixed: NotRequired[list[Fixed]]  # With `fix`.


class Excerpt(TypedDict):
    """`errors` are lines that the record quotes and that read like a program's complaint."""

    problem: str
    rootCause: str
    fix: str
    symptoms: list[str]
    errors: list[str]


class Clue(TypedDict):
    """What decides a stale lesson: its own words, the commit, and what is left."""

    name: str  # An identifier or a path.
    says: str
    commit: NotRequired[str]
    left: NotRequired[str]
    change: NotRequired[StaleAnchor]


class Reread(TypedDict):
    id: str
    title: str
    changedFiles: list[str]


class TodoItem(TypedDict):
    id: str  # For `no-lesson`, the candidate's.
    reason: TodoReason
    title: str
    message: str
    command: str
    path: NotRequired[str]
    excerpt: NotRequired[Excerpt]
    evidence: NotRequired[list[Clue]]
    settle: NotRequired[str]


class LessonUse(TypedDict):
    id: str
    given: int
    helped: int
    didNotHelp: int
    lastGiven: str


class GuardUse(TypedDict):
    id: str
    guard: int
    fired: int
    allowed: int


class Use(TypedDict):
    note: str
    given: int
    helped: int
    didNotHelp: int
    neverGiven: list[str]
    lessons: list[LessonUse]
    guards: list[GuardUse]
    days: dict[str, int]


class ReportResult(_Warned):
    todo: list[TodoItem]
    reread: NotRequired[list[Reread]]  # No alarm, but much used and much changed.
    counts: dict[TodoReason, int]
    lessons: int
    freshness: dict[Freshness, int]
    use: Use
    page: NotRequired[str]


class PinnedRecord(RecordFile):
    status: PinStatus
    freshnessBefore: Freshness
    changes: list[CitedFile]
    goneNames: NotRequired[list[GoneName]]


class PinResult(_Warned):
    records: list[PinnedRecord]
    dryRun: bool


class RetireResult(_Version, _Warned):
    retired: str | None
    retiredReason: str | None
    supersededBy: str | None


class SyncedSource(TypedDict):
    source: str
    status: Literal["fetched", "unchanged", "folder", "kept", "failed"]
    ref: NotRequired[str]
    commit: NotRequired[str]
    behind: NotRequired[str]  # A newer tag, or the commit of the source's HEAD.
    error: NotRequired[str]


class SyncedPack(TypedDict):
    name: str
    lessons: int
    added: list[str]
    changed: list[str]
    removed: list[str]


class SyncResult(_Warned):
    sources: list[SyncedSource]
    packs: list[SyncedPack]
    errors: list[str]
    passed: bool


class MigrateResult(_Warned):
    migrated: list[RecordFile]
    dryRun: bool


class VerifyResult(_Warned):
    id: str
    outcome: Outcome
    exitCode: int | None
    receipt: str
    trial: Trial | None
    output: str


class Standing(TypedDict):
    id: str
    stage: Stage
    successes: int
    regressions: int
    helped: int
    didNotHelp: int
    heldBack: NotRequired[HeldBack]
    unwrittenReceipts: NotRequired[int]  # Of trials that the hook watched. They are counted.


class PromoteResult(_Warned):
    lessons: list[Standing]
    written: list[str]
    removed: list[str]
    receipts: list[str]


class Candidate(TypedDict):
    id: str
    kind: Kind
    title: str
    count: int
    conversations: int
    missing: list[str]
    source: dict[str, str] | None
    brief: NotRequired[dict[str, Any]]  # Of the first ten in a list.
    modelDrafted: NotRequired[list[str]]
    unverified: NotRequired[bool]
    message: NotRequired[str]  # These three are a fix commit's.
    diff: NotRequired[str]
    again: NotRequired[list[str]]


class ExtractResult(_Warned):
    logs: int
    candidates: list[Candidate]
    updated: list[str]


class InboxResult(_Warned):
    candidates: list[Candidate]


class Attempt(TypedDict):
    changes: list[str]
    error: str | None


class Occurrence(TypedDict):
    """One time that an error came up: what the agent did next, and what it said."""

    time: str
    command: str
    output: str
    then: list[str]
    remarks: list[str]


class CandidateResult(Candidate, total=False):
    """A candidate with the fields of its draft, or with the `content` of an imported file."""

    tags: list[str] | str
    symptoms: list[str]
    problem: str
    rootCause: str
    resolution: str
    whenToUse: str
    verification: dict[str, str]
    files: list[str]
    text: str
    commands: list[str]
    attempts: list[Attempt]
    occurrences: list[Occurrence]
    fixedIn: int
    content: str
    recordId: str
    conflict: str | None


@final
class ApproveResult(_Version, _Warned):
    """The keys that are not required are absent when an exported file is restored."""

    candidate: str
    metadata: NotRequired[Metadata]
    contentStatus: NotRequired[ContentStatus]
    evidenceStatus: NotRequired[EvidenceStatus]
    evidenceNote: NotRequired[str]
    freshness: NotRequired[Freshness]
    content: NotRequired[str]
    guardMatches: NotRequired[list[GuardMatches]]


class Approved(RecordFile):
    candidate: str
    guardMatches: NotRequired[list[GuardMatches]]


class Skipped(TypedDict):
    id: str
    error: str
    message: str


@final
class ApproveAllResult(_Warned):
    approved: list[Approved]
    rejected: list[str]
    skipped: list[Skipped]


class RejectResult(TypedDict):
    id: str
    rejected: bool


class ExportedBytes(TypedDict):
    """It has `base64` in place of `text` if the file is not UTF-8."""

    path: str
    text: NotRequired[str]
    base64: NotRequired[str]


class ExportedRecord(ExportedBytes):
    receipts: NotRequired[list[ExportedBytes]]


class ExportResult(_Warned):
    format: str
    version: int
    records: list[ExportedRecord]


class ImportEntry(TypedDict):
    id: str
    recordId: str
    title: str
    digest: NotRequired[str]


class ImportFailure(TypedDict):
    line: NotRequired[int]
    record: NotRequired[int]
    error: str
    message: str


class ImportResult(_Warned):
    applied: bool
    new: list[ImportEntry]
    identical: list[ImportEntry]
    conflicting: list[ImportEntry]
    rejected: list[ImportEntry]
    errors: list[ImportFailure]


class RegisteredProject(TypedDict):
    name: str
    path: str
    exists: bool


class ProjectsResult(_Warned):
    projects: list[RegisteredProject]


class LogCounts(TypedDict):
    events: int
    reasons: dict[str, int]
    cards: dict[str, int]
    helped: dict[str, int]
    didNotHelp: dict[str, int]


class LogResult(_Warned):
    workspace: str
    decisions: list[dict[str, Any]]  # The log's own lines.
    counts: LogCounts


class CostlyError(TypedDict):
    id: str  # The candidate's.
    error: str
    conversations: int
    working: str | None  # If the hook gives it as an unreviewed card.


class Learned(TypedDict):
    logs: int
    candidates: int
    errors: list[CostlyError]


class SetupResult(_Warned):
    hosts: list[str]
    dryRun: bool
    changes: list[dict[str, str]]
    nextSteps: list[str]
    learned: NotRequired[Learned]


Health = Literal["ok", "off", "warning", "problem"]


class DoctorCheck(TypedDict):
    name: str
    status: Health
    detail: str
    mend: str | None


class DoctorResult(TypedDict):
    ok: bool
    checks: list[DoctorCheck]
