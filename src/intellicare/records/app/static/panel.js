// The panel of the current value: its warnings, form, evidence and verdict buttons.

import { createElement, createExcerpt, createKeyButton, getElement } from "./dom.js";
import { renderForm } from "./form.js";
import { createStateBadge, TABLE_LABELS } from "./labels.js";
import { state } from "./state.js";

function createDispute({ disputed_verdicts: verdicts = [] }) {
  if (!verdicts.length) return null;
  const buttons = verdicts.map(({ summary }, index) =>
    createElement("button", { type: "button", className: "choice", dataset: { verdict: index } }, summary));
  const title = createElement("p", {}, "Reviewers disagree. Load a verdict ", createElement("kbd", {}, "O"), " or give your own.");
  return createElement("div", { id: "dispute", className: "notice warning" }, title, buttons);
}

function createEvidence({ table, spans }) {
  if (["mentions", "headers"].includes(table) || !spans.length) return null;
  const buttons = spans.map((span, index) => createElement(
    "button", { type: "button", className: "choice", dataset: { evidence: index } },
    createElement("small", {}, span.date || "undated"), createExcerpt(span),
  ));
  return createElement("div", { id: "evidence" }, createElement("h3", {}, "Evidence ", createElement("kbd", {}, "V")), buttons);
}

function createButtons({ key, table, occurrence_count }) {
  const acceptButton = Object.assign(createKeyButton(key ? "Accept" : "Add", "a", "primary"), { id: "accept" });
  const createRow = (...buttons) => createElement("div", { className: "buttons" }, buttons);
  if (!key) return [createRow(acceptButton, createElement("button", { dataset: { key: "Escape" } }, "Cancel ", createElement("kbd", {}, "Esc")))];
  return [
    createRow(acceptButton, createKeyButton("Reject", "r", "danger")),
    occurrence_count > 0 && createRow(
      createKeyButton(`Accept all ${occurrence_count + 1}`, "A"), createKeyButton(`Reject all ${occurrence_count + 1}`, "R"),
    ),
    table === "drug_eras" && createRow(createKeyButton("Split", "x"), createKeyButton("Merge", "m")),
    createRow(createKeyButton("Edit", "e"), createKeyButton("Back", "k"), createKeyButton("Skip", "j"), createKeyButton("Undo", "u")),
  ];
}

export function renderPanel() {
  const { item } = state, panel = getElement("panel");
  if (!item) {
    panel.replaceChildren(createElement(
      "div", { className: "empty" },
      createElement("h2", {}, "The queue is empty"),
      createElement("p", {}, "Nothing under this filter awaits you. You can still open any document to correct or label it."),
      createElement("div", { className: "buttons" }, createKeyButton("Documents", "l"), createKeyButton("Undo", "u")),
    ));
    return;
  }
  const fields = createElement("div", { id: "fields" });
  const note = createElement("input", { id: "note", placeholder: "Note (optional)", ariaLabel: "Note", autocomplete: "off", spellcheck: false });
  panel.replaceChildren(
    createElement("div", { id: "panel-body" },
      createElement("h2", {}, TABLE_LABELS[item.table], createStateBadge(item.state ?? "new")),
      (item.warnings ?? []).map((warning) => createElement("p", { className: "notice warning" }, warning)),
      createDispute(item), fields, createElement("div", { id: "violations", role: "alert" }), createEvidence(item),
    ),
    createElement("div", { id: "actions" }, note, createButtons(item)),
  );
  renderForm(item, fields);
}

function formatDuration(seconds) {
  const minutes = Math.ceil(seconds / 60);
  return minutes < 90 ? `${minutes} min` : `${Math.round(minutes / 60)} h`;
}

export function renderProgress({ remaining, done, seconds_left }) {
  const parts = [`${done.toLocaleString("en")} done`, `${remaining.toLocaleString("en")} left`];
  if (remaining && seconds_left !== null) parts.push(`about ${formatDuration(seconds_left)}`);
  getElement("progress").textContent = parts.join(" · ");
  getElement("progress-bar").value = remaining ? done / (done + remaining) : 1;
}
