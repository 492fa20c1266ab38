"""One pass over one log."""

from collections import Counter
from collections.abc import Iterable, Iterator
from functools import partial

from compound.base.text import one_line, short_hash
from compound.inbox.candidates import Advice
from compound.learn import corrections, exposure, solutions, tallies
from compound.learn.incidents import Follower
from compound.learn.logs.events import Edit, LogEvent, Origin, Prompt, Read, Reply
from compound.learn.logs.logs import Log
from compound.learn.offers import Single
from compound.learn.paths import LogPaths
from compound.learn.recoveries import Recovery, Tracker
from compound.learn.tallies import Tally
from compound.shell import checks, commands, outcomes, purposes
from compound.shell.commands import Step
from compound.shell.outcomes import Run

_KEPT_COMMANDS = 300  # For workflows, from the start of a conversation, so that it only grows.
_KEPT_REQUESTS = 200
_COMMAND_LENGTH = 200
_REMEMBERED_PATHS = 2000
_REMARK_READ = _PROMPT_READ = 4000


class Reading:
    def __init__(self, log: Log, log_paths: LogPaths) -> None:
        log_paths = log_paths.for_one_log()
        self._log, self._log_paths = log, log_paths
        self._tracker, self._follower = Tracker(log_paths), Follower(log_paths)
        self._recoveries: list[Recovery] = []
        self._corrections: list[tuple[Advice, str]] = []  # With their times.
        self._handled: set[str] = set()  # Files that the agent has read or edited.
        self._steps: list[str] = []  # The project's own commands that passed, as hashes.
        self._commands: dict[str, str] = {}
        self._time = ""  # Of the last command.
        self.requests: dict[str, str] = {}

    def follow(self, events: Iterable[LogEvent]) -> None:
        is_answered, origin, key = False, "", tallies.key_of(self._log)
        held: list[Recovery] = []  # The agent's next words often explain these.
        for number, event in enumerate(events):
            if isinstance(event, Origin):
                origin = event.id
                continue
            if isinstance(event, Reply):
                self._remark(event.text[:_REMARK_READ], held)
            else:
                held = []
            if isinstance(event, Edit | Read):
                self._handle([event.path])
            if isinstance(event, Edit):
                self._tracker.edit(event)
                self._follower.edit(event)
            elif isinstance(event, Run):
                name = short_hash(origin, event.command) if origin else f"{key}-{number}"
                held, self._time = self._run(event, name), event.time
                self._recoveries += held
            elif isinstance(event, Prompt) and is_answered:
                self._prompt(event)
            is_answered = is_answered or not isinstance(event, Prompt)
        self._tracker.close()

    def unsure(self) -> list[str]:
        """The files of which `tally` and `singles` will ask whether they are private."""
        if not self._recoveries and not self._follower.has_incidents:
            return []
        changes = (change for one in self._recoveries for change in one.failure.changes)
        handled = filter(None, map(self._log_paths.relative, self._seen()))
        return [*handled, *(path for change in changes for path in change.paths)]

    def tally(self) -> Tally:
        log, header = self._log, self._log.header
        source = {"host": header.host, "conversation": short_hash(header.conversation)}
        met = self._tracker.met + Counter(found.id for found, _ in self._corrections)
        may_quote_agent = self._follower.has_incidents and self._may_quote_agent()
        return Tally(
            tallies.key_of(log),
            source | {"time": self._time},
            dict(met),
            self._steps,
            self._commands,
            incidents=self._follower.incidents(may_quote_agent),
            harmless=sorted(self._follower.harmless),
            asked=list(self.requests),
            file=tallies.file_of(log),
            stamp=tallies.stamp_of(log),
        )

    def singles(self, tally: Tally) -> Iterator[Single]:
        may_quote_agent = bool(self._recoveries) and self._may_quote_agent()
        noise = self._follower.harmless
        for recovery in self._recoveries:
            failure, cause = recovery.failure, recovery.failure.cause
            if self._log_paths.any_private(failure.quoted):
                continue
            is_edit = any(change.rewrites for change in failure.changes)
            yield Single(
                failure.candidate_id,
                tally,
                recovery.time,
                partial(solutions.candidate, recovery, self._log_paths, may_quote_agent),
                error=cause.key if cause else "",
                is_routine=is_edit
                and (not cause or cause.kind != "other" or cause.family in noise),
                is_edit=is_edit,
            )
        for found, time in self._corrections:
            yield Single(found.id, tally, time, found.copy)

    def _may_quote_agent(self) -> bool:
        """An agent that has seen a private file may have repeated it."""
        known = len(self._handled) < _REMEMBERED_PATHS
        return known and not self._log_paths.any_private(self._seen())

    def _seen(self) -> set[str]:
        return self._handled | self._follower.quoted | self._tracker.quoted

    def _handle(self, paths: list[str]) -> None:
        if len(self._handled) < _REMEMBERED_PATHS:
            self._handled.update(path[-1000:] for path in paths)

    def _remark(self, text: str, held: list[Recovery]) -> None:
        if text.strip():
            self._tracker.remark(text)
            self._follower.remark(text)
            for recovery in held:
                recovery.failure.remarks.append(text)

    def _prompt(self, prompt: Prompt) -> None:
        if len(prompt.text) > _PROMPT_READ:
            return
        text = self._log_paths.portable(prompt.text)
        if found := corrections.candidate(text):
            self._corrections.append((found, prompt.time))
        elif len(self.requests) < _KEPT_REQUESTS and (key := corrections.request_key(text)):
            self.requests.setdefault(key, text)

    def _run(self, run: Run, name: str) -> list[Recovery]:
        steps = commands.steps(run.command, run.folder)
        if any(words[0] == "compound" for step in steps for words in step.stages):
            return []
        if not run.exit_code and all(map(purposes.only_looks, steps)):
            self._handle(purposes.printed_by(steps))
            self._follower.run(run, steps, name, None)
            return []
        own = [at for at, step in enumerate(steps) if not purposes.is_everyday(step)]
        self._log_paths.note_secrets(run.command)
        printed = exposure.fed(run.command, steps)
        self._handle(printed)
        if printed and purposes.checked(steps) and self._log_paths.any_private(printed):
            return []  # Its error cannot be told from the file's text.
        if own and not run.exit_code and len(self._steps) < _KEPT_COMMANDS:
            last = own[-1]
            if not outcomes.failed(run, steps[last], steps[last + 1 :]):
                for at in own[:_KEPT_COMMANDS]:
                    self._remember(steps[at])
        recoveries = list(self._tracker.run(run, steps))
        self._follower.run(run, steps, name, self._tracker.opened)
        return recoveries

    def _remember(self, step: Step) -> None:
        if purposes.is_lookup(step) or len(step.text) > 2 * _COMMAND_LENGTH:
            return
        command = self._log_paths.command(step.text, step.folder)
        if len(command) > _COMMAND_LENGTH or self._log_paths.relative(step.folder) is None:
            return
        check = checks.of(step)
        paths = [self._log_paths.relative(path) or "" for path in (check.folder, *check.targets)]
        key = short_hash(check.program, *paths, *check.options, *check.filters)
        if key not in self._steps[-1:]:
            self._steps.append(key)
            self._commands.setdefault(key, one_line(command, _COMMAND_LENGTH))
