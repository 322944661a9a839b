import { path } from '../../core/address.js';
import { get } from '../../core/api.js';
import { h } from '../../core/dom.js';
import { count, sentence, soon } from '../../core/format.js';
import { watch } from '../../core/live.js';
import { badge, card, empty, facts, loaded, moment, pager, runLink, table } from '../../parts/content.js';
import { button } from '../../parts/controls.js';
import { ask } from '../../parts/dialog.js';
import { json } from '../../parts/json.js';

/**
 * @import {Json, Page} from '../../core/types.js'
 * @typedef {{backlog: number, dropped: number, lastError: {at: string, message: string} | null, nextAttempt: string | null}} Outbox
 * @typedef {{id: string, source: string, type: string, receivedAt: string, outcome: string, runs: {run: string}[], event?: Json}} Logged
 */

/** @type {Record<string, string>} */
const tones = { started: 'good', consumed: 'good', held: 'held', offered: 'waiting', 'too deep': 'bad' };

/** @param {string} id */
async function show(id) {
  const { type, event = null, runs } = /** @type {Logged} */ (await get(path`/v1/events/${id}`));
  ask({ title: type, body: () => [json(event, 'Event'), h('.sample', runs.slice(0, 50).map(({ run }) => runLink(run)))] });
}

/** Shown only while there is something to say. @param {Outbox | undefined} outbox */
const sinkCard = (outbox) => outbox && (outbox.backlog > 0 || outbox.dropped > 0) && card('Lifecycle events for the sink', null, facts(
  ['Waiting', count(outbox.backlog)], ['Dropped', count(outbox.dropped)], !!outbox.nextAttempt && ['Next attempt', soon(outbox.nextAttempt)],
  !!outbox.lastError && ['Last error', [sentence(outbox.lastError.message), ' ', moment(outbox.lastError.at)]]));

/** @type {import('../../main.js').Page} */
export function eventsTab({ signal, query }) {
  const events = watch(signal, () => /** @type {Promise<Page<Logged>>} */ (get('/v1/events', { limit: 50, cursor: query.get('cursor') })), 5000);
  const outbox = watch(signal, () => /** @type {Promise<Outbox>} */ (get('/v1/outbox')), 5000);
  return () => [sinkCard(outbox.value), card('Events received', null, loaded(events, ({ items, next }) => (!items.length
    ? empty('No events', ['CloudEvents sent to ', h('code', '/v1/events'), ' appear here, with what each did.'])
    : [table(items, (e) => e.id, [
      ['Outcome', (e) => badge(tones[e.outcome] ?? 'cancelled', e.outcome)],
      ['Type', (e) => h('span.mono.clip', { title: e.type }, e.type)], ['Source', (e) => e.source, 'fill wide'],
      ['Runs', (e) => [e.runs[0] && runLink(e.runs[0].run), e.runs.length > 1 && ` +${e.runs.length - 1}`], 'wide'],
      ['Received', (e) => moment(e.receivedAt), 'number wide'], ['', (e) => button('Show', () => show(e.id), { class: 'small' }), 'end'],
    ]), pager('/system/events', query, next)])))];
}
