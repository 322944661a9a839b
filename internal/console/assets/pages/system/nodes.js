import { get } from '../../core/api.js';
import { h } from '../../core/dom.js';
import { count, distance, plural, span, taskRate } from '../../core/format.js';
import { watch } from '../../core/live.js';
import { badge, card, loaded, quiet, table } from '../../parts/content.js';
import { isPaused } from '../../parts/findings.js';
import { deliveryButton, pickupsButton, taskRateButton, workerButton } from '../../steer/node.js';

/**
 * @import {Child} from '../../core/dom.js'
 * @import {Status} from '../../core/types.js'
 */

/** @param {string} name @param {string} about @param {Child} state @param {Child} control */
const lever = (name, about, state, control) => h('.lever', h('div', h('h3', name), h('p.quiet', about)), h('div', state), h('.actions', control));

/** @param {boolean} running */
const activity = (running) => (running ? badge('good', 'active') : badge('bad', 'deactivated'));

/** @param {Status} status */
const view = ({ nodes, throttle, delivery, workers: { taskWorker, jobWorker }, rateLimit }) => [
  card('Nodes', null, table(nodes, (node) => node.name + node.startedAt, [
    ['Node', (node) => [h('strong', node.name), nodes.length > 1 && quiet([node.answering && ' · this one', node.steward && ' · admits runs'])]],
    ['System throttle', (node) => (node.throttle.engaged ? badge('bad', 'engaged') : badge('good', 'released'))],
    ['Reason', (node) => node.throttle.details?.map((d) => `${d.reason} for ${distance(d.since)}`).join(', ') || quiet('–'), 'fill'],
    ['Tasks', (node) => (node.role === 'front' || !node.workers.taskWorker.running ? quiet('starts none') : taskRate(node.rateLimit) || quiet('no limit')), 'wide'],
    ['Role', (node) => node.role, 'wide'],
    ['Version', (node) => h('span.mono.clip', node.version || 'booting'), 'wide'],
    ['Up for', (node) => distance(node.startedAt), 'number'],
  ])),
  card('All nodes', null,
    lever('Pickups', 'New work of every kind: requests, folders and schedules.',
      isPaused(throttle) ? badge('bad', 'paused') : badge('good', 'on'), pickupsButton(isPaused(throttle))),
    lever('Delivery throttle', `Events handled inside requests at a time. ${delivery.overridden ? 'Set through the API.' : 'From the settings.'}`,
      [h('strong', `${count(delivery.inProgress)} of ${count(delivery.throttle)}`), quiet(` · ${count(delivery.deferred)} deferred${delivery.deferred ? `, for up to ${span(delivery.oldestAge * 1000)}` : ''}`)],
      deliveryButton(delivery))),
  card(['This node ', quiet(`until it restarts${nodes.length > 1 ? '; open another’s own address to steer it' : ''}`)], null,
    lever('Task rate limit', 'How fast it starts tasks.', [h('strong', taskRate(rateLimit) || 'No limit'), quiet(` · ${plural(rateLimit.threadCount, 'thread')}`)], taskRateButton(rateLimit)),
    lever('Task worker', 'Whether it starts tasks.', activity(taskWorker.running), workerButton('task', taskWorker.running)),
    lever('Job worker', 'Whether it accepts new runs.', activity(jobWorker.running), workerButton('job', jobWorker.running))),
];

/** @type {import('../../main.js').Page} */
export function nodesTab({ signal }) {
  const status = watch(signal, () => /** @type {Promise<Status>} */ (get('/v1/status')), 2000);
  return () => loaded(status, view);
}
