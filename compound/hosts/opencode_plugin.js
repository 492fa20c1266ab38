// Written by `compound setup opencode`. It forwards OpenCode's events to `compound hook`, where
// every decision is made. Without compound, or whatever goes wrong, the turn goes on.
import { spawn } from 'node:child_process'
import { existsSync } from 'node:fs'
import { homedir } from 'node:os'
import { delimiter, isAbsolute, join } from 'node:path'

const PROGRAM = "compound"
const SERVES_MCP = true
const TIMEOUT_MS = 5000
const SHELLS = new Set(['bash', 'shell'])
const TOOLS = new Set([...SHELLS, 'read', 'edit', 'write', 'apply_patch', 'patch'])
// Of a long output, only the end is given. Version 2 names the whole in this last line.
const SAVED = /\n\[showing lines .*; full output saved to (.+\.out)\]$/
// The project's copy and the user's may both be loaded. The first to see an event takes it.
const taken = (globalThis[Symbol.for('compound.taken')] ??= new WeakSet())
const take = event => !taken.has(event) && taken.add(event)

// Always an absolute path: given a bare name, Windows looks in the current folder first.
function findProgram() {
  const file = process.platform === 'win32' ? 'compound.exe' : 'compound'
  const onPath = (process.env.PATH ?? '').split(delimiter).map(folder => join(folder.replaceAll('"', ''), file))
  return [PROGRAM, ...onPath].find(path => isAbsolute(path) && existsSync(path))
}

// What both versions of OpenCode need. An answer is `text` for the model and `shown` for the user.
class Hook {
  subagents = new Set()
  #sources = new Map() // By session: why a start is due, or nothing once it has been sent.

  constructor(program, directory) {
    this.program = program
    this.directory = directory
  }

  #ask(session, name, fields) {
    return new Promise(resolve => {
      // `opencode run` ends its children as soon as the turn is over.
      const detached = name === 'Stop' && process.platform !== 'win32'
      const options = { cwd: homedir(), timeout: TIMEOUT_MS, killSignal: 'SIGKILL', windowsHide: true, detached }
      const child = spawn(this.program, ['hook'], { ...options, stdio: ['pipe', 'pipe', 'ignore'] })
      let out = ''
      child.stdout.on('data', chunk => (out += chunk))
      child.on('error', () => resolve('')).on('close', () => resolve(out))
      const common = { host: 'opencode', session_id: session, cwd: this.directory, hook_event_name: name }
      child.stdin.on('error', () => {})
      child.stdin.end(JSON.stringify({ ...common, ...fields }))
    }).then(JSON.parse).catch(() => undefined)
  }

  // OpenCode has no place for an answer to a start, so it is sent before the next event that has.
  async #cards(session, name, fields) {
    const answers = []
    const source = this.#sources.get(session) ?? 'startup'
    this.#sources.set(session, '')
    if (source) answers.push(await this.#ask(session, 'SessionStart', { source }))
    if (name) answers.push(await this.#ask(session, name, fields))
    const joined = (pick, gap) => answers.map(pick).filter(Boolean).join(gap)
    return {
      text: joined(answer => answer?.hookSpecificOutput?.additionalContext, '\n\n'),
      shown: joined(answer => answer?.systemMessage, '\n'),
    }
  }

  prompt(session, prompt) {
    return this.#cards(session, prompt && !this.subagents.has(session) && 'UserPromptSubmit', { prompt })
  }

  async before(session, tool, input) {
    const answer = SHELLS.has(tool) && await this.#ask(session, 'PreToolUse', { tool_name: tool, tool_input: input })
    const reason = answer?.hookSpecificOutput?.permissionDecisionReason
    if (reason) throw new Error(reason)
  }

  after(session, tool, input, output, metadata) {
    const saved = metadata?.truncated ? (metadata.outputPath ?? SAVED.exec(output)?.[1]) : undefined
    const response = SHELLS.has(tool) ? { output, exit_code: metadata?.exit ?? null, persistedOutputPath: saved } : {}
    return this.#cards(session, 'PostToolUse', { tool_name: tool, tool_input: input, tool_response: response })
  }

  compacted(session) {
    if (this.#sources.has(session)) this.#sources.set(session, 'compact')
  }

  async stop(session) {
    if (this.#sources.has(session) && !this.subagents.has(session)) await this.#ask(session, 'Stop')
  }
}

// OpenCode 1.
async function server({ client, directory }) {
  const program = findProgram()
  if (!program) return {}
  const hook = new Hook(program, directory)
  const show = message => message && client.tui.showToast({ body: { message, variant: 'info' } }).catch(() => {})

  return {
    // Here and not in opencode.json, where it would fail for a teammate without compound.
    config: async config => {
      config.mcp ??= {}
      if (SERVES_MCP) config.mcp.compound ??= { type: 'local', command: [program, 'mcp'] }
    },

    event: async ({ event }) => {
      const { sessionID, info } = event.properties ?? {}
      if (event.type === 'session.created' && info?.parentID) hook.subagents.add(info.id)
      if (event.type === 'session.compacted') hook.compacted(sessionID)
      if (event.type === 'session.idle') await hook.stop(sessionID)
    },

    'chat.message': async ({ sessionID }, output) => {
      const last = output.parts.at(-1)
      if (!last || !take(output)) return
      const prompt = output.parts.filter(part => part.type === 'text' && !part.synthetic).map(part => part.text).join('\n')
      const { text, shown } = await hook.prompt(sessionID, prompt)
      // Parts are ordered by their ids.
      if (text) output.parts.push({ id: `${last.id}c`, messageID: last.messageID, sessionID, type: 'text', text, synthetic: true })
      show(shown)
    },

    'tool.execute.before': async ({ tool, sessionID }, output) => {
      if (take(output)) await hook.before(sessionID, tool, output.args)
    },

    'tool.execute.after': async ({ tool, sessionID, args }, output) => {
      if (!TOOLS.has(tool) || !output || !take(output)) return
      const { text, shown } = await hook.after(sessionID, tool, args, output.output, output.metadata)
      if (text) output.output += `\n\n${text}`
      show(shown)
    },
  }
}

// OpenCode 2. Version 1 calls it too, with no hooks to give.
async function setup(ctx) {
  const program = findProgram()
  if (!program || !ctx.tool?.hook) return undefined
  const hook = new Hook(program, ctx.location.directory)
  // The user sees only its description.
  const tell = async (sessionID, { text, shown }) => {
    if (text) await ctx.session.synthetic({ sessionID, text, resume: false, ...(shown && { description: shown }) }).catch(() => {})
  }

  await ctx.mcp.transform(servers => {
    if (SERVES_MCP && !servers.get('compound')) servers.set('compound', { type: 'local', command: [program, 'mcp'] })
  })
  await ctx.session.hook('prompt', async ({ sessionID, prompt }) => {
    const session = await ctx.session.get({ sessionID }).catch(() => undefined)
    if (session?.parentID) hook.subagents.add(sessionID)
    await tell(sessionID, await hook.prompt(sessionID, prompt.text))
  })
  await ctx.tool.hook('execute.before', ({ sessionID, tool, input }) => hook.before(sessionID, tool, input))
  await ctx.tool.hook('execute.after', async ({ sessionID, tool, input, result }) => {
    if (!TOOLS.has(tool) || !result) return
    await tell(sessionID, await hook.after(sessionID, tool, input, result.content?.[0]?.text, result.metadata))
  })

  const ending = new AbortController()
  const listen = async () => {
    for await (const { type, data } of ctx.event.subscribe({ signal: ending.signal })) {
      if (type === 'session.compaction.ended') hook.compacted(data.sessionID)
      if (type === 'session.execution.succeeded') hook.stop(data.sessionID)
    }
  }
  listen().catch(() => {})
  return () => ending.abort()
}

export default { id: 'compound', server, setup }
