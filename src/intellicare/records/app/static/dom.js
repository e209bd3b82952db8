// Element construction. Strings become text nodes, so no document text is ever parsed as markup.

export const getElement = (id) => document.getElementById(id);

export function createElement(tag, { dataset = {}, ...properties } = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  Object.assign(element.dataset, dataset);
  element.append(...children.flat().filter((child) => child || child === 0));
  return element;
}

/** Return a button that runs the command of `key`. */
export function createKeyButton(label, key, className = "") {
  const keyLabel = key === key.toLowerCase() ? key.toUpperCase() : `⇧${key}`;
  const properties = { type: "button", className, dataset: { key } };
  return createElement("button", properties, `${label} `, createElement("kbd", {}, keyLabel));
}

export function createExcerpt({ before, text, after }) {
  const [prefix, match, suffix] = [before, text, after].map((part) => part.replaceAll("\f", " "));
  return createElement("span", { className: "excerpt" }, prefix, createElement("mark", {}, match), suffix);
}

export function createTable(headings, rows) {
  const createRow = (tag, cells) => createElement("tr", {}, cells.map((cell) => createElement(tag, {}, cell)));
  const body = createElement("tbody", {}, rows.map((cells) => createRow("td", cells)));
  return createElement("table", {}, createElement("thead", {}, createRow("th", headings)), body);
}

export function showMessage(text, isError = false) {
  Object.assign(getElement("message"), { textContent: text, className: isError ? "error" : "" });
}

export const formatCount = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
