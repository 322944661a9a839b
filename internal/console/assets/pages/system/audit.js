import { get } from '../../core/api.js';
import { h } from '../../core/dom.js';
import { dateTime } from '../../core/format.js';
import { watch } from '../../core/live.js';
import { card, empty, loaded, pager, quiet, table } from '../../parts/content.js';

/**
 * @import {Json, Page} from '../../core/types.js'
 * @typedef {{at: string, actor: string, org?: string, action: string, subject: string, detail?: string, before?: Record<string, Json>, after?: Record<string, Json>}} Change
 */

/** Only the fields that differ. @param {Change} change */
function difference({ detail, before = {}, after = {} }) {
  /** @param {Json | undefined} value */
  const spell = (value) => (typeof value === 'string' ? value : JSON.stringify(value) ?? '–');
  return detail || Object.keys({ ...before, ...after }).filter((key) => spell(before[key]) !== spell(after[key]))
    .map((key) => `${key}: ${key in before ? `${spell(before[key])} → ` : ''}${spell(after[key])}`).join(', ');
}

/** @type {import('../../main.js').Page} */
export function auditTab({ signal, query }) {
  const changes = watch(signal, () => /** @type {Promise<Page<Change>>} */ (get('/v1/audit', { limit: 50, cursor: query.get('cursor') })), 10000);
  return () => card('Audit log', null, loaded(changes, ({ items, next }) => (!items.length ? empty('Nothing has been changed')
    : [table(items, (_, i) => i, [
      ['When', (c) => quiet(dateTime(c.at))], ['Who', (c) => h('strong.clip', c.actor)], ['Action', (c) => h('span.mono', c.action)],
      ['Subject', (c) => h('span.clip', c.subject)], ['Org', (c) => c.org ?? quiet('–'), 'wide'], ['Change', (c) => quiet(difference(c)), 'fill wrap wide'],
    ]), pager('/system/audit', query, next)])));
}
