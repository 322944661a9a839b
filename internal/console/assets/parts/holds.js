// Why a run waits, in words.
import { capital, count, soon } from '../core/format.js';

/** @import {Hold, Run, Wait} from '../core/types.js' */
/** @typedef {'system' | 'delivery' | 'quotas' | 'limits' | 'tasks'} Gate */

/** @type {Record<string, {gate: Gate, name: string, cause: (value: string) => string}>} */
const limits = {
  runs: { gate: 'quotas', name: 'the org’s quota', cause: (v) => `the plan limits run starts to ${v}` },
  runsPerSource: { gate: 'quotas', name: 'a source’s quota', cause: (v) => `the plan limits run starts from one source to ${v}` },
  stepRate: { gate: 'quotas', name: 'the step rate', cause: (v) => `the plan limits task starts in one run to ${v}` },
  concurrency: { gate: 'limits', name: 'a concurrency key', cause: (v) => `only ${v || 'so many'} may run at once` },
  debounce: { gate: 'limits', name: 'debounce', cause: () => 'it is debounced, and waits for a quiet period' },
  task_worker_rate_limit: { gate: 'tasks', name: 'the task rate limit', cause: (v) => `task starts are limited to ${v} in all` },
  task_worker_enabled: { gate: 'tasks', name: 'the task worker', cause: () => 'the task worker is deactivated' },
  task_worker_thread_count: { gate: 'tasks', name: 'a thread', cause: (v) => `this node is busy with earlier runs, at a thread count of ${v}` },
  max_calls_in_flight: { gate: 'tasks', name: 'a call slot', cause: (v) => `the org has its share of this node’s ${v} calls in flight (max_calls_in_flight)` },
  max_live_run_memory: { gate: 'tasks', name: 'memory', cause: (v) => `runs under way fill this node’s ${v} for runs (max_live_run_memory)` },
  steward: { gate: 'limits', name: 'the steward', cause: () => 'the node that keeps the cluster’s limits does not answer' },
};

/** @param {Pick<Hold, 'limit' | 'named'>} hold */
const known = (hold) => (hold.named || !Object.hasOwn(limits, hold.limit) ? undefined : limits[hold.limit]);

/** Completes "waits for". @param {Pick<Hold, 'limit' | 'named'>} hold */
export const limitName = (hold) => known(hold)?.name ?? `the limit ${hold.limit}`;

/** @param {Hold} hold @returns {Gate} */
export const gateOf = (hold) => known(hold)?.gate ?? 'limits';

/** @param {Hold} hold */
export function causeOf(hold) {
  const key = [hold.scope && ` in ${hold.scope}`, hold.key && ` for the key ${hold.key}`].filter(Boolean).join('');
  const paused = hold.paused && `${hold.paused === 'operator' ? 'an operator has paused' : 'the downstream has paused'} ${hold.limit}`;
  return `${capital(paused || (known(hold)?.cause(hold.value ?? '') ?? `the limit ${hold.limit} allows ${hold.value}`))}${key}.`;
}

/** @param {Hold} hold */
export const placeOf = (hold) => [hold.position && `number ${count(hold.position)} in line`, hold.estimatedStart && `due ${soon(hold.estimatedStart)}`].filter(Boolean).join(', ');

/** @type {Record<string, string>} */
const awaited = { time: 'sleeps', retry: 'will try again', event: 'waits for an event', approval: 'waits for an approval', child: 'waits for a child run' };

/** @param {Wait} wait */
export const waitInWords = (wait) => `${wait.task.split('/').pop()} ${awaited[wait.for]}${wait.until ? `, due ${soon(wait.until)}` : ''}`;

/** One line on why a run is as it is. @param {Run} run */
export function runNote({ heldBy, waitsFor, error, reason }) {
  if (heldBy) return [`Waits for ${limitName(heldBy)}`, heldBy.key, placeOf(heldBy)].filter(Boolean).join(' · ');
  if (error) return error.detail || error.title || error.type;
  return waitsFor ? waitInWords(waitsFor[0]) : capital(reason ?? '');
}
