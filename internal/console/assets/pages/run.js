import { path, to, workflowPath } from '../core/address.js';
import { get, list } from '../core/api.js';
import { h, redraw } from '../core/dom.js';
import { capital, count, dateTime, span } from '../core/format.js';
import { watch } from '../core/live.js';
import { attemptsPanel } from '../parts/attempts.js';
import { badge, card, facts, heading, loaded, runLink, workflowLink } from '../parts/content.js';
import { findingView, fixFor } from '../parts/findings.js';
import { graph } from '../parts/graph.js';
import { loadHistory } from '../parts/history.js';
import { causeOf, limitName, placeOf, waitInWords } from '../parts/holds.js';
import { copyButton, json } from '../parts/json.js';
import { runTable, took, waited } from '../parts/runtable.js';
import { timeline, timelineLegend } from '../parts/timeline.js';
import { runButtons } from '../steer/runs.js';
import { startButton } from '../steer/start.js';

/**
 * @import {Graph, Limit, Page, Run, Status} from '../core/types.js'
 * @typedef {{run: Run, shape: Graph, history: Awaited<ReturnType<typeof loadHistory>>, children: Page<Run>, gates: [Status, Limit[]] | null}} Detail
 */

const MOST_WAITS = 3;

/** Only a retry changes what has ended. @param {Run} run */
const isFinal = (run) => !!run.endedAt && run.status !== 'faulted';

/** An ended run's history is loaded once, and again only after a retry. @param {string} id @param {Detail | undefined} last @returns {Promise<Detail>} */
async function load(id, last) {
  if (last && [last.run, ...last.children.items].every(isFinal)) return last;
  const address = path`/v1/runs/${id}`;
  const run = /** @type {Run} */ (await get(address));
  const [shape, history, children, gates] = await Promise.all([
    last?.shape ?? /** @type {Promise<Graph>} */ (get(`/v1${workflowPath(run.workflow)}/graph`, { version: run.version })),
    last && run.endedAt && run.endedAt === last.run.endedAt ? last.history : loadHistory(address),
    /** @type {Promise<Page<Run>>} */ (get('/v1/runs', { parent: id, limit: 10 })),
    run.heldBy && /** @type {Promise<[Status, Limit[]]>} */ (Promise.all([get('/v1/status'), list('/v1/limits')])),
  ]);
  return { run, shape, history, children, gates };
}

/** Why the run is as it is. @param {Detail} detail @returns {import('../parts/findings.js').Finding | undefined} */
function situation({ run: { error, heldBy, waitsFor = [], reason, inFavourOf }, gates }) {
  if (error) return { tone: 'bad', title: error.title || error.type, detail: [error.detail && h('span.cause', error.detail), `${error.status} at `, h('code', error.instance || '/'), error.title && ` · ${error.type}`] };
  if (heldBy) {
    const holders = heldBy.holders?.flatMap((id, i) => [i ? ', ' : ' Held by ', runLink(id)]) ?? [];
    return { tone: 'held', title: `It waits for ${limitName(heldBy)}`, detail: [causeOf(heldBy), placeOf(heldBy) && ` It is ${placeOf(heldBy)}.`, ...holders], fix: !!gates && fixFor(heldBy, ...gates) };
  }
  if (reason) return { tone: 'held', title: capital(reason), detail: inFavourOf && ['In favour of ', runLink(inFavourOf)] };
  const [wait, ...more] = waitsFor;
  return wait && {
    tone: 'held', title: `The task ${waitInWords(wait)}`,
    detail: more.length > 0 && [more.slice(0, MOST_WAITS).map((other) => `The task ${waitInWords(other)}. `), more.length > MOST_WAITS && `${count(more.length - MOST_WAITS)} more wait too.`],
    fix: waitsFor.some((any) => any.for === 'approval') && h('a.button', { href: to('/approvals') }, 'Go to approvals'),
  };
}

/** @type {import('../main.js').Page} */
export function runPage({ signal, params: [id] }) {
  const detail = watch(signal, (/** @type {Detail | undefined} */ last) => load(id, last), 2000);
  let chosen = '';
  let panel = attemptsPanel(() => choose(''));
  /** @param {string} task */
  function choose(task) {
    chosen = task === chosen ? '' : task;
    panel = attemptsPanel(() => choose(''));
    redraw(() => document.querySelector('.attempts')?.closest('.card')?.scrollIntoView({ block: 'nearest' }));
  }

  return () => loaded(detail, (value) => {
    const { run, shape, history: { tracks, attempts, whole }, children } = value;
    const [finding, track] = [situation(value), tracks.get(chosen)];
    return [
      heading([workflowLink(run.workflow, run.version), badge(run.status)],
        [h('a', { href: to('/runs') }, 'Runs'), ' / ', h('span.mono', run.id), copyButton(run.id, 'Copy the run’s id')],
        run.endedAt && startButton(run.workflow, run.version, '', run.input), runButtons(run)),
      finding && findingView(finding),
      card(null, null, facts(
        ['Version', run.version], ['Source', h('a', { href: to('/runs', { source: run.source }) }, run.source)],
        run.parent && ['Parent', runLink(run.parent)], run.priority && ['Priority', run.priority],
        ['Accepted', dateTime(run.createdAt)], ['Waited to start', span(waited(run))], ['Took', took(run)], ['Attempts', `${count(attempts)}${whole ? '' : ' shown, of more'}`])),
      h('.split',
        h('.stack',
          card('Timeline', timelineLegend(), timeline(run, tracks, chosen, choose)),
          track && panel(track),
          h('.pair', card('Input', null, json(run.input, 'Input')), run.status === 'completed' && card('Output', null, json(run.output, 'Output')))),
        card('Graph', null, graph(shape, { tracks, chosen, choose }))),
      children.items.length > 0 && card('Children', h('a', { href: to('/runs', { parent: run.id }) }, 'See all'), runTable(children.items)),
    ];
  });
}
