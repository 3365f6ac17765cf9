// Shows lines of IR or assembly.
import { byId, html } from "dom.js";
import { Rows } from "rows.js";

const TOKENS =
  /(?<string>"(?:[^"\\]|\\.)*")|(?<comment>(?:\/\/|# |; ).*)|(?<value>%[\w.$#-]+)|(?<type>!plait\.tensor<[^>]*>)|(?<word>\b(?:plait|func)\.\w+|^\t[a-z][\w.]*)/g;

function colour(line) {
  const parts = [];
  let end = 0;
  for (const match of line.matchAll(TOKENS)) {
    const kind = Object.keys(match.groups).find((name) => match.groups[name]);
    parts.push(line.slice(end, match.index), html("span", { class: kind }, match[0]));
    end = match.index + match[0].length;
  }
  return [...parts, line.slice(end)];
}

export class TextPane {
  constructor(id) {
    this.rows = new Rows(byId(id), 19);
  }

  /** Shows the lines that `load` gives, unless a later call comes first. */
  async show(load) {
    const request = Symbol();
    this.request = request;
    const lines = await load();
    if (this.request !== request) return;
    this.rows.show(lines.length, (i) => {
      const { text, kind = "", number = "" } = lines[i];
      const gutter = html("span", { class: "gutter" }, `${number}`);
      return html("div", { class: `line ${kind}` }, gutter, kind === "note" ? text : colour(text));
    });
  }
}

export const note = (text) => ({ kind: "note", text });
