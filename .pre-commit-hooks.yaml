- id: compound-check
  name: compound check
  description: Stop a staged mistake that a lesson guards against, and find broken or stale records.
  entry: compound check --staged --format text
  language: python
  pass_filenames: false
  always_run: true
  stages: [pre-commit, pre-merge-commit, manual]
  # Otherwise pre-commit hides the warnings of a hook that passes.
  verbose: true
