// A run's attempts, gathered by task, so that two thousand iterations are as many rows as one.
import { get } from '../core/api.js';
import { instant } from '../core/format.js';

/**
 * @import {Page, Task} from '../core/types.js'
 * @typedef {Task & {ready: number, start: number, end: number | null}} Attempt The times are in milliseconds.
 * @typedef {{path: string, name: string, kind: string, status: string, visits: number, faults: number, heldBy: string[], attempts: Attempt[]}} Track
 */

/** History comes in pages of up to 100,000 attempts or 32 MiB, and a browser should hold only so many. */
const MOST_PAGES = 3;

/** @param {Task[]} tasks @returns {Map<string, Track>} in the order in which each first started */
function gather(tasks) {
  const attempts = tasks.map((task) => ({ ...task, ready: instant(task.readyAt ?? task.startedAt), start: instant(task.startedAt), end: task.endedAt ? instant(task.endedAt) : null }));
  return new Map([...Map.groupBy(attempts, (attempt) => attempt.path)].map(([path, all]) => {
    const latest = all.find((a) => a.status === 'running') ?? all.find((a) => a.status === 'waiting') ?? all[all.length - 1];
    const [faults, heldBy] = [all.filter((a) => a.error).length, [...new Set(all.flatMap((a) => a.heldBy ?? []))]];
    return [path, { path, name: latest.name, kind: latest.kind, status: latest.status, visits: all.length, faults, heldBy, attempts: all }];
  }));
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
