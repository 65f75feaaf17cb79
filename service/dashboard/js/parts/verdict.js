// A bearing's verdict in plain words, and its present levels.

import { INDICATORS } from "../charts/trends.js";
import { h } from "../dom.js";
import { NOTHING, count, duration, moment, number, percent, sentence } from "../format.js";
import { bearingLink, teachLink } from "../routes.js";
import {
  ageOf,
  badge,
  fullName,
  headline,
  hiddenAlarm,
  indexBar,
  isCurrent,
  trendWords,
} from "../status.js";
import { facts } from "./layout.js";

const SHOWN = [
  "steady_rms_g",
  "steady_peak_g",
  "velocity_mm_s",
  "envelope_g",
  "kurtosis",
  "crest_factor",
];
const UNWATCHED = {
  offline: "The dashboard cannot reach the service, so nothing is known of this bearing now.",
  stale: "Check the sensor, its power and its link: this bearing is unwatched.",
};

export function verdictWords(health, status) {
  // The service's own words fit only while the status is still the one that it sent.
  const spoken = status === health.status;
  const level = hiddenAlarm(health, status);
  const reasons = spoken ? [...health.reasons, ...health.evidence.map((each) => each.summary)] : [];
  return [
    h(
      "div.actions",
      badge(status),
      level && badge(level, `Open ${level}`),
      isCurrent(status) && judge(health),
    ),
    h("h2", headline(health, status)),
    h("p.advice", spoken ? sentence(health.advice) : UNWATCHED[status]),
    reasonList(reasons),
    isCurrent(status) && nextSteps(health),
  ];
}

export function reasonList(reasons) {
  return (
    reasons.length > 0 &&
    h(
      "ul.reasons",
      reasons.map((text) => h("li", sentence(text))),
    )
  );
}

function judge({ source, confidence, model_version: version }) {
  if (!source) return null;
  const model = source === "site" ? `Site model, version ${version}` : "General model";
  return h("span.muted", confidence == null ? model : `${model} · ${percent(confidence)} sure`);
}

function nextSteps({ bearing, fault, hearing }) {
  const links = [
    fault === "unknown" && h("a.button", { href: teachLink({ bearing }) }, "Name this condition"),
    hearing && h("a.button", { href: bearingLink(hearing) }, `Open ${fullName(hearing)}`),
  ].filter(Boolean);
  return links.length > 0 && h("div.actions", links);
}

export function verdictFigures(health, status) {
  const index = isCurrent(status) ? health.health_index : null;
  const trend = index == null ? null : health.trend;
  const pace = trend?.points_per_day ? `, ${number(Math.abs(trend.points_per_day))} a day` : "";
  const lost = [
    [health.gaps, "gap"],
    [health.late_frames, "late frame"],
  ].filter(([n]) => n);
  return [
    h(
      "div.index",
      h("span", "Health index"),
      h("strong", index == null ? NOTHING : Math.round(index)),
      h("span", trendWords(trend) + pace),
    ),
    indexBar(index, status),
    facts([
      [
        "Newest data",
        health.timestamp &&
          h("span", { title: moment(health.timestamp) }, `${duration(ageOf(health))} ago`),
      ],
      ["Baseline", health.baseline && baselineWords(health.baseline)],
      ["ISO 20816-3", isCurrent(status) && health.iso_zone && `Zone ${health.iso_zone}`],
      [
        "Received",
        [count(health.frames, "frame"), ...lost.map(([n, noun]) => count(n, noun))].join(", "),
      ],
    ]),
  ];
}

function baselineWords({ state, progress }) {
  return state === "learnt" ? "Learnt" : `${percent(progress)} learnt`;
}

export function levelTiles(health, status, channel) {
  const levels = health.indicators[channel];
  const limits = health.baseline?.limits[channel] ?? {};
  const known = isCurrent(status) && levels && !levels.sensor_fault;
  return SHOWN.map((indicator) => {
    const [name, unit] = INDICATORS.get(indicator);
    const [value, limit] = [known ? levels[indicator] : null, limits[indicator]];
    const passed =
      value != null && ["alarm", "warning"].find((level) => value >= (limit?.[level] ?? Infinity));
    const ratio =
      value != null &&
      limit &&
      status !== "stopped" &&
      `${(value / limit.baseline).toFixed(1)}× baseline`;
    return h(
      "div.level-tile",
      h("span", name),
      h("strong", number(value), value != null && h("small", ` ${unit}`)),
      h("small", passed ? badge(passed, ratio) : ratio),
    );
  });
}
