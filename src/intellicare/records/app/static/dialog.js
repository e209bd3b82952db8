// The modal dialog.

import { createElement, getElement } from "./dom.js";

const dialog = getElement("dialog");

/** Show `content`. Enter or the button calls `onConfirm`, and an error from it keeps the dialog open. */
export function openDialog(title, content, confirmLabel, onConfirm) {
  const error = createElement("p", { className: "error", role: "alert" });
  const cancelButton = createElement(
    "button", { type: "button", onclick: () => dialog.close() },
    confirmLabel ? "Cancel " : "Close ", createElement("kbd", {}, "Esc"),
  );
  const confirmButton = confirmLabel && createElement(
    "button", { className: "primary" }, `${confirmLabel} `, createElement("kbd", {}, "Enter"),
  );
  const onsubmit = async (event) => {
    event.preventDefault();
    confirmButton.disabled = true;
    try {
      await onConfirm();
      dialog.close();
      document.activeElement.blur();
    } catch ({ message }) {
      error.textContent = message;
    }
    confirmButton.disabled = false;
  };
  const buttons = createElement("div", { className: "buttons" }, cancelButton, confirmButton);
  dialog.replaceChildren(createElement("form", { onsubmit }, createElement("h2", {}, title), content, error, buttons));
  dialog.showModal();
  (dialog.querySelector("input, select") || confirmButton || cancelButton).focus();
}

export const isDialogOpen = () => dialog.open;
