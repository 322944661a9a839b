// The API's replies, as far as the console reads them. /openapi.json has them in full.

/**
 * @template T
 * @typedef {{items: T[], next: string | null}} Page
 */

/**
 * @typedef {null | boolean | number | string | Json[] | {[key: string]: Json}} Json
 * @typedef {{signedIn: boolean, name?: string, role?: string, org?: string, instance?: boolean}} Session
 * @typedef {{line?: number, column?: number, message: string}} Mistake
 *
 * @typedef {{limit: string, named?: boolean, value?: string, key?: string, scope?: string, paused?: string, holders?: string[], position: number, estimatedStart: string | null}} Hold
 * @typedef {{type: string, status: number, title?: string, detail?: string, instance?: string}} Fault
 * @typedef {{task: string, for: string, until?: string, child?: string}} Wait
 * @typedef {{id: string, workflow: string, version: string, source: string, parent?: string, status: string, reason?: string, inFavourOf?: string,
 *   priority?: number, input: Json, output: Json, error: Fault | null, createdAt: string, startedAt: string | null, endedAt: string | null,
 *   heldBy: Hold | null, waitedFor?: string, waitsFor?: Wait[]}} Run
 * @typedef {{name: string, path: string, kind: string, attempt: number, status: string, readyAt?: string, heldBy?: string, pushedBack?: number, startedAt: string,
 *   endedAt: string | null, output: Json, outputSize?: number, error: Fault | null, child?: string}} Task
 *
 * @typedef {{namespace: string, name: string, version: string, title?: string, createdAt: string, versions?: string[], definition?: string}} Workflow
 * @typedef {{name: string, path: string, kind: string, detail?: string, limits?: string[], conditional?: boolean, next: string[], groups?: StepGroup[]}} Step
 * @typedef {{label?: string, tasks: Step[]}} StepGroup
 * @typedef {{type?: string, description?: string, default?: Json, enum?: Json[], required?: string[], properties?: Record<string, Schema>}} Schema
 * @typedef {{tasks: Step[], reused?: StepGroup[], inputSchema?: Schema}} Graph
 * @typedef {{errors: Mistake[], workflow?: string, version?: string, stored?: boolean, graph?: Graph}} Validation
 * @typedef {{id: string, kind: string, workflow?: string, when: string, enabled: boolean, heldBy?: string, nextAt: string | null, lastAt: string | null,
 *   lastRun?: string, lastError: {message: string} | null}} Trigger
 * @typedef {{choice: string, comment?: string, by: string, at: string}} Answer
 * @typedef {{id: string, run: string, workflow: string, title: string, detail?: string, choices: string[], approvers?: string[], quorum: number,
 *   askedAt: string, status: string, choice?: string, answers: Answer[] | null}} Approval
 *
 * @typedef {{engaged: boolean, reasons: string[], details?: {reason: string, since: string, setting: string, limit: string, current: string}[]}} Throttle
 * @typedef {{rateLimit: number, rateLimitPeriod: number, threadCount: number}} RateLimit
 * @typedef {{throttle: number, inProgress: number, overridden: boolean, deferred: number, oldestAge: number}} Delivery
 * @typedef {{name: string, startedAt: string, throttle: Throttle, role: string, version: string, steward: boolean, answering: boolean,
 *   rateLimit: RateLimit, workers: Status['workers']}} ClusterNode
 * @typedef {{version: string, startedAt: string, workers: Record<'jobWorker' | 'taskWorker', {running: boolean}>, rateLimit: RateLimit, throttle: Throttle,
 *   nodes: ClusterNode[], backlog: {heldBy: Hold | null, arriving: number, starting: number, emptyAt: string | null}, delivery: Delivery,
 *   runs: Record<'pending' | 'active' | 'completed' | 'faulted' | 'cancelled', number>, tasks: Record<'ready' | 'inFlight' | 'started', number>}} Status
 * @typedef {{name: string, source?: string, limit?: string, used: number, waiting: number}} QuotaUse
 * @typedef {{org: string, plan: string, quotas: QuotaUse[]}} Usage
 * @typedef {Record<'at' | 'seconds' | 'accepted' | 'started' | 'completed' | 'faulted' | 'taskStarts' | 'refused' | 'refusedFull' | 'backlog' | 'ready'
 *   | 'oldestWait' | 'taskLimit' | 'runLimit', number> & {throttled: boolean}} Sample
 * @typedef {{status: Status, usage: Usage, heldByStepRate: number, samples: Sample[], elsewhere?: {org: string, waiting: number}[]}} Overview
 *
 * @typedef {{used: number, holding: number, waiting: number, currentRate?: string, pausedUntil?: string}} KeyUse
 * @typedef {KeyUse & {key: string, holders?: string[], waiters?: string[]}} LimitKey
 * @typedef {{rate?: string, concurrency?: number, adaptive?: boolean, giveUpAfter?: string}} LimitSpec
 * @typedef {LimitSpec & KeyUse & {name: string, paused: boolean, pausedKeys?: string[], keys: LimitKey[]}} Limit
 * @typedef {KeyUse & {name: string, limit: number, keys: LimitKey[]}} Concurrency
 * @typedef {{name: string, builtin: boolean, extends?: string, limits: Record<string, string | number | null>, sets?: string[]}} Plan
 * @typedef {{name: string, plan: string, weight: number, egress: string[], shell: boolean, retention?: string, faultedRetention?: string}} Org
 * @typedef {{refused: number, peakBacklog: number, medianWait: number, longestWait: number, done: number,
 *   limits?: Record<string, {median: number, longest: number}>, backlog: {at: number, waiting: number}[]}} Forecast
 * @typedef {{runs: number, from?: string, before?: Forecast, after?: Forecast, notes?: string[]}} Simulation
 */

export {};
