// The controls of a node and of the throttles. Each is null for a caller who may not use it.
import { call } from '../core/api.js';
import { h } from '../core/dom.js';
import { may } from '../core/session.js';
import { button, field, input } from '../parts/controls.js';
import { ask, closeDialog } from '../parts/dialog.js';
import { confirmed } from '../parts/toast.js';
import { simulator } from './simulator.js';

/** @param {boolean} paused @param {string} [look] */
export function pickupsButton(paused, look) {
  if (!may('instance')) return null;
  const set = () => confirmed(call('PUT', '/v1/throttle', { paused: !paused }), paused ? 'Pickups are restarted.' : 'Pickups are paused.');
  if (paused) return button('Restart pickups', set, { class: look, icon: 'play' });
  return button('Pause pickups', () => ask({
    title: 'Pause pickups on all nodes?', verb: 'Pause', danger: true, submit: set,
    body: () => h('p', 'New runs get a 503, folders are left alone and schedules hold their tick, for every org. Accepted work goes on. It lasts until someone restarts pickups.'),
  }), { class: look, icon: 'pause' });
}

const workers = {
  task: { path: '', effect: 'Tasks in flight finish, and this node starts no more. Runs are still accepted, and wait.' },
  job: { path: 'jobWorker/', effect: 'This node accepts no new runs. Those that it has go on.' },
};

/** @param {keyof typeof workers} kind @param {boolean} running @param {string} [look] */
export function workerButton(kind, running, look) {
  if (!may('instance')) return null;
  const verb = running ? 'deactivate' : 'activate';
  const set = () => confirmed(call('POST', `/workflow_engine/${workers[kind].path}${verb}`), `The ${kind} worker is ${verb}d.`);
  if (!running) return button(`Activate ${kind} worker`, set, { class: look, icon: 'play' });
  return button(`Deactivate ${kind} worker`, () => ask({
    title: `Deactivate the ${kind} worker?`, verb: 'Deactivate', danger: true, submit: set, body: () => h('p', workers[kind].effect),
  }), { class: look, icon: 'pause' });
}

/** @param {import('../core/types.js').RateLimit} limit @param {string} [look] */
export function taskRateButton(limit, look) {
  const edit = () => {
    const simulation = simulator((v) => ({ taskRate: `${v.rateLimit}/${v.rateLimitPeriod}s` }));
    ask({
      title: 'Task rate limit', verb: 'Apply',
      body: () => [
        h('p.quiet', 'It applies to this node at once, waiting work included, and lasts until the node restarts.'),
        h('.row',
          field('Task starts', input('rateLimit', limit.rateLimit, { type: 'number', min: 0, required: true }), '0 is no limit'),
          field('In seconds', input('rateLimitPeriod', limit.rateLimitPeriod, { type: 'number', min: 1, required: true })),
          field('Threads', input('threadCount', limit.threadCount, { type: 'number', min: 1, max: 4, required: true }))),
        simulation(),
      ],
      submit: (v) => confirmed(call('PUT', '/workflow_engine/workers/rate_limit',
        { rateLimit: +v.rateLimit, rateLimitPeriod: +v.rateLimitPeriod, threadCount: +v.threadCount }), 'The task rate limit is changed.'),
    });
  };
  return may('instance') ? button('Change task rate', edit, { class: look }) : null;
}

/** @param {import('../core/types.js').Delivery} delivery @param {string} [look] */
export function deliveryButton(delivery, look) {
  const reset = () => confirmed(call('DELETE', '/v1/delivery'), 'The settings decide the delivery throttle again.').then(closeDialog);
  const edit = () => ask({
    title: 'Delivery throttle', verb: 'Apply',
    body: () => [
      h('p.quiet', 'Past this many at a time, a node stores an event and delivers it in the background. It applies to all nodes, and lasts through restarts.'),
      field('Events handled inside requests', input('throttle', delivery.throttle, { type: 'number', min: 0, required: true }), '0 defers all'),
      delivery.overridden && h('div', button('Go back to the settings’ value', reset, { class: 'small' })),
    ],
    submit: (v) => confirmed(call('PUT', '/v1/delivery', { throttle: +v.throttle }), 'The delivery throttle is changed.'),
  });
  return may('instance') ? button('Change delivery throttle', edit, { class: look }) : null;
}
