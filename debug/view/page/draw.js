// Turns a layout into SVG.
import { shorten, svg } from "dom.js";
import { chiefOf, kindOf, producerOf, select } from "report.js";

const MARGIN = 24;

const at = ({ x, y }) => `translate(${x} ${y})`;
const box = ({ width, height }, rx) => svg("rect", { width, height, rx });

function choosing(op) {
  return (event) => {
    event.stopPropagation();
    if (op) select(op);
  };
}

/** A curve that is pulled toward the inner points. */
function pathThrough(points) {
  const middle = (a, b) => `${(a.x + b.x) / 2} ${(a.y + b.y) / 2}`;
  const bends = points.slice(1, -1).map((p, i) => `Q${p.x} ${p.y} ${middle(p, points[i + 2])}`);
  const [first, last] = [points[0], points.at(-1)];
  return `M${first.x} ${first.y} L${middle(first, points[1])} ${bends.join(" ")} L${last.x} ${last.y}`;
}

function drawEdge({ points, operand }) {
  const path = svg("path", { class: "edge", d: pathThrough(points) });
  if (operand) {
    path.classList.add("boundary");
    path.append(svg("title", {}, `${operand.type}: ${operand.reason}`));
  }
  return path;
}

function drawOp(node) {
  const { op } = node;
  const room = 26 - op.name.length;
  return svg(
    "g",
    { class: `op ${kindOf(op.step)}`, id: node.v, transform: at(node), onclick: choosing(op) },
    svg("title", {}, [`${op.name} ${op.type}`, ...op.sources].join("\n")),
    box(node, 6),
    svg("text", { x: 8, y: 16, class: "name" }, op.name),
    svg("text", { x: node.width - 8, y: 16, class: "type" }, shorten(op.type, room)),
    svg("text", { x: 8, y: 30, class: "source" }, shorten(op.sources[0] ?? "", 28)),
  );
}

function drawGroup(node) {
  const { step, inner } = node;
  return svg(
    "g",
    { class: `group ${kindOf(step)}`, transform: at(node), onclick: choosing(chiefOf(step)) },
    box(node, 10),
    svg("text", { x: inner.x, y: 18, class: "name" }, step.name),
    svg("text", { x: node.width - inner.x, y: 18, class: "type" }, `#${step.number}`),
    svg("g", { transform: at(inner) }, drawAll(inner)),
  );
}

function drawPort(node) {
  const op = node.target ? producerOf(node.target) : node.dominator;
  return svg(
    "g",
    { class: op ? "port link" : "port", transform: at(node), onclick: choosing(op) },
    svg("title", {}, node.label),
    box(node, node.height / 2),
    svg("text", { x: node.width / 2, y: 15 }, shorten(node.label, 26)),
  );
}

function drawAll({ nodes, edges }) {
  const drawNode = (node) => (node.op ? drawOp : node.step ? drawGroup : drawPort)(node);
  return [...edges.map(drawEdge), ...nodes.map(drawNode)];
}

export function draw(layout) {
  const arrow = svg(
    "marker",
    { id: "arrow", viewBox: "0 0 8 8", refX: 8, refY: 4, markerWidth: 4.5, orient: "auto" },
    svg("path", { d: "M0 0 L8 4 L0 8z" }),
  );
  arrow.setAttribute("markerHeight", 4.5);
  const viewBox = [-MARGIN, -MARGIN, layout.width + 2 * MARGIN, layout.height + 2 * MARGIN];
  return svg("svg", { viewBox: viewBox.join(" ") }, arrow, drawAll(layout));
}
