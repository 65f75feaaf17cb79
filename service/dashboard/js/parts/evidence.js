// A bearing's kept waveforms: the newest as it comes, or a chosen one, and all of them stacked.

import { get, path } from "../api.js";
import { Chart } from "../charts/chart.js";
import { waterfallView } from "../charts/waterfall.js";
import { fill, h } from "../dom.js";
import { moment, number } from "../format.js";
import { live } from "../live.js";
import { reloadOn } from "../polling.js";
import { rememberQuery } from "../routes.js";
import { button, card, segments } from "./layout.js";
import { signalCharts } from "./signal-charts.js";

const RELOAD_MS = 4000;
const WATERFALL_RELOAD_MS = 20_000;
// Fewer samples than this give no spectrum worth drawing.
const MIN_SAMPLES = 256;
const KINDS = [
  ["spectrum", "Spectrum"],
  ["envelope", "Envelope"],
];

/** `wanted` may hold `at` or `alarm`. `picked` hears the time on show, or null for the newest. */
export function waveformCard(id, signal, view, wanted, picked) {
  const [charts, caption, steps] = [
    signalCharts(signal),
    h("span.muted.caption"),
    h("div.segments"),
  ];
  let [kept, place] = [[], -1];

  async function load() {
    kept = (await get(path`bearings/${id}/waveforms`)).waveforms;
    place = placeOf(kept, wanted);
    paintSteps();
    if (place < 0) return charts.say("No waveform is kept yet.");
    const at = kept[place].timestamp;
    const waveform = await get(path`bearings/${id}/waveform`, { at });
    fill(caption, describe(waveform, kept[place], wanted));
    picked(wanted.at ? at : null);
    if (waveform.samples[0].length < MIN_SAMPLES)
      return charts.say("This frame is too short to draw.");
    const evidence = live.bearings.get(id)?.evidence[0];
    const [low_hz, high_hz] = evidence?.band_hz ?? [];
    // Every bin, so that zooming shows all the resolution that the waveform has.
    const points = waveform.samples[0].length;
    const spectra = await get(path`bearings/${id}/spectrum`, { at, low_hz, high_hz, points });
    const trace = {
      seconds: waveform.samples[0].map((_, n) => n / waveform.sample_rate),
      values: waveform.samples,
    };
    const channel = Math.min(view.channel, waveform.samples.length - 1);
    if (!signal.aborted) charts.show({ trace, spectra, channel, unit: "g", evidence });
  }

  function paintSteps() {
    const step = (text, by) =>
      button(text, () => show(kept[place + by]?.timestamp), {
        disabled: !kept[place + by],
        "data-key": text,
      });
    const follow = button("Newest", () => show(null), {
      "aria-pressed": String(!wanted.at),
      "data-key": "Newest",
    });
    fill(steps, step("‹ Earlier", -1), step("Later ›", 1), follow);
  }

  function show(at) {
    rememberQuery((wanted = { at }));
    reload();
  }

  const reload = reloadOn(
    signal,
    () => wanted.at || live.bearings.get(id)?.frames,
    RELOAD_MS,
    load,
  );
  const node = card("Signal", [caption, steps], charts.node);
  node.tabIndex = -1;
  return { node, show, reload };
}

function placeOf(kept, { at, alarm }) {
  const raiser = kept.findIndex((each) => each.alarms.includes(alarm));
  if (raiser >= 0) return raiser;
  if (!at) return kept.length - 1;
  const distances = kept.map((each) => Math.max(0, each.timestamp - at, at - each.end));
  return distances.lastIndexOf(Math.min(...distances));
}

function describe({ timestamp, rpm, sample_rate: rate }, { alarms }, { alarm }) {
  const missing = alarm && !alarms.includes(alarm);
  const origin = missing ? "The nearest kept to the alarm" : alarms.length && "Raised an alarm";
  const parts = [
    origin,
    moment(timestamp),
    rpm != null && number(rpm, "rpm"),
    number(rate / 1000, "kHz"),
  ];
  return parts.filter(Boolean).join(" · ");
}

export function waterfallCard(id, signal, view, open) {
  let [kind, timestamps] = ["spectrum", []];
  const onPick = (_, row) =>
    open(timestamps[Math.max(0, Math.min(Math.floor(row), timestamps.length - 1))]);
  const chart = new Chart(signal, { height: 360, onPick });

  async function load() {
    const stack = await get(path`bearings/${id}/waterfall`, {
      kind,
      channel: view.channel,
      start: view.start,
    });
    if (signal.aborted) return;
    timestamps = stack.timestamps;
    if (timestamps.length) chart.show(waterfallView(stack));
    else chart.say("Waterfall", "No waveform is kept for this period.");
  }

  const reload = reloadOn(signal, () => live.bearings.get(id)?.frames, WATERFALL_RELOAD_MS, load);
  const kinds = segments("Kind of spectrum", KINDS, kind, (chosen) => {
    kind = chosen;
    chart.zoom.reset();
    reload();
  });
  return { node: card("Spectra over time", kinds, chart.node), reload };
}
