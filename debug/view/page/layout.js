// Places the ops, groups and edges of some steps.
import { layout } from "dagre.js";
import { steps } from "report.js";

export const OP = { width: 184, height: 38 };
export const PORT = { width: 184, height: 22 };
const GROUP = { padding: 10, header: 26 };
/** An edge that passes more steps than this is drawn as a port, since it would only tangle. */
const LONGEST_EDGE = 16;

/** A point on a node's top (0) or bottom (1), which leans toward `other`. */
function onSide({ x, y, width, height }, side, other) {
  const lean = Math.max(-0.35, Math.min(0.35, (other.x - x - width / 2) / (3 * width)));
  return { x: x + width * (0.5 + lean), y: y + side * height };
}

/** Gives nodes their top left corners, and edges their points. Returns the size of it all. */
function place(nodes, edges, spacing) {
  layout(nodes, edges, { edgesep: 10, ...spacing }, {});
  const size = { width: 0, height: 0 };
  for (const node of nodes) {
    node.x -= node.width / 2;
    node.y -= node.height / 2;
  }
  const byName = new Map(nodes.map((node) => [node.v, node]));
  for (const { v, w, points } of edges) {
    points[0] = onSide(byName.get(v), 1, points[1]);
    points[points.length - 1] = onSide(byName.get(w), 0, points.at(-2));
  }
  for (const { x, y, width = 0, height = 0 } of [...nodes, ...edges.flatMap((e) => e.points)]) {
    size.width = Math.max(size.width, x + width);
    size.height = Math.max(size.height, y + height);
  }
  return size;
}

const idOf = (op) => `op${op.number}`;
const nodeOf = (op) => ({ v: idOf(op), op, ...OP });

function layOutGroup(step) {
  const nodes = step.ops.map(nodeOf);
  const edges = step.ops.flatMap((op) =>
    op.producers.filter((p) => p.step === step).map((p) => ({ v: idOf(p), w: idOf(op) })),
  );
  const { width, height } = place(nodes, edges, { nodesep: 14, ranksep: 20 });
  return {
    v: `step${step.number}`,
    step,
    inner: { nodes, edges, x: GROUP.padding, y: GROUP.header },
    width: width + 2 * GROUP.padding,
    height: height + GROUP.header + GROUP.padding,
  };
}

/** Each group is laid out alone, and then stands as one box among the others. */
export function layOutDataflow(shown) {
  const nodes = shown.map(layOutGroup);
  const edges = new Map();
  const connect = (v, w, operand) => edges.set(`${v} ${w}`, { v, w, operand });
  const addPort = (label, target) => {
    nodes.push({ v: `port${nodes.length}`, label, target, ...PORT });
    return nodes.at(-1).v;
  };
  for (const step of shown) {
    const id = `step${step.number}`;
    for (const operand of step.operands) {
      if ("input" in operand) connect(addPort(operand.input), id);
      else if (operand.step >= Math.max(shown[0].number, step.number - LONGEST_EDGE))
        connect(`step${operand.step}`, id, operand);
      else if ("step" in operand)
        connect(addPort(`#${operand.step} ${steps[operand.step].name}`, operand), id, operand);
    }
    for (const result of step.results) if (result.output) connect(id, addPort(result.output));
  }
  const list = [...edges.values()];
  return { nodes, edges: list, ...place(nodes, list, { nodesep: 24, ranksep: 44 }) };
}

/** Each op points to the nearest one that all its uses lead through. */
export function layOutDominators(shown) {
  const nodes = shown.flatMap((step) => step.ops).map(nodeOf);
  const isShown = (op) =>
    op.step.number >= shown[0].number && op.step.number <= shown.at(-1).number;
  const ports = new Map();
  const edges = nodes.map(({ v, op: { dominator, step } }) => {
    if (dominator && isShown(dominator)) return { v, w: idOf(dominator) };
    const label = dominator
      ? `#${dominator.step.number} ${dominator.name}`
      : `end of ${step.function}`;
    const w = dominator ? idOf(dominator) : `end of ${step.function}`;
    ports.set(w, { v: w, label, dominator, ...PORT });
    return { v, w };
  });
  nodes.push(...ports.values());
  return { nodes, edges, ...place(nodes, edges, { nodesep: 14, ranksep: 26 }) };
}
