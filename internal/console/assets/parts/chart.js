// A chart of some values over time. The drawing stretches, and the labels are HTML so that they do not.
import { h } from '../core/dom.js';
import { short, timeOfDay } from '../core/format.js';

/**
 * @typedef {{label: string, tone: string, values: number[], shape?: 'area' | 'line' | 'limit'}} Series A limit of 0 is none.
 * @typedef {object} Chart
 * @property {string} title
 * @property {number[]} times in milliseconds, rising
 * @property {number} from
 * @property {number} until
 * @property {Series[]} series
 * @property {boolean[]} [shaded] marks the times when the node was throttled
 * @property {(value: number) => string} [spell]
 * @property {(most: number) => number} [ceiling]
 * @property {{at?: number}} pointer where the pointer is, which charts may share
 */

const [WIDTH, HEIGHT] = [1000, 100];

/** A round number at or above another, whose half is round too. @param {number} most */
export function roundUp(most) {
  const unit = 10 ** Math.floor(Math.log10(most || 1));
  return ([1, 2, 3, 4, 6, 8, 10].find((step) => step * unit >= most) ?? 10) * unit;
}

/** @param {Chart} chart */
export function chart({ title, times, from, until, series, shaded = [], spell = short, ceiling = roundUp, pointer }) {
  const visible = series.filter((s) => s.shape !== 'limit' || s.values.some(Boolean));
  const top = ceiling(1.05 * Math.max(0, ...visible.flatMap((s) => s.values)));
  /** @param {number} i */
  const x = (i) => +Math.max(0, (WIDTH * (times[i] - from)) / (until - from)).toFixed(1);
  /** @param {number} value */
  const y = (value) => +(HEIGHT * (1 - value / top)).toFixed(1);
  const { at } = pointer;
  const pointed = at === undefined ? -1 : times.findIndex((time) => time >= at);
  const read = pointed < 0 ? times.length - 1 : pointed;

  /** @param {Series} s */
  function draw({ values, tone, shape = 'area' }) {
    const broken = (/** @type {number} */ i) => !i || (shape === 'limit' && !(values[i] && values[i - 1]));
    const line = values.map((value, i) => `${broken(i) ? 'M' : 'L'}${x(i)} ${y(value)}`).join('');
    return h('g', { class: tone },
      shape === 'area' && line && h('path.area', { d: `${line}V${HEIGHT}H${x(0)}Z` }),
      h('path.line', { class: shape === 'limit' && 'limit', d: line }));
  }
  /** @param {PointerEvent & {currentTarget: Element}} event */
  function onpointermove(event) {
    const box = event.currentTarget.getBoundingClientRect();
    pointer.at = from + ((until - from) * (event.clientX - box.left)) / box.width;
  }
  return h('figure.chart',
    h('figcaption', h('h2', title, shaded.includes(true) && h('small.throttled', 'throttled')), h('.legend', visible.map((s) => h('span', { class: s.tone },
      h('i', { class: s.shape === 'limit' && 'limit' }), s.label, h('b', read < 0 || (s.shape === 'limit' && !s.values[read]) ? '–' : spell(s.values[read])))))),
    h('.scale', { 'aria-hidden': true }, [top, top / 2, 0].map((value) => h('span', value ? spell(value) : '0'))),
    h('svg', { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, preserveAspectRatio: 'none', 'aria-hidden': true, onpointermove, onpointerleave: () => delete pointer.at },
      h('path.shade', { d: shaded.map((on, i) => (on && i ? `M${x(i - 1)} 0H${x(i)}V${HEIGHT}H${x(i - 1)}Z` : '')).join('') }),
      h('path.grid', { d: [0, HEIGHT / 2, HEIGHT].map((level) => `M0 ${level}H${WIDTH}`).join('') }),
      visible.map(draw),
      pointed >= 0 && h('path.pointer', { d: `M${x(pointed)} 0V${HEIGHT}` })),
    h('.times', { 'aria-hidden': true }, h('span', timeOfDay(from)), pointed >= 0 ? h('b', timeOfDay(times[pointed])) : h('span', timeOfDay((from + until) / 2)), h('span', timeOfDay(until))));
}
