"""The commands, and running one. This is the one place where a failure becomes a message."""

import sys

from compound import flags
from compound.base.errors import CompoundError, as_compound_error
from compound.base.light import TYPE_CHECKING, Annotated, NamedTuple
from compound.cli import output
from compound.flags import Flag
from compound.read import brief

if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any


class Command(NamedTuple):
    """Its functions are named and not imported, so that a run loads only what it uses."""

    job: str  # It returns the result, or None if it has printed for itself.
    drawing: str = ""  # In this package. Another `--format FORM` is drawn by `DRAWING_as_FORM`.
    shorten: "Callable[[Any, str], object] | None" = None  # For --brief.
    brief_limit: int = 0
    is_slow: bool = False  # It compares the lessons with the code.

    @property
    def function(self) -> "Any":
        return output.load(self.job)

    def parameters(self) -> dict[str, flags.Parameter]:
        offered = {"brief": self.shorten, "output_format": self.drawing}
        shared = {name: one for name, one in flags.declared(Command.run).items() if offered[name]}
        return shared | flags.declared(self.function)

    def run(
        self,
        brief: Annotated[bool, Flag("--brief", "In JSON, only what an agent needs.")] = False,
        output_format: output.Format = None,
        **given: "Any",
    ) -> int:
        job = self.function
        if brief:
            given["workspace"] = flags.opened(given.get("workspace"))
        if brief and self.brief_limit:
            given.setdefault("limit", self.brief_limit)
        if flags.takes(job, "output_format"):
            given["output_format"] = output_format
        if (result := output.with_progress(job, given, self.is_slow)) is None:
            return 0
        if brief and self.shorten and output.is_json(output_format):
            print(output.as_json(self.shorten(result, given["workspace"].folder)), flush=True)
        else:
            output.emit(result, output_format, self.drawing, given)
        return 0 if result.get("passed", True) else 1


# Under each heading of --help.
GROUPS = {
    "Keep and find": {
        "capture": Command("cli.writing.capture", "writing.draw_saved", brief.capture),
        "update": Command("cli.writing.update", "writing.draw_updated", brief.update),
        "recall": Command("cli.recall.recall", "hits.draw_hits", brief.recall, brief.USUAL_LIMIT),
        "inspect": Command("cli.recall.inspect", "hits.draw_record", brief.inspect),
        "list": Command("read.listing.list_records", "hits.draw_list", brief.list_records),
    },
    "Keep true": {
        "report": Command(
            "cli.report.report", "report.draw", brief.report, brief.USUAL_TODO, is_slow=True
        ),
        "check": Command("cli.check.check", "check.draw", is_slow=True),
        "pin": Command("commands.pin.pin", "upkeep.draw_pinned", is_slow=True),
        "retire": Command("commands.retire.retire", "upkeep.draw_retired"),
        "migrate": Command("commands.migrate.migrate", "upkeep.draw_migrated"),
        "verify": Command("commands.verify.verify", "upkeep.draw_run"),
        "promote": Command("commands.promote.promote", "upkeep.draw_standing"),
    },
    "Agents": {
        "setup": Command("hosts.setup.setup", "agents.draw_setup"),
        "doctor": Command("hosts.doctor.doctor", "agents.draw_checks"),
        "projects": Command("cli.agents.projects"),
        "projects add": Command("commands.projects.add", "agents.draw_projects"),
        "projects list": Command("commands.projects.list_projects", "agents.draw_projects"),
        "projects remove": Command("commands.projects.remove", "agents.draw_projects"),
        "hook": Command("cli.serving.hook"),
        "log": Command("hook.report.report", "agents.draw_log"),
        "mcp": Command("cli.serving.mcp"),
    },
    "Learn and move": {
        "extract": Command("cli.inbox.extract", "inbox.draw_extracted"),
        "inbox": Command("cli.inbox.inbox", "inbox.draw_list"),
        "inbox list": Command("inbox.inbox.list_candidates", "inbox.draw_list"),
        "inbox show": Command("inbox.inbox.show", "inbox.draw_with_choices"),
        "inbox approve": Command("cli.inbox.approve", "inbox.draw_approved"),
        "inbox reject": Command("inbox.inbox.reject", "inbox.draw_rejected"),
        "import": Command("inbox.exchange.import_file", "inbox.draw_imported"),
        "export": Command("cli.inbox.export", "inbox.draw_exported"),
        "sync": Command("commands.sync.sync", "upkeep.draw_synced"),
    },
}
COMMANDS = {words: command for group in GROUPS.values() for words, command in group.items()}
COMMANDS["dsh-plugin"] = Command("cli.serving.dsh_plugin")  # Not in --help.
# Those that an agent waits for. None of them has a required argument.
_WITHOUT_TYPER = ("recall", "inspect", "list", "log", "mcp", "dsh-plugin")


def run(arguments: list[str]) -> int:
    output.use_utf8()
    try:
        return _dispatch(arguments)
    except BrokenPipeError:  # As after `| head`.
        return 1
    except KeyboardInterrupt:
        return 130
    except Exception as error:
        if sys.flags.dev_mode and not isinstance(error, CompoundError | OSError):
            raise
        failure = as_compound_error(error)
    output.report(failure, arguments)
    # For `check`, 1 means findings.
    return 2 if arguments[:1] == ["check"] else 1


def show_version() -> int:
    from importlib.metadata import version

    print(version("dsh-compound"))
    return 0


def _dispatch(arguments: list[str]) -> int:
    if arguments == ["--version"]:  # `doctor` asks, and need not wait for every command to load.
        return show_version()
    if arguments and arguments[0] in _WITHOUT_TYPER:
        command = COMMANDS[arguments[0]]
        if (values := read_flags(command, arguments[1:])) is not None:
            return command.run(**values)
    from compound.cli import typer_app

    return typer_app.dispatch(arguments)


def read_flags(command: Command, arguments: list[str]) -> "dict[str, Any] | None":
    """The plain forms of a command's flags, since loading Typer would take longer than a recall.

    None leaves the arguments to Typer: help, completion, errors and every other form.
    """
    by_name = {
        name: (key, parameter)
        for key, parameter in command.parameters().items()
        for name in parameter.flag.name.split("/")
    }
    values: dict[str, object] = {}
    repeated: dict[str, list[object]] = {}
    waiting = iter(arguments)
    for argument in waiting:
        name, equals, text = "", "=", argument
        if argument.startswith("-") and argument != "-":
            name, equals, text = argument.partition("=")
        if name not in by_name:
            return None
        key, parameter = by_name[name]
        if parameter.kind is bool:
            value: object = None if equals else name == parameter.flag.name.partition("/")[0]
        else:
            value = _value(parameter, text if equals else next(waiting, None))
        if value is None or key in values:
            return None
        if parameter.kind == list[str]:
            repeated.setdefault(key, []).append(value)
        else:
            values[key] = value
    return values | repeated


def _value(parameter: flags.Parameter, text: str | None) -> str | int | None:
    if not text or parameter.kind is float:
        return None
    if parameter.kind is int:
        return int(text) if text.isdecimal() and len(text) < 10 else None
    return text if text in parameter.flag.choices or not parameter.flag.choices else None
