// Chooses the current value, and displays it with its evidence.

import { callApi } from "./api.js";
import { reloadDocument, showDocument } from "./document_view.js";
import { renderPanel, renderProgress } from "./panel.js";
import { getScreen, setScreen, state } from "./state.js";
import { showTimeline } from "./timeline.js";

let lastKey = ""; // the position in the queue, which a value that is being added does not change

export async function showItem(item) {
  const span = item?.spans[0] ?? null, patient = item?.patient ?? state.item?.patient;
  Object.assign(state, { item, span, selection: null, displayTime: performance.now() });
  lastKey = item?.key ?? lastKey;
  renderPanel();
  if (getScreen() === "timeline" && patient) return showTimeline(patient);
  setScreen("review");
  await (span ? showDocument(item.patient, span.document_id, span.start) : reloadDocument());
}

export async function showResponse({ item, progress }) {
  renderProgress(progress);
  await showItem(item);
}

export async function navigateQueue(direction, key = lastKey) {
  await showResponse(await callApi("item", { filter: state.filter, key, direction }));
}

export const openItem = (key) => navigateQueue("current", key);
export const getLastKey = () => lastKey;

export async function returnToQueue() {
  setScreen("review");
  await navigateQueue(state.item?.state === "pending" ? "current" : "next");
}

/** Open the next or previous mention of the displayed document, whatever its state. */
export async function stepMention(direction) {
  const marks = state.document?.marks ?? [], index = marks.findIndex(({ key }) => key === state.item?.key);
  const mark = index < 0 ? marks.at(direction > 0 ? 0 : -1) : marks[index + direction];
  if (mark) await openItem(mark.key);
}

/** Show the evidence `index` of the current value in its document; by default, the next. */
export async function showEvidence(index) {
  const spans = state.item?.spans ?? [];
  if (!spans.length || state.item.table === "mentions") return;
  index ??= getScreen() === "review" ? (spans.indexOf(state.span) + 1) % spans.length : 0;
  Object.assign(state, { span: spans[index], selection: null });
  setScreen("review");
  await showDocument(state.item.patient, state.span.document_id, state.span.start);
}
