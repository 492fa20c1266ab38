"""One pass over one log: its failures, the user's corrections, and the commands that passed."""

import re
from collections import Counter
from collections.abc import Iterable

from compound.base.masking import clean
from compound.base.text import one_line, short_hash
from compound.inbox.candidates import Candidate
from compound.learn import corrections, incidents, privacy, tallies, workflows
from compound.learn.incidents import Change, Failure
from compound.learn.logs.events import Edit, LogEvent, Origin, Prompt, Read, Reply
from compound.learn.logs.logs import Log
from compound.learn.privacy import LogPaths
from compound.learn.tallies import Tally
from compound.shell import causes, commands, follow, outcomes
from compound.shell.causes import Cause
from compound.shell.commands import Step
from compound.shell.outcomes import Run

_KEPT_COMMANDS = 300  # For workflows, from the start of a conversation, so that it only grows.
_KEPT_FAILURES = 200  # The latest.
_MOST_CHANGES = 60  # After more than these, a pass says little about what the fix was.
_TEXT_READ, _REMEMBERED_PATHS, _REMARKS = 4000, 2000, 2
_REWRITING = re.compile(r"(?:sed|perl)(?: -\w+)* (?:-\w*i\S*|--in-place) |(?:set|add)-content ")
_INSTALL = (
    r"(?:pip|uv pip|uv|poetry|pipenv|pdm|conda|mamba|npm|pnpm|yarn|bun|bundle|gem|composer|cargo|go"
    r"|rustup|apt|apt-get|apk|dnf|yum|brew|choco|winget|playwright|dotnet)(?: -\S+)* "
    r"(?:i|ci|(?:un|re)?install|add|get|remove|update|upgrade|sync|lock|restore|mod)(?: |$)(.*)"
)
_WANTS_SOFTWARE = (
    r"(?i)not (?:found|find|installed|recognized|resolve|load)|n't (?:find|resolve|load)|no such"
    r"|no module|import|version|has no attribute|unrecognized arg|shared object|requires|找不到"
)
# What else is run to put things right, by the words that projects name it with.
_MENDING = (
    r"(?!git |gh )(?:\S+ ){1,4}(?:\w+[:-])?(?:fix|(?:re)?build|compile|setup|bootstrap|init|reset"
    r"|prune|(?:re)?start|up|login|trust|use|unlock|clean|migrate|makemigrations|upgrade|generate"
    r"|codegen|fmt|format)(?:[:-]\w+)?(?: |$)|.* (?:--fix|--write)(?: |$)"
    r"|(?:source|export|unset|kill|pkill|black|isort|gofmt -w|gh auth \w+"
    r"|git (?:apply|pull|fetch|rebase|submodule|lfs pull|remote set-url))(?: |$)"
)


class Reading:
    def __init__(self, log: Log, paths: LogPaths) -> None:
        self._log, self._paths = log, paths
        self._failures: dict[str, Failure] = {}
        self._open: list[follow.OpenError] = []  # Each with its `failure`.
        self._discussed: set[Failure] = set()  # The agent's next words are about these.
        self._harmless: set[str] = set()
        self._seen: set[str] = set()  # Files whose text the agent may have seen.
        self._steps: list[str] = []  # The project's own commands that passed, as hashes.
        self._commands: dict[str, str] = {}
        self._time = ""  # Of the last command.
        self.corrections: list[Candidate] = []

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
                    for error in self._unsolved():
                        self._change(error, Change(path, event.hunks))
            elif isinstance(event, Run):
                self._run(event, short_hash(origin, event.command) if origin else f"{key}-{number}")
            elif isinstance(event, Prompt) and is_answered:
                self._prompt(event)
            is_answered = is_answered or not isinstance(event, Prompt)
        for failure in self._failures.values():
            if not failure.passed:  # Nothing needs its edits, which may be large.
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

    def _source(self, time: str) -> dict[str, str]:
        header = self._log.header
        return {"host": header.host, "conversation": short_hash(header.conversation), "time": time}

    def _see(self, paths: Iterable[str]) -> None:
        if len(self._seen) < _REMEMBERED_PATHS:
            self._seen.update(path[-1000:] for path in paths)

    def _unsolved(self) -> list[follow.OpenError]:
        return [error for error in self._open if not error.failure.is_past]

    def _remark(self, text: str) -> None:
        for failure in self._discussed if text.strip() else ():
            if len(failure.remarks) < _REMARKS + bool(failure.passed):
                failure.remarks.append(text)

    def _prompt(self, prompt: Prompt) -> None:
        self._discussed.clear()
        if len(prompt.text) > _TEXT_READ:
            return
        if found := corrections.candidate(self._paths.portable(prompt.text)):
            found.draft["source"] = self._source(prompt.time)
            self.corrections.append(found)

    def _run(self, run: Run, name: str) -> None:
        steps = commands.steps(run.command, run.folder)
        self._time = run.time
        near = (error.failure for error in self._unsolved() if error.age < follow.NEAR)
        self._discussed.intersection_update(near)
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
            if found and outcomes.verdict(output):  # Passing tests print errors on purpose.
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
        lasting = {one.key for error in self._unsolved() for one in error.failure.causes}
        new = [one for one in found if one.key not in lasting]
        if name in self._failures or (found and not new):
            return
        step = follow.culprit(steps, new[0].line if new else "", run.output)
        typed = self._paths.command(step.text, step.folder)
        first_id, line = incidents.first_id(run, typed, self._paths.portable)
        if not found:
            if step.only_quotes or first_id in lasting:
                return
            new = [Cause(line, first_id, first_id, "unnamed")]
        around = incidents.around(run.output, new)
        error = follow.opened(step, new[0].line, new[0].kind in ("other", "complaint"))
        error.failure = Failure(name, run.time, step, new, first_id, around, quoted)
        self._failures[name] = error.failure
        self._open.append(error)
        self._discussed.add(error.failure)
        if len(self._failures) > _KEPT_FAILURES:
            self._failures.pop(next(iter(self._failures))).earlier = None

    def _follow(self, run: Run, steps: list[Step], found: list[Cause], quoted: set[str]) -> None:
        def shows(error: follow.OpenError) -> bool:
            first = error.failure.causes[0]
            return first.key in keys or (bool(first.line) and first.line in run.output)

        keys, unsolved = {one.key for one in found}, self._unsolved()
        told = list(follow.follow(self._open, run, steps, shows))
        for error in unsolved:
            if news := next((one for one in told if one.error is error), None):
                for step in steps[: steps.index(news.step)]:
                    self._step(error, step)
            elif not run.exit_code:
                for step in steps:
                    self._step(error, step)
        ended: dict[Step, Failure] = {}
        for error, what, step in told:
            failure: Failure = error.failure
            if what in ("passed", "instead"):
                failure.passed, failure.is_reworded = step, what == "instead"
                failure.earlier, ended[step] = ended.get(step), failure
                if not step.is_everyday:  # Its output may be a file's text.
                    failure.result = outcomes.verdict(run.output)
                if not failure.is_past:
                    failure.then.append(step)
                    self._discussed.add(failure)
            elif what != "lost" and not failure.is_past:
                # An edit may only trade one error for another. A command has let the check go on.
                if what == "fails" and not any(one.path for one in failure.changes):
                    failure.is_past = True
                    self._discussed.discard(failure)
                elif failure.untried:
                    short = run._replace(output=causes.readable(run.output))
                    line = found[0].line if found else incidents.first_id(short, "", clean)[1]
                    failure.attempts.append((failure.untried, line))
                    failure.untried = []
                    failure.quoted |= quoted

    def _step(self, error: follow.OpenError, step: Step) -> None:
        """Only what bears on the error is kept."""
        failure: Failure = error.failure
        written = step.written if step.only_quotes else ()
        if _REWRITING.match(step.line):
            written = step.words[-1:]
        if written:
            if path := self._paths.source_file(commands.join(step.folder, written[0])):
                self._change(error, Change(path, step=step))
        elif step.only_quotes:
            return
        elif step.text != failure.step.text and _may_mend(step, failure.output):
            self._change(error, Change(step=step))
        elif error.age <= follow.NEAR and step.words[0] == failure.step.words[0]:
            failure.then.append(step)

    def _change(self, error: follow.OpenError, change: Change) -> None:
        error.failure.untried.append(change)
        error.failure.then.append(change.path or change.step)
        if len(error.failure.changes) > _MOST_CHANGES:
            self._open = [one for one in self._open if one is not error]

    def _remember(self, steps: list[Step]) -> None:
        for step in steps if len(self._steps) < _KEPT_COMMANDS else ():
            if (key := workflows.key_of(step, self._paths)) and key not in self._steps[-1:]:
                self._steps.append(key)
                self._commands.setdefault(
                    key, one_line(self._paths.command(step.text, step.folder))
                )


def _may_mend(step: Step, output: str) -> bool:
    """Whether it could be what ends the failure that printed `output`."""
    if {"--check", "--dry-run", "--diff", "--help"}.intersection(step.words):
        return False
    named = step.operands
    if install := re.match(_INSTALL, step.line):
        if re.search(_WANTS_SOFTWARE, output):
            return True
        if not (named := re.findall(r"(?<!\S)[^\s-]\S*", install[1])):
            return not re.search(r"(?i)refused|timed out|already in use", output)
    elif step.words[0] not in follow.FILE_TOOLS:
        return bool(re.match(_MENDING, step.line))
    # Files are moved and packages added all the time, so only those that the error names count.
    names = (word.rstrip("/*").rpartition("/")[2].lower() for word in named)
    return any(len(name) > 1 and name in output.lower() for name in names)
