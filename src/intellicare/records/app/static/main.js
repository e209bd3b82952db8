// Connects the keyboard and the mouse to the commands, and starts the page.

import { callApi, runCommand } from "./api.js";
import { findCommand } from "./commands.js";
import { isDialogOpen } from "./dialog.js";
import { goToPage } from "./document_view.js";
import { getElement, showMessage } from "./dom.js";
import { applyFilters, renderFilters } from "./filters.js";
import { navigateQueue, openItem, showEvidence } from "./navigation.js";
import { findText, readMouseSelection } from "./selection.js";
import { setScreen, state } from "./state.js";
import { loadDisputedVerdict, submitVerdict } from "./verdicts.js";

const REPEATABLE_KEYS = /Arrow|Page|^[jk.,[\]]$/; // a held key must not give several verdicts

function findInputCommand(input) {
  if (input.id === "find") return () => findText(input.value);
  if (input.id === "page") return () => goToPage(Math.max(Math.round(input.value), 1));
  return input.closest("#filters") ? applyFilters : () => submitVerdict(false);
}

function getKeyName({ key, shiftKey }) {
  if (/^[a-z]$/i.test(key)) return shiftKey ? key.toUpperCase() : key.toLowerCase(); // ignores Caps Lock
  return shiftKey && key.startsWith("Arrow") ? `Shift+${key}` : key;
}

function handleKey(event) {
  const { target, key } = event;
  if (isDialogOpen() || event.metaKey || event.isComposing) return;
  if ((event.ctrlKey || event.altKey) && !event.getModifierState("AltGraph")) return;
  if (target.matches("input, select") && !target.closest("dialog")) {
    if (key !== "Enter" && key !== "Escape") return;
    event.preventDefault();
    if (key === "Enter" && !event.repeat) runCommand(findInputCommand(target));
    if (key === "Escape" || !target.closest("#panel")) target.blur();
    return;
  }
  const command = key === "Enter" && target.matches("button") ? null : findCommand(getKeyName(event));
  if (!command) return;
  event.preventDefault();
  if (event.repeat && !REPEATABLE_KEYS.test(key)) return;
  showMessage("");
  runCommand(command);
}

function handleClick(event) {
  if (state.document && readMouseSelection()) return;
  const target = event.target.closest("[data-key], [data-item], [data-evidence], [data-verdict]");
  if (!target) return;
  const { key, item, evidence, verdict } = target.dataset;
  event.preventDefault();
  target.blur();
  runCommand(() => {
    if (key) return findCommand(key)?.();
    if (evidence) return showEvidence(Number(evidence));
    if (verdict) return loadDisputedVerdict(Number(verdict));
    if (target.matches(".headers")) setScreen("review");
    return openItem(item);
  });
}

document.addEventListener("keydown", handleKey);
document.addEventListener("click", handleClick);
getElement("filters").addEventListener("change", () => runCommand(applyFilters));
addEventListener("hashchange", () => location.reload()); // a restarted server has a new token

runCommand(async () => {
  state.session = await callApi("session");
  getElement("reviewer").textContent = state.session.reviewer;
  getElement("synthetic").hidden = !state.session.is_synthetic;
  renderFilters();
  await navigateQueue("next");
});
