// Who is signed in. Roles only decide which controls to show here; the server enforces them.
import { chosenOrg } from './address.js';

/** @type {import('./types.js').Session} */
export const session = { signedIn: false };

const roles = { instance: [], admin: ['admin'], operate: ['admin', 'operator'] };

/** @param {keyof typeof roles} need */
export const may = (need) => !!session.instance || roles[need].some((role) => role === session.role);

export const orgName = () => chosenOrg() || session.org || '';
