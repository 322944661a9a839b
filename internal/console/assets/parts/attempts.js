// The attempts at one task, a page at a time, each opening to its output or error.
import { now } from '../core/api.js';
import { h } from '../core/dom.js';
import { count, plural, span, timeOfDay } from '../core/format.js';
import { badge, card, facts, quiet, runLink } from './content.js';
import { button, iconButton, segments } from './controls.js';
import { limitName } from './holds.js';
import { json } from './json.js';

/** @import {Attempt, Track} from './history.js' */

const PAGE = 10;

/** @param {import('../core/types.js').Fault} fault */
const faultText = (fault) => [fault.title, fault.detail].filter(Boolean).join(': ') || fault.type;

/** @param {Attempt} attempt */
const length = (attempt) => (attempt.end ?? now()) - attempt.start;

/** @param {Attempt} attempt */
const outcome = ({ error, output, outputSize, child, endedAt }) => h('.stack',
  child && facts(['Child run', runLink(child)]),
  error ? json(error, 'Error') : outputSize ? quiet(`The history had no room for its output of ${count(outputSize)} bytes.`)
    : endedAt ? json(output, 'Output') : quiet('It has not ended.'));

/** Makes the view of one task's attempts, which keeps its own order, page and open row. @param {() => void} close */
export function attemptsPanel(close) {
  let [order, first, opened] = ['all', 0, -1];

  /** @param {{attempt: Attempt, n: number}} numbered @param {boolean} alone */
  const row = ({ attempt, n }, alone) => h('li', { key: n },
    h('button.attempt', { type: 'button', 'aria-expanded': alone || n === opened, onclick: () => { opened = n === opened ? -1 : n; } },
      quiet(`#${count(n + 1)}`), badge(attempt.status),
      h('span.grow', attempt.attempt > 1 && `Attempt ${attempt.attempt}. `, attempt.error && faultText(attempt.error),
        attempt.heldBy && h('span.tinted.held', ` Waited ${span(attempt.start - attempt.ready)} for ${limitName({ limit: attempt.heldBy })}.`),
        attempt.pushedBack && h('span.tinted.held', ` Pushed back ${plural(attempt.pushedBack, 'time')}.`)),
      quiet(timeOfDay(attempt.start)), h('span.time', span(length(attempt)))),
    (alone || n === opened) && outcome(attempt));

  /** @param {Track} track */
  return (track) => {
    const numbered = track.attempts.map((attempt, n) => ({ attempt, n })).filter(({ attempt }) => order !== 'faulted' || attempt.error);
    if (order === 'slowest') numbered.sort((a, b) => length(b.attempt) - length(a.attempt));
    const last = Math.min(numbered.length, first + PAGE);
    /** @type {[string, string][]} */
    const orders = [['all', 'In order'], ['slowest', 'Slowest'], ['faulted', `Faulted (${count(track.faults)})`]];
    return card([track.name, ' ', h('code.quiet', track.path)],
      [track.visits > 1 && segments('Which attempts', orders.slice(0, track.faults ? 3 : 2), order, (choice) => { [order, first] = [choice, 0]; }), iconButton('close', 'Close', close)],
      h('ol.attempts', numbered.slice(first, last).map((entry) => row(entry, track.visits === 1))),
      numbered.length > PAGE && h('footer.actions', quiet(`${count(first + 1)} to ${count(last)} of ${count(numbered.length)}`),
        button('Previous', () => { first -= PAGE; }, { class: 'small', disabled: !first }),
        button('Next', () => { first += PAGE; }, { class: 'small', disabled: last === numbered.length })));
  };
}
