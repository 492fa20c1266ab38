- id: compound-check
  name: compound check
  description: Find broken records, and lessons whose fix has changed.
  entry: compound check --format text
  language: python
  pass_filenames: false
  always_run: true
  # Otherwise pre-commit hides the warnings of a hook that passes.
  verbose: true
