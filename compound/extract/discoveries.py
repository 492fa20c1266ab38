"""One pass over one log."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from compound.base.text import one_line, short_hash
from compound.extract import corrections
from compound.extract.logs.events import Edit, LogEvent, Prompt, Read, Reply
from compound.extract.paths import LogPaths
from compound.extract.recoveries import Recovery, Tracker
from compound.inbox.candidates import Advice
from compound.shell import checks, commands, error_lines, outcomes, purposes
from compound.shell.commands import Step, join
from compound.shell.outcomes import Run

_KEPT_COMMANDS = 300  # For workflows, from the start of a conversation, so that it only grows.
_COMMAND_LENGTH = 200
_CLOSING_WORDS = 800
_REMEMBERED_PATHS = 2000


class Discovery(NamedTuple):
    id: str
    time: str
    found: Recovery | Advice  # A recovery is written up only if it proves to be new.


class Reading:
    def __init__(self, log_paths: LogPaths) -> None:
        self._log_paths = log_paths
        self._tracker = Tracker(log_paths)
        self._corrections: Counter[str] = Counter()
        self._handled: set[str] = set()  # Files that the agent has read or edited.
        self.steps: list[str] = []  # The project's own commands that passed, as hashes.
        self.commands: dict[str, str] = {}
        self.time = ""  # Of the last command.

    @property
    def met(self) -> dict[str, int]:
        """How often each error and each correction came up, by its candidate's id."""
        return dict(self._tracker.met + self._corrections)

    def may_quote_agent(self) -> bool:
        """An agent that has seen a private file may have repeated it."""
        known = len(self._handled) < _REMEMBERED_PATHS
        return known and not self._log_paths.any_private(self._handled)

    def _handle(self, paths: list[str]) -> None:
        if len(self._handled) < _REMEMBERED_PATHS:
            self._handled.update(path[-1000:] for path in paths)

    def discoveries(self, events: Iterable[LogEvent]) -> Iterator[Discovery]:
        answered = False
        # A recovery waits for the agent's next words, which often explain it.
        held: list[Recovery] = []
        for event in events:
            if isinstance(event, Reply):
                self._tracker.remark(event.text)
                if event.text.strip():
                    for recovery in held:
                        words = self._log_paths.portable(event.text)[:_CLOSING_WORDS]
                        recovery.failure.remarks.append(words)
            else:
                yield from map(_discovery, held)
                held = []
            if isinstance(event, Edit | Read):
                self._handle([event.path])
            if isinstance(event, Edit):
                self._tracker.edit(event)
            elif isinstance(event, Run):
                held, self.time = self._run(event), event.time
            elif isinstance(event, Prompt) and answered:
                yield from self._correction(event)
            answered = answered or not isinstance(event, Prompt)
        yield from map(_discovery, held)

    def _correction(self, prompt: Prompt) -> Iterator[Discovery]:
        if found := corrections.candidate(self._log_paths.portable(prompt.text)):
            self._corrections[found.id] += 1
            yield Discovery(found.id, prompt.time, found)

    def _run(self, run: Run) -> list[Recovery]:
        steps = commands.steps(run.command, run.folder)
        if any(words[0] == "compound" for step in steps for words in step.stages):
            return []
        own = [at for at, step in enumerate(steps) if not purposes.is_everyday(step)]
        # A check's own output is often sent to a git-ignored file, and printed from there.
        written = {join(steps[at].folder, name) for at in own for name in steps[at].written}
        printed = [path for step in steps for path in purposes.printed(step) if path not in written]
        self._handle(printed)
        is_check = bool(purposes.checked(steps))
        if is_check and printed and self._log_paths.any_private(printed):
            return []  # Its error cannot be told from the file's text.
        output = error_lines.readable(run.output) if is_check else ""
        if own and not run.exit_code and len(self.steps) < _KEPT_COMMANDS:
            last = own[-1]
            if not outcomes.failed(run, steps[last], steps[last + 1 :]):
                for at in own[:_KEPT_COMMANDS]:
                    self._remember(steps[at])
        return list(self._tracker.run(run, steps, output))

    def _remember(self, step: Step) -> None:
        command = self._log_paths.command(step.text, step.folder)
        if len(command) > _COMMAND_LENGTH or self._log_paths.relative(step.folder) is None:
            return
        check = checks.of(step)
        paths = [self._log_paths.relative(path) or "" for path in (check.folder, *check.targets)]
        key = short_hash(check.program, *paths, *check.options, *check.filters)
        if key not in self.steps[-1:]:
            self.steps.append(key)
            self.commands.setdefault(key, one_line(command, _COMMAND_LENGTH))


def _discovery(recovery: Recovery) -> Discovery:
    return Discovery(recovery.failure.candidate_id, recovery.time, recovery)
