// The status screen: audited precision, agreement, recall and speed.

import { callApi } from "./api.js";
import { createElement, createKeyButton, createTable, formatCount, getElement, showMessage } from "./dom.js";
import { TABLE_LABELS } from "./labels.js";
import { setScreen } from "./state.js";

const formatRate = (rate) => `${(100 * rate).toFixed(1)}%`;
const formatInterval = ({ low, high }) => `95% interval ${formatRate(low)} to ${formatRate(high)}`;
const formatNumber = (count) => count.toLocaleString("en");

function createCard(title, value, detail, isAlarm = false) {
  return createElement("div", { className: isAlarm ? "card alarm" : "card" },
    createElement("h3", {}, title), createElement("strong", {}, value ?? "–"), createElement("p", {}, detail));
}

function createCards({ audits, agreement, recall, seconds }) {
  const auditCards = Object.entries(audits).map(([table, audit]) => createCard(
    `Audited precision: ${TABLE_LABELS[table].toLowerCase()}s`, formatRate(audit.precision),
    `${audit.right} of ${audit.audited} right; ${formatInterval(audit)}. `
      + `${audit.alarm ? "Below" : "Meets"} the target of ${formatRate(audit.promised)}.`,
    audit.alarm,
  ));
  const hasRecall = recall?.labels > 0;
  return [
    ...(auditCards.length ? auditCards : [createCard("Audited precision", null, "No audit has a verdict yet.")]),
    createCard("Agreement", agreement.pairs ? formatRate(agreement.agreed / agreement.pairs) : null,
      `${agreement.agreed} of ${formatCount(agreement.pairs, "blind second read")} agreed; `
        + `Cohen's kappa ${agreement.kappa?.toFixed(2) ?? "is undefined"}.`),
    createCard("Recall", hasRecall ? formatRate(recall.recall) : null, hasRecall
      ? `${recall.found} of ${recall.labels} mentions in ${formatCount(recall.documents, "completely labelled document")}; ${formatInterval(recall)}.`
      : "Mark documents as completely labelled to measure it."),
    createCard("Seconds per verdict", seconds?.median.toFixed(1), `The median of ${formatCount(seconds?.timed ?? 0, "timed verdict")}.`),
  ];
}

export async function showStatus() {
  const status = await callApi("status");
  const listCounts = (counts) => Object.entries(counts).map(([name, count]) => [name, formatNumber(count)]);
  const valueRows = Object.entries(status.values).map(([table, counts]) => [`${TABLE_LABELS[table]}s`, ...Object.values(counts).map(formatNumber)]);
  setScreen("status");
  getElement("status").replaceChildren(
    createElement("h2", {}, `Status of all reviewers, ${status.profile} profile`, createKeyButton("Update the tables and OMOP", "P")),
    createElement("div", { className: "cards" }, createCards(status)),
    createElement("div", { className: "cards counts" },
      createTable(["Values", "Accepted", "Needs review", "Suppressed"], valueRows),
      createTable(["Waiting for", "Count"], listCounts(status.waiting)),
      createTable(["Verdicts", "Count"], listCounts(status.decided))),
  );
}

export async function publishTables() {
  showMessage("Updating the tables and OMOP…");
  const { outdated_tasks: tasks } = await callApi("publish");
  const remark = tasks.length ? ` Headers have changed; run "intellicare records abstract" again for: ${tasks.join(", ")}.` : "";
  showMessage(`The tables and OMOP are up to date.${remark}`);
}
