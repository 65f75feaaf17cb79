// Short messages that come and go.

import { h } from "../dom.js";

const SHOWN_MS = 6000;

export const toasts = h("div.toasts", { role: "status" });

export function toast(text, kind = "done") {
  if ([...toasts.children].some((each) => each.textContent === text)) return;
  const node = h("div.toast", { "data-kind": kind }, text);
  toasts.append(node);
  setTimeout(() => node.remove(), SHOWN_MS);
}
