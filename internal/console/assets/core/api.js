// Calls to the API. The session's cookie goes with them, and the server checks every role.
import { chosenOrg, search } from './address.js';

let skew = 0;

/** The time by the server's clock, if the browser's is plainly wrong. */
export const now = () => Date.now() + skew;

/** Keeps the digits of a number that JavaScript would round, such as a long id. @param {string} text */
export function parse(text) {
  const raw = /** @type {{rawJSON?: (text: string) => unknown}} */ (JSON).rawJSON;
  if (!raw || !/[:,[\s]-?[\d.]{16}|^-?\d{16}/.test(text)) return JSON.parse(text);
  /** @param {string} key @param {unknown} value @param {{source: string}} [context] */
  const keep = (key, value, context) => (typeof value === 'number' && context && context.source.length > 15 && String(value) !== context.source ? raw(context.source) : value);
  return JSON.parse(text, keep);
}

/**
 * @template T
 * @param {string} method
 * @param {string} path
 * @param {object | string} [body] text is sent as it is
 * @returns {Promise<T>}
 */
export async function call(method, path, body) {
  // Signing in and choosing an org must work whatever org the address names.
  const headers = { 'Weir-Org': path === '/v1/session' || path === '/v1/orgs' ? '' : chosenOrg(), 'Content-Type': 'application/json' };
  const signal = method === 'GET' ? AbortSignal.timeout(20000) : null; // or a stuck server would pass for a quiet one
  const response = await fetch(path, { method, headers, signal, body: typeof body === 'object' ? JSON.stringify(body) : body })
    .catch(() => { throw new Error('the server does not answer'); });
  const ahead = Date.parse(response.headers.get('Date') ?? '') - Date.now();
  skew = Math.abs(ahead) > 5000 ? ahead : 0;
  const text = await response.text();
  if (response.ok) return text && parse(text);
  if (response.status === 401 && path !== '/v1/session') dispatchEvent(new Event('signedout'));
  const ours = response.headers.get('Content-Type')?.includes('problem+json');
  throw new Error(ours ? JSON.parse(text).detail : `the reply was ${response.status} ${response.statusText}`, { cause: response.status });
}

/** @template T @param {string} path @param {Parameters<typeof search>[0]} [query] @returns {Promise<T>} */
export const get = (path, query = {}) => call('GET', path + search(query));

/** The items of a list that comes whole. @template T @param {string} path @returns {Promise<T[]>} */
export const list = async (path) => /** @type {import('./types.js').Page<T>} */ (await get(path)).items;
