// The image of the current page of a PDF or scan.

import { sendRequest } from "./api.js";
import { createElement, getElement } from "./dom.js";
import { state } from "./state.js";

const pane = getElement("image");
let isEnabled = true, currentPage = null, requestedKey = null, imageUrl = null;

export async function showPageImage(page) {
  const { patient, document_id, has_images } = state.document;
  const key = `${document_id} ${page}`;
  currentPage = page;
  pane.hidden = !(has_images && isEnabled);
  if (pane.hidden || key === requestedKey) return;
  requestedKey = key;
  pane.replaceChildren(); // another page's image must not stay beside this text
  try {
    const blob = await (await sendRequest("page", { patient, document_id, page })).blob();
    if (key !== requestedKey) return;
    URL.revokeObjectURL(imageUrl);
    imageUrl = URL.createObjectURL(blob);
    const onclick = (event) => event.target.classList.toggle("zoomed");
    pane.replaceChildren(createElement("img", { src: imageUrl, alt: `Page ${page}`, onclick }));
  } catch ({ message }) {
    if (key === requestedKey) pane.replaceChildren(createElement("p", { className: "empty" }, message));
  }
}

export function togglePageImage() {
  isEnabled = !isEnabled;
  if (state.document) showPageImage(currentPage);
}
