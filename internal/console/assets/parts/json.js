// Users' JSON, coloured.
import { h } from '../core/dom.js';
import { count } from '../core/format.js';
import { iconButton } from './controls.js';
import { toast } from './toast.js';

const MOST = 20000; // characters
const TOKEN = /("(?:[^"\\\n]|\\.)*":?|-?\d[\d.eE+-]*|true|false|null)/;

/** Spelling out a large value at every redraw would be slow. @type {WeakMap<object, string>} */
const spelt = new WeakMap();

/** @param {import('../core/types.js').Json} value */
function spell(value) {
  if (!value || typeof value !== 'object') return JSON.stringify(value ?? null);
  if (!spelt.has(value)) spelt.set(value, JSON.stringify(value, null, 2));
  return spelt.get(value) ?? '';
}

/** @param {string} token */
const kind = (token) => (token.endsWith('":') ? 'key' : token.startsWith('"') ? 'string' : 'literal');

/** Browsers offer the clipboard only on localhost and under TLS. @param {string} text @param {string} label */
export const copyButton = (text, label) => navigator.clipboard
  && iconButton('copy', label, () => navigator.clipboard.writeText(text).then(() => toast('Copied.')));

/** @param {import('../core/types.js').Json} value @param {string} label */
export function json(value, label) {
  const text = spell(value);
  return h('.json',
    h('pre', { tabindex: 0, role: 'region', 'aria-label': label },
      text.slice(0, MOST).split(TOKEN).map((part, i) => (i % 2 ? h('span', { class: `token-${kind(part)}` }, part) : part)),
      text.length > MOST && h('span.quiet', `\n… and ${count(text.length - MOST)} more characters, which a copy includes`)),
    copyButton(text, `Copy the ${label.toLowerCase()}`));
}
