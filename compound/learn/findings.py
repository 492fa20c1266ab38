"""One pass over one log."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from compound.learn import checks, commands, corrections, outcomes, wording
from compound.learn.commands import Step
from compound.learn.events import Edit, Event, Prompt, Reply, Run
from compound.learn.places import Places
from compound.learn.recoveries import Recovery, Tracker
from compound.view import Json

_KEPT_COMMANDS = 300  # For workflows, from the start of a conversation, so that it only grows.
_COMMAND_LENGTH = 200
_CLOSING_WORDS = 800


class Finding(NamedTuple):
    id: str
    time: str
    found: Recovery | Json  # A recovery is written up only if it proves to be new.


class Reading:
    def __init__(self, places: Places) -> None:
        self._places = places
        self._tracker = Tracker(places)
        self._corrections: Counter[str] = Counter()
        self.steps: list[str] = []  # The project's own commands that passed, as hashes.
        self.commands: dict[str, str] = {}
        self.time = ""  # Of the last command.

    @property
    def met(self) -> dict[str, int]:
        """How often each error and each correction came up, by its candidate's id."""
        errors = {f"fix-{key}": count for key, count in self._tracker.met.items()}
        return errors | self._corrections

    def findings(self, events: Iterable[Event]) -> Iterator[Finding]:
        answered = False
        # A recovery waits for the agent's next words, which often explain it.
        held: list[Recovery] = []
        for event in events:
            if isinstance(event, Reply):
                self._tracker.remark(event.text)
                for recovery in held if event.text.strip() else ():
                    words = self._places.portable(event.text)[:_CLOSING_WORDS]
                    recovery.failure.remarks.append(words)
            else:
                yield from map(_finding, held)
                held = []
            if isinstance(event, Edit):
                self._tracker.edit(event)
            elif isinstance(event, Run):
                held, self.time = self._run(event), event.time
            elif isinstance(event, Prompt) and answered:
                yield from self._correction(event)
            answered = answered or not isinstance(event, Prompt)
        yield from map(_finding, held)

    def _correction(self, prompt: Prompt) -> Iterator[Finding]:
        if found := corrections.candidate(self._places.portable(prompt.text)):
            candidate_id = f"preference-{corrections.key(found['draft']['text'])}"
            self._corrections[candidate_id] += 1
            yield Finding(candidate_id, prompt.time, found)

    def _run(self, run: Run) -> list[Recovery]:
        steps = commands.steps(run.command, run.folder)
        own = [at for at, step in enumerate(steps) if not step.is_everyday]
        output = outcomes.readable(run.output) if own else ""
        if own and not run.exit_code and len(self.steps) < _KEPT_COMMANDS:
            last = own[-1]
            if outcomes.passed(run, output, steps[last], steps[last + 1 :]) is not False:
                for at in own:
                    self._remember(steps[at])
        return list(self._tracker.run(run, steps, output))

    def _remember(self, step: Step) -> None:
        command = self._places.command(step.text, step.folder)
        if len(command) > _COMMAND_LENGTH or self._places.relative(step.folder) is None:
            return
        check = checks.of(step)
        paths = [self._places.relative(path) or "" for path in (check.folder, *check.targets)]
        key = wording.digest(check.program, *paths, *check.options, *check.filters)
        if key not in self.steps[-1:]:
            self.steps.append(key)
            self.commands.setdefault(key, wording.line(command, _COMMAND_LENGTH))


def _finding(recovery: Recovery) -> Finding:
    return Finding(f"fix-{recovery.failure.key}", recovery.time, recovery)
