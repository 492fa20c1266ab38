// Forwards DSH's events to `compound hook`, and puts its answers before the model's next step.
// Every decision is made there. Whatever goes wrong here, the turn goes on.
import { execFile } from 'node:child_process'
import { randomUUID } from 'node:crypto'
import { existsSync, statSync } from 'node:fs'
import { homedir } from 'node:os'
import { delimiter, isAbsolute, join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'

export const name = 'compound'

const WAIT_MS = 1500
const HOOK_TIMEOUT_MS = 10_000
const COMMAND_TIMEOUT_MS = 60_000
const MAX_BACKLOG = 32
const SUMMARY_LENGTH = 120
const SHELLS = new Set(['bash', 'pwsh'])
const TOOLS = new Set([...SHELLS, 'read', 'edit', 'write'])
const SWITCHED = {
  off: 'Automatic recall is off in this conversation. `/compound on` brings it back.',
  on: 'Automatic recall is no longer switched off in this conversation.',
}
const CREDENTIAL = /(KEY|PASSWORD|SECRET|TOKEN)$/i

const textOf = content => content.map(block => block.text ?? '').join('\n')
const modified = file => (existsSync(file) ? statSync(file).mtimeMs : 0)
const atMost = (ms, work) => Promise.race([work, sleep(ms, null, { ref: false })])

// Always an absolute path: given a bare name, Windows looks in the current folder first.
function findProgram(configured) {
  const file = process.platform === 'win32' ? 'compound.exe' : 'compound'
  const onPath = (process.env.PATH ?? '').split(delimiter).map(folder => join(folder.replaceAll('"', ''), file))
  return [configured ?? '', ...onPath].find(path => isAbsolute(path) && existsSync(path))
}

class Compound {
  #settings = Promise.resolve({})

  constructor(program) {
    this.program = program
    this.refreshSettings()
  }

  // Starts a process only if the settings file has changed, or the last attempt failed.
  refreshSettings() {
    this.#settings = this.#settings.then(async known => {
      if (known.file && known.modified === modified(known.file)) return known
      const settings = await this.#run(['dsh-plugin', 'settings'], {}, [], HOOK_TIMEOUT_MS)
      return { ...settings, modified: modified(settings.file) }
    }).catch(() => ({}))
  }

  async hook(event) {
    const { forwardReasoning, keyNames = [] } = await this.#settings
    if (event.hook_event_name === 'Reasoning' && !forwardReasoning) return undefined
    const answer = await this.#run(['hook'], event, keyNames, HOOK_TIMEOUT_MS)
    return { ...answer?.hookSpecificOutput, shown: answer?.systemMessage }
  }

  async command(request) {
    this.refreshSettings()
    const { keyNames = [] } = await this.#settings
    return this.#run(['dsh-plugin', 'command'], request, keyNames, COMMAND_TIMEOUT_MS)
  }

  #run(args, input, keyNames, timeout) {
    return new Promise((resolve, reject) => {
      const program = findProgram(this.program)
      if (!program) throw new Error('it is not on the PATH')
      // DSH's own API key stays behind; those that compound's settings name go along.
      const env = Object.fromEntries(
        Object.entries(process.env).filter(([key]) => keyNames.includes(key) || !CREDENTIAL.test(key)),
      )
      const options = { cwd: homedir(), env, timeout, killSignal: 'SIGKILL', windowsHide: true }
      const child = execFile(program, args, options, (error, out) => (error ? reject(error) : resolve(out)))
      child.stdin.on('error', () => {})
      child.stdin.end(JSON.stringify(input))
    }).then(out => (out.trim() ? JSON.parse(out) : undefined))
  }
}

class Conversation {
  startedAs = 'startup' // Until SessionStart has been sent.
  jobs = new Map() // Each background job's command, by its id.
  paused = new Set() // The ids of calls that were held back, until DSH reports them.
  #answers = []
  #queue = Promise.resolve()
  #backlog = 0
  #overdue = 0 // Events that an earlier step has already waited for in vain.

  constructor(ask) {
    this.ask = ask
  }

  // One at a time, since the hook counts turns and remembers what it has said.
  send(eventName, fields, onDenial) {
    if (this.#backlog >= MAX_BACKLOG) return
    this.#backlog += 1
    this.#queue = this.#queue.then(async () => {
      const { additionalContext: text, permissionDecisionReason: reason, shown } = (await this.ask(eventName, fields)) ?? {}
      if (text && typeof text === 'string') this.#answers.push({ text, shown })
      if (reason && typeof reason === 'string') onDenial?.(reason)
      this.#backlog -= 1
      this.#overdue = Math.max(0, this.#overdue - 1)
    })
  }

  // The reason to hold a command back, if there is one in time.
  async objection(fields, waitMs) {
    let reason
    let isLate = false
    this.send('PreToolUse', fields, text => {
      // Once the command has run, only the cards are still true.
      if (isLate) this.#answers.push({ text: text.slice(text.indexOf('<compound-lessons')) })
      else reason = text
    })
    await this.#settled(waitMs)
    isLate = true
    return reason
  }

  async collect(waitMs) {
    await this.#settled(waitMs)
    return this.#answers.splice(0)
  }

  // A hook that is still late is not waited for again, so a hung one cannot slow every step.
  async #settled(waitMs) {
    if (this.#backlog && !this.#overdue) await atMost(waitMs, this.#queue)
    this.#overdue = this.#backlog
  }
}

function forwardTool(conversation, { name, arguments: input, callId }, result) {
  if (conversation.paused.delete(callId)) return
  const text = textOf(result.content)
  if (TOOLS.has(name)) {
    if (result.value?.jobId) conversation.jobs.set(result.value.jobId, { name, input })
    const fields = { tool_name: name, tool_input: input, tool_use_id: callId, tool_response: text }
    conversation.send('PostToolUse', fields)
  } else if (name === 'job_output' && conversation.jobs.has(input.job_id)) {
    // A background command's output appears only here, and with another marker.
    const job = conversation.jobs.get(input.job_id)
    const response = text.replace(/^\[status: \w+, (exit code: [1-9]\d*).*\]$/m, '[$1]')
    const fields = { tool_name: job.name, tool_input: job.input, tool_use_id: callId }
    conversation.send('PostToolUse', { ...fields, tool_response: response })
  }
}

function reasoningOf(message) {
  const texts = message.content.flatMap(block => {
    if (block.type === 'reasoning') return [block.text]
    if (block.type !== 'tool-call') return []
    return Object.values(JSON.parse(block.arguments)).filter(value => typeof value === 'string')
  })
  return texts.join('\n')
}

export function apply(ctx, config) {
  const compound = new Compound(config?.program)
  const waitMs = config?.waitMs ?? WAIT_MS
  const conversations = new WeakMap()
  const stopping = new Set()
  const silenced = new Set() // Sessions' ids. A subagent follows its parent.

  const cwdOf = session => ctx.get('workingDirectory')?.get(session) ?? session.header.cwd
  const ask = async (session, eventName, fields) => {
    try {
      if (silenced.has(session.header.id) || silenced.has(session.header.parentSession)) return undefined
      const common = { host: 'dsh', session_id: session.header.id, cwd: cwdOf(session) }
      return await compound.hook({ ...common, hook_event_name: eventName, ...fields })
    } catch {
      return undefined
    }
  }
  const conversationOf = session => {
    if (!conversations.has(session)) {
      conversations.set(session, new Conversation((...event) => ask(session, ...event)))
    }
    return conversations.get(session)
  }
  // DSH is pre-release: an event whose shape has changed must not end the turn.
  const quietly = observe => (...args) => {
    try {
      observe(...args)
    } catch {}
  }

  ctx.on('agent/created', quietly(({ agent, source }) => {
    conversationOf(agent.session).startedAs = source ?? 'startup'
  }))

  ctx.on('session/event', quietly((session, { type, data }) => {
    if (type === 'assistant/message') {
      const text = reasoningOf(data.message)
      if (text) conversationOf(session).send('Reasoning', { text })
    } else if (type === 'compaction/end' && !data.error) {
      conversationOf(session).send('SessionStart', { source: 'compact' })
    } else if (type === 'turn/end') {
      // Outside the queue: it has no answer, and extraction must not delay the next prompt.
      const stop = ask(session, 'Stop', {}).finally(() => stopping.delete(stop))
      stopping.add(stop)
    }
  }))
  ctx.effect(() => () => atMost(waitMs, Promise.all(stopping)))

  const objection = async ({ agent, name, arguments: input, callId }) => {
    if (!SHELLS.has(name)) return undefined
    const conversation = conversationOf(agent.session)
    const reason = await conversation.objection({ tool_name: name, tool_input: input, tool_use_id: callId }, waitMs)
    if (reason) conversation.paused.add(callId)
    return reason
  }

  // Never `allow`, which would skip the other listeners.
  ctx.on('tools/pre-execute', async (call, next) => {
    const reason = await objection(call).catch(() => undefined)
    return reason ? { kind: 'deny', reason } : next()
  })

  ctx.on('tools/post-execute', async (call, result, next) => {
    const decision = await next()
    quietly(() => forwardTool(conversationOf(call.agent.session), call, result))()
    return decision
  })

  const forwardPrompts = quietly((session, messages) => {
    const conversation = conversationOf(session)
    // A subagent's task is marked as a user's too.
    const prompts = messages.filter(m => m.source.kind === 'user' && session.header.origin !== 'subagent')
    if (prompts.length) compound.refreshSettings()
    if (conversation.startedAs) conversation.send('SessionStart', { source: conversation.startedAs })
    conversation.startedAs = undefined
    for (const { content } of prompts) conversation.send('UserPromptSubmit', { prompt: textOf(content) })
  })

  ctx.on('agent/pre-step', async ({ agent, messages }, next) => {
    forwardPrompts(agent.session, messages)
    const decision = await next()
    if (decision.kind !== 'enter') return decision
    const answers = await conversationOf(agent.session).collect(waitMs)
    if (!answers.length) return decision
    const content = [{ type: 'text', text: answers.map(({ text }) => text).join('\n\n') }]
    // DSH shows its user a notice's summary, as one line.
    const line = answers.flatMap(({ shown }) => shown || []).join('\n').replaceAll('\ncompound:', ';')
    const summary = line.length > SUMMARY_LENGTH ? `${line.slice(0, SUMMARY_LENGTH - 1).toWellFormed()}…` : line
    const source = { kind: 'plugin:compound', ...(summary && { form: 'notice', summary }) }
    const card = { id: randomUUID(), role: 'user', content, source }
    return { ...decision, messages: [...decision.messages, card] }
  })

  const answer = async ({ agent, rawInput }) => {
    const { id } = agent.session.header
    const typed = rawInput.trim()
    if (Object.hasOwn(SWITCHED, typed)) {
      if (typed === 'off') silenced.add(id)
      else silenced.delete(id)
      return { kind: 'success', text: SWITCHED[typed] }
    }
    const { kind, text } = await compound.command({ cwd: cwdOf(agent.session), input: rawInput, off: silenced.has(id) })
    return { kind, text }
  }

  ctx.inject(['commands'], scope => {
    scope.effect(() => scope.commands.register({
      name: 'compound',
      description: "Saved lessons: show the status, search, turn cards off, or choose the judge's model",
      input: { hint: '[status | search WORDS | report | inbox | log | off | on | model [NAME | off]]' },
      handler: request => answer(request).catch(error => ({
        kind: 'error',
        text: `compound did not answer (${error.message.trim()}). Run \`compound doctor\` in a terminal.`,
      })),
    }))
  })
}
