// Renders the JSON data from content.py. Text is inserted only as text nodes, never as markup.
"use strict";
const { sections, documents } = JSON.parse(document.getElementById("content").textContent);
const $ = (selector) => document.querySelector(selector);
const MS_PER_DAY = 864e5;
const LANE_PAGE_SIZE = 40, ITEM_PAGE_SIZE = 20; // pagination bounds the render time of a long history
const BIN_WIDTH = 16; // in pixels; markers in the same bin are merged
const LIST_SECTIONS = ["undated", "others"];
const renderedLaneCounts = {}; // by section id
let view; // { first, last } in days since 1970, and the track's width in pixels

function makeElement(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children);
  return element;
}

function makeButton(className, onClick, ...children) {
  const element = makeElement("button", className, ...children);
  element.addEventListener("click", onClick);
  return element;
}

// Appends `initialCount` of `entries` to `parent`, and a button that appends the next `pageSize`.
function appendPaginated(parent, entries, pageSize, renderEntry, initialCount = pageSize, onExpand = () => {}) {
  const appendPage = (from, to) => {
    const elements = entries.slice(from, to).map(renderEntry);
    for (const element of elements) parent.append(element);
    const remainingCount = entries.length - to;
    if (remainingCount > 0) {
      const moreButton = makeButton("link more", () => {
        moreButton.remove();
        const next = appendPage(to, to + pageSize);
        const target = next.querySelector(".name") ?? Object.assign(next, { tabIndex: -1 });
        target.focus();
        onExpand(to + pageSize);
      }, `Show ${Math.min(pageSize, remainingCount)} more (${remainingCount} left)`);
      parent.append(moreButton);
    }
    return elements[0];
  };
  appendPage(0, initialCount);
}

// Evidence dialog

function renderQuotation([documentIndex, page, from, start, end, to]) {
  const { title, pieces: segments, whole: isComplete } = documents[documentIndex];
  const blockquote = makeElement("blockquote");
  const showSegments = (first, last) => {
    const joinSegments = (a, b) => segments.slice(a, b).join("").replaceAll("\f", "\n\n");
    const highlight = start < end ? makeElement("mark", "", joinSegments(start, end)) : "";
    blockquote.replaceChildren(joinSegments(first, start), highlight, joinSegments(end, last));
    blockquote.classList.toggle("cut-before", first > 0);
    blockquote.classList.toggle("cut-after", last < segments.length);
  };
  showSegments(from, to);
  const caption = makeElement("figcaption", "", makeElement("span", "", `${title} · page ${page}`));
  if (isComplete && to - from < segments.length) {
    let isExpanded = false;
    const toggle = makeButton("link", () => {
      isExpanded = !isExpanded;
      if (isExpanded) showSegments(0, segments.length); else showSegments(from, to);
      toggle.textContent = isExpanded ? "Excerpt" : "Whole document";
    }, "Whole document");
    caption.append(toggle);
  }
  return makeElement("figure", "", caption, blockquote);
}

function makeBadge(status) {
  const element = makeElement("span", "badge", status);
  element.dataset.status = status;
  return element;
}

const formatSummary = (item) => (item.value ? `${item.value}, ${item.when}` : item.when);
const formatTitle = (lane) => (lane.note ? `${lane.name} (${lane.note})` : lane.name);

function openDialog(lane, items) {
  $("#title").textContent = formatTitle(lane);
  $("#items").replaceChildren();
  appendPaginated($("#items"), items, ITEM_PAGE_SIZE, (item) => {
    const details = makeElement("ul", "", ...item.facts.map((detail) => makeElement("li", "", detail)));
    const card = makeElement("article", "", makeElement("h3", "", formatSummary(item), " ", item.status ? makeBadge(item.status) : ""), details);
    appendPaginated(card, item.quotations, ITEM_PAGE_SIZE, renderQuotation);
    if (!item.quotations.length) card.append(makeElement("p", "note", "No source text is recorded."));
    return card;
  });
  $("dialog").showModal();
  $("#items").scrollTop = 0;
}

// Time axis. A position is a fraction of the track's width.

const toPosition = (day) => (day - view.first) / (view.last + 1 - view.first);
const clamp = (value) => Math.min(Math.max(value, 0), 1);
const isInView = (item) => item.days[0] <= view.last && item.days[1] >= view.first;
const getMidpoint = (item) => clamp(toPosition((item.days[0] + item.days[1] + 1) / 2));

function setPosition(element, left, right) {
  element.style.left = `${100 * left}%`;
  if (right !== undefined) element.style.width = `${100 * (right - left)}%`;
  return element;
}

function computeTicks() {
  const daysPerTick = (view.last + 1 - view.first) / Math.max(view.width / 85, 1), ticks = [];
  const addTick = (day, options) => {
    const label = new Date(day * MS_PER_DAY).toLocaleDateString("en-GB", { timeZone: "UTC", year: "numeric", ...options });
    if (day >= view.first) ticks.push([toPosition(day), label]);
  };
  if (daysPerTick < 20) {
    for (let day = view.first; day <= view.last; day += Math.ceil(daysPerTick)) addTick(day, { day: "numeric", month: "short" });
    return ticks;
  }
  const monthsPerTick = [1, 2, 3, 6, 12, 24, 60, 120, 240, 600, 1200, 6000].find((step) => step * 30.4 >= daysPerTick) ?? 24000;
  const year = new Date(view.first * MS_PER_DAY).getUTCFullYear();
  for (let month = Math.floor((year * 12) / monthsPerTick) * monthsPerTick; ; month += monthsPerTick) {
    const day = new Date(0).setUTCFullYear(0, month, 1) / MS_PER_DAY;
    if (day > view.last) return ticks;
    addTick(day, monthsPerTick < 12 ? { month: "short" } : {});
  }
}

// A suppressed value may have an implausible date, so it sets the range only if no other item is dated.
function resetDateRange() {
  const datedItems = sections.filter(({ id }) => !LIST_SECTIONS.includes(id)).flatMap(({ lanes }) => lanes.flatMap(({ items }) => items));
  const unsuppressed = datedItems.filter(({ status }) => status !== "suppressed");
  const days = (unsuppressed.length ? unsuppressed : datedItems).flatMap((item) => item.days);
  $("#axis").hidden = !days.length;
  if (!days.length) return;
  const [first, last] = getExtent(days), margin = Math.max(3, Math.round((last - first) / 50));
  $("#from").valueAsNumber = (first - margin) * MS_PER_DAY;
  $("#to").valueAsNumber = (last + margin) * MS_PER_DAY;
}

const getExtent = (numbers) => [Math.min, Math.max].map((reducer) => numbers.reduce((a, b) => reducer(a, b)));

// Lanes

function makeMarker(className, lane, items) {
  const element = makeButton(`mark ${className}`, () => openDialog(lane, items));
  const statuses = ["needs review", "accepted", "suppressed"].filter((candidate) => items.some(({ status }) => status === candidate));
  const summary = items.length > 1 ? `${items.length} from ${items[0].when} to ${items.at(-1).when}` : formatSummary(items[0]);
  element.title = element.ariaLabel = `${formatTitle(lane)}: ${[summary, ...statuses].join("; ")}`;
  element.dataset.status = statuses[0] ?? "document";
  element.tabIndex = -1; // focused with the arrow keys, so that a lane is a single tab stop
  return element;
}

function renderEra(track, lane, item) {
  // If one endpoint is unknown, the bar covers only the other endpoint's date range.
  const endpoints = [item.start ?? { days: item.end.days }, item.end ?? { days: item.start.days }];
  const [start, end] = endpoints.toSorted((a, b) => a.days[0] - b.days[0]);
  const [left, right] = [item.days[0], item.days[1] + 1].map((day) => clamp(toPosition(day)));
  const toBarPosition = (day) => clamp((toPosition(day) - left) / (right - left));
  const bar = setPosition(makeMarker("bar", lane, [item]), left, right);
  for (const { days } of endpoints) {
    if (days[0] < days[1] && isInView({ days })) bar.append(setPosition(makeElement("i", "whisker"), toBarPosition(days[0]), toBarPosition(days[1] + 1)));
  }
  // The bar's body connects the midpoints of the two date ranges.
  const [from, to] = [start, end].map(({ days }) => (days[0] + days[1] + 1) / 2).sort((a, b) => a - b);
  const getCapStyle = (endpoint, day) => (toPosition(day) < 0 || toPosition(day) > 1 ? "cut" : endpoint.true ? "true" : "known");
  bar.append(setPosition(makeElement("i", `body ${getCapStyle(start, from)}-start ${getCapStyle(end, to)}-end`), toBarPosition(from), toBarPosition(to)));
  const caption = makeElement("span", "caption", item.when, " ", item.status === "accepted" ? "" : makeBadge(item.status));
  const spacer = makeElement("i"), row = makeElement("div", "captions", spacer, caption);
  spacer.style.flexBasis = `${100 * left}%`;
  track.append(row, bar);
}

function groupIntoBins(items, getBinKey) {
  return [...Map.groupBy(items, getBinKey).values()];
}

function renderPoints(track, lane, items) {
  const isWiderThanBin = (item) => (toPosition(item.days[1]) - toPosition(item.days[0])) * view.width > BIN_WIDTH;
  for (const group of groupIntoBins(items, (item) => Math.round((getMidpoint(item) * view.width) / BIN_WIDTH))) {
    const wideItem = group.find(isWiderThanBin);
    if (wideItem) track.append(setPosition(makeElement("i", "whisker"), clamp(toPosition(wideItem.days[0])), clamp(toPosition(wideItem.days[1] + 1))));
    const dot = setPosition(makeMarker("dot", lane, group), getMidpoint(group[0]));
    if (group.length > 1) dot.append(group.length > 9 ? "+" : group.length);
    track.append(dot);
  }
}

function renderPlot(track, lane, items) {
  const unsuppressed = items.filter(({ status }) => status !== "suppressed");
  const [low, high] = getExtent((unsuppressed.length ? unsuppressed : items).flatMap((item) => item.numbers));
  // A suppressed value that is out of range is drawn just outside the scale.
  const toY = (number) => (number > high ? 0.06 : number < low ? 0.94 : high > low ? 0.82 - (0.64 * (number - low)) / (high - low) : 0.5);
  const setY = (element, number) => ((element.style.top = `${100 * toY(number)}%`), element);
  for (const number of new Set([low, high])) track.append(setY(makeElement("span", "scale", number), number));
  const svg = track.appendChild($("#plot").content.firstElementChild.cloneNode(true));
  for (const series of [0, 1]) {
    const seriesItems = items.filter((item) => series < item.numbers.length);
    const points = seriesItems.filter(({ status }) => status !== "suppressed").map((item) => `${getMidpoint(item)},${toY(item.numbers[series])}`);
    svg.children[series].setAttribute("points", points.join(" "));
    const getBinKey = (item) => [(getMidpoint(item) * view.width) / BIN_WIDTH, toY(item.numbers[series]) * 8].map(Math.round).join();
    for (const group of groupIntoBins(seriesItems, getBinKey)) {
      const dot = setY(setPosition(makeMarker("dot", lane, group), getMidpoint(group[0])), group[0].numbers[series]);
      if (group.length > 1) dot.append(group.length > 9 ? "+" : group.length);
      track.append(dot);
    }
  }
}

function renderLane(section, lane) {
  const countLabel = lane.items.length > 1 ? `×${lane.items.length}` : "";
  const note = makeElement("small", "", [lane.note, countLabel].filter(Boolean).join(" · "));
  const nameButton = makeButton("name", () => openDialog(lane, lane.items), makeElement("span", "", lane.name), " ", note);
  if (LIST_SECTIONS.includes(section.id)) {
    if (lane.items.length === 1 && lane.items[0].value) note.prepend(lane.items[0].value, " · ");
    for (const status of new Set(lane.items.map((item) => item.status))) {
      if (status && status !== "accepted") nameButton.append(" ", makeBadge(status));
    }
    return makeElement("div", "lane chip", nameButton);
  }
  const items = lane.items.filter(isInView), track = makeElement("div", "track");
  const kind = section.id === "eras" ? "era" : lane.items[0].numbers ? "plot" : "points";
  if (!items.length) track.append(makeElement("span", "caption outside", `Outside these dates: ${lane.items[0].when}`));
  else if (kind === "era") renderEra(track, lane, items[0]);
  else (kind === "plot" ? renderPlot : renderPoints)(track, lane, items);
  return makeElement("div", `lane ${items.length ? kind : ""}`, nameButton, track);
}

function renderTimeline() {
  const [first, last] = [$("#from"), $("#to")].map((input) => input.valueAsNumber / MS_PER_DAY);
  const axis = $("#axis .track");
  $("#to").ariaInvalid = first > last;
  // Keep the previous range while a date input is incomplete or invalid.
  view = { ...(first <= last ? { first, last } : (view ?? { first: 0, last: 0 })), width: axis.clientWidth };
  const ticks = computeTicks();
  axis.replaceChildren(...ticks.map(([left, label]) => setPosition(makeElement("span", "", label), left)));
  const query = $("#find").value.trim().toLowerCase();
  const hiddenStatuses = [...document.querySelectorAll(".statuses input:not(:checked)")].map((input) => input.value);
  $("#sections").replaceChildren();
  for (const section of sections) {
    const lanes = section.lanes
      .filter((lane) => formatTitle(lane).toLowerCase().includes(query))
      .map((lane) => ({ ...lane, items: lane.items.filter(({ status }) => !hiddenStatuses.includes(status)) }))
      .filter((lane) => lane.items.length);
    if (!lanes.length) continue;
    const isList = LIST_SECTIONS.includes(section.id), body = makeElement("div", isList ? "chips" : "lanes");
    if (!isList) body.append(makeElement("div", "grid", ...ticks.map(([left]) => setPosition(makeElement("i"), left))));
    appendPaginated(body, lanes, LANE_PAGE_SIZE, (lane) => renderLane(section, lane), renderedLaneCounts[section.id], (count) => (renderedLaneCounts[section.id] = count));
    const element = makeElement("section", "", makeElement("h2", "", section.title), makeElement("p", "note", section.note), body);
    element.id = section.id;
    $("#sections").append(element);
  }
  $("#nothing").textContent = $("#sections").children.length ? "" : "Nothing matches.";
}

$("#sections").addEventListener("keydown", (event) => {
  const step = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -1, ArrowDown: 1 }[event.key];
  const lane = event.target.closest(".lane");
  if (!step || !lane || event.altKey || event.metaKey) return;
  const isHorizontal = event.key === "ArrowLeft" || event.key === "ArrowRight";
  const focusTargets = [...(isHorizontal ? lane.querySelectorAll("button") : document.querySelectorAll(".name"))];
  focusTargets[focusTargets.indexOf(isHorizontal ? event.target : lane.firstChild) + step]?.focus();
  event.preventDefault();
});
$(".controls").addEventListener("input", renderTimeline);
$("#reset").addEventListener("click", () => (resetDateRange(), renderTimeline()));
$("#close").addEventListener("click", () => $("dialog").close());
$("dialog").addEventListener("click", (event) => event.target === $("dialog") && $("dialog").close());
addEventListener("resize", () => $("dialog").open || $("#axis .track").clientWidth === view.width || renderTimeline());
resetDateRange();
renderTimeline();
