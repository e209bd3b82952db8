// Calls to the server, and the serialization of commands.

import { showMessage } from "./dom.js";
import { renameField } from "./labels.js";

const token = location.hash.slice(1);
let isBusy = false;

export async function sendRequest(name, body = {}) {
  const options = { method: "POST", headers: { Authorization: `Bearer ${token}` }, body: JSON.stringify(body) };
  const response = await fetch(`api/${name}`, options).catch(() => {
    throw new Error("The server does not answer, so this action is not confirmed. Start it again.");
  });
  if (!response.ok) throw new Error(renameField((await response.json()).error, body.table));
  return response;
}

export const callApi = async (name, body) => (await sendRequest(name, body)).json();

export const showError = (error) => showMessage(error.message, true);

/** Run `command`, unless another is running: a key must never judge an item that is not yet displayed. */
export async function runCommand(command) {
  if (isBusy) return;
  document.body.dataset.busy = isBusy = true;
  try {
    await command();
  } catch (error) {
    showError(error);
  } finally {
    document.body.dataset.busy = isBusy = false;
  }
}
