// Signs in, and shows the page that the address names.
import { chosenOrg, followLink, here, to } from './core/address.js';
import { call, get } from './core/api.js';
import { mount, redraw } from './core/dom.js';
import { session } from './core/session.js';
import { approvalsPage } from './pages/approvals.js';
import { editorPage } from './pages/editor.js';
import { limitsPage } from './pages/limits.js';
import { overviewPage } from './pages/overview.js';
import { runPage } from './pages/run.js';
import { runsPage } from './pages/runs.js';
import { signInPage } from './pages/signin.js';
import { systemPage } from './pages/system.js';
import { workflowPage } from './pages/workflow.js';
import { workflowsPage } from './pages/workflows.js';
import { empty } from './parts/content.js';
import { closeDialog } from './parts/dialog.js';
import { frame } from './parts/frame.js';

/** @import {Child} from './core/dom.js' */

/**
 * A page loads what it needs until the signal ends, and returns its view.
 * @typedef {{signal: AbortSignal, params: string[], query: URLSearchParams}} Visit
 * @typedef {(visit: Visit) => () => Child} Page
 */

/** @type {[RegExp, Page][]} */
const pages = [
  [/^\/$/, overviewPage],
  [/^\/runs$/, runsPage],
  [/^\/runs\/(\w+)$/, runPage],
  [/^\/workflows$/, workflowsPage],
  [/^\/workflows\/new$/, editorPage],
  [/^\/workflows\/([\w-]+\/[\w-]+)$/, workflowPage],
  [/^\/workflows\/([\w-]+\/[\w-]+)\/edit$/, editorPage],
  [/^\/approvals$/, approvalsPage],
  [/^\/limits$/, limitsPage],
  [/^\/system(?:\/(\w+))?$/, systemPage],
  [/^/, () => () => empty('There is no such page', 'Choose one from the menu.', 'search')],
];

/** @type {() => Child} */
let view = () => null;
/** @type {(page: Child) => Child} */
let around = (page) => page;
let visit = new AbortController();
let stay = new AbortController(); // lasts while the session and the org do
let shown = { org: '', path: '' };

function route() {
  visit.abort();
  visit = new AbortController();
  closeDialog();
  if (!session.signedIn) return;
  if (shown.org !== chosenOrg() || !shown.path) {
    stay.abort();
    stay = new AbortController();
    around = frame(stay.signal, signOut);
  }
  const moved = shown.path && shown.path !== here();
  shown = { org: chosenOrg(), path: here() };
  const [pattern, page] = /** @type {[RegExp, Page]} */ (pages.find(([candidate]) => candidate.test(here())));
  const params = (pattern.exec(here()) ?? []).slice(1).filter(Boolean);
  const content = page({ signal: visit.signal, params, query: new URLSearchParams(location.search) });
  view = () => around(content());
  redraw(() => {
    if (!moved) return;
    document.querySelector('main')?.focus();
    scrollTo(0, 0);
  });
}

/** @param {import('./core/types.js').Session} caller */
function enter(caller) {
  Object.assign(session, caller, { instance: !!caller.instance });
  if (!caller.instance && chosenOrg()) history.replaceState(null, '', to(here(), { org: '' }));
  shown.path = '';
  route();
}

/** @param {unknown} [cause] */
function leave(cause) {
  session.signedIn = false;
  stay.abort();
  route();
  view = signInPage(enter, cause);
  document.title = 'Sign in · Weir';
  redraw(() => document.querySelector('input')?.focus());
}

/** The polling stops first, since it would be refused. */
async function signOut() {
  [stay, visit].forEach((polling) => polling.abort());
  try {
    await call('DELETE', '/v1/session');
  } catch (error) {
    enter(session);
    throw error;
  }
  leave();
}

/** A link's code leaves the address bar, and so the history, before it is used. */
async function arrive() {
  const code = new URLSearchParams(location.hash.slice(1)).get('code');
  if (code) history.replaceState(null, '', location.pathname + location.search);
  let cause;
  try {
    if (code) return enter(await call('POST', '/v1/session', { code }));
  } catch (error) {
    cause = error; // a session from the link's first use may still be good
  }
  /** @type {import('./core/types.js').Session} */
  const caller = await get('/v1/session').catch((error) => { cause = error; return { signedIn: false }; });
  return caller.signedIn ? enter(caller) : leave(cause);
}

addEventListener('popstate', () => (location.hash.includes('code=') ? arrive() : route()));
addEventListener('click', followLink);
addEventListener('signedout', () => session.signedIn && leave('the session has ended, or its token was revoked'));
mount(/** @type {Element} */ (document.getElementById('app')), () => view());
arrive();
