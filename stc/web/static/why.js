"use strict";

const FEATURES_SHOWN = 4;
const DETAIL_NAMES = { from: "found in", post: "replied to", features: "ranked by" };

/** Each reply's explanation, or nothing if it came without one. */
function explanations(replies) {
  const weights = replies.flatMap(({ details }) => Object.values(details?.features ?? {}));
  const widest = Math.max(1e-9, ...weights.map(Math.abs));
  // The topic and the predicted keywords are mostly the same all down a list, so they are told when they change.
  const isNews = (rank) => ([name, value]) =>
    !/^(topic|predicted)/.test(name) || JSON.stringify(value) !== JSON.stringify(replies[rank - 1]?.details?.[name]);
  return replies.map(({ details }, rank) => details &&
    el("dl.why", {}, Object.entries(details).filter(isNews(rank)).flatMap(([name, value]) => detail(name, value, widest))));
}

function detail(name, value, widest) {
  const entries = value && typeof value === "object" ? Object.entries(value) : null;
  if (value === null || value === "" || entries?.length === 0) return [];
  let shown = String(value);
  if (name === "features") shown = featureBars(entries, widest);
  else if (name === "from") shown = value.join(", ");
  else if (Array.isArray(value)) shown = value.map((word) => el("span.tag", {}, String(word)));
  else if (entries) shown = entries.map(([word, weight]) => el("span.tag", {}, `${word} ${weight.toFixed?.(2) ?? weight}`));
  const wide = name === "features" ? ".wide" : "";
  return [el(`dt${wide}`, {}, DETAIL_NAMES[name] ?? name.replaceAll("_", " ")), el(`dd${wide}`, {}, shown)];
}

function featureBars(features, widest) {
  const strongest = features.sort((a, b) => Math.abs(b[1]) - Math.abs(a[1])).slice(0, FEATURES_SHOWN);
  return el("div.features", {}, strongest.flatMap(([name, weight]) => [
    el("span", {}, name.replaceAll("_", " ")),
    el(weight < 0 ? "i.negative" : "i", { style: { width: `${(100 * Math.abs(weight)) / widest}%` } }),
    el("span", {}, signed(weight, 2)),
  ]));
}

function withheldNote(withheld) {
  const counts = new Map();
  for (const { reason } of withheld) counts.set(reason, (counts.get(reason) ?? 0) + 1);
  const reasons = [...counts].map(([reason, count]) => `${reason.replace(/\.$/, "")} (${count})`);
  return counts.size > 0 && el("p.withheld", {}, `Withheld: ${reasons.join("; ")}`);
}
