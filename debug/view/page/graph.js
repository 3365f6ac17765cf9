// The Graph tab. It draws one stretch of the program at a time, so its cost does not grow with it.
import { byId, Segments, withUnit } from "dom.js";
import { draw } from "draw.js";
import { layOutDataflow, layOutDominators } from "layout.js";
import { chiefOf, ops, select, selection, steps } from "report.js";
import { entry, List } from "rows.js";

const OPS_IN_STRETCH = 400;

const canvas = byId("canvas");
const modes = new Segments("modes", "mode", show);
const list = new List(byId("step-list"), steps, describeStep, (i) => select(chiefOf(steps[i])));
const stretches = cutIntoStretches();
let drawn = {};
let scale = 1;

function cutIntoStretches() {
  const length = ops.length / Math.ceil(ops.length / OPS_IN_STRETCH);
  return [...Map.groupBy(steps, (step) => Math.floor(step.ops[0].number / length)).values()];
}

function describeStep(step) {
  const cost = typeof step.flops === "number" ? withUnit(step.flops, "FLOP") : "";
  return entry(`#${step.number} ${step.name}`, cost, chiefOf(step).sources[0] ?? "");
}

function redraw(stretch) {
  if (drawn.stretch === stretch && drawn.mode === modes.value) return;
  const layOut = modes.value === "dataflow" ? layOutDataflow : layOutDominators;
  drawn = { stretch, mode: modes.value, picture: draw(layOut(stretch)) };
  canvas.replaceChildren(drawn.picture);
  zoom(1);
  byId("range").textContent =
    stretches.length > 1
      ? `Showing #${stretch[0].number} to #${stretch.at(-1).number}. Select another to move on.`
      : "Arrow keys follow the edges.";
}

function highlight(op, name) {
  canvas.querySelector(`.${name}`)?.classList.remove(name);
  const element = op && byId(`op${op.number}`);
  element?.classList.add(name);
  return element;
}

function isInSight(element) {
  const [inner, outer] = [element, canvas].map((each) => each.getBoundingClientRect());
  const isWithin = (low, high) => inner[low] >= outer[low] && inner[high] <= outer[high];
  return isWithin("top", "bottom") && isWithin("left", "right");
}

export function show() {
  const { op } = selection;
  const stretch = op ? stretches.find((each) => each.includes(op.step)) : drawn.stretch;
  if (stretches.length > 0) redraw(stretch ?? stretches[0]);
  list.mark(op?.step.number);
  highlight(op?.dominator, "dominator");
  const element = highlight(op, "selected");
  if (element && !isInSight(element)) element.scrollIntoView({ block: "center", inline: "center" });
}

/** Keeps the middle of the canvas where it is. */
function zoom(factor) {
  if (!drawn.picture) return;
  const before = scale;
  scale = Math.min(2, Math.max(0.1, scale * factor));
  const moved = (offset, size) => ((offset + size / 2) * scale) / before - size / 2;
  const left = moved(canvas.scrollLeft, canvas.clientWidth);
  const top = moved(canvas.scrollTop, canvas.clientHeight);
  drawn.picture.setAttribute("width", drawn.picture.viewBox.baseVal.width * scale);
  canvas.scrollTo(left, top);
}

export const keys = {
  "+": () => zoom(1.25),
  "=": () => zoom(1.25),
  "-": () => zoom(0.8),
  d: () => modes.choose(modes.value === "dataflow" ? "dominators" : "dataflow"),
};
byId("zoom-in").onclick = keys["+"];
byId("zoom-out").onclick = keys["-"];

canvas.addEventListener("wheel", (event) => {
  if (!event.ctrlKey) return;
  event.preventDefault();
  zoom(2 ** (-event.deltaY / 200));
});

canvas.onpointermove = (event) => {
  if (event.buttons === 1) canvas.scrollBy(-event.movementX, -event.movementY);
};

canvas.onkeydown = (event) => {
  const op = selection.op ?? ops[0];
  const isTree = modes.value === "dominators";
  const neighbour = {
    ArrowUp: () => (isTree ? ops.findLast((each) => each.dominator === op) : op.producers[0]),
    ArrowDown: () => (isTree ? op.dominator : op.consumers[0]),
    ArrowLeft: () => ops[op.number - 1],
    ArrowRight: () => ops[op.number + 1],
  }[event.key];
  if (!op || !neighbour) return;
  event.preventDefault();
  select(neighbour() ?? op);
};
