import { call } from '../core/api.js';
import { h } from '../core/dom.js';
import { button } from '../parts/controls.js';
import { ask } from '../parts/dialog.js';
import { confirmed } from '../parts/toast.js';

/** A button that deletes something after asking. @param {string} verb @param {string} what @param {string} effect @param {string} path */
export const removeButton = (verb, what, effect, path) => button(verb, () => ask({
  title: `${verb} ${what}?`, verb, danger: true, body: () => h('p', effect), submit: () => confirmed(call('DELETE', path), 'It is gone.'),
}), { class: 'small', 'aria-label': `${verb} ${what}` });
