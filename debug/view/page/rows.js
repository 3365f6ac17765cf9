// Long lists, of which only the rows in sight are in the document.
import { html } from "dom.js";

const MARGIN = 20;

export class Rows {
  constructor(container, height) {
    Object.assign(this, { container, height, count: 0 });
    this.content = container.appendChild(html("div", {}));
    container.tabIndex = 0;
    container.style.setProperty("--row", `${height}px`);
    container.addEventListener("scroll", () => this.draw());
    new ResizeObserver(() => this.draw()).observe(container);
  }

  show(count, makeRow) {
    Object.assign(this, { count, makeRow });
    this.content.style.height = `${count * this.height}px`;
    this.container.scrollTo(0, 0);
    this.draw();
  }

  draw() {
    const { scrollTop, clientHeight } = this.container;
    const first = Math.max(0, Math.floor(scrollTop / this.height) - MARGIN);
    const end = Math.min(this.count, Math.ceil((scrollTop + clientHeight) / this.height) + MARGIN);
    this.content.style.paddingTop = `${first * this.height}px`;
    this.content.replaceChildren(
      ...Array.from({ length: end - first }, (_, i) => this.makeRow(first + i)),
    );
  }
}

/** Rows of which one is current. A click or an arrow key calls `onChoose` with another. */
export class List extends Rows {
  constructor(container, items, describe, onChoose) {
    super(container, 44);
    this.content.role = "listbox";
    this.show(items.length, (i) =>
      html(
        "div",
        { role: "option", "aria-selected": `${i === this.current}`, onclick: () => onChoose(i) },
        describe(items[i]),
      ),
    );
    container.onkeydown = (event) => {
      const move = { ArrowUp: -1, ArrowDown: 1 }[event.key];
      if (!move) return;
      event.preventDefault();
      const next = (this.current ?? -1) + move;
      if (next >= 0 && next < items.length) onChoose(next);
    };
  }

  mark(current) {
    this.current = current;
    const { scrollTop, clientHeight } = this.container;
    const top = current * this.height;
    if (top < scrollTop || top + this.height > scrollTop + clientHeight)
      this.container.scrollTop = top - clientHeight / 2;
    this.draw();
  }
}

/** The two lines of a list's row. */
export const entry = (title, note, detail) => [
  html("div", { class: "title" }, html("span", {}, title), html("span", { class: "hint" }, note)),
  html("div", { class: "hint" }, detail),
];
