// The commands that write to the review log, or prepare the form for that.

import { callApi } from "./api.js";
import { openDialog } from "./dialog.js";
import { reloadDocument, renderDocument, sliceText } from "./document_view.js";
import { createElement, createExcerpt, formatCount, getElement, showMessage } from "./dom.js";
import { focusForm, readForm, setFields } from "./form.js";
import { getLastKey, openItem, showItem, showResponse } from "./navigation.js";
import { getScreen, state } from "./state.js";

const VERDICT_LABELS = { accept: "Accepted", correct: "Corrected", reject: "Rejected" };

export async function submitVerdict(isRejected, includeOccurrences = false) {
  const { item } = state;
  if (!item || (isRejected && !item.key)) return;
  const response = await callApi("verdict", {
    ...readForm(),
    is_rejected: isRejected,
    include_occurrences: includeOccurrences,
    is_blind: item.is_blind,
    reading_count: item.reading_count,
    seconds: Math.round(performance.now() - state.displayTime) / 1000,
    note: getElement("note").value,
  });
  // Only a verdict on the queue's own item moves on, so that other edits stay where the reviewer is.
  const isQueued = getScreen() === "review" && ["pending", "disputed"].includes(item.state);
  await (isQueued || !item.key ? showResponse(response) : openItem(item.key));
  const label = item.key ? VERDICT_LABELS[response.kind] : "Added";
  const collision = response.is_collision ? " Another reviewer is working on that patient." : "";
  showMessage(`${label} ${formatCount(response.count, "value")}. Saved.${collision}`);
}

export async function submitForOccurrences(isRejected) {
  if (!state.item?.occurrence_count) return;
  const { count, spans } = await callApi("occurrences", { filter: state.filter, key: state.item.key });
  const label = `${isRejected ? "Reject" : "Accept"} all ${count + 1}`;
  const text = "These unreviewed mentions have the same text, kind, code, negation and subject. "
    + "A correction of the last four applies to all.";
  openDialog(`${label} occurrences?`, [
    createElement("p", {}, text),
    createElement("ul", {}, spans.map((span) => createElement("li", {}, createExcerpt(span)))),
    count > spans.length && createElement("p", {}, `${count - spans.length} more are not listed.`),
  ], label, () => submitVerdict(isRejected, true));
}

export async function undoAction() {
  await showResponse(await callApi("undo", { filter: state.filter, key: getLastKey() }));
  showMessage("Undone. Saved.");
}

const getSelectedSpan = () => state.selection && { document_id: state.document.document_id, ...state.selection };

export async function draftValue(table, kind = "") {
  const span = getScreen() === "review" ? getSelectedSpan() : null;
  if (table === "mentions" && !span) throw new Error("Select text first: drag, press / to find it, or use the arrow keys.");
  const patient = getScreen() === "review" ? state.document?.patient : state.item?.patient;
  if (!patient) return;
  await showItem(await callApi("draft", { patient, table, span, cells: { type: kind } }));
  if (table !== "mentions") focusForm();
}

function setSpan(span, text) {
  Object.assign(state, { span, selection: null });
  setFields({ name: text });
  renderDocument();
}

export function useSelectionAsSpan() {
  if (state.item?.table !== "mentions" || !state.selection) return;
  setSpan(getSelectedSpan(), sliceText(state.selection.start, state.selection.end).trim());
}

/** Fill the form with the disputed verdict `index`; by default, the next. */
export function loadDisputedVerdict(index) {
  const verdicts = state.item?.disputed_verdicts ?? [], buttons = [...document.querySelectorAll("#dispute button")];
  if (!verdicts.length) return;
  index ??= (buttons.findIndex((button) => button.ariaPressed === "true") + 1) % verdicts.length;
  buttons.forEach((button, buttonIndex) => (button.ariaPressed = buttonIndex === index));
  const { cells, spans, kind } = verdicts[index];
  setFields(cells);
  if (state.item.table === "mentions") setSpan(spans[0], cells.name);
  showMessage(`Press ${kind === "reject" ? "R" : "A"} to give this verdict.`);
}

export async function toggleCompletion() {
  if (!state.document) return;
  const { patient, document_id, is_labelled } = state.document;
  const saveCompletion = async () => {
    await callApi("complete", { patient, document_id, is_complete: !is_labelled });
    await (state.item ? openItem(state.document.key) : reloadDocument());
    showMessage(is_labelled ? "The document is open again. Saved." : "The document is completely labelled. Saved.");
  };
  if (is_labelled) return saveCompletion();
  const { count } = await callApi("preview-completion", { patient, document_id });
  openDialog("Mark this document as completely labelled?", [
    createElement("p", {}, "Confirm that you have read all of it, that every highlighted mention is right, and that no "
      + "condition, medication, procedure, lab or vital sign is missing. It will measure recall and tune the model."),
    count > 0 && createElement("p", {}, `This accepts ${formatCount(count, "mention")} without a verdict so far.`),
  ], "Mark complete", saveCompletion);
}
