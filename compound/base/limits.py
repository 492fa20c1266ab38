"""Every limit on input. The comment above each one becomes its row in docs/reference.md."""

KIB = 1024
MIB = 1024 * KIB

# One record file
RECORD_BYTES = 2 * MIB
# Lessons in one file; a warning gives the line from which the rest are not searched
FILE_LESSONS = 20_000
# One draft
DRAFT_BYTES = 1 * MIB
# Drafts in one update
UPDATES = 1000
# One settings file
SETTINGS_BYTES = 1 * MIB
# An agent's own settings file, which `setup` edits
HOST_SETTINGS_BYTES = 64 * MIB
# One query, such as a pasted log
QUERY_BYTES = 8 * MIB
# Queries in one recall
QUERIES = 20
# Results of one recall
RESULTS = 100
# Characters in a new id
ID_LENGTH = 100
# Files cited by one draft
CITED_FILES = 200
# A cited file
CITED_FILE_BYTES = 64 * MIB
# A file that can be anchored; a larger one is cited whole
ANCHORED_FILE_BYTES = 2 * MIB
# A file that guards look at; a larger one is reported as unchecked
GUARDED_FILE_BYTES = 1 * MIB
# Seconds for one guard on one file, and as many again for each 256 KiB; then it is unchecked
GUARD_SECONDS = 2
# Characters in a guard's `text`
GUARD_TEXT_LENGTH = 500
# New, unstaged files that are tried as the new place of a cited file
MOVE_SEARCH_FILES = 500
# An old version of a file that is searched for the names that records use
NAME_SEARCH_BYTES = 1 * MIB
# Paths and identifiers that are watched for one record
WATCHED_NAMES = 3000
# Commits searched for the one that broke a record
BLAMED_COMMITS = 5000
# The newest commits whose messages `extract --git` reads
HISTORY_COMMITS = 50_000
# Commits whose patches `extract --git` reads, the best explained fixes first
PATCHED_COMMITS = 1500
# The files copied from one pack's source, each counted 1 KiB larger
PACK_BYTES = 256 * MIB
# Seconds for each of the two requests that `sync` makes of a source
FETCH_SECONDS = 300
# Nesting in YAML
YAML_DEPTH = 32
# Values in one YAML document, with its aliases expanded
YAML_VALUES = 50_000
# A model endpoint's reply
REPLY_BYTES = 32 * MIB
# One event given to the hook
HOOK_EVENT_BYTES = 16 * MIB
# Characters of an event that are searched; of more, its ends and the failures between them
HOOK_TEXT_LENGTH = 100_000
# A host's log after a card, read to see whether the conversation was rewound
HOOK_REWIND_BYTES = 16 * MIB
# One card
CARD_BYTES = 900
# Each of the hook's two log files
HOOK_LOG_BYTES = 1 * MIB
# Characters of one lesson on the report's page; the rest is left in its file
PAGE_LESSON_LENGTH = 100_000
# One agent log, decompressed
LOG_BYTES = 4096 * MIB
# Lines in one agent log
LOG_LINES = 5_000_000
# One line of an agent log; a longer one is skipped with a warning
LOG_LINE_BYTES = 8 * MIB
# JSON keys and values in one line of an agent log; a line with more is skipped with a warning
LOG_LINE_VALUES = 250_000
# One logged command or edit; a longer command is skipped, and a larger edit is not anchored
LOGGED_EDIT_BYTES = 64 * KIB
# One export or file to import
IMPORT_BYTES = 256 * MIB
# Records or lines in a file to import
IMPORT_ENTRIES = 100_000
# JSON strings, lists and objects in a file to import
IMPORT_VALUES = 3_000_000
