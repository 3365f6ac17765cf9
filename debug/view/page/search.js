// The search box.
import { byId, html } from "dom.js";
import { chiefOf, ops, report, select, steps } from "report.js";

const MOST_MATCHES = 50;

const input = byId("search");
const popup = byId("matches");
let matches = [];
let current = 0;

const placeOf = (op) => `#${op.step.number} ${op.step.name}`;
const target = (text, note, op, sources) => ({ text, note, op, sources, key: text.toLowerCase() });

/** A node is listed once for each step that it is in, at the last op that it became there. */
function sourcesIn(step) {
  const last = new Map(step.ops.flatMap((op) => op.sources.map((source) => [source, op])));
  return Array.from(last, ([source, op]) => target(source, placeOf(op), op));
}

const targets = [
  ...steps.flatMap(sourcesIn),
  ...steps.map((step) => target(`#${step.number} ${step.name}`, "kernel", chiefOf(step))),
  ...ops.map((op) => target(`${op.name} ${op.type}`, placeOf(op), op)),
  ...report.vanished.map(({ source }) => target(source, "in no kernel", undefined, [source])),
];

function find(query) {
  const words = query.toLowerCase().split(/\s+/);
  const found = targets.filter(({ key }) => words.every((word) => key.includes(word)));
  const isExact = ({ text }) => text === query;
  return found.sort((a, b) => isExact(b) - isExact(a));
}

function setOpen(isOpen) {
  popup.hidden = !isOpen;
  input.setAttribute("aria-expanded", isOpen);
}

function accept({ op, sources }) {
  input.blur();
  select(op, sources);
  byId("canvas").focus();
}

function draw() {
  const options = matches.slice(0, MOST_MATCHES).map((match, i) =>
    html(
      "div",
      {
        role: "option",
        id: `match${i}`,
        "aria-selected": `${i === current}`,
        onmousedown: (event) => event.preventDefault(), // The box keeps the focus.
        onclick: () => accept(match),
      },
      html("span", { class: "name" }, match.text),
      html("span", { class: "hint" }, match.note),
    ),
  );
  const footer = `${matches.length} ${matches.length === 1 ? "match" : "matches"}`;
  popup.replaceChildren(...options, html("p", { class: "hint" }, footer));
  input.setAttribute("aria-activedescendant", `match${current}`);
  options[current]?.scrollIntoView({ block: "nearest" });
}

function update() {
  const query = input.value.trim();
  matches = query ? find(query) : [];
  current = 0;
  setOpen(query !== "");
  draw();
}

input.oninput = update;
input.onfocus = update;
input.onblur = () => setOpen(false);
input.onkeydown = (event) => {
  const move = { ArrowUp: -1, ArrowDown: 1 }[event.key];
  if (event.key === "Escape") input.blur();
  if (event.key === "Enter" && matches[current]) accept(matches[current]);
  if (!move || matches.length === 0) return;
  event.preventDefault();
  const count = Math.min(matches.length, MOST_MATCHES);
  current = (current + move + count) % count;
  draw();
};

export function focusSearch() {
  input.focus();
  input.select();
}
