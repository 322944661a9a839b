// Shares an org's pending runs out among the gates. The API says what holds one run, and
// how full each limit is, so a run that two limits hold counts for the first of them.
import { allowance } from '../core/format.js';

/**
 * @import {Concurrency, Hold, Overview} from '../core/types.js'
 * @typedef {{hold: Hold, runs: number}} Share
 */

/** @param {Overview} overview @param {Concurrency[]} rules @returns {Share[]} */
export function shares({ status, usage }, rules) {
  let left = status.runs.pending;
  /** @type {Share[]} */
  const found = [];
  /** @param {Omit<Hold, 'position' | 'estimatedStart'>} hold @param {number} waiting */
  function take(hold, waiting) {
    const runs = Math.min(left, waiting);
    const same = found.find((share) => share.hold.limit === hold.limit && share.hold.scope === hold.scope);
    left -= runs;
    if (same) same.runs += runs;
    else if (runs) found.push({ hold: { position: 0, estimatedStart: null, ...hold }, runs });
  }
  for (const { name, limit, waiting, keys } of rules) {
    const full = keys.find((key) => key.waiting && key.holding >= limit);
    if (full) take({ limit: 'concurrency', value: String(limit), scope: name, key: full.key }, waiting);
  }
  for (const { name, limit, used, waiting } of usage.quotas) {
    if (name.startsWith('runs') && limit && used >= allowance(limit)) take({ limit: name, value: limit }, waiting);
  }
  if (status.backlog.heldBy) take(status.backlog.heldBy, left); // what holds the newest
  return found;
}
