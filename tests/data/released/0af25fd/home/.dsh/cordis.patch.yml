# Patches for DSH. `compound setup dsh` made this file.
- insert:
  - id: compound
    name: ./dsh-compound/plugin.mjs
    config:
      program: /opt/bin/compound
