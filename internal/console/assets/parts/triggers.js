import { path } from '../core/address.js';
import { call } from '../core/api.js';
import { h } from '../core/dom.js';
import { soon } from '../core/format.js';
import { may } from '../core/session.js';
import { badge, card, empty, moment, quiet, table } from './content.js';
import { button } from './controls.js';
import { confirmed } from './toast.js';

/** @import {Trigger} from '../core/types.js' */

/** @param {Trigger} trigger */
function switchButton({ id, enabled }) {
  const verb = enabled ? 'disable' : 'enable';
  return may('operate') && button(enabled ? 'Disable' : 'Enable', () => confirmed(call('POST', path`/v1/triggers/${id}/${verb}`), `${id} is ${verb}d.`), { class: 'small' });
}

/** @param {Trigger[]} triggers */
export const triggersCard = (triggers) => card('Triggers', null, !triggers.length
  ? empty('No triggers', ['A ', h('code', 'schedule'), ' in a definition, ', h('code', 'weir hooks set'), ' or ', h('code', 'weir pickups set'), ' adds one.'])
  : table(triggers, (t) => t.id, [
    ['State', (t) => (!t.enabled ? badge('cancelled', 'disabled') : t.heldBy ? badge('held') : badge('good', 'enabled'))],
    ['Trigger', (t) => h('span.mono.name', { title: t.id }, t.id)],
    ['When', (t) => [t.when, t.heldBy && h('span.tinted.held', ` · ${t.heldBy}`), t.lastError && h('span.tinted.bad', { title: t.lastError.message }, ` · ${t.lastError.message}`)], 'fill wide'],
    ['Last', (t) => moment(t.lastAt), 'number wide'],
    ['Next', (t) => (t.enabled && t.nextAt ? soon(t.nextAt) : quiet('–')), 'number wide'],
    ['', switchButton, 'end'],
  ]));
