// A bearing's health index over its last week, small enough for a row of the fleet.

import { get, path } from "../api.js";
import { svg } from "../dom.js";
import { duration } from "../format.js";

const [WIDTH, HEIGHT, MARGIN] = [96, 28, 2];
const KEPT_MS = 5 * 60_000;
// A young bearing's line changes quickly, and costs little to read.
const [YOUNG_POINTS, YOUNG_KEPT_MS] = [30, 20_000];
// Scrolling through a large fleet must not crowd out the sensors.
const AT_ONCE = 2;

const pasts = new Map();
let loading = 0;

/** Null until the past has been read. Call it again later: it reads only what is asked for. */
export function sparkline(health) {
  const past = pasts.get(health.bearing);
  const keptMs = past?.points.length < YOUNG_POINTS ? YOUNG_KEPT_MS : KEPT_MS;
  if (loading < AT_ONCE && !(Date.now() - past?.askedAt < keptMs)) load(health.bearing);
  if (!past?.points.length) return null;
  if (past.drawnFor !== health)
    Object.assign(past, { drawnFor: health, node: draw(past.points, health) });
  return past.node;
}

async function load(id) {
  const past = { points: [], ...pasts.get(id), askedAt: Date.now() };
  pasts.set(id, past);
  loading += 1;
  // The row says all that matters without its line.
  const reply = await get(path`bearings/${id}/sparkline`).catch(() => null);
  loading -= 1;
  if (reply) past.points = reply.timestamps.map((at, place) => [at, reply.health_index[place]]);
  past.drawnFor = null;
}

function draw(past, health) {
  const now = health.health_index == null ? [] : [[health.timestamp, health.health_index]];
  const points = [...past.filter(([at]) => at <= health.timestamp), ...now];
  if (points.length < 2) return null;
  const [start, span] = [points[0][0], points.at(-1)[0] - points[0][0] || 1];
  const places = points.map(([at, index]) => [
    (MARGIN + ((at - start) / span) * (WIDTH - 2 * MARGIN)).toFixed(1),
    (HEIGHT - MARGIN - (index / 100) * (HEIGHT - 2 * MARGIN)).toFixed(1),
  ]);
  const [cx, cy] = places.at(-1);
  return svg(
    "svg.sparkline",
    { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img" },
    svg("title", `Health index over ${duration(span)}`),
    svg("polygon", { points: `${MARGIN},${HEIGHT} ${places.join(" ")} ${cx},${HEIGHT}` }),
    svg("polyline", { points: places.join(" ") }),
    svg("circle", { cx, cy, r: 2 }),
  );
}
