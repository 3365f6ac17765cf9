// The Code tab.
import { byId, Segments } from "dom.js";
import { calls, chiefOf, readPart, report, select, selection } from "report.js";
import { entry, List } from "rows.js";
import { note, TextPane } from "text.js";

export const MACHINE_LANGUAGE = report.description.device === "cuda" ? "PTX" : "Assembly";

const names = [...calls.keys()];
const pane = new TextPane("code-text");
export const languages = new Segments("languages", "language", show);
languages.buttons[0].textContent = MACHINE_LANGUAGE;
const list = new List(byId("kernel-list"), names, describeKernel, (i) =>
  select(chiefOf(calls.get(names[i])[0])),
);

function describeKernel(name) {
  const steps = calls.get(name);
  return entry(name, `× ${steps.length}`, steps[0].schedule);
}

async function load() {
  const name = selection.op?.step.name;
  if (!calls.has(name)) return [note("Select a kernel to see its code.")];
  const part = `${languages.value}:${name}`;
  if (!byId(`part:${part}`)) return [note("The back end gave no such text.")];
  return (await readPart(part)).split("\n").map((text, i) => ({ text, number: i + 1 }));
}

export function show() {
  list.mark(names.indexOf(selection.op?.step.name));
  pane.show(load);
}

export const keys = {};
