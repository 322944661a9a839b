// The controls of a named limit. Each is null for a caller who may not use it.
import { path } from '../core/address.js';
import { call } from '../core/api.js';
import { h } from '../core/dom.js';
import { may } from '../core/session.js';
import { button, checkbox, field, input } from '../parts/controls.js';
import { ask } from '../parts/dialog.js';
import { confirmed } from '../parts/toast.js';
import { simulator } from './simulator.js';

/** @import {Limit, LimitSpec} from '../core/types.js' */

/** @param {Record<string, string>} values @returns {LimitSpec} */
const specOf = ({ rate, concurrency, adaptive, giveUpAfter }) => ({
  rate: rate.trim() || undefined, concurrency: +concurrency || undefined, adaptive: !!adaptive, giveUpAfter: giveUpAfter.trim() || undefined,
});

/** @param {Limit} [limit] a new one, if left out @param {string[]} [taken] the names that a new one may not have */
export function editLimit(limit, taken = []) {
  const simulation = limit && simulator((values) => ({ limits: { [limit.name]: specOf(values) } }), limit.name);
  ask({
    title: limit ? `The limit ${limit.name}` : 'New limit', verb: limit ? 'Apply' : 'Create',
    body: () => [
      h('p.quiet', 'All of the org’s workflows share it, and each key has its own copy. A change applies to waiting work at once, and lasts.'),
      !limit && field('Name', input('name', '', { required: true })),
      h('.row',
        field('Rate', input('rate', limit?.rate, { placeholder: 'no limit' }), 'Such as 20/1s'),
        field('At once', input('concurrency', limit?.concurrency, { type: 'number', min: 1, placeholder: 'no limit' })),
        field('Give up after', input('giveUpAfter', limit?.giveUpAfter, { placeholder: '24h' }), 'Of being pushed back')),
      checkbox('adaptive', limit?.adaptive, 'Lower the rate while the downstream struggles'),
      simulation?.(),
    ],
    async submit(values) {
      const name = limit?.name ?? values.name.trim();
      if (taken.includes(name)) throw new Error(`there is already a limit ${name}; change that one, or choose another name`);
      await confirmed(call('PUT', path`/v1/limits/${name}`, specOf(values)), `The limit ${name} is in force.`);
    },
  });
}

/** @param {Limit} limit @param {string} [look] */
export const limitButton = (limit, look) => (may('admin') ? button('Change limit', () => editLimit(limit), { class: look }) : null);

/** @param {Limit} limit @param {string} [key] the whole limit, if left out @param {string} [look] */
export function pauseButton(limit, key, look) {
  if (!may('operate')) return null;
  const paused = key === undefined ? limit.paused : limit.pausedKeys?.includes(key);
  const verb = paused ? 'resume' : 'pause';
  const what = key === undefined ? `The limit ${limit.name}` : `The key ${key}`;
  return button(paused ? 'Resume' : 'Pause', () => confirmed(call('POST', path`/v1/limits/${limit.name}/${verb}`, { key }), `${what} is ${verb}d.`),
    { class: look, icon: paused ? 'play' : 'pause' });
}
