# Copy this to .github/workflows/, and set the repository variable COMPOUND_SOURCE to where your
# team installs compound from, such as git+https://github.com/OWNER/REPO@TAG.
name: Lessons
on: pull_request
permissions:
  contents: read
jobs:
  check:
    runs-on: ubuntu-latest
    env:
      BASE: origin/${{ github.base_ref }}
      SOURCE: ${{ vars.COMPOUND_SOURCE }}
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 0 # --base needs the commit where the branch began.
      - uses: actions/setup-python@v7
        with:
          python-version: "3.13"
      - run: python -m pip install "$SOURCE"
      - name: Write the job summary
        run: compound check --base "$BASE" --format markdown >> "$GITHUB_STEP_SUMMARY" || true
      - name: Annotate the pull request
        run: compound check --base "$BASE" --format github
