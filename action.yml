name: compound check
description: Annotate a pull request where it repeats a lesson's mistake, undoes its fix, or breaks a record.
inputs:
  base:
    description: The branch to compare with. Without one, every record is checked.
    default: ${{ github.base_ref }}
  fail-on:
    description: As `compound check --fail-on`, such as `stale`.
    default: error
  workspace:
    description: The project's folder.
    default: .
runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v7
      with:
        python-version: "3.13"
        update-environment: false
    - name: Install compound
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        # In a container or on your own runner, this Python cannot find its library by itself.
        export LD_LIBRARY_PATH=${PYTHON%/*/*}/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
        "$PYTHON" -m venv "$RUNNER_TEMP/compound"
        "$PYTHON" -m pip --python "$RUNNER_TEMP/compound" install --quiet "$GITHUB_ACTION_PATH"
    - name: Check the lessons
      shell: bash
      working-directory: ${{ inputs.workspace }}
      env:
        BASE: ${{ inputs.base }}
        FAIL_ON: ${{ inputs.fail-on }}
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        export LD_LIBRARY_PATH=${PYTHON%/*/*}/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
        # In a container the checkout has another owner, and its own exemption has ended.
        if ! git rev-parse 2>/dev/null; then
          top=$(pwd -P)
          while [ -n "$top" ] && [ ! -e "$top/.git" ]; do top=${top%/*}; done
          git config --global --add safe.directory "${top:?There is no checkout here}"
        fi
        compound=$RUNNER_TEMP/compound/bin/compound
        if [ "$RUNNER_OS" = Windows ]; then compound=$RUNNER_TEMP/compound/Scripts/compound; fi
        check=("$compound" check "--fail-on=$FAIL_ON")
        # Freshness needs the commits that records name, and --base the one where the branch began.
        if [ "$(git rev-parse --is-shallow-repository)" = true ]; then
          git fetch --quiet --no-tags --unshallow origin "$(git rev-parse HEAD)"
        fi
        if [ -n "$BASE" ]; then
          if ! git rev-parse --quiet --verify "origin/$BASE" >/dev/null; then
            git fetch --quiet --no-tags origin "+refs/heads/$BASE:refs/remotes/origin/$BASE"
          fi
          check+=("--base=origin/$BASE")
          if git merge-base --is-ancestor HEAD "origin/$BASE"; then
            echo "::warning::Nothing differs from $BASE, so no change is checked. Check out the pull request's own commit."
          fi
        fi
        if [[ $(git config remote.origin.partialclonefilter) = tree:* ]]; then
          git fetch --quiet --no-tags --refetch --filter=blob:none origin "$(git rev-parse HEAD)" ${BASE:+"refs/heads/$BASE"}
        fi
        # If a pack is missing after this, the check says so and fails.
        "$compound" sync --format text || true
        "${check[@]}" --format markdown >> "$GITHUB_STEP_SUMMARY" || true
        "${check[@]}" --format github
