// Data that keeps itself fresh while its page is open and in sight.
import { redraw } from './dom.js';

/**
 * @template T
 * @typedef {{value: T | undefined, error: Error | undefined, refresh: () => Promise<void>}} Live
 */

/** @type {Set<() => Promise<void>>} */
const refreshers = new Set();

/** Loads everything on the page again, as after a change. */
export const refreshAll = () => Promise.all([...refreshers].map((refresh) => refresh()));

document.addEventListener('visibilitychange', () => document.hidden || refreshAll());

/**
 * @template T
 * @param {AbortSignal} signal ends the polling
 * @param {(last: T | undefined) => Promise<T>} load
 * @param {number} [every] milliseconds between loads; without it, only a change loads again
 * @returns {Live<T>}
 */
export function watch(signal, load, every) {
  let timer = 0;
  let turn = 0;
  /** @type {Live<T>} */
  const live = { value: undefined, error: undefined, refresh };
  async function refresh() {
    const [mine, began] = [++turn, performance.now()];
    clearTimeout(timer);
    const outcome = await load(live.value).then((value) => ({ value, error: undefined }), (error) => ({ error }));
    if (mine !== turn || signal.aborted) return;
    Object.assign(live, outcome);
    redraw();
    // A server that answers slowly is asked less often.
    const pause = Math.min(30000, 5 * (performance.now() - began));
    if (every || live.error) timer = setTimeout(() => document.hidden || refresh(), Math.max(every ?? 10000, pause));
  }
  refreshers.add(refresh);
  signal.addEventListener('abort', () => {
    refreshers.delete(refresh);
    clearTimeout(timer);
  });
  refresh();
  return live;
}
