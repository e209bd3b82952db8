// Text selection by mouse, by search and by arrow keys.

import { callApi } from "./api.js";
import { renderDocument, revealOffset, showDocument } from "./document_view.js";
import { getElement } from "./dom.js";
import { state } from "./state.js";

const pane = getElement("text");

/** Convert a DOM position, whose offset counts UTF-16 units, to a code-point offset in the document. */
function getDocumentOffset(node, offset) {
  const range = new Range();
  range.setStart(pane, 0);
  range.setEnd(node, offset);
  return state.document.blocks[0].start + Array.from(range.toString()).length;
}

export function setSelection(selection) {
  state.selection = selection;
  if (state.document) renderDocument();
}

export function readMouseSelection() {
  const native = getSelection();
  if (native.isCollapsed || !pane.contains(native.anchorNode) || !pane.contains(native.focusNode)) return false;
  const { startContainer, startOffset, endContainer, endOffset } = native.getRangeAt(0);
  const [start, end] = [getDocumentOffset(startContainer, startOffset), getDocumentOffset(endContainer, endOffset)];
  native.removeAllRanges();
  setSelection({ start, end });
  return true;
}

/** Return the spans of the loaded words and punctuation marks. */
function listTokens() {
  const tokens = [];
  let offset = state.document.blocks[0].start;
  for (const [text] of state.document.characters.join("").matchAll(/[\p{L}\p{M}\p{N}]+|\s+|./gsu)) {
    const end = offset + Array.from(text).length;
    if (text.trim()) tokens.push({ start: offset, end });
    offset = end;
  }
  return tokens;
}

/** Move `edge` ("start", "end" or "both") of the selection by one token. It starts as the current span. */
export function moveSelection(edge, direction) {
  if (!state.document) return;
  const tokens = listTokens(), isMention = state.item?.table === "mentions" && state.span;
  const current = state.selection ?? (isMention ? state.span : null);
  const findOffset = (side, limit) =>
    (direction > 0 ? tokens.find((token) => token[side] > limit) : tokens.findLast((token) => token[side] < limit));
  let selection = tokens[0];
  if (current && edge === "both") {
    selection = findOffset("start", direction > 0 ? current.end - 1 : current.start);
  } else if (current) {
    const token = findOffset(edge, current[edge]);
    selection = token && { start: current.start, end: current.end, [edge]: token[edge] };
  }
  if (!selection || selection.start >= selection.end) return;
  setSelection(selection);
  revealOffset(selection.start);
}

/** Select the next occurrence of `query` after the selection, or else after the current span. */
export async function findText(query) {
  if (!state.document || !query.trim()) return;
  const { patient, document_id } = state.document;
  const offset = state.selection?.end ?? (state.span?.document_id === document_id ? state.span.start : 0);
  const { span } = await callApi("find", { patient, document_id, query, offset });
  if (!span) throw new Error("The document does not contain that text.");
  state.selection = span;
  await showDocument(patient, document_id, span.start);
}
