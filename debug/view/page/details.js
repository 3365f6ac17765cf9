// The side panel, which follows the selection from its source to its code.
import { languages, MACHINE_LANGUAGE } from "code.js";
import { button, byId, html, withUnit } from "dom.js";
import { follow } from "passes.js";
import { calls, chiefOf, producerOf, report, select, selection, steps } from "report.js";

const section = (title, ...content) => html("section", {}, html("h2", {}, title), ...content);
const link = (op, text) => button(() => select(op), { class: "link" }, text);
const linkToOp = (op) => link(op, `${op.name} in #${op.step.number}`);

const facts = (pairs) =>
  html(
    "dl",
    {},
    Object.entries(pairs).flatMap(([name, value]) => [html("dt", {}, name), html("dd", {}, value)]),
  );

function fateOf({ pass }) {
  const label = report.passes[pass]?.label;
  return label
    ? `No kernel holds it: the pass ${label} folded it, merged it or moved it to compile time.`
    : "No kernel computes it: it is a weight, a literal or a check of sizes.";
}

function describeSources(openTab) {
  const { op, sources } = selection;
  const gone = !op && report.vanished.find(({ source }) => source === sources[0]);
  const showPasses = () => {
    follow(gone ? Math.min(gone.pass, report.passes.length - 1) : 0);
    openTab("passes");
  };
  return section(
    "Source",
    html(
      "ul",
      {},
      sources.map((source) => html("li", { class: "name" }, source)),
    ),
    Boolean(gone) && html("p", {}, fateOf(gone)),
    sources.length > 0
      ? button(showPasses, {}, "Follow through the passes")
      : html("p", { class: "hint" }, "The compiler made this op."),
  );
}

const describeOp = (op) =>
  section(
    "Op",
    facts({
      Name: html("b", {}, op.name),
      Result: op.type,
      "Post-dominator": op.dominator ? linkToOp(op.dominator) : "none",
    }),
  );

function describeControl(step) {
  const linkToBody = (name) => {
    const first = steps.find((each) => each.function === name);
    return html("div", {}, first ? link(chiefOf(first), name) : name);
  };
  return section("Control flow", facts({ Runs: step.callees.map(linkToBody) }));
}

function describeKernel(step) {
  const others = calls.get(step.name).length - 1;
  return section(
    "Kernel",
    facts({
      Name: [html("b", {}, step.name), others > 0 && `, called in ${others} more places`],
      Function: step.function,
      Schedule: step.schedule,
      Launch: step.launch,
      Work: withUnit(step.flops, "FLOP"),
      Traffic: withUnit(step.bytes, "B"),
    }),
  );
}

function describeBoundaries(step) {
  const describe = (arrow, other, operand) =>
    html(
      "li",
      {},
      link(other, `${arrow} #${other.step.number} ${other.step.name}`),
      html("div", {}, operand.reason),
    );
  const incoming = step.operands.filter((operand) => "step" in operand);
  const readers = Map.groupBy(
    step.ops.flatMap((op) => op.consumers),
    (op) => op.step,
  );
  readers.delete(step);
  const items = [
    ...incoming.map((operand) => describe("from", producerOf(operand), operand)),
    ...Array.from(readers, ([reader, [op]]) =>
      describe(
        "to",
        op,
        reader.operands.find((operand) => operand.step === step.number),
      ),
    ),
  ];
  return items.length > 0 && section("Why fusion stopped", html("ul", {}, items));
}

function describeCode(openTab) {
  const open = (language) => () => {
    languages.mark(language);
    openTab("code");
  };
  return section(
    "Code",
    button(open("machine"), {}, MACHINE_LANGUAGE),
    button(open("llvm"), {}, "LLVM IR"),
  );
}

export function showDetails(openTab) {
  const { op } = selection;
  const sections = [describeSources(openTab)];
  if (op?.step.callees) sections.push(describeOp(op), describeControl(op.step));
  else if (op) sections.push(describeOp(op), describeKernel(op.step), describeCode(openTab));
  if (op) sections.push(describeBoundaries(op.step));
  byId("details").replaceChildren(...sections.filter(Boolean));
}
