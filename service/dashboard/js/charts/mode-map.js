// A site model's modes on the plane of their two-dimensional LPP. Near means alike.

import { h, svg } from "../dom.js";
import { count } from "../format.js";

const [WIDTH, HEIGHT, MARGIN] = [480, 260, 36];
const [MIN_RADIUS, MAX_RADIUS] = [9, 30];
// The styles offer this many hues. Each mode also shows its class's number.
const HUES = 6;

export function modeMap(modes) {
  const labels = [...new Set(modes.map((mode) => mode.label))];
  const [x, y] = [extent(modes, "x"), extent(modes, "y")];
  // One scale for both axes, so that distances mean the same in every direction.
  const scale = Math.min((WIDTH - 2 * MARGIN) / x.span, (HEIGHT - 2 * MARGIN) / y.span);
  const dot = (mode) => {
    const [cx, cy] = [
      WIDTH / 2 + (mode.x - x.middle) * scale,
      HEIGHT / 2 - (mode.y - y.middle) * scale,
    ];
    const r = Math.max(MIN_RADIUS, Math.min(MAX_RADIUS, mode.spread * scale));
    const place = labels.indexOf(mode.label);
    return svg(
      "g",
      { "data-hue": place % HUES },
      svg("title", `${mode.label}: ${count(mode.count, "window")}`),
      svg("circle", { cx, cy, r }),
      svg("text", { x: cx, y: cy }, place + 1),
    );
  };
  const key = labels.map((label, place) =>
    h("li", { "data-hue": place % HUES }, h("b", place + 1), label),
  );
  return h(
    "figure.mode-map",
    svg(
      "svg",
      {
        viewBox: `0 0 ${WIDTH} ${HEIGHT}`,
        role: "img",
        "aria-label": `${count(modes.length, "mode")} of ${labels.join(", ")}`,
      },
      svg("path", { d: `M0 ${HEIGHT / 2}H${WIDTH}M${WIDTH / 2} 0V${HEIGHT}` }),
      svg("text.axis", { x: WIDTH - 22, y: HEIGHT / 2 + 10 }, "LPP 1"),
      svg("text.axis", { x: WIDTH / 2 + 22, y: 10 }, "LPP 2"),
      modes.map(dot),
    ),
    h(
      "figcaption",
      h("ul", key),
      h("small", "Each circle is one way in which a class has run. Near means alike."),
    ),
  );
}

function extent(modes, axis) {
  const ends = modes.flatMap((mode) => [mode[axis] - mode.spread, mode[axis] + mode.spread]);
  const [low, high] = [Math.min(...ends), Math.max(...ends)];
  return { middle: (low + high) / 2, span: high - low || 1 };
}
