"""The lines of a failure that name its cause, and keys by which each is known when it returns.

The hook loads this, so patterns stay strings until one is needed.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice

from compound.base.light import NamedTuple
from compound.base.text import short_hash, without_colour
from compound.shell import exit_marks

_MOST_CAUSES, _MOST_COMPLAINTS, _MOST_LINES = 12, 3, 200
_KEPT_HEAD, _KEPT_TAIL = 16_000, 32_000
_LINE_LENGTH, _SHORT_OUTPUT = 300, 4
_KEY_WORDS, _TELLING_WORDS = 8, 2

# Finds the lines that are worth a closer look, in lower-cased text.
_HINT = (
    r"err[o!_]|exception|fatal|panic|assert |:\d+:? |\ne |[×✖✗✘❌错找无失异超拒未不]|-->|sh:|\):"
    r"|not |n't|no |un[aekrs]|inval|illegal|denied|refused|timed out|already|fail|missing|requir"
    r"|rejected|blocked|conflict|deprecated|must "
)
# What is printed before a line: a task's name, a time, a level's brackets.
_PREFIX = (
    r"(?:\[[^\]\n]{1,40}\] +|[\d:.TZ/-]{8,30} +|@?[\w/@.-]+ [\w:-]+: (?=/|\w*[Ee]rror)"
    r"|[^\t]{1,60}\t[^\t]{1,60}\t(?=\d{4}-)){1,3}"
)
_PLACE = (
    r"(?:[a-z]+: (?=\S+:\d+:\d))?"
    r"(?:[A-Za-z]:)?[^\s:()]+\.\w{1,6}(?::\d+(?P<column>:\d+)?:?|\(\d+,\d+\):) +(?:- )?"
    r"|\d+:\d+ +error +"
)
_SHELL = r"(?:\(eval\)|\S*\b(?:ba|z|da|k)?sh):(?: ?(?:line )?\d+:)? "
_RULE = (
    r" \(([a-z][a-z\d_-]{3,})\)$|  (@?[a-z]+[/-][a-z/-]+)$| \[(-W[\w=,-]+)\]$"
    r"|^(?:error )?(?!TS)([A-Z]{1,4}\d{3,4})(?:/[\w/-]+)?:? "
)
_BANNER = r"\w+ (?:error|ERR!)(?: |$)"  # Before each line of one long message.
_MARKED = (
    r"(?:Uncaught |Caused by: )?[\w.$]*(?:Error|Exception)(?: \[\w+\])?: "
    r"|(?:[\w./-]+:? ){0,2}(?i:error|fatal|panic)(?:\[\w+\]| [A-Z]+\d+)?: "
    rf"|{_BANNER}|[×✖✗✘❌] |! \[|(?:ERROR|FATAL|CONFLICT|ERR_\w+) |错误[:：]"
)
_COMPLAINT = (
    r"(?i)\b(?:not (?:found|allowed|permitted|supported|recognized|installed|defined|set|an? )"
    r"|no (?:such|module|matches|space)|denied|refused|can(?:not|'t)|could(?: not|n't)|unable to"
    r"|unknown|unrecogni[sz]ed|unsupported|invalid|illegal|timed out|already (?:exists|in use)"
    r"|(?:does|did|is|was)(?: not|n't)|failed to|missing|required|requires|must|unexpected"
    r"|rejected|blocked|deprecated)|找不到|无法|错误|失败|异常|超时|拒绝|未找到|不是内部"
)
# Source, data, stack frames, advice, warnings and the names of tests.
_QUOTATION = (
    r"[>\s]*\d+(?: +\d+)? *[|│]|[|│^+$#\"'{}<*/-](?![\w/.-]+: )|at |E  |Shell cwd "
    r"|\((?:pass|fail|skip)\)|[✓✔●]"
    r"|(?:ok|PASS|FAIL|FAILED)\b|===|\w+ing [^:]*\.\.\.$"
    r"|(?i:(?:\w+ )?(?:warn(?:ing)?|hint|note|help|tip|usage|info)\b)"
    r"|(?:throw|raise|return|if|const|let|var|except|expect)\b|.*(?:[{;,(━─]|=>)$"
    r"|\d+[:\t-]|[\w./-]+[:-]\d+[:-]\s|std(?:out|err) \|"
    r"|[\w. -]+ --?[\w-]+:$|[^:]* \d+ms$"
)
_ASSERTION = r"(?i)assert|not equal|\bexpect(?:\(|ed\b.*\b(?:got|but|to)\b)|\bgot\b.*\bwant\b"
_COMPILER = r"error(?:\[\w+\]| [A-Z]+\d+):"
# These say that something failed, and leave the cause to another line.
_VERDICT = (
    r"(?i)\bexit(?:ed)?(?: with)?(?: exit| error)? (?:code|status)|non-zero exit|\*\*\* "
    r"|\b\d+ (?:\w+ )?(?:errors?|problems?|issues?|warnings?|failures?)\b|\bcomplete log\b"
    r"|\bfailed(?: \(.{0,20}\))?\W*$|\bsome (?:\w+ ){1,2}(?:were|could)\b"
    r"|\baborting due\b|\bfor more info|\bto rerun\b|^\d+ \w+ not "
    r"|^\w+ error (?:[a-z]+ \S+$|.*\bsh -c )"  # A banner's field, or the command repeated.
)
_GENERAL_WORDS = """error errors err fatal panic exception failed failure fail failing fails task
    script command test tests build check checks process run running with while in the a an of to
    for was were has is occurred found unhandled between code status"""
_VARYING = (
    r"(?<![\w-])(?!.--?[A-Za-z][\w-]*['\"`])(?:'[^']*'|\"[^\"]*\"|`[^`]*[`']|‘[^’]*’|“[^”]*”)"
    r"|(?<![\w-])(?!--?[A-Za-z][\w-]*(?!\S))(?![A-Z]+\d+\b)"
    r"[^\s,;:()\[\]'\"`]*?(?:[\d/\\_]|\w\.\w|[a-z][A-Z](?!rror|xception))[^\s,;:()\[\]'\"`]*+"
)
_LACKING = (
    r"(?i)(?:\bno \w+ named|(?:not|n't|unable to|failed to) (?:find|resolve|load|locate|import))"
    r"(?: \w+){0,2}:? ['\"`‘]([^'\"`’]+)"
)
_LABEL = r"(?:[\w.$]+(?: \[\w+\])?: )+"


class Cause(NamedTuple):
    line: str  # As it was printed, without its time or place. It is not masked.
    key: str  # The same whatever names, paths and numbers it holds, but for those below.
    family: str  # The same even if it names another argument of the command, or `lacks` another.
    # `rule` is a linter's finding, and `code` what a compiler or an assertion says of work in hand.
    # A `complaint` only reads like an error. Anything else that is marked as one is `other`.
    kind: str
    file: str = ""  # Where a compiler or linter found it.
    lacks: str = ""  # The module or the like that it says is missing.


def cause(output: str, command: str = "") -> Cause | None:
    """The likeliest cause in a failed command's output, if any line says more than "failed"."""
    return next(_found(output, command, True), None)


def causes(output: str, command: str = "", *, has_failed: bool = True) -> list[Cause]:
    """The distinct causes, the likeliest first. A long output that passed has only marked ones."""
    return list(_found(output, command, has_failed))


def _found(output: str, command: str, has_failed: bool) -> Iterator[Cause]:
    text = exit_marks.unframed(readable(output))
    lines, families, unmarked = text.split("\n"), set[str](), []
    for at in _hinted(text):
        line, following = _without_prefix(lines[at]), "".join(lines[at + 1 : at + 2])
        if families and re.match(_BANNER, line) and re.match(_BANNER, lines[at - 1]):
            continue
        if "panicked at " in line and line.endswith(":"):  # Rust says why on the next line.
            found = _named(following, command, "code" if "assert" in following else "other")
        else:
            found = _marked(line, following if "--> " in following else "", command)
        if not found:
            unmarked.append(line)
        elif found.family not in families:
            families.add(found.family)
            yield found
            if len(families) == _MOST_CAUSES:
                break
    is_short, complaints = len(set(lines)) <= _SHORT_OUTPUT, dict[str, Cause]()
    for line in unmarked if has_failed or is_short else ():
        may_complain = len(complaints) < _MOST_COMPLAINTS and re.search(_COMPLAINT, line)
        if may_complain and (found := _named(line, command, "complaint")):
            complaints.setdefault(found.family, found)
    yield from complaints.values()
    # A program that refuses its arguments says why first, and then how it is used.
    has_usage = any(line.lower().startswith("usage:") for line in lines[1:4])
    if has_failed and not (families or complaints) and (is_short or has_usage):
        said = (re.sub(f"^{_SHELL}", "", _without_prefix(line)) for line in lines[:_SHORT_OUTPUT])
        yield from islice(filter(None, (_named(line, command, "complaint") for line in said)), 1)


def readable(output: str) -> str:
    """Whole lines from the start and the end, without colours or huge lines."""
    if len(output) > _KEPT_HEAD + _KEPT_TAIL:
        head, tail = output[:_KEPT_HEAD], output[-_KEPT_TAIL:]
        output = head.rpartition("\n")[0] + "\n" + tail.partition("\n")[2]
    lines = without_colour(output).splitlines()
    return "\n".join(line.rstrip() for line in lines if len(line) < 4000 and line.strip())


def varying(line: str) -> Iterator[re.Match[str]]:
    """The names, paths and numbers in a line, apart from those that name the kind of error."""
    label = re.match(_LABEL, line)
    is_class = label is not None and not re.search(r"\.\w{1,4}: |\d\d\d\d\d", label[0])
    return re.compile(_VARYING).finditer(line, label.end() if label and is_class else 0)


def _hinted(text: str) -> list[int]:
    """The numbers of the lines that may hold an error: the first of them, and the last."""
    lowered, hint = f"\n{text.lower()}\n", re.compile(_HINT)
    numbers, number, start = [], -1, 0
    while found := hint.search(lowered, start):
        number += lowered.count("\n", start, found.end())
        start = lowered.index("\n", found.end())
        numbers += [max(number - 1, 0), number] if found[0] == "-->" else [number]
    del numbers[_MOST_LINES // 2 : -_MOST_LINES // 2]
    return numbers


def _without_prefix(line: str) -> str:
    line = line.strip()
    prefix = re.match(_PREFIX, line)
    return line[prefix.end() :] if prefix else line


@lru_cache(1024)  # A test suite prints the same lines on each run.
def _marked(line: str, following: str, command: str) -> Cause | None:
    """A line that its form shows to be an error."""
    if place := re.match(_PLACE, line):
        message, file = line[place.end() :], re.sub(r"^[a-z]+: |[:(]\d.*|^\d.*", "", place[0])
        if rule := re.search(_RULE, message):
            return _named(message, "", "rule", file, rule[rule.lastindex or 0])
        if place["column"] or re.match(_MARKED, message):
            return _named(message, "", "code", file)
        return None
    if following.lstrip().startswith("--> ") and (rule := re.match(_RULE, line)):
        return _named(line, "", "rule", following.split()[1].partition(":")[0], rule[0].strip())
    if shell := re.match(_SHELL, line):
        return _named(line[shell.end() :], command)
    if line.startswith("E  "):  # pytest's mark.
        line = line[1:].strip()
    if re.match(_MARKED, line) or line.startswith("assert "):
        is_code = re.search(_ASSERTION, line) or re.match(_COMPILER, line)
        return _named(line, command, "code" if is_code else "other")
    return None


def _named(
    line: str, command: str, kind: str = "other", file: str = "", rule: str = ""
) -> Cause | None:
    """Stored decisions hold the keys, so the way from a line to its keys must not change."""
    is_cut, line = len(line) > _LINE_LENGTH, line.lstrip("×✖✗✘❌ ")[:_LINE_LENGTH]
    if not rule and (re.match(_QUOTATION, line) or re.search(_VERDICT, line)):
        return None
    parts, rest, done = [], "", 0
    for part in varying(line):
        parts.append(part[0].strip("'\"`‘’“”."))
        rest, done = f"{rest} {line[done : part.start()]}", part.end()
    words = re.findall(r"[\w-]+", f"{rest} {line[done:]}".lower())
    general = _GENERAL_WORDS.split()
    telling = sum(1 if word.isascii() else len(word) // 2 for word in words if word not in general)
    names = [part for part in parts if re.search(r"(?<!\d)[^\W\d]", part)]
    if rule and len(words) <= _TELLING_WORDS:  # A compiler's word, passed on by a linter.
        kind = "code"
    if rule:
        # One linter may have many rules, and then names the rule first.
        words = [rule, *re.findall(r"^[\w-]+(?=: )", line)]
    elif telling < _TELLING_WORDS:
        if not (telling and names):
            return None
        words += names  # As in `KeyError: 'tenant'`, where the name is all there is.
    family = short_hash(*words[:_KEY_WORDS])
    typed = [name for name in names if re.search(rf"(?<!\w){re.escape(name)}(?!\w)", command)]
    lacking = re.search(_LACKING, line) if kind not in ("rule", "code") and not typed else None
    lacks = lacking[1] if lacking else ""
    key = short_hash(family, *(typed or [lacks])) if typed or lacks else family
    # Half a word is dropped, since half a credential would not be recognised.
    return Cause(line.rsplit(" ", 1)[0] if is_cut else line, key, family, kind, file, lacks)
