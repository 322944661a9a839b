// Says how an action went.
import { h, redraw } from '../core/dom.js';
import { sentence } from '../core/format.js';
import { refreshAll } from '../core/live.js';
import { icon } from './icon.js';

/** @type {Set<{key: number, text: string, tone: 'good' | 'bad'}>} */
const showing = new Set();
let last = 0;

/** @param {string} text @param {'good' | 'bad'} [tone] */
export function toast(text, tone = 'good') {
  const entry = { key: ++last, text, tone };
  showing.add(entry);
  redraw();
  setTimeout(() => showing.delete(entry) && redraw(), tone === 'bad' ? 12000 : 4000);
}

/** Waits for a change, says that it is done, and shows its effect. @param {Promise<unknown>} change @param {string} done */
export async function confirmed(change, done) {
  await change;
  toast(done);
  await refreshAll();
}

/** @param {unknown} error */
export const failed = (error) => toast(sentence(error), 'bad');

export const toasts = () => h('.toasts', { role: 'status' },
  [...showing].map(({ key, text, tone }) => h('.toast', { key, class: tone }, icon(tone), h('span', text))));
