"""One pass over one log: its failures, the user's corrections, and the commands that passed."""

import re
from collections import Counter
from collections.abc import Iterable

from compound.base.masking import clean
from compound.base.text import one_line, short_hash
from compound.inbox.candidates import Advice
from compound.learn import corrections, first_ids, incidents, privacy, tallies
from compound.learn.incidents import Change, Failure
from compound.learn.logs.events import Edit, LogEvent, Origin, Prompt, Read, Reply
from compound.learn.logs.logs import Log
from compound.learn.privacy import LogPaths
from compound.learn.tallies import Tally
from compound.shell import causes, commands, follow, outcomes, purposes
from compound.shell.causes import Cause
from compound.shell.commands import Step
from compound.shell.outcomes import Run

_KEPT_COMMANDS = 300  # For workflows, from the start of a conversation, so that it only grows.
_KEPT_FAILURES = 200  # The latest.
_MOST_CHANGES = 60  # After more than these, a pass says little about what the fix was.
_COMMAND_LENGTH, _TEXT_READ, _REMEMBERED_PATHS, _REMARKS = 200, 4000, 2000, 2
_LOOKING_UP = re.compile(r"status|list|ls|show|view|where|info|get|search|logs?|diff|help")
_REWRITING = re.compile(r"(?:sed|perl)(?: -\w+)* (?:-\w*i\S*|--in-place) |(?:set|add)-content ")


class Reading:
    def __init__(self, log: Log, paths: LogPaths) -> None:
        self._log, self._paths = log, paths
        self._failures: dict[str, Failure] = {}
        self._open: list[follow.OpenError] = []
        self._just_ended: list[Failure] = []  # The agent's next words often explain these.
        self._harmless: set[str] = set()
        self._seen: set[str] = set()  # Files whose text the agent may have seen.
        self._steps: list[str] = []  # The project's own commands that passed, as hashes.
        self._commands: dict[str, str] = {}
        self._time = ""  # Of the last command.
        self.corrections: list[Advice] = []

    def read(self, events: Iterable[LogEvent]) -> None:
        is_answered, origin, key = False, "", tallies.key_of(self._log)
        for number, event in enumerate(events):
            if isinstance(event, Origin):
                origin = event.id
                continue
            if isinstance(event, Edit | Read):
                self._see([event.path])
            if isinstance(event, Reply):
                self._remark(event.text[:_TEXT_READ])
            elif isinstance(event, Edit) and self._open:
                if path := self._paths.source_file(event.path):
                    for failure in self._unsolved():
                        self._change(failure, Change(path, event.hunks))
            elif isinstance(event, Run):
                self._run(event, short_hash(origin, event.command) if origin else f"{key}-{number}")
            elif isinstance(event, Prompt) and is_answered:
                self._prompt(event)
            is_answered = is_answered or not isinstance(event, Prompt)
        for failure in self._failures.values():
            if not failure.ending:  # Nothing needs its edits, which may be large.
                failure.untried, failure.attempts = [], []

    def unsure(self) -> list[str]:
        """The files of which `tally` will ask whether they are private."""
        failures = self._failures.values()
        seen = self._seen.union(*(one.quoted for one in failures)) if failures else ()
        changed = (change.path for one in failures for change in one.changes)
        return list(filter(None, [*map(self._paths.relative, seen), *changed]))

    def tally(self) -> Tally:
        failures = self._failures.values()
        # An agent that has seen a private file may have repeated it.
        may_quote = bool(failures) and len(self._seen) < _REMEMBERED_PATHS
        may_quote = may_quote and not self._paths.any_private(self._seen)
        written = (incidents.written(one, self._paths, may_quote) for one in failures)
        return Tally(
            tallies.key_of(self._log),
            self._source(self._time),
            dict(Counter(found.id for found in self.corrections)),
            self._steps,
            self._commands,
            incidents=[one for one in written if one["sightings"]],
            harmless=sorted(self._harmless),
            file=tallies.file_of(self._log),
            stamp=tallies.stamp_of(self._log),
        )

    def edits(self, name: str) -> dict[str, list[list[str]]]:
        """Those that fixed the incident of this name, if it is in this log."""
        return incidents.edits(self._failures[name], self._paths) if name in self._failures else {}

    def _source(self, time: str) -> dict[str, str]:
        header = self._log.header
        return {"host": header.host, "conversation": short_hash(header.conversation), "time": time}

    def _see(self, paths: Iterable[str]) -> None:
        if len(self._seen) < _REMEMBERED_PATHS:
            self._seen.update(path[-1000:] for path in paths)

    def _unsolved(self) -> list[Failure]:
        return [one for error in self._open if not (one := self._failures[error.name]).is_past]

    def _remark(self, text: str) -> None:
        if not text.strip():
            return
        near = {error.name for error in self._open if error.age < follow.NEAR}
        for failure in self._unsolved():
            if failure.name in near and failure.is_discussed and len(failure.remarks) < _REMARKS:
                failure.remarks.append(text)
        while self._just_ended:
            self._just_ended.pop().remarks.append(text)

    def _prompt(self, prompt: Prompt) -> None:
        for failure in self._unsolved():
            failure.is_discussed = False
        if len(prompt.text) > _TEXT_READ:
            return
        if found := corrections.candidate(self._paths.portable(prompt.text)):
            found.draft["source"] = self._source(prompt.time)
            self.corrections.append(found)

    def _run(self, run: Run, name: str) -> None:
        steps = commands.steps(run.command, run.folder)
        self._just_ended, self._time = [], run.time
        self._paths.note_printed(run.command, run.output[:_TEXT_READ])
        if not steps or any(words[0] == "compound" for step in steps for words in step.stages):
            return
        shown = privacy.shown(run.command, steps)
        self._see(shown)
        has_failed, output = outcomes.any_failed(run, steps), run.output
        if all(step.only_quotes for step in steps):  # An error in what it prints is not its own.
            output = outcomes.complaints(output, steps)
        if output or has_failed or not all(step.only_quotes for step in steps):
            self._paths.note_secrets(run.command)
        found = causes.causes(output, run.command, has_failed=has_failed)
        if not has_failed:
            self._remember(steps)
            if found and outcomes.verdict(output):
                self._harmless.update(one.family for one in found)
                found = []
        quoted = set[str]()
        if found or has_failed:
            output = causes.readable(output)
            quoted = shown | privacy.quoted(output, [one.line for one in found], steps)
            self._see(quoted)
        if self._open:
            self._follow(run, steps, found, quoted)
        if found or has_failed:
            self._begin(run._replace(output=output), steps, name, found, quoted)

    def _begin(
        self, run: Run, steps: list[Step], name: str, found: list[Cause], quoted: set[str]
    ) -> None:
        lasting = {one.key for failure in self._unsolved() for one in failure.causes}
        new = [one for one in found if one.key not in lasting]
        if name in self._failures or (found and not new):
            return
        step = follow.culprit(steps, new[0].line if new else "", run.output)
        typed = self._paths.command(step.text, step.folder)
        first_id, line = first_ids.of(run, typed, self._paths.portable)
        if not found:
            if step.only_quotes or first_id in lasting:
                return
            new = [Cause(line, first_id, first_id, "unnamed")]
        around = incidents.around(run.output, new)
        failure = Failure(name, run.time, step, new, first_id, around, quoted)
        self._failures[name] = failure
        if len(self._failures) > _KEPT_FAILURES:
            self._failures.pop(next(iter(self._failures))).earlier = None
        may_vary = new[0].kind in ("other", "complaint")
        self._open.append(follow.opened(name, step, new[0].line, may_vary))

    def _follow(self, run: Run, steps: list[Step], found: list[Cause], quoted: set[str]) -> None:
        def shows(error: follow.OpenError) -> bool:
            first = self._failures[error.name].causes[0]
            return first.key in keys or (bool(first.line) and first.line in run.output)

        keys, unsolved = {one.key for one in found}, self._unsolved()
        near = {error.name for error in self._open if error.age < follow.NEAR}
        told = {news.error.name: news for news in follow.follow(self._open, run, steps, shows)}
        for failure in unsolved:
            news = told.get(failure.name)
            if news or not run.exit_code:
                for step in steps[: steps.index(news.step)] if news else steps:
                    self._step(failure, step, failure.name in near)
        ended: dict[Step, Failure] = {}
        for name, news in told.items():
            failure = self._failures[name]
            if news.what in ("passed", "instead"):
                failure.ending, failure.earlier = news, ended.get(news.step)
                ended[news.step] = failure
                if not purposes.is_everyday(news.step):  # Its output may be a file's text.
                    failure.result = outcomes.verdict(run.output)
                if not failure.is_past:
                    failure.then.append(news.step)
                    self._just_ended.append(failure)
            elif news.what != "lost" and not failure.is_past:
                # An edit may only trade one error for another. A command has let the check go on.
                failure.is_past = news.what == "fails" and not any(c.path for c in failure.changes)
                if failure.untried and not failure.is_past:
                    short = run._replace(output=causes.readable(run.output))
                    line = found[0].line if found else first_ids.of(short, "", clean)[1]
                    failure.attempts.append((failure.untried, line))
                    failure.untried = []
                    failure.quoted |= quoted

    def _step(self, failure: Failure, step: Step, is_near: bool) -> None:
        """Only what bears on the error is kept."""
        written = step.written if step.only_quotes else ()
        if _REWRITING.match(step.line):
            written = step.words[-1:]
        if written:
            if path := self._paths.source_file(commands.join(step.folder, written[0])):
                self._change(failure, Change(path, step=step))
        elif step.text != failure.step.text and purposes.may_mend(step, failure.output):
            self._change(failure, Change(step=step))
        elif is_near and step.words[0] == failure.step.words[0] and not step.only_quotes:
            failure.then.append(step)

    def _change(self, failure: Failure, change: Change) -> None:
        failure.untried.append(change)
        failure.then.append(change.path or change.step or "")
        if len(failure.changes) > _MOST_CHANGES:
            self._open = [error for error in self._open if error.name != failure.name]

    def _remember(self, steps: list[Step]) -> None:
        for step in steps:
            if len(self._steps) >= _KEPT_COMMANDS or len(step.text) > _COMMAND_LENGTH:
                continue
            if purposes.is_everyday(step) or any(map(_LOOKING_UP.fullmatch, step.words[1:3])):
                continue
            check = follow.check_of(step)
            inside = [self._paths.relative(path) for path in (check.folder, *check.targets)]
            paths = (path or "" for path in inside)
            key = short_hash(check.program, *paths, *check.options, *check.filters)
            if inside[0] is not None and key not in self._steps[-1:]:
                self._steps.append(key)
                self._commands.setdefault(
                    key, one_line(self._paths.command(step.text, step.folder))
                )
