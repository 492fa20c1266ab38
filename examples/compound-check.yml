# Copy this to .github/workflows/. OWNER/REPO@TAG is where your team installs compound from.
name: Lessons
on: pull_request
permissions:
  contents: read
jobs:
  check:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
      - uses: OWNER/REPO@TAG
        with:
          fail-on: stale # Without this, an undone fix is a warning.
