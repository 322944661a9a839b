// Works out where a graph's boxes and edges go. A definition is nested lists, and a jump
// stays within its list, so boxes nest and stack, and jumps run down a gutter beside them.

/**
 * @import {Step, StepGroup} from '../core/types.js'
 * @typedef {{x: number, y: number, width: number, height: number}} Box
 * @typedef {{step: Step, box: Box}} Placed
 * @typedef {{boxes: Placed[], edges: {d: string, tip: [number, number], jump: boolean}[], labels: {text: string, x: number, y: number}[]}} Drawing
 * @typedef {{width: number, height: number, place: (x: number, y: number, drawing: Drawing) => void}} Shape
 */

const NODE = { width: 196, height: 46 };
export const HEAD = 36;
const [GAP, PAD, LANE, LABEL] = [24, 12, 9, 20];
const MOST_LANES = 6;

/** @param {Step} step @returns {Shape} */
function stepShape(step) {
  const groups = (step.groups ?? []).map(groupShape);
  const inner = groups.length ? beside(groups, PAD) : undefined;
  const size = inner ? { width: inner.width + 2 * PAD, height: inner.height + HEAD + PAD } : NODE;
  return {
    ...size,
    place(x, y, drawing) {
      drawing.boxes.push({ step, box: { x, y, ...size } });
      inner?.place(x + PAD, y + HEAD, drawing);
    },
  };
}

/** @param {Shape[]} shapes @param {number} gap @returns {Shape} */
function beside(shapes, gap) {
  return {
    width: shapes.reduce((sum, shape) => sum + shape.width + gap, -gap),
    height: Math.max(...shapes.map((shape) => shape.height)),
    place: (x, y, drawing) => shapes.reduce((left, shape) => { shape.place(left, y, drawing); return left + shape.width + gap; }, x),
  };
}

/** @param {StepGroup} group @returns {Shape} */
function groupShape({ label, tasks }) {
  const shapes = tasks.map(stepShape);
  const index = new Map(tasks.map((step, i) => [step.path, i]));
  const links = tasks.flatMap((step, from) => [...new Set(step.next.map((next) => (next === 'continue' ? from + 1 : index.get(next) ?? tasks.length)))]
    .filter((target) => target < tasks.length).map((target) => ({ from, target })));
  const jumps = links.filter(({ from, target }) => target !== from + 1).sort((a, b) => Math.abs(a.from - a.target) - Math.abs(b.from - b.target));
  const column = Math.max(NODE.width, ...shapes.map((shape) => shape.width));
  const gutter = jumps.length && PAD + LANE * Math.min(jumps.length, MOST_LANES);
  let bottom = label ? LABEL : 0;
  const tops = shapes.map((shape) => (bottom += shape.height + GAP) - shape.height - GAP);
  return {
    width: column + gutter,
    height: Math.max(0, bottom - GAP),
    place(x, y, drawing) {
      const middle = x + column / 2;
      if (label) drawing.labels.push({ text: label, x: middle, y: y + 11 });
      shapes.forEach((shape, i) => shape.place(middle - shape.width / 2, y + tops[i], drawing));
      for (const { from } of links.filter((link) => link.target === link.from + 1)) {
        drawing.edges.push({ d: `M${middle} ${y + tops[from] + shapes[from].height}v${GAP}`, tip: [middle, y + tops[from + 1]], jump: false });
      }
      jumps.forEach(({ from, target }, lane) => {
        const [start, end] = [y + tops[from] + shapes[from].height - 15, y + tops[target] + 15];
        const [side, turn] = [x + column + PAD + LANE * (1 + (lane % MOST_LANES)), 6 * Math.sign(end - start)];
        const edge = middle + shapes[target].width / 2;
        const d = `M${middle + shapes[from].width / 2} ${start}H${side - 6}q6 0 6 ${turn}V${end - turn}q0 ${turn} -6 ${turn}H${edge}`;
        drawing.edges.push({ d, tip: [edge, end], jump: true });
      });
    },
  };
}

/** @param {StepGroup} group @returns {Drawing & {width: number, height: number}} */
export function layOut(group) {
  const shape = groupShape(group);
  /** @type {Drawing} */
  const drawing = { boxes: [], edges: [], labels: [] };
  shape.place(0, 0, drawing);
  return { ...drawing, width: shape.width, height: shape.height };
}
