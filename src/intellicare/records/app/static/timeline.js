// The patient's documents, eras, events and attributes on one time axis.

import { callApi } from "./api.js";
import { createElement, createKeyButton, getElement } from "./dom.js";
import { createStateBadge } from "./labels.js";
import { setScreen, state } from "./state.js";

const MILLISECONDS_PER_DAY = 86_400_000;
const MAX_TICK_COUNT = 8;
let values = []; // in display order, without the headers

export const listTimelineValues = () => values;

/** Return the time of a cell such as "2021-03 or later"; NaN if it is empty. */
const parseTime = (cell = "") => Date.parse(cell.split(" ")[0]);
const getTimes = ({ cells }) => [cells.start, cells.end].map(parseTime).filter(Number.isFinite);

function listTicks(first, last) {
  const monthCount = (last - first) / (30 * MILLISECONDS_PER_DAY);
  const step = [1, 2, 3, 6, 12, 24, 60, 120, 240].find((months) => monthCount / months <= MAX_TICK_COUNT) ?? 1200;
  const ticks = [], date = new Date(first);
  for (date.setUTCMonth(0, 1); date <= last; date.setUTCMonth(date.getUTCMonth() + step)) {
    if (date >= first) ticks.push({ time: date.getTime(), label: date.toISOString().slice(0, step < 12 ? 7 : 4) });
  }
  return ticks;
}

export function describePeriod({ table, cells }) {
  if (table !== "drug_eras") return [cells.value, cells.start || "undated"].filter(Boolean).join(" · ");
  return `${cells.start || "unknown"} to ${cells.end || "unknown"}`;
}

function renderTimeline(patient, headers) {
  const times = [...headers, ...values].flatMap(getTimes);
  const [earliest, latest] = times.length ? [Math.min(...times), Math.max(...times)] : [0, 0];
  const margin = Math.max((latest - earliest) * 0.04, 15 * MILLISECONDS_PER_DAY);
  const [first, last] = [earliest - margin, latest + margin];

  function positionElement(element, start, end) {
    element.style.left = `${(100 * (start - first)) / (last - first)}%`;
    if (end > start) element.style.width = `${(100 * (end - start)) / (last - first)}%`;
    return element;
  }

  function createShape(item) {
    const [start, end] = getTimes(item), { cells } = item;
    const classes = [end > start ? "bar" : "point", item.table, item.state];
    classes.push(cells.start.includes(" ") && "open-start", cells.end?.includes(" ") && "open-end");
    const properties = {
      className: classes.filter(Boolean).join(" "), title: `${cells.name}: ${describePeriod(item)}`, dataset: { item: item.key },
    };
    return start === undefined ? null : positionElement(createElement("button", properties), start, end);
  }

  const ticks = times.length ? listTicks(first, last) : [];
  const createLane = (label, shapes, properties = {}) => createElement(
    "div", { className: "lane", ...properties }, createElement("div", {}, label),
    createElement("div", { className: "track" }, ticks.map(({ time }) => positionElement(createElement("i"), time)), shapes),
  );
  const lanes = values.map((item) => createLane(
    [createElement("strong", {}, item.cells.name), createStateBadge(item.state), createElement("small", {}, describePeriod(item))],
    [createShape(item)], { dataset: { item: item.key }, ariaCurrent: item.key === state.item?.key ? "true" : null },
  ));
  getElement("timeline").replaceChildren(
    createElement("h2", {}, `Patient ${patient}`, createKeyButton("Add a drug era", "6")),
    createLane("", ticks.map(({ time, label }) => positionElement(createElement("span", {}, label), time)), { className: "lane axis" }),
    createLane(createElement("strong", {}, "Documents"), headers.map(createShape)),
    ...lanes,
    createElement("p", { className: "hint" }, values.length
      ? "J and K select a value, and V opens its evidence. A faded end is only the first or last known use."
      : "This patient has no eras, events or attributes."),
  );
  document.querySelector("#timeline [aria-current]")?.scrollIntoView({ block: "nearest" });
}

export async function loadTimeline(patient) {
  const { items } = await callApi("timeline", { patient });
  const getSortKey = ({ table, cells }) => `${table === "drug_eras" ? 0 : table} ${cells.name} ${cells.start}`;
  values = items.filter(({ table }) => table !== "headers").sort((a, b) => getSortKey(a).localeCompare(getSortKey(b)));
  return items.filter(({ table }) => table === "headers");
}

export async function showTimeline(patient) {
  const headers = await loadTimeline(patient);
  setScreen("timeline");
  renderTimeline(patient, headers);
}
