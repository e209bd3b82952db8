// The filter bar.

import { getElement } from "./dom.js";
import { showDocumentList } from "./document_list.js";
import { TABLE_LABELS } from "./labels.js";
import { navigateQueue } from "./navigation.js";
import { getScreen, state } from "./state.js";

export function renderFilters() {
  const { patients, reasons } = state.session;
  const createOptions = (pairs) => [new Option("all", ""), ...pairs.map(([value, label]) => new Option(label, value))];
  getElement("patients").replaceChildren(...patients.slice(0, 5000).map((patient) => new Option(patient)));
  getElement("filter-table").replaceChildren(...createOptions(Object.entries(TABLE_LABELS)));
  getElement("filter-reason").replaceChildren(...createOptions(reasons.map((reason) => [reason, reason])));
}

export async function applyFilters() {
  const readValue = (name) => getElement(`filter-${name}`).value.trim() || null;
  const [patient, confidence] = [readValue("patient"), readValue("confidence")];
  if (patient && !state.session.patients.includes(patient)) throw new Error("The directory has no such patient.");
  const filter = { patient, table: readValue("table"), reason: readValue("reason"), max_confidence: confidence && Number(confidence) };
  if (JSON.stringify(filter) === JSON.stringify(state.filter)) return;
  state.filter = filter;
  await (getScreen() === "documents" ? showDocumentList() : navigateQueue("next", ""));
}
