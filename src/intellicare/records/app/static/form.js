// The editable fields of the current value, checked against the rules as they change.

import { callApi, showError } from "./api.js";
import { createElement, getElement } from "./dom.js";
import { getFieldLabel, renameField } from "./labels.js";
import { state } from "./state.js";

const CHECK_DELAY = 120; // milliseconds without input before the rules are checked
const MENTION_FIELDS = ["name", "type", "negated", "subject", "code"];
const MEASUREMENT_FIELDS = ["value", "unit", "range"];
const KIND_FIELDS = { medications: ["dose", "route", "frequency"], labs: MEASUREMENT_FIELDS, vitals: MEASUREMENT_FIELDS };
const ERA_PLACEHOLDERS = { start: "2021-03-04, or 2021-03 or earlier", end: "2021-08-05, or 2021 or later" };
const FIELD_KEYS = { negated: "N", subject: "W", code: "C" };
let checkTimer, checkCount = 0;

export const getField = (name) => getElement(`field-${name}`);

export function readForm() {
  const { item, span, filter } = state;
  const inputs = [...document.querySelectorAll("#fields [name]")];
  const hasSpan = span && (item.table === "mentions" || !item.key);
  return {
    filter,
    key: item.key,
    case_id: item.case_id,
    patient: item.patient,
    table: item.table,
    cells: Object.fromEntries(inputs.map((input) => [input.name, input.value])),
    span: hasSpan ? { document_id: span.document_id, start: span.start, end: span.end } : null,
  };
}

async function checkForm() {
  const [checkNumber, { item }] = [++checkCount, state];
  const { errors, warnings, code_name } = await callApi("check", readForm());
  if (checkNumber !== checkCount || item !== state.item) return;
  const createNotices = (texts, className) => texts.map((text) => createElement("p", { className }, text));
  const newWarnings = warnings.filter((warning) => !item.warnings?.includes(warning));
  getElement("violations").replaceChildren(
    ...createNotices(errors.map((error) => renameField(error, item.table)), "notice error"), ...createNotices(newWarnings, "notice warning"),
  );
  if (getField("code")) getElement("code-name").textContent = code_name ?? "";
}

function updateFields() {
  let isEdited = false;
  for (const input of document.querySelectorAll("#fields [name]")) {
    const isChanged = input.value !== state.item.cells[input.name];
    input.classList.toggle("changed", isChanged);
    isEdited ||= isChanged;
    if (state.item.table === "mentions") {
      const visibleFields = [...MENTION_FIELDS, ...(KIND_FIELDS[getField("type").value] ?? [])];
      input.closest("label").hidden = !input.value && !isChanged && !visibleFields.includes(input.name);
    }
  }
  return isEdited;
}

function handleInput({ target } = {}) {
  // A code is valid for one kind only.
  if (target?.name === "type") getField("code").value = target.value === state.item.cells.type ? state.item.cells.code : "";
  const label = updateFields() ? "Save " : "Accept ";
  if (state.item.key) getElement("accept").firstChild.textContent = label;
  clearTimeout(checkTimer);
  const { item } = state;
  checkTimer = setTimeout(() => item === state.item && checkForm().catch(showError), CHECK_DELAY);
}

export function setFields(values) {
  for (const [name, value] of Object.entries(values)) {
    if (getField(name)) getField(name).value = value;
  }
  handleInput();
}

/** Select the next choice of the field `name`. */
export function cycleField(name) {
  const select = getField(name);
  if (select) setFields({ [name]: select.options[(select.selectedIndex + 1) % select.length].value });
}

function createInput(item, name, choices) {
  const properties = { id: `field-${name}`, name }, value = item.cells[name];
  choices = ["negated", "stopped"].includes(name) ? ["no", "yes"] : choices;
  if (choices) {
    const options = [...new Set([...choices, value])].map((choice) => new Option(choice || "unknown", choice));
    return Object.assign(createElement("select", properties, options), { value });
  }
  const readOnly = item.table === "mentions" && name === "name";
  const placeholder = (item.table === "drug_eras" && ERA_PLACEHOLDERS[name]) || "";
  return createElement("input", { ...properties, value, readOnly, placeholder, autocomplete: "off", spellcheck: false });
}

export function renderForm(item, container) {
  const fields = state.session.fields[item.table];
  const names = new Set([...(item.table === "mentions" ? MENTION_FIELDS : []), ...Object.keys(fields)]);
  const labels = [...names].map((name) => createElement(
    "label", {},
    createElement("span", {}, getFieldLabel(item.table, name), FIELD_KEYS[name] && createElement(
      "kbd", { dataset: { key: FIELD_KEYS[name].toLowerCase() } }, FIELD_KEYS[name],
    )),
    createInput(item, name, fields[name]),
    name === "code" && createElement("small", { id: "code-name" }, item.cells.code_name),
  ));
  container.replaceChildren(...labels);
  container.oninput = handleInput;
  updateFields();
}

export function focusForm() {
  document.querySelector("#fields label:not([hidden]) :is(input:not([readonly]), select)")?.focus();
}
