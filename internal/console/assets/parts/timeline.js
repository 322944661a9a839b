// One row for each task of a run, with its waits for a limit apart from its work.
import { now } from '../core/api.js';
import { h } from '../core/dom.js';
import { count, instant, span } from '../core/format.js';
import { limitName } from './holds.js';

/**
 * @import {Run} from '../core/types.js'
 * @import {Attempt, Track} from './history.js'
 * @typedef {[from: number, until: number]} Stretch
 */

const WIDTH = 1000;
const MOST_ROWS = 400;
const NOTABLE = 5; // milliseconds; a shorter wait is drawn, but not remarked on
/** These only wait, whatever they end as. */
const PASSIVE = ['wait', 'listen', 'call.approval'];
/** These last as long as what is inside them, waits included. */
const CONTAINERS = ['do', 'for', 'fork', 'try', 'call.function'];

/** Joins the stretches that touch at this scale, so a row costs the same however many attempts it has. @param {Stretch[]} stretches @param {Stretch} whole @param {number[]} band its top and bottom */
function bars(stretches, [from, until], [top, bottom]) {
  /** @type {Stretch[]} */
  const joined = [];
  for (const stretch of stretches.sort((a, b) => a[0] - b[0])) {
    const [start, end] = stretch.map((time) => (WIDTH * (time - from)) / (until - from));
    const left = Math.min(start, WIDTH - 4);
    const [last, right] = [joined.at(-1), Math.max(end, left + 4)];
    if (last && left <= last[1]) last[1] = Math.max(last[1], right);
    else joined.push([left, right]);
  }
  return joined.map(([left, right]) => `M${left.toFixed(1)} ${top}H${right.toFixed(1)}V${bottom}H${left.toFixed(1)}Z`).join('');
}

/** @param {Stretch[]} stretches */
const total = (stretches) => stretches.reduce((sum, [from, until]) => sum + until - from, 0);

const STEPS = [1, 2, 5, 10, 20, 50, 100, 200, 500, ...[1, 2, 5, 10, 15, 30].flatMap((n) => [n * 1000, n * 60000]), ...[1, 2, 6, 12, 24].map((n) => n * 3600000)].sort((a, b) => a - b);

/** Up to five round times. @param {number} length in milliseconds */
function axis(length) {
  const step = STEPS.find((candidate) => candidate * 5 > length) ?? 86400000 * Math.ceil(length / 4 / 86400000);
  return h('span.ticks', Array.from({ length: Math.floor(length / step) + 1 }, (_, i) => h('span', { style: { left: `${(100 * i * step) / length}%` } }, i ? span(i * step) : '0')));
}

/** @param {Run} run @param {Map<string, Track>} tracks @param {string} chosen @param {(path: string) => void} choose */
export function timeline(run, tracks, chosen, choose) {
  const accepted = instant(run.createdAt);
  const until = Math.max(accepted + 1, run.endedAt ? instant(run.endedAt) : now());
  const started = run.startedAt ? instant(run.startedAt) : until;
  /** @param {Attempt} attempt @returns {Stretch} */
  const working = (attempt) => [attempt.start, attempt.end ?? until];
  /** @param {[string, Stretch[]][]} layers a class and its stretches, the lowest first @param {boolean} [split] puts waits above work, where they overlap */
  const lane = (layers, split) => h('svg.lane', { viewBox: `0 0 ${WIDTH} 1`, preserveAspectRatio: 'none', 'aria-hidden': true },
    layers.map(([look, stretches]) => stretches.length > 0 && h('path', { class: look, d: bars(stretches, [accepted, until], !split ? [0, 1] : look === 'held' ? [0, 0.45] : [0.55, 1]) })));
  /** @param {string} name @param {string} limit @param {Stretch} stretch */
  const heldRow = (name, limit, stretch) => h('.track-row', h('span.label', h('i.dot.held'), h('b', name)),
    h('span.bars', lane([['held', [stretch]]]), h('small.tinted.held', `${span(total([stretch]))}${limit && ` for ${limit}`}`)), h('span.time'));

  /** @param {Track} track */
  function row({ path, name, kind, status, visits, faults, heldBy, depth, attempts }) {
    const waits = attempts.filter((a) => a.readyAt).map((a) => /** @type {Stretch} */ ([a.ready, a.start]));
    const frame = CONTAINERS.includes(kind);
    const byLook = Map.groupBy(attempts, (a) => (a.status === 'completed' && PASSIVE.includes(kind) ? 'waiting' : a.status));
    const layers = ['completed', 'waiting', 'cancelled', 'interrupted', 'running', 'faulted']
      .map((look) => /** @type {[string, Stretch[]]} */ ([frame ? `${look} pale` : look, byLook.get(look)?.map(working) ?? []]));
    const reused = !depth && /^\/use\/(function|extension)s\//.exec(path)?.[1];
    const each = visits > 1 ? ' on average' : '';
    return h('button.track-row', { key: path, type: 'button', 'aria-pressed': path === chosen, title: path, onclick: () => choose(path) },
      h('span.label', { style: { '--depth': Math.min(depth, 5) } }, h('i.dot', { class: status, role: 'img', 'aria-label': status }), h('b', name),
        reused && h('small.wide', reused), visits > 1 && h('small', `×${count(visits)}`)),
      h('span.bars', lane([['held', waits], ...layers], visits > 1 && waits.length > 0),
        faults > 0 && visits > 1 && h('small.tinted.bad', `${count(faults)} faulted`),
        total(waits) > NOTABLE * waits.length && h('small.tinted.held', `${visits > 1 ? `${count(waits.length)} waited` : 'Waited'} ${span(total(waits) / waits.length)}${waits.length > 1 ? each : ''} for ${heldBy.map((limit) => limitName({ limit })).join(', ')}`)),
      h('span.time', { title: `From start to end${each}` }, span(total(attempts.map(working)) / visits)));
  }

  const all = [...tracks.values()];
  const holdsStart = run.startedAt ? run.waitedFor && { limit: run.waitedFor } : run.heldBy;
  // A task that a limit holds has no attempt yet. It has waited since the last one began or ended.
  const lastMove = all.reduce((latest, track) => track.attempts.reduce((time, a) => Math.max(time, a.end ?? a.start), latest), started);
  return h('.timeline',
    h('.track-row.axis', { 'aria-hidden': true }, h('span'), axis(until - accepted), h('span')),
    (holdsStart || started - accepted > (until - accepted) / 20) && heldRow('Before the start', holdsStart ? limitName(holdsStart) : '', [accepted, started]),
    all.slice(0, MOST_ROWS).map(row),
    run.startedAt && run.heldBy && heldRow('Next task', limitName(run.heldBy), [lastMove, until]),
    all.length > MOST_ROWS && h('p.quiet', `Choose one of the other ${count(all.length - MOST_ROWS)} tasks in the graph.`));
}

export const timelineLegend = () => h('.legend', [['held', 'Held by a limit'], ['waiting', 'Waiting'], ['running', 'Working'], ['completed', 'Done'], ['faulted', 'Faulted']]
  .map(([look, label]) => h('span', { class: look }, h('i'), label)));
