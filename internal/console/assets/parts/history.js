// A run's attempts, gathered by task, so that two thousand iterations are as many rows as one.
import { get } from '../core/api.js';
import { instant } from '../core/format.js';

/**
 * @import {Page, Task} from '../core/types.js'
 * @typedef {Task & {ready: number, start: number, end: number | null}} Attempt The times are in milliseconds.
 * @typedef {{path: string, name: string, kind: string, status: string, visits: number, faults: number, heldBy: string[], depth: number, attempts: Attempt[]}} Track
 */

/** History comes in pages of up to 100,000 attempts or 32 MiB, and a browser should hold only so many. */
const MOST_PAGES = 3;

/** @param {Task[]} tasks @returns {Map<string, Track>} each after the task that holds it, and functions after the rest */
function gather(tasks) {
  const attempts = tasks.map((task) => ({ ...task, ready: instant(task.readyAt ?? task.startedAt), start: instant(task.startedAt), end: task.endedAt ? instant(task.endedAt) : null }));
  const byPath = Map.groupBy(attempts, (attempt) => attempt.path);
  /** @param {string} path @returns {string} */
  function holderOf(path) {
    const above = path.slice(0, path.lastIndexOf('/'));
    return !above || byPath.has(above) ? above : holderOf(above);
  }
  const inside = Map.groupBy([...byPath].sort(([a], [b]) => +a.startsWith('/use/') - +b.startsWith('/use/')), ([path]) => holderOf(path));
  /** @param {string} holder @param {number} depth @returns {Track[]} */
  const tracks = (holder, depth) => (inside.get(holder) ?? []).flatMap(([path, all]) => {
    const { name, kind, status } = all.find((a) => a.status === 'running') ?? all.find((a) => a.status === 'waiting') ?? all[all.length - 1];
    const [faults, heldBy] = [all.filter((a) => a.error).length, [...new Set(all.flatMap((a) => a.heldBy ?? []))]];
    return [{ path, name, kind, status, visits: all.length, faults, heldBy, depth, attempts: all }, ...tracks(path, depth + 1)];
  });
  return new Map(tracks('', 0).map((track) => [track.path, track]));
}

/** @param {string} address a run's, in the API */
export async function loadHistory(address) {
  /** @type {Page<Task>[]} */
  const pages = [];
  do pages.push(await get(`${address}/tasks`, { cursor: pages.at(-1)?.next }));
  while (pages.at(-1)?.next && pages.length < MOST_PAGES);
  const tasks = pages.flatMap((page) => page.items);
  return { tracks: gather(tasks), attempts: tasks.length, whole: !pages.at(-1)?.next };
}
