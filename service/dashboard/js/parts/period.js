// A bearing's history and alarms over a chosen period, kept up to date.

import { get, path } from "../api.js";
import { withGaps } from "../charts/trends.js";
import { live } from "../live.js";
import { reloadOn } from "../polling.js";
import { segments } from "./layout.js";

const PERIODS = [
  [600, "10 min"],
  [6 * 3600, "6 h"],
  [86400, "24 h"],
  [7 * 86400, "7 d"],
  [30 * 86400, "30 d"],
  [Infinity, "All"],
];
const DEFAULT_SECONDS = 30 * 86400;
// The history's finest step is 10 s.
const RELOAD_MS = 5000;
// Room to see what has only just happened.
const MARGIN_SHARE = 0.015;

/** Calls `shown` with each new period, and returns the control that chooses its length. */
export function watchPeriod(id, signal, shown) {
  let seconds = DEFAULT_SECONDS;

  async function load() {
    const newest = live.bearings.get(id)?.timestamp ?? 0;
    const start = newest > seconds ? newest - seconds : null;
    const [{ history }, { alarms }] = await Promise.all([
      get(path`bearings/${id}/history`, { start }),
      get("alarms", { bearing: id }),
    ]);
    const [first, last] = [history[0]?.timestamp, history.at(-1)?.timestamp];
    const range = [first, last + Math.max(1, MARGIN_SHARE * (last - first))];
    if (!signal.aborted) shown({ rows: withGaps(history), range, alarms, start, seconds });
  }

  const reload = reloadOn(signal, () => live.bearings.get(id)?.frames, RELOAD_MS, load);
  return segments("Period", PERIODS, seconds, (chosen) => {
    seconds = chosen;
    reload();
  });
}
