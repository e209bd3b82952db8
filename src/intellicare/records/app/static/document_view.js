// Renders the blocks of a document that are near the viewport. All offsets count code points.

import { callApi, showError } from "./api.js";
import { createElement, createKeyButton, getElement } from "./dom.js";
import { KINDS } from "./labels.js";
import { showPageImage } from "./page_image.js";
import { state } from "./state.js";

const SCROLL_MARGIN = 200; // pixels from the edge at which further blocks are loaded
const RETRY_DELAY = 50; // milliseconds
const pane = getElement("text");
let requestCount = 0, isExtending = false, retryTimer;

const containsOffset = (span, offset) => span && span.start <= offset && offset < span.end;

function getFocusSpan() {
  const isInDocument = state.span?.document_id === state.document.document_id;
  return isInDocument && state.item?.table !== "headers" ? state.span : null;
}

export function sliceText(start, end) {
  const offset = state.document.blocks[0].start;
  return state.document.characters.slice(Math.max(start - offset, 0), Math.max(end - offset, 0)).join("");
}

function renderBlock(block, previousBlock) {
  const focus = getFocusSpan(), { first_page, last_page } = state.document;
  const marks = state.document.marks.filter((mark) => mark.start < block.end && block.start < mark.end);
  const offsets = [block, ...marks, focus, state.selection].flatMap((span) => (span ? [span.start, span.end] : []));
  const bounds = [...new Set(offsets)].filter((x) => block.start <= x && x <= block.end).sort((a, b) => a - b);
  const segments = bounds.slice(0, -1).map((start, index) => {
    const covering = marks.filter((mark) => containsOffset(mark, start));
    const mark = covering.findLast((candidate) => candidate.state !== "rejected") ?? covering[0];
    const classes = mark ? ["mention", mark.kind, mark.state, mark.negated && "negated"] : [];
    classes.push(containsOffset(focus, start) && "focus", containsOffset(state.selection, start) && "selected");
    const dataset = mark ? { start, item: mark.key } : { start };
    // A form feed is drawn as a space, which keeps the offsets.
    const text = sliceText(start, bounds[index + 1]).replace("\f", " ");
    return createElement("span", { className: classes.filter(Boolean).join(" "), dataset }, text);
  });
  const isNewPage = first_page !== last_page && previousBlock?.page !== block.page;
  const dataset = { offset: block.start, page: block.page };
  return createElement("div", { className: isNewPage ? "block page" : "block", dataset }, segments);
}

function renderSelectionBar() {
  const kindLabels = KINDS.map((kind) => kind.slice(0, -1));
  const content = state.selection
    ? [
        "Add as",
        ...KINDS.map((kind, index) => createKeyButton(kindLabels[index], `${index + 1}`, `mention ${kind}`)),
        createKeyButton("drug era", "6"),
        state.item?.table === "mentions" ? createKeyButton("Use as span", "s") : "",
      ]
    : [
        ...KINDS.map((kind, index) => createElement("span", { className: `mention ${kind}` }, kindLabels[index])),
        createElement("span", { className: "hint" }, "A dotted line marks what awaits review. Select text to add a mention."),
      ];
  getElement("selection-bar").replaceChildren(...content);
}

export function renderDocument() {
  const { blocks, patient, type, date, file, is_labelled, first_page, last_page } = state.document;
  const { scrollTop } = pane;
  pane.replaceChildren(...blocks.map((block, index) => renderBlock(block, blocks[index - 1])));
  pane.scrollTop = scrollTop;
  getElement("document-title").replaceChildren(
    createElement("strong", {}, `Patient ${patient}`),
    ` · ${[type ?? "document", date || "undated", file.split("/").at(-1)].join(" · ")}`,
  );
  getElement("labelled").hidden = !is_labelled;
  getElement("complete").replaceChildren(is_labelled ? "Reopen " : "Mark complete ", createElement("kbd", {}, "D"));
  getElement("page-control").hidden = first_page === last_page;
  getElement("page-count").textContent = `of ${last_page}`;
  renderSelectionBar();
}

function showPage(page) {
  if (document.activeElement !== getElement("page")) getElement("page").value = page;
  showPageImage(Number(page));
}

/** Load the blocks at `location`, an offset or a page. Return false if a later request superseded this one. */
async function loadBlocks(patient, document_id, location) {
  const requestNumber = ++requestCount;
  const loaded = await callApi("blocks", { patient, document_id, ...location });
  if (requestNumber !== requestCount) return false;
  if (document_id !== state.document?.document_id) pane.scrollTop = 0;
  state.document = { ...loaded, characters: loaded.blocks.flatMap((block) => Array.from(block.text)) };
  return true;
}

export function revealOffset(offset) {
  const segment = [...pane.querySelectorAll("span")].findLast((span) => span.dataset.start <= offset);
  if (!segment) return;
  const [bounds, paneBounds] = [segment.getClientRects()[0], pane.getBoundingClientRect()];
  if (bounds && (bounds.top < paneBounds.top + 40 || bounds.bottom > paneBounds.bottom - 60)) {
    pane.scrollTop += bounds.top - paneBounds.top - paneBounds.height / 3;
  }
  showPage(segment.parentElement.dataset.page);
}

export async function showDocument(patient, documentId, offset) {
  if (!(await loadBlocks(patient, documentId, { offset }))) return;
  renderDocument();
  revealOffset(offset);
}

export async function goToPage(page) {
  if (!(await loadBlocks(state.document.patient, state.document.document_id, { page }))) return;
  renderDocument();
  (pane.querySelector(`[data-page="${page}"]`) ?? pane.lastChild).scrollIntoView();
  handleScroll();
}

function findVisibleBlock() {
  const { top, height } = pane.getBoundingClientRect();
  return [...pane.children].findLast((block) => block.getBoundingClientRect().top <= top + height / 3) ?? pane.firstChild;
}

/** Load the blocks around the viewport again, without moving the visible text. */
export async function reloadDocument() {
  if (!state.document) return;
  const offset = Number(findVisibleBlock().dataset.offset);
  if (!(await loadBlocks(state.document.patient, state.document.document_id, { offset }))) return;
  const getTop = () => pane.querySelector(`[data-offset="${offset}"]`)?.getBoundingClientRect().top;
  const previousTop = getTop();
  renderDocument();
  pane.scrollTop += getTop() - previousTop || 0;
}

async function handleScroll() {
  if (!state.document || !pane.offsetParent) return;
  const { blocks, length } = state.document, { top, bottom } = pane.getBoundingClientRect();
  const focus = pane.querySelector(".selected") ?? pane.querySelector(".focus");
  const focusTop = focus?.getBoundingClientRect().top;
  showPage((top <= focusTop && focusTop <= bottom ? focus.parentElement : findVisibleBlock()).dataset.page);
  const isNearTop = pane.scrollTop < SCROLL_MARGIN && blocks[0].start > 0;
  const isNearBottom = pane.scrollHeight - pane.scrollTop - pane.clientHeight < SCROLL_MARGIN && blocks.at(-1).end < length;
  if (!isNearTop && !isNearBottom) return;
  if (isExtending || document.body.dataset.busy === "true") {
    clearTimeout(retryTimer);
    retryTimer = setTimeout(handleScroll, RETRY_DELAY); // loading now would supersede that request
    return;
  }
  isExtending = true;
  await reloadDocument().catch(showError);
  isExtending = false;
}

export const scrollDocument = (direction) => pane.scrollBy(0, direction * pane.clientHeight * 0.85);

pane.addEventListener("scroll", handleScroll);
