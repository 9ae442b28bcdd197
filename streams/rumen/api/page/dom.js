// Builds elements. A string only ever becomes a text node, and the page's policy forbids parsing one as markup.

function build(element, classes, content) {
  element.classList.add(...classes);
  if (!classes.length) element.removeAttribute("class");
  const attributes = content[0]?.constructor === Object ? content.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") Object.assign(element.style, value);
    else if (value != null && value !== false) element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, content);
}

/** As in `h("p.note", {title: "…"}, "text", child)`. */
export function h(selector, ...content) {
  const [tag, ...classes] = selector.split(".");
  return build(document.createElement(tag), classes, content);
}

export function svg(selector, ...content) {
  const [tag, ...classes] = selector.split(".");
  return build(document.createElementNS("http://www.w3.org/2000/svg", tag), classes, content);
}

/** Replaces the children. Whatever is falsy is left out. */
export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return element;
}

/** For Rumen's own messages, in which `backticks` mark commands. */
export const prose = (text) => text.split("`").map((part, index) => (index % 2 ? h("code", part) : part));

export const empty = (title, next) => h("div.empty", h("strong", title), h("p", prose(next)));

export const loading = (what) => h("p.loading", { "aria-busy": "true" }, `Loading ${what}…`);

export const section = (title, ...content) => h("section", { "aria-label": title }, h("h2", title), content);

export const field = (label, control) => h("label.field", h("span", label), control);

export const tags = (names, most = 4) => [
  names.slice(0, most).map((name) => h("span.tag", name)),
  names.length > most && h("span", `+${names.length - most}`),
];

export function table(columns, rows, numericFrom = Infinity) {
  const cell = (tag) => (content, index) => h(index >= numericFrom ? `${tag}.number` : tag, content);
  return h("table", h("thead", h("tr", columns.map(cell("th")))), h("tbody", rows.map((row) => h("tr", row.map(cell("td"))))));
}

export const route = (view, values = {}) => {
  const query = new URLSearchParams(Object.entries(values).filter(([, value]) => value)).toString();
  return `#/${view}${query && `?${query}`}`;
};

let toastTimer;

export function toast(message, ...actions) {
  const place = fill(document.getElementById("toast"), message && h("div", h("span", prose(message)), actions));
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => fill(place), 10_000);
}

/** An event handler that runs once at a time, and shows why it failed. */
export function action(run, show = toast) {
  let isRunning = false;
  return async (event) => {
    event.preventDefault();
    if (isRunning) return;
    isRunning = true;
    try {
      await run(event);
    } catch (error) {
      show(error.message);
    } finally {
      isRunning = false;
    }
  };
}

export const button = (label, run, kind = "quiet", show = toast) =>
  h(`button.${kind}`, { type: "button", onclick: action(run, show) }, label);
