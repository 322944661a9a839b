import { now } from '../core/api.js';
import { h } from '../core/dom.js';
import { instant, span } from '../core/format.js';
import { badge, moment, quiet, runLink, table, workflowLink } from './content.js';
import { runNote } from './holds.js';

/** @import {Run} from '../core/types.js' */

/** @param {string | null} time */
const orNow = (time) => (time ? instant(time) : now());

/** How long a run waited to start. @param {Run} run */
export const waited = (run) => Math.max(0, orNow(run.startedAt ?? run.endedAt) - instant(run.createdAt));

/** @param {Run} run */
export const took = (run) => (run.startedAt ? span(Math.max(0, orNow(run.endedAt) - instant(run.startedAt))) : quiet('–'));

/** @param {Run[]} runs @param {import('./content.js').Column<Run>[]} [before] columns to put first */
export const runTable = (runs, before = []) => table(runs, (run) => run.id, [
  ...before,
  ['Status', (run) => badge(run.status)],
  ['Run', (run) => [runLink(run.id), h('small.phone.quiet', h('span.clip', run.workflow), ' · ', moment(run.createdAt))]],
  ['Workflow', (run) => workflowLink(run.workflow), 'wide'],
  ['Source', (run) => h('span.clip', { title: run.source }, run.source), 'wide'],
  ['Note', (run) => h('span.quiet', { title: runNote(run) }, runNote(run)), 'fill wide'],
  ['Waited', (run) => (waited(run) < 100 ? quiet('–') : span(waited(run))), 'number wide'],
  ['Took', took, 'number wide'],
  ['Accepted', (run) => moment(run.createdAt), 'number wide'],
]);
