import { path, to } from '../core/address.js';
import { get, list } from '../core/api.js';
import { h } from '../core/dom.js';
import { allowance, count, soon } from '../core/format.js';
import { watch } from '../core/live.js';
import { may, orgName } from '../core/session.js';
import { badge, card, empty, heading, loaded, meter, quiet, runLink, table, waiting } from '../parts/content.js';
import { button } from '../parts/controls.js';
import { editLimit, limitButton, pauseButton } from '../steer/limit.js';
import { taskRateButton } from '../steer/node.js';
import { planButton, planFields } from '../steer/plan.js';
import { removeButton } from '../steer/remove.js';

/**
 * @import {Concurrency, KeyUse, Limit, LimitKey, RateLimit, Usage} from '../core/types.js'
 * @typedef {import('../parts/content.js').Column<LimitKey>} KeyColumn
 */

const MOST_SOURCES = 10;
const ORDER = ['runs', 'runsPerSource', 'buffer', 'creates', 'emails'];

/** @param {Usage} usage */
function quotasCard({ plan, quotas }) {
  const shown = ORDER.flatMap((name) => quotas.filter((quota) => quota.name === name && (quota.limit || !quota.source)).slice(0, MOST_SOURCES));
  return card(['Quotas ', quiet(`of the plan ${plan}`)], planButton('small'), table(shown, (q) => `${q.name} ${q.source}`, [
    ['Quota', (q) => (q.source ? ['Run starts from ', h('a.clip', { href: to('/runs', { source: q.source }) }, q.source)] : planFields[q.name])],
    ['Field', (q) => h('code.quiet', q.name), 'wide'],
    ['Limit', (q) => (q.limit?.includes('/') ? q.limit : q.limit ? count(+q.limit) : quiet('none')), 'fill'],
    ['Use', (q) => meter(q.used, allowance(q.limit))],
    ['Waiting', (q) => (q.limit && q.name.startsWith('runs') ? waiting(q.waiting) : ''), 'number'],
  ]));
}

/** @param {string[] | undefined} ids */
const runs = (ids) => h('.sample', ids?.slice(0, 2).map(runLink));

/** @param {LimitKey[]} keys @param {KeyColumn[]} use @param {KeyColumn[]} [last] */
const keyTable = (keys, use, last = []) => table(keys, (k) => k.key, [
  ['Busiest keys', (k) => (k.key ? h('span.mono.clip', { title: k.key }, k.key) : quiet('no key'))],
  ['Held by', (k) => runs(k.holders), 'wide'], ['Next in line', (k) => runs(k.waiters), 'fill wide'],
  ...use, ['Waiting', (k) => waiting(k.waiting), 'number'], ...last,
]);

/** @param {KeyUse} use @param {Limit} limit @param {boolean | undefined} paused */
const state = (use, limit, paused) => [
  paused && badge('bad', 'paused'),
  use.pausedUntil && badge('held', `pushed back, returns ${soon(use.pausedUntil)}`),
  use.currentRate && use.currentRate !== limit.rate && badge('held', `slowed to ${use.currentRate}`),
];

/** @param {{keys: LimitKey[], waiting: number}} use */
const load = (use) => (use.waiting ? badge('held', `${count(use.waiting)} waiting`) : !use.keys.length && badge('cancelled', 'idle'));

/** @param {Limit} limit */
function limitCard(limit) {
  const { name, rate, concurrency, adaptive, pausedKeys = [] } = limit;
  // A paused key that has gone quiet must still be there to be resumed.
  const keys = [...limit.keys, ...pausedKeys.filter((key) => !limit.keys.some((k) => k.key === key)).map((key) => ({ key, used: 0, holding: 0, waiting: 0 }))];
  const allows = [rate, concurrency && `${count(concurrency)} at once`, adaptive && 'adaptive'].filter(Boolean).join(' · ');
  /** @type {KeyColumn[]} */
  const use = [['Rate', (k) => meter(k.used, allowance(rate))], ['Slots', (k) => meter(k.holding, concurrency ?? 0)]];
  return h('div', { key: name }, card([name, ' ', quiet(allows), ...state(limit, limit, limit.paused), load(limit)],
    [pauseButton(limit, undefined, 'small'), limitButton(limit, 'small'),
      may('admin') && removeButton('Delete', `the limit ${name}`, 'This is refused while a workflow’s newest version uses it.', path`/v1/limits/${name}`)],
    keys.length > 0 && keyTable(keys, use.filter((_, i) => [rate, concurrency][i]),
      [['', (k) => k.key && h('.actions', state(k, limit, pausedKeys.includes(k.key)), pauseButton(limit, k.key, 'small')), 'end']])));
}

/** @param {Concurrency} rule */
const concurrencyCard = ({ name, limit, keys, waiting: waiters }) => h('div', { key: `rule ${name}` },
  card([name, ' ', quiet(`${count(limit)} at once`), load({ keys, waiting: waiters })], null,
    keys.length > 0 && keyTable(keys, [['Slots', (k) => meter(k.holding, limit)]])));

/** @template {KeyUse} T @param {T[]} all */
const busyFirst = (all) => all.toSorted((a, b) => Math.sign(b.waiting) - Math.sign(a.waiting));

/** @type {import('../main.js').Page} */
export function limitsPage({ signal }) {
  const all = watch(signal, () => /** @type {Promise<[Usage, Limit[], Concurrency[], RateLimit]>} */ (
    Promise.all([get('/v1/usage'), list('/v1/limits'), list('/v1/concurrency'), get('/workflow_engine/workers/rate_limit')])), 2000);
  return () => [
    heading('Limits', `What the org ${orgName()} may use, and what waits for it`, all.value && taskRateButton(all.value[3]),
      may('admin') && button('New limit', () => editLimit(undefined, all.value?.[1].map((limit) => limit.name)), { class: 'primary', icon: 'plus' })),
    loaded(all, ([usage, limits, rules]) => [
      quotasCard(usage),
      h('h2.section', 'Named limits'),
      ...limits.length ? busyFirst(limits).map(limitCard)
        : [card(null, null, empty('No named limits', ['A named limit protects one API from all workflows together. Tasks name it in ', h('code', 'metadata.weir.limits'), '.'], 'limits'))],
      rules.length > 0 && h('h2.section', 'Concurrency keys ', quiet('set in the definitions')),
      ...busyFirst(rules).map(concurrencyCard),
    ]),
  ];
}
