// Builds elements. Strings always become text nodes, so no name from a model is read as markup.

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element[name] = value;
    else if (value !== false) element.setAttribute(name, value);
  }
  element.append(...children.flat().filter((child) => child !== false));
  return element;
}

export const html = (tag, attributes, ...children) =>
  fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const byId = (id) => document.getElementById(id);

export const button = (onclick, attributes, ...children) =>
  html("button", { type: "button", onclick, ...attributes }, ...children);

/** A row of buttons of which one is chosen. Each has its value in `data-KEY`. */
export class Segments {
  constructor(id, key, onChange) {
    Object.assign(this, { key, onChange, buttons: [...byId(id).children] });
    for (const each of this.buttons) each.onclick = () => this.choose(each.dataset[key]);
    this.mark(this.buttons[0].dataset[key]);
  }

  choose(value) {
    this.mark(value);
    this.onChange(value);
  }

  mark(value) {
    this.value = value;
    for (const each of this.buttons) {
      const state = each.role === "tab" ? "aria-selected" : "aria-pressed";
      each.setAttribute(state, each.dataset[this.key] === value);
    }
  }
}

/** The end of a path says the most. */
export const shorten = (text, length) =>
  text.length > length ? `…${[...text].slice(1 - length).join("")}` : text;

/** Such as "1.23 MB". A formula stays as it is. */
export function withUnit(count, unit) {
  if (typeof count === "string") return `${count} ${unit}`;
  const power = Math.max(0, Math.floor(Math.log10(count) / 3));
  return `${Number((count / 1000 ** power).toPrecision(3))} ${" kMGTPE"[power].trim()}${unit}`;
}
