// The form that starts a run: fields from the input's schema, or plain JSON.
import { go, path, search, to, workflowPath } from '../core/address.js';
import { call, get } from '../core/api.js';
import { h } from '../core/dom.js';
import { may } from '../core/session.js';
import { button, field, input, segments, select } from '../parts/controls.js';
import { ask } from '../parts/dialog.js';

/** @import {Graph, Json, Run, Schema} from '../core/types.js' */

/** @param {string} text @param {string} what */
function checked(text, what) {
  try {
    JSON.parse(text);
  } catch (error) {
    throw new Error(`${what} is not JSON: ${/** @type {Error} */ (error).message}`);
  }
  return text; // as typed, so that a long number keeps its digits
}

/** @type {Record<string, string>} */
const HINTS = { number: 'A number', integer: 'A whole number', array: 'A list, in JSON', object: 'An object, in JSON' };

/** @param {Schema} schema */
const isText = (schema) => schema.type === 'string' && !schema.enum;

/** @param {string} name @param {Schema} schema @param {boolean} required */
function propertyField(name, schema, required) {
  const initial = schema.default === undefined ? '' : isText(schema) ? String(schema.default) : JSON.stringify(schema.default);
  const choices = schema.enum ?? (schema.type === 'boolean' && [true, false]);
  const example = { array: '["a", "b"]', object: '{"key": "value"}' }[schema.type ?? ''];
  return field(required ? name : `${name} (optional)`, choices
    ? select(`.${name}`, initial, ['', ...choices.map((choice) => [JSON.stringify(choice), String(choice)])], { required })
    : input(`.${name}`, initial, { required, placeholder: example }), schema.description ?? (!isText(schema) && !choices && (HINTS[schema.type ?? ''] ?? 'Any JSON, with text in double quotes')));
}

/** @param {string} workflow @param {string} version @param {Json} [given] */
async function startForm(workflow, version, given) {
  const address = `/v1${workflowPath(workflow)}`;
  const { inputSchema = {} } = /** @type {Graph} */ (await get(`${address}/graph`, { version }));
  const properties = Object.entries(inputSchema.properties ?? {});
  let asFields = properties.length > 0 && given === undefined;
  /** @param {Record<string, string>} values */
  const ofFields = (values) => `{${properties.filter(([name]) => values[`.${name}`]).map(([name, schema]) =>
    `${JSON.stringify(name)}:${isText(schema) ? JSON.stringify(values[`.${name}`]) : checked(values[`.${name}`], name)}`)}}`;
  ask({
    title: `Start ${workflow} ${version}`, verb: 'Start',
    body: () => [
      properties.length > 0 && segments('How to give the input', [[true, 'Fields'], [false, 'JSON']], asFields, (choice) => { asFields = choice; }),
      h('fieldset.stack', { hidden: !asFields, disabled: !asFields }, properties.map(([name, schema]) => propertyField(name, schema, !!inputSchema.required?.includes(name)))),
      h('div', { hidden: asFields }, field('Input', h('textarea.mono', { name: 'input', rows: 9, spellcheck: 'false', value: JSON.stringify(given ?? {}, null, 2) }))),
      field('Source', input('source', 'console'), 'Quotas and lists tell runs apart by it'),
    ],
    async submit(values) {
      const body = asFields ? ofFields(values) : checked(values.input.trim() || '{}', 'the input');
      const run = /** @type {Run} */ (await call('POST', `${address}/runs${search({ version, source: values.source.trim() })}`, body));
      go(to(path`/runs/${run.id}`));
    },
  });
}

/** @param {string} workflow @param {string} version @param {string} look @param {Json} [given] an earlier run's input */
export const startButton = (workflow, version, look, given) => may('operate')
  && button(given === undefined ? 'Start a run' : 'Run again', () => startForm(workflow, version, given), { class: look, icon: 'play' });
