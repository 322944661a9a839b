import { h } from '../core/dom.js';

/** Strokes on a grid of 20. */
const strokes = {
  overview: 'M2 10h3l2.5-6 5 12 2.5-6h3',
  runs: 'M7 5h10M7 10h10M7 15h10M3 5h.01M3 10h.01M3 15h.01',
  workflows: 'M7 2.5h6v4H7zM2.5 13.5h6v4h-6zM11.5 13.5h6v4h-6zM10 6.5V10M5.5 13.5V10h9v3.5',
  approvals: 'M3 11l2-7h10l2 7v5H3zM3 11h4l1 2h4l1-2h4',
  limits: 'M4 15.5a7.5 7.5 0 1 1 12 0M10 11.5l3.5-4',
  system: 'M3 3.5h14v5H3zM3 11.5h14v5H3zM6 6h.01M6 14h.01',
  good: 'M10 2.5a7.5 7.5 0 1 0 .01 0M6.8 10.2l2.2 2.2 4.2-4.6',
  held: 'M10 2.5a7.5 7.5 0 1 0 .01 0M10 6v4.3l2.7 1.7',
  bad: 'M10 3l8 13.5H2zM10 8.5v3.3M10 14.2h.01',
  play: 'M6 4l10 6-10 6z',
  pause: 'M7 4v12M13 4v12',
  plus: 'M10 4v12M4 10h12',
  close: 'M5 5l10 10M15 5L5 15',
  retry: 'M4 10a6 6 0 1 0 1.8-4.3L3.5 8M3.5 4v4h4',
  copy: 'M7 7h10v10H7zM13 7V3H3v10h4',
  chevron: 'M8 5l5 5-5 5',
  search: 'M9 3.5a5.5 5.5 0 1 0 .01 0M13 13l4 4',
  theme: 'M16.5 12A7 7 0 0 1 8 3.5a7 7 0 1 0 8.5 8.5z',
  leave: 'M8 3.5H4v13h4M8.5 10H17M14 7l3 3-3 3',
};

/** @typedef {keyof typeof strokes} IconName */

/** @param {IconName} name */
export const icon = (name) => h('svg.icon', { viewBox: '0 0 20 20', 'aria-hidden': true }, h('path', { d: strokes[name] }));
