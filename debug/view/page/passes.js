// The Passes tab.
import { byId, Segments } from "dom.js";
import { readPart, report, selection } from "report.js";
import { entry, List } from "rows.js";
import { note, TextPane } from "text.js";

const CONTEXT = 3;

const { passes } = report;
const pane = new TextPane("pass-text");
const extents = new Segments("extents", "extent", show);
const list = new List(byId("pass-list"), passes, describePass, choose);
let current = 0;

function describePass(pass) {
  const { label, isBuiltin, added, removed, ops } = pass;
  const idle = pass === passes[0] ? "" : "unchanged";
  const changes = added + removed > 0 ? `+${added} −${removed}` : idle;
  return entry(label, changes, `${ops} ops${isBuiltin ? "" : ", your pass"}`);
}

const splitLines = (text) => text.split("\n").slice(0, -1);

/** The IR after a pass, with the lines that its diff adds marked, and those that it removes. */
async function readLines(pass) {
  const changed = passes.findLastIndex((_, i) => i <= pass && byId(`part:ir:${i}`));
  const [after, diff] = await Promise.all([readPart(`ir:${changed}`), readPart(`diff:${pass}`)]);
  const rows = splitLines(after).map((text, i) => [{ text, number: i + 1 }]);
  rows.push([]);
  let next = 0;
  for (const line of splitLines(diff)) {
    if (line[0] === "@") next = line.match(/\+(\d+)/)[1] - 1;
    else if (line[0] === "-") rows[next].splice(-1, 0, { kind: "removed", text: line.slice(1) });
    else rows[next++].at(-1).kind = line[0] === "+" ? "added" : undefined;
  }
  return rows.flat();
}

/** The wanted lines and those near them, with a note in each gap. */
function excerpt(lines, isWanted, context) {
  const wanted = lines.map(isWanted);
  const shown = [];
  let skipped = 0;
  for (const [i, line] of lines.entries()) {
    if (wanted.slice(Math.max(0, i - context), i + context + 1).includes(true)) {
      if (skipped > 0) shown.push(note(`${skipped} more lines`));
      shown.push(line);
      skipped = 0;
    } else {
      ++skipped;
    }
  }
  return shown;
}

/** As MLIR writes a string. */
function quote(name) {
  const spell = (byte) => {
    if (byte === 0x5c) return "\\\\";
    if (byte >= 0x20 && byte < 0x7f && byte !== 0x22) return String.fromCharCode(byte);
    return `\\${byte.toString(16).toUpperCase().padStart(2, "0")}`;
  };
  return `"${Array.from(new TextEncoder().encode(name), spell).join("")}"`;
}

/** A location is a name, or a file and line. */
const spellings = (source) => [quote(source), quote(source).replace(/:(\d+)"$/, '":$1:')];

async function load() {
  const lines = await readLines(current);
  if (extents.value === "whole") return lines;
  const names = selection.sources.flatMap(spellings);
  const isSelected = (line) => names.some((name) => line.text.includes(name));
  if (extents.value === "selection") {
    const shown = excerpt(lines, isSelected, 0);
    return shown.length > 0 ? shown : [note("No op here comes from the selected nodes.")];
  }
  const shown = current === 0 ? lines : excerpt(lines, (line) => Boolean(line.kind), CONTEXT);
  return shown.length > 0 ? shown : [note("This pass changed nothing.")];
}

export function show() {
  list.mark(current);
  pane.show(load);
}

function choose(pass) {
  current = Math.min(Math.max(pass, 0), passes.length - 1);
  show();
}

/** Prepares to show what became of the selected nodes, from this pass on. */
export function follow(pass) {
  current = pass;
  extents.mark("selection");
}

export const keys = { "[": () => choose(current - 1), "]": () => choose(current + 1) };
byId("previous-pass").onclick = keys["["];
byId("next-pass").onclick = keys["]"];
