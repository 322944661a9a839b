import { to } from '../core/address.js';
import { get, list, now } from '../core/api.js';
import { h } from '../core/dom.js';
import { count, distance, sentence, span } from '../core/format.js';
import { watch } from '../core/live.js';
import { orgName } from '../core/session.js';
import { shares } from '../parts/backlog.js';
import { chart, roundUp } from '../parts/chart.js';
import { card, empty, heading, loaded, moment, runLink, table, workflowLink } from '../parts/content.js';
import { segments } from '../parts/controls.js';
import { findings, findingView, isPaused } from '../parts/findings.js';
import { runNote } from '../parts/holds.js';
import { pipeline, rateOf } from '../parts/pipeline.js';
import { pickupsButton } from '../steer/node.js';

/** @import {Concurrency, Limit, Overview, Page, Run, Sample} from '../core/types.js' */

const MINUTE = 60000;
const MOST_FINDINGS = 4;

/** @typedef {Overview & {sampler: string}} Reading The sampler is the node whose samples these are. */

/**
 * Asks only for the samples that are new. A load balancer may pass each request to
 * another node, so the charts stay with one for as long as it answers now and then.
 * @param {Reading | undefined} last @returns {Promise<Reading>}
 */
async function load(last) {
  const after = last?.samples.at(-1)?.at;
  const overview = /** @type {Overview} */ (await get('/v1/overview', { after }));
  const sampler = overview.status.nodes.find((node) => node.answering)?.name ?? '';
  if (last && after && sampler !== last.sampler) {
    return after > now() - MINUTE / 2 ? { ...overview, sampler: last.sampler, samples: last.samples } : load(undefined);
  }
  return { ...overview, sampler, samples: [...last?.samples ?? [], ...overview.samples].filter(({ at }) => at > now() - 15 * MINUTE) };
}

/** @param {number} seconds */
const roundTime = (seconds) => [1, 2, 4, 10, 20, 30, 60, 120, 240, 600, 1200, 1800].find((step) => step >= seconds) ?? 3600 * roundUp(seconds / 3600);

/** @param {Sample[]} all @param {number} width in milliseconds @param {{at?: number}} pointer */
function charts(all, width, pointer) {
  const until = all.at(-1)?.at ?? now();
  const samples = all.filter(({ at }) => at >= until - width);
  // A young node's few samples fill the chart, rather than a corner of it.
  const from = Math.min(until - MINUTE / 2, samples[0]?.at ?? until);
  const common = { times: samples.map((s) => s.at), from, until, pointer, shaded: samples.map((s) => s.throttled) };
  const smoothing = Math.floor(samples.length / 100); // more points than a chart has room for would only be noise
  /** @param {(sample: Sample) => number} read */
  const rate = (read) => samples.map((_, i) => rateOf(samples.slice(Math.max(0, i - smoothing), i + 1), read));
  return h('.charts', [
    chart({ ...common, title: 'Task starts a second', series: [
      { label: 'Started', tone: 'running', values: rate((s) => s.taskStarts) },
      { label: 'Limit', tone: 'held', shape: 'limit', values: samples.map((s) => s.taskLimit) }] }),
    chart({ ...common, title: 'Run starts a second', series: [
      { label: 'Accepted', tone: 'cancelled', shape: 'line', values: rate((s) => s.accepted) },
      { label: 'Started', tone: 'running', values: rate((s) => s.started) },
      { label: 'Mean quota', tone: 'held', shape: 'limit', values: samples.map((s) => s.runLimit) }] }),
    chart({ ...common, title: 'Backlog', ceiling: (most) => roundUp(Math.max(4, most)), series: [
      { label: 'Runs', tone: 'held', values: samples.map((s) => s.backlog) },
      { label: 'Tasks', tone: 'waiting', shape: 'line', values: samples.map((s) => s.ready) }] }),
    chart({ ...common, title: 'Oldest wait', spell: (s) => span(s * 1000), ceiling: roundTime, series: [{ label: 'Waited', tone: 'held', values: samples.map((s) => s.oldestWait) }] }),
    chart({ ...common, title: 'Refusals a second', series: [{ label: 'Requests', tone: 'bad', values: rate((s) => s.refused) }] }),
    chart({ ...common, title: 'Endings a second', series: [
      { label: 'Completed', tone: 'good', values: rate((s) => s.completed) },
      { label: 'Faulted', tone: 'bad', shape: 'line', values: rate((s) => s.faulted) }] }),
  ].map((figure) => h('.card', figure)));
}

/** @param {Overview} overview @param {import('../core/live.js').Live<[Limit[], Concurrency[]]>} keyed */
function verdict(overview, keyed) {
  const { status, elsewhere, samples } = overview;
  const [limits, rules] = keyed.value ?? [[], []];
  const pending = shares(overview, rules);
  const found = findings(overview, limits, pending);
  const idle = !status.runs.active && !samples.some((s) => s.accepted);
  const others = elsewhere?.map(({ org, waiting }) => h('a.button.small', { href: to('/', { org }) }, `${org}: ${count(waiting)} waiting`));
  return [
    h('.findings', found.slice(0, MOST_FINDINGS).map(findingView),
      found.length > MOST_FINDINGS && h('a', { href: to('/limits') }, `and ${found.length - MOST_FINDINGS} more`),
      keyed.error && h('p.notice.bad', 'The use of named limits and keys could not be loaded. ', sentence(keyed.error)),
      !found.length && keyed.value && !keyed.error && findingView({
        tone: 'good', title: `Nothing is holding work back${others ? ` in ${orgName()}` : ''}`,
        detail: idle ? 'No runs have arrived of late.' : 'Every gate is open, and work starts as it arrives.',
        fix: idle && h('a.button', { href: to('/workflows') }, 'Go to workflows'),
      }),
      others && h('.actions', h('span.quiet', 'In other orgs'), others)),
    pipeline(overview, limits, pending, found),
  ];
}

/** @type {import('../main.js').Page} */
export function overviewPage({ signal }) {
  const overview = watch(signal, load, 2000);
  // These read the store, which may be the very trouble, so the rest does not wait for them.
  const keyed = watch(signal, () => /** @type {Promise<[Limit[], Concurrency[]]>} */ (Promise.all([list('/v1/limits'), list('/v1/concurrency')])), 2000);
  const faults = watch(signal, () => /** @type {Promise<Page<Run>>} */ (get('/v1/runs', { status: 'faulted', limit: 5 })), 10000);
  const pointer = {};
  let width = 5 * MINUTE;
  return () => {
    const status = overview.value?.status;
    const where = status && (status.nodes.length > 1 ? `${status.nodes.length} nodes; rates and charts are those of ${overview.value?.sampler}` : `up for ${distance(status.startedAt)}`);
    return [
      heading('Overview', where && `${orgName()} · ${where}`,
        segments('Time shown', [1, 5, 15].map((n) => [n * MINUTE, `${n} min`]), width, (choice) => { width = choice; }),
        status && !isPaused(status.throttle) && pickupsButton(false)),
      loaded(overview, (value) => [verdict(value, keyed), charts(value.samples, width, pointer)]),
      card('Latest faulted runs', h('a', { href: to('/runs', { status: 'faulted' }) }, 'See all'), loaded(faults, ({ items }) => (items.length
        ? table(items, (run) => run.id, [
          ['Run', (run) => runLink(run.id)], ['Workflow', (run) => workflowLink(run.workflow)],
          ['Error', runNote, 'fill wide'], ['Faulted', (run) => moment(run.endedAt), 'number']])
        : empty('No run has faulted')))),
    ];
  };
}
