// Editing the plan of the org in view.
import { path } from '../core/address.js';
import { call, list } from '../core/api.js';
import { h } from '../core/dom.js';
import { plural } from '../core/format.js';
import { may, orgName } from '../core/session.js';
import { button, field, input } from '../parts/controls.js';
import { ask } from '../parts/dialog.js';
import { confirmed } from '../parts/toast.js';
import { simulator } from './simulator.js';

/** @import {Org, Plan} from '../core/types.js' */

/** What each of a plan's limits bounds. The first four decide when work starts. @type {Record<string, string>} */
export const planFields = {
  runs: 'Run starts in the org', runsPerSource: 'Run starts from one source', buffer: 'Runs waiting to start', stepRate: 'Task starts in one run',
  creates: 'New workflows or versions', emails: 'Emails', steps: 'Tasks in a definition', iterations: 'Iterations of a loop', runTime: 'Time for a run',
  outputSize: 'A run’s output', stepOutputsSize: 'All outputs in a run', actionInputSize: 'A call’s input', actionOutputSize: 'A call’s output', scriptSize: 'A script',
};

async function edit() {
  const [orgs, plans] = /** @type {[Org[], Plan[]]} */ (await Promise.all([list('/v1/orgs'), list('/v1/plans')]));
  const { name, ...org } = /** @type {Org} */ (orgs.find((o) => o.name === orgName()));
  const plan = /** @type {Plan} */ (plans.find((p) => p.name === org.plan));
  const others = orgs.filter((o) => o.plan === plan.name).length - 1;
  let target = plan.builtin ? `${name}-custom` : plan.name;
  for (let n = 2; plan.builtin && plans.some((p) => p.name === target); n++) target = `${name}-custom-${n}`;

  /** The limits to set: those that were changed, and those that the plan set before. @param {Record<string, string>} values */
  const limits = (values) => Object.fromEntries(Object.keys(planFields)
    .filter((key) => values[key].trim() !== String(plan.limits[key] ?? '') || plan.sets?.includes(key))
    .map((key) => [key, values[key].trim() || null]));
  const simulation = simulator((values) => ({ plan: limits(values) }));
  const fields = Object.entries(planFields).map(([key, label]) => field(label, input(key, plan.limits[key], { placeholder: 'no limit' }), h('code', key)));

  /** @param {Record<string, string>} values */
  async function save(values) {
    await call('PUT', path`/v1/plans/${target}`, { extends: plan.builtin ? plan.name : plan.extends, ...limits(values) });
    if (plan.builtin) await call('PUT', path`/v1/orgs/${name}`, { ...org, plan: target });
  }
  ask({
    title: `Quotas of ${name}`, verb: 'Apply', submit: (values) => confirmed(save(values), `The plan ${target} is in force.`),
    body: () => [
      h('p.quiet', plan.builtin ? `The plan ${plan.name} is built in, so this makes ${target} from it and moves the org there.` : `This changes the plan ${target}.`,
        ' It applies to waiting work at once. Write a rate as 200/1m.'),
      !plan.builtin && others > 0 && h('p.notice.held', `It also applies to ${plural(others, 'other org')} on this plan.`),
      h('.grid', fields.slice(0, 4)),
      h('details', h('summary', 'Sizes and other limits'), h('.grid', fields.slice(4))),
      simulation(),
    ],
  });
}

/** @param {string} [look] */
export const planButton = (look) => (may('instance') ? button('Change quotas', edit, { class: look }) : null);
