# A lesson with a guard, for `compound capture --input examples/guard.yaml --dry-run`.
id: ext-diff
title: A user's diff tool breaks our patches
problem: The saved patch is empty on some machines.
rootCause: git runs the program that the user named in diff.external.
resolution: Pass --no-ext-diff to every git diff.
whenToUse: Code reads the output of git diff.
verification:
  command: pytest tests/test_patch.py
  result: 4 passed
guards:
  - paths: [src/**/*.py]
    language: python
    rule:
      pattern: run($$$)
      regex: git.+diff
      not: { regex: --no-ext-diff }
    bad: run('git', 'diff', path)
    good: run('git', 'diff', '--no-ext-diff', path)
