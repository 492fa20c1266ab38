"""A lesson with a guard, for the tests of guards."""

BAD, GOOD = "run('git', 'diff', path)", "run('git', 'diff', '--no-ext-diff', path)"
RULE = {
    "kind": "argument_list",
    "all": [{"has": {"pattern": "'git'"}}, {"has": {"pattern": "'diff'"}}],
    "not": {"has": {"pattern": "'--no-ext-diff'"}},
}
GUARD = {"paths": ["src/**/*.py"], "language": "python", "rule": RULE, "bad": BAD, "good": GOOD}
FIX = "Pass --no-ext-diff to every git diff."
LESSON = {"id": "ext-diff", "title": "A user's diff tool breaks our patches", "resolution": FIX}
RECORD = "docs/solutions/dsh-compound/ext-diff.md"
# Each level searches all that follows, so a file of a few hundred lines would take years.
_CHAIN: dict = {"kind": "class_definition"}
for _ in range(7):
    _CHAIN = {"kind": "expression_statement", "precedes": _CHAIN | {"stopBy": "end"}}
ENDLESS = GUARD | {"rule": _CHAIN, "bad": "x\n" * 7 + "class A: pass", "good": "x"}


def guarded(project, *guards, **changes):
    """Commits the lesson on `main`, and starts a branch."""
    result = project.capture(**LESSON | changes, guards=list(guards or [GUARD]))
    project.commit()
    project.git("checkout", "-qb", "topic")
    return result
