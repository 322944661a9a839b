// The pieces that pages are made of.
import { path, to, workflowPath } from '../core/address.js';
import { h } from '../core/dom.js';
import { ago, count, dateTime, sentence } from '../core/format.js';
import { icon } from './icon.js';

/** @import {Child} from '../core/dom.js' */

/** @param {Child} title @param {Child} [about] @param {...Child} actions */
export const heading = (title, about, ...actions) => h('header.heading',
  h('div', h('h1', title), about && h('p', about)), h('.actions', ...actions));

/** @param {Child} title @param {Child} actions @param {...Child} content */
export const card = (title, actions, ...content) => h('section.card',
  title && h('header', h('h2', title), h('.actions', actions)), ...content);

/** @param {string} title @param {Child} [advice] @param {import('./icon.js').IconName} [name] */
export const empty = (title, advice, name) => h('.empty', name && icon(name), h('strong', title), advice && h('p', advice));

/**
 * Shows data once it is there. If it can no longer be loaded, the last stays, and says so.
 * @template T @param {import('../core/live.js').Live<T>} live @param {(value: T) => Child} view @returns {Child}
 */
export function loaded({ value, error }, view) {
  if (value === undefined && error?.cause === 404) return card(null, null, empty('Not found', sentence(error), 'search'));
  const notice = error && h('p.notice.bad', { key: 'failure', role: 'alert' }, sentence(error), value !== undefined && ' This is what was last loaded.');
  if (value === undefined) return notice || h('.loading', { role: 'progressbar', 'aria-label': 'Loading' });
  return [notice ? [notice] : [], view(value)];
}

/**
 * @template T
 * @typedef {[label: string, cell: (row: T) => Child, classes?: string]} Column
 * The classes are number, fill (takes the spare width), wide (left out on a phone) and end.
 */

/** @template T @param {T[]} rows @param {(row: T, i: number) => string | number} key @param {Column<T>[]} columns */
export const table = (rows, key, columns) => h('.scroll', h('table',
  h('thead', h('tr', columns.map(([label, , classes]) => h(label ? 'th' : 'td', { class: classes }, label)))),
  h('tbody', rows.map((row, i) => h('tr', { key: key(row, i) }, columns.map(([, cell, classes]) => h('td', { class: classes }, cell(row))))))));

/** @param {...([string, Child] | false | null | undefined | '' | 0)} entries */
export const facts = (...entries) => h('dl.facts', entries.map((entry) => entry && h('div', h('dt', entry[0]), h('dd', entry[1]))));

/** @param {string} tone a status, or good, held or bad @param {string} [text] */
export const badge = (tone, text = tone) => h('span.badge', { class: tone }, text);

/** @param {Child} text */
export const quiet = (text) => h('span.quiet', text);

/** @param {string | null | undefined} time */
export const moment = (time) => (time ? h('time', { datetime: time, title: dateTime(time) }, ago(time)) : quiet('–'));

/** @param {number} n */
export const waiting = (n) => (n ? h('strong.tinted.held', count(n)) : quiet('0'));

/** @param {string} id */
export const runLink = (id) => h('a.mono', { href: to(path`/runs/${id}`) }, id);

/** @param {string} name @param {string} [version] */
export const workflowLink = (name, version) => h('a.plain.name', { href: to(workflowPath(name), { version }), title: name }, name);

/** How much of a limit is used. @param {number} used @param {number} limit 0 for none @param {string} [unit] */
export function meter(used, limit, unit = '') {
  if (!limit) return quiet('–');
  return h('.meter', { class: used >= limit ? 'held' : 'running' },
    h('.track', { 'aria-hidden': true }, h('i', { style: { width: `${Math.min(100, (100 * used) / limit)}%` } })),
    h('span', count(used), quiet(` / ${count(limit)}${unit}`)));
}

/** Links to the first page of a list and to the next. @param {string} page @param {URLSearchParams} query @param {string | null} next */
export function pager(page, query, next) {
  /** @param {string} label @param {string} cursor */
  const link = (label, cursor) => h('a.button.small', { href: to(page, { ...Object.fromEntries(query), cursor }) }, label);
  return (next || query.has('cursor')) && h('footer.actions', query.has('cursor') && link('First page', ''), next && link('Next page', next));
}
