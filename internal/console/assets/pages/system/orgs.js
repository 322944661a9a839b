import { path, to } from '../../core/address.js';
import { call, list } from '../../core/api.js';
import { h } from '../../core/dom.js';
import { count } from '../../core/format.js';
import { watch } from '../../core/live.js';
import { may, orgName } from '../../core/session.js';
import { card, loaded, quiet, table } from '../../parts/content.js';
import { button, checkbox, field, input, select } from '../../parts/controls.js';
import { ask } from '../../parts/dialog.js';
import { confirmed } from '../../parts/toast.js';
import { removeButton } from '../../steer/remove.js';

/** @import {Org, Plan} from '../../core/types.js' */

/** @param {Org[]} orgs @param {Plan[]} plans @param {Org} [org] a new one, if left out */
const edit = (orgs, plans, org) => ask({
  title: org ? `The org ${org.name}` : 'New org', verb: org ? 'Apply' : 'Create',
  body: () => [
    !org && field('Name', input('name', '', { required: true })),
    h('.row',
      field('Plan', select('plan', org?.plan ?? 'standard', plans.map((plan) => plan.name))),
      field('Weight', input('weight', org?.weight ?? 1, { type: 'number', min: 1, required: true }), 'Its share of turns when orgs compete')),
    h('.row',
      field('Keep ended runs for', input('retention', org?.retention, { placeholder: '30d' }), 'Older ones are deleted. Or write forever.'),
      field('Keep faulted runs for', input('faultedRetention', org?.faultedRetention, { placeholder: '90d' }))),
    field('Private addresses that it may call', input('egress', org?.egress.join(', '), { placeholder: '10.0.0.0/8, 192.168.1.20' })),
    checkbox('shell', org?.shell, 'Its workflows may run shell commands on the server'),
  ],
  async submit({ name = org?.name ?? '', plan, weight, egress, shell, retention, faultedRetention }) {
    if (!org && orgs.some((other) => other.name === name)) throw new Error(`there is already an org ${name}`);
    // What this form has no field for stays as it is.
    const spec = {
      ...org, name: undefined, plan, weight: +weight, egress: egress.split(/[\s,]+/).filter(Boolean), shell: !!shell,
      retention: retention.trim() || undefined, faultedRetention: faultedRetention.trim() || undefined,
    };
    await confirmed(call('PUT', path`/v1/orgs/${name}`, spec), `The org ${name} is stored.`);
  },
});

/** @param {string | number | null} limit */
const spell = (limit) => (typeof limit === 'number' ? count(limit) : limit ?? quiet('none'));

/** @type {import('../../main.js').Page} */
export function orgsTab({ signal }) {
  const all = watch(signal, () => /** @type {Promise<[Org[], Plan[]]>} */ (Promise.all([list('/v1/orgs'), list('/v1/plans')])));
  let wanted = '';
  return () => loaded(all, ([orgs, plans]) => [
    card('Orgs', [
      orgs.length > 10 && input('search', '', { type: 'search', placeholder: 'Filter', 'aria-label': 'Filter orgs', oninput: (e) => { wanted = e.target.value.trim(); } }),
      may('instance') && button('New org', () => edit(orgs, plans), { class: 'small', icon: 'plus' }),
    ], table(orgs.filter((org) => org.name.includes(wanted)).slice(0, 200), (org) => org.name, [
      ['Org', (org) => h('a', { href: to('/', { org: may('instance') ? org.name : '' }) }, org.name)],
      ['Plan', (org) => org.plan],
      ['Weight', (org) => org.weight, 'number wide'],
      ['Private addresses', (org) => org.egress.join(', ') || quiet('none'), 'fill wide'],
      ['Shell', (org) => (org.shell ? 'allowed' : quiet('no')), 'wide'],
      ['', (org) => may('instance') && h('.actions', button('Edit', () => edit(orgs, plans, org), { class: 'small' }),
        org.name !== 'default' && org.name !== orgName() && removeButton('Delete', `the org ${org.name}`, 'Its tokens and secrets go with it. This is refused if it has workflows.', path`/v1/orgs/${org.name}`)), 'end'],
    ])),
    card('Plans', null, table(plans, (plan) => plan.name, [
      ['Plan', (plan) => [h('strong', plan.name), quiet(plan.builtin ? ' built in' : ` extends ${plan.extends ?? 'standard'}`)], 'fill'],
      ...['runs', 'runsPerSource', 'stepRate', 'buffer'].map((name) => /** @type {import('../../parts/content.js').Column<Plan>} */ (
        [name, (plan) => spell(plan.limits[name]), name === 'runs' ? 'number' : 'number wide'])),
    ])),
  ]);
}
