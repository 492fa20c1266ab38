// Written by `compound setup opencode`. It forwards OpenCode's events to `compound hook`, where
// every decision is made. Without compound, or whatever goes wrong, the turn goes on.
import { execFile } from 'node:child_process'
import { existsSync } from 'node:fs'
import { homedir } from 'node:os'
import { delimiter, isAbsolute, join } from 'node:path'

const PROGRAM = "/opt/bin/compound"
const TIMEOUT_MS = 5000
const TOOLS = new Set(['bash', 'read', 'edit', 'write', 'apply_patch'])
// The project's copy and the user's may both be loaded. The first to see an event takes it.
const taken = (globalThis[Symbol.for('compound.taken')] ??= new WeakSet())
const take = event => !taken.has(event) && taken.add(event)

// Always an absolute path: given a bare name, Windows looks in the current folder first.
function findProgram() {
  const file = process.platform === 'win32' ? 'compound.exe' : 'compound'
  const onPath = (process.env.PATH ?? '').split(delimiter).map(folder => join(folder.replaceAll('"', ''), file))
  return [PROGRAM, ...onPath].find(path => isAbsolute(path) && existsSync(path))
}

export const Compound = async ({ directory }) => {
  const program = findProgram()
  if (!program) return {}
  const started = new Set()
  const compacted = new Set()
  const subagents = new Set()

  const ask = (session, name, fields) => new Promise(resolve => {
    const options = { cwd: homedir(), timeout: TIMEOUT_MS, killSignal: 'SIGKILL', windowsHide: true }
    const child = execFile(program, ['hook'], options, (error, out) => resolve(error ? '' : out))
    const common = { host: 'opencode', session_id: session, cwd: directory, hook_event_name: name }
    child.stdin.on('error', () => {})
    child.stdin.end(JSON.stringify({ ...common, ...fields }))
  }).then(out => JSON.parse(out).hookSpecificOutput).catch(() => undefined)

  // OpenCode has no place for an answer to a start, so it is sent before the next event that has.
  const cards = async (session, name, fields) => {
    const answers = []
    const source = compacted.delete(session) ? 'compact' : 'startup'
    if (source === 'compact' || !started.has(session)) {
      started.add(session)
      answers.push(await ask(session, 'SessionStart', { source }))
    }
    if (name) answers.push(await ask(session, name, fields))
    return answers.map(answer => answer?.additionalContext).filter(Boolean).join('\n\n')
  }

  return {
    // Here and not in opencode.json, where it would fail for a teammate without compound.
    config: async config => {
      config.mcp ??= {}
      config.mcp.compound ??= { type: 'local', command: [program, 'mcp'] }
    },

    event: async ({ event }) => {
      const { sessionID, info } = event.properties ?? {}
      if (event.type === 'session.created' && info?.parentID) subagents.add(info.id)
      if (event.type === 'session.compacted') compacted.add(sessionID)
      if (event.type === 'session.idle' && !subagents.has(sessionID) && take(event)) await ask(sessionID, 'Stop')
    },

    'chat.message': async ({ sessionID }, output) => {
      const last = output.parts.at(-1)
      if (!last || !take(output)) return
      const prompt = output.parts.filter(part => part.type === 'text' && !part.synthetic).map(part => part.text).join('\n')
      const isTyped = prompt && !subagents.has(sessionID)
      const text = await cards(sessionID, isTyped && 'UserPromptSubmit', { prompt })
      // Parts are ordered by their ids.
      if (text) output.parts.push({ id: `${last.id}c`, messageID: last.messageID, sessionID, type: 'text', text, synthetic: true })
    },

    'tool.execute.before': async ({ tool, sessionID }, output) => {
      if (tool !== 'bash' || !take(output)) return
      const answer = await ask(sessionID, 'PreToolUse', { tool_name: tool, tool_input: output.args })
      if (answer?.permissionDecisionReason) throw new Error(answer.permissionDecisionReason)
    },

    'tool.execute.after': async ({ tool, sessionID, args }, output) => {
      if (!TOOLS.has(tool) || !output || !take(output)) return
      const response = tool === 'bash' ? { output: output.output, exit_code: output.metadata?.exit } : {}
      const text = await cards(sessionID, 'PostToolUse', { tool_name: tool, tool_input: args, tool_response: response })
      if (text) output.output += `\n\n${text}`
    },
  }
}
