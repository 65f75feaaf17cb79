// A bearing's health index beside one of its indicators.

import { download, path } from "../api.js";
import { Chart } from "../charts/chart.js";
import { INDICATORS, indexView, indicatorView } from "../charts/trends.js";
import { h } from "../dom.js";
import { live } from "../live.js";
import { select } from "./forms.js";
import { button, card } from "./layout.js";
import { watchPeriod } from "./period.js";

/** `open` hears a click on a time, and `loaded` each period that is read. */
export function trendCard(id, signal, view, open, loaded) {
  const choices = [...INDICATORS].map(([value, [name]]) => [value, name]);
  const indicator = select("indicator", choices, null, {
    "aria-label": "Indicator",
    onchange: paint,
  });
  const options = { height: 220, headroom: 16, onPick: open };
  const [index, level] = [
    new Chart(signal, options),
    new Chart(signal, { ...options, controls: indicator }),
  ];
  let period = null;

  function paint() {
    if (!period?.rows.length) {
      index.say("Health index", "No history yet.");
      return level.say("Level", "No history yet.");
    }
    const shown = { ...period, marked: view.at && [view.at, view.at] };
    const limits = live.bearings.get(id)?.baseline?.limits[view.channel]?.[indicator.value];
    index.show(indexView(shown));
    level.show(indicatorView(shown, indicator.value, view.channel, limits));
  }

  const periods = watchPeriod(id, signal, (read) => {
    loaded((period = read));
    paint();
  });
  const save = () =>
    download(
      path`bearings/${id}/history`,
      { format: "csv", start: period?.start },
      `${id}-history.csv`,
    );
  return {
    node: card("Trends", [periods, button("CSV", save)], h("div.pair", index.node, level.node)),
    paint,
  };
}
