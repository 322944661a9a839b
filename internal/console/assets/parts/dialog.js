// The one modal form. The browser traps focus in it, closes it on Escape and gives focus back.
import { h, redraw } from '../core/dom.js';
import { sentence } from '../core/format.js';
import { valuesOf } from './controls.js';

/**
 * @typedef {object} Question
 * @property {string} title
 * @property {() => import('../core/dom.js').Child} body
 * @property {string | (() => string | false)} [verb] names the button that submits; while there is none, the dialog only informs
 * @property {boolean} [danger]
 * @property {(values: Record<string, string>) => Promise<unknown>} [submit] what it throws is shown in the dialog
 */

/** @type {(Question & {key: number, error?: string, busy?: boolean}) | undefined} */
let open;
let last = 0;

const element = () => document.querySelector('dialog');

/** @param {Question} question @returns {() => boolean} whether it is still open */
export function ask(question) {
  closeDialog();
  const key = ++last;
  open = { ...question, key };
  redraw(() => element()?.open || element()?.showModal());
  return () => open?.key === key;
}

export const closeDialog = () => element()?.close();

export function dialog() {
  const asked = open;
  if (!asked) return null;
  const verb = typeof asked.verb === 'function' ? asked.verb() : asked.verb;
  /** @param {SubmitEvent & {currentTarget: HTMLFormElement}} event */
  const onsubmit = async (event) => {
    event.preventDefault();
    if (asked.busy || !verb) return;
    Object.assign(asked, { busy: true, error: undefined });
    try {
      await asked.submit?.(valuesOf(event.currentTarget));
      if (open === asked) closeDialog();
    } catch (error) {
      asked.error = sentence(error);
    }
    asked.busy = false;
    redraw();
  };
  const onclose = () => { if (open === asked) open = undefined; };
  return h('dialog', { key: asked.key, 'aria-labelledby': 'question', onclose },
    h('form', { onsubmit, oninput: () => delete asked.error },
      h('h2', { id: 'question' }, asked.title),
      h('.stack', asked.body()),
      asked.error && h('p.notice.bad', { role: 'alert' }, asked.error),
      h('footer',
        h('button.button', { type: 'button', onclick: closeDialog }, 'Close'),
        verb && h('button.button', { class: asked.danger ? 'danger' : 'primary', 'aria-busy': asked.busy || null }, verb))));
}
