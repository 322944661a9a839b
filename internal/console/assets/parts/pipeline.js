// The five gates in the order that work meets them, with what waits at each.
import { to } from '../core/address.js';
import { h } from '../core/dom.js';
import { allowance, count, plural, short, taskRate } from '../core/format.js';
import { meter } from './content.js';
import { gateOf } from './holds.js';

/** @import {Limit, Overview, Sample} from '../core/types.js' */

/** A figure for each second, over the last few samples. @param {Sample[]} samples @param {(sample: Sample) => number} read */
export function rateOf(samples, read) {
  const seconds = samples.reduce((sum, sample) => sum + sample.seconds, 0);
  return seconds && samples.reduce((sum, sample) => sum + read(sample), 0) / seconds;
}

/** @param {Overview} overview @param {Limit[]} limits @param {import('./backlog.js').Share[]} pending @param {import('./findings.js').Finding[]} found */
export function pipeline({ status, usage, samples, heldByStepRate }, limits, pending, found) {
  const { throttle, delivery, tasks, rateLimit, workers } = status;
  const recent = samples.slice(-5);
  /** @param {string} gate */
  const pendingAt = (gate) => pending.reduce((sum, { hold, runs }) => sum + (gateOf(hold) === gate ? runs : 0), 0);
  const quota = usage.quotas.filter((q) => q.limit && q.name.startsWith('runs')).sort((a, b) => b.used / allowance(b.limit) - a.used / allowance(a.limit))[0];
  const [busiest] = limits.filter((limit) => limit.waiting || limit.used || limit.holding).sort((a, b) => b.waiting - a.waiting);
  const open = !throttle.engaged && workers.jobWorker.running;
  const gates = [
    { gate: 'system', name: 'System throttle', page: '/system', figure: open ? 'Open' : 'Closed', unit: '', note: throttle.engaged ? `Reason: ${throttle.reasons.join(', ')}` : open ? 'Takes new work' : 'Job worker is off' },
    { gate: 'delivery', name: 'Delivery', page: '/system', figure: count(delivery.deferred), unit: 'deferred', note: 'Events in requests', use: meter(delivery.inProgress, delivery.throttle) },
    {
      gate: 'quotas', name: 'Plan quotas', page: '/limits', figure: count(pendingAt('quotas') + heldByStepRate), unit: 'waiting',
      note: quota ? `${quota.source ?? 'Runs'}: ${quota.limit}` : `Plan: ${usage.plan}`, use: quota && meter(quota.used, allowance(quota.limit)),
    },
    {
      gate: 'limits', name: 'Keys and limits', page: '/limits', figure: count(pendingAt('limits') + limits.reduce((sum, limit) => sum + limit.waiting, 0)), unit: 'waiting',
      note: busiest ? `${busiest.name}: ${busiest.paused ? 'paused' : busiest.currentRate || busiest.rate || `${busiest.concurrency} at once`}` : pendingAt('limits') ? 'Runs wait for their keys' : limits.length ? 'None in use' : 'No named limits',
      use: busiest && busiest.keys.slice(0, 1).map((key) => (busiest.rate ? meter(key.used, allowance(busiest.rate)) : meter(key.holding, busiest.concurrency ?? 0))),
    },
    {
      gate: 'tasks', name: 'Task rate', page: '/system', figure: count(pendingAt('tasks') + tasks.ready), unit: 'waiting',
      note: workers.taskWorker.running ? `Starts: ${taskRate(rateLimit) || 'no limit'}` : 'Task worker is off',
      use: rateLimit.rateLimit > 0 && meter(Math.min(rateLimit.rateLimit, Math.round(rateOf(recent, (s) => s.taskStarts) * rateLimit.rateLimitPeriod)), rateLimit.rateLimit),
    },
  ];
  /** @param {string} name @param {number} rate @param {string} note */
  const end = (name, rate, note) => h('li.end', h('h2', name), h('p.figure', h('b', short(rate)), 'runs/s'), h('p.note', note));
  return h('ol.pipeline', { 'aria-label': 'The gates that work passes' },
    end('Accepted', rateOf(recent, (s) => s.accepted), `${short(rateOf(recent, (s) => s.refused))}/s refused`),
    gates.map(({ gate, name, page, figure, unit, note, use }) => h('li.gate', { class: found.find((f) => f.gate === gate)?.tone ?? 'good' },
      h('a', { href: to(page) }, h('h2', name), h('p.figure', h('b', figure), unit), h('p.note', { title: note }, note), use))),
    end('Ended', rateOf(recent, (s) => s.completed + s.faulted), `${plural(tasks.inFlight, 'call')} in flight`));
}
