// A definition's text. A plain textarea does the editing, so undo, selection and screen readers
// work as everywhere. Under its invisible letters the lines in sight are drawn in colour.
import { h } from '../core/dom.js';

/** @import {Mistake} from '../core/types.js' */

const LINE = 20; // pixels, as in the style sheet
const TOKEN = /((?<=^|\s)#.*|\$\{.*\}|"(?:[^"\\]|\\.)*"|'[^']*'|[\w$.-]+(?=:(?:\s|$))|(?<=\s)(?:-?\d[\d.]*|true|false|null)(?=[\s,}\]]|$))/;

/** @param {string} token @param {string} after */
function kind(token, after) {
  if (token.startsWith('#')) return 'comment';
  if (/^['"]?\$\{/.test(token)) return 'expression';
  return after.startsWith(':') ? 'key' : /^['"]/.test(token) ? 'string' : 'literal';
}

/** @param {string} line */
const coloured = (line) => (line.length > 1000 ? line
  : line.split(TOKEN).map((part, i, parts) => (i % 2 ? h('span', { class: `token-${kind(part, parts[i + 1])}` }, part) : part)));

/** Keeps the indentation on a new line. Tab is left to move the focus. @param {KeyboardEvent & {target: HTMLTextAreaElement}} event */
function indent(event) {
  if (event.key !== 'Enter' || event.ctrlKey || event.metaKey || event.isComposing) return;
  const before = event.target.value.slice(0, event.target.selectionStart);
  const line = before.slice(before.lastIndexOf('\n') + 1);
  const depth = (/^[ -]*/.exec(line)?.[0].length ?? 0) + (line.endsWith(':') ? 2 : 0);
  // Nothing else inserts text that can be undone.
  if (document.execCommand('insertText', false, `\n${' '.repeat(depth)}`)) event.preventDefault();
}

/** Puts the caret at a mistake. @param {Mistake} mistake */
export function goTo({ line = 1, column = 1 }) {
  const area = /** @type {HTMLTextAreaElement} */ (document.querySelector('.code textarea'));
  const at = area.value.split('\n').slice(0, line - 1).reduce((sum, text) => sum + text.length + 1, column - 1);
  area.focus();
  area.setSelectionRange(at, at);
  area.scrollTop = (line - 5) * LINE;
}

/** @param {(text: string) => void} [edited] without it, the text is only shown */
export function codeEditor(edited) {
  let [top, left] = [0, 0];
  /** @param {string} text @param {Mistake[]} mistakes */
  return (text, mistakes) => {
    const lines = text.split(/\r\n?|\n/);
    const first = Math.floor(Math.max(0, top) / LINE);
    const inSight = lines.slice(first, first + Math.ceil(innerHeight / LINE) + 1).map((line, i) => ({ line, n: first + i + 1, wrong: mistakes.find((m) => m.line === first + i + 1) }));
    const shift = `${first * LINE - top}px`;
    return h('.code', { style: { '--lines': lines.length, '--shift': shift, '--left': `${-left}px` } },
      h('.gutter', { 'aria-hidden': true }, inSight.map(({ n, wrong }) => h('div', { class: wrong && 'wrong' }, n))),
      h('.lines', { 'aria-hidden': true }, inSight.map(({ line, wrong }) => h('div', { class: wrong && 'wrong' }, h('span', coloured(line), wrong && h('em', wrong.message))))),
      h('textarea', {
        value: text, readonly: !edited, wrap: 'off', spellcheck: 'false', autocapitalize: 'off', 'aria-label': 'Definition', 'aria-invalid': mistakes.length > 0,
        oninput: (event) => edited?.(event.target.value), onkeydown: edited && indent, onscroll: ({ target }) => { [top, left] = [target.scrollTop, target.scrollLeft]; },
      }));
  };
}
