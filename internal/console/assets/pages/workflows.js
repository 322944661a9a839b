import { to, workflowPath } from '../core/address.js';
import { list } from '../core/api.js';
import { h } from '../core/dom.js';
import { plural } from '../core/format.js';
import { watch } from '../core/live.js';
import { may } from '../core/session.js';
import { card, empty, heading, loaded, moment, quiet, table } from '../parts/content.js';
import { input } from '../parts/controls.js';
import { icon } from '../parts/icon.js';
import { triggersCard } from '../parts/triggers.js';
import { startButton } from '../steer/start.js';

/** @import {Trigger, Workflow} from '../core/types.js' */

const MOST_ROWS = 200;

/** @param {Workflow} workflow */
const nameOf = (workflow) => `${workflow.namespace}/${workflow.name}`;

/** @type {import('../main.js').Page} */
export function workflowsPage({ signal }) {
  const catalog = watch(signal, () => /** @type {Promise<[Workflow[], Trigger[]]>} */ (Promise.all([list('/v1/workflows'), list('/v1/triggers')])), 10000);
  let wanted = '';
  /** @param {...(string | undefined)} texts */
  const matches = (...texts) => texts.some((text) => text?.toLowerCase().includes(wanted));

  /** @param {Workflow[]} workflows @param {Trigger[]} triggers */
  const workflowTable = (workflows, triggers) => [
    table(workflows.slice(0, MOST_ROWS), nameOf, [
      ['Workflow', (w) => h('a.name', { href: to(workflowPath(nameOf(w))), title: nameOf(w) }, nameOf(w))],
      ['Version', (w) => h('span.mono', w.version)],
      [workflows.some((w) => w.title) ? 'Title' : '', (w) => quiet(w.title), 'fill wide'],
      ['Started by', (w) => [...new Set(triggers.filter((t) => t.workflow === nameOf(w)).map((t) => t.kind))].join(', ') || quiet('request'), 'wide'],
      ['Applied', (w) => moment(w.createdAt), 'number wide'],
      ['', (w) => h('.actions', h('a.button.small.wide', { href: to('/runs', { workflow: nameOf(w) }) }, 'Runs'), startButton(nameOf(w), w.version, 'small')), 'end'],
    ]),
    workflows.length > MOST_ROWS && h('footer.quiet', `Search to find the other ${plural(workflows.length - MOST_ROWS, 'workflow')}.`),
  ];

  return () => [
    heading('Workflows', 'The newest version of each', may('admin') && h('a.button.primary', { href: to('/workflows/new') }, icon('plus'), 'New workflow')),
    loaded(catalog, ([workflows, triggers]) => {
      if (!workflows.length) return card(null, null, empty('No workflows yet', ['Write one here, or store a file with ', h('code', 'weir apply'), '.'], 'workflows'));
      const found = workflows.filter((w) => matches(nameOf(w), w.title));
      return [
        h('.filters', h('label.searchbox', icon('search'),
          input('search', '', { type: 'search', placeholder: 'Name or title', 'aria-label': 'Search workflows', oninput: (e) => { wanted = e.target.value.trim().toLowerCase(); } }))),
        card(null, null, found.length ? workflowTable(found, triggers) : empty('No workflows match')),
        triggersCard(triggers.filter((t) => matches(t.id, t.workflow)).slice(0, MOST_ROWS)),
      ];
    }),
  ];
}
