// The one modal dialog. Its view is drawn again with the page, so it stays live.

import { h, render } from "./dom.js";
import { button } from "./parts.js";

const dialog = document.getElementById("dialog");
let view = null;

export function openDialog(kind, draw) {
  view = draw;
  dialog.className = kind;
  dialog.closedBy = kind === "drawer" ? "any" : "closerequest";
  dialog.replaceChildren();
  render(dialog, [draw()]);
  dialog.showModal();
}

export const closeDialog = () => dialog.close();
export const redrawDialog = () => dialog.open && render(dialog, [view()]);

export const dialogHead = (title, ...more) =>
  h("header", h("h2", { id: "dialog-title" }, title), more, button("Close", closeDialog, "quiet"));
