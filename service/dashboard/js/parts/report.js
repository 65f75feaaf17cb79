// What a retraining did: scores on held-out windows, what was confused, and how the modes changed.

import { h } from "../dom.js";
import { percent } from "../format.js";
import { facts, table } from "./layout.js";

export function reportOf(report) {
  const scores = Object.entries(report.classes).map(([label, { windows, before, after }]) => [
    label,
    windows,
    percent(before),
    percent(after),
  ]);
  const changes = Object.entries(report.modes)
    .filter(([, total]) => total)
    .map(([what, total]) => `${total} ${what}`);
  return h(
    "div.report",
    facts([
      ["Accuracy before", percent(report.accuracy_before)],
      ["Accuracy after", percent(report.accuracy_after)],
      ["Windows learnt", report.windows],
      ["Modes", changes.join(", ") || "Unchanged"],
      ["Asked by", report.asked_by],
    ]),
    table(["Class", "Held-out windows", "Before", "After"], scores),
    confusion(report.confusion),
    Object.values(report.skipped).map((why) => h("p.muted", `An example was skipped: ${why}`)),
  );
}

function confusion({ labels, counts }) {
  const row = (cells, truth) => {
    const cell = (total, verdict) =>
      h("td", { "data-cell": total ? (truth === verdict ? "right" : "wrong") : "empty" }, total);
    return h("tr", h("th", { scope: "row" }, labels[truth]), cells.map(cell));
  };
  const node = table(["Taught ↓ called →", ...labels], counts.map(row));
  node.classList.add("confusion");
  return node;
}
