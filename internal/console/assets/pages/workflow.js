import { go, to, workflowPath } from '../core/address.js';
import { get, list } from '../core/api.js';
import { h } from '../core/dom.js';
import { ago } from '../core/format.js';
import { watch } from '../core/live.js';
import { may } from '../core/session.js';
import { codeEditor } from '../parts/code.js';
import { card, empty, heading, loaded } from '../parts/content.js';
import { select } from '../parts/controls.js';
import { graph } from '../parts/graph.js';
import { copyButton } from '../parts/json.js';
import { runTable } from '../parts/runtable.js';
import { triggersCard } from '../parts/triggers.js';
import { startButton } from '../steer/start.js';

/** @import {Graph, Page, Run, Trigger, Workflow} from '../core/types.js' */

/** @type {import('../main.js').Page} */
export function workflowPage({ signal, params: [name], query }) {
  const [page, asked] = [workflowPath(name), { version: query.get('version') }];
  const stored = watch(signal, () => /** @type {Promise<[Workflow, Graph]>} */ (Promise.all([get(`/v1${page}`, asked), get(`/v1${page}/graph`, asked)])));
  const activity = watch(signal, () => /** @type {Promise<[Page<Run>, Trigger[]]>} */ (Promise.all([get('/v1/runs', { workflow: name, limit: 8 }), list('/v1/triggers')])), 5000);
  const code = codeEditor();

  return () => loaded(stored, ([{ version, versions = [], title, createdAt, definition = '' }, shape]) => [
    heading(name, [h('a', { href: to('/workflows') }, 'Workflows'), title && ` / ${title}`, ` · applied ${ago(createdAt)}`],
      select('version', version, versions.toReversed().map((v, i) => [v, i ? v : `${v} (newest)`]), { 'aria-label': 'Version', onchange: (e) => go(to(page, { version: e.target.value })) }),
      may('admin') && h('a.button', { href: to(`${page}/edit`, { version }) }, 'Edit'),
      startButton(name, version, 'primary')),
    h('.split.even', card('Definition', copyButton(definition, 'Copy the definition'), code(definition, [])), card('Graph', null, graph(shape))),
    loaded(activity, ([runs, triggers]) => [
      card('Latest runs', h('a', { href: to('/runs', { workflow: name }) }, 'See all'), runs.items.length ? runTable(runs.items) : empty('It has not run yet')),
      triggersCard(triggers.filter((trigger) => trigger.workflow === name)),
    ]),
  ]);
}
