// What surrounds every page: the menu, and a warning while new work is refused.
import { go, here, to } from '../core/address.js';
import { get, list } from '../core/api.js';
import { h } from '../core/dom.js';
import { capital } from '../core/format.js';
import { watch } from '../core/live.js';
import { orgName, session } from '../core/session.js';
import { iconButton, select } from './controls.js';
import { dialog } from './dialog.js';
import { findingView, refusals } from './findings.js';
import { icon } from './icon.js';
import { toasts } from './toast.js';

/** @import {Approval, Org, Page, Status} from '../core/types.js' */

const sections = /** @type {const} */ (['overview', 'runs', 'workflows', 'approvals', 'limits', 'system']);

const root = document.documentElement;
root.dataset.theme = localStorage.getItem('weir.theme') ?? '';

/** A choice that agrees with the system's is forgotten, so the console follows the system again. */
function switchTheme() {
  const system = matchMedia('(prefers-color-scheme: dark)').matches ? 'dark' : 'light';
  const next = (root.dataset.theme || system) === 'dark' ? 'light' : 'dark';
  localStorage.setItem('weir.theme', root.dataset.theme = next === system ? '' : next);
}

/** Kept from one org to the next, so that the list does not vanish from under the keyboard. @type {Org[]} */
let known = [];

/** @param {AbortSignal} signal @param {() => Promise<void>} signOut */
export function frame(signal, signOut) {
  const status = watch(signal, () => /** @type {Promise<Status>} */ (get('/v1/status')), 5000);
  const inbox = watch(signal, () => /** @type {Promise<Page<Approval>>} */ (get('/v1/approvals')), 20000);
  const orgs = watch(signal, () => /** @type {Promise<Org[]>} */ (list('/v1/orgs')));

  /** @param {import('../core/dom.js').Child} page */
  return (page) => {
    const [, first, ...rest] = here().split('/');
    const current = first || 'overview';
    known = orgs.value ?? known;
    const asked = inbox.value?.items.length;
    document.title = [rest.join('/'), capital(current), 'Weir'].filter(Boolean).join(' · ');
    return h('.frame',
      h('button.button.skip', { onclick: () => document.querySelector('main')?.focus() }, 'Skip to the page'),
      h('aside',
        h('a.brand', { href: to('/') }, h('img', { src: '/console/assets/weir.svg', alt: '' }), 'Weir'),
        session.instance && (known.length > 1 || !!status.error)
          ? select('org', orgName(), known.map((org) => org.name), { 'aria-label': 'Org', onchange: (e) => go(to(`/${first}`, { org: e.target.value })) })
          : h('.org', { title: 'Org' }, orgName()),
        h('nav', { 'aria-label': 'Pages' }, sections.map((name) => h('a', { href: to(name === 'overview' ? '/' : `/${name}`), 'aria-current': name === current && 'page' },
          icon(name), h('span', capital(name)),
          name === 'approvals' && !!asked && h('b.count', asked, inbox.value?.next && '+')))),
        h('footer',
          h('.who', h('strong', session.name), h('span', session.instance ? 'instance admin' : session.role)),
          iconButton('theme', 'Switch between light and dark', switchTheme),
          iconButton('leave', 'Sign out', signOut))),
      h('main', { tabindex: -1 },
        h('.warning', current !== 'overview' && status.value && refusals(status.value).slice(0, 1).map(({ tone, title, fix }) =>
          findingView({ tone, title, fix: [h('a', { href: to('/') }, 'See why'), fix] }))),
        h('.page', { key: orgName() + here() }, page)),
      dialog(), toasts());
  };
}
