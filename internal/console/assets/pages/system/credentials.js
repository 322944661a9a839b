// Tokens and secrets. Neither can be read back.
import { path } from '../../core/address.js';
import { call, list, parse } from '../../core/api.js';
import { h } from '../../core/dom.js';
import { refreshAll, watch } from '../../core/live.js';
import { orgName } from '../../core/session.js';
import { card, empty, loaded, moment, table } from '../../parts/content.js';
import { button, checkbox, field, input, select } from '../../parts/controls.js';
import { ask } from '../../parts/dialog.js';
import { copyButton } from '../../parts/json.js';
import { confirmed } from '../../parts/toast.js';
import { removeButton } from '../../steer/remove.js';

/**
 * @typedef {{name: string, role: string, createdAt: string, token?: string}} Token
 * @typedef {{name: string, updatedAt: string}} Secret
 */

const ROLES = [
  ['viewer', 'viewer: reads'], ['trigger', 'trigger: starts runs and sends events'],
  ['operator', 'operator: also steers runs and approves'], ['admin', 'admin: also manages the org'],
];

const newToken = () => ask({
  title: `New token for ${orgName()}`, verb: 'Create',
  body: () => [field('Name', input('name', '', { required: true }), 'The audit log and approvals show it'), field('Role', select('role', 'viewer', ROLES))],
  async submit({ name, role }) {
    const { token = '' } = /** @type {Token} */ (await call('POST', '/v1/tokens', { name: name.trim(), role }));
    refreshAll();
    ask({
      title: `The token ${name}`,
      body: () => [h('p', 'Copy it now. It is stored hashed, and is never shown again.'),
        h('.actions', input('token', token, { readonly: true, class: 'mono grow', 'aria-label': 'Token', onfocus: (e) => e.target.select() }), copyButton(token, 'Copy the token'))],
    });
  },
});

/** @type {import('../../main.js').Page} */
export function tokensTab({ signal }) {
  const tokens = watch(signal, () => /** @type {Promise<Token[]>} */ (list('/v1/tokens')));
  return () => card(`Tokens of ${orgName()}`, button('New token', newToken, { class: 'small', icon: 'plus' }), loaded(tokens, (all) => (!all.length
    ? empty('No tokens', 'Give each person and program its own, with the least role that will do.')
    : table(all, (t) => t.name, [
      ['Name', (t) => h('strong', t.name), 'fill'], ['Role', (t) => t.role], ['Created', (t) => moment(t.createdAt), 'number wide'],
      ['', (t) => removeButton('Revoke', `the token ${t.name}`, 'It stops working at once, and so do its sessions of this console.', path`/v1/tokens/${t.name}`), 'end'],
    ]))));
}

/** @param {string} [existing] */
const setSecret = (existing) => ask({
  title: existing ? `Replace ${existing}` : 'Set a secret', verb: 'Store',
  body: () => [
    !existing && field('Name', input('name', '', { required: true })),
    field('Value', h('textarea.mono', { name: 'value', rows: 4, required: true, spellcheck: 'false', autocomplete: 'off' }), 'It is encrypted, and never shown again'),
    checkbox('json', false, 'It is JSON, such as a user name and a password'),
  ],
  submit: async ({ name = existing ?? '', value, json }) => confirmed(call('PUT', path`/v1/secrets/${name.trim()}`, { value: json ? parse(value) : value }), 'The secret is stored.'),
});

/** @type {import('../../main.js').Page} */
export function secretsTab({ signal }) {
  const secrets = watch(signal, () => /** @type {Promise<Secret[]>} */ (list('/v1/secrets')));
  return () => card(`Secrets of ${orgName()}`, button('Set a secret', () => setSecret(), { class: 'small', icon: 'plus' }), loaded(secrets, (all) => (!all.length
    ? empty('No secrets', ['A workflow reads those that it names in ', h('code', 'use.secrets'), '.'])
    : table(all, (s) => s.name, [
      ['Name', (s) => h('span.mono', s.name), 'fill'], ['Changed', (s) => moment(s.updatedAt), 'number wide'],
      ['', (s) => h('.actions', button('Replace', () => setSecret(s.name), { class: 'small' }),
        removeButton('Delete', `the secret ${s.name}`, 'Runs that need it will fault.', path`/v1/secrets/${s.name}`)), 'end'],
    ]))));
}
