// The page's state. It is held in memory only, never in browser storage.

export const state = {
  session: null,
  filter: {},
  item: null, // the value in the panel; it has no `key` until it is added
  span: null, // the highlighted evidence of `item`, or a mention's edited span
  selection: null, // {start, end} in code points
  document: null, // the loaded blocks of the displayed document
  displayTime: 0, // when `item` was displayed, in milliseconds
};

export const getScreen = () => document.body.dataset.screen;

export function setScreen(name) {
  document.body.dataset.screen = name;
  for (const button of document.querySelectorAll("nav button")) {
    button.ariaCurrent = button.dataset.screen === name ? "page" : null;
  }
}
