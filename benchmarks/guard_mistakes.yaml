# Mistakes that came back in public repositories, found by the subjects of their commits.
# A model wrote each guard from the diff of `fix` alone, before it read a diff of `returns`.
# No guard was changed after the replay. Two commits were struck from `returns`, since their diffs
# proved to be about something else: pre-commit's 25c06e65 and nvm's 9f3397a.
- name: git diff without --no-ext-diff
  repository: pre-commit/pre-commit
  fix: 5206ce24
  returns: [321210d3, 4399c2db]
  guard:
    paths: [pre_commit/**/*.py]
    language: python
    rule:
      any: [{ kind: argument_list }, { kind: list }, { kind: tuple }]
      all: [{ has: { pattern: "'git'" } }, { has: { pattern: "'diff'" } }]
      not: { has: { pattern: "'--no-ext-diff'" } }
    bad: run(['git', 'diff', '--binary'])
    good: run(['git', 'diff', '--binary', '--no-ext-diff'])
- name: a text file opened without an encoding
  repository: pre-commit/pre-commit
  fix: dd0c33fa
  returns: [0ed646ed]
  guard:
    paths: [pre_commit/**/*.py]
    language: python
    rule:
      any: [{ pattern: open($$$) }, { pattern: io.open($$$) }]
      not: { regex: "encoding=|'[rwa]\\+?b\\+?'" }
    bad: open(name, 'w')
    good: io.open(name, 'w', encoding='utf-8')
- name: path.Join for a file's path
  repository: cli/cli
  fix: 927e4c7e4
  returns: [1992fdeb1]
  guard:
    paths: ["*.go", "!*_test.go"]
    language: go
    rule: { kind: selector_expression, regex: ^path\.Join$ }
    bad: var file = path.Join(ConfigDir(), "config.yml")
    good: var file = filepath.Join(ConfigDir(), "config.yml")
- name: a name put in a URL unescaped
  repository: cli/cli
  fix: d0bee19ea
  returns: [03278453d]
  guard:
    paths: ["*.go", "!*_test.go"]
    language: go
    rule:
      kind: call_expression
      all:
        - has: { field: function, regex: ^ghrepo\.GenerateRepoURL$ }
        - has: { field: arguments, has: { kind: interpreted_string_literal, regex: "%s" } }
      not: { inside: { stopBy: end, kind: function_declaration, regex: url\.\w+Escape } }
    bad: func f() { u := ghrepo.GenerateRepoURL(r, "compare/%s", base) }
    good: func f() { u := ghrepo.GenerateRepoURL(r, "compare/%s", url.QueryEscape(base)) }
- name: git diff without --no-ext-diff
  repository: jesseduffield/lazygit
  fix: fe64f2f4c
  returns: [c67aa4985]
  guard:
    paths: [pkg/**/*.go, "!*_test.go"]
    language: go
    rule: { kind: interpreted_string_literal, regex: '^"git diff ', not: { regex: --no-ext-diff } }
    bad: var command = "git diff --color %s"
    good: var command = "git diff --no-ext-diff --color %s"
- name: git log with the user's log.showSignature
  repository: jesseduffield/lazygit
  fix: f789e2137
  returns: [490a96443, f774b7eb5]
  guard:
    paths: [pkg/**/*.go, "!*_test.go"]
    language: go
    rule:
      any: [{ kind: interpreted_string_literal }, { kind: raw_string_literal }]
      all: [{ regex: "^.git log " }, { regex: "git log" }]
    bad: var command = "git log %s --oneline"
    good: var command = "git -c log.showSignature=false log %s --oneline"
- name: sed, which users alias
  repository: nvm-sh/nvm
  fix: 3fc82d6
  returns: [fc82742]
  guard:
    paths: [/nvm.sh, /install.sh]
    language: bash
    rule: { kind: command_name, regex: ^sed$ }
    bad: echo "$1" | sed -e 's/^v//'
    good: echo "$1" | command sed -e 's/^v//'
- name: local with an assignment, which ksh drops
  repository: nvm-sh/nvm
  fix: 4c9a36e
  returns: [032fab7]
  guard:
    paths: [/nvm.sh]
    language: bash
    rule: { kind: declaration_command, regex: ^local, has: { kind: variable_assignment } }
    bad: local PATTERN=$1
    good: local PATTERN
- name: == in a POSIX test
  repository: nvm-sh/nvm
  fix: a3331ff
  returns: [ae4c841, a94ade8]
  guard:
    paths: ["/*.sh"]
    text: "[ … == … ]"
    bad: if [ "$NVM_DIR" == "" ]; then
    good: if [ "$NVM_DIR" = "" ]; then
- name: grep, not through nvm_grep
  repository: nvm-sh/nvm
  fix: e1fdd31
  returns: [8c578b8]
  guard:
    paths: [/nvm.sh]
    language: bash
    rule:
      kind: command
      regex: ^(command )?\\?grep\b
      has: { regex: grep }
    bad: ls | command grep -v N/A
    good: ls | nvm_grep -v N/A
- name: grep, which users alias
  repository: junegunn/fzf
  fix: ce53b9b2
  returns: [95c69083, 20cdbac8]
  guard:
    paths: ["*.bash", "*.zsh", /install]
    language: bash
    rule: { kind: command_name, regex: ^grep$ }
    bad: complete | grep fzf
    good: complete | \grep fzf
