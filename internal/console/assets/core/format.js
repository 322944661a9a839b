// Numbers, times and sentences as people read them.
import { now } from './api.js';

const whole = new Intl.NumberFormat('en', { maximumFractionDigits: 0 });
const brief = new Intl.NumberFormat('en', { notation: 'compact', maximumSignificantDigits: 3 });
const clock = new Intl.DateTimeFormat(undefined, { hour: '2-digit', minute: '2-digit', second: '2-digit', hourCycle: 'h23' });
const calendar = new Intl.DateTimeFormat(undefined, { dateStyle: 'medium', timeStyle: 'medium', hourCycle: 'h23' });

/** @param {number} n */
export const count = (n) => whole.format(n);

/** @param {number} n */
export const short = (n) => brief.format(n < 10 ? Math.round(n * 100) / 100 : Math.round(n));

/** @param {number} n @param {string} noun */
export const plural = (n, noun) => `${count(n)} ${noun}${n === 1 ? '' : 's'}`;

/** A length of time, in its two largest units. @param {number} ms */
export function span(ms) {
  if (ms < 1) return ms > 0 ? '<1 ms' : '0 ms';
  if (ms < 999.5) return `${Math.round(ms)} ms`;
  if (ms < 9950) return `${+(ms / 1000).toFixed(1)} s`;
  const s = Math.round(ms / 1000);
  const units = /** @type {const} */ ([[Math.floor(s / 86400), 'd'], [Math.floor(s / 3600) % 24, 'h'], [Math.floor(s / 60) % 60, 'min'], [s % 60, 's']]);
  const first = units.findIndex(([n]) => n);
  return units.slice(first, first + 2).filter(([n]) => n).map((unit) => unit.join(' ')).join(' ');
}

/** Milliseconds since the epoch, with the API's microseconds. @param {string} time */
export const instant = (time) => Date.parse(time) + Number(time.slice(23, 26)) / 1000;

/** How far off a time is, either way, in one unit. @param {string} time */
export function distance(time) {
  const s = Math.max(1, Math.round(Math.abs(instant(time) - now()) / 1000));
  return span(s * 1000).split(' ').slice(0, 2).join(' ');
}

/** @param {string} time */
export const ago = (time) => `${distance(time)} ago`;

/** For an estimate, which may have passed. One unit would make two hours less a minute into one. @param {string} time */
export const soon = (time) => (instant(time) > now() + 1000 ? `in ${span(1000 * Math.round((instant(time) - now()) / 1000))}` : 'any moment');

/** @param {number} ms */
export const timeOfDay = (ms) => clock.format(ms);

/** @param {string} time */
export const dateTime = (time) => calendar.format(instant(time));

/** @param {string} text */
export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** The server's messages begin in lower case and have no full stop. @param {unknown} error */
export const sentence = (error) => capital(error instanceof Error ? error.message : String(error)).replace(/[^.?]$/, '$&.');

/** @param {import('./types.js').RateLimit} limit */
export const taskRate = (limit) => (limit.rateLimit ? `${limit.rateLimit}/${limit.rateLimitPeriod}s` : '');

/** The count in a limit such as 200/1m, or 0 for none. @param {string | undefined} limit */
export const allowance = (limit) => parseFloat(limit ?? '') || 0;
