"""When two runs are the same check, though their flags differ."""

import re
from functools import lru_cache

from compound.base.light import NamedTuple
from compound.shell.commands import Step, join

# Flags that change what is printed or how soon a run stops, but not what must pass.
_COSMETIC = re.compile(
    r"(?<= )(?:-[qv]+|--(?:quiet|verbose|silent|no-header|no-colou?r|nocapture|runInBand|no-cov)"
    r"|--(?:colou?r|tb|reporter|maxfail|durations|output-format)[= ]\S+|-count=\d+|-j\d*|--) "
)
_COSMETIC_IN_PYTEST = re.compile(
    r"(?<= )(?:-[qvxsl]+|-r[a-zA-Z]+|-n ?\w+|-p no:cacheprovider|--disable-warnings|--ff) "
)
# Programs that run every test unless they are given names.
_RUNNER = re.compile(
    r"(pytest|unittest|jest|vitest(?: run)?|mocha|rspec|phpunit"
    r"|(?:go|cargo|npm|pnpm|yarn|bun|deno|dotnet|mix) test) "
)
_FILTERS = ("-k", "-t", "-run", "--grep", "--filter")
_TAKING_VALUES = ("-m", "-W", "-p", "-c", "-o", "--ignore", "--deselect", "--features", "--config")


class Check(NamedTuple):
    folder: str
    program: str
    options: tuple[str, ...]
    targets: tuple[str, ...] = ()  # The tests that a runner was given, as paths.
    filters: tuple[str, ...] = ()

    def covers(self, failed: "Check", failed_tests: list[str]) -> bool:
        """Whether this check passing shows that what failed in `failed` now passes."""
        is_same_program = (self.folder, self.program) == (failed.folder, failed.program)
        if not is_same_program or self.options != failed.options:
            return False
        if self.filters not in ((), failed.filters):
            return False
        tests = [join(failed.folder, test) for test in failed_tests]
        return self._includes(list(failed.targets)) or (bool(tests) and self._includes(tests))

    def _includes(self, tests: list[str]) -> bool:
        inside = tuple(target + mark for target in self.targets for mark in ("/", "::", "["))
        return all(test in self.targets or test.startswith(inside) for test in tests)


@lru_cache(64)
def of(step: Step) -> Check:
    line = _COSMETIC.sub("", " ".join(word.replace(" ", "\0") for word in step.words) + " ")
    line = re.sub(r"^(npm|pnpm|yarn|bun) run ", r"\1 ", line)
    line = re.sub(r"^python (?:-[Bu] )+", "python ", line)
    runner = _RUNNER.match(line)
    if not runner:
        program, *arguments = line.split(" ")
        return Check(step.folder, program, tuple(word.removeprefix("./") for word in arguments))
    if runner[1] == "pytest":
        line = _COSMETIC_IN_PYTEST.sub("", line)
    options, targets, filters = [], [], []
    words = iter(line[runner.end() :].split())
    for word in words:
        if word in _FILTERS:
            filters.append(next(words, ""))
        elif word.startswith("-"):
            options.append(f"{word} {next(words, '')}" if word in _TAKING_VALUES else word)
        else:
            targets.append(join(step.folder, word.removesuffix("...")))
    everything = [join(step.folder, ".")]
    chosen = (tuple(sorted(part)) for part in (options, targets or everything, filters))
    return Check(step.folder, runner[1], *chosen)
