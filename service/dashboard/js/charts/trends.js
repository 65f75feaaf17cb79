// How a bearing's history is drawn, with its baseline, limits and alarms.

import { number } from "../format.js";
import { statusOfLevel } from "../parts/alarm-table.js";
import { INDEX_LIMITS } from "../status.js";
import { colour } from "./pen.js";

/** The indicators of the history, each with its name and unit. */
export const INDICATORS = new Map([
  ["steady_rms_g", ["RMS", "g"]],
  ["steady_peak_g", ["Repeating peak", "g"]],
  ["velocity_mm_s", ["Velocity", "mm/s"]],
  ["envelope_g", ["Envelope", "g"]],
  ["kurtosis", ["Kurtosis", ""]],
  ["crest_factor", ["Crest factor", ""]],
  ["rms_g", ["RMS with knocks", "g"]],
  ["peak_g", ["Peak", "g"]],
  ["low_band_g", ["Below 1 kHz", "g"]],
  ["mid_band_g", ["1 to 4 kHz", "g"]],
  ["high_band_g", ["Above 4 kHz", "g"]],
]);
// Silence this many times as long as the intervals around it is a gap, and no line crosses it.
const GAP_INTERVALS = 4;
const LEVEL_WORDS = { alarm: "Alarm", warning: "Warning", instrument: "Instrument" };

/** The rows, with an empty one in each gap. */
export function withGaps(rows) {
  const interval = (at) => rows[at]?.timestamp - rows[at - 1]?.timestamp || 0;
  return rows.flatMap((row, at) => {
    const around = Math.max(interval(at - 1), interval(at + 1));
    const gap = around && interval(at) > GAP_INTERVALS * Math.max(around, row.seconds);
    return gap ? [{ timestamp: row.timestamp - interval(at) / 2, indicators: [] }, row] : [row];
  });
}

/** `period` holds the `rows`, their time `range`, the `alarms`, and the `marked` range if any. */
export function indexView(period) {
  const values = period.rows.map((row) => row.health_index ?? null);
  return {
    ...trendView(period, values, INDEX_LIMITS),
    title: "Health index",
    y: { name: "Index", unit: "100 = as new", range: () => [0, 104] },
    read: (at) => number(values[at]),
  };
}

export function indicatorView(period, indicator, channel, limits = {}) {
  const [name, unit] = INDICATORS.get(indicator);
  const values = period.rows.map((row) => row.indicators[channel]?.[indicator] ?? null);
  const top = (max) => Math.max(max, ...Object.values(limits)) * 1.12 || 1;
  return {
    ...trendView(period, values, limits),
    title: name,
    y: { name, unit, range: (_, max) => [0, top(max)] },
  };
}

function trendView({ rows, range, alarms, marked }, values, limits) {
  const points = { show: true, size: 4, width: 0, fill: () => colour("trace"), filter: lonePoints };
  return {
    x: { name: "Local time", time: true, values: rows.map((row) => row.timestamp), range },
    series: [{ values, ink: "trace", width: 1.6, points }],
    under(pen) {
      drawStops(pen, rows);
      for (const alarm of alarms) drawAlarm(pen, alarm, range[1]);
      if (marked) pen.band(...marked, "accent", marked[0] === marked[1] ? 0.7 : 0.18);
    },
    over(pen) {
      for (const [name, value] of Object.entries(limits))
        if (value != null) drawLimit(pen, name, value);
    },
  };
}

/** A value with no neighbour makes no line, so it gets a dot. */
function lonePoints({ data: [, values] }) {
  const alone = (at) => values[at] != null && values[at - 1] == null && values[at + 1] == null;
  return [...values.keys()].filter(alone);
}

function drawStops(pen, rows) {
  const stopped = (at) => rows[at]?.assessment === "stopped";
  let since = null;
  for (const [at, { timestamp }] of rows.entries()) {
    if (stopped(at)) since ??= timestamp;
    if (since === null || stopped(at + 1)) continue;
    pen.band(since, timestamp, "muted", 0.12);
    if (pen.shows(pen.x(since))) pen.label("Stopped", pen.x(since), -7, "muted");
    since = null;
  }
}

function drawAlarm(pen, alarm, end) {
  const [ink, x] = [statusOfLevel(alarm.level), pen.x(alarm.raised_at)];
  pen.band(alarm.raised_at, alarm.closed_at ?? end, ink, 0.1);
  if (!pen.shows(x)) return;
  pen.line([x, 0], [x, pen.height], ink, { width: 1.5 });
  pen.label(LEVEL_WORDS[alarm.level], x, -7, `${ink}-ink`, 600);
}

function drawLimit(pen, name, value) {
  const y = pen.y(value);
  const [ink, textInk] = name === "baseline" ? ["muted", "muted"] : [name, `${name}-ink`];
  pen.line([0, y], [pen.width, y], ink, { dash: name === "baseline" ? [2, 3] : [6, 4] });
  pen.label(`${name} ${number(value)}`, 0, y - 8, textInk);
}
