import { to } from '../core/address.js';
import { capital } from '../core/format.js';
import { may } from '../core/session.js';
import { empty, heading } from '../parts/content.js';
import { tabs } from '../parts/controls.js';
import { auditTab } from './system/audit.js';
import { secretsTab, tokensTab } from './system/credentials.js';
import { eventsTab } from './system/events.js';
import { nodesTab } from './system/nodes.js';
import { orgsTab } from './system/orgs.js';
import { settingsTab } from './system/settings.js';

/** @type {{name: string, page: import('../main.js').Page, need?: Parameters<typeof may>[0]}[]} */
const parts = [
  { name: 'nodes', page: nodesTab },
  { name: 'settings', page: settingsTab, need: 'instance' },
  { name: 'orgs', page: orgsTab },
  { name: 'tokens', page: tokensTab, need: 'admin' },
  { name: 'secrets', page: secretsTab, need: 'admin' },
  { name: 'events', page: eventsTab },
  { name: 'audit', page: auditTab, need: 'admin' },
];

/** @type {import('../main.js').Page} */
export function systemPage(visit) {
  const allowed = parts.filter(({ need }) => !need || may(need));
  const current = allowed.find(({ name }) => name === (visit.params[0] ?? 'nodes'));
  const content = current?.page(visit) ?? (() => empty('Your role has no such page', null, 'system'));
  return () => [
    heading('System', 'Nodes, settings, access and records'),
    tabs('System', allowed.map((part) => ({ label: capital(part.name), href: to(`/system/${part.name}`), current: part === current }))),
    content(),
  ];
}
