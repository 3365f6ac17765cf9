// The report's data, which debug/view/View.cpp writes, and what is selected in it.
import { byId } from "dom.js";

/** Each part is compressed on its own, and unpacked only when it is looked at. */
export function readPart(name) {
  const bytes = Uint8Array.from(atob(byId(`part:${name}`).textContent), (c) => c.charCodeAt(0));
  return new Response(
    new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate")),
  ).text();
}

export const report = JSON.parse(await readPart("report"));
export const steps = report.description.steps;
export const ops = steps.flatMap((step) => step.ops);
/** The steps that call each kernel. */
export const calls = Map.groupBy(
  steps.filter((step) => !step.callees),
  (step) => step.name,
);

for (const [number, step] of steps.entries()) {
  step.number = number;
  for (const op of step.ops) Object.assign(op, { step, consumers: [] });
}
for (const [number, op] of ops.entries()) {
  const operands = op.operands.map((i) => op.step.operands[i]).filter((each) => "step" in each);
  op.number = number;
  op.dominator = ops[report.dominators[number]];
  op.producers = [...op.producers.map((i) => op.step.ops[i]), ...operands.map(producerOf)];
  for (const producer of op.producers) producer.consumers.push(op);
}

export function producerOf(operand) {
  const step = steps[operand.step];
  return step.ops[step.results[operand.result].op];
}

/** The op that a step is named for. */
export const chiefOf = (step) =>
  step.ops.findLast((op) => step.name.endsWith(`_${op.name}`)) ?? step.ops.at(-1);

/** What a step mostly does, which decides its colour. */
export function kindOf(step) {
  if (step.callees) return "control";
  const kinds = { matmul: "product", winograd: "product", attention: "attention", reduce: "rows" };
  return kinds[chiefOf(step).name] ?? "map";
}

const listeners = [];
/** An op with its sources, or a source that no kernel computes. */
export let selection = { op: undefined, sources: [] };

export const onSelect = (listener) => listeners.push(listener);

export function select(op, sources = op.sources) {
  selection = { op, sources };
  for (const listener of listeners) listener();
}
