import { go, path, to } from '../core/address.js';
import { get, list } from '../core/api.js';
import { h } from '../core/dom.js';
import { capital, count } from '../core/format.js';
import { watch } from '../core/live.js';
import { may } from '../core/session.js';
import { card, empty, heading, loaded, pager, runLink } from '../parts/content.js';
import { input, select, tabs, valuesOf } from '../parts/controls.js';
import { icon } from '../parts/icon.js';
import { runTable } from '../parts/runtable.js';
import { filterButtons, selectionButtons } from '../steer/runs.js';

/** @import {Page, Run, Workflow} from '../core/types.js' */

const STATUSES = ['', 'pending', 'running', 'waiting', 'suspended', 'completed', 'faulted', 'cancelled'];
const PERIODS = [['', 'Any time'], ['15m', 'Last 15 minutes'], ['1h', 'Last hour'], ['24h', 'Last day'], ['168h', 'Last week']];
const RUN_ID = /^[0-9a-z]{17,22}$/;

/** @type {import('../main.js').Page} */
export function runsPage({ signal, query }) {
  const filter = Object.fromEntries([...query].filter(([name]) => ['status', 'workflow', 'source', 'parent', 'since'].includes(name)));
  /** @type {Set<string>} */
  const selected = new Set();
  /** Rows must not move from under someone who is picking them. @param {Page<Run> | undefined} last @returns {Promise<Page<Run>>} */
  const load = async (last) => (last && selected.size ? last : get('/v1/runs', { ...filter, cursor: query.get('cursor'), limit: 50 }));
  const runs = watch(signal, load, 3000);
  const workflows = watch(signal, () => /** @type {Promise<Workflow[]>} */ (list('/v1/workflows')));
  const names = () => (workflows.value ?? []).map((w) => `${w.namespace}/${w.name}`);
  /** @param {Record<string, string>} change */
  const narrowed = (change) => to('/runs', { ...filter, ...change });

  /** One box takes whatever the operator has in hand. @param {SubmitEvent & {currentTarget: HTMLFormElement}} event */
  function onsubmit(event) {
    event.preventDefault();
    const text = valuesOf(event.currentTarget).search.trim();
    const workflow = names().find((name) => name === text || name.endsWith(`/${text}`));
    if (workflow) event.currentTarget.reset();
    go(workflow ? narrowed({ workflow, source: '' }) : RUN_ID.test(text) && /\d/.test(text) ? to(path`/runs/${text}`) : narrowed({ source: text }));
  }

  /** @param {Run[]} some @param {string} label */
  const tick = (some, label) => h('input', {
    type: 'checkbox', 'aria-label': label, checked: some.every((run) => selected.has(run.id)),
    onchange: (event) => some.forEach((run) => (event.target.checked ? selected.add(run.id) : selected.delete(run.id))),
  });

  /** @param {Page<Run>} page */
  function results({ items, next }) {
    if (!items.length) {
      return Object.keys(filter).length ? empty('No runs match', h('a', { href: to('/runs') }, 'Clear the filters'), 'search')
        : empty('No runs yet', ['Start one from ', h('a', { href: to('/workflows') }, 'a workflow'), ', or with ', h('code', 'weir start'), '.'], 'runs');
    }
    const picked = items.filter((run) => selected.has(run.id));
    return [
      may('operate') && h('.toolbar',
        h('label.check.grow', tick(items, 'Select the runs on this page'), picked.length ? `${count(picked.length)} selected` : h('span.quiet', 'Select')),
        h('.actions', picked.length ? selectionButtons(picked, () => selected.clear()) : filterButtons(filter))),
      runTable(items, may('operate') ? [['', (run) => tick([run], `Select ${run.id}`), 'tick']] : []),
      pager('/runs', query, next),
    ];
  }

  return () => [
    heading('Runs', filter.parent ? ['The children of ', runLink(filter.parent)] : 'Newest first'),
    h('form.filters', { role: 'search', onsubmit },
      h('label.searchbox', icon('search'), input('search', filter.source, { type: 'search', placeholder: 'Run id, workflow or source', 'aria-label': 'Search runs' })),
      select('workflow', filter.workflow ?? '', [['', 'All workflows'], ...new Set([...names(), filter.workflow].filter(Boolean))],
        { 'aria-label': 'Workflow', onchange: (e) => go(narrowed({ workflow: e.target.value })) }),
      select('since', filter.since ?? '', PERIODS, { 'aria-label': 'Accepted within', onchange: (e) => go(narrowed({ since: e.target.value })) })),
    tabs('Status', STATUSES.map((status) => ({ label: capital(status || 'all'), href: narrowed({ status }), current: status === (filter.status ?? '') }))),
    card(null, null, loaded(runs, results)),
  ];
}
