// Labelling a stretch of a bearing's past, chosen on its trend or typed.

import { get, path } from "../api.js";
import { Chart } from "../charts/chart.js";
import { indicatorView } from "../charts/trends.js";
import { fill, h } from "../dom.js";
import { count } from "../format.js";
import { session } from "../session.js";
import { labelFields } from "./candidates.js";
import { ask, field, form, input } from "./forms.js";
import { card } from "./layout.js";
import { watchPeriod } from "./period.js";

const TICK_PX = 6;

export function rangeCard(lesson, signal) {
  const id = lesson.bearing;
  const time = (name) =>
    input(name, { type: "datetime-local", step: 1, required: true, oninput: paint });
  const [start, end, tally] = [time("start"), time("end"), h("span.muted")];
  const chart = new Chart(signal, {
    height: 220,
    headroom: 16,
    onSelect: session.mayChange && select,
  });
  let [period, kept] = [null, []];

  // The fields hold whole seconds, and the last one counts to its end.
  const chosen = () => [new Date(start.value) / 1000, new Date(end.value) / 1000 + 1];

  function select(from, to) {
    [start.value, end.value] = [localText(from), localText(to)];
    paint();
  }

  function paint() {
    const [from, to] = chosen();
    const inside = kept.filter((each) => each.end > from && each.timestamp < to).length;
    end.setCustomValidity(from && to && !inside ? "No waveform is kept in this range." : "");
    fill(
      tally,
      from < to
        ? `${count(inside, "kept waveform")} in this range`
        : "Drag across the chart, or type the times.",
    );
    if (!period?.rows.length) return chart.say("RMS", "No history yet.");
    const view = indicatorView({ ...period, marked: from < to && [from, to] }, "steady_rms_g", 0);
    chart.show({
      ...view,
      title: "RMS, with a tick for each kept waveform",
      over: (pen) => drawTicks(pen, kept),
    });
  }

  function name() {
    const [from, to] = chosen();
    ask({
      title: "Name this range",
      content: [h("p", tally.textContent), labelFields(lesson)],
      action: "Teach",
      submit: ({ label, retrain }) =>
        lesson.teach(path`bearings/${id}/labels`, { label, start: from, end: to }, retrain),
    });
  }

  const periods = watchPeriod(id, signal, async (read) => {
    kept = (await get(path`bearings/${id}/waveforms`)).waveforms;
    period = read;
    if (!signal.aborted) paint();
  });
  const fields = h("fieldset.grid.times", field("From", start), field("To", end));
  return card(
    "Label a time range",
    periods,
    chart.node,
    session.mayChange &&
      form({ content: fields, action: "Name this range", submit: name, buttons: tally }),
  );
}

function drawTicks(pen, kept) {
  for (const x of kept.map((each) => pen.x(each.timestamp))) {
    if (pen.shows(x)) pen.line([x, pen.height - TICK_PX], [x, pen.height], "accent");
  }
}

function localText(seconds) {
  const date = new Date(seconds * 1000);
  return new Date(date - date.getTimezoneOffset() * 60_000).toISOString().slice(0, 19);
}
