// What holds work back, the gravest first, each with the control that lifts it.
import { to } from '../core/address.js';
import { h } from '../core/dom.js';
import { ago, capital, distance, plural, soon, short, span, taskRate } from '../core/format.js';
import { deliveryButton, pickupsButton, taskRateButton, workerButton } from '../steer/node.js';
import { limitButton, pauseButton } from '../steer/limit.js';
import { planButton } from '../steer/plan.js';
import { causeOf, gateOf, limitName } from './holds.js';
import { icon } from './icon.js';

/** @import {Child} from '../core/dom.js' */
/** @import {Hold, Limit, Overview, Status, Throttle} from '../core/types.js' */
/** @typedef {{tone: 'good' | 'held' | 'bad', gate?: import('./holds.js').Gate, title: string, detail?: Child, fix?: Child, size?: number}} Finding */

/** @type {Record<string, [string, string]>} */
const reasons = {
  manual: ['pickups are paused', 'An operator paused them'],
  startup: ['the node booted throttled', 'systemThrottle.pausePickups is on'],
  load: ['the node is overloaded', ''],
  memory: ['memory is short', 'Lower max_live_run_memory or max_calls_in_flight, or give the node more memory.'],
  disk: ['the disk is nearly full', 'Free some space, and it releases by itself.'],
  store: ['commits are slow or failing', 'Look at the store and its disk. It releases when commits are quick again.'],
};

/** @param {Throttle} throttle */
export const isPaused = (throttle) => throttle.reasons.some((reason) => reason === 'manual' || reason === 'startup');

/** What turns new work away at the door. @param {Status} status @returns {Finding[]} */
export function refusals(status) {
  /** @type {Finding[]} */
  const found = (status.throttle.details ?? []).map(({ reason, since, setting, limit, current }) => {
    const [cause, advice] = reasons[reason] ?? [reason, ''];
    const chosen = reason === 'manual' || reason === 'startup';
    return {
      tone: 'bad', gate: 'system', title: `New work is refused: ${cause}`,
      detail: chosen ? `${advice}. It has been so for ${distance(since)}, and accepted work goes on.` : `${capital(current)}; ${setting} is ${limit}. It began ${ago(since)}. ${advice}`,
      fix: chosen ? pickupsButton(true, 'primary') : reason === 'load' && taskRateButton(status.rateLimit, 'primary'),
    };
  });
  const where = status.nodes.length > 1 ? ' on this node' : '';
  if (!status.workers.jobWorker.running) {
    found.push({ tone: 'bad', gate: 'system', title: `New runs are refused${where}: the job worker is deactivated`, fix: workerButton('job', false, 'primary') });
  }
  if (!status.workers.taskWorker.running) {
    const detail = `${plural(status.runs.pending, 'run')} and ${plural(status.tasks.ready, 'task')} are waiting.`;
    found.push({ tone: 'bad', gate: 'tasks', title: `No task starts${where}: the task worker is deactivated`, detail, fix: workerButton('task', false, 'primary') });
  }
  return found;
}

/** @param {Status} status */
function outlook({ backlog: { arriving, starting, emptyAt } }) {
  const rates = `${short(arriving)} arrive and ${short(starting)} start each second`;
  if (emptyAt) return `The backlog should be empty ${soon(emptyAt)}.`;
  return arriving > starting ? `The backlog is growing: ${rates}.` : arriving ? `The backlog is steady: ${rates}.` : '';
}

/** The control for whatever a hold names. @param {Hold} hold @param {Status} status @param {Limit[]} limits @returns {Child} */
export function fixFor(hold, status, limits) {
  const named = hold.named && limits.find((limit) => limit.name === hold.limit);
  if (named) return hold.paused === 'operator' ? pauseButton(named, named.paused ? undefined : hold.key, 'primary') : limitButton(named, 'primary');
  if (hold.limit === 'task_worker_enabled') return !status.workers.taskWorker.running && workerButton('task', false, 'primary');
  if (hold.limit.startsWith('task_worker')) return taskRateButton(status.rateLimit, 'primary');
  if (gateOf(hold) === 'quotas') return planButton('primary');
  return hold.limit === 'concurrency' && h('a.button', { href: to('/limits') }, 'See who holds the keys');
}

/** @param {Limit} limit @returns {Finding} */
function namedLimit(limit) {
  const allows = [limit.rate, limit.concurrency && `${limit.concurrency} at once`].filter(Boolean).join(' and ');
  const [busiest] = limit.keys;
  const pausedKey = limit.keys.find(({ key, waiting }) => waiting && limit.pausedKeys?.includes(key));
  const paused = limit.paused || !!pausedKey;
  return {
    tone: paused ? 'bad' : 'held', gate: 'limits', size: limit.waiting, title: `${subject(limit.waiting, 'task')} for the limit ${limit.name}`,
    detail: [
      paused ? `An operator has paused ${limit.paused ? 'it' : `its key ${pausedKey?.key}`}.` : allows && `It allows ${allows}.`,
      limit.pausedUntil && `The downstream asked callers to stay away; they return ${soon(limit.pausedUntil)}.`,
      limit.currentRate && limit.currentRate !== limit.rate && `It has slowed to ${limit.currentRate} for the downstream’s sake.`,
      !paused && busiest?.key && `The busiest key is ${busiest.key}.`,
    ].filter(Boolean).join(' '),
    fix: paused ? pauseButton(limit, limit.paused ? undefined : pausedKey?.key, 'primary') : limitButton(limit, 'primary'),
  };
}

/** @param {number} n @param {string} noun */
const subject = (n, noun) => `${plural(n, noun)} ${n === 1 ? 'waits' : 'wait'}`;

/** @param {Overview} overview @param {Limit[]} limits @param {import('./backlog.js').Share[]} pending @returns {Finding[]} */
export function findings({ status, samples, heldByStepRate }, limits, pending) {
  const { tasks, delivery, rateLimit } = status;
  const found = refusals(status);
  const full = samples.slice(-5).reduce((sum, sample) => sum + sample.refusedFull, 0);
  if (full) {
    found.push({ tone: 'bad', gate: 'quotas', title: 'New runs are refused: the buffer is full', detail: `${plural(full, 'request')} got a 429 in the last 10 seconds.`, fix: planButton('primary') });
  }
  for (const node of status.throttle.engaged ? [] : status.nodes.filter((other) => other.throttle.engaged)) {
    found.push({ tone: 'bad', gate: 'system', title: `The node ${node.name} refuses new work`, detail: `${capital(node.throttle.reasons.map((r) => reasons[r]?.[0] ?? r).join(', and '))}.` });
  }
  const held = limits.filter((limit) => limit.waiting).map(namedLimit);
  const lasting = (samples.at(-1)?.oldestWait ?? 0) >= 1; // on any busy node, something waits a moment for its turn
  for (const { hold, runs } of pending) {
    const said = hold.limit === 'task_worker_enabled' && !status.workers.taskWorker.running;
    if (said || (hold.limit === 'task_worker_thread_count' && !lasting)) continue;
    held.push({
      tone: 'held', gate: gateOf(hold), size: runs, title: `${subject(runs, 'run')} for ${limitName(hold)}`,
      detail: `${causeOf(hold)} ${pending.length === 1 ? outlook(status) : ''}`, fix: fixFor(hold, status, limits),
    });
  }
  if (tasks.ready && lasting && status.workers.taskWorker.running && !pending.some(({ hold }) => gateOf(hold) === 'tasks')) {
    const ready = { limit: rateLimit.rateLimit ? 'task_worker_rate_limit' : 'max_calls_in_flight', value: taskRate(rateLimit), position: 0, estimatedStart: null };
    held.push({ tone: 'held', gate: 'tasks', size: tasks.ready, title: `${subject(tasks.ready, 'task')} for ${limitName(ready)}`, detail: rateLimit.rateLimit ? causeOf(ready) : 'The org has its share of this node’s calls in flight (max_calls_in_flight).', fix: fixFor(ready, status, limits) });
  }
  if (heldByStepRate) {
    held.push({
      tone: 'held', gate: 'quotas', size: heldByStepRate, title: `At least ${subject(heldByStepRate, 'run')} for the step rate`,
      detail: 'The plan limits how fast one run starts its tasks (stepRate).', fix: planButton('primary'),
    });
  }
  if (delivery.deferred && delivery.oldestAge >= 1) {
    held.push({
      tone: 'held', gate: 'delivery', size: delivery.deferred, title: `${subject(delivery.deferred, 'event')} to be delivered`,
      detail: `The oldest has waited ${span(delivery.oldestAge * 1000)}.`, fix: deliveryButton(delivery, 'primary'),
    });
  }
  return [...found, ...held.sort((a, b) => a.tone.localeCompare(b.tone) || (b.size ?? 0) - (a.size ?? 0))];
}

/** @param {Finding} finding */
export const findingView = ({ tone, title, detail, fix }) => h('.finding', { key: title.replace(/(^| )[\d,]+ /, ''), class: tone },
  icon(tone), h('div', h('strong', title), detail && h('p', detail)),
  h('.actions', fix || (fix === null && h('span.quiet', 'Your role cannot change this'))));
