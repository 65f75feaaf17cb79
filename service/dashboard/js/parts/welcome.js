// What an empty plant shows.

import { h } from "../dom.js";
import { dropZone } from "../pages/diagnose.js";
import { session } from "../session.js";
import { button, card, pageHead, serviceUrl, snippet } from "./layout.js";
import { addBearing } from "./settings.js";

const SETTINGS = '{"sample_rate": 12000, "unit": "g", "rpm": 1797, "bearing_type": "6205"}';
const FRAME = '{"samples": [[0.02, -0.11, 0.07], [0.01, 0.03, -0.05]]}';

export function curl(method, route, body) {
  const lines = [
    `curl -X ${method} '${serviceUrl()}${route}'`,
    '-H "Authorization: Bearer $BEARINGWATCH_TOKEN"',
  ];
  if (body)
    lines.push("-H 'Content-Type: application/json'", `-d '${body.replaceAll("'", "'\\''")}'`);
  return lines.join(" \\\n  ");
}

export function firstSteps() {
  const step = (title, words, ...rest) => h("li", h("h3", title), h("p", words), rest);
  const replay = `bearingwatch replay recording.csv --bearing trial --url ${serviceUrl().slice(0, -1)}`;
  const steps = h(
    "ol.steps",
    step(
      "Add a bearing",
      [
        "Speed and bearing type let it name faults from the start. Put an operator's token in ",
        h("code", "BEARINGWATCH_TOKEN"),
        " first.",
      ],
      snippet(curl("PUT", "bearings/pump-1", SETTINGS)),
    ),
    step(
      "Send it vibration",
      "One list of samples for each channel. A real frame holds a second or so.",
      snippet(curl("POST", "bearings/pump-1/samples", FRAME)),
    ),
    step(
      "Or replay a recording",
      "It appears here at once, as a sensor's data would.",
      snippet(replay),
    ),
  );
  return h(
    "div.split",
    card("Connect a sensor", null, steps),
    card("Diagnose a file", null, dropZone()),
  );
}

export function welcome() {
  const add = session.mayChange && button("Add bearing", addBearing, { class: "primary" });
  return h(
    "div.page",
    pageHead(
      "No bearings yet",
      "Connect a sensor, or start with a recording that you already have.",
      add,
    ),
    firstSteps(),
  );
}
