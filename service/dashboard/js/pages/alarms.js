// The plant's alarms.

import { get } from "../api.js";
import { fill, h } from "../dom.js";
import { count } from "../format.js";
import { live, whileLive } from "../live.js";
import { alarmTable, needsAttention } from "../parts/alarm-table.js";
import { button, empty, pageHead, segments } from "../parts/layout.js";
import { reloadOn } from "../polling.js";
import { rememberQuery } from "../routes.js";

const VIEWS = [
  ["open", "Open"],
  ["shelved", "Shelved"],
  ["closed", "Closed"],
];
const LEVELS = ["alarm", "warning", "instrument"];
const PAGE = 100;

export function alarmsPage({ query }, signal) {
  const [list, summary] = [h("section.card.flush", { tabindex: -1 }), h("span")];
  let view = VIEWS.some(([name]) => name === query.view) ? query.view : "open";
  let [offset, version] = [0, 0];

  async function load() {
    const { alarms, total } = await pageOf(view, offset);
    if (offset && !alarms.length) return turn(0);

    if (!total) return fill(list, empty(`No ${view} alarms.`));
    fill(list, alarmTable(alarms, { withBearing: true }), total > PAGE && pager(total));
  }

  function pager(total) {
    const end = Math.min(total, offset + PAGE);
    const step = (text, by, disabled) =>
      button(text, () => turn(offset + by), { disabled, "data-key": text });
    const place = h("span", `${offset + 1}–${end} of ${total}`);
    return h(
      "footer.actions",
      place,
      step("Previous", -PAGE, !offset),
      step("Next", PAGE, end === total),
    );
  }

  function turn(to) {
    offset = to;
    reload();
  }

  function choose(chosen) {
    rememberQuery({ view: (view = chosen) });
    turn(0);
  }

  live.addEventListener("alarms", () => (version += 1), { signal });
  whileLive(signal, () => {
    const waiting = [...live.alarms.values()].filter(needsAttention).length;
    const words = `${count(live.alarms.size, "open alarm")}, ${waiting} to acknowledge`;
    fill(
      summary,
      { connecting: "Loading…", live: words, lost: "Without a connection, there may be more." }[
        live.state
      ],
    );
  });
  const reload = reloadOn(signal, () => version, 0, load);
  return [pageHead("Alarms", summary, segments("Which alarms", VIEWS, view, choose)), list];
}

async function pageOf(view, offset) {
  if (view === "closed") return get("alarms", { state: "closed", offset, limit: PAGE });
  const all = [...live.alarms.values()].filter((each) => !each.shelved === (view === "open"));
  all.sort(
    (a, b) =>
      needsAttention(b) - needsAttention(a) ||
      LEVELS.indexOf(a.level) - LEVELS.indexOf(b.level) ||
      b.raised_at - a.raised_at,
  );
  return { alarms: all.slice(offset, offset + PAGE), total: all.length };
}
