// Views are plain descriptions, which render() brings the page in line with. So
// a poll leaves focus, selection and half-typed text alone, and no string is
// ever parsed as markup.

/**
 * @typedef {(event: any) => unknown} Handler A function of whichever event its name says.
 * @typedef {{[name: string]: string | number | boolean | null | undefined | Handler | Record<string, string | number>}} Props
 * @typedef {{tag: string, props: Props, children: View[], text?: string, node?: Element | Text}} View
 * @typedef {View | string | number | false | null | undefined} Leaf
 * @typedef {{[index: number]: Child, length: number}} Children
 * @typedef {Leaf | Children} Child
 */

/**
 * Describes an element, such as h('p.note', {id: 'a'}, 'text'). A `key` keeps an
 * element with its record when a list changes.
 * @param {string} selector
 * @param {Props | Child} [first]
 * @param {...Child} rest
 * @returns {View}
 */
export function h(selector, first, ...rest) {
  const [tag, ...classes] = selector.split('.');
  const hasProps = !!first && typeof first === 'object' && !Array.isArray(first) && !('tag' in first);
  const props = /** @type {Props} */ (hasProps ? { ...first } : {});
  props.class = [...classes, props.class].filter(Boolean).join(' ') || null;
  return { tag: tag || 'div', props, children: views(hasProps ? rest : [/** @type {Child} */ (first), ...rest]) };
}

/** What is left out stays as an empty text, so its neighbours keep their places. @param {Child[]} children @returns {View[]} */
function views(children) {
  return /** @type {Leaf[]} */ (children.flat(Infinity)).map((child) => (child && typeof child === 'object' ? child
    : { tag: '', props: {}, children: [], text: child || child === 0 ? String(child) : '' }));
}

/** @type {WeakMap<Element, View[]>} */
const shown = new WeakMap();

/** @param {Element} parent @param {View[]} next */
function render(parent, next) {
  const previous = shown.get(parent) ?? [];
  const keyed = new Map(previous.filter((v) => v.props.key != null).map((v) => [v.props.key, v]));
  const unkeyed = previous.filter((v) => v.props.key == null).values();
  const stale = new Set(previous.map((v) => v.node));
  const drawn = next.map((view) => {
    const old = view.props.key == null ? unkeyed.next().value : keyed.get(view.props.key);
    const same = old?.tag === view.tag && stale.delete(old.node) ? old : undefined;
    return { ...view, node: patch(same?.node ?? create(view, parent), same, view) };
  });
  stale.forEach((node) => node?.remove());
  let at = parent.firstChild;
  for (const { node } of drawn) {
    if (node === at) at = at.nextSibling;
    else parent.insertBefore(node, at);
  }
  shown.set(parent, drawn);
}

const SVG = 'http://www.w3.org/2000/svg';

/** @param {View} view @param {Element} parent */
function create({ tag }, parent) {
  if (!tag) return document.createTextNode('');
  return tag === 'svg' || parent.namespaceURI === SVG ? document.createElementNS(SVG, tag) : document.createElement(tag);
}

/** @type {WeakMap<EventTarget, Props>} */
const handlers = new WeakMap();

/** @param {Event} event */
function dispatch(event) {
  const handler = handlers.get(/** @type {EventTarget} */ (event.currentTarget))?.[`on${event.type}`];
  if (typeof handler === 'function') handler(event);
  redraw();
}

/** @param {Element | Text} node @param {View | undefined} old @param {View} view */
function patch(node, old, view) {
  if (node instanceof Text) {
    if (old?.text !== view.text) node.data = view.text ?? '';
    return node;
  }
  if (old?.children === view.children) return node; // a view that was kept, because it is large
  render(node, view.children); // first, because a select's value needs its options
  handlers.set(node, view.props);
  for (const name of Object.keys({ ...old?.props, ...view.props })) {
    const value = view.props[name];
    if (name === 'key' || value === old?.props[name]) continue;
    if (name.startsWith('on')) node.addEventListener(name.slice(2), dispatch);
    else if (name === 'value' || name === 'checked') Object.assign(node, { [name]: value ?? '' });
    else if (name === 'style') Object.entries(value ?? {}).forEach(([key, v]) => /** @type {HTMLElement} */ (node).style.setProperty(key, String(v)));
    else if (value == null || (value === false && !name.startsWith('aria-'))) node.removeAttribute(name);
    else node.setAttribute(name, value === true && !name.startsWith('aria-') ? '' : String(value));
  }
  return node;
}

let draw = () => {};
let due = false;
/** @type {(() => void)[]} */
const afterwards = [];

/** @param {Element} root @param {() => Child} view */
export function mount(root, view) {
  draw = () => render(root, views([view()]));
  redraw();
}

/** Draws again soon. Event handlers need not ask. @param {() => void} [then] runs once that is done */
export function redraw(then) {
  if (then) afterwards.push(then);
  if (due) return;
  due = true;
  setTimeout(() => {
    due = false;
    draw();
    afterwards.splice(0).forEach((f) => f());
  });
}
