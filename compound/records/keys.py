"""Every key of a record and of a draft. Drafts, `check`, the index and MCP all read this table."""

from typing import Literal, NamedTuple, get_args

Kind = Literal["solution", "preference", "fact", "workflow", "state", "event", "document"]
# Those that a record may declare.
KINDS: tuple[Kind, ...] = tuple(kind for kind in get_args(Kind) if kind != "document")
# Other tools have their own use for `files`, so their records are pinned under this key.
FOREIGN_PINS = "compound_files"
# The paths and identifiers that `pin` found to be real, and those accepted as gone.
WATCHED_NAMES, GONE_NAMES = "compound_names", "compound_gone"
GUARD_KEYS = ("paths", "language", "rule", "text", "bad", "good")

# `words` is a list that may be typed with commas, and is written on one line.
Shape = Literal["text", "kind", "words", "list", "date", "flag", "source", "verification", "guards"]


class Key(NamedTuple):
    name: str  # In the front matter. Empty for what is kept in the body or the file's name.
    field: str  # In a draft. Empty for what only compound writes.
    shape: Shape
    about: str = ""  # What a model is told of the field.


KEYS = (
    Key("schema", "", "text"),
    Key("", "id", "text", "Lower-case words joined by hyphens"),
    Key("title", "title", "text", "The problem in one line"),
    Key("kind", "kind", "kind", "By default, solution"),
    Key("tags", "tags", "words", "A few topics"),
    Key("symptoms", "symptoms", "list", "Exact error text, with … for a name that varies"),
    Key("commands", "commands", "list", "Commands that it is about, such as npm install"),
    Key("pause", "pause", "flag", "Hold back the first such command. Only if running it does harm"),
    Key("paths", "paths", "list", "Globs of the files that it is about, as in .gitignore"),
    Key("guards", "guards", "guards", "Rules that find the mistake in code. Few lessons need one"),
    Key("aliases", "aliases", "words", "Other words for the problem, in English and Chinese"),
    Key("", "problem", "text", "What went wrong"),
    Key("", "rootCause", "text", "Why. Never a guess"),
    Key("", "resolution", "text", "What fixed it"),
    Key("", "whenToUse", "text", "When the lesson applies, and when it does not"),
    Key("", "verification", "verification", "A check that you saw pass, and its result"),
    Key("", "text", "text", "The whole lesson, for a kind other than solution"),
    Key("core", "core", "flag", "Offer it at the start of each conversation"),
    Key("valid_from", "validFrom", "date", "YYYY-MM-DD"),
    Key("valid_until", "validUntil", "date", "YYYY-MM-DD"),
    Key("source", "source", "source"),
    Key("unverified", "", "flag"),
    Key("created", "", "date"),
    Key("updated", "", "date"),
    Key("retired", "", "date"),
    Key("retired_reason", "", "text"),
    Key("superseded_by", "", "text"),
    Key("retires", "", "list"),
    Key("files", "files", "list", "The fix's files, from the root: src/a.py or src/a.py:41-48"),
    Key(FOREIGN_PINS, "", "list"),
    Key(WATCHED_NAMES, "", "words"),
    Key(GONE_NAMES, "", "words"),
)
IN_FRONT_MATTER = {key.name: key for key in KEYS if key.name}
IN_DRAFT = {key.field: key for key in KEYS if key.field}


def names_of(*shapes: Shape) -> list[str]:
    return [name for name, key in IN_FRONT_MATTER.items() if key.shape in shapes]
