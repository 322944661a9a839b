// A definition's graph, coloured by what a run has done if there is one.
import { h } from '../core/dom.js';
import { count } from '../core/format.js';
import { HEAD, layOut } from './layout.js';

/**
 * @import {View} from '../core/dom.js'
 * @import {Graph, Step} from '../core/types.js'
 * @typedef {{tracks: Map<string, import('./history.js').Track>, chosen: string, choose: (path: string) => void}} Progress
 */

/** SVG cannot cut text off by itself. @param {string} text @param {number} most */
const clip = (text, most) => (text.length > most ? `${text.slice(0, most - 1)}…` : text);

/** @param {Step} step */
const caption = (step) => [step.kind.replace('call.function', 'call').replace(/^call\./, ''), step.detail, step.limits && `under ${step.limits.join(', ')}`, step.conditional && 'if', ...step.next.filter((next) => next === 'end' || next === 'exit').map((next) => `then ${next}`)]
  .filter(Boolean).join(' · ');

/** @param {import('./layout.js').Placed} placed @param {Progress} [progress] */
function node({ step, box: { x, y, width, height } }, progress) {
  const state = progress?.tracks.get(step.path);
  const times = state && state.visits > 1 ? `×${count(state.visits)}` : '';
  const room = Math.floor((width - 36) / 7) - times.length;
  const choose = () => progress?.choose(step.path);
  const interactive = state && {
    role: 'button', tabindex: 0, 'aria-label': `${step.name}, ${state.status}`, 'aria-pressed': progress?.chosen === step.path, onclick: choose,
    onkeydown: (/** @type {KeyboardEvent} */ event) => (event.key === 'Enter' || event.key === ' ') && (event.preventDefault(), choose()),
  };
  const look = [step.groups ? 'group' : 'leaf', progress && (state?.status ?? 'unvisited'), step.conditional && 'conditional'];
  const baseline = step.groups ? HEAD / 2 + 4 : 19;
  return h('g.step', { key: step.path, class: look.filter(Boolean).join(' '), transform: `translate(${x} ${y})`, ...interactive },
    h('title', `${step.name}: ${caption(step)}`),
    h('rect', { width, height, rx: step.groups ? 10 : 8 }),
    h('circle', { cx: 15, cy: baseline - 4, r: 4 }),
    h('text.name', { x: 26, y: baseline }, clip(step.name, room), step.groups && room - step.name.length > 3 && h('tspan.kind', { dx: 7 }, clip(caption(step), room - step.name.length + 3))),
    !step.groups && h('text.kind', { x: 26, y: 35 }, clip(caption(step), 27)),
    times && h('text.kind', { x: width - 10, y: baseline, 'text-anchor': 'end' }, times));
}

/** A graph wider than this would be cut off beside a timeline. */
const BROAD = 500;

/** @param {Graph} definition @param {Progress} [progress] */
function draw(definition, progress) {
  const drawings = [{ tasks: definition.tasks }, ...definition.reused ?? []].map(layOut);
  return h('.graph', { class: drawings.some(({ width }) => width > BROAD) && 'broad', tabindex: 0, role: 'group', 'aria-label': 'Graph of the tasks' }, drawings.map(({ width, height, boxes, edges, labels }) =>
    // It shrinks to fit, but not so far that names cannot be read.
    h('svg', { viewBox: `-2 -2 ${width + 4} ${height + 4}`, style: { 'max-width': `${width + 4}px`, 'min-width': `${Math.round(0.72 * width)}px` } },
      boxes.map((placed) => node(placed, progress)),
      edges.map(({ d, tip: [x, y], jump }) => h('path.edge', { d: `${d}M${x} ${y}${jump ? 'm5-4l-5 4 5 4' : 'm-4-5l4 5 4-5'}` })),
      labels.map(({ text, x, y }) => h('text.label', { x, y }, text)))));
}

/** Thousands of tasks are too many to draw again at each keystroke. @type {WeakMap<Graph, {progress?: Progress, view: View}>} */
const drawn = new WeakMap();

/** @param {Graph} definition @param {Progress} [progress] */
export function graph(definition, progress) {
  const last = drawn.get(definition);
  if (last && last.progress?.tracks === progress?.tracks && last.progress?.chosen === progress?.chosen) return last.view;
  const view = draw(definition, progress);
  drawn.set(definition, { progress, view });
  return view;
}
