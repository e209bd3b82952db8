// The list of documents, from which any one can be opened for labelling.

import { callApi } from "./api.js";
import { createElement, createTable, formatCount, getElement } from "./dom.js";
import { createStateBadge } from "./labels.js";
import { setScreen, state } from "./state.js";

let page = { offset: 0, count: 0, page_size: 0, documents: [] };

/** Select the document `index` of the filtered list, and load its part of the list if needed. */
async function selectDocument(index, isReloaded = false) {
  if (isReloaded || index < page.offset || index >= page.offset + page.documents.length) {
    const offset = page.page_size && index - (index % page.page_size);
    page = { offset, ...(await callApi("documents", { filter: state.filter, offset })) };
  }
  page.index = index;
  const table = createTable(["Patient", "Date", "Type", "File", "Pages", "Header", "Labels"], page.documents.map((row) => [
    row.patient, row.date, row.type, row.file, String(row.last_page - row.first_page + 1), createStateBadge(row.state),
    row.is_labelled && createElement("span", { className: "badge added" }, "complete"),
  ]));
  [...table.tBodies[0].rows].forEach((row, rowIndex) => {
    row.dataset.item = page.documents[rowIndex].key;
    row.ariaCurrent = page.offset + rowIndex === index ? "true" : null;
  });
  const range = `${page.offset + 1} to ${page.offset + page.documents.length}`;
  setScreen("documents");
  getElement("documents").replaceChildren(
    createElement("h2", {}, formatCount(page.count, "document")),
    createElement("p", { className: "hint" }, `Showing ${range}. J and K select a document, Page Up and Page Down move 100 rows, and Enter opens it.`),
    table,
  );
  table.querySelector("[aria-current]")?.scrollIntoView({ block: "nearest" });
}

export const showDocumentList = () => selectDocument(0, true);
export const stepDocumentList = (step) => selectDocument(Math.max(Math.min(page.index + step, page.count - 1), 0));
export const getSelectedHeaderKey = () => page.documents[page.index - page.offset].key;
