// Writing a workflow, with the server's own compiler checking each pause in the typing.
import { go, to, workflowPath } from '../core/address.js';
import { call, get } from '../core/api.js';
import { h, redraw } from '../core/dom.js';
import { plural, sentence } from '../core/format.js';
import { watch } from '../core/live.js';
import { may } from '../core/session.js';
import { codeEditor, goTo } from '../parts/code.js';
import { badge, card, empty, heading, loaded } from '../parts/content.js';
import { button } from '../parts/controls.js';
import { graph } from '../parts/graph.js';
import { toast } from '../parts/toast.js';

/** @import {Graph, Validation, Workflow} from '../core/types.js' */

const STARTER = `document:
  dsl: 1.0.3
  namespace: default
  name: greet
  version: 1.0.0
do:
  - greet:
      set:
        message: \${ "Hello, \\(.name // "world")" }
`;

/** A version never changes, so an edit begins as the one after the newest. @param {Workflow} workflow */
function nextVersion({ definition = '', version, versions = [] }) {
  const next = (versions.at(-1) ?? version).replace(/^(\d+\.\d+\.)(\d+).*/, (_, stem, patch) => stem + (+patch + 1));
  const at = Math.max(0, definition.search(/^\W*document\b/m));
  const own = new RegExp(`(\\bversion["']?\\s*:\\s*["']?)${version.replace(/\W/g, '\\$&')}`);
  return definition.slice(0, at) + definition.slice(at).replace(own, (_, key) => key + next);
}

/** Unsaved text by address. It outlasts a look at another page, and signing in again. @type {Map<string, string>} */
const drafts = new Map();
addEventListener('beforeunload', (event) => drafts.size && event.preventDefault());

/** @type {import('../main.js').Page} */
export function editorPage({ signal, params: [name], query }) {
  if (!may('admin')) return () => empty('Only an admin can edit workflows', null, 'workflows');
  const address = location.href;
  let [text, original, timer] = ['', '', 0];
  /** @type {Validation | undefined} */
  let verdict;
  /** The last that was valid. @type {Graph | undefined} */
  let shape;

  async function check() {
    const checked = text;
    /** @type {Validation} */
    const found = await call('POST', '/v1/workflows/validate', checked).catch((error) => ({ errors: [{ message: sentence(error) }] }));
    if (checked === text) [verdict, shape] = [found, found.graph ?? shape];
    redraw();
  }
  /** @param {string} typed */
  function edited(typed) {
    text = typed;
    if (text === original) drafts.delete(address);
    else drafts.set(address, text);
    clearTimeout(timer);
    timer = setTimeout(check, 300);
  }
  async function apply() {
    await check();
    if (verdict?.errors.length) return goTo(verdict.errors[0]);
    const saved = /** @type {Workflow} */ (await call('POST', '/v1/workflows', text));
    drafts.delete(address);
    toast(`${saved.name} ${saved.version} is stored.`);
    return go(to(workflowPath(`${saved.namespace}/${saved.name}`), { version: saved.version }));
  }
  const source = watch(signal, async (last) => {
    if (last) return last;
    original = name ? nextVersion(await get(`/v1${workflowPath(name)}`, { version: query.get('version') })) : STARTER;
    text = drafts.get(address) ?? original;
    check();
    return true;
  });
  const code = codeEditor(edited);

  /** @param {Validation} found */
  const summary = ({ errors, stored, workflow, version }) => (errors.length ? badge('bad', plural(errors.length, 'error'))
    : stored ? badge('held', `${version} is stored already`) : badge('good', `Valid: ${workflow} ${version}`));

  return () => [
    heading(name ? `Edit ${name}` : 'New workflow', 'Applying stores a new version. Runs under way keep theirs.',
      drafts.has(address) && button('Discard changes', () => edited(original)), button('Apply', apply, { class: 'primary' })),
    loaded(source, () => h('.split.even.editing',
      card('Definition', h('span', { role: 'status' }, verdict && summary(verdict)), code(text, verdict?.errors ?? []),
        h('ul.mistakes', verdict?.errors.slice(0, 50).map((mistake) => h('li', h('button', { type: 'button', onclick: () => goTo(mistake) },
          mistake.line && h('b', `Line ${mistake.line}`), mistake.message))))),
      card('Graph', null, shape ? h('div', { class: !verdict?.graph && 'outdated' }, graph(shape)) : empty('The graph appears once the definition is valid')))),
  ];
}
