// Every command with its key. The help dialog is generated from this table.

import { openCodeSearch } from "./code_search.js";
import { openDialog } from "./dialog.js";
import { getSelectedHeaderKey, showDocumentList, stepDocumentList } from "./document_list.js";
import { scrollDocument } from "./document_view.js";
import { createElement, getElement } from "./dom.js";
import { openMergeDialog, openSplitDialog, openTimeline, stepTimeline } from "./eras.js";
import { cycleField, focusForm } from "./form.js";
import { KINDS } from "./labels.js";
import { getLastKey, navigateQueue, openItem, returnToQueue, showEvidence, stepMention } from "./navigation.js";
import { togglePageImage } from "./page_image.js";
import { findText, moveSelection, setSelection } from "./selection.js";
import { getScreen, state } from "./state.js";
import { publishTables, showStatus } from "./status.js";
import * as verdicts from "./verdicts.js";

const EDITORS = ["review", "timeline"], REVIEW = ["review"], ALL = [...EDITORS, "documents", "status"];

function stepValue(direction) {
  if (getScreen() === "documents") return stepDocumentList(direction);
  return getScreen() === "timeline" ? stepTimeline(direction) : navigateQueue(direction > 0 ? "next" : "previous");
}

const stepPage = (direction) => (getScreen() === "documents" ? stepDocumentList(100 * direction) : scrollDocument(direction));
const cancelEdit = () => (state.selection ? setSelection(null) : openItem(getLastKey()));
const focusInput = (id) => () => getElement(id).select();
const mentionCommands = KINDS.map((kind, index) => [index + 1, () => verdicts.draftValue("mentions", kind)]);

// [key label, description, screens, {key: command}]
const COMMANDS = [
  ["A", "Accept, or save the edits", EDITORS, { a: () => verdicts.submitVerdict(false) }],
  ["R", "Reject", EDITORS, { r: () => verdicts.submitVerdict(true) }],
  ["⇧A ⇧R", "Accept or reject all occurrences", REVIEW, {
    A: () => verdicts.submitForOccurrences(false), R: () => verdicts.submitForOccurrences(true),
  }],
  ["U", "Undo", EDITORS, { u: verdicts.undoAction }],
  ["J K", "Next or previous value", [...EDITORS, "documents"], { j: () => stepValue(1), k: () => stepValue(-1) }],
  [". ,", "Next or previous mention in the text", REVIEW, { ".": () => stepMention(1), ",": () => stepMention(-1) }],
  ["E", "Edit the fields; Enter saves", EDITORS, { e: focusForm }],
  ["N W", "Switch negation, or whose it is", REVIEW, { n: () => cycleField("negated"), w: () => cycleField("subject") }],
  ["C", "Search for a code", REVIEW, { c: openCodeSearch }],
  ["O", "Load a disputed verdict", EDITORS, { o: () => verdicts.loadDisputedVerdict() }],
  ["Esc", "Drop the selection, or the edits", EDITORS, { Escape: cancelEdit }],
  ["/ ;", "Find and select text; find again", REVIEW, { "/": focusInput("find"), ";": () => findText(getElement("find").value) }],
  ["← →", "Select the previous or next word", REVIEW, {
    ArrowLeft: () => moveSelection("both", -1), ArrowRight: () => moveSelection("both", 1),
  }],
  ["⇧← ⇧→", "Move the selection's end", REVIEW, {
    "Shift+ArrowLeft": () => moveSelection("end", -1), "Shift+ArrowRight": () => moveSelection("end", 1),
  }],
  ["[ ]", "Move the selection's start", REVIEW, { "[": () => moveSelection("start", -1), "]": () => moveSelection("start", 1) }],
  ["S", "Use the selection as the span", REVIEW, { s: verdicts.useSelectionAsSpan }],
  ["1–5", "Add the selection as a mention", REVIEW, Object.fromEntries(mentionCommands)],
  ["6", "Add a drug era", EDITORS, { 6: () => verdicts.draftValue("drug_eras") }],
  ["X M", "Split or merge an era", EDITORS, { x: openSplitDialog, m: openMergeDialog }],
  ["V", "Show the next evidence", EDITORS, { v: () => showEvidence() }],
  ["H", "Open the document's header", REVIEW, { h: () => state.document && openItem(state.document.key) }],
  ["D", "Mark the document completely labelled", REVIEW, { d: verdicts.toggleCompletion }],
  ["PgUp PgDn", "Scroll", ["review", "documents"], { PageUp: () => stepPage(-1), PageDown: () => stepPage(1) }],
  ["G P", "Go to a page; show or hide its image", REVIEW, { g: focusInput("page"), p: togglePageImage }],
  ["F", "Filter the queue", [...EDITORS, "documents"], { f: focusInput("filter-patient") }],
  ["Q T L I", "Queue, timeline, documents, status", ALL, { q: returnToQueue, t: openTimeline, l: showDocumentList, i: showStatus }],
  ["Enter", "Open the selected document", ["documents"], { Enter: () => openItem(getSelectedHeaderKey()) }],
  ["⇧P", "Update the tables and OMOP", ALL, { P: publishTables }],
  ["?", "Show these keys", ALL, { "?": showHelp }],
];

function showHelp() {
  const rows = COMMANDS.map(([label, description]) => createElement(
    "div", {}, createElement("span", {}, label.split(" ").map((key) => createElement("kbd", {}, key))), description,
  ));
  openDialog("Keys", [createElement("div", { id: "help" }, rows)]);
}

export function findCommand(key) {
  return COMMANDS.find(([, , screens, commands]) => Object.hasOwn(commands, key) && screens.includes(getScreen()))?.[3][key];
}
