// The address bar holds where the user is, org and filters included, so any page can be shared.

const BASE = '/console';

/** The org that the instance's admin has chosen, or '' for the token's own. */
export const chosenOrg = () => new URLSearchParams(location.search).get('org') ?? '';

/** @param {Record<string, string | number | null | undefined>} fields */
export function search(fields) {
  const given = Object.entries(fields).filter(([, value]) => value).map(([name, value]) => [name, String(value)]);
  return given.length ? `?${new URLSearchParams(given)}` : '';
}

/** The address of a page. @param {string} path @param {Parameters<typeof search>[0]} [query] */
export const to = (path, query = {}) => BASE + path + search({ org: chosenOrg(), ...query });

/** A path in which each value is one segment, whatever it holds. @param {TemplateStringsArray} parts @param {...string} values */
export const path = (parts, ...values) => String.raw(parts, ...values.map(encodeURIComponent));

/** @param {string} name namespace/name */
export const workflowPath = (name) => `/workflows/${name.split('/').map(encodeURIComponent).join('/')}`;

export const here = () => location.pathname.slice(BASE.length).replace(/(.)\/$/, '$1');

/** @param {string} address */
export function go(address) {
  history.pushState(null, '', address);
  dispatchEvent(new PopStateEvent('popstate'));
}

/** Follows links inside the console without loading it again. @param {MouseEvent} event */
export function followLink(event) {
  const link = event.target instanceof Element && event.target.closest('a');
  const href = link && link.getAttribute('href');
  if (!href || !href.startsWith(`${BASE}/`) || event.button || event.metaKey || event.ctrlKey || event.shiftKey) return;
  event.preventDefault();
  go(href);
}
