// Cancelling, suspending, resuming and retrying runs: one, some, or all that a filter picks.
import { path } from '../core/address.js';
import { call, now } from '../core/api.js';
import { h, redraw } from '../core/dom.js';
import { capital, count, plural, sentence } from '../core/format.js';
import { refreshAll } from '../core/live.js';
import { may } from '../core/session.js';
import { runLink } from '../parts/content.js';
import { button } from '../parts/controls.js';
import { ask } from '../parts/dialog.js';
import { confirmed, toast } from '../parts/toast.js';

/**
 * @import {Run} from '../core/types.js'
 * @typedef {{changed: number, reasons?: Record<string, number>, sample: string[], next?: string | null}} Tally
 * @typedef {(dryRun: boolean) => AsyncIterable<Tally>} Batch
 */

const verbs = /** @type {const} */ ([
  { verb: 'retry', past: 'retried', icon: 'retry', from: 'faulted', effect: 'Each goes on from the task that failed, within its limits.' },
  { verb: 'resume', past: 'resumed', icon: 'play', from: 'suspended', effect: 'Each goes on where it stopped.' },
  { verb: 'suspend', past: 'suspended', icon: 'pause', from: 'pending running waiting', effect: 'Calls in flight finish, and no more tasks start.' },
  { verb: 'cancel', past: 'cancelled', icon: 'close', from: 'pending running waiting suspended', effect: 'Awaited children are cancelled too. This cannot be undone.' },
]);

/** @typedef {typeof verbs[number]} Verb */

/** @param {string[]} statuses none stands for all */
const verbsFor = (statuses) => verbs.filter(({ from }) => may('operate') && (!statuses.length || statuses.some((status) => from.includes(status))));

/** @param {Run} run */
export const runButtons = (run) => verbsFor([run.status]).map(({ verb, past, icon, effect }) => {
  const steer = () => confirmed(call('POST', path`/v1/runs/${run.id}/${verb}`), `The run is ${past}.`);
  const confirm = () => ask({ title: 'Cancel this run?', verb: 'Cancel the run', danger: true, body: () => h('p', effect), submit: steer });
  return button(capital(verb), verb === 'cancel' ? confirm : steer, { key: verb, icon, class: (verb === 'retry' || verb === 'resume') && 'primary' });
});

/** @param {Batch} batch @param {boolean} dryRun @param {Tally} total @param {() => boolean} wanted */
async function addUp(batch, dryRun, total, wanted) {
  for await (const part of batch(dryRun)) {
    total.changed += part.changed;
    total.sample = [...total.sample, ...part.sample].slice(0, 10);
    for (const [reason, n] of Object.entries(part.reasons ?? {})) total.reasons = { ...total.reasons, [reason]: (total.reasons?.[reason] ?? 0) + n };
    redraw();
    if (!wanted()) return;
  }
}

/** Shows what a verb would change before it changes anything. @param {Verb} verb @param {string} which @param {Batch} batch */
function preview({ verb, past, effect }, which, batch) {
  const [planned, done] = /** @type {Tally[]} */ ([0, 0].map(() => ({ changed: 0, sample: [] })));
  let state = 'Counting…';
  const isOpen = ask({
    title: `${capital(verb)} ${which}`, danger: verb === 'cancel',
    body: () => [
      h('p.tally', { role: 'status' }, h('strong', plural(planned.changed, 'run')), ` would be ${past}. `, state),
      planned.changed > 0 && [h('p.quiet', effect), h('.sample', planned.sample.map(runLink), planned.changed > planned.sample.length && h('span.quiet', 'and more'))],
      done.changed > 0 && h('p.notice.held', `${count(done.changed)} done so far. Closing this stops it.`),
    ],
    verb: () => !state && planned.changed > 0 && `${capital(verb)} ${plural(planned.changed, 'run')}`,
    async submit() {
      await addUp(batch, false, done, isOpen).finally(refreshAll);
      const skipped = Object.entries(done.reasons ?? {}).map(([reason, n]) => ` Skipped ${count(n)}: ${reason}.`);
      toast(`${plural(done.changed, 'run')} ${past}.${skipped.join('')}`, skipped.length ? 'bad' : 'good');
    },
  });
  addUp(batch, true, planned, isOpen).then(() => '', sentence).then((outcome) => {
    state = outcome;
    redraw();
  });
}

/** @param {Record<string, string>} filter */
export const filterButtons = (filter) => verbsFor(filter.status?.split(',') ?? []).map((verb) => button(`${capital(verb.verb)} all`, () => {
  // Runs that arrive after the preview were not in it, and are left alone.
  const selection = { until: new Date(now()).toISOString(), ...filter };
  const { status, workflow, source, parent, since } = filter;
  const which = ['all', status, 'runs', workflow && `of ${workflow}`, source && `from ${source}`, parent && `under ${parent}`, since && `since ${since} ago`];
  preview(verb, which.filter(Boolean).join(' '), async function* parts(dryRun) {
    for (let cursor; cursor !== null;) {
      /** @type {Tally} */
      const part = await call('POST', `/v1/runs/${verb.verb}`, { ...selection, dryRun, cursor });
      cursor = part.next;
      yield part;
    }
  });
}, { key: verb.verb, class: 'small', icon: verb.icon }));

/** @param {Run[]} runs @param {() => void} unselect */
export const selectionButtons = (runs, unselect) => verbsFor(runs.map((run) => run.status)).map((verb) => button(capital(verb.verb), () => {
  const ids = runs.filter((run) => verb.from.includes(run.status)).map((run) => run.id);
  preview(verb, 'the selected runs', async function* parts(dryRun) {
    if (dryRun) yield { changed: ids.length, sample: ids };
    else unselect();
    for (const id of dryRun ? [] : ids) {
      yield await call('POST', path`/v1/runs/${id}/${verb.verb}`)
        .then(() => ({ changed: 1, sample: [] }), (refusal) => ({ changed: 0, sample: [], reasons: { [refusal.message]: 1 } }));
    }
  });
}, { key: verb.verb, class: 'small', icon: verb.icon }));
