// The dialogs that add a bearing, change it, reset its baseline and delete it.

import { get, path, post, request } from "../api.js";
import { h } from "../dom.js";
import { live } from "../live.js";
import { bearingLink } from "../routes.js";
import { session } from "../session.js";
import { fullName } from "../status.js";
import { ask, field, input, select, suggesting, valuesOf } from "./forms.js";
import { button } from "./layout.js";
import { toast } from "./notices.js";
import { ordersFields, ordersOf } from "./orders-fields.js";

const ID_PATTERN = "[A-Za-z0-9][A-Za-z0-9_.@:\\-]{0,63}";
const HOUR = 3600;
const UNITS = ["g", "m/s2", "mm/s2", "in/s2", "mg", "counts", "V", "mV"];
const MODES = [
  ["burst", "Bursts"],
  ["continuous", "Continuous"],
];
const ISO_GROUPS = [
  ["", "None"],
  ["medium_rigid", "15–300 kW, rigid"],
  ["medium_flexible", "15–300 kW, flexible"],
  ["large_rigid", "Over 300 kW, rigid"],
  ["large_flexible", "Over 300 kW, flexible"],
];

function fields(bearing) {
  const text = (name, more) => input(name, { value: bearing[name], ...more });
  const numeric = (name, more) => text(name, { type: "number", min: 0, ...more });
  const known = (name) => [...live.bearings.values()].map((each) => each[name]).filter(Boolean);
  const choice = (name, values, more) =>
    suggesting(name, values, { value: bearing[name], ...more });
  const group = (title, ...content) =>
    h("fieldset.grid", { disabled: !session.mayChange }, h("legend", title), content);
  const hours = bearing.baseline_seconds && bearing.baseline_seconds / HOUR;
  return [
    group(
      "Place",
      !bearing.id &&
        field(
          "Id",
          text("id", { required: true, pattern: ID_PATTERN }),
          "Letters, digits and - _ . @ :",
        ),
      field("Name", text("name")),
      field(
        "Machine",
        choice("machine", known("machine")),
        "Bearings of one machine are compared.",
      ),
      field("ISO 20816-3 group", select("iso_group", ISO_GROUPS, bearing.iso_group)),
    ),
    group(
      "Sensor",
      field("Sample rate (Hz)", numeric("sample_rate", { required: true })),
      field("Unit", choice("unit", UNITS, { required: true })),
      field("Scale (g per count or volt)", numeric("scale")),
      field("Channels", numeric("channels", { step: 1 }), "Empty: as the next frame has."),
      field("Frames are", select("mode", MODES, bearing.mode)),
      field("Stale after (s)", numeric("stale_after_seconds"), "Empty: three usual intervals."),
    ),
    group(
      "Bearing",
      field("Speed (rpm)", numeric("rpm"), "For frames that state none."),
      ordersFields(bearing),
    ),
    group(
      "Learning",
      field("Baseline period (h)", numeric("baseline_seconds", { value: hours, placeholder: 24 })),
      field("Site model", choice("model", known("model")), "Like machines can share one."),
    ),
  ];
}

function settingsOf(values) {
  const own = Object.entries(values).filter(
    ([name]) => !/^(id|source|bearing_type)$|\./.test(name),
  );
  const hours = values.baseline_seconds;
  return {
    ...Object.fromEntries(own),
    baseline_seconds: hours && hours * HOUR,
    ...ordersOf(values),
  };
}

const save = (id, settings) => request("PUT", path`bearings/${id}`, { json: settings });

export function addBearing() {
  const dialog = ask({
    title: "Add a bearing",
    wide: true,
    content: fields({ unit: "g" }),
    action: "Add",
    async submit(values) {
      await save(values.id, settingsOf(values));
      location.hash = bearingLink(values.id);
    },
  });
  // The same request would overwrite a bearing that has this id.
  dialog.querySelector("[name=id]").oninput = ({ target }) =>
    target.setCustomValidity(
      live.bearings.has(target.value) ? "A bearing has this id already." : "",
    );
}

export async function editSettings(id) {
  const dialog = ask({
    title: `Settings of ${id}`,
    wide: true,
    content: fields(await get(path`bearings/${id}`)),
    action: session.mayChange && "Save",
    buttons: session.me.role === "admin" && button("Delete bearing…", remove, { class: "danger" }),
    async submit(values) {
      // Only what was edited is sent, so that someone else's change to another field stays.
      const edited = ([name, value]) => JSON.stringify(value) !== JSON.stringify(before[name]);
      const changes = Object.fromEntries(Object.entries(settingsOf(values)).filter(edited));
      const anySource = ["bearing_type", "geometry", "orders"].some((name) => name in changes);
      await save(id, { ...changes, ...(anySource && ordersOf(values)) });
      toast("Settings saved.");
    },
  });
  const before = settingsOf(valuesOf(dialog.querySelector("form")));

  function remove() {
    dialog.close();
    deleteBearing(id);
  }
}

function deleteBearing(id) {
  ask({
    title: "Delete this bearing?",
    content: h(
      "p",
      `The history, alarms and waveforms of ${fullName(id)} are deleted for good. Models stay.`,
    ),
    action: "Delete",
    async submit() {
      location.hash = "#/fleet";
      await request("DELETE", path`bearings/${id}`);
      toast("Bearing deleted.");
    },
  });
}

export function resetBaseline(id) {
  ask({
    title: "Reset the baseline?",
    content: h(
      "p",
      `Do this after a repair or a replacement: however ${fullName(id)} runs from now on counts as healthy. History stays.`,
    ),
    action: "Reset baseline",
    async submit() {
      await post(path`bearings/${id}/baseline/reset`);
      toast("A new baseline is being learnt.");
    },
  });
}
