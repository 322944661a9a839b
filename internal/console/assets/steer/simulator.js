// Tries the edit in a dialog on recent traffic, beside the limits in force.
import { call } from '../core/api.js';
import { h } from '../core/dom.js';
import { count, dateTime, instant, plural, sentence, span } from '../core/format.js';
import { chart } from '../parts/chart.js';
import { table } from '../parts/content.js';
import { button, select, valuesOf } from '../parts/controls.js';

/** @import {Forecast, Simulation} from '../core/types.js' */

/** @typedef {[label: string, read: (f: Forecast) => number, spell: (n: number) => string]} Measure */

/** @param {number} n */
const seconds = (n) => span(n * 1000);

/** @param {string} [limit] the named limit that is being edited @returns {Measure[]} */
const measures = (limit) => [
  ...limit === undefined ? [] : /** @type {Measure[]} */ ([
    [`Median wait for ${limit}`, (f) => f.limits?.[limit]?.median ?? 0, seconds], [`Longest wait for ${limit}`, (f) => f.limits?.[limit]?.longest ?? 0, seconds]]),
  ['Median wait to start', (f) => f.medianWait, seconds], ['Longest wait to start', (f) => f.longestWait, seconds],
  ['Peak backlog', (f) => f.peakBacklog, count], ['Refused', (f) => f.refused, count], ['All done after', (f) => f.done, seconds],
];

/** @param {Simulation} simulation @param {string | undefined} limit @param {{at?: number}} pointer */
function outcome({ runs, from, before, after, notes = [] }, limit, pointer) {
  if (!from || !before || !after) return h('p.quiet', 'No runs arrived in that time, so there is nothing to replay.');
  const offsets = [...new Set([...before.backlog, ...after.backlog].map((step) => step.at))].sort((a, b) => a - b);
  const times = offsets.map((at) => instant(from) + at * 1000);
  /** @param {Forecast} forecast */
  const values = (forecast) => offsets.map((at) => forecast.backlog.findLast((step) => step.at <= at)?.waiting ?? 0);
  return [
    table(measures(limit), ([label]) => label, [
      ['', ([label]) => label, 'fill'],
      ['In force', ([, read, spell]) => spell(read(before)), 'number'],
      ['This edit', ([, read, spell]) => h('strong.tinted', { class: ['good', '', 'held'][Math.sign(read(after) - read(before)) + 1] }, spell(read(after))), 'number'],
    ]),
    before.peakBacklog + after.peakBacklog > 0 && chart({
      title: 'Backlog', times, from: times[0], until: Math.max(times[times.length - 1], times[0] + 1000), pointer,
      series: [{ label: 'In force', tone: 'cancelled', values: values(before) }, { label: 'This edit', tone: 'running', values: values(after) }],
    }),
    h('small.quiet', `${plural(runs, 'run')} accepted since ${dateTime(from)}, replayed in virtual time.`),
    notes.length > 0 && h('details', h('summary', plural(notes.length, 'caveat')), notes.map((note) => h('p', h('small.quiet', note)))),
  ];
}

/** @param {(values: Record<string, string>) => object} editOf makes the request of the dialog's fields @param {string} [limit] */
export function simulator(editOf, limit) {
  /** @type {{result: Simulation, values: string} | undefined} */
  let last;
  const pointer = {};
  const form = () => /** @type {HTMLFormElement} */ (document.querySelector('dialog form'));
  const typed = () => JSON.stringify(valuesOf(form()));
  let error = '';
  async function run() {
    if (!form().reportValidity()) return;
    const [values, asTyped] = [valuesOf(form()), typed()];
    [last, error] = await call('POST', '/v1/simulations', { since: values.since, ...editOf(values) })
      .then((result) => [{ result: /** @type {Simulation} */ (result), values: asTyped }, ''], (refusal) => [undefined, sentence(refusal)]);
  }
  return () => h('.simulator.stack',
    h('.actions', h('span.grow', 'Try it on the traffic of the last'),
      select('since', '1h', [['15m', '15 minutes'], ['1h', 'hour'], ['24h', 'day']], { 'aria-label': 'How much traffic to replay' }), button('Simulate', run)),
    error && h('p.notice.bad', { role: 'alert' }, error),
    last && h('.stack', { class: last.values !== typed() && 'outdated', role: 'status' }, outcome(last.result, limit, pointer)));
}
