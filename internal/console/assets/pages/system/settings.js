import { list } from '../../core/api.js';
import { h } from '../../core/dom.js';
import { watch } from '../../core/live.js';
import { badge, card, loaded, quiet, table } from '../../parts/content.js';
import { input } from '../../parts/controls.js';

/** @typedef {{key: string, value: import('../../core/types.js').Json, origin: string}} Setting */

/** Keys match whatever their case and separators, as in the files. @param {string} text */
const bare = (text) => text.toLowerCase().replace(/[^a-z\d]/g, '');

/** @type {import('../../main.js').Page} */
export function settingsTab({ signal }) {
  const settings = watch(signal, () => /** @type {Promise<Setting[]>} */ (list('/v1/config')), 10000);
  let wanted = '';
  return () => card('This node’s settings', input('search', '', { type: 'search', placeholder: 'Filter', 'aria-label': 'Filter settings', oninput: (e) => { wanted = bare(e.target.value); } }),
    loaded(settings, (all) => table(all.filter((s) => bare(s.key).includes(wanted)), (s) => s.key, [
      ['Setting', (s) => h('span.mono', s.key)],
      ['Value', (s) => (s.value === '' || s.value === null ? quiet('–') : h('span.mono', typeof s.value === 'string' ? s.value : JSON.stringify(s.value))), 'fill wrap'],
      ['From', (s) => (s.origin === 'default' ? quiet(s.origin) : badge('running', s.origin))],
    ])));
}
