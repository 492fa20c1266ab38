- insert:
    - id: compound
      name: ./plugin.mjs
    - id: compound-skills
      name: '@deepseek-ai/dsh-skill-filesystem'
      config:
        providerName: compound
        includeDefaultRoots: false
        customSkillDirs:
          # baseUrl is the profile's folder, not this one.
          - !!js process.getBuiltinModule('node:url').fileURLToPath(new URL('node_modules/dsh-compound/skills', baseUrl))
