import { path, to } from '../core/address.js';
import { call, get } from '../core/api.js';
import { h } from '../core/dom.js';
import { capital } from '../core/format.js';
import { watch } from '../core/live.js';
import { may, session } from '../core/session.js';
import { badge, card, empty, heading, loaded, moment, pager, quiet, runLink, workflowLink } from '../parts/content.js';
import { button, input, tabs } from '../parts/controls.js';
import { confirmed } from '../parts/toast.js';

/** @import {Approval, Page} from '../core/types.js' */

/** @param {Approval} approval @param {Map<string, Approval>} answered */
function choices({ id, choices: offered, approvers, answers }, answered) {
  if (answered.has(id) || answers?.some((answer) => answer.by === session.name)) return quiet('You have answered.');
  if (!may('operate')) return quiet('Your role cannot answer.');
  if (approvers && !approvers.includes(session.name ?? '')) return quiet(`Only ${approvers.join(', ')} can answer.`);
  /** @param {string} choice @param {MouseEvent} event */
  const answer = (choice, event) => {
    const comment = /** @type {Element} */ (event.target).closest('article')?.querySelector('input')?.value;
    return confirmed(call('POST', path`/v1/approvals/${id}/answer`, { choice, comment }).then((reply) => answered.set(id, reply)), `You answered: ${choice}.`);
  };
  return h('.answer', input('comment', '', { placeholder: 'Comment (optional)', 'aria-label': 'Comment', maxlength: 10000, spellcheck: 'true' }),
    h('.actions', offered.map((choice, i) => button(capital(choice), (event) => answer(choice, event), { class: !i && 'primary' }))));
}

/** @param {Approval} approval @param {Map<string, Approval>} answered */
function approvalCard(approval, answered) {
  const { id, title, detail, workflow, run, askedAt, status, choice, quorum } = approval;
  const answers = approval.answers ?? [];
  const state = status === 'open' ? quorum > 1 && badge('waiting', `needs ${quorum} alike`) : badge(status === 'decided' ? 'running' : 'cancelled', choice ?? status);
  return h('article.card.approval.stack', { key: id },
    h('div', h('.title', h('h2', title), state), h('p.quiet', workflowLink(workflow), ' · ', runLink(run), ' · asked ', moment(askedAt))),
    detail && h('p.detail', detail),
    answers.length > 0 && h('ul.answers', answers.map((a) => h('li', h('strong', a.by), ` answered ${a.choice} `, quiet(moment(a.at)), a.comment && h('p.detail', a.comment)))),
    status === 'open' && choices(approval, answered));
}

/** @type {import('../main.js').Page} */
export function approvalsPage({ signal, query }) {
  const closed = query.get('status') === 'closed';
  /** @type {Map<string, Approval>} */
  const answered = new Map();
  /** What was answered here keeps its place, or a second tap would land on the next question. @param {Page<Approval> | undefined} last */
  async function load(last) {
    const { items, next } = /** @type {Page<Approval>} */ (await get('/v1/approvals', { status: closed ? 'closed' : 'open', cursor: query.get('cursor') }));
    last?.items.forEach(({ id }, place) => {
      const reply = answered.get(id);
      if (reply && !items.some((item) => item.id === id)) items.splice(place, 0, reply);
    });
    return { items, next };
  }
  const page = watch(signal, load, 5000);
  return () => h('.narrow.stack',
    heading('Approvals', 'Questions that runs have asked, oldest first'),
    tabs('Status', [{ label: 'Open', href: to('/approvals'), current: !closed }, { label: 'Closed', href: to('/approvals', { status: 'closed' }), current: closed }]),
    loaded(page, ({ items, next }) => (items.length ? [items.map((item) => approvalCard(item, answered)), pager('/approvals', query, next)]
      : card(null, null, empty(closed ? 'None has been closed' : 'Nothing waits for an answer', ['A task with ', h('code', 'call: approval'), ' asks here.'], 'approvals')))));
}
