// Puts the tabs, the side panel and the keys together.
import * as code from "code.js";
import { showDetails } from "details.js";
import { byId, Segments } from "dom.js";
import * as graph from "graph.js";
import * as passes from "passes.js";
import { calls, chiefOf, onSelect, report, select, steps } from "report.js";
import { focusSearch } from "search.js";

const panels = { graph, passes, code };
const tabs = new Segments("tabs", "tab", (tab) => {
  for (const name of Object.keys(panels)) byId(name).hidden = name !== tab;
  panels[tab].show();
});

const keys = {
  "/": focusSearch,
  1: () => tabs.choose("graph"),
  2: () => tabs.choose("passes"),
  3: () => tabs.choose("code"),
};

document.onkeydown = (event) => {
  const action = keys[event.key] ?? panels[tabs.value].keys[event.key];
  if (!action || event.ctrlKey || event.metaKey || event.target.matches("input")) return;
  event.preventDefault();
  action();
};

onSelect(() => {
  showDetails((tab) => tabs.choose(tab));
  panels[tabs.value].show();
});

const callCount = [...calls.values()].flat().length;
document.title = `${report.title} - Plait`;
byId("title").textContent = report.title;
byId("summary").textContent =
  `${report.target} · ${report.passes[0].ops} ops in ${callCount} kernel calls, ${calls.size} distinct`;
if (steps.length > 0) select(chiefOf(steps[0]));
document.body.classList.add("ready");
