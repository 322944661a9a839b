import { call } from '../core/api.js';
import { h, redraw } from '../core/dom.js';
import { sentence } from '../core/format.js';
import { field, input, valuesOf } from '../parts/controls.js';

/** @param {(caller: import('../core/types.js').Session) => void} enter @param {unknown} cause why the user is here, if not by choice */
export function signInPage(enter, cause) {
  /** @param {SubmitEvent & {currentTarget: HTMLFormElement}} event */
  async function onsubmit(event) {
    event.preventDefault();
    try {
      enter(await call('POST', '/v1/session', { token: valuesOf(event.currentTarget).token }));
    } catch (error) {
      cause = error;
      redraw();
    }
  }
  return () => h('main.signin', { key: 'signin' }, h('form.card.stack', { onsubmit },
    h('.brand', h('img', { src: '/console/assets/weir.svg', alt: '' }), h('h1', 'Sign in to Weir')),
    !!cause && h('p.notice.bad', { role: 'alert' }, sentence(cause)),
    field('Token', input('token', '', { type: 'password', required: true, placeholder: 'weir_…', autocomplete: 'current-password' })),
    h('button.button.primary', 'Sign in'),
    h('p.quiet', 'Or run ', h('code', 'weir console'), ' in a terminal, and open the link that it prints.')));
}
