// Buttons and the fields of forms.
import { h, redraw } from '../core/dom.js';
import { icon } from './icon.js';
import { failed } from './toast.js';

/** @import {Child, Props} from '../core/dom.js' */

/**
 * A button that takes no second press while its action is under way, and reports a failure.
 * @param {string} label
 * @param {(event: MouseEvent) => unknown} action
 * @param {Props & {icon?: import('./icon.js').IconName}} [options] the class may be primary, danger, small or bare
 */
export function button(label, action, { icon: name, ...props } = {}) {
  /** @param {MouseEvent & {currentTarget: Element}} event */
  async function onclick(event) {
    const pressed = event.currentTarget;
    if (pressed.ariaBusy) return;
    pressed.ariaBusy = 'true';
    try {
      await action(event);
    } catch (error) {
      failed(error);
    }
    pressed.ariaBusy = null;
    redraw();
  }
  return h('button.button', { type: 'button', onclick, ...props }, name && icon(name), label);
}

/** @param {import('./icon.js').IconName} name @param {string} label @param {() => unknown} action */
export const iconButton = (name, label, action) => button('', action, { icon: name, class: 'bare', 'aria-label': label, title: label });

/** @param {string} label @param {Child} control @param {Child} [hint] */
export const field = (label, control, hint) => h('label.field', h('span', label), control, hint && h('small', hint));

/** @param {string} name @param {string | number | null | undefined} value @param {Props} [props] */
export const input = (name, value, props = {}) => h('input', { name, value: value ?? '', autocomplete: 'off', spellcheck: 'false', ...props });

/** @param {string} name @param {string} value @param {(string | string[])[]} options each a value, or a value and its label @param {Props} [props] */
export const select = (name, value, options, props = {}) => h('select', { name, value, ...props },
  options.map((option) => [option].flat()).map(([key, label = key]) => h('option', { key, value: key }, label)));

/** @param {string} name @param {boolean | undefined} checked @param {string} label */
export const checkbox = (name, checked, label) => h('label.check', h('input', { type: 'checkbox', name, checked: !!checked }), label);

/** @param {HTMLFormElement} form @returns {Record<string, string>} */
export const valuesOf = (form) => Object.fromEntries([...new FormData(form)].map(([name, value]) => [name, String(value)]));

/** Links that choose a part of a page. @param {string} label @param {{label: Child, href: string, current: boolean}[]} entries */
export const tabs = (label, entries) => h('nav.tabs', { 'aria-label': label },
  entries.map((tab) => h('a', { href: tab.href, 'aria-current': tab.current && 'page' }, tab.label)));

/** A few buttons of which one is pressed. @template T @param {string} label @param {[T, string][]} options @param {T} chosen @param {(value: T) => void} choose */
export const segments = (label, options, chosen, choose) => h('.segments', { role: 'group', 'aria-label': label },
  options.map(([value, text]) => h('button', { type: 'button', 'aria-pressed': value === chosen, onclick: () => choose(value) }, text)));
