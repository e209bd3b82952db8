// Display names.

import { createElement } from "./dom.js";

export const KINDS = ["conditions", "medications", "procedures", "labs", "vitals"];
export const TABLE_LABELS = {
  headers: "Header", mentions: "Mention", drug_eras: "Drug era", events: "Event", attributes: "Attribute",
};
const STATE_LABELS = { pending: "to review", automatic: "accepted automatically", outdated: "awaits a rerun" };
const FIELD_LABELS = {
  mentions: { type: "kind", name: "text" },
  headers: { name: "type", start: "date" },
  drug_eras: { name: "drug" },
  events: { start: "date" },
  attributes: { start: "date" },
};

export const getFieldLabel = (table, field) => FIELD_LABELS[table][field] ?? field.replace("_", " ");

/** Replace the sheet's column name at the start of an error `message` by the form's label. */
export const renameField = (message, table) => (table ? message.replace(/^\w+(?=:)/, (field) => getFieldLabel(table, field)) : message);

export function createStateBadge(state) {
  return createElement("span", { className: `badge ${state}` }, STATE_LABELS[state] ?? state);
}
