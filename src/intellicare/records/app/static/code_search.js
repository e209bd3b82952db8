// The dialog that searches the vocabulary for a mention's code.

import { callApi } from "./api.js";
import { openDialog } from "./dialog.js";
import { createElement } from "./dom.js";
import { getField, setFields } from "./form.js";

const SEARCH_DELAY = 120; // milliseconds without input before a search

export function openCodeSearch() {
  if (!getField("code")) return;
  const kind = getField("type").value;
  const input = createElement("input", {
    value: getField("name").value, placeholder: "A name or a code", ariaLabel: "Search", autocomplete: "off", spellcheck: false,
  });
  const results = createElement("select", { id: "concepts", size: 10, ariaLabel: "Concepts" });
  const hint = createElement("p", { className: "hint" }, "Searching…");
  let timer, displayedQuery = null;

  async function searchConcepts() {
    const query = input.value;
    const { concepts } = await callApi("codes", { kind, query });
    if (query !== input.value || query === displayedQuery) return;
    displayedQuery = query;
    results.replaceChildren(...concepts.map(({ code, name }) => new Option(`${code} · ${name}`, code)));
    results.selectedIndex = 0;
    hint.textContent = concepts.length ? "Choose with ↑ and ↓." : `No loaded vocabulary of ${kind} has a match.`;
  }

  const startSearch = () => searchConcepts().catch(({ message }) => (hint.textContent = message));
  input.oninput = () => {
    clearTimeout(timer);
    timer = setTimeout(startSearch, SEARCH_DELAY);
  };
  input.onkeydown = (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!step || !results.length) return;
    event.preventDefault();
    results.selectedIndex = (results.selectedIndex + step + results.length) % results.length;
  };
  results.ondblclick = () => results.form.requestSubmit();
  openDialog("Search the vocabulary", [input, results, hint], "Use code", async () => {
    if (displayedQuery !== input.value) await searchConcepts();
    if (!results.value) throw new Error("No concept is selected.");
    setFields({ code: results.value });
  });
  input.select();
  startSearch();
}
