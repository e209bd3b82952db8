// The commands of the timeline: selecting a value, and splitting or merging drug eras.

import { callApi } from "./api.js";
import { openDialog } from "./dialog.js";
import { createElement, showMessage } from "./dom.js";
import { openItem, showResponse } from "./navigation.js";
import { state } from "./state.js";
import { describePeriod, listTimelineValues, loadTimeline, showTimeline } from "./timeline.js";

export async function stepTimeline(direction) {
  const values = listTimelineValues(), index = values.findIndex(({ key }) => key === state.item?.key);
  if (values.length) await openItem(values.at((index + direction) % values.length).key);
}

export async function openTimeline() {
  const patient = state.item?.patient ?? state.document?.patient ?? state.filter.patient ?? state.session.patients[0];
  await showTimeline(patient);
  if (!listTimelineValues().some(({ key }) => key === state.item?.key)) await stepTimeline(1);
}

const isEraSelected = () => state.item?.table === "drug_eras" && state.item.key;

async function submitEraAction(name, fields, message) {
  const { key, case_id } = state.item;
  await showResponse(await callApi(name, { filter: state.filter, key, case_id, ...fields }));
  showMessage(message);
}

export function openSplitDialog() {
  if (!isEraSelected()) return;
  const [end, start] = [0, 1].map(() => createElement("input", { placeholder: "2021-03-04", autocomplete: "off" }));
  openDialog(`Split ${state.item.cells.name}, ${describePeriod(state.item)}`, [
    createElement("label", {}, "Stopped on", end), createElement("label", {}, "Started again on", start),
  ], "Split", () => submitEraAction("split", { end: end.value, start: start.value }, "Split the era. Saved."));
}

export async function openMergeDialog() {
  if (!isEraSelected()) return;
  const { key, cells, patient } = state.item;
  await loadTimeline(patient);
  const others = listTimelineValues().filter((item) =>
    item.table === "drug_eras" && item.key !== key && item.cells.name === cells.name && item.state !== "rejected");
  if (!others.length) throw new Error("The patient has no other era of this drug.");
  const options = others.map((item, index) => new Option(describePeriod(item), item.key, false, index === 0));
  const select = createElement("select", { size: Math.max(others.length, 2), ariaLabel: "Eras" }, options);
  select.onkeydown = (event) => {
    if (event.key !== "Enter") return;
    event.preventDefault();
    select.form.requestSubmit();
  };
  openDialog(`Merge ${cells.name}, ${describePeriod(state.item)}, with`, [select], "Merge",
    () => submitEraAction("merge", { other_key: select.value }, "Merged the eras. Saved."));
}
